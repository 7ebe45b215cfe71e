//! Kernels that make one round over all nodes. Each stores 1 in `changed[0]` if another round is due.

use twinlane_ir::{Ident, Program};

use super::parts::{Bits, GraphNames, Rows, WORKGROUP, bit};

/// Adds to the bitset `set` the targets of its members, in place, and raises `changed` if one is new.
///
/// A node that is added may or may not be expanded in the same launch, so it makes one hop or more.
pub fn forward_step(graph: &GraphNames, set: impl Into<Ident>, changed: impl Into<Ident>) -> Program {
    Program::build("forward_step", WORKGROUP, |k| {
        let graph = Rows::declare(k, graph);
        let (set, changed) = (Bits(k.read_write(set)), k.read_write::<u32>(changed));
        k.threads(graph.nodes());
        k.region("graph::forward_step", || {
            let node = k.gid_x();
            k.if_then(node.lt(graph.nodes()) & set.contains(node), || {
                graph.for_each_target(node, |target| k.if_then(set.insert(target), || changed.store(0, 1)));
            });
        });
    })
}

/// Adds to the bitset `set` the nodes that have a target in it, in place, and raises `changed` if one is new.
///
/// It takes the same graph as [`forward_step`], not its reverse, and likewise makes one hop or more.
pub fn backward_step(graph: &GraphNames, set: impl Into<Ident>, changed: impl Into<Ident>) -> Program {
    Program::build("backward_step", WORKGROUP, |k| {
        let graph = Rows::declare(k, graph);
        let (set, changed) = (Bits(k.read_write(set)), k.read_write::<u32>(changed));
        k.threads(graph.nodes());
        k.region("graph::backward_step", || {
            let node = k.gid_x();
            k.if_then(node.lt(graph.nodes()) & !set.contains(node), || {
                graph.for_each_target(node, |target| {
                    k.if_then(set.contains(target), || {
                        set.add(node);
                        changed.store(0, 1);
                        k.break_loop();
                    });
                });
            });
        });
    })
}

/// Just one hop: adds to the bitset `into` the members of `from` and their targets, and raises `changed`
/// if a target is not in `from`.
pub fn step_into(
    graph: &GraphNames,
    from: impl Into<Ident>,
    into: impl Into<Ident>,
    changed: impl Into<Ident>,
) -> Program {
    Program::build("step_into", WORKGROUP, |k| {
        let graph = Rows::declare(k, graph);
        let (from, into) = (Bits(k.read(from)), Bits(k.read_write(into)));
        let changed = k.read_write::<u32>(changed);
        k.threads(graph.nodes());
        k.region("graph::step_into", || {
            let node = k.gid_x();
            k.if_then(node.lt(graph.nodes()) & from.contains(node), || {
                k.if_then(!into.contains(node), || into.add(node));
                graph.for_each_target(node, |target| {
                    k.if_then(!from.contains(target), || {
                        into.add(target);
                        changed.store(0, 1);
                    });
                });
            });
        });
    })
}

/// One round of dominators, from the bit matrix `current` into `next`. `predecessors` is the reversed
/// graph, and `entry` names a `u32` parameter.
///
/// A row has a bit for each node, in whole words. The entry's becomes the entry alone. Any other becomes
/// its own node, and what it shares with the rows of all its predecessors. `changed` is raised if the
/// matrices differ. Start with every row full.
pub fn dominator_step(
    predecessors: &GraphNames,
    current: impl Into<Ident>,
    next: impl Into<Ident>,
    changed: impl Into<Ident>,
    entry: impl Into<Ident>,
) -> Program {
    Program::build("dominator_step", WORKGROUP, |k| {
        let predecessors = Rows::declare(k, predecessors);
        let (current, next) = (k.read::<u32>(current), k.read_write::<u32>(next));
        let (changed, entry) = (k.read_write::<u32>(changed), k.param::<u32>(entry));
        k.threads(current.len());
        k.region("graph::dominator_step", || {
            let (at, words) = (k.gid_x(), ((predecessors.nodes() + 31) / 32).named("words"));
            let (node, word) = ((at / words).named("node"), (at % words).named("word"));
            k.if_then(at.lt(current.len()) & node.lt(predecessors.nodes()), || {
                let old = current.load(at).named("old");
                let meet = k.var(node.eq(entry).select(0, old)).named("meet");
                predecessors
                    .for_each_target(node, |from| meet.set(meet.get() & current.load(from * words + word)));
                let new = (meet.get() | word.eq(node >> 5).select(bit(node), 0)).named("new");
                next.store(at, new);
                k.if_then(new.ne(old), || changed.store(0, 1));
            });
        });
    })
}
