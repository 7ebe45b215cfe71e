//! Loops. One that lanes leave at different times runs until the last has left.

use cranelift_codegen::ir::{Block, InstBuilder};
use twinlane_ir::internal::{Op, Type};
use twinlane_lower::module::{JoinId, Value};

use super::joins::Holder;
use super::lanes::{Lanes, scalar_type};
use super::{Emitter, Register};

pub(super) struct Loop {
    head: Block,
    pub latch: Block,
    pub exit: Block,
    counter: Option<Counter>,
    pub masks: Option<Masks>,
    borrowed: Vec<(JoinId, bool)>,
    /// What holds around it.
    mask: Option<Register>,
    skip: Block,
    known: usize,
    jumps: u32,
    exits: u32,
}

struct Counter {
    holder: Holder,
    ty: Type,
    step: Lanes,
    /// Another round follows if the counter is under this: before the step if that could overflow, or else after.
    bound: Lanes,
    may_overflow: bool,
}

#[derive(Clone)]
pub(super) struct Masks {
    /// The lanes that began this round.
    began: Register,
    /// Those that have jumped in it, and those among them that take no further one.
    pub skipping: Holder,
    pub done: Holder,
}

impl Emitter<'_, '_> {
    pub(super) fn open_loop(&mut self, value: Value) {
        let (inst, facts) = (&self.function[value], &self.schedule.facts);
        let is_outermost = self.control.left.is_some() && self.control.loops.is_empty();
        let borrowed = if is_outermost { self.borrow_for(value) } else { Vec::new() };
        let [head, latch, exit] = [(); 3].map(|()| self.block());
        let (mut counter, mut runs) = (None, None);
        if let &[start, end, step, ref ceiling @ ..] = inst.operands() {
            let [start, end, step] = [start, end, step].map(|it| self.get(it));
            let (holder, ty) = (self.holder(inst.ty, facts.shapes[value]), inst.ty);
            self.hold(&holder, &start);
            let may_overflow = !ceiling.is_empty();
            let bound = if may_overflow { self.last_with_successor(ty, &end, &step) } else { end.clone() };
            let known =
                [0, 1].map(|at| self.function.constant(inst.operand(at)).map(|bits| ty.to_i128(bits)));
            let surely_runs = known[0].zip(known[1]).is_some_and(|(start, end)| start < end);
            runs = (!surely_runs).then(|| self.is_below(ty, start, &end));
            counter = Some(Counter { holder, ty, step, bound, may_overflow });
        }
        let diverges = !facts.controls[value].is_line(self.width);
        self.repeat_where(runs, diverges.then_some(self.mask), [head, exit]);
        let (mask, skip, known) = (self.mask, self.control.skip, self.known.mark());

        let began = diverges.then(|| self.builder.append_block_param(head, scalar_type(Type::U32)));
        self.builder.switch_to_block(head);
        let masks = began.map(|began| {
            let ([skipping, done], none) =
                ([(); 2].map(|()| self.mask_holder()), Lanes::uniform(self.word(0)));
            [&skipping, &done].into_iter().for_each(|set| self.hold(set, &none));
            (self.mask, self.control.skip) = (Some(began), latch);
            Masks { began, skipping, done }
        });
        self.values[value] = counter.as_ref().map(|it| self.read(&it.holder));
        let (jumps, exits) = (self.control.jumps, self.control.exits);
        self.control.loops.push(Loop {
            head,
            latch,
            exit,
            counter,
            masks,
            borrowed,
            mask,
            skip,
            known,
            jumps,
            exits,
        });
    }

    /// `end - step`, or the least number if that is lower.
    fn last_with_successor(&mut self, ty: Type, end: &Lanes, step: &Lanes) -> Lanes {
        let least = Lanes::uniform(self.constant(scalar_type(ty), ty.wrap(ty.limits().0)));
        let floor =
            if ty.is_signed() { self.apply(Op::Add, ty, &[step.clone(), least]) } else { step.clone() };
        let end = self.apply(Op::Max, ty, &[end.clone(), floor]);
        self.apply(Op::Sub, ty, &[end, step.clone()])
    }

