//! Types expressions and lists their evaluations.
//!
//! A literal with no suffix is *flexible*, and so is an operation that passes its place on to
//! flexible operands alone. Such steps are listed with a default type, and *settled* when their
//! place is known.

use super::header::packed_value;
use super::scope::Meaning;
use super::{MAX_STEPS, Verifier};
use crate::error::{Error, ErrorKind};
use crate::expr::{Expr, Head};
use crate::ident::Ident;
use crate::literal::{Constant, Literal};
use crate::op::{AtomicOp, Builtin, Class, Op, Slot};
use crate::origin::{Origin, UNKNOWN};
use crate::types::{DataType, Scalar};
use crate::verified::{ArrayId, Space, Step, StepId};

#[derive(Clone, Copy)]
pub(super) enum Flexible<'a> {
    Literal(&'a Literal),
    Operation,
}

#[derive(Default)]
pub(super) struct Stacks<'a> {
    /// Expressions that are under way, with how many of their operands are done.
    open: Vec<(&'a Expr, usize)>,
    values: Vec<StepId>,
    unsettled: Vec<StepId>,
}

/// Where only flexible literals meet, `f32` beats `i32` beats `u32`.
fn stronger(a: Scalar, b: Scalar) -> Scalar {
    if a == Scalar::F32 || b == Scalar::U32 { a } else { b }
}

impl<'a> Verifier<'a> {
    /// Lists an expression whose place needs `ty`.
    pub(super) fn expression_of(&mut self, expr: &'a Expr, ty: Scalar, place: &str) -> Result<StepId, Error> {
        let value = self.expression(expr)?;
        self.require(value, ty, place)?;
        Ok(value)
    }

    /// Lists an expression. Its value may be flexible still.
    pub(super) fn expression(&mut self, root: &'a Expr) -> Result<StepId, Error> {
        self.stacks.open.push((root, 0));
        while let Some((expr, done)) = self.stacks.open.pop() {
            if self.facts.len() + self.stacks.open.len() > MAX_STEPS {
                return Err(self.past_limit("operations", MAX_STEPS));
            }
            let Some(next) = expr.operands().get(done) else {
                let first = self.stacks.values.len() - done;
                let mut operands = [0; 3];
                operands[..done].copy_from_slice(&self.stacks.values[first..]);
                self.stacks.values.truncate(first);
                let value = self.finish(expr, operands)?;
                self.stacks.values.push(value);
                self.recorded.iter_mut().for_each(|recorded| recorded.push(value));
                continue;
            };
            if let (1, Head::Apply(op @ (Op::LazyAnd | Op::LazyOr))) = (done, &*expr.head()) {
                let condition = self.stacks.values[self.stacks.values.len() - 1];
                self.push_value(
                    Step::Lazy { condition, when: *op == Op::LazyAnd },
                    Scalar::Bool,
                    expr.origin(),
                );
            }
            self.stacks.open.extend([(expr, done + 1), (next, 0)]);
        }
        Ok(self.stacks.values.pop().unwrap_or_default())
    }

