//! The typed builder. Its handles record calls on a tape, which becomes a program at the end, when
//! every use and every name is known.

mod array;
mod emit;
mod function;
mod names;
mod place;
mod plan;
mod statements;
mod tape;
mod tile;
mod types;
mod value;
mod vector;

use std::cell::RefCell;
use std::fmt;

pub use array::{Array, Indices};
pub use function::{Argument, Arguments, FnBuilder, Returned};
pub use place::{Place, Var};
pub use tile::{Tile, TileElement, TilePlace};
pub use types::{
    AnyElement, AnyValue, Atomic, BF16, Bits, Element, F16, Float, Integer, Number, ShortFloat, ValueType,
};
pub use value::{IntoVal, Val};

use crate::argument::BufferAccess;
use crate::expr::Head;
use crate::ident::Ident;
use crate::literal::Literal;
use crate::op::Builtin;
use crate::origin::Origin;
use crate::program::Program;
use crate::table::Table;
use crate::types::DataType;
use tape::{Call, Id, Tape};

/// Writes a kernel: see [`Program::build`].
pub struct Builder {
    tape: RefCell<Tape>,
    is_function: bool,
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
    Vector(DataType, Vec<Literal>),
    Made(Handle<'k>),
    /// A variable or an array.
    Reference(Handle<'k>),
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
        let builder = Builder { tape: RefCell::new(Tape::new()), is_function: false };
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
            Operand::Vector(ty, mut literals) => {
                if literals.iter().all(|literal| *literal == literals[0]) {
                    literals.truncate(1);
                }
                let mut tape = self.tape.borrow_mut();
                let leaf = |literal| tape.push(Call::Leaf(Head::Literal(literal)), Vec::new(), used.clone());
                let parts: Vec<Id> = literals.into_iter().map(leaf).collect();
                tape.push(Call::Term(Head::Construct(ty)), parts, used)
            }
            Operand::Reference(handle) => {
                self.record(Call::Reference(self.resolve(Operand::Made(handle))), []).id
            }
            Operand::Made(handle) if std::ptr::eq(handle.builder, self) => {
                self.tape.borrow_mut().in_scope(handle.id, used)
            }
            Operand::Made(handle) => {
                let made = handle.builder.tape.borrow().entries[handle.id].origin.clone();
                self.tape.borrow_mut().foreign(made, used, self.is_function || handle.builder.is_function)
            }
        }
    }

