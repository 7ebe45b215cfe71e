//! Programs at the limits of the language compile to valid text and run, all on a 2 MiB stack.

use std::fmt::Write;
use std::sync::Arc;

use twinlane::prelude::*;
use twinlane::{Arch, Dialect, Target};
use twinlane_conformance::SimBackend;
use twinlane_conformance::internal::{Settings, Source, run};
use twinlane_tools::{Ptxas, Tint, available};

use crate::{INTERPRETERS, LEVELS, options};

const HEADER: &str = "kernel k(a: read u32[4], out: output u32[4]) workgroup(4)";
const INPUT: [u32; 4] = [0, 3, 47, 999];

fn parsed(body: &str) -> Program {
    format!("{HEADER} {{ let x = a[lid.x]; {body} }}").parse().unwrap()
}

/// `program` makes each element of `out` from that of `a`, as `expected` does.
fn check(program: impl FnOnce() -> Program + Send, expected: impl Fn(u32) -> u32 + Send) {
    let work = move || {
        let program = program();
        let (tint, ptxas) = (available(Tint::find()), available(Ptxas::find()));
        let backends: [&dyn Backend; 2] =
            [&ReferenceBackend::acquire().unwrap(), &SimBackend::acquire().unwrap()];
        for level in LEVELS {
            for backend in backends {
                let config = DispatchConfig::default().with_opt_level(level);
                let results = backend.dispatch_typed(&program, &[&INPUT], &config).unwrap();
                assert_eq!(
                    results.get::<u32>("out").unwrap(),
                    INPUT.map(&expected),
                    "{} at {level:?}",
                    backend.name()
                );
            }
            let emit = |target| {
                twinlane::compile(&program, target, &options(|options| options.opt_level = level)).unwrap()
            };
            ptxas
                .iter()
                .for_each(|ptxas| ptxas.check(emit(Target::Ptx(Arch::default())).text(), "sm_75").unwrap());
            let wgsl = emit(Target::Wgsl(Dialect::Standard));
            tint.iter().for_each(|tint| tint.validate(wgsl.text()).unwrap());
            // naga's time grows with the square of a function's length: minutes, for the longest here.
            if wgsl.text().len() < 1_500_000 {
                validate_with_naga(wgsl.text());
            }
        }
    };
    std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(2 << 20).spawn_scoped(scope, work).unwrap().join()
    })
    .unwrap();
}

fn validate_with_naga(text: &str) {
    let module = naga::front::wgsl::parse_str(text).unwrap_or_else(|error| panic!("{}", error.message()));
    naga::valid::Validator::new(naga::valid::ValidationFlags::all(), naga::valid::Capabilities::all())
        .validate(&module)
        .unwrap();
}

#[test]
fn two_hundred_thousand_statements_from_a_shared_region() {
    let program = || {
        let step = Node::assign("h", Expr::var("h") * Expr::u32(31) + Expr::var("x"));
        let body = Arc::new(vec![step; 1000]);
        let region = Node::Region { generator: "thousand".into(), source_region: None, body };
        let mut nodes =
            vec![Node::let_bind("x", Expr::load("a", Expr::lid_x())), Node::var("h", Expr::u32(1))];
        nodes.extend(vec![region; 200]);
        nodes.push(Node::store("out", Expr::lid_x(), Expr::var("h")));
        Program::wrapped(parsed("").buffers.clone(), [4, 1, 1], nodes)
    };
    check(program, |x| (0..200_000).fold(1, |h: u32, _| h.wrapping_mul(31).wrapping_add(x)));
}

#[test]
fn ifs_and_loops_48_deep() {
    let mut body = "var depth = 0;".to_owned();
    for level in 0..48 {
        match level % 4 {
            0 => write!(body, "if x > {level} {{"),
            1 => write!(body, "for i in x..x + 1 {{"),
            // Each of these is in a later arm of a chain, which must not count against WGSL's depth.
            2 => write!(
                body,
                "if a[x + {level}] == 5 {{ }} else if a[x + 7] == 6 {{ }} else if a[x + 8] == 0 {{"
            ),
            _ => write!(body, "while depth == {level} {{"),
        }
        .unwrap();
        body += "depth += 1;";
    }
    body += &format!("assert(a[x] < 1000, \"small\"); {} out[lid.x] = depth;", "}".repeat(48));
    check(|| parsed(&body), |x| x.min(48).next_multiple_of(4));
}

#[test]
fn a_thousand_else_if_arms() {
    let arms: Vec<String> = (0..1000)
        .map(|arm| format!("if x + a[x + {arm} + 4] <= {arm} {{ out[lid.x] = {}; }}", 2 * arm + 1))
        .collect();
    check(|| parsed(&(arms.join(" else ") + " else { out[lid.x] = 7; }")), |x| 2 * x + 1);
}

#[test]
fn regions_a_thousand_deep() {
    check(
        || parsed(&format!("{} out[lid.x] = x + 1; {}", "region \"r\" {".repeat(1000), "}".repeat(1000))),
        |x| x + 1,
    );
}

#[test]
fn expressions_ten_thousand_deep() {
    const DEPTH: usize = 10_000;
    let nest = |open: &str, middle: &str, close: &str| {
        format!("{}{middle}{}", open.repeat(DEPTH), close.repeat(DEPTH))
    };
    let store = |value: String| move || parsed(&format!("out[lid.x] = {value};"));
    check(store(nest("", "1", " + x")), |x| 1 + x * 10_000);
    check(store(nest("(x + ", "1", ")")), |x| 1 + x * 10_000);
    check(store(nest("-(", "x", ")")), |x| x);
    check(store(nest("a[", "x / 3 & 3", "]")), |_| 0);
    check(store(format!("u32({})", nest("(x > 2 && ", "x != 47", ")"))), |x| (x > 2 && x != 47).into());
}

#[test]
fn four_kib_of_private_arrays() {
    let body = "var notes: u32[1024]; for i in 0..1024 step 2 { notes[i] = i + x; } out[lid.x] = notes[x] + notes[x + 1];";
    check(|| parsed(body), |x| x + x.next_multiple_of(2));
}

/// The harness skips a case that is past a device's limit, which would hide a limit that is wrong.
#[test]
fn no_built_in_case_is_past_a_limit_of_the_interpreters() {
    let report = run(&Source::built_in(), &INTERPRETERS, &Settings::default());
    report.assert_passed();
    assert_eq!(report.skips(), Vec::<String>::new());
}
