//! Appends instructions to a function.

use std::cell::{Cell, RefCell};

use twinlane_ir::internal::{ArrayId, Builtin, Op, StepId, Type, Verified};

use crate::module::{Bits, Function, Inst, Join, JoinId, NO_STEP, Name, Opcode, Value, Verb};
use crate::plan::ArgumentSource;

/// A function that is being written. It adds no checks, and simplifies nothing.
pub struct Builder {
    pub(super) function: RefCell<Function>,
    /// The step that instructions are being made for.
    pub step: Cell<StepId>,
}

/// A value that can make more values.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct Term<'a> {
    pub builder: &'a Builder,
    pub value: Value,
    pub ty: Type,
}

impl Builder {
    /// Goes on from `function`.
    pub(crate) fn new(function: Function) -> Self {
        Self { function: function.into(), step: NO_STEP.into() }
    }

    /// All that has been written.
    pub(crate) fn take(&self) -> Function {
        self.function.take()
    }

    /// Adds an instruction for the current step.
    #[inline(always)]
    pub fn add(&self, mut inst: Inst) -> Term<'_> {
        inst.step = self.step.get();
        Term { builder: self, value: self.function.borrow_mut().push(inst), ty: inst.ty }
    }

    /// Adds an instruction that gives a value.
    #[inline(always)]
    pub fn define(&self, opcode: Opcode, ty: Type, operands: &[Value]) -> Term<'_> {
        self.add(Inst::new(opcode, ty, operands))
    }

    /// Adds one that gives none.
    #[inline(always)]
    pub fn emit(&self, opcode: Opcode, operands: &[Value]) {
        self.define(opcode, Type::BOOL, operands);
    }

    /// Gives a value a name, unless it has one.
    #[inline]
    pub(crate) fn name(&self, value: Value, name: Name) {
        self.function.borrow_mut().insts_mut()[value].name.get_or_insert(name);
    }

    /// A join, which must be fed before all its other uses.
    pub fn new_join(&self, join: Join) -> JoinId {
        self.function.borrow_mut().joins.push(join)
    }

    /// A literal, or a vector or a tile with that literal throughout.
    #[inline(always)]
    pub fn constant(&self, ty: Type, bits: u64) -> Term<'_> {
        let scalar = self.define(Opcode::Constant(Bits(bits)), ty.lane(), &[]);
        if ty.is_scalar() { scalar } else { self.repeat(scalar, ty) }
    }

    #[cold]
    fn repeat<'a>(&'a self, scalar: Term<'a>, ty: Type) -> Term<'a> {
        if ty.is_tile() {
            self.define(Opcode::Repeat, ty, &[scalar.value])
        } else {
            self.compose(ty.lanes(), |_| scalar)
        }
    }

    /// A vector of so many lanes. With one lane, it is that scalar.
    #[inline(never)]
    pub fn compose<'a>(&'a self, lanes: usize, mut lane: impl FnMut(usize) -> Term<'a>) -> Term<'a> {
        let first = lane(0);
        if lanes == 1 {
            return first;
        }
        let values: [Value; 4] =
            std::array::from_fn(|at| if (1..lanes).contains(&at) { lane(at).value } else { first.value });
        self.define(Opcode::Compose, first.ty.vector(lanes), &values[..lanes])
    }

    /// A literal of type `u32`.
    #[inline]
    pub fn u32(&self, number: u32) -> Term<'_> {
        self.constant(Type::U32, number.into())
    }

    /// A built-in value as the device gives it.
    #[inline]
    pub fn builtin(&self, builtin: Builtin) -> Term<'_> {
        self.define(Opcode::Builtin(builtin), Type::U32, &[])
    }

    /// A `u32` that the host passes.
    #[inline]
    pub fn argument(&self, source: ArgumentSource) -> Term<'_> {
        self.define(Opcode::Argument(source), Type::U32, &[])
    }

    /// How many elements one of the program's arrays has.
    #[inline]
    pub(crate) fn length(&self, program: &Verified, array: ArrayId) -> Term<'_> {
        let is_buffer = program.arrays[array].space.is_buffer();
        let owner = if is_buffer { program.signature.length_owner(array.index()).into() } else { array };
        match program.arrays[owner].count {
            Some(count) => self.u32(count),
            None => self.argument(ArgumentSource::Length(owner.raw())),
        }
    }

    /// How many lanes the subgroup has, which in a partial one is under its size.
    pub(crate) fn lane_count(&self) -> Term<'_> {
        let votes = self.apply(Op::SubgroupBallot, &[self.constant(Type::BOOL, 1)]);
        self.apply(Op::Popcount, &[votes])
    }

    /// An operation of the language.
    #[inline(always)]
    pub fn apply<const N: usize>(&self, op: Op, operands: &[Term<'_>; N]) -> Term<'_> {
        // Of three operands, only the last always has the operation's `T`.
        let ty = operands[if N == 3 { 2 } else { 0 }].ty;
        self.define(Opcode::Apply(op, ty), op.result(ty), &operands.map(|term| term.value))
    }

    /// `array[index] = value`, where `guard` is absent or true.
    #[inline]
    pub fn store(&self, array: ArrayId, index: Term<'_>, value: Term<'_>, guard: Option<Term<'_>>) {
        let store = Inst::access_to(Verb::Store, array, value.ty, index.value, &[value.value]);
        self.add(store.guarded_by(guard.map(|guard| guard.value)));
    }

    /// Opens a `for` whose counter can't overflow, and gives that.
    pub fn open_for(&self, [start, end]: [Term<'_>; 2], step: u32, is_minor: bool) -> Term<'_> {
        self.define(Opcode::For { is_minor }, Type::U32, &[start.value, end.value, self.u32(step).value])
    }
}

impl Term<'_> {
    /// One lane of a vector. A scalar is its own lane.
    pub fn lane(self, lane: usize) -> Self {
        match self.ty.lanes() {
            1 => self,
            _ => self.builder.define(Opcode::Extract(lane as u8), self.ty.lane(), &[self.value]),
        }
    }

    /// The vector and the lane, if it is one that was taken from a vector.
    pub(crate) fn as_lane(self) -> Option<(Self, usize)> {
        let Opcode::Extract(lane) = self.builder.function.borrow()[self.value].opcode() else { return None };
        Some((self.operand(0), lane.into()))
    }

    /// An operand of the instruction that gives it.
    pub(crate) fn operand(self, position: usize) -> Self {
        let function = self.builder.function.borrow();
        let value = function[self.value].operand(position);
        Self { value, ty: function[value].ty, ..self }
    }

    /// Its bits, if it is a constant.
    #[inline]
    pub fn as_constant(self) -> Option<u64> {
        self.builder.function.borrow().constant(self.value)
    }
}
