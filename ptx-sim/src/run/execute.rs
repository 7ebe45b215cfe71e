//! Applies an instruction that neither branches nor waits to the active lanes.

use super::lanes::Lanes;
use super::machine::Machine;
use super::warp::Warp;
use crate::bits::low_bits;
use crate::error::Result;
use crate::isa::{Args, Eval, Mode, Op};
use crate::kernel::Operand;

impl Warp {
    pub(super) fn execute(&mut self, machine: &mut Machine, pc: u32, active: u32) -> Result<()> {
        let instruction = &machine.kernel.instructions[pc as usize];
        let (results, sources) = (instruction.results(machine.kernel), instruction.sources(machine.kernel));
        let mode = &instruction.form.mode;
        self.gather(machine, sources);
        let inputs = &machine.inputs;
        match instruction.form.op {
            Op::Compute(eval) => self.compute(inputs, mode, eval, results[0], active),
            Op::Pair(first, second) => {
                for (eval, &result) in [first, second].into_iter().zip(results) {
                    self.compute(inputs, mode, eval, result, active);
                }
            }
            Op::Pack => {
                let width = mode.ty.width() / sources.len() as u32;
                for lane in Lanes(active) {
                    let whole =
                        inputs[..sources.len()].iter().rfold(0, |high, part| high << width | part[lane]);
                    self.write(results[0], lane, whole);
                }
            }
            Op::Unpack => {
                let width = mode.ty.bits as usize / results.len();
                for (index, &part) in results.iter().enumerate() {
                    Lanes(active).for_each(|lane| self.write(part, lane, inputs[0][lane] >> (index * width)));
                }
            }
            Op::ActiveMask => Lanes(active).for_each(|lane| self.write(results[0], lane, active.into())),
            Op::Load | Op::Store | Op::Atomic(_) => self.access(machine, pc, active)?,
            Op::Copy(copying) => self.copy(machine, copying, pc, active)?,
            Op::Fence | Op::Collective(_) | Op::Barrier => {}
            Op::Branch | Op::Call | Op::Return | Op::Exit | Op::Trap => {}
        }
        Ok(())
    }

    /// Copies the sources aside, since a result may overwrite one. Those up to the fourth that are absent read 0.
    fn gather(&self, machine: &mut Machine, sources: &[Operand]) {
        let lanes = self.stride;
        for (index, &source) in sources.iter().enumerate() {
            match source {
                Operand::Register { slot, .. } => {
                    let values = &self.storage.registers[slot as usize * lanes..][..lanes];
                    machine.inputs[index][..lanes].copy_from_slice(values);
                }
                Operand::Immediate(value) => machine.inputs[index] = [value; 32],
                _ => {
                    (0..lanes).for_each(|lane| machine.inputs[index][lane] = self.read(machine, source, lane))
                }
            }
        }
        for index in sources.len()..4 {
            machine.inputs[index] = [0; 32];
        }
    }

    fn compute(&mut self, inputs: &[[u64; 32]; 6], mode: &Mode, eval: Eval, result: Operand, active: u32) {
        let Operand::Register { slot, bits } = result else { return };
        let (values, mask) =
            (&mut self.storage.registers[slot as usize * self.stride..], low_bits(bits as u32));
        let [a, b, c, d, ..] = inputs;
        for lane in Lanes(active) {
            values[lane] = eval(mode, &Args { a: a[lane], b: b[lane], c: c[lane], d: d[lane] }) & mask;
        }
    }
}