    /// Lists one expression, whose operands are listed already.
    fn finish(&mut self, expr: &'a Expr, operands: [StepId; 3]) -> Result<StepId, Error> {
        let origin = expr.origin();
        let head = match expr {
            Expr::InvocationId { axis } => return self.builtin(Builtin::GlobalId(*axis), origin),
            Expr::Term(term) => &term.head,
        };
        let (step, ty) = match head {
            Head::Literal(Literal::Typed(constant)) => (Step::Constant(*constant), constant.ty),
            Head::Literal(literal) => {
                let ty = literal.default_type();
                let value = self.push_value(Step::Constant(Constant { ty, bits: 0 }), ty, origin);
                self.facts[value as usize].flexible = Some(Flexible::Literal(literal));
                return Ok(value);
            }
            Head::Name(name) => match self.meaning(name)? {
                Meaning::Constant(value) => return Ok(value),
                Meaning::Param(param) => {
                    (Step::Param(param), self.listing.signature.params[param as usize].1)
                }
                Meaning::Variable(variable) => {
                    (Step::Read(variable), self.listing.variables[variable as usize].1)
                }
                Meaning::Array(_) => {
                    let error =
                        self.name_error(ErrorKind::Name, name, format!("`{name}` is an array, not a value"));
                    return Err(
                        error.with_help(format!("take an element, as in `{name}[0]`, or `len({name})`"))
                    );
                }
            },
            Head::Builtin(builtin) => return self.builtin(*builtin, origin),
            Head::Len(name) => (Step::Len(self.array(name)?.0), Scalar::U32),
            Head::Apply(op) => return self.apply(*op, operands, origin),
            Head::ConvertToPacked(to) => return Err(packed_value(self.here(origin), *to)),
            Head::Load(name) => {
                let (array, ty) = self.element(name, operands[0])?;
                (Step::Load { array, index: operands[0] }, ty)
            }
            Head::UniformLoad(name) => self.uniform_load(name, operands[0])?,
            Head::Atomic(op, name) => self.atomic(*op, name, operands)?,
        };
        Ok(self.push_value(step, ty, origin))
    }

    fn builtin(&mut self, builtin: Builtin, origin: &'a Origin) -> Result<StepId, Error> {
        match builtin.parts() {
            (name, Some(axis @ 3..)) => {
                let message = format!("`{name}` has no axis {axis}: the axes are 0, 1 and 2");
                return Err(Error::new(ErrorKind::Name, self.here(origin), message));
            }
            (_, axis) => self.listing.uses_subgroups |= axis.is_none(),
        }
        Ok(self.push_value(Step::Builtin(builtin), Scalar::U32, origin))
    }

    /// Checks `name[index]`, and gives the array with the type that it loads as.
    pub(super) fn element(&mut self, name: &Ident, index: StepId) -> Result<(ArrayId, Scalar), Error> {
        let (id, array) = self.array(name)?;
        let ty = array.element.scalar();
        self.require(index, Scalar::U32, "an index")?;
        Ok((id, ty))
    }

    fn uniform_load(&mut self, name: &Ident, index: StepId) -> Result<(Step, Scalar), Error> {
        if self.array(name)?.1.space != Space::Shared {
            let message = format!("`uniform_load` takes a shared array, and `{name}` is not one");
            return Err(self.name_error(ErrorKind::Access, name, message));
        }
        self.needs_uniformity = true;
        let (array, ty) = self.element(name, index)?;
        Ok((Step::UniformLoad { array, index }, ty))
    }

    fn atomic(
        &mut self,
        op: AtomicOp,
        name: &Ident,
        [index, a, b]: [StepId; 3],
    ) -> Result<(Step, Scalar), Error> {
        let (_, array) = self.writable_array(name)?;
        if array.space == Space::Private {
            let message =
                format!("`{}` takes a buffer or a shared array, and `{name}` is private", op.name());
            return Err(self.name_error(ErrorKind::Access, name, message));
        }
        let (element, is_add) = (array.element, op == AtomicOp::Add);
        if !(matches!(element, DataType::U32 | DataType::I32) || is_add && element == DataType::F32) {
            let types = if is_add { "`u32`, `i32` and `f32`" } else { "`u32` and `i32`" };
            let message =
                format!("`{}` works on {types} elements, and `{name}` holds `{element}`", op.name());
            return Err(self.name_error(ErrorKind::Type, name, message));
        }
        let (array, ty) = self.element(name, index)?;
        [a, b][..op.arity()]
            .iter()
            .try_for_each(|&operand| self.require(operand, ty, "an atomic's operand"))?;
        self.listing.arrays[array as usize].is_atomic = true;
        Ok((Step::Atomic { op, array, index, operands: [a, b] }, ty))
    }

