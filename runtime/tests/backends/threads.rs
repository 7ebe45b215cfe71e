//! One backend, used from many threads at once.

use std::thread;

use twinlane::prelude::*;

use crate::asynchrony::block_on;
use crate::repeats::Descent;
use crate::{PICKY, SCRAMBLE, assert_unlucky, bytes, kernel, once_on_every_backend, scrambled};

/// Work of every kind, whose results show whose they are.
pub struct Mix<'a> {
    backend: &'a dyn Backend,
    picky: Program,
    pipeline: &'a Pipeline<'a>,
    buffer: Buffer,
    prepared: Prepared,
}

impl<'a> Mix<'a> {
    /// `pipeline` is one of [`SCRAMBLE`].
    pub fn new(backend: &'a dyn Backend, pipeline: &'a Pipeline<'a>) -> Self {
        let buffer = backend.allocate(12).unwrap();
        let step = pipeline.step([&buffer]).with_param("term", 7u32);
        let prepared =
            backend.prepare(&Sequence::new().upload(&buffer, &[0u32; 3]).step(step).read(&buffer)).unwrap();
        Self { backend, picky: kernel(PICKY), pipeline, buffer, prepared }
    }

    /// Makes one dispatch, of a kind and on data that `turn` chooses, and checks it.
    pub fn dispatch(&mut self, turn: u32) {
        let Self { backend, picky, pipeline, buffer, prepared } = self;
        let data: Vec<u32> = (0..=turn % 11).map(|n| 100 + turn + n).collect();
        let (input, plain) = ([bytes(&data)], DispatchConfig::default());
        let (config, expected) = (plain.clone().with_param("term", turn), [bytes(&scrambled(&data, [turn]))]);
        let step = |buffer| pipeline.step([buffer]).with_param("term", turn);
        match turn % 8 {
            0 => assert_eq!(backend.dispatch(picky, &input, &plain).unwrap(), input),
            1 => assert_eq!(pipeline.dispatch(&input, &config).unwrap(), expected),
            2 => assert_eq!(block_on(pipeline.dispatch_async(&input, &config).unwrap()).unwrap(), expected),
            3 => drop(pipeline.dispatch_async(&input, &config).unwrap()),
            4 => assert_unlucky(backend.dispatch(picky, &[bytes(&[0, 13])], &plain).unwrap_err(), 1),
            5 => {
                let brief = backend.allocate(4 * data.len()).unwrap();
                let sequence = Sequence::new().upload(&brief, &data).step(step(&brief)).read(&brief);
                assert_eq!(backend.run(&sequence).unwrap().into_reads(), expected);
            }
            6 => {
                prepared.set_upload(0, &[turn; 3]).unwrap();
                assert_eq!(prepared.run().unwrap().get::<u32>(0).unwrap(), [3 * turn + 7; 3]);
            }
            _ => {
                let start = [1u32, turn, 2];
                let sequence =
                    Sequence::new().upload(buffer, &start).step(step(buffer).with_threads_from(buffer));
                let outcome = backend.run_async(&sequence.read(buffer)).unwrap().await_result().unwrap();
                assert_eq!(outcome.get::<u32>(0).unwrap(), scrambled(&start, [turn]));
            }
        }
    }
}

#[test]
fn eight_threads_of_a_thousand_mixed_dispatches_each_get_their_own_results() {
    once_on_every_backend(|backend, config| {
        let pipeline = &backend.compile_native(&kernel(SCRAMBLE), config).unwrap();
        thread::scope(|scope| {
            for first in (0..8).map(|thread| thread * 1001) {
                scope.spawn(move || {
                    let mut mix = Mix::new(backend, pipeline);
                    for turn in first..first + 1000 {
                        mix.dispatch(turn);
                        if turn % 250 == 0 {
                            let last = 1 + turn % 67;
                            let descent = Descent::new(backend, config, last);
                            let outcome =
                                backend.run(&descent.sequence(descent.until_clear(99, []))).unwrap();
                            descent.check(backend, &outcome, last);
                        }
                    }
                });
            }
        });
    });
}

#[test]
fn sequences_from_many_threads_on_one_buffer_each_run_whole() {
    once_on_every_backend(|backend, config| {
        let buffer = &backend.allocate(8).unwrap();
        thread::scope(|scope| {
            for thread in 0..8u32 {
                scope.spawn(move || {
                    let (data, step) = ([thread; 2], crate::scramble(buffer, thread, config));
                    let sequence =
                        Sequence::new().upload(buffer, &data).steps([step.clone(), step]).read(buffer);
                    for _ in 0..50 {
                        assert_eq!(backend.run(&sequence).unwrap().get::<u32>(0).unwrap(), [13 * thread; 2]);
                    }
                });
            }
        });
    });
}
