//! Puts one test ahead of a run of accesses, a loop, a nest or a whole kernel, in place of their checks.
//!
//! The code then has two forms: `if shortcut(test) { hot } else { as written }`. The test bounds each index over
//! all the rounds of the loops, and over all the workgroup, so it is uniform wherever invocations must meet.
//!
//! `worth` says whether to try at all, `survey` lists the checks, and `scopes` chooses where tests go. For each
//! check, `prover` finds what the test must show, from an index's `expansion` and the `bounds` of its parts.

mod bounds;
mod expansion;
mod polynomial;
mod prover;
mod scopes;
mod survey;
mod test;
mod values;
mod worth;
mod write;

use twinlane_ir::internal::Effects;

use self::scopes::Fate;
use self::survey::Survey;
use self::values::Values;
use super::dead_code;
use crate::build::rewrite;
use crate::module::{Function, Globals, Module, Sharing};
use crate::pass::Pass;
use crate::target::Target;

/// A longer function is left as it is: no second form of it would fit.
const LONGEST: usize = 8192;

pub(crate) fn run(Module { functions, globals }: &mut Module<'_>, target: &dyn Target) {
    // To such a target's compiler, all that a branch on an invocation's own test writes or returns from varies.
    // It might decide a barrier later, or in a caller.
    let stays_uniform =
        target.proves_uniformity() && functions.iter().any(|it| it.may_have(Effects::CONVERGES));
    functions.iter_mut().for_each(|function| share(function, globals, stays_uniform));
}

fn share(function: &mut Function, globals: &mut Globals<'_>, stays_uniform: bool) {
    // Tiles come with shortcuts of their own.
    let fits = function.insts().len() <= LONGEST && !globals.program.uses_tiles;
    let explains = globals.program.positions.is_some();
    let is_wanted =
        fits && globals.plan.has_room_for_arguments() && worth::has_enough_checks(function, globals);
    if !(is_wanted || (explains && fits)) {
        return;
    }
    let (old, survey) = (function.clone(), Survey::of(function, globals));
    let mut values = Values::new(&old, globals);
    let (scopes, fates) = scopes::choose(&mut values, &survey, stays_uniform);
    let changes = is_wanted && fates.iter().any(|fate| !matches!(fate, Fate::Stays(_)));
    let mut formulas = Vec::new();
    if changes {
        rewrite(function, |rewriter| formulas = write::write(rewriter, &values, &survey, (&scopes, &fates)));
    }
    globals.plan.computed.extend(formulas);
    for (check, fate) in survey
        .checks
        .iter()
        .zip(fates)
        .filter(|(check, _)| explains && old[check.user].access().is_some() && !check.is_written)
    {
        let sharing = match fate {
            Fate::Stays(reason) => reason.unwrap_or(Sharing::Intricate),
            Fate::Goes | Fate::Shared(_) if !is_wanted => Sharing::Few,
            Fate::Goes => continue,
            Fate::Shared(scope) => Sharing::Shared(old[scopes[scope].range.start].step),
        };
        globals.sharings.push((old[check.user].step, sharing));
    }
    if changes && globals.machine.passes.contains(Pass::DeadCode) {
        dead_code::run(function, globals);
    }
}
