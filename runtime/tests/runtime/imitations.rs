//! Other devices' ways, acted out on the adapter at hand: Metal's limit on command buffers, work that is aborted
//! without a word, and subgroups that are too wide. Each test's state is its thread's, so its sequences are run
//! without a background thread.

use std::cell::{Cell, RefCell};

use twinlane_ir::Program;
use twinlane_lower::CompileError;
use twinlane_runtime::internal::{Encoded, imitate};
use twinlane_runtime::wgpu::Backend::{Dx12, Metal, Vulkan};
use twinlane_runtime::{
    Backend, BackendExt, Buffer, DispatchConfig, Error, Repeat, Sequence, Step, WgpuBackend, wgpu,
};

/// `MAX_COMMAND_BUFFERS`, in wgpu-hal's `metal/adapter.rs`.
const METALS_LIMIT: u32 = 4096;

thread_local! {
    /// How many command buffers run before one is aborted.
    static SPARED: Cell<Option<u32>> = const { Cell::new(None) };
    static UNSUBMITTED: Cell<u32> = const { Cell::new(0) };
    /// The number of command buffers in each.
    static SUBMISSIONS: RefCell<Vec<u32>> = const { RefCell::new(Vec::new()) };
}

fn count_and_abort(encoded: Encoded) -> bool {
    match encoded {
        Encoded::Pass => UNSUBMITTED.set(UNSUBMITTED.get() + 2),
        Encoded::Copies => UNSUBMITTED.set(UNSUBMITTED.get() + 1),
        Encoded::Submission { has_uploads } => {
            SUBMISSIONS.with_borrow_mut(|all| all.push(UNSUBMITTED.take()));
            if !has_uploads {
                return false;
            }
        }
    }
    SPARED.replace(SPARED.get().and_then(|spared| spared.checked_sub(1))) == Some(0)
}

fn acquire() -> Option<(WgpuBackend, wgpu::Backend)> {
    let backend = WgpuBackend::acquire();
    let backend =
        backend.map_err(|error| twinlane_tools::skip_unless_required("wgpu", &error.message())).ok()?;
    let api = backend.device().adapter_info().backend;
    Some((backend, api))
}

