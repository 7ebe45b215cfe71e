//! Memory over a long run, and running out of it. Each test has a process to itself.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::RefCell;
use std::env;
use std::process::{Command, Stdio};
use std::sync::atomic::AtomicIsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::threads::Mix;
use crate::{SCRAMBLE, kernel, once_on_every_backend};

static LIVE_BYTES: AtomicIsize = AtomicIsize::new(0);

#[global_allocator]
static ALLOCATOR: Counting = Counting;

struct Counting;

fn count(block: *mut u8, layout: Layout) -> *mut u8 {
    if !block.is_null() {
        LIVE_BYTES.fetch_add(layout.size().cast_signed(), Relaxed);
    }
    block
}

// SAFETY: every call goes to the system's allocator as it came.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller has the same duties to us.
        count(unsafe { System.alloc(layout) }, layout)
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller has the same duties to us.
        count(unsafe { System.alloc_zeroed(layout) }, layout)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        LIVE_BYTES.fetch_sub(layout.size().cast_signed(), Relaxed);
        // SAFETY: the block came from `System`, with this layout.
        unsafe { System.dealloc(block, layout) }
    }
}

/// Has a new process run the test of this name, and nothing else. There, it runs `test`.
pub fn alone(name: &str, test: impl FnOnce()) {
    const MARK: &str = "TWINLANE_TEST_IS_ALONE";
    if env::var_os(MARK).is_some() {
        return test();
    }
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", name]).env(MARK, "1").stderr(Stdio::inherit());
    // With no memory left, printing a backtrace can hang.
    command.env("RUST_BACKTRACE", "0");
    let output = command.output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && printed.contains(" 1 passed"), "{}\n{printed}", output.status);
}

#[test]
fn memory_is_flat_over_100_000_dispatches() {
    alone("memory::memory_is_flat_over_100_000_dispatches", || {
        let leaks = RefCell::new(Vec::new());
        once_on_every_backend(|backend, config| {
            let pipeline = backend.compile_native(&kernel(SCRAMBLE), config).unwrap();
            let mut mix = Mix::new(backend, &pipeline);
            let mut live_after = |turns: std::ops::Range<u32>| {
                turns.for_each(|turn| mix.dispatch(turn));
                let count = backend.telemetry_snapshot();
                (LIVE_BYTES.load(Relaxed), count.allocations - count.frees, count.compilations)
            };
            let (bytes, buffers, compilations) = live_after(0..2000);
            let after = live_after(2000..102_000);
            // One kind of dispatch that leaked 8 bytes a time would leak 100,000.
            if after.0 - bytes >= 64 << 10 {
                leaks.borrow_mut().push(format!(
                    "on {}, {bytes} live bytes grew to {}",
                    backend.name(),
                    after.0
                ));
            }
            // How far dropped work overlaps the next decides how many the pools hold.
            assert!(after.1 <= buffers + 8, "{buffers} live buffers grew to {}", after.1);
            assert_eq!(after.2, compilations);
        });
        assert_eq!(leaks.into_inner(), [""; 0]);
    });
}

/// One of the sizes in this process's status.
#[cfg(target_os = "linux")]
pub fn kibibytes(name: &str) -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let size = status.lines().find_map(|line| line.strip_prefix(name)?.strip_suffix("kB")).unwrap();
    size[1..].trim().parse().unwrap()
}

/// Runs `work` while this process may map only `room` more bytes.
#[cfg(target_os = "linux")]
pub fn with_room<T>(room: usize, work: impl FnOnce() -> T) -> T {
    let mapped = kibibytes("VmSize") << 10;
    let mut usual = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the pointer is to a live `rlimit`.
    assert_eq!(unsafe { libc::getrlimit(libc::RLIMIT_AS, &raw mut usual) }, 0);
    let set = |limit: libc::rlimit| {
        // SAFETY: as above.
        assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_AS, &raw const limit) }, 0);
    };
    set(libc::rlimit { rlim_cur: (mapped + room) as libc::rlim_t, ..usual });
    let result = work();
    set(usual);
    result
}

#[cfg(target_os = "linux")]
mod exhaustion {
    use std::io::{Write, stderr};

    use twinlane::Error;
    use twinlane::prelude::*;

    use super::*;
    use crate::{contents, pattern};

    const BLOCK: usize = 120 << 20;

    /// Whether its buffers are in this process's own memory, which is all that a test may use up.
    /// So are lavapipe's, but it does not report a mapping that fails.
    fn can_run_out(backend: &dyn Backend) -> bool {
        let device = backend.capabilities().device.to_lowercase();
        ["reference", "cpu", "ptx-sim"].contains(&backend.name())
            || ["swiftshader", "simulator"].iter().any(|word| device.contains(word))
    }

    #[test]
    fn running_out_is_a_typed_error_after_which_the_backend_works() {
        alone("memory::exhaustion::running_out_is_a_typed_error_after_which_the_backend_works", || {
            let vast =
                kernel("kernel vast(out: output u8[n], n: u32) workgroup(1) threads(1) { out[0] = 1; }");
            once_on_every_backend(|backend, config| {
                if !can_run_out(backend) {
                    let device = backend.capabilities().device;
                    // The runner captures `eprintln!`, but not a write to the handle.
                    return writeln!(stderr(), "skipped: using up the memory of {device}").unwrap();
                }
                let pipeline = backend.compile_native(&kernel(SCRAMBLE), config).unwrap();
                let (mut mix, kept) = (Mix::new(backend, &pipeline), backend.upload(&pattern(9)).unwrap());
                let dispatch =
                    |n: usize| backend.dispatch(&vast, &[], &config.clone().with_param("n", n as u32));
                (0..8).for_each(|turn| mix.dispatch(turn));
                dispatch(4).unwrap();
                with_room(BLOCK * 5 / 2, || {
                    let (held, refused): (Vec<_>, _) =
                        (0..8).map(|_| backend.allocate(BLOCK)).partition(Result::is_ok);
                    assert!(!held.is_empty() && !refused.is_empty(), "{} of 8 were allocated", held.len());
                    for error in
                        refused.into_iter().map(Result::unwrap_err).chain([dispatch(BLOCK).unwrap_err()])
                    {
                        assert!(
                            matches!(&error, Error::OutOfMemory { message, .. } if !message.is_empty()),
                            "{error}"
                        );
                    }
                    drop(held);
                    (0..8).for_each(|turn| mix.dispatch(turn));
                    let again = backend.allocate(BLOCK).unwrap();
                    assert_eq!(contents(backend, &again.slice(BLOCK - 4..).unwrap()), [0]);
                });
                assert_eq!(contents(backend, &kept), pattern(9));
            });
        });
    }
}
