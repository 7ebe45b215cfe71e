//! The bounds checks that stayed, each with the reason.

use std::collections::BTreeMap;

use twinlane_ir::internal::{ArrayId, Builtin, Effects, Quoted, Step, StepId, Verified};
use twinlane_lower::module::{KeptCheck, Module};
use twinlane_lower::{ArgumentSource, Pass};

use crate::build::Build;
use crate::html::Html;
use crate::listing::left_out;
use crate::sources::Numbering;

/// How many steps of an index are searched for what makes it unknown.
const STEPS_SEARCHED: usize = 32;
const MOST_ROWS: usize = 1000;

/// What became of one access's check on one target.
#[derive(Clone, Copy)]
struct Kept {
    index: Option<KeptCheck>,
    /// Whether another copy of the access, behind one test, has no check.
    has_fast_path: bool,
}

fn kept(module: &Module<'_>) -> BTreeMap<StepId, Kept> {
    // Whether some copy of each access has no guard, and whether some copy has one.
    let mut copies: BTreeMap<StepId, [bool; 2]> = BTreeMap::new();
    for inst in
        module.functions.iter().flat_map(|function| function.insts()).filter(|it| it.access().is_some())
    {
        copies.entry(inst.step).or_default()
            [usize::from(inst.guard().is_some() || inst.has(Effects::SYNCHRONISES))] = true;
    }
    let globals = &module.globals;
    if !globals.machine.passes.contains(Pass::Simplify) {
        let is_access =
            |step: &StepId| globals.program.steps.get(*step).is_some_and(|it| it.access().is_some());
        let checked = copies.into_keys().filter(|step| is_access(step) && !globals.options.unchecked);
        return checked.map(|step| (step, Kept { index: None, has_fast_path: false })).collect();
    }
    let stayed = globals.kept_checks.iter().filter_map(|&check| {
        let [has_fast_path, is_guarded] = copies.get(&check.step).copied().unwrap_or_default();
        (is_guarded || check.is_outside).then_some((check.step, Kept { index: Some(check), has_fast_path }))
    });
    stayed.collect()
}

