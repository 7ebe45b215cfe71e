//! `inspect`, `emit --after` and `--line-info`. The page itself is tested in `inspect/`.

use crate::support::{Folder, SAXPY};

const SUM: &str = "kernel sum(a: read u32[], out: output u32[1], n: u32) workgroup(1) {
    for i in 0..n { out[0] += a[i] * (2 + 3); }
}";

#[test]
fn inspect_writes_a_page_for_the_options_given_and_says_which_tool_it_lacks() {
    let folder = Folder::with(SAXPY);
    let mut command = folder.command("inspect k.lane --arch sm_80 -O 1 -o k.html");
    assert!(command.env("TWINLANE_PTXAS", folder.path("absent")).status().unwrap().success());
    let page = String::from_utf8(folder.read("k.html")).unwrap();
    assert!(page.starts_with("<!doctype html>") && page.contains("k.lane -O 1 --arch sm_80"));
    assert!(page.contains("Skipped, since ptxas is missing"));

    folder.write("k.lane", "kernel k(");
    assert_eq!(folder.twinlane("inspect k.lane -o k.html").code, 1);
    assert_eq!(folder.read("k.html"), page.as_bytes());
    assert_eq!(folder.twinlane("inspect k.lane").code, 2);
}

#[test]
fn the_page_of_a_long_kernel_has_the_start_of_each_part() {
    let sum = format!("{}1{}", "n + (".repeat(20_000), ")".repeat(20_000));
    let header = format!("kernel k(a: read_write u32[], n: u32) workgroup(1) threads({sum})");
    let folder = Folder::with(&format!("{header} {{\n{}}}", "a[n] += 2 + 3;\n".repeat(2000)));
    let mut command = folder.command("inspect k.lane -o k.html");
    assert!(command.env("TWINLANE_PTXAS", folder.path("absent")).status().unwrap().success());
    let page = String::from_utf8(folder.read("k.html")).unwrap();
    let entry = |pass: &str| page.split(&format!("<code>{pass}</code>")).nth(1).unwrap();
    let change = |pass| entry(pass).split("</span>").next().unwrap();
    assert!(change("simplify").ends_with(" instructions"), "{}", change("simplify"));
    assert!(entry("simplify").split("</details>").next().unwrap().contains("class=\"removed\""));
    assert!(change("join_launches").ends_with("no change"), "{}", change("join_launches"));
    // The source and both plans have the sum, each up to 2,000 bytes.
    assert!(page.contains("threads(n + (n + ("));
    let terms = page.matches("n + (").count();
    assert!(terms <= 3 * 2000 / "n + (".len(), "{terms}");
}

#[test]
fn a_kernel_past_a_limit_is_refused_without_waiting_for_its_end() {
    use std::io::Write;
    use std::process::Stdio;

    let folder = Folder::with("");
    for arguments in ["check -", "emit - --target ptx"] {
        let mut child =
            folder.command(arguments).stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (mut input, lines) = (child.stdin.take().unwrap(), "return;\n".repeat(1 << 17));
        input.write_all(b"kernel k() workgroup(1) {\n").unwrap();
        assert!((0..200).any(|_| input.write_all(lines.as_bytes()).is_err()), "it read 200 MiB");
        let output = child.wait_with_output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(
            said.contains("too many statements: the limit is 1000000") && said.contains("<stdin>:1000002:1"),
            "{said}"
        );
        assert_eq!(output.status.code(), Some(1));
    }
}

#[test]
fn after_prints_the_form_with_the_later_passes_left_out() {
    let folder = Folder::with(SUM);
    let has = |point: &str| {
        let run = folder.twinlane(&format!("emit k.lane --after {point}"));
        assert_eq!((run.code, &*run.err), (0, ""));
        ["2 + 3", " * 5", "step 4"].map(|part| run.out.contains(part))
    };
    assert_eq!(has("translation"), [true, false, false]);
    assert_eq!(has("simplify"), [false, true, false]);
    assert_eq!(has("split_loops --target ptx"), [false, true, true]);

    let run = folder.twinlane("emit k.lane --after split_loops --target wgsl");
    assert!(
        run.code == 0 && !run.out.contains("step 4") && run.err.contains("split_loops does not run"),
        "{run:?}"
    );
    let run = folder.twinlane("emit k.lane --after simplfy");
    assert!(run.code == 2 && run.err.contains("simplify"), "{run:?}");
    for wrong in
        ["", "--after hoist --target ir", "--after hoist --target ptx --manifest", "--target ir --line-info"]
    {
        assert_eq!(folder.twinlane(&format!("emit k.lane {wrong}")).code, 2, "{wrong}");
    }
}

#[test]
fn the_code_of_the_cpu_is_listed_for_each_kernel_and_marked_on_request() {
    let root = "kernel root(x: read_write f32[]) workgroup(64) {\n    x[gid.x] = sqrt(x[gid.x]);\n}";
    let folder = Folder::with(&format!("{SUM}\n{root}"));
    let emit = |flags: &str| folder.twinlane(&format!("emit k.lane --target cpu {flags}")).ok();
    let (sum, root) = (emit("--kernel sum"), emit("--kernel root"));
    assert!(root.contains("sqrt") && !sum.contains("sqrt"), "{root}");
    assert_eq!(emit(""), format!("{sum}\n{root}"));
    assert_ne!(emit("--kernel sum -O 0"), sum);

    let marked = emit("--kernel root --line-info");
    let before = &marked[..marked.find("sqrt").unwrap()];
    assert_eq!(before.lines().map(str::trim).rfind(|line| line.starts_with("; at ")), Some("; at k.lane:5"));
    assert!(emit("--after translation").contains("2 + 3") && emit("--after simplify").contains(" * 5"));
}

#[test]
fn line_info_names_the_file_and_changes_no_result() {
    let folder = Folder::with(SUM);
    let ptx = folder.twinlane("emit k.lane --target ptx --line-info").out;
    assert!(ptx.contains(".file 1 \"k.lane\"") && ptx.contains(".loc 1 2 "), "{ptx}");
    let run = folder.twinlane("run k.lane --backend ptx-sim --line-info --in a=1,2,3,4,5,6 --in n=6");
    assert_eq!(run.out, "out = [105]\n");
}
