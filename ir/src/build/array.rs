//! Arrays, and their accesses.

use std::marker::PhantomData;

use super::tape::{Call, Indexed};
use super::{AnyElement, AnyValue, Atomic, Element, Handle, Integer, IntoVal, Operand, Place, Val};
use crate::ident::Ident;
use crate::op::AtomicOp;

/// A buffer, a table, or a shared or private array, with elements of type `T` in `RANK` dimensions.
#[derive(Clone, Copy, Debug)]
pub struct Array<'k, T, const RANK: usize = 1> {
    pub(super) handle: Handle<'k>,
    element: PhantomData<T>,
}

/// A position in an array: a `u32`, or for several dimensions a tuple of them, as `(y, x)`.
pub trait Indices<'k, const RANK: usize> {
    #[doc(hidden)]
    fn operands(self) -> [Operand<'k>; RANK];
}

impl<'k, I: IntoVal<'k, u32>> Indices<'k, 1> for I {
    fn operands(self) -> [Operand<'k>; 1] {
        [self.operand()]
    }
}

macro_rules! tuples {
    ($($rank:literal: $($index:ident $position:tt),*;)*) => {$(
        impl<'k, $($index: IntoVal<'k, u32>),*> Indices<'k, $rank> for ($($index),*) {
            fn operands(self) -> [Operand<'k>; $rank] {
                [$(self.$position.operand()),*]
            }
        }
    )*};
}

tuples! { 2: A 0, B 1; 3: A 0, B 1, C 2; 4: A 0, B 1, C 2, D 3; }

impl<T: AnyElement> Array<'_, T> {
    /// Declares it with exactly this many elements. An input of another size is an error at dispatch.
    /// A table keeps its own number.
    pub fn with_count(self, elements: u32) -> Self {
        match &mut self.handle.builder.tape.borrow_mut().entries[self.handle.id].call {
            Call::Buffer { count, .. } => *count = Some(elements),
            Call::Array { shape, .. } => *shape = vec![elements],
            _ => {}
        }
        self
    }

    /// `@number`: gives a buffer this binding, in place of its position. Other arrays have none.
    pub fn with_binding(self, number: u32) -> Self {
        let entry = &mut self.handle.builder.tape.borrow_mut().entries[self.handle.id];
        if let Call::Buffer { binding, .. } = &mut entry.call {
            *binding = Some(number);
        }
        self
    }
}

impl<'k, T: AnyElement, const RANK: usize> Array<'k, T, RANK> {
    pub(super) fn new(handle: Handle<'k>) -> Self {
        Self { handle, element: PhantomData }
    }

    #[track_caller]
    fn access<const N: usize>(
        self,
        call: impl FnOnce(Indexed) -> Call,
        index: impl Indices<'k, RANK>,
        values: [Operand<'k>; N],
    ) -> Handle<'k> {
        let call = call(Indexed { array: self.handle.used(), rank: RANK });
        self.handle.builder.record(call, index.operands().into_iter().chain(values))
    }

    /// Suggests a name for the printed program. An argument keeps its own.
    pub fn named(self, name: impl Into<Ident>) -> Self {
        self.handle.suggest(name.into());
        self
    }

    /// `len(array)`
    #[must_use]
    #[track_caller]
    pub fn len(self) -> Val<'k, u32> {
        Val::new(self.handle.builder.record(Call::Len(self.handle.used()), []))
    }

    /// `array[index]` as it is now, or zero out of bounds.
    #[must_use]
    #[track_caller]
    pub fn load(self, index: impl Indices<'k, RANK>) -> Val<'k, T::Loaded> {
        Val::new(self.access(Call::Load, index, []))
    }

    /// `uniform_load(array[index])`: a load from a shared array, between two barriers.
    #[track_caller]
    pub fn uniform_load(self, index: impl Indices<'k, RANK>) -> Val<'k, T::Loaded> {
        Val::new(self.access(Call::UniformLoad, index, []))
    }

    /// `array[index] = value;`, which does nothing out of bounds.
    #[track_caller]
    pub fn store(self, index: impl Indices<'k, RANK>, value: impl IntoVal<'k, T::Loaded>) {
        self.access(Call::Store, index, [value.operand()]);
    }

    /// The element itself, and not its value.
    #[must_use]
    #[track_caller]
    pub fn at(self, index: impl Indices<'k, RANK>) -> Place<'k, T::Loaded> {
        Place::new(self.access(Call::Element, index, []))
    }
}

macro_rules! runs {
    ($($load:ident $store:ident $lanes:literal;)*) => {$(
        #[doc = concat!("`", stringify!($load), "(array, index)`: neighbouring elements, as a vector.")]
        #[must_use]
        #[track_caller]
        pub fn $load(self, index: impl Indices<'k, RANK>) -> Val<'k, [T::Value; $lanes]>
        where
            [T::Value; $lanes]: AnyValue,
        {
            Val::new(self.access(|array| Call::LoadRun(array, $lanes), index, []))
        }

        #[doc = concat!("`", stringify!($store), "(array, index, value);`")]
        #[track_caller]
        pub fn $store(self, index: impl Indices<'k, RANK>, value: impl IntoVal<'k, [T::Value; $lanes]>) {
            self.access(|array| Call::StoreRun(array, $lanes), index, [value.operand()]);
        }
    )*};
}

impl<'k, T: Element, const RANK: usize> Array<'k, T, RANK> {
    runs! { load2 store2 2; load4 store4 4; }
}

macro_rules! atomics {
    ($($name:ident($($operand:ident),*) $op:ident;)*) => {$(
        #[doc = concat!("`", stringify!($name), "(array[index]", $(", ", stringify!($operand),)* ")`")]
        /// gives the old value, which may be ignored.
        #[track_caller]
        pub fn $name(self, index: impl Indices<'k, RANK>, $($operand: impl IntoVal<'k, T>),*) -> Val<'k, T> {
            Val::new(self.access(|array| Call::Atomic(AtomicOp::$op, array), index, [$($operand.operand()),*]))
        }
    )*};
}

impl<'k, T: Atomic, const RANK: usize> Array<'k, T, RANK> {
    atomics! { atomic_add(value) Add; atomic_min(value) Min; atomic_max(value) Max; }
}

impl<'k, T: Atomic + Integer, const RANK: usize> Array<'k, T, RANK> {
    atomics! {
        atomic_sub(value) Sub; atomic_and(value) And; atomic_or(value) Or; atomic_xor(value) Xor;
        atomic_exchange(value) Exchange; atomic_cas(expected, new) Cas;
    }
}
