//! Graph and dataflow analyses that run to their fixed point on the device.
//!
//! Build a [`Graph`], upload it once as a [`ResidentGraph`], and ask it questions. Most users reach this as
//! `twinlane::graph`.

mod csr;
mod error;
mod file;
mod node_set;
mod resident;
mod scratch;
mod settings;

pub use csr::{Edge, Graph};
pub use error::Error;
pub use file::{FileError, FileErrorKind, GraphFile};
pub use node_set::NodeSet;
/// The version of petgraph that [`Graph::from_petgraph`] takes.
pub use petgraph;
pub use resident::ResidentGraph;
pub use settings::{Direction, Settings, Solved, Strategy};
