//! Large expressions that clones share take time for their distinct terms alone.
//!
//! Written out, most of these would have over 2^1000 terms, so a test that ends has shown that.

use std::collections::HashSet;

use twinlane_ir::internal::{Step, Type, locate, verify};
use twinlane_ir::{
    BufferDecl, Composition, DataType, ErrorKind, Expr, ExprKind, Node, NodeKind, Program, Rewriter,
};

use crate::support::{Random, assert_refused, built, check, kernel};

const STEPS: usize = 1000;

/// Each estimate of `1 / a`, from `first` on.
fn newton(first: f32) -> Vec<Expr> {
    let a = Expr::load("f", Expr::gid_x());
    let next = |x: &Expr| Some(x.clone() * (Expr::f32(2.0) - a.clone() * x.clone()));
    std::iter::successors(Some(Expr::f32(first)), next).take(STEPS + 1).collect()
}

fn storing(values: &[Expr]) -> Program {
    let buffers = vec![
        BufferDecl::read("f", 0, DataType::F32),
        BufferDecl::output("o", 1, DataType::F32).with_count(4),
    ];
    let stores = values.iter().map(|value| Node::store("o", Expr::gid_x(), value.clone()));
    Program::wrapped(buffers, [4, 1, 1], stores.collect())
}

/// `text`, with enough terms that change nothing to make it large.
fn large(text: &str) -> String {
    format!("{text}{}", " + 0".repeat(40))
}

fn count(body: &str, is_wanted: fn(&Step) -> bool) -> usize {
    verify(&kernel(body).parse().unwrap()).unwrap().steps.iter().filter(|step| is_wanted(step)).count()
}

#[test]
fn a_thousand_newton_steps() {
    // The last estimate alone, and each in a statement of its own.
    for from in [STEPS, 0] {
        let [program, twin, other] = [0.5, 0.5, 0.25].map(|first| storing(&newton(first)[from..]));
        assert!(verify(&program).unwrap().steps.len() < 10 * STEPS);
        assert!(program == twin && program != other);
        assert_eq!(HashSet::from([program.clone(), twin, other.clone()]).len(), 2);

        let text = format!("{program:?}");
        assert!(text.len() < 100 * STEPS && text == program.to_string());
        assert!(text.parse::<Program>().unwrap() == program);

        let mut visits = 0;
        let changed = program.rewrite_exprs(|expr| {
            visits += 1;
            if expr == Expr::f32(0.5) { Expr::f32(0.25) } else { expr }
        });
        assert!(changed == other && visits < 10 * STEPS, "{visits}");
        assert!(program.rewrite_nodes(|node| vec![node]) == program);

        let guest = Composition::of(&other).with_buffer("f", "f").with_renamed("o", "p");
        assert!(verify(&program.compose(guest).unwrap()).unwrap().steps.len() < 20 * STEPS);
    }
    assert!((STEPS..10 * STEPS).contains(&newton(0.5)[STEPS].walk().count()));
}

#[test]
fn an_error_quotes_the_start_of_the_statement() {
    let error =
        built(vec![Node::store("out", Expr::gid_x(), newton(0.5).remove(STEPS))]).verify().unwrap_err();
    assert!(error.message().starts_with("unknown name `f`") && error.to_string().len() < 1000, "{error}");
}

