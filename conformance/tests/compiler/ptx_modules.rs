//! PTX with more than one body: routines, and several kernels in one text.

use twinlane::ir::{Program, Reader};
use twinlane::{Arch, Compiled, DispatchConfig, Options, Pass, Target};
use twinlane_conformance::internal::{Column, run_text};
use twinlane_ptx_sim::{Memory, Module};
use twinlane_tools::{Ptxas, available};

use crate::{LEVELS, compile, options, ptx};

/// A statement that makes a function too large to be inlined, and does nothing.
const BALLAST: &str = "var unused: u32[256];";

fn assemble(text: &str) {
    available(Ptxas::find()).iter().for_each(|ptxas| ptxas.check(text, "sm_75").unwrap());
}

/// Runs the tests of a text in which `@` stands for ballast, and gives its PTX.
fn check(text: &str) -> String {
    let (text, backends) = (text.replace('@', BALLAST), Column::available(&["reference", "ptx-sim", "cuda"]));
    for level in LEVELS {
        run_text(&text, &backends, &DispatchConfig::default().with_opt_level(level)).assert_passed();
    }
    assemble(&ptx(&text));
    // Those passes copy calls, and write out routines that take private arrays.
    let keeping_calls =
        options(|it| it.disabled_passes = [Pass::Registers, Pass::MergeRuns].into_iter().collect());
    let emitted = compile(&text, Target::Ptx(Arch::default()), &keeping_calls).text().to_owned();
    assemble(&emitted);
    emitted
}

#[test]
fn a_routine_takes_and_gives_every_type() {
    let emitted = check(
        "fn turn(b: var bool, h: var f16, w: var u64, d: var f64, p: var f16x4, v: var i32x2, step: f32) -> bool {
            @ let was = b;
            b = !b; h += f16(step); w <<= 20; d *= 2; p *= p; v = i32x2(v.y, -v.x);
            if was { return false; }
            return true;
        }
        kernel k(out: output f64[8]) workgroup(1) threads(1) {
            var b = false; var h = 1f16; var w = 3u64; var d = 0.25f64;
            var p = f16x4(1, 2, 3, 4); var v = i32x2(5, 7);
            let first = turn(b, h, w, d, p, v, 0.5);
            let second = turn(b, h, w, d, p, v, 2);
            out[0] = f64(first && !second && !b); out[1] = f64(h); out[2] = f64(w); out[3] = d;
            out[4] = f64(p.y); out[5] = f64(p.w); out[6] = f64(v.x); out[7] = f64(v.y);
        }
        test \"twice\" { expect out = [1, 3.5, 3298534883328, 1, 16, 256, -5, -7]; }",
    );
    assert_eq!((emitted.matches(".func").count(), emitted.matches("call.uni").count()), (1, 2));
}

