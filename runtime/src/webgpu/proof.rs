//! Proves that a batch ran to its end, since wgpu reports one that the system aborted as done.
//!
//! A batch's last command copies back a serial number. That is enough where a fault ends the
//! device. On Metal, the uploads, each pass and each run of copies are command buffers of their own, and
//! one may be aborted while the next runs. So there each ends by leaving a mark in a [`Tally`]. The count of
//! marks is never reset, so a batch also shows what was lost of earlier ones, for which no one may be waiting.

use wgpu::util::{BufferInitDescriptor, DeviceExt};
use wgpu::{BindGroup, Buffer, BufferSize, BufferUsages, CommandEncoder, ComputePass, ComputePipeline};

use super::device::{USAGE, buffer};

const SERIALS: u32 = 1024;
const WORD: u64 = 4;

/// A copy can't add, so it sets a word, which the end of the next pass counts.
const COUNT_MARKS: &str = "
    struct Tally { marks: u32, copied: u32, uploaded: u32 }
    @group(0) @binding(0) var<storage, read_write> tally: Tally;
    @compute @workgroup_size(1)
    fn count_marks() { tally = Tally(tally.marks + tally.copied + tally.uploaded + 1u, 0u, 0u); }";
const COPIED_AT: u64 = WORD;
const UPLOADED_AT: u64 = 2 * WORD;

/// It follows the order of the queue, so only the holder of the turn has it.
pub struct Proof {
    /// The numbers from 1 on. To copy one costs far less than to upload it.
    serials: Buffer,
    last_serial: u32,
    tally: Option<Tally>,
}

struct Tally {
    words: Buffer,
    count_marks: ComputePipeline,
    bind_group: BindGroup,
    /// What the count comes to, once all that has been submitted has run.
    submitted: u32,
    /// Whether uploads have left a mark that no submitted pass counts yet.
    is_upload_marked: bool,
}

/// What a batch leaves in the last bytes of a buffer if it runs whole: its serial number, and the count of marks.
#[derive(Clone, Copy, Default)]
pub struct Receipt([u32; 2]);

impl Proof {
    /// `has_marks` is for a device that goes on after it has aborted a command buffer.
    pub fn new(device: &wgpu::Device, has_marks: bool) -> Self {
        let numbers: Vec<u8> = (1..=SERIALS).flat_map(u32::to_le_bytes).collect();
        let descriptor =
            BufferInitDescriptor { label: None, contents: &numbers, usage: BufferUsages::COPY_SRC };
        let tally = has_marks.then(|| Tally::new(device));
        Self { serials: device.create_buffer_init(&descriptor), last_serial: 0, tally }
    }

    /// Whether each command buffer leaves a mark. If not, the methods that leave them do nothing.
    pub fn has_marks(&self) -> bool {
        self.tally.is_some()
    }

    /// Whether a batch that failed has left the mark of its uploads behind.
    pub fn is_upload_marked(&self) -> bool {
        self.tally.as_ref().is_some_and(|tally| tally.is_upload_marked)
    }

    pub fn mark_uploads(&mut self, queue: &wgpu::Queue) -> Result<(), String> {
        let (Some(tally), Some(size)) = (&mut self.tally, BufferSize::new(WORD)) else { return Ok(()) };
        let view = queue.write_buffer_with(&tally.words, UPLOADED_AT, size);
        view.ok_or("an upload could not be staged")?.copy_from_slice(&1u32.to_le_bytes());
        tally.is_upload_marked = true;
        Ok(())
    }

    #[cfg(test)]
    pub fn lose_mark_of_uploads(&self, queue: &wgpu::Queue) {
        self.tally.iter().for_each(|tally| queue.write_buffer(&tally.words, UPLOADED_AT, &[0; 4]));
    }

    pub fn mark_copies(&self, encoder: &mut CommandEncoder) {
        if let Some(tally) = &self.tally {
            encoder.copy_buffer_to_buffer(&self.serials, 0, &tally.words, COPIED_AT, WORD);
        }
    }

    pub fn mark_pass(&self, pass: &mut ComputePass<'_>) {
        if let Some(tally) = &self.tally {
            pass.set_pipeline(&tally.count_marks);
            pass.set_bind_group(0, &tally.bind_group, &[]);
            pass.dispatch_workgroups(1, 1, 1);
        }
    }

    /// Notes that the queue has taken commands with so many marks, which also count that of the uploads.
    pub fn note_submitted(&mut self, marks: u32) {
        if let Some(tally) = &mut self.tally {
            let uploads = u32::from(std::mem::take(&mut tally.is_upload_marked));
            tally.submitted = tally.submitted.wrapping_add(marks + uploads);
        }
    }

    /// A batch's last commands. `old` is the receipt that `to` holds now.
    pub fn sign(&mut self, encoder: &mut CommandEncoder, to: &Buffer, old: Receipt) {
        self.last_serial = self.last_serial % SERIALS + 1;
        if self.last_serial == old.0[0] {
            self.last_serial = self.last_serial % SERIALS + 1;
        }
        let at = to.size() - Receipt::BYTES;
        if let Some(tally) = &self.tally {
            encoder.copy_buffer_to_buffer(&tally.words, 0, to, at + WORD, WORD);
        }
        encoder.copy_buffer_to_buffer(&self.serials, u64::from(self.last_serial - 1) * WORD, to, at, WORD);
    }

    /// That of the batch that was last signed, once it has been submitted.
    pub fn receipt(&self) -> Receipt {
        Receipt([self.last_serial, self.tally.as_ref().map_or(0, |tally| tally.submitted)])
    }
}

impl Tally {
    fn new(device: &wgpu::Device) -> Self {
        let source = wgpu::ShaderSource::Wgsl(COUNT_MARKS.into());
        let count_marks = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        let words = buffer(device, 3 * WORD, USAGE);
        let bind_group = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &count_marks.get_bind_group_layout(0),
            entries: &[wgpu::BindGroupEntry { binding: 0, resource: words.as_entire_binding() }],
        });
        Self { words, count_marks, bind_group, submitted: 0, is_upload_marked: false }
    }
}

impl Receipt {
    pub const BYTES: u64 = 2 * WORD;

    pub fn is_at_end_of(self, bytes: &[u8]) -> bool {
        bytes.ends_with(self.0.map(u32::to_le_bytes).as_flattened())
    }
}
