//! Dominators and post-dominators, against recorded answers and petgraph.

use petgraph::algo::dominators::simple_fast;
use petgraph::graph::{DiGraph, NodeIndex};
use twinlane_graph::{Dominators, Error, Graph, Settings};
use twinlane_runtime::{Backend, ReferenceBackend};

use crate::flow_graphs::{SmallDevice, flow_graph};
use crate::support::{Random, SIZES, on_every_backend, read_graph};

fn column(text: &str, column: usize) -> impl Iterator<Item = u32> {
    text.lines().map(move |line| line.split_whitespace().nth(column).unwrap().parse().unwrap())
}

fn recorded(idom: &str) -> Vec<(u32, u32)> {
    column(idom, 0).zip(column(idom, 1)).collect()
}

fn tree(dominators: &Dominators) -> Vec<(u32, u32)> {
    dominators.reached().map(|node| (node, dominators.immediate(node).unwrap())).collect()
}

fn path(nodes: u32) -> Graph {
    Graph::from_edges(nodes, (1..nodes).map(|node| (node - 1, node))).unwrap()
}

/// Checks all that can be asked against petgraph, which starts from one more node that leads to the roots.
#[track_caller]
fn assert_agrees(found: &Dominators, graph: &Graph, roots: &[u32], mask: u32, is_post: bool) {
    let top = graph.node_count();
    let counted = graph.edges().filter(|edge| edge.kind & mask != 0);
    let edges = counted.map(|edge| if is_post { (edge.to, edge.from) } else { (edge.from, edge.to) });
    let from_top = roots.iter().chain([&top]).map(|&root| (top, root));
    let expected = simple_fast(&DiGraph::<(), ()>::from_edges(edges.chain(from_top)), top.into());
    let number = |node: NodeIndex| Some(node.index() as u32).filter(|&node| node != top);

    let reached: Vec<u32> = (0..top).filter(|&node| expected.dominators(node.into()).is_some()).collect();
    assert_eq!(found.reached().collect::<Vec<_>>(), reached);
    let matrix = found.matrix().unwrap();
    assert_eq!([matrix.row_count(), matrix.column_count()], [reached.len() as u32; 2]);
    for node in 0..top {
        let parent = expected.immediate_dominator(node.into()).map(|parent| number(parent).unwrap_or(node));
        assert_eq!(found.immediate(node), parent, "of {node}");
        let mut all: Vec<u32> =
            expected.dominators(node.into()).into_iter().flatten().filter_map(number).collect();
        all.sort_unstable();
        assert_eq!((0..=top).filter(|&a| found.dominates(a, node)).collect::<Vec<_>>(), all, "of {node}");
        if let Ok(row) = reached.binary_search(&node) {
            assert_eq!(matrix.row(row as u32).map(|rank| reached[rank as usize]).collect::<Vec<_>>(), all);
        }
    }
    assert_eq!((found.immediate(top), found.dominates(top, top)), (None, false));
}

#[test]
fn the_sqlite_interpreter_has_its_recorded_dominators() {
    let graph = read_graph("tests/data/sqlite-vdbe.edges");
    on_every_backend(|backend| {
        let found = Dominators::of(backend, &graph, 0, &Settings::default()).unwrap();
        assert_eq!(tree(&found), recorded(include_str!("../data/sqlite-vdbe.idom")));
    });
}

#[test]
fn all_of_sqlite_has_its_recorded_dominators_in_one_batch() {
    let graph = read_graph("tests/data/sqlite-all.edges");
    let functions = include_str!("../data/sqlite-all.functions");
    let entries: Vec<u32> = column(functions, 0).collect();
    let check = |backend: &dyn Backend| {
        let found = Dominators::of_each(backend, &graph, &entries, &Settings::default()).unwrap();
        let trees: Vec<(u32, u32)> = found.iter().flat_map(tree).collect();
        assert!(trees == recorded(include_str!("../data/sqlite-all.idom")));
    };
    on_every_backend(check);

    // One square matrix over all the blocks would take 239 MB.
    let device = SmallDevice::new(1 << 20);
    check(&device);
    let squares: u32 = column(functions, 1).map(|size| 4 * size * size.div_ceil(32)).sum();
    let tables = 4 * (2 * graph.node_count() + graph.edge_count());
    assert!(device.take_allocations().iter().sum::<usize>() < (squares + tables) as usize);
}

