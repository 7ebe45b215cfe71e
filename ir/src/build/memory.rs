//! Variables and arrays.

use std::marker::PhantomData;

use super::tape::Call;
use super::{Atomic, Element, Handle, Integer, IntoVal, Val, ValueType};
use crate::ident::Ident;
use crate::op::AtomicOp;

/// A variable of a kernel, from [`Builder::var`](super::Builder::var). Copies are the same variable.
#[derive(Clone, Copy, Debug)]
pub struct Var<'k, T> {
    handle: Handle<'k>,
    ty: PhantomData<T>,
}

impl<'k, T: ValueType> Var<'k, T> {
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

/// A buffer, or a shared or private array, with elements of type `T`.
#[derive(Clone, Copy, Debug)]
pub struct Array<'k, T> {
    pub(super) handle: Handle<'k>,
    element: PhantomData<T>,
}

impl<'k, T: Element> Array<'k, T> {
    pub(super) fn new(handle: Handle<'k>) -> Self {
        Self { handle, element: PhantomData }
    }

    /// Suggests a name for a shared or private array. A buffer keeps its own.
    pub fn named(self, name: impl Into<Ident>) -> Self {
        self.handle.suggest(name.into());
        self
    }

    /// Declares it with exactly this many elements. An input of another size is an error at dispatch.
    pub fn with_count(self, elements: u32) -> Self {
        match &mut self.handle.builder.tape.borrow_mut().entries[self.handle.id].call {
            Call::Buffer { count, .. } => *count = Some(elements),
            Call::Array { count, .. } => *count = elements,
            _ => unreachable!("an `Array` is made of nothing else"),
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

    /// `len(array)`: the number of elements.
    #[must_use]
    #[track_caller]
    pub fn len(self) -> Val<'k, u32> {
        Val::new(self.handle.builder.record(Call::Len(self.handle.used()), []))
    }

    /// `array[index]` as it is now, or zero out of bounds.
    #[must_use]
    #[track_caller]
    pub fn load(self, index: impl IntoVal<'k, u32>) -> Val<'k, T::Value> {
        Val::new(self.handle.builder.record(Call::Load(self.handle.used()), [index.operand()]))
    }

    /// `uniform_load(array[index])`: a load from a shared array, between two barriers.
    #[track_caller]
    pub fn uniform_load(self, index: impl IntoVal<'k, u32>) -> Val<'k, T::Value> {
        Val::new(self.handle.builder.record(Call::UniformLoad(self.handle.used()), [index.operand()]))
    }

    /// `array[index] = value;`, which does nothing out of bounds.
    #[track_caller]
    pub fn store(self, index: impl IntoVal<'k, u32>, value: impl IntoVal<'k, T::Value>) {
        self.handle.builder.record(Call::Store(self.handle.used()), [index.operand(), value.operand()]);
    }
}

macro_rules! atomics {
    ($($name:ident($($operand:ident),*) $op:ident;)*) => {$(
        #[doc = concat!("`", stringify!($name), "(array[index]", $(", ", stringify!($operand),)* ")`")]
        /// gives the old value, which may be ignored.
        #[track_caller]
        pub fn $name(self, index: impl IntoVal<'k, u32>, $($operand: impl IntoVal<'k, T>),*) -> Val<'k, T> {
            let call = Call::Atomic(AtomicOp::$op, self.handle.used());
            Val::new(self.handle.builder.record(call, [index.operand(), $($operand.operand()),*]))
        }
    )*};
}

impl<'k, T: Atomic> Array<'k, T> {
    atomics! { atomic_add(value) Add; }
}

impl<'k, T: Atomic + Integer> Array<'k, T> {
    atomics! {
        atomic_sub(value) Sub; atomic_min(value) Min; atomic_max(value) Max;
        atomic_and(value) And; atomic_or(value) Or; atomic_xor(value) Xor;
        atomic_exchange(value) Exchange; atomic_cas(expected, new) Cas;
    }
}
