//! Metal's ways, acted out on the adapter at hand: its limit on command buffers, and work that it aborts
//! without a word. Each test's state is its thread's, so its sequences are run without a background thread.

use std::cell::Cell;

use twinlane_ir::Program;

use super::WgpuBackend;
use super::proof::Proof;
use crate::host::lock;
use crate::{Backend, BackendExt, Buffer, DispatchConfig, Error, Repeat, Sequence, Step};

/// `MAX_COMMAND_BUFFERS`, in wgpu-hal's `metal/adapter.rs`.
const METALS_LIMIT: u32 = 4096;

thread_local! {
    /// How many command buffers run before one is aborted.
    static SPARED: Cell<Option<u32>> = const { Cell::new(None) };
    static UNSUBMITTED: Cell<u32> = const { Cell::new(0) };
}

fn is_next_aborted() -> bool {
    SPARED.replace(SPARED.get().and_then(|spared| spared.checked_sub(1))) == Some(0)
}

/// Gives an aborted command buffer an encoder that is never submitted.
pub struct Aborts {
    device: wgpu::Device,
    pub current: Option<wgpu::CommandEncoder>,
}

impl Aborts {
    pub fn new(device: &wgpu::Device) -> Self {
        Self { device: device.clone(), current: None }
    }

    pub fn begin(&mut self, is_pass: bool) {
        UNSUBMITTED.set(UNSUBMITTED.get() + if is_pass { 2 } else { 1 });
        assert!(UNSUBMITTED.get() < METALS_LIMIT, "too many command buffers are not yet submitted");
        self.current = is_next_aborted().then(|| self.device.create_command_encoder(&Default::default()));
    }
}

/// The uploads are a command buffer too.
pub fn submitting(has_uploads: bool, abort_uploads: impl FnOnce()) {
    UNSUBMITTED.set(0);
    if has_uploads && is_next_aborted() {
        abort_uploads();
    }
}

fn open(has_marks: bool) -> Option<WgpuBackend> {
    let backend = WgpuBackend::acquire();
    let backend =
        backend.map_err(|error| twinlane_tools::skip_unless_required("wgpu", &error.message())).ok()?;
    let device = backend.0.device();
    *lock(&device.turn) = Proof::new(&device.device, has_marks);
    Some(backend)
}

fn add_one() -> Program {
    "kernel add_one(data: read_write u32[]) workgroup(4) { data[gid.x] += 1; }".parse().unwrap()
}

/// Adds `rounds` to `a`. Each round is a pass and a run of copies.
fn counting([a, b]: &[Buffer; 2], rounds: u32) -> Sequence<'_> {
    let round = [Step::launch(&add_one(), [a]), Step::copy(a, b)];
    Sequence::new().upload(a, &[10u32]).repeat(Repeat::times(rounds, round))
}

#[track_caller]
fn assert_aborted<T: std::fmt::Debug>(outcome: Result<T, Error>) {
    assert!(
        matches!(&outcome, Err(Error::DeviceLost { message, .. }) if message.contains("aborted")),
        "{outcome:?}"
    );
}

#[test]
fn a_long_repeat_keeps_within_the_limit_on_command_buffers() {
    for has_marks in [false, true] {
        let Some(backend) = open(has_marks) else { return };
        let buffers = backend.upload_all([&[0u32]; 2]).unwrap();
        let outcome = backend.run(&counting(&buffers, 1500).read(&buffers[1]).with_timing(true)).unwrap();
        assert_eq!(outcome.get::<u32>(0).unwrap(), [1510]);
        let has_clock = backend.0.device().device.features().contains(wgpu::Features::TIMESTAMP_QUERY);
        assert_eq!(outcome.device_time().is_some(), has_clock);
    }
}

#[test]
fn a_pooled_buffers_old_bytes_are_never_taken_for_results() {
    let Some(backend) = open(false) else { return };
    let run = |input: u32| backend.dispatch_typed(&add_one(), &[&[input]], &DispatchConfig::default());
    assert_eq!(run(1).unwrap().get::<u32>("data").unwrap(), [2]);
    // The pass runs, and the downloads don't.
    SPARED.set(Some(1));
    assert_aborted(run(5));
    assert_aborted(run(5));
}

#[test]
fn the_loss_of_any_one_command_buffer_is_an_error() {
    for has_read in [true, false] {
        for spared in 0.. {
            let Some(backend) = open(true) else { return };
            let buffers = backend.upload_all([&[0u32]; 2]).unwrap();
            let sequence = counting(&buffers, 2);
            let sequence = if has_read { sequence.read(&buffers[1]) } else { sequence };
            SPARED.set(Some(spared));
            let outcome = backend.run(&sequence);
            if SPARED.take().is_none() {
                assert_aborted(outcome);
                continue;
            }
            // The uploads, two passes, two runs of copies, the pass that counts the last, and the downloads.
            assert_eq!((spared, outcome.unwrap().rounds()), (7, 2));
            assert_eq!(backend.read::<u32>(&buffers[1]).unwrap(), [12]);
            break;
        }
    }
}

#[test]
fn aborted_work_that_no_one_waits_for_fails_the_next_read() {
    let Some(backend) = open(true) else { return };
    let buffer = backend.upload(&[1u32]).unwrap();
    SPARED.set(Some(0));
    let pending = backend.run_async(&Sequence::new().step(Step::launch(&add_one(), [&buffer]))).unwrap();
    assert_aborted(backend.read::<u32>(&buffer));
    assert_aborted(pending.await_result());
}

#[test]
fn a_batch_that_wgpu_refuses_is_not_taken_for_an_aborted_one() {
    let Some(backend) = open(true) else { return };
    let [good, destroyed] = backend.upload_all([&[1u32]; 2]).unwrap();
    let refused = Sequence::new().upload(&good, &[2u32]).step(Step::launch(&add_one(), [&destroyed]));
    let mut prepared = backend.prepare(&refused).unwrap();
    destroyed.memory::<wgpu::Buffer>().destroy();
    assert!(matches!(prepared.run(), Err(Error::Device { .. })));
    let outcome = backend.run(&Sequence::new().upload(&good, &[3u32]).read(&good)).unwrap();
    assert_eq!(outcome.get::<u32>(0).unwrap(), [3]);
}
