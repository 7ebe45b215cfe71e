//! Branches and loops, as labels and predicates.

use twinlane_ir::internal::{Effects, Type};
use twinlane_lower::module::{Function, Opcode, Value};

use super::entry::{Entry, Source};
use super::register::{Class, typed};
use super::text::{Guard, Piece, piece};

pub(super) struct Control {
    open: Vec<Block>,
    /// The `if` with no `else` that the function ends with, if there is one.
    closing_branch: Option<Value>,
    /// In a branch that holds only a jump: its condition.
    pub predicate: Option<Guard>,
}

enum Block {
    /// An `if` that needs no label: it holds only a jump, or the function ends with it.
    Unlabelled,
    /// Where to go past the arm that is being printed.
    Branch(Piece),
    Loop(Loop),
}

struct Loop {
    start: Value,
    head: Piece,
    /// Where a `continue` goes; a `For`'s counter moves on there. It is made when first needed.
    again: Option<Piece>,
    exit: Piece,
    /// For a counter that could overflow: what it must be under for another round to follow.
    last: Option<Piece>,
}

fn closing_branch(function: &Function) -> Option<Value> {
    let mut depth = 0;
    let (value, inst) = function.iter().rev().find(|(_, inst)| {
        depth -= inst.nesting();
        depth == 0 || (depth == 1 && matches!(inst.opcode(), Opcode::Else))
    })?;
    (inst.opcode() == Opcode::If).then_some(value)
}

fn jump(entry: &mut Entry<'_>, guard: Option<Guard>, label: Piece) {
    entry.body.instruction(guard, [piece!("bra")], &[label]);
}

fn is_below(entry: &mut Entry<'_>, ty: Type, counter: Piece, end: Source) -> Piece {
    entry.define(Class::Predicate, [piece!("setp.lt"), typed(ty)], &[counter.into(), end])
}

impl Control {
    pub fn new(function: &Function) -> Self {
        Self { open: Vec::new(), closing_branch: closing_branch(function), predicate: None }
    }

    pub fn open_if(&mut self, entry: &mut Entry<'_>, value: Value) {
        let (function, condition) = (entry.function, entry.function[value].operand(0));
        self.open.push(if Some(value) == self.closing_branch {
            // Leaving at once spares the warp from meeting again after the branch.
            Self::leave(entry, Some(entry.guard(condition, false)));
            Block::Unlabelled
        } else if function[value + 1].has(Effects::JUMPS) && function[value + 2].opcode() == Opcode::End {
            // Other short branches are left to ptxas, which predicates them better than it takes them predicated.
            self.predicate = Some(entry.guard(condition, true));
            Block::Unlabelled
        } else {
            let next = entry.labels.fresh();
            jump(entry, Some(entry.guard(condition, false)), next);
            Block::Branch(next)
        });
    }

    pub fn otherwise(&mut self, entry: &mut Entry<'_>) {
        let Some(Block::Branch(next)) = self.open.last_mut() else { unreachable!("an `Else` is in an `If`") };
        let end = entry.labels.fresh();
        jump(entry, None, end);
        entry.body.label(std::mem::replace(next, end));
    }

    pub fn open_loop(&mut self, entry: &mut Entry<'_>, start: Value) {
        let [head, exit] = [(); 2].map(|()| entry.labels.fresh());
        entry.body.label(head);
        self.open.push(Block::Loop(Loop { start, head, again: Some(head), exit, last: None }));
    }

    /// Gives the counter. The test stands before the loop and at its foot, so that a round takes one jump.
    pub fn open_for(&mut self, entry: &mut Entry<'_>, value: Value, is_minor: bool) -> Piece {
        let (function, ty) = (entry.function, entry.function[value].ty);
        let &[start, end, step, ref ceiling @ ..] = function[value].operands() else {
            unreachable!("it is a counter")
        };
        let ([head, exit], class) = ([(); 2].map(|()| entry.labels.fresh()), Class::of(ty));
        let counter = entry.define(class, [piece!("mov"), typed(ty)], &[start.into()]);
        let known = |bound| function.constant(bound).map(|bits| ty.to_i128(bits));
        if known(start).zip(known(end)).is_none_or(|(start, end)| start >= end) {
            let runs = is_below(entry, ty, counter, end.into());
            jump(entry, Some(Guard(runs, false)), exit);
        }
        // `end - step`, saturating. Testing against that before the step costs a round nothing.
        let last = ceiling.first().map(|_| {
            let mut define = |name, sources: &[Source]| entry.define(class, [name, typed(ty)], sources);
            let least = Source::Constant(ty, ty.wrap(ty.limits().0));
            let floor = if ty.is_signed() {
                define(piece!("add"), &[step.into(), least]).into()
            } else {
                step.into()
            };
            let end = define(piece!("max"), &[end.into(), floor]);
            define(piece!("sub"), &[end.into(), step.into()])
        });
        entry.body.label(head);
        if is_minor {
            entry.body.line().literal("    .pragma \"nounroll\"").finish();
        }
        self.open.push(Block::Loop(Loop { start: value, head, again: None, exit, last }));
        counter
    }

    fn innermost_loop(&mut self) -> &mut Loop {
        let found =
            self.open.iter_mut().rev().find_map(|it| if let Block::Loop(it) = it { Some(it) } else { None });
        found.unwrap_or_else(|| unreachable!("the jump is in a loop"))
    }

    pub fn leave_loop(&mut self, entry: &mut Entry<'_>, guard: Option<Guard>) {
        jump(entry, guard, self.innermost_loop().exit);
    }

    pub fn next_round(&mut self, entry: &mut Entry<'_>) {
        let again = *self.innermost_loop().again.get_or_insert_with(|| entry.labels.fresh());
        jump(entry, self.predicate, again);
    }

    pub fn leave(entry: &mut Entry<'_>, guard: Option<Guard>) {
        match &entry.workgroup_loop {
            Some(workgroups) => jump(entry, guard, workgroups.next),
            None => entry.body.instruction(guard, [piece!("ret")], &[]),
        }
    }

    pub fn close(&mut self, entry: &mut Entry<'_>) {
        match self.open.pop() {
            Some(Block::Branch(next)) => entry.body.label(next),
            Some(Block::Loop(Loop { start, head, again, exit, last })) => {
                let (opener, mut repeats) = (&entry.function[start], None);
                if let &[_, end, step, ..] = opener.operands() {
                    let (counter, ty) = (entry.values[start], opener.ty);
                    again.into_iter().for_each(|again| entry.body.label(again));
                    let early = last.map(|last| is_below(entry, ty, counter, last.into()));
                    entry.write([piece!("add"), typed(ty)], counter, &[counter.into(), step.into()]);
                    repeats =
                        Some(Guard(early.unwrap_or_else(|| is_below(entry, ty, counter, end.into())), true));
                }
                jump(entry, repeats, head);
                entry.body.label(exit);
            }
            Some(Block::Unlabelled) | None => self.predicate = None,
        }
    }
}
