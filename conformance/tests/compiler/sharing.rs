//! A program whose expressions are shared does what it would if they were written out.

use twinlane::ir::internal::verify;
use twinlane::prelude::*;
use twinlane::{Arch, Dialect, Options, Target};
use twinlane_conformance::internal::{Column, run_text};

use crate::LEVELS;

#[test]
fn a_thousand_newton_steps_give_what_rust_does() {
    let a = Expr::load("a", Expr::gid_x());
    let x = (0..1000).fold(Expr::f32(0.1), |x, _| x.clone() * (Expr::f32(2.0) - a.clone() * x));
    let buffers = vec![BufferDecl::read_write("a", 0, DataType::F32)];
    let program = Program::wrapped(buffers, [4, 1, 1], vec![Node::store("a", Expr::gid_x(), x)]);
    for target in [Target::Ptx(Arch::default()), Target::Wgsl(Dialect::Standard)] {
        assert!(twinlane::compile(&program, target, &Options::default()).unwrap().text().len() < 300_000);
    }
    let (backend, inputs) = (ReferenceBackend::default(), [3f32, 7.0, 0.3]);
    let expected = inputs.map(|a| (0..1000).fold(0.1f32, |x, _| x * (2.0 - a * x)));
    // The second finds the first in the backend's cache.
    for program in [program.clone(), program.to_string().parse().unwrap()] {
        let results = backend.dispatch_typed(&program, &[&inputs], &Default::default()).unwrap();
        assert_eq!(results.get::<f32>("a").unwrap(), expected);
    }
}

/// Writes kernels in which `@` and a digit stands for one of `parts`.
struct Generator {
    state: u64,
    parts: Vec<String>,
}

impl Generator {
    fn below(&mut self, bound: usize) -> usize {
        self.state = self.state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.state >> 33) as usize % bound
    }

    fn value(&mut self) -> String {
        match self.below(4) {
            // Part 0 is flexible, and divides differently as a float.
            _ if self.parts.len() == 1 => ["v", "c", "m[0]", "r[1]"][self.below(4)].into(),
            0 => ["v", "c", "m[0]", "m[c & 1]", "r[1]", "@0", "u32((f32(r[0]) + @0) * 2)"][self.below(7)]
                .into(),
            _ => format!("@{}", 1 + self.below(self.parts.len() - 1)),
        }
    }

    fn expression(&mut self) -> String {
        let [a, b, c] = [(); 3].map(|()| self.value());
        match self.below(12) {
            0 => format!("{a} + atomic_add(m[0], 3) + {a}"),
            1 => format!("u32({a} % 2 == 0 && {b} % 3 == 0) + {b}"),
            2 => format!("u32({a} % 2 == 0 || {b} > {c})"),
            3 => format!("select({a} % 2 == 0 && {b} > 9, {b}, {c})"),
            _ => format!("{a} * 31 ^ {b}"),
        }
    }

    fn block(&mut self, depth: usize) -> String {
        let mut text = String::new();
        for _ in 0..2 + self.below(3) {
            let (kind, a, b) = (self.below(if depth == 0 { 6 } else { 11 }), self.value(), self.expression());
            let [one, other] =
                [6, 10].map(|least| if kind >= least { self.block(depth - 1) } else { String::new() });
            text += &match kind {
                0 => format!("v = {b};"),
                1 => format!("m[{a} & 1] = {b};"),
                2 => format!("let c = {b};"),
                3..6 => format!("out[0] = out[0] * 33 + ({b});"),
                6 => format!("for c in 0..({a} & 1) + 2 {{ {one} }}"),
                7 => format!("var turns = 0; while turns < 2 + ({a} & 1) {{ turns += 1; {one} }}"),
                8 => format!("region \"r\" {{ {one} }}"),
                9 => format!("if {a} % 2 == 0 {{ {one} }}"),
                _ => format!("if {a} % 2 == 0 {{ {one} }} else if ({b}) % 2 == 0 {{ {other} }}"),
            };
        }
        text
    }

    /// With `labelled`, each part is written once, and that holds those which have been.
    fn spell(&self, text: &str, labelled: &mut Option<Vec<usize>>) -> String {
        let Some((before, rest)) = text.split_once('@') else { return text.into() };
        let part = usize::from(rest.as_bytes()[0] - b'0');
        let spelt = match labelled {
            Some(known) if known.contains(&part) => format!("#{part}"),
            Some(known) => {
                known.push(part);
                format!("#{part}({})", self.spell(&self.parts[part], labelled))
            }
            None => format!("({})", self.spell(&self.parts[part], labelled)),
        };
        format!("{before}{spelt}{}", self.spell(&rest[1..], labelled))
    }
}

