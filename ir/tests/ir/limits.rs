//! Programs at the limits and far past them, on a thread with an ordinary stack.

use std::hash::{BuildHasher, RandomState};
use std::thread;

use twinlane_ir::ErrorKind::{self, Header, Limit, Syntax, Type};
use twinlane_ir::{BufferDecl, Composition, DataType, Error, Expr, ExprKind, LiteralValue, Node, Program};

use crate::support::{assert_accepted, assert_refused, built, check, kernel};

const MILLION: usize = 1_000_000;
const TOO_DEEP: &str = "too many `if`s and loops within each other: the limit is 48";
const TOO_MANY_REGIONS: &str = "too many regions within each other: the limit is 10000";
const TOO_MANY_STATEMENTS: &str = "too many statements: the limit is 1000000";
const TOO_MANY_OPERATIONS: &str = "too many operations: the limit is 8000000";

fn on_small_stack(work: fn()) {
    thread::Builder::new().stack_size(2 << 20).spawn(work).unwrap().join().unwrap();
}

fn nested(open: &str, inner: &str, close: &str, depth: usize) -> String {
    [&open.repeat(depth), inner, &close.repeat(depth)].concat()
}

fn wrapped<T>(inner: T, depth: usize, wrap: fn(T) -> T) -> T {
    (0..depth).fold(inner, |inner, _| wrap(inner))
}

fn is_seven(expr: &Expr) -> bool {
    matches!(expr.kind(), ExprKind::Literal { value: LiteralValue::Integer(7), .. })
}

/// Parses, verifies, prints, clones, rewrites, compares, hashes and drops. `body` has one `7`, at its far end.
fn exercise(body: &str) {
    let program: Program = kernel(body).parse().unwrap();
    program.verify().unwrap();
    let text = program.to_string();
    let (again, other): (Program, Program) = (text.parse().unwrap(), text.replace('7', "6").parse().unwrap());
    assert!(again == program && program.clone() == program && other != program);
    assert_eq!(
        program.walk().flat_map(Node::operands).flat_map(Expr::walk).filter(|it| is_seven(it)).count(),
        1
    );
    let six = kernel("n = 6;").parse::<Program>().unwrap().body()[0].operands()[0].clone();
    assert!(program.rewrite_exprs(|expr| if is_seven(&expr) { six.clone() } else { expr }) == other);
    let state = RandomState::new();
    assert_eq!(state.hash_one(&again), state.hash_one(&program));
}

#[track_caller]
fn assert_short_refusal(verdict: Result<(), Error>, kind: ErrorKind, start: &str) {
    let error = verdict.unwrap_err();
    let shown = error.to_string();
    assert!(shown.len() < 1500, "{} bytes", shown.len());
    assert!(error.kind() == kind && shown.starts_with(start), "{error:?}");
}

#[test]
fn statements_at_the_limits() {
    on_small_stack(|| {
        exercise(&("out[0] = n;".repeat(199_998) + "barrier(); out[0] = 7;"));
        exercise(&nested("if n > 0 { for i in 0..n { while n > i {", "barrier(); out[0] = 7;", "}}}", 16));
        exercise(&("if n == 1 { barrier(); } else ".repeat(1001) + "{ out[0] = 7; }"));
        exercise(&nested("region \"r\" {", "grid_barrier(); out[0] = 7;", "}", 10_000));
        exercise("var p: u32[1024]; var q: u64[512]; out[0] = 7;");
    });
}

#[test]
fn expressions_at_the_limits() {
    on_small_stack(|| {
        let shapes =
            [("", " + n"), ("1 + (", ")"), ("- ", ""), ("a[", "]"), ("select(true, 1, ", ")"), ("u32(", ")")];
        for (open, close) in shapes {
            exercise(&format!("let x = {}; grid_barrier(); out[0] = x;", nested(open, "7", close, 10_000)));
        }
        exercise(&format!("if {} {{ barrier(); }}", nested("true && (", "n > 7", ")", 10_000)));
    });
}

