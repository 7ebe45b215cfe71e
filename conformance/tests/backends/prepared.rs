//! Sequences that are recorded once and replayed.

use twinlane::Error;
use twinlane::prelude::*;

use crate::repeats::Descent;
use crate::{
    PICKY, assert_unlucky, contents, counted, launch, on_every_backend, once_on_every_backend, pattern,
    scramble, scrambled,
};

#[test]
fn each_replay_takes_the_latest_uploads_and_compiles_and_allocates_nothing() {
    on_every_backend(|backend, config| {
        let [data, total] = backend.upload_all([&[7u32; 70], &[1u32]]).unwrap();
        let first = pattern(70);
        let steps = [scramble(&data, 1, config), scramble(&data, 2, config), scramble(&total, 0, config)];
        let mut prepared =
            backend.prepare(&Sequence::new().upload(&data, &first).steps(steps).read(&data)).unwrap();
        assert_eq!(contents(backend, &data), [7; 70], "preparing runs nothing");
        assert_eq!(prepared.run().unwrap().get::<u32>(0).unwrap(), scrambled(&first, [1, 2]));

        let mut result = Vec::<u32>::new();
        let ((), count) = counted(backend, || {
            for turn in 0..10u32 {
                if turn % 2 == 0 {
                    prepared.set_upload(0, &[turn; 70]).unwrap();
                }
                prepared.run_into(&mut [&mut result]).unwrap();
                assert_eq!(result, scrambled(&[turn & !1; 70], [1, 2]));
            }
        });
        assert_eq!((count.compilations, count.allocations), (0, 0));
        assert_eq!((count.submissions, count.waits, count.launches), (10, 10, 30));
        assert_eq!(contents(backend, &total), [3u32.pow(11)]);
    });
}

#[test]
fn replays_in_flight_together_keep_their_own_uploads_and_reads() {
    once_on_every_backend(|backend, config| {
        let data = backend.allocate(7 * 4).unwrap();
        let sequence = Sequence::new().upload(&data, &[0u32; 7]).step(scramble(&data, 1, config)).read(&data);
        let mut prepared = backend.prepare(&sequence).unwrap();
        let start = |turn: u32| {
            prepared.set_upload(0, &[turn; 7]).unwrap();
            (turn, prepared.run_async().unwrap())
        };
        let in_flight: Vec<_> = (0..20).map(start).collect();
        drop((prepared, sequence, data));
        for (turn, pending) in in_flight.into_iter().rev() {
            assert_eq!(pending.await_result().unwrap().get::<u32>(0).unwrap(), [3 * turn + 1; 7]);
        }
    });
}

#[test]
fn a_replayed_repeat_starts_afresh_and_may_settle_in_another_round() {
    on_every_backend(|backend, config| {
        let descent = Descent::new(backend, config, 1);
        let (calls, first) = (backend.allocate(4).unwrap(), descent.next.slice(..4).unwrap());
        let sequence = Sequence::new()
            .upload(&descent.current, &[0u32])
            .step(Step::zero(&calls))
            .repeat(descent.until_clear(70, [scramble(&calls, 1, config)]));
        let mut prepared = backend.prepare(&sequence.read(&first).read(&calls)).unwrap();
        let check = |outcome: Outcome, last: u32| {
            let rounds = last.min(70);
            assert_eq!((outcome.rounds(), outcome.is_settled()), (rounds, last <= 70));
            assert_eq!(outcome.get::<u32>(0).unwrap(), [last - rounds]);
            assert_eq!(outcome.get::<u32>(1).unwrap(), scrambled(&[0], vec![1; rounds as usize]));
        };
        let lasts = [3u32, 40, 1, 75, 32, 2];
        for last in lasts {
            prepared.set_upload(0, &[last]).unwrap();
            check(prepared.run().unwrap(), last);
        }
        let in_flight = lasts.map(|last| {
            prepared.set_upload(0, &[last]).unwrap();
            (prepared.run_async().unwrap(), last)
        });
        in_flight.into_iter().rev().for_each(|(pending, last)| check(pending.await_result().unwrap(), last));
    });
}

#[test]
fn a_replay_takes_its_grid_from_the_device_anew() {
    once_on_every_backend(|backend, config| {
        let [data, threads] = backend.upload_all([&[0u32; 200], &[0u32]]).unwrap();
        let steps = [Step::zero(&data), scramble(&data, 1, config).with_threads_from(&threads)];
        let mut prepared =
            backend.prepare(&Sequence::new().upload(&threads, &[0u32]).steps(steps).read(&data)).unwrap();
        for (count, reached) in [(65u32, 128), (0, 0), (500, 200), (1, 64)] {
            prepared.set_upload(0, &[count]).unwrap();
            assert_eq!(
                prepared.run().unwrap().get::<u32>(0).unwrap(),
                [vec![1; reached], vec![0; 200 - reached]].concat()
            );
        }
    });
}

#[test]
fn a_failed_replay_or_a_refused_upload_spoils_no_later_one() {
    once_on_every_backend(|backend, config| {
        let [input, out] = [(); 2].map(|()| backend.allocate(8).unwrap());
        let sequence =
            Sequence::new().upload(&input, &[1u32, 13]).step(launch(PICKY, [&input, &out], config));
        let (mut prepared, mut result) = (backend.prepare(&sequence.read(&out)).unwrap(), vec![7u32]);
        assert_unlucky(prepared.run_into(&mut [&mut result]).unwrap_err(), 1);
        assert_eq!(result, [7]);
        prepared.set_upload(0, &[1u32, 2]).unwrap();
        for refused in [prepared.set_upload(0, &[13u32]), prepared.set_upload(1, &[13u32; 2])] {
            assert!(matches!(refused, Err(Error::Sequence { .. })), "{refused:?}");
        }
        prepared.run_into(&mut [&mut result]).unwrap();
        assert_eq!(result, [1, 2]);
    });
}