#[test]
fn chains_through_lazy_operators_and_flexible_literals() {
    let one = kernel("n = 1;").parse::<Program>().unwrap().body()[0].operands()[0].clone();
    let (is_on, bound) = (Expr::gt(Expr::gid_y(), Expr::u32(0)), Expr::load("out", Expr::gid_x()));
    let (mut flexible, mut halted, mut escape) = (one, bound.clone(), (is_on.clone(), bound.clone()));
    let mut across = Expr::subgroup_add(Expr::gid_x());
    for _ in 0..STEPS {
        across =
            across.clone() + Expr::select(Expr::and(is_on.clone(), is_on.clone()), across, bound.clone());
        flexible = flexible.clone() + flexible;
        let goes_on = Expr::and(is_on.clone(), Expr::lt(halted.clone(), bound.clone()));
        halted = Expr::select(goes_on, halted.clone() * Expr::u32(3), halted);
        let (is_in, x) = escape;
        let is_in = Expr::and(is_in, Expr::lt(x.clone(), bound.clone()));
        escape = (is_in.clone(), Expr::select(is_in, x.clone() * x.clone(), x));
    }
    for value in [flexible, halted, escape.1, across] {
        assert!(
            verify(&built(vec![Node::store("out", Expr::gid_x(), value)])).unwrap().steps.len() < 20 * STEPS
        );
    }
}

#[test]
fn a_load_that_only_a_lazy_side_has_stays_under_it() {
    let lazies = |body: String| count(&body, |step| matches!(step, Step::Lazy { .. }));
    let (load, pure) = (large("a[n]"), large("n"));
    assert_eq!(lazies(format!("let x = u32(n < 4 && #1({load}) > 0) + #1;")), 0);
    assert_eq!(lazies(format!("let x = n < 4 && #1({load}) > #1;")), 1);
    assert_eq!(lazies(format!("let x = u32(n < 4 && #1({pure}) > 1 / n) + #1;")), 1);
    assert_eq!(lazies(format!("let x = u32(n < 4 && #1({pure}) > u32(n > 1 && a[n] > 0)) + #1;")), 2);
    // What ran only there has no value after it.
    let body = format!("let x = n < 4 && #1({load}) > 0; let y = #1; let z = #1;");
    assert_eq!(count(&body, |step| matches!(step, Step::Load { .. })), 2);
}

#[test]
fn each_use_is_checked_where_it_stands() {
    let (sum, name) = (large("subgroup_add(n)"), large("c"));
    for (body, kind) in [
        (format!("out[0] = #1({sum}); if lid.x > 0 {{ out[1] = #1; }}"), ErrorKind::Uniformity),
        (format!("out[0] = #1({sum}); if lid.x > 0 {{ return; }} out[1] = #1;"), ErrorKind::Uniformity),
        (format!("let x = #1({sum}) > 0 && (lid.x > 0 && #1 > 1);"), ErrorKind::Uniformity),
        (format!("region \"r\" {{ let c = n; out[0] = #1({name}); }} out[1] = #1;"), ErrorKind::Name),
        (format!("let c = n; out[0] = #1({name}); let c = 1.5; out[1] = #1;"), ErrorKind::Type),
        (format!("s[0] = #1({}); out[0] = #1;", large("-1")), ErrorKind::Type),
    ] {
        assert_eq!(check(&kernel(&body)).unwrap_err().kind(), kind, "{body}");
    }
    check(&kernel(&format!("out[0] = #1({}); grid_barrier(); out[1] = #1;", large("out[2]")))).unwrap();
}

#[test]
fn a_label_comes_before_its_uses() {
    let message = "no expression before this has the label `#2`; give one that label, as in `#2(a + b)`";
    assert_refused(
        ErrorKind::Syntax,
        kernel,
        &[("let x = #1(n) + §#2;", message), ("let x = #2(n + §#2);", message)],
    );
    let parse = |body| kernel(body).parse::<Program>().unwrap();
    assert_eq!(
        parse("let x = #1(n + 1) * #1; let y = #1(2) - #1;"),
        parse("let x = (n + 1) * (n + 1); let y = 2 - 2;")
    );
}

#[test]
fn steps_are_found_in_an_equal_program_that_shares_other_parts() {
    let sum = large("n");
    let bodies =
        [format!("let x = #1({sum}) + #1;\nbarrier();"), format!("let x = ({sum}) + ({sum});\nbarrier();")];
    let programs = bodies.map(|body| Program::parse("k", &kernel(&body)).unwrap());
    assert_eq!(programs[0], programs[1]);
    for [first, second] in [[0, 1], [1, 0]] {
        let verified = verify(&programs[first]).unwrap();
        let found = locate(&programs[second], &verified, &[verified.steps.last_idx()]).unwrap();
        assert_eq!(found[0].position().unwrap(), "k:3:1");
    }
}

