//! Steps that run round after round.

use crate::{Buffer, Step};

/// Steps that run round after round, with no help from the host.
#[derive(Clone, Debug)]
#[must_use = "a repeat does nothing until it is in a sequence"]
pub struct Repeat {
    pub(super) steps: Vec<Step>,
    pub(super) limit: u32,
    pub(super) expected: Option<u32>,
    pub(super) flag: Option<Buffer>,
    pub(super) swaps: Swaps,
}

impl Repeat {
    /// Runs the steps `rounds` times.
    pub fn times(rounds: u32, steps: impl IntoIterator<Item = Step>) -> Self {
        let steps = steps.into_iter().collect();
        Self { steps, limit: rounds, expected: None, flag: None, swaps: Swaps::default() }
    }

    /// Runs the steps until a round leaves `flag` zero, or `limit` rounds have run.
    ///
    /// The flag is the first `u32` of `flag`, which starts at a multiple of 4 bytes. **The runtime sets
    /// it to zero as each round starts**, and a step raises it to ask for another round. So the first
    /// round always runs, and the round that leaves it zero is counted.
    pub fn until_clear(flag: &Buffer, limit: u32, steps: impl IntoIterator<Item = Step>) -> Self {
        Self { flag: Some(flag.clone()), ..Self::times(limit, steps) }
    }

    /// Says that [`until_clear`](Self::until_clear) usually ends within so many rounds. The host then submits
    /// about that many before it first waits, so fewer are submitted in vain. Results are the same.
    pub fn with_expected_rounds(self, rounds: u32) -> Self {
        Self { expected: Some(rounds), ..self }
    }

    /// Has two whole buffers of one size change places between rounds, with no copy.
    ///
    /// The first round runs as written. In the second, and every other one from there, `a` means `b`
    /// and `b` means `a`: in steps, in the flag and in grids, and for their parts too.
    pub fn swap(mut self, a: &Buffer, b: &Buffer) -> Self {
        self.swaps.0.push([a.clone(), b.clone()]);
        self
    }
}

/// Pairs of buffers that change places.
#[derive(Clone, Debug, Default)]
pub struct Swaps(pub Vec<[Buffer; 2]>);

impl Swaps {
    /// What `buffer` means in a round, counted from 0.
    pub fn in_round(&self, round: u32, buffer: &Buffer) -> Buffer {
        let mut directions = self.0.iter().flat_map(|[a, b]| [(a, b), (b, a)]);
        match directions.find(|(from, _)| round % 2 == 1 && from.shares_memory(buffer)) {
            Some((_, to)) => to.at(buffer.offset(), buffer.len()),
            None => buffer.clone(),
        }
    }
}
