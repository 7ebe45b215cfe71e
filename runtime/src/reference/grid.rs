//! The order in which workgroups run. The language allows any. This takes each in turn, unless there is a seed
//! for [`interleave`] to go by.

use twinlane_ir::internal::Verified;
use twinlane_lower::CompileError;

use super::code::Code;
use super::interleave::{self, Style};
use super::memory::NAME;
use super::order::Chooser;
use super::schedule::Scheduler;
use super::watch::{Halt, Machine};
use super::workgroup::{Invocation, Workgroup};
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
    machine: &mut Machine<'a>,
) -> Result<(), Halt> {
    let (grid, size) = (binding.grid, program.signature.workgroup_size);
    let invocations = points(size).enumerate().map(|(position, local_id)| Invocation { position, local_id });
    let invocations: Vec<Invocation> = invocations.collect();
    let all_registers = code.registers as u64 * invocations.len() as u64;
    // A schedule must not refuse a kernel that runs without one.
    let room = if machine.watch.seed().is_some() { MAX_REGISTER_BYTES } else { CHEAP_REGISTER_BYTES };
    let is_apart = code.meets || all_registers * 8 <= room;
    let (stride, registers) =
        if is_apart { (code.registers, all_registers) } else { (0, code.registers as u64) };
    let bytes = (registers + code.tile_elements()) * 8;
    CompileError::check_limit("bytes of live values in a workgroup", bytes, MAX_REGISTER_BYTES)
        .map_err(Error::from)?;
    let scheduler = |slot| {
        let workgroup = Workgroup { code, params: &binding.params, grid, size, subgroup_size, id: [0; 3] };
        host_zeros(NAME, registers as usize)
            .map(|it| Scheduler::new(workgroup, &invocations, it, stride, slot))
    };

    machine.watch.start_phase(code);
    let Some(seed) = machine.watch.seed() else {
        let mut scheduler = scheduler(0)?;
        return points(grid).try_for_each(|id| match machine.watch.is_on() {
            true => scheduler.run_workgroup::<true>(id, machine),
            false => scheduler.run_workgroup::<false>(id, machine),
        });
    };
    let (style, mut chooser) =
        (Style::new(program, code, seed), Chooser::new(seed ^ machine.watch.clock.phase << 32));
    let affordable = (MAX_REGISTER_BYTES / bytes.max(1)) as usize;
    let slots = if style.is_serial { 1 } else { machine.memory.slots().min(affordable) };
    let schedulers = (0..slots).map(scheduler).collect::<Result<_, _>>()?;
    let shuffles = grid.map(|length| chooser.shuffle(length));
    let ids = points(grid).map(|id| [0, 1, 2].map(|axis| shuffles[axis].at(id[axis])));
    interleave::run(schedulers, ids, &style, &mut chooser, machine)
}

/// Every point of a box, with x running fastest.
fn points([width, height, depth]: [u32; 3]) -> impl Iterator<Item = [u32; 3]> {
    (0..depth).flat_map(move |z| (0..height).flat_map(move |y| (0..width).map(move |x| [x, y, z])))
}
