//! Commands with their bind groups. wgpu can't replay a command buffer, so each batch encodes them anew.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use wgpu::{BindGroup, Buffer, BufferBinding, BufferSize, BufferUsages};

use super::module::Module;
use crate::executor::{Command, Launch};

/// A binding must hold at least one element.
pub const WIDEST_ELEMENT: u64 = 16;

#[derive(Default)]
pub struct Recording {
    /// A launch comes with its bind group.
    pub commands: Vec<(Command, Option<BindGroup>)>,
    /// All that it has ever made, by the address of the code, which its kernel keeps, and by the buffers.
    bind_groups: FxHashMap<(usize, Vec<Option<crate::Buffer>>), BindGroup>,
}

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
        let buffer = |size| super::basics::buffer(device, size, BufferUsages::STORAGE);
        Self { read_only: buffer(WIDEST_ELEMENT), writable: buffer(Self::SLOTS * Self::STRIDE) }
    }

    fn binding(&self, position: usize, is_writable: bool) -> BufferBinding<'_> {
        let buffer = if is_writable { &self.writable } else { &self.read_only };
        let slot = if is_writable { position as u64 % Self::SLOTS } else { 0 };
        BufferBinding { buffer, offset: slot * Self::STRIDE, size: BufferSize::new(WIDEST_ELEMENT) }
    }
}

/// It may take in a few bytes past the span. The code goes by the span's length, so leaves them alone.
fn binding(span: &crate::Buffer) -> BufferBinding<'_> {
    let (buffer, offset) = (span.memory::<Buffer>(), span.offset() as u64);
    let size = (span.len() as u64).next_multiple_of(WIDEST_ELEMENT).min(buffer.size() - offset);
    BufferBinding { buffer, offset, size: BufferSize::new(size) }
}

impl Recording {
    /// Gives the number of new bind groups.
    pub fn set(&mut self, device: &wgpu::Device, placeholders: &Placeholders, commands: &[Command]) -> u64 {
        let bind = |launch: &Launch| {
            let (declared, module) = (&launch.plan().program.signature.buffers, launch.module::<Module>());
            let buffers = launch.buffers.iter().enumerate().map(|(at, span)| match span {
                Some(span) => binding(span),
                None => placeholders.binding(at, module.is_all_writable || declared[at].access.is_writable()),
            });
            module.bind(device, launch.plan(), buffers)
        };
        let before = self.bind_groups.len();
        let bound = |command: &Command| {
            let Command::Launch(launch) = command else { return (command.clone(), None) };
            let key = (Arc::as_ptr(&launch.code).addr(), launch.buffers.clone());
            (command.clone(), Some(self.bind_groups.entry(key).or_insert_with(|| bind(launch)).clone()))
        };
        self.commands = commands.iter().map(bound).collect();
        (self.bind_groups.len() - before) as u64
    }
}
