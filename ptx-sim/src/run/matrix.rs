//! The matrix instructions, which all 32 lanes of a warp run as one.

use super::machine::Machine;
use super::warp::Warp;
use crate::error::{Result, fail};
use crate::isa::{Fragment, Matrix, Mode, transposed};
use crate::kernel::Operand;
use crate::layout::Space;

/// The bytes of a line of a block, whose address one lane gives.
const LINE_BYTES: u64 = 16;

impl Warp {
    pub(super) fn perform_matrix(&mut self, machine: &mut Machine, matrix: Matrix, pc: u32) -> Result<()> {
        let instruction = &machine.kernel.instructions[pc as usize];
        let (mode, sources) = (&instruction.form.mode, instruction.sources(machine.kernel));
        let turned = |block: Fragment| if mode.transposes { transposed(&block) } else { block };
        let mut blocks = [[0; 32]; 4];
        match matrix {
            Matrix::Multiply(shape) => {
                let mut all = [[0; 32]; 10];
                all.iter_mut()
                    .zip(sources)
                    .for_each(|(block, &source)| *block = self.fragment(machine, source));
                let [left, right, sums] = shape.registers(mode.factors[0]).map(usize::from);
                blocks[..sums].copy_from_slice(&all[left + right..][..sums]);
                shape.multiply(mode, &all[..left], &all[left..][..right], &mut blocks);
                machine.traffic.iter_mut().for_each(|traffic| traffic.matrix_products += 1);
            }
            Matrix::Transpose => blocks[0] = transposed(&self.fragment(machine, sources[0])),
            Matrix::Load => {
                let lines = self.lines(machine, pc)?;
                let shared = &machine.cells[Space::Shared as usize];
                for (block, lines) in blocks.iter_mut().zip(lines.chunks(8)).take(mode.vector.into()) {
                    let word = |lane: usize| shared.load(lines[lane / 4] + lane as u64 % 4 * 4, 4) as u32;
                    *block = turned(std::array::from_fn(word));
                }
            }
            Matrix::Store => {
                for (&source, lines) in sources[2..].iter().zip(self.lines(machine, pc)?.chunks(8)) {
                    for (lane, word) in turned(self.fragment(machine, source)).into_iter().enumerate() {
                        let offset = lines[lane / 4] + lane as u64 % 4 * 4;
                        machine.cells[Space::Shared as usize].store(offset, 4, word.into());
                    }
                }
            }
        }
        for (&result, block) in instruction.results(machine.kernel).iter().zip(&blocks) {
            (0..32).for_each(|lane| self.write(result, lane, block[lane].into()));
        }
        Ok(())
    }

    fn fragment(&self, machine: &Machine, source: Operand) -> Fragment {
        std::array::from_fn(|lane| self.read(machine, source, lane) as u32)
    }

    /// Where in the cells of shared memory each lane's line is.
    fn lines(&self, machine: &mut Machine, pc: u32) -> Result<[u64; 32]> {
        let instruction = &machine.kernel.instructions[pc as usize];
        let (mode, sources) = (&instruction.form.mode, instruction.sources(machine.kernel));
        let addresses: [u64; 32] = std::array::from_fn(|lane| {
            self.read(machine, sources[0], lane).wrapping_add(self.read(machine, sources[1], lane))
        });
        let used = 8 * usize::from(mode.vector);
        // Before `sm_80`, even the addresses that are not used must be valid.
        let checked = if machine.entry.level.target < 80 { 32 } else { used };
        let mut lines = [0; 32];
        for lane in 0..checked {
            lines[lane] = (self.line(machine, mode, addresses[lane], lane < used))
                .map_err(|error| machine.blame(error, self, lane, pc))?;
        }
        if let Some(traffic) = &mut machine.traffic {
            traffic
                .record_shared(LINE_BYTES, addresses[..used].iter().map(|at| at & 0xffff_ffff).enumerate());
        }
        Ok(lines)
    }

    fn line(&self, machine: &mut Machine, mode: &Mode, address: u64, is_used: bool) -> Result<u64> {
        let (Space::Shared, address) = mode.space.resolve(address) else {
            fail!(WildAddress, "address {address:#x} is not in shared memory");
        };
        if address % LINE_BYTES != 0 {
            fail!(Misaligned, "Shared address {address:#x} is not a multiple of {LINE_BYTES}");
        }
        let offset = machine.shared.locate(Space::Shared, address, LINE_BYTES)?;
        if is_used {
            machine.copies.access(offset, LINE_BYTES, self.number, u32::MAX)?;
        }
        Ok(offset)
    }
}
