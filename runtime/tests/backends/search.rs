//! The `search` example, on a real graph.

use std::collections::{BTreeMap, VecDeque};

use twinlane::graph::{Graph, GraphFile};
use twinlane::prelude::*;

use crate::example::search;
use crate::on_every_backend;

const EDGES: &str = include_str!("../../../graph/tests/data/sqlite-vdbe.edges");
const DOMINATORS: &str = include_str!("../../../graph/tests/data/sqlite-vdbe.idom");

fn pairs(text: &str) -> Vec<(u32, u32)> {
    let lines = text.lines().filter(|line| !line.starts_with('#'));
    lines
        .map(|line| line.split_once(' ').unwrap())
        .map(|(a, b)| (a.parse().unwrap(), b.parse().unwrap()))
        .collect()
}

/// Each node that node 0 reaches, and its distance, by a plain search on the host.
fn distances(edges: &[(u32, u32)]) -> BTreeMap<u32, usize> {
    let (mut distances, mut queue) = (BTreeMap::from([(0, 0)]), VecDeque::from([0]));
    while let Some(node) = queue.pop_front() {
        let further = distances[&node] + 1;
        for &(_, to) in edges.iter().filter(|(from, _)| *from == node) {
            distances.entry(to).or_insert_with(|| {
                queue.push_back(to);
                further
            });
        }
    }
    distances
}

#[test]
fn each_block_of_sqlites_interpreter_is_found_once_and_at_its_distance() {
    let graph = GraphFile::read(EDGES.as_bytes()).unwrap().into_graph();
    let distances = distances(&pairs(EDGES));
    let reachable: Vec<u32> = BTreeMap::from_iter(pairs(DOMINATORS)).into_keys().collect();
    on_every_backend(|backend, config| {
        let waves = search(backend, config, &graph, 0, 1).unwrap();
        let mut reached = waves.concat();
        reached.sort_unstable();
        assert_eq!(reached, reachable);
        assert_eq!(Some(&(waves.len() - 1)), distances.values().max());
        for (depth, wave) in waves.iter().enumerate() {
            assert!(wave.iter().all(|node| distances[node] == depth), "wave {depth} is {wave:?}");
        }
    });
}

#[test]
fn the_mask_chooses_the_edges() {
    let graph = Graph::from_edges(5, [(1, 2, 2), (0, 1, 1), (2, 3, 6), (3, 0, 1)]).unwrap();
    on_every_backend(|backend, config| {
        let waves = |source, mask| search(backend, config, &graph, source, mask).unwrap();
        assert_eq!(waves(0, 1), [[0], [1]]);
        assert_eq!(waves(0, 3), [[0], [1], [2], [3]]);
        assert_eq!(waves(4, 7), [[4]]);
    });
}

#[test]
fn a_bad_source_is_named() {
    let graph = Graph::from_edges(2, [(0, 1)]).unwrap();
    let error = search(&ReferenceBackend::default(), &DispatchConfig::default(), &graph, 2, 1).unwrap_err();
    assert_eq!(error.to_string(), "there is no node 2: the graph has 2, numbered from 0");
}
