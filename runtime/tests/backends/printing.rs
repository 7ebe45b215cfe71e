//! The lines of `print`, for every way of running.

use twinlane::prelude::*;
use twinlane::{Error, Printed};

use crate::example::bytes;
use crate::{
    PICKY, assert_unlucky, contents, kernel, launch, on_every_backend, on_every_kind_of_backend, run,
};

fn lines(backend: &dyn Backend) -> Vec<String> {
    let printed = backend.take_printed().unwrap();
    assert_eq!(printed.dropped, 0);
    printed.lines.into_iter().map(|line| line.text).collect()
}

/// Counts down, and says whether any number is left.
const COUNT: &str = r#"kernel count(x: read_write u32[2], again: read_write u32[1]) workgroup(2) {
    print("{}:{}", gid.x, x[gid.x]);
    assert(x[gid.x] != 13, "unlucky");
    x[gid.x] -= min(x[gid.x], 1);
    atomic_max(again[0], x[gid.x]);
}"#;

#[test]
fn every_type_has_one_spelling() {
    on_every_backend(|backend, config| {
        let program = kernel(
            r#"kernel k(x: read u32[]) workgroup(1) {
                print("{} {} {} {}", x[0], i32(x[0]), x[0] == 0, x[0] != 0);
                print("{} {}", u64(x[0]) << 32 | 5, i64(x[1]) << 32);
                for i in 0..len(x) { print("{}", bitcast<f32>(x[i])); }
                print("{{{}}} }}", -1.5);
                print("{{{}");
            }"#,
        );
        let x = [u32::MAX, 1 << 31, 0xff80_0000, 0x3dcc_cccd, 0x4b80_0000, 0x7f7f_ffff, 0x3727_c5ac];
        run(backend, &program, &[&x], config);
        let expected = [
            "4294967295 -1 false true",
            "18446744069414584325 -9223372036854775808",
            "nan",
            "-0.0",
            "-inf",
            "0.1",
            "16777216.0",
            "3.4028235e38",
            "1e-5",
            "{-1.5} }",
            "{{{}",
        ];
        assert_eq!(lines(backend), expected);
        if backend.capabilities().f16 && backend.capabilities().f64 {
            let program = kernel(r#"kernel k() workgroup(1) { print("{} {} {}", 0.1f16, 1e300f64, 7); }"#);
            run(backend, &program, &[], config);
            assert_eq!(lines(backend), ["0.099975586 1e300 7"]);
        }
    });
}

#[test]
fn lines_are_sorted_by_invocation_across_grid_wide_points() {
    let program = kernel(
        r#"kernel k(out: output u32[2]) workgroup(1, 2) {
            print("{},{} writes", gid.x, gid.y);
            atomic_add(out[gid.x], gid.x + 1);
            grid_barrier();
            print("sees {}", out[1 - gid.x]);
        }"#,
    );
    let case = |backend: &dyn Backend, config: &DispatchConfig| {
        run(backend, &program, &[], &config.clone().with_grid([2, 1, 1]));
        let printed = backend.take_printed().unwrap();
        let expected = "0,0 writes\nsees 4\n1,0 writes\nsees 2\n0,1 writes\nsees 4\n1,1 writes\nsees 2\n";
        assert_eq!((printed.to_string(), printed.lines[5].gid), (expected.into(), [0, 1, 0]));
    };
    on_every_kind_of_backend(case);
    (0..8)
        .for_each(|seed| case(&ReferenceBackend::default().with_schedule(seed), &DispatchConfig::default()));
}

