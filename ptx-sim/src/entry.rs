//! A kernel of a module, with what its directives say.

use std::fmt;
use std::sync::Arc;

use crate::isa::Level;
use crate::kernel::Kernel;
use crate::layout::{Space, Variable};

/// A kernel that can be launched.
#[derive(Default)]
pub struct Entry {
    pub(crate) name: String,
    pub(crate) parameter_sizes: Vec<usize>,
    pub(crate) kernel: Kernel,
    /// `.reqntid`.
    pub(crate) required_block: Option<[u32; 3]>,
    /// `.maxntid`.
    pub(crate) largest_block: Option<[u32; 3]>,
    pub(crate) level: Level,
    pub(crate) globals: Arc<[Variable]>,
    pub(crate) source: Arc<str>,
}

impl Entry {
    /// The size in bytes of each `.param`.
    pub fn parameter_sizes(&self) -> &[usize] {
        &self.parameter_sizes
    }

    /// The shared memory that it declares, with the padding before any that a launch adds.
    pub fn static_shared_bytes(&self) -> u64 {
        self.kernel.layouts[Space::Shared as usize].declared_size
    }
}

impl fmt::Debug for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut entry = f.debug_struct("Entry");
        entry
            .field("name", &self.name)
            .field("parameter_sizes", &self.parameter_sizes)
            .finish_non_exhaustive()
    }
}