/// Puts in place of `c` the number of `let`s so far, and in place of each atomic the number of those.
#[derive(Default)]
struct Numbering {
    lets: u32,
    atomics: u32,
}

impl Rewriter for Numbering {
    fn expr(&mut self, expr: Expr) -> Expr {
        self.atomics += u32::from(matches!(expr.kind(), ExprKind::Atomic { .. }));
        match expr.kind() {
            ExprKind::Var { name: "c", .. } => Expr::u32(self.lets),
            ExprKind::Atomic { .. } => Expr::u32(self.atomics),
            _ => expr,
        }
    }

    fn node(&mut self, node: Node) -> Vec<Node> {
        self.lets += u32::from(matches!(node.kind(), NodeKind::Let { .. }));
        vec![node]
    }
}

#[test]
fn a_pass_with_state_sees_each_statement_and_each_atomic() {
    let parse = |body: String| kernel(&body).parse::<Program>().unwrap();
    let before =
        format!("let x = #1({}); let y = #1; let z = #2({}) * #2;", large("c"), large("atomic_or(s[0], 1)"));
    let [a, b, c, d] = ["0u32", "1u32", "1u32", "2u32"].map(large);
    assert_eq!(
        parse(before).rewrite(&mut Numbering::default()),
        parse(format!("let x = {a}; let y = {b}; let z = ({c}) * ({d});"))
    );
}

#[test]
fn lengths_in_a_long_chain_of_compositions() {
    const STAGES: usize = 100;
    let stage: Program =
        "kernel stage(x: read u32[], y: output u32[len(x) + min(len(x), 1)]) workgroup(64) threads(len(x)) {
        y[gid.x] = x[gid.x];
    }"
        .parse()
        .unwrap();
    let mut chain = stage.clone();
    for at in 1..STAGES {
        let last = chain.buffers[at].name();
        let next = Composition::of(&stage).with_buffer("x", last).with_renamed("y", format!("y{at}"));
        chain = chain.compose(next.with_grid_barrier()).unwrap();
    }
    assert!(chain.to_string().len() < 500 * STAGES && chain.to_string().parse::<Program>().unwrap() == chain);
    let signature = &verify(&chain).unwrap().signature;
    // Each stage adds one element, and `threads` covers the last one's input.
    let (length, threads) =
        (signature.buffers[STAGES].length.as_ref().unwrap(), &signature.threads.as_ref().unwrap()[0]);
    assert_eq!(
        [length, threads].map(|it| it.evaluate(&[], &[7]).unwrap() as usize),
        [7 + STAGES, 6 + STAGES]
    );
    assert!(length.0.len().max(threads.0.len()) < 20 * STAGES);
}

#[test]
fn equal_loads_count_as_one_beside_a_lazy_operator() {
    let (is_on, bound) = (Expr::gt(Expr::gid_y(), Expr::u32(0)), Expr::load("out", Expr::gid_x()));
    let halted = (0..STEPS).fold(bound.clone(), |x, _| {
        let goes_on = Expr::and(is_on.clone(), Expr::lt(x.clone(), bound.clone()));
        Expr::select(goes_on, x.clone() * Expr::u32(3), x)
    });
    let program = built(vec![Node::store("out", Expr::gid_x(), halted)]);
    // Printing and renaming both give each place of a small part a copy of its own.
    let parsed = program.to_string().parse().unwrap();
    let composed = program.compose(Composition::of(&program).with_renamed("out", "other")).unwrap();
    for program in [parsed, composed] {
        assert!(verify(&program).unwrap().steps.len() < 40 * STEPS);
    }
}

