//! Rounds in place over one large buffer, until it stops changing.

use twinlane_runtime::{Backend, Buffer, Repeat, Sequence, Step};

use crate::{Error, Solved};

/// Sweeps in depth-first order mostly settle within so many rounds.
const EXPECTED_ROUNDS: u32 = 8;

/// Each batch of rounds brings its reads back. Past this size, that costs more than one more wait.
const MOST_BYTES_READ_EARLY: usize = 64 << 10;

/// The most bytes of a buffer of words that the device can hold and a kernel can index.
pub(crate) fn max_bytes(backend: &dyn Backend) -> u64 {
    backend.capabilities().max_buffer_bytes.min(4 * u64::from(u32::MAX))
}

/// Runs `setup`, then `round` until it leaves `changed` clear, and gives the words of `state`.
pub(crate) fn settle(
    backend: &dyn Backend,
    setup: Sequence<'_>,
    round: Step,
    [state, changed]: [&Buffer; 2],
    budget: u32,
) -> Result<Solved<Vec<u32>>, Error> {
    let rounds = setup.repeat(Repeat::until_clear(changed, budget, [round]).expecting(EXPECTED_ROUNDS));
    let is_small = state.len() <= MOST_BYTES_READ_EARLY;
    let mut value = Vec::new();
    let outcome = match is_small {
        true => backend.run_into(&rounds.read(state), &mut [&mut value])?,
        false => backend.run(&rounds)?,
    };
    if !outcome.settled() {
        return Err(Error::Budget { budget });
    }
    if !is_small {
        backend.run_into(&Sequence::new().read(state), &mut [&mut value])?;
    }
    Ok(Solved { value, rounds: outcome.rounds() })
}
