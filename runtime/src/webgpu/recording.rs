//! Commands with their bind groups. wgpu can't replay a command buffer, so each batch encodes them anew.

use wgpu::{BindGroup, Buffer, BufferBinding, BufferSize, BufferUsages};

use super::device::WgpuDevice;
use crate::executor::{Command, Launch, Span};

/// A binding must hold at least one element, and the widest has 8 bytes.
pub const SMALLEST_BINDING: u64 = 8;

/// A launch comes with its bind group.
pub struct Recording(Vec<(Command<WgpuDevice>, Option<BindGroup>)>);

/// What is bound in place of an empty buffer. Within a launch, no buffer may be both read-only and
/// writable, and no writable ranges may overlap.
pub struct Placeholders {
    read_only: Buffer,
    writable: Buffer,
}

impl Placeholders {
    const SLOTS: u64 = 64;
    const STRIDE: u64 = crate::Buffer::ALIGNMENT as u64;

    pub fn new(device: &wgpu::Device) -> Self {
        let buffer = |size| super::device::buffer(device, size, BufferUsages::STORAGE);
        Self { read_only: buffer(SMALLEST_BINDING), writable: buffer(Self::SLOTS * Self::STRIDE) }
    }

    fn binding(&self, position: usize, is_writable: bool) -> BufferBinding<'_> {
        let (buffer, slot) =
            if is_writable { (&self.writable, position as u64) } else { (&self.read_only, 0) };
        BufferBinding {
            buffer,
            offset: slot % Self::SLOTS * Self::STRIDE,
            size: BufferSize::new(SMALLEST_BINDING),
        }
    }
}

/// It may take in a few bytes past the span. The code goes by the span's length, so leaves them alone.
fn binding(span: &Span<WgpuDevice>) -> BufferBinding<'_> {
    let (buffer, offset) = (span.memory(), span.offset() as u64);
    let size = (span.bytes() as u64).next_multiple_of(4).max(SMALLEST_BINDING).min(buffer.size() - offset);
    BufferBinding { buffer, offset, size: BufferSize::new(size) }
}

impl Recording {
    pub fn new(device: &WgpuDevice, commands: &[Command<WgpuDevice>]) -> Self {
        let bind = |launch: &Launch<WgpuDevice>| {
            let declared = &launch.plan().signature.buffers;
            let buffers = launch.buffers.iter().enumerate().map(|(position, span)| match span {
                Some(span) => binding(span),
                None => device.placeholders.binding(position, declared[position].access.is_writable()),
            });
            launch.code.module.bind(&device.device, launch.plan(), buffers)
        };
        let bound = |command: &Command<WgpuDevice>| match command {
            Command::Launch(launch) => (command.clone(), Some(bind(launch))),
            _ => (command.clone(), None),
        };
        Self(commands.iter().map(bound).collect())
    }

    pub fn commands(&self) -> impl Iterator<Item = (&Command<WgpuDevice>, Option<&BindGroup>)> {
        self.0.iter().map(|(command, bind_group)| (command, bind_group.as_ref()))
    }
}