#[test]
fn random_graphs_agree_with_petgraph() {
    on_every_backend(|backend| {
        let mut random = Random::new(51);
        for nodes in SIZES {
            for mask in [u32::MAX, 1, 2] {
                let (graph, chain) = flow_graph(nodes, &mut random);
                let settings = Settings::default().with_mask(mask);
                println!("{nodes} nodes, mask {mask}");
                let found = Dominators::of(backend, &graph, chain[0], &settings).unwrap();
                assert_agrees(&found, &graph, &chain[..1], mask, false);

                let mut exits: Vec<u32> = (0..random.below(4)).map(|_| random.below(nodes)).collect();
                exits.extend(chain.last());
                let found = Dominators::post(backend, &graph, &exits, &settings).unwrap();
                assert_agrees(&found, &graph, &exits, mask, true);
            }
        }
    });
}

#[test]
fn functions_of_a_batch_may_overlap() {
    on_every_backend(|backend| {
        let mut random = Random::new(52);
        for nodes in SIZES {
            let (graph, chain) = flow_graph(nodes, &mut random);
            let [first, second] = [chain[0], random.below(nodes)];
            let (entries, settings) = ([first, second, chain[chain.len() - 1], first], Settings::default());
            let found = Dominators::of_each(backend, &graph, &entries, &settings).unwrap();
            assert_eq!(found.len(), 4);
            for (found, entry) in found.iter().zip(entries) {
                assert_agrees(found, &graph, &[entry], u32::MAX, false);
            }

            let exits = [&entries[1..], &[], &entries[2..3]];
            let found = Dominators::post_of_each(backend, &graph, &exits, &settings).unwrap();
            assert_eq!(found.len(), 3);
            for (found, exits) in found.iter().zip(exits) {
                assert_agrees(found, &graph, exits, u32::MAX, true);
            }
        }
    });
}

#[test]
fn small_graphs_have_the_documented_answers() {
    on_every_backend(|backend| {
        let settings = Settings::default();
        // The loop of 1 and 2 has two ways in, 3 leads back to the entry, and 4 is not reached.
        let irreducible =
            Graph::from_edges(5, [(0, 1), (0, 2), (1, 2), (2, 1), (2, 3), (3, 0), (4, 3)]).unwrap();
        let found = Dominators::of(backend, &irreducible, 0, &settings).unwrap();
        assert_eq!(tree(&found), [(0, 0), (1, 0), (2, 0), (3, 2)]);
        assert!(!found.dominates(4, 4) && !found.dominates(0, 4) && !found.dominates(4, 3));

        // 1 may leave by 2 or by 3, and 4 spins for ever.
        let two_exits = Graph::from_edges(5, [(0, 1), (1, 2), (1, 3), (0, 4), (4, 4)]).unwrap();
        let found = Dominators::post(backend, &two_exits, &[2, 3], &settings).unwrap();
        assert_eq!(tree(&found), [(0, 1), (1, 1), (2, 2), (3, 3)]);

        assert!(Dominators::of_each(backend, &path(0), &[], &settings).unwrap().is_empty());
        assert_eq!(tree(&Dominators::post(backend, &path(3), &[], &settings).unwrap()), []);
    });
}

#[test]
fn a_long_path_takes_two_rounds() {
    on_every_backend(|backend| {
        let found = Dominators::of(backend, &path(2000), 0, &Settings::default()).unwrap();
        assert_eq!(tree(&found), (0..2000u32).map(|node| (node, node.saturating_sub(1))).collect::<Vec<_>>());
        assert_eq!(found.rounds(), 2);
    });
}

