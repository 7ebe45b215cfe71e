//! What checks cost, and a quick test of whether a function has enough of them to be given two forms.

use twinlane_ir::internal::{Effects, Few, Op, Type};

use crate::module::{Function, Globals, Inst, Opcode, Value};
use crate::pass::Pass;

/// Fewer checks than this cost less than a second form does the compilers.
const LEAST_WEIGHT: u64 = 8;
/// Nor do a few in a loop matter, if each stands among more instructions than this.
const MOST_DILUTION: u64 = 48;
/// What a loop of unknown length is taken to run.
const SOME_ROUNDS: u64 = 8;
/// A check that keeps its access from being merged with the two before costs this many.
const IN_A_RUN: u64 = 3;
/// How many operations of an index are searched for a counter.
const MOST_STEPS: u32 = 24;
/// In instructions as they run, before unrolling folds most of them away.
const LONG_ROUND: u64 = 2048;
const HEAVIEST: u64 = 1 << 24;

/// How often a `for` runs, if that is constant.
pub(super) fn constant_rounds(function: &Function, inst: &Inst) -> Option<u64> {
    let bound = |at: usize| Some(inst.ty.to_i128(function.constant(*inst.operands().get(at)?)?));
    let [start, end, step] = [bound(0).filter(|_| inst.has(Effects::LOOPS))?, bound(1)?, bound(2)?];
    Some(((end - start).max(1) as u64).div_ceil(step.max(1) as u64).min(HEAVIEST))
}

/// How many checks one in a block stands for, if its index follows the loops: as written out, and as run.
pub(super) fn within(function: &Function, opener: &Inst, [copies, runs]: [u64; 2]) -> [u64; 2] {
    match constant_rounds(function, opener) {
        Some(rounds) => [copies * rounds, runs * rounds],
        None if opener.has(Effects::LOOPS) => [copies, runs * SOME_ROUNDS],
        None => [copies, runs],
    }
    .map(|count| count.min(HEAVIEST))
}

/// Takes a function's checks in order.
#[derive(Default)]
pub(super) struct Weigher {
    /// The last index, as a value and a constant.
    last: Option<(Value, u64)>,
    /// How many indices in a row have followed on from the one before.
    neighbours: u32,
}

impl Weigher {
    /// What a check on `index` counts for, and whether that is so in each round of the loops around it.
    pub fn weigh(
        &mut self,
        function: &Function,
        globals: &Globals<'_>,
        user: &Inst,
        index: Value,
    ) -> (u64, bool) {
        let sum = function[index].operands_of(Op::Add);
        let (base, offset) = sum.and_then(|[a, b]| Some((a, function.constant(b)?))).unwrap_or((index, 0));
        let is_next = self.last.replace((base, offset)) == Some((base, offset.wrapping_sub(1)));
        self.neighbours = if is_next { self.neighbours + 1 } else { 0 };
        // `split_loops` shares those that walk with a plain counter, and needs no third form to unroll.
        let is_plain = |value: Value| {
            let inst = &function[value];
            matches!(inst.opcode(), Opcode::For { .. })
                && function.constant(inst.operand(2)) == Some(1)
                && function.constant(inst.operand(1)).is_none()
                && globals.program.unrolls.is_empty()
        };
        let walks = is_plain(index) || sum.is_some_and(|[a, b]| is_plain(a.max(b)));
        let follows =
            function.may_have(Effects::LOOPS) && !walks && varies(function, index, &mut { MOST_STEPS });
        (if self.neighbours > 1 { IN_A_RUN } else { user.ty.lanes() as u64 }, follows)
    }
}

/// Whether a counter or a variable is a part of `value`, other than through memory.
fn varies(function: &Function, value: Value, steps: &mut u32) -> bool {
    let inst = &function[value];
    *steps = steps.saturating_sub(1);
    match inst.opcode() {
        Opcode::Apply(..) => {
            *steps == 0 || inst.operands().iter().rev().any(|&it| varies(function, it, steps))
        }
        _ => inst.has(Effects::LOOPS | Effects::READS_JOIN),
    }
}

/// Most small kernels have too few checks, and must learn that at little cost.
pub(super) fn has_enough_checks(function: &Function, globals: &Globals<'_>) -> bool {
    let (mut open, mut times, mut weigher) = (Few::<[u64; 2]>::new(), [1, 1], Weigher::default());
    let (mut written, mut run, mut work) = (0, 0, 0);
    for inst in function.insts() {
        work += times[1];
        if inst.can_move() {
            continue;
        }
        let is_in_run = matches!(inst.opcode(), Opcode::If) && times[0] > 1;
        let index = match inst.guard() {
            Some(guard) => {
                Some(function[guard].operands_of(Op::Lt).map_or(inst.operand(0), |[index, _]| index))
            }
            None if is_in_run => tested_index(function, inst.operand(0)),
            None => None,
        };
        // `coarsen` shares those of `gid.x`.
        if let Some(index) =
            index.filter(|&it| !(function.is_own(it) && globals.machine.passes.contains(Pass::Coarsen)))
        {
            let (weight, follows) = weigher.weigh(function, globals, inst, index);
            let [copies, runs] = if follows { times } else { [1, 1] };
            // The copies that unrolling makes are often a run.
            written += weight * if copies > 1 { 2 * copies } else { 1 };
            run += weight * runs;
        }
        match inst.nesting() {
            1 => {
                open.push(times);
                times = within(function, inst, times);
            }
            -1 => times = open.pop().unwrap_or([1, 1]),
            _ => {}
        }
    }
    written >= LEAST_WEIGHT || (run >= LEAST_WEIGHT && run * MOST_DILUTION >= work)
}

/// What a condition holds against a length or a parameter.
fn tested_index(function: &Function, condition: Value) -> Option<Value> {
    let last = match function[condition].as_apply()? {
        (Op::And, Type::BOOL, [_, last, _]) => last,
        _ => condition,
    };
    let [index, bound] = function[last].operands_of(Op::Lt)?;
    matches!(function[bound].opcode(), Opcode::Argument(_)).then_some(index)
}

/// The loops of unknown length whose rounds are long, in order. Each round can afford a test of its own. So the
/// rest of the body is not copied, and a last round that is partly out of bounds takes the cold path alone.
pub(super) fn long_loops(function: &Function) -> Vec<Value> {
    // For each open block: its opener, and the work before it in the block around.
    let (mut long, mut open, mut work) = (Vec::new(), Vec::new(), 0);
    for (value, inst) in function.iter() {
        work += 1;
        if inst.nesting() > 0 {
            open.push((value, std::mem::take(&mut work)));
        } else if let Some((opener, before)) = open.pop_if(|_| inst.nesting() < 0) {
            long.extend((work >= LONG_ROUND && is_open_ended(function, &function[opener])).then_some(opener));
            work = before + within(function, &function[opener], [1, work])[1];
        }
    }
    long.sort_unstable();
    long
}

/// Whether an instruction opens a loop of unknown length.
pub(super) fn is_open_ended(function: &Function, inst: &Inst) -> bool {
    inst.has(Effects::LOOPS) && constant_rounds(function, inst).is_none()
}
