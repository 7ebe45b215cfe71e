//! Appends instructions to a kernel, with Rust's operators so that recipes read as formulas.

use std::cell::{Cell, RefCell};

use twinlane_ir::internal::{Builtin, Op, StepId, Type, VariableId};

use crate::evidence::KeptCheck;
use crate::expand;
use crate::passes::{Context, Simplifier};
use crate::ssa::{Inst, Item, Kernel, NO_STEP, Value};
use crate::target::Target;

pub(crate) struct Builder<'a> {
    sink: RefCell<Sink<'a>>,
    pub target: Target<'a>,
    /// The step that instructions are being made for.
    pub step: Cell<StepId>,
}

/// Where instructions go. Simplifying them as they come spares a list of all those that it drops.
#[allow(clippy::large_enum_variant)]
enum Sink<'a> {
    Plain(Kernel),
    Simplifying(Simplifier<'a>),
}

impl Sink<'_> {
    fn kernel(&mut self) -> &mut Kernel {
        match self {
            Self::Plain(kernel) => kernel,
            Self::Simplifying(simplifier) => &mut simplifier.out,
        }
    }
}

/// A value that can make more values.
#[derive(Clone, Copy)]
pub(crate) struct Term<'a> {
    pub builder: &'a Builder<'a>,
    pub value: Value,
    pub ty: Type,
}

impl<'a> Builder<'a> {
    /// `capacity` is about how many instructions there will be.
    pub fn new(target: Target<'a>, capacity: usize) -> Self {
        Self { sink: Sink::Plain(Kernel::with_capacity(capacity)).into(), target, step: NO_STEP.into() }
    }

    pub fn simplifying(context: &'a Context<'a>, capacity: usize) -> Self {
        Self {
            sink: Sink::Simplifying(Simplifier::new(context, capacity)).into(),
            target: context.target,
            step: NO_STEP.into(),
        }
    }

    pub fn finish(&self) -> Kernel {
        match self.sink.replace(Sink::Plain(Kernel::default())) {
            Sink::Plain(kernel) => kernel,
            Sink::Simplifying(simplifier) => simplifier.out,
        }
    }

    #[inline(always)]
    pub fn define(&'a self, inst: Inst, ty: Type) -> Term<'a> {
        let item = Item { inst, ty, name: None, step: self.step.get() };
        let value = match &mut *self.sink.borrow_mut() {
            Sink::Plain(kernel) => kernel.push(item),
            Sink::Simplifying(simplifier) => simplifier.add(item),
        };
        Term { builder: self, value, ty }
    }

    /// Adds `item` as `change` leaves it. Changing it where it lands spares reading it back at once, which is slow.
    #[inline(always)]
    pub fn copy(&self, item: &Item, change: impl FnOnce(&mut Inst)) -> Value {
        self.step.set(item.step);
        match &mut *self.sink.borrow_mut() {
            Sink::Plain(kernel) => {
                let value = kernel.push(*item);
                change(&mut kernel.items[value.index()].inst);
                value
            }
            Sink::Simplifying(simplifier) => {
                let mut item = *item;
                change(&mut item.inst);
                simplifier.add_named(item)
            }
        }
    }

    pub fn emit(&'a self, inst: Inst) {
        self.define(inst, Type::BOOL);
    }

    /// Gives a value the name at this position in the program, unless it has one.
    pub fn name(&self, value: Value, name: u32) {
        match &mut *self.sink.borrow_mut() {
            Sink::Simplifying(simplifier) if !simplifier.is_reached => {}
            sink => _ = sink.kernel().items[value.index()].name.get_or_insert(name),
        }
    }

    /// `None` if the check `in_bounds` surely passes, or is not reached.
    pub fn kept_check(&self, index: Value, in_bounds: Value) -> Option<KeptCheck> {
        let index = match &*self.sink.borrow() {
            Sink::Plain(_) => None,
            Sink::Simplifying(simplifier) => Some(simplifier.index_facts(index, in_bounds)?),
        };
        Some(KeptCheck { step: self.step.get(), index })
    }

    pub fn new_join(&self, variable: VariableId) -> u32 {
        let mut sink = self.sink.borrow_mut();
        sink.kernel().joins.push(variable);
        sink.kernel().joins.len() as u32 - 1
    }

    #[inline(never)]
    pub fn constant(&'a self, ty: Type, bits: u64) -> Term<'a> {
        self.define(Inst::Constant(bits), ty)
    }

    pub fn u32(&'a self, number: u32) -> Term<'a> {
        self.constant(Type::U32, number.into())
    }

    /// A built-in value as the device gives it.
    pub fn builtin(&'a self, builtin: Builtin) -> Term<'a> {
        match (builtin, self.target.subgroup_size) {
            (Builtin::SubgroupSize, Some(size)) => self.u32(size),
            _ => self.define(Inst::Builtin(builtin), Type::U32),
        }
    }

    /// An operation, expanded until the target has all its parts. It adds no guards.
    pub fn apply(&'a self, op: Op, operands: &[Term<'a>]) -> Term<'a> {
        let expanded =
            if expand::is_native(op, operands[0].ty) { None } else { expand::operation(op, operands) };
        expanded.unwrap_or_else(|| self.primitive(op, operands))
    }

    /// An operation, as it is.
    #[inline(always)]
    pub fn primitive(&'a self, op: Op, operands: &[Term<'a>]) -> Term<'a> {
        let ty = generic_type(op, operands);
        let operands = std::array::from_fn(|index| operands.get(index).map_or(Value(0), |term| term.value));
        self.define(Inst::Apply { op, ty, operands }, op.result(ty))
    }
}

/// The `T` of an operation on these operands.
pub(crate) fn generic_type(op: Op, operands: &[Term<'_>]) -> Type {
    operands[usize::from(op == Op::Select)].ty
}

/// A term, or a Rust number that takes the type of the term beside it.
pub(crate) trait Operand<'a>: Copy {
    fn typed(self, builder: &'a Builder<'a>, ty: Type) -> Term<'a>;
}

impl<'a> Operand<'a> for Term<'a> {
    fn typed(self, _: &'a Builder<'a>, _: Type) -> Term<'a> {
        self
    }
}

impl<'a> Operand<'a> for i128 {
    #[inline]
    fn typed(self, builder: &'a Builder<'a>, ty: Type) -> Term<'a> {
        builder.constant(ty, if ty.is_float() { ty.round(self as f64) } else { ty.wrap(self) })
    }
}

impl<'a> Operand<'a> for f64 {
    fn typed(self, builder: &'a Builder<'a>, ty: Type) -> Term<'a> {
        builder.constant(ty, ty.round(self))
    }
}

macro_rules! binary_methods {
    ($($method:ident $op:ident),*) => {$(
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

    pub fn unary(self, op: Op) -> Self {
        self.builder.apply(op, &[self])
    }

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

    pub fn convert(self, to: Type) -> Self {
        self.unary(Op::Convert(to))
    }

    pub fn bitcast(self, to: Type) -> Self {
        self.unary(Op::Bitcast(to))
    }

    /// The same bits, as an unsigned integer.
    pub fn bits(self) -> Self {
        self.bitcast(self.ty.unsigned())
    }

    pub fn as_constant(self) -> Option<u64> {
        self.builder.sink.borrow_mut().kernel().constant(self.value)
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
