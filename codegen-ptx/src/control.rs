//! Branches and loops, as labels and predicates.

use twinlane_ir::internal::Scalar;
use twinlane_lower::ssa::{Inst, Kernel, Value};

use crate::entry::Entry;
use crate::indirect;
use crate::writer::{Class, Guard, Operand, Register, typed};

/// An `if` with at most this many instructions, and no block inside, is predicated, not jumped over.
const SHORT_BRANCH: usize = 7;

#[derive(Clone, Copy)]
pub(crate) enum Block {
    Predicated,
    /// `next` is where to go past the arm that is being printed.
    Branch {
        next: u32,
    },
    /// `again` is where a `continue` goes; a `For`'s counter moves on there.
    Loop {
        start: Value,
        head: u32,
        again: u32,
        exit: u32,
    },
}

/// The `if` with no `else` that the kernel ends with, if there is one.
pub(crate) fn closing_branch(kernel: &Kernel) -> Option<Value> {
    let mut depth = 0;
    let (value, item) = kernel.iter().rev().find(|(_, item)| {
        depth += i32::from(item.inst == Inst::End) - i32::from(item.inst.opens_block());
        depth == 0 || (depth == 1 && item.inst == Inst::Else)
    })?;
    matches!(item.inst, Inst::If(_)).then_some(value)
}

impl Entry<'_> {
    /// Gives a `For`'s counter.
    pub(crate) fn control(&mut self, value: Value) -> Option<Register> {
        match self.kernel[value].inst {
            // Leaving at once spares the warp from meeting again after the branch.
            Inst::If(condition) if Some(value) == self.closing_branch => {
                self.leave(Some(Guard(self.predicate_of(condition), false)));
                self.open.push(Block::Predicated);
            }
            Inst::If(condition) if self.is_short(value) => {
                self.predicate = Some(Guard(self.predicate_of(condition), true));
                self.open.push(Block::Predicated);
            }
            Inst::If(condition) => {
                let next = self.new_label();
                self.jump(Some(Guard(self.predicate_of(condition), false)), next);
                self.open.push(Block::Branch { next });
            }
            Inst::Else => self.otherwise(),
            Inst::For { start, end, .. } => return Some(self.open_for(value, start, end)),
            Inst::Loop => {
                let (head, exit) = (self.new_label(), self.new_label());
                self.body.label(head);
                self.open.push(Block::Loop { start: value, head, again: head, exit });
            }
            Inst::While(condition) => {
                self.jump(Some(Guard(self.predicate_of(condition), false)), self.loop_labels().1)
            }
            Inst::Continue => self.jump(self.predicate, self.loop_labels().0),
            Inst::Break => self.jump(self.predicate, self.loop_labels().1),
            Inst::Return => self.leave(self.predicate),
            _ => self.close(),
        }
        None
    }

    pub(crate) fn new_label(&mut self) -> u32 {
        self.labels += 1;
        self.labels
    }

    pub(crate) fn jump(&mut self, guard: Option<Guard>, label: u32) {
        self.body.line(guard, &["bra"], &[Operand::Label(label)]);
    }

    fn leave(&mut self, guard: Option<Guard>) {
        match self.workgroup_loop {
            Some(_) => self.jump(guard, indirect::NEXT),
            None => self.body.line(guard, &["ret"], &[]),
        }
    }

    fn is_short(&self, branch: Value) -> bool {
        let following = self.kernel.items[branch.index() + 1..].iter().map(|item| item.inst);
        let work = following
            .filter(|inst| !matches!(inst, Inst::Constant(_) | Inst::Argument(_) | Inst::Builtin(_)));
        let needs_branch = |inst: &Inst| match inst {
            Inst::Apply { op, .. } => op.is_subgroup(),
            _ => {
                inst.opens_block()
                    || matches!(inst, Inst::End | Inst::Barrier | Inst::UniformLoad(_) | Inst::Clear(_))
            }
        };
        work.take(SHORT_BRANCH + 1).find(needs_branch) == Some(Inst::End)
    }

    /// Where the innermost loop goes on, and where it ends.
    fn loop_labels(&self) -> (u32, u32) {
        let labels = |block: &Block| {
            if let Block::Loop { again, exit, .. } = *block { Some((again, exit)) } else { None }
        };
        self.open.iter().rev().find_map(labels).unwrap_or_default()
    }

    fn otherwise(&mut self) {
        self.predicate = self.predicate.map(|Guard(condition, when)| Guard(condition, !when));
        if let Some(Block::Branch { next }) = self.open.pop_if(|block| matches!(block, Block::Branch { .. }))
        {
            let end = self.new_label();
            self.jump(None, end);
            self.body.label(next);
            self.open.push(Block::Branch { next: end });
        }
    }

    /// The test stands before the loop and at its foot, so that a round takes one jump.
    fn open_for(&mut self, value: Value, start: Value, end: Value) -> Register {
        let ty = self.kernel[value].ty;
        let [head, again, exit] = [(); 3].map(|()| self.new_label());
        let counter = self.define(Class::of(ty), &["mov", typed(ty)], &[self.operand(start)]);
        let runs = self.is_below(ty, counter.into(), end);
        self.jump(Some(Guard(runs, false)), exit);
        self.body.label(head);
        self.open.push(Block::Loop { start: value, head, again, exit });
        counter
    }

    fn is_below(&mut self, ty: Scalar, counter: Operand<'_>, end: Value) -> Register {
        self.define(Class::Predicate, &["setp.lt", typed(ty)], &[counter, self.operand(end)])
    }

    fn close(&mut self) {
        match self.open.pop() {
            Some(Block::Branch { next }) => self.body.label(next),
            Some(Block::Loop { start, head, again, exit }) => {
                let mut repeats = None;
                if let Inst::For { end, step, ceiling, .. } = self.kernel[start].inst {
                    let (counter, ty) = (self.operand(start), self.kernel[start].ty);
                    self.body.label(again);
                    if let Some(ceiling) = ceiling {
                        self.body.line(None, &["min", typed(ty)], &[counter, counter, self.operand(ceiling)]);
                    }
                    self.body.line(None, &["add", typed(ty)], &[counter, counter, self.operand(step)]);
                    repeats = Some(Guard(self.is_below(ty, counter, end), true));
                }
                self.jump(repeats, head);
                self.body.label(exit);
            }
            Some(Block::Predicated) | None => self.predicate = None,
        }
    }
}
