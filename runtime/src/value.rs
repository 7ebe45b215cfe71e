//! The values of scalar parameters.

use std::fmt;

use twinlane_ir::DataType;
use twinlane_ir::internal::{Constant, Type};

/// The value of a scalar parameter. Values are equal when their types and bits are.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value {
    pub(crate) ty: Type,
    pub(crate) bits: u64,
}

impl Value {
    /// The value of one buffer element, which is also how to make an `f16`.
    ///
    /// `None` if `bytes` is not one element long, or if the type is packed or a vector, which no parameter is.
    pub fn from_le_bytes(ty: DataType, bytes: &[u8]) -> Option<Self> {
        let fits = Type::SCALARS.contains(&ty.into()) && bytes.len() == ty.size_bytes();
        fits.then(|| Self { ty: ty.value_type(), bits: ty.load(bytes) })
    }

    /// The value as one buffer element.
    pub fn to_le_bytes(self) -> Vec<u8> {
        self.bits.to_le_bytes()[..self.data_type().size_bytes()].to_vec()
    }

    /// Its type.
    pub fn data_type(self) -> DataType {
        self.ty.into()
    }
}

macro_rules! value_from {
    ($($rust:ty: $ty:ident $bits:expr;)*) => {$(
        impl From<$rust> for Value {
            fn from(value: $rust) -> Self {
                Self { ty: Type::$ty, bits: $bits(value) }
            }
        }
    )*};
}

value_from! {
    bool: BOOL u64::from;
    u32: U32 u64::from;
    i32: I32 |value| u64::from(i32::cast_unsigned(value));
    f32: F32 |value| u64::from(f32::to_bits(value));
    u64: U64 u64::from;
    i64: I64 i64::cast_unsigned;
    f64: F64 f64::to_bits;
}

/// Prints the value as `.lane` text, with no suffix.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Constant { ty: self.ty, bits: self.bits }.fmt(f)
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}({self})", self.ty)
    }
}
