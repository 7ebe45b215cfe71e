//! The formats of graph files, and how each is known.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use twinlane_tables::{Place, Reader};

use super::error::{FileError, FileErrorKind, Remedy};
use super::{ReadOptions, adjacency_list, adjacency_matrix, dimacs, dot, matrix_market};

/// A format of graph files. Each parses from, and displays as, the name given here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// `edge-list`: an edge in each row, as in CSV and the files of SNAP, KONECT, NetworkX and Gephi.
    EdgeList,
    /// `adjacency-list`: a node and its successors in each row.
    AdjacencyList,
    /// `adjacency-matrix`: a square table of weights, with the nodes' names above and beside it.
    AdjacencyMatrix,
    /// `facts`: a Datalog relation, with tabs between its columns and no quoting.
    Facts,
    /// `matrix-market`: a square matrix in the coordinate format.
    MatrixMarket,
    /// `dimacs`: a `p` line, and then `a` or `e` lines.
    Dimacs,
    /// `dot`: the language of Graphviz.
    Dot,
}

/// Each format's name, then the extensions that stand for it.
const NAMES: [(Format, &str, &[&str]); 7] = [
    (Format::EdgeList, "edge-list", &["edgelist", "edges"]),
    (Format::AdjacencyList, "adjacency-list", &["adjlist", "adj"]),
    (Format::AdjacencyMatrix, "adjacency-matrix", &[]),
    (Format::Facts, "facts", &["facts"]),
    (Format::MatrixMarket, "matrix-market", &["mtx"]),
    (Format::Dimacs, "dimacs", &["dimacs"]),
    (Format::Dot, "dot", &["dot", "gv"]),
];

/// How files start that are not read, and whose words would pass for the names of nodes.
const FOREIGN: [(&str, &[&str]); 4] = [
    ("XML", &["<?xml", "<graphml", "<gexf", "<!doctype", "<html"]),
    ("JSON", &["{\"", "{\n", "{\r", "[{", "[[", "[\n", "[\r"]),
    ("Pajek", &["*vertices", "*network"]),
    ("GML", &["graph [", "graph\n[", "graph\r\n[", "creator \""]),
];

impl Format {
    pub(super) fn of_name(name: &Path) -> Option<Self> {
        let name = name.file_name()?.to_string_lossy().to_ascii_lowercase();
        let (_, extension) = name.trim_end_matches(".gz").rsplit_once('.')?;
        NAMES.iter().find(|(.., extensions)| extensions.contains(&extension)).map(|&(format, ..)| format)
    }

    /// The format that the first lines show, or else the one that the name suggests.
    pub(super) fn detect(head: &[u8], options: &ReadOptions) -> Result<Self, FileError> {
        if dot::starts(head) {
            return Ok(Self::Dot);
        }
        let mut reader = Reader::new(head).map_err(FileError::of_text)?;
        reader.set_comment_marks(b"#%");
        let mut is_adjacency_list = false;
        // The format's own reader reports a bad line.
        while reader.advance().unwrap_or(false) {
            let line = reader.line();
            if matrix_market::banner(&line).is_some() {
                return Ok(Self::MatrixMarket);
            } else if dimacs::is_problem(&line) {
                return Ok(Self::Dimacs);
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
            (None | Some(Self::EdgeList), _) if is_adjacency_list => Ok(Self::AdjacencyList),
            (Some(format), _) => Ok(format),
            (None, None) if options.columns.is_none() && adjacency_matrix::starts(head, options)? => {
                Ok(Self::AdjacencyMatrix)
            }
            (None, None) => Ok(Self::EdgeList),
            (None, Some((name, _))) => {
                let message = format!(
                    "this looks like {name}, which is not read; save it as an edge list or DOT, or state its format"
                );
                Err(FileError::new(Place::START, FileErrorKind::Unsupported, message)
                    .with_remedy(Remedy::Format))
            }
        }
    }
}

/// An extension stands for its format too.
impl FromStr for Format {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.to_ascii_lowercase();
        let found = NAMES.iter().find(|(_, name, extensions)| *name == text || extensions.contains(&&*text));
        let names = || NAMES.map(|(_, name, _)| name).join(", ");
        found.map(|&(format, ..)| format).ok_or_else(|| format!("expected one of {}", names()))
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        NAMES.iter().filter(|(format, ..)| format == self).try_for_each(|(_, name, _)| f.write_str(name))
    }
}
