//! An interval for each join that holds whatever it is fed, in any round of any loop.

use twinlane_ir::internal::{IndexVec, table};

use super::interval::Interval;
use crate::module::{Function, Globals, JoinId, Opcode, Value};

/// How many operations deep a value that is fed is looked into.
const DEPTH: u32 = 4;

/// The proof is by induction: if the join is in the interval, so is all that is fed to it.
/// One pass over the feeds makes the guess, and a second tests it.
#[inline(always)]
pub(super) fn run(function: &Function, globals: &Globals<'_>) -> IndexVec<JoinId, Interval> {
    let mut guesses: IndexVec<JoinId, Option<Interval>> = table(None, function.joins.len());
    for is_test in [false, true].into_iter().filter(|_| !function.joins.is_empty()) {
        for inst in function.insts() {
            let Opcode::Feed(join) = inst.opcode() else { continue };
            let whole = Interval::whole(inst.ty);
            let fed = |interval| Guess { function, globals, join, interval }.of(inst.operand(0), DEPTH);
            guesses[join] = Some(match guesses[join] {
                guess if !inst.ty.is_integer() || guess == Some(whole) => continue,
                None => fed(whole),
                Some(guess) => match guess.union(fed(guess)) {
                    both if both == guess => guess,
                    _ if is_test => whole,
                    both => guess.union(fed(widened(guess, both, whole))),
                },
            });
        }
    }
    guesses
        .iter()
        .zip(&function.joins)
        .map(|(guess, join)| guess.unwrap_or(Interval::whole(join.ty)))
        .collect()
}

/// An end that has moved will move again, so it is tried from as far as it can go.
fn widened(before: Interval, after: Interval, whole: Interval) -> Interval {
    let lowest = if after.low >= 0 { 0 } else { whole.low };
    let low = if after.low == before.low { before.low } else { lowest };
    Interval::new(low, if after.high == before.high { before.high } else { whole.high })
}

struct Guess<'a> {
    function: &'a Function,
    globals: &'a Globals<'a>,
    join: JoinId,
    interval: Interval,
}

impl Guess<'_> {
    fn of(&self, value: Value, depth: u32) -> Interval {
        let inst = &self.function[value];
        match inst.opcode() {
            _ if !inst.ty.is_integer() => Interval::whole(inst.ty),
            Opcode::Constant(bits) => Interval::exactly(inst.ty.to_i128(bits.0)),
            Opcode::Builtin(builtin) => Interval::of_builtin(builtin, self.globals),
            Opcode::Phi(join) if join == self.join => self.interval,
            Opcode::Apply(op, ty)
                if depth > 0 && !ty.is_float() && !ty.is_vector() && !inst.ty.is_vector() =>
            {
                Interval::of_operation(op, ty, |at| self.of(inst.operand(at), depth - 1))
            }
            _ => Interval::whole(inst.ty),
        }
    }
}
