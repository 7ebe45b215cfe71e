//! The lines of one dispatch.

use twinlane_ir::internal::Message;

use crate::printed::Record;

#[derive(Default)]
pub struct Log {
    /// The values of the line at hand. No invocation is paused within one.
    pub shown: Vec<u64>,
    pub records: Vec<Record>,
    /// With those that were dropped.
    pub total: u64,
    /// The first assertion to fail, and where, in a kernel that goes on for the sake of its lines.
    pub failure: Option<(u32, [u32; 3])>,
}

impl Log {
    #[cold]
    pub fn print(&mut self, print: u32, gid: [u32; 3]) {
        if self.total < Message::MAX_LINES.into() {
            self.records.push(Record { print: print as usize, gid, values: self.shown.clone() });
        }
        self.shown.clear();
        self.total += 1;
    }
}
