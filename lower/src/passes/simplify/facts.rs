//! Range analysis: what is known of each value at one point of a forward walk.
//!
//! Each value has an interval, and a few other values that are known to be above it by some gap. Conditions add
//! facts, which are taken back when their block ends.

use twinlane_ir::internal::{IndexVec, Op, Type};

use super::interval::Interval;
use crate::module::{Function, Opcode, Value};

/// These bound the work for one question or one condition, and so keep the walk linear.
const PROOF_DEPTH: u32 = 5;
const PROOF_STEPS: u32 = 48;
const BOUNDS_TRIED: usize = 4;
const CONDITION_PARTS: u32 = 64;

/// There is one for each value, so the interval's ends are kept as 64 bits and a sign.
#[derive(Clone, Copy)]
struct Knowledge {
    ends: [u64; 2],
    signs: [i8; 2],
    /// One more than the position of its latest upper bound in `Facts::bounds`; zero for none.
    bound: u32,
}

impl Knowledge {
    #[inline]
    fn new(Interval { low, high }: Interval, bound: u32) -> Self {
        Self { ends: [low as u64, high as u64], signs: [(low >> 64) as i8, (high >> 64) as i8], bound }
    }

    #[inline]
    fn interval(&self) -> Interval {
        let end = |at: usize| i128::from(self.signs[at]) << 64 | i128::from(self.ends[at]);
        Interval { low: end(0), high: end(1) }
    }
}

/// That a value is at least `gap` under `above`.
struct Bound {
    above: Value,
    gap: i128,
    earlier: u32,
}

pub(super) struct Facts {
    known: IndexVec<Value, Knowledge>,
    bounds: Vec<Bound>,
    /// What was known of a value before each change.
    trail: Vec<(Value, Knowledge)>,
}

impl Facts {
    pub fn with_capacity(values: usize) -> Self {
        Self {
            known: IndexVec::with_capacity(values),
            bounds: Vec::with_capacity(16),
            trail: Vec::with_capacity(32),
        }
    }

    /// Adds the next value.
    #[inline(always)]
    pub fn push(&mut self, interval: Interval) {
        self.known.push(Knowledge::new(interval, 0));
    }

    #[inline]
    pub fn interval(&self, value: Value) -> Interval {
        self.known[value].interval()
    }

    /// The low bits of a value that has only one number left.
    #[inline(always)]
    pub fn single(&self, value: Value) -> Option<u64> {
        let Knowledge { ends, signs, .. } = &self.known[value];
        (ends[0] == ends[1] && signs[0] == signs[1]).then_some(ends[0])
    }

    pub fn mark(&self) -> usize {
        self.trail.len()
    }

    /// Takes back all that was learned since `mark`.
    pub fn forget(&mut self, mark: usize) {
        for (value, before) in self.trail.drain(mark..).rev() {
            self.known[value] = before;
        }
    }

    /// Facts that contradict each other hold only in code that never runs, so they are dropped.
    pub fn narrow(&mut self, value: Value, to: Interval) {
        let known = &mut self.known[value];
        let before = known.interval();
        if let Some(narrower) = before.intersection(to).filter(|narrower| *narrower != before) {
            self.trail.push((value, *known));
            *known = Knowledge::new(narrower, known.bound);
        }
    }

    pub fn assume_below(&mut self, below: Value, above: Value, is_strict: bool) {
        self.assume_gap(below, above, is_strict.into());
    }

    fn assume_gap(&mut self, below: Value, above: Value, gap: i128) {
        let (low, high) = (self.interval(below), self.interval(above));
        self.narrow(below, Interval::new(low.low, high.high - gap));
        self.narrow(above, Interval::new(low.low + gap, high.high));
        let known = &mut self.known[below];
        self.trail.push((below, *known));
        self.bounds.push(Bound { above, gap, earlier: known.bound });
        known.bound = self.bounds.len() as u32;
    }

    pub fn assume(&mut self, function: &Function, condition: Value, truth: bool) {
        let mut parts = CONDITION_PARTS;
        self.assume_parts(function, condition, truth, &mut parts);
    }

