//! What is refused is refused alike everywhere, before anything runs.

use std::cell::RefCell;
use std::collections::HashMap;

use twinlane::prelude::*;
use twinlane::{CompileError, Error};

use crate::{PICKY, SCRAMBLE, acquire_backend, contents, kernel, launch, once_on_every_backend, scramble};

const SUM: &str = "kernel sum(a: read u32[], b: read u32[], total: read_write u32[]) workgroup(64) {
    total[gid.x] = a[gid.x] + b[gid.x];
}";

/// One faulty part of a sequence.
enum Fault {
    Upload(Buffer, usize),
    Step(Step),
    Repeat(Repeat),
    Read(Buffer),
}

/// Two sound buffers of 1,024 bytes.
type Pair = [Buffer; 2];

/// Puts each fault in a sequence that is otherwise sound, and starts that in every way.
fn assert_refused(
    is_expected: impl Fn(&Error) -> bool,
    faults: impl Fn(&dyn Backend, &DispatchConfig, &Pair) -> Vec<Fault>,
) {
    let messages = RefCell::new(HashMap::new());
    once_on_every_backend(|backend, config| {
        let [witness, a, b] = backend.upload_all([&[1u32], &[2u32; 256], &[3u32; 256]]).unwrap();
        for (number, fault) in faults(backend, config, &[a, b]).into_iter().enumerate() {
            let (start, data) = (Sequence::new().upload(&witness, &[50u32]), [0u8; 2048]);
            let sound = start.clone().step(scramble(&witness, 1, config));
            let is_read = matches!(fault, Fault::Read(_));
            let sequences = match fault {
                Fault::Upload(buffer, len) => vec![start.upload(&buffer, &data[..len])],
                Fault::Step(step) => vec![
                    sound.clone().step(step.clone()),
                    sound.clone().repeat(Repeat::times(2, [step.clone()])),
                    sound.clone().repeat(Repeat::until_clear(&witness, 2, [step.clone()])),
                    sound.repeat(Repeat::until_clear(&witness, 2, [Step::repeat(Repeat::times(2, [step]))])),
                ],
                Fault::Repeat(repeat) => vec![sound.repeat(repeat)],
                Fault::Read(buffer) => vec![sound.read(&buffer)],
            };
            println!("fault {number}");
            for sequence in sequences {
                backend.reset_telemetry();
                let sequence = if is_read { sequence } else { sequence.read(&witness) };
                let mut vector = vec![7u32, 8];
                let errors = [
                    backend.run(&sequence).map(drop),
                    backend.run_into(&sequence, &mut [&mut vector]).map(drop),
                    backend.run_async(&sequence).map(drop),
                    backend.prepare(&sequence).map(drop),
                ];
                for error in errors.map(Result::unwrap_err) {
                    assert!(is_expected(&error), "{error:?}");
                    assert_eq!(
                        *messages.borrow_mut().entry(number).or_insert(error.message()),
                        error.message()
                    );
                }
                assert_eq!(vector, [7, 8]);
                assert_eq!(backend.telemetry_snapshot().submissions, 0);
                assert_eq!(contents(backend, &witness), [1]);
            }
        }
    });
}

#[test]
fn a_buffer_or_pipeline_of_another_backend_is_refused_even_if_that_is_of_the_same_kind() {
    for is_same_kind in [true, false] {
        assert_refused(
            |error| matches!(error, Error::Foreign { .. }),
            |backend, config, [a, _]| {
                let other_kind = if backend.name() == "reference" { "ptx-sim" } else { "reference" };
                let other = acquire_backend(if is_same_kind { backend.name() } else { other_kind }).unwrap();
                let foreign = other.allocate(1024).unwrap();
                let pipeline = other.compile_native(&kernel(SCRAMBLE), config).unwrap();
                vec![
                    Fault::Upload(foreign.clone(), 4),
                    Fault::Step(scramble(&foreign, 1, config)),
                    Fault::Step(scramble(&foreign.slice(..0).unwrap(), 1, config)),
                    Fault::Step(scramble(a, 1, config).with_grid_from(&foreign)),
                    Fault::Step(scramble(a, 1, config).with_threads_from(&foreign)),
                    Fault::Step(pipeline.step([a]).with_param("term", 1u32)),
                    Fault::Step(Step::zero(&foreign)),
                    Fault::Step(Step::copy(&foreign, a)),
                    Fault::Step(Step::copy(a, &foreign)),
                    Fault::Repeat(Repeat::until_clear(&foreign, 2, [Step::zero(a)])),
                    Fault::Repeat(Repeat::times(2, [Step::zero(a)]).swap(a, &foreign)),
                    Fault::Read(foreign),
                ]
            },
        );
    }
}

