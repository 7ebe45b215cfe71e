//! The bounds checks that stayed, each with the reason.

use std::collections::BTreeMap;

use twinlane_ir::internal::{ArrayId, Builtin, Quoted, Step, StepId, Verified};
use twinlane_lower::ssa::Module;
use twinlane_lower::{ArgumentSource, IndexFacts};

use crate::html::Html;
use crate::target::Build;

/// How many steps of an index are searched for what makes it unknown.
const STEPS_SEARCHED: usize = 32;

/// What became of one access's check on one target.
#[derive(Clone, Copy)]
struct Kept {
    index: Option<IndexFacts>,
    /// Whether another copy of the access, behind one test, has no check.
    has_fast_path: bool,
}

fn kept(module: &Module<'_>) -> BTreeMap<StepId, Kept> {
    // Whether some copy of each access has no guard, and whether some copy has one.
    let mut copies: BTreeMap<StepId, [bool; 2]> = BTreeMap::new();
    for item in module.kernels.iter().flat_map(|kernel| &kernel.items) {
        if let Some(element) = item.inst.element() {
            copies.entry(item.step).or_default()[usize::from(element.guard.is_some())] = true;
        }
    }
    let stayed = module.kept_checks.iter().filter_map(|check| {
        let &[has_fast_path, is_guarded] = copies.get(&check.step)?;
        is_guarded.then_some((check.step, Kept { index: check.index, has_fast_path }))
    });
    stayed.collect()
}

pub(crate) fn show(program: &Verified, builds: &[Build<'_>; 2], is_unchecked: bool) -> Html {
    let targets = builds.each_ref().map(|build| build.outcome.as_ref().ok().map(|(module, _)| kept(module)));
    let accesses: BTreeMap<StepId, Kept> =
        targets.iter().flatten().flatten().map(|(&step, &kept)| (step, kept)).collect();
    let row = |(step, Kept { index: facts, .. })| {
        let access = program.steps[step as usize];
        let (array, index, _) = access.access()?;
        let verb = match access {
            Step::Store { .. } => "store to ",
            Step::Atomic { .. } => "atomic on ",
            _ => "load from ",
        };
        let line = program.positions.as_ref()?.steps[step as usize].map(|position| position.line);
        let fates = targets.iter().map(|target| {
            Html::text(match target.as_ref().map(|kept| kept.get(&step)) {
                None => "refused",
                Some(None) => "removed",
                Some(Some(Kept { has_fast_path: true, .. })) => "off the fast path",
                Some(Some(_)) => "stays",
            })
        });
        let place = [Html::text(line.unwrap_or(0)), Html::text(verb) + name(program, array)];
        let cells = place.into_iter().chain(fates).chain([reason(program, array, index, facts)]);
        Some(Html::cells(cells).for_lines("tr", line.map(|line| [line; 2])))
    };
    match accesses.into_iter().filter_map(row).collect::<Html>() {
        _ if is_unchecked => {
            Html::prose("None is made: the kernel is compiled `--unchecked`.").classed("p", "note")
        }
        rows if rows.is_empty() => Html::note("None stayed."),
        rows => Html::table(&["Line", "Access", "PTX", "WGSL", "Why it stayed"], rows),
    }
}

fn name(program: &Verified, array: ArrayId) -> Html {
    Html::code(Quoted(program.arrays[array as usize].name.as_str()))
}

fn reason(program: &Verified, array: ArrayId, index: StepId, facts: Option<IndexFacts>) -> Html {
    let Some(IndexFacts { range: [least, greatest], under }) = facts else {
        return Html::prose("Range analysis did not run: it needs `-O 1` or more.");
    };
    let (own, count) = (name(program, array), program.arrays[array as usize].count);
    let param = |param: u32| Html::code(Quoted(program.signature.params[param as usize].0.as_str()));
    let bound = match under {
        Some(ArgumentSource::Length(other)) => Some(Html::text("the length of ") + name(program, other)),
        Some(ArgumentSource::Param(other)) => Some(param(other)),
        _ => None,
    };
    if let Some(bound) = bound {
        return Html::text("The index is under ") + bound + ", but nothing says that " + own + " is as long.";
    }
    let length = match count {
        Some(count) => own + Html::text(format_args!(" has {count} elements.")),
        None => own + " may have any length, even 0.",
    };
    if least == greatest {
        return Html::text(format_args!("The index is {least}, and ")) + length;
    }
    let cause = match unknown_part(program, index) {
        Some(Step::Load { array, .. } | Step::UniformLoad { array, .. } | Step::Atomic { array, .. }) => {
            Html::text("comes from the contents of ") + name(program, array)
        }
        Some(Step::Read(variable)) => {
            Html::text("comes from the variable ")
                + Html::code(Quoted(program.variables[variable as usize].0.as_str()))
        }
        Some(Step::Param(other)) => Html::text("comes from the parameter ") + param(other),
        Some(Step::Len(other)) => Html::text("comes from the length of ") + name(program, other),
        Some(Step::Builtin(builtin)) => {
            Html::text("comes from ") + Html::code(builtin) + ", which only the grid limits"
        }
        _ => Html::text(format_args!("is at least {least}")),
    };
    let reach =
        if greatest < u32::MAX - 1 { format!(". It may reach {greatest}, and ") } else { ", and ".into() };
    Html::text("The index ") + cause + Html::text(reach) + length
}

/// Of what an index is made from, the part that says least: memory, then a variable, an argument, the grid.
fn unknown_part(program: &Verified, index: StepId) -> Option<Step> {
    let (mut pending, mut parts) = (vec![index], Vec::new());
    for _ in 0..STEPS_SEARCHED {
        let Some(step) = pending.pop().map(|id| program.steps[id as usize]) else { break };
        match step {
            Step::Load { .. } | Step::UniformLoad { .. } | Step::Atomic { .. } => parts.push((0, step)),
            Step::Read(_) => parts.push((1, step)),
            Step::Param(_) | Step::Len(_) => parts.push((2, step)),
            Step::Builtin(Builtin::GlobalId(_) | Builtin::WorkgroupId(_) | Builtin::NumWorkgroups(_)) => {
                parts.push((3, step))
            }
            _ => pending.extend(step.operands()),
        }
    }
    parts.into_iter().min_by_key(|(rank, _)| *rank).map(|(_, step)| step)
}
