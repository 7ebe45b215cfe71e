//! An interval for each variable that holds whatever is written to it, in any round of any loop.

use twinlane_ir::internal::{Builtin, Step, StepId, Type, VariableId, Verified};

use super::interval::Interval;

/// How many operations deep a written value is looked into.
const DEPTH: u32 = 3;

/// The proof is by induction: if the variable is in the interval, so is all that is written to it.
/// One pass over the writes makes the guess, and a second tests it.
pub(super) fn run(program: &Verified) -> Vec<Option<Interval>> {
    let mut guesses: Vec<Option<Interval>> = vec![None; program.variables.len()];
    for is_test in [false, true].into_iter().filter(|_| !program.variables.is_empty()) {
        for step in &program.steps {
            let Step::Write { variable, value } = *step else { continue };
            let (guess, ty) = (&mut guesses[variable.index()], program.variables[variable].1);
            let whole = Interval::whole(ty);
            let written = |interval| Guess { program, variable, interval }.of(value, ty, DEPTH);
            *guess = match *guess {
                _ if !ty.is_integer() || *guess == Some(whole) => continue,
                None => Some(written(whole)),
                Some(guess) => Some(match guess.union(written(guess)) {
                    both if both == guess => guess,
                    _ if is_test => whole,
                    // An end that has moved will move again, so the write is tried from as far as that can go.
                    Interval { low, high } => guess.union(written(Interval::new(
                        if low == guess.low {
                            low
                        } else if low >= 0 {
                            0
                        } else {
                            whole.low
                        },
                        if high == guess.high { high } else { whole.high },
                    ))),
                }),
            };
        }
    }
    guesses
}

struct Guess<'a> {
    program: &'a Verified,
    variable: VariableId,
    interval: Interval,
}

impl Guess<'_> {
    /// For a step whose type is `ty`.
    fn of(&self, id: StepId, ty: Type, depth: u32) -> Interval {
        let whole = Interval::whole(ty);
        let size = |axis: u8| self.program.signature.workgroup_size[axis as usize];
        match self.program.steps[id] {
            _ if !ty.is_integer() => whole,
            Step::Constant(constant) => Interval::exactly(ty.to_i128(constant.bits)),
            Step::Builtin(Builtin::LocalId(axis)) => Interval::new(0, size(axis) - 1),
            Step::Builtin(Builtin::WorkgroupSize(axis)) => Interval::exactly(size(axis).into()),
            Step::Len(array) => {
                self.program.arrays[array].count.map_or(whole, |count| Interval::new(count, count))
            }
            Step::Read(variable) if variable == self.variable => self.interval,
            Step::Apply { op, ty, operands } if depth > 0 && !ty.is_float() => {
                let slots = op.info().operands;
                let of = |at: usize| {
                    slots.get(at).map_or(whole, |slot| self.of(operands[at], slot.resolve(ty), depth - 1))
                };
                Interval::of_operation(op, ty, [of(0), of(1), of(2)])
            }
            _ => whole,
        }
    }
}
