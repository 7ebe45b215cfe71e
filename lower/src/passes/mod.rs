//! The passes that all targets share. Each takes time close to linear in a function's length.

pub(crate) mod coarsen;
mod counts;
pub(crate) mod dead_code;
pub(crate) mod divisors;
pub(crate) mod drop_flags;
pub(crate) mod expand;
pub(crate) mod fold_grid;
pub(crate) mod groups;
pub(crate) mod hoist;
pub(crate) mod host_values;
pub(crate) mod idle_launches;
mod invariant;
pub(crate) mod join_launches;
pub(crate) mod link_math;
mod paths;
pub(crate) mod routine_inputs;
pub(crate) mod share_addresses;
pub(crate) mod share_checks;
pub(crate) mod simplify;
pub(crate) mod skip_shared_zeroing;
pub(crate) mod skip_zeroing;
pub(crate) mod split_loops;
mod sum;
pub(crate) mod tiles;
pub(crate) mod unroll;
pub(crate) mod vectors;
pub(crate) mod zero_shared;
