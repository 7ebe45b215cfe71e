//! Runs a sequence just as it is defined: step by step, with the host looking at flags and grids.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use twinlane_lower::host::HostAction;
use twinlane_lower::{Action, Plan, TileProduct};

use super::interface::{Device, Span, read};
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
        let mut cache = Cache::new(device.capabilities(), Arc::default());
        cache.verify = |program, config, device| D::analyse(|| Kernel::new(program, config, device));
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
    /// The kernel's code for this grid, which is compiled now if none so far serves.
    fn code(&self, kernel: &Kernel, grid: [u32; 3]) -> Result<Arc<D::Code>> {
        let [usual, for_any_grid] = &mut *lock(kernel.code::<Mutex<[Option<Arc<D::Code>>; 2]>>());
        let keep = |kept: &mut Option<Arc<D::Code>>, compile: fn(&D, &Kernel) -> Result<D::Code>| {
            if let Some(code) = kept {
                return Ok(Arc::clone(code));
            }
            let code = Arc::new(compile(&self.device, kernel)?);
            self.counters.record(|count| count.compilations += 1);
            Ok(Arc::clone(kept.insert(code)))
        };
        let code = keep(usual, D::compile)?;
        let serves = D::plan(&code).is_none_or(|(_, procedure)| procedure.serves(grid));
        if serves { Ok(code) } else { keep(for_any_grid, D::compile_for_any_grid) }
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

    /// The code for a dispatch, whose launches it counts.
    fn launching(&self, dispatch: &Dispatch) -> Result<Arc<D::Code>> {
        let code = self.code(&dispatch.kernel, dispatch.grid())?;
        let planned = |plan: &Plan| plan.actions.iter().filter(|it| matches!(it, Action::Launch(_))).count();
        let launches =
            D::plan(&code).map_or(dispatch.kernel.verified.phases.len(), |(plan, _)| planned(plan));
        if dispatch.binding.has_invocations() {
            self.counters.record(|count| count.launches += launches as u64);
        }
        Ok(code)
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
        let spans = Vec::from_iter(buffers.iter().map(span));
        self.device.launch(&*self.launching(&dispatch)?, &dispatch, &spans)
    }

    fn fill(&self, reads: &[Buffer], into: &mut Destinations<'_>) -> Result<()> {
        self.device.read_each(&Vec::from_iter(reads.iter().map(span)), into)?;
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

    fn compile(&self, kernel: &Kernel, grid: [u32; 3]) -> Result<()> {
        self.code(kernel, grid).map(drop)
    }

    fn tile_products(&self, kernel: &Kernel) -> Result<Vec<TileProduct>> {
        Ok(D::plan(&*self.code(kernel, [1; 3])?).map_or(Vec::new(), |(plan, _)| plan.tile_products.clone()))
    }

    fn take_printed(&self) -> Result<Printed> {
        self.device.take_printed()
    }

    fn allocate(&self, bytes: usize) -> Result<Buffer> {
        Ok(Buffer::new(self.device.allocate(bytes)?, bytes, &self.counters, None))
    }

    fn dispatch(&self, it: Dispatch, inputs: &[&[u8]], outputs: &mut Vec<Vec<u8>>) -> Result<()> {
        let code = self.launching(&it)?;
        self.batch(it.is_timed, || self.device.dispatch(&code, &it, inputs, outputs))?;
        let bytes = outputs.iter().map(|output| output.len() as u64).sum::<u64>();
        self.counters.record(|count| count.transient_allocation_bytes_requested += bytes);
        Ok(())
    }

    fn script(&self, work: &Work) -> Result<()> {
        // A grid from the device is seldom its upper bound.
        let grid = |call: &Call| if call.grid_source.is_some() { [1; 3] } else { call.dispatch.grid() };
        work.calls.iter().try_for_each(|call| self.compile(&call.dispatch.kernel, grid(call)))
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
