//! What the kernels are made of.

use twinlane_ir::{Array, Builder, Ident, Val};

pub type Word<'k> = Val<'k, u32>;

pub const WORKGROUP: [u32; 3] = [256, 1, 1];

/// What a kernel calls a graph's three buffers, and the `u32` parameter that is the mask of kinds.
///
/// By default they are `offsets`, `targets`, `kinds` and `allow`.
#[derive(Clone, Debug)]
pub struct GraphNames([Ident; 4]);

impl GraphNames {
    /// Names them.
    pub fn new(
        offsets: impl Into<Ident>,
        targets: impl Into<Ident>,
        kinds: impl Into<Ident>,
        allow: impl Into<Ident>,
    ) -> Self {
        Self([offsets.into(), targets.into(), kinds.into(), allow.into()])
    }
}

impl Default for GraphNames {
    fn default() -> Self {
        Self::new("offsets", "targets", "kinds", "allow")
    }
}

/// What a kernel calls a queue's two buffers: its nodes, and one `u32` that counts them.
#[derive(Clone, Debug)]
pub struct QueueNames {
    pub(super) nodes: Ident,
    pub(super) count: Ident,
}

impl QueueNames {
    /// Names them.
    pub fn new(nodes: impl Into<Ident>, count: impl Into<Ident>) -> Self {
        Self { nodes: nodes.into(), count: count.into() }
    }
}

/// A graph whose arrays may hold anything.
#[derive(Clone, Copy)]
pub struct Rows<'k> {
    k: &'k Builder,
    offsets: Array<'k, u32>,
    targets: Array<'k, u32>,
    kinds: Array<'k, u32>,
    allow: Word<'k>,
}

impl<'k> Rows<'k> {
    /// Declares the three buffers and the mask.
    pub fn declare(k: &'k Builder, names: &GraphNames) -> Self {
        let [offsets, targets, kinds, allow] = names.0.clone();
        Self {
            k,
            offsets: k.read(offsets),
            targets: k.read(targets),
            kinds: k.read(kinds),
            allow: k.param(allow),
        }
    }

    /// It serves as a launch expression too.
    pub fn nodes(self) -> Word<'k> {
        self.offsets.len().max(1) - 1
    }

    /// Visits the targets of a node that is in range, over the edges that count.
    pub fn for_each_target(self, node: Word<'k>, visit: impl FnOnce(Word<'k>)) {
        self.for_share_of_targets(node, self.k.constant(0u32), self.k.constant(1u32), visit);
    }

    /// The same for one of several lanes that share the row.
    pub fn for_share_of_targets(
        self,
        node: Word<'k>,
        lane: Word<'k>,
        lanes: Word<'k>,
        visit: impl FnOnce(Word<'k>),
    ) {
        let Self { k, offsets, targets, kinds, allow } = self;
        let (start, end) = (offsets.load(node).min(targets.len()), offsets.load(node + 1).min(targets.len()));
        k.loop_for_step(start + lane, end, lanes, |edge| {
            let target = targets.load(edge).named("target");
            k.if_then((kinds.load(edge) & allow).ne(0) & target.lt(self.nodes()), || visit(target));
        });
    }
}

/// A set of nodes.
#[derive(Clone, Copy)]
pub struct Bits<'k>(pub Array<'k, u32>);

impl<'k> Bits<'k> {
    pub fn contains(self, node: Word<'k>) -> Val<'k, bool> {
        (self.0.load(node >> 5) & bit(node)).ne(0)
    }

    pub fn add(self, node: Word<'k>) {
        self.0.atomic_or(node >> 5, bit(node));
    }

    /// Gives true to just one of the invocations that add a new node. The load spares most an atomic.
    pub fn insert(self, node: Word<'k>) -> Val<'k, bool> {
        (!self.contains(node)).and(|| (self.0.atomic_or(node >> 5, bit(node)) & bit(node)).eq(0))
    }
}

/// A node's bit, in its word.
pub fn bit(node: Word<'_>) -> Word<'_> {
    1 << (node & 31)
}

/// The invocations in the grid, on x.
pub fn invocations(k: &Builder) -> Word<'_> {
    k.num_workgroups_x() * k.workgroup_size_x()
}