#[test]
fn a_budget_is_kept_to_the_round() {
    // A two-way path that is entered at both ends: news from one end must go against the order.
    let both_ways = (2..=40).flat_map(|node| [(node - 1, node), (node, node - 1)]);
    let graph = Graph::from_edges(41, both_ways.chain([(0, 1), (0, 40)])).unwrap();
    let within = |backend: &dyn Backend, rounds| {
        Dominators::of(backend, &graph, 0, &Settings::default().with_budget(rounds))
    };
    on_every_backend(|backend| {
        let found = Dominators::of(backend, &graph, 0, &Settings::default()).unwrap();
        assert_eq!(tree(&found), (0..41).map(|node| (node, 0)).collect::<Vec<_>>());
        assert!(matches!(within(backend, 20), Err(Error::Budget { budget: 20, .. })));
        assert!(matches!(within(backend, 0), Err(Error::ZeroBudget)));
    });
    let reference = ReferenceBackend::default();
    let needed = within(&reference, u32::MAX).unwrap().rounds();
    assert!(within(&reference, needed).is_ok());
    assert!(matches!(within(&reference, needed - 1), Err(Error::Budget { .. })));
}

#[test]
fn bad_input_is_refused_before_anything_is_allocated() {
    let (device, settings) = (SmallDevice::new(1 << 20), Settings::default());
    let error = Dominators::of_each(&device, &path(3), &[0, 3], &settings).unwrap_err();
    assert!(matches!(error, Error::NodeOutOfRange { role: "entry", node: 3, nodes: 3, .. }), "{error}");
    let error = Dominators::of(&device, &path(0), 0, &settings).unwrap_err();
    assert!(matches!(error, Error::NodeOutOfRange { role: "entry", node: 0, nodes: 0, .. }), "{error}");
    let error = Dominators::post(&device, &path(3), &[2, u32::MAX], &settings).unwrap_err();
    assert!(matches!(error, Error::NodeOutOfRange { role: "exit", node: u32::MAX, .. }), "{error}");
    let error = Dominators::of_each(&device, &path(3), &[], &settings.with_budget(0)).unwrap_err();
    assert!(matches!(error, Error::ZeroBudget), "{error}");
    assert_eq!(device.take_allocations(), [0usize; 0]);
}

#[test]
fn a_matrix_that_is_too_large_is_refused_before_anything_is_allocated() {
    let refusal = |device: SmallDevice, graph: &Graph, entries: &[u32]| {
        let error = Dominators::of_each(&device, graph, entries, &Settings::default()).unwrap_err();
        assert_eq!(device.take_allocations(), [0usize; 0]);
        let Error::TooLarge { asked, available, .. } = error else { panic!("{error}") };
        assert!([asked, available].iter().all(|size| error.to_string().contains(&size.to_string())));
        (asked, available)
    };
    // 320 nodes have 32 rows each of 1, 2, ... 10 words.
    let bytes = 4 * 32 * 55;
    assert_eq!(refusal(SmallDevice::new(bytes - 1), &path(320), &[0]), (bytes, bytes - 1));
    assert_eq!(refusal(SmallDevice::new(bytes), &path(320), &[0; 100_000]), (2 * bytes, bytes));
    assert_eq!(
        refusal(SmallDevice::new(100), &Graph::from_edges(2, [(0, 1); 26]).unwrap(), &[0]),
        (104, 100)
    );
    let long = path(1 << 19);
    assert_eq!(refusal(SmallDevice::new(u64::MAX), &long, &[0]), (64 * 16_384 * 16_385, (4 << 32) - 4));

    // Only what is reached counts.
    let entry = long.node_count() - 320;
    let found = Dominators::of(&SmallDevice::new(bytes), &long, entry, &Settings::default()).unwrap();
    assert_eq!((found.reached().len(), found.immediate(entry + 319)), (320, Some(entry + 318)));
}
