//! Runs a sequence just as it is defined: step by step, with the host looking at flags and grids.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use twinlane_lower::host::HostAction;

use super::interface::{Device, Span, read, read_all};
use crate::binding::check_device_grid;
use crate::cache::Cache;
use crate::engine::Engine;
use crate::host::lock;
use crate::runtime::Runtime;
use crate::sequence::{Call, Destinations, Task, Work};
use crate::telemetry::Counters;
use crate::{Buffer, Dispatch, Kernel, Outcome, Printed, Result};

/// The backend that a [`Device`] makes. Clones share the device, the caches and the telemetry.
pub struct DeviceBackend<D>(Runtime, PhantomData<D>);

impl<D: Device> DeviceBackend<D> {
    /// Makes a backend of a device.
    pub fn new(device: D) -> Self {
        let cache = Cache::new(device.capabilities(), Arc::default());
        let engine = Stepper { device, counters: Arc::clone(&cache.counters), turn: Arc::default() };
        Self(Runtime::new(engine, cache), PhantomData)
    }

    /// The device that it runs on.
    pub fn device(&self) -> &D {
        &self.0.engine::<Stepper<D>>().device
    }

    /// Goes on with another device, which takes the same memory and code. Clones keep the old one.
    pub(crate) fn set_device(&mut self, device: D) {
        let Stepper::<D> { counters, turn, .. } = self.0.engine();
        self.0.engine = Arc::new(Stepper { device, counters: Arc::clone(counters), turn: Arc::clone(turn) });
    }
}

impl<D> Clone for DeviceBackend<D> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<D> fmt::Debug for DeviceBackend<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

crate::forward_backend!([D: Device] DeviceBackend<D>, this => &this.0);

struct Stepper<D> {
    device: D,
    counters: Arc<Counters>,
    /// Held by the sequence that runs.
    turn: Arc<Mutex<()>>,
}

fn span<M: 'static>(buffer: &Buffer) -> Span<'_, M> {
    Span { memory: buffer.memory(), offset: buffer.offset(), bytes: buffer.len() }
}

impl<D: Device> Stepper<D> {
    fn code(&self, kernel: &Kernel) -> Result<Arc<D::Code>> {
        let mut kept = lock(kernel.code::<Mutex<Option<Arc<D::Code>>>>());
        if let Some(code) = &*kept {
            return Ok(Arc::clone(code));
        }
        let code = Arc::new(self.device.compile(kernel)?);
        self.counters.record(|count| count.compilations += 1);
        Ok(Arc::clone(kept.insert(code)))
    }

    /// Counts some work as a batch, and times it if asked to.
    fn batch(&self, is_timed: bool, work: impl FnOnce() -> Result<()>) -> Result<Option<Duration>> {
        let start = is_timed.then(Instant::now);
        let result = work();
        let time = start.map(|start| start.elapsed());
        self.counters.record(|count| {
            count.submissions += 1;
            count.waits += 1;
            count.device_time += time.unwrap_or_default();
        });
        result.map(|()| time)
    }

    fn count_launches(&self, dispatch: &Dispatch) {
        let phases = dispatch.kernel.verified.phases.len() as u64;
        self.counters
            .record(|count| count.launches += phases * u64::from(dispatch.binding.has_invocations()));
    }

    fn perform(&self, task: &Task, calls: &[Call], outcome: &mut Outcome) -> Result<()> {
        match task {
            HostAction::Launch(call) => self.launch(&calls[*call], outcome),
            HostAction::Zero(to) | HostAction::Copy { to, .. } if to.is_empty() => Ok(()),
            HostAction::Zero(buffer) => self.device.zero(span(&outcome.latest(buffer))),
            HostAction::Copy { from, to } => {
                self.device.copy(span(&outcome.latest(from)), span(&outcome.latest(to)))
            }
            HostAction::Repeat(rounds, body) => {
                let (mut ran, mut is_clear) = (0, false);
                while ran < rounds.limit && !is_clear {
                    outcome.names.swap(if ran == 0 { &[] } else { &rounds.swaps });
                    rounds.flag.iter().try_for_each(|flag| self.device.zero(span(&outcome.latest(flag))))?;
                    body.iter().try_for_each(|task| self.perform(task, calls, outcome))?;
                    if let Some(flag) = &rounds.flag {
                        is_clear = self.words(&outcome.latest(flag))?[0] == 0;
                    }
                    ran += 1;
                }
                outcome.count_run(rounds, ran, is_clear);
                Ok(())
            }
            HostAction::Check(never) | HostAction::Collective(never) => match *never {},
        }
    }

