//! Schedules and the step budget.

use std::collections::HashSet;

use twinlane_ptx_sim::{Control, Error, ErrorKind, Memory, Module};

use crate::support::{download, upload, wrap};

fn control(schedule: Option<u64>, steps: Option<u64>) -> Control {
    let mut control = Control::default();
    (control.schedule, control.steps) = (schedule, steps);
    control
}

/// Runs `body` on 256 zeroed words, and gives them.
fn run(grid: [u32; 3], threads: u32, body: &str, control: &mut Control) -> Result<Vec<u32>, Error> {
    let mut memory = Memory::new();
    let out = upload(&mut memory, &[0u32; 256]);
    let module = Module::parse(&wrap(body))?;
    module.entry("k")?.launch_with(&mut memory, grid, [threads, 1, 1], &[&out.to_le_bytes()], control)?;
    Ok(download(&memory, out, 256))
}

fn scheduled(threads: u32, body: &str, seed: u64) -> Vec<u32> {
    run([1; 3], threads, body, &mut control(Some(seed), None)).unwrap()[..threads as usize].to_vec()
}

#[test]
fn a_schedule_runs_each_thread_once_in_an_order_of_its_own() {
    let tickets = "
        mov.u32 %r0, %ctaid.z; mov.u32 %r1, %nctaid.y; mov.u32 %r2, %ctaid.y; mad.lo.u32 %r0, %r0, %r1, %r2;
        mov.u32 %r1, %nctaid.x; mov.u32 %r2, %ctaid.x; mad.lo.u32 %r0, %r0, %r1, %r2;
        mov.u32 %r1, %ntid.x; mad.lo.u32 %r0, %r0, %r1, %t;
        atom.global.add.u32 %r1, [%out+1020], 1; mad.wide.u32 %own, %r1, 4, %out; st.global.u32 [%own], %r0;";
    for (grid, threads) in [([210, 1, 1], 1), ([1, 1, 1], 32), ([1, 1, 1], 200), ([2, 3, 4], 7)] {
        let count = grid.iter().product::<u32>() * threads;
        let order =
            |seed| run(grid, threads, tickets, &mut control(seed, None)).unwrap()[..count as usize].to_vec();
        let in_turn = Vec::from_iter(0..count);
        assert_eq!(order(None), in_turn);
        let mut orders = HashSet::new();
        for seed in 0..8 {
            let mut found = order(Some(seed));
            assert_eq!(found, order(Some(seed)));
            orders.insert(found.clone());
            found.sort_unstable();
            assert_eq!(found, in_turn);
        }
        assert!(orders.len() >= 6, "{grid:?} of {threads}");
    }
}

#[test]
fn a_dropped_barrier_shows_within_one_warp() {
    let exchange = |barrier: &str| {
        format!(
            "add.u32 %r0, %t, 1; st.global.u32 [%own+512], %r0; {barrier}
             xor.b32 %r1, %t, 1; mad.wide.u32 %d0, %r1, 4, %out; ld.global.u32 %r0, [%d0+512];
             st.global.u32 [%own], %r0;"
        )
    };
    for threads in [2, 32] {
        let right = Vec::from_iter((0..threads).map(|thread| (thread ^ 1) + 1));
        let wrong =
            |barrier| (0..40).filter(|&seed| scheduled(threads, &exchange(barrier), seed) != right).count();
        assert_eq!((wrong("bar.sync 0;"), wrong("bar.warp.sync -1;")), (0, 0));
        assert!(wrong("") >= 4, "{} of 40 seeds with {threads} threads", wrong(""));
    }
}

#[test]
fn lanes_that_run_apart_still_meet_at_a_shuffle() {
    let body = "st.global.u32 [%own], %t; ld.global.u32 %r0, [%own];
        shfl.sync.bfly.b32 %r0, %r0, 5, 31, -1; st.global.u32 [%own], %r0;";
    for seed in 0..20 {
        assert_eq!(scheduled(96, body, seed), Vec::from_iter((0..96).map(|thread| thread ^ 5)));
    }
}

