//! Variables, and the other places that can be assigned.

use std::marker::PhantomData;

use super::tape::Call;
use super::{AnyValue, Handle, IntoVal, Operand, Val, ValueType};
use crate::ident::Ident;

/// A variable of a kernel, from [`Builder::var`](super::Builder::var). Copies are the same variable.
#[derive(Clone, Copy, Debug)]
pub struct Var<'k, T> {
    pub(super) handle: Handle<'k>,
    ty: PhantomData<T>,
}

impl<'k, T: AnyValue> Var<'k, T> {
    pub(super) fn new(handle: Handle<'k>) -> Self {
        Self { handle, ty: PhantomData }
    }

    /// Suggests a name for the printed program. A number is added if it is taken.
    pub fn named(self, name: impl Into<Ident>) -> Self {
        self.handle.suggest(name.into());
        self
    }

    /// The value that it has now. A later [`set`](Self::set) does not change what this gave.
    #[must_use]
    #[track_caller]
    pub fn get(self) -> Val<'k, T> {
        Val::new(self.handle.builder.record(Call::Get(self.handle.used()), []))
    }

    /// `variable = value;`
    #[track_caller]
    pub fn set(self, value: impl IntoVal<'k, T>) {
        self.handle.builder.record(Call::Set(self.handle.used()), [value.operand()]);
    }
}

impl<'k, T: ValueType, const N: usize> Var<'k, [T; N]> {
    /// The part at this position, from 0.
    #[must_use]
    #[track_caller]
    pub fn part(self, part: u8) -> Place<'k, T> {
        Place::new(self.handle.builder.record(Call::PartOf(part), [Operand::Reference(self.handle)]))
    }
}

/// An element of an array, or a part of one or of a variable, to assign or to pass for a `var` parameter.
#[derive(Clone, Copy, Debug)]
pub struct Place<'k, T> {
    pub(super) handle: Handle<'k>,
    ty: PhantomData<T>,
}

impl<'k, T: AnyValue> Place<'k, T> {
    pub(super) fn new(handle: Handle<'k>) -> Self {
        Self { handle, ty: PhantomData }
    }

    /// `place = value;`
    #[track_caller]
    pub fn set(self, value: impl IntoVal<'k, T>) {
        self.handle.builder.record(Call::SetPlace, [Operand::Made(self.handle), value.operand()]);
    }
}

impl<'k, T: ValueType, const N: usize> Place<'k, [T; N]> {
    /// The part at this position, from 0.
    #[must_use]
    #[track_caller]
    pub fn part(self, part: u8) -> Place<'k, T> {
        Place::new(self.handle.builder.record(Call::PartOf(part), [Operand::Made(self.handle)]))
    }
}
