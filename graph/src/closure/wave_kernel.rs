//! The kernels of a search in waves.
//!
//! A queue holds runs of edges rather than nodes. So many invocations expand a long row, a node with
//! no edges costs nothing, and the queue's length measures the next wave's work. That length picks the wave:
//!
//! | The queue | The wave |
//! |---|---|
//! | has overflowed | dense: each unreached node looks for a reached predecessor, which needs no queue |
//! | fits one workgroup | that workgroup goes on from wave to wave, within one launch |
//! | otherwise | sparse: an invocation for each run |

use twinlane_ir::{Array, Builder, Program, Val};

use crate::kernels::parts::{Bits, Word, invocations};

/// The words ahead of a queue's entries: their count, and how many waves have run.
pub const HEADER: u32 = 2;
pub const COUNT: u32 = 0;
pub const WAVES: u32 = 1;
/// The most edges in an entry, which is two words: the first edge, and the one past the last.
pub const RUN: u32 = 8;
pub const WORKGROUP: u32 = 128;
/// Keeps a launch short enough for a desktop's watchdog.
const WAVES_IN_A_LAUNCH: u32 = 4096;

/// What is kept of the nodes that are reached.
#[derive(Clone, Copy)]
pub enum Record {
    Set,
    /// A word for each node: the complement of its depth, so that zero means unreached.
    Depths,
}

/// Takes note of nodes as they are reached, and queues their edges.
#[derive(Clone, Copy)]
struct Frontier<'k> {
    k: &'k Builder,
    record: Record,
    /// Those of both directions.
    offsets: Array<'k, u32>,
    offsets_at: Word<'k>,
    reached: Array<'k, u32>,
    next: Array<'k, u32>,
    capacity: Word<'k>,
    nodes: Word<'k>,
}

impl<'k> Frontier<'k> {
    fn declare(k: &'k Builder, record: Record) -> Self {
        let (offsets, reached, next) = (k.read("offsets"), k.read_write("reached"), k.read_write("next"));
        let (offsets_at, capacity, nodes) = (k.param("offsets_at"), k.param("capacity"), k.param("nodes"));
        Self { k, record, offsets, offsets_at, reached, next, capacity, nodes }
    }

    fn is_unreached(self, node: Word<'k>) -> Val<'k, bool> {
        match self.record {
            Record::Set => !Bits(self.reached).contains(node),
            Record::Depths => self.reached.load(node).eq(0),
        }
    }

    /// With no depths to keep, a node from this very wave serves as well.
    fn can_lead_on(self, node: Word<'k>, wave: Word<'k>) -> Val<'k, bool> {
        match self.record {
            Record::Set => Bits(self.reached).contains(node),
            Record::Depths => self.reached.load(node).gt(!wave),
        }
    }

    fn reach(self, node: Word<'k>, wave: Word<'k>) {
        let is_first = match self.record {
            Record::Set => Bits(self.reached).insert(node),
            Record::Depths => self.is_unreached(node).and(|| self.reached.atomic_max(node, !wave).eq(0)),
        };
        self.k.if_then(is_first, || self.queue_edges(node));
    }

    /// The same for an unreached node that no other invocation can reach in this wave.
    fn reach_own(self, node: Word<'k>, wave: Word<'k>) {
        match self.record {
            Record::Set => Bits(self.reached).add(node),
            Record::Depths => self.reached.store(node, !wave),
        }
        self.queue_edges(node);
    }

    fn queue_edges(self, node: Word<'k>) {
        // Once the queue has overflowed, its count no longer matters.
        self.k.if_then(self.next.load(COUNT).le(self.capacity), || self.append_runs(node));
    }

    fn append_runs(self, node: Word<'k>) {
        let Self { k, offsets, offsets_at, next, capacity, .. } = self;
        let (start, end) = (offsets.load(offsets_at + node), offsets.load(offsets_at + node + 1));
        let runs = ((end - start + (RUN - 1)) / RUN).named("runs");
        k.if_then(runs.ne(0), || {
            let slot = next.atomic_add(COUNT, runs).named("slot");
            let store_runs = || {
                k.loop_for(0, runs, |run| {
                    let (at, first) = (HEADER + 2 * (slot + run), start + run * RUN);
                    next.store(at, first);
                    next.store(at + 1, (first + RUN).min(end));
                });
            };
            // The count sizes the next launch, which will be a dense one.
            let ask_for_more_lanes = || _ = next.atomic_max(COUNT, self.nodes / 4);
            k.if_then_else((slot + runs).le(capacity), store_runs, ask_for_more_lanes);
        });
    }
}

