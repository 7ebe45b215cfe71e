//! Groups a program's phases into launches.
//!
//! A `grid_barrier()` costs a launch only where its order matters: where a buffer is written on one
//! side and touched on the other, and not just by each invocation at its own element.

use std::ops::Range;

use twinlane_ir::internal::{Builtin, Collective, Phase, Space, Step, Verified};

use crate::options::Options;
use crate::pass::{Pass, PassSet};

pub(crate) enum Stage {
    /// These phases run as one kernel.
    Launch(Range<usize>),
    Collective(Collective),
}

pub(crate) struct Schedule {
    pub stages: Vec<Stage>,
    /// Whether it relies on `gid.x` telling invocations apart, so on one workgroup on y and z.
    pub needs_flat_grid: bool,
}

#[derive(Clone, Copy, Default)]
struct Use {
    touches: bool,
    writes: bool,
    /// At an index other than `gid.x`.
    strays: bool,
}

fn uses(program: &Verified, phase: &Phase) -> Vec<Use> {
    let mut uses = vec![Use::default(); program.signature.buffers.len()];
    for (array, index, writes) in steps(program, phase).iter().filter_map(Step::access) {
        if let Some(entry) = uses.get_mut(array.index()) {
            let strays = program.steps[index] != Step::Builtin(Builtin::GlobalId(0));
            *entry = entry.with(Use { touches: true, writes, strays });
        }
    }
    uses
}

impl Use {
    fn with(self, other: Self) -> Self {
        Self {
            touches: self.touches | other.touches,
            writes: self.writes | other.writes,
            strays: self.strays | other.strays,
        }
    }
}

fn steps<'a>(program: &'a Verified, phase: &Phase) -> &'a [Step] {
    &program.steps[phase.steps.clone()].raw
}

fn has_effect(program: &Verified, phase: &Phase) -> bool {
    steps(program, phase).iter().any(|step| match step.access() {
        Some((array, _, writes)) => writes && program.arrays[array].space == Space::WriteBuffer,
        None => matches!(step, Step::Assert { .. }),
    })
}

fn uses_shared_memory(program: &Verified, phase: &Phase) -> bool {
    let mut accesses = steps(program, phase).iter().filter_map(Step::access);
    accesses.any(|(array, ..)| program.arrays[array].space == Space::Shared)
}

pub(crate) fn schedule(program: &Verified, options: &Options, passes: PassSet) -> Schedule {
    let may_join = passes.contains(Pass::JoinLaunches) && program.phases.len() > 1;
    let may_join_own = !options.any_grid && program.signature.workgroup_size[1..] == [1, 1];
    let mut schedule = Schedule { stages: Vec::new(), needs_flat_grid: false };
    let mut launch_uses: Vec<Use> = Vec::new();
    // Two phases that each fit in shared memory may not fit together.
    let mut shared_phases = 0;
    for (number, phase) in program.phases.iter().enumerate() {
        let is_shared = usize::from(may_join && uses_shared_memory(program, phase));
        shared_phases += is_shared;
        if has_effect(program, phase) {
            let phase_uses = if may_join { uses(program, phase) } else { Vec::new() };
            let both = || launch_uses.iter().zip(&phase_uses);
            let conflicts = || both().filter(|(a, b)| a.touches && b.touches && (a.writes || b.writes));
            match schedule.stages.last_mut() {
                Some(Stage::Launch(phases))
                    if may_join
                        && shared_phases <= 1
                        && conflicts().all(|(a, b)| may_join_own && !a.strays && !b.strays) =>
                {
                    phases.end = number + 1;
                    schedule.needs_flat_grid |= conflicts().next().is_some();
                    launch_uses = both().map(|(a, b)| a.with(*b)).collect();
                }
                _ => {
                    schedule.stages.push(Stage::Launch(number..number + 1));
                    (launch_uses, shared_phases) = (phase_uses, is_shared);
                }
            }
        }
        schedule.stages.extend(
            program.grid_points.get(number).and_then(|point| point.collective).map(Stage::Collective),
        );
    }
    schedule
}
