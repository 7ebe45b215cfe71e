//! Graph and dataflow analyses that run to their fixed point on the device.
//!
//! Build a [`Graph`], upload it once as a [`ResidentGraph`], and ask it questions. Most users reach this as
//! `twinlane::graph`.

mod bit_matrix;
mod closure;
mod csr;
mod dataflow;
mod dominators;
mod error;
mod file;
mod fixed_point;
mod hops;
pub mod kernels;
mod node_set;
mod order;
mod resident;
mod scratch;
mod settings;

pub use bit_matrix::BitMatrix;
pub use closure::UNREACHED;
pub use csr::{Edge, Graph};
pub use dataflow::{Dataflow, Facts, Meet};
pub use dominators::Dominators;
pub use error::Error;
pub use file::{FileError, FileErrorKind, GraphFile};
pub use node_set::NodeSet;
/// The version of petgraph that [`Graph::from_petgraph`] takes.
pub use petgraph;
pub use resident::ResidentGraph;
pub use settings::{Direction, Settings, Solved, Strategy};
