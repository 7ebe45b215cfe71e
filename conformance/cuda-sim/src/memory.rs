//! Device memory, pinned memory, and the copies between them.

use crate::code::{Code, Result, violation};
use crate::driver::Driver;
use crate::objects::{Pinned, Table};

/// What new pinned memory holds.
pub const JUNK: u8 = 0xa5;

/// The last entry that starts at or before `address`, with its start and its device.
fn nearest<T>(table: &Table<T>, address: usize) -> Option<(usize, usize, &T)> {
    table.0.range(..=address).next_back().map(|(&start, (device, entry))| (start, *device, entry))
}

fn check_size(bytes: usize, used: usize, capacity: usize) -> Result {
    if bytes == 0 {
        return Err(violation!(InvalidValue, "an allocation of zero bytes"));
    }
    if bytes > capacity.saturating_sub(used) { Err(Code::OutOfMemory.into()) } else { Ok(()) }
}

impl Driver {
    pub fn allocate(&mut self, device: usize, bytes: usize) -> Result<u64> {
        let used = self.allocations.of(device).map(|(_, size)| size).sum();
        check_size(bytes, used, self.settings.memory_bytes)?;
        let address = self.memory.allocate(bytes).map_err(|_| Code::OutOfMemory)?;
        self.counts.created += 1;
        self.allocations.0.insert(address as usize, (device, bytes));
        Ok(address)
    }

    /// The driver may wait for queued work first, but need not. So this does not.
    pub fn free(&mut self, device: usize, address: u64) -> Result {
        self.allocations.remove(device, address as usize)?;
        self.memory.free(address).expect("the table holds what is allocated");
        Ok(())
    }

    pub fn pin(&mut self, device: usize, bytes: usize) -> Result<*mut u8> {
        let used = self.pinned.0.values().map(|(_, (_, block))| block.len()).sum();
        check_size(bytes, used, self.settings.pinned_bytes)?;
        let (serial, mut block) = (self.new_handle(), Vec::new());
        block.try_reserve_exact(bytes).map_err(|_| Code::OutOfMemory)?;
        block.resize(bytes, JUNK);
        let start = block.as_mut_ptr();
        self.pinned.0.insert(start.addr(), (device, (serial, block)));
        Ok(start)
    }

    /// The device whose memory holds the whole range.
    pub fn owner(&self, address: u64, bytes: usize) -> Option<usize> {
        let (start, device, size) = nearest(&self.allocations, address as usize)?;
        ((address as usize - start).checked_add(bytes)? <= *size).then_some(device)
    }

    pub fn check_range(&self, device: usize, address: u64, bytes: usize) -> Result {
        match self.owner(address, bytes) {
            Some(owner) if owner == device => Ok(()),
            Some(owner) => Err(violation!(InvalidContext, "{address:#x} is on device {owner}, not {device}")),
            None => Err(violation!(InvalidValue, "{bytes} bytes at {address:#x} are freed or out of bounds")),
        }
    }

    /// `None` for pageable memory.
    pub fn find_pinned(&self, address: usize, bytes: usize) -> Result<Option<Pinned>> {
        let Some((start, _, (serial, block))) = nearest(&self.pinned, address) else { return Ok(None) };
        let offset = address - start;
        if offset < block.len() && bytes > block.len() - offset {
            return Err(violation!(InvalidValue, "{bytes} bytes run past the end of pinned memory"));
        }
        Ok((offset < block.len()).then_some(Pinned { start, serial: *serial, offset, bytes }))
    }

    /// Carries out a copy between the device and pinned memory. An error says what has been freed.
    pub fn transfer(
        &mut self,
        address: u64,
        host: &Pinned,
        to_host: bool,
    ) -> std::result::Result<(), String> {
        let block = match self.pinned.0.get_mut(&host.start) {
            Some((_, (serial, block))) if *serial == host.serial => block,
            _ => return Err("its pinned memory has been freed".into()),
        };
        // SAFETY: the range was in bounds when it was queued. Only it is borrowed, since the caller may be
        // using the rest of the block.
        let bytes =
            unsafe { std::slice::from_raw_parts_mut(block.as_mut_ptr().add(host.offset), host.bytes) };
        let outcome =
            if to_host { self.memory.read(address, bytes) } else { self.memory.write(address, bytes) };
        outcome.map_err(|error| error.to_string())
    }
}
