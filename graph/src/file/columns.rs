//! Which column of an edge list holds what.

use super::error::{FileError, Shown};
use super::lines::Line;
use super::number::is_numeric;

const SOURCE_NAMES: [&str; 4] = ["source", "src", "from", "u"];
const TARGET_NAMES: [&str; 6] = ["target", "dst", "dest", "destination", "to", "v"];
const KIND_NAMES: [&str; 4] = ["kind", "kinds", "mask", "type"];

/// The positions of an edge's parts among a line's fields.
pub struct Columns {
    source: usize,
    target: usize,
    kind: Option<usize>,
    /// The most fields of a line.
    count: usize,
    /// Whether tabs divide the header, so that two in a row have an empty cell between them.
    is_tabbed: bool,
}

impl Columns {
    pub const PLAIN: Self = Self { source: 0, target: 1, kind: Some(2), count: 3, is_tabbed: false };

    /// The columns that `line` names, if it is a header: two or more names, and nothing like a number.
    pub fn of_header(line: &Line<'_>) -> Result<Option<Self>, FileError> {
        let is_tabbed = line.data.contains(&b'\t') && !line.data.windows(2).any(|pair| pair == b"\t\t");
        let names: Vec<&[u8]> = line.fields(separator(line, is_tabbed))?.collect();
        let has_number = line.fields(line.separator)?.any(is_numeric);
        if names.len() < 2 || has_number || !line.is_text() {
            return Ok(None);
        }
        let find = |known: &[&str]| names.iter().position(|name| known.contains(&stem(name).as_str()));
        // A third column with another name, such as `weight`, is no mask.
        let (kind, count) = (find(&KIND_NAMES).or((names.len() == 2).then_some(2)), names.len().max(3));
        match (find(&SOURCE_NAMES), find(&TARGET_NAMES)) {
            (Some(source), Some(target)) => Ok(Some(Self { source, target, kind, count, is_tabbed })),
            (None | Some(0), None | Some(1)) if !names[0].is_empty() && matches!(kind, None | Some(2)) => {
                Ok(Some(Self { kind, is_tabbed, ..Self::PLAIN }))
            }
            _ => Err(line.syntax_error(
                line.data,
                "this header leaves the columns unclear; name two of them `source` and `target`",
            )),
        }
    }

    /// The source, the target and the kind. One that the line lacks is empty.
    pub fn pick<'a>(&self, line: &Line<'a>) -> Result<[&'a [u8]; 3], FileError> {
        let mut picked = [line.end(); 3];
        for (column, field) in line.fields(separator(line, self.is_tabbed))?.enumerate() {
            if column == self.source {
                picked[0] = field;
            } else if column == self.target {
                picked[1] = field;
            } else if Some(column) == self.kind {
                picked[2] = field;
            } else if column >= self.count && !field.is_empty() {
                let help = "a line is `source target [kind]`, unless a header names more columns";
                return Err(line.syntax_error(field, format!("{} is a field too many; {help}", Shown(field))));
            }
        }
        Ok(picked)
    }
}

fn separator(line: &Line<'_>, is_tabbed: bool) -> Option<u8> {
    if is_tabbed && line.data.contains(&b'\t') { Some(b'\t') } else { line.separator }
}

/// `FromNodeId` and `from_id` are both `from`.
fn stem(name: &[u8]) -> String {
    let letters = name.iter().filter(|byte| byte.is_ascii_alphanumeric());
    let letters: String = letters.map(|byte| char::from(byte.to_ascii_lowercase())).collect();
    letters.trim_end_matches("id").trim_end_matches("node").to_owned()
}
