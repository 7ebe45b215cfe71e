//! The simplified function so far, with all that is known of its values.

use std::hash::Hash;
use std::mem::discriminant;

use twinlane_ir::internal::{Op, StepId, Type};

use super::facts::Facts;
use super::fold::{Folded, fold};
use super::interval::Interval;
use super::numbering::Numbering;
use crate::module::{Bits, Function, Inst, NO_STEP, Opcode, Value};

pub(super) struct Values {
    pub out: Function,
    pub facts: Facts,
    pub numbering: Numbering,
    /// The latest instruction that other code may have run before, or that lets others' stores be seen.
    pub straight_since: Value,
    /// That of the instruction that is being simplified.
    pub step: StepId,
}

impl Values {
    pub fn new(out: Function, values: usize) -> Self {
        Self {
            out,
            facts: Facts::with_capacity(values),
            numbering: Numbering::with_capacity(values),
            straight_since: Value::default(),
            step: NO_STEP,
        }
    }

    /// Adds an instruction as it is.
    #[inline(always)]
    pub fn push(&mut self, mut inst: Inst, interval: Interval) -> Value {
        (inst.step, inst.name) = (self.step, None);
        self.facts.push(interval);
        self.out.push(inst)
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        let is_same = |other: &Inst| other.constant() == Some(bits) && other.ty == ty;
        self.numbering.find_or_add(&self.out, (bits, None), is_same).unwrap_or_else(|| {
            let interval =
                if ty.is_float() { Interval::whole(ty) } else { Interval::exactly(ty.to_i128(bits)) };
            self.push(Inst::new(Opcode::Constant(Bits(bits)), ty, &[]), interval)
        })
    }

    /// The value of an instruction that always gives the same for the same operands.
    #[inline(always)]
    pub fn pure(&mut self, inst: &Inst, key: impl Hash, latest: Option<Value>, interval: Interval) -> Value {
        if let Some(number) = interval.single() {
            return self.constant(inst.ty, inst.ty.wrap(number));
        }
        match self.numbering.find_or_add(&self.out, (key, latest), |other| other.is_same(inst)) {
            Some(value) => {
                self.facts.narrow(value, interval);
                value
            }
            None => self.push(*inst, interval),
        }
    }

    /// The same for any such instruction.
    pub fn any_pure(&mut self, inst: &Inst, interval: Interval) -> Value {
        self.pure(inst, (inst.opcode(), inst.operands()), inst.operands().iter().copied().max(), interval)
    }

    /// A built-in value or an argument. Its interval does not depend on where it stands, so it is needed only once.
    #[inline(always)]
    pub fn input(
        &mut self,
        opcode: Opcode,
        ty: Type,
        key: impl Hash,
        interval: impl FnOnce() -> Interval,
    ) -> Value {
        let known =
            self.numbering.find_or_add(&self.out, (key, None), |other| other.opcode().is_same(opcode));
        known.unwrap_or_else(|| self.push(Inst::new(opcode, ty, &[]), interval()))
    }

    /// A constant in place of a value that is known here.
    #[inline(always)]
    pub fn sharpened(&mut self, value: Value) -> Value {
        match self.facts.single(value) {
            Some(bits) if self.out.constant(value).is_none() => {
                self.constant(self.out[value].ty, bits & self.out[value].ty.mask())
            }
            _ => value,
        }
    }

    /// An operation on values that may not be sharpened yet. Operands past the arity are value 0.
    #[inline(always)]
    pub fn operation(&mut self, op: Op, ty: Type, [a, b, c]: [Value; 3]) -> Value {
        let a = self.sharpened(a);
        let b = if op.arity() > 1 { self.sharpened(b) } else { Value::default() };
        let c = if op.arity() > 2 { self.sharpened(c) } else { Value::default() };
        // Most operations are on `u32`, which gets a copy in which the type is a constant.
        if ty == Type::U32 { self.apply(op, Type::U32, [a, b, c]) } else { self.apply_any(op, ty, a, b, c) }
    }

    /// The same, where it is not worth a copy of that code.
    pub fn rare_operation(&mut self, op: Op, ty: Type, mut operands: [Value; 3]) -> Value {
        operands[..op.arity()].iter_mut().for_each(|operand| *operand = self.sharpened(*operand));
        self.apply_any(op, ty, operands[0], operands[1], operands[2])
    }

    #[inline(never)]
    fn apply_any(&mut self, op: Op, ty: Type, a: Value, b: Value, c: Value) -> Value {
        self.apply(op, ty, [a, b, c])
    }

    #[inline(always)]
    fn apply(&mut self, op: Op, ty: Type, operands @ [a, b, c]: [Value; 3]) -> Value {
        match fold(&self.out, &self.facts, op, ty, operands) {
            Some(Folded::Constant(bits)) => return self.constant(op.result(ty), bits),
            Some(Folded::Same(value)) => return value,
            Some(Folded::Apply(op, ty, [a, b, c])) => return self.apply_any(op, ty, a, b, c),
            None => {}
        }
        let interval = match op {
            _ if ty.is_float() => Interval::whole(op.result(ty)),
            _ => Interval::of_operation(op, ty, |at| self.facts.interval(operands[at])),
        };
        let key = (u64::from(a.raw()) | u64::from(b.raw()) << 32, c, discriminant(&op));
        let value = self.pure(&Inst::applying(op, ty, operands), key, Some(a.max(b).max(c)), interval);
        if op == Op::Sub && matches!(ty, Type::U32 | Type::U64) {
            self.facts.bound_difference(&self.out, value, a, b);
        }
        value
    }
}
