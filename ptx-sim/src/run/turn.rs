//! A warp's turn: which of its lanes run next.
//!
//! Each lane has its own place in the code. Those furthest behind run together, so lanes that took different
//! branches meet again where the paths join. Lanes that keep polling memory step aside now and then, so that
//! the thread they wait for can run. Under a schedule, a turn has only some lanes, and only so many accesses.

use super::lanes::Lanes;
use super::machine::Machine;
use super::warp::{Storage, Warp};
use crate::bits::low_bits;
use crate::cells::{Cells, zeroed_words};
use crate::error::{Error, ErrorKind, Result};
use crate::isa::Op;
use crate::kernel::{Operand, Special};
use crate::layout::Space;

/// How many atomics and polling loads lanes may run before, at a backward branch, they step aside.
const PATIENCE: u32 = 256;

impl Warp {
    fn start(&mut self, machine: &mut Machine) -> Result<()> {
        let (kernel, lanes) = (machine.kernel, self.stride as u64);
        self.storage = match machine.spare.pop() {
            Some(storage) => storage,
            None => Storage {
                registers: zeroed_words(u64::from(kernel.slots) * lanes)?,
                local: Cells::new(kernel.layouts[Space::Local as usize].storage_size * lanes)?,
            },
        };
        self.storage.local.forget();
        kernel.frames.iter().for_each(|frame| self.forget_registers(frame, self.existing));
        self.started = true;
        Ok(())
    }

    /// Runs until every lane has exited, waits at a barrier or has stepped aside.
    pub fn take_turn(&mut self, machine: &mut Machine) -> Result<()> {
        if !self.started {
            self.start(machine)?;
        }
        self.resting = !machine.turn.lanes;
        while self.ready() & !self.resting != 0 {
            let (mut pc, mut lanes, mut join) = (u32::MAX, 0, u32::MAX);
            for lane in Lanes(self.ready() & !self.resting) {
                let own = self.pcs[lane];
                if own < pc {
                    (join, pc, lanes) = (pc, own, 1 << lane);
                } else if own == pc {
                    lanes |= 1 << lane;
                } else if own < join {
                    join = own;
                }
            }
            self.run_together(machine, pc, lanes, join)?;
            self.complete_collectives(machine)?;
        }
        if self.live == 0 {
            machine.spare.push(std::mem::take(&mut self.storage));
        }
        if self.ready() == 0 { self.check_no_lane_is_stranded(machine) } else { Ok(()) }
    }

    /// Runs `lanes` from `pc` until they part or wait, or reach `join`, where the next lanes stand.
    fn run_together(&mut self, machine: &mut Machine, mut pc: u32, lanes: u32, join: u32) -> Result<()> {
        let kernel = machine.kernel;
        while pc < join {
            let instruction = &kernel.instructions[pc as usize];
            if let Some(lines) = &mut machine.lines {
                lines.insert(instruction.line);
            }
            let active = match instruction.guard(kernel) {
                None => lanes,
                Some(guard) => {
                    Lanes(lanes).fold(0, |mask, lane| mask | (self.read(machine, guard, lane) as u32) << lane)
                }
            };
            let mut next = pc;
            match instruction.form.op {
                _ if active == 0 => {
                    pc += 1;
                    continue;
                }
                Op::Branch => {
                    next = self.read(machine, instruction.sources(kernel)[0], 0) as u32;
                    if next <= pc {
                        machine.spend(self, active, pc)?;
                    }
                    if next <= pc && self.polls >= PATIENCE {
                        self.polls = 0;
                        self.resting |= active;
                    } else if active == lanes {
                        pc = next;
                        continue;
                    }
                }
                Op::Call => {
                    machine.spend(self, active, pc)?;
                    next = self.call(machine, pc, active);
                }
                Op::Return => {
                    self.come_back(kernel, pc, active);
                    self.place(lanes & !active, pc + 1);
                    return Ok(());
                }
                Op::Exit => self.live &= !active,
                Op::Barrier => self.at_barrier |= active,
                Op::Collective(_) => self.arrive(machine, pc, active)?,
                Op::Trap => {
                    let error = Error::new(ErrorKind::Trap, "the kernel trapped");
                    return Err(machine.blame(error, self, active.trailing_zeros() as usize, pc));
                }
                op => {
                    if instruction.form.mode.polls || matches!(op, Op::Atomic(_)) {
                        self.polls = self.polls.saturating_add(1);
                    }
                    self.execute(machine, pc, active)?;
                    pc += 1;
                    if machine.turn.accesses == 0 {
                        self.resting = u32::MAX;
                        break;
                    }
                    continue;
                }
            }
            self.place(active, next);
            self.place(lanes & !active, pc + 1);
            return Ok(());
        }
        self.place(lanes, pc);
        Ok(())
    }

    fn place(&mut self, lanes: u32, pc: u32) {
        for lane in Lanes(lanes) {
            self.pcs[lane] = pc;
        }
    }

    #[inline]
    pub fn read(&self, machine: &Machine, operand: Operand, lane: usize) -> u64 {
        match operand {
            Operand::Register { slot, .. } => self.storage.registers[slot as usize * self.stride + lane],
            Operand::Not { slot } => self.storage.registers[slot as usize * self.stride + lane] ^ 1,
            Operand::Immediate(value) => value,
            Operand::Global { index, offset } => machine.globals[index as usize].wrapping_add(offset),
            Operand::Special(special) => self.special(machine, special, lane) as u64,
            Operand::Sink => 0,
            Operand::Variable { .. } | Operand::Passed(_) => unreachable!("linking replaces it"),
        }
    }

    #[inline]
    fn special(&self, machine: &Machine, special: Special, lane: usize) -> u32 {
        match special {
            Special::Thread(axis) => self.threads[lane][axis as usize],
            Special::BlockSize(axis) => machine.block_size[axis as usize],
            Special::Block(axis) => machine.block[axis as usize],
            Special::GridSize(axis) => machine.grid_size[axis as usize],
            Special::Lane => lane as u32,
            Special::LaneMask { below, own, above } => {
                let parts = [(below, (1 << lane) - 1), (own, 1 << lane), (above, !1 << lane)];
                parts.into_iter().filter(|(chosen, _)| *chosen).map(|(_, mask): (bool, u32)| mask).sum()
            }
        }
    }

    #[inline]
    pub fn write(&mut self, operand: Operand, lane: usize, value: u64) {
        if let Operand::Register { slot, bits } = operand {
            self.storage.registers[slot as usize * self.stride + lane] = value & low_bits(bits as u32);
        }
    }
}
