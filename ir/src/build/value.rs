//! Values, with their operators and functions.

use std::marker::PhantomData;
use std::ops;

use super::types::Sealed;
use super::{AnyValue, Bits, F16, Float, Handle, Integer, Number, Operand, ShortFloat};
use crate::expr::Head;
use crate::ident::Ident;
use crate::op::Op;

/// A value of type `T` that a kernel has worked out. It never changes, and copies cost nothing.
///
/// Operators and methods mean what the kernel language says, so integers wrap and `x / 0` is `x`.
/// On `bool`, `&`, `|` and `^` work out both sides. On vectors, all work part by part.
#[derive(Clone, Copy, Debug)]
pub struct Val<'k, T> {
    pub(super) handle: Handle<'k>,
    ty: PhantomData<T>,
}

/// What may stand where a `T` is due: a [`Val`], or a Rust value, which becomes a literal.
pub trait IntoVal<'k, T>: Sealed + Copy {
    #[doc(hidden)]
    fn operand(self) -> Operand<'k>;
}

impl<'k, T: AnyValue> IntoVal<'k, T> for T {
    fn operand(self) -> Operand<'k> {
        self.into_operand()
    }
}

impl<T> Sealed for Val<'_, T> {}

impl<'k, T: AnyValue> IntoVal<'k, T> for Val<'k, T> {
    fn operand(self) -> Operand<'k> {
        Operand::Made(self.handle)
    }
}

impl<'k, T: AnyValue> Val<'k, T> {
    pub(super) fn new(handle: Handle<'k>) -> Self {
        Self { handle, ty: PhantomData }
    }

    #[track_caller]
    pub(super) fn apply<U: AnyValue, const N: usize>(self, op: Op, operands: [Operand<'k>; N]) -> Val<'k, U> {
        self.handle.builder.term(Head::Apply(op), operands)
    }

    /// Gives it a `let` of this name in the printed program, with a number added if the name is
    /// taken. A loop's counter takes the name itself, and a parameter keeps its own.
    pub fn named(self, name: impl Into<Ident>) -> Self {
        self.handle.suggest(name.into());
        self
    }

    /// `U(self)`: converts to the type `U`, which has as many parts.
    #[must_use]
    #[track_caller]
    pub fn cast<U: AnyValue<Bools = T::Bools>>(self) -> Val<'k, U> {
        self.handle.builder.term(Head::convert(U::TYPE), [self.operand()])
    }
}

impl<'k, T: AnyValue<Lane: Number>> Val<'k, T> {
    /// `bitcast<U>(self)`: the same bits as a `U`, which must be as wide as `T`.
    #[must_use]
    #[track_caller]
    pub fn bitcast<U: AnyValue<Lane: Number>>(self) -> Val<'k, U> {
        self.handle.builder.term(Head::bitcast(U::TYPE), [self.operand()])
    }
}

impl<'k> Val<'k, bool> {
    /// `self && right`. All that `right` writes runs only if this is true.
    #[track_caller]
    pub fn and<R: IntoVal<'k, bool>>(self, right: impl FnOnce() -> R) -> Self {
        self.handle.builder.lazy(Op::LazyAnd, self.operand(), || right().operand())
    }

    /// `self || right`. All that `right` writes runs only if this is false.
    #[track_caller]
    pub fn or<R: IntoVal<'k, bool>>(self, right: impl FnOnce() -> R) -> Self {
        self.handle.builder.lazy(Op::LazyOr, self.operand(), || right().operand())
    }

    /// `select(self, if_true, if_false)`. Both are worked out.
    #[must_use]
    #[track_caller]
    pub fn select<T: AnyValue>(
        self,
        if_true: impl IntoVal<'k, T>,
        if_false: impl IntoVal<'k, T>,
    ) -> Val<'k, T> {
        self.apply(Op::Select, [self.operand(), if_true.operand(), if_false.operand()])
    }
}

macro_rules! spelling {
    ($name:ident($other:ident) $symbol:literal) => {
        concat!("`self ", $symbol, " other`")
    };
    ($name:ident($($operand:ident),*)) => {
        concat!("`", stringify!($name), "(self", $(", ", stringify!($operand),)* ")`")
    };
}

