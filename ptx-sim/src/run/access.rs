//! Loads, stores and atomics: one request of a warp, served lane by lane.

use super::lanes::Lanes;
use super::machine::Machine;
use super::warp::Warp;
use crate::error::{Result, fail};
use crate::isa::{Args, Form, Op};
use crate::kernel::Operand;
use crate::layout::Space;
use crate::memory::Mark;

impl Warp {
    /// The sources, already gathered, are a base, an offset and then the data.
    pub(super) fn access(&mut self, machine: &mut Machine, pc: u32, active: u32) -> Result<()> {
        let instruction = &machine.kernel.instructions[pc as usize];
        let (form, results) = (&instruction.form, instruction.results(machine.kernel));
        // Every thread reads the parameters, so it pays to look each up only once for the warp.
        let uniform = form.mode.space == Space::Param
            && matches!(instruction.sources(machine.kernel)[0], Operand::Immediate(_));
        if let Some(traffic) = &mut machine.traffic {
            let [bases, offsets, ..] = &machine.inputs;
            let within = |wanted| {
                Lanes(active).filter_map(move |lane| {
                    let (space, address) = form.mode.space.resolve(bases[lane].wrapping_add(offsets[lane]));
                    (space == wanted).then_some((lane, address))
                })
            };
            traffic.record(within(Space::Global).map(|(_, address)| address));
            traffic.record_shared(form.mode.ty.bytes() * u64::from(form.mode.vector), within(Space::Shared));
        }
        let mut values = [0; 4];
        let first = machine.turn.first_lane;
        machine.turn.accesses -=
            u64::from(matches!(form.mode.space, Space::Global | Space::Generic | Space::Shared));
        let lanes = Lanes(active.rotate_right(first)).map(|lane| (lane + first as usize) % 32);
        for (position, lane) in lanes.enumerate() {
            if (position == 0 || !uniform)
                && let Err(error) = self.access_lane(machine, form, lane, &mut values)
            {
                return Err(machine.blame(error, self, lane, pc));
            }
            for (index, &result) in results.iter().enumerate() {
                self.write(result, lane, values[index]);
            }
        }
        Ok(())
    }

    /// Leaves in `values` what the lane reads.
    fn access_lane(
        &mut self,
        machine: &mut Machine,
        form: &Form,
        lane: usize,
        values: &mut [u64; 4],
    ) -> Result<()> {
        let (mode, inputs) = (&form.mode, &machine.inputs);
        let (space, address) = mode.space.resolve(inputs[0][lane].wrapping_add(inputs[1][lane]));
        let (size, count) = (mode.ty.bytes(), mode.vector as usize);
        let length = size * count as u64;
        if address & (length - 1) != 0 {
            fail!(Misaligned, "{space:?} address {address:#x} is not a multiple of {length}");
        }
        let (cells, offset) = match (space, form.op) {
            (Space::Global | Space::Generic, op) => {
                let mark = match op {
                    Op::Load => mode.non_coherent.then_some(Mark::ReadNonCoherently),
                    _ => machine.kernel.reads_non_coherently.then_some(Mark::Written),
                };
                machine.memory.access(address, length, mark)?
            }
            (Space::Const | Space::Param, Op::Store | Op::Atomic(_)) | (Space::Local, Op::Atomic(_)) => {
                fail!(WildAddress, "this instruction cannot write {space:?} memory");
            }
            _ => {
                let layout = if space == Space::Shared {
                    &machine.shared
                } else {
                    &machine.kernel.layouts[space as usize]
                };
                let offset = layout.locate(space, address, length)?;
                if space == Space::Shared {
                    machine.copies.access(offset, length, self.number, 1 << lane)?;
                }
                match space {
                    Space::Local => (&mut self.storage.local, offset + layout.storage_size * lane as u64),
                    _ => (&mut machine.cells[space as usize], offset),
                }
            }
        };
        for index in 0..count {
            let offset = offset + size * index as u64;
            match form.op {
                Op::Store => cells.store(offset, size, inputs[2 + index][lane]),
                Op::Atomic(update) => {
                    let mut mode = *mode;
                    mode.space = space;
                    values[0] = cells.load(offset, size);
                    let args = Args { a: values[0], b: inputs[2][lane], c: inputs[3][lane], d: 0 };
                    cells.store(offset, size, update(&mode, &args));
                }
                _ => values[index] = mode.ty.extend(cells.load(offset, size)),
            }
        }
        Ok(())
    }
}
