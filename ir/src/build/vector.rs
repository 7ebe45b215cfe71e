//! Making vectors, and taking them apart.

use std::ops::{Shl, Shr};

use super::{AnyElement, AnyValue, Builder, Integer, IntoVal, Number, Val, ValueType};
use crate::expr::Head;
use crate::op::Op;

impl Builder {
    /// `f32x4(a, b, c, d)` and the like.
    #[must_use]
    #[track_caller]
    pub fn vector<'k, T: ValueType, const N: usize>(&'k self, parts: [Val<'k, T>; N]) -> Val<'k, [T; N]>
    where
        [T; N]: AnyValue,
    {
        self.term(Head::Construct(<[T; N]>::TYPE), parts.map(Val::operand))
    }
}

impl<'k, T: ValueType> Val<'k, T> {
    /// `f32x4(self)` and the like: a vector with this in every part.
    #[must_use]
    #[track_caller]
    pub fn splat<const N: usize>(self) -> Val<'k, [T; N]>
    where
        [T; N]: AnyValue,
    {
        self.handle.builder.term(Head::Construct(<[T; N]>::TYPE), [self.operand()])
    }
}

macro_rules! parts {
    ($($name:ident $part:literal),*) => {$(
        #[doc = concat!("`self.", stringify!($name), "`")]
        #[must_use]
        #[track_caller]
        pub fn $name(self) -> Val<'k, T> {
            self.part($part)
        }
    )*};
}

impl<'k, T: ValueType, const N: usize> Val<'k, [T; N]>
where
    [T; N]: AnyValue,
{
    /// The part at this position, from 0.
    #[must_use]
    #[track_caller]
    pub fn part(self, part: u8) -> Val<'k, T> {
        self.handle.builder.term(Head::Part(part), [self.operand()])
    }

    parts!(x 0, y 1);

    /// `dot(self, other)`
    #[must_use]
    #[track_caller]
    pub fn dot(self, other: impl IntoVal<'k, [T; N]>) -> Val<'k, T>
    where
        T: Number,
    {
        self.apply(Op::Dot, [self.operand(), other.operand()])
    }
}

impl<'k, T: ValueType> Val<'k, [T; 4]>
where
    [T; 4]: AnyValue,
{
    parts!(z 2, w 3);
}

impl<'k, const N: usize> Val<'k, [bool; N]>
where
    [bool; N]: AnyValue,
{
    /// `select(self, if_true, if_false)`, with a condition for each part.
    #[must_use]
    #[track_caller]
    pub fn select_parts<T: AnyValue<Bools = [bool; N]>>(
        self,
        if_true: impl IntoVal<'k, T>,
        if_false: impl IntoVal<'k, T>,
    ) -> Val<'k, T> {
        self.apply(Op::Select, [self.operand(), if_true.operand(), if_false.operand()])
    }
}

macro_rules! shifts_by_parts {
    ($($operator:ident $method:ident),*) => {$(
        impl<'k, T: Integer, const N: usize> $operator<Val<'k, [u32; N]>> for Val<'k, [T; N]>
        where
            [T; N]: AnyValue,
        {
            type Output = Self;

            #[track_caller]
            fn $method(self, counts: Val<'k, [u32; N]>) -> Self {
                self.apply(Op::$operator, [self.operand(), super::Operand::Made(counts.handle)])
            }
        }
    )*};
}

shifts_by_parts!(Shl shl, Shr shr);
