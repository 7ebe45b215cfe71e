//! `Reader`: several kernels, `use`, and `set`.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::{fs, io};

use twinlane_ir::internal::test_block::{Data, Line};
use twinlane_ir::internal::{LaneFile, LaneKernel};
use twinlane_ir::{DataType, Error, FileSystem, Module, Program, Reader, print_kernels};

/// A reader of these files, and the paths that it has loaded.
fn reader(files: &[(&str, &str)]) -> (Reader, Arc<Mutex<Vec<String>>>) {
    let files = Vec::from_iter(files.iter().map(|&(name, text)| (name.to_owned(), text.to_owned())));
    let loaded = Arc::new(Mutex::new(Vec::new()));
    let log = loaded.clone();
    let loader = move |path: &Path| {
        let (name, text) =
            files.iter().find(|(name, _)| Path::new(name) == path).ok_or(io::ErrorKind::NotFound)?;
        log.lock().unwrap().push(name.clone());
        Ok(text.clone())
    };
    (Reader::new().loader(loader), loaded)
}

/// The first file is the one that is read.
fn open(files: &[(&str, &str)]) -> Result<Module, Error> {
    reader(files).0.open(files[0].0)
}

/// `place` is `FILE:LINE:COLUMN`.
#[track_caller]
fn assert_fault<T>(read: Result<T, Error>, place: &str, message: &str) {
    let error = read.err().expect("a fault");
    assert_eq!((&*error.message(), error.faults().count()), (message, 1), "{error}");
    assert_eq!(error.to_string().lines().nth(1).map(str::trim), Some(&*format!("--> {place}")), "{error}");
}

#[test]
fn kernels_are_found_by_name() {
    let text = "kernel first() workgroup(1) { f(); } fn f() {}\nkernel second() workgroup(2) { f(); }";
    let module = Reader::new().parse("k.lane", text).unwrap();
    assert_eq!(module.kernel("second").unwrap().workgroup_size, [2, 1, 1]);
    assert_eq!(
        module.kernel("frist").unwrap_err().message(),
        "k.lane has no kernel `frist`; did you mean `first`?"
    );
    assert_eq!(
        module.kernel("x").unwrap_err().message(),
        "k.lane has no kernel `x`; it has `first`, `second`"
    );
    let several = "k.lane has several kernels: `first`, `second`; pick one by its name";
    assert_fault(module.only_kernel(), "k.lane:2:8", several);
    assert_fault(Program::parse("k.lane", text), "k.lane:2:8", several);
    let twice = Reader::new().parse("k.lane", &text.replace("second", "first"));
    assert_fault(twice, "k.lane:2:8", "`first` is defined twice; it is first defined here");

    let printed = print_kernels(module.kernels());
    assert_eq!(Reader::new().parse("k.lane", &printed).unwrap().kernels(), module.kernels());
    assert_eq!(printed.matches("fn ").count(), 1);
}

#[test]
fn a_library_has_functions_and_no_kernel() {
    let module =
        open(&[("a.lane", "use \"b.lane\"; fn own() { other(); }"), ("b.lane", "fn other() {}")]).unwrap();
    assert_eq!(module.only_kernel().unwrap_err().message(), "a.lane has no kernel");
    assert_eq!(Vec::from_iter(module.functions().iter().map(|it| it.name())), ["own"]);
    assert_eq!(module.function("other").unwrap().name(), "other");
    assert_eq!(
        module.function("own").unwrap().to_string(),
        "fn other() {\n}\n\nfn own() {\n    other();\n}\n"
    );
    assert_eq!(
        module.function("onw").unwrap_err().message(),
        "a.lane has no function `onw`; did you mean `own`?"
    );
}

#[test]
fn paths_are_relative_and_a_diamond_is_loaded_once() {
    let (reader, loaded) = reader(&[
        (
            "app/k.lane",
            "use \"../lib/a.lane\"; use \"./b.lane\"; use \"b.lane\"; kernel k() workgroup(A, B) { a(); b(); }",
        ),
        ("lib/a.lane", "use \"deep/base.lane\"; const A = BASE + 1; fn a() { base(); }"),
        (
            "app/b.lane",
            "\u{feff}use \"../lib/deep/base.lane\";\r\nconst B = BASE * 2; fn b() { base(); base(); }",
        ),
        ("lib/deep/base.lane", "const BASE = 4; fn base() {} kernel own() workgroup(1) {} test \"own\" {}"),
    ]);
    let module = reader.open("app/k.lane").unwrap();
    let kernel = module.only_kernel().unwrap();
    assert_eq!((kernel.workgroup_size, kernel.functions().len()), ([5, 8, 1], 3));
    let used = ["lib/a.lane", "lib/deep/base.lane", "app/b.lane"];
    assert_eq!(loaded.lock().unwrap()[1..], used);
    assert_eq!(Vec::from_iter(module.used_files().iter().map(|file| &file.name)), used);
}