    /// The one or three words of a flag or a grid, and then ones.
    fn words(&self, buffer: &Buffer) -> Result<[u32; 3]> {
        let mut words = [1u32.to_le_bytes(); 3];
        let start = &mut words.as_flattened_mut()[..buffer.len()];
        read(&self.device, span(buffer), |bytes| start.copy_from_slice(bytes))?;
        Ok(words.map(u32::from_le_bytes))
    }

    fn launch(&self, call: &Call, outcome: &Outcome) -> Result<()> {
        let mut dispatch = Cow::Borrowed(&call.dispatch);
        if let Some(source) = &call.grid_source {
            let size = dispatch.kernel.program().workgroup_size;
            let [x, y, z] = self.words(&outcome.latest(&source.words))?;
            let asked = [if source.counts_threads { x.div_ceil(size[0]) } else { x }, y, z];
            let grid = [0, 1, 2].map(|axis| asked[axis].min(dispatch.grid()[axis]));
            check_device_grid(grid, size)?;
            dispatch.to_mut().binding.grid = if grid.contains(&0) { [0; 3] } else { grid };
        }
        let buffers: Vec<Buffer> = call.buffers.iter().map(|buffer| outcome.latest(buffer)).collect();
        self.count_launches(&dispatch);
        let spans = Vec::from_iter(buffers.iter().map(span));
        self.device.launch(&*self.code(&dispatch.kernel)?, &dispatch, &spans)
    }

    /// All but the last read are held back until that has come, so that a fault leaves `into` as it was.
    fn fill(&self, reads: &[Buffer], into: &mut Destinations<'_>) -> Result<()> {
        let Some(((last, others), (into_last, into))) = reads.split_last().zip(into.split_last_mut()) else {
            return Ok(());
        };
        let held =
            others.iter().map(|read| read_all(&self.device, span(read))).collect::<Result<Vec<_>, _>>()?;
        read(&self.device, span(last), |bytes| into_last.fill(bytes))?;
        into.iter_mut().zip(&held).for_each(|(into, bytes)| into.fill(bytes));
        self.counters.record(|count| {
            count.downloads += reads.iter().filter(|read| !read.is_empty()).count() as u64;
            count.download_bytes += reads.iter().map(|read| read.len() as u64).sum::<u64>();
        });
        Ok(())
    }
}

impl<D: Device> Engine for Stepper<D> {
    fn name(&self) -> &str {
        self.device.name()
    }

    fn compile(&self, kernel: &Kernel, _grid: [u32; 3]) -> Result<()> {
        self.code(kernel).map(drop)
    }

    fn take_printed(&self) -> Result<Printed> {
        self.device.take_printed()
    }

    fn allocate(&self, bytes: usize) -> Result<Buffer> {
        Ok(Buffer::new(self.device.allocate(bytes)?, bytes, &self.counters, None))
    }

    fn dispatch(&self, it: Dispatch, inputs: &[&[u8]], outputs: &mut Vec<Vec<u8>>) -> Result<()> {
        let code = self.code(&it.kernel)?;
        self.count_launches(&it);
        self.batch(it.is_timed, || self.device.dispatch(&code, &it, inputs, outputs))?;
        let bytes = outputs.iter().map(|output| output.len() as u64).sum::<u64>();
        self.counters.record(|count| count.transient_allocation_bytes_requested += bytes);
        Ok(())
    }

    fn script(&self, work: &Work) -> Result<()> {
        work.calls.iter().try_for_each(|call| self.code(&call.dispatch.kernel).map(drop))
    }

    fn run(&self, work: &Arc<Work>, uploads: &[&[u8]], into: &mut Destinations<'_>) -> Result<Outcome> {
        let _turn = lock(&self.turn);
        for (to, data) in work.uploads.iter().zip(uploads).filter(|(to, _)| !to.is_empty()) {
            self.device.write(span(to), data)?;
            self.counters.record(|count| {
                count.host_upload_operations += 1;
                count.host_upload_bytes += data.len() as u64;
            });
        }
        let mut outcome = work.start.clone();
        outcome.device_time = self.batch(work.is_timed, || {
            work.tasks.iter().try_for_each(|task| self.perform(task, &work.calls, &mut outcome))?;
            self.device.wait()
        })?;
        self.fill(&Vec::from_iter(work.reads.iter().map(|read| outcome.latest(read))), into)?;
        Ok(outcome)
    }
}