#[test]
fn a_guest_at_the_limits_is_composed() {
    on_small_stack(|| {
        let store = format!("out[0] = {}; return;", nested("a[", "n", "]", 10_000));
        let guest: Program = kernel(&nested("region \"r\" {", &store, "}", 9_999)).parse().unwrap();
        let both = Program::wrapped(vec![], [4, 1, 1], vec![]).compose(Composition::of(&guest)).unwrap();
        // One region more, and the flag's declaration.
        assert_eq!(both.walk().count(), guest.walk().count() + 2);
    });
}

#[test]
fn a_bare_node_at_the_limits_is_dropped() {
    on_small_stack(|| {
        let deep = || wrapped(Node::barrier(), 10_000, |inner| Node::region("r", vec![inner]));
        assert!(deep() == deep());
    });
}

#[test]
fn many_variables_and_many_exits_in_one_loop() {
    let each = |line: fn(usize) -> String| (0..40_000).map(line).collect::<String>();
    let declarations = each(|i| format!("var v{i} = 0;"));
    let body = each(|i| format!("v{i} += 1; if n == 1 {{ break; }}"));
    assert_accepted(&[&format!("{declarations} while true {{ {body} barrier(); }}")]);
}

#[test]
fn one_past_each_limit() {
    let ifs = nested("if true {", "§while true {}", "}", 48);
    let regions = nested("region \"r\" {", "region §\"r\" {}", "}", 10_000);
    let private = "too many bytes of private arrays (8196): the limit is 8192";
    let rows =
        [(&*ifs, TOO_DEEP), (&regions, TOO_MANY_REGIONS), ("var p: u64[1024]; §var q: bool[1];", private)];
    assert_refused(Limit, kernel, &rows);

    let params = |count| (0..count).map(|i| format!("p{i}: u32,")).collect::<String>();
    check(&format!("kernel k({}) workgroup(1) {{}}", params(4096))).unwrap();
    let text = format!("kernel §k({}) workgroup(1) {{}}", params(4097));
    assert_refused(Limit, str::to_owned, &[(&text, "too many arguments: the limit is 4096")]);
}

#[test]
fn a_million_levels_of_statements_in_text() {
    on_small_stack(|| {
        let control = nested("if true{for i in n..n{while true{", "", "}}}", MILLION.div_ceil(3));
        assert_short_refusal(check(&kernel(&control)), Limit, TOO_DEEP);
        let regions = nested("region\"\"{", "", "}", MILLION);
        assert_short_refusal(check(&kernel(&regions)), Limit, TOO_MANY_REGIONS);
    });
}

#[test]
fn a_million_arms_or_unfinished_levels_in_text() {
    on_small_stack(|| {
        let arms = "if true{}else ".repeat(MILLION + 1) + "{}";
        assert_short_refusal(check(&kernel(&arms)), Limit, TOO_MANY_STATEMENTS);
        // The parser gives up with a deep tree in its hands.
        let unfinished =
            nested("region\"\"{", &("if true{}else ".repeat(900_000) + "{}"), "}", 10_000) + "if true {";
        assert_short_refusal(check(&kernel(&unfinished)), Syntax, "expected a statement or `}`");
    });
}

#[test]
fn a_million_levels_of_expressions_in_text() {
    on_small_stack(|| {
        for (open, close) in [("(", ")"), ("!", ""), ("a[", "]"), ("abs(", ")"), ("", "+1")] {
            let verdict = check(&kernel(&format!("f[0] = {};", nested(open, "n", close, MILLION))));
            assert_short_refusal(verdict, Type, "the assigned value must be `f32`");
        }
        let unclosed = format!("f[0] = {};", "(".repeat(MILLION));
        assert_short_refusal(check(&kernel(&unclosed)), Syntax, "expected an expression");
    });
}

