//! Branches and loops, as labels and predicates.

use twinlane_ir::internal::Type;
use twinlane_lower::ssa::{Inst, Item, Kernel, Value};

use crate::entry::Entry;
use crate::indirect;
use crate::writer::{Class, Guard, Operand, Register, typed};

#[derive(Clone, Copy)]
pub(crate) enum Block {
    /// An `if` that needs no label: it holds only a jump, or the kernel ends with it.
    Unlabelled,
    /// `next` is where to go past the arm that is being printed.
    Branch { next: u32 },
    /// `again` is where a `continue` goes; a `For`'s counter moves on there. It is made when first needed.
    Loop {
        start: Value,
        head: u32,
        again: Option<u32>,
        exit: u32,
        /// For a counter that could overflow: what it must be under for another round to follow.
        last: Option<Register>,
    },
}

/// The `if` with no `else` that the kernel ends with, if there is one.
pub(crate) fn closing_branch(kernel: &Kernel) -> Option<Value> {
    let mut depth = 0;
    let (value, item) = kernel.iter().rev().find(|(_, item)| {
        depth += i32::from(matches!(item.inst, Inst::End)) - i32::from(item.inst.opens_block());
        depth == 0 || (depth == 1 && matches!(item.inst, Inst::Else))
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
                self.open.push(Block::Unlabelled);
            }
            // Other short branches are left to ptxas, which predicates them better than it takes them predicated.
            Inst::If(condition) if self.is_lone_jump(value) => {
                self.predicate = Some(Guard(self.predicate_of(condition), true));
                self.open.push(Block::Unlabelled);
            }
            Inst::If(condition) => {
                let next = self.new_label();
                self.jump(Some(Guard(self.predicate_of(condition), false)), next);
                self.open.push(Block::Branch { next });
            }
            Inst::Else => self.otherwise(),
            Inst::For { .. } => return Some(self.open_for(value)),
            Inst::Loop => {
                let (head, exit) = (self.new_label(), self.new_label());
                self.body.label(head);
                self.open.push(Block::Loop { start: value, head, again: Some(head), exit, last: None });
            }
            Inst::While(condition) => {
                let exit = self.loop_label(false);
                self.jump(Some(Guard(self.predicate_of(condition), false)), exit);
            }
            Inst::Continue => {
                let again = self.loop_label(true);
                self.jump(self.predicate, again);
            }
            Inst::Break => {
                let exit = self.loop_label(false);
                self.jump(self.predicate, exit);
            }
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

    fn is_lone_jump(&self, branch: Value) -> bool {
        matches!(&self.kernel.items[branch.index() + 1..], [jump, end, ..] if jump.inst.is_jump() && end.inst == Inst::End)
    }

    /// Where the innermost loop goes on, or else where it ends.
    fn loop_label(&mut self, goes_on: bool) -> u32 {
        match self.open.iter_mut().rfind(|block| matches!(block, Block::Loop { .. })) {
            Some(Block::Loop { again, .. }) if goes_on => *again.get_or_insert_with(|| {
                self.labels += 1;
                self.labels
            }),
            Some(Block::Loop { exit, .. }) => *exit,
            _ => unreachable!("the jump is in a loop"),
        }
    }

    fn otherwise(&mut self) {
        if let Some(Block::Branch { next }) = self.leave_block() {
            let end = self.new_label();
            self.jump(None, end);
            self.body.label(next);
            self.open.push(Block::Branch { next: end });
        }
    }

    /// The test stands before the loop and at its foot, so that a round takes one jump.
    fn open_for(&mut self, value: Value) -> Register {
        let Item { inst: Inst::For { start, end, step, ceiling, is_minor }, ty, .. } = self.kernel[value]
        else {
            unreachable!("it is a counter")
        };
        let ([head, exit], class) = ([(); 2].map(|()| self.new_label()), Class::of(ty));
        let counter = self.define(class, &["mov", typed(ty)], &[self.operand(start)]);
        let known = |bound| self.kernel.constant(bound).map(|bits| ty.to_i128(bits));
        if known(start).zip(known(end)).is_none_or(|(start, end)| start >= end) {
            let runs = self.is_below(ty, counter.into(), self.operand(end));
            self.jump(Some(Guard(runs, false)), exit);
        }
        // `end - step`, saturating. Testing against that before the step costs a round nothing.
        let last = ceiling.map(|_| {
            let (least, step) = (Operand::Immediate(ty, ty.wrap(ty.limits().0)), self.operand(step));
            let floor = if ty.is_signed() {
                self.define(class, &["add", typed(ty)], &[step, least]).into()
            } else {
                step
            };
            let end = self.define(class, &["max", typed(ty)], &[self.operand(end), floor]);
            self.define(class, &["sub", typed(ty)], &[end.into(), step])
        });
        self.body.label(head);
        if is_minor {
            self.body.line(None, &[".pragma \"nounroll\""], &[]);
        }
        self.open.push(Block::Loop { start: value, head, again: None, exit, last });
        counter
    }

    fn is_below(&mut self, ty: Type, counter: Operand<'_>, end: Operand<'_>) -> Register {
        self.define(Class::Predicate, &["setp.lt", typed(ty)], &[counter, end])
    }

    fn leave_block(&mut self) -> Option<Block> {
        self.addresses.leave_block(self.open.len());
        self.open.pop()
    }

    fn close(&mut self) {
        match self.leave_block() {
            Some(Block::Branch { next }) => self.body.label(next),
            Some(Block::Loop { start, head, again, exit, last }) => {
                let mut repeats = None;
                if let Inst::For { end, step, .. } = self.kernel[start].inst {
                    let (counter, ty) = (self.operand(start), self.kernel[start].ty);
                    again.into_iter().for_each(|again| self.body.label(again));
                    let early = last.map(|last| self.is_below(ty, counter, last.into()));
                    self.body.line(None, &["add", typed(ty)], &[counter, counter, self.operand(step)]);
                    let goes_on = early.unwrap_or_else(|| self.is_below(ty, counter, self.operand(end)));
                    repeats = Some(Guard(goes_on, true));
                }
                self.jump(repeats, head);
                self.body.label(exit);
            }
            Some(Block::Unlabelled) | None => self.predicate = None,
        }
    }
}
