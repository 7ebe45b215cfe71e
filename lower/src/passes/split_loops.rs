//! Puts one test ahead of a counted loop in place of the checks on indices that follow its counter.
//!
//! The loop becomes two, over the two parts of its range. The *head* is the loop as written. The
//! *bulk* has none of those checks, and takes four rounds at a time if the body is short and straight,
//! at constant offsets from one address. If the test passes, the head runs only the odd rounds;
//! otherwise it runs them all. A loop that can `break` has no odd rounds, so only one part ever runs.

use std::cell::LazyCell;

use twinlane_ir::internal::{Op, Type};

use super::Context;
use super::rewriter::{Rewriter, can_move, is_fixed_before, operands_of, rewrite, values};
use crate::builder::Term;
use crate::ssa::{Element, Inst, Kernel, Value};

const ROUNDS_AT_ONCE: u16 = 4;
/// In instructions.
const LONGEST_UNROLLED: u32 = 48;
const LONGEST_COPIED: u32 = u128::BITS;
/// What the pass may add to a kernel, past which the instruction cache would pay for it.
const MOST_GROWTH: u32 = 4096;
/// Drivers unroll a loop of up to so many known rounds whole.
const FEW_ROUNDS: u64 = 32;

/// `counter + base`, where `base` is the same in every round.
#[derive(Clone, Copy, PartialEq)]
struct Walk {
    base: Option<Value>,
}

/// That a walk stays under a length, or with none, that it does not wrap.
type Condition = (Walk, Option<Value>);

struct Split {
    counter: Value,
    end: Value,
    rounds_at_once: u16,
    conditions: Vec<Condition>,
}

pub(super) fn run(kernel: &mut Kernel, context: &Context<'_>) -> bool {
    let mut growth = 0;
    let splits: Vec<Split> = (kernel.iter().filter(|(_, item)| item.inst.is_loop()))
        .filter_map(|(value, _)| Split::of(kernel, value))
        .take_while(|split| {
            growth += (split.end.0 - split.counter.0) * u32::from(split.rounds_at_once);
            growth <= MOST_GROWTH
        })
        .collect();
    if splits.is_empty() {
        return false;
    }
    rewrite(kernel, context.target, |mut rewriter| {
        let mut next = 0;
        for split in &splits {
            rewriter.copy_all(next..split.counter.0);
            split.write(&mut rewriter);
            next = split.end.0 + 1;
        }
        rewriter.copy_all(next..rewriter.old.items.len() as u32);
    });
    true
}

impl Split {
    /// For an innermost loop in steps of one, if there is something to gain.
    fn of(kernel: &Kernel, counter: Value) -> Option<Self> {
        let Inst::For { start, end, step, .. } = kernel[counter].inst else { return None };
        let known_rounds = kernel.constant(end).zip(kernel.constant(start));
        if kernel[counter].ty != Type::U32
            || kernel.constant(step) != Some(1)
            || known_rounds.is_some_and(|(end, start)| end <= start + FEW_ROUNDS)
        {
            return None;
        }
        let (end, is_straight) = body_end(kernel, counter)?;
        let is_unrolled = is_straight && end.0 - counter.0 <= LONGEST_UNROLLED;
        let rounds_at_once = if is_unrolled { ROUNDS_AT_ONCE } else { 1 };
        let mut split = Self { counter, end, rounds_at_once, conditions: Vec::new() };
        let mut gains = false;
        for element in split.body().filter_map(|value| kernel[value].inst.element()) {
            let check = split.check(kernel, element);
            let walk = split.walk(kernel, element.index).filter(|_| is_unrolled);
            gains |= check.is_some() || walk.is_some();
            // Under a length, a walk can't wrap either; nor can the bare counter.
            let may_wrap = |walk: &Walk| walk.base.is_some() && check.is_none_or(|check| check.0 != *walk);
            for condition in check.into_iter().chain(walk.filter(may_wrap).map(|walk| (walk, None))) {
                if !split.conditions.contains(&condition) {
                    split.conditions.push(condition);
                }
            }
        }
        gains.then_some(split)
    }

    fn body(&self) -> impl DoubleEndedIterator<Item = Value> + use<> {
        values(self.counter.0 + 1..self.end.0)
    }

    fn walk(&self, kernel: &Kernel, index: Value) -> Option<Walk> {
        if index == self.counter {
            return Some(Walk { base: None });
        }
        let [a, b] = operands_of(kernel, index, Op::Add)?;
        let base = if a == self.counter { b } else { (b == self.counter).then_some(a)? };
        is_fixed_before(kernel, self.counter, base).then_some(Walk { base: Some(base) })
    }

