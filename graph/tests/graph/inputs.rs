//! Building graphs and sets, and each way in which that is refused.

#[cfg(feature = "petgraph-0_8")]
use twinlane_graph::petgraph::graph::{DiGraph, UnGraph};
use twinlane_graph::{Error, Graph, NodeSet};

#[test]
fn arrays_an_edge_list_and_petgraph_give_one_graph() {
    let edges = [(2, 0, 4), (0, 1, 1), (2, 2, 0), (0, 1, 2)];
    let graph = Graph::from_csr(vec![0, 2, 2, 4], vec![1, 1, 0, 2], vec![1, 2, 4, 0]).unwrap();
    assert_eq!(Graph::from_edges(3, edges).unwrap(), graph);
    #[cfg(feature = "petgraph-0_8")]
    assert_eq!(
        Graph::from_petgraph(&DiGraph::<(), u32>::from_edges(edges), |edge| *edge.weight()).unwrap(),
        graph
    );
    let reversed = Graph::from_csr(vec![0, 1, 3, 4], vec![2, 0, 0, 2], vec![4, 1, 2, 0]).unwrap();
    assert_eq!(graph.reversed().unwrap(), reversed);
    assert_eq!(graph.edges_from(3).chain(graph.edges_from(u32::MAX)).count(), 0);
}

#[test]
#[cfg(feature = "petgraph-0_8")]
fn an_undirected_edge_goes_both_ways() {
    let graph = Graph::from_petgraph(&UnGraph::<(), ()>::from_edges([(0, 1), (1, 1)]), |_| 1).unwrap();
    assert_eq!(graph, Graph::from_edges(2, [(0, 1), (1, 0), (1, 1)]).unwrap());
}

#[test]
fn a_set_is_its_words() {
    let mut set = NodeSet::from_nodes(65, [64, 0, 31, 32, 0]).unwrap();
    assert_eq!(set, NodeSet::from_words(65, vec![0x8000_0001, 1, 1]).unwrap());
    assert_eq!((Vec::from_iter(set.iter()), set.len()), (vec![0, 31, 32, 64], 4));
    assert_eq!(
        [set.insert(1).unwrap(), set.insert(1).unwrap(), set.contains(u32::MAX)],
        [true, false, false]
    );
    assert_eq!(NodeSet::from_words(32, vec![u32::MAX]).unwrap().len(), 32);
}

#[test]
fn each_fault_is_named() {
    let csr = |offsets: &[u32], targets: &[u32], kinds| {
        Graph::from_csr(offsets.to_vec(), targets.to_vec(), vec![1; kinds]).map(drop)
    };
    let cases: [(Result<(), Error>, &str); 11] = [
        (csr(&[0, 2, 1, 2], &[0, 0], 2), "the offsets fall from 2 to 1 at node 1"),
        (csr(&[], &[], 0), "but there are none"),
        (
            csr(&[1, 1], &[0], 1),
            "start with 0 and end with 1, the number of targets, but they run from 1 to 1",
        ),
        (csr(&[0, 3], &[0], 1), "they run from 0 to 3"),
        (csr(&[0, 1], &[0], 2), "2 kinds for 1 targets"),
        (csr(&[0, 1, 2], &[0, 2], 2), "edge 1 goes from 1 to 2, but the graph has the nodes 0 to 1"),
        (Graph::from_edges(0, [(0, 0)]).map(drop), "the graph has no nodes"),
        (Graph::from_edges(u32::MAX, [(0, 0)]).map(drop), "too many nodes: 4294967295"),
        (NodeSet::from_nodes(5, [5]).map(drop), "the node 5 is out of range"),
        (NodeSet::from_words(33, vec![0]).map(drop), "a bitset for 33 nodes has 2 words, not 1"),
        (NodeSet::from_words(33, vec![0, 0b101]).map(drop), "bit 34 is set in a bitset for 33 nodes"),
    ];
    for (result, expected) in cases {
        let message = result.unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}
