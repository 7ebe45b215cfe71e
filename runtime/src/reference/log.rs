//! The lines of one dispatch.

use twinlane_ir::internal::{Message, Verified};

use crate::Error;
use crate::printed::{Record, Template};

#[derive(Default)]
pub struct Log {
    /// The values of the line or the assertion at hand. No invocation is paused within one.
    pub shown: Vec<u64>,
    pub records: Vec<Record>,
    /// With those that were dropped.
    pub total: u64,
    /// The first assertion to fail.
    pub failure: Option<Failure>,
    /// Whether promises are checked. A device goes on after an assertion, and may break one then.
    pub awaits_breaches: bool,
}

pub struct Failure {
    assertion: u32,
    gid: [u32; 3],
    values: Vec<u64>,
}

impl Failure {
    pub fn error(&self, program: &Verified) -> Error {
        Error::assertion(
            Template::new(&program.assertions[self.assertion as usize]).fill(&self.values),
            self.gid,
        )
    }
}

impl Log {
    #[cold]
    pub fn fail(&mut self, assertion: u32, gid: [u32; 3]) {
        let values = std::mem::take(&mut self.shown);
        self.failure.get_or_insert(Failure { assertion, gid, values });
    }

    #[cold]
    pub fn print(&mut self, print: u32, gid: [u32; 3]) {
        if self.total < Message::MAX_LINES.into() {
            self.records.push(Record { print: print as usize, gid, values: self.shown.clone() });
        }
        self.shown.clear();
        self.total += 1;
    }
}
