//! Uploads, steps and reads in one call.

use twinlane::prelude::*;

use crate::{
    PICKY, SCRAMBLE, assert_unlucky, contents, counted, kernel, launch, on_every_backend,
    once_on_every_backend, pattern, perform, scramble, scrambled,
};

#[test]
fn steps_run_in_order_with_one_submission_and_one_wait() {
    on_every_backend(|backend, config| {
        let data = pattern(300);
        let [a, b] = [(); 2].map(|()| backend.allocate(1200).unwrap());
        let pipeline = backend.compile_native(&kernel(SCRAMBLE), config).unwrap();
        let sequence = Sequence::new()
            .upload(&a, &data)
            .step(scramble(&a, 1, config))
            .step(Step::copy(&a, &b))
            .step(pipeline.step([&b]).with_config(config.clone()).with_param("term", 2u32))
            .step(Step::zero(&a.slice(400..).unwrap()))
            .steps((3..200).map(|term| scramble(&b, term, config)))
            .read(&b)
            .read(&a.slice(392..408).unwrap());
        let (outcome, count) = counted(backend, || backend.run(&sequence).unwrap());
        assert_eq!((count.submissions, count.waits, count.compilations), (1, 1, 0));
        assert_eq!((outcome.rounds(), outcome.is_settled()), (0, true));
        assert_eq!(outcome.get::<u32>(0).unwrap(), scrambled(&data, 1..200));
        assert_eq!(outcome.get::<u32>(1).unwrap(), [scrambled(&data[98..100], [1]), vec![0; 2]].concat());
        assert!(outcome.get::<u32>(2).is_err());
    });
}

#[test]
fn each_step_has_its_own_grid_and_workgroup_size() {
    let text = "kernel mark(marks: read_write u32[]) workgroup(8) { marks[gid.x] += workgroup_size.x; }";
    on_every_backend(|backend, config| {
        let marks = backend.allocate(400).unwrap();
        let pipeline = backend.compile_native(&kernel(text), config).unwrap();
        let mut expected = [0; 100];
        let mut steps = Vec::new();
        for step in [launch(text, [&marks], config), pipeline.step([&marks]).with_config(config.clone())] {
            let cases = [
                (step.clone().with_grid([2, 1, 1]), 16, 8),
                (step.clone().with_workgroup_size([7, 1, 1]), 100, 7),
                (step.clone().with_workgroup_size([33, 1, 1]).with_grid([2, 1, 1]), 66, 33),
                (step.clone().with_grid([4, 0, 1]), 0, 8),
                (step, 100, 8),
            ];
            for (step, reached, size) in cases {
                expected[..reached].iter_mut().for_each(|mark| *mark += size);
                steps.push(step);
            }
        }
        perform(backend, steps);
        assert_eq!(contents(backend, &marks), expected);
    });
}

#[test]
fn an_output_is_zeroed_by_each_step_even_with_an_empty_grid() {
    let text = "kernel tally(out: output u32[2]) workgroup(4) threads(4) { atomic_add(out[0], 1); }";
    on_every_backend(|backend, config| {
        let out = backend.upload(&[9u32; 2]).unwrap();
        let step = launch(text, [&out], config);
        perform(backend, [step.clone(), step.clone()]);
        assert_eq!(contents(backend, &out), [4, 0]);
        perform(backend, [step.with_grid([0, 1, 1])]);
        assert_eq!(contents(backend, &out), [0, 0]);
    });
}

#[test]
fn a_program_of_several_launches_and_collectives_is_one_step() {
    let text =
        "kernel mirror(data: read_write u32[], gathered: output u32[len(data)], out: output u32[len(data)])
                workgroup(64) {
        data[gid.x] += 1;
        all_gather(data, gathered);
        out[gid.x] = gathered[len(data) - 1 - gid.x];
        grid_barrier();
        data[gid.x] = out[(gid.x + 1) % len(data)];
        all_reduce(data, sum);
    }";
    on_every_backend(|backend, config| {
        let input = pattern(1000);
        let [data, gathered, out] = [(); 3].map(|()| backend.allocate(4000).unwrap());
        let step = launch(text, [&data, &gathered, &out], config);
        let sequence = Sequence::new().upload(&data, &input).steps([step.clone(), step]).read(&data);
        let (outcome, count) = counted(backend, || backend.run(&sequence).unwrap());
        assert_eq!((count.submissions, count.waits), (1, 1));
        let mut expected = input.clone();
        for _ in 0..2 {
            expected = expected.iter().rev().map(|word| word + 1).collect();
            expected.rotate_left(1);
        }
        assert_eq!(outcome.get::<u32>(0).unwrap(), expected);
    });
}

#[test]
fn a_collective_copies_a_part_of_packed_elements_and_no_neighbour() {
    let text = "kernel gather(input: read u8[], out: output u8[len(input)]) workgroup(1) { all_gather(input, out); }";
    once_on_every_backend(|backend, config| {
        let [input, out] = backend.upload_all([&[1u8, 2, 3, 4, 5, 6, 7, 8], &[9u8; 8]]).unwrap();
        perform(backend, [launch(text, [&input.slice(..5).unwrap(), &out.slice(..5).unwrap()], config)]);
        assert_eq!(backend.read::<u8>(&out).unwrap(), [1, 2, 3, 4, 5, 9, 9, 9]);
    });
}

#[test]
fn a_failed_assert_in_any_step_is_named_and_is_forgotten_by_the_next_run() {
    let content =
        r#"kernel content(input: read u32[]) workgroup(1) threads(1) { assert(input[0] != 99, "other"); }"#;
    on_every_backend(|backend, config| {
        let [good, bad, out] = backend.upload_all([&[1u32, 2, 3], &[1u32, 2, 13], &[0u32; 3]]).unwrap();
        let sound = [launch(content, [&good], config), launch(PICKY, [&good, &out], config)];
        for position in 0..=sound.len() {
            let mut steps = sound.to_vec();
            steps.insert(position, launch(PICKY, [&bad, &out], config));
            let mut vector = vec![7u32];
            let outcome = backend.run_into(&Sequence::new().steps(steps).read(&out), &mut [&mut vector]);
            assert_unlucky(outcome.unwrap_err(), 2);
            assert_eq!(vector, [7]);

            let sequence = Sequence::new().steps(sound.clone()).read(&out);
            let (outcome, count) = counted(backend, || backend.run(&sequence).unwrap());
            assert_eq!((count.submissions, count.waits), (1, 1));
            assert_eq!(outcome.get::<u32>(0).unwrap(), [1, 2, 3]);
        }
    });
}
