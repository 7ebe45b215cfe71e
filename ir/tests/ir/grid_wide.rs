//! The rules of `grid_barrier()` and of collectives.

use twinlane_ir::ErrorKind::GridWide;

use crate::support::{assert_accepted, assert_refused, kernel};

#[test]
fn what_may_cross() {
    assert_accepted(&[
        "region \"r\" { let x = gid.x + n; region \"s\" { grid_barrier(); } out[x] = x; }",
        "let x = a[a[lid.x]] + len(out) + subgroup_lane; all_reduce(out, xor); out[0] = x;",
        "var x = 0; for i in 0..n { if a[i] > 0 { x += 1; out[i] = out[0]; } } grid_barrier(); out[0] = x;",
        "var x = out[0]; x = 1; grid_barrier(); out[0] = x;",
        "var x = out[0]; grid_barrier(); if n > 0 { x = 1; } else { x = 2; } out[0] = x;",
        "let x = out[0]; out[1] = x; grid_barrier(); out[2] = out[1];",
        "shared t: u32[4]; var p: u32[4]; grid_barrier(); t[0] = p[0];",
        "shared t: u32[4]; t[0] = 1; grid_barrier(); out[0] = len(t);",
        "grid_barrier(); if lid.x > 0 { return; }",
    ]);
}

#[test]
fn the_world_is_left_to_lowering() {
    assert_accepted(&["broadcast(out, 3, group(2));", "all_gather(a, out, group(1),);"]);
}

#[test]
fn placement() {
    let returns = "`grid_barrier` is grid-wide, so no `return` may come before it; it returns here; use an `if` instead";
    let rows = [
        (
            "if true { §grid_barrier(); }",
            "`grid_barrier` is grid-wide, so it must stand outside any `if` or loop",
        ),
        (
            "for i in 0..1 { region \"r\" { all_gather(§a, out); } }",
            "`all_gather` is grid-wide, so it must stand outside any `if` or loop",
        ),
        (
            "if true {} else { broadcast(§out, 0); }",
            "`broadcast` is grid-wide, so it must stand outside any `if` or loop",
        ),
        ("if n > 0 { return; } §grid_barrier();", returns),
        ("grid_barrier(); return; §grid_barrier();", returns),
    ];
    assert_refused(GridWide, kernel, &rows);
}

#[test]
fn buffers() {
    let rows = [
        ("shared t: u32[4]; all_gather(§t, out);", "`all_gather` takes buffers, and `t` is not one"),
        ("var p: u32[4]; all_reduce(§p, sum);", "`all_reduce` takes buffers, and `p` is not one"),
        (
            "reduce_scatter(§out, out, sum);",
            "`reduce_scatter` takes two distinct buffers, and both are `out`",
        ),
        (
            "all_gather(§a, b);",
            "`all_gather` takes buffers of one element type, but `a` holds `u32` and `b` holds `u8`",
        ),
        ("all_reduce(§f, xor);", "`xor` is for integers, and `f` holds `f32`"),
    ];
    assert_refused(GridWide, kernel, &rows);
}

#[test]
fn values_that_cannot_be_worked_out_again() {
    let changing = "`out`, which can change";
    for (before, source) in [
        ("var x = out[0] + 1;", changing),
        ("var x = a[out[0]];", changing),
        ("var x = atomic_add(out[0], 1);", changing),
        ("var x = 0; if out[0] > 0 { x = 1; }", changing),
        ("var x = 0; for i in 0..n { x = i; if out[i] > 0 { break; } }", changing),
        ("var x = out[0]; grid_barrier(); if n > 0 { x = 1; }", changing),
        ("shared t: u32[1]; var x = uniform_load(t[0]);", "`t`, which can change"),
        ("var p: u32[1]; var x = p[0];", "`p`, which can change"),
        ("var x = subgroup_add(n);", "other invocations"),
    ] {
        let message = format!(
            "this uses a value from before a grid-wide point that can't be worked out again after it; \
             the value comes from {source}; pass it through a buffer"
        );
        assert_refused(GridWide, kernel, &[(&format!("{before} grid_barrier(); out[1] = §x;"), &message)]);
    }
}

#[test]
fn arrays_on_both_sides() {
    let message = "the array `t` is used on both sides of a grid-wide point; it is first used here; pass it through a buffer";
    let rows = [
        ("shared t: u32[4]; t[0] = 1; grid_barrier(); out[0] = §t[0];", message),
        ("var t: u32[4]; t[0] = 1; broadcast(out, 0); grid_barrier(); §t[1] = 1;", message),
    ];
    assert_refused(GridWide, kernel, &rows);
}
