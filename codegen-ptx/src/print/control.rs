//! Branches and loops, as labels and predicates.

use twinlane_ir::internal::{Effects, Type};
use twinlane_lower::module::{Function, Opcode, Value};

use super::register::{Class, typed};
use super::text::{Guard, Piece, piece};
use super::writer::{Source, Writer};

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

fn jump(writer: &mut Writer<'_>, guard: Option<Guard>, label: Piece) {
    writer.body.instruction(guard, [piece!("bra")], &[label]);
}

fn is_below(writer: &mut Writer<'_>, ty: Type, counter: Piece, end: Source) -> Piece {
    writer.define(Class::Predicate, [piece!("setp.lt"), typed(ty)], &[counter.into(), end])
}

impl Control {
    pub fn new(function: &Function) -> Self {
        Self { open: Vec::new(), closing_branch: closing_branch(function), predicate: None }
    }

    pub fn open_if(&mut self, writer: &mut Writer<'_>, value: Value) {
        let (function, condition) = (writer.function, writer.function[value].operand(0));
        self.open.push(if Some(value) == self.closing_branch {
            // Leaving at once spares the warp from meeting again after the branch.
            Self::leave(writer, Some(writer.guard(condition, false)));
            Block::Unlabelled
        } else if function[value + 1].has(Effects::JUMPS) && function[value + 2].opcode() == Opcode::End {
            // Other short branches are left to ptxas, which predicates them better than it takes them predicated.
            self.predicate = Some(writer.guard(condition, true));
            Block::Unlabelled
        } else {
            let next = writer.labels.fresh();
            jump(writer, Some(writer.guard(condition, false)), next);
            Block::Branch(next)
        });
    }

    pub fn otherwise(&mut self, writer: &mut Writer<'_>) {
        let Some(Block::Branch(next)) = self.open.last_mut() else { unreachable!("an `Else` is in an `If`") };
        let end = writer.labels.fresh();
        jump(writer, None, end);
        writer.body.label(std::mem::replace(next, end));
    }

    pub fn open_loop(&mut self, writer: &mut Writer<'_>, start: Value) {
        let [head, exit] = [(); 2].map(|()| writer.labels.fresh());
        writer.body.label(head);
        self.open.push(Block::Loop(Loop { start, head, again: Some(head), exit, last: None }));
    }

    /// Gives the counter. The test stands before the loop and at its foot, so that a round takes one jump.
    pub fn open_for(&mut self, writer: &mut Writer<'_>, value: Value, is_minor: bool) -> Piece {
        let (function, ty) = (writer.function, writer.function[value].ty);
        let &[start, end, step, ref ceiling @ ..] = function[value].operands() else {
            unreachable!("it is a counter")
        };
        let ([head, exit], class) = ([(); 2].map(|()| writer.labels.fresh()), Class::of(ty));
        let counter = writer.define(class, [piece!("mov"), typed(ty)], &[start.into()]);
        let known = |bound| function.constant(bound).map(|bits| ty.to_i128(bits));
        if known(start).zip(known(end)).is_none_or(|(start, end)| start >= end) {
            let runs = is_below(writer, ty, counter, end.into());
            jump(writer, Some(Guard(runs, false)), exit);
        }
        // `end - step`, saturating. Testing against that before the step costs a round nothing.
        let last = ceiling.first().map(|_| {
            let mut define = |name, sources: &[Source]| writer.define(class, [name, typed(ty)], sources);
            let least = Source::Constant(ty, ty.wrap(ty.limits().0));
            let floor = if ty.is_signed() {
                define(piece!("add"), &[step.into(), least]).into()
            } else {
                step.into()
            };
            let end = define(piece!("max"), &[end.into(), floor]);
            define(piece!("sub"), &[end.into(), step.into()])
        });
        writer.body.label(head);
        if is_minor {
            writer.body.line().literal("    .pragma \"nounroll\"").finish();
        }
        self.open.push(Block::Loop(Loop { start: value, head, again: None, exit, last }));
        counter
    }

    fn innermost_loop(&mut self) -> &mut Loop {
        let found =
            self.open.iter_mut().rev().find_map(|it| if let Block::Loop(it) = it { Some(it) } else { None });
        found.unwrap_or_else(|| unreachable!("the jump is in a loop"))
    }

    pub fn leave_loop(&mut self, writer: &mut Writer<'_>, guard: Option<Guard>) {
        jump(writer, guard, self.innermost_loop().exit);
    }

    pub fn next_round(&mut self, writer: &mut Writer<'_>) {
        let again = *self.innermost_loop().again.get_or_insert_with(|| writer.labels.fresh());
        jump(writer, self.predicate, again);
    }

    pub fn leave(writer: &mut Writer<'_>, guard: Option<Guard>) {
        match &writer.workgroup_loop {
            Some(workgroups) => jump(writer, guard, workgroups.next),
            None => writer.body.instruction(guard, [piece!("ret")], &[]),
        }
    }

    pub fn close(&mut self, writer: &mut Writer<'_>) {
        match self.open.pop() {
            Some(Block::Branch(next)) => writer.body.label(next),
            Some(Block::Loop(Loop { start, head, again, exit, last })) => {
                let (opener, mut repeats) = (&writer.function[start], None);
                if let &[_, end, step, ..] = opener.operands() {
                    let (counter, ty) = (writer.values[start], opener.ty);
                    again.into_iter().for_each(|again| writer.body.label(again));
                    let early = last.map(|last| is_below(writer, ty, counter, last.into()));
                    writer.write([piece!("add"), typed(ty)], counter, &[counter.into(), step.into()]);
                    repeats =
                        Some(Guard(early.unwrap_or_else(|| is_below(writer, ty, counter, end.into())), true));
                }
                jump(writer, repeats, head);
                writer.body.label(exit);
            }
            Some(Block::Unlabelled) | None => self.predicate = None,
        }
    }
}