#[test]
fn a_use_that_fails_is_the_only_fault() {
    let user = "\nuse \"a.lane\"; kernel k(x: read T[N]) workgroup(N) { f<T>(T(N)); }";
    assert_fault(open(&[("k.lane", user)]), "k.lane:2:5", "cannot use \"a.lane\": entity not found");
    assert_fault(
        Program::parse("k.lane", user),
        "k.lane:2:5",
        "cannot use \"a.lane\": this text is read with no loader of files; give a `Reader` one, such as `FileSystem`",
    );
    assert_fault(
        open(&[
            ("k.lane", "use \"a.lane\";"),
            ("a.lane", "use \"b.lane\";"),
            ("b.lane", "  use \"k.lane\";"),
        ]),
        "b.lane:1:7",
        "cannot use \"k.lane\": that makes a cycle: `k.lane` -> `a.lane` -> `b.lane` -> `k.lane`",
    );
    let broken = ("a.lane", "type T = u32; fn f<A>(a: A) {}\nconst N = ;");
    assert_fault(open(&[("k.lane", user), broken]), "a.lane:2:11", "expected an expression, found `;`");
    let endless = Reader::new().loader(|_: &Path| Ok("use \"more/a.lane\";".to_owned()));
    assert_eq!(endless.open("a.lane").unwrap_err().message(), "too many used files: the limit is 1000");
}

#[test]
fn names_stay_in_their_files() {
    let with = |text| {
        let a = "use \"c.lane\"; const N = 1; const A = N; fn min() {} fn a() -> u32 { return max(1, 2); }";
        open(&[("k.lane", text), ("a.lane", a), ("b.lane", "const N = 2;"), ("c.lane", "fn deep() {}")])
    };
    let size = |text| with(text).map(|module| module.kernels()[0].workgroup_size);
    assert_eq!(size("use \"a.lane\"; use \"b.lane\"; kernel k() workgroup(A) {}").unwrap(), [1, 1, 1]);
    assert_eq!(size("use \"a.lane\"; const N = 3; kernel k() workgroup(N, A) {}").unwrap(), [3, 1, 1]);
    assert_fault(
        size("use \"a.lane\"; use \"b.lane\";\nkernel k() workgroup(N) {}"),
        "k.lane:2:22",
        "`N` is defined in more than one of the used files; one is here; another is here",
    );
    assert_fault(
        size("use \"a.lane\";\nfn f() { deep(); }"),
        "k.lane:2:10",
        "unknown function `deep`; c.lane defines it, but this file does not `use` that",
    );

    let module =
        with("use \"a.lane\"; fn max() {} kernel k() workgroup(1) { let x = min(a(), 2); `min`(); }")
            .unwrap();
    let plain =
        "fn a() -> u32 { return max(1, 2); } fn m() {} kernel k() workgroup(1) { let x = min(a(), 2); m(); }";
    assert_eq!(module.kernels(), [plain.parse().unwrap()]);
}

#[test]
fn the_standard_library_needs_no_loader() {
    let module = Reader::new().parse("k.lane", "use \"std/random\"; use \"std/random.lane\";").unwrap();
    let direct = Reader::new().open("std/random").unwrap();
    assert_eq!(module.function("philox4x32").unwrap(), direct.function("philox4x32").unwrap());
    assert_fault(
        Program::parse("k.lane", "use \"std/randon\";"),
        "k.lane:1:5",
        "cannot use \"std/randon\": the standard library has no such file; did you mean \"std/random\"?",
    );
}

#[test]
fn the_file_system_follows_links_and_gives_only_plain_files() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("used-{}", std::process::id()));
    fs::create_dir_all(folder.join("lib")).unwrap();
    fs::write(folder.join("lib/a.lane"), "use \"b.lane\"; const A = B;").unwrap();
    fs::write(folder.join("lib/b.lane"), "const B = 6;").unwrap();
    let read = |uses: &str| {
        fs::write(folder.join("k.lane"), format!("{uses} kernel k() workgroup(A) {{}}")).unwrap();
        Reader::new()
            .loader(FileSystem)
            .open(folder.join("k.lane"))
            .map(|it| it.kernels()[0].workgroup_size[0])
    };
    assert_eq!(read("use \"lib/a.lane\";").unwrap(), 6);
    assert_eq!(read("use \"lib\";").unwrap_err().message(), "cannot use \"lib\": it is not a plain file");
    assert!(read("use \"lib/../k.lane\";").unwrap_err().message().contains("makes a cycle"));
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink("lib/a.lane", folder.join("link.lane")).unwrap();
        assert_eq!(read("use \"link.lane\"; use \"lib/a.lane\";").unwrap(), 6);
    }
    fs::remove_dir_all(folder).unwrap();
}

const TUNED: &str = "use \"lib.lane\";
type T = f32;
const TILE = 2;
const EPSILON = 0.5;
const TAPS: T[TILE] = [1, 2];
kernel k(x: read T[TILE * DEPTH]) workgroup(TILE) { let e = EPSILON + f32(TAPS[0]); }";

