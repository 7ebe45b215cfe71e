//! Encodes as much of a batch as one submission may hold.

use wgpu::{BindGroup, Buffer, CommandBuffer, CommandEncoder, ComputePass, ComputePassTimestampWrites};

use super::module::Module;
use super::proof::{Encoded, Proof};
use super::readback::Stopwatch;
use super::staging::Staging;
use super::tally::Tally;
use crate::executor::{Command, Download, Grid};

/// wgpu makes two command buffers of each pass, and one of the copies before it. On Metal it loses the
/// device at 4,096 that are not yet submitted, the user's own among them.
const MOST_PASSES: u32 = 256;

/// Launches that follow each other share a pass.
pub struct Encoder<'a> {
    pass: Option<ComputePass<'static>>,
    raw: CommandEncoder,
    /// Takes the commands of a command buffer that is aborted, and is never submitted.
    aborted: Option<CommandEncoder>,
    device: &'a wgpu::Device,
    proof: &'a Proof,
    /// Only Metal has one.
    tally: Option<&'a Tally>,
    passes: u32,
    runs_of_copies: u32,
    is_copying: bool,
}

impl<'a> Encoder<'a> {
    pub fn new(device: &'a wgpu::Device, proof: &'a Proof, tally: Option<&'a Tally>) -> Self {
        let (pass, raw, aborted) = (None, device.create_command_encoder(&Default::default()), None);
        Self { pass, raw, aborted, device, proof, tally, passes: 0, runs_of_copies: 0, is_copying: false }
    }

    pub fn has_room(&self) -> bool {
        self.tally.is_none() || self.passes < MOST_PASSES
    }

    pub fn command(&mut self, command: &Command, bind_group: Option<&BindGroup>) {
        match command {
            Command::Launch(launch) => {
                let pass = self.pass.take().unwrap_or_else(|| self.begin_pass(None));
                let pass = self.pass.insert(pass);
                let pipelines = launch.module::<Module>().pipelines.get().expect("`submit` has made them");
                pass.set_pipeline(&pipelines[launch.entry]);
                pass.set_bind_group(0, bind_group, &[]);
                match &launch.grid {
                    &Grid::Direct([x, y, z]) => pass.dispatch_workgroups(x, y, z),
                    Grid::Indirect { words, .. } => {
                        pass.dispatch_workgroups_indirect(words.memory(), words.offset() as u64)
                    }
                }
            }
            Command::Zero(span) => {
                self.copying().clear_buffer(span.memory(), span.offset() as u64, Some(span.len() as u64))
            }
            Command::Copy { from, to } => copy(self.copying(), from, to.memory(), to.offset()),
        }
    }

    /// By a pass of its own, since stamps outside passes are a rarer feature. Metal stamps no empty pass,
    /// but there the pass has its mark.
    pub fn timestamp(&mut self, writes: ComputePassTimestampWrites<'_>) {
        self.end_pass();
        self.pass = Some(self.begin_pass(Some(writes)));
        self.end_pass();
    }

    /// Has every mark so far counted, also that of the uploads which go with this submission.
    pub fn end_commands(&mut self, has_uploads: bool) {
        let has_uploads = has_uploads || self.tally.is_some_and(|tally| tally.is_upload_marked);
        if self.tally.is_some() && (self.is_copying || (has_uploads && self.passes == 0)) {
            self.pass = Some(self.begin_pass(None));
        }
        self.end_pass();
    }

    /// A batch's last commands: they fill each staging, sign it and have it mapped.
    pub fn bring_back(
        &mut self,
        stagings: [(&[Download], Option<&mut Staging>); 2],
        stopwatch: Option<&mut Stopwatch>,
    ) {
        if let Some(stopwatch) = stopwatch {
            stopwatch.download(&mut self.raw);
        }
        let Self { proof, tally, .. } = *self;
        self.copying();
        for (downloads, staging) in stagings {
            let Some(Staging { readback, receipt }) = staging else { continue };
            for download in downloads {
                copy(self.current(), &download.from, &readback.buffer, download.staged_at);
            }
            if let Some(old) = *receipt {
                proof.sign(self.current(), &readback.buffer, old, tally);
            }
            readback.map_after(&self.raw);
        }
    }

    /// Gives the commands, and the number of marks in them.
    pub fn finish(self) -> (CommandBuffer, u32) {
        (self.raw.finish(), self.passes + self.runs_of_copies)
    }

    fn begin_pass(&mut self, stamps: Option<ComputePassTimestampWrites<'_>>) -> ComputePass<'static> {
        if std::mem::take(&mut self.is_copying)
            && let Some(tally) = self.tally
        {
            tally.mark_copies(self.current());
            self.runs_of_copies += 1;
        }
        self.passes += 1;
        let descriptor = wgpu::ComputePassDescriptor { label: None, timestamp_writes: stamps };
        self.next(Encoded::Pass).begin_compute_pass(&descriptor).forget_lifetime()
    }

    fn end_pass(&mut self) {
        if let Some(mut pass) = self.pass.take()
            && let Some(tally) = self.tally
        {
            tally.mark_pass(&mut pass);
        }
    }

    fn copying(&mut self) -> &mut CommandEncoder {
        self.end_pass();
        if std::mem::replace(&mut self.is_copying, true) {
            self.current()
        } else {
            self.next(Encoded::Copies)
        }
    }

    /// Starts a command buffer.
    fn next(&mut self, it: Encoded) -> &mut CommandEncoder {
        self.aborted =
            (self.proof.is_aborted)(it).then(|| self.device.create_command_encoder(&Default::default()));
        self.current()
    }

    fn current(&mut self) -> &mut CommandEncoder {
        self.aborted.as_mut().unwrap_or(&mut self.raw)
    }
}

fn copy(encoder: &mut CommandEncoder, from: &crate::Buffer, to: &Buffer, offset: usize) {
    encoder.copy_buffer_to_buffer(from.memory(), from.offset() as u64, to, offset as u64, from.len() as u64);
}
