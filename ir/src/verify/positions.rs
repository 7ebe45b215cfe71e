//! Where each step of a program was written, for line information in emitted text.

use rustc_hash::FxHashMap;

use super::traced;
use crate::error::Error;
use crate::index::IndexVec;
use crate::origin::Origin;
use crate::program::Program;
use crate::verified::{Position, Positions, Step, Verified};

/// Like [`verify`](super::verify), and the result has its [`Positions`].
///
/// # Errors
/// If the program is invalid.
pub fn verify_with_positions(program: &Program) -> Result<Verified, Error> {
    let verifier = traced(program)?;
    let (mut files, mut steps, mut open) = (Files::default(), IndexVec::new(), Vec::new());
    for (id, step) in verifier.listing.steps.iter_enumerated() {
        let (statement, origin) = verifier.place_of(id);
        let own = files.position(origin.or(verifier.statements[statement as usize].0.origin()));
        // What ends a block belongs to the statement that began it.
        steps.push(match step {
            Step::Else => open.last().copied().flatten(),
            Step::End | Step::LeaveRegion => open.pop().flatten(),
            _ => own,
        });
        if step.opens_block() || matches!(step, Step::EnterRegion(_)) {
            open.push(own);
        }
    }
    let mut listing = verifier.listing;
    listing.positions = Some(Positions { files: files.names, steps });
    Ok(Verified(listing.into()))
}

#[derive(Default)]
struct Files {
    names: Vec<String>,
    /// Where the lines of each parsed text start, by its address. Two texts may have one name.
    line_starts: FxHashMap<*const u8, Vec<usize>>,
}

impl Files {
    fn position(&mut self, origin: &Origin) -> Option<Position> {
        let (name, line, column) = match origin.span() {
            Some(span) => {
                let (text, start) = (&span.source.text, span.range.start);
                let starts = self.line_starts.entry(text.as_ptr()).or_insert_with(|| line_starts(text));
                let line = starts.partition_point(|&line_start| line_start <= start);
                // In bytes, as debuggers count them.
                (span.source.name.as_str(), line as u32, (start - starts[line - 1] + 1) as u32)
            }
            None => origin.call().map(|call| (call.file(), call.line(), call.column()))?,
        };
        let file = self.names.iter().position(|known| known == name).unwrap_or_else(|| {
            self.names.push(name.to_owned());
            self.names.len() - 1
        });
        Some(Position { file: file as u32, line, column })
    }
}

/// A line ends at a line feed, or at a carriage return that has none after it.
pub fn line_starts(text: &str) -> Vec<usize> {
    let ends = text.match_indices(['\n', '\r']).filter(|&(at, _)| !text[at..].starts_with("\r\n"));
    [0].into_iter().chain(ends.map(|(at, _)| at + 1)).collect()
}