#[test]
fn a_huge_grid_is_reordered_without_being_listed() {
    let error = run([i32::MAX as u32, 65_535, 65_535], 1, "trap;", &mut control(Some(1), None)).unwrap_err();
    assert!(error.block().unwrap().iter().all(|&at| at > 0), "{error}");
}

#[test]
fn each_thread_pays_for_each_branch_backwards() {
    let ten =
        "mov.u32 %r0, 0; AGAIN: add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, 10; @%p0 bra AGAIN; bra END; END:";
    for schedule in [None, Some(1)] {
        let mut enough = control(schedule, Some(2 * 40 * 9 + 5));
        run([2, 1, 1], 40, ten, &mut enough).unwrap();
        assert_eq!(enough.steps, Some(5));
        let error = run([2, 1, 1], 40, ten, &mut control(schedule, Some(2 * 40 * 9 - 1))).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::StepBudget);
    }
}

#[test]
fn each_thread_pays_for_each_call() {
    let body = ".func inner() {} .func outer() { call inner; call inner; } --- call outer; call outer;";
    run([1; 3], 5, body, &mut control(None, Some(5 * 6))).unwrap();
    let error = run([1; 3], 5, body, &mut control(None, Some(5 * 6 - 1))).unwrap_err();
    assert!(error.endless_loop().unwrap().starts_with("a call, at PTX line"), "{error}");
}

#[test]
fn a_loop_that_does_not_end_is_named_from_within_a_call() {
    let body = ".func count() { .reg .b32 %n; .reg .pred %p; mov.u32 %n, 0;
        INNER: add.u32 %n, %n, 1; setp.lt.u32 %p, %n, 40; @%p bra INNER; } --- ENDLESS: call count; bra ENDLESS;";
    let error = run([1; 3], 1, body, &mut control(None, Some(1010))).unwrap_err();
    assert!(error.endless_loop().unwrap().starts_with("label `ENDLESS`"), "{error}");
}

#[test]
fn the_loop_that_does_not_end_is_named() {
    let body = r#"mov.u32 %r0, 0;
        OUTER: add.u32 %r0, %r0, 1; setp.lt.u32 %p1, %r0, 3; @%p1 bra OUTER;
        // region "spin"
        ENDLESS: mov.u32 %r1, 0;
        // region "inner"
        INNER: add.u32 %r1, %r1, 1; setp.lt.u32 %p0, %r1, 40; bar.sync 0;
        @%p0 bra INNER;
        bra ENDLESS;
        bra OUTER;"#;
    let line = wrap(body).lines().position(|line| line.contains("bra ENDLESS")).unwrap() + 1;
    let place =
        format!(r#"label `ENDLESS`, after the start of region "spin", at PTX line {line} `bra ENDLESS;`"#);
    for steps in (20_000..24_000).step_by(250) {
        let error = run([1; 3], 40, body, &mut control(Some(steps), Some(steps))).unwrap_err();
        assert!(error.endless_loop().unwrap().starts_with(&place), "{error}");
    }
    assert_eq!(run([1; 3], 1, "trap;", &mut control(None, Some(0))).unwrap_err().endless_loop(), None);
}

#[test]
fn a_trace_has_the_lines_that_some_thread_comes_to() {
    let text = wrap(
        "setp.lt.u32 %p0, %t, 2;\n@%p0 bra past;\nst.global.u32 [%own], 7;\npast:\nst.global.u32 [%own], 8;",
    );
    let line = |part: &str| text.lines().position(|line| line.contains(part)).unwrap() as u32 + 1;
    for (threads, skips) in [(2, true), (3, false)] {
        let mut memory = Memory::new();
        let out = upload(&mut memory, &[0u32; 256]).to_le_bytes();
        let module = Module::parse(&text).unwrap();
        let lines = module.entry("k").unwrap().trace(&mut memory, [1; 3], [threads, 1, 1], &[&out]).unwrap();
        assert_eq!(
            ["bra past", "], 7;", "], 8;"].map(|part| lines.contains(&line(part))),
            [true, !skips, true]
        );
    }
}
