//! A pass for each thing that WGSL lacks, or that one of its compilers or drivers gets wrong.

pub(crate) mod coherence;
pub(crate) mod constant_expressions;
pub(crate) mod grid_arguments;
pub(crate) mod library_calls;
pub(crate) mod masked_reads;
pub(crate) mod special_floats;
pub(crate) mod storage_barriers;
pub(crate) mod subgroup_lane;
pub(crate) mod subgroup_width;
