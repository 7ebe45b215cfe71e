//! The interpreter, against results worked out in Rust or on paper.

use twinlane_lower::CompileError;
use twinlane_runtime::{Backend, BackendExt, Error};

use crate::{bytes, parse, plain, reference};

/// Runs a body whose only buffer is `out`.
fn run_on(backend: &dyn Backend, length: u32, workgroup: u32, body: &str) -> Result<Vec<u32>, Error> {
    let program = parse(&format!("kernel k(out: output u32[{length}]) workgroup({workgroup}) {{ {body} }}"));
    backend.dispatch_typed(&program, &[], &plain())?.get("out")
}

fn run(length: u32, workgroup: u32, body: &str) -> Vec<u32> {
    run_on(&reference(), length, workgroup, body).unwrap()
}

#[test]
fn accesses_out_of_bounds_do_nothing() {
    let body = "out[0] = 5; out[2] = 9; out[1] = out[2] + atomic_add(out[4294967295], 3) + 1;";
    assert_eq!(run(2, 1, body), [5, 1]);
}

#[test]
fn loops_break_continue_and_keep_outer_values() {
    let body = "
        let scale = gid.x + 2;
        var sum = 0;
        for i in 0..10 {
            if i == 2 { continue; } else if i == 7 { break; }
            var j = 0;
            while j < i {
                j += 1;
                if j == 3 { continue; }
                sum += scale * j + (i ^ 1) * (j + 4);
            }
        }
        out[gid.x] = sum;";
    let rounds = || [0, 1, 3, 4, 5, 6].into_iter().flat_map(|i| (1..=i).map(move |j| (i, j)));
    let sum = |scale: u32| -> u32 {
        rounds().filter(|&(_, j)| j != 3).map(|(i, j)| scale * j + (i ^ 1) * (j + 4)).sum()
    };
    assert_eq!(run(3, 3, body), [2, 3, 4].map(sum));
}

#[test]
fn a_for_ends_where_it_would_overflow() {
    let body = "
        if gid.x > 0 { return; }
        for i in 4294967290..4294967295 step 3 { out[0] += 1; }
        for i in -3..2 step 2 { out[1] += 1; }
        for i in 0..5 step 0 { out[2] += 1; }
        for i in 0..5 step -1 { out[2] += 1; }
        var end = 3;
        for i in 0..end { end += 1; out[3] += 1; }";
    assert_eq!(run(4, 4, body), [2, 3, 0, 3]);
}

#[test]
fn a_skipped_right_side_has_no_effect() {
    let body = "
        out[gid.x] = gid.x * 1000 + 77 * (gid.x + 6);
        let either = gid.x == 0 || atomic_add(out[2], 0) > 9;
        let both = gid.x == 1 && out[0] == 1;
        out[gid.x] = u32(either) + 10 * u32(both);";
    assert_eq!(run(2, 2, body), [1, 10]);
}

#[test]
fn arrays_start_as_zeros() {
    let body = "
        shared seen: u32[1];
        for round in 0..3 {
            var own: u32[2];
            own[1] += lid.x + 1;
            barrier();
            out[gid.x] += own[1];
        }
        atomic_add(seen[0], 100);
        out[gid.x] += uniform_load(seen[0]);";
    assert_eq!(run(4, 2, body), [203, 206, 203, 206]);
}

#[test]
fn invocations_keep_their_values_across_a_barrier() {
    let body = "
        shared tile: u32[4];
        let mine = gid.x * 10;
        tile[lid.x] = mine;
        barrier();
        out[gid.x] = tile[3 - lid.x] * 100 + mine;";
    assert_eq!(run(8, 4, body), [3000, 2010, 1020, 30, 7040, 6050, 5060, 4070]);
}

#[test]
fn subgroups_have_the_chosen_size() {
    let body = "out[gid.x] = subgroup_add(gid.x) * 100 + subgroup_lane * 10 + subgroup_shuffle(gid.x, 2);";
    let fours = reference().with_subgroup_size(4).unwrap();
    assert_eq!(run_on(&fours, 6, 6, body).unwrap(), [602, 612, 622, 632, 900, 910]);
    assert_eq!(run(1, 1, "out[0] = subgroup_size;"), [32]);
    for size in [0, 2, 12, 128] {
        assert!(matches!(reference().with_subgroup_size(size), Err(Error::Setting { .. })));
    }
}

#[test]
fn a_phase_sees_the_whole_grid_and_works_its_values_out_again() {
    let program = parse(
        "kernel k(a: output u32[4], out: output u32[4], all: output u32[4]) workgroup(1) {
            var other = 3;
            for i in 0..gid.x { other -= 1; }
            a[gid.x] = gid.x + 1;
            grid_barrier();
            out[gid.x] = a[other];
            all_gather(out, all);
        }",
    );
    let results = reference().dispatch_typed(&program, &[], &plain()).unwrap();
    assert_eq!(results.get::<u32>("all").unwrap(), [4, 3, 2, 1]);
}

#[test]
fn an_empty_grid_still_copies() {
    let program =
        parse("kernel k(a: read u32[], b: output u32[2]) workgroup(1) { all_gather(a, b); b[0] = 9; }");
    let config = plain().with_grid([0, u32::MAX, u32::MAX]);
    assert_eq!(reference().dispatch(&program, &[bytes(&[4, 5])], &config).unwrap(), [bytes(&[4, 5])]);
}

#[test]
fn a_failed_assertion_gives_its_text_and_gid() {
    let error = run_on(&reference(), 8, 2, r#"assert(true, "no"); assert(gid.x != 5, "five");"#).unwrap_err();
    assert_eq!(error.to_string(), "assertion failed at gid (5, 0, 0): five");
}

#[test]
fn a_long_kernel_with_a_barrier_runs() {
    let body = format!("var x = lid.x; barrier(); {} out[gid.x] = x;", "x += 3;".repeat(200_000));
    assert_eq!(run(256, 256, &body), Vec::from_iter(600_000..600_256));
}

#[test]
fn huge_arrays_are_refused() {
    let limit = |text: &str| match reference().dispatch(&parse(text), &[], &plain().with_grid([1; 3])) {
        Err(Error::Compile(CompileError::Limit { name, asked, .. })) => (name, asked),
        other => panic!("{other:?}"),
    };
    let output = limit("kernel k(out: output u64[4000000000]) workgroup(1) {}");
    assert_eq!(output, ("bytes in the buffer `out`".into(), 32_000_000_000));
    let shared = limit("kernel k() workgroup(1) { shared a: u32[4000000000]; }");
    assert_eq!(shared, ("bytes of shared memory".into(), 16_000_000_000));
    assert_eq!(
        limit("kernel k() workgroup(1000, 1000) {}"),
        ("invocations in a workgroup".into(), 1_000_000)
    );
}

#[test]
fn a_float_atomic_add_keeps_subnormals() {
    let program = parse("kernel k(sum: read_write f32[1]) workgroup(4) { atomic_add(sum[0], 1e-45); }");
    let results = reference().dispatch(&program, &[bytes(&[3])], &plain());
    assert_eq!(results.unwrap(), [bytes(&[7])]);
}
