//! The cache of programs, and the pools of buffers.

use twinlane::prelude::*;

use crate::repeats::Descent;
use crate::{
    PICKY, add_one, bytes, counted, has_a_device, kernel, on_every_backend, once_on_every_backend, run,
    scramble,
};

/// The bounds that the manual states.
const CACHED_PROGRAMS: u32 = 256;
const POOLED_BUFFERS: u64 = 256;
const KEPT_DISPATCHES: u64 = 16;

/// Every one of these has the same name and signature.
fn constant(value: u32) -> Program {
    kernel(&format!(
        "kernel same(out: output u32[2]) workgroup(4) {{ out[0] = {value}; out[1] = workgroup_size.x; }}"
    ))
}

#[test]
fn a_changed_body_option_or_workgroup_size_compiles_anew_and_nothing_else_does() {
    once_on_every_backend(|backend, config| {
        let mut wider = constant(1);
        wider.workgroup_size = [16, 1, 1];
        let variants = [
            (constant(1), config.clone(), [1, 4]),
            (constant(2), config.clone(), [2, 4]),
            (wider, config.clone(), [1, 16]),
            (constant(1), config.clone().with_workgroup_size([8, 1, 1]), [1, 8]),
            (constant(1), config.clone().with_opt_level(OptLevel::O0), [1, 4]),
            (constant(1), config.clone().with_floats(Floats::Native), [1, 4]),
            (constant(1), config.clone().with_fast_math(true), [1, 4]),
        ];
        for (program, config, expected) in &variants {
            let (results, count) = counted(backend, || run(backend, program, &[], config));
            assert_eq!(
                (results, count.compilations, count.cache_hits),
                (vec![expected.to_vec()], 1, 0),
                "{config:?}"
            );
        }
        for (program, config, expected) in &variants {
            // An equal program that shares no memory with the first.
            let (twin, config) = (kernel(&program.to_string()), config.clone().with_grid([3, 1, 1]));
            let (results, count) = counted(backend, || run(backend, &twin, &[], &config));
            assert_eq!(
                (results, count.compilations, count.cache_hits),
                (vec![expected.to_vec()], 0, 1),
                "{config:?}"
            );
        }
    });
}

#[test]
fn programs_that_differ_only_in_the_sign_of_a_zero_are_told_apart() {
    once_on_every_backend(|backend, config| {
        for (literal, bits) in [("0.0", 0), ("-0.0", 1 << 31)] {
            let program =
                kernel(&format!("kernel same(out: output f32[1]) workgroup(1) {{ out[0] = {literal}; }}"));
            assert_eq!(run(backend, &program, &[], config), [[bits]]);
        }
    });
}

#[test]
fn the_cache_is_bounded_and_a_pipeline_outlives_its_entry() {
    once_on_every_backend(|backend, config| {
        let compile = |value| counted(backend, || backend.compile_native(&constant(value), config).unwrap());
        let (oldest, _) = compile(0);
        for value in 1..=CACHED_PROGRAMS + 1 {
            assert_eq!(compile(value).1.compilations, 1);
        }
        assert_eq!(compile(CACHED_PROGRAMS).1.compilations, 0);
        assert_eq!(compile(1).1.compilations, 1, "the cache kept more than its bound");
        let (results, count) = counted(backend, || oldest.dispatch(&[], config).unwrap());
        assert_eq!((results, count.compilations), (vec![bytes(&[0, 4])], 0));
    });
}

#[test]
fn a_steady_loop_compiles_and_allocates_nothing() {
    on_every_backend(|backend, config| {
        let (descent, buffer) = (Descent::new(backend, config, 1), backend.upload(&[1u32; 3]).unwrap());
        let threads = backend.upload(&[3u32]).unwrap();
        let turn = |turn: u32| {
            assert_eq!(run(backend, &add_one(300), &[&[turn; 300]], config), [[turn + 1; 300]]);
            let input = [bytes(&[100 + turn; 5])];
            assert_eq!(
                backend.dispatch_async(&kernel(PICKY), &input, config).unwrap().await_result().unwrap(),
                input
            );
            let start = [40u32];
            let sequence = Sequence::new()
                .upload(&descent.current, &start)
                .step(scramble(&buffer, turn, config).with_threads_from(&threads))
                .step(Step::zero(&buffer.slice(1..6).unwrap()))
                .repeat(descent.until_clear(99, []));
            assert_eq!(backend.run(&sequence.read(&buffer).with_timing(true)).unwrap().rounds(), 40);
        };
        (0..3).for_each(turn);
        let ((), count) = counted(backend, || (3..20).for_each(turn));
        assert_eq!((count.compilations, count.allocations, count.frees), (0, 0, 0));
        assert!(count.cache_hits >= 17 * 4, "{count:?}");
        assert!(count.pool_hits >= 17 * 4 || !has_a_device(backend), "{count:?}");
    });
}

