//! The typed builder. Its handles record calls on a tape, which becomes a program at the end, when
//! every use and every name is known.

mod emit;
mod memory;
mod names;
mod plan;
mod statements;
mod tape;
mod types;
mod value;

use std::cell::RefCell;
use std::fmt;

pub use memory::{Array, Var};
pub use types::{Atomic, BF16, Bits, Element, F16, Float, Integer, Number, ShortFloat, ValueType};
pub use value::{IntoVal, Val};

use crate::argument::BufferAccess;
use crate::expr::Head;
use crate::ident::Ident;
use crate::literal::Literal;
use crate::op::Builtin;
use crate::origin::Origin;
use crate::program::Program;
use tape::{Call, Id, Tape};

/// Writes a kernel: see [`Program::build`].
pub struct Builder {
    tape: RefCell<Tape>,
}

/// One entry of a builder's tape.
#[derive(Clone, Copy, Debug)]
pub struct Handle<'k> {
    builder: &'k Builder,
    id: Id,
}

/// What a call is given.
pub enum Operand<'k> {
    Literal(Literal),
    Made(Handle<'k>),
}

impl Program {
    /// Builds a kernel from typed values, with Rust's operators, and closures for its blocks.
    ///
    /// Each closure runs once, now. A load, an atomic or a [`Var::get`] happens once, where it is
    /// written, however often and late its value is used. What Rust's types don't catch,
    /// [`verify`](Self::verify) reports with the file, line and column of the call.
    ///
    /// ```
    /// use twinlane_ir::Program;
    ///
    /// let program = Program::build("add_one", [256, 1, 1], |k| {
    ///     let input = k.read::<u32>("input");
    ///     let out = k.output::<u32>("out", input.len());
    ///     out.store(k.gid_x(), input.load(k.gid_x()) + 1);
    /// });
    /// assert!(program.to_string().contains("out[gid.x] = input[gid.x] + 1;"));
    /// ```
    #[track_caller]
    pub fn build(name: impl Into<Ident>, workgroup_size: [u32; 3], body: impl FnOnce(&Builder)) -> Self {
        let builder = Builder { tape: RefCell::new(Tape::new()) };
        body(&builder);
        emit::program(builder.tape.into_inner(), Ident::here(name), workgroup_size)
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder").finish_non_exhaustive()
    }
}

impl Handle<'_> {
    /// The entry that a call of this handle's own builder names it by.
    #[track_caller]
    fn used(self) -> Id {
        self.builder.resolve(Operand::Made(self))
    }

    /// An argument keeps the name that it was declared with.
    fn suggest(self, name: Ident) {
        let entry = &mut self.builder.tape.borrow_mut().entries[self.id];
        if !entry.is_argument() {
            entry.name = Some(name);
        }
    }
}

macro_rules! builtins {
    ($($name:ident $text:literal $builtin:expr;)*) => {$(
        #[doc = concat!("`", $text, "`")]
        #[track_caller]
        pub fn $name(&self) -> Val<'_, u32> {
            Val::new(self.record(Call::Leaf(Head::Builtin($builtin)), []))
        }
    )*};
}

impl Builder {
    #[track_caller]
    fn resolve(&self, operand: Operand<'_>) -> Id {
        let used = Origin::caller();
        match operand {
            Operand::Literal(literal) => self.record(Call::Leaf(Head::Literal(literal)), []).id,
            Operand::Made(handle) if std::ptr::eq(handle.builder, self) => {
                self.tape.borrow_mut().in_scope(handle.id, used)
            }
            Operand::Made(handle) => {
                let made = handle.builder.tape.borrow().entries[handle.id].origin.clone();
                self.tape.borrow_mut().foreign(made, used)
            }
        }
    }

