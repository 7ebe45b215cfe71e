//! Range analysis: what is known of each value at one point of a forward walk.
//!
//! Each value has an interval, and a few other values that are known to be above it. Conditions add
//! facts, which are taken back when their block ends.

use twinlane_ir::internal::{Op, Scalar};

use super::interval::Interval;
use crate::ssa::{Inst, Kernel, Value};

/// These bound the work for one question or one condition, and so keep the walk linear.
const PROOF_DEPTH: u32 = 3;
const BOUNDS_TRIED: usize = 4;
const CONDITION_PARTS: usize = 64;

#[derive(Clone, Copy)]
struct Knowledge {
    interval: Interval,
    /// The latest of its upper bounds, as a position in `Facts::bounds`.
    bound: Option<u32>,
}

struct Bound {
    above: Value,
    is_strict: bool,
    earlier: Option<u32>,
}

#[derive(Default)]
pub(super) struct Facts {
    known: Vec<Knowledge>,
    bounds: Vec<Bound>,
    /// What was known of a value before each change.
    trail: Vec<(Value, Knowledge)>,
}

impl Facts {
    pub fn with_capacity(values: usize) -> Self {
        Self { known: Vec::with_capacity(values), ..Self::default() }
    }

    /// Adds the next value.
    pub fn push(&mut self, interval: Interval) {
        self.known.push(Knowledge { interval, bound: None });
    }

    pub fn interval(&self, value: Value) -> Interval {
        self.known[value.index()].interval
    }

    pub fn mark(&self) -> usize {
        self.trail.len()
    }

    /// Takes back all that was learned since `mark`.
    pub fn forget(&mut self, mark: usize) {
        for (value, before) in self.trail.drain(mark..).rev() {
            self.known[value.index()] = before;
        }
    }

    /// Facts that contradict each other hold only in code that never runs, so they are dropped.
    pub fn narrow(&mut self, value: Value, to: Interval) {
        let known = &mut self.known[value.index()];
        if let Some(narrower) = known.interval.intersection(to).filter(|narrower| *narrower != known.interval)
        {
            self.trail.push((value, *known));
            known.interval = narrower;
        }
    }

    pub fn assume_below(&mut self, below: Value, above: Value, is_strict: bool) {
        let (low, high, gap) = (self.interval(below), self.interval(above), i128::from(is_strict));
        self.narrow(below, Interval::new(low.low, high.high - gap));
        self.narrow(above, Interval::new(low.low + gap, high.high));
        let known = &mut self.known[below.index()];
        self.trail.push((below, *known));
        self.bounds.push(Bound { above, is_strict, earlier: known.bound });
        known.bound = Some(self.bounds.len() as u32 - 1);
    }

    pub fn assume(&mut self, kernel: &Kernel, condition: Value, truth: bool) {
        let mut parts = vec![(condition, truth)];
        for _ in 0..CONDITION_PARTS {
            let Some((part, truth)) = parts.pop() else { return };
            self.narrow(part, Interval::exactly(truth.into()));
            let Inst::Apply { op, ty, operands: [a, b, _] } = kernel[part].inst else { continue };
            match (op, truth) {
                (Op::Not, _) => parts.push((a, !truth)),
                (Op::And, true) | (Op::Or, false) => parts.extend([(b, truth), (a, truth)]),
                _ if !ty.is_integer() => {}
                (Op::Lt, true) | (Op::Ge, false) => self.assume_below(a, b, true),
                (Op::Le, true) | (Op::Gt, false) => self.assume_below(a, b, false),
                (Op::Gt, true) | (Op::Le, false) => self.assume_below(b, a, true),
                (Op::Ge, true) | (Op::Lt, false) => self.assume_below(b, a, false),
                (Op::Eq, true) | (Op::Ne, false) => {
                    self.assume_below(a, b, false);
                    self.assume_below(b, a, false);
                }
                (Op::Ne, true) | (Op::Eq, false) => self.exclude(a, self.interval(b)),
                _ => {}
            }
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
    pub fn compare(&self, kernel: &Kernel, op: Op, a: Value, b: Value) -> Option<bool> {
        let less = |a, b| {
            let proves = |a, b, is_strict| self.proves(kernel, a, b, is_strict, PROOF_DEPTH);
            proves(a, b, true).then_some(true).or_else(|| proves(b, a, false).then_some(false))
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

    /// Whether `a` is surely below `b`, or with `is_strict` off, not above it.
    fn proves(&self, kernel: &Kernel, a: Value, b: Value, is_strict: bool, depth: u32) -> bool {
        if self.interval(a).high + i128::from(is_strict) <= self.interval(b).low || (a == b && !is_strict) {
            return true;
        }
        let through =
            |(above, gap): (Value, bool)| self.proves(kernel, above, b, is_strict && !gap, depth - 1);
        let bound = |position: Option<u32>| position.map(|position| &self.bounds[position as usize]);
        let assumed = std::iter::successors(bound(self.known[a.index()].bound), |later| bound(later.earlier));
        depth > 0
            && (assumed.take(BOUNDS_TRIED).map(|bound| (bound.above, bound.is_strict)).any(through)
                || self.bounds_by_definition(kernel, a).into_iter().flatten().any(through))
    }

    /// Operands that `value` is never above, each with whether it is surely below.
    fn bounds_by_definition(&self, kernel: &Kernel, value: Value) -> [Option<(Value, bool)>; 2] {
        let Inst::Apply { op, ty, operands: [a, b, _] } = kernel[value].inst else { return [None; 2] };
        let is_unsigned = matches!(ty, Scalar::U32 | Scalar::U64);
        match op {
            Op::Min => [Some((a, false)), Some((b, false))],
            Op::And if is_unsigned => [Some((a, false)), Some((b, false))],
            Op::Shr if is_unsigned => [Some((a, false)), None],
            Op::Div if is_unsigned && self.interval(b).low > 0 => [Some((a, false)), None],
            Op::Rem if is_unsigned && self.interval(b).low > 0 => [Some((a, false)), Some((b, true))],
            Op::Sub if is_unsigned && self.interval(a).low >= self.interval(b).high => {
                [Some((a, self.interval(b).low > 0)), None]
            }
            _ => [None; 2],
        }
    }
}
