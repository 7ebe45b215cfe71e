//! The order in which workgroups and invocations run. The language allows any. This takes each in turn, or
//! with a seed shuffles the workgroups and interleaves the invocations of each.

use twinlane_ir::internal::{Builtin, Verified};
use twinlane_lower::CompileError;

use super::NAME;
use super::code::{Code, Meeting, Target};
use super::invocation::{Invocation, Stop, Workgroup};
use super::lockstep::Lanes;
use super::memory::Memory;
use super::order::Chooser;
use super::watch::{Halt, Watch};
use crate::Error;
use crate::binding::Binding;
use crate::host::host_zeros;

/// The registers of all the invocations that are under way at once.
const MAX_REGISTER_BYTES: u64 = 1 << 30;
/// Up to so many stay in the CPU's caches, so that it pays to start in lockstep.
const CHEAP_REGISTER_BYTES: u64 = 256 << 10;

/// Runs one phase over a whole grid.
pub fn run_grid<'a>(
    program: &'a Verified,
    code: &Code,
    binding: &Binding,
    subgroup_size: u32,
    memory: &mut Memory<'_>,
    watch: &mut Watch<'a>,
) -> Result<(), Halt> {
    let (grid, size) = (binding.grid, program.signature.workgroup_size);
    let invocations = points(size).enumerate().map(|(position, local_id)| Invocation { position, local_id });
    let invocations: Vec<Invocation> = invocations.collect();
    let all_registers = code.registers as u64 * invocations.len() as u64;
    // A schedule must not refuse a kernel that runs without one.
    let room = if watch.chooser.is_some() { MAX_REGISTER_BYTES } else { CHEAP_REGISTER_BYTES };
    let is_apart = code.meets || all_registers * 8 <= room;
    let (stride, registers) =
        if is_apart { (code.registers, all_registers) } else { (0, code.registers as u64) };
    CompileError::check_limit("bytes of live values in a workgroup", registers * 8, MAX_REGISTER_BYTES)
        .map_err(Error::from)?;
    let registers = host_zeros(NAME, registers as usize)?;

    watch.start_phase(code);
    let shuffles = watch.chooser.as_mut().map(|chooser| grid.map(|length| chooser.shuffle(length)));
    let workgroup = Workgroup { code, params: &binding.params, grid, size, subgroup_size, id: [0; 3] };
    let mut scheduler = Scheduler { program, workgroup, invocations, registers, stride, ready: Vec::new() };
    points(grid).try_for_each(|id| {
        let id = shuffles.as_ref().map_or(id, |shuffles| [0, 1, 2].map(|axis| shuffles[axis].at(id[axis])));
        scheduler.run_workgroup(id, memory, watch)
    })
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
    /// In a watched round, each invocation that has not reached its stop, and its next instruction.
    ready: Vec<(usize, Target)>,
}

impl Scheduler<'_> {
    fn run_workgroup(
        &mut self,
        id: [u32; 3],
        memory: &mut Memory<'_>,
        watch: &mut Watch<'_>,
    ) -> Result<(), Halt> {
        self.workgroup.id = id;
        memory.start_workgroup();
        watch.start_workgroup();
        let round = if watch.is_on() { Self::run_watched_round } else { Self::run_round };
        let lanes =
            Lanes { invocations: &self.invocations, registers: &mut self.registers, stride: self.stride };
        let mut next =
            if self.stride > 0 && !watch.sees_everything() { lanes.run(&self.workgroup, memory) } else { 0 };
        while let Some(Stop::Waiting { meeting, resume }) = round(self, next, memory, watch)? {
            watch.clock.interval += u64::from(meeting == Meeting::Barrier);
            self.meet(meeting);
            next = resume;
        }
        Ok(())
    }

    /// Runs every invocation from `next` to its next stop, which is the same for all.
    fn run_round(
        &mut self,
        next: Target,
        memory: &mut Memory<'_>,
        watch: &mut Watch<'_>,
    ) -> Result<Option<Stop>, Halt> {
        let mut common = None;
        for invocation in &self.invocations {
            let registers = &mut self.registers[invocation.position * self.stride..];
            let stop = self.workgroup.run::<false>(invocation, next, registers, memory, watch);
            if !matches!((stop, common), (Stop::Returned, Some(Stop::Returned))) {
                self.arrive(invocation, stop, &mut common)?;
            }
        }
        Ok(common)
    }

    /// The same under the watch, which may choose who runs and for how long.
    fn run_watched_round(
        &mut self,
        next: Target,
        memory: &mut Memory<'_>,
        watch: &mut Watch<'_>,
    ) -> Result<Option<Stop>, Halt> {
        let mut common = None;
        self.ready.extend((0..self.invocations.len()).rev().map(|position| (position, next)));
        while let Some(last) = self.ready.len().checked_sub(1) {
            let chosen = watch.chooser.as_mut().map_or(last, |chooser| chooser.below(last + 1));
            watch.turn = watch.chooser.as_mut().filter(|_| self.stride > 0).map_or(u64::MAX, Chooser::turn);
            let (position, next) = self.ready[chosen];
            let (invocation, registers) =
                (&self.invocations[position], &mut self.registers[position * self.stride..]);
            match self.workgroup.run::<true>(invocation, next, registers, memory, watch) {
                Stop::Paused { resume } => match watch.halt.take() {
                    Some(halt) => return Err(halt),
                    None => self.ready[chosen].1 = resume,
                },
                stop => {
                    self.arrive(invocation, stop, &mut common)?;
                    self.ready.swap_remove(chosen);
                }
            }
        }
        Ok(common)
    }

    /// Checks that an invocation has not failed, and has stopped where the others did.
    #[inline]
    fn arrive(&self, invocation: &Invocation, stop: Stop, common: &mut Option<Stop>) -> Result<(), Error> {
        if let Stop::Failed { assertion } = stop {
            let gid = [0, 1, 2].map(|axis| self.workgroup.builtin(invocation, Builtin::GlobalId(axis)));
            return Err(Error::assertion(self.program.assertions[assertion as usize].as_str(), gid));
        }
        if *common.get_or_insert(stop) != stop {
            let message = "only some of a workgroup reached a barrier or a subgroup operation, \
                which the verifier should have refused; please report this kernel";
            return Err(Error::device(NAME, message));
        }
        Ok(())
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
