//! Each rule of the stand-in, broken on purpose.

use std::ptr::null_mut;

use cudarc::driver::sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
use cudarc::driver::sys::CUresult::{self, *};
use cudarc::driver::sys::CUstreamCaptureMode::*;
use twinlane_cuda_sim::{Code, Objects, Settings, Simulator};

use crate::raw::{Rig, STORE, code, load, make, ok};
use crate::simulated;

#[track_caller]
fn refused(simulator: &Simulator, code: CUresult, call: impl FnOnce() -> CUresult) {
    assert_eq!(simulator.expect_violation(call), code);
}

#[test]
fn work_runs_only_when_its_own_stream_is_waited_for() {
    simulated(|simulator| {
        let (rig, before) = (Rig::new(0), simulator.counts().kernels_run);
        rig.poke(0);
        rig.store_and_fetch(7);
        ok!(cuStreamSynchronize(null_mut()));
        assert_eq!((rig.peek(), simulator.counts().kernels_run), (0, before));
        ok!(cuEventRecord(rig.event, rig.stream));
        rig.store_and_fetch(8);
        ok!(cuStreamWaitEvent(null_mut(), rig.event, 0));
        ok!(cuStreamSynchronize(null_mut()));
        assert_eq!(rig.peek(), 7);
        ok!(cuStreamSynchronize(rig.stream));
        assert_eq!(rig.peek(), 8);
    });
}

#[test]
fn polling_finds_work_unfinished_and_then_finishes_it() {
    simulated(|_| {
        let rig = Rig::new(0);
        rig.store_and_fetch(7);
        ok!(cuEventRecord(rig.event, rig.stream));
        assert_eq!(code!(cuEventElapsedTime(&mut 0.0, rig.event, rig.event)), CUDA_ERROR_NOT_READY);
        assert_eq!(code!(cuEventQuery(rig.event)), CUDA_ERROR_NOT_READY);
        assert!((0..10).any(|_| code!(cuEventQuery(rig.event)) == CUDA_SUCCESS));
        assert_eq!(rig.peek(), 7);
    });
}

#[test]
fn pinned_memory_is_read_late_and_pageable_memory_at_once() {
    simulated(|_| {
        let rig = Rig::new(0);
        let fetch = || {
            let mut word = 0u32;
            ok!(cuMemcpyDtoHAsync_v2((&raw mut word).cast(), rig.word, 4, rig.stream));
            word
        };
        rig.poke(1);
        ok!(cuMemcpyHtoDAsync_v2(rig.word, rig.pinned, 4, rig.stream));
        rig.poke(2);
        assert_eq!(fetch(), 2);
        let pageable = std::cell::Cell::new(3u32);
        ok!(cuMemcpyHtoDAsync_v2(rig.word, pageable.as_ptr().cast(), 4, rig.stream));
        pageable.set(4);
        assert_eq!(fetch(), 3);
    });
}

#[test]
fn bad_arguments_are_refused() {
    simulated(|simulator| {
        let rig = Rig::new(0);
        let invalid = |call: &dyn Fn() -> CUresult| refused(simulator, CUDA_ERROR_INVALID_VALUE, call);
        invalid(&|| code!(cuMemAlloc_v2(&mut 0, 0)));
        invalid(&|| code!(cuMemHostAlloc(&mut null_mut(), 0, 0)));
        invalid(&|| code!(cuMemsetD8Async(rig.word + 1, 0, 4, rig.stream)));
        invalid(&|| code!(cuMemcpyDtoDAsync_v2(rig.word, rig.word + 1, 2, rig.stream)));
        invalid(&|| code!(cuMemcpyDtoHAsync_v2(rig.pinned.wrapping_byte_add(1), rig.word, 4, rig.stream)));
        let freed = make!(cuMemAlloc_v2(4));
        ok!(cuMemFree_v2(freed));
        invalid(&|| code!(cuMemsetD8Async(freed, 0, 4, rig.stream)));
        refused(simulator, CUDA_ERROR_INVALID_HANDLE, || code!(cuMemFree_v2(freed)));
    });
}