    #[track_caller]
    fn record<'o>(&self, call: Call, operands: impl IntoIterator<Item = Operand<'o>>) -> Handle<'_> {
        // A closure would hide the caller.
        let mut ids = Vec::new();
        for operand in operands {
            ids.push(self.resolve(operand));
        }
        Handle { builder: self, id: self.tape.borrow_mut().push(call, ids, Origin::caller()) }
    }

    #[track_caller]
    fn term<T: AnyValue, const N: usize>(&self, head: Head, operands: [Operand<'_>; N]) -> Val<'_, T> {
        Val::new(self.record(Call::Term(head), operands))
    }

    #[track_caller]
    fn argument<const N: usize>(&self, name: Ident, call: Call, length: [Operand<'_>; N]) -> Handle<'_> {
        let handle = self.record(call, length);
        self.tape.borrow_mut().entries[handle.id].name = Some(name);
        handle
    }

    #[track_caller]
    fn buffer<T: AnyElement, const N: usize>(
        &self,
        name: Ident,
        access: BufferAccess,
        length: [Operand<'_>; N],
    ) -> Array<'_, T> {
        let call = Call::Buffer { access, element: T::TYPE, count: None, binding: None };
        Array::new(self.argument(name, call, length))
    }

    /// Declares an input. Buffers are bound in the order of their declarations, but for
    /// [`Array::with_binding`].
    #[track_caller]
    pub fn read<T: AnyElement>(&self, name: impl Into<Ident>) -> Array<'_, T> {
        self.buffer(name.into(), BufferAccess::ReadOnly, [])
    }

    /// Declares an input that also comes back.
    #[track_caller]
    pub fn read_write<T: AnyElement>(&self, name: impl Into<Ident>) -> Array<'_, T> {
        self.buffer(name.into(), BufferAccess::ReadWrite, [])
    }

    /// Declares a result that starts as zeros. Its length is a launch expression: literals, `u32`
    /// parameters, `len()` of inputs, `+ - * / %`, `min` and `max`.
    #[track_caller]
    pub fn output<'k, T: AnyElement>(
        &'k self,
        name: impl Into<Ident>,
        length: impl IntoVal<'k, u32>,
    ) -> Array<'k, T> {
        self.buffer(name.into(), BufferAccess::Output, [length.operand()])
    }

    /// Declares a parameter. A kernel's is a scalar, which is set at each dispatch.
    #[track_caller]
    pub fn param<T: AnyValue>(&self, name: impl Into<Ident>) -> Val<'_, T> {
        Val::new(self.argument(name.into(), Call::Param(T::TYPE), []))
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
    pub fn shared<T: AnyElement>(&self, count: u32) -> Array<'_, T> {
        self.shared_of([count])
    }

    /// The same with several dimensions, the outermost first.
    #[track_caller]
    pub fn shared_of<T: AnyElement, const RANK: usize>(&self, shape: [u32; RANK]) -> Array<'_, T, RANK> {
        Array::new(self.record(Call::Array { shared: true, element: T::TYPE, shape: shape.into() }, []))
    }

    /// Declares an array that is private to the invocation, and zeroed each time this is reached.
    #[track_caller]
    pub fn private<T: AnyElement>(&self, count: u32) -> Array<'_, T> {
        self.private_of([count])
    }

    /// The same with several dimensions, the outermost first.
    #[track_caller]
    pub fn private_of<T: AnyElement, const RANK: usize>(&self, shape: [u32; RANK]) -> Array<'_, T, RANK> {
        Array::new(self.record(Call::Array { shared: false, element: T::TYPE, shape: shape.into() }, []))
    }

    /// Declares a constant table, which holds what storing these values would leave in an array of `T`.
    /// Wherever this is called, the table belongs to the whole kernel or function.
    #[track_caller]
    pub fn table<T: AnyElement>(&self, values: impl IntoIterator<Item = T::Loaded>) -> Array<'_, T> {
        let values = Vec::from_iter(values);
        self.table_of([values.len().try_into().unwrap_or(u32::MAX)], values)
    }

    /// The same with several dimensions, the outermost first. The values come row after row.
    #[track_caller]
    pub fn table_of<T: AnyElement, const RANK: usize>(
        &self,
        shape: [u32; RANK],
        values: impl IntoIterator<Item = T::Loaded>,
    ) -> Array<'_, T, RANK> {
        let (lane, mut bytes) = (T::TYPE.lane(), Vec::new());
        for literal in values.into_iter().flat_map(AnyValue::literals) {
            let (value, start) = (literal.fit(lane.value_type()).expect("it has that type"), bytes.len());
            bytes.resize(start + lane.size_bytes(), 0);
            lane.store(value.bits, &mut bytes[start..]);
        }
        Array::new(self.record(Call::Table(Table::from_bytes(T::TYPE, &shape, &bytes)), []))
    }

    /// Declares a variable.
    #[track_caller]
    pub fn var<'k, T: AnyValue>(&'k self, initial: impl IntoVal<'k, T>) -> Var<'k, T> {
        Var::new(self.record(Call::Var, [initial.operand()]))
    }

    /// A Rust value as a literal. A [`Val`] comes back as it is.
    #[track_caller]
    pub fn constant<'k, T: AnyValue>(&'k self, value: impl IntoVal<'k, T>) -> Val<'k, T> {
        Val::new(Handle { builder: self, id: self.resolve(value.operand()) })
    }

    crate::expr::with_builtins!(builtins);
}

/// What the crate exports of this.
pub mod api {
    pub use super::{
        AnyElement, AnyValue, Argument, Arguments, Array, Atomic, BF16, Bits, Builder, Element, F16, Float,
        FnBuilder, Indices, Integer, IntoVal, Number, Place, Returned, ShortFloat, Tile, TileElement,
        TilePlace, Val, ValueType, Var,
    };
}
