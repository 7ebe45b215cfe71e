//! Calls, wherever what a function was written for holds again.

use twinlane::ir::internal::{Space, Type};

use super::array::{Array, Role};
use super::callee::{Callee, Param};
use super::local::{Span, Traits};
use super::state::Generator;
use super::value::Place;

impl Generator {
    /// A call that gives a `ty`.
    pub(super) fn call(&self, ty: Type, place: Place) -> Option<String> {
        let gives_it = |callee: &&Callee| {
            let has_traits = |same_in: Span| same_in >= place.traits.same_in && !place.traits.replayable;
            callee
                .result
                .is_some_and(|(result, span)| result == ty && (callee.is_formula || has_traits(span)))
        };
        let callees = self.callees.iter().filter(gives_it).filter(|callee| self.may_call(callee, place));
        match self.dice.among(callees) {
            Some(callee) if self.generics.is_empty() || !self.dice.one_in(3) => self.call_of(callee, place),
            _ => self.generic_call(ty, place),
        }
    }

    /// Calls a function again, and observes its result.
    pub(super) fn repeated_call(&mut self) {
        let callees = self.callees.iter().filter(|callee| self.may_call(callee, self.anywhere()));
        match self.dice.among(callees).cloned() {
            Some(callee) => self.call_statement(&callee),
            None => self.procedure(),
        }
    }

    pub(super) fn call_statement(&mut self, callee: &Callee) {
        let Some(call) = self.call_of(callee, self.anywhere().shallow()) else { return };
        match callee.result {
            Some((ty, _)) if callee.is_formula || !self.dice.one_in(6) => self.observe(ty, &call),
            _ => self.line(call + ";"),
        }
    }

    fn may_call(&self, callee: &Callee, place: Place) -> bool {
        place.together >= callee.together && self.flow.loops <= callee.loops
    }

    /// Takes one of the program's calls, if any is left. That bounds the call tree.
    pub(super) fn spend_call(&self) -> Option<()> {
        self.calls_left.set(self.calls_left.get().checked_sub(1)?);
        Some(())
    }

    fn call_of(&self, callee: &Callee, place: Place) -> Option<String> {
        // No variable or array is passed twice, since each has one role in the function.
        let (mut taken, mut arguments) = (Vec::new(), Vec::new());
        let own = Place { traits: Traits::default(), ..place.shallow() };
        for param in &callee.params {
            arguments.push(match param {
                Param::Id(id) => Some(id(&mut self.ids.clone()).clone()),
                Param::Value(..) => None,
                Param::Var(ty) => Some(self.variable_argument(*ty, own, &mut taken)?),
                Param::Array(wanted) => {
                    let free = self.arrays.iter().filter(|array| !taken.contains(&&array.name));
                    let array = self.dice.among(free.filter(|array| self.serves_as(array, wanted)))?;
                    taken.push(&array.name);
                    Some(array.name.clone())
                }
            });
        }
        self.spend_call()?;
        for (argument, param) in arguments.iter_mut().zip(&callee.params) {
            if let &Param::Value(ty, same_in) = param {
                let traits =
                    if callee.is_formula { place.traits } else { Traits { same_in, replayable: false } };
                *argument = Some(self.value(ty, Place { traits, ..place }));
            }
        }
        Some(format!("{}({})", callee.name, arguments.into_iter().flatten().collect::<Vec<_>>().join(", ")))
    }

    fn serves_as(&self, array: &Array, wanted: &Array) -> bool {
        let has_role = match (wanted.space, &wanted.role) {
            (Space::Private, Role::Frozen) => self.is_open(array),
            (Space::ReadBuffer | Space::Table, _) if self.is_open(wanted) => {
                !array.space.is_writable() && self.is_open(array)
            }
            (space, role) => {
                (array.space, &array.role, array.axis, array.is_tally)
                    == (space, role, wanted.axis, wanted.is_tally)
            }
        };
        has_role
            && (wanted.is_read_only || !array.is_read_only)
            && (array.element, array.other_dimensions.len())
                == (wanted.element, wanted.other_dimensions.len())
    }

    /// A variable, an element of this invocation's own, or a part of either.
    fn variable_argument<'a>(
        &'a self,
        ty: Type,
        place: Place,
        taken: &mut Vec<&'a String>,
    ) -> Option<String> {
        let variables =
            self.visible().filter(|local| local.is_free()).map(|local| (&local.name, local.ty, None));
        let arrays = self.arrays.iter().filter(|array| array.is_own());
        let elements = arrays.map(|array| (&array.name, array.element.value_type(), Some(array)));
        let fits = |&(name, whole, _): &(&String, Type, _)| {
            !taken.contains(&name) && (whole == ty || whole.lane() == ty)
        };
        let (name, whole, array) = self.dice.among(variables.chain(elements).filter(fits))?;
        taken.push(name);
        let root = array.map_or_else(|| name.clone(), |array| self.element(array, place));
        Some(if whole == ty {
            root
        } else {
            format!("{root}.{}", self.dice.pick(super::vectors::parts(whole)))
        })
    }
}
