//! `.file` and `.loc` lines, which tie instructions to where they were written.

use twinlane_ir::internal::Position;
use twinlane_lower::ascii_path;
use twinlane_lower::module::Globals;

use super::text::Text;

pub(super) fn declare_files(globals: &Globals<'_>, out: &mut String) {
    let files = globals.program.positions.iter().flat_map(|positions| &positions.files);
    out.extend((1..).zip(files).map(|(number, name)| format!(".file {number} \"{}\"\n", ascii_path(name))));
}

/// Keeps one stretch of text marked.
#[derive(Default)]
pub(super) struct Marker {
    /// How much of the text has been seen.
    seen: usize,
    /// What the last `.loc` said.
    said: Option<Option<Position>>,
}

impl Marker {
    /// Says that what was added to `text` since the last call comes from `position`.
    pub fn mark(&mut self, text: &mut Text, position: Option<Position>) {
        if text.len() > self.seen && self.said.replace(position) != Some(position) {
            // Line 0 is the debuggers' word for none.
            let Position { file, line, column } =
                position.unwrap_or(Position { file: 0, line: 0, column: 0 });
            text.insert(self.seen, [format!("    .loc {} {line} {column}\n", file + 1).as_bytes()]);
        }
        self.seen = text.len();
    }
}
