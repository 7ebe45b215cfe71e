//! The Rust types that stand for the language's, and the sealed traits that group them.

use crate::literal::Literal;
use crate::types::{DataType, Type};

pub trait Sealed {}

/// A type of array element: a [`ValueType`], or the packed `u8`, `i8`, `u16`, `i16` or [`BF16`].
pub trait Element: Sealed + Copy + 'static {
    /// The type that a load gives and a store takes.
    type Value: ValueType;
    /// The same type, as the rest of the IR names it.
    const DATA_TYPE: DataType;
}

/// A type of value: `bool`, `u32`, `i32`, `u64`, `i64`, [`F16`], `f32` or `f64`.
pub trait ValueType: Element<Value = Self> {
    #[doc(hidden)]
    fn literal(self) -> Literal;
}

/// The integers and `bool`.
pub trait Bits: ValueType {}

/// The integers and the floats.
pub trait Number: ValueType {}

/// `u32`, `i32`, `u64` and `i64`.
pub trait Integer: Number + Bits {
    /// The unsigned type of the same width.
    type Unsigned: Integer;
}

/// [`F16`], `f32` and `f64`.
pub trait Float: Number {}

/// [`F16`] and `f32`, which have the functions from `exp` on.
pub trait ShortFloat: Float {}

/// `u32`, `i32` and `f32`, which have `atomic_add`. The two integers have every atomic.
pub trait Atomic: Number {}

/// The language's `f16`. As an operand, `F16(0.1)` is the literal nearest to that `f32`.
#[derive(Clone, Copy, Debug)]
pub struct F16(pub f32);

/// The language's `bf16`: a packed buffer element that loads as `f32`.
#[derive(Clone, Copy, Debug)]
pub enum BF16 {}

macro_rules! elements {
    ($($ty:ty: $data_type:ident as $value:ty),*) => {$(
        impl Sealed for $ty {}

        impl Element for $ty {
            type Value = $value;
            const DATA_TYPE: DataType = DataType::$data_type;
        }
    )*};
}

macro_rules! values {
    ($($ty:ty: $data_type:ident $(+ $class:ident)*, |$value:ident| $literal:expr;)*) => {$(
        elements!($ty: $data_type as $ty);
        $(impl $class for $ty {})*

        impl ValueType for $ty {
            fn literal(self) -> Literal {
                let $value = self;
                $literal
            }
        }
    )*};
}

macro_rules! integers {
    ($($ty:ty: $unsigned:ty),*) => {$(
        impl Integer for $ty {
            type Unsigned = $unsigned;
        }
    )*};
}

elements!(u8: U8 as u32, i8: I8 as i32, u16: U16 as u32, i16: I16 as i32, BF16: BF16 as f32);
integers!(u32: u32, i32: u32, u64: u64, i64: u64);
values! {
    bool: Bool + Bits, |value| Literal::typed(Type::BOOL, value.into());
    // A `u32` needs no suffix: that is the type of a bare literal that no other type surrounds.
    u32: U32 + Bits + Number + Atomic, |value| Literal::count(value);
    i32: I32 + Bits + Number + Atomic, |value| Literal::typed(Type::I32, (value as u32).into());
    u64: U64 + Bits + Number, |value| Literal::typed(Type::U64, value);
    i64: I64 + Bits + Number, |value| Literal::typed(Type::I64, value as u64);
    F16: F16 + Number + Float + ShortFloat, |value| Literal::float(Type::F16, value.0.into());
    f32: F32 + Number + Float + ShortFloat + Atomic, |value| Literal::float(Type::F32, value.into());
    f64: F64 + Number + Float, |value| Literal::float(Type::F64, value);
}
