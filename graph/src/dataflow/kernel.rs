//! One round of a dataflow problem, in place.

use std::sync::LazyLock;

use twinlane_ir::Program;

use super::Meet;

pub(super) fn round(meet: Meet) -> &'static Program {
    static UNION: LazyLock<Program> = LazyLock::new(|| build("dataflow_union", Meet::Union));
    static INTERSECTION: LazyLock<Program> =
        LazyLock::new(|| build("dataflow_intersection", Meet::Intersection));
    match meet {
        Meet::Union => &UNION,
        Meet::Intersection => &INTERSECTION,
    }
}

/// An invocation owns one word of the sets of a run of nodes, and takes those in order. So a round carries
/// facts along a whole run, while neighbouring invocations touch neighbouring words.
///
/// Only the sets that arrive at nodes are kept. A word only gains bits under union and only loses them
/// under intersection, so it does no harm to read one that another invocation is about to change.
fn build(name: &str, meet: Meet) -> Program {
    Program::build(name, [64, 1, 1], |k| {
        let order = k.read::<u32>("order");
        let offsets = k.read::<u32>("offsets");
        let upstream = k.read::<u32>("upstream");
        let kinds = k.read::<u32>("kinds");
        let generated = k.read::<u32>("generated");
        let killed = k.read::<u32>("killed");
        let arriving = k.read_write::<u32>("arriving");
        let changed = k.read_write::<u32>("changed");
        let allow = k.param::<u32>("allow");
        let width = k.param::<u32>("width");
        let run_length = k.param::<u32>("run_length");
        let is_backward = k.param::<u32>("is_backward");
        // What a node with no edge from upstream meets.
        let at_sources = k.param::<u32>("at_sources");
        k.threads((order.len() + run_length - 1) / run_length * width);

        k.region("graph::dataflow_round", || {
            let (first, word) = (k.gid_x() / width * run_length, k.gid_x() % width);
            k.loop_for(first, (first + run_length).min(order.len()), |position| {
                let node = order.load(is_backward.ne(0).select(order.len() - 1 - position, position));
                let at = node * width + word;
                let old = arriving.load(at);
                k.if_then(old.eq(!meet.identity()), || k.continue_loop());

                let (met, if_source) = (k.var(old), k.var(at_sources));
                k.loop_for(offsets.load(node), offsets.load(node + 1), |edge| {
                    k.if_then((kinds.load(edge) & allow).ne(0), || {
                        let from = upstream.load(edge) * width + word;
                        let leaving = generated.load(from) | arriving.load(from) & !killed.load(from);
                        met.set(meet.apply(met.get(), leaving));
                        if_source.set(meet.identity());
                    });
                });

                let new = meet.apply(met.get(), if_source.get());
                k.if_then(new.ne(old), || {
                    arriving.atomic_exchange(at, new);
                    changed.store(0, 1);
                });
            });
        });
    })
}
