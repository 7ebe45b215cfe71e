//! Batches of one-hop queries.

use twinlane_graph::{Direction, Error, Graph, NodeSet, ResidentGraph, Settings};
use twinlane_runtime::Telemetry;

use crate::support::{Random, SIZES, on_backends, on_every_backend};

fn frontiers(random: &mut Random, nodes: u32, sizes: &[u32]) -> Vec<NodeSet> {
    sizes.iter().map(|&size| NodeSet::from_nodes(nodes, random.several(size, nodes)).unwrap()).collect()
}

fn neighbours(graph: &Graph, frontier: &NodeSet, direction: Direction, mask: u32) -> NodeSet {
    let edges = graph.edges().filter(|edge| edge.kind & mask != 0).map(|edge| match direction {
        Direction::Forward => (edge.from, edge.to),
        Direction::Backward => (edge.to, edge.from),
    });
    let ends = edges.filter(|(from, _)| frontier.contains(*from)).map(|(_, to)| to);
    NodeSet::from_nodes(graph.node_count(), ends).unwrap()
}

#[test]
fn each_query_gets_its_own_neighbours_whatever_ran_before() {
    on_every_backend(|backend| {
        let mut random = Random::new(3);
        for (nodes, density) in SIZES.into_iter().flat_map(|nodes| [0, 3, 40].map(|density| (nodes, density)))
        {
            let graph = random.graph(nodes, nodes * density);
            let resident = ResidentGraph::upload(backend, &graph).unwrap();
            let batches: [&[u32]; 5] = [&[2], &[nodes, 0, 1, 9], &[1, 1], &[0], &[]];
            for (sizes, direction) in
                batches.iter().zip([Direction::Forward, Direction::Backward].iter().cycle())
            {
                let batch = frontiers(&mut random, nodes, sizes);
                let expected: Vec<_> =
                    batch.iter().map(|set| neighbours(&graph, set, *direction, 5)).collect();
                assert_eq!(
                    resident.one_hop(&batch, *direction, &Settings::default().with_mask(5)).unwrap(),
                    expected
                );
            }
        }
    });
}

#[test]
fn a_batch_is_one_submission_that_uploads_the_frontiers_and_reuses_its_scratch() {
    on_backends(&["wgpu", "ptx-sim", "cuda"], |backend| {
        let mut random = Random::new(4);
        let resident = ResidentGraph::upload(backend, &random.graph(3200, 9000)).unwrap();
        let batch = frontiers(&mut random, 3200, &[5; 50]);
        let counted = |batch: &[NodeSet]| {
            backend.reset_telemetry();
            resident.one_hop(batch, Direction::Forward, &Settings::default()).unwrap();
            backend.telemetry_snapshot()
        };
        counted(&batch);
        for queries in [50, 40] {
            let later = counted(&batch[..queries]);
            assert_eq!((later.submissions, later.waits, later.launches), (1, 1, 2));
            // On wgpu, the parameters and lengths are an upload too.
            let frontier_bytes = 400 * queries as u64;
            assert!(
                (frontier_bytes..=frontier_bytes + later.param_upload_bytes)
                    .contains(&later.host_upload_bytes)
            );
        }
        assert_eq!(counted(&batch).allocations, 0);
        resident.release_scratch();
        resident.release_scratch();
        assert_eq!(counted(&batch).allocations, 4);
    });
}

#[test]
fn one_bad_frontier_refuses_the_batch() {
    on_every_backend(|backend| {
        let resident = ResidentGraph::upload(backend, &Graph::from_edges(2, [(0, 1)]).unwrap()).unwrap();
        let batch = [NodeSet::from_nodes(2, [0]).unwrap(), NodeSet::new(3)];
        backend.reset_telemetry();
        let result = resident.one_hop(&batch, Direction::Forward, &Settings::default());
        assert!(matches!(result, Err(Error::SetMismatch { set_nodes: 3, nodes: 2, .. })));
        assert_eq!(backend.telemetry_snapshot(), Telemetry::default());
    });
}
