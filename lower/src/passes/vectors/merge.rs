//! Turns each run of neighbouring accesses into one wide access.
//!
//! That mostly needs buffers to be aligned, and some lengths and parameters to be multiples of the lanes. The
//! shortcut around the run tests that too. Where there is none, the function gets one, and a second body.

use twinlane_ir::internal::{ArrayId, Effects, Few, IndexVec, Type, each, table};

use super::alignment::{Fixed, Needs};
use super::neighbours;
use super::runs::{self, Found, Run};
use super::wide::{Known, vector_of};
use crate::build::{Rewriter, Term, rewrite};
use crate::module::{Function, Globals, Inst, Module, Opcode, Value};
use crate::pass::Pass;
use crate::passes::invariant::before;
use crate::passes::{dead_code, unroll};
use crate::target::Target;

/// A longer function keeps to one body, and tests at each run. That is a small part of its work, and a second body
/// would be the one to decide how many registers it takes.
const LONGEST_COPIED: usize = 3072;
/// How many accesses must be saved, outside any loop, to pay for a test and a second body.
const LEAST_SAVED: usize = 3;

pub(crate) fn run(Module { functions, globals }: &mut Module<'_>, target: &dyn Target) {
    let is_marked = !globals.program.runs.is_empty();
    let finds = globals.machine.passes.contains(Pass::FindRuns);
    if !(is_marked || (finds && functions.iter().any(neighbours::is_promising))) {
        return;
    }
    let mut found: Vec<_> =
        functions.iter().map(|function| runs::find(function, globals, target, false)).collect();
    let known = Known { is_tested: false, are_aligned: target.declares_runs() || globals.machine.is_cpu };
    if target.declares_runs() {
        let is_wanted = |run: &Run| match run.is_marked {
            true => run.may_branch || run.is_sure(known, globals),
            false => run.is_sure(known, globals) && target.declares_unasked(&globals.arrays[run.array]),
        };
        found.iter_mut().flatten().for_each(|it| it.runs.retain(is_wanted));
        let lanes = declared_lanes(functions, &found, globals);
        found.iter_mut().flatten().for_each(|it| it.runs.retain(|run| lanes[run.array] == run.lanes));
    }
    for (function, found) in functions.iter_mut().zip(found) {
        let rolled = function.rolled.take();
        let Some(found) = found.filter(|it| !(it.runs.is_empty() && it.repeats.is_empty())) else { continue };
        let untested =
            found.runs.iter().filter(|run| run.shortcut.is_none() && run.gains_by_tests(known, globals));
        let saved =
            |run: &Run| if run.is_marked || run.is_in_loop { LEAST_SAVED } else { run.members.len() - 1 };
        // People read the text of a target that declares its vectors.
        let is_copied = !target.declares_runs()
            && function.insts().len() <= LONGEST_COPIED
            && untested.map(saved).sum::<usize>() >= LEAST_SAVED;
        let cold = is_copied.then(|| {
            let mut cold = rolled.map_or_else(|| function.clone(), |rolled| *rolled);
            unroll::cool(&mut cold, globals);
            if let Some(found) = runs::find(&cold, globals, target, true) {
                merge(&mut cold, globals, &found, known, None);
            }
            cold
        });
        merge(function, globals, &found, known, cold.as_ref());
        if globals.machine.passes.contains(Pass::DeadCode) {
            dead_code::run(function, globals);
        }
    }
}

fn merge(
    function: &mut Function,
    globals: &Globals<'_>,
    found: &Found,
    known: Known,
    cold: Option<&Function>,
) {
    let mut fates = function.table(Fate::Copied);
    found.runs.iter().for_each(|run| run.members.iter().for_each(|it| fates[it.1] = Fate::Merged(run)));
    found.repeats.iter().for_each(|&(load, first)| fates[load] = Fate::Repeats(first));
    rewrite(function, |mut rewriter| Merger { globals, found, fates, known }.write(&mut rewriter, cold));
}

/// The lanes of the vectors that each array can be declared with: those of its widest run.
///
/// A store to a part of such a vector counts as a write of it all, and could race with a neighbour's. So it
/// is 1 for an array with any store but those of runs that surely fill a vector of their own.
fn declared_lanes(
    functions: &[Function],
    found: &[Option<Found>],
    globals: &Globals<'_>,
) -> IndexVec<ArrayId, usize> {
    let mut lanes: IndexVec<ArrayId, usize> = table(1, globals.arrays.len());
    for run in found.iter().flatten().flat_map(|it| &it.runs) {
        lanes[run.array] = run.lanes.max(lanes[run.array]);
    }
    for (function, found) in functions.iter().zip(found) {
        let mut fills = function.table(false);
        for run in found.iter().flat_map(|it| &it.runs) {
            let is_whole = run.index == Needs::NOTHING && run.lanes == lanes[run.array];
            run.members.iter().for_each(|it| fills[it.1] = is_whole);
        }
        let others = function.iter().filter(|(value, inst)| inst.has(Effects::WRITES) && !fills[*value]);
        others.filter_map(|(_, inst)| inst.access()).for_each(|access| lanes[access.array] = 1);
    }
    lanes
}

#[derive(Clone, Copy)]
enum Fate<'m> {
    Copied,
    Merged(&'m Run),
    /// It gives what this earlier load did.
    Repeats(Value),
}