fn tuned(settings: &[(&str, &str)]) -> Reader {
    let reader = reader(&[("lib.lane", "const DEPTH: u32 = 10;")]).0;
    settings.iter().fold(reader, |reader, (name, value)| reader.set(name, value))
}

#[test]
fn a_setting_replaces_a_definition_and_all_that_follows_from_it() {
    let settings = [
        ("TILE", "9"),
        ("T", "i32"),
        ("TILE", "DEPTH - 4"),
        ("DEPTH", "7"),
        ("EPSILON", "1"),
        ("TAPS", "[-1, 0, TWO]"),
    ];
    let module = tuned(&settings).parse("k.lane", &format!("{TUNED} const TWO: T = 2;")).unwrap();
    let plain = "kernel k(x: read i32[21u32]) workgroup(3) { const TAPS: i32[3] = [-1, 0, 2]; let e = 1.0f32 + f32(TAPS[0]); }";
    assert_eq!(module.kernels(), [plain.parse().unwrap()]);
}

#[test]
fn a_wrong_setting_is_shown() {
    let lacks = "has no top-level `const` or `type` of that name";
    for (name, value, column, message) in [
        ("TIEL", "4", 1, &*format!("cannot set `TIEL`: k.lane {lacks}; did you mean `TILE`?")),
        (
            "k",
            "4",
            1,
            &format!("cannot set `k`: k.lane {lacks}; it has `T`, `TILE`, `EPSILON`, `TAPS`, `DEPTH`"),
        ),
        ("TILE", "1.5", 6, "expected `u32`, found the float `1.5`"),
        ("TILE", "2; const X = 1", 7, "expected the end of the value, found `;`"),
        ("TILE", "TILE * 2", 6, "recursion: `TILE` is defined by itself: `TILE` -> `TILE`"),
        ("T", "4", 3, "expected a type, such as `u32` or `f32`, found `4`"),
    ] {
        assert_fault(tuned(&[(name, value)]).parse("k.lane", TUNED), &format!("<set>:1:{column}"), message);
    }
    let lone = Reader::new().set("N", 1).parse("k.lane", "kernel k() workgroup(1) {}");
    assert_fault(lone, "<set>:1:1", &format!("cannot set `N`: k.lane {lacks}"));
}

#[test]
fn a_test_belongs_to_the_kernel_above_it() {
    let text = "test \"a\" {} fn f() {} kernel one() workgroup(1) {} test \"b\" {} const N = 1; test \"c\" {}
        kernel two() workgroup(1) { 1; } test \"d\" {} kernel three() workgroup(1) {}";
    let summary = |kernel: &LaneKernel| {
        let tests: String = kernel.tests.iter().map(|test| test.name.as_str()).collect();
        format!("{} {} {tests}", kernel.name, kernel.program.is_ok())
    };
    let file = LaneFile::parse("k.lane", text).unwrap();
    assert_eq!(
        Vec::from_iter(file.kernels.iter().map(summary)),
        ["one true abc", "two false d", "three true "]
    );
    let file = LaneFile::parse("k.lane", &text.replace("f() {}", "f() { f(); }")).unwrap();
    assert!(
        file.kernels.iter().all(|it| it.program.as_ref().is_err_and(|it| it.message().contains("recursion")))
    );
    // A misspelt test must not be lost.
    assert!(LaneFile::parse("k.lane", &text.replace("test \"c\"", "tset \"c\"")).is_err());
    assert!(LaneFile::parse("k.lane", "fn f() {} test \"a\" {}").unwrap().kernels[0].program.is_err());
}

#[test]
fn a_test_has_its_own_settings() {
    let tests =
        "test \"own\" grid(TILE) { x = range(TILE * DEPTH); set TILE = 1; set TAPS = [3]; set T = u32; }
        test \"plain\" grid(TILE) { x = range(TILE * DEPTH); }
        test \"wrong\" { set TIEL = 1; }";
    let file = LaneFile::read(&tuned(&[("DEPTH", "3"), ("T", "f16")]), "k.lane", &format!("{TUNED}{tests}"))
        .unwrap();
    let [own, plain, wrong] = &file.kernels[0].tests[..] else { panic!("{file:?}") };
    for (test, tile, element) in [(own, 1, DataType::U32), (plain, 2, DataType::F16)] {
        let program = test.program.as_ref().unwrap_or(&file.kernels[0].program).as_ref().unwrap();
        assert_eq!(
            (test.grid, program.workgroup_size[0], program.buffers[0].element()),
            (Some([tile, 1, 1]), tile, element)
        );
        assert!(
            matches!(&test.lines[..], [it] if matches!(it.item, Line::Set { data: Data::Range { count }, .. } if count == 3 * tile))
        );
    }
    assert!(wrong.program.clone().unwrap().unwrap_err().message().ends_with("did you mean `TILE`?"));
}