#[test]
fn the_default_grid_covers_invocations_that_only_print() {
    on_every_kind_of_backend(|backend, config| {
        for (out, body) in [
            ("", r#"print("{}", x[gid.x]);"#),
            (", out: output u32[1]", r#"print("{}", x[gid.x]);"#),
            (", out: output u32[1]", r#"if gid.x < len(x) { print("{}", gid.x + 7); }"#),
        ] {
            let program = kernel(&format!("kernel k(x: read u32[]{out}) workgroup(1) {{ {body} }}"));
            run(backend, &program, &[&[7, 8, 9]], config);
            assert_eq!(lines(backend), ["7", "8", "9"], "{program}");
        }
    });
}

#[test]
fn a_folded_grid_prints_the_true_invocations() {
    on_every_backend(|backend, config| {
        let program = kernel(r#"kernel k() workgroup(1) { if gid.y % 33000 == 1 { print("{}", gid.y); } }"#);
        run(backend, &program, &[], &config.clone().with_grid([1, 66_002, 1]));
        let Printed { lines, .. } = backend.take_printed().unwrap();
        assert_eq!(
            Vec::from_iter(lines.iter().map(|it| it.gid)),
            [[0, 1, 0], [0, 33_001, 0], [0, 66_001, 0]]
        );
    });
}

#[test]
fn lines_past_the_limit_are_counted() {
    on_every_kind_of_backend(|backend, config| {
        let program = kernel(r#"kernel k(n: u32) workgroup(64) { if gid.x < n { print("{}", gid.x); } }"#);
        for (count, dropped) in [(70_000u32, 4464), (65_536, 0), (1, 0)] {
            run(backend, &program, &[], &config.clone().with_param("n", count));
            let printed = backend.take_printed().unwrap();
            assert_eq!((printed.lines.len(), printed.dropped), (count.min(65_536) as usize, dropped));
            assert!(printed.lines.iter().all(|line| line.text == line.gid[0].to_string()));
            assert!(printed.lines.is_sorted_by(|a, b| a.gid < b.gid));
        }
    });
}

#[test]
fn lines_that_nobody_takes_stop_at_64_mib() {
    let program = kernel(&format!(r#"kernel k() workgroup(1) {{ print("{}"); }}"#, "x".repeat(1 << 20)));
    let (backend, config) = (ReferenceBackend::default(), DispatchConfig::default().with_grid([50, 1, 1]));
    run(&backend, &program, &[], &config);
    run(&backend, &program, &[], &config);
    let printed = backend.take_printed().unwrap();
    assert_eq!((printed.lines.len(), printed.dropped), (64, 36));
    run(&backend, &program, &[], &config);
    assert_eq!(lines(&backend).len(), 50);
}

#[test]
fn lines_outlive_a_failed_assertion_in_every_kind_of_dispatch() {
    on_every_kind_of_backend(|backend, config| {
        let (program, inputs) = (kernel(COUNT), [bytes(&[13, 4]), bytes(&[0])]);
        let pipeline = backend.compile_native(&program, config).unwrap();
        assert_unlucky(backend.dispatch(&program, &inputs, config).unwrap_err(), 0);
        assert_unlucky(
            backend.dispatch_async(&program, &inputs, config).unwrap().await_result().unwrap_err(),
            0,
        );
        assert_unlucky(pipeline.dispatch(&inputs, config).unwrap_err(), 0);
        assert_eq!(lines(backend), ["0:13", "1:4"].repeat(3));
        assert_eq!(lines(backend), [""; 0]);
    });
}

#[test]
fn a_sequence_prints_launch_by_launch() {
    on_every_kind_of_backend(|backend, config| {
        let [x, y, again] = [8, 8, 4].map(|bytes| backend.allocate(bytes).unwrap());
        let count = |buffer| launch(COUNT, [buffer, &again], config);
        let start = || Sequence::new().upload(&x, &[3u32, 1]).upload(&y, &[7u32, 8]);
        let until_clear = start().repeat(Repeat::until_clear(&again, 10, [count(&x)])).steps([count(&y)]);
        let expected = ["0:3", "1:1", "0:2", "1:0", "0:1", "1:0", "0:7", "1:8"];
        assert_eq!(backend.run(&until_clear).unwrap().rounds(), 3);
        assert_eq!(lines(backend), expected);

        let mut prepared = backend.prepare(&until_clear).unwrap();
        prepared.run().unwrap();
        drop(prepared.run_async().unwrap());
        assert_eq!(contents(backend, &y), [6, 7]);
        assert_eq!(lines(backend), expected.repeat(2));

        backend.run(&start().repeat(Repeat::times(3, [count(&x)]).swap(&x, &y))).unwrap();
        assert_eq!(lines(backend), ["0:3", "1:1", "0:7", "1:8", "0:2", "1:0"]);
    });
}

#[test]
fn a_sequence_prints_up_to_the_launch_that_fails() {
    on_every_kind_of_backend(|backend, config| {
        let [x, out, again] = [8, 8, 4].map(|bytes| backend.allocate(bytes).unwrap());
        let count = || launch(COUNT, [&x, &again], config);
        let start = || Sequence::new().upload(&x, &[1u32, 14]);
        assert_unlucky(backend.run(&start().repeat(Repeat::times(5, [count()]))).unwrap_err(), 1);
        assert_eq!(lines(backend), ["0:1", "1:14", "0:0", "1:13"]);
        let steps = [count(), launch(PICKY, [&x, &out], config), count()];
        assert_unlucky(backend.run(&start().steps(steps)).unwrap_err(), 1);
        assert_eq!(lines(backend), ["0:1", "1:14"]);
    });
}

#[test]
fn a_race_is_reported_with_the_lines_before_it_once() {
    let program =
        kernel(r#"kernel k(out: output u32[1]) workgroup(3) { print("{}", gid.x); out[0] = gid.x; }"#);
    let backend = ReferenceBackend::default().with_race_detection(true);
    assert!(matches!(backend.dispatch(&program, &[], &DispatchConfig::default()), Err(Error::Race { .. })));
    assert_eq!(lines(&backend), ["0", "1"]);
}
