//! The bounds that conditions, loops and early exits put on the position, on one axis.

use super::size::Size;
use super::values::{Values, both, either};
use crate::index::{IndexVec, StepId};
use crate::op::Op;
use crate::step::Step;
use crate::types::Type;

/// How many positions pass a test.
#[derive(Clone, Default)]
pub(super) struct Guard {
    /// No position from this one on does.
    pub bound: Option<Size>,
    /// Positions from this one on may, but would repeat the work of others.
    pub period: Option<Size>,
    /// Whether what repeats it is another row, so that running them would be a fault.
    pub is_of_rows: bool,
}

impl Guard {
    pub fn extent(&self) -> Option<&Size> {
        self.bound.as_ref().or(self.period.as_ref())
    }

    fn and(self, other: Self) -> Self {
        Self {
            is_of_rows: self.is_of_rows || other.is_of_rows,
            bound: either(self.bound, other.bound),
            period: either(self.period, other.period),
        }
    }

    fn or(self, other: Self) -> Self {
        Self { bound: both(self.bound, other.bound), ..Self::default() }
    }
}

impl Values<'_> {
    /// The positions at which `condition` may be `truth`.
    pub fn guard(&self, condition: StepId, truth: bool, axis: u8) -> Guard {
        const JOINS: u32 = 16;
        self.guard_within(condition, truth, axis, &mut { JOINS })
    }

    fn guard_within(&self, condition: StepId, truth: bool, axis: u8, joins: &mut u32) -> Guard {
        let Step::Apply { op, ty, operands: [a, b, _] } = self.source(condition) else {
            return Guard::default();
        };
        let below = |low, high, slack| self.below(low, high, slack, axis).unwrap_or_default();
        match (op, truth) {
            _ if ty == Type::BOOL && *joins > 0 => {
                *joins -= 1;
                let mut part = |operand, truth| self.guard_within(operand, truth, axis, joins);
                match (op, truth) {
                    (Op::Not, _) => part(a, !truth),
                    (Op::And | Op::LazyAnd, true) | (Op::Or | Op::LazyOr, false) => {
                        part(a, truth).and(part(b, truth))
                    }
                    (Op::And | Op::LazyAnd | Op::Or | Op::LazyOr, _) => part(a, truth).or(part(b, truth)),
                    _ => Guard::default(),
                }
            }
            (Op::Lt, true) | (Op::Ge, false) => below(a, b, 0),
            (Op::Le, true) | (Op::Gt, false) => below(a, b, 1),
            (Op::Gt, true) | (Op::Le, false) => below(b, a, 0),
            (Op::Ge, true) | (Op::Lt, false) => below(b, a, 1),
            (Op::Eq, true) | (Op::Ne, false) => below(a, b, 1).and(below(b, a, 1)),
            _ => Guard::default(),
        }
    }

    /// The positions at which `low < high + slack`.
    pub fn below(&self, low: StepId, high: StepId, slack: u32, axis: u8) -> Option<Guard> {
        let line = self.line(low, axis).filter(|line| !line.falls() && !line.is_first_value)?;
        self.refuel();
        let bound = line.until(self.most(high)?.plus(&slack.into()));
        Some(match line.period(&bound, self.listing.signature.workgroup_size[axis as usize]) {
            Some(period) => Guard { bound: None, period: Some(period.size), is_of_rows: period.is_of_rows },
            None => Guard { bound: Some(bound), ..Guard::default() },
        })
    }
}

crate::index_types! {
    struct GuardId;
}

/// The guard that each step stands under.
pub(super) struct Guards {
    distinct: IndexVec<GuardId, Guard>,
    of_steps: IndexVec<StepId, GuardId>,
}

struct Block {
    outer: GuardId,
    /// For an `if`: its condition, and whether this arm is the one for true.
    arm: Option<(StepId, bool)>,
    /// Whether this arm, and the one before it, never reach their ends.
    leaves: [bool; 2],
}

impl Guards {
    pub fn new(values: &Values<'_>, axis: u8) -> Self {
        let steps = &values.listing.steps;
        let mut guards = Self { distinct: IndexVec::new(), of_steps: IndexVec::with_capacity(steps.len()) };
        let (mut current, mut open) = (guards.distinct.push(Guard::default()), Vec::<Block>::new());
        for (id, &step) in steps.iter_enumerated() {
            guards.of_steps.push(current);
            if step.opens_block() {
                let arm = if let Step::If { condition } = step { Some((condition, true)) } else { None };
                open.push(Block { outer: current, arm, leaves: [false; 2] });
            }
            let test = |(condition, truth)| values.guard(condition, truth, axis);
            let further = match (step, open.last_mut()) {
                (Step::If { condition } | Step::While { condition }, _) => Some(test((condition, true))),
                (Step::Lazy { condition, when }, _) => Some(test((condition, when))),
                (Step::For { end, .. }, _) => values.below(id, end, 0, axis),
                (Step::Return | Step::Break | Step::Continue, Some(block)) => {
                    block.leaves[0] = true;
                    None
                }
                (Step::Else, Some(block)) => {
                    (current, block.leaves) = (block.outer, [false, block.leaves[0]]);
                    block.arm = block.arm.map(|(condition, _)| (condition, false));
                    block.arm.map(test)
                }
                (Step::End, _) => open.pop().and_then(|block| {
                    current = block.outer;
                    let (condition, truth) = block.arm?;
                    // Only the other arm leads on from here.
                    (block.leaves[0] != block.leaves[1]).then(|| test((condition, truth != block.leaves[0])))
                }),
                _ => None,
            };
            if let Some(further) = further.filter(|further| further.extent().is_some()) {
                current = guards.distinct.push(guards.distinct[current].clone().and(further));
            }
        }
        guards
    }

    pub fn of(&self, step: StepId) -> &Guard {
        &self.distinct[self.of_steps[step]]
    }
}
