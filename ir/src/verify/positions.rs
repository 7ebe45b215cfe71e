//! Where each step of a program was written, for line information in emitted text.

use rustc_hash::FxHashMap;

use super::state::Verifier;
use crate::effects::Effects;
use crate::index::IndexVec;
use crate::node::Node;
use crate::origin::{Origin, UNKNOWN, line_starts};
use crate::step::Step;
use crate::verified::{Position, Positions};

impl Verifier<'_> {
    pub(super) fn positions(&self) -> Positions {
        let (mut files, mut steps, mut open) = (Files::default(), IndexVec::new(), Vec::new());
        for (id, step) in self.listing.steps.iter_enumerated() {
            let (site, origin) = self.place_of(id);
            let own = files.position(origin.or(site.node.map_or(&UNKNOWN, Node::origin)));
            let effects = step.effects();
            // What ends a block belongs to the statement that began it.
            steps.push(match (effects.intersects(Effects::OPENS), effects.intersects(Effects::CLOSES)) {
                _ if *step == Step::Else => open.last().copied().flatten(),
                (false, true) => open.pop().flatten(),
                (true, false) => {
                    open.push(own);
                    own
                }
                _ => own,
            });
        }
        Positions { files: files.names, steps }
    }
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
                let starts =
                    self.line_starts.entry(text.as_ptr()).or_insert_with(|| line_starts(text).collect());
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
