//! Reads named graphs, and compares them with edges written as `a>b|b>c`.

use twinlane_graph::{FileError, NamedGraph, ReadOptions};

pub fn options() -> ReadOptions {
    ReadOptions::default()
}

pub fn named(file_name: &str) -> ReadOptions {
    options().with_file_name(file_name)
}

#[track_caller]
pub fn read(text: &str, options: &ReadOptions) -> NamedGraph {
    NamedGraph::read_with(text.as_bytes(), options).unwrap_or_else(|error| panic!("{text:?}: {error}"))
}

pub fn names(graph: &NamedGraph) -> Vec<String> {
    (0..graph.graph().node_count()).map(|node| graph.name(node).unwrap().into_owned()).collect()
}

#[track_caller]
pub fn assert_edges(text: &str, options: &ReadOptions, expected: &str) {
    let graph = read(text, options);
    let (names, edges) = (names(&graph), graph.graph().edges());
    let mut found = Vec::from_iter(
        edges.map(|edge| format!("{}>{}", names[edge.from as usize], names[edge.to as usize])),
    );
    let mut expected = Vec::from_iter(expected.split_terminator('|'));
    found.sort();
    expected.sort();
    assert_eq!(found, expected, "{text:?}");
}

#[track_caller]
pub fn refusal(text: &str, options: &ReadOptions, line: u64, words: &str) -> FileError {
    let error = NamedGraph::read_with(text.as_bytes(), options).expect_err(text);
    assert!(error.line() == line && error.message().contains(words), "{text:?}: {error}");
    error
}
