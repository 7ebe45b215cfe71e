//! Times a kernel on a device, and finds and keeps its fastest settings.
//!
//! Depend on `twinlane`, which has this as `twinlane::tune`.

mod agreement;
mod error;
mod settings;
mod timing;
mod tuner;
mod winners;

pub use error::Error;
pub use settings::Settings;
pub use timing::{Timing, measure};
pub use tuner::{Trial, Tuned, Tuner};