#[test]
fn a_host_keeps_what_its_statements_share() {
    let scope = Node::region("r", vec![Node::let_bind("c", Expr::u32(1))]);
    let stores = storing(&newton(0.5)[..200]);
    let body = stores.body().iter().flat_map(|store| [store.clone(), scope.clone()]).collect();
    let host = stores.with_body(body);
    let composed = host.compose(Composition::of(&built(Vec::new()))).unwrap();
    let [before, after] = [host, composed].map(|program| verify(&program).unwrap().steps.len());
    assert!(after < before + 10, "{before} {after}");
}

/// The type and the bits of each value that is stored, in a kernel that has nothing but constants.
fn stored(body: &str) -> Result<Vec<(Type, u64)>, ErrorKind> {
    let verified = verify(&kernel(body).parse().unwrap()).map_err(|error| error.kind())?;
    let (mut values, mut stored) = (Vec::<(Type, u64)>::new(), Vec::new());
    for &step in &verified.steps {
        values.push(match step {
            Step::Constant(constant) => (constant.ty, constant.bits),
            Step::Apply { op, ty, operands } => {
                (op.result(ty), op.evaluate(ty, operands.map(|operand| values[operand.index()].1)))
            }
            _ => (Type::BOOL, 0),
        });
        if let Step::Store { value, .. } = step {
            stored.push(values[value.index()]);
        }
    }
    Ok(stored)
}

#[test]
fn a_type_from_one_place_does_not_reach_the_next() {
    let body = format!("f[0] = (1f32 + #1({})) * #2(#1 * 2); f[1] = f32(#2); s[0] = #2;", large("7 / 2"));
    let float = |number: f32| (Type::F32, number.to_bits().into());
    assert_eq!(stored(&body), Ok(vec![float(4.5 * 7.0), float(6.0), (Type::I32, 6)]));
}

#[test]
fn random_literals_get_the_types_that_they_would_written_out() {
    /// A sum of the parts so far, which come as `@` and a digit.
    fn expression(random: &mut Random, parts: usize) -> String {
        let [a, b] = [(); 2].map(|()| format!("@{}", random.below(parts)));
        let ty = random.pick(&["u32", "i32", "f32", "i64"]);
        match random.below(10) {
            0 => format!("(1{ty} + {a}) * {b}"),
            1 => format!("{ty}({a}) + {b}"),
            2 => format!("select({a} > 3, {a}, {b})"),
            3 => format!("{a} << u32({b})"),
            _ => format!("{a} / 2 {} {b}", random.pick(&["+", "-", "*"])),
        }
    }

    /// With `known`, each part is written once, and that holds those which have been.
    fn spell(text: &str, parts: &[String], known: &mut Option<HashSet<usize>>) -> String {
        let Some((before, rest)) = text.split_once('@') else { return text.into() };
        let part = usize::from(rest.as_bytes()[0] - b'0');
        let spelt = match known.as_mut().map(|known| known.insert(part)) {
            Some(false) => format!("#{part}"),
            Some(true) => format!("#{part}({})", spell(&parts[part], parts, known)),
            None => format!("({})", spell(&parts[part], parts, known)),
        };
        format!("{before}{spelt}{}", spell(&rest[1..], parts, known))
    }

    let (mut random, mut valid) = (Random(1), 0);
    for _ in 0..500 {
        let mut parts = vec![large("7 / 2")];
        (1..3).for_each(|count| parts.push(expression(&mut random, count)));
        let body = [(); 3].map(|()| format!("f[0] = f32({});", expression(&mut random, 3))).concat();
        let [shared, plain] = [Some(HashSet::new()), None].map(|mut known| spell(&body, &parts, &mut known));
        let expected = stored(&plain);
        assert_eq!(stored(&shared), expected, "{shared}");
        valid += usize::from(expected.is_ok());
    }
    assert!(valid > 250, "{valid}");
}
