//! Launching an entry, and the limits on that.

use std::collections::BTreeSet;

use crate::control::Control;
use crate::entry::Entry;
use crate::error::{Result, fail};
use crate::layout::Space;
use crate::memory::Memory;
use crate::run::run_grid;

/// The most shared memory that any device gives a block, static and dynamic together.
pub const MOST_SHARED_BYTES: u32 = 227 << 10;

impl Entry {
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
        self.run(memory, [grid, block], params, control, None)
    }

    /// Launches it, and gives the line of each instruction that some thread came to, whatever its guard said.
    ///
    /// # Errors
    /// As for [`launch`](Self::launch).
    pub fn trace(
        &self,
        memory: &mut Memory,
        grid: [u32; 3],
        block: [u32; 3],
        params: &[&[u8]],
    ) -> Result<BTreeSet<u32>> {
        let mut lines = BTreeSet::new();
        self.run(memory, [grid, block], params, &mut Control::default(), Some(&mut lines)).map(|()| lines)
    }

    fn run(
        &self,
        memory: &mut Memory,
        [grid, block]: [[u32; 3]; 2],
        params: &[&[u8]],
        control: &mut Control,
        lines: Option<&mut BTreeSet<u32>>,
    ) -> Result<()> {
        self.check_shape(grid, block)?;
        self.check_sizes(params)?;
        let shared = self.static_shared_bytes() + u64::from(control.dynamic_shared_bytes);
        if shared > MOST_SHARED_BYTES.into() {
            fail!(
                Launch,
                "a block needs {shared} bytes of shared memory, and the limit is {MOST_SHARED_BYTES}"
            );
        }
        let outcome = run_grid(self, memory, grid, block, params, control, lines);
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
        let parameter_limit = if self.level.version >= (8, 1) { 32_764 } else { 4096 };
        for (space, limit) in Space::SMALL.into_iter().zip([48 << 10, 512 << 10, 64 << 10, parameter_limit]) {
            let size = self.kernel.layouts[space as usize].declared_size;
            if size > limit {
                fail!(Launch, "`{name}` declares {size} bytes of {space:?} memory, and the limit is {limit}");
            }
        }
        Ok(())
    }
}
