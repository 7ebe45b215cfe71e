//! Which format a graph file has.

use twinlane_tables::{Place, Reader};

use super::{Format, ReadOptions, adjacency_list, adjacency_matrix, dimacs, dot, matrix_market};
use crate::{FileError, FileErrorKind, Remedy};

/// How files start that are not read, and whose words would pass for the names of nodes.
const FOREIGN: [(&str, &[&str]); 4] = [
    ("XML", &["<?xml", "<graphml", "<gexf", "<!doctype", "<html"]),
    ("JSON", &["{\"", "{\n", "{\r", "[{", "[[", "[\n", "[\r"]),
    ("Pajek", &["*vertices", "*network"]),
    ("GML", &["graph [", "graph\n[", "graph\r\n[", "creator \""]),
];

/// The format that the first lines show, or else the one that the name suggests.
pub(super) fn format_of(head: &[u8], options: &ReadOptions) -> Result<Format, FileError> {
    if dot::starts(head) {
        return Ok(Format::Dot);
    }
    let mut reader = Reader::new(head).map_err(FileError::of_text)?;
    reader.set_comment_marks(b"#%");
    let mut is_adjacency_list = false;
    // The format's own reader reports a bad line.
    while reader.advance().unwrap_or(false) {
        let line = reader.line();
        if matrix_market::banner(&line).is_some() {
            return Ok(Format::MatrixMarket);
        } else if dimacs::is_problem(&line) {
            return Ok(Format::Dimacs);
        } else if !line.is_blank() && !dimacs::is_comment(&line) {
            break;
        }
        is_adjacency_list |= adjacency_list::is_networkx_stamp(&line);
    }
    let starts = |start: &&str| {
        head.trim_ascii_start()
            .get(..start.len())
            .is_some_and(|head| head.eq_ignore_ascii_case(start.as_bytes()))
    };
    match (options.named_format, FOREIGN.iter().find(|(_, signs)| signs.iter().any(starts))) {
        (None | Some(Format::EdgeList), _) if is_adjacency_list => Ok(Format::AdjacencyList),
        (Some(format), _) => Ok(format),
        (None, None) if options.columns.is_none() && adjacency_matrix::starts(head, options)? => {
            Ok(Format::AdjacencyMatrix)
        }
        (None, None) => Ok(Format::EdgeList),
        (None, Some((name, _))) => {
            let message = format!(
                "this looks like {name}, which is not read; save it as an edge list or DOT, or state its format"
            );
            Err(FileError::new(Place::START, FileErrorKind::Unsupported, message).with_remedy(Remedy::Format))
        }
    }
}