/// A backend that submits as it would to this API. Metal itself bears no other's way.
fn open(api: wgpu::Backend) -> Option<WgpuBackend> {
    let (backend, own) = acquire()?;
    (api == Metal || own != Metal).then(|| imitate(&backend, api, None, count_and_abort).unwrap())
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
fn a_long_repeat_is_split_only_for_metals_limit_on_command_buffers() {
    for api in [Vulkan, Dx12, Metal] {
        let Some(backend) = open(api) else { continue };
        let buffers = backend.upload_all([&[0u32]; 2]).unwrap();
        SUBMISSIONS.take();
        let outcome = backend.run(&counting(&buffers, 1500).read(&buffers[1]).with_timing(true)).unwrap();
        assert_eq!(outcome.get::<u32>(0).unwrap(), [1510]);
        let parts = SUBMISSIONS.take();
        assert!(parts.iter().sum::<u32>() > METALS_LIMIT);
        let fits =
            if api == Metal { parts.iter().all(|&part| part < METALS_LIMIT) } else { parts.len() == 1 };
        assert!(fits, "{api}: {parts:?}");
        let has_clock = backend.device().features().contains(wgpu::Features::TIMESTAMP_QUERY);
        assert_eq!(outcome.device_time().is_some(), has_clock);
    }
}

#[test]
fn a_pooled_buffers_old_bytes_are_never_taken_for_results() {
    for (api, good_runs) in [Dx12, Metal].into_iter().flat_map(|api| (1..4).map(move |runs| (api, runs))) {
        let Some(backend) = open(api) else { continue };
        let run = |input: u32| backend.dispatch_typed(&add_one(), &[&[input]], &DispatchConfig::default());
        for input in 0..good_runs {
            assert_eq!(run(input).unwrap().get::<u32>("data").unwrap(), [input + 1]);
        }
        // The pass runs, and the downloads don't.
        SPARED.set(Some(1));
        assert_aborted(run(5));
        assert_aborted(run(5));
    }
}

#[test]
fn threads_that_share_a_backend_get_their_own_results() {
    for api in [Vulkan, Dx12, Metal] {
        let Some(backend) = &open(api) else { continue };
        let work = move |rounds: u32| {
            let buffers = backend.upload_all([&[0u32]; 2]).unwrap();
            for _ in 0..4 {
                let outcome = backend.run(&counting(&buffers, rounds).read(&buffers[1])).unwrap();
                assert_eq!(outcome.get::<u32>(0).unwrap(), [10 + rounds], "{api}");
            }
        };
        std::thread::scope(|scope| _ = [1, 20, 300].map(|rounds| scope.spawn(move || work(rounds))));
    }
}

#[test]
fn the_loss_of_any_one_command_buffer_is_an_error() {
    for has_read in [true, false] {
        for spared in 0.. {
            let Some(backend) = open(Metal) else { return };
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
    let Some(backend) = open(Metal) else { return };
    let buffer = backend.upload(&[1u32]).unwrap();
    SPARED.set(Some(0));
    let pending = backend.run_async(&Sequence::new().step(Step::launch(&add_one(), [&buffer]))).unwrap();
    assert_aborted(backend.read::<u32>(&buffer));
    assert_aborted(pending.await_result());
}

#[test]
fn a_batch_that_wgpu_refuses_is_not_taken_for_an_aborted_one() {
    let Some(backend) = open(Metal) else { return };
    let [good, destroyed] = backend.upload_all([&[1u32]; 2]).unwrap();
    let refused = Sequence::new().upload(&good, &[2u32]).step(Step::launch(&add_one(), [&destroyed]));
    let mut prepared = backend.prepare(&refused).unwrap();
    destroyed.memory::<wgpu::Buffer>().destroy();
    assert!(matches!(prepared.run(), Err(Error::Device { .. })));
    let outcome = backend.run(&Sequence::new().upload(&good, &[3u32]).read(&good)).unwrap();
    assert_eq!(outcome.get::<u32>(0).unwrap(), [3]);
}

#[test]
fn a_launch_that_gets_wider_subgroups_than_the_code_serves_is_refused() {
    let run = |backend: &WgpuBackend, size: &str, body: &str| {
        let text = format!("kernel k(out: output u32[1], n: u32) workgroup({size}) {{ {body} }}");
        let config = DispatchConfig::default().with_param("n", 7u32).with_grid([1, 1, 1]);
        backend.dispatch_typed(&text.parse()?, &[], &config)?.get::<u32>("out").map(|out| out[0])
    };
    let Some((plain, api)) = acquire().filter(|(backend, _)| backend.capabilities().subgroups) else {
        return twinlane_tools::skip_unless_required("wgpu", "the test needs subgroups");
    };
    let lanes = run(&plain, "64", "out[0] = subgroup_size;").unwrap();
    let [enough, too_few] = [64, 2].map(|most| imitate(&plain, api, Some(most), |_| false).unwrap());
    for (size, body) in [
        ("64", "out[0] = subgroup_max(n);"),
        ("8, 8", "if subgroup_lane == 0 { out[0] = n; } barrier();"),
        ("64", "out[0] = min(subgroup_size, 1) * n; grid_barrier(); assert(out[0] == 7, \"it ran\");"),
    ] {
        assert_eq!(run(&enough, size, body).unwrap(), 7, "{body}");
        let error = run(&too_few, size, body).unwrap_err();
        assert!(matches!(error, Error::Compile(CompileError::Unsupported { .. })), "{error}");
    }
    let error = run(&too_few, "64", "out[0] = subgroup_size;").unwrap_err();
    assert!(error.message().contains(&format!("subgroups of {lanes} lanes")), "{error}");
    let failed = run(&enough, "64", "assert(subgroup_max(n) == 8, \"no\");");
    assert!(matches!(failed, Err(Error::Assertion { .. })), "{failed:?}");
    assert_eq!(run(&too_few, "64", "out[0] = n;").unwrap(), 7);
}
