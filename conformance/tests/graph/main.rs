//! The graph kernels and analyses on every backend, against petgraph and recorded answers.

mod closure;
mod dataflow;
mod dominators;
mod file_kinds;
mod flow_graphs;
mod hops;
mod kernels;
mod support;