struct Merger<'m> {
    globals: &'m Globals<'m>,
    found: &'m Found,
    fates: IndexVec<Value, Fate<'m>>,
    /// What holds with no test.
    known: Known,
}

impl Merger<'_> {
    fn write(&self, rewriter: &mut Rewriter<'_>, cold: Option<&Function>) {
        let (old, builder) = (rewriter.old, rewriter.builder);
        let is_parameter = |inst: &Inst| matches!(inst.opcode(), Opcode::Parameter);
        let start =
            |function: &Function| function.insts().rposition(is_parameter).map_or(Value::new(0), |it| it + 1);
        rewriter.copy_all(Value::new(0)..start(old));
        let Some((cold, test)) = cold.and_then(|cold| Some((cold, self.test(rewriter, |_| true)?))) else {
            return self.body(rewriter, start(old), false);
        };
        open_shortcut(test);
        self.body(rewriter, start(old), true);
        builder.emit(Opcode::Else, &[]);
        let mut parameters = old.iter().filter(|it| is_parameter(it.1)).map(|it| rewriter.term(it.0));
        let mut written = Rewriter::new(cold, builder);
        for value in each(Value::new(0)..start(cold)) {
            match is_parameter(&cold[value]).then(|| parameters.next()).flatten() {
                Some(parameter) => written.replace(value, parameter),
                None => written.copy(value),
            }
        }
        written.copy_all(start(cold)..cold.end());
        builder.emit(Opcode::End, &[]);
    }

    /// Tests all that some runs need. It is uniform, so both arms may have barriers.
    fn test<'a>(&self, rewriter: &Rewriter<'a>, is_wanted: impl Fn(&Run) -> bool) -> Option<Term<'a>> {
        let (builder, globals) = (rewriter.builder, self.globals);
        let (mut needs, mut bytes) = (Needs::NOTHING, table(0, globals.arrays.len()));
        for run in self.found.runs.iter().filter(|run| is_wanted(run)) {
            needs = [run.index, run.guards]
                .into_iter()
                .filter(|&it| it != Needs::UNKNOWN)
                .fold(needs, Needs::and);
            let own = run.lanes * globals.arrays[run.array].element.size_bytes();
            bytes[run.array] = std::cmp::max(own as u32, bytes[run.array]);
        }
        let buffers = bytes.iter_enumerated().filter(|&(array, &bytes)| {
            bytes > 0 && globals.space(array).is_buffer() && !self.known.are_aligned
        });
        let addresses = buffers.map(|(array, &bytes)| {
            (
                builder.define(Opcode::Address(array), Type::U64, &[builder.u32(0).value]).convert(Type::U32),
                bytes,
            )
        });
        let values = self.found.alignment.tests(needs).map(|(fixed, of)| match fixed {
            Fixed::Value(value) => (before(rewriter, Value::new(0), value).bits(), of),
            Fixed::Length(array) => (builder.length(globals.program, array), of),
        });
        // Those that must be multiples of the same are taken together.
        let mut all: Vec<(Term<'a>, u32)> = addresses.chain(values).collect();
        all.sort_by_key(|it| it.1);
        let remainders = all
            .chunk_by(|a, b| a.1 == b.1)
            .map(|same| same[1..].iter().fold(same[0].0, |bits, it| bits | it.0) & i128::from(same[0].1 - 1));
        Some(remainders.reduce(|all, bits| all | bits)?.eq(0))
    }

    /// Writes all from `start` on. Unless all has been tested, each shortcut tests what the runs in it need.
    fn body(&self, rewriter: &mut Rewriter<'_>, start: Value, is_tested: bool) {
        let (old, mut copied) = (rewriter.old, start);
        for (value, inst) in old.iter().skip(start.index()) {
            let (fate, is_vector) = (self.fates[value], matches!(inst.opcode(), Opcode::Compose));
            if matches!(fate, Fate::Copied)
                && !is_vector
                && (is_tested || !neighbours::is_shortcut(old, value))
            {
                continue;
            }
            rewriter.copy_all(std::mem::replace(&mut copied, value + 1)..value);
            rewriter.stand_for(value);
            match fate {
                Fate::Repeats(first) => rewriter.replace(value, rewriter.term(first)),
                Fate::Merged(run) => {
                    let known = Known { is_tested: is_tested || run.shortcut.is_some(), ..self.known };
                    if !(run.may_branch || run.is_sure(known, self.globals)) {
                        rewriter.copy(value);
                    } else if value == run.place.1 {
                        run.write(rewriter, known, self.globals);
                    }
                }
                // It may only put the lanes of a wide load together again.
                Fate::Copied if is_vector => {
                    let lanes: Few<_> = inst.operands().iter().map(|&it| rewriter.term(it)).collect();
                    rewriter.replace(value, vector_of(&lanes));
                }
                Fate::Copied => match self.test(rewriter, |run| run.shortcut == Some(value)) {
                    Some(test) => open_shortcut(rewriter.term(old[inst.operand(0)].operand(0)) & test),
                    None => rewriter.copy(value),
                },
            }
        }
        rewriter.copy_all(copied..old.end());
    }
}

fn open_shortcut(test: Term<'_>) {
    test.builder.emit(Opcode::If, &[test.builder.define(Opcode::Shortcut, Type::BOOL, &[test.value]).value]);
}