#[test]
fn a_routine_reaches_the_arrays_and_arguments_of_those_above_it() {
    for words in [4, 20_000] {
        let emitted = check(&format!(
            "const STEPS: u32[4] = [1, 20, 300, 4000];
            fn gather(own: read_write u32[], near: read_write u32[], input: read u32[]) {{
                @ barrier();
                near[lid.x] = input[lid.x] + len(input); barrier();
                own[lid.x] += near[3 - lid.x] + subgroup_shuffle_xor(STEPS[lid.x], 1);
            }}
            fn twice(outer: read_write u32[], near: read_write u32[], input: read u32[]) -> u32 {{
                @ var inner: u32[4];
                gather(inner, near, input); gather(outer, near, input);
                assert(len(input) < 9, \"too long: {{}}\", len(input));
                return inner[lid.x];
            }}
            kernel k(input: read u32[], out: output u32[4]) workgroup(4) {{
                shared before: u32[3]; shared near: u32[{words}];
                var own: u32[4];
                before[lid.x] = 100000;
                out[lid.x] = twice(own, near, input) + twice(own, near, input) - own[lid.x] / 2 + before[2];
            }}
            test \"sums\" {{ input = [1, 2, 3]; expect out = [100023, 100007, 104005, 100304]; }}
            test \"fails\" {{ input = range(9); expect error \"too long: 9\"; }}"
        ));
        assert_eq!(emitted.matches(".local .align").count(), 2, "each array is declared once");
        assert_eq!(emitted.contains(".extern .shared"), words > 12_288);
    }
}

#[test]
fn a_routine_knows_its_workgroup_when_the_grid_is_in_memory() {
    let text = format!(
        "fn mark(out: read_write u32[], by: u32) {{ {} out[wid.y * 6 + gid.x] += by * (wid.x + num_workgroups.y); }}
        kernel k(out: read_write u32[12]) workgroup(2) {{ mark(out, 1); mark(out, 10); }}",
        BALLAST
    );
    let verified = twinlane::ir::internal::verify(&text.parse().unwrap()).unwrap();
    let target = twinlane_codegen_ptx::Ptx { is_indirect: true, ..Default::default() };
    let compiled = twinlane_lower::compile(&verified, &target, &options(|it| it.any_grid = true)).unwrap();
    assemble(compiled.text());
    let mut memory = Memory::new();
    let (out, grid) = (memory.allocate(48).unwrap(), memory.allocate(12).unwrap());
    memory.fill(out, 48, 0).unwrap();
    memory.write(grid, [3u32, 2, 1].map(u32::to_le_bytes).as_flattened()).unwrap();
    let (module, params) = (Module::parse(compiled.text()).unwrap(), [out, grid].map(u64::to_le_bytes));
    module.entry("k").unwrap().launch(&mut memory, [4, 1, 1], [2, 1, 1], &[&params[0], &params[1]]).unwrap();
    let mut words = [[0; 4]; 12];
    memory.read(out, words.as_flattened_mut()).unwrap();
    assert_eq!(words.map(u32::from_le_bytes), [22, 22, 33, 33, 44, 44, 22, 22, 33, 33, 44, 44]);
}

#[test]
fn the_text_follows_the_source_and_not_the_tree_of_calls() {
    let link = |n: u32| format!("fn f{n}(x: u32) -> u32 {{ return f{0}(x) * f{0}(x + 1); }}\n", n - 1);
    let chain: String = (1..=30).map(link).collect();
    let emitted = ptx(&format!(
        "fn f0(x: u32) -> u32 {{ return x * x + 1; }} {chain}
        kernel k(a: read_write u32[]) workgroup(32) {{ a[gid.x] = f30(a[gid.x]); }}"
    ));
    assert!(emitted.lines().count() < 5000, "{} lines", emitted.lines().count());
    assemble(&emitted);
}

#[test]
fn a_routine_has_the_lines_of_its_function() {
    let text = format!(
        "fn root(x: f32) -> f32 {{ {}\n    return sqrt(x);\n}}\nkernel k(a: read_write f32[]) workgroup(1) {{\n    a[0] = root(root(a[1]));\n}}",
        BALLAST
    );
    let program = Program::parse("root.lane", &text).unwrap();
    let compiled =
        twinlane::compile(&program, Target::Ptx(Arch::default()), &options(|it| it.line_info = true));
    let emitted = compiled.as_ref().unwrap().text();
    let marks: Vec<&str> = ["sqrt.rn", "call.uni", "st.global"].map(|it| mark_before(emitted, it)).into();
    assert_eq!(marks, ["1 2 12", "1 5 17", "1 5 5"], "{emitted}");
    assemble(emitted);
}

/// What the last `.loc` before the first `part` says.
fn mark_before<'a>(text: &'a str, part: &str) -> &'a str {
    let (_, mark) = text[..text.find(part).unwrap()].rsplit_once(".loc ").unwrap();
    mark.lines().next().unwrap()
}

fn together(programs: &[Program], options: &Options) -> Vec<Compiled> {
    let compiled = twinlane::compile_all(programs, Target::Ptx(Arch::default()), options).unwrap();
    assemble(compiled[0].text());
    compiled
}

