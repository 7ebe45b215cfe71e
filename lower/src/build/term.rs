//! Rust's operators on a [`Term`], so that recipes read as formulas.

use twinlane_ir::internal::{Op, Type};

use super::builder::{Builder, Term};

/// A term, or a Rust number that takes the type of the term beside it.
pub trait Operand<'a>: Copy {
    /// The term, or the number as a constant of this type.
    fn typed(self, builder: &'a Builder, ty: Type) -> Term<'a>;
}

impl<'a> Operand<'a> for Term<'a> {
    fn typed(self, _: &'a Builder, _: Type) -> Term<'a> {
        self
    }
}

impl<'a> Operand<'a> for i128 {
    #[inline]
    fn typed(self, builder: &'a Builder, ty: Type) -> Term<'a> {
        builder.constant(ty, if ty.is_float() { ty.round(self as f64) } else { ty.wrap(self) })
    }
}

impl<'a> Operand<'a> for f64 {
    fn typed(self, builder: &'a Builder, ty: Type) -> Term<'a> {
        builder.constant(ty, ty.round(self))
    }
}

macro_rules! binary_methods {
    ($($method:ident $op:ident),*) => {$(
        #[doc = concat!("`", stringify!($method), "(self, other)`")]
        #[inline(always)]
        pub fn $method(self, other: impl Operand<'a>) -> Self {
            self.binary(Op::$op, other)
        }
    )*};
}

impl<'a> Term<'a> {
    binary_methods!(eq Eq, ne Ne, lt Lt, gt Gt, ge Ge, min Min, max Max);

    /// `operand`, with this term's type.
    pub fn like(self, operand: impl Operand<'a>) -> Self {
        operand.typed(self.builder, self.ty)
    }

    /// An operation of one operand.
    pub fn unary(self, op: Op) -> Self {
        self.builder.apply(op, &[self])
    }

    /// An operation of two operands.
    #[inline(always)]
    pub fn binary(self, op: Op, other: impl Operand<'a>) -> Self {
        let ty = op.info().operands[1].resolve(self.ty);
        self.builder.apply(op, &[self, other.typed(self.builder, ty)])
    }

    /// `self * factor + addend`, for floats.
    pub fn fma(self, factor: impl Operand<'a>, addend: impl Operand<'a>) -> Self {
        self.builder.apply(Op::Fma, &[self, self.like(factor), self.like(addend)])
    }

    /// `if_true` where this is true, and `if_false` elsewhere.
    pub fn select(self, if_true: Self, if_false: impl Operand<'a>) -> Self {
        self.builder.apply(Op::Select, &[self, if_true, if_true.like(if_false)])
    }

    /// `to(self)`
    pub fn convert(self, to: Type) -> Self {
        if to == self.ty { self } else { self.unary(Op::Convert(to)) }
    }

    /// `bitcast<to>(self)`
    pub fn bitcast(self, to: Type) -> Self {
        if to == self.ty { self } else { self.unary(Op::Bitcast(to)) }
    }

    /// The same bits, as an unsigned integer.
    pub fn bits(self) -> Self {
        self.bitcast(self.ty.unsigned())
    }

    /// `self - other`, or 0 where that is negative, for unsigned integers.
    pub fn minus_or_zero(self, other: impl Operand<'a>) -> Self {
        let other = self.like(other);
        self.max(other) - other
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident $op:ident),*) => {$(
        impl<'a, T: Operand<'a>> std::ops::$operator<T> for Term<'a> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.binary(Op::$op, other)
            }
        }
    )*};
}

operators!(Add add Add, Sub sub Sub, Mul mul Mul, Div div Div, Rem rem Rem, Shl shl Shl, Shr shr Shr);
operators!(BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor);

impl std::ops::Neg for Term<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.unary(Op::Neg)
    }
}

impl std::ops::Not for Term<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.unary(Op::Not)
    }
}
