//! Defining functions, and calling them.

use std::cell::{Cell, RefCell};
use std::ops::Deref;

use super::tape::{Call, Tape};
use super::{AnyElement, AnyValue, Array, Builder, Handle, IntoVal, Operand, Place, Val, Var, emit};
use crate::error::Error;
use crate::function::{Function, Passing};
use crate::ident::Ident;
use crate::node::Kind;
use crate::types::DataType;

/// Writes a function: see [`Function::build`]. It has all of a [`Builder`]'s methods too.
#[derive(Debug)]
pub struct FnBuilder {
    builder: Builder,
    result: Cell<Option<DataType>>,
}

impl Function {
    /// Builds a function as [`Program::build`](crate::Program::build) does a kernel, and verifies it.
    ///
    /// `param`, `var_param`, `read` and `read_write` declare its parameters, in order.
    ///
    /// ```
    /// use twinlane_ir::{Function, Program};
    ///
    /// let square = Function::build("square", |f| {
    ///     let x = f.param::<f32>("x");
    ///     f.return_value(x * x);
    /// })?;
    /// let program = Program::build("k", [64, 1, 1], |k| {
    ///     let a = k.read_write::<f32>("a");
    ///     a.store(k.gid_x(), k.call::<f32>(&square, (a.load(k.gid_x()),)));
    /// });
    /// assert!(program.to_string().contains("a[gid.x] = square(a[gid.x]);"));
    /// # Ok::<(), twinlane_ir::Error>(())
    /// ```
    ///
    /// # Errors
    /// If it uses a handle from outside, declares what only a kernel has, or does not [verify](Self::verify).
    #[track_caller]
    pub fn build(name: impl Into<Ident>, body: impl FnOnce(&FnBuilder)) -> Result<Self, Error> {
        let builder = Builder { tape: RefCell::new(Tape::new()), is_function: true };
        let writer = FnBuilder { builder, result: Cell::new(None) };
        body(&writer);
        let function =
            emit::function(writer.builder.tape.into_inner(), Ident::here(name), writer.result.get())?;
        function.verify().map(|()| function)
    }
}

impl Deref for FnBuilder {
    type Target = Builder;

    fn deref(&self) -> &Builder {
        &self.builder
    }
}

impl FnBuilder {
    #[track_caller]
    fn declare(&self, name: Ident, passing: Passing, ty: DataType, rank: usize) -> Handle<'_> {
        self.argument(name, Call::FnParam(passing, ty, rank.try_into().unwrap_or(u8::MAX)), [])
    }

    /// `name: var T`: starts as the caller's variable, and is written back to it.
    #[track_caller]
    pub fn var_param<T: AnyValue>(&self, name: impl Into<Ident>) -> Var<'_, T> {
        Var::new(self.declare(name.into(), Passing::Var, T::TYPE, 0))
    }

    /// `name: read T[][]` and so on.
    #[track_caller]
    pub fn read_of<T: AnyElement, const RANK: usize>(&self, name: impl Into<Ident>) -> Array<'_, T, RANK> {
        Array::new(self.declare(name.into(), Passing::Read, T::TYPE, RANK))
    }

    /// `name: read_write T[][]` and so on.
    #[track_caller]
    pub fn read_write_of<T: AnyElement, const RANK: usize>(
        &self,
        name: impl Into<Ident>,
    ) -> Array<'_, T, RANK> {
        Array::new(self.declare(name.into(), Passing::ReadWrite, T::TYPE, RANK))
    }

    /// `return value;`. The first of these gives the function its type of result.
    #[track_caller]
    pub fn return_value<'k, T: AnyValue>(&'k self, value: impl IntoVal<'k, T>) {
        self.result.set(self.result.get().or(Some(T::TYPE)));
        self.record(Call::Plain(Kind::Return), [value.operand()]);
    }
}

/// What a function may be given: a [`Val`], a [`Var`], a [`Place`], an [`Array`] or a Rust value.
pub trait Argument<'k> {
    #[doc(hidden)]
    fn passed(self) -> Operand<'k>;
}

impl<'k, T: AnyValue> Argument<'k> for T {
    fn passed(self) -> Operand<'k> {
        self.into_operand()
    }
}

macro_rules! handles {
    ($([$($generics:tt)*] $ty:ty => $operand:ident;)*) => {$(
        impl<'k, $($generics)*> From<$ty> for Operand<'k> {
            fn from(argument: $ty) -> Self {
                Operand::$operand(argument.handle)
            }
        }

        impl<'k, $($generics)*> Argument<'k> for $ty {
            fn passed(self) -> Operand<'k> {
                self.into()
            }
        }
    )*};
}

handles! {
    [T] Val<'k, T> => Made;
    [T] Place<'k, T> => Made;
    [T] Var<'k, T> => Reference;
    [T, const RANK: usize] Array<'k, T, RANK> => Reference;
}

/// A tuple of up to 12 [`Argument`]s, or any number of handles as `vec![a.into(), b.into()]`.
pub trait Arguments<'k> {
    #[doc(hidden)]
    fn operands(self) -> Vec<Operand<'k>>;
}

impl<'k> Arguments<'k> for Vec<Operand<'k>> {
    fn operands(self) -> Self {
        self
    }
}

macro_rules! tuples {
    ($($all:ident)*) => {
        impl<'k, $($all: Argument<'k>),*> Arguments<'k> for ($($all,)*) {
            #[allow(non_snake_case)]
            fn operands(self) -> Vec<Operand<'k>> {
                let ($($all,)*) = self;
                vec![$($all.passed()),*]
            }
        }

        tuples!(@shorter $($all)*);
    };
    (@shorter $first:ident $($rest:ident)*) => { tuples!($($rest)*); };
    (@shorter) => {};
}

tuples!(A B C D E F G H I J K L);

/// What a call is said to give: a type of value, or `()` to drop any that it has.
pub trait Returned {
    /// A [`Val`] of that type, or `()`.
    type Handle<'k>;

    #[doc(hidden)]
    const CLAIM: Option<DataType>;

    #[doc(hidden)]
    fn handle(handle: Handle<'_>) -> Self::Handle<'_>;
}

impl Returned for () {
    type Handle<'k> = ();
    const CLAIM: Option<DataType> = None;

    fn handle(_: Handle<'_>) {}
}

impl<T: AnyValue> Returned for T {
    type Handle<'k> = Val<'k, T>;
    const CLAIM: Option<DataType> = Some(T::TYPE);

    fn handle(handle: Handle<'_>) -> Val<'_, T> {
        Val::new(handle)
    }
}

impl Builder {
    /// `function(arguments)`, which gives an `R`. The function may be built or parsed.
    ///
    /// The call happens once, where it is written. The verifier checks the types of the arguments, and `R`.
    #[track_caller]
    pub fn call<'k, R: Returned>(
        &'k self,
        function: &Function,
        arguments: impl Arguments<'k>,
    ) -> R::Handle<'k> {
        self.call_with_types::<R>(function, &[], arguments)
    }

    /// `function<types>(arguments)`, for type parameters that the arguments don't tell.
    #[track_caller]
    pub fn call_with_types<'k, R: Returned>(
        &'k self,
        function: &Function,
        types: &[DataType],
        arguments: impl Arguments<'k>,
    ) -> R::Handle<'k> {
        let claimed = R::CLAIM.filter(|&claim| function.result() != Some(claim));
        let call = Call::Function { function: function.clone(), types: types.into(), claimed };
        R::handle(self.record(call, arguments.operands()))
    }
}
