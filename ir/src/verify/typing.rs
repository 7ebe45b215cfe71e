//! Gives operations and literals their types.
//!
//! A literal with no suffix is *flexible*, and so is an operation that passes its place on to
//! flexible operands alone. Such steps are listed with a default type, and *settled* when their
//! place is known.

use super::state::{Fact, Flexible, Site, Verifier};
use crate::error::{Error, ErrorKind};
use crate::index::{Few, StepId};
use crate::literal::{Constant, Literal};
use crate::location::Location;
use crate::op::{Class, Op, Slot};
use crate::origin::{Origin, UNKNOWN};
use crate::step::Step;
use crate::types::Type;

/// Where only flexible literals meet, `f32` beats `i32` beats `u32`.
fn stronger(a: Type, b: Type) -> Type {
    if a == Type::F32 || b == Type::U32 { a } else { b }
}

impl<'a> Verifier<'a> {
    /// Lists a flexible literal that is no count.
    pub(super) fn literal(&mut self, literal: &'a Literal, origin: &'a Origin) -> StepId {
        let (ty, bits) = (literal.default_type(), self.literals.len() as u64);
        self.literals.push(literal);
        self.push_fact(
            Step::Constant(Constant { ty, bits }),
            Fact { ty, flexible: Some(Flexible::Literal) },
            origin,
        )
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
        let Some((ty, result)) = self.evident_types(op, operands) else {
            return self.infer(op, operands, origin);
        };
        debug_assert!(op.info().class.contains(ty) && op.result(ty) == result);
        Ok(self.push_value(Step::Apply { op, ty, operands }, result, origin))
    }

    /// Settles the usual case with no look at the table, and gives the `T` and the result's type: it is an
    /// operator on two numbers of one type, and the first is not flexible.
    #[inline(always)]
    fn evident_types(&mut self, op: Op, [a, b, _]: [StepId; 3]) -> Option<(Type, Type)> {
        let Fact { ty, flexible: None } = self.facts[a] else { return None };
        let second = &mut self.facts[b];
        if second.ty != ty || !ty.is_scalar() || !matches!(second.flexible, None | Some(Flexible::Count)) {
            return None;
        }
        use Op::*;
        let result = if ty == Type::U32
            && matches!(op, Mul | Div | Rem | Add | Sub | Shl | Shr | And | Xor | Or)
            || ty != Type::BOOL && matches!(op, Mul | Div | Add | Sub)
        {
            ty
        } else {
            (ty != Type::BOOL && matches!(op, Eq | Ne | Lt | Le | Gt | Ge)).then_some(Type::BOOL)?
        };
        second.flexible = None;
        Some((ty, result))
    }