/// The edges of one direction.
#[derive(Clone, Copy)]
struct Edges<'k> {
    k: &'k Builder,
    ends: Array<'k, u32>,
    kinds: Array<'k, u32>,
    allow: Word<'k>,
    all_count: Val<'k, bool>,
}

impl<'k> Edges<'k> {
    fn for_each_end(self, first: Word<'k>, end: Word<'k>, visit: impl FnOnce(Word<'k>)) {
        self.k.loop_for(first, end, |edge| {
            let counts = self.all_count.or(|| (self.kinds.load(edge) & self.allow).ne(0));
            self.k.if_then(counts, || visit(self.ends.load(edge).named("node")));
        });
    }
}

/// Reaches the nodes in `seeds`, at depth 0.
pub fn start(record: Record) -> Program {
    Program::build("start_waves", [WORKGROUP, 1, 1], |k| {
        let (frontier, seeds) = (Frontier::declare(k, record), k.read::<u32>("seeds"));
        k.threads(seeds.len());
        k.region("graph::start_waves", || {
            k.if_then(k.gid_x().lt(seeds.len()), || frontier.reach(seeds.load(k.gid_x()), k.constant(0u32)));
        });
    })
}

/// One wave or more, from `queue` into `next`, on any grid. A wave past the budget is counted but not run.
pub fn wave(record: Record) -> Program {
    Program::build("wave", [WORKGROUP, 1, 1], |k| {
        let (frontier, queue) = (Frontier::declare(k, record), k.read::<u32>("queue"));
        let Frontier { offsets, next, capacity, nodes, .. } = frontier;
        let (allow, all_count) = (k.param("allow"), k.param("all_count"));
        let out = Edges { k, ends: k.read("targets"), kinds: k.read("kinds"), allow, all_count };
        let back = Edges { ends: k.read("sources"), kinds: k.read("source_kinds"), ..out };
        let (back_at, budget) = (k.param::<u32>("source_offsets_at"), k.param::<u32>("budget"));
        let waiting = k.shared::<u32>(1).named("waiting");

        let (count, wave) = (queue.load(COUNT).named("count"), (queue.load(WAVES) + 1).named("wave"));
        k.if_then(k.gid_x().eq(0), || next.store(WAVES, wave));
        k.if_then(wave.gt(budget), || k.return_early());

        let dense = || {
            k.loop_for_step(k.gid_x(), nodes, invocations(k), |node| {
                k.if_then(!frontier.is_unreached(node), || k.continue_loop());
                let is_found = k.var(false).named("is_found");
                back.for_each_end(offsets.load(back_at + node), offsets.load(back_at + node + 1), |source| {
                    k.if_then(frontier.can_lead_on(source, wave), || {
                        is_found.set(true);
                        k.break_loop();
                    });
                });
                k.if_then(is_found.get(), || frontier.reach_own(node, wave));
            });
        };
        let sparse = || {
            k.loop_for_step(k.gid_x(), count, invocations(k), |slot| {
                let [first, end] = entry(queue, slot);
                out.for_each_end(first, end, |node| frontier.reach(node, wave));
            });
        };
        k.if_then_else(
            count.gt(capacity),
            || k.region("graph::dense_wave", dense),
            || k.region("graph::sparse_wave", sparse),
        );

        k.if_then(k.num_workgroups_x().gt(1), || k.return_early());
        k.region("graph::narrow_waves", || {
            let (lane, last) = (k.lid_x(), (wave + WAVES_IN_A_LAUNCH).min(budget));
            k.loop_for(wave + 1, last + 1, |wave| {
                k.barrier();
                let [first, end] = entry(next, lane);
                k.if_then(lane.eq(0), || waiting.store(0, next.load(COUNT)));
                let count = waiting.uniform_load(0).named("count");
                k.if_then(count.eq(0) | count.gt(capacity.min(WORKGROUP)), || k.break_loop());
                k.if_then(lane.eq(0), || {
                    next.store(COUNT, 0);
                    next.store(WAVES, wave);
                });
                k.barrier();
                k.if_then(lane.lt(count), || out.for_each_end(first, end, |node| frontier.reach(node, wave)));
            });
        });
    })
}

fn entry<'k>(queue: Array<'k, u32>, slot: Word<'k>) -> [Word<'k>; 2] {
    [queue.load(HEADER + 2 * slot).named("first"), queue.load(HEADER + 2 * slot + 1).named("end")]
}
