//! Collectives, in a world of one rank.

use twinlane::prelude::*;

use crate::{bytes, input_and_out, on_every_backend, pattern, run, store_one_more};

const COUNTS: [u32; 12] = [1, 7, 8, 63, 64, 65, 127, 128, 255, 256, 257, 1024];

/// The collectives that copy `input` to `out`.
fn copies(group: CommGroup) -> [Node; 2] {
    [
        Node::AllGather { input: "input".into(), output: "out".into(), group },
        Node::ReduceScatter { input: "input".into(), output: "out".into(), op: CollectiveOp::Sum, group },
    ]
}

/// The collectives that work on `out` in place.
fn in_place(group: CommGroup) -> [Node; 2] {
    [
        Node::AllReduce { buffer: "out".into(), op: CollectiveOp::Sum, group },
        Node::Broadcast { buffer: "out".into(), root: 0, group },
    ]
}

fn program(count: u32, nodes: Vec<Node>) -> Program {
    Program::wrapped(input_and_out(count), [64, 1, 1], nodes)
}

#[test]
fn all_gather_and_reduce_scatter_copy_exactly() {
    on_every_backend(|backend, config| {
        for count in COUNTS {
            for node in copies(CommGroup::WORLD) {
                let (program, input) = (program(count, vec![node]), pattern(count));
                assert_eq!(run(backend, &program, &[&input], config), [input], "{program}");
            }
        }
    });
}

#[test]
fn all_reduce_and_broadcast_after_a_store_change_nothing() {
    on_every_backend(|backend, config| {
        let input = pattern(257);
        let stored: Vec<u32> = input.iter().map(|word| word + 1).collect();
        for node in in_place(CommGroup::WORLD) {
            let program = program(257, vec![store_one_more("out"), node]);
            assert_eq!(run(backend, &program, &[&input], config), [&stored[..]], "{program}");
        }
    });
}

#[test]
fn another_root_or_group_is_refused() {
    on_every_backend(|backend, config| {
        let from_root_1 = Node::Broadcast { buffer: "out".into(), root: 1, group: CommGroup::WORLD };
        let in_group_1 = copies(CommGroup(1)).into_iter().chain(in_place(CommGroup(1)));
        for (node, text) in in_group_1.map(|node| (node, "group 0")).chain([(from_root_1, "root 0")]) {
            let program = program(8, vec![node]);
            let message = backend.dispatch(&program, &[bytes(&[0; 8])], config).unwrap_err().message();
            assert!(message.contains(text), "{message}");
        }
    });
}

#[test]
fn a_gather_sees_what_other_workgroups_have_just_stored() {
    const COUNT: u32 = 4096;
    let mirrored = || Expr::u32(COUNT - 1) - Expr::gid_x();
    let buffers = vec![
        BufferDecl::read("input", 0, DataType::U32).with_count(COUNT),
        BufferDecl::storage("staged", 1, BufferAccess::ReadWrite, DataType::U32).with_count(COUNT),
        BufferDecl::output("gathered", 2, DataType::U32).with_count(COUNT),
        BufferDecl::output("read_back", 3, DataType::U32).with_count(COUNT),
    ];
    let nodes = vec![
        Node::store("staged", mirrored(), Expr::load("input", Expr::gid_x())),
        Node::AllGather { input: "staged".into(), output: "gathered".into(), group: CommGroup::WORLD },
        Node::store("read_back", Expr::gid_x(), Expr::load("gathered", mirrored())),
    ];
    let program = Program::wrapped(buffers, [64, 1, 1], nodes);
    let input = pattern(COUNT);
    let reversed: Vec<u32> = input.iter().rev().copied().collect();
    on_every_backend(|backend, config| {
        let results = run(backend, &program, &[&input, &[0; COUNT as usize]], config);
        assert_eq!(results, [&reversed[..], &reversed, &input]);
    });
}
