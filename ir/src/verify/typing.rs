//! Gives operations and literals their types.
//!
//! A literal with no suffix is *flexible*, and so is an operation that passes its place on to
//! flexible operands alone. Such steps are listed with a default type, and *settled* when their
//! place is known.

use super::Verifier;
use crate::error::{Error, ErrorKind};
use crate::index::StepId;
use crate::literal::{Constant, Literal};
use crate::op::{Class, Op, OpInfo, Slot};
use crate::origin::{Origin, UNKNOWN};
use crate::types::Type;
use crate::verified::Step;

#[derive(Clone, Copy)]
pub(super) struct Fact {
    /// The type of the step's value, if it has one. For a flexible step, its default type.
    pub ty: Type,
    pub flexible: Option<Flexible>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Flexible {
    /// A literal that fits in `u32`, and is listed as one.
    Count,
    /// Any other literal. Its step's bits are its position in `literals`.
    Literal,
    Operation,
}

/// Where only flexible literals meet, `f32` beats `i32` beats `u32`.
fn stronger(a: Type, b: Type) -> Type {
    if a == Type::F32 || b == Type::U32 { a } else { b }
}

impl<'a> Verifier<'a> {
    #[inline]
    pub(super) fn literal(&mut self, literal: &'a Literal, origin: &'a Origin) -> StepId {
        let (flexible, ty, bits) = match *literal {
            Literal::Typed(Constant { ty, bits }) => (None, ty, bits),
            Literal::Integer { negative: false, magnitude: count @ ..=0xffff_ffff } => {
                (Some(Flexible::Count), Type::U32, count as u64)
            }
            _ => {
                self.literals.push(literal);
                (Some(Flexible::Literal), literal.default_type(), self.literals.len() as u64 - 1)
            }
        };
        let value = self.push_value(Step::Constant(Constant { ty, bits }), ty, origin);
        self.facts[value].flexible = flexible;
        value
    }

    /// If `value` is a flexible literal, what it would be as a `ty`.
    fn fit(&self, value: StepId, ty: Type) -> Option<Result<Constant, String>> {
        let Step::Constant(Constant { bits, .. }) = self.listing.steps[value] else { return None };
        Some(match self.facts[value].flexible? {
            Flexible::Count => Literal::count(bits as u32).fit(ty),
            _ => self.literals[bits as usize].fit(ty),
        })
    }

    /// Lists an operation on values that are listed already.
    #[inline(always)]
    pub(super) fn apply(
        &mut self,
        op: Op,
        operands: [StepId; 3],
        origin: &'a Origin,
    ) -> Result<StepId, Error> {
        let Some(ty) = self.evident_type(op, operands) else { return self.infer(op, operands, origin) };
        Ok(self.push_operation(op, ty, operands, origin))
    }

    /// Settles the usual case, and gives the operation's `T`: it has two operands, the first is not
    /// flexible, and both are listed with the right types.
    #[inline(always)]
    fn evident_type(&mut self, op: Op, [a, b, _]: [StepId; 3]) -> Option<Type> {
        let OpInfo { operands: &[Slot::T, slot], class, .. } = op.info() else { return None };
        let Fact { ty, flexible: None } = self.facts[a] else { return None };
        let second = &mut self.facts[b];
        let is_listed_as_settled = matches!(second.flexible, None | Some(Flexible::Count));
        (is_listed_as_settled && second.ty == slot.resolve(ty) && class.contains(ty)).then(|| {
            second.flexible = None;
            ty
        })
    }

    fn infer(&mut self, op: Op, operands: [StepId; 3], origin: &'a Origin) -> Result<StepId, Error> {
        let info = op.info();
        let mut generic = [StepId::default(); 3];
        let mut count = 0;
        for (slot, &operand) in info.operands.iter().zip(&operands) {
            if let Slot::Fixed(ty) = *slot {
                let place = if ty == Type::BOOL { "a condition" } else { "a count of bits or lanes" };
                self.require(operand, ty, place)?;
            } else {
                generic[count] = operand;
                count += 1;
            }
        }
        let generic = &generic[..count];
        let (mut ty, is_flexible) = self.common_type(generic);
        if is_flexible && matches!(info.class, Class::Float | Class::ShortFloat) {
            ty = Type::F32;
        }
        if let Op::Convert(to) = op
            && let Some(Ok(_)) = self.fit(generic[0], to)
        {
            ty = to;
        }
        let value = self.push_operation(op, ty, operands, origin);
        if is_flexible && info.result == Slot::T && info.class != Class::Bool {
            self.facts[value].flexible = Some(Flexible::Operation);
        } else {
            self.unify(generic, ty, origin, || format!("the operands of `{}`", info.name))?;
            self.check_operation(value, op, ty)?;
        }
        Ok(value)
    }

