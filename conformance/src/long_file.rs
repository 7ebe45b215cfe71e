//! Reads a `.lane` file no further than it takes to see that its kernel is past a limit.

use std::io::Read;
use std::path::Path;

use twinlane::ir::internal::LaneFile;
use twinlane_tables::{is_utf16, read_all};

use crate::input::{cannot_read, input_name, open};

/// A longer file is looked at here, and again at each doubling.
const BYTES_READ_UNSEEN: usize = 128 << 20;

pub(crate) fn read_within_limits(path: &Path) -> Result<Vec<u8>, String> {
    let (mut input, mut bytes) = (open(path)?, Vec::new());
    loop {
        let wanted = bytes.len().max(BYTES_READ_UNSEEN);
        let read = input.by_ref().take(wanted as u64).read_to_end(&mut bytes);
        if read.map_err(|error| cannot_read(path, &error))? < wanted {
            return Ok(bytes);
        }
        // Only UTF-16 needs a copy. Faults of the encoding are told once the file is whole.
        let narrowed = is_utf16(&bytes).then(|| read_all(&bytes[..]).unwrap_or_default());
        let start = String::from_utf8_lossy(narrowed.as_ref().unwrap_or(&bytes));
        LaneFile::check_start(&input_name(path), &start).map_err(|error| error.to_string())?;
    }
}
