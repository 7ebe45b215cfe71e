//! The DIMACS formats: a line `p problem nodes edges`, and then `a` for each arc or `e` for each edge.

use twinlane_tables::{Line, Place, Reader, Row, Separator, Shown};

use super::contents::Contents;
use super::counts::{Count, StatedNodes};
use super::number::digits;
use crate::{FileError, FileErrorKind};

const DIRECTED: [&str; 4] = ["sp", "max", "min", "asn"];
const UNDIRECTED: [&str; 4] = ["edge", "edges", "col", "mat"];

fn words<'a>(line: &Line<'a>) -> impl Iterator<Item = &'a [u8]> + use<'a> {
    line.data.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

pub fn is_comment(line: &Line<'_>) -> bool {
    words(line)
        .next()
        .is_some_and(|word| word.starts_with(b"c") && !word.get(1).is_some_and(u8::is_ascii_alphanumeric))
}

/// An edge from a node `p` has no such second cell.
pub fn is_problem(line: &Line<'_>) -> bool {
    let [b"p", problem, nodes, edges] = Vec::from_iter(words(line).take(5))[..] else { return false };
    let mut known = DIRECTED.iter().chain(&UNDIRECTED).chain(&["cnf", "tw"]);
    known.any(|name| problem.eq_ignore_ascii_case(name.as_bytes()))
        && digits(nodes).and(digits(edges)).is_some()
}

pub fn read(mut reader: Reader<'_>, contents: &mut Contents) -> Result<(), FileError> {
    reader.set_comment_marks(b"#%");
    let mut counts: Option<[Count; 2]> = None;
    while reader.advance().map_err(FileError::of_text)? {
        if reader.line().is_blank() || is_comment(&reader.line()) {
            continue;
        }
        let row = reader.row(Separator::Blanks).map_err(FileError::of_text)?;
        let fault = match (row.cell(0).bytes, counts) {
            (b"p", None) => {
                counts = Some(take_problem(&row, contents)?);
                continue;
            }
            (tag @ (b"a" | b"e"), Some([nodes, edges])) => {
                if tag == b"a" && contents.edges.len() as u64 == edges.value {
                    return Err(edges.passed(row.cell(0).place(), "arc"));
                }
                contents.is_undirected |= tag == b"e";
                let from = contents.node_from_one(row.cell(1), "the source", nodes)?;
                let to = contents.node_from_one(row.cell(2), "the target", nodes)?;
                let kind = contents.kind(row.cell(3));
                contents.push(row.line.number, from, to, kind)?;
                continue;
            }
            // These describe nodes, or how the graph was made.
            (b"n" | b"v" | b"d" | b"x", Some(_)) => continue,
            (_, None) => "a line such as `p sp NODES ARCS` must come first",
            (_, Some(_)) => "after the one `p` line, each starts with `a`, `e`, `n` or `c`",
        };
        let tag = row.cell(0);
        return Err(FileError::syntax(tag.place(), format!("{} is out of place: {fault}", Shown(tag.bytes))));
    }
    counts.map(drop).ok_or(FileError::syntax(Place::START, "there is no line such as `p sp NODES ARCS`"))
}

/// Gives the counts of nodes and of edges.
fn take_problem(row: &Row<'_>, contents: &mut Contents) -> Result<[Count; 2], FileError> {
    let problem = row.cell(1);
    if !DIRECTED.iter().chain(&UNDIRECTED).any(|name| problem.bytes.eq_ignore_ascii_case(name.as_bytes())) {
        let known = [DIRECTED, UNDIRECTED].concat().join(", ");
        let message = format!("the DIMACS problem {} is not read; these are: {known}", Shown(problem.bytes));
        return Err(FileError::new(problem.place(), FileErrorKind::Unsupported, message));
    }
    let nodes = Count::read(row.cell(2), "the count of nodes")?;
    let edges = Count::read(row.cell(3), "the count of edges")?;
    contents.first_node = 1;
    (contents.stated_nodes, contents.stated_edges) = (Some(StatedNodes::AtLeast(nodes)), Some(edges));
    Ok([nodes, edges])
}
