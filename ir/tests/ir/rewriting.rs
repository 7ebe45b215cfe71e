//! Seeing what a program is made of, and changing it.

use twinlane_ir::{
    AssignOp, AtomicKind, BuiltinKind, CollectiveOp, DataType, ErrorKind, Expr, ExprKind, Function,
    LiteralValue, Node, NodeKind, OpKind, Program, Rewriter, Unroll,
};

use crate::support::{built, cases, kernel};

fn program(body: &str) -> Program {
    format!("fn same<T>(x: T) -> T {{ return x; }} {}", kernel(body)).parse().unwrap()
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
        "num_subgroups" => Builtin { builtin: BuiltinKind::NumSubgroups, .. },
        "u32x2(i, j)" => Vector { data_type: DataType::U32x2, parts: [_, b], .. } if *b == j,
        "f32x4(i)" => Cast { to: DataType::F32x4, .. },
        "bitcast<f16x2>(i)" => Bitcast { to: DataType::F16x2, .. },
        "i.z" => Part { vector, part: 2, .. } if *vector == i,
        "load4(a, i)" => LoadRun { array: "a", lanes: 4, index, .. } if *index == i,
        "t[i][j]" => Load { index, .. } if matches!(index.kind(), Indices { indices: [_, b], .. } if *b == j),
        "if true { i } else { j }" => If { then, otherwise, .. } if [then, otherwise] == [&i, &j],
        "same<u32>(i)" => Call { function, types: [DataType::U32], arguments: [_], .. } if function.name() == "same",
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
        "shared t: u8[3][4];" => SharedArray { count: 3, inner: [4], .. },
        "const T: u8[2] = [7, 9];" => Table { name: "T", table, .. } if table.bytes() == [7, 9],
        "x.y += i;" => AssignPart { name: "x", part: 1, op: Some(AssignOp::Add), .. },
        "a[i].w = j;" => StorePart { array: "a", part: 3, op: None, value, .. } if *value == j,
        "store2(a, i, j);" => StoreRun { array: "a", lanes: 2, index, .. } if *index == i,
        "unroll(2) for x in i..j {}" => For { unroll: Some(Unroll::By(2)), .. },
        "return i;" => ReturnValue { value, .. } if *value == i,
        "same(i);" => Call { types: [], arguments: [a], .. } if *a == i,
        "assert(i, \"{}\", j);" => Assert { values: [a], .. } if *a == j,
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

/// Each function calls the one before it twice, and the first is `x + first`.
fn chain(length: usize, first: &str) -> Program {
    let links =
        (1..length).map(|n| format!("fn f{n}(x: u32) -> u32 {{ return f{0}(x) ^ f{0}(x + 2); }}", n - 1));
    let kernel = kernel(&format!("out[0] = f{}(n);", length - 1));
    format!("fn f0(x: u32) -> u32 {{ return x + {first}; }} {} {kernel}", links.collect::<String>())
        .parse()
        .unwrap()
}

#[test]
fn a_pass_goes_into_each_function_once() {
    let mut ones = 0;
    let after = chain(30, "1u32").rewrite_exprs(|expr| {
        ones += usize::from(expr == Expr::u32(1));
        if expr == Expr::u32(1) { Expr::u32(5) } else { expr }
    });
    assert_eq!((ones, after.functions().len()), (1, 30));
    assert_eq!(after, chain(30, "5u32"));
    assert_ne!(after, chain(30, "1u32"));
}

/// Keeps out of `f1`, and has `f2` give its argument.
#[derive(Default)]
struct Selective(Vec<String>);

impl Rewriter for Selective {
    fn enter_function(&mut self, function: &Function) -> bool {
        self.0.push(function.name().to_owned());
        function.name() != "f1"
    }

    fn leave_function(&mut self, function: Function) -> Function {
        self.0.push("end".to_owned());
        if function.name() == "f2" {
            function.with_body(vec![Node::return_value(Expr::var("x"))])
        } else {
            function
        }
    }
}

#[test]
fn callees_come_first_and_a_pass_may_keep_out_of_one_or_replace_it() {
    let (before, mut pass) = (chain(4, "1"), Selective::default());
    let after = before.rewrite(&mut pass);
    assert_eq!(pass.0.join(" "), "f0 end f1 f2 end f3 end");
    assert!(after.functions().into_iter().map(Function::name).eq(["f2", "f3"]));
    assert_eq!(before.functions()[3].rewrite(&mut pass), *after.functions()[1]);
}

#[test]
fn every_operation_is_rebuilt_from_its_view() {
    for program in cases().iter().filter_map(|text| text.parse::<Program>().ok()) {
        let rebuilt = program.rewrite_exprs(|expr| match expr.kind() {
            ExprKind::Op { op, operands, .. } => Expr::op(op, operands.to_vec()).unwrap(),
            ExprKind::Atomic { op, array, index, values, .. } => {
                Expr::atomic(op, array, index.clone(), values.to_vec()).unwrap()
            }
            _ => expr,
        });
        assert_eq!(rebuilt, program);
    }
    let (error, line) = (Expr::op(OpKind::Fma, vec![Expr::u32(1); 70]).unwrap_err(), line!());
    assert_eq!(
        (error.kind(), &*error.message()),
        (ErrorKind::Type, "`fma` takes 3 operands, but is given 70")
    );
    assert_eq!(error.call_site().map(|call| call.line()), Some(line));
    let error = Expr::atomic(AtomicKind::Add, "a", Expr::u32(0), []).unwrap_err();
    assert_eq!(error.message(), "`atomic_add` takes 1 value, but is given 0");
}

#[test]
fn a_pass_can_ask_each_type() {
    let text = "fn half<T>(x: T) -> T { return x / 2; }
        fn head(a: read u8[]) -> i64 { return i64(a[0]) - 1; }
        kernel k(b: read u8[], v: read_write f32x2[]) workgroup(1) {
            v[gid.x].y = f32(if (v[0] < 1).x { half(head(b)) } else { i64(half(3.0)) });
        }";
    let program: Program = text.parse().unwrap();
    let (types, mut seen) = (program.types().unwrap(), Vec::new());
    let _ = program.rewrite_exprs_from(|original, expr| {
        seen.push(types.of(original).map_or("-".to_owned(), |ty| ty.to_string()));
        expr
    });
    let kernel = "u32 u32 f32x2 f32 boolx2 bool - i64 i64 f32 f32 i64 i64 f32";
    assert_eq!(seen.join(" "), format!("- - - u32 u32 i64 i64 i64 {kernel}"));
}

#[test]
fn every_value_in_the_cases_has_a_type() {
    for program in cases().iter().filter_map(|text| text.parse::<Program>().ok()) {
        let Ok(types) = program.types() else { continue };
        for expr in program.walk().flat_map(Node::operands).flat_map(Expr::walk) {
            let may_lack = match expr.kind() {
                ExprKind::Call { function, .. } => function.result().is_none(),
                // A name may be that of an array.
                kind => matches!(kind, ExprKind::Indices { .. } | ExprKind::Var { .. }),
            };
            assert!(may_lack || types.of(expr).is_some(), "{expr} in {}", program.name());
        }
    }
}

#[test]
fn a_clone_with_two_types_has_none() {
    let doubled = Expr::var("x") + Expr::var("x");
    let body = [Expr::u32(1), Expr::f32(1.0)]
        .map(|x| [Node::let_bind("x", x), Node::let_bind("y", doubled.clone())]);
    assert_eq!(built(body.concat()).types().unwrap().of(&doubled), None);
    assert_eq!(built(body[1].to_vec()).types().unwrap().of(&doubled), Some(DataType::F32));
}
