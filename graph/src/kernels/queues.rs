//! Kernels that fill or empty a queue of nodes.

use twinlane_ir::{Array, Builder, Ident, Program};

use super::parts::{Bits, GraphNames, QueueNames, Rows, WORKGROUP, Word, invocations};

/// The lanes that share a long row.
pub(crate) const WIDE: u32 = 32;
/// Enough invocations to fill a large GPU. A kernel that strides asks for no more.
pub(crate) const MOST_INVOCATIONS: u32 = 1 << 19;

/// The count may have passed the capacity.
#[derive(Clone, Copy)]
pub(crate) struct Queue<'k> {
    k: &'k Builder,
    nodes: Array<'k, u32>,
    count: Array<'k, u32>,
}

impl<'k> Queue<'k> {
    pub fn to_read(k: &'k Builder, names: &QueueNames) -> Self {
        Self { k, nodes: k.read(names.nodes.clone()), count: k.read(names.count.clone()) }
    }

    fn to_fill(k: &'k Builder, names: &QueueNames) -> Self {
        Self { k, nodes: k.read_write(names.nodes.clone()), count: k.read_write(names.count.clone()) }
    }

    fn len(self) -> Word<'k> {
        self.count.load(0).min(self.nodes.len())
    }

    /// A store past the capacity is dropped, as any out of bounds is.
    fn push(self, node: Word<'k>) {
        self.nodes.store(self.count.atomic_add(0, 1), node);
    }

    /// Gives each entry an invocation, which visits its targets.
    fn for_each_target(self, graph: Rows<'k>, visit: impl FnOnce(Word<'k>)) {
        let k = self.k;
        k.threads(self.nodes.len());
        k.if_then(k.gid_x().lt(self.len()), || {
            let node = self.nodes.load(k.gid_x()).named("node");
            k.if_then(node.lt(graph.nodes()), || graph.for_each_target(node, visit));
        });
    }

    /// Gives each entry `lanes` invocations, and strides over a grid of any size. `visit` is given the
    /// entry, the lane and the number of lanes.
    pub fn for_each_in_lanes(self, lanes: u32, visit: impl FnOnce(Word<'k>, Word<'k>, Word<'k>)) {
        let k = self.k;
        k.threads(self.nodes.len().min(MOST_INVOCATIONS / lanes) * lanes);
        let lanes = k.workgroup_size_x().min(lanes);
        k.loop_for_step(k.gid_x() / lanes, self.len(), invocations(k) / lanes, |slot| {
            visit(self.nodes.load(slot).named("entry"), k.gid_x() % lanes, lanes);
        });
    }
}

/// Appends the members of the bitset `frontier` to `queue`, in no set order.
///
/// The count grows by their number even where the queue has no room for them.
pub fn frontier_to_queue(frontier: impl Into<Ident>, queue: &QueueNames) -> Program {
    Program::build("frontier_to_queue", WORKGROUP, |k| {
        let frontier = k.read::<u32>(frontier);
        let queue = Queue::to_fill(k, queue);
        k.threads(frontier.len());
        k.region("graph::frontier_to_queue", || {
            let rest = k.var(frontier.load(k.gid_x())).named("rest");
            k.if_then(rest.get().ne(0), || {
                let count = rest.get().popcount();
                let first = queue.count.atomic_add(0, count).named("first");
                k.loop_for(first, first + count, |slot| {
                    queue.nodes.store(slot, k.gid_x() * 32 + rest.get().ctz());
                    rest.set(rest.get() & (rest.get() - 1));
                });
            });
        });
    })
}

/// One hop: adds the targets of the nodes in `queue` to the bitset `into`.
pub fn queue_to_set(graph: &GraphNames, queue: &QueueNames, into: impl Into<Ident>) -> Program {
    Program::build("queue_to_set", WORKGROUP, |k| {
        let (graph, queue) = (Rows::declare(k, graph), Queue::to_read(k, queue));
        let into = Bits(k.read_write(into));
        k.region("graph::queue_to_set", || queue.for_each_target(graph, |target| into.add(target)));
    })
}

/// One wave of a search: adds the targets of the nodes in `queue` to the bitset `seen`, and appends to
/// `next` those that were not in it, in no set order.
///
/// The count of `next` may pass its capacity while the stores don't. `seen` is complete either way.
pub fn expand_queue(
    graph: &GraphNames,
    queue: &QueueNames,
    seen: impl Into<Ident>,
    next: &QueueNames,
) -> Program {
    Program::build("expand_queue", WORKGROUP, |k| {
        let (graph, queue) = (Rows::declare(k, graph), Queue::to_read(k, queue));
        let (seen, next) = (Bits(k.read_write(seen)), Queue::to_fill(k, next));
        k.region("graph::expand_queue", || {
            queue.for_each_target(graph, |target| k.if_then(seen.insert(target), || next.push(target)));
        });
    })
}

/// [`expand_queue`] for long rows: 32 lanes share each node's edges.
///
/// Its default grid is capped, and it strides, so any grid that is not empty gives the same result.
pub fn expand_queue_wide(
    graph: &GraphNames,
    queue: &QueueNames,
    seen: impl Into<Ident>,
    next: &QueueNames,
) -> Program {
    Program::build("expand_queue_wide", WORKGROUP, |k| {
        let (graph, queue) = (Rows::declare(k, graph), Queue::to_read(k, queue));
        let (seen, next) = (Bits(k.read_write(seen)), Queue::to_fill(k, next));
        k.region("graph::expand_queue_wide", || {
            queue.for_each_in_lanes(WIDE, |node, lane, lanes| {
                k.if_then(node.ge(graph.nodes()), || k.continue_loop());
                graph.for_share_of_targets(node, lane, lanes, |target| {
                    k.if_then(seen.insert(target), || next.push(target));
                });
            });
        });
    })
}
