//! Turns each run of accesses into one wide access.
//!
//! That needs an aligned element, and all lanes in bounds. What is not proved is tested at the access, with the
//! single accesses for where it fails. Most of those tests only ask whether buffers are aligned, and lengths and
//! parameters are multiples of the lanes. So a function tests that once, and has a second body with none of them.

use twinlane_ir::internal::{Array, ArrayId, Effects, IndexVec, Space, Type, each, table};

use super::alignment::{Alignment, Needs};
use super::complete;
use super::runs::{self, Guards, Run};
use crate::build::{Rewriter, Term, rewrite};
use crate::module::{Function, Globals, Module, Opcode, Value};
use crate::pass::Pass;
use crate::passes::dead_code;
use crate::target::Target;

/// A longer function keeps to one body, since a second costs the instruction cache and the driver's compiler.
const LONGEST_COPIED: usize = 4096;

/// A run that will be merged.
struct Wide {
    run: Run,
    /// What makes its first index a multiple of its lanes, and the length that it is checked against.
    index: Needs,
    length: Needs,
    /// Whether its array may start at an address that is not aligned.
    may_be_misplaced: bool,
}

pub(crate) fn run(Module { functions, globals }: &mut Module<'_>, target: &dyn Target) {
    let (is_declared, tidies) = (target.declares_runs(), globals.machine.passes.contains(Pass::DeadCode));
    if tidies {
        functions.iter_mut().for_each(|function| complete::run(function, globals));
    }
    let mut found: Vec<_> = functions.iter().map(|function| find(function, globals, target)).collect();
    if is_declared {
        let lanes = declared_lanes(functions, &found, globals);
        for (wides, _) in found.iter_mut().flatten() {
            wides.retain(|wide| lanes[wide.run.array] == wide.run.accesses.len());
        }
    }
    for (function, found) in functions.iter_mut().zip(found) {
        if let Some((wides, alignment)) = found.filter(|(wides, _)| !wides.is_empty()) {
            // People read the text of a target that declares its vectors.
            let may_copy = !is_declared && function.insts().len() <= LONGEST_COPIED;
            rewrite(function, |mut rewriter| write(&mut rewriter, &wides, may_copy.then_some(&alignment)));
        }
        if tidies {
            dead_code::run(function, globals);
        }
    }
}

fn find(function: &Function, globals: &Globals<'_>, target: &dyn Target) -> Option<(Vec<Wide>, Alignment)> {
    let mut runs = runs::find(function, globals);
    let can_move = |array: &Array, lanes| {
        !array.is_atomic
            && (array.space.is_buffer() || array.space == Space::Shared)
            && target.moves_run(array, lanes)
    };
    runs.retain(|run| can_move(&globals.arrays[run.array], run.accesses.len()));
    let alignment = (!runs.is_empty()).then(|| Alignment::of(function))?;
    let wide = |run: Run| {
        let (first, lanes) = (&function[run.accesses[0]], run.accesses.len());
        let offset = first.access()?.offset;
        let length = match run.guards {
            Guards::Same(_) => Needs::NOTHING,
            Guards::Bounds { length, .. } => alignment.needs(length, 0, lanes),
            Guards::Various => Needs::UNKNOWN,
        };
        let index = match function.constant(first.operand(0)) {
            Some(index) if !(index + u64::from(offset)).is_multiple_of(lanes as u64) => return None,
            Some(_) => Needs::NOTHING,
            None => alignment.needs(first.operand(0), offset, lanes),
        };
        let may_be_misplaced = globals.space(run.array).is_buffer() && !target.declares_runs();
        Some(Wide { run, index, length, may_be_misplaced })
    };
    Some((runs.into_iter().filter_map(wide).collect(), alignment))
}

