//! The `.sync` operations of a warp.
//!
//! Lanes meet when they run the same opcode with the same member mask, even at different instructions.
//! For a matrix instruction, they must all come to the same one.

use super::lanes::Lanes;
use super::machine::Machine;
use super::warp::Warp;
use crate::bits::junk;
use crate::error::{Error, ErrorKind, Result};
use crate::isa::{Args, Collective, Op};
use crate::kernel::Instruction;

fn is_matrix(instruction: &Instruction) -> bool {
    matches!(instruction.form.op, Op::Collective(Collective::Matrix(_)))
}

impl Warp {
    fn waits_at<'a>(&self, machine: &Machine<'a>, lane: usize) -> &'a Instruction {
        &machine.kernel.instructions[self.pcs[lane] as usize]
    }

    fn member_mask(&self, machine: &Machine, instruction: &Instruction, lane: usize) -> u32 {
        if is_matrix(instruction) {
            return u32::MAX;
        }
        let sources = instruction.sources(machine.kernel);
        self.read(machine, sources[sources.len() - 1], lane) as u32
    }

    pub(super) fn arrive(&mut self, machine: &Machine, pc: u32, active: u32) -> Result<()> {
        for lane in Lanes(active) {
            let mask = self.member_mask(machine, &machine.kernel.instructions[pc as usize], lane);
            if mask >> lane & 1 == 0 {
                let message = format!("the member mask {mask:#010x} leaves out lane {lane}, which runs this");
                return Err(machine.blame(Error::new(ErrorKind::MemberMask, message), self, lane, pc));
            }
        }
        self.at_collective |= active;
        Ok(())
    }

    /// The live lanes that a waiting lane names, and those of them that have not joined it.
    fn members(&self, machine: &Machine, lane: usize) -> (u32, u32) {
        let request = |lane| {
            let instruction = self.waits_at(machine, lane);
            let (form, place) = (&instruction.form, is_matrix(instruction).then_some(self.pcs[lane]));
            (self.member_mask(machine, instruction, lane), form.row, form.mode.ty, place)
        };
        let own = request(lane);
        let members = own.0 & self.live;
        let joined = Lanes(members & self.at_collective).filter(|&other| request(other) == own);
        (members, joined.fold(members, |missing, other| missing & !(1 << other)))
    }

    /// Performs each operation whose lanes have all arrived.
    pub(super) fn complete_collectives(&mut self, machine: &mut Machine) -> Result<()> {
        for lane in Lanes(self.at_collective) {
            if self.at_collective >> lane & 1 == 1
                && let (members, 0) = self.members(machine, lane)
                && let Op::Collective(collective) = self.waits_at(machine, lane).form.op
            {
                let pc = self.pcs[lane];
                match collective {
                    Collective::Matrix(_) if members != u32::MAX => {
                        let message =
                            format!("lanes {:#010x} of the warp have exited or do not exist", !members);
                        return Err(machine.blame(
                            Error::new(ErrorKind::MemberMask, message),
                            self,
                            lane,
                            pc,
                        ));
                    }
                    Collective::Matrix(matrix) => self.perform_matrix(machine, matrix, pc)?,
                    Collective::Meet if members == self.live => machine.copies.meet(self.number),
                    _ => self.perform(machine, collective, members),
                }
                Lanes(members).for_each(|lane| self.pcs[lane] += 1);
                self.at_collective &= !members;
            }
        }
        Ok(())
    }

    /// With no lane able to run, any that still waits for others waits for ever.
    pub(super) fn check_no_lane_is_stranded(&self, machine: &Machine) -> Result<()> {
        let Some(lane) = Lanes(self.at_collective).next() else { return Ok(()) };
        let (_, missing) = self.members(machine, lane);
        let message = format!("lanes {missing:#010x} of the member mask never join this operation");
        Err(machine.blame(Error::new(ErrorKind::MemberMask, message), self, lane, self.pcs[lane]))
    }

    fn perform(&mut self, machine: &Machine, collective: Collective, members: u32) {
        let mut sources = [[0; 4]; 32];
        for lane in Lanes(members) {
            for (value, &source) in
                sources[lane].iter_mut().zip(self.waits_at(machine, lane).sources(machine.kernel))
            {
                *value = self.read(machine, source, lane);
            }
        }
        let mode = &self.waits_at(machine, members.trailing_zeros() as usize).form.mode;
        let values = Lanes(members).map(|lane| sources[lane][0]);
        let common = match collective {
            Collective::Vote(decide) => {
                let ballot =
                    Lanes(members).zip(values).fold(0, |ballot, (lane, vote)| ballot | (vote as u32) << lane);
                decide(ballot, members).into()
            }
            Collective::Reduce(eval) => {
                values.reduce(|a, b| eval(mode, &Args { a, b, c: 0, d: 0 })).unwrap_or(0)
            }
            Collective::Meet | Collective::Shuffle(_) | Collective::Matrix(_) => 0,
        };
        for lane in Lanes(members) {
            let mut outputs = [common, 0];
            if let Collective::Shuffle(choose) = collective {
                let [_, b, c, _] = sources[lane].map(|value| value as u32);
                let segment = (c >> 8) & 31;
                let chosen =
                    choose(lane as u32, b & 31, segment, (lane as u32 & segment) | (c & 31 & !segment));
                let from = chosen.map_or(lane, |from| from as usize);
                let value = if members >> from & 1 == 1 { sources[from][0] } else { junk(from as u64) };
                outputs = [value, chosen.is_some().into()];
            }
            for (&result, value) in self.waits_at(machine, lane).results(machine.kernel).iter().zip(outputs) {
                self.write(result, lane, value);
            }
        }
    }
}