    #[track_caller]
    fn record<const N: usize>(&self, call: Call, operands: [Operand<'_>; N]) -> Handle<'_> {
        // A closure would hide the caller.
        let mut ids = Vec::with_capacity(N);
        for operand in operands {
            ids.push(self.resolve(operand));
        }
        Handle { builder: self, id: self.tape.borrow_mut().push(call, ids, Origin::caller()) }
    }

    #[track_caller]
    fn argument<const N: usize>(&self, name: Ident, call: Call, length: [Operand<'_>; N]) -> Handle<'_> {
        let handle = self.record(call, length);
        self.tape.borrow_mut().entries[handle.id].name = Some(name);
        handle
    }

    #[track_caller]
    fn buffer<T: Element, const N: usize>(
        &self,
        name: Ident,
        access: BufferAccess,
        length: [Operand<'_>; N],
    ) -> Array<'_, T> {
        let call = Call::Buffer { access, element: T::DATA_TYPE, count: None, binding: None };
        Array::new(self.argument(name, call, length))
    }

    /// Declares an input. Buffers are bound in the order of their declarations, but for
    /// [`Array::with_binding`].
    #[track_caller]
    pub fn read<T: Element>(&self, name: impl Into<Ident>) -> Array<'_, T> {
        self.buffer(name.into(), BufferAccess::ReadOnly, [])
    }

    /// Declares an input that also comes back.
    #[track_caller]
    pub fn read_write<T: Element>(&self, name: impl Into<Ident>) -> Array<'_, T> {
        self.buffer(name.into(), BufferAccess::ReadWrite, [])
    }

    /// Declares a result that starts as zeros. Its length is a launch expression: literals, `u32`
    /// parameters, `len()` of inputs, `+ - * / %`, `min` and `max`.
    #[track_caller]
    pub fn output<'k, T: Element>(
        &'k self,
        name: impl Into<Ident>,
        length: impl IntoVal<'k, u32>,
    ) -> Array<'k, T> {
        self.buffer(name.into(), BufferAccess::Output, [length.operand()])
    }

    /// Declares a scalar parameter, which is set at each dispatch.
    #[track_caller]
    pub fn param<T: ValueType>(&self, name: impl Into<Ident>) -> Val<'_, T> {
        Val::new(self.argument(name.into(), Call::Param(T::DATA_TYPE), []))
    }

    /// Sets how many invocations the default grid covers on x, as a launch expression.
    #[track_caller]
    pub fn threads<'k>(&'k self, x: impl IntoVal<'k, u32>) {
        self.threads_3d(x, 1, 1);
    }

    /// Sets how many invocations the default grid covers on each axis. The last call counts.
    #[track_caller]
    pub fn threads_3d<'k>(
        &'k self,
        x: impl IntoVal<'k, u32>,
        y: impl IntoVal<'k, u32>,
        z: impl IntoVal<'k, u32>,
    ) {
        self.record(Call::Threads, [x.operand(), y.operand(), z.operand()]);
    }

    /// Declares an array that the workgroup shares. Wherever this is called, the array belongs to
    /// the whole kernel, and is zeroed once, at launch.
    #[track_caller]
    pub fn shared<T: ValueType>(&self, count: u32) -> Array<'_, T> {
        Array::new(self.record(Call::Array { shared: true, element: T::DATA_TYPE, count }, []))
    }

    /// Declares an array that is private to the invocation, and zeroed each time this is reached.
    #[track_caller]
    pub fn private<T: ValueType>(&self, count: u32) -> Array<'_, T> {
        Array::new(self.record(Call::Array { shared: false, element: T::DATA_TYPE, count }, []))
    }

    /// Declares a variable.
    #[track_caller]
    pub fn var<'k, T: ValueType>(&'k self, initial: impl IntoVal<'k, T>) -> Var<'k, T> {
        Var::new(self.record(Call::Var, [initial.operand()]))
    }

    /// A Rust value as a literal. A [`Val`] comes back as it is.
    #[track_caller]
    pub fn constant<'k, T: ValueType>(&'k self, value: impl IntoVal<'k, T>) -> Val<'k, T> {
        Val::new(Handle { builder: self, id: self.resolve(value.operand()) })
    }

    crate::expr::with_builtins!(builtins);
}

/// What the crate exports of this.
pub mod api {
    pub use super::{
        Array, Atomic, BF16, Bits, Builder, Element, F16, Float, Integer, IntoVal, Number, ShortFloat, Val,
        ValueType, Var,
    };
}
