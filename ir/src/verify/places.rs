//! What can be assigned: a variable, an element, or a part of either.

use super::scope::Wanted;
use super::state::{Meaning, Verifier};
use crate::error::{Error, ErrorKind};
use crate::expr::Expr;
use crate::ident::Ident;
use crate::index::{ArrayId, StepId, VariableId};
use crate::op::Op;
use crate::origin::UNKNOWN;
use crate::step::Step;
use crate::types::Type;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Whole {
    Variable(VariableId),
    Element(ArrayId, StepId),
}

#[derive(Clone, Copy)]
pub(super) struct Place {
    pub whole: Whole,
    /// The type of the whole.
    ty: Type,
    pub part: Option<u8>,
}

impl Place {
    pub fn ty(self) -> Type {
        if self.part.is_some() { self.ty.lane() } else { self.ty }
    }
}

impl<'a> Verifier<'a> {
    /// `name`, or with an index, `name[index]`.
    #[inline(always)]
    pub(super) fn place(
        &mut self,
        name: &Ident,
        index: Option<StepId>,
        part: Option<u8>,
    ) -> Result<Place, Error> {
        let (whole, ty) = match index {
            Some(index) => self.element(name, index).map(|(array, ty)| (Whole::Element(array, index), ty))?,
            None => self.variable(name).map(|it| (Whole::Variable(it), self.listing.variables[it].1))?,
        };
        if let Some(part) = part {
            self.check_part(ty, part, &name.origin)?;
        }
        Ok(Place { whole, ty, part })
    }

    fn variable(&self, name: &Ident) -> Result<VariableId, Error> {
        let (what, help) = match self.meaning(name, Wanted::Value)? {
            Meaning::Variable(variable) => return Ok(variable),
            Meaning::Constant(_) => ("a constant", "only a name declared with `var` can change"),
            Meaning::Param(_) => ("a parameter", "copy it into a `var`"),
            Meaning::Array(_) | Meaning::View(_) => ("an array", "store to its elements one by one"),
        };
        Err(self
            .name_error(ErrorKind::Access, name, format!("cannot assign to `{name}`: it is {what}"))
            .with_help(help))
    }

    fn read_whole(&mut self, place: Place) -> StepId {
        let step = match place.whole {
            Whole::Variable(variable) => Step::Read(variable),
            Whole::Element(array, index) => Step::Load { array, index },
        };
        self.push_value(step, place.ty, &UNKNOWN)
    }

    pub(super) fn read_place(&mut self, place: Place) -> StepId {
        let (vector, ty) = (self.read_whole(place), place.ty);
        place
            .part
            .map_or(vector, |part| self.push_value(Step::Part { ty, vector, part }, ty.lane(), &UNKNOWN))
    }

    #[inline(always)]
    pub(super) fn write_place(&mut self, place: Place, mut value: StepId) {
        if let Some(part) = place.part {
            let old = self.read_whole(place);
            value = self.with_part(old, part, value);
        }
        self.push(match place.whole {
            Whole::Variable(variable) => Step::Write { variable, value },
            Whole::Element(array, index) => Step::Store { array, index, value },
        });
    }

    /// `place = expr;` or `place op= expr;`
    #[inline(always)]
    pub(super) fn assign(&mut self, place: Place, op: Option<Op>, expr: &'a Expr) -> Result<(), Error> {
        let old = op.map(|op| (op, self.read_place(place)));
        let mut value = self.expression(expr)?;
        if let Some((op, old)) = old {
            value = self.apply(op, [old, value, StepId::default()], &UNKNOWN)?;
        }
        let value = self.coerce(value, place.ty(), "the assigned value")?;
        self.write_place(place, value);
        Ok(())
    }

    /// A new variable, which no name stands for yet.
    pub(super) fn new_variable(&mut self, name: &Ident, value: StepId) -> VariableId {
        let variable = self.listing.variables.push((name.bare(), self.facts[value].ty));
        let declaration = self.push(Step::Write { variable, value });
        self.listing.declarations.push(declaration);
        variable
    }

    pub(super) fn read_variable(&mut self, variable: VariableId) -> StepId {
        self.push_value(Step::Read(variable), self.listing.variables[variable].1, &UNKNOWN)
    }
}
