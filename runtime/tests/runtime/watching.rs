//! The reference's schedules, step budget and list of accesses out of bounds.

use std::collections::HashSet;

use twinlane_runtime::{AccessKind, Backend, Error, ReferenceBackend};

use crate::{out, parse, plain, reference};

/// The order in which the invocations of a grid ran.
fn tickets(backend: &ReferenceBackend, workgroup: u32, [x, y, z]: [u32; 3]) -> Vec<u32> {
    let text = format!(
        "kernel k(next: output u32[1], out: output u32[{x} * {y} * {z}]) workgroup({workgroup}) threads({x}, {y}, {z}) {{
            out[atomic_add(next[0], 1)] = gid.x + {x} * (gid.y + {y} * gid.z);
        }}"
    );
    out(backend, &text).unwrap()
}

#[test]
fn a_schedule_runs_each_invocation_once_in_an_order_of_its_own() {
    for (workgroup, threads) in [(1, [37, 1, 1]), (32, [32, 1, 1]), (4, [20, 3, 7]), (1, [1, 1, 1024])] {
        let in_turn = Vec::from_iter(0..threads.iter().product());
        assert_eq!(tickets(&reference(), workgroup, threads), in_turn);
        let mut orders = HashSet::from([in_turn.clone()]);
        for seed in 0..8 {
            let mut order = tickets(&reference().with_schedule(seed), workgroup, threads);
            assert_eq!(order, tickets(&reference().with_schedule(seed), workgroup, threads));
            assert!(orders.insert(order.clone()));
            order.sort_unstable();
            assert_eq!(order, in_turn);
        }
    }
}

#[test]
fn schedules_reach_every_order_of_three() {
    for workgroup in [1, 3] {
        let orders = (0..200).map(|seed| tickets(&reference().with_schedule(seed), workgroup, [3, 1, 1]));
        assert_eq!(orders.collect::<HashSet<_>>().len(), 6);
    }
}

#[test]
fn a_schedule_shows_an_update_that_is_lost_in_an_atomic_array() {
    let text = "kernel k(out: output u32[2]) workgroup(64) { out[0] += 1; atomic_add(out[1], 1); }";
    assert_eq!(out(&reference(), text).unwrap(), [64, 64]);
    let counts = out(&reference().with_race_detection(true).with_schedule(1), text).unwrap();
    assert!(counts[0] < 64 && counts[1] == 64, "{counts:?}");
}

#[test]
fn interleaved_workgroups_keep_their_own_shared_and_private_arrays() {
    let text = "kernel k(out: output u32[80], count: output u32[1]) workgroup(4) {
        shared tile: u32[4];
        var own: u32[2];
        own[1] = gid.x;
        tile[lid.x] += gid.x;
        atomic_add(count[0], 1);
        barrier();
        out[gid.x] = tile[3 - lid.x] + own[0] + own[1];
    }";
    let expected = Vec::from_iter((0..80).map(|at| at / 4 * 8 + 3));
    for seed in 0..20 {
        assert_eq!(out(&reference().with_race_detection(true).with_schedule(seed), text).unwrap(), expected);
    }
}

#[test]
fn a_race_between_workgroups_is_found_under_every_schedule() {
    let text = "kernel k(out: output u32[1], count: output u32[1]) workgroup(2) threads(40) {
        atomic_add(count[0], 1);
        if gid.x == 3 { out[0] = 1; }
        barrier();
        if gid.x == 2 || gid.x == 37 { atomic_add(count[0], out[0]); }
    }";
    for seed in 0..20 {
        let backend = reference().with_race_detection(true).with_schedule(seed);
        assert!(matches!(out(&backend, text), Err(Error::Race { .. })), "{seed}");
        out(&backend, &text.replace("37", "2")).unwrap();
    }
}

#[test]
fn a_lock_is_released_under_every_schedule() {
    let text = "kernel k(out: output u32[2]) workgroup(1) threads(300) {
        while atomic_cas(out[0], 0, 1) != 0 { }
        out[1] += 1;
        atomic_exchange(out[0], 0);
    }";
    for seed in 0..20 {
        assert_eq!(out(&reference().with_step_budget(100_000).with_schedule(seed), text).unwrap(), [0, 300]);
    }
}

#[test]
fn a_long_queue_for_a_ticket_lock_does_not_use_up_the_budget() {
    let text = "kernel k(out: output u32[3]) workgroup(64) threads(4096) {
        let ticket = atomic_add(out[0], 1);
        while atomic_add(out[1], 0) != ticket { }
        out[2] += 1;
        atomic_add(out[1], 1);
    }";
    for seed in 0..4 {
        assert_eq!(
            out(&reference().with_step_budget(1_000_000).with_schedule(seed), text).unwrap(),
            [4096; 3]
        );
    }
}

#[test]
fn a_failed_assertion_hides_no_broken_promise() {
    let error = |index: u32| {
        let text = format!(
            "kernel k(out: output u32[4]) workgroup(4) {{ assert(false, \"no\"); out[{index}] = 1; }}"
        );
        out(&reference().with_promise_check(true), &text).unwrap_err()
    };
    assert!(matches!(error(3), Error::Assertion { .. }), "{}", error(3));
    assert!(matches!(error(4), Error::BrokenPromise { .. }), "{}", error(4));
}

