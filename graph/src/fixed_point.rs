//! Rounds over a buffer, until it stops changing.

use twinlane_runtime::{Backend, Buffer, Repeat, Sequence};

use crate::{Error, Solved};

/// Rounds over all nodes mostly settle within so many.
const EXPECTED_ROUNDS: u32 = 8;

/// Runs `setup`, then `rounds`, whose limit is the budget, and gives the words of `state`.
pub(crate) fn settle(
    backend: &dyn Backend,
    setup: Sequence<'_>,
    rounds: Repeat,
    state: &Buffer,
) -> Result<Solved<Vec<u32>>, Error> {
    let mut value = Vec::new();
    let sequence = setup.repeat(rounds.with_expected_rounds(EXPECTED_ROUNDS)).read(state);
    let outcome = backend.run_into(&sequence, &mut [&mut value])?;
    match outcome.is_settled() {
        true => Ok(Solved { value, rounds: outcome.rounds() }),
        false => Err(Error::Budget { budget: outcome.rounds() }),
    }
}
