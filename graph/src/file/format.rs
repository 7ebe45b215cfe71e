//! The formats of graph files, and their names.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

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

impl Format {
    pub(super) fn of_name(name: &Path) -> Option<Self> {
        let name = name.file_name()?.to_string_lossy().to_ascii_lowercase();
        let (_, extension) = name.trim_end_matches(".gz").rsplit_once('.')?;
        NAMES.iter().find(|(.., extensions)| extensions.contains(&extension)).map(|&(format, ..)| format)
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
