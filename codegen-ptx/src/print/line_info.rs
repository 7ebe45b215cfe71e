//! `.file` and `.loc` lines, which tie instructions to where they were written.

use twinlane_ir::internal::Position;
use twinlane_lower::ascii_path;
use twinlane_lower::module::Globals;

use super::text::Text;

/// Declares a kernel's files after the `earlier` ones of the text, and gives how many they are.
pub(super) fn declare_files(globals: &Globals<'_>, earlier: u32, out: &mut String) -> u32 {
    let files = globals.program.positions.as_ref().map_or(&[][..], |positions| &positions.files);
    for (number, name) in (earlier + 1..).zip(files) {
        out.push_str(&format!(".file {number} \"{}\"\n", ascii_path(name)));
    }
    files.len() as u32
}

/// Keeps one stretch of text marked.
pub(super) struct Marker {
    /// How many files of the text come before this kernel's.
    earlier_files: u32,
    /// How much of the text has been seen.
    seen: usize,
    /// What the last `.loc` said.
    said: Option<Option<Position>>,
}

impl Marker {
    pub fn new(earlier_files: u32) -> Self {
        Self { earlier_files, seen: 0, said: None }
    }

    /// Says that what was added to `text` since the last call comes from `position`.
    pub fn mark(&mut self, text: &mut Text, position: Option<Position>) {
        if text.len() > self.seen && self.said.replace(position) != Some(position) {
            // Line 0 is the debuggers' word for none.
            let Position { file, line, column } =
                position.unwrap_or(Position { file: 0, line: 0, column: 0 });
            let file = self.earlier_files + file + 1;
            text.insert(self.seen, [format!("    .loc {file} {line} {column}\n").as_bytes()]);
        }
        self.seen = text.len();
    }
}