/// The first word that an entry point with one buffer leaves there.
fn first_word(compiled: &Compiled, entry_point: &str) -> u32 {
    let (mut memory, mut word) = (Memory::new(), [0; 4]);
    let (out, module) = (memory.allocate(4).unwrap(), Module::parse(compiled.text()).unwrap());
    module.entry(entry_point).unwrap().launch(&mut memory, [1; 3], [2, 1, 1], &[&out.to_le_bytes()]).unwrap();
    memory.read(out, &mut word).unwrap();
    u32::from_le_bytes(word)
}

#[test]
fn kernels_in_one_text_keep_their_own_names_routines_and_lines() {
    let kernel = |file: &str, name: &str, factor: u32, rest: &str| {
        let text = format!(
            "fn scale(x: u32) -> u32 {{ {} return x * {factor}; }}
            kernel {name}(out: output u32[1]) workgroup(2) {{ out[lid.x] = scale(scale(lid.x + 1)); {rest} }}",
            BALLAST
        );
        Program::parse(file, &text).unwrap()
    };
    let second_launch = "grid_barrier(); atomic_add(out[0], 1);";
    let programs = [kernel("a", "k", 3, second_launch), kernel("b", "k_1", 5, ""), kernel("c", "k", 7, "")];
    let compiled = together(&programs, &options(|it| it.line_info = true));
    let names: Vec<Vec<&str>> = compiled.iter().map(|it| it.entry_points().collect()).collect();
    assert_eq!(names, [vec!["k", "k_1_"], vec!["k_1"], vec!["k_"]]);
    assert_eq!([0, 1, 2].map(|at| first_word(&compiled[at], names[at][0])), [9, 25, 49]);
    let text = compiled[0].text();
    assert!(text.contains(".file 3 \"c\"") && mark_before(text, ", 7;").starts_with("3 1 "), "{text}");
}

#[test]
fn kernels_share_equal_tables_and_those_past_constant_memory_are_global() {
    let table = |name: &str, first: u32| {
        let numbers: Vec<String> = (first..first + 6000).map(|it| it.to_string()).collect();
        format!("const {name}: u32[6000] = [{}];\n", numbers.join(","))
    };
    let kernel = |(name, table): (&str, &str)| {
        format!("kernel {name}(out: output u32[1]) workgroup(2) {{ out[lid.x] = {table}[5999 - lid.x]; }}\n")
    };
    let kernels = [("a", "A"), ("again", "A"), ("b", "B"), ("c", "C")];
    let text = [table("A", 0), table("B", 10), table("C", 20), kernels.map(kernel).concat()].concat();
    let compiled = together(Reader::new().parse("tables", &text).unwrap().kernels(), &Options::default());
    let count = |space: &str| compiled[0].text().lines().filter(|line| line.starts_with(space)).count();
    assert_eq!([".const", ".global"].map(count), [2, 1]);
    assert_eq!(kernels.map(|(name, _)| first_word(&compiled[0], name)), [5999, 5999, 6009, 6019]);
}

#[test]
fn only_the_entry_points_past_48_kib_take_dynamic_shared_memory() {
    let kernel = |words: u32| {
        format!(
            "kernel k(out: output u32[2]) workgroup(2) {{ shared s: u32[{words}]; out[lid.x] = atomic_add(s[lid.x], 1); }}"
        )
    };
    let programs = [12_288, 12_289].map(|words| kernel(words).parse().unwrap());
    let compiled = together(&programs, &Options::default());
    let dynamic = compiled.iter().map(|it| it.plan().entry_points[0].dynamic_shared_bytes);
    assert_eq!(Vec::from_iter(dynamic), [0, 49_168]);
    assert!(
        !compile(&kernel(12_288), Target::Ptx(Arch::default()), &Options::default())
            .text()
            .contains(".extern")
    );
}