#[test]
fn freeing_what_queued_work_uses_loses_the_context() {
    let frees: [fn(&mut Rig); 3] = [
        |rig| ok!(cuMemFree_v2(std::mem::replace(&mut rig.word, make!(cuMemAlloc_v2(4))))),
        |rig| ok!(cuMemFreeHost(std::mem::replace(&mut rig.pinned, make!(cuMemHostAlloc(4, 0))))),
        |rig| ok!(cuModuleUnload(std::mem::replace(&mut rig.module, load(STORE)))),
    ];
    for free in frees {
        simulated(|simulator| {
            let mut rig = Rig::new(0);
            rig.store_and_fetch(7);
            free(&mut rig);
            refused(simulator, CUDA_ERROR_ILLEGAL_ADDRESS, || code!(cuStreamSynchronize(rig.stream)));
            assert_eq!(code!(cuMemAlloc_v2(&mut 0, 4)), CUDA_ERROR_ILLEGAL_ADDRESS);
        });
    }
}

#[test]
fn a_missing_or_wrong_context_is_refused() {
    simulated(|simulator| {
        let wrong = |call: &dyn Fn() -> CUresult| refused(simulator, CUDA_ERROR_INVALID_CONTEXT, call);
        ok!(cuInit(0));
        wrong(&|| code!(cuMemAlloc_v2(&mut 0, 4)));
        let first = Rig::new(0);
        let second = Rig::new(1);
        wrong(&|| code!(cuStreamSynchronize(first.stream)));
        wrong(&|| code!(cuEventRecord(first.event, second.stream)));
        wrong(&|| code!(cuMemFree_v2(first.word)));
        wrong(&|| first.store(first.word, 1));
        wrong(&|| second.store(first.word, 1));
    });
}

#[test]
fn each_mode_of_capture_forbids_its_own_calls() {
    let modes = [
        (CU_STREAM_CAPTURE_MODE_GLOBAL, [true, true]),
        (CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, [true, false]),
        (CU_STREAM_CAPTURE_MODE_RELAXED, [false, false]),
    ];
    for (mode, forbidden) in modes {
        for (elsewhere, forbidden) in [false, true].into_iter().zip(forbidden) {
            simulated(|simulator| {
                let rig = Rig::new(0);
                let context: cudarc::driver::sys::CUcontext = make!(cuCtxGetCurrent());
                let context = context.addr();
                let allocate = || {
                    ok!(cuCtxSetCurrent(std::ptr::without_provenance_mut(context)));
                    if forbidden {
                        let call = || code!(cuMemAlloc_v2(&mut 0, 4));
                        refused(simulator, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, call);
                    } else {
                        ok!(cuMemFree_v2(make!(cuMemAlloc_v2(4))));
                    }
                };
                ok!(cuStreamBeginCapture_v2(rig.stream, mode));
                if elsewhere {
                    std::thread::scope(|scope| drop(scope.spawn(allocate)))
                } else {
                    allocate()
                }
                let mut graph = null_mut();
                let ended = code!(cuStreamEndCapture(rig.stream, &mut graph));
                if forbidden {
                    assert_eq!((ended, graph), (CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, null_mut()));
                } else {
                    ok!(cuGraphDestroy(graph));
                }
            });
        }
    }
}

#[test]
fn no_mode_allows_a_wait_or_a_pageable_copy_on_a_captured_stream() {
    simulated(|simulator| {
        let rig = Rig::new(0);
        let forbidden =
            |call: &dyn Fn() -> CUresult| refused(simulator, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, call);
        forbidden(&|| code!(cuStreamBeginCapture_v2(null_mut(), CU_STREAM_CAPTURE_MODE_RELAXED)));
        ok!(cuStreamBeginCapture_v2(rig.stream, CU_STREAM_CAPTURE_MODE_RELAXED));
        forbidden(&|| code!(cuStreamSynchronize(rig.stream)));
        forbidden(&|| code!(cuCtxSynchronize()));
        forbidden(&|| code!(cuMemcpyHtoDAsync_v2(rig.word, [0u8; 4].as_ptr().cast(), 4, rig.stream)));
        assert_eq!(
            code!(cuStreamEndCapture(rig.stream, &mut null_mut())),
            CUDA_ERROR_STREAM_CAPTURE_INVALIDATED
        );
    });
}

