//! Work on several threads, and its progress.

use std::num::NonZeroUsize;
use std::thread;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use rayon::ThreadPoolBuilder;
use rayon::prelude::*;

/// naga and drivers' compilers recurse over the text that they are given.
const STACK_BYTES: usize = 64 << 20;

/// Starts threads on which a backend may be called.
pub(crate) fn roomy_thread() -> thread::Builder {
    thread::Builder::new().stack_size(STACK_BYTES)
}

/// Maps `items` on `jobs` threads, by default one for each core, and keeps their order.
pub fn in_parallel<T: Sync, R: Send>(
    items: &[T],
    jobs: Option<NonZeroUsize>,
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let threads = jobs.or_else(|| thread::available_parallelism().ok()).map_or(1, usize::from);
    let pool = ThreadPoolBuilder::new().num_threads(threads.min(items.len()).max(1)).stack_size(STACK_BYTES);
    // Where the system allows no more threads, the caller's does the work.
    let Ok(pool) = pool.build() else { return items.iter().map(work).collect() };
    // A bridge hands the items out one by one, in order, so a fuzzer that stops early has tried the first seeds.
    let numbered = items.iter().enumerate().par_bridge().map(|(at, item)| (at, work(item)));
    let mut results: Vec<(usize, R)> = pool.install(|| numbered.collect());
    results.sort_unstable_by_key(|&(at, _)| at);
    results.into_iter().map(|(_, result)| result).collect()
}

/// A bar on standard error, which shows only on a terminal and is cleared when dropped.
pub fn progress_bar(length: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed} {wide_msg}");
    ProgressBar::new(length)
        .with_style(style.expect("the template is valid"))
        .with_finish(ProgressFinish::AndClear)
}
