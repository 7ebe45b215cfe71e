//! Where an invocation stands in a workgroup that is cut into subgroups of consecutive invocations.

use twinlane_ir::internal::{Builtin, Op};

use super::Setting;
use crate::build::{Builder, Term};

#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    /// Its number in the workgroup, with x running fastest.
    pub index: Term<'a>,
    pub invocations: u32,
    /// The size of a subgroup, a power of two.
    pub size: u32,
}

impl<'a> Place<'a> {
    pub fn new(builder: &'a Builder, setting: &Setting<'_>, size: u32) -> Self {
        let axes = (0..3u8).zip(setting.shape).rev().filter(|&(_, extent)| extent > 1);
        let index = axes.fold(None, |outer: Option<Term<'a>>, (axis, extent)| {
            let own = builder.builtin(Builtin::LocalId(axis));
            Some(outer.map_or(own, |outer| outer * i128::from(extent) + own))
        });
        Self { index: index.unwrap_or_else(|| builder.u32(0)), invocations: setting.invocations, size }
    }

    pub fn lane(self) -> Term<'a> {
        self.index & i128::from(self.size - 1)
    }

    pub fn subgroup(self) -> Term<'a> {
        if self.size == 1 { self.index } else { self.index >> i128::from(self.size.ilog2()) }
    }

    pub fn subgroups(self) -> u32 {
        self.invocations.div_ceil(self.size)
    }

    /// The index of its subgroup's lane 0.
    pub fn first(self) -> Term<'a> {
        self.index & i128::from(!(self.size - 1))
    }

    /// The least power of two that no subgroup has more lanes than.
    pub fn span(self) -> u32 {
        self.size.min(self.invocations.next_power_of_two())
    }

    /// Whether every subgroup has just that many.
    pub fn is_whole(self) -> bool {
        self.invocations.is_multiple_of(self.span())
    }

    /// How many lanes its subgroup has.
    pub fn lanes(self) -> Term<'a> {
        if self.is_whole() || self.subgroups() == 1 {
            return self.index.builder.u32(self.size.min(self.invocations));
        }
        (self.index.builder.u32(self.invocations) - self.first()).min(i128::from(self.size))
    }
}

/// The powers of two that are under `count`, ascending.
pub(super) fn doublings(count: u32) -> impl DoubleEndedIterator<Item = u32> + ExactSizeIterator {
    (0..count.next_power_of_two().ilog2()).map(|round| 1 << round)
}

/// The lane that a shuffle by `distance` reads, and whether it exists.
pub(super) fn source<'a>(
    op: Op,
    lane: Term<'a>,
    distance: Term<'a>,
    lanes: impl FnOnce() -> Term<'a>,
) -> (impl FnOnce() -> Term<'a>, Term<'a>) {
    let (step, exists) = match op {
        Op::SubgroupShuffleUp => (Op::Sub, lane.ge(distance)),
        Op::SubgroupShuffleDown => (Op::Add, distance.lt(lanes() - lane)),
        _ => (Op::Xor, (lane ^ distance).lt(lanes())),
    };
    (move || lane.binary(step, distance), exists)
}

/// A value, and whether it exists, unless it surely does.
pub(super) type Leaf<'a> = (Term<'a>, Option<Term<'a>>);

/// Combines neighbouring pairs, and so on up to one. Leaves that exist come before those that don't.
pub(super) fn tree<'a>(op: Op, leaves: &[Leaf<'a>]) -> Term<'a> {
    if let [(only, _)] = *leaves {
        return only;
    }
    let (near, far) = leaves.split_at(leaves.len().next_power_of_two() / 2);
    let first = tree(op, near);
    let both = first.binary(op, tree(op, far));
    far[0].1.map_or(both, |exists| exists.select(both, first))
}
