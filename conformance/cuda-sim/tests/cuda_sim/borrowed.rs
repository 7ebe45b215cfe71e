//! The `cuda` backend among the user's own cudarc objects.

use std::thread;
use std::time::Duration;

use twinlane_cuda_sim::Counts;
use twinlane_runtime::cudarc::driver::CudaContext;
use twinlane_runtime::{Backend, BackendExt, CudaBackend, Error, Sequence, SharedSlice, Step};

use crate::faults::fail_each_call;
use crate::{add_one, add_one_to, simulated};

#[test]
fn work_is_in_order_with_the_users_on_any_stream_with_no_copy_and_no_wait() {
    for case in ["the default stream", "one stream", "our own stream", "a stream for each"] {
        simulated(|simulator| {
            let context = CudaContext::new(1).unwrap();
            let new = || context.new_stream().unwrap();
            let home =
                if case.contains("one") || case.contains("each") { new() } else { context.default_stream() };
            let (backend, [writer, reader]) = match case {
                "our own stream" => (CudaBackend::from_ordinal(1), [home.clone(), home.clone()]),
                "a stream for each" => (CudaBackend::from_stream(new()), [new(), new()]),
                _ => (CudaBackend::from_stream(home.clone()), [home.clone(), home.clone()]),
            };
            let backend = backend.unwrap();
            let [input, output] = [(); 2].map(|()| SharedSlice::new(home.alloc_zeros::<u32>(3).unwrap()));
            let buffers = [&input, &output].map(|slice| backend.import(slice).unwrap());
            let sequence = Sequence::new().step(Step::launch(&add_one(), &buffers));
            let mut prepared = backend.prepare(&sequence).unwrap();
            for first in [10, 20] {
                input.with(|view| writer.memcpy_htod(&[first, 2, 3], view)).unwrap();
                let counts = |it: Counts| [it.uploads, it.downloads, it.waits];
                let before = counts(simulator.counts());
                let pending = if first == 10 { backend.run_async(&sequence) } else { prepared.run_async() };
                assert_eq!(counts(simulator.counts()), before, "{case}");
                assert_eq!(output.with(|view| reader.clone_dtoh(view)).unwrap(), [first + 1, 3, 4], "{case}");
                pending.unwrap().await_result().unwrap();
            }
            let output = output.into_inner().unwrap_err();
            drop((prepared, sequence, buffers));
            assert_eq!(home.clone_dtoh(&output.into_inner().unwrap()).unwrap(), [21, 3, 4]);
        });
    }
}

#[test]
fn a_backend_that_waits_for_one_slice_sees_what_is_queued_on_another_meanwhile() {
    simulated(|_| {
        let (context, backend) = (CudaContext::new(0).unwrap(), CudaBackend::from_ordinal(0).unwrap());
        let streams = [(); 2].map(|()| context.new_stream().unwrap());
        let slices = streams.each_ref().map(|stream| SharedSlice::new(stream.clone_htod(&[9u32]).unwrap()));
        let [a, b] = slices.each_ref().map(|slice| backend.import(slice).unwrap());
        let sequence = Sequence::new().read(&a).read(&b);
        for (held, other) in [(0, 1), (1, 0)] {
            let outcome = thread::scope(|scope| {
                let reader = slices[held].with(|_| {
                    let reader = scope.spawn(|| backend.run(&sequence));
                    // Time for the backend to get as far as it can. The result is the same without it.
                    thread::sleep(Duration::from_millis(100));
                    slices[other].with(|view| streams[other].memcpy_htod(&[other as u32], view)).unwrap();
                    reader
                });
                reader.join().unwrap().unwrap()
            });
            assert_eq!(outcome.get::<u32>(other).unwrap(), [other as u32]);
        }
    });
}

#[test]
fn the_backend_and_its_buffers_keep_the_users_objects_alive() {
    simulated(|_| {
        let stream = CudaContext::new(0).unwrap().new_stream().unwrap();
        let slice = SharedSlice::new(stream.clone_htod(&[7u32]).unwrap());
        let backend = CudaBackend::from_stream(stream).unwrap();
        let buffer = backend.import(&slice).unwrap();
        drop(slice);
        add_one_to(&backend);
        assert_eq!(backend.read::<u32>(&buffer).unwrap(), [7]);
        drop(backend);
    });
}

#[test]
fn what_cannot_be_shared_is_refused() {
    simulated(|_| {
        let context = CudaContext::new(0).unwrap();
        let error = CudaBackend::from_stream(context.per_thread_stream()).unwrap_err();
        assert!(error.to_string().contains("per-thread stream"), "{error}");
        let slice = SharedSlice::new(context.default_stream().clone_htod(&[7u32]).unwrap());
        assert!(matches!(CudaBackend::from_ordinal(1).unwrap().import(&slice), Err(Error::Foreign { .. })));
        let backend = CudaBackend::from_ordinal(0).unwrap();
        let twice = [(); 2].map(|()| backend.import(&slice).unwrap());
        let outcome = backend.run(&Sequence::new().step(Step::launch(&add_one(), &twice)));
        assert!(matches!(outcome, Err(Error::Aliased { .. })));
    });
}

#[test]
fn each_call_on_a_borrowed_buffer_can_fail() {
    simulated(|simulator| {
        let context = CudaContext::new(0).unwrap();
        let [home, ours] = [(); 2].map(|()| context.new_stream().unwrap());
        let slice = SharedSlice::new(home.clone_htod(&[7u32]).unwrap());
        fail_each_call(simulator, &["cuStreamWaitEvent", "cuEventRecord"], || {
            let backend = CudaBackend::from_stream(ours.clone())?;
            assert_eq!(backend.read::<u32>(&backend.import(&slice)?)?, [7]);
            Ok(())
        });
    });
}
