//! Turns each run of neighbouring accesses into one wide access.
//!
//! That mostly needs buffers to be aligned, and some lengths and parameters to be multiples of the lanes. The
//! shortcut around the run tests that too. Where there is none, the function gets one, and a second body.

use std::ops::Range;

use twinlane_ir::internal::{ArrayId, Effects, IndexVec, Type, each, table};

use super::alignment::{Alignment, Fixed, Needs};
use super::neighbours;
use super::runs::{Cutter, Run};
use super::wide::{Known, vector_of};
use crate::build::{Rewriter, Term, rewrite};
use crate::module::{Function, Globals, Module, Opcode, Value};
use crate::pass::Pass;
use crate::passes::dead_code;
use crate::passes::invariant::before;
use crate::target::Target;

/// A longer function keeps to one body, since a second costs the driver's compiler too much.
const LONGEST_COPIED: usize = 8192;
/// How many accesses must be saved, outside any loop, to pay for a test and a second body.
const LEAST_SAVED: usize = 3;

/// The runs of one function.
type Found = Option<(Vec<Run>, Alignment)>;

pub(crate) fn run(Module { functions, globals }: &mut Module<'_>, target: &dyn Target) {
    let is_marked = !globals.program.runs.is_empty();
    let finds = globals.machine.passes.contains(Pass::FindRuns);
    if !(is_marked || (finds && functions.iter().any(neighbours::is_promising))) {
        return;
    }
    let mut found: Vec<_> = functions.iter().map(|function| find(function, globals, target)).collect();
    let known = Known { is_tested: false, are_aligned: target.declares_runs() };
    if known.are_aligned {
        for (runs, _) in found.iter_mut().flatten() {
            runs.retain(|run| run.may_branch || run.is_sure(known, globals));
        }
        let lanes = declared_lanes(functions, &found, globals);
        found.iter_mut().flatten().for_each(|(runs, _)| runs.retain(|run| lanes[run.array] == run.lanes));
    }
    for (function, found) in functions.iter_mut().zip(found) {
        let Some((runs, alignment)) = found.filter(|(runs, _)| !runs.is_empty()) else { continue };
        let mut run_at = function.table(None);
        runs.iter().for_each(|run| run.members.iter().for_each(|it| run_at[it.1] = Some(run)));
        let merger = Merger { globals, runs: &runs, run_at, alignment, ends: function.partners(), known };
        rewrite(function, |mut rewriter| merger.write(&mut rewriter));
        if globals.machine.passes.contains(Pass::DeadCode) {
            dead_code::run(function, globals);
        }
    }
}

fn find(function: &Function, globals: &Globals<'_>, target: &dyn Target) -> Found {
    let groups = Some(neighbours::find(function, globals)).filter(|groups| !groups.is_empty())?;
    let mut cutter =
        Cutter { function, globals, target, alignment: Alignment::of(function), runs: Vec::new() };
    groups.iter().for_each(|group| cutter.cut(group));
    Some((cutter.runs, cutter.alignment))
}

/// The lanes of the vectors that each array can be declared with: those of its widest run.
///
/// A store to a part of such a vector counts as a write of it all, and could race with a neighbour's. So it
/// is 1 for an array with any store but those of runs that surely fill a vector of their own.
fn declared_lanes(
    functions: &[Function],
    found: &[Found],
    globals: &Globals<'_>,
) -> IndexVec<ArrayId, usize> {
    let mut lanes: IndexVec<ArrayId, usize> = table(1, globals.arrays.len());
    for run in found.iter().flatten().flat_map(|(runs, _)| runs) {
        lanes[run.array] = run.lanes.max(lanes[run.array]);
    }
    for (function, found) in functions.iter().zip(found) {
        let mut fills = function.table(false);
        for run in found.iter().flat_map(|(runs, _)| runs) {
            let is_whole = run.index == Needs::NOTHING && run.lanes == lanes[run.array];
            run.members.iter().for_each(|it| fills[it.1] = is_whole);
        }
        let others = function.iter().filter(|(value, inst)| inst.has(Effects::WRITES) && !fills[*value]);
        others.filter_map(|(_, inst)| inst.access()).for_each(|access| lanes[access.array] = 1);
    }
    lanes
}

struct Merger<'m> {
    globals: &'m Globals<'m>,
    runs: &'m [Run],
    run_at: IndexVec<Value, Option<&'m Run>>,
    alignment: Alignment,
    ends: IndexVec<Value, Value>,
    /// What holds with no test.
    known: Known,
}

