//! The names of nodes in options. What an answer prints, an option takes.

use twinlane::graph::NamedGraph;
use twinlane_tables::{Reader, Separator};

/// The node with this name as it stands, or else as an answer would quote it.
pub fn node(graph: &NamedGraph, name: &str) -> Option<u32> {
    let find = |name: &str| graph.node(name).or_else(|| graph.node(&unescaped(name)?));
    find(name).or_else(|| match &listed(name)[..] {
        [unquoted] => find(unquoted),
        _ => None,
    })
}

/// The one node that `list` names, commas and all, or else the nodes between its commas. The error is a
/// name that no node has.
pub fn nodes(graph: &NamedGraph, list: &str) -> Result<Vec<u32>, String> {
    match node(graph, list) {
        Some(node) => Ok(vec![node]),
        None => listed(list).into_iter().map(|name| node(graph, &name).ok_or(name)).collect(),
    }
}

/// Every name that `list` may stand for.
pub fn candidates(list: &str) -> Vec<String> {
    [vec![list.to_owned()], listed(list)].concat()
}

/// The cells of `list` as a row of CSV, or just itself if it is none.
fn listed(list: &str) -> Vec<String> {
    let cells = || {
        let mut reader = Reader::new(list.as_bytes()).ok()?;
        reader.advance().ok()?;
        let row = reader.row(Separator::COMMA).ok()?;
        let cells: Vec<_> =
            row.cells().map(|cell| cell.text().map(str::to_owned).ok()).collect::<Option<_>>()?;
        (!cells.is_empty() && !reader.advance().ok()?).then_some(cells)
    };
    cells().unwrap_or_else(|| vec![list.to_owned()])
}

fn unescaped(name: &str) -> Option<String> {
    serde_json::from_str(name).ok()
}
