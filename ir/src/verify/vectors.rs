//! Types vectors and their operations. A scalar operand is repeated here, so steps never mix the two.

use super::header::packed_value;
use super::state::Verifier;
use crate::error::{Error, ErrorKind};
use crate::index::StepId;
use crate::op::{Class, Op, Slot};
use crate::origin::{Origin, UNKNOWN};
use crate::step::Step;
use crate::types::{DataType, Type};

impl<'a> Verifier<'a> {
    pub(super) fn type_error(&self, origin: &Origin, message: String) -> Error {
        Error::new(ErrorKind::Type, self.here(origin), message)
    }

    /// A vector of these values, which have one type.
    pub(super) fn vector(&mut self, parts: &[StepId], origin: &'a Origin) -> StepId {
        let ty = self.facts[parts[0]].ty.vector(parts.len());
        self.listing.uses_vectors = true;
        let parts = std::array::from_fn(|at| *parts.get(at).unwrap_or(&parts[0]));
        self.push_value(Step::Vector { ty, parts }, ty, origin)
    }

    /// `value` in each of so many lanes, unless it is a vector already.
    pub(super) fn repeated(&mut self, value: StepId, lanes: usize) -> StepId {
        if lanes == 1 || self.facts[value].ty.is_vector() {
            value
        } else {
            self.vector(&[value; 4][..lanes], &UNKNOWN)
        }
    }

    pub(super) fn zero(&mut self, ty: Type) -> StepId {
        if ty.is_tile() {
            return self.zero_tile(ty);
        }
        self.listing.types.insert(ty);
        let lane = self.push_value(Step::constant(ty.lane(), 0), ty.lane(), &UNKNOWN);
        self.repeated(lane, ty.lanes())
    }

    /// Each part of a vector, or else the value itself.
    pub(super) fn parts(&mut self, vector: StepId) -> Vec<StepId> {
        let ty = self.facts[vector].ty;
        let part = |part| self.push_value(Step::Part { ty, vector, part }, ty.lane(), &UNKNOWN);
        if ty.is_vector() { (0..ty.lanes() as u8).map(part).collect() } else { vec![vector] }
    }

    pub(super) fn check_part(&self, ty: Type, part: u8, origin: &Origin) -> Result<(), Error> {
        if ty.is_vector() && usize::from(part) < ty.lanes() {
            return Ok(());
        }
        let name = ["x", "y", "z", "w"].get(usize::from(part)).map_or(part.to_string(), |&name| name.into());
        Err(self.type_error(origin, format!("`{ty}` has no part `.{name}`")))
    }

    pub(super) fn part(&mut self, vector: StepId, part: u8, origin: &'a Origin) -> Result<StepId, Error> {
        let ty = self.facts[vector].ty;
        self.check_part(ty, part, origin)?;
        Ok(self.push_value(Step::Part { ty, vector, part }, ty.lane(), origin))
    }

    /// `vector`, with `value` as one of its parts.
    pub(super) fn with_part(&mut self, vector: StepId, part: u8, value: StepId) -> StepId {
        let mut parts = self.parts(vector);
        parts[usize::from(part)] = value;
        self.vector(&parts, &UNKNOWN)
    }

    /// As [`require`](Self::require), but a literal with no suffix also fills a vector's place, or a tile's.
    #[inline(always)]
    pub(super) fn coerce(&mut self, value: StepId, ty: Type, place: &str) -> Result<StepId, Error> {
        if !ty.is_scalar() && self.facts[value].flexible.is_some() {
            if ty.is_tile() {
                return self.fill_tile(value, ty, place);
            }
            self.require(value, ty.lane(), place)?;
            return Ok(self.repeated(value, ty.lanes()));
        }
        self.require(value, ty, place).map(|()| value)
    }

    /// `T(operands)`
    pub(super) fn construct(
        &mut self,
        to: DataType,
        operands: &[StepId],
        origin: &'a Origin,
    ) -> Result<StepId, Error> {
        let given = Type::from(self.concrete(to, origin)?);
        if let [value] = *operands
            && (given.is_tile() || self.facts[value].ty.is_tile())
        {
            return self.construct_tile(given, value, origin);
        }
        let ty = self.value_type(to, origin)?;
        if let [value] = *operands {
            let from = self.facts[value].ty;
            if from.is_vector() && ty.is_vector() {
                return self.apply(Op::Convert(ty), [value; 3], origin);
            }
            let lane = self
                .apply(Op::Convert(ty.lane()), [value; 3], &UNKNOWN)
                .map_err(|error| error.or_at(origin))?;
            return Ok(self.repeated(lane, ty.lanes()));
        }
        let mut parts = Vec::new();
        for &operand in operands {
            let wanted = ty.lane().vector(self.facts[operand].ty.lanes());
            self.require(operand, wanted, &format!("a part of `{ty}`"))?;
            parts.extend(self.parts(operand));
        }
        if !ty.is_vector() || parts.len() != ty.lanes() {
            let wanted = if ty.is_vector() {
                format!("{} parts, or one to repeat", ty.lanes())
            } else {
                "1 argument".into()
            };
            return Err(self.type_error(origin, format!("`{ty}` takes {wanted}, not {}", parts.len())));
        }
        Ok(self.vector(&parts, origin))
    }

