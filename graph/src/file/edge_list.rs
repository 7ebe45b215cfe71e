//! Edge lists: `source target [kind]` on each line, with nodes from 0.

use super::Contents;
use super::columns::Columns;
use super::error::{FileError, FileErrorKind, Place, Shown};
use super::lines::Line;
use super::number::{digits, is_numeric, required, whole};
use crate::NodeSet;

/// An edge list, as far as it has been read.
#[derive(Default)]
pub struct EdgeList {
    /// Known from the first line that is no comment.
    columns: Option<Columns>,
    stated: Option<Stated>,
    /// The first node that was past the stated count.
    stray: Option<(u64, Place)>,
}

/// A `# Nodes: N` comment.
#[derive(Clone, Copy)]
struct Stated {
    nodes: u64,
    place: Place,
    /// Whether `Edges:` follows, as in SNAP's files. There, N counts the different numbers in use.
    is_snap: bool,
}

impl EdgeList {
    pub fn has_rows(&self) -> bool {
        self.columns.is_some()
    }

    pub fn take(&mut self, line: &Line<'_>, contents: &mut Contents) -> Result<(), FileError> {
        if line.data.is_empty() {
            return self.take_comment(line);
        }
        let columns = match &self.columns {
            Some(columns) => columns,
            // Excel's hint at the separator.
            None if line.data.starts_with(b"sep=") => return Ok(()),
            None => {
                self.columns = Columns::of_header(line)?;
                if self.columns.is_some() {
                    return Ok(());
                }
                self.columns.insert(Columns::PLAIN)
            }
        };
        let [source, target, kind] = columns.pick(line)?;
        if [source, target].iter().all(|field| !field.is_empty() && !is_numeric(field)) {
            let help =
                "nodes are numbers, and only the first line may be a header; put `#` before any other text";
            return Err(line.syntax_error(source, format!("{} is not a node: {help}", Shown(source))));
        }
        let ends = [
            self.node(line, source, "the source", contents)?,
            self.node(line, target, "the target", contents)?,
        ];
        contents.push(line, ends, read_kind(line, kind, digits(source).is_none())?)
    }

    fn node(
        &mut self,
        line: &Line<'_>,
        field: &[u8],
        role: &str,
        contents: &mut Contents,
    ) -> Result<u32, FileError> {
        let node = required(line, field, role)?;
        if self.stray.is_none() && self.stated.is_some_and(|stated| node >= stated.nodes) {
            self.stray = Some((node, line.place(field)));
        }
        if node >= contents.nodes.into() {
            contents.grow(node.saturating_add(1), line.place(field))?;
        }
        Ok(node as u32)
    }

    fn take_comment(&mut self, line: &Line<'_>) -> Result<(), FileError> {
        let text = line.comment.get(1..).unwrap_or_default().trim_ascii_start();
        let Some(rest) = strip_label(text, "nodes:").map(<[u8]>::trim_ascii_start) else { return Ok(()) };
        // A comma between digits stays in the word, so that `1,000` is refused and not taken for 1.
        let ends_word = |at: &usize| {
            let is_mark = b",;\".".contains(&rest[*at]) && !rest.get(at + 1).is_some_and(u8::is_ascii_digit);
            is_mark || rest[*at].is_ascii_whitespace()
        };
        let (word, rest) = rest.split_at((0..rest.len()).find(ends_word).unwrap_or(rest.len()));
        if !is_numeric(word) {
            return Ok(());
        }
        let (nodes, place) = (required(line, word, "the count of nodes")?, line.place(word));
        if let Some(first) = self.stated.filter(|first| first.nodes != nodes) {
            let message =
                format!("line {} states {} nodes; keep only one count", first.place.line, first.nodes);
            return Err(place.error(FileErrorKind::Inconsistent, message));
        }
        let is_snap = (0..rest.len()).any(|at| strip_label(&rest[at..], "edges:").is_some());
        self.stated = Some(Stated { nodes, place, is_snap });
        Ok(())
    }

    /// Checks the edges against the stated count. Their nodes are known to be within the limit.
    pub fn finish(self, contents: &mut Contents) -> Result<(), FileError> {
        let Some(Stated { nodes, place, is_snap }) = self.stated else { return Ok(()) };
        if nodes >= contents.nodes.into() {
            return contents.grow(nodes, place);
        }
        let ends = contents.edges.iter().flat_map(|&(source, target, _)| [source, target]);
        if is_snap && NodeSet::from_nodes(contents.nodes, ends).is_ok_and(|used| used.len() as u64 == nodes) {
            return Ok(());
        }
        let (node, blamed) = self.stray.unwrap_or((u64::from(contents.nodes) - 1, contents.largest));
        let message = format!(
            "node {node} is out of range: line {} states {nodes} nodes, and they are numbered from 0; \
             mend the edge, or raise or remove that count",
            place.line
        );
        Err(blamed.error(FileErrorKind::Inconsistent, message))
    }
}

fn strip_label<'a>(text: &'a [u8], label: &str) -> Option<&'a [u8]> {
    let (head, rest) = text.split_at_checked(label.len())?;
    head.eq_ignore_ascii_case(label.as_bytes()).then_some(rest)
}

/// A kind with a point is a weight, unless the file writes its nodes as floats too.
fn read_kind(line: &Line<'_>, field: &[u8], has_floats: bool) -> Result<u32, FileError> {
    let kind = match field {
        // NetworkX writes `{}` for an edge with no attributes.
        b"" | b"{}" => Some(1),
        [b'0', b'x' | b'X', hex @ ..] => {
            str::from_utf8(hex).ok().and_then(|hex| u64::from_str_radix(hex, 16).ok())
        }
        _ if has_floats => whole(field),
        _ => digits(field),
    };
    kind.and_then(|kind| kind.try_into().ok()).ok_or_else(|| {
        let help = "which is a mask of bits, from 0 to 4294967295; if this column holds weights or labels, say so in a header: `source target weight`";
        line.syntax_error(field, format!("{} is not a kind, {help}", Shown(field)))
    })
}