/// The lanes of the vectors that each array can be declared with: those of its widest run.
///
/// A store to a part of such a vector counts as a write of it all, and could race with a neighbour's. So it
/// is 1 for an array with any store but those of runs that surely fill a vector of their own.
fn declared_lanes(
    functions: &[Function],
    found: &[Option<(Vec<Wide>, Alignment)>],
    globals: &Globals<'_>,
) -> IndexVec<ArrayId, usize> {
    let mut lanes: IndexVec<ArrayId, usize> = table(1, globals.arrays.len());
    for wide in found.iter().flatten().flat_map(|(wides, _)| wides) {
        lanes[wide.run.array] = wide.run.accesses.len().max(lanes[wide.run.array]);
    }
    for (function, found) in functions.iter().zip(found) {
        let mut fills = function.table(false);
        for Wide { run, index, .. } in found.iter().flat_map(|(wides, _)| wides) {
            let is_whole = *index == Needs::NOTHING && run.accesses.len() == lanes[run.array];
            run.accesses.iter().for_each(|&access| fills[access] = is_whole);
        }
        let others = function.iter().filter(|(value, inst)| inst.has(Effects::WRITES) && !fills[*value]);
        others.filter_map(|(_, inst)| inst.access()).for_each(|access| lanes[access.array] = 1);
    }
    lanes
}

/// Writes a second body too if it is given the means to test for that, and there is anything to test.
fn write(rewriter: &mut Rewriter<'_>, wides: &[Wide], alignment: Option<&Alignment>) {
    let (old, builder) = (rewriter.old, rewriter.builder);
    let start =
        old.insts().rposition(|it| it.opcode() == Opcode::Parameter).map_or(Value::new(0), |it| it + 1);
    rewriter.copy_all(Value::new(0)..start);
    let Some(is_aligned) = alignment.and_then(|alignment| test_once(rewriter, wides, alignment)) else {
        return write_body(rewriter, start, wides, false);
    };
    builder.emit(Opcode::If, &[is_aligned.value]);
    write_body(rewriter, start, wides, true);
    builder.emit(Opcode::Else, &[]);
    write_body(rewriter, start, wides, false);
    builder.emit(Opcode::End, &[]);
}

/// It is uniform, so both bodies may have barriers.
fn test_once<'a>(rewriter: &Rewriter<'a>, wides: &[Wide], alignment: &Alignment) -> Option<Term<'a>> {
    let builder = rewriter.builder;
    let mut buffers: Vec<_> = wides.iter().filter(|it| it.may_be_misplaced).map(|it| it.run.array).collect();
    buffers.sort_unstable();
    buffers.dedup();
    let needs =
        wides.iter().flat_map(|wide| [wide.index, wide.length]).filter(|&needs| needs != Needs::UNKNOWN);
    let multiples = alignment.tests(needs.fold(Needs::NOTHING, Needs::and));
    (multiples.map(|(source, of)| (builder.argument(source) & i128::from(of - 1)).eq(0)))
        .chain(buffers.into_iter().map(|buffer| builder.define(Opcode::IsAligned(buffer), Type::BOOL, &[])))
        .reduce(|all, holds| all & holds)
}

fn write_body(rewriter: &mut Rewriter<'_>, mut next: Value, wides: &[Wide], is_tested: bool) {
    for wide in wides {
        let accesses = &wide.run.accesses;
        let (last, waiting) = (accesses[accesses.len() - 1], runs::waiting_for(rewriter.old, accesses));
        let is_early = |value: &Value| !accesses.contains(value) && waiting.binary_search(value).is_err();
        each(next..last).filter(is_early).for_each(|value| copy(rewriter, value));
        rewriter.stand_for(accesses[0]);
        wide.write(rewriter, is_tested);
        waiting.into_iter().for_each(|value| rewriter.copy(value));
        next = last + 1;
    }
    each(next..rewriter.old.end()).for_each(|value| copy(rewriter, value));
}

/// Copies an instruction, unless it only puts the lanes of a wide load together again.
fn copy(rewriter: &mut Rewriter<'_>, value: Value) {
    let inst = &rewriter.old[value];
    if inst.opcode() != Opcode::Compose {
        return rewriter.copy(value);
    }
    rewriter.stand_for(value);
    rewriter.replace(value, vector_of(rewriter, inst.operands()));
}

