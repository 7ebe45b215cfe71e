//! Where a batch's downloads come back, and after them its receipt.

use twinlane_lower::CompileError;

use super::faults::Gpu;
use super::proof::{Proof, Receipt};
use super::readback::Readback;
use crate::Result;

const ABORTED: &str = "the system aborted some of the work, as it may when a kernel runs for too long or \
                       memory runs out; acquire a new backend";

pub struct Staging {
    pub readback: Readback,
    /// What its latest batch is to leave there. It is `None` if the device needs none, or there is no room.
    pub receipt: Option<Receipt>,
}

impl Staging {
    /// One with room for so many bytes of downloads.
    pub fn new(gpu: &Gpu, proof: &Proof, bytes: u64) -> Result<Self> {
        let most = gpu.device.limits().max_buffer_size;
        CompileError::check_limit("bytes read back at once", bytes, most)?;
        let has_receipt = proof.has_receipts() && bytes + Receipt::BYTES <= most;
        let size = if has_receipt { bytes + Receipt::BYTES } else { bytes };
        let readback = gpu.guard("allocating a staging buffer", || Ok(Readback::new(&gpu.device, size)))?;
        Ok(Self { readback, receipt: has_receipt.then(Receipt::default) })
    }

    /// Shows `visit` what a batch that has been waited for brought back, if all of that batch ran.
    pub fn read(&mut self, gpu: &Gpu, visit: &mut dyn FnMut(&[u8])) -> Result<()> {
        let bytes = gpu.guard("reading the results", || self.readback.view(&gpu.device))?;
        if self.receipt.is_some_and(|receipt| !receipt.is_at_end_of(&bytes)) {
            return Err(gpu.lose(ABORTED));
        }
        visit(&bytes);
        drop(bytes);
        // The results are in hand, and a device that is lost by now fails the next call.
        _ = gpu.guard("unmapping the results", || {
            self.readback.buffer.unmap();
            Ok(())
        });
        Ok(())
    }
}
