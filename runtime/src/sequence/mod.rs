//! Work on resident buffers, as the user describes it and as it is checked.

mod builder;
mod check;
mod outcome;
mod step;

pub use builder::Sequence;
pub(crate) use check::{Call, Task, Work};
pub use outcome::{Destination, Outcome, RepeatOutcome};
pub(crate) use outcome::{Destinations, Names, check_destinations, with_new_vectors};
pub(crate) use step::{Code, GridSource, Rounds};
pub use step::{Repeat, Step};
