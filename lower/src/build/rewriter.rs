//! Copies a function into a new one, for the passes that add or repeat instructions.

use std::ops::Range;

use twinlane_ir::internal::{IndexVec, table};

use super::builder::{Builder, Term};
use crate::module::{Function, Inst, JoinId, Value};

/// Replaces a function's instructions by those that `write` builds from them.
pub fn rewrite(function: &mut Function, write: impl FnOnce(Rewriter<'_>)) {
    let length = function.insts().len();
    let builder = Builder::new(function.next_body(length + length / 4));
    write(Rewriter::new(function, &builder));
    let mut body = builder.take();
    function.joins = std::mem::take(&mut body.joins);
    function.set_body(body);
}

/// Applies a rewrite rule. Where `find` gives something for an instruction, what `write` makes of that takes
/// the place of the instruction. Gives whether there was any.
pub fn replace_each<T>(
    function: &mut Function,
    mut find: impl FnMut(&Function, &Inst) -> Option<T>,
    mut write: impl for<'a> FnMut(&Rewriter<'a>, &Inst, T) -> Term<'a>,
) -> bool {
    let Some(first) = function.insts().position(|inst| find(function, inst).is_some()) else { return false };
    rewrite(function, |mut rewriter| {
        rewriter.copy_all(Value::new(0)..first);
        for (value, inst) in rewriter.old.iter().skip(first.index()) {
            match find(rewriter.old, inst) {
                Some(found) => {
                    rewriter.stand_for(value);
                    rewriter.replace(value, write(&rewriter, inst, found));
                }
                None => rewriter.copy(value),
            }
        }
    });
    true
}

/// An old function, a builder for the new one, and what has become of each old value.
pub struct Rewriter<'a> {
    /// What is copied from.
    pub old: &'a Function,
    /// Where copies go.
    pub builder: &'a Builder,
    /// What stands for each old value: its latest copy.
    moved: IndexVec<Value, Value>,
    /// For each old join, its first `Feed` and its latest copy.
    joins: IndexVec<JoinId, Option<(Value, JoinId)>>,
}

impl<'a> Rewriter<'a> {
    pub(crate) fn new(old: &'a Function, builder: &'a Builder) -> Self {
        Self { old, builder, moved: old.table(Value::default()), joins: table(None, old.joins.len()) }
    }

    /// What stands for an old value.
    #[inline]
    pub fn term(&self, old: Value) -> Term<'a> {
        Term { builder: self.builder, value: self.moved[old], ty: self.old[old].ty }
    }

    /// What stands for an old join, once its first `Feed` is copied.
    pub fn joined(&self, old: JoinId) -> Option<JoinId> {
        self.joins[old].map(|(_, copy)| copy)
    }

    /// What stands for each operand of an old instruction. The first is repeated for those that it lacks.
    pub fn operands<const N: usize>(&self, old: &Inst) -> [Term<'a>; N] {
        std::array::from_fn(|at| self.term(*old.operands().get(at).unwrap_or(&old.operand(0))))
    }

    /// Lets `new` stand for an old value, and have its name.
    #[inline]
    pub fn replace(&mut self, old: Value, new: Term<'a>) {
        self.moved[old] = new.value;
        if let Some(name) = self.old[old].name {
            self.builder.name(new.value, name);
        }
    }

    /// What is written next is for the step of this old instruction.
    #[inline]
    pub fn stand_for(&self, old: Value) {
        self.builder.step.set(self.old[old].step);
    }

    /// Copies an old instruction.
    #[inline]
    pub fn copy(&mut self, old: Value) {
        self.copy_with(old, |_| {});
    }

    /// Copies several.
    pub fn copy_all(&mut self, old: Range<Value>) {
        let mut new = self.builder.function.borrow_mut();
        let first = new.end();
        let (copies, joins) = new.extend(self.old, old.clone());
        for (offset, inst) in copies.iter_mut().enumerate() {
            inst.map_operands(|operand| self.moved[operand]);
            if let Some(join) = inst.join_mut() {
                *join = Self::join(&mut self.joins[*join], old.start + offset, || {
                    joins.push(self.old.joins[*join])
                });
            }
            self.moved[old.start + offset] = first + offset;
        }
    }

    /// Copies them all.
    pub fn copy_body(&mut self) {
        self.copy_all(Value::new(0)..self.old.end());
    }

    /// Copies one, as `change` leaves it once it has its new operands. That must add no effect.
    #[inline(always)]
    pub fn copy_with(&mut self, old: Value, change: impl FnOnce(&mut Inst)) {
        let (mut new, original) = (self.builder.function.borrow_mut(), &self.old[old]);
        let join = original
            .join()
            .map(|it| Self::join(&mut self.joins[it], old, || new.joins.push(self.old.joins[it])));
        let (value, inst) = new.push_copy(original);
        inst.map_operands(|operand| self.moved[operand]);
        if let Some((join, own)) = join.zip(inst.join_mut()) {
            *own = join;
        }
        change(inst);
        self.moved[old] = value;
    }

    /// What stands for a join at the instruction `old`. Each copy of a declaration starts a join of its own.
    #[inline]
    fn join(known: &mut Option<(Value, JoinId)>, old: Value, start: impl FnOnce() -> JoinId) -> JoinId {
        match *known {
            Some((first, copy)) if first != old => copy,
            _ => known.insert((old, start())).1,
        }
    }
}
