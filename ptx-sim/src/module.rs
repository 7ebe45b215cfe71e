//! A parsed module, its entries, and the limits on launching one.

use std::fmt;
use std::sync::Arc;

use crate::control::Control;
use crate::error::{Result, fail};
use crate::kernel::Kernel;
use crate::layout::{Space, Variable};
use crate::memory::Memory;

/// PTX text, checked and decoded.
#[derive(Debug)]
pub struct Module {
    entries: Vec<Entry>,
}

impl Module {
    /// Parses and checks all of `source`.
    pub fn parse(source: &str) -> Result<Module> {
        crate::parse::entries(source).map(|entries| Module { entries })
    }

    /// The `.entry` of this name.
    pub fn entry(&self, name: &str) -> Result<&Entry> {
        match self.entries.iter().find(|entry| entry.name == name) {
            Some(entry) => Ok(entry),
            None => {
                let names: Vec<_> = self.entries.iter().map(|entry| &entry.name).collect();
                fail!(Undeclared, "the module has no entry `{name}`, only {names:?}")
            }
        }
    }
}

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
    pub(crate) version: (u32, u32),
    pub(crate) globals: Arc<[Variable]>,
    pub(crate) source: Arc<str>,
}

impl Entry {
    /// The size in bytes of each `.param`.
    pub fn parameter_sizes(&self) -> &[usize] {
        &self.parameter_sizes
    }

    /// Runs `grid` blocks of `block` threads, with one slice of little-endian bytes for each `.param`.
    ///
    /// A launch that is refused changes nothing. One that faults keeps what it had written, as on a device.
    pub fn launch(
        &self,
        memory: &mut Memory,
        grid: [u32; 3],
        block: [u32; 3],
        params: &[&[u8]],
    ) -> Result<()> {
        self.launch_with(memory, grid, block, params, &mut Control::default())
    }

    /// As [`launch`](Self::launch), in the order that `control` gives. It takes the steps used from there.
    pub fn launch_with(
        &self,
        memory: &mut Memory,
        grid: [u32; 3],
        block: [u32; 3],
        params: &[&[u8]],
        control: &mut Control,
    ) -> Result<()> {
        self.check_shape(grid, block)?;
        self.check_sizes(params)?;
        let outcome = crate::run::grid(self, memory, grid, block, params, control);
        memory.clear_marks();
        outcome
    }

    fn check_shape(&self, grid: [u32; 3], block: [u32; 3]) -> Result<()> {
        let limits = [("grid", grid, [i32::MAX as u32, 65_535, 65_535]), ("block", block, [1024, 1024, 64])];
        for (what, size, limit) in limits {
            if (0..3).any(|axis| !(1..=limit[axis]).contains(&size[axis])) {
                fail!(Launch, "a {what} of {size:?} is not between [1, 1, 1] and {limit:?}");
            }
        }
        let threads = |size: [u32; 3]| size.into_iter().fold(1, u32::saturating_mul);
        let most = self.largest_block.map_or(1024, threads).min(1024);
        if threads(block) > most {
            fail!(
                Launch,
                "a block of {block:?} has more than the {most} threads that `{}` allows",
                self.name
            );
        }
        if let Some(required) = self.required_block.filter(|required| *required != block) {
            fail!(Launch, "`{}` requires a block of {required:?}, not {block:?}", self.name);
        }
        Ok(())
    }

    fn check_sizes(&self, params: &[&[u8]]) -> Result<()> {
        let (name, wanted) = (&self.name, &self.parameter_sizes);
        let given: Vec<usize> = params.iter().map(|bytes| bytes.len()).collect();
        if given != *wanted {
            fail!(Launch, "`{name}` takes parameters of {wanted:?} bytes, not {given:?}");
        }
        let parameter_limit = if self.version >= (8, 1) { 32_764 } else { 4096 };
        for (space, limit) in Space::SMALL.into_iter().zip([48 << 10, 512 << 10, 64 << 10, parameter_limit]) {
            let size = self.kernel.layouts[space as usize].declared_size;
            if size > limit {
                fail!(Launch, "`{name}` declares {size} bytes of {space:?} memory, and the limit is {limit}");
            }
        }
        Ok(())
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