#[test]
fn a_part_past_the_end_is_refused() {
    once_on_every_backend(|backend, _| {
        let part = backend.allocate(100).unwrap().slice(10..20).unwrap();
        for (first, last) in [(0, 11), (11, 11), (6, 5), (1, usize::MAX)] {
            let error = part.slice(first..last).unwrap_err();
            assert!(
                matches!(error, Error::OutOfBounds { start, end, len: 10, .. } if (start, end) == (first, last))
            );
        }
        assert!(matches!(part.slice(..=usize::MAX), Err(Error::OutOfBounds { .. })));
    });
}

#[test]
fn an_upload_copy_grid_or_flag_past_the_end_is_refused() {
    assert_refused(
        |error| matches!(error, Error::OutOfBounds { .. }),
        |_, config, [a, b]| {
            let first = |len| b.slice(..len).unwrap();
            vec![
                Fault::Upload(a.clone(), 1025),
                Fault::Upload(first(3), 4),
                Fault::Step(Step::copy(a, &first(1023))),
                Fault::Step(scramble(a, 1, config).with_grid_from(&first(11))),
                Fault::Step(scramble(a, 1, config).with_threads_from(&first(3))),
                Fault::Repeat(Repeat::until_clear(&first(3), 2, [Step::zero(a)])),
            ]
        },
    );
}

#[test]
fn a_misaligned_part_is_refused() {
    assert_refused(
        |error| matches!(error, Error::Misaligned { .. }),
        |_, config, [a, b]| {
            let from = |start| b.slice(start..start + 16).unwrap();
            let bound = [4, 128, 260].map(|start| Fault::Step(scramble(&from(start), 1, config)));
            let others = [
                Fault::Step(scramble(&b.slice(4..).unwrap().slice(256..).unwrap(), 1, config)),
                Fault::Step(scramble(a, 1, config).with_grid_from(&from(2))),
                Fault::Step(scramble(a, 1, config).with_threads_from(&from(1))),
                Fault::Repeat(Repeat::until_clear(&from(3), 2, [Step::zero(a)])),
                Fault::Repeat(Repeat::times(2, []).swap(&from(0), &from(16))),
            ];
            bound.into_iter().chain(others).collect()
        },
    );
}

#[test]
fn parts_that_meet_are_refused_if_one_is_written() {
    assert_refused(
        |error| matches!(error, Error::Aliased { .. }),
        |backend, config, [a, b]| {
            let (low, high) = (a.slice(..516).unwrap(), a.slice(512..).unwrap());
            let third = backend.allocate(1024).unwrap();
            vec![
                Fault::Step(launch(SUM, [a, b, a], config)),
                Fault::Step(launch(SUM, [b, &low, &high], config)),
                Fault::Step(launch(PICKY, [a, a], config)),
                Fault::Step(Step::copy(&high, &a.slice(1..).unwrap())),
                Fault::Repeat(Repeat::times(2, [Step::zero(a)]).swap(a, a)),
                Fault::Repeat(Repeat::times(2, [Step::zero(a)]).swap(a, b).swap(b, &third)),
            ]
        },
    );
}

#[test]
fn one_buffer_may_be_bound_twice_to_be_read() {
    once_on_every_backend(|backend, config| {
        let [both, total] = backend.upload_all([&Vec::from_iter(0..128u32), &[0u32; 3]]).unwrap();
        let step = launch(SUM, [&both, &both.slice(256..).unwrap(), &total], config);
        let outcome = backend.run(&Sequence::new().step(step).read(&total)).unwrap();
        assert_eq!(outcome.get::<u32>(0).unwrap(), [64, 66, 68]);
    });
}

