//! The types of elements and of values.

use std::fmt;

use crate::float_format::{BF16, FloatFormat};

/// The type of a buffer's elements, a parameter or a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DataType {
    /// Takes 4 bytes in a buffer, reads as `!= 0`, and is written as 0 or 1.
    Bool,
    /// An unsigned 32-bit integer.
    U32,
    /// A signed 32-bit integer.
    I32,
    /// An IEEE 754 single.
    F32,
    /// An unsigned 64-bit integer.
    U64,
    /// A signed 64-bit integer.
    I64,
    /// An IEEE 754 half, where the target has it.
    F16,
    /// An IEEE 754 double, where the target has it.
    F64,
    /// A packed buffer element that loads as `u32`.
    U8,
    /// A packed buffer element that loads as `i32`.
    I8,
    /// A packed buffer element that loads as `u32`.
    U16,
    /// A packed buffer element that loads as `i32`.
    I16,
    /// A packed buffer element that loads as `f32`.
    BF16,
}

/// Each type's name, size in bytes, and the type that it loads as; in the order of the variants.
const TYPES: [(DataType, &str, usize, Scalar); 13] = [
    (DataType::Bool, "bool", 4, Scalar::Bool),
    (DataType::U32, "u32", 4, Scalar::U32),
    (DataType::I32, "i32", 4, Scalar::I32),
    (DataType::F32, "f32", 4, Scalar::F32),
    (DataType::U64, "u64", 8, Scalar::U64),
    (DataType::I64, "i64", 8, Scalar::I64),
    (DataType::F16, "f16", 2, Scalar::F16),
    (DataType::F64, "f64", 8, Scalar::F64),
    (DataType::U8, "u8", 1, Scalar::U32),
    (DataType::I8, "i8", 1, Scalar::I32),
    (DataType::U16, "u16", 2, Scalar::U32),
    (DataType::I16, "i16", 2, Scalar::I32),
    (DataType::BF16, "bf16", 2, Scalar::F32),
];

impl DataType {
    pub(crate) fn name(self) -> &'static str {
        TYPES[self as usize].1
    }

    /// The bytes that one element takes in a buffer.
    #[inline]
    pub fn size_bytes(self) -> usize {
        TYPES[self as usize].2
    }

    pub(crate) fn names() -> impl Iterator<Item = &'static str> {
        TYPES.iter().map(|row| row.1)
    }

    pub(crate) fn from_name(name: &str) -> Option<Self> {
        TYPES.iter().find(|row| row.1 == name).map(|row| row.0)
    }

    /// The type that an element loads as, and that a store takes.
    #[doc(hidden)]
    #[inline]
    pub fn scalar(self) -> Scalar {
        TYPES[self as usize].3
    }

    /// Whether this is narrower than the type that it loads as.
    #[doc(hidden)]
    #[inline]
    pub fn is_packed(self) -> bool {
        Self::from(self.scalar()) != self
    }

    /// The value that a load of this element gives. `bytes` is one element, little-endian.
    #[doc(hidden)]
    #[inline]
    pub fn load(self, bytes: &[u8]) -> u64 {
        let raw = match *bytes {
            [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
            _ => bytes.iter().rev().fold(0, |raw, &byte| raw << 8 | u64::from(byte)),
        };
        match self {
            Self::Bool => (raw != 0).into(),
            Self::I8 => (raw as i8 as u32).into(),
            Self::I16 => (raw as i16 as u32).into(),
            Self::BF16 => raw << 16,
            _ => raw,
        }
    }

    /// Writes a value as a store to this element does. `bytes` is one element.
    #[doc(hidden)]
    #[inline]
    pub fn store(self, value: u64, bytes: &mut [u8]) {
        let raw = if self == Self::BF16 { BF16.round(Scalar::F32.to_f64(value)) } else { value };
        match bytes {
            [_, _, _, _] => bytes.copy_from_slice(&(raw as u32).to_le_bytes()),
            _ => bytes.copy_from_slice(&raw.to_le_bytes()[..bytes.len()]),
        }
    }
}

impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The type of a value. Its bits are kept in a `u64`, extended with zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Scalar {
    Bool,
    U32,
    I32,
    F32,
    U64,
    I64,
    F16,
    F64,
}

impl Scalar {
    /// Every type of value.
    pub const ALL: [Self; 8] =
        [Self::Bool, Self::U32, Self::I32, Self::F32, Self::U64, Self::I64, Self::F16, Self::F64];

    /// The name in `.lane` text.
    #[inline]
    pub fn name(self) -> &'static str {
        TYPES[self as usize].1
    }

    /// The number of bits.
    #[inline]
    pub fn width(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::F16 => 16,
            Self::U32 | Self::I32 | Self::F32 => 32,
            Self::U64 | Self::I64 | Self::F64 => 64,
        }
    }

    /// All of the type's bits, set.
    #[inline]
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.width())
    }

    /// The top bit.
    #[inline]
    pub fn sign_bit(self) -> u64 {
        1 << (self.width() - 1)
    }

    /// Whether this is a float type.
    #[inline]
    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    /// Whether this is an integer type.
    #[inline]
    pub fn is_integer(self) -> bool {
        matches!(self, Self::U32 | Self::I32 | Self::U64 | Self::I64)
    }

    /// Whether this is a signed integer type.
    #[inline]
    pub fn is_signed(self) -> bool {
        matches!(self, Self::I32 | Self::I64)
    }

    /// The unsigned type that holds this one's bits.
    #[inline]
    pub fn unsigned(self) -> Self {
        if self.width() == 64 { Self::U64 } else { Self::U32 }
    }

    /// The signed type that holds this one's bits.
    pub fn signed(self) -> Self {
        if self.width() == 64 { Self::I64 } else { Self::I32 }
    }

    /// The least and the greatest value of an integer type or `bool`.
    #[inline]
    pub fn limits(self) -> (i128, i128) {
        let half = i128::from(self.sign_bit());
        if self.is_signed() { (-half, half - 1) } else { (0, self.mask().into()) }
    }

    /// The number that an integer's or a `bool`'s bits stand for.
    #[inline]
    pub fn to_i128(self, bits: u64) -> i128 {
        match self {
            Self::I32 => (bits as i32).into(),
            Self::I64 => (bits as i64).into(),
            _ => bits.into(),
        }
    }

    /// The bits of an integer, wrapped to this type.
    #[inline]
    pub fn wrap(self, number: i128) -> u64 {
        number as u64 & self.mask()
    }

    /// The number that a float's bits stand for.
    #[inline]
    pub fn to_f64(self, bits: u64) -> f64 {
        match self {
            Self::F16 => self.float_format().widen(bits),
            Self::F32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    /// The bits of the float of this type that is nearest to `number`, ties to even.
    #[inline]
    pub fn round(self, number: f64) -> u64 {
        match self {
            Self::F16 => self.float_format().round(number),
            Self::F32 => (number as f32).to_bits().into(),
            _ => number.to_bits(),
        }
    }

    /// The layout of a float type's bits.
    pub fn float_format(self) -> FloatFormat {
        let (exponent_bits, fraction_bits) = match self {
            Self::F16 => (5, 10),
            Self::F32 => (8, 23),
            _ => (11, 52),
        };
        FloatFormat { exponent_bits, fraction_bits }
    }
}

impl From<Scalar> for DataType {
    #[inline]
    fn from(scalar: Scalar) -> Self {
        TYPES[scalar as usize].0
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
