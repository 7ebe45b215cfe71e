//! What the tests of dominators and of dataflow share.

use std::sync::Mutex;

use twinlane_graph::Graph;
use twinlane_ir::Program;
use twinlane_runtime::{
    Backend, Buffer, Capabilities, Destination, DispatchConfig, Error, Outcome, ReferenceBackend, Sequence,
};

use crate::support::Random;

/// Mostly a chain with jumps, like code, with shuffled numbers. Jumps into loops make it irreducible, and it
/// has self-loops, repeated edges, edges of several kinds and of none, and nodes that nothing leads to.
/// It comes with its nodes in the chain's order.
pub fn flow_graph(nodes: u32, random: &mut Random) -> (Graph, Vec<u32>) {
    let mut chain: Vec<u32> = (0..nodes).collect();
    (1..nodes).for_each(|at| chain.swap(at as usize, random.below(at + 1) as usize));
    let (span, has_gaps) = (2 + random.below(12), random.below(2) == 0);
    let mut edges = Vec::new();
    for at in 0..nodes {
        let mut link =
            |to: u32, kind: u32| edges.push((chain[at as usize], chain[to.min(nodes - 1) as usize], kind));
        if at + 1 < nodes && !(has_gaps && random.below(20) == 0) {
            link(at + 1, if has_gaps && random.below(30) == 0 { 2 } else { 3 });
        }
        match random.below(12) {
            0..3 => link(at + random.below(span), random.below(4)),
            3..5 => link(at.saturating_sub(random.below(span)), random.below(4)),
            5 if random.below(4) == 0 => link(random.below(nodes), random.below(4)),
            6 => link(at + random.below(2), 1),
            _ => {}
        }
    }
    (Graph::from_edges(nodes, edges).unwrap(), chain)
}

/// The reference, as a device whose buffers are small. It notes the size of each.
pub struct SmallDevice {
    reference: ReferenceBackend,
    max_buffer_bytes: u64,
    allocations: Mutex<Vec<usize>>,
}

impl SmallDevice {
    pub fn new(max_buffer_bytes: u64) -> Self {
        Self { reference: ReferenceBackend::default(), max_buffer_bytes, allocations: Mutex::default() }
    }

    /// The sizes allocated since the last call.
    pub fn take_allocations(&self) -> Vec<usize> {
        std::mem::take(&mut self.allocations.lock().unwrap())
    }
}

impl Backend for SmallDevice {
    fn name(&self) -> &str {
        "small"
    }

    fn capabilities(&self) -> Capabilities {
        let mut capabilities = self.reference.capabilities();
        capabilities.max_buffer_bytes = self.max_buffer_bytes;
        capabilities
    }

    fn dispatch(&self, _: &Program, _: &[Vec<u8>], _: &DispatchConfig) -> Result<Vec<Vec<u8>>, Error> {
        panic!("analyses work on resident buffers")
    }

    fn allocate(&self, bytes: usize) -> Result<Buffer, Error> {
        assert!(bytes as u64 <= self.max_buffer_bytes, "{bytes} bytes were asked of the device");
        self.allocations.lock().unwrap().push(bytes);
        self.reference.allocate(bytes)
    }

    fn run(&self, sequence: &Sequence<'_>) -> Result<Outcome, Error> {
        self.reference.run(sequence)
    }

    fn run_into(
        &self,
        sequence: &Sequence<'_>,
        reads: &mut [&mut dyn Destination],
    ) -> Result<Outcome, Error> {
        self.reference.run_into(sequence, reads)
    }
}
