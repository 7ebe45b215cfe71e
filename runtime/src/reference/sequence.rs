//! Runs a sequence just as it is defined: step by step, with the host looking at flags and grids.

use std::borrow::Cow;
use std::sync::{Mutex, MutexGuard};

use super::Reference;
use crate::binding::Binding;
use crate::host::lock;
use crate::sequence::{Call, GridSource, Rounds, Summary, Task, Work, check_device_grid};
use crate::{Buffer, Destination, Error};

/// What a resident buffer is here.
pub type Bytes = Mutex<Vec<u8>>;

fn memory(buffer: &Buffer) -> MutexGuard<'_, Vec<u8>> {
    lock(buffer.memory::<Bytes>())
}

fn with_bytes<T>(buffer: &Buffer, visit: impl FnOnce(&mut [u8]) -> T) -> T {
    visit(&mut memory(buffer)[buffer.offset()..buffer.end()])
}

fn word(buffer: &Buffer, index: usize) -> u32 {
    with_bytes(buffer, |bytes| u32::from_le(bytemuck::pod_read_unaligned(&bytes[4 * index..][..4])))
}

impl Reference {
    pub(super) fn run_work(
        &self,
        work: &Work<Self>,
        uploads: &[&[u8]],
        reads: &mut [&mut dyn Destination],
    ) -> Result<Summary, Error> {
        let _turn = lock(&self.shared.turn);
        let counters = &self.shared.counters;
        for (to, data) in work.uploads.iter().zip(uploads).filter(|(to, _)| !to.is_empty()) {
            with_bytes(to, |bytes| bytes.copy_from_slice(data));
            counters.record(|count| count.host_upload_operations += 1);
            counters.record(|count| count.host_upload_bytes += data.len() as u64);
        }
        let ((rounds, settled), device_time) = self.batch(work.is_timed, || {
            work.tasks.iter().try_for_each(|task| self.run_task(task))?;
            self.run_rounds(&work.rounds)
        })?;
        let swaps = work.rounds.swaps.clone();
        for (read, into) in work.reads.iter().zip(reads) {
            with_bytes(&swaps.in_round(rounds.saturating_sub(1), read), |bytes| into.fill(bytes));
            counters.record(|count| count.downloads += u64::from(!read.is_empty()));
            counters.record(|count| count.download_bytes += read.len() as u64);
        }
        Ok(Summary { rounds, settled, swaps, device_time })
    }

    /// Gives the rounds that ran, and whether they settled.
    fn run_rounds(&self, rounds: &Rounds<Self>) -> Result<(u32, bool), Error> {
        for round in 0..rounds.limit {
            let flag = rounds.flag.as_ref().map(|flag| rounds.swaps.in_round(round, flag));
            flag.iter().for_each(|flag| with_bytes(flag, |bytes| bytes.fill(0)));
            rounds.tasks[round as usize % 2].iter().try_for_each(|task| self.run_task(task))?;
            if flag.is_some_and(|flag| word(&flag, 0) == 0) {
                return Ok((round + 1, true));
            }
        }
        Ok((rounds.limit, rounds.flag.is_none()))
    }

    fn run_task(&self, task: &Task<Self>) -> Result<(), Error> {
        match task {
            Task::Launch(call) => return self.run_call(call),
            Task::Copy { from: None, to } => with_bytes(to, |to| to.fill(0)),
            Task::Copy { from: Some(from), to } => {
                with_bytes(to, |to| with_bytes(from, |from| to.copy_from_slice(from)))
            }
        }
        Ok(())
    }

    fn run_call(&self, call: &Call<Self>) -> Result<(), Error> {
        let Call { kernel, source, binding, buffers, grid_source } = call;
        let signature = &kernel.program.signature;
        let mut binding = Cow::Borrowed(&**binding);
        if let Some(source) = grid_source {
            binding.to_mut().grid = device_grid(source, &binding, signature.workgroup_size)?;
        }
        // Buffers that are only read may share an allocation, which is locked once.
        let first_user =
            |buffer: &Buffer| buffers.iter().position(|other| other.shares_memory(buffer)).unwrap_or(0);
        let lock_first = |(position, buffer)| (first_user(buffer) == position).then(|| memory(buffer));
        let locked: Vec<_> = buffers.iter().enumerate().map(lock_first).collect();
        let bound = || signature.buffers.iter().zip(buffers);
        let inputs = bound().filter(|(declared, _)| declared.access.is_input()).filter_map(|(_, buffer)| {
            Some(&locked[first_user(buffer)].as_ref()?[buffer.offset()..buffer.end()])
        });
        let results = self.interpret(kernel, source, &binding, &inputs.collect::<Vec<_>>())?;
        drop(locked);
        for ((_, buffer), result) in
            bound().filter(|(declared, _)| declared.access.is_writable()).zip(results)
        {
            with_bytes(buffer, |bytes| bytes.copy_from_slice(&result));
        }
        Ok(())
    }
}

fn device_grid(source: &GridSource, most: &Binding, workgroup_size: [u32; 3]) -> Result<[u32; 3], Error> {
    let asked = match source.counts_threads {
        true => [word(&source.words, 0).div_ceil(workgroup_size[0]), 1, 1],
        false => [0, 1, 2].map(|axis| word(&source.words, axis)),
    };
    let grid = [0, 1, 2].map(|axis| asked[axis].min(most.grid[axis]));
    check_device_grid(grid, workgroup_size).map(|()| grid)
}