#[test]
fn a_pooled_buffer_never_shows_an_earlier_dispatchs_bytes() {
    let flood = kernel(
        "kernel flood(a: read u8[], b: output u8[len(a)], c: output u8[len(a)]) workgroup(64) {
        b[gid.x] = a[gid.x];
        c[gid.x] = a[gid.x];
    }",
    );
    // Every load is past the input's end or from an output that nothing has written.
    let pry = kernel("kernel pry(a: read u8[], blank: output u8[len(a)], seen: output u32[1]) workgroup(64) threads(1024) {
        atomic_or(seen[0], a[len(a) + gid.x] | blank[gid.x]);
    }");
    on_every_backend(|backend, config| {
        for (flooded, pried) in [(1024, 1024), (1024, 1021), (1024, 513), (256, 130), (8, 5), (4, 1), (4, 0)]
        {
            backend.dispatch(&flood, &[vec![0xff; flooded]], config).unwrap();
            let results = backend.dispatch(&pry, &[vec![1; pried]], config).unwrap();
            assert_eq!(results, [vec![0; pried], vec![0; 4]], "{pried} bytes after {flooded}");
            assert_eq!(backend.read::<u8>(&backend.allocate(pried).unwrap()).unwrap(), vec![0; pried]);
        }
        assert!(
            backend.telemetry_snapshot().pool_hits >= 7 || !has_a_device(backend),
            "the pool was not used"
        );
    });
}

#[test]
fn the_pools_give_back_what_a_burst_took_beyond_their_bounds() {
    once_on_every_backend(|backend, config| {
        let program = add_one(8);
        let start = |turn| (turn, backend.dispatch_async(&program, &[bytes(&[turn; 8])], config).unwrap());
        for (turn, pending) in Vec::from_iter((0..700).map(start)) {
            assert_eq!(pending.await_result().unwrap(), [bytes(&[turn + 1; 8])]);
        }
        let count = backend.telemetry_snapshot();
        // There are two pools, and a kept dispatch of this program holds at most three buffers.
        assert!(count.allocations - count.frees <= 2 * POOLED_BUFFERS + 3 * KEPT_DISPATCHES, "{count:?}");
    });
}

#[test]
fn a_dispatch_like_the_last_takes_its_own_inputs_parameters_and_grid() {
    let program = kernel(
        "kernel pick(input: read u32[], out: output u32[4], term: u32) workgroup(1) {
        if input[gid.x] != 0 { out[gid.x] = input[gid.x] + term; }
    }",
    );
    let turns: [(&[u32], u32, u32, [u32; 4]); 6] = [
        (&[1, 2, 3, 4], 10, 4, [11, 12, 13, 14]),
        (&[5, 0, 0, 6], 10, 4, [15, 0, 0, 16]),
        (&[5, 0, 7, 6], 20, 4, [25, 0, 27, 26]),
        (&[5, 0, 7, 6], 20, 2, [25, 0, 0, 0]),
        (&[5, 0, 7], 20, 4, [25, 0, 27, 0]),
        (&[1, 2, 3, 0], 10, 4, [11, 12, 13, 0]),
    ];
    on_every_backend(|backend, config| {
        for (input, term, workgroups, expected) in turns {
            let config = config.clone().with_param("term", term).with_grid([workgroups, 1, 1]);
            assert_eq!(run(backend, &program, &[input], &config), [expected]);
        }
    });
}

#[test]
fn dropped_handles_give_their_staging_back() {
    once_on_every_backend(|backend, _| {
        let buffer = backend.allocate(4).unwrap();
        let turn = |value: u32| {
            drop(backend.run_async(&Sequence::new().upload(&buffer, &[value]).read(&buffer)).unwrap());
            assert_eq!(backend.read::<u32>(&buffer).unwrap(), [value]);
        };
        // At most two are in use at once: the dropped handle's, and the read's.
        let ((), count) = counted(backend, || (0..50).for_each(turn));
        assert!(count.allocations <= 2, "{count:?}");
    });
}
