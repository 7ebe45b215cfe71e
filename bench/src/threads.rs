//! What Linux says of the threads of a process.

use std::path::Path;
use std::time::{Duration, Instant};
use std::{fs, process, thread};

use crate::error::{Result, at};

/// This field of the status of each thread, with the thread's number.
fn field(process: u32, name: &str) -> Result<Vec<(u32, String)>> {
    let folder = format!("/proc/{process}/task");
    // A thread may end while it is read.
    let values = fs::read_dir(&folder).map_err(at(Path::new(&folder)))?.flatten().filter_map(|task| {
        let status = fs::read_to_string(task.path().join("status")).ok()?;
        let value = status.lines().find_map(|line| line.strip_prefix(name))?;
        Some((task.file_name().to_str()?.parse().ok()?, value.trim().into()))
    });
    Ok(values.collect())
}

/// Waits until no thread of another process runs. A pool's threads spin for a while after their work.
pub fn wait_until_asleep(process: u32) -> Result<()> {
    let start = Instant::now();
    while field(process, "State:")?.iter().any(|(_, state)| state.starts_with('R')) {
        if start.elapsed() > Duration::from_secs(10) {
            return Err("its threads never sleep".into());
        }
        thread::sleep(Duration::from_millis(1));
    }
    Ok(())
}

/// How often this process's threads, but for the first, have gone to sleep.
pub fn sleeps() -> Result<u64> {
    // Long enough for a thread that still spins to stop.
    thread::sleep(Duration::from_millis(50));
    let counts = field(process::id(), "voluntary_ctxt_switches:")?.into_iter();
    counts.filter(|(thread, _)| *thread != process::id()).map(|(_, count)| Ok(count.parse::<u64>()?)).sum()
}
