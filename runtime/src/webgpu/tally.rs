//! Counts the command buffers that have run, for Metal.
//!
//! There the uploads, each pass and each run of copies are command buffers of their own, and one may be aborted
//! while the next runs. So each ends by leaving a mark. The count of marks is never reset, so a batch also
//! shows what was lost of earlier ones, for which no one may be waiting.

use wgpu::{BindGroup, Buffer, BufferSize, CommandEncoder, ComputePass, ComputePipeline};

use super::basics::{USAGE, buffer, constants};

const WORD: u64 = 4;

/// A copy can't add, so it sets a word, which the end of the next pass counts.
const COUNT_MARKS: &str = "
    struct Tally { marks: u32, copied: u32, uploaded: u32 }
    @group(0) @binding(0) var<storage, read_write> tally: Tally;
    @compute @workgroup_size(1)
    fn count_marks() { tally = Tally(tally.marks + tally.copied + tally.uploaded + 1u, 0u, 0u); }";
const COPIED_AT: u64 = WORD;
const UPLOADED_AT: u64 = 2 * WORD;

pub struct Tally {
    words: Buffer,
    one: Buffer,
    count_marks: ComputePipeline,
    bind_group: BindGroup,
    /// What the count comes to, once all that has been submitted has run.
    pub submitted: u32,
    /// Whether a batch that failed has left the mark of its uploads behind.
    pub is_upload_marked: bool,
}

impl Tally {
    pub fn new(device: &wgpu::Device) -> Self {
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
        let one = constants(device, &[1]);
        Self { words, one, count_marks, bind_group, submitted: 0, is_upload_marked: false }
    }

    pub fn mark_uploads(&mut self, queue: &wgpu::Queue, is_aborted: bool) -> Result<(), String> {
        let view =
            BufferSize::new(WORD).and_then(|size| queue.write_buffer_with(&self.words, UPLOADED_AT, size));
        view.ok_or("an upload could not be staged")?.copy_from_slice(&u32::from(!is_aborted).to_le_bytes());
        self.is_upload_marked = true;
        Ok(())
    }

    pub fn mark_copies(&self, encoder: &mut CommandEncoder) {
        encoder.copy_buffer_to_buffer(&self.one, 0, &self.words, COPIED_AT, WORD);
    }

    pub fn mark_pass(&self, pass: &mut ComputePass<'_>) {
        pass.set_pipeline(&self.count_marks);
        pass.set_bind_group(0, &self.bind_group, &[]);
        pass.dispatch_workgroups(1, 1, 1);
    }

    pub fn copy_count(&self, encoder: &mut CommandEncoder, to: &Buffer, at: u64) {
        encoder.copy_buffer_to_buffer(&self.words, 0, to, at, WORD);
    }

    /// Notes that the queue has taken commands with so many marks, which also count that of the uploads.
    pub fn note_submitted(&mut self, marks: u32) {
        let uploads = u32::from(std::mem::take(&mut self.is_upload_marked));
        self.submitted = self.submitted.wrapping_add(marks + uploads);
    }
}