    #[inline(never)]
    fn infer(&mut self, op: Op, operands: [StepId; 3], origin: &'a Origin) -> Result<StepId, Error> {
        let info = op.info();
        if self.listing.uses_tiles
            && operands[..info.operands.len()].iter().any(|&it| self.facts[it].ty.is_tile())
        {
            return self.elementwise(op, operands, origin);
        }
        if let Op::Bitcast(to) = op
            && to.is_tile()
        {
            return Err(self.type_error(origin, format!("only a tile has the bits of a `{to}`")));
        }
        let has_vector = self.listing.uses_vectors
            && operands[..info.operands.len()].iter().any(|&it| self.facts[it].ty.is_vector());
        if has_vector || op == Op::Dot || matches!(op, Op::Bitcast(to) if to.is_vector()) {
            return self.vector_operation(op, operands, origin);
        }
        let mut generic = [StepId::default(); 3];
        let mut count = 0;
        for (slot, &operand) in info.operands.iter().zip(&operands) {
            if let Slot::Fixed(ty) = *slot {
                let place = match op {
                    Op::Select => "a condition",
                    Op::Dot4I8 | Op::Dot4U8 => "a word of four bytes",
                    _ => "a count of bits or lanes",
                };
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
        if is_flexible && info.class == Class::I32 {
            ty = Type::I32;
        }
        if let Op::Convert(to) = op
            && let Some(Ok(_)) = self.fit(generic[0], to)
        {
            ty = to;
        }
        let value = self.push_operation(op, ty, operands, origin);
        if is_flexible
            && info.result == Slot::T
            && !matches!(info.class, Class::Bool | Class::I32 | Class::U32)
        {
            self.facts[value].flexible = Some(Flexible::Operation);
        } else {
            self.unify(generic, ty, origin, || format!("the operands of `{}`", info.name))?;
            self.check_operation(value, op, ty)?;
        }
        Ok(value)
    }

    #[inline(always)]
    fn push_operation(&mut self, op: Op, ty: Type, operands: [StepId; 3], origin: &'a Origin) -> StepId {
        if op.is_group() {
            self.needs_uniformity = true;
            self.listing.uses_subgroups |= op.is_subgroup();
            self.listing.uses_workgroup_operations |= op.is_workgroup();
        }
        self.listing.types.insert(op.result(ty));
        let listed = match op {
            Op::LazyAnd => Op::And,
            Op::LazyOr => Op::Or,
            _ => op,
        };
        self.push_value(Step::Apply { op: listed, ty, operands }, op.result(ty), origin)
    }

    /// Lists an operation whose operands have the types that it takes at `ty`.
    pub(super) fn checked_operation(
        &mut self,
        op: Op,
        ty: Type,
        operands: [StepId; 3],
        origin: &'a Origin,
    ) -> Result<StepId, Error> {
        let value = self.push_operation(op, ty, operands, origin);
        self.check_operation(value, op, ty).map(|()| value)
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
        self.check_class(op, ty, || self.location_of(value))
    }

    pub(super) fn check_class(
        &self,
        op: Op,
        ty: Type,
        location: impl FnOnce() -> Location,
    ) -> Result<(), Error> {
        let (info, bits) = (op.info(), |ty: Type| ty.width() * ty.lanes() as u32);
        let message = match op {
            _ if !info.class.contains(ty) => {
                format!("`{}` takes {}, not `{ty}`", info.name, info.class.description())
            }
            Op::Bitcast(to) if bits(to) != bits(ty) || !info.class.contains(to) => {
                format!("`bitcast` goes between number types of one width, not from `{ty}` to `{to}`")
            }
            _ => return Ok(()),
        };
        Err(Error::new(ErrorKind::Type, location(), message))
    }

    /// Gives `value` the type `ty`, or says that `place` needs it.
    #[inline(always)]
    pub(super) fn require(&mut self, value: StepId, ty: Type, place: &str) -> Result<(), Error> {
        if self.settle(value, ty)? == ty { Ok(()) } else { Err(self.mismatch(value, ty, place)) }
    }

    #[cold]
    fn mismatch(&self, value: StepId, ty: Type, place: &str) -> Error {
        // A constant's step may stand in an earlier statement, which is not the one to blame.
        let is_here = |site: Site<'_>| {
            site.call == self.site.call
                && site.node.map(std::ptr::from_ref) == self.site.node.map(std::ptr::from_ref)
        };
        let (site, origin) = self.place_of(value);
        // And a call's value may come from any step.
        let is_call = |(origin, noted, site): &&(&Origin, StepId, Site<'_>)| {
            *noted == value
                && site.call == self.site.call
                && self.site.node.is_some_and(|node| node.origin().holds(origin))
        };
        let noted = self.trace.as_ref().and_then(|trace| trace.values.iter().rev().take(64).find(is_call));
        let location =
            self.here(noted.map_or(if is_here(site) { origin } else { &UNKNOWN }, |noted| noted.0));
        let message = format!("{place} must be `{ty}`, and this is `{}`", self.facts[value].ty);
        Error::new(ErrorKind::Type, location, message).with_help(mismatch_help(self.facts[value].ty, ty))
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
        let (mut next, mut unsettled) = (Some(root), Few::<StepId>::new());
        while let Some(value) = next {
            if self.facts[value].flexible.is_some() {
                if let Step::Apply { op, operands, .. } = self.listing.steps[value] {
                    self.check_operation(value, op, ty)?;
                    self.listing.steps[value] = Step::Apply { op, ty, operands };
                    unsettled.extend(
                        operands[..op.arity()]
                            .iter()
                            .copied()
                            .filter(|&it| self.facts[it].flexible.is_some()),
                    );
                } else if let Some(fitted) = self.fit(value, ty) {
                    let refuse = |message| Error::new(ErrorKind::Type, self.location_of(value), message);
                    self.listing.steps[value] = Step::Constant(fitted.map_err(refuse)?);
                }
                self.facts[value] = Fact { ty, flexible: None };
            }
            next = unsettled.pop();
        }
        Ok(())
    }
}

pub(super) fn mismatch_help(found: Type, wanted: Type) -> String {
    match (found.is_tile(), wanted.is_tile()) {
        (true, false) => {
            "no one invocation has a tile: `select` chooses by one, and `store_tile` stores it".into()
        }
        (true, true) if found.lane() == wanted.lane() => {
            "only a side of 1 is repeated, by `tile<...>(...)`; `transpose` swaps the sides".into()
        }
        (true, true) => conversion_help(wanted.lane()),
        _ if found.is_vector() && !wanted.is_vector() => "take a part, as in `v.x`".into(),
        _ => conversion_help(wanted),
    }
}

pub(super) fn conversion_help(ty: Type) -> String {
    format!("nothing converts by itself: write `{ty}(...)` where that is meant")
}
