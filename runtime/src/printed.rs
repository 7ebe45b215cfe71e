//! The lines that kernels print. A device gives their values as bits, and they become text here.

use std::fmt;

use twinlane_ir::internal::{Constant, Message, Type, Verified};

/// What lines that nobody takes may come to.
const KEPT_BYTES: usize = 64 << 20;

/// What kernels have printed: launch by launch, and within one by invocation.
///
/// It displays as the lines' texts, and then a note if some were dropped.
#[derive(Clone, Debug, Default)]
pub struct Printed {
    /// The lines that were kept.
    pub lines: Vec<PrintedLine>,
    /// How many more there were.
    pub dropped: u64,
    bytes: usize,
}

/// What one `print` gave in one invocation.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PrintedLine {
    /// The invocation.
    pub gid: [u32; 3],
    /// The text with its values, and no line end.
    pub text: String,
}

/// A line as a device has it.
pub(crate) struct Record {
    /// A position among the program's `print`s.
    pub print: usize,
    pub gid: [u32; 3],
    pub values: Vec<u64>,
}

/// The text of a `print` or an `assert`, cut at the places of its values.
pub(crate) struct Template<'a> {
    pieces: Vec<String>,
    types: &'a [Type],
}

impl<'a> Template<'a> {
    pub fn new(message: &'a Message) -> Self {
        Self { pieces: message.pieces().unwrap_or_default(), types: &message.types }
    }

    pub fn fill(&self, values: &[u64]) -> String {
        let shown = self.types.iter().zip(values).map(|(&ty, &bits)| Constant { ty, bits }.to_string());
        self.pieces
            .iter()
            .zip(shown.chain([String::new()]))
            .map(|(piece, value)| piece.clone() + &value)
            .collect()
    }
}

impl Printed {
    /// Adds a line, or counts it as dropped if 64 MiB are held. This is for a backend of your own.
    pub fn push(&mut self, gid: [u32; 3], text: String) {
        self.push_with(gid, || text);
    }

    fn push_with(&mut self, gid: [u32; 3], text: impl FnOnce() -> String) {
        if self.bytes >= KEPT_BYTES {
            self.dropped += 1;
            return;
        }
        let text = text();
        self.bytes += size_of::<PrintedLine>() + text.len();
        self.lines.push(PrintedLine { gid, text });
    }

    /// Adds the records that were kept of the `total` lines of one launch. Each invocation's are in order.
    pub(crate) fn add_launch(&mut self, program: &Verified, mut records: Vec<Record>, total: u64) {
        self.dropped += total - records.len() as u64;
        records.sort_by_key(|&Record { gid: [x, y, z], .. }| [z, y, x]);
        let templates = Vec::from_iter(program.prints.iter().map(Template::new));
        for Record { print, gid, values } in records {
            self.push_with(gid, || templates[print].fill(&values));
        }
    }
}

impl fmt::Display for Printed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.lines.iter().try_for_each(|line| writeln!(f, "{}", line.text))?;
        match self.dropped {
            0 => Ok(()),
            1 => writeln!(f, "note: 1 more line was printed, and dropped"),
            dropped => writeln!(f, "note: {dropped} more lines were printed, and dropped"),
        }
    }
}
