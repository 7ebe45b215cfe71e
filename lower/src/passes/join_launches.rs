//! Runs launches that follow each other as one.
//!
//! A `grid_barrier()` costs a launch only where its order matters: where a buffer is written on one
//! side and touched on the other, and not just by each invocation at its own element.

use std::mem::take;

use twinlane_ir::internal::{Effects, Space};

use crate::module::{Function, Globals, Module, Opcode, entry_count};
use crate::plan::{Action, GridRule};
use crate::translate::Translation;

/// What a launch does with a buffer.
#[derive(Clone, Copy, Default)]
struct Use {
    effects: Effects,
    /// At an index other than `gid.x`.
    strays: bool,
}

struct Launch {
    /// Their positions in the module.
    functions: Vec<usize>,
    uses: Vec<Use>,
    has_shared_memory: bool,
    /// Whether a later pass may give it some, for operations of a group.
    may_need_scratch: bool,
}

pub(crate) fn run(Module { functions, globals }: &mut Module<'_>) {
    if entry_count(functions) == 1 {
        return;
    }
    let routines = functions.split_off(entry_count(functions));
    let may_flatten = !globals.options.any_grid && globals.workgroup_size()[1..] == [1, 1];
    let mut launches: Vec<Launch> = Vec::new();
    for action in take(&mut globals.plan.actions) {
        let Action::Launch(position) = action else {
            globals.plan.actions.push(action);
            continue;
        };
        let next = Launch::of(position, &functions[position], globals);
        match (launches.last_mut(), globals.plan.actions.last()) {
            (Some(last), Some(Action::Launch(_))) if last.can_take(&next, may_flatten) => {
                // `gid.x` tells invocations apart only with one workgroup on y and z.
                if last.conflicts(&next).next().is_some() {
                    globals.machine.grid_limit[1..].fill(1);
                    globals.plan.grid = GridRule::AtMost(globals.machine.grid_limit);
                }
                last.take(next);
            }
            _ => {
                globals.plan.actions.push(Action::Launch(launches.len()));
                launches.push(next);
            }
        }
    }
    // One after the other, the later ones would work out again what the first has.
    let mut translation = Translation::new(globals);
    let joined = launches.iter().map(|launch| match launch.functions[..] {
        [only] => take(&mut functions[only]),
        ref several => translation.phases(&Vec::from_iter(several.iter().map(|&it| functions[it].phase))),
    });
    *functions = joined.chain(routines).collect();
}

impl Launch {
    fn of(position: usize, function: &Function, globals: &Globals<'_>) -> Self {
        let uses = vec![Use::default(); globals.program.signature.buffers.len()];
        let mut launch =
            Self { functions: vec![position], uses, has_shared_memory: false, may_need_scratch: false };
        for inst in function.insts() {
            launch.may_need_scratch |= match inst.opcode() {
                Opcode::Apply(op, _) if op.is_subgroup() => globals.emulates_subgroups(),
                Opcode::Apply(..) | Opcode::CallRoutine(..) => inst.has(Effects::CONVERGES),
                _ => inst.ty.is_tile(),
            };
            for (array, effects) in globals.touched(inst) {
                launch.has_shared_memory |= globals.space(array) == Space::Shared;
                if let Some(it) = launch.uses.get_mut(array.index()) {
                    it.effects |= effects;
                    it.strays |= !function.is_at_own_element(inst);
                }
            }
        }
        launch
    }

    /// For each buffer whose order matters, whether either strays.
    fn conflicts(&self, next: &Self) -> impl Iterator<Item = bool> {
        let both =
            self.uses.iter().zip(&next.uses).filter(|(a, b)| !a.effects.is_empty() && !b.effects.is_empty());
        both.filter(|(a, b)| (a.effects | b.effects).contains(Effects::WRITES))
            .map(|(a, b)| a.strays || b.strays)
    }

    /// Two that each fit in shared memory may not fit together.
    fn can_take(&self, next: &Self, may_flatten: bool) -> bool {
        let takes_room = |launch: &Self| launch.has_shared_memory || launch.may_need_scratch;
        !(takes_room(self) && takes_room(next)) && self.conflicts(next).all(|strays| may_flatten && !strays)
    }

    fn take(&mut self, next: Self) {
        self.functions.extend(next.functions);
        self.has_shared_memory |= next.has_shared_memory;
        self.may_need_scratch |= next.may_need_scratch;
        for (it, other) in self.uses.iter_mut().zip(next.uses) {
            *it = Use { effects: it.effects | other.effects, strays: it.strays || other.strays };
        }
    }
}
