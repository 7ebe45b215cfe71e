//! Moves work that every round of a loop repeats to just before the loop.
//!
//! An index that grows with the counter is regrouped as `counter * scale + base` where that is shorter,
//! since the invariant terms of `(row + i) * n + column` are not subexpressions as it is written.

use twinlane_ir::internal::{Effects, IndexVec, Op, Type, each};

use super::dead_code;
use super::invariant::{before, is_fixed_before};
use crate::build::{Rewriter, Term, rewrite};
use crate::module::{Function, Globals, Value};
use crate::pass::Pass;

/// Each moved value holds a register for all of the loop.
const MOST_MOVED: usize = 32;
/// How many operations deep an index is looked into.
const DEPTH: usize = 4;

/// The operations that lead from a counter to an index, the last first, each with its invariant operand.
type Path = Vec<(Op, Value)>;

/// What a loop at `start` gives up.
struct Change {
    start: Value,
    moved: Vec<Value>,
    regrouped: Vec<(Value, Path)>,
}

pub(crate) fn run(function: &mut Function, globals: &mut Globals<'_>) {
    if !function.may_have(Effects::LOOPS) {
        return;
    }
    let loops = function.iter().filter(|(_, inst)| inst.has(Effects::LOOPS));
    let (ends, mut is_moved) = (function.partners(), function.table(false));
    let changes: Vec<Change> =
        loops.filter_map(|(start, _)| Change::of(function, start, &ends, &mut is_moved)).collect();
    if changes.is_empty() {
        return;
    }
    rewrite(function, |mut rewriter| {
        let mut changes = changes.iter().peekable();
        // Each regrouped index with its counter, scale and base; the next one last.
        let mut due = Vec::new();
        for (value, _) in rewriter.old.iter() {
            if let Some(change) = changes.next_if(|change| change.start == value) {
                change.moved.iter().for_each(|&moved| rewriter.copy(moved));
                due.extend(
                    change.regrouped.iter().map(|(index, path)| {
                        (*index, value, line(&rewriter, value, *index, path, &is_moved))
                    }),
                );
                due.sort_unstable_by_key(|&(index, ..)| std::cmp::Reverse(index));
            }
            if let Some((_, counter, [scale, base])) = due.pop_if(|(index, ..)| *index == value) {
                rewriter.stand_for(value);
                let scaled = scale.into_iter().fold(rewriter.term(counter), |term, scale| term * scale);
                rewriter.replace(value, base.into_iter().fold(scaled, |term, base| term + base));
            } else if !is_moved[value] {
                rewriter.copy(value);
            }
        }
    });
    // An index that is regrouped leaves its old terms behind.
    if globals.machine.passes.contains(Pass::DeadCode) && changes.iter().any(|it| !it.regrouped.is_empty()) {
        dead_code::run(function, globals);
    }
}

impl Change {
    /// Loops inside take their own turn.
    fn of(
        function: &Function,
        start: Value,
        ends: &IndexVec<Value, Value>,
        is_moved: &mut IndexVec<Value, bool>,
    ) -> Option<Self> {
        let mut change = Self { start, moved: Vec::new(), regrouped: Vec::new() };
        let (mut skipped_until, mut branch_until, mut operations) = (start, start, 0);
        for value in each(start + 1..ends[start]) {
            let inst = &function[value];
            if value <= skipped_until {
                continue;
            } else if inst.has(Effects::LOOPS) {
                skipped_until = ends[value];
            } else if inst.has(Effects::OPENS) {
                branch_until = branch_until.max(ends[value]);
            } else if inst.access().is_some() {
                let index = inst.operand(0);
                if change.regrouped.iter().all(|(other, _)| *other != index)
                    && change.regrouped.len() < MOST_MOVED
                    && let Some(path) = long_path(function, start, index)
                {
                    change.regrouped.push((index, path));
                }
            } else if value > branch_until
                && operations < MOST_MOVED
                && inst.can_move()
                && inst.operands().iter().all(|&operand| operand < start || is_moved[operand])
            {
                is_moved[value] = true;
                change.moved.push(value);
                operations += usize::from(!inst.operands().is_empty());
            }
        }
        if operations == 0 && change.regrouped.is_empty() {
            change.moved.iter().for_each(|&value| is_moved[value] = false);
            return None;
        }
        Some(change)
    }
}

fn is_scaling(op: Op) -> bool {
    matches!(op, Op::Mul | Op::Shl)
}

/// The path from the counter `start` to `index`, if there is one and a line would be shorter.
fn long_path(function: &Function, start: Value, index: Value) -> Option<Path> {
    let (mut path, mut length, mut value) = ([(Op::Add, start); DEPTH], 0, index);
    while value != start {
        let (op, Type::U32, [a, b, _]) = function[value].as_apply()? else { return None };
        let is_fixed = |operand| is_fixed_before(function, start, operand);
        let (varying, fixed) = match op {
            _ if value < start => return None,
            Op::Add | Op::Sub | Op::Mul | Op::Shl if is_fixed(b) => (a, b),
            Op::Add | Op::Mul if is_fixed(a) => (b, a),
            _ => return None,
        };
        *path.get_mut(length)? = (op, fixed);
        (length, value) = (length + 1, varying);
    }
    let path = &path[..length];
    let has = |scaling: bool| usize::from(path.iter().any(|&(op, _)| is_scaling(op) == scaling));
    // `counter - base` becomes a sum too, which is the form that `split_loops` knows.
    (length > has(true) + has(false) || matches!(path, [(Op::Sub, _)])).then(|| path.to_vec())
}

/// The scale and the base, worked out now; an absent one is 1 or 0. All of it wraps, as the written form does.
fn line<'a>(
    rewriter: &Rewriter<'a>,
    start: Value,
    index: Value,
    path: &Path,
    is_moved: &IndexVec<Value, bool>,
) -> [Option<Term<'a>>; 2] {
    rewriter.stand_for(index);
    path.iter().rev().fold([None; 2], |[scale, base], &(op, fixed)| {
        let fixed = if is_moved[fixed] { rewriter.term(fixed) } else { before(rewriter, start, fixed) };
        let apply = |part: Option<Term<'a>>, absent: i128| match (part, op) {
            (None, Op::Add | Op::Mul) => fixed,
            _ => part.unwrap_or_else(|| fixed.like(absent)).binary(op, fixed),
        };
        if is_scaling(op) {
            [Some(apply(scale, 1)), base.map(|_| apply(base, 0))]
        } else {
            [scale, Some(apply(base, 0))]
        }
    })
}
