//! Scan, reduction, compaction, histogram and radix sort, as steps of a sequence.
//!
//! Each function allocates its scratch, and gives steps that hold on to it. Nothing runs until they are in a
//! sequence, and they may run any number of times. Use this as `twinlane::algorithms`: only that is kept stable.
//!
//! ```
//! # mod twinlane { pub use twinlane_algorithms as algorithms; pub use twinlane_runtime as prelude; }
//! use twinlane::algorithms::{Order, inclusive_scan, sort};
//! use twinlane::prelude::*;
//!
//! let backend = ReferenceBackend::default();
//! let x = backend.upload(&[3u32, 1, 2])?;
//! let sequence = Sequence::new()
//!     .steps(sort::<u32>(&backend, &x, Order::Ascending)?)
//!     .steps(inclusive_scan::<u32>(&backend, &x, &x)?)
//!     .read(&x);
//! assert_eq!(backend.run(&sequence)?.get::<u32>(0)?, [1, 3, 6]);
//! # Ok::<(), twinlane::algorithms::Error>(())
//! ```

mod compact;
mod error;
mod histogram;
mod lengths;
mod reduce;
mod scan;
mod sort;
mod tiling;

pub use compact::compact;
pub use error::Error;
pub use histogram::{Bin, histogram};
pub use reduce::{Reduction, reduce};
pub use scan::{exclusive_scan, inclusive_scan};
pub use sort::{Key, Order, sort, sort_pairs};
