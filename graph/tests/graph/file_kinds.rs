//! A file's third column, in every analysis: it drops no edge until there is a mask.

use twinlane_graph::{
    BitMatrix, Dataflow, Direction, Dominators, Error, Graph, GraphFile, Meet, NodeSet, ResidentGraph,
    Settings, Strategy,
};
use twinlane_runtime::Backend;

use crate::support::on_every_backend;

const NODES: u32 = 4;

/// What each analysis finds that node 0 reaches.
fn reached(backend: &dyn Backend, graph: &Graph, settings: &Settings) -> Vec<Result<Vec<u32>, Error>> {
    let resident = ResidentGraph::upload(backend, graph).unwrap();
    let seeds = NodeSet::from_nodes(NODES, [0]).unwrap();
    let closure = |strategy| {
        Ok(resident.reaching(&seeds, &settings.clone().with_strategy(strategy))?.value.iter().collect())
    };
    let by_hops = || {
        let mut found = vec![0];
        for _ in 0..NODES {
            let frontier = NodeSet::from_nodes(NODES, found)?;
            found = [0]
                .into_iter()
                .chain(resident.one_hop(&[frontier], Direction::Forward, settings)?[0].iter())
                .collect();
        }
        Ok(found)
    };
    let by_dataflow = || {
        let (made, killed) =
            (BitMatrix::from_pairs(NODES, 1, [(0, 0)])?, BitMatrix::from_pairs(NODES, 1, [])?);
        let problem = Dataflow::new(Direction::Forward, Meet::Union, &made, &killed);
        let outs = resident.dataflow(&problem, settings)?.value.outs;
        Ok((0..NODES).filter(|&node| outs.row(node).next().is_some()).collect())
    };
    let by_dominators = || {
        let tree = Dominators::of(backend, graph, 0, settings)?;
        Ok((0..NODES).filter(|&node| tree.dominates(0, node)).collect())
    };
    let by_post_dominators = || {
        let tree = Dominators::post(backend, &graph.reversed()?, &[0], settings)?;
        Ok((0..NODES).filter(|&node| tree.dominates(0, node)).collect())
    };
    let strategies = [Strategy::Auto, Strategy::ChangedFlag, Strategy::TwoBuffers, Strategy::QueueWaves];
    let others = [by_hops(), by_dataflow(), by_dominators(), by_post_dominators()];
    strategies.map(closure).into_iter().chain(others).collect()
}

#[test]
fn every_edge_of_a_file_counts_until_there_is_a_mask() {
    let read = |text: &str| GraphFile::read(text.as_bytes()).unwrap().into_graph();
    let (zeros, weights) = (read("0 1 2\n1 2 0\n2 3 2\n"), read("0 1 0.5\n1 2 0\n2 3 -1\n"));
    let built = Graph::from_edges(NODES, zeros.edges()).unwrap();
    let (every, masked) = (Settings::default(), Settings::default().with_mask(u32::MAX));
    on_every_backend(|backend| {
        for (graph, settings, expected) in [
            (&zeros, &every, &[0, 1, 2, 3][..]),
            (&weights, &every, &[0, 1, 2, 3]),
            (&zeros, &masked, &[0, 1]),
            (&built, &every, &[0, 1]),
        ] {
            for (analysis, found) in reached(backend, graph, settings).into_iter().enumerate() {
                assert_eq!(found.unwrap(), expected, "analysis {analysis} of {graph:?}");
            }
        }
        for found in reached(backend, &weights, &masked) {
            assert!(matches!(found, Err(Error::File(_))), "{found:?}");
        }
    });
}
