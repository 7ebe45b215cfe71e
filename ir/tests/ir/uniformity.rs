//! Which barriers and subgroup operations the verifier takes, and what it blames.

use twinlane_ir::ErrorKind::Uniformity;

use crate::support::{assert_accepted, assert_refused, check, kernel};

const HELP: &str =
    "move it out of that condition, or pass the value through a shared array and `uniform_load`";

fn with_shared(body: &str) -> String {
    kernel(&format!("shared t: u32[4]; var p: u32[4]; var x = 0; {body}"))
}

fn assert_divergent(source: &str, name: &str, exit: Option<&str>, cause: &str) {
    let exit = exit.map(|exit| format!("only some invocations may take this `{exit}`; ")).unwrap_or_default();
    let (group, help) = match name.starts_with("subgroup") {
        true => (
            "subgroup",
            "move it out of that condition, or decide for the whole subgroup, by `subgroup_id` or `subgroup_any`",
        ),
        false => ("workgroup", HELP),
    };
    let message = format!(
        "`{name}` must be reached by all of the {group} together, in uniform control flow; \
         {exit}this condition is not uniform: it depends on {cause}; {help}"
    );
    assert_refused(Uniformity, with_shared, &[(source, &message)]);
}

#[test]
fn uniform_values() {
    let values = ["1", "n", "wid.y", "num_workgroups.z", "workgroup_size.x", "len(out)", "subgroup_size"];
    for value in
        values.into_iter().chain(["a[a[wid.x]]", "uniform_load(t[n])", "select(n > 1, x, min(n, 3))"])
    {
        check(&with_shared(&format!("if {value} > 0 {{ barrier(); }}"))).unwrap();
    }
}

#[test]
fn values_that_differ() {
    for (value, cause) in [
        ("gid.x", "`gid.x`"),
        ("lid.z * 0", "`lid.z`"),
        ("subgroup_lane", "`subgroup_lane`"),
        ("a[lid.x]", "`lid.x`"),
        ("out[0]", "a load from the writable `out`"),
        ("t[0]", "a load from the writable `t`"),
        ("p[0]", "a load from the writable `p`"),
        ("atomic_add(out[0], 0)", "`atomic_add`"),
        ("subgroup_max(n)", "`subgroup_max`"),
    ] {
        assert_divergent(&format!("if {value} > 0 {{ §barrier(); }}"), "barrier()", None, cause);
    }
}

#[test]
fn control_that_is_uniform_again() {
    assert_accepted(&[
        "if lid.x > 0 { out[0] = 1; } barrier();",
        "for i in 0..lid.x { if i > 2 { break; } } barrier();",
        "while out[0] > 0 { if lid.x > 0 { continue; } } barrier();",
        "for i in 0..n { for j in 0..4 { if j == lid.x { break; } } barrier(); }",
        "for i in 0..n { if i == wid.x { break; } if i == 1 { continue; } barrier(); }",
        "if wid.x > 0 { return; } barrier();",
        "barrier(); if lid.x > 0 { return; }",
        "if n > 0 { if lid.x > 0 { return; } } else { barrier(); }",
        "var x = lid.x; x = n; if x > 0 { barrier(); }",
        "var x = n; if x > 0 { barrier(); } x = lid.x;",
        "var x = 0; if n > 0 { x = lid.x; return; } if x > 0 { barrier(); }",
        "var x = 0; if n > 0 { x = lid.x; } else if x > 0 { barrier(); }",
        "for i in 0..n { var x = i; if x > 0 { barrier(); } x = lid.x; }",
        "let x = n > 0 && subgroup_any(true); let y = subgroup_any(true) && lid.x > 0;",
        "let x = lid.x > 0 & 1; let y = x & subgroup_any(x); let z = select(x, subgroup_add(1), 0);",
        "assert(lid.x > 0, \"goes on\"); barrier();",
    ]);
}

