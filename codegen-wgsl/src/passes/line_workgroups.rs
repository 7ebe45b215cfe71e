//! Declares the workgroup as a line, and works out `lid` and `gid` from the place in that.
//!
//! naga has `subgroup_id` and the lane only in such a workgroup. Vulkan does not say which invocations form a
//! subgroup, so under `subgroup(N)` the place is counted from those two, which makes them consecutive.

use twinlane_ir::internal::Builtin;
use twinlane_lower::build::{Builder, Term, rewrite};
use twinlane_lower::module::{Function, Module, Opcode};

pub(crate) fn run(Module { functions, globals }: &mut Module<'_>) {
    if !globals.plan.features.subgroups {
        return;
    }
    let size = globals.workgroup_size();
    let is_whole = |lanes: &u32| size.iter().product::<u32>().is_multiple_of(*lanes);
    let lanes =
        globals.program.signature.subgroup_size.filter(is_whole).filter(|_| !globals.emulates_subgroups());
    // In an entry point, `subgroup_lane` has another way to the lane.
    let is_refused = |function: &Function| {
        function.any(|opcode| match opcode {
            Opcode::Builtin(Builtin::SubgroupId) => true,
            Opcode::Builtin(Builtin::SubgroupLane) => function.routine.is_some(),
            _ => false,
        })
    };
    if lanes.is_some() || (size[1..] != [1, 1] && functions.iter().any(is_refused)) {
        globals.plan.is_line = true;
        functions.iter_mut().for_each(|function| renumber(function, size, lanes));
    }
}

/// Tint needs that only for its matrices: the size on x must be a multiple of the subgroup's.
pub(crate) fn run_for_matrices(module: &mut Module<'_>) {
    if module.globals.plan.features.cooperative_matrices {
        run(module);
    }
}

/// The axis of a `lid` or a `gid`, and whether it is the latter.
fn position(opcode: Opcode) -> Option<(usize, bool)> {
    match opcode {
        Opcode::Builtin(Builtin::LocalId(axis)) => Some((axis.into(), false)),
        Opcode::Builtin(Builtin::GlobalId(axis)) => Some((axis.into(), true)),
        _ => None,
    }
}

fn renumber(function: &mut Function, size: [u32; 3], lanes: Option<u32>) {
    let mut is_used = [[false; 2]; 3];
    for (axis, is_global) in function.insts().iter().filter_map(|inst| position(inst.opcode())) {
        is_used[axis][usize::from(is_global)] = true;
    }
    if is_used == [[false; 2]; 3] {
        return;
    }
    let start = function
        .insts()
        .rposition(|inst| inst.opcode() == Opcode::Parameter)
        .map_or(0, |last| last.index() + 1);
    rewrite(function, |mut rewriter| {
        rewriter.old.iter().take(start).for_each(|(value, _)| rewriter.copy(value));
        let builder = rewriter.builder;
        let place = match lanes {
            Some(lanes) => {
                builder.builtin(Builtin::SubgroupId) * i128::from(lanes)
                    + builder.builtin(Builtin::SubgroupLane)
            }
            None => builder.builtin(Builtin::LocalId(0)),
        };
        let ids =
            [0, 1, 2].map(|axis| is_used[axis].contains(&true).then(|| ids(builder, place, size, axis)));
        for (value, inst) in rewriter.old.iter().skip(start) {
            match position(inst.opcode())
                .and_then(|(axis, is_global)| Some(ids[axis]?[usize::from(is_global)]))
            {
                Some(id) => rewriter.replace(value, id),
                None => rewriter.copy(value),
            }
        }
    });
}

/// `lid` and `gid` on one axis.
fn ids<'a>(builder: &'a Builder, place: Term<'a>, size: [u32; 3], axis: usize) -> [Term<'a>; 2] {
    let [below, own, above] = [&size[..axis], &size[axis..=axis], &size[axis + 1..]]
        .map(|sizes| i128::from(sizes.iter().product::<u32>()));
    let workgroup = builder.builtin(Builtin::WorkgroupId(axis as u8));
    if own == 1 {
        return [builder.u32(0), workgroup];
    }
    let row = if below == 1 { place } else { place / below };
    let local = if above == 1 { row } else { row % own };
    [local, workgroup * own + local]
}
