//! Variables that start at a length or a parameter and only fall, as the upper end of a binary search does.
//!
//! One walk shows that each later value is at most an earlier one. A second can then take all to be at most the first.

use twinlane_ir::internal::{Few, Op, Type};

use super::values::Values;
use crate::module::{Function, Inst, JoinId, Opcode, Value};

const MOST_VARIABLES: usize = 4;

struct Variable {
    join: JoinId,
    /// The old `Feed` that declares it.
    declaration: Value,
    /// Its first value, and the latest that was read; both in the new function.
    first: Value,
    latest: Option<Value>,
    /// Whether it has been fed again, and never more than it held.
    falls: Option<bool>,
}

#[derive(Default)]
pub(super) struct Falling {
    variables: Few<Variable, MOST_VARIABLES>,
    /// A bit for each join that has been fed. One past these is not followed.
    fed: u64,
    is_proved: bool,
}

impl Falling {
    /// Takes the old `Feed` at `position`, and what stands for its operand.
    #[inline]
    pub fn feed(&mut self, values: &Values, (position, feed): (Value, &Inst), value: Value) {
        let Some(join) = feed.join().filter(|_| feed.ty == Type::U32) else { return };
        let bit = 1u64.unbounded_shl(join.raw());
        let is_first = bit & !self.fed != 0;
        self.fed |= bit;
        if let Some(variable) = self.variables.iter_mut().find(|it| it.join == join) {
            let is_no_more = |held| values.facts.compare(&values.out, Op::Le, value, held) == Some(true);
            match position == variable.declaration {
                true => variable.first = value,
                false => {
                    variable.falls =
                        Some(variable.falls != Some(false) && variable.latest.is_some_and(is_no_more))
                }
            }
        } else if is_first
            && !self.is_proved
            && self.variables.len() < MOST_VARIABLES
            && matches!(values.out[value].opcode(), Opcode::Argument(_))
        {
            self.variables.push(Variable {
                join,
                declaration: position,
                first: value,
                latest: None,
                falls: None,
            });
        }
    }

    /// Takes a new `Phi`.
    #[inline]
    pub fn read(&mut self, values: &mut Values, join: JoinId, phi: Value) {
        let Some(variable) = self.variables.iter_mut().find(|it| it.join == join) else { return };
        variable.latest = Some(phi);
        if self.is_proved {
            values.facts.assume_below(phi, variable.first, false);
        }
    }

    /// What a second walk may assume, if that could remove one of the first walk's checks.
    #[inline]
    pub fn proved(mut self, simplified: &Function) -> Option<Self> {
        self.variables.retain(|it| it.falls == Some(true));
        let is_checked = || simplified.insts().iter().any(|inst| inst.guard().is_some());
        self.is_proved = !self.is_proved && !self.variables.is_empty() && is_checked();
        self.is_proved.then_some(self)
    }
}