/// Which body of a function is being written.
#[derive(Clone, Copy, PartialEq)]
enum Body {
    Only,
    Hot,
    Cold,
}

impl Merger<'_> {
    fn write(&self, rewriter: &mut Rewriter<'_>) {
        let (old, builder) = (rewriter.old, rewriter.builder);
        let start =
            old.insts().rposition(|it| it.opcode() == Opcode::Parameter).map_or(Value::new(0), |it| it + 1);
        rewriter.copy_all(Value::new(0)..start);
        let untested =
            self.runs.iter().filter(|run| run.shortcut.is_none() && !run.is_sure(self.known, self.globals));
        let saved =
            |run: &Run| if run.is_marked || run.is_in_loop { LEAST_SAVED } else { run.members.len() - 1 };
        // People read the text of a target that declares its vectors.
        let is_copied = !self.known.are_aligned
            && old.insts().len() <= LONGEST_COPIED
            && untested.map(saved).sum::<usize>() >= LEAST_SAVED;
        let Some(test) = is_copied.then(|| self.test(rewriter, |_| true)).flatten() else {
            return self.body(rewriter, start..old.end(), Body::Only);
        };
        builder.emit(Opcode::If, &[builder.define(Opcode::Shortcut, Type::BOOL, &[test.value]).value]);
        self.body(rewriter, start..old.end(), Body::Hot);
        builder.emit(Opcode::Else, &[]);
        self.body(rewriter, start..old.end(), Body::Cold);
        builder.emit(Opcode::End, &[]);
    }

    /// Tests all that some runs need. It is uniform, so both arms may have barriers.
    fn test<'a>(&self, rewriter: &Rewriter<'a>, is_wanted: impl Fn(&Run) -> bool) -> Option<Term<'a>> {
        let (builder, globals) = (rewriter.builder, self.globals);
        let (mut needs, mut bytes) = (Needs::NOTHING, table(0, globals.arrays.len()));
        for run in self.runs.iter().filter(|run| is_wanted(run)) {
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
        let values = self.alignment.tests(needs).map(|(fixed, of)| match fixed {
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

    fn body(&self, rewriter: &mut Rewriter<'_>, range: Range<Value>, body: Body) {
        let (old, builder, mut copied) = (rewriter.old, rewriter.builder, range.start);
        for value in each(range.clone()) {
            let inst = &old[value];
            let is_shortcut =
                inst.opcode() == Opcode::If && old[inst.operand(0)].opcode() == Opcode::Shortcut;
            if value < copied
                || !(is_shortcut || self.run_at[value].is_some() || inst.opcode() == Opcode::Compose)
            {
                continue;
            }
            rewriter.copy_all(std::mem::replace(&mut copied, value + 1)..value);
            rewriter.stand_for(value);
            if let Some(run) = self.run_at[value] {
                let is_tested = body == Body::Hot || (body == Body::Only && run.shortcut.is_some());
                let known = Known { is_tested, ..self.known };
                if !(run.is_sure(known, self.globals) || (run.may_branch && body != Body::Cold)) {
                    rewriter.copy(value);
                } else if value == run.place.1 {
                    run.write(rewriter, known, self.globals);
                }
            } else if !is_shortcut {
                // It may only put the lanes of a wide load together again.
                rewriter.replace(value, vector_of(rewriter, inst.operands()));
            } else if let Some(arm) = self.cold_arm(old, value).filter(|_| body == Body::Cold) {
                rewriter.copy_all(arm);
                copied = self.ends[value] + 1;
            } else if let Some(test) =
                (body == Body::Only).then(|| self.test(rewriter, |run| run.shortcut == Some(value))).flatten()
            {
                let test = rewriter.term(old[inst.operand(0)].operand(0)) & test;
                builder
                    .emit(Opcode::If, &[builder.define(Opcode::Shortcut, Type::BOOL, &[test.value]).value]);
            } else {
                rewriter.copy(value);
            }
        }
        rewriter.copy_all(copied..range.end);
    }

    /// The cold arm of a shortcut, if it can stand in the place of the whole: nothing may follow a jump.
    fn cold_arm(&self, function: &Function, opener: Value) -> Option<Range<Value>> {
        let end = self.ends[opener];
        let is_own = |it: &Value| function[*it].opcode() == Opcode::Else && self.ends[*it] == end;
        let otherwise = each(opener..end).find(is_own).filter(|_| !function[end - 1].has(Effects::JUMPS))?;
        Some(otherwise + 1..end)
    }
}