#[test]
fn each_promise_of_unchecked_code_is_checked_on_request() {
    let kernel = |body: &str| {
        format!("kernel k(out: output u32[4]) workgroup(2) {{ shared t: u32[2]; var own: u32[1];\n{body} }}")
    };
    let strict = reference().with_promise_check(true);
    for (body, words) in [
        ("out[gid.x] = out[4] * 0;", "loads out[4], of 4 elements"),
        ("out[gid.x + 1] = 1;", "gid (3, 0, 0) stores out[4]"),
        ("atomic_add(out[9], 1);", "updates out[9]"),
        ("own[lid.x] = 1;", "stores own[1]"),
        ("t[2] = 1;", "stores t[2]"),
        ("if wid.x == 0 { t[lid.x] = 1; } barrier(); out[gid.x] = t[0];", "unwritten shared memory"),
        ("atomic_add(t[0], 1);", "unwritten shared memory"),
        ("out[gid.x] = 8 / gid.x;", "8 / 0"),
        ("out[gid.x] = 8 % lid.x;", "division by zero"),
        ("out[gid.x] = u32(i32(0x80000000 + gid.x) / -1);", "of `MIN` by -1"),
    ] {
        out(&reference(), &kernel(body)).unwrap();
        let error = out(&strict, &kernel(body)).expect_err(body);
        assert!(matches!(error, Error::BrokenPromise { .. }), "{error}");
        assert!(error.to_string().contains(words) && error.to_string().contains("k.lane:2:"), "{error}");
    }
    for body in [
        "t[lid.x] = 1; barrier(); out[gid.x] = t[1 - lid.x] + own[0];",
        "out[gid.x] = u32(8.0 / f32(gid.x)) + u32(8.0 % f32(lid.x));",
        "if gid.x < 3 && out[gid.x + 1] == 9 { out[9] = 1; }",
        "out[gid.x] = u32(1.0 / f32(gid.x)) + 0x80000000 / 0xffffffff;",
    ] {
        out(&strict, &kernel(body)).unwrap();
    }
}

#[test]
fn a_huge_grid_is_shuffled_without_being_listed() {
    let program = parse(r#"kernel k() workgroup(1) { assert(false, "first"); }"#);
    let error = reference().with_schedule(3).dispatch(&program, &[], &plain().with_grid([u32::MAX; 3]));
    assert!(matches!(error, Err(Error::Assertion { gid, .. }) if gid.iter().all(|&at| at > 0)), "{error:?}");
}

#[test]
fn the_budget_counts_the_repeats_of_all_invocations_and_phases() {
    // Each of 4 invocations goes back 9 times in the `for`, and 5 times in the `while`.
    let text = "kernel k(out: output u32[4]) workgroup(2) {
        for i in 0..10 { out[gid.x] += 1; }
        grid_barrier();
        while out[gid.x] < 15 { out[gid.x] += 1; continue; }
    }";
    let enough = reference().with_step_budget(56);
    assert_eq!([out(&enough, text).unwrap(), out(&enough, text).unwrap()], [[15; 4]; 2]);
    assert!(matches!(out(&enough.with_step_budget(55), text), Err(Error::StepBudget { budget: 55, .. })));
}

#[test]
fn the_loop_that_does_not_end_is_named() {
    let nests = [
        ["for i in 0..50 {", "while true {", "for j in 0..40 {"],
        ["for i in 0..50 {", "while i == 9 {", "for j in 0..40 { barrier();"],
        ["if true {", "while true { for h in 0..3 { out[gid.x] += 1; }", "for j in 0..40 {"],
        ["for i in 0..3 { for j in 0..40 {}", "while gid.x == 3 && i == 2 {", "if true { continue;"],
    ];
    for [outer, endless, inner] in nests {
        let text = format!(
            "kernel k(out: output u32[4]) workgroup(4) {{ region \"spin\" {{\n{outer}\n{endless}\n{inner}\n}} }} }} }} }}"
        );
        for budget in 5000..5050 {
            let limited = reference().with_step_budget(budget);
            for backend in [limited.clone().with_schedule(budget), limited] {
                let message = out(&backend, &text).unwrap_err().to_string();
                let start = format!("the step budget of {budget} ran out in the loop at k.lane:3:1 `while ");
                assert!(message.starts_with(&start) && message.ends_with(r#"in region "spin""#), "{message}");
            }
        }
    }
}

#[test]
fn accesses_out_of_bounds_are_listed_by_statement() {
    let text = "kernel k(out: output u32[5]) workgroup(4) {
        var own: u32[2];
        out[gid.x] = own[lid.x];
        if gid.x == 6 { atomic_add(out[9], 1); }
    }";
    let backend = reference().with_out_of_bounds_list(true);
    for _ in 0..2 {
        assert_eq!(out(&backend, text).unwrap(), [0; 5]);
    }
    let list = backend.take_out_of_bounds();
    let entries = Vec::from_iter(list.entries.iter().map(|entry| {
        let first = &entry.first;
        (first.kind, &*first.array, first.index, first.gid[0], entry.length, entry.count)
    }));
    let expected = [
        (AccessKind::Load, "own", 2, 2, 2, 8),
        (AccessKind::Store, "out", 5, 5, 5, 6),
        (AccessKind::Atomic, "out", 9, 6, 5, 2),
    ];
    assert_eq!((entries, list.unlisted), (expected.into(), 0));
    assert_eq!(backend.take_out_of_bounds().entries, []);

    let unasked = reference().with_race_detection(true);
    out(&unasked, text).unwrap();
    assert_eq!(unasked.take_out_of_bounds().entries, []);
}

#[test]
fn the_list_is_bounded_and_counts_the_rest() {
    let text = format!("kernel k(out: output u32[1]) workgroup(2) {{ {} }}", "out[1] = 1;".repeat(130));
    let backend = reference().with_out_of_bounds_list(true);
    out(&backend, &text).unwrap();
    out(&backend, "kernel k(out: output u32[1]) workgroup(1) { out[2] = 1; }").unwrap();
    let list = backend.take_out_of_bounds();
    assert_eq!((list.entries.len(), list.unlisted), (100, 61));
    assert!(list.to_string().ends_with("out of bounds 61 times in other statements"));
}