    /// Lists an operation on values that are listed already.
    pub(super) fn apply(
        &mut self,
        op: Op,
        operands: [StepId; 3],
        origin: &'a Origin,
    ) -> Result<StepId, Error> {
        let info = op.info();
        let mut generic = [0; 3];
        let mut count = 0;
        for (slot, &operand) in info.operands.iter().zip(&operands) {
            if let Slot::Fixed(ty) = *slot {
                let place = if ty == Scalar::Bool { "a condition" } else { "a count of bits or lanes" };
                self.require(operand, ty, place)?;
            } else {
                generic[count] = operand;
                count += 1;
            }
        }
        let generic = &generic[..count];
        let (mut ty, is_flexible) = self.common_type(generic);
        if is_flexible && matches!(info.class, Class::Float | Class::ShortFloat) {
            ty = Scalar::F32;
        }
        if let (Op::Convert(to), Some(Flexible::Literal(literal))) =
            (op, self.facts[generic[0] as usize].flexible)
        {
            ty = if literal.fit(to).is_ok() { to } else { ty };
        }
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
        let value =
            self.push_value(Step::Apply { op: listed, ty, operands }, info.result.resolve(ty), origin);
        if is_flexible && info.result == Slot::T && info.class != Class::Bool {
            self.facts[value as usize].flexible = Some(Flexible::Operation);
        } else {
            self.unify(generic, ty, origin, || format!("the operands of `{}`", info.name))?;
            self.check_operation(value, op, ty)?;
        }
        Ok(value)
    }

    /// The type that these values are to share, and whether it is only their default.
    pub(super) fn common_type(&self, values: &[StepId]) -> (Scalar, bool) {
        let facts = values.iter().map(|&value| &self.facts[value as usize]);
        match facts.clone().find(|fact| fact.flexible.is_none()) {
            Some(known) => (known.ty, false),
            None => (facts.map(|fact| fact.ty).fold(Scalar::U32, stronger), true),
        }
    }

    pub(super) fn unify(
        &mut self,
        values: &[StepId],
        ty: Scalar,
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

    fn check_operation(&self, value: StepId, op: Op, ty: Scalar) -> Result<(), Error> {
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
    pub(super) fn require(&mut self, value: StepId, ty: Scalar, place: &str) -> Result<(), Error> {
        let found = self.settle(value, ty)?;
        if found == ty {
            return Ok(());
        }
        // A constant's step may stand in an earlier statement, which is not the one to blame.
        let fact = self.facts[value as usize];
        let is_here = fact.statement as usize + 1 == self.statements.len();
        let location = self.here(if is_here { fact.origin } else { &UNKNOWN });
        let message = format!("{place} must be `{ty}`, and this is `{found}`");
        Err(Error::new(ErrorKind::Type, location, message).with_help(conversion_help(ty)))
    }

    /// Makes `root` a `ty` if it is flexible, and gives the type that it then has.
    pub(super) fn settle(&mut self, root: StepId, ty: Scalar) -> Result<Scalar, Error> {
        let mut next = Some(root);
        while let Some(value) = next {
            let at = value as usize;
            if let Some(flexible) = self.facts[at].flexible.take() {
                self.facts[at].ty = ty;
                self.listing.types.insert(ty);
                match (flexible, self.listing.steps[at]) {
                    (Flexible::Literal(literal), _) => {
                        let refuse = |message| Error::new(ErrorKind::Type, self.location_of(value), message);
                        self.listing.steps[at] = Step::Constant(literal.fit(ty).map_err(refuse)?);
                    }
                    (Flexible::Operation, Step::Apply { op, operands, .. }) => {
                        self.check_operation(value, op, ty)?;
                        self.listing.steps[at] = Step::Apply { op, ty, operands };
                        self.stacks.unsettled.extend(&operands[..op.arity()]);
                    }
                    (Flexible::Operation, _) => unreachable!("only an `Apply` is marked so"),
                }
            }
            next = self.stacks.unsettled.pop();
        }
        Ok(self.facts[root as usize].ty)
    }
}

fn conversion_help(ty: Scalar) -> String {
    format!("nothing converts by itself: write `{ty}(...)` where that is meant")
}
