//! Files with several kernels, `--set` and `use`.

use std::fs;

use crate::support::Folder;

const MAIN: &str = r#"use "lib/maths.lane";
type T = u32;
const BY: T = 2;
kernel scale(x: read_write T[]) workgroup(4) { x[gid.x] = times(x[gid.x], BY); }
test "twice" { x = [3]; expect x = [6]; }
kernel square(x: read_write T[]) workgroup(4) { x[gid.x] = times(x[gid.x], x[gid.x]); }
test "nine" { x = [3]; expect x = [9]; }
test "halves" { set T = f32; x = [0.5]; expect x = [0.25]; }
"#;
const MATHS: &str = "// Größen\nfn times<N>(a: N, b: N) -> N {\n    return a * b;\n}\n";

fn project() -> Folder {
    let folder = Folder::with(MAIN);
    fs::create_dir(folder.path("lib")).unwrap();
    folder.write("lib/maths.lane", MATHS);
    folder
}

#[test]
fn run_takes_one_kernel_with_its_settings() {
    let folder = project();
    assert_eq!(folder.run("--kernel scale --in x=3,4").ok(), "x = [6, 8]\n");
    assert_eq!(folder.run("--kernel square --in x=3,4").ok(), "x = [9, 16]\n");
    assert_eq!(folder.run("--kernel scale --set T=f32 --set BY=0.5 --in x=3").ok(), "x = [1.5]\n");
    folder
        .run("--in x=3")
        .refused(1, "k.lane has 2 kernels; pick one of `scale`, `square` with `--kernel NAME`");
    folder.run("--kernel sqare --in x=3").refused(1, "`square`");
    folder.run("--kernel scale --set BYE=3 --in x=3").refused(1, "`BYE`");
    folder.run("--kernel scale --set BY --in x=3").refused(2, "as in TILE=32");
    folder.twinlane("run lib/maths.lane").refused(1, "no kernel");
}

#[test]
fn a_used_file_is_found_from_its_user_and_read_as_people_save_it() {
    let folder = project();
    let from_below =
        crate::support::Run::of(folder.command("check ../k.lane").current_dir(folder.path("lib")));
    assert_eq!(from_below.err, "../k.lane: ok, with 3 tests\n");
    assert_eq!(folder.piped("check - --kernel square", MAIN).err, "<stdin>: ok, with 2 tests\n");

    let windows = format!("\u{feff}{}", MATHS.replace('\n', "\r\n"));
    let utf16 = Vec::from_iter(windows.encode_utf16().flat_map(u16::to_le_bytes));
    let legacy = Vec::from_iter(MATHS.chars().map(|c| c as u8));
    for saved in [windows.into_bytes(), utf16, legacy, MATHS.replace('\n', "\r").into_bytes()] {
        folder.write("lib/maths.lane", saved);
        assert_eq!(folder.run("--kernel scale --in x=3").ok(), "x = [6]\n");
    }
    folder.write("lib/maths.lane", b"fn gr\xf6sse() {}");
    folder.twinlane("check k.lane").refused(1, "maths.lane:1:6: this character is not UTF-8");
    fs::remove_file(folder.path("lib/maths.lane")).unwrap();
    let missing = folder.twinlane("check k.lane");
    assert_eq!(missing.err.matches("k.lane:1:").count(), 1, "{missing:?}");
}

#[test]
fn check_verifies_functions_that_no_kernel_calls() {
    let folder = project();
    assert_eq!(folder.twinlane("check lib/maths.lane").err, "lib/maths.lane: ok, with 1 function\n");
    let broken = "fn half(a: u32) -> f32 { return a; }\n";
    folder.write("broken.lane", broken);
    folder.twinlane("check broken.lane").refused(1, "broken.lane:1:");
    folder.write("k.lane", format!("{MAIN}{broken}"));
    folder.twinlane("check k.lane").refused(1, "k.lane:9:");
    folder.twinlane("check k.lane --kernel scale").ok();
    folder.twinlane("check k.lane --kernel scales").refused(1, "did you mean `scale`?");
}

#[test]
fn emit_gives_one_module_with_every_kernel() {
    let folder = project();
    let emit = |options: &str| folder.twinlane(&format!("emit k.lane {options}")).ok();
    for (target, entry) in [("ptx", ".entry "), ("wgsl", "@compute")] {
        assert_eq!(emit(&format!("--target {target}")).matches(entry).count(), 2);
        assert_eq!(emit(&format!("--target {target} --kernel square")).matches(entry).count(), 1);
    }
    let manifest: serde_json::Value = serde_json::from_str(&emit("--target wgsl --manifest")).unwrap();
    assert_eq!(manifest["kernels"].as_array().unwrap().len(), 2);
    assert!(emit("--target lowered").contains("scale") && emit("--after simplify").contains("square"));

    folder.write("flat.lane", emit("--target ir --set BY=5"));
    assert_eq!(
        folder.twinlane("run flat.lane --backend reference --kernel scale --in x=3").ok(),
        "x = [15]\n"
    );
}

#[test]
fn diff_adds_the_second_sides_settings_to_the_common_ones() {
    let folder = project();
    let mut command = folder.command("diff k.lane --target ir --kernel scale --set T=i32 --set BY=7");
    let diff = crate::support::Run::of(command.arg("--against=--set BY=9")).ok();
    let changed = Vec::from_iter(diff.lines().skip(2).filter(|line| line.starts_with(['-', '+'])));
    assert!(changed.len() == 2 && changed[0].contains("7i32") && changed[1].contains("9i32"), "{diff}");
}

#[test]
fn no_output_replaces_a_used_file() {
    let folder = project();
    for command in [
        "emit k.lane --target ptx -o lib/maths.lane",
        "inspect k.lane -o lib/../lib/maths.lane",
        "run k.lane --backend reference --kernel scale --in x=1 --out x=./lib/maths.lane",
    ] {
        folder.twinlane(command).refused(1, "the kernel uses that file");
    }
    assert_eq!(folder.read("lib/maths.lane"), MATHS.as_bytes());
}