macro_rules! methods {
    ($result:ty: $($name:ident($($operand:ident: $ty:ty),*) $op:ident $($text:literal)?;)*) => {$(
        #[doc = spelling!($name($($operand),*) $($text)?)]
        #[must_use]
        #[track_caller]
        pub fn $name(self, $($operand: impl IntoVal<'k, $ty>),*) -> Val<'k, $result> {
            self.apply(Op::$op, [self.operand(), $($operand.operand()),*])
        }
    )*};
}

impl<'k, T: AnyValue> Val<'k, T> {
    methods! { T::Bools: eq(other: T) Eq "=="; ne(other: T) Ne "!="; }
    methods! { T:
        subgroup_shuffle(lane: u32) SubgroupShuffle; subgroup_shuffle_xor(mask: u32) SubgroupShuffleXor;
        subgroup_shuffle_up(distance: u32) SubgroupShuffleUp;
        subgroup_shuffle_down(distance: u32) SubgroupShuffleDown;
    }
}

impl<'k> Val<'k, bool> {
    methods! { bool: subgroup_any() SubgroupAny; subgroup_all() SubgroupAll; }
    methods! { u64: subgroup_ballot() SubgroupBallot; }
}

impl<'k> Val<'k, u32> {
    methods! { i32: dot4_i8(other: u32, sum: i32) Dot4I8; }
    methods! { u32: dot4_u8(other: u32, sum: u32) Dot4U8; }
}

impl<'k, T: AnyValue<Lane: Number>> Val<'k, T> {
    methods! { T::Bools: lt(other: T) Lt "<"; le(other: T) Le "<="; gt(other: T) Gt ">"; ge(other: T) Ge ">="; }
    methods! { T:
        min(other: T) Min; max(other: T) Max; clamp(low: T, high: T) Clamp; abs() Abs;
        subgroup_add() SubgroupAdd; subgroup_min() SubgroupMin; subgroup_max() SubgroupMax;
        subgroup_exclusive_add() SubgroupExclusiveAdd; subgroup_inclusive_add() SubgroupInclusiveAdd;
        workgroup_add() WorkgroupAdd; workgroup_min() WorkgroupMin; workgroup_max() WorkgroupMax;
        workgroup_exclusive_add() WorkgroupExclusiveAdd;
    }
}

impl<'k, T: AnyValue<Lane: Integer>> Val<'k, T> {
    methods! { T::Counts: popcount() Popcount; clz() Clz; ctz() Ctz; }
    methods! { T::Distance: abs_diff(other: T) AbsDiff; }
    methods! { T:
        sat_add(other: T) SatAdd; sat_sub(other: T) SatSub; mul_hi(other: T) MulHi;
        reverse_bits() ReverseBits; rotl(count: u32) Rotl; rotr(count: u32) Rotr;
        subgroup_and() SubgroupAnd; subgroup_or() SubgroupOr; subgroup_xor() SubgroupXor;
    }
}

impl<'k, T: AnyValue<Lane: Float>> Val<'k, T> {
    methods! { T::Bools: is_nan() IsNan; is_inf() IsInf; is_finite() IsFinite; }
    methods! { T:
        sign() Sign; floor() Floor; ceil() Ceil; trunc() Trunc; round() Round;
        fma(factor: T, addend: T) Fma; sqrt() Sqrt; rsqrt() Rsqrt; copysign(sign: T) Copysign;
        exp() Exp; exp2() Exp2; log() Log; log2() Log2; pow(exponent: T) Pow;
        sin() Sin; cos() Cos; tanh() Tanh; erf() Erf;
    }
}

impl<'k, T: AnyValue<Lane: ShortFloat>> Val<'k, T> {
    methods! { T:
        tan() Tan; asin() Asin; acos() Acos; atan() Atan; atan2(x: T) Atan2; sinh() Sinh; cosh() Cosh;
        log1p() Log1p; expm1() Expm1; hypot(other: T) Hypot; cbrt() Cbrt;
    }
}

macro_rules! prefix_operators {
    ($($operator:ident $method:ident: $class:ident;)*) => {$(
        impl<T: AnyValue<Lane: $class>> ops::$operator for Val<'_, T> {
            type Output = Self;

            #[track_caller]
            fn $method(self) -> Self {
                self.apply(Op::$operator, [self.operand()])
            }
        }
    )*};
}

/// Each row ends with the right side's type, and the Rust types that may stand on the left.
macro_rules! infix_operators {
    ($($operator:ident $method:ident $op:ident: $class:ident, $right:ty, [$($left:ty),*];)*) => {$(
        impl<'k, T: AnyValue<Lane: $class>, R: IntoVal<'k, $right>> ops::$operator<R> for Val<'k, T> {
            type Output = Self;

            #[track_caller]
            fn $method(self, right: R) -> Self {
                self.apply(Op::$op, [self.operand(), right.operand()])
            }
        }

        $(impl<'k> ops::$operator<Val<'k, $left>> for $left {
            type Output = Val<'k, $left>;

            #[track_caller]
            fn $method(self, right: Val<'k, $left>) -> Val<'k, $left> {
                right.apply(Op::$op, [self.operand(), right.operand()])
            }
        })*
    )*};
}

prefix_operators! { Neg neg: Number; Not not: Bits; }

infix_operators! {
    Add add Add: Number, T, [u32, i32, u64, i64, F16, f32, f64];
    Sub sub Sub: Number, T, [u32, i32, u64, i64, F16, f32, f64];
    Mul mul Mul: Number, T, [u32, i32, u64, i64, F16, f32, f64];
    Div div Div: Number, T, [u32, i32, u64, i64, F16, f32, f64];
    Rem rem Rem: Number, T, [u32, i32, u64, i64, F16, f32, f64];
    BitAnd bitand And: Bits, T, [bool, u32, i32, u64, i64];
    BitOr bitor Or: Bits, T, [bool, u32, i32, u64, i64];
    BitXor bitxor Xor: Bits, T, [bool, u32, i32, u64, i64];
    // With any other type on the left, Rust would take the `1` of `1 << count` for an `i32`.
    Shl shl Shl: Integer, u32, [u32];
    Shr shr Shr: Integer, u32, [u32];
}
