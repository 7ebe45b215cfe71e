//! `run --sanitize`, and the other flags that look for faults in a kernel.

use crate::support::{Folder, SAXPY};

const RACY: &str = "kernel k(out: output u32[1]) workgroup(2) {\n    out[0] = gid.x;\n}";

#[test]
fn sanitize_reports_a_race_whatever_the_backend() {
    let folder = Folder::with(RACY);
    assert_eq!(folder.run("").ok(), "out = [1]\n");
    for backend in ["", "--backend reference", "--backend cpu", "--backend ptx-sim", "--backend cuda"] {
        let run = folder.twinlane(&format!("run k.lane --sanitize --out out=out.txt {backend}"));
        assert!(
            run.err.contains("gid (1, 0, 0) of workgroup (0, 0, 0) stores out[0] at k.lane:2:5"),
            "{run:?}"
        );
        run.refused(1, "a race on out[0]");
    }
    assert_eq!(folder.file_count(), 1);
}

#[test]
fn a_clean_kernel_then_runs_on_the_backend_that_was_named() {
    let run = Folder::with(SAXPY)
        .twinlane("run k.lane --sanitize --stats --backend ptx-sim --in x=1 --in y=3 --in a=2");
    // The reference uploads nothing for a dispatch.
    assert!(run.err.contains("host_upload_bytes: 8"), "{run:?}");
    assert_eq!(run.ok(), "y = [5.0]\n");
}

#[test]
fn accesses_out_of_bounds_are_listed_and_are_no_failure() {
    let folder = Folder::with("kernel k(out: output u32[1]) workgroup(4) {\n    out[gid.x] = 7;\n}");
    let run = folder.run("--out-of-bounds");
    let expected = "out of bounds 3 times, first with 1 element: \
        gid (1, 0, 0) of workgroup (0, 0, 0) stores out[1] at k.lane:2:5 `out[gid.x] = 7`\n";
    assert_eq!(run.err, expected);
    assert_eq!(run.ok(), "out = [7]\n");
    assert_eq!(Folder::with(RACY).run("--out-of-bounds").err, "no access fell out of bounds\n");
}

#[test]
fn a_schedule_changes_a_result_that_depends_on_order() {
    let folder = Folder::with(
        "kernel k(out: output u32[1]) workgroup(8) threads(512) { atomic_exchange(out[0], gid.x); }",
    );
    for backend in ["reference", "ptx-sim"] {
        let run = |flags: &str| folder.twinlane(&format!("run k.lane --backend {backend} {flags}")).ok();
        assert_eq!(run(""), "out = [511]\n");
        assert_ne!(run("--schedule 1"), run("--schedule 2"));
        assert_eq!(run("--schedule 1"), run("--schedule 1"));
    }
}

#[test]
fn a_step_budget_ends_an_endless_loop() {
    let folder = Folder::with(
        "kernel k(out: output u32[1]) workgroup(1) { region \"spin\" {\n    while out[0] < 9 { out[0] &= 3; }\n} }",
    );
    let run = |backend: &str| folder.twinlane(&format!("run k.lane --step-budget 1000 {backend}"));
    run("").refused(1, r#"1000 ran out in the loop at k.lane:2:5 `while out[0] < 9"#);
    run("--backend ptx-sim").refused(1, "the step budget of 1000 ran out in the loop at label `");
    run("--backend ptx-sim").refused(1, r#"region "spin", at PTX line"#);
    run("--backend wgpu").refused(2, "the wgpu backend takes no --schedule or --step-budget");
    run("--backend cpu").refused(2, "the cpu backend takes no --schedule or --step-budget");
    run("--backend wgpu --sanitize").refused(1, "k.lane:2:5");
}

#[test]
fn an_endless_loop_with_no_effect_stays_at_every_level() {
    for body in ["while true { }", "var i = 1; while i != n { i += 2; }"] {
        let folder = Folder::with(&format!(
            "kernel k(out: output u32[1], n: u32) workgroup(1) {{ {body} out[0] = 1; }}"
        ));
        for backend in ["reference", "ptx-sim -O 0", "ptx-sim -O 1", "ptx-sim -O 2"] {
            let run = folder.twinlane(&format!("run k.lane --in n=4 --step-budget 1000 --backend {backend}"));
            run.refused(1, "the step budget of 1000 ran out");
        }
    }
}

#[test]
fn sanitize_holds_unchecked_code_to_its_promise() {
    let folder = Folder::with("kernel k(out: output u32[1]) workgroup(2) {\n    out[gid.x] = 7;\n}");
    assert_eq!(folder.run("--sanitize").ok(), "out = [7]\n");
    folder
        .run("--sanitize --unchecked")
        .refused(1, "gid (1, 0, 0) stores out[1], of 1 element, at k.lane:2:5");
}

#[test]
fn the_checks_use_the_subgroup_size_of_the_device() {
    let sizes = Folder::with("kernel k(size: output u32[1]) workgroup(64) { size[0] = subgroup_size; }");
    let run = sizes.twinlane("run k.lane --backend wgpu");
    if run.code != 0 {
        return twinlane_tools::skip_unless_required("wgpu", run.err.trim());
    }
    let size: u32 = run.ok().trim_matches(|c: char| !c.is_ascii_digit()).parse().unwrap();
    // Each kernel is right for subgroups of `lanes`, and for no smaller ones.
    for (lanes, is_right) in [(size, true), (2 * size, false)] {
        let run = |statement: &str, flag: &str| {
            let folder = Folder::with(&format!(
                "kernel k(sums: output u32[128 / {lanes}]) workgroup(128) {{
                    let sum = subgroup_add(gid.x);
                    if subgroup_lane == 0 {{ {statement} }}
                }}"
            ));
            folder.twinlane(&format!("run k.lane --backend wgpu {flag}"))
        };
        let sanitized = run(&format!("sums[lid.x / {lanes}] = sum;"), "--sanitize");
        assert_eq!(sanitized.err.contains("a race on sums"), !is_right, "{sanitized:?}");
        let listed = run("sums[lid.x / subgroup_size] = sum;", "--out-of-bounds");
        assert_eq!(listed.err.contains("no access fell out of bounds"), is_right, "{listed:?}");
    }
}

#[test]
fn printed_lines_go_to_standard_error_once_and_before_a_failure() {
    let folder = Folder::with(
        r#"kernel k(x: read_write f32[]) workgroup(1) { print("x[{}] = {}", gid.x, x[gid.x]); assert(x[gid.x] < 9, "big"); }"#,
    );
    for flags in ["--backend reference", "--backend cpu", "--backend ptx-sim", "--backend ptx-sim --sanitize"]
    {
        let run = folder.twinlane(&format!("run k.lane --in x=1.5,2 {flags}"));
        assert_eq!(run.err, "x[0] = 1.5\nx[1] = 2.0\n");
        assert_eq!(run.ok(), "x = [1.5, 2.0]\n");
        let run = folder.twinlane(&format!("run k.lane --in x=9,2 {flags}"));
        assert!(run.err.starts_with("x[0] = 9.0\nx[1] = 2.0\nerror: ") && run.err.contains("big"), "{run:?}");
    }
    let run = Folder::with(r#"kernel k() workgroup(1) { print("hi"); }"#).run("--grid 65538");
    assert_eq!(run.err, "hi\n".repeat(65_536) + "note: 2 more lines were printed, and dropped\n");
}
