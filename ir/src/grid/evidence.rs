//! What each step rests on that bears on the extent of one axis: through values, control and shared arrays.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::guards::Guards;
use super::size::Size;
use super::values::Values;
use crate::dependence::{Graph, NodeId};
use crate::effects::Effects;
use crate::index::{ArrayId, IndexVec, StepId, table};
use crate::op::{Builtin, Op};
use crate::step::Step;
use crate::types::Type;

/// A set of the flags below, and in the other bits, of hints: extents past which some input runs out.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Grounds(u64);

impl Grounds {
    /// `gid` or `wid`.
    pub const POSITION: Self = Self(1);
    /// `num_workgroups`.
    pub const GRID: Self = Self(2);
    /// A position that moves in steps which the grid sets.
    pub const STRIDE: Self = Self(4);
    /// The result of an atomic on a buffer, which tells workgroups apart.
    pub const TICKET: Self = Self(8);
    const FLAGS: u32 = 4;
    pub const ANY_HINT: Self = Self(u64::MAX << Self::FLAGS);
    /// The hint that stands for all that found no bit of their own. It may be as long as the kernel.
    pub const LAST_HINT: Self = Self(1 << (u64::BITS - 1));

    pub fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

pub(super) struct Evidence {
    /// For each node of the graph, and then each array.
    grounds: IndexVec<NodeId, Grounds>,
    /// By bit. The last takes all that find no other, which can only make a grid larger.
    hints: Vec<Size>,
    bits: FxHashMap<Size, usize>,
}

impl Evidence {
    pub fn new(values: &Values<'_>, graph: &Graph, guards: &Guards, axis: u8) -> Self {
        let listing = values.listing;
        let mut grounds = table(Grounds::default(), graph.node_count());
        let contents: IndexVec<ArrayId, NodeId> =
            listing.arrays.iter().map(|_| grounds.push(Grounds::default())).collect();
        let mut evidence = Self { grounds, hints: Vec::new(), bits: FxHashMap::default() };
        // Each pair is a node, and one that depends on it.
        let mut edges: Vec<(NodeId, NodeId)> =
            graph.nodes().flat_map(|user| graph.dependences(user).map(move |node| (node, user))).collect();
        for (id, step) in listing.steps.iter_enumerated() {
            let node = NodeId::from(id);
            let hint = hint(values, guards, id, axis).map(|size| evidence.bit_for(size));
            evidence.grounds[node] = flags(values, id, axis).and(hint.unwrap_or_default());
            if let Some((array, _, writes)) = step.access()
                && !listing.arrays[array].space.is_buffer()
            {
                edges.extend(writes.then_some((node, contents[array])));
                edges.extend(step.effects().intersects(Effects::READS).then_some((contents[array], node)));
            }
        }
        edges.sort_unstable();
        evidence.spread(&edges);
        evidence
    }

    fn bit_for(&mut self, size: Size) -> Grounds {
        let last = (u64::BITS - Grounds::FLAGS - 1) as usize;
        let bit = *self.bits.entry(size).or_insert_with_key(|size| {
            match self.hints.get_mut(last) {
                Some(rest) => rest.raise_to(size),
                None => self.hints.push(size.clone()),
            }
            self.hints.len() - 1
        });
        Grounds(1 << Grounds::FLAGS << bit)
    }

    /// A node is taken again only when it has gained a bit, so this is linear.
    fn spread(&mut self, edges: &[(NodeId, NodeId)]) {
        let mut waiting: VecDeque<NodeId> = self.grounds.indices().collect();
        let mut is_waiting: IndexVec<NodeId, _> = table(true, self.grounds.len());
        while let Some(node) = waiting.pop_front() {
            is_waiting[node] = false;
            let (grounds, first) = (self.grounds[node], edges.partition_point(|edge| edge.0 < node));
            for &(_, user) in edges[first..].iter().take_while(|edge| edge.0 == node) {
                let known = &mut self.grounds[user];
                if std::mem::replace(known, known.and(grounds)) != *known
                    && !std::mem::replace(&mut is_waiting[user], true)
                {
                    waiting.push_back(user);
                }
            }
        }
    }

    pub fn of(&self, node: impl Into<NodeId>) -> Grounds {
        self.grounds[node.into()]
    }

    /// The extent past which all of these inputs have run out.
    pub fn furthest(&self, grounds: Grounds) -> Option<Size> {
        let hints = self.hints.iter().enumerate();
        Size::greatest(
            hints.filter(|(bit, _)| grounds.0 >> Grounds::FLAGS >> bit & 1 == 1).map(|it| it.1.clone()),
        )
    }
}

fn flags(values: &Values<'_>, id: StepId, axis: u8) -> Grounds {
    match values.listing.steps[id] {
        Step::Builtin(Builtin::GlobalId(on) | Builtin::WorkgroupId(on)) if on == axis => Grounds::POSITION,
        Step::Builtin(Builtin::NumWorkgroups(on)) if on == axis => Grounds::GRID,
        Step::Atomic { array, .. } if values.listing.arrays[array].space.is_buffer() => Grounds::TICKET,
        _ if values.strides(id, axis) => Grounds::STRIDE,
        _ => Grounds::default(),
    }
}

/// The extent past which this step gives nothing more.
fn hint(values: &Values<'_>, guards: &Guards, id: StepId, axis: u8) -> Option<Size> {
    let guard = guards.of(id);
    let until = |condition, truth| values.guard(condition, truth, axis).extent().cloned();
    let is_filler = |arm| matches!(values.source(arm), Step::Constant(_) | Step::Param(_) | Step::Read(_));
    let step = values.listing.steps[id];
    let writes = step.effects().intersects(Effects::WRITES_JOIN) || matches!(step.access(), Some((.., true)));
    match step {
        _ if writes => guard.extent().cloned(),
        _ if guard.bound.is_some() => None,
        Step::Load { array, index } => elements_until(values, array, index, axis),
        Step::Apply { op: Op::Convert(_), ty: Type::BOOL, operands: [condition, ..] } => {
            until(condition, true)
        }
        Step::Apply { op: Op::Select, operands: [condition, if_true, if_false], .. } => {
            let while_true = is_filler(if_false).then(|| until(condition, true)).flatten();
            while_true.or_else(|| until(condition, false).filter(|_| is_filler(if_true)))
        }
        _ => None,
    }
}

/// How many positions a load has elements of a buffer for.
fn elements_until(values: &Values<'_>, array: ArrayId, index: StepId, axis: u8) -> Option<Size> {
    if !values.listing.arrays[array].space.is_buffer() {
        return None;
    }
    // An index that is held within bounds, as in `x[min(gid.x, len(x) - 1)]`.
    if let Step::Apply { op: op @ (Op::Min | Op::Clamp), operands: [a, b, c], .. } = values.source(index) {
        let (low, high) = if op == Op::Min { (a, b) } else { (a, c) };
        let guard = values.below(low, high, 1, axis).or_else(|| values.below(high, low, 1, axis))?;
        return guard.extent().cloned();
    }
    let line = values.line(index, axis).filter(|line| !line.has_unknown_factor)?;
    let extent = line.until(Size::length(array.index()));
    let width = values.listing.signature.workgroup_size[axis as usize];
    Some(line.period(&extent, width).map_or(extent, |period| period.size))
}
