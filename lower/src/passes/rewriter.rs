//! Copies a kernel into a new one, for the passes that add or repeat instructions.

use std::ops::Range;

use twinlane_ir::internal::{Op, Type};

use crate::builder::{Builder, Term};
use crate::ssa::{Inst, Item, Kernel, Value};
use crate::target::Target;

/// How far below a value [`is_fixed_before`] looks.
const DEPTH: u32 = 5;

/// Replaces a kernel by what `write` builds from it.
pub(super) fn rewrite(kernel: &mut Kernel, target: Target<'_>, write: impl FnOnce(Rewriter<'_, '_>)) {
    let builder = Builder::new(target, kernel.items.len() + 96);
    write(Rewriter::new(kernel, &builder));
    *kernel = builder.finish();
}

pub(super) struct Rewriter<'k, 'a> {
    pub old: &'k Kernel,
    pub builder: &'a Builder<'a>,
    /// What stands for each old value: its latest copy.
    moved: Vec<Value>,
    /// For each old join, its first `Feed` and its latest copy.
    joins: Vec<Option<(Value, u32)>>,
}

impl<'k, 'a> Rewriter<'k, 'a> {
    pub fn new(old: &'k Kernel, builder: &'a Builder<'a>) -> Self {
        Self { old, builder, moved: vec![Value(0); old.items.len()], joins: vec![None; old.joins.len()] }
    }

    /// What stands for an old value.
    pub fn term(&self, old: Value) -> Term<'a> {
        Term { builder: self.builder, value: self.moved[old.index()], ty: self.old[old].ty }
    }

    #[inline]
    pub fn replace(&mut self, old: Value, new: Term<'a>) {
        self.moved[old.index()] = new.value;
        if let Some(name) = self.old[old].name {
            self.builder.name(new.value, name);
        }
    }

    /// What is written next is for the step of this old instruction.
    pub fn stand_for(&self, old: Value) {
        self.builder.step.set(self.old[old].step);
    }

    pub fn copy(&mut self, old: Value) {
        self.copy_with(old, |_| {});
    }

    pub fn copy_all(&mut self, old: Range<u32>) {
        values(old).for_each(|value| self.copy(value));
    }

    /// `change` gets the copy, with its new operands.
    pub fn copy_with(&mut self, old: Value, change: impl FnOnce(&mut Inst)) {
        let item = &self.old[old];
        let join =
            if let Inst::Feed { join, .. } | Inst::Phi(join) = item.inst { self.join(old, join) } else { 0 };
        self.moved[old.index()] = self.builder.copy(item, |inst| {
            inst.for_each_operand_mut(|operand| *operand = self.moved[operand.index()]);
            if let Inst::Feed { join: own, .. } | Inst::Phi(own) = inst {
                *own = join;
            }
            change(inst);
        });
    }

    /// What stands for `join` at the instruction `old`. Each copy of a declaration starts a join of its own.
    fn join(&mut self, old: Value, join: u32) -> u32 {
        match self.joins[join as usize] {
            Some((first, copy)) if first != old => copy,
            _ => {
                self.joins[join as usize]
                    .insert((old, self.builder.new_join(self.old.joins[join as usize])))
                    .1
            }
        }
    }

    /// Works out `value` now, ahead of the old instruction `start`. [`is_fixed_before`] must hold.
    pub fn before(&self, start: Value, value: Value) -> Term<'a> {
        if value < start {
            return self.term(value);
        }
        let Item { mut inst, ty, .. } = self.old[value];
        inst.for_each_operand_mut(|operand| *operand = self.before(start, *operand).value);
        self.builder.define(inst, ty)
    }
}

pub(super) fn values(range: Range<u32>) -> impl DoubleEndedIterator<Item = Value> {
    range.map(Value)
}

/// Whether an instruction may run where it did not. A divisor may be known to be sound only in its place.
pub(super) fn can_move(inst: Inst) -> bool {
    match inst {
        Inst::Constant(_) | Inst::Builtin(_) | Inst::Argument(_) => true,
        Inst::Apply { op, .. } => !op.is_subgroup() && !matches!(op, Op::Div | Op::Rem),
        _ => false,
    }
}

/// Whether nothing from `start` on decides `value`.
pub(super) fn is_fixed_before(kernel: &Kernel, start: Value, value: Value) -> bool {
    fn within(depth: u32, kernel: &Kernel, start: Value, value: Value) -> bool {
        value < start || {
            let inst = &kernel[value].inst;
            let mut is_fixed = depth > 0 && can_move(*inst);
            inst.for_each_operand(|operand| is_fixed = is_fixed && within(depth - 1, kernel, start, operand));
            is_fixed
        }
    }
    within(DEPTH, kernel, start, value)
}

/// The operands of a value that is `op` on `u32`s.
pub(super) fn operands_of(kernel: &Kernel, value: Value, wanted: Op) -> Option<[Value; 2]> {
    match kernel[value].inst {
        Inst::Apply { op, ty: Type::U32, operands: [a, b, _] } if op == wanted => Some([a, b]),
        _ => None,
    }
}
