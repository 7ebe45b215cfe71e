//! Puts one test ahead of a counted loop in place of the checks on indices that follow its counter.
//!
//! The loop becomes two, over the two parts of its range. The *head* is the loop as written. The
//! *bulk* has none of those checks, and takes four rounds at a time if the body is short and straight,
//! at constant offsets from one address. If the test passes, the head runs only the odd rounds;
//! otherwise it runs them all. A loop that can `break` has no odd rounds, so only one part ever runs.

mod strided;

use std::cell::LazyCell;

use twinlane_ir::internal::{Effects, Op, Type, each};

use super::invariant::{before, is_fixed_before};
use crate::build::{Rewriter, Term, rewrite};
use crate::module::{Function, Globals, Inst, Opcode, Value};

const ROUNDS_AT_ONCE: u16 = 4;
/// In instructions.
const LONGEST_UNROLLED: usize = 48;
const LONGEST_COPIED: usize = u128::BITS as usize;
/// What the pass may add to a kernel, past which the instruction cache would pay for it.
const MOST_GROWTH: usize = 4096;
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
    /// The accesses that walk, and those whose guards the conditions imply.
    walking: Set,
    proved: Set,
}

/// Instructions of a loop, with a bit for each from its counter on.
type Set = u128;

pub(crate) fn run(function: &mut Function, globals: &mut Globals<'_>) {
    if !function.may_have(Effects::LOOPS) {
        return;
    }
    let mut growth = 0;
    // Each loop's counter and `End`, and its split unless it is strided.
    let loops: Vec<_> = (function.iter().filter(|(_, inst)| inst.has(Effects::LOOPS)))
        .filter_map(|(counter, _)| match Split::of(function, counter) {
            Some(split) if split.proved != 0 => Some((counter, split.end, Some(split))),
            split => match strided::end_of(function, globals, counter) {
                Some(end) => Some((counter, end, None)),
                None => Some((counter, split.as_ref()?.end, split)),
            },
        })
        .take_while(|&(counter, end, ref split)| {
            let copies = split.as_ref().map_or(ROUNDS_AT_ONCE, |it| it.rounds_at_once);
            growth += (end - counter).index() * usize::from(copies);
            growth <= MOST_GROWTH
        })
        .collect();
    if loops.is_empty() {
        return;
    }
    rewrite(function, |mut rewriter| {
        let mut next = Value::new(0);
        for (counter, end, split) in loops {
            rewriter.copy_all(next..counter);
            match split {
                Some(split) => split.write(&mut rewriter),
                None => strided::write(&mut rewriter, counter, end),
            }
            next = end + 1;
        }
        rewriter.copy_all(next..rewriter.old.end());
    });
}

impl Split {
    /// For an innermost loop in steps of one, if there is something to gain.
    fn of(function: &Function, counter: Value) -> Option<Self> {
        let &[start, end, step, ..] = function[counter].operands() else { return None };
        let known_rounds = function.constant(end).zip(function.constant(start));
        if function[counter].ty != Type::U32
            || function[counter].opcode() == (Opcode::For { is_minor: true })
            || function.constant(step) != Some(1)
            || known_rounds.is_some_and(|(end, start)| end <= start + FEW_ROUNDS)
        {
            return None;
        }
        let (end, is_straight) = body_end(function, counter)?;
        let is_unrolled = is_straight && end - counter <= LONGEST_UNROLLED;
        let rounds_at_once = if is_unrolled { ROUNDS_AT_ONCE } else { 1 };
        let mut split = Self { counter, end, rounds_at_once, conditions: Vec::new(), walking: 0, proved: 0 };
        for value in split.body().filter(|&value| function[value].access().is_some()) {
            let check = split.check(function, &function[value]);
            let walk = split.walk(function, function[value].operand(0)).filter(|_| is_unrolled);
            split.proved |= check.map_or(0, |_| split.bit(value));
            split.walking |= walk.map_or(0, |_| split.bit(value));
            // Under a length, a walk can't wrap either; nor can the bare counter.
            let may_wrap = |walk: &Walk| walk.base.is_some() && check.is_none_or(|check| check.0 != *walk);
            for condition in check.into_iter().chain(walk.filter(may_wrap).map(|walk| (walk, None))) {
                if !split.conditions.contains(&condition) {
                    split.conditions.push(condition);
                }
            }
        }
        (split.proved | split.walking != 0).then_some(split)
    }

    fn body(&self) -> impl DoubleEndedIterator<Item = Value> + use<> {
        each(self.counter + 1..self.end)
    }

    /// It is zero for what comes before the loop.
    fn bit(&self, value: Value) -> Set {
        value.raw().checked_sub(self.counter.raw()).map_or(0, |place| 1 << place)
    }

