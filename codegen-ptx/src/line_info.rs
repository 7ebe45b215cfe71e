//! `.file` and `.loc` lines, which tie instructions to where they were written.

use twinlane_ir::internal::Position;
use twinlane_lower::ascii_path;
use twinlane_lower::ssa::Module;

use crate::text::Text;

pub(crate) fn declare_files(module: &Module<'_>, out: &mut String) {
    let files = module.program.positions.iter().flat_map(|positions| &positions.files);
    out.extend((1..).zip(files).map(|(number, name)| format!(".file {number} \"{}\"\n", ascii_path(name))));
}

/// Keeps one stretch of text marked.
#[derive(Default)]
pub(crate) struct Marker {
    /// How much of the text has been seen.
    seen: usize,
    /// What the last `.loc` said.
    said: Option<Option<Position>>,
}

impl Marker {
    /// Says that what was added to `text` since the last call comes from `position`.
    pub fn mark(&mut self, Text(text): &mut Text, position: Option<Position>) {
        if text.len() > self.seen && self.said.replace(position) != Some(position) {
            // Line 0 is the debuggers' word for none.
            let Position { file, line, column } =
                position.unwrap_or(Position { file: 0, line: 0, column: 0 });
            text.splice(
                self.seen..self.seen,
                format!("    .loc {} {line} {column}\n", file + 1).into_bytes(),
            );
        }
        self.seen = text.len();
    }
}