    #[inline(always)]
    fn push_operation(&mut self, op: Op, ty: Type, operands: [StepId; 3], origin: &'a Origin) -> StepId {
        if op.is_subgroup() {
            self.needs_uniformity = true;
            self.listing.uses_subgroups = true;
        }
        let listed = match op {
            Op::LazyAnd | Op::LazyOr => {
                self.push(Step::End);
                if op == Op::LazyAnd { Op::And } else { Op::Or }
            }
            _ => op,
        };
        self.push_value(Step::Apply { op: listed, ty, operands }, op.result(ty), origin)
    }

    /// The type that these values are to share, and whether it is only their default.
    pub(super) fn common_type(&self, values: &[StepId]) -> (Type, bool) {
        let facts = values.iter().map(|&value| &self.facts[value]);
        match facts.clone().find(|fact| fact.flexible.is_none()) {
            Some(known) => (known.ty, false),
            None => (facts.map(|fact| fact.ty).fold(Type::U32, stronger), true),
        }
    }

    pub(super) fn unify(
        &mut self,
        values: &[StepId],
        ty: Type,
        origin: &Origin,
        what: impl Fn() -> String,
    ) -> Result<(), Error> {
        for &value in values {
            let found = self.settle(value, ty)?;
            if found != ty {
                let message = format!("{} must have one type, and these are `{ty}` and `{found}`", what());
                return Err(
                    Error::new(ErrorKind::Type, self.here(origin), message).with_help(conversion_help(ty))
                );
            }
        }
        Ok(())
    }

    fn check_operation(&self, value: StepId, op: Op, ty: Type) -> Result<(), Error> {
        let info = op.info();
        let message = match op {
            _ if !info.class.contains(ty) => {
                format!("`{}` takes {}, not `{ty}`", info.name, info.class.description())
            }
            Op::Bitcast(to) if to.width() != ty.width() => {
                format!("`bitcast` goes between number types of one width, not from `{ty}` to `{to}`")
            }
            _ => return Ok(()),
        };
        Err(Error::new(ErrorKind::Type, self.location_of(value), message))
    }

    /// Gives `value` the type `ty`, or says that `place` needs it.
    #[inline]
    pub(super) fn require(&mut self, value: StepId, ty: Type, place: &str) -> Result<(), Error> {
        if self.settle(value, ty)? == ty { Ok(()) } else { Err(self.mismatch(value, ty, place)) }
    }

    #[cold]
    fn mismatch(&self, value: StepId, ty: Type, place: &str) -> Error {
        // A constant's step may stand in an earlier statement, which is not the one to blame.
        let (statement, origin) = self.place_of(value);
        let is_here = statement as usize + 1 == self.statements.len();
        let location = self.here(if is_here { origin } else { &UNKNOWN });
        let message = format!("{place} must be `{ty}`, and this is `{}`", self.facts[value].ty);
        Error::new(ErrorKind::Type, location, message).with_help(conversion_help(ty))
    }

    /// Makes `value` a `ty` if it is flexible, and gives the type that it then has.
    #[inline(always)]
    fn settle(&mut self, value: StepId, ty: Type) -> Result<Type, Error> {
        let fact = &mut self.facts[value];
        match fact.flexible {
            None => return Ok(fact.ty),
            Some(Flexible::Count) if ty == Type::U32 => fact.flexible = None,
            Some(_) => self.retype(value, ty)?,
        }
        Ok(ty)
    }

    /// Gives `ty` to a flexible step, and to the flexible steps under it.
    #[inline(never)]
    fn retype(&mut self, root: StepId, ty: Type) -> Result<(), Error> {
        self.listing.types.insert(ty);
        let mut next = Some(root);
        while let Some(value) = next {
            if self.facts[value].flexible.is_some() {
                if let Step::Apply { op, operands, .. } = self.listing.steps[value] {
                    self.check_operation(value, op, ty)?;
                    self.listing.steps[value] = Step::Apply { op, ty, operands };
                    self.unsettled.extend(&operands[..op.arity()]);
                } else if let Some(fitted) = self.fit(value, ty) {
                    let refuse = |message| Error::new(ErrorKind::Type, self.location_of(value), message);
                    self.listing.steps[value] = Step::Constant(fitted.map_err(refuse)?);
                }
                self.facts[value] = Fact { ty, flexible: None };
            }
            next = self.unsettled.pop();
        }
        Ok(())
    }
}

fn conversion_help(ty: Type) -> String {
    format!("nothing converts by itself: write `{ty}(...)` where that is meant")
}