#[test]
fn a_million_built_levels() {
    on_small_stack(|| {
        let refuse = |depth, wrap, message| {
            assert_short_refusal(built(vec![wrapped(Node::barrier(), depth, wrap)]).verify(), Limit, message);
        };
        let control: fn(Node) -> Node = |inner| {
            let counted = Node::loop_for("i", Expr::gid_x(), Expr::gid_y(), vec![inner]);
            Node::if_then(Expr::bool(true), vec![Node::loop_while(Expr::bool(true), vec![counted])])
        };
        refuse(MILLION.div_ceil(3), control, TOO_DEEP);
        refuse(MILLION, |inner| Node::region("r", vec![inner]), TOO_MANY_REGIONS);
        refuse(
            MILLION,
            |inner| Node::if_then_else(Expr::bool(true), vec![], vec![inner]),
            TOO_MANY_STATEMENTS,
        );
        let deep = wrapped(Expr::f32(1.0), MILLION, |inner| inner + Expr::f32(1.0));
        let verdict = built(vec![Node::store("out", Expr::gid_x(), deep)]).verify();
        assert_short_refusal(verdict, Type, "the assigned value must be `u32`");
    });
}

#[test]
fn shared_clones_that_double_sixty_times() {
    on_small_stack(|| {
        let statements = wrapped(Node::barrier(), 60, |half| Node::region("r", vec![half.clone(), half]));
        // An atomic runs each time it appears.
        let ticket = Expr::atomic_add("out", Expr::u32(0), Expr::u32(1));
        let sum = wrapped(ticket, 60, |half| half.clone() + half);
        for (program, message) in [
            (built(vec![statements]), TOO_MANY_STATEMENTS),
            (built(vec![Node::let_bind("x", sum)]), TOO_MANY_OPERATIONS),
        ] {
            assert_short_refusal(program.verify(), Limit, message);
            let state = RandomState::new();
            assert!(
                program.clone() == program && state.hash_one(program.clone()) == state.hash_one(&program)
            );
        }
    });
}

#[test]
fn the_last_statement_is_held_to_the_limit_on_operations() {
    // Each store is 64 steps, and 125,000 of them make the limit.
    let store = Node::store("out", Expr::gid_x(), -wrapped(Expr::u32(1), 30, |sum| sum + Expr::u32(1)));
    let full = vec![
        Node::region("r", vec![store.clone(); 124_999]),
        Node::let_bind("x", store.operands()[1].clone()),
    ];
    built(full.clone()).verify().unwrap();
    assert_short_refusal(built([full, vec![Node::barrier()]].concat()).verify(), Limit, TOO_MANY_OPERATIONS);
}

#[test]
fn launch_expressions_share_one_limit() {
    let length = wrapped(Expr::u32(0), 1 << 18, |sum| sum + Expr::u32(0));
    let output = |i| BufferDecl::output(format!("b{i}"), i, DataType::U32).with_length(length.clone());
    let verdict = Program::wrapped((0..4096).map(output).collect(), [1; 3], vec![]).verify();
    assert_short_refusal(verdict, Header, "in a launch expression of `b1`: too many terms");
}

#[test]
fn what_is_worked_out_again_counts_as_operations() {
    let message = "too many operations, with those that are worked out again after grid-wide points";
    for (phase, count) in [("x += 1;", 3000), ("x += 1;", 90_000), ("if n > 0 { x += 1; } else {}", 9000)] {
        let phases = format!("var x = n; {}", format!("{phase} grid_barrier();\n").repeat(count));
        assert_short_refusal(check(&kernel(&phases)), Limit, message);
    }
}

#[test]
fn long_tokens() {
    let (word, digits) = ("x".repeat(MILLION), "1".repeat(MILLION));
    assert_short_refusal(
        check(&word),
        Syntax,
        "expected `kernel`, `fn`, `const`, `type`, `use` or `test`, found `xxx",
    );
    assert_short_refusal(check(&kernel(&format!("let x = {digits};"))), Syntax, "the integer `111");
    assert_short_refusal(check(&kernel(&format!("let x = {digits}.0;"))), Type, "`111");
    let verdict = built(vec![Node::region(&word, vec![Node::assign(&word, Expr::u32(0))])]).verify();
    assert_short_refusal(verdict, ErrorKind::Name, "unknown name `xxx");
}
