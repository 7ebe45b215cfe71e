//! How long a kernel takes on a device.

use std::fmt;
use std::time::{Duration, Instant};

use twinlane_ir::Program;
use twinlane_runtime::{Backend, BackendExt, DispatchConfig, Error, Sequence, Step};

const LEAST_RUNS: usize = 3;
const MOST_RUNS: usize = 10_000;

/// The times of many runs of a kernel, with its data on the device.
#[derive(Clone, Debug)]
pub struct Timing {
    /// Ascending.
    samples: Vec<Duration>,
    bytes: u64,
    is_by_device: bool,
}

impl Timing {
    /// The time that half of the runs beat.
    pub fn median(&self) -> Duration {
        self.percentile(50)
    }

    /// The time that so many of a hundred runs beat: 0 gives the least, and 100 the greatest.
    pub fn percentile(&self, percent: u8) -> Duration {
        self.samples[((self.samples.len() - 1) * usize::from(percent.min(100)) + 50) / 100]
    }

    /// How many runs were timed.
    pub fn runs(&self) -> usize {
        self.samples.len()
    }

    /// The size of the kernel's buffers, with each `read_write` one twice.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Those bytes over the median time.
    pub fn bytes_per_second(&self) -> f64 {
        self.bytes as f64 / self.median().max(Duration::from_nanos(1)).as_secs_f64()
    }

    /// False if the device has no clock, so that the times are the host's, and include submitting and waiting.
    pub fn is_by_device(&self) -> bool {
        self.is_by_device
    }
}

impl fmt::Display for Timing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [low, median, high] = [10, 50, 90].map(|percent| self.percentile(percent));
        write!(f, "{median:.2?} ({low:.2?} to {high:.2?}), {:.3} GB/s", self.bytes_per_second() / 1e9)
    }
}

/// Runs a kernel again and again for about `time`, and at least three times, after it has warmed up.
///
/// Each run starts from the same inputs, which are as for [`Backend::dispatch_borrowed`]. A run's time has its
/// launches and any zeroing of outputs, and no compiling or copying. Lines that it prints are dropped.
///
/// # Errors
/// As for a dispatch, or if the backend has no resident buffers.
pub fn measure(
    backend: &dyn Backend,
    program: &Program,
    inputs: &[&[u8]],
    config: &DispatchConfig,
    time: Duration,
) -> Result<Timing, Error> {
    run_and_measure(backend, program, inputs, config, time).map(|(_, timing)| timing)
}

/// Also gives the results.
pub(crate) fn run_and_measure(
    backend: &dyn Backend,
    program: &Program,
    inputs: &[&[u8]],
    config: &DispatchConfig,
    time: Duration,
) -> Result<(Vec<Vec<u8>>, Timing), Error> {
    let drop_printed = || _ = backend.take_printed();
    let results = backend.dispatch_borrowed(program, inputs, config).inspect_err(|_| drop_printed())?;
    let (mut inputs, mut sizes) = (inputs.iter(), results.iter().map(Vec::len));
    let (mut buffers, mut restoring, mut bytes) = (Vec::new(), Vec::new(), 0);
    for access in program.buffers.iter().map(|buffer| buffer.access()) {
        let input = access.is_input().then(|| inputs.next()).flatten();
        let size = access.is_writable().then(|| sizes.next()).flatten();
        bytes += (input.map_or(0, |input| input.len()) + size.unwrap_or(0)) as u64;
        buffers.push(match (input, size) {
            (Some(input), None) => backend.upload(input)?,
            (None, _) => backend.allocate(size.unwrap_or(0))?,
            (Some(input), Some(size)) => {
                let working = backend.allocate(size)?;
                restoring.push(Step::copy(&backend.upload(input)?, &working));
                working
            }
        });
    }
    let restore = (!restoring.is_empty()).then(|| backend.prepare(&Sequence::new().steps(restoring)));
    let mut restore = restore.transpose()?;
    let step = Step::launch(program, &buffers).with_config(config.clone());
    let mut launch = backend.prepare(&Sequence::new().step(step).with_timing(true))?;

    let (mut samples, mut is_by_device, start) = (Vec::new(), true, Instant::now());
    while samples.len() <= LEAST_RUNS || (samples.len() < MOST_RUNS && start.elapsed() < time) {
        restore.as_mut().map(|restore| restore.run()).transpose()?;
        let before = Instant::now();
        let outcome = launch.run();
        let on_host = before.elapsed();
        drop_printed();
        let on_device = outcome?.device_time();
        is_by_device &= on_device.is_some();
        samples.push((on_device.unwrap_or_default(), on_host));
    }
    // Caches fill and clocks rise in the first runs.
    let warm = samples.iter().skip(samples.len().div_ceil(5));
    let mut samples = Vec::from_iter(warm.map(|&(device, host)| if is_by_device { device } else { host }));
    samples.sort_unstable();
    Ok((results, Timing { samples, bytes, is_by_device }))
}