pub(crate) fn show(
    program: &Verified,
    builds: &[Build<'_>; 2],
    is_unchecked: bool,
    numbering: &Numbering<'_>,
) -> Html {
    let targets = builds.each_ref().map(|build| build.outcome.as_ref().ok().map(|(module, _)| kept(module)));
    // Where both have a check, the facts are those of PTX, whose grids are the larger.
    let accesses: BTreeMap<StepId, Kept> =
        targets.iter().rev().flatten().flatten().map(|(&step, &kept)| (step, kept)).collect();
    let row = |(step, Kept { index: facts, .. }): (StepId, Kept)| {
        let access = program.steps[step];
        let (array, index, _) = access.access()?;
        let verb = match access {
            Step::Store { .. } => "store to ",
            Step::Atomic { .. } => "atomic on ",
            _ => "load from ",
        };
        let line = program.positions.as_ref()?.steps[step].map(|position| numbering.of_position(position));
        let fates = targets.iter().map(|target| {
            Html::text(match target.as_ref().map(|kept| kept.get(&step)) {
                None => "refused",
                Some(None) => "removed",
                Some(Some(Kept { index: Some(KeptCheck { is_outside: true, .. }), .. })) => "always fails",
                Some(Some(Kept { has_fast_path: true, .. })) => "off the fast path",
                Some(Some(_)) => "stays",
            })
        });
        let place =
            [Html::text(numbering.sources.label(line.unwrap_or(0))), Html::text(verb) + name(program, array)];
        let cells = place.into_iter().chain(fates).chain([reason(program, array, index, facts)]);
        Some(Html::cells(cells).for_lines("tr", line.map(|line| [line; 2])))
    };
    let note = left_out(accesses.len(), MOST_ROWS, "checks");
    match accesses.into_iter().take(MOST_ROWS).filter_map(row).collect::<Html>() {
        _ if targets.iter().all(Option::is_none) => Html::note("Both targets refuse the kernel."),
        _ if is_unchecked => {
            Html::prose("None is made: the kernel is compiled `--unchecked`.").classed("p", "note")
        }
        rows if rows.is_empty() => Html::note("None stayed."),
        rows => Html::table(&["Line", "Access", "PTX", "WGSL", "Why it stayed"], rows) + note,
    }
}

fn name(program: &Verified, array: ArrayId) -> Html {
    Html::code(Quoted(program.arrays[array].name.as_str()))
}

fn reason(program: &Verified, array: ArrayId, index: StepId, facts: Option<KeptCheck>) -> Html {
    let Some(KeptCheck { range: [least, greatest], is_outside, under, bound: length, .. }) = facts else {
        return Html::prose("Range analysis did not run: it needs `-O 1` or more.");
    };
    let is_buffer = program.arrays[array].space.is_buffer();
    let owner = if is_buffer { program.signature.length_owner(array.index()) } else { array.index() };
    let (own, count) = (name(program, array), program.arrays[owner].count);
    if is_outside {
        return Html::text("The index is never within ")
            + own
            + ", so the access has no effect, and reads as zero.";
    }
    let param = |param: u32| Html::code(Quoted(program.signature.params[param as usize].0.as_str()));
    let bound = match under {
        Some(ArgumentSource::Length(other)) => {
            Some(Html::text("the length of ") + name(program, ArrayId::from_raw(other)))
        }
        Some(ArgumentSource::Param(other)) => Some(param(other)),
        _ => None,
    };
    if let Some(bound) = bound {
        return Html::text("The index is under ")
            + bound
            + ", but the compiler can't show that "
            + own
            + " is as long.";
    }
    let checked_index = subscript(program, index, length);
    let length = match count {
        _ if program.shape(array).is_some() => {
            own + Html::text(format_args!(" has {} elements in that dimension.", length.unwrap_or(0)))
        }
        Some(count) => own + Html::text(format_args!(" has {count} elements.")),
        None => own + " is not known to be long enough.",
    };
    if least == greatest {
        return Html::text(format_args!("The index is {least}, and ")) + length;
    }
    let cause = match checked_index.and_then(|index| unknown_part(program, index)) {
        Some(Step::Load { array, .. } | Step::UniformLoad { array, .. } | Step::Atomic { array, .. }) => {
            Html::text("comes from the contents of ") + name(program, array)
        }
        Some(Step::Read(variable)) => {
            Html::text("comes from the variable ")
                + Html::code(Quoted(program.variables[variable].0.as_str()))
        }
        Some(Step::Receive { .. }) => Html::text("comes through a call of a large function"),
        Some(Step::Param(other)) => Html::text("comes from the parameter ") + param(other),
        Some(Step::Len(other)) => Html::text("comes from the length of ") + name(program, other),
        Some(Step::Builtin(builtin)) => Html::text("comes from ") + Html::code(builtin),
        _ if checked_index.is_none() => Html::text("in one dimension may be too great"),
        _ => Html::text(format_args!("is at least {least}")),
    };
    let reach =
        if greatest < u32::MAX - 1 { format!(". It may reach {greatest}, and ") } else { ", and ".into() };
    Html::text("The index ") + cause + Html::text(reach) + length
}

/// Of an access's indices, the one that must be under `length`, if that tells it from the others.
fn subscript(program: &Verified, mut index: StepId, length: Option<u32>) -> Option<StepId> {
    let (mut indices, mut outermost) = (Vec::new(), length);
    while let Step::Nest { outer, inner, rows, columns } = program.steps[index] {
        indices.push((inner, Some(columns)));
        (index, outermost) = (outer, Some(rows));
    }
    indices.push((index, outermost));
    indices.retain(|&(_, bound)| bound == length);
    if let [(index, _)] = indices[..] { Some(index) } else { None }
}

/// Of what an index is made from, the part that says least: memory, then a variable, an argument, a place.
fn unknown_part(program: &Verified, index: StepId) -> Option<Step> {
    let (mut pending, mut parts) = (vec![index], Vec::new());
    for _ in 0..STEPS_SEARCHED {
        let Some(step) = pending.pop().map(|id| program.steps[id]) else { break };
        match step {
            Step::Load { .. } | Step::UniformLoad { .. } | Step::Atomic { .. } => parts.push((0, step)),
            Step::Read(_) | Step::Receive { .. } => parts.push((1, step)),
            Step::Param(_) | Step::Len(_) => parts.push((2, step)),
            Step::Builtin(Builtin::GlobalId(_) | Builtin::WorkgroupId(_) | Builtin::NumWorkgroups(_)) => {
                parts.push((3, step))
            }
            Step::Builtin(
                Builtin::LocalId(_)
                | Builtin::SubgroupLane
                | Builtin::SubgroupSize
                | Builtin::SubgroupId
                | Builtin::NumSubgroups,
            ) => parts.push((4, step)),

            _ => pending.extend(step.operands()),
        }
    }
    parts.into_iter().min_by_key(|(rank, _)| *rank).map(|(_, step)| step)
}
