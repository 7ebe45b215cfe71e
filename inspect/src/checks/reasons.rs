//! Why a check stayed, and what would remove it, in the user's terms.

use twinlane_ir::internal::{ArrayId, Builtin, Quoted, Step, StepId, Verified};
use twinlane_lower::ArgumentSource;
use twinlane_lower::module::{KeptCheck, Sharing};

use crate::html::Html;

/// How many steps of an index are searched for what makes it unknown.
const STEPS_SEARCHED: usize = 32;

pub(super) fn name(program: &Verified, array: ArrayId) -> Html {
    Html::code(Quoted(program.arrays[array].name.as_str()))
}

/// What range analysis knew of the index.
pub(super) fn reason(program: &Verified, array: ArrayId, index: StepId, facts: Option<KeptCheck>) -> Html {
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

/// For a check on the usual path. `at_line` gives the words that say where a step is.
pub(super) fn advice(
    program: &Verified,
    array: ArrayId,
    facts: KeptCheck,
    sharing: Option<Sharing>,
    at_line: impl Fn(StepId) -> String,
) -> Html {
    let quoted = Quoted(program.arrays[array].name.as_str());
    let length = || match facts.bound {
        Some(bound) => Html::text(bound),
        None => Html::code(format_args!("len({quoted})")),
    };
    match sharing {
        _ if facts.is_outside => Html::text("Mend the index, or take the access out."),
        Some(Sharing::Unbounded(step)) => {
            let part = match program.steps.get(step).copied() {
                Some(
                    Step::Load { array, .. } | Step::UniformLoad { array, .. } | Step::Atomic { array, .. },
                ) => Html::text("what is read from ") + name(program, array),
                Some(Step::Read(variable)) => {
                    Html::text("the variable ") + Html::code(Quoted(program.variables[variable].0.as_str()))
                }
                Some(Step::Apply { op, .. }) => Html::text("the result of ") + Html::code(op.info().name),
                Some(Step::Receive { .. }) => Html::text("what passes through a call"),
                _ => Html::text("a part of the index"),
            };
            Html::text("No test ahead can cover it, since nothing bounds ")
                + part
                + Html::text(at_line(step))
                + Html::prose(". Bound that with `%`, `min` or an `if`, so that the index stays under ")
                + length()
                + "."
        }
        Some(Sharing::MayFail) => {
            Html::prose(
                "By the bounds that the compiler can see, the index may go outside. Narrow its range, or put the access under an `if` that holds it under ",
            ) + length()
                + "."
        }
        _ if facts.under.is_some() => {
            Html::text("Hold the index under ") + length() + " too, where it is tested."
        }
        Some(Sharing::Few) => {
            Html::prose(
                "Too few checks stand with it to pay for a shared test. One `if` that holds the index under ",
            ) + length()
                + " serves all the accesses at that index."
        }
        Some(Sharing::Intricate | Sharing::Shared(_)) | None => {
            Html::prose("No shared test was made for it. An `if` that holds the index under ")
                + length()
                + " removes it."
        }
    }
}
