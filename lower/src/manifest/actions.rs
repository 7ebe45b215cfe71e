//! The manifest's actions. The rules that our executor has as code are spelt out here as data.

use twinlane_ir::internal::{Collective, CollectiveKind, Verified};

use super::formula::Formula;
use super::json::{Json, object};
use crate::plan::{Action, COARSENING, GridRule, Plan};

const AXES: [char; 3] = ['x', 'y', 'z'];

/// The checks come first, so that a host which refuses a dispatch has changed nothing.
pub(super) fn actions(plan: &Plan) -> Json {
    let buffers = plan.signature.buffers.iter().enumerate();
    let outputs = buffers.filter(|(_, buffer)| !buffer.access.is_input());
    let zeroing = outputs.map(|(position, _)| zero(plan, position));
    let work = plan.actions.iter().map(|action| match *action {
        Action::Launch(entry) => object! {
            "kind": "launch",
            "when": shortest_axis(),
            "entry_point": entry,
            "workgroups": Json::list(workgroups(plan)),
        },
        Action::Collective(it) => collective(it),
    });
    Json::list(length_checks(plan).into_iter().chain(grid_checks(plan)).chain(zeroing).chain(work))
}

/// As [`DefaultGrid::workgroups`](twinlane_ir::internal::DefaultGrid::workgroups).
pub(super) fn default_grid(program: &Verified) -> Option<Json> {
    let (signature, threads) = (&program.signature, &program.default_grid().ok()?.threads);
    let cover = |axis: usize| {
        Some(Formula::of_threads(&threads[axis], signature)?.in_groups_of(signature.workgroup_size[axis]))
    };
    Some(Json::list([cover(0)?, cover(1)?, cover(2)?]))
}

/// It is zero for an empty grid alone.
fn shortest_axis() -> Formula {
    Formula::grid(0).then("min", Formula::grid(1)).then("min", Formula::grid(2))
}

fn check(code: &str, holds: Formula, message: &str) -> Json {
    object! { "kind": "check", "holds": holds, "code": code, "message": message }
}

fn length_checks(plan: &Plan) -> Vec<Json> {
    let buffers = &plan.signature.buffers;
    let mut checks = Vec::new();
    for (position, buffer) in buffers.iter().enumerate() {
        if let Some(count) = buffer.count().filter(|_| buffer.access.is_input()) {
            let message = format!("the input `{}` must have a length of {count}", buffer.name);
            checks.push(check("length", Formula::length(position).then("eq", count), &message));
        }
    }
    for action in &plan.actions {
        if let Action::Collective(Collective { kind, input, output, .. }) = *action
            && input != output
        {
            let (name, from, to) = (kind.name(), &buffers[input].name, &buffers[output].name);
            let message = format!("with one rank, `{name}` needs `{from}` and `{to}` to be of one length");
            checks.push(check(
                "length",
                Formula::length(input).then("eq", Formula::length(output)),
                &message,
            ));
        }
    }
    checks
}

fn grid_checks(plan: &Plan) -> Vec<Json> {
    let mut checks = Vec::new();
    for (axis, size) in plan.signature.workgroup_size.into_iter().enumerate() {
        if let Ok(most) = u32::try_from((1 << 32) / u64::from(size)) {
            let message = format!("the grid has more than 2^32 invocations on {}", AXES[axis]);
            checks.push(check("grid", Formula::grid(axis).then("le", most), &message));
        }
    }
    let [x, y, z] = [0, 1, 2].map(Formula::grid);
    let served = match plan.grid {
        GridRule::AtMost([most_x, most_y, most_z]) => check(
            "any_grid",
            x.then("le", most_x).then("min", y.then("le", most_y)).then("min", z.then("le", most_z)),
            &format!(
                "this code serves grids of up to {most_x} by {most_y} by {most_z} workgroups; \
                 for others, compile it with `--any-grid`"
            ),
        ),
        GridRule::Folded => check(
            "grid",
            x.then("le", Formula::from(u32::MAX).then("div", y).then("div", z)),
            "the grid has 2^32 workgroups or more, and can't be folded",
        ),
    };
    checks.push(served.with("when", shortest_axis()));
    checks
}

/// It is skipped where [`Plan::overwrites`] holds.
fn zero(plan: &Plan, buffer: usize) -> Json {
    let action = object! { "kind": "zero", "buffer": buffer };
    if !plan.fills[buffer] {
        return action;
    }
    let needed = Formula::length(buffer).in_groups_of(plan.signature.workgroup_size[0]);
    let is_covered = needed.then("le", Formula::grid(0)).then("min", shortest_axis());
    action.with("when", is_covered.then("eq", 0))
}

/// As [`Plan::physical_grid`].
fn workgroups(plan: &Plan) -> [Formula; 3] {
    let [mut x, mut y, mut z] = [0, 1, 2].map(Formula::grid);
    if plan.grid == GridRule::Folded {
        let longest = GridRule::FOLDED_AXIS as u32;
        let total = x.then("mul", y).then("mul", z);
        let rows = total.clone().in_groups_of(longest);
        // There are at most four layers, so only three is no power of two.
        let layers = rows.clone().in_groups_of(longest);
        let layers = layers.clone().then("add", layers.then("eq", 3));
        [x, y, z] = [total.then("min", longest), rows.then("div_ceil", layers.clone()), layers];
    }
    [x.in_groups_of(if plan.is_coarsened { COARSENING } else { 1 }), y, z]
}

fn collective(Collective { kind, input, output, group }: Collective) -> Json {
    let action = object! {
        "kind": "collective", "name": kind.name(), "input": input, "output": output, "group": group.0,
    };
    match kind {
        CollectiveKind::AllGather => action,
        CollectiveKind::ReduceScatter(op) | CollectiveKind::AllReduce(op) => action.with("op", op.name()),
        CollectiveKind::Broadcast { root } => action.with("root", root),
    }
}
