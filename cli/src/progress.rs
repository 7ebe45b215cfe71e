//! Progress on standard error. It is drawn only on a terminal, and leaves no trace.

use std::io::Read;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use indicatif::{HumanCount, ProgressBar, ProgressStyle};
use twinlane::Backend;

/// Work that ends sooner shows nothing.
const INTERVAL: Duration = Duration::from_millis(200);

/// Runs `read`, and shows how much of the file it has taken.
pub fn reading<T>(file: impl Read, length: Option<u64>, read: impl FnOnce(&mut dyn Read) -> T) -> T {
    let template = match length {
        Some(_) => "reading {wide_bar} {bytes} of {total_bytes}, {eta} left",
        None => "reading {spinner} {bytes} in {elapsed}",
    };
    let counter = ProgressBar::hidden();
    let update = |bar: &ProgressBar| bar.set_position(counter.position());
    show(ProgressBar::new(length.unwrap_or(0)), template, update, || read(&mut counter.wrap_read(file)))
}

/// Runs `solve`, and shows the launches so far. No one knows beforehand how many it will take.
pub fn solving<T>(backend: &dyn Backend, solve: impl FnOnce() -> T) -> T {
    let update =
        |bar: &ProgressBar| bar.set_message(HumanCount(backend.telemetry_snapshot().launches).to_string());
    show(ProgressBar::no_length(), "solving {spinner} {elapsed}, launches: {msg}", update, solve)
}

/// Runs `tune`, which calls what it is given after each trial, with the number of them in all.
pub fn trying<T>(tune: impl FnOnce(&dyn Fn(usize)) -> T) -> T {
    let counter = ProgressBar::hidden();
    let update = |bar: &ProgressBar| {
        counter.length().into_iter().for_each(|length| bar.set_length(length));
        bar.set_position(counter.position());
    };
    let advance = |total: usize| {
        counter.set_length(total as u64);
        counter.inc(1);
    };
    show(ProgressBar::no_length(), "tuning {wide_bar} {pos} of {len}, {eta} left", update, || tune(&advance))
}

fn show<T>(
    bar: ProgressBar,
    template: &str,
    update: impl Fn(&ProgressBar) + Sync,
    work: impl FnOnce() -> T,
) -> T {
    if bar.is_hidden() {
        return work();
    }
    let bar = bar.with_style(ProgressStyle::with_template(template).expect("the templates are valid"));
    let (bar, update) = (&bar, &update);
    thread::scope(|scope| {
        // Dropping the sender ends the drawing, also if the work panics.
        let (_working, done) = mpsc::channel::<()>();
        scope.spawn(move || {
            while done.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                update(bar);
                bar.tick();
            }
            bar.finish_and_clear();
        });
        work()
    })
}
