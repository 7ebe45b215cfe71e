//! `Options::line_info`.

use twinlane::{Options, Target, compile};
use twinlane_ir::Program;
use twinlane_tools::{Nvdisasm, Ptxas, available};

const KERNEL: &str = "kernel k(a: read f32[], out: output f32[len(a)], n: u32) workgroup(64) {
    var sum = 0.0;
    for i in 0..n {
        sum += a[gid.x + i];
    }
    out[gid.x] = sqrt(sum);
}";

/// The PTX and the WGSL.
fn texts(program: &Program, line_info: bool) -> [String; 2] {
    let mut options = Options::default();
    options.line_info = line_info;
    let targets = [Target::Ptx(Default::default()), Target::Wgsl(Default::default())];
    targets.map(|target| compile(program, target, &options).unwrap().text().to_owned())
}

/// The last line that starts with `marker`, before the first that has `code`.
fn mark_before<'a>(text: &'a str, marker: &str, code: &str) -> &'a str {
    let before = &text[..text.find(code).unwrap()];
    before.lines().map(str::trim).rfind(|line| line.starts_with(marker)).unwrap()
}

#[test]
fn code_is_marked_with_where_it_was_written_whatever_ends_the_lines() {
    for ending in ["\n", "\r\n", "\r"] {
        let [ptx, wgsl] = texts(&Program::parse("sums.lane", &KERNEL.replace('\n', ending)).unwrap(), true);
        assert!(ptx.contains("\n.file 1 \"sums.lane\"\n"), "{ptx}");
        assert_eq!(mark_before(&ptx, ".loc", "ld.global"), ".loc 1 4 16");
        assert_eq!(mark_before(&ptx, ".loc", "sqrt.rn"), ".loc 1 6 18");
        assert_eq!(mark_before(&wgsl, "// at", "for ("), "// at sums.lane:3");
        assert_eq!(mark_before(&wgsl, "// at", "sqrt("), "// at sums.lane:6");
    }
}

#[test]
fn the_code_is_otherwise_the_same() {
    let coarsened = "kernel k(a: read u32[], out: output u32[len(a)], n: u32) workgroup(64) { out[gid.x] = a[gid.x] % n; }";
    for program in [KERNEL, coarsened].map(|text| text.parse().unwrap()) {
        for (plain, marked) in texts(&program, false).into_iter().zip(texts(&program, true)) {
            let is_code = |line: &&str| {
                ![".loc ", ".file ", "// at "].iter().any(|mark| line.trim_start().starts_with(mark))
            };
            assert_ne!(plain, marked);
            assert_eq!(plain.lines().collect::<Vec<_>>(), marked.lines().filter(is_code).collect::<Vec<_>>());
        }
    }
}

#[test]
fn a_built_program_is_marked_with_the_rust_that_built_it() {
    let line = line!() + 3;
    let program = Program::build("k", [8, 1, 1], |k| {
        let out = k.read_write::<u32>("out");
        out.store(k.gid_x(), 7);
    });
    let [ptx, _] = texts(&program, true);
    assert!(ptx.contains(&format!(".file 1 \"{}\"", file!().replace('\\', "/"))), "{ptx}");
    assert!(mark_before(&ptx, ".loc", "st.global").starts_with(&format!(".loc 1 {line} ")), "{ptx}");
}

#[test]
fn the_lines_reach_the_machine_code_whatever_the_file_is_called() {
    let (Some(ptxas), Some(nvdisasm)) = (available(Ptxas::find()), available(Nvdisasm::find())) else {
        return;
    };
    let [ptx, wgsl] = texts(&Program::parse("C:\\d\u{e9}j\u{e0}\\\"; exit;\n.lane", KERNEL).unwrap(), true);
    assert!(ptx.is_ascii() && wgsl.lines().all(|line| !line.starts_with(".lane")), "{ptx}{wgsl}");
    let code = nvdisasm.list(&ptxas.assemble(&ptx, "sm_90").unwrap()).unwrap();
    let lines_of = |opcode: &str| {
        let lines = code.instructions().iter().zip(code.source_lines());
        let mut lines: Vec<_> =
            lines.filter(|(text, _)| text.contains(opcode)).map(|(_, &line)| line).collect();
        lines.dedup();
        lines
    };
    assert_eq!([lines_of("LDG"), lines_of("STG")], [[Some(4)], [Some(6)]]);
}