    fn assume_parts(&mut self, function: &Function, condition: Value, truth: bool, parts: &mut u32) {
        let Some(rest) = parts.checked_sub(1) else { return };
        *parts = rest;
        self.narrow(condition, Interval::exactly(truth.into()));
        if truth && function[condition].opcode() == Opcode::Shortcut {
            return self.assume_parts(function, function[condition].operand(0), true, parts);
        }
        let Some((op, ty, [a, b, _])) = function[condition].as_apply() else { return };
        match (op, truth) {
            (Op::Not, _) => self.assume_parts(function, a, !truth, parts),
            (Op::And, true) | (Op::Or, false) => {
                self.assume_parts(function, a, truth, parts);
                self.assume_parts(function, b, truth, parts);
            }
            _ if !ty.is_integer() => {}
            (Op::Lt, true) | (Op::Ge, false) => self.assume_order(function, a, b, true),
            (Op::Le, true) | (Op::Gt, false) => self.assume_order(function, a, b, false),
            (Op::Gt, true) | (Op::Le, false) => self.assume_order(function, b, a, true),
            (Op::Ge, true) | (Op::Lt, false) => self.assume_order(function, b, a, false),
            (Op::Eq, true) | (Op::Ne, false) => {
                self.assume_below(a, b, false);
                self.assume_below(b, a, false);
            }
            (Op::Ne, true) | (Op::Eq, false) => self.exclude(a, self.interval(b)),
            _ => {}
        }
    }

    /// A bound on a sum that can't wrap is a tighter one on its first term.
    fn assume_order(&mut self, function: &Function, below: Value, above: Value, is_strict: bool) {
        self.assume_below(below, above, is_strict);
        if let Some((term, addend)) = self.exact_sum(function, below) {
            self.assume_gap(term, above, i128::from(is_strict) + addend.low);
        }
    }

    /// An unsigned difference that can't wrap is no more than its first operand.
    pub fn bound_difference(&mut self, function: &Function, difference: Value, a: Value, b: Value) {
        if self.compare(function, Op::Le, b, a) == Some(true) && function.constant(difference).is_none() {
            self.assume_gap(difference, a, self.interval(b).low);
        }
    }

    fn exclude(&mut self, value: Value, excluded: Interval) {
        let (Interval { low, high }, number) = (self.interval(value), excluded.single());
        self.narrow(
            value,
            Interval::new(low + i128::from(number == Some(low)), high - i128::from(number == Some(high))),
        );
    }

    /// The result of comparing two integers, if it is certain.
    pub fn compare(&self, function: &Function, op: Op, a: Value, b: Value) -> Option<bool> {
        let less = |a, b| {
            let proves =
                |a, b, gap| Proof { facts: self, function, steps: PROOF_STEPS }.holds(a, gap, b, PROOF_DEPTH);
            proves(a, b, 1).then_some(true).or_else(|| proves(b, a, 0).then_some(false))
        };
        let equal = || {
            (a == b).then_some(true).or(self
                .interval(a)
                .intersection(self.interval(b))
                .is_none()
                .then_some(false))
        };
        match op {
            Op::Lt => less(a, b),
            Op::Gt => less(b, a),
            Op::Ge => less(a, b).map(|is_less| !is_less),
            Op::Le => less(b, a).map(|is_greater| !is_greater),
            Op::Eq => equal(),
            Op::Ne => equal().map(|is_equal| !is_equal),
            _ => None,
        }
    }

    /// The latest few values that `value` has been taken to be under, each with the gap.
    #[inline]
    pub fn assumed_bounds(&self, value: Value) -> impl Iterator<Item = (Value, i128)> {
        let bound = |after: u32| self.bounds.get((after as usize).wrapping_sub(1));
        let bounds = std::iter::successors(bound(self.known[value].bound), move |later| bound(later.earlier));
        bounds.take(BOUNDS_TRIED).map(|bound| (bound.above, bound.gap))
    }