    /// Starts a round where a condition holds. If the loop diverges, that is for those of `among` in which it does.
    fn repeat_where(
        &mut self,
        condition: Option<Lanes>,
        among: Option<Option<Register>>,
        [head, exit]: [Block; 2],
    ) {
        match (condition, among) {
            (None, None) => self.ins().jump(head, &[]),
            (Some(condition), None) => self.ins().brif(condition.first(), head, &[], exit, &[]),
            (condition, Some(among)) => {
                self.mask = among;
                let lanes = match condition {
                    Some(condition) => self.running_where(&condition),
                    None => self.running(),
                };
                self.ins().brif(lanes, head, &[lanes.into()], exit, &[])
            }
        };
    }

    /// The test of a `while`.
    pub(super) fn leave_unless(&mut self, condition: Value) {
        let holds = self.get(condition);
        let Some(innermost) = self.control.loops.last() else { unreachable!("a `While` is in a loop") };
        let Some(masks) = innermost.masks.clone() else { return self.unless(holds.first(), innermost.exit) };
        let (running, staying) = (self.running(), self.running_where(&holds));
        let leaving = self.ins().bxor(running, staying);
        self.add_lanes(&masks.done, leaving);
        self.unless(staying, self.control.skip);
        self.mask = Some(staying);
    }

    pub(super) fn close_loop(&mut self) {
        let Some(closed) = self.control.loops.pop() else { unreachable!("a loop is open") };
        self.fall_into(closed.latch);
        self.known.forget_since(closed.known);
        let has_exits = self.control.exits != closed.exits;
        let among = closed.masks.as_ref().map(|masks| {
            let sets = [Some(masks.done.clone()), self.control.left.clone().filter(|_| has_exits)];
            Some(sets.into_iter().fold(masks.began, |lanes, set| self.without(lanes, set)))
        });
        let goes_on = closed.counter.as_ref().map(|counter| self.step(counter));
        self.repeat_where(goes_on, among, [closed.head, closed.exit]);
        self.builder.seal_block(closed.head);
        self.enter(closed.exit);

        self.known.forget_since(closed.known);
        (self.mask, self.control.skip) = (closed.mask, closed.skip);
        self.control.jumps = closed.jumps + u32::from(has_exits);
        self.give_back(&closed.borrowed);
        if has_exits && closed.masks.is_some() {
            self.narrow();
        }
        let holders = closed.masks.into_iter().flat_map(|it| [it.skipping, it.done]);
        holders.chain(closed.counter.map(|it| it.holder)).for_each(|it| self.joins.release(it));
    }

    /// Moves the counter on, and gives whether another round follows.
    fn step(&mut self, Counter { holder, ty, step, bound, may_overflow }: &Counter) -> Lanes {
        let old = self.read(holder);
        let new = match old {
            Lanes::Line { first, stride, is_aligned } => {
                Lanes::Line { first: self.ins().iadd(first, step.first()), stride, is_aligned }
            }
            _ => self.apply(Op::Add, *ty, &[old.clone(), step.clone()]),
        };
        self.hold(holder, &new);
        self.is_below(*ty, if *may_overflow { old } else { new }, bound)
    }

    fn is_below(&mut self, ty: Type, counter: Lanes, bound: &Lanes) -> Lanes {
        let exactly = |this: &mut Self| this.apply(Op::Lt, ty, &[counter.clone(), bound.clone()]);
        match (&counter, bound.as_uniform()) {
            (Lanes::Line { stride: 1.., .. }, Some(bound)) if ty == Type::U32 => {
                self.usually_below(&counter, bound, exactly)
            }
            _ => exactly(self),
        }
    }
}