#[test]
fn divergent_conditions() {
    for source in [
        "if lid.x > 0 {} else { §barrier(); }",
        "if lid.x > 0 {} else if n > 0 { region \"r\" { §barrier(); } }",
        "for i in lid.x..4 { §barrier(); }",
        "for i in 0..4 step lid.x { §barrier(); }",
        "while x < lid.x { §barrier(); }",
        "while x < 4 { §barrier(); x += lid.x; }",
        "if lid.x > 0 { x = 1; } if x > 0 { §barrier(); }",
        "for i in 0..lid.x { x = 1; } if x > 0 { §barrier(); }",
        "for i in 0..4 { if i == lid.x { break; } x = i; } if x > 0 { §barrier(); }",
        "for i in 0..4 { if x > 0 { §barrier(); } x = lid.x; }",
        "var y = 0; for i in 0..4 { if x > 0 { §barrier(); } x = y; y = lid.x; }",
        "for i in 0..4 { if x > 0 { §barrier(); } x = lid.x; if n > 0 { continue; } x = 0; }",
        "for i in 0..4 { x = lid.x; if n > 0 { break; } x = 0; } if x > 0 { §barrier(); }",
        "for i in 0..4 { if n > 1 { break; } if n > 0 { x = lid.x; break; } } if x > 0 { §barrier(); }",
        "while n > 0 { x = lid.x; if n > 1 { x = 0; break; } if n > 2 { break; } x = 0; } if x > 0 { §barrier(); }",
        "for i in 0..4 { for j in 0..4 { x = lid.x; } if n > 0 { break; } x = 0; } if x > 0 { §barrier(); }",
    ] {
        assert_divergent(source, "barrier()", None, "`lid.x`");
    }
    assert_divergent("let y = lid.x > 0 && §subgroup_all(true);", "subgroup_all", None, "`lid.x`");
    assert_divergent("let y = lid.x > 0 || §uniform_load(t[0]) > 0;", "uniform_load", None, "`lid.x`");
    assert_divergent("while subgroup_any(x > 0) { §barrier(); }", "barrier()", None, "`subgroup_any`");
}

#[test]
fn divergent_exits() {
    for (source, exit) in [
        ("if lid.x > 0 { return; } §barrier();", "return"),
        ("if n > 0 { for i in 0..lid.x { return; } } §barrier();", "return"),
        ("for i in 0..4 { §barrier(); if lid.x > 0 { return; } }", "return"),
        ("for i in 0..4 { §barrier(); for j in 0..4 { if lid.x > 0 { return; } } }", "return"),
        ("for i in 0..4 { §barrier(); if lid.x > 0 { break; } }", "break"),
        ("while true { if lid.x > 0 { continue; } §barrier(); }", "continue"),
        ("while true { §barrier(); if lid.x > 0 { continue; } }", "continue"),
    ] {
        assert_divergent(source, "barrier()", Some(exit), "`lid.x`");
    }
}

#[test]
fn the_index_of_a_uniform_load() {
    let message = format!("the index of `uniform_load` must be uniform; it depends on `lid.x`; {HELP}");
    assert_refused(Uniformity, with_shared, &[("x = §uniform_load(t[lid.x / 4]);", &message)]);
}

/// Twelve arms and an `else`, one a line from line 2.
fn chain(divergent_arm: usize, barrier_arm: usize) -> String {
    let arms = (0..=12).map(|arm| {
        let value = if arm == divergent_arm { "lid.x" } else { "n" };
        let head = if arm < 12 { format!("if {value} == {arm}") } else { String::new() };
        format!("{head} {{ {} }}", if arm == barrier_arm { "barrier();" } else { "out[0] = 1;" })
    });
    kernel(&(arms.collect::<Vec<_>>().join(" else\n") + " barrier();"))
}

#[test]
fn an_arm_of_a_long_chain_is_under_the_conditions_up_to_its_own() {
    for divergent_arm in 0..12 {
        for barrier_arm in 0..=12 {
            let verdict = check(&chain(divergent_arm, barrier_arm));
            assert_eq!(verdict.is_ok(), barrier_arm < divergent_arm, "{divergent_arm}, {barrier_arm}");
            if let Err(error) = verdict {
                let blame = format!("it depends on `lid.x`\n --> k.lane:{}:4\n", divergent_arm + 2);
                assert!(error.to_string().replace("  -->", " -->").contains(&blame), "{error}");
            }
        }
    }
}