    /// The condition that makes an access's guard true in every round.
    fn check(&self, kernel: &Kernel, element: Element) -> Option<Condition> {
        let [index, length] = operands_of(kernel, element.guard?, Op::Lt)?;
        is_fixed_before(kernel, self.counter, length).then_some((self.walk(kernel, index)?, Some(length)))
    }

    fn write<'a>(&self, rewriter: &mut Rewriter<'_, 'a>) {
        let (old, builder) = (rewriter.old, rewriter.builder);
        let Inst::For { start, end, .. } = old[self.counter].inst else { unreachable!("it is a counter") };
        rewriter.stand_for(self.counter);
        let (start, end) = (rewriter.term(start), rewriter.term(end));
        let starts_at_zero = start.as_constant() == Some(0);
        let past_start = |distance: Term<'a>| if starts_at_zero { distance } else { start + distance };
        let rounds = LazyCell::new(|| if starts_at_zero { end } else { end.binary(Op::SatSub, start) });
        let fixed = |value: Option<Value>| value.map(|value| rewriter.before(self.counter, value));
        let holds = self.conditions.iter().map(|&(walk, length)| {
            let length = fixed(length).unwrap_or_else(|| builder.u32(u32::MAX));
            match fixed(walk.base) {
                None => length.ge(end),
                Some(base) => length.binary(Op::SatSub, past_start(base)).ge(*rounds),
            }
        });
        let odd_rounds = i128::from(self.rounds_at_once - 1);
        let bulk_start = if odd_rounds == 0 { start } else { past_start(*rounds & odd_rounds) };
        let middle =
            holds.reduce(|all, holds| all & holds).map_or(bulk_start, |all| all.select(bulk_start, end));

        let open = |from: Term<'a>, to: Term<'a>, step: u16, is_minor: bool| {
            let (start, end, step) = (from.value, to.value, builder.u32(step.into()).value);
            builder.define(Inst::For { start, end, step, ceiling: None, is_minor }, Type::U32)
        };
        rewriter.replace(self.counter, open(start, middle, 1, true));
        rewriter.copy_all(self.counter.0 + 1..self.end.0 + 1);

        let counter = open(middle, end, self.rounds_at_once, false);
        // The index that each walking access has in the first of the rounds.
        let mut first_indices = Vec::new();
        for round in 0..self.rounds_at_once {
            let needed = self.needed(old, round);
            let is_needed = |value: Value| needed >> (value.0 - self.counter.0) & 1 != 0;
            rewriter.stand_for(self.counter);
            let is_moved_on = round > 0 && is_needed(self.counter);
            rewriter.replace(self.counter, if is_moved_on { counter + i128::from(round) } else { counter });
            let mut position = 0;
            for value in self.body().filter(|&value| is_needed(value)) {
                let Some(before) = old[value].inst.element() else {
                    rewriter.copy(value);
                    continue;
                };
                rewriter.copy_with(value, |inst| {
                    let Some(element) = inst.element_mut() else { return };
                    element.guard = element.guard.filter(|_| self.check(old, before).is_none());
                    if self.walk(old, before.index).is_some() {
                        first_indices.extend((round == 0).then_some(element.index));
                        (element.index, element.offset) = (first_indices[position], element.offset + round);
                        position += 1;
                    }
                });
            }
        }
        rewriter.copy(self.end);
    }

    /// What a round of the bulk needs, as a bit for each instruction from the counter on.
    fn needed(&self, kernel: &Kernel, round: u16) -> u128 {
        let bit = |value: Value| value.0.checked_sub(self.counter.0).map_or(0, |place| 1 << place);
        let mut needed = 0;
        for value in self.body().rev() {
            let mut inst = kernel[value].inst;
            if needed & bit(value) == 0 && can_move(inst) {
                continue;
            }
            needed |= bit(value);
            if let Some(element) = inst.element_mut() {
                element.guard = element.guard.filter(|_| self.check(kernel, *element).is_none());
                if round > 0 && self.walk(kernel, element.index).is_some() {
                    element.index = value;
                }
            }
            inst.for_each_operand(|operand| needed |= bit(operand));
        }
        needed
    }
}

/// The `End` of a loop that can be copied, and whether its body is plain code with no branch.
fn body_end(kernel: &Kernel, counter: Value) -> Option<(Value, bool)> {
    let (mut depth, mut is_straight) = (0, true);
    for value in values(counter.0 + 1..counter.0 + LONGEST_COPIED) {
        match kernel[value].inst {
            Inst::End if depth == 0 => return Some((value, is_straight)),
            Inst::End => depth -= 1,
            Inst::If(_) => (depth, is_straight) = (depth + 1, false),
            // Invocations that must meet could part at the test.
            inst if inst.is_loop() || inst.is_meeting() => return None,
            Inst::Clear(_) => return None,
            inst => is_straight &= !inst.is_jump() && !matches!(inst, Inst::Atomic(..)),
        }
    }
    None
}
