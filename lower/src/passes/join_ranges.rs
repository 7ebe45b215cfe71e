//! An interval for each join that holds whatever is fed to it, in any round of any loop.

use twinlane_ir::internal::Scalar;

use super::Context;
use super::interval::Interval;
use crate::ssa::{Inst, Kernel, Value};

/// How many operations deep a fed value is looked into.
const DEPTH: u32 = 3;

/// The proof is by induction: if the join is in the interval, so is all that is fed to it.
/// One pass over the feeds makes the guess, and a second tests it.
pub(super) fn run(kernel: &Kernel, context: &Context<'_>) -> Vec<Option<Interval>> {
    let mut guesses: Vec<Option<Interval>> = vec![None; kernel.joins.len()];
    if guesses.is_empty() {
        return guesses;
    }
    let feeds: Vec<(u32, Value)> = (kernel.items.iter())
        .filter_map(
            |item| if let Inst::Feed { join, value } = item.inst { Some((join, value)) } else { None },
        )
        .filter(|&(_, value)| kernel[value].ty.is_integer())
        .collect();
    for is_test in [false, true] {
        for &(join, value) in &feeds {
            let (guess, whole) = (&mut guesses[join as usize], Interval::whole(kernel[value].ty));
            if *guess != Some(whole) {
                let fed = Guess { kernel, context, join, interval: *guess }.of(value, DEPTH);
                let both = guess.map_or(fed, |guess| guess.union(fed));
                *guess = Some(if is_test && *guess != Some(both) { whole } else { both });
            }
        }
    }
    guesses
}

struct Guess<'a> {
    kernel: &'a Kernel,
    context: &'a Context<'a>,
    join: u32,
    interval: Option<Interval>,
}

impl Guess<'_> {
    fn of(&self, value: Value, depth: u32) -> Interval {
        let item = self.kernel[value];
        let whole = Interval::whole(item.ty);
        match item.inst {
            _ if item.ty.is_float() || item.ty == Scalar::Bool => whole,
            Inst::Constant(bits) => Interval::exactly(item.ty.to_i128(bits)),
            Inst::Builtin(builtin) => self.context.interval(builtin),
            Inst::Phi(join) if join == self.join => self.interval.unwrap_or(whole),
            Inst::Apply { op, ty, operands } if depth > 0 && !ty.is_float() => {
                let of = |at: usize| if at < op.arity() { self.of(operands[at], depth - 1) } else { whole };
                Interval::of_operation(op, ty, [of(0), of(1), of(2)])
            }
            _ => whole,
        }
    }
}
