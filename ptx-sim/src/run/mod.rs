//! Runs a launch: `grid` chooses the warp, `turn` the lanes, and `execute` does their instruction.

mod access;
mod budget;
mod call;
mod collective;
mod copies;
mod execute;
mod grid;
mod lanes;
mod machine;
mod matrix;
mod order;
mod turn;
mod warp;

pub(crate) use grid::run_grid;