    fn walk(&self, function: &Function, index: Value) -> Option<Walk> {
        if index == self.counter {
            return Some(Walk { base: None });
        }
        let [a, b] = function[index].operands_of(Op::Add)?;
        let base = if a == self.counter { b } else { (b == self.counter).then_some(a)? };
        is_fixed_before(function, self.counter, base).then_some(Walk { base: Some(base) })
    }

    /// The condition that makes an access's guard true in every round.
    fn check(&self, function: &Function, access: &Inst) -> Option<Condition> {
        let [index, length] = function[access.guard()?].operands_of(Op::Lt)?;
        is_fixed_before(function, self.counter, length).then_some((self.walk(function, index)?, Some(length)))
    }

    fn write<'a>(&self, rewriter: &mut Rewriter<'a>) {
        let (old, builder) = (rewriter.old, rewriter.builder);
        rewriter.stand_for(self.counter);
        let [start, end] = rewriter.operands(&old[self.counter]);
        let starts_at_zero = start.as_constant() == Some(0);
        let past_start = |distance: Term<'a>| if starts_at_zero { distance } else { start + distance };
        let rounds = LazyCell::new(|| if starts_at_zero { end } else { end.minus_or_zero(start) });
        let fixed = |value: Option<Value>| value.map(|value| before(rewriter, self.counter, value));
        let holds = self.conditions.iter().map(|&(walk, length)| {
            let length = fixed(length).unwrap_or_else(|| builder.u32(u32::MAX));
            match fixed(walk.base) {
                None => length.ge(end),
                Some(base) => length.minus_or_zero(past_start(base)).ge(*rounds),
            }
        });
        let odd_rounds = i128::from(self.rounds_at_once - 1);
        let bulk_start = if odd_rounds == 0 { start } else { past_start(*rounds & odd_rounds) };
        let middle =
            holds.reduce(|all, holds| all & holds).map_or(bulk_start, |all| all.select(bulk_start, end));

        rewriter.replace(self.counter, builder.open_for([start, middle], 1, true));
        rewriter.copy_all(self.counter + 1..self.end + 1);

        let counter = builder.open_for([middle, end], self.rounds_at_once.into(), false);
        // The index that each walking access has in the first of the rounds.
        let mut first_indices = Vec::new();
        let mut needed = 0;
        for round in 0..self.rounds_at_once {
            needed = if round < 2 { self.needed(old, round == 0) } else { needed };
            rewriter.stand_for(self.counter);
            let is_moved_on = round > 0 && needed & self.bit(self.counter) != 0;
            rewriter.replace(self.counter, if is_moved_on { counter + i128::from(round) } else { counter });
            let mut position = 0;
            for value in self.body().filter(|&value| needed & self.bit(value) != 0) {
                rewriter.copy_with(value, |inst| {
                    if self.proved & self.bit(value) != 0 {
                        inst.set_guard(None);
                    }
                    if let Some(access) = inst.access_mut().filter(|_| self.walking & self.bit(value) != 0) {
                        access.offset += round;
                        first_indices.extend((round == 0).then_some(inst.operand(0)));
                        inst.set_operand(0, first_indices[position]);
                        position += 1;
                    }
                });
            }
        }
        rewriter.copy(self.end);
    }

    /// What the first round of the bulk needs, or else each later one.
    fn needed(&self, function: &Function, is_first: bool) -> Set {
        let mut needed = 0;
        for value in self.body().rev() {
            let (inst, bit) = (&function[value], self.bit(value));
            if needed & bit != 0 || !inst.can_move() {
                let keeps_index = !is_first && self.walking & bit != 0;
                let end = inst.operands().len() - usize::from(self.proved & bit != 0);
                let used = &inst.operands()[usize::from(keeps_index)..end];
                needed = used.iter().fold(needed | bit, |needed, &operand| needed | self.bit(operand));
            }
        }
        needed
    }
}

/// The `End` of a loop that can be copied, and whether its body is plain code with no branch.
fn body_end(function: &Function, counter: Value) -> Option<(Value, bool)> {
    let (mut depth, mut is_straight) = (0, true);
    for value in each(counter + 1..counter + LONGEST_COPIED) {
        let inst = &function[value];
        depth += inst.nesting();
        if depth < 0 {
            return Some((value, is_straight));
        }
        // Invocations that must meet could part at the test, and an array is declared only once.
        // Beside a call, checks cost little.
        if inst.has(Effects::LOOPS | Effects::CONVERGES)
            || matches!(inst.opcode(), Opcode::Clear(_) | Opcode::CallRoutine(..))
        {
            return None;
        }
        let is_atomic = inst.effects().contains(Effects::READS | Effects::WRITES);
        is_straight &= !is_atomic && !inst.has(Effects::OPENS | Effects::JUMPS);
    }
    None
}
