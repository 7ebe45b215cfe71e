//! What a backend counts, and the time on its device.

use std::time::{Duration, Instant};

use twinlane::prelude::*;

use crate::{add_one, counted, has_a_device, on_every_backend, once_on_every_backend, run, scramble};

#[test]
fn adding_one_takes_one_upload_one_launch_and_one_download() {
    on_every_backend(|backend, config| {
        assert_eq!(run(backend, &add_one(8), &[&[1; 8]], config), [[2; 8]]);
        let count = backend.telemetry_snapshot();
        if has_a_device(backend) {
            // wgpu may send the arguments in a buffer of their own.
            let arguments = u64::from(backend.name() == "wgpu");
            assert!((1..=1 + arguments).contains(&count.host_upload_operations), "{count:?}");
            assert!(
                (32..=32 + arguments * count.param_upload_bytes).contains(&count.host_upload_bytes),
                "{count:?}"
            );
            assert_eq!((count.downloads, count.download_bytes), (1, 32));
        }
        assert_eq!((count.compilations, count.launches, count.submissions, count.waits), (1, 1, 1, 1));
        backend.reset_telemetry();
        assert_eq!(backend.telemetry_snapshot(), Telemetry::default());
    });
}

#[test]
fn transfers_are_counted_without_their_padding() {
    once_on_every_backend(|backend, _| {
        let [a, b] = [7, 100].map(|len| backend.allocate(len).unwrap());
        let sequence = Sequence::new().upload(&a, &[1u8; 7]).upload(&b, &[1u32; 3]);
        let sequence = sequence.read(&a).read(&b).read(&b.slice(3..5).unwrap());
        let (_, count) = counted(backend, || backend.run(&sequence).unwrap());
        assert_eq!((count.host_upload_operations, count.host_upload_bytes), (2, 19));
        assert_eq!((count.downloads, count.download_bytes), (3, 109));
    });
}

#[test]
fn steps_on_resident_buffers_move_no_data() {
    once_on_every_backend(|backend, config| {
        let buffer = backend.allocate(1 << 16).unwrap();
        let step = |term| scramble(&buffer, term, config);
        let sequence = Sequence::new().steps([step(1), step(2).with_grid([0, 1, 1]), step(3)]);
        let (_, count) = counted(backend, || backend.run(&sequence).unwrap());
        assert_eq!((count.launches, count.downloads), (2, 0));
        assert!(count.param_upload_bytes >= 8 || !has_a_device(backend), "{count:?}");
        assert!(count.host_upload_bytes <= count.param_upload_bytes, "{count:?}");
    });
}

#[test]
fn device_time_is_measured_when_asked_for_and_lies_within_the_call() {
    once_on_every_backend(|backend, config| {
        let buffer = backend.allocate(1 << 14).unwrap();
        let sequence = Sequence::new().repeat(Repeat::times(3, [scramble(&buffer, 1, config)]));
        assert_eq!(backend.run(&sequence).unwrap().device_time(), None);
        assert_eq!(backend.telemetry_snapshot().device_time, Duration::ZERO);

        let (timed, start) = (sequence.with_timing(true), Instant::now());
        let outcomes = [
            backend.run(&timed),
            backend.run_async(&timed).unwrap().await_result(),
            backend.prepare(&timed).unwrap().run(),
        ];
        let (times, elapsed) = (outcomes.map(|outcome| outcome.unwrap().device_time()), start.elapsed());
        if times == [None; 3] && backend.name() == "wgpu" && !crate::own_wgpu::has_timestamps() {
            return println!("its adapter has no timestamps");
        }
        let times = times.map(Option::unwrap);
        let total: Duration = times.iter().sum();
        assert!(!times.contains(&Duration::ZERO) && total <= elapsed, "{times:?} in {elapsed:?}");
        assert_eq!(backend.telemetry_snapshot().device_time, total);

        run(backend, &add_one(4096), &[&[1; 4096]], &config.clone().with_timing(true));
        assert!(backend.telemetry_snapshot().device_time > total);
    });
}