/// The vector whose lanes stand for these old values.
fn vector_of<'a>(rewriter: &Rewriter<'a>, lanes: &[Value]) -> Term<'a> {
    let source =
        |at: usize| rewriter.term(lanes[at]).as_lane().filter(|&(_, lane)| lane == at).map(|it| it.0);
    let is_whole = |vector: &Term<'_>| {
        vector.ty.lanes() == lanes.len()
            && (1..lanes.len()).all(|at| source(at).is_some_and(|it| it.value == vector.value))
    };
    source(0)
        .filter(is_whole)
        .unwrap_or_else(|| rewriter.builder.compose(lanes.len(), |at| rewriter.term(lanes[at])))
}

impl Wide {
    fn write(&self, rewriter: &mut Rewriter<'_>, is_tested: bool) {
        let (builder, old, Run { array, accesses, guards }) = (rewriter.builder, rewriter.old, &self.run);
        let holds = |needs| needs == Needs::NOTHING || (is_tested && needs != Needs::UNKNOWN);
        let first = &old[accesses[0]];
        let mut tests = Vec::new();
        if self.may_be_misplaced && !is_tested {
            tests.push(builder.define(Opcode::IsAligned(*array), Type::BOOL, &[]));
        }
        if !holds(self.index) {
            let (mask, offset) = (accesses.len() as i128 - 1, first.access().map_or(0, |it| it.offset));
            tests.push((rewriter.term(first.operand(0)) & mask).eq(-i128::from(offset) & mask));
        }
        // What the wide access keeps as its own guard, where all lanes are in bounds or none is.
        let guard = match *guards {
            Guards::Same(guard) => guard,
            Guards::Bounds { last, .. } if holds(self.length) => Some(last),
            Guards::Bounds { last, .. } => {
                tests.push(rewriter.term(last));
                None
            }
            Guards::Various => {
                tests.extend(accesses.iter().filter_map(|&it| old[it].guard()).map(|it| rewriter.term(it)));
                None
            }
        };
        let is_wide = tests.into_iter().reduce(|all, holds| all & holds);
        let ty = first.ty.vector(accesses.len());
        let loaded = match is_wide {
            None => self.access(rewriter, guard),
            Some(is_wide) => {
                let join = first.has(Effects::READS).then(|| builder.declare(builder.constant(ty, 0)));
                builder.emit(Opcode::If, &[is_wide.value]);
                join.zip(self.access(rewriter, guard))
                    .into_iter()
                    .for_each(|(join, it)| builder.feed(join, it));
                builder.emit(Opcode::Else, &[]);
                accesses.iter().for_each(|&access| rewriter.copy(access));
                join.into_iter().for_each(|join| builder.feed(join, vector_of(rewriter, accesses)));
                builder.emit(Opcode::End, &[]);
                join.map(|join| builder.phi(join, ty))
            }
        };
        if let Some(vector) = loaded {
            accesses.iter().enumerate().for_each(|(lane, &load)| rewriter.replace(load, vector.lane(lane)));
        }
    }

    /// Writes the wide access, and gives what it loads.
    fn access<'a>(&self, rewriter: &Rewriter<'a>, guard: Option<Value>) -> Option<Term<'a>> {
        let (old, accesses) = (rewriter.old, &self.run.accesses);
        let mut wide = old[accesses[0]].guarded_by(guard);
        wide.map_operands(|operand| rewriter.term(operand).value);
        (wide.ty, wide.name) = (wide.ty.vector(accesses.len()), None);
        if wide.has(Effects::WRITES) {
            let lanes: Vec<Value> = accesses.iter().map(|&store| old[store].operand(1)).collect();
            wide.set_operand(1, vector_of(rewriter, &lanes).value);
        }
        Some(rewriter.builder.add(wide)).filter(|_| wide.has(Effects::READS))
    }
}