#[test]
fn captured_work_runs_once_for_each_launch_of_its_graph() {
    simulated(|simulator| {
        let (rig, before) = (Rig::new(0), simulator.counts().kernels_run);
        ok!(cuStreamBeginCapture_v2(rig.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
        rig.store_and_fetch(7);
        let mut graph = null_mut();
        ok!(cuStreamEndCapture(rig.stream, &mut graph));
        let executable = make!(cuGraphInstantiateWithFlags(graph, 0));
        assert_eq!(simulator.objects().graphs, 2);
        ok!(cuGraphDestroy(graph));
        ok!(cuGraphLaunch(executable, rig.stream));
        ok!(cuGraphLaunch(executable, rig.stream));
        ok!(cuGraphExecDestroy(executable));
        ok!(cuStreamSynchronize(rig.stream));
        assert_eq!((rig.peek(), simulator.counts().kernels_run - before), (7, 2));
    });
}

#[test]
fn objects_are_counted_and_one_that_outlives_its_context_is_a_leak() {
    simulated(|simulator| {
        let rig = Rig::new(0);
        let one_of_each =
            Objects { contexts: 1, allocations: 1, pinned: 1, modules: 1, streams: 1, events: 1, graphs: 0 };
        assert_eq!(simulator.objects(), one_of_each);
        ok!(cuMemAlloc_v2(&mut 0, 4));
        simulator.expect_violation(|| drop(rig));
    });
}

#[test]
fn memory_runs_out_and_the_chosen_call_fails() {
    simulated(|simulator| {
        simulator.configure(Settings { memory_bytes: 100, ..Settings::default() });
        let rig = Rig::new(0);
        assert_eq!(code!(cuMemAlloc_v2(&mut 0, 97)), CUDA_ERROR_OUT_OF_MEMORY);
        ok!(cuMemFree_v2(make!(cuMemAlloc_v2(96))));
        let calls = || [rig.store(rig.word, 1), code!(cuCtxSynchronize()), code!(cuCtxSynchronize())];
        let (codes, failed) = simulator.failing_call(1, Code::Unknown, calls);
        assert_eq!(codes, [CUDA_SUCCESS, CUDA_ERROR_UNKNOWN, CUDA_SUCCESS]);
        assert_eq!(failed.as_deref(), Some("cuCtxSynchronize"));
        assert_eq!(simulator.failing_call(3, Code::Unknown, calls), ([CUDA_SUCCESS; 3], None));
    });
}

#[test]
fn shared_memory_past_48_kib_must_be_dynamic_and_asked_for() {
    simulated(|simulator| {
        let (rig, most) = (Rig::new(0), CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
        let text = |bytes: u32| STORE.replace(".reg .b64", &format!(".shared .b8 own[{bytes}]; .reg .b64"));
        let too_large = std::ffi::CString::new(text(49_153)).unwrap();
        assert_eq!(
            code!(cuModuleLoadData(&mut null_mut(), too_large.as_ptr().cast())),
            CUDA_ERROR_INVALID_PTX
        );

        let module = load(&text(1024));
        let function = make!(cuModuleGetFunction(module, c"store".as_ptr()));
        let launch = |bytes| {
            let (mut to, mut value) = (rig.word, 0u32);
            let mut list = [(&raw mut to).cast(), (&raw mut value).cast()];
            code!(cuLaunchKernel(
                function,
                1,
                1,
                1,
                1,
                1,
                1,
                bytes,
                rig.stream,
                list.as_mut_ptr(),
                null_mut()
            ))
        };
        assert_eq!(launch(47 << 10), CUDA_SUCCESS);
        refused(simulator, CUDA_ERROR_INVALID_VALUE, || launch((47 << 10) + 1));
        refused(simulator, CUDA_ERROR_INVALID_VALUE, || {
            code!(cuFuncSetAttribute(function, most, (63 << 10) + 1))
        });
        ok!(cuFuncSetAttribute(function, most, 63 << 10));
        assert_eq!(launch(63 << 10), CUDA_SUCCESS);
        refused(simulator, CUDA_ERROR_INVALID_VALUE, || launch((63 << 10) + 1));
        ok!(cuStreamSynchronize(rig.stream));
        ok!(cuModuleUnload(module));
    });
}