#[test]
fn buffers_and_parameters_that_do_not_fit_the_kernel_are_refused() {
    assert_refused(
        |error| matches!(error, Error::BufferCount { given: 2, .. }),
        |_, config, [a, b]| [SUM, SCRAMBLE].map(|text| Fault::Step(launch(text, [a, b], config))).into(),
    );
    assert_refused(
        |error| matches!(error, Error::OutputSize { expected_bytes: 512, given_bytes: 508 | 1024, .. }),
        |_, config, [a, b]| {
            let step = |len| launch(PICKY, [&a.slice(..512).unwrap(), &b.slice(..len).unwrap()], config);
            vec![Fault::Step(step(508)), Fault::Step(step(1024))]
        },
    );
    assert_refused(
        |error| matches!(error, Error::InputSize { given_bytes: 7, .. }),
        |_, config, [a, _]| vec![Fault::Step(scramble(&a.slice(..7).unwrap(), 1, config))],
    );
    assert_refused(
        |error| matches!(error, Error::Parameter { .. }),
        |_, config, [a, _]| {
            let bare = launch(SCRAMBLE, [a], config);
            [bare.clone(), bare.with_param("term", 1.0f32)].map(Fault::Step).into()
        },
    );
}

#[test]
fn a_sequence_that_is_put_together_wrongly_is_refused() {
    assert_refused(
        |error| matches!(error, Error::Sequence { .. }),
        |backend, _, [a, b]| {
            let swap = |a: &Buffer, b: &Buffer| Fault::Repeat(Repeat::times(2, [Step::zero(a)]).swap(a, b));
            vec![
                Fault::Step(Step::zero(a).with_grid([1, 1, 1])),
                Fault::Step(Step::copy(a, b).with_threads_from(a)),
                swap(a, &backend.allocate(512).unwrap()),
                swap(&a.slice(..512).unwrap(), &a.slice(256..768).unwrap()),
                Fault::Repeat(
                    Repeat::times(2, [Step::zero(a)])
                        .swap(&a.slice(..512).unwrap(), &b.slice(..512).unwrap()),
                ),
                Fault::Step(Step::repeat(Repeat::times(2, [])).with_grid([1, 1, 1])),
            ]
        },
    );
    once_on_every_backend(|backend, _| {
        let buffer = backend.upload(&[1u8; 6]).unwrap();
        let (zero, twice) = (Step::zero(&buffer), Repeat::times(2, [Step::zero(&buffer)]));
        let start = || Sequence::new().step(zero.clone());
        let (mut bytes, mut words) = (vec![7u8], vec![7u32]);
        let outcomes = [
            backend.run(&start().upload(&buffer, &[2u8])),
            backend.run(&start().read(&buffer).step(zero.clone())),
            backend.run(&start().read(&buffer).repeat(twice)),
            backend.run_into(&start(), &mut [&mut bytes]),
            backend.run_into(&start().read(&buffer).read(&buffer), &mut [&mut bytes]),
            backend.run_into(&start().read(&buffer).read(&buffer), &mut [&mut bytes, &mut words]),
        ];
        for outcome in outcomes {
            assert!(matches!(outcome, Err(Error::Sequence { .. })), "{outcome:?}");
        }
        assert_eq!((bytes, words), (vec![7], vec![7]));
        assert_eq!(backend.read::<u8>(&buffer).unwrap(), [1; 6]);
    });
}

#[test]
fn a_buffer_past_the_limit_of_the_device_is_refused() {
    once_on_every_backend(|backend, _| {
        let just_past = backend.capabilities().max_buffer_bytes.saturating_add(1);
        for bytes in [usize::try_from(just_past).unwrap_or(usize::MAX), usize::MAX] {
            let error = backend.allocate(bytes).unwrap_err();
            assert!(
                matches!(error, Error::Compile(CompileError::Limit { .. }) | Error::OutOfMemory { .. }),
                "{error}"
            );
        }
        assert_eq!(contents(backend, &backend.allocate(4).unwrap()), [0]);
    });
}
