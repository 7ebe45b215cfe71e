//! The Rust types that stand for the language's, and the sealed traits that group them.

use super::Operand;
use crate::literal::Literal;
use crate::types::{DataType, Type};

pub trait Sealed {}

/// An [`Element`], a vector or a [`Tile`](super::Tile). No array holds the last.
pub trait AnyElement: Sealed + Copy + 'static {
    /// The type that a load gives and a store takes.
    type Loaded: AnyValue;
    /// The same type, as the rest of the IR names it.
    const TYPE: DataType;
}

/// A [`ValueType`], a vector or a [`Tile`](super::Tile). A vector is Rust's array of 2 or 4 of `u32`, `i32`, [`F16`], `f32` or `bool`.
pub trait AnyValue: AnyElement<Loaded = Self> {
    /// The type of a vector's parts, or what a tile's elements load as, or else this type.
    type Lane: ValueType;
    /// A `bool` for each part.
    type Bools: AnyValue;
    /// A `u32` for each part.
    type Counts: AnyValue;
    /// For integers, the unsigned type of the same size.
    type Distance: AnyValue;

    #[doc(hidden)]
    fn literals(self) -> Vec<Literal>;

    #[doc(hidden)]
    fn into_operand<'k>(self) -> Operand<'k> {
        Operand::Vector(Self::TYPE, self.literals())
    }
}

/// A scalar type of array element: a [`ValueType`], or the packed `u8`, `i8`, `u16`, `i16` or [`BF16`].
pub trait Element: AnyElement<Loaded = <Self as Element>::Value> {
    /// The type that a load gives and a store takes.
    type Value: ValueType;
    /// The same type, as the rest of the IR names it.
    const DATA_TYPE: DataType = Self::TYPE;
}

/// A scalar type of value: `bool`, `u32`, `i32`, `u64`, `i64`, [`F16`], `f32` or `f64`.
pub trait ValueType: Element<Value = Self> + AnyValue<Lane = Self, Bools = bool, Counts = u32> {
    #[doc(hidden)]
    fn literal(self) -> Literal;
}

/// The integers and `bool`.
pub trait Bits: ValueType {}

/// The integers and the floats.
pub trait Number: ValueType {}

/// `u32`, `i32`, `u64` and `i64`.
pub trait Integer: Number + Bits + AnyValue<Distance = <Self as Integer>::Unsigned> {
    /// The unsigned type of the same width.
    type Unsigned: Integer;
}

/// [`F16`], `f32` and `f64`.
pub trait Float: Number {}

/// [`F16`] and `f32`, which have every float function.
pub trait ShortFloat: Float {}

/// The integers and `f32`, which have `atomic_add`, `atomic_min` and `atomic_max`. The integers have every atomic.
pub trait Atomic: Number {}

/// The language's `f16`. As an operand, `F16(0.1)` is the literal nearest to that `f32`.
#[derive(Clone, Copy, Debug)]
pub struct F16(pub f32);

/// The language's `bf16`: a packed element that loads as `f32`.
#[derive(Clone, Copy, Debug)]
pub enum BF16 {}

macro_rules! elements {
    ($($ty:ty: $data_type:ident as $value:ty),*) => {$(
        impl Sealed for $ty {}

        impl AnyElement for $ty {
            type Loaded = $value;
            const TYPE: DataType = DataType::$data_type;
        }

        impl Element for $ty {
            type Value = $value;
        }
    )*};
}

macro_rules! values {
    ($($ty:ty: $data_type:ident $(+ $class:ident)*, $distance:ty, |$value:ident| $literal:expr;)*) => {$(
        elements!($ty: $data_type as $ty);
        $(impl $class for $ty {})*

        impl AnyValue for $ty {
            type Lane = Self;
            type Bools = bool;
            type Counts = u32;
            type Distance = $distance;

            fn literals(self) -> Vec<Literal> {
                vec![self.literal()]
            }

            fn into_operand<'k>(self) -> Operand<'k> {
                Operand::Literal(self.literal())
            }
        }

        impl ValueType for $ty {
            fn literal(self) -> Literal {
                let $value = self;
                $literal
            }
        }
    )*};
}

macro_rules! integers {
    ($($ty:ty),*) => {$(
        impl Integer for $ty {
            type Unsigned = Self::Distance;
        }
    )*};
}

macro_rules! vectors {
    ($($data_type:ident [$lane:ty; $lanes:literal]),*) => {$(
        impl Sealed for [$lane; $lanes] {}

        impl AnyElement for [$lane; $lanes] {
            type Loaded = Self;
            const TYPE: DataType = DataType::$data_type;
        }

        impl AnyValue for [$lane; $lanes] {
            type Lane = $lane;
            type Bools = [bool; $lanes];
            type Counts = [u32; $lanes];
            type Distance = [u32; $lanes];

            fn literals(self) -> Vec<Literal> {
                self.map(ValueType::literal).into()
            }
        }
    )*};
}

elements!(u8: U8 as u32, i8: I8 as i32, u16: U16 as u32, i16: I16 as i32, BF16: BF16 as f32);
integers!(u32, i32, u64, i64);
vectors!(U32x2 [u32; 2], I32x2 [i32; 2], F16x2 [F16; 2], F32x2 [f32; 2], Boolx2 [bool; 2]);
vectors!(U32x4 [u32; 4], I32x4 [i32; 4], F16x4 [F16; 4], F32x4 [f32; 4], Boolx4 [bool; 4]);
values! {
    bool: Bool + Bits, Self, |value| Literal::typed(Type::BOOL, value.into());
    // A `u32` needs no suffix: that is the type of a bare literal that no other type surrounds.
    u32: U32 + Bits + Number + Atomic, u32, |value| Literal::count(value);
    i32: I32 + Bits + Number + Atomic, u32, |value| Literal::typed(Type::I32, (value as u32).into());
    u64: U64 + Bits + Number + Atomic, u64, |value| Literal::typed(Type::U64, value);
    i64: I64 + Bits + Number + Atomic, u64, |value| Literal::typed(Type::I64, value as u64);
    F16: F16 + Number + Float + ShortFloat, Self, |value| Literal::float(Type::F16, value.0.into());
    f32: F32 + Number + Float + ShortFloat + Atomic, Self, |value| Literal::float(Type::F32, value.into());
    f64: F64 + Number + Float, Self, |value| Literal::float(Type::F64, value);
}
