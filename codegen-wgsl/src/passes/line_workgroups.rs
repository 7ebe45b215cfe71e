//! Declares the workgroup as a line, and works out `lid` and `gid` from the place in that.
//!
//! naga has `subgroup_id` and the lane only in such a workgroup. Vulkan does not say which invocations form a
//! subgroup, so under `subgroup(N)` the place is counted from those two, which makes them consecutive.
//!
//! Where each row of the workgroup is then whole subgroups, its `y` and `z` follow from `subgroup_id` alone. So
//! a driver on the CPU can tell that all lanes agree on them, and loads once where it would gather.

use twinlane_ir::internal::{Builtin, Effects};
use twinlane_lower::build::{Term, rewrite};
use twinlane_lower::module::{Function, Module, Opcode};

/// `row_lanes` is [`Wgsl::row_lanes`](crate::Wgsl::row_lanes).
pub(crate) fn run(Module { functions, globals }: &mut Module<'_>, row_lanes: Option<u32>) {
    let size = globals.workgroup_size();
    if !globals.plan.features.subgroups {
        let has_rows = |lanes: &u32| size[1..] != [1, 1] && size[0].is_multiple_of(*lanes);
        let loops = |function: &Function| function.insts().iter().any(|inst| inst.has(Effects::LOOPS));
        if let Some(lanes) = row_lanes.filter(|lanes| has_rows(lanes) && functions.iter().any(loops)) {
            (globals.plan.is_line, globals.plan.features.subgroups) = (true, true);
            functions.iter_mut().for_each(|function| renumber(function, size, Some(lanes)));
        }
        return;
    }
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
        run(module, None);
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
        let subgroup = lanes.map(|lanes| (builder.builtin(Builtin::SubgroupId), i128::from(lanes)));
        let place = match subgroup {
            Some((id, lanes)) => id * lanes + builder.builtin(Builtin::SubgroupLane),
            None => builder.builtin(Builtin::LocalId(0)),
        };
        let ids =
            [0, 1, 2].map(|axis| is_used[axis].contains(&true).then(|| ids(place, subgroup, size, axis)));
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

/// `lid` and `gid` on one axis. `subgroup` is its id and its lanes, if `place` is counted from those.
fn ids<'a>(
    place: Term<'a>,
    subgroup: Option<(Term<'a>, i128)>,
    size: [u32; 3],
    axis: usize,
) -> [Term<'a>; 2] {
    let builder = place.builder;
    let [below, own, above] = [&size[..axis], &size[axis..=axis], &size[axis + 1..]]
        .map(|sizes| i128::from(sizes.iter().product::<u32>()));
    let workgroup = builder.builtin(Builtin::WorkgroupId(axis as u8));
    if own == 1 {
        return [builder.u32(0), workgroup];
    }
    let (number, each) = match subgroup {
        Some((id, lanes)) if below % lanes == 0 => (id, below / lanes),
        _ => (place, below),
    };
    let row = if each == 1 { number } else { number / each };
    let local = if above == 1 { row } else { row % own };
    [local, workgroup * own + local]
}