#[test]
fn random_programs_match_their_written_out_twins() {
    const PROGRAMS: u64 = 300;
    let (columns, mut shorter) = (Column::available(&["ptx-sim", "wgpu", "naga"]), 0);
    // Terms that change nothing make each part large enough to be shared.
    let padding = " + 0".repeat(32);
    for seed in 0..PROGRAMS {
        let mut generator = Generator { state: seed, parts: vec![format!("7 / 2{padding}")] };
        for _ in 0..4 {
            let part = format!("({}){padding}", generator.expression());
            generator.parts.push(part);
        }
        let text = format!(
            "kernel k(r: read u32[], m: read_write u32[], out: output u32[1]) workgroup(1) threads(1) {{
                var v = r[0]; let c = r[1]; {} out[0] += v + @4;
            }}",
            generator.block(2)
        );
        let [shared, plain] =
            [Some(Vec::new()), None].map(|mut labelled| generator.spell(&text, &mut labelled));
        let programs: [Program; 2] = [&shared, &plain].map(|text| text.parse().unwrap());
        let [few, all] = programs.each_ref().map(|program| verify(program).unwrap().steps.len());
        shorter += u64::from(few < all);
        let [found, expected] = programs.map(|program| {
            let results = ReferenceBackend::default().dispatch_typed(
                &program,
                &[&[5u32, 6], &[7u32, 8]],
                &Default::default(),
            );
            ["m", "out"].map(|name| results.as_ref().unwrap().get::<u32>(name).unwrap().to_vec())
        });
        assert_eq!(found, expected, "seed {seed}: {text}");
        for level in LEVELS.into_iter().filter(|_| seed % 15 == 0) {
            let [m, out] = &expected;
            let test =
                format!("test \"t\" {{ r = [5, 6]; m = [7, 8]; expect m = {m:?}; expect out = {out:?}; }}");
            let config = DispatchConfig::default().with_opt_level(level);
            run_text(&format!("{shared}\n{test}"), &columns, &config).assert_passed();
        }
    }
    assert!(shorter > PROGRAMS * 3 / 4, "only {shorter} programs used a value again");
}

/// Each invocation reads what others wrote, past barriers or past grid-wide points, and some leave early.
fn cooperating_block(generator: &mut Generator, statements: &[&str], depth: usize) -> String {
    let mut text = String::new();
    for _ in 0..3 {
        let block = [
            "if r[0] > 0 { BODY }",
            "for i in 0..2 { BODY }",
            "region \"r\" { BODY }",
            "if lid.x > 0 { BODY }",
        ];
        let statement = match generator.below(8 + depth * 2) {
            0..4 => "out[gid.x] = out[gid.x] * 33 + PART;".to_owned(),
            4..8 => statements[generator.below(statements.len())].to_owned(),
            _ => block[generator.below(4)]
                .replace("BODY", &cooperating_block(generator, statements, depth - 1)),
        };
        text += &statement.replace("PART", &format!("@{}", generator.below(generator.parts.len())));
    }
    text
}

#[test]
fn random_cooperating_programs_match_their_written_out_twins() {
    let within_workgroups = (
        ["s[lid.x ^ 1] + p[0]", "subgroup_add(lid.x + r[1])", "u32(v > 1 && @0 > 2) + @1"],
        [
            "let t = PART; barrier(); s[lid.x] = t + lid.x; barrier();",
            "v += PART;",
            "var p: u32[1]; p[0] = v;",
            "if v % 7 == 0 { return; }",
        ],
    );
    let across_the_grid = (
        ["m[gid.x ^ 5]", "r[gid.x] + v", "u32(v > 1 && @0 > 2) + @1"],
        [
            "grid_barrier(); m[gid.x] += out[gid.x] + 1; grid_barrier();",
            "v += 1;",
            "let t = PART;",
            "v = @1;",
        ],
    );
    let mut valid = [0, 0];
    for seed in 0..600 {
        let (parts, statements) = [within_workgroups, across_the_grid][seed % 2];
        let parts = parts.map(|part| format!("{part}{}", " + 0".repeat(32))).into();
        let mut generator = Generator { state: seed as u64, parts };
        let text = format!(
            "kernel k(r: read u32[], m: output u32[len(r)], out: output u32[len(r)]) workgroup(4) {{
                shared s: u32[4]; var p: u32[1]; var v = gid.x + 1; {} {}
            }}",
            cooperating_block(&mut generator, &statements, 1),
            cooperating_block(&mut generator, &statements, 0)
        );
        let [found, expected] = [Some(Vec::new()), None].map(|mut labelled| {
            let program: Program = generator.spell(&text, &mut labelled).parse().unwrap();
            program.verify().map_err(|error| error.kind()).map(|()| {
                let input = [1u32, 2, 3, 4, 5, 6, 7, 8];
                let results =
                    ReferenceBackend::default().dispatch_typed(&program, &[&input], &Default::default());
                results.unwrap().get::<u32>("out").unwrap().to_vec()
            })
        });
        assert_eq!(found, expected, "seed {seed}: {text}");
        valid[seed % 2] += usize::from(expected.is_ok());
    }
    assert!(valid.iter().all(|count| (100..300).contains(count)), "{valid:?}");
}
