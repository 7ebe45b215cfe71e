//! Intervals of integers, and what operations do to them.

use twinlane_ir::internal::{Builtin, Op, Type};

use crate::module::Globals;

/// The numbers from `low` to `high`, both included. A `bool` is 0 or 1. Floats are not tracked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Interval {
    pub low: i128,
    pub high: i128,
}

impl Interval {
    pub fn new(low: impl Into<i128>, high: impl Into<i128>) -> Self {
        Self { low: low.into(), high: high.into() }
    }

    pub fn exactly(number: i128) -> Self {
        Self::new(number, number)
    }

    #[inline(always)]
    pub fn whole(ty: Type) -> Self {
        let (low, high) = ty.limits();
        Self { low, high }
    }

    pub fn single(self) -> Option<i128> {
        (self.low == self.high).then_some(self.low)
    }

    pub fn union(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    /// `None` if they have no number in common.
    pub fn intersection(self, other: Self) -> Option<Self> {
        Some(Self::new(self.low.max(other.low), self.high.min(other.high)))
            .filter(|both| both.low <= both.high)
    }

    pub fn of_builtin(builtin: Builtin, globals: &Globals<'_>) -> Self {
        let size = |axis: u8| u64::from(globals.workgroup_size()[usize::from(axis)]);
        // No axis has more than 2^32 invocations.
        let most =
            |axis: u8| (u64::from(globals.machine.grid_limit[usize::from(axis)]) * size(axis)).min(1 << 32);
        // A device that picks its own subgroups need not fill them.
        let most_subgroups =
            || (size(0) * size(1) * size(2)).div_ceil(globals.subgroup_size().unwrap_or(1).into());
        match builtin {
            Builtin::GlobalId(axis) => Self::new(0, most(axis) / size(axis) * size(axis) - 1),
            Builtin::LocalId(axis) => Self::new(0, size(axis) - 1),
            Builtin::WorkgroupId(axis) => Self::new(0, most(axis) / size(axis) - 1),
            Builtin::NumWorkgroups(axis) => Self::new(1, most(axis) / size(axis)),
            Builtin::WorkgroupSize(axis) => Self::exactly(size(axis).into()),
            Builtin::SubgroupLane => Self::new(0, globals.subgroup_size().unwrap_or(64) - 1),
            Builtin::SubgroupSize => Self::new(4, 64),
            Builtin::SubgroupId => Self::new(0, most_subgroups() - 1),
            Builtin::NumSubgroups => Self::new(1, most_subgroups()),
        }
    }

    /// What `op` gives at the integer type or `bool` `ty`; comparisons are left to `Facts`.
    #[inline(always)]
    pub fn of_operation(op: Op, ty: Type, operand: impl Fn(usize) -> Self) -> Self {
        let whole = Self::whole(op.result(ty));
        let exact = match op.arity() {
            arity @ ..3 => {
                Self::before_wrapping(op, ty, operand(0), if arity > 1 { operand(1) } else { whole })
            }
            _ => (op == Op::Select).then(|| operand(1).union(operand(2))),
        };
        // A result that may wrap could be anything.
        exact.filter(|exact| whole.low <= exact.low && exact.high <= whole.high).unwrap_or(whole)
    }

    #[inline(always)]
    fn before_wrapping(op: Op, ty: Type, a: Self, b: Self) -> Option<Self> {
        let both_natural = a.low >= 0 && b.low >= 0;
        let is_shift_count = b.low >= 0 && b.high < ty.width().into();
        Some(match op {
            Op::Add => Self::new(a.low + b.low, a.high + b.high),
            Op::Sub => Self::new(a.low - b.high, a.high - b.low),
            Op::Neg => Self::new(-a.high, -a.low),
            Op::Not if ty.is_signed() => Self::new(!a.high, !a.low),
            Op::Not => Self::new(Self::whole(ty).high - a.high, Self::whole(ty).high - a.low),
            Op::Mul if both_natural => Self::new(product(a.low, b.low)?, product(a.high, b.high)?),
            Op::Mul => a.corners(b, i128::checked_mul)?,
            Op::Div if b.low > 0 => a.corners(b, i128::checked_div)?,
            Op::Rem if both_natural && b.low > 0 => Self::new(0, a.high.min(b.high - 1)),
            Op::Shl if is_shift_count => a.corners(b, |x, count| x.checked_mul(1 << count))?,
            Op::Shr if is_shift_count && both_natural => {
                Self::new(a.low as u64 >> b.high, a.high as u64 >> b.low)
            }
            Op::Shr if is_shift_count => a.corners(b, |x, count| Some(x >> count))?,
            Op::And if both_natural => Self::new(0, a.high.min(b.high)),
            Op::And if b.low >= 0 => Self::new(0, b.high),
            Op::Or if both_natural => Self::new(a.low.max(b.low), ones_covering(a.high | b.high)),
            Op::Xor if both_natural => Self::new(0, ones_covering(a.high | b.high)),
            Op::Min => Self::new(a.low.min(b.low), a.high.min(b.high)),
            Op::Max => Self::new(a.low.max(b.low), a.high.max(b.high)),
            Op::Abs => Self::new(0, a.low.abs().max(a.high.abs())),
            Op::Popcount | Op::Clz | Op::Ctz => Self::new(0, ty.width()),
            Op::Convert(to) | Op::Bitcast(to) if to.is_integer() => a,
            _ => return None,
        })
    }

    /// The bounds of a function that is monotonic in each operand.
    fn corners(self, other: Self, function: impl Fn(i128, i128) -> Option<i128>) -> Option<Self> {
        let edge =
            |x| Some(Self::exactly(function(x, other.low)?).union(Self::exactly(function(x, other.high)?)));
        Some(edge(self.low)?.union(edge(self.high)?))
    }
}

/// Of two natural numbers of 64 bits, which is one instruction.
fn product(a: i128, b: i128) -> Option<i128> {
    (a as u64).checked_mul(b as u64).map(i128::from)
}

/// The least number of the form `2^n - 1` that is at least `number`.
pub(super) fn ones_covering(number: i128) -> i128 {
    (1 << (128 - number.leading_zeros())) - 1
}
