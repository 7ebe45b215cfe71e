//! Aims at group operations, and at control that is uniform in the subgroup only.

use twinlane::ir::internal::Type;

use super::local::{Span, Traits};
use super::state::Generator;
use crate::fuzz::Feature;

impl Generator {
    /// Observes an operation over those who are here together, if one is on.
    pub(super) fn group_operation(&mut self) {
        let (result, place) = (self.some_type(), self.anywhere().deeper());
        let operations = self.operations_giving(result).filter(|(op, _)| op.is_group());
        match self.dice.among(operations).and_then(|(op, ty)| self.applied(op, ty, place)) {
            Some(value) => self.observe(result, &value),
            None => self.binding(),
        }
    }

    /// A branch, a loop or a `return` that each subgroup takes for itself, and then a group operation.
    pub(super) fn by_subgroup(&mut self) {
        let traits = Traits { same_in: Span::Subgroup, replayable: false };
        let place = self.place(traits);
        match self.dice.below(4) {
            0 if self.flow.loops < 2 => {
                let rounds = self.noise(Type::U32, place);
                let counter = self.fresh_name("round");
                self.line(format!("for {counter} in 0..({rounds} >> 9) % 4 {{"));
                self.in_loop(traits, |this| {
                    this.group_operation();
                    if this.has(Feature::LoopExits) {
                        this.branch();
                    }
                    this.group_operation();
                });
            }
            choice => {
                let condition = self.dice.pick(&[self.noise(Type::BOOL, place), self.condition(place)]);
                self.line(format!("if {condition} {{"));
                let outer = std::mem::replace(&mut self.flow.control, traits);
                let returns = choice == 1 && self.may_return();
                self.scope(
                    Self::group_operation,
                    if returns { Self::return_statement } else { Self::perhaps_exit },
                );
                self.flow.control = outer;
                self.line("}");
                self.group_operation();
            }
        }
    }

    /// The subgroup's number, or another that the verifier knows to be the same in all of it.
    pub(super) fn subgroup_number(&self) -> String {
        match self.launch.subgroup.filter(|_| self.launch.has_whole_subgroups() && self.dice.one_in(2)) {
            Some(size) => format!("{} / {size}", self.builtin(self.dice.pick(&["lid.x", "gid.x"]))),
            None => self.builtin("subgroup_id"),
        }
    }
}
