//! The bounds checks that stayed: which are on the usual path, which share a test, and why.

mod reasons;

use std::collections::BTreeMap;

use twinlane_ir::internal::{Effects, Step, StepId, Verified};
use twinlane_lower::Pass;
use twinlane_lower::module::{Function, Inst, KeptCheck, Module, Opcode, Sharing};

use self::reasons::{advice, name, reason};
use crate::build::Build;
use crate::html::Html;
use crate::listing::left_out;
use crate::sources::Numbering;

const MOST_ROWS: usize = 1000;

/// What became of one access's check on one target.
#[derive(Clone, Copy)]
struct Kept {
    index: Option<KeptCheck>,
    /// Whether one test stands for it on the usual path, so that only a fallback has it.
    is_shared: bool,
    sharing: Option<Sharing>,
}

impl Kept {
    fn fate(self) -> &'static str {
        match self.index {
            Some(KeptCheck { is_outside: true, .. }) => "always fails",
            _ if self.is_shared => "shared",
            _ => "stays",
        }
    }
}

/// Each access, and whether it is in a fallback: the cold arm of a shortcut, or a loop over what is left over.
fn accesses(function: &Function) -> impl Iterator<Item = (&Inst, bool)> {
    // For each open block: whether it is a fallback or in one, and whether its `else` would be.
    let mut open: Vec<[bool; 2]> = Vec::new();
    function.insts().iter().filter_map(move |inst| {
        let is_cold = open.last().is_some_and(|it| it[0]);
        match inst.opcode() {
            Opcode::If => {
                open.push([is_cold, is_cold || function[inst.operand(0)].opcode() == Opcode::Shortcut])
            }
            Opcode::Else => open.last_mut().into_iter().for_each(|it| it[0] = it[1]),
            // A minor loop of one round is only a block for a jump to leave.
            Opcode::For { is_minor } => {
                open.push([is_cold || (is_minor && function.constant(inst.operand(1)) != Some(1)); 2])
            }
            Opcode::Loop => open.push([is_cold; 2]),
            Opcode::End => _ = open.pop(),
            _ => {}
        }
        inst.access().map(|_| (inst, is_cold))
    })
}

fn kept(module: &Module<'_>) -> BTreeMap<StepId, Kept> {
    // Whether each access has a guard on the usual path, and whether in a fallback.
    let mut guards: BTreeMap<StepId, [bool; 2]> = BTreeMap::new();
    for (inst, is_cold) in module.functions.iter().flat_map(accesses) {
        guards.entry(inst.step).or_default()[usize::from(is_cold)] |=
            inst.guard().is_some() || inst.has(Effects::SYNCHRONISES);
    }
    let globals = &module.globals;
    // The edges of a tile are a part of what its accesses mean.
    guards.retain(|&step, _| is_of_elements(globals.program, step));
    if !globals.machine.passes.contains(Pass::Simplify) {
        let checked = guards.into_keys().filter(|_| !globals.options.unchecked);
        return checked.map(|step| (step, Kept { index: None, is_shared: false, sharing: None })).collect();
    }
    // Of an access's several checks, one that is not shared tells the most.
    let mut sharings = BTreeMap::new();
    for &(step, sharing) in &globals.sharings {
        let known = sharings.entry(step).or_insert(sharing);
        *known = if matches!(known, Sharing::Shared(_)) { sharing } else { *known };
    }
    let stayed = globals.kept_checks.iter().filter_map(|&check| {
        let ([on_path, in_fallback], sharing) =
            (guards.get(&check.step).copied().unwrap_or_default(), sharings.get(&check.step).copied());
        // A guard may be left for the program's own `&&`.
        let is_shared = !on_path || matches!(sharing, Some(Sharing::Shared(_)));
        let is_listed =
            on_path || in_fallback || (check.is_outside && is_of_elements(globals.program, check.step));
        is_listed.then_some((check.step, Kept { index: Some(check), is_shared, sharing }))
    });
    stayed.collect()
}

fn is_of_elements(program: &Verified, step: StepId) -> bool {
    matches!(
        program.steps.get(step),
        Some(Step::Load { .. } | Step::UniformLoad { .. } | Step::Store { .. } | Step::Atomic { .. })
    )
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
    let line_of =
        |step: StepId| Some(numbering.of_position((*program.positions.as_ref()?.steps.get(step)?)?));
    let at_line = |step| {
        line_of(step).map(|line| format!(" at line {}", numbering.sources.label(line))).unwrap_or_default()
    };
    let row = |(step, Kept { index: facts, is_shared, sharing }): (StepId, Kept)| {
        let (access, line) = (program.steps[step], line_of(step));
        let (array, index, _) = access.access()?;
        let verb = match access {
            Step::Store { .. } => "store to ",
            Step::Atomic { .. } => "atomic on ",
            _ => "load from ",
        };
        let fates = targets.iter().map(|target| {
            Html::text(
                target.as_ref().map_or("refused", |kept| kept.get(&step).map_or("removed", |it| it.fate())),
            )
        });
        let change = match (facts, sharing) {
            (None, _) => Html::default(),
            (_, Some(Sharing::Shared(test))) => {
                Html::text(format_args!("Nothing for PTX: one test{} covers it.", at_line(test)))
            }
            (Some(facts), _) if is_shared && !facts.is_outside => {
                Html::text("Nothing for PTX: one test for its loop or its warp covers it.")
            }
            (Some(facts), _) => advice(program, array, facts, sharing, at_line),
        };
        let place =
            [Html::text(numbering.sources.label(line.unwrap_or(0))), Html::text(verb) + name(program, array)];
        let cells = place.into_iter().chain(fates).chain([reason(program, array, index, facts), change]);
        Some(Html::cells(cells).for_lines("tr", line.map(|line| [line; 2])))
    };
    let note = left_out(accesses.len(), MOST_ROWS, "checks");
    match accesses.into_iter().take(MOST_ROWS).filter_map(row).collect::<Html>() {
        _ if targets.iter().all(Option::is_none) => Html::note("Both targets refuse the kernel."),
        _ if is_unchecked => {
            Html::prose("None is made: the kernel is compiled `--unchecked`.").classed("p", "note")
        }
        rows if rows.is_empty() => Html::note("None stayed."),
        rows => {
            Html::table(&["Line", "Access", "PTX", "WGSL", "Why it stayed", "What to change"], rows) + note
        }
    }
}
