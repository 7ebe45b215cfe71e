//! Finds out which of the device's float operations are IEEE 754, once, when code first asks.
//!
//! A probe is one submission outside the executor, so it touches no pool, thread or counter. If it fails in any
//! way, its facts are false, and the code is right and slow.

use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use twinlane_lower::{FloatFacts, Probe};
use wgpu::{BindGroupEntry, BufferUsages, PollError, PollType, SubmissionIndex};

use super::basics::{USAGE, buffer};
use super::device::WgpuDevice;
use super::faults::describe;
use super::readback::Readback;
use crate::host::lock;

/// How long compiling waits for a probe, which may be queued behind work of any length.
const PATIENCE: Duration = Duration::from_millis(50);

pub struct Probes {
    allowed: FloatFacts,
    /// Lets a test act out a worse device.
    pub edit: Box<dyn Fn(&str) -> String + Send + Sync>,
    runs: [OnceLock<Option<Run>>; 2],
}

struct Run {
    index: SubmissionIndex,
    words: Mutex<Readback>,
    verdict: OnceLock<FloatFacts>,
}

impl Probes {
    pub fn new(allowed: FloatFacts) -> Self {
        Self { allowed, edit: Box::new(str::to_owned), runs: Default::default() }
    }
}

impl WgpuDevice {
    /// Submits the probes that decide these facts, but for those that have been.
    pub fn start_probes(&self, wanted: FloatFacts) {
        self.runs(wanted).for_each(drop);
    }

    /// Whether one has been submitted, and has not ended.
    pub fn is_probing(&self) -> bool {
        let mut runs = self.probes.runs.iter().filter_map(|run| run.get()?.as_ref());
        runs.any(|run| run.verdict.get().is_none() && self.outlasts(run, Duration::ZERO))
    }

    fn outlasts(&self, run: &Run, time: Duration) -> bool {
        let poll = || Ok(self.gpu.device.poll(run.wait(Some(time))));
        matches!(self.gpu.guard("polling the device", poll), Ok(Err(PollError::Timeout)))
    }

    /// Those of these facts that hold. It waits for their probes.
    pub fn facts(&self, wanted: FloatFacts) -> FloatFacts {
        let verdict = |(probe, run): (Probe, &Run)| {
            let read = || self.gpu.guard("reading the probe", || run.read(&self.gpu.device));
            *run.verdict.get_or_init(|| probe.verdict(read().unwrap_or(0)))
        };
        let found: FloatFacts = self.runs(wanted).map(verdict).flat_map(FloatFacts::iter).collect();
        found.within(wanted).within(self.probes.allowed)
    }

    fn runs(&self, wanted: FloatFacts) -> impl Iterator<Item = (Probe, &Run)> {
        let Probes { allowed, runs, .. } = &self.probes;
        let probes = Probe::deciding(wanted.within(*allowed)).filter(|it| allowed.contains(it.rounding()));
        probes.filter_map(move |probe| {
            let start = || {
                let run = self.gpu.guard("running the probe", || self.submit_probe(probe));
                run.ok().inspect(|run| _ = self.outlasts(run, PATIENCE))
            };
            Some((probe, runs[probe as usize].get_or_init(start).as_ref()?))
        })
    }

    fn submit_probe(&self, probe: Probe) -> Result<Run, String> {
        let device = &self.gpu.device;
        let source = wgpu::ShaderSource::Wgsl((self.probes.edit)(twinlane_codegen_wgsl::probe(probe)).into());
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some("probe"),
            layout: None,
            module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        let buffers = [buffer(device, Probe::BYTES.into(), USAGE), buffer(device, 16, BufferUsages::UNIFORM)];
        let entry =
            |binding| BindGroupEntry { binding, resource: buffers[binding as usize].as_entire_binding() };
        let bind_group = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &[0, 1].map(entry),
        });

        // As for a batch: it may come neither between the parts of one, nor between its uploads and its commands.
        let _tally = self.proof.tally.as_ref().map(lock);
        let mut encoder = device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &bind_group, &[]);
        pass.dispatch_workgroups(Probe::WORKGROUPS, 1, 1);
        drop(pass);
        let mut words = Readback::new(device, Probe::BYTES.into());
        encoder.copy_buffer_to_buffer(&buffers[0], 0, &words.buffer, 0, None);
        words.map_after(&encoder);
        let _turn = lock(&self.turn);
        let index = self.gpu.queue.submit([encoder.finish()]).ok_or("the queue refused it")?;
        Ok(Run { index, words: Mutex::new(words), verdict: OnceLock::new() })
    }
}

impl Run {
    fn wait(&self, timeout: Option<Duration>) -> PollType {
        PollType::Wait { submission_index: Some(self.index.clone()), timeout }
    }

    /// The bits that all of its words have. An invocation that did not run has left none.
    fn read(&self, device: &wgpu::Device) -> Result<u32, String> {
        device.poll(self.wait(None)).map_err(|error| describe(&error))?;
        let view = lock(&self.words).view(device)?;
        Ok(view.as_chunks().0.iter().fold(u32::MAX, |common, &word| common & u32::from_le_bytes(word)))
    }
}
