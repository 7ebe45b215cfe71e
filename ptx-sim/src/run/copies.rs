//! `cp.async`, and the accesses that race with it.
//!
//! A copy moves its bytes at once. No thread can tell, because any access that could is an error: one before the
//! copy's thread has waited for it, or one by another thread with no barrier between it and the copy.

use std::collections::VecDeque;
use std::ops::Range;

use super::lanes::Lanes;
use super::machine::Machine;
use super::warp::Warp;
use crate::error::{Result, fail};
use crate::isa::Copying;
use crate::kernel::Operand;
use crate::layout::Space;

/// The threads that have done something to a word since the last barrier.
#[derive(Clone, Copy, Default)]
enum Users {
    #[default]
    None,
    /// A warp, and those of its lanes that have not met the others since.
    Warp(u8, u32),
    Several,
}

impl Users {
    fn add(&mut self, warp: u8, lanes: u32) {
        *self = match *self {
            Users::None => Users::Warp(warp, lanes),
            Users::Warp(own, others) if own == warp => Users::Warp(warp, lanes | others),
            Users::Warp(..) | Users::Several => Users::Several,
        };
    }

    /// Whether what they did surely comes before what each of these lanes does next.
    fn precede(self, warp: u8, lanes: u32) -> bool {
        match self {
            Users::None => true,
            Users::Warp(own, others) => own == warp && (others == 0 || (others | lanes).is_power_of_two()),
            Users::Several => false,
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Word {
    is_awaited: bool,
    copied_by: Users,
    accessed_by: Users,
}

/// The copies that a thread has not waited for, each with the number of its group.
#[derive(Clone, Default)]
struct Queue {
    copies: VecDeque<(u64, Range<usize>)>,
    committed: u64,
}

/// The copies of a block. It is empty for a kernel that makes none.
#[derive(Default)]
pub(super) struct Copies {
    /// One for every four bytes of the cells of shared memory.
    words: Vec<Word>,
    queues: Vec<Queue>,
}

fn words(offset: u64, length: u64) -> Range<usize> {
    (offset / 4) as usize..(offset + length).div_ceil(4) as usize
}

impl Copies {
    pub fn new(shared_bytes: u64, warps: usize) -> Copies {
        let words = vec![Word::default(); words(0, shared_bytes).end];
        Copies { words, queues: vec![Queue::default(); 32 * warps] }
    }

    /// Notes that some lanes load or store these bytes.
    #[inline]
    pub fn access(&mut self, offset: u64, length: u64, warp: u8, lanes: u32) -> Result<()> {
        for word in self.words.get_mut(words(offset, length)).unwrap_or_default() {
            if word.is_awaited {
                fail!(CopyRace, "a `cp.async` writes these bytes, and its thread has not waited for it");
            }
            if !word.copied_by.precede(warp, lanes) {
                fail!(
                    CopyRace,
                    "another thread's `cp.async` wrote these bytes, with no barrier after its wait"
                );
            }
            word.accessed_by.add(warp, lanes);
        }
        Ok(())
    }

    pub fn pass_barrier(&mut self) {
        self.words
            .iter_mut()
            .for_each(|word| *word = Word { is_awaited: word.is_awaited, ..Word::default() });
    }

    /// Notes that all the lanes of a warp have met at `bar.warp.sync`.
    pub fn meet(&mut self, warp: u8) {
        for users in self.words.iter_mut().flat_map(|word| [&mut word.copied_by, &mut word.accessed_by]) {
            if matches!(*users, Users::Warp(own, _) if own == warp) {
                *users = Users::Warp(warp, 0);
            }
        }
    }

    fn start(&mut self, offset: u64, length: u64, warp: u8, lane: usize) -> Result<()> {
        self.access(offset, length, warp, 1 << lane)?;
        for word in &mut self.words[words(offset, length)] {
            if !word.accessed_by.precede(warp, 1 << lane) {
                fail!(CopyRace, "another thread has used the bytes that this writes, with no barrier since");
            }
            word.is_awaited = true;
        }
        let queue = &mut self.queues[32 * usize::from(warp) + lane];
        queue.copies.push_back((queue.committed, words(offset, length)));
        Ok(())
    }

    fn commit(&mut self, warp: u8, lane: usize) {
        self.queues[32 * usize::from(warp) + lane].committed += 1;
    }

    /// Completes all of a thread's groups but the latest `pending`.
    fn wait(&mut self, pending: u64, warp: u8, lane: usize) {
        let Queue { copies, committed } = &mut self.queues[32 * usize::from(warp) + lane];
        let done = copies.partition_point(|(group, _)| group + pending < *committed);
        for word in copies.drain(..done).flat_map(|(_, words)| words) {
            self.words[word].is_awaited = false;
            self.words[word].copied_by.add(warp, 1 << lane);
        }
    }
}

impl Warp {
    /// The sources are already gathered.
    pub(super) fn copy(&self, machine: &mut Machine, copying: Copying, pc: u32, active: u32) -> Result<()> {
        for lane in Lanes(active) {
            match copying {
                Copying::Start => {
                    self.start_copy(machine, pc, lane)
                        .map_err(|error| machine.blame(error, self, lane, pc))?;
                }
                Copying::Commit => machine.copies.commit(self.number, lane),
                Copying::Wait => machine.copies.wait(machine.inputs[0][lane], self.number, lane),
                Copying::WaitAll => {
                    machine.copies.commit(self.number, lane);
                    machine.copies.wait(0, self.number, lane);
                }
            }
        }
        if matches!(copying, Copying::Start)
            && let Some(mut traffic) = machine.traffic
        {
            let requests = || Lanes(active).map(|lane| (lane, Request::of(machine, pc, lane)));
            traffic.record(requests().filter(|(_, copy)| copy.read > 0).map(|(_, copy)| copy.from));
            traffic.record_shared(machine.inputs[4][0], requests().map(|(lane, copy)| (lane, copy.to)));
            machine.traffic = Some(traffic);
        }
        Ok(())
    }

    fn start_copy(&self, machine: &mut Machine, pc: u32, lane: usize) -> Result<()> {
        let Request { to, from, length, read } = Request::of(machine, pc, lane);
        if (to | from) % length != 0 {
            fail!(Misaligned, "the addresses {to:#x} and {from:#x} are not both multiples of {length}");
        }
        if read > length {
            fail!(Operand, "a copy of {length} bytes cannot read {read}");
        }
        let mut bytes = [0; 16];
        if read > 0 {
            machine.memory.read(from, &mut bytes[..read as usize])?;
        }
        let offset = machine.shared.locate(Space::Shared, to, length)?;
        machine.cells[Space::Shared as usize].write(offset, &bytes[..length as usize]);
        machine.copies.start(offset, length, self.number, lane)
    }
}

/// One lane's copy, of which the bytes past those `read` are zeros.
struct Request {
    to: u64,
    from: u64,
    length: u64,
    read: u64,
}

impl Request {
    fn of(machine: &Machine, pc: u32, lane: usize) -> Request {
        let [to, to_offset, from, from_offset, length, last] = machine.inputs.each_ref().map(|all| all[lane]);
        let read = match machine.kernel.instructions[pc as usize].sources(machine.kernel)[5] {
            Operand::Register { bits: 1, .. } | Operand::Not { .. } => length * (1 - last),
            _ => last,
        };
        Request {
            to: to.wrapping_add(to_offset) & 0xffff_ffff,
            from: from.wrapping_add(from_offset),
            length,
            read,
        }
    }
}
