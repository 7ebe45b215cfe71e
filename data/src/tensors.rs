//! `.safetensors` files.

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensorError, SafeTensors};
use twinlane_ir::DataType;
use twinlane_tables::Shown;

use crate::array::{Array, stored};
use crate::{Named, Request};

const TYPES: [(Dtype, DataType); 13] = [
    (Dtype::BOOL, DataType::Bool),
    (Dtype::U8, DataType::U8),
    (Dtype::I8, DataType::I8),
    (Dtype::U16, DataType::U16),
    (Dtype::I16, DataType::I16),
    (Dtype::U32, DataType::U32),
    (Dtype::I32, DataType::I32),
    (Dtype::U64, DataType::U64),
    (Dtype::I64, DataType::I64),
    (Dtype::F16, DataType::F16),
    (Dtype::BF16, DataType::BF16),
    (Dtype::F32, DataType::F32),
    (Dtype::F64, DataType::F64),
];

/// Whether a file starts with the length of a header in 8 bytes, and then that header's brace.
pub fn is_safetensors(head: &[u8]) -> bool {
    head.get(4..9) == Some(b"\0\0\0\0{")
}

pub fn read(file: &[u8], request: &Request<'_>) -> Result<Vec<u8>, String> {
    let unreadable = |error: SafeTensorError| {
        format!("this .safetensors file is damaged or cut short: {}", error.to_string().escape_debug())
    };
    let tensors = SafeTensors::deserialize(file).map_err(unreadable)?;
    let mut names = tensors.names();
    names.sort_unstable();
    let name = request.pick_array(&names)?;
    let tensor = tensors.tensor(name).map_err(unreadable)?;
    let elements = (request.check_shape(tensor.shape().iter().copied()).and_then(|()| array(&tensor)))
        .and_then(|array| array.into_elements(request.lane()));
    elements.map_err(|fault| format!("in {}: {fault}", Shown(name.as_bytes())))
}

fn array(tensor: &TensorView<'_>) -> Result<Array, String> {
    let halves = |widen: fn(u8) -> u16| Array {
        element: DataType::F16,
        bytes: tensor.data().iter().flat_map(|&byte| widen(byte).to_le_bytes()).collect(),
    };
    match tensor.dtype() {
        Dtype::BOOL => Ok(Array::of_truths(tensor.data())),
        Dtype::F8_E5M2 => Ok(halves(|byte| u16::from(byte) << 8)),
        Dtype::F8_E4M3 => Ok(halves(e4m3_as_f16)),
        dtype => match TYPES.iter().find(|(known, _)| *known == dtype) {
            Some(&(_, element)) => Ok(Array { element, bytes: tensor.data().to_vec() }),
            None => {
                Err(format!("the element type is {dtype}, which no buffer has; convert the tensor first"))
            }
        },
    }
}

/// It has no infinities, and one NaN of each sign.
fn e4m3_as_f16(byte: u8) -> u16 {
    let ty = DataType::F16.value_type();
    let (sign, magnitude) = (u16::from(byte & 0x80) << 8, u64::from(byte & 0x7f));
    // In the place of an `f16`'s fields, these have an exponent whose bias is 8 too great.
    sign | if magnitude == 0x7f { 0x7e00 } else { ty.round(ty.to_f64(magnitude << 7) * 256.0) as u16 }
}

pub fn encode(results: &[Named<'_>]) -> Result<Vec<u8>, String> {
    let contents = Vec::from_iter(results.iter().map(stored));
    let mut tensors = Vec::new();
    for (result @ &Named { name, element, .. }, data) in results.iter().zip(&contents) {
        let known = TYPES.iter().find(|(_, known)| *known == element.lane() && name != "__metadata__");
        let (dtype, _) =
            known.ok_or_else(|| format!("a .safetensors file can't hold `{name}: {element}`"))?;
        tensors
            .push((name, TensorView::new(*dtype, result.shape(), data).map_err(|error| error.to_string())?));
    }
    safetensors::serialize(tensors, None).map_err(|error| error.to_string())
}