    /// The type of a value, with the type parameters of the function at hand filled in.
    pub(super) fn value_type(&self, ty: DataType, origin: &Origin) -> Result<Type, Error> {
        let ty = self.concrete(ty, origin)?;
        if ty.is_packed() { Err(packed_value(self.here(origin), ty)) } else { Ok(ty.into()) }
    }

    /// Likewise, the type of an array's elements.
    pub(super) fn element_type(&self, ty: DataType, origin: &Origin) -> Result<DataType, Error> {
        match self.concrete(ty, origin)? {
            ty @ (DataType::Boolx2 | DataType::Boolx4 | DataType::Tile(_)) => {
                Err(self.type_error(origin, format!("no array holds `{ty}`")))
            }
            ty => Ok(ty),
        }
    }

    pub(super) fn concrete(&self, ty: DataType, origin: &Origin) -> Result<DataType, Error> {
        ty.filled_in(&self.frame.types).map_err(|message| self.type_error(origin, message))
    }

    /// An operation of which some operand or the result is a vector.
    pub(super) fn vector_operation(
        &mut self,
        op: Op,
        mut operands: [StepId; 3],
        origin: &'a Origin,
    ) -> Result<StepId, Error> {
        let (info, arity) = (op.info(), op.arity());
        let types = operands.map(|operand| self.facts[operand].ty);
        let widest = types[..arity].iter().copied().max_by_key(|ty| ty.lanes()).unwrap_or(types[0]);
        let lanes = widest.lanes();
        match op {
            Op::Bitcast(_) => {
                self.require(operands[0], widest, "this value")?;
                self.listing.uses_vectors = true;
                return self.checked_operation(op, widest, operands, origin);
            }
            Op::Convert(to) if to.lanes() != lanes => {
                let error = self.type_error(origin, format!("`{widest}` does not convert to `{to}`"));
                let like = to
                    .vector(lanes)
                    .data_type()
                    .map_or(String::new(), |like| format!(", or write `{like}(...)`"));
                return Err(error.with_help(format!("take a part, as in `v.x`{like}")));
            }
            Op::Dot if lanes == 1 => {
                return Err(self.type_error(origin, format!("`dot` takes vectors, not `{widest}`")));
            }
            _ if matches!(info.class, Class::Bool | Class::I32 | Class::U32) => {
                return Err(self.type_error(
                    origin,
                    format!("`{}` takes no vectors, and this is `{widest}`", info.name),
                ));
            }
            _ => {}
        }
        let has_t = info.operands.iter().zip(operands).filter(|(slot, _)| **slot == Slot::T);
        let ty = self.common_type(&has_t.map(|(_, operand)| operand).collect::<Vec<_>>()).0.vector(lanes);
        if let Some(lacking) = [ty, op.result(ty)].into_iter().find(|ty| ty.data_type().is_none()) {
            return Err(
                self.type_error(origin, format!("`{}` would need `{lacking}`, which is no type", info.name))
            );
        }
        for (slot, operand) in info.operands.iter().zip(&mut operands) {
            let wanted = slot.resolve(ty);
            let wanted = if self.facts[*operand].ty.is_vector() { wanted } else { wanted.lane() };
            self.require(*operand, wanted, &format!("an operand of `{}` on `{widest}`", info.name))?;
            *operand = self.repeated(*operand, lanes);
        }
        if op == Op::Dot {
            self.check_class(op, ty, || self.here(origin))?;
            let products = self.checked_operation(Op::Mul, ty, operands, &UNKNOWN)?;
            let parts = self.parts(products);
            return parts[1..]
                .iter()
                .try_fold(parts[0], |sum, &next| self.apply(Op::Add, [sum, next, next], origin));
        }
        if !op.is_group() {
            return self.checked_operation(op, ty, operands, origin);
        }
        let columns: Vec<Vec<StepId>> =
            operands[..arity].iter().map(|&operand| self.parts(operand)).collect();
        let lane = |lane: usize| self.apply(op, [0, arity - 1, 0].map(|at| columns[at][lane]), origin);
        let parts = (0..lanes).map(lane).collect::<Result<Vec<_>, _>>()?;
        Ok(self.vector(&parts, origin))
    }
}
