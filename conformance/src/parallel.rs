//! Work on several threads, and its progress.

use std::num::NonZeroUsize;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// naga and drivers' compilers recurse over the text that they are given.
const STACK_BYTES: usize = 64 << 20;

/// Starts threads on which a backend may be called.
pub(crate) fn roomy_thread() -> thread::Builder {
    thread::Builder::new().stack_size(STACK_BYTES)
}

/// Maps `items` on `jobs` threads, by default one for each core, and keeps their order.
pub fn in_parallel<T: Sync, R: Send + Sync>(
    items: &[T],
    jobs: Option<NonZeroUsize>,
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let results: Vec<OnceLock<R>> = items.iter().map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    let worker = || {
        let claims = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        for index in claims.take_while(|&index| index < items.len()) {
            results[index].get_or_init(|| work(&items[index]));
        }
    };
    let threads = jobs.or_else(|| thread::available_parallelism().ok()).map_or(1, usize::from);
    thread::scope(|scope| {
        for _ in 0..threads.min(items.len()) {
            if roomy_thread().spawn_scoped(scope, worker).is_err() {
                worker();
            }
        }
    });
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}

/// A bar on standard error, which shows only on a terminal and is cleared when dropped.
pub fn progress_bar(length: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed} {wide_msg}");
    ProgressBar::new(length)
        .with_style(style.expect("the template is valid"))
        .with_finish(ProgressFinish::AndClear)
}
