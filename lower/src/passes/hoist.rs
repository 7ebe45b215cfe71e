//! Moves work that every round of a loop repeats to just before the loop.
//!
//! An index that grows with the counter is first regrouped as `counter * scale + base`, since the
//! invariant terms of `(row + i) * n + column` are not subexpressions as it is written.

use twinlane_ir::internal::{Op, Scalar};

use super::Context;
use super::rewriter::{Rewriter, can_move, rewrite, values};
use crate::builder::Term;
use crate::ssa::{Inst, Kernel, Value};

/// Each moved value holds a register for all of the loop.
const MOST_MOVED: usize = 32;
/// How many operations deep an index is looked into.
const DEPTH: u32 = 4;

/// `counter * scale + base`; an absent part is 1 or 0.
#[derive(Clone, Copy)]
struct Line<'a> {
    scale: Option<Term<'a>>,
    base: Option<Term<'a>>,
    /// The operations that the written form takes in each round.
    cost: u32,
}

#[derive(Clone, Copy)]
enum Fate<'a> {
    Stays,
    Moved,
    Regrouped(Value, Line<'a>),
}

pub(super) fn run(kernel: &mut Kernel, context: &Context<'_>) -> bool {
    if !kernel.items.iter().any(|item| item.inst.is_loop()) {
        return false;
    }
    let ends = kernel.block_ends();
    rewrite(kernel, context.target, |mut rewriter| {
        let mut fates = vec![Fate::Stays; ends.len()];
        for (value, item) in rewriter.old.iter() {
            if item.inst.is_loop() {
                move_out(&mut rewriter, value, &ends, &mut fates);
            }
            match fates[value.index()] {
                Fate::Stays => rewriter.copy(value),
                Fate::Moved => {}
                Fate::Regrouped(counter, Line { scale, base, .. }) => {
                    let scaled = scale.into_iter().fold(rewriter.term(counter), |term, scale| term * scale);
                    rewriter.replace(value, base.into_iter().fold(scaled, |term, base| term + base));
                }
            }
        }
    });
    true
}

/// Writes what goes ahead of the loop at `start`. Loops inside it take their own turn.
fn move_out<'a>(rewriter: &mut Rewriter<'a>, start: Value, ends: &[Value], fates: &mut [Fate<'a>]) {
    let old = rewriter.old;
    let (mut skipped_until, mut branch_until, mut moved) = (start, start, 0);
    for value in values(start.0 + 1..ends[start.index()].0) {
        let inst = old[value].inst;
        if value <= skipped_until {
            continue;
        } else if inst.is_loop() {
            skipped_until = ends[value.index()];
        } else if inst.opens_block() {
            branch_until = branch_until.max(ends[value.index()]);
        } else if let Some(element) = inst.element() {
            let index = element.index;
            if index > start
                && matches!(fates[index.index()], Fate::Stays)
                && let Some(line) = line(rewriter, start, index, DEPTH)
                && line.cost >= u32::from(line.scale.is_some()) + u32::from(line.base.is_some())
            {
                fates[index.index()] = Fate::Regrouped(start, line);
            }
        } else if value > branch_until && moved < MOST_MOVED && can_move(inst) {
            let mut is_invariant = true;
            inst.for_each_operand(|operand| {
                is_invariant &= operand < start || matches!(fates[operand.index()], Fate::Moved);
            });
            if is_invariant {
                rewriter.copy(value);
                fates[value.index()] = Fate::Moved;
                moved += usize::from(matches!(inst, Inst::Apply { .. }));
            }
        }
    }
}

/// `value` as a line in the counter of the loop at `start`. All of it wraps, as the written form does.
fn line<'a>(rewriter: &Rewriter<'a>, start: Value, value: Value, depth: u32) -> Option<Line<'a>> {
    if value == start {
        return Some(Line { scale: None, base: None, cost: 0 });
    }
    let Inst::Apply { op, ty: Scalar::U32, operands: [a, b, _] } = rewriter.old[value].inst else {
        return None;
    };
    if value < start || depth == 0 || !matches!(op, Op::Add | Op::Sub | Op::Mul | Op::Shl) {
        return None;
    }
    let with = |varying, fixed| {
        let Line { scale, base, cost } = line(rewriter, start, varying, depth - 1)?;
        let fixed = rewriter.before(start, fixed)?;
        let apply = |part: Option<Term<'a>>, absent: i128| match (part, op) {
            (None, Op::Add | Op::Mul) => fixed,
            _ => part.unwrap_or_else(|| fixed.like(absent)).binary(op, fixed),
        };
        Some(match op {
            Op::Add | Op::Sub => Line { scale, base: Some(apply(base, 0)), cost: cost + 1 },
            _ => Line { scale: Some(apply(scale, 1)), base: base.map(|_| apply(base, 0)), cost: cost + 1 },
        })
    };
    with(a, b).or_else(|| matches!(op, Op::Add | Op::Mul).then(|| with(b, a))?)
}
