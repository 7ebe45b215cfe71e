//! Seeing what a program is made of, and changing it.

use twinlane_ir::{
    AssignOp, AtomicKind, BuiltinKind, CollectiveOp, DataType, Expr, ExprKind, LiteralValue, Node, NodeKind,
    OpKind, Program, Rewriter,
};

use crate::support::{cases, kernel};

fn program(body: &str) -> Program {
    kernel(body).parse().unwrap()
}

macro_rules! assert_kinds {
    ($read:expr; $($text:literal => $kind:pat $(if $guard:expr)?,)*) => {$(
        let part = $read($text);
        assert!(matches!(part.kind(), $kind $(if $guard)?), "{}: {:?}", $text, part.kind());
    )*};
}

#[test]
fn each_expression_shows_its_parts() {
    use ExprKind::*;
    let expr = |text: &str| program(&format!("let x = {text};")).body()[0].operands()[0].clone();
    let [i, j] = ["i", "j"].map(Expr::var);
    assert_kinds! { expr;
        "-7" => Literal { value: LiteralValue::Integer(-7), data_type: None, .. },
        "-7i32" => Literal { value: LiteralValue::Integer(-7), data_type: Some(DataType::I32), .. },
        "0.1" => Literal { value: LiteralValue::Float(0.1), data_type: None, .. },
        "1.5f16" => Literal { value: LiteralValue::Float(1.5), data_type: Some(DataType::F16), .. },
        "true" => Literal { value: LiteralValue::Bool(true), data_type: Some(DataType::Bool), .. },
        "`a b`" => Var { name: "a b", .. },
        "gid.y" => Builtin { builtin: BuiltinKind::Gid, axis: Some(1), .. },
        "subgroup_size" => Builtin { builtin: BuiltinKind::SubgroupSize, axis: None, .. },
        "len(a)" => Len { array: "a", .. },
        "i & j" => Op { op: OpKind::BitAnd, operands: [a, b], .. } if [a, b] == [&i, &j],
        "i && j" => Op { op: OpKind::And, .. },
        "-i" => Op { op: OpKind::Neg, operands: [_], .. },
        "fma(i, i, j)" => Op { op: OpKind::Fma, operands: [_, _, _], .. },
        "f32(i)" => Cast { to: DataType::F32, value, .. } if *value == i,
        "bitcast<i32>(i)" => Bitcast { to: DataType::I32, .. },
        "a[i]" => Load { array: "a", index, .. } if *index == i,
        "uniform_load(t[i])" => UniformLoad { array: "t", .. },
        "atomic_cas(s[j], i, j)" => Atomic { op: AtomicKind::Cas, array: "s", values: [a, _], .. } if *a == i,
    }
    assert_eq!(Expr::InvocationId { axis: 1 }.kind(), expr("gid.y").kind());
}

#[test]
fn each_statement_shows_its_parts() {
    use NodeKind::*;
    let [i, j] = ["i", "j"].map(Expr::var);
    assert_kinds! { |text| program(text).body()[0].clone();
        "let x: i64 = i;" => Let { name: "x", data_type: Some(DataType::I64), value, .. } if *value == i,
        "var x = i;" => Var { name: "x", data_type: None, .. },
        "var p: f32[3];" => PrivateArray { name: "p", element: DataType::F32, count: 3, .. },
        "shared t: f32[3];" => SharedArray { name: "t", count: 3, .. },
        "x >>= i;" => Assign { name: "x", op: Some(AssignOp::Shr), .. },
        "a[i] = j;" => Store { array: "a", index, op: None, value, .. } if [index, value] == [&i, &j],
        "if i {} else { break; }" => If { then: [], otherwise: [only], .. } if only.kind() == Break,
        "for x in i..j {}" => For { name: "x", from, to, step: None, .. } if [from, to] == [&i, &j],
        "for x in i..i step j { return; }" => For { step: Some(step), body: [_], .. } if *step == j,
        "while i { continue; }" => While { body: [only], .. } if only.kind() == Continue,
        "barrier();" => Barrier,
        "grid_barrier();" => GridBarrier,
        "atomic_or(s[i], j);" => Atomic { .. },
        "assert(i, \"why\");" => Assert { text: "why", .. },
        "region \"r\" in \"q\" {}" => Region { generator: "r", source_region: Some("q"), body: [], .. },
        "all_gather(a, out);" => AllGather { input: "a", output: "out", .. },
        "reduce_scatter(a, out, max);" => ReduceScatter { input: "a", op: CollectiveOp::Max, .. },
        "all_reduce(s, sum);" => AllReduce { buffer: "s", .. },
        "broadcast(s, 2);" => Broadcast { buffer: "s", root: 2, .. },
    }
}

#[derive(Default)]
struct Log(Vec<String>);

impl Rewriter for Log {
    fn expr(&mut self, expr: Expr) -> Expr {
        self.0.push(expr.to_string());
        expr
    }

    fn node(&mut self, node: Node) -> Vec<Node> {
        self.0.push(node.to_string()[..2].to_owned() + ";");
        vec![node]
    }

    fn enter_block(&mut self, owner: Option<&Node>) {
        self.0.push(owner.map_or("body{", |_| "{").to_owned());
    }

    fn leave_block(&mut self, nodes: Vec<Node>) -> Vec<Node> {
        self.0.push(format!("{}}}", nodes.len()));
        nodes
    }
}

#[test]
fn a_rewriter_meets_each_part_before_its_whole() {
    let mut log = Log::default();
    let _ = program("if -x { xs[i] = j; } else { while y { if z {} } }").rewrite(&mut log);
    assert_eq!(log.0.join(" "), "body{ x -x { i j xs; 1} { y { z { 0} { 0} if; 1} wh; 1} if; 1}");
}

#[test]
fn a_pass_that_changes_nothing_gives_the_same_program() {
    for program in cases().iter().filter_map(|text| text.parse::<Program>().ok()) {
        let rebuilt = program.rewrite_exprs(|expr| expr.map_names(|name| Some(name.into())));
        assert_eq!(rebuilt.rewrite_nodes(|node| vec![node.map_blocks(<[Node]>::to_vec)]), program);
    }
}

#[test]
fn statements_are_dropped_and_spliced_at_any_depth() {
    let before = program("while true { region \"r\" { barrier(); out[0] = 1; break; } } barrier();");
    let after = before.rewrite_nodes(|node| match node.kind() {
        NodeKind::Barrier => vec![],
        NodeKind::Region { body, .. } => body.to_vec(),
        NodeKind::Store { .. } => vec![node.clone(), node.map_names(|_| Some("s".into()))],
        _ => vec![node],
    });
    assert_eq!(after, program("while true { out[0] = 1; s[0] = 1; break; }"));
}

#[test]
fn what_is_kept_keeps_its_place_and_what_is_new_has_the_passs() {
    let before = program("if n > 0 {\n  out[0] = 1 + f[0] * n;\n  out[1] = len(a);\n  out[old] = 1;\n}");
    let line = line!() + 2;
    let after = before.rewrite_exprs(|expr| match expr.kind() {
        ExprKind::Len { .. } => Expr::f32(1.0),
        ExprKind::Var { name: "n", .. } => Expr::gid_x(),
        _ => expr.map_names(|name| (name == "old").then(|| "new".into())),
    });
    let places = after
        .verify()
        .unwrap_err()
        .faults()
        .map(|fault| (fault.line_and_column(), fault.call_site().map(|call| call.line())))
        .collect::<Vec<_>>();
    assert_eq!(places, [(Some((3, 16)), None), (None, Some(line)), (Some((5, 7)), None)]);
}
