//! Where a batch's downloads come back, and after them its receipt.

use twinlane_lower::CompileError;

use super::device::WgpuDevice;
use super::proof::Receipt;
use super::readback::Readback;
use crate::Error;

const ABORTED: &str = "the system aborted some of the work, as it may when a kernel runs for too long or \
                       memory runs out; acquire a new backend";

pub struct Staging {
    pub readback: Readback,
    /// What its latest batch is to leave there. It is `None` if the device needs none, or there is no room.
    pub receipt: Option<Receipt>,
}

impl Staging {
    /// One with room for so many bytes of downloads.
    pub fn new(device: &WgpuDevice, bytes: u64) -> Result<Self, Error> {
        let most = device.device.limits().max_buffer_size;
        CompileError::check_limit("bytes read back at once", bytes, most)?;
        let has_receipt = device.proof.has_receipts() && bytes + Receipt::BYTES <= most;
        let size = if has_receipt { bytes + Receipt::BYTES } else { bytes };
        let readback =
            device.guard("allocating a staging buffer", || Ok(Readback::new(&device.device, size)))?;
        Ok(Self { readback, receipt: has_receipt.then(Receipt::default) })
    }

    /// Shows `visit` what a batch that has been waited for brought back, if all of that batch ran.
    pub fn read(&mut self, device: &WgpuDevice, visit: &mut dyn FnMut(&[u8])) -> Result<(), Error> {
        let bytes = device.guard("reading the results", || self.readback.view(&device.device))?;
        if self.receipt.is_some_and(|receipt| !receipt.is_at_end_of(&bytes)) {
            return Err(device.faults.lose(ABORTED));
        }
        visit(&bytes);
        drop(bytes);
        // The results are in hand, and a device that is lost by now fails the next call.
        _ = device.guard("unmapping the results", || {
            self.readback.buffer.unmap();
            Ok(())
        });
        Ok(())
    }
}
