//! A warp's state.

use crate::bits::low_bits;
use crate::cells::Cells;

/// The registers and local memory of a warp that has started.
#[derive(Default)]
pub(super) struct Storage {
    /// Slot by slot, and within a slot lane by lane.
    pub registers: Vec<u64>,
    /// Lane by lane.
    pub local: Cells,
}

#[derive(Default)]
pub(super) struct Warp {
    /// Its place in its block.
    pub number: u8,
    /// Each lane's `%tid`.
    pub threads: [[u32; 3]; 32],
    /// The lanes of the block's widest warp.
    pub stride: usize,
    pub existing: u32,
    /// The lanes that have not exited.
    pub live: u32,
    pub at_barrier: u32,
    /// The lanes that wait at a `.sync` warp operation.
    pub at_collective: u32,
    /// The next instruction of each lane that is not running, or the one that it waits at.
    pub pcs: [u32; 32],
    /// The calls that each lane is in, the outermost first.
    pub calls: [Vec<u32>; 32],
    pub storage: Storage,
    pub started: bool,
    /// The lanes that have stepped aside for the rest of this turn.
    pub resting: u32,
    pub polls: u32,
}

impl Warp {
    /// The warp whose lane 0 is thread number `first` of its block.
    pub fn new(first: u32, [x, y, z]: [u32; 3]) -> Warp {
        let thread = |index: u32| [index % x, index / x % y, index / (x * y)];
        Warp {
            number: (first / 32) as u8,
            threads: std::array::from_fn(|lane| thread(first + lane as u32)),
            stride: (x * y * z).min(32) as usize,
            existing: low_bits(x * y * z - first) as u32,
            ..Warp::default()
        }
    }

    pub fn restart(&mut self, pc: u32) {
        (self.live, self.pcs, self.started, self.polls) = (self.existing, [pc; 32], false, 0);
        self.calls.iter_mut().for_each(Vec::clear);
    }

    /// The lanes that wait for nothing.
    pub fn ready(&self) -> u32 {
        self.live & !self.at_barrier & !self.at_collective
    }
}
