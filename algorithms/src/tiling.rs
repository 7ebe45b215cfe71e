//! How an input is shared out among workgroups, and the kernels for that.

use std::fmt::Display;
use std::path::Path;

use twinlane_ir::{Program, Reader};

/// The constants of `tile.lane`.
#[derive(Clone, Copy)]
pub struct Tiling {
    pub threads: usize,
    /// The elements for each invocation. An odd number starts their runs in different banks of shared memory.
    pub items: usize,
}

impl Tiling {
    /// A tile of 64-bit numbers fits the 16 KiB of shared memory that every device has.
    pub const SUMS: Self = Self { threads: 128, items: 11 };

    pub fn tiles(self, elements: usize) -> usize {
        elements.div_ceil(self.threads * self.items)
    }

    pub fn grid(self, elements: usize) -> [u32; 3] {
        [self.tiles(elements) as u32, 1, 1]
    }

    /// The kernels of these names in one of this crate's files, with its constants and types replaced.
    pub fn kernels<const N: usize>(
        self,
        text: &str,
        settings: &[(&str, &dyn Display)],
        names: [&str; N],
    ) -> [Program; N] {
        let own: [(&str, &dyn Display); 2] = [("THREADS", &self.threads), ("ITEMS", &self.items)];
        let reader = Reader::new().loader(|_: &Path| Ok(include_str!("tile.lane").to_owned()));
        let reader = own
            .iter()
            .chain(settings)
            .fold(reader, |reader, (name, value)| reader.set(name, value.to_string()));
        let module = reader.parse(&format!("algorithms/{}", names[0]), text);
        let module = module.unwrap_or_else(|error| panic!("a built-in kernel does not parse: {error}"));
        names.map(|name| module.kernel(name).expect("the file has this kernel").clone())
    }
}
