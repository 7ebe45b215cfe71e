//! A pass for each thing that PTX lacks or does differently.

pub(crate) mod addresses;
pub(crate) mod atomic_sub;
pub(crate) mod fuse;
pub(crate) mod nan_to_integer;
pub(crate) mod predicate_logic;
pub(crate) mod private_arrays;
pub(crate) mod routine_inputs;
pub(crate) mod uniform_loads;
pub(crate) mod unpack;
