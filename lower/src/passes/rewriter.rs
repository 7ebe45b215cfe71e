//! Copies a kernel into a new one, for the passes that add or repeat instructions.

use std::ops::Range;

use twinlane_ir::internal::{Op, Scalar};

use crate::builder::{Builder, Term};
use crate::ssa::{Inst, Item, Kernel, Value};
use crate::target::Target;

/// How far below a value [`Rewriter::before`] looks.
const DEPTH: u32 = 5;

/// Replaces a kernel by what `write` builds from it.
pub(super) fn rewrite(kernel: &mut Kernel, target: Target<'_>, write: impl FnOnce(Rewriter<'_>)) {
    let items = Vec::with_capacity(kernel.items.len() + 128);
    let builder = Builder { kernel: Kernel { items, joins: Vec::new() }.into(), target };
    write(Rewriter::new(kernel, &builder));
    *kernel = builder.kernel.take();
}

pub(super) struct Rewriter<'a> {
    pub old: &'a Kernel,
    pub builder: &'a Builder<'a>,
    /// What stands for each old value: its latest copy.
    moved: Vec<Value>,
    /// For each old join, its first `Feed` and its latest copy.
    joins: Vec<Option<(Value, u32)>>,
}

impl<'a> Rewriter<'a> {
    pub fn new(old: &'a Kernel, builder: &'a Builder<'a>) -> Self {
        Self { old, builder, moved: vec![Value(0); old.items.len()], joins: vec![None; old.joins.len()] }
    }

    /// What stands for an old value.
    pub fn term(&self, old: Value) -> Term<'a> {
        Term { builder: self.builder, value: self.moved[old.index()], ty: self.old[old].ty }
    }

    pub fn replace(&mut self, old: Value, new: Term<'a>) {
        self.moved[old.index()] = new.value;
        let name = &mut self.builder.kernel.borrow_mut().items[new.value.index()].name;
        *name = name.or(self.old[old].name);
    }

    pub fn copy(&mut self, old: Value) {
        self.copy_with(old, |_| {});
    }

    pub fn copy_all(&mut self, old: Range<u32>) {
        values(old).for_each(|value| self.copy(value));
    }

    /// `change` gets the copy, with its new operands.
    pub fn copy_with(&mut self, old: Value, change: impl FnOnce(&mut Inst)) {
        let (mut item, mut kernel) = (self.old[old], self.builder.kernel.borrow_mut());
        item.inst.for_each_operand_mut(|operand| *operand = self.moved[operand.index()]);
        if let Inst::Feed { join, .. } | Inst::Phi(join) = &mut item.inst {
            let known = &mut self.joins[*join as usize];
            // Each copy of a declaration starts a join of its own.
            *join = match *known {
                Some((first, copy)) if first != old => copy,
                _ => {
                    kernel.joins.push(self.old.joins[*join as usize]);
                    known.insert((old, kernel.joins.len() as u32 - 1)).1
                }
            };
        }
        change(&mut item.inst);
        self.moved[old.index()] = kernel.push(item);
    }

    /// Works out `value` now, ahead of the old instruction `start`, if nothing from there on decides it.
    pub fn before(&self, start: Value, value: Value) -> Option<Term<'a>> {
        is_fixed_before(self.old, start, value).then(|| self.recompute(start, value))
    }

    fn recompute(&self, start: Value, value: Value) -> Term<'a> {
        if value < start {
            return self.term(value);
        }
        let Item { mut inst, ty, .. } = self.old[value];
        inst.for_each_operand_mut(|operand| *operand = self.recompute(start, *operand).value);
        self.builder.define(inst, ty)
    }
}

pub(super) fn values(range: Range<u32>) -> impl Iterator<Item = Value> + Clone {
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

/// Whether [`Rewriter::before`] can work out `value`.
pub(super) fn is_fixed_before(kernel: &Kernel, start: Value, value: Value) -> bool {
    fn within(depth: u32, kernel: &Kernel, start: Value, value: Value) -> bool {
        let inst = kernel[value].inst;
        let mut is_fixed = value < start || (depth > 0 && can_move(inst));
        inst.for_each_operand(|operand| {
            is_fixed = is_fixed && (value < start || within(depth - 1, kernel, start, operand));
        });
        is_fixed
    }
    within(DEPTH, kernel, start, value)
}

/// The operands of a value that is `op` on `u32`s.
pub(super) fn operands_of(kernel: &Kernel, value: Value, wanted: Op) -> Option<[Value; 2]> {
    match kernel[value].inst {
        Inst::Apply { op, ty: Scalar::U32, operands: [a, b, _] } if op == wanted => Some([a, b]),
        _ => None,
    }
}
