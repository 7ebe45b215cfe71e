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
fn line_info_names_the_file_and_changes_no_result() {
    let folder = Folder::with(SUM);
    let ptx = folder.twinlane("emit k.lane --target ptx --line-info").out;
    assert!(ptx.contains(".file 1 \"k.lane\"") && ptx.contains(".loc 1 2 "), "{ptx}");
    let run = folder.twinlane("run k.lane --backend ptx-sim --line-info --in a=1,2,3,4,5,6 --in n=6");
    assert_eq!(run.out, "out = [105]\n");
}
