//! Proves that a batch ran to its end, where wgpu would report one that the system aborted as done.
//!
//! On DX12, wgpu takes the fence of a removed device for one that has been reached. So a batch's last command
//! copies back a serial number, which is enough where a fault ends the device. Metal needs a [`Tally`] too.
//! Vulkan's drivers report a lost device to the wait, and there a batch carries nothing.

use std::sync::Mutex;

use wgpu::{Backend, Buffer, CommandEncoder};

use super::basics::constants;
use super::tally::Tally;

const WORD: u64 = 4;

pub struct Proof {
    /// The numbers 1 and 2. To copy one costs far less than to upload it.
    serials: Option<Buffer>,
    /// Held from a batch's first command to its last submission. It follows the order of the queue, no other
    /// batch may come between the parts of one, and Metal's limit on command buffers is one for all threads.
    pub tally: Option<Mutex<Tally>>,
    /// Lets a test drop a command buffer, as a system may.
    pub is_aborted: fn(Encoded) -> bool,
}

/// What wgpu makes command buffers of.
#[allow(missing_docs)]
pub enum Encoded {
    Pass,
    Copies,
    Submission { has_uploads: bool },
}

/// What a batch leaves in the last bytes of a buffer if it runs whole.
#[derive(Clone, Copy, Default)]
pub struct Receipt {
    serial: u32,
    marks: u32,
}

impl Proof {
    pub fn new(device: &wgpu::Device, api: Backend) -> Self {
        Self {
            serials: (api != Backend::Vulkan).then(|| constants(device, &[1, 2])),
            tally: (api == Backend::Metal).then(|| Mutex::new(Tally::new(device))),
            is_aborted: |_| false,
        }
    }

    pub fn has_receipts(&self) -> bool {
        self.serials.is_some()
    }

    /// A batch's last commands. `old` is the receipt that `to` holds now.
    pub fn sign(&self, encoder: &mut CommandEncoder, to: &Buffer, old: Receipt, tally: Option<&Tally>) {
        let Some(serials) = &self.serials else { return };
        let at = to.size() - Receipt::BYTES;
        if let Some(tally) = tally {
            tally.copy_count(encoder, to, at + WORD);
        }
        encoder.copy_buffer_to_buffer(serials, u64::from(old.next_serial() - 1) * WORD, to, at, WORD);
    }
}

impl Receipt {
    pub const BYTES: u64 = 2 * WORD;

    /// That of the batch that was signed over this one, once it has been submitted.
    pub fn next(self, tally: Option<&Tally>) -> Self {
        Self { serial: self.next_serial(), marks: tally.map_or(0, |tally| tally.submitted) }
    }

    /// A staging is used again only once its receipt has been seen, so two numbers are enough.
    fn next_serial(self) -> u32 {
        self.serial % 2 + 1
    }

    pub fn is_at_end_of(self, bytes: &[u8]) -> bool {
        bytes.ends_with([self.serial, self.marks].map(u32::to_le_bytes).as_flattened())
    }
}
