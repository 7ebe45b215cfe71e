//! The builder's spellings, against the text that says the same.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use twinlane_ir::{
    AssignOp, BufferAccess, BufferDecl, CollectiveOp, CommGroup, DataType, Expr, Ident, Node, Program,
};

use crate::support::built;

#[test]
fn a_program_with_each_required_spelling() {
    let i = || Expr::var("i");
    let body = vec![
        Node::let_bind("i", Expr::add(Expr::gid_x(), Expr::InvocationId { axis: 1 })),
        Node::if_then(
            Expr::lt(i(), Expr::u32(8)),
            vec![Node::store(
                "out",
                i(),
                Expr::select(Expr::gt(i(), Expr::var("n")), Expr::load("a", i()), i()),
            )],
        ),
        Node::loop_for(
            String::from("j"),
            Expr::u32(0),
            Expr::bitand(Expr::shl(i(), Expr::u32(1)), Expr::shr(i(), Expr::u32(2))),
            vec![Node::let_bind(
                Ident::from("same"),
                Expr::ne(
                    Expr::eq(Expr::atomic_or("c", i(), i()), Expr::atomic_add("c", i(), i())),
                    Expr::bool(false),
                ),
            )],
        ),
    ];
    let group = CommGroup::WORLD;
    let mut program = Program::wrapped(
        vec![
            BufferDecl::read("a", 0, DataType::U32),
            BufferDecl::output("out", 1, DataType::U32).with_count(8),
            BufferDecl::storage("b", 5, BufferAccess::ReadOnly, DataType::U32).with_count(8),
        ],
        [1, 1, 1],
        vec![
            Node::Region {
                generator: "scan".into(),
                source_region: Some("sort".into()),
                body: Arc::new(body),
            },
            Node::AllGather { input: "a".into(), output: "out".into(), group },
            Node::ReduceScatter { input: "b".into(), output: "c".into(), op: CollectiveOp::Sum, group },
            Node::AllReduce { buffer: "c".into(), op: CollectiveOp::BitXor, group },
            Node::Broadcast { buffer: "c".into(), root: 2, group: CommGroup(1) },
        ],
    )
    .with_param("n", DataType::U32)
    .with_threads(Expr::len("a"));
    program.buffers.push(BufferDecl::storage("c", 3, BufferAccess::ReadWrite, DataType::U32));
    program.workgroup_size = [8, 2, 1];

    let text = r#"kernel main(a: read u32[], out: output u32[8], b: read u32[8] @5, c: read_write u32[], n: u32) workgroup(8, 2) threads(len(a)) {
    region "scan" in "sort" {
        let i = gid.x + gid.y;
        if i < 8u32 {
            out[i] = select(i > n, a[i], i);
        }
        for j in 0u32..i << 1u32 & i >> 2u32 {
            let same = (atomic_or(c[i], i) == atomic_add(c[i], i)) != false;
        }
    }
    all_gather(a, out);
    reduce_scatter(b, c, sum);
    all_reduce(c, xor);
    broadcast(c, 2, group(1));
}
"#;
    program.verify().unwrap();
    assert_eq!(program.to_string(), text);
    let parsed: Program = text.parse().unwrap();
    assert_eq!(parsed, program);
    let state = RandomState::new();
    assert_eq!(state.hash_one(&parsed), state.hash_one(&program));
    assert_ne!(parsed.with_name("other"), program);
}

#[test]
fn rusts_operators() {
    let [a, b] = ["a", "b"].map(|name| move || Expr::var(name));
    let all = (-a() * b() / !a() % b() + a() - (b() - a())) << b() >> a() & b() ^ a() | b();
    assert_eq!(all.to_string(), "-a * b / !a % b + a - (b - a) << b >> a & b ^ a | b");
}

#[test]
fn the_other_statements() {
    let x = || Expr::var("x");
    let rows = [
        (Node::var("x", Expr::i64(-1)), "var x = -1i64;"),
        (Node::private_array("p", DataType::F32, 3), "var p: f32[3];"),
        (Node::shared_array("t", DataType::Bool, 3), "shared t: bool[3];"),
        (Node::assign("x", Expr::cast(DataType::I32, x())), "x = i32(x);"),
        (Node::assign_with("x", AssignOp::Shr, Expr::bitcast(DataType::U32, x())), "x >>= bitcast<u32>(x);"),
        (Node::store_with("out", x(), AssignOp::BitXor, Expr::lid_z()), "out[x] ^= lid.z;"),
        (Node::if_then_else(x(), vec![], vec![Node::return_early()]), "if x {} else { return; }"),
        (
            Node::loop_for_step("i", x(), x(), x(), vec![Node::break_loop()]),
            "for i in x..x step x { break; }",
        ),
        (Node::loop_while(Expr::or(x(), x()), vec![Node::continue_loop()]), "while x || x { continue; }"),
        (Node::atomic(Expr::atomic_cas("out", x(), x(), Expr::wid_y())), "atomic_cas(out[x], x, wid.y);"),
        (Node::assert(Expr::uniform_load("t", x()), "why"), "assert(uniform_load(t[x]), \"why\");"),
        (
            Node::region("r", vec![Node::barrier(), Node::grid_barrier()]),
            "region \"r\" { barrier(); grid_barrier(); }",
        ),
    ];
    let parse =
        |body| format!("kernel main(out: output u32[4]) workgroup(4) {{ {body} }}").parse::<Program>();
    for (node, _) in &rows {
        // Equal to its own text, and to no other row's.
        for (other, text) in &rows {
            assert_eq!(
                built(vec![node.clone()]) == parse(text).unwrap(),
                std::ptr::eq(node, other),
                "{text}"
            );
        }
    }
}

#[test]
fn literals_compare_by_their_bits() {
    assert_ne!(Expr::f32(0.0), Expr::f32(-0.0));
    assert_ne!(Expr::u32(1), Expr::i32(1));
    assert_eq!(Expr::f32(f32::NAN), Expr::f32(f32::from_bits(0xffc0_1234)));
}
