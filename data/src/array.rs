//! An array from a binary file, and its exact conversion to a buffer's type.

use std::borrow::Cow;

use twinlane_ir::DataType;
use twinlane_ir::internal::{Constant, Type};

use crate::Named;

/// Little-endian elements, by rows.
pub struct Array {
    pub element: DataType,
    pub bytes: Vec<u8>,
}

impl Array {
    /// From the truth values of a file, which take one byte each.
    pub fn of_truths(truths: &[u8]) -> Self {
        Self { element: DataType::U8, bytes: truths.iter().map(|&truth| u8::from(truth != 0)).collect() }
    }

    /// The same values as elements of type `to`.
    pub fn into_elements(self, to: DataType) -> Result<Vec<u8>, String> {
        let from = self.element;
        if from == to {
            return Ok(self.bytes);
        }
        let mut bytes = vec![0; self.bytes.len() / from.size_bytes() * to.size_bytes()];
        let pairs = self.bytes.chunks_exact(from.size_bytes()).zip(bytes.chunks_exact_mut(to.size_bytes()));
        for (index, (old, new)) in pairs.enumerate() {
            let value = Constant { ty: from.value_type(), bits: from.load(old) };
            if store_exactly(value, to, new).is_none() {
                return Err(format!(
                    "the array is `{from}`, and its element {index} is {value}, which is no exact `{to}`; \
                     round or convert the array first"
                ));
            }
        }
        Ok(bytes)
    }
}

/// A result as files store it, where a `bool` takes one byte.
pub fn stored<'a>(result: &Named<'a>) -> Cow<'a, [u8]> {
    match result.element {
        DataType::Bool => {
            result.bytes.chunks_exact(4).map(|truth| DataType::Bool.load(truth) as u8).collect()
        }
        _ => result.bytes.into(),
    }
}

/// Stores `value` if `to` has that very number. Any NaN counts as the same.
fn store_exactly(value: Constant, to: DataType, stored: &mut [u8]) -> Option<()> {
    let (from, ty) = (value.ty, to.value_type());
    // A `bf16` is the upper half of an `f32`, so even a NaN keeps its bits.
    if (from, to) == (Type::F32, DataType::BF16) && value.bits as u16 == 0 {
        stored.copy_from_slice(&((value.bits >> 16) as u16).to_le_bytes());
        return Some(());
    }
    let (whole, float) = if from.is_float() {
        let float = from.to_f64(value.bits);
        ((float.fract() == 0.0).then_some(float as i128), Some(float))
    } else {
        let whole = from.to_i128(value.bits);
        (Some(whole), Some(whole as f64).filter(|&float| float as i128 == whole))
    };
    let is_kept = if ty.is_float() {
        let float = float?;
        to.store(ty.round(float), stored);
        let kept = ty.to_f64(to.load(stored));
        kept == float || (kept.is_nan() && float.is_nan())
    } else {
        to.store(ty.wrap(whole?), stored);
        Some(ty.to_i128(to.load(stored))) == whole
    };
    is_kept.then_some(())
}
