//! Calls and returns.

use super::lanes::Lanes;
use super::machine::Machine;
use super::warp::Warp;
use crate::bits::junk;
use crate::kernel::{Frame, Kernel};
use crate::layout::Space;

impl Warp {
    /// Gives the instruction that the lanes go to.
    pub(super) fn call(&mut self, machine: &Machine, pc: u32, active: u32) -> u32 {
        Lanes(active).for_each(|lane| self.calls[lane].push(pc));
        let kernel = machine.kernel;
        kernel.frames[self.read(machine, kernel.instructions[pc as usize].sources(kernel)[0], 0) as usize]
            .start
    }

    /// Sends each lane back to its own caller. What the function held is junk again for the next call.
    pub(super) fn come_back(&mut self, kernel: &Kernel, pc: u32, active: u32) {
        let frame = &kernel.frames[kernel.frames.partition_point(|frame| frame.start <= pc) - 1];
        self.forget_registers(frame, active);
        for lane in Lanes(active) {
            let own = kernel.layouts[Space::Local as usize].storage_size * lane as u64;
            self.storage.local.forget_words(own + frame.local.start..own + frame.local.end);
            self.pcs[lane] = self.calls[lane].pop().expect("only a call leads into a function") + 1;
        }
    }

    pub(super) fn forget_registers(&mut self, frame: &Frame, lanes: u32) {
        for (slot, &bits) in (frame.first_slot as usize..).zip(&frame.junk_widths) {
            for at in Lanes(lanes).map(|lane| slot * self.stride + lane) {
                self.storage.registers[at] = junk(at as u64 + 1) >> (64 - bits);
            }
        }
    }
}
