//! NumPy's `.npy` files. An array of any shape is read in row-major order.

use npyz::{DType, Endianness, NpyHeader, Order, WriteOptions, WriterBuilder};
use twinlane::ir::DataType;

pub const MAGIC: &[u8] = b"\x93NUMPY";

/// The type that stands for an element in a file: its code and its name in NumPy.
fn numpy_type(element: DataType) -> Result<(&'static str, &'static str), String> {
    Ok(match element {
        DataType::Bool => ("b1", "bool"),
        DataType::U8 => ("u1", "uint8"),
        DataType::I8 => ("i1", "int8"),
        DataType::U16 => ("u2", "uint16"),
        DataType::I16 => ("i2", "int16"),
        DataType::U32 => ("u4", "uint32"),
        DataType::I32 => ("i4", "int32"),
        DataType::U64 => ("u8", "uint64"),
        DataType::I64 => ("i8", "int64"),
        DataType::F16 => ("f2", "float16"),
        // NumPy has no `bf16`, and every one is an `f32`.
        DataType::F32 | DataType::BF16 => ("f4", "float32"),
        DataType::F64 => ("f8", "float64"),
        _ => return Err(format!("a .npy file can't hold `{element}`")),
    })
}

pub fn decode(file: &[u8], element: DataType) -> Result<Vec<u8>, String> {
    let (code, name) = numpy_type(element)?;
    check_header_is_plain(file)?;
    let mut data = file;
    let header =
        NpyHeader::from_reader(&mut data).map_err(|error| format!("a damaged .npy header: {error}"))?;
    let ty = match header.dtype() {
        DType::Plain(ty) if ty.to_string().get(1..) == Some(code) => ty,
        other => {
            let found = other.descr();
            return Err(format!(
                "the element type is {found}, but `{element}` needs {name} ('{code}'); convert it with `astype('{name}')`"
            ));
        }
    };
    if header.order() == Order::Fortran && header.shape().iter().filter(|&&length| length > 1).count() > 1 {
        return Err("the array is in Fortran order; save `numpy.ascontiguousarray` of it".to_owned());
    }
    let size = ty.size_field() as usize;
    if header.len().checked_mul(size as u64) != Some(data.len() as u64) {
        let (count, found) = (header.len(), data.len());
        return Err(format!(
            "the header promises {count} elements of {size} bytes, but {found} bytes follow"
        ));
    }
    let mut bytes = data.to_vec();
    if ty.endianness() == Endianness::Big {
        bytes.chunks_exact_mut(size).for_each(<[u8]>::reverse);
    }
    match element {
        DataType::Bool => Ok(bytes.iter().flat_map(|&truth| u32::from(truth != 0).to_le_bytes()).collect()),
        DataType::BF16 => narrow_to_bf16(&bytes),
        _ => Ok(bytes),
    }
}

/// The header is a Python literal, and its parser bounds neither nesting nor sizes.
fn check_header_is_plain(file: &[u8]) -> Result<(), String> {
    if file.starts_with(b"PK") {
        return Err("this is an archive, such as .npz; save one array with `numpy.save`".to_owned());
    }
    let header = match *file.strip_prefix(MAGIC).ok_or("not a NumPy file, although its name ends in .npy")? {
        [1, _, a, b, ref rest @ ..] => rest.get(..u16::from_le_bytes([a, b]).into()),
        [_, _, a, b, c, d, ref rest @ ..] => rest.get(..u32::from_le_bytes([a, b, c, d]) as usize),
        _ => None,
    };
    let header = String::from_utf8_lossy(header.ok_or("the .npy header is cut short")?);
    if header.matches(['(', '[', '{']).count() > 2 {
        return Err("the array holds records, not plain numbers".to_owned());
    }
    let mut numbers = header.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty());
    let product =
        numbers.try_fold(1, |product: u64, digits| product.checked_mul(digits.parse::<u64>().ok()?.max(1)));
    product.map(drop).ok_or_else(|| "a damaged .npy header: its shape is too large".to_owned())
}

fn narrow_to_bf16(singles: &[u8]) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    for (index, single) in singles.chunks_exact(4).enumerate() {
        let number = f32::from_bits(DataType::F32.load(single) as u32);
        if single[..2] != [0, 0] {
            return Err(format!(
                "element {index} is {number:?}, which is no exact `bf16`; round the array first"
            ));
        }
        bytes.extend_from_slice(&single[2..]);
    }
    Ok(bytes)
}

pub fn encode(bytes: &[u8], element: DataType) -> Result<Vec<u8>, String> {
    let (code, _) = numpy_type(element)?;
    let order = if code.ends_with('1') { '|' } else { '<' };
    let ty = format!("{order}{code}").parse().map_err(|error: npyz::ParseTypeStrError| error.to_string())?;
    let elements = bytes.chunks_exact(element.size_bytes());
    let options = WriteOptions::new_header_only().dtype(DType::Plain(ty)).shape(&[elements.len() as u64]);
    let mut file = options.writer(Vec::new()).write_header_only().map_err(|error| error.to_string())?;
    match element {
        DataType::Bool => file.extend(elements.map(|stored| element.load(stored) as u8)),
        DataType::BF16 => file.extend(elements.flat_map(|stored| [0, 0, stored[0], stored[1]])),
        _ => file.extend_from_slice(bytes),
    }
    Ok(file)
}
