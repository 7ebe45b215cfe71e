//! The order in which workgroups and invocations run. The language allows any; this takes each in turn.

use twinlane_ir::internal::{Builtin, Verified};
use twinlane_lower::CompileError;

use super::NAME;
use super::code::{Code, Meeting, Target};
use super::invocation::{Invocation, Stop, Workgroup};
use super::memory::Memory;
use crate::Error;
use crate::binding::Binding;
use crate::engine::host_zeros;

/// The registers of all the invocations that are under way at once.
const MAX_REGISTER_BYTES: u64 = 1 << 30;

/// Runs one phase over a whole grid.
pub fn run_grid(
    program: &Verified,
    code: &Code,
    binding: &Binding,
    subgroup_size: u32,
    memory: &mut Memory<'_>,
) -> Result<(), Error> {
    let (grid, size) = (binding.grid, program.signature.workgroup_size);
    let invocations = points(size).enumerate().map(|(position, local_id)| Invocation { position, local_id });
    let invocations: Vec<Invocation> = invocations.collect();
    let stride = if code.meets { code.registers } else { 0 };
    let registers = (stride as u64 * (invocations.len() as u64 - 1)) + code.registers as u64;
    CompileError::check_limit("bytes of live values in a workgroup", registers * 8, MAX_REGISTER_BYTES)?;
    let registers = host_zeros(NAME, registers as usize)?;

    let (instructions, params) = (&code.instructions, &binding.params);
    let workgroup = Workgroup { instructions, params, grid, size, subgroup_size, id: [0; 3] };
    let mut scheduler = Scheduler { program, workgroup, invocations, registers, stride };
    points(grid).try_for_each(|id| scheduler.run_workgroup(id, memory))
}

/// Every point of a box, with x running fastest.
fn points([width, height, depth]: [u32; 3]) -> impl Iterator<Item = [u32; 3]> {
    (0..depth).flat_map(move |z| (0..height).flat_map(move |y| (0..width).map(move |x| [x, y, z])))
}

struct Scheduler<'a> {
    program: &'a Verified,
    workgroup: Workgroup<'a>,
    invocations: Vec<Invocation>,
    registers: Vec<u64>,
    /// From one invocation's registers to the next; zero when each ends before the next starts.
    stride: usize,
}

impl Scheduler<'_> {
    fn run_workgroup(&mut self, id: [u32; 3], memory: &mut Memory<'_>) -> Result<(), Error> {
        self.workgroup.id = id;
        memory.start_workgroup();
        let mut next = 0;
        while let Stop::Waiting { meeting, resume } = self.run_round(next, memory)? {
            self.meet(meeting);
            next = resume;
        }
        Ok(())
    }

    /// Runs every invocation from `next` to its next stop, which is the same for all.
    fn run_round(&mut self, next: Target, memory: &mut Memory<'_>) -> Result<Stop, Error> {
        let mut common = None;
        for invocation in &self.invocations {
            let registers = &mut self.registers[invocation.position * self.stride..];
            let stop = self.workgroup.run(invocation, next, registers, memory);
            if let Stop::Failed { assertion } = stop {
                let gid = [0, 1, 2].map(|axis| self.workgroup.builtin(invocation, Builtin::GlobalId(axis)));
                return Err(Error::assertion(self.program.assertions[assertion as usize].as_str(), gid));
            }
            if *common.get_or_insert(stop) != stop {
                let message = "only some of a workgroup reached a barrier or a subgroup operation, \
                    which the verifier should have refused; please report this kernel";
                return Err(Error::device(NAME, message));
            }
        }
        Ok(common.unwrap_or(Stop::Returned))
    }

    fn meet(&mut self, meeting: Meeting) {
        let Meeting::Subgroup { to, op, ty, operands } = meeting else { return };
        let size = self.workgroup.subgroup_size;
        for subgroup in self.registers.chunks_mut(self.stride * size as usize) {
            let lanes = subgroup.chunks(self.stride).map(|lane| operands.map(|from| lane[from as usize]));
            let results = op.evaluate_lanes(ty, size, &lanes.collect::<Vec<_>>());
            for (lane, result) in subgroup.chunks_mut(self.stride).zip(results) {
                lane[to as usize] = result;
            }
        }
    }
}