    /// The first term and the range of the second, if `value` is a sum that can't wrap.
    fn exact_sum(&self, function: &Function, value: Value) -> Option<(Value, Interval)> {
        let Some((Op::Add, ty, [a, b, _])) = function[value].as_apply() else { return None };
        let (first, second, whole) = (self.interval(a), self.interval(b), Interval::whole(ty));
        (whole.low <= first.low + second.low && first.high + second.high <= whole.high).then_some((a, second))
    }

    /// `high`, if `value` is `low + (high - low) / 2` or `(low + high) / 2`, and `low` is under `high`.
    fn end_above_middle(&self, function: &Function, value: Value) -> Option<Value> {
        let halved = |value: Value| match function[value].as_apply()? {
            (Op::Shr, Type::U32, [whole, by, _]) if function.constant(by) == Some(1) => Some(whole),
            (Op::Div, Type::U32, [whole, by, _]) if function.constant(by) == Some(2) => Some(whole),
            _ => None,
        };
        let [low, high] = match function[value].operands_of(Op::Add) {
            Some([low, half]) => {
                let [high, subtracted] = function[halved(half)?].operands_of(Op::Sub)?;
                (subtracted == low).then_some([low, high])?
            }
            // If the sum wraps, its half is smaller still.
            None => function[halved(value)?].operands_of(Op::Add)?,
        };
        self.assumed_bounds(low).any(|(above, gap)| above == high && gap > 0).then_some(high)
    }

    /// Operands that `value` is under, each with the least gap, which may be negative.
    fn bounds_by_definition(&self, function: &Function, value: Value) -> [Option<(Value, i128)>; 2] {
        let Some((op, ty, [a, b, _])) = function[value].as_apply() else { return [None; 2] };
        let is_unsigned = matches!(ty, Type::U32 | Type::U64);
        if matches!(op, Op::Add | Op::Shr | Op::Div)
            && let Some(high) = self.end_above_middle(function, value)
        {
            return [Some((high, 1)), None];
        }
        match op {
            Op::Min => [Some((a, 0)), Some((b, 0))],
            // If an unsigned sum wraps, it is smaller still.
            Op::Add if is_unsigned || self.exact_sum(function, value).is_some() => {
                [Some((a, -self.interval(b).high)), Some((b, -self.interval(a).high))]
            }
            Op::And if is_unsigned => [Some((a, 0)), Some((b, 0))],
            Op::Shr if is_unsigned => [Some((a, 0)), None],
            Op::Div if is_unsigned && self.interval(b).low > 0 => [Some((a, 0)), None],
            Op::Rem if is_unsigned && self.interval(b).low > 0 => [Some((a, 0)), Some((b, 1))],
            Op::Sub if is_unsigned && self.interval(a).low >= self.interval(b).high => {
                [Some((a, self.interval(b).low)), None]
            }
            _ => [None; 2],
        }
    }
}

/// A search for a chain of bounds.
struct Proof<'a> {
    facts: &'a Facts,
    function: &'a Function,
    steps: u32,
}

impl Proof<'_> {
    /// Whether surely `a + gap <= b`, in exact arithmetic.
    fn holds(&mut self, a: Value, gap: i128, b: Value, depth: u32) -> bool {
        let Self { facts, function, .. } = *self;
        let (low, high) = (facts.interval(a), facts.interval(b));
        if low.high + gap <= high.low || (a == b && gap <= 0) {
            return true;
        }
        if a == b || low.low + gap > high.high || depth == 0 || self.steps == 0 {
            return false;
        }
        self.steps -= 1;
        let mut through = |(above, known): (Value, i128)| self.holds(above, gap - known, b, depth - 1);
        facts.assumed_bounds(a).any(&mut through)
            || facts.bounds_by_definition(function, a).into_iter().flatten().any(&mut through)
            || facts
                .exact_sum(function, b)
                .is_some_and(|(term, addend)| self.holds(a, gap - addend.low, term, depth - 1))
    }
}
