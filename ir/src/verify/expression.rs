//! Lists the evaluations of expressions.

use super::header::packed_value;
use super::scope::Wanted;
use super::state::{Fact, Flexible, Meaning, Verifier};
use crate::error::{Error, ErrorKind};
use crate::expr::{Expr, Head, Term};
use crate::ident::Ident;
use crate::index::{ArrayId, StepId};
use crate::literal::Constant;
use crate::op::{AtomicOp, Builtin, Op};
use crate::origin::Origin;
use crate::step::Step;
use crate::types::{DataType, Type};
use crate::verified::Space;

impl<'a> Verifier<'a> {
    /// Lists an expression whose place needs `ty`.
    pub(super) fn expression_of(&mut self, expr: &'a Expr, ty: Type, place: &str) -> Result<StepId, Error> {
        let value = self.expression(expr)?;
        self.require(value, ty, place)?;
        Ok(value)
    }

    /// Lists an expression. Its value may be flexible still.
    #[inline]
    pub(super) fn expression(&mut self, expr: &'a Expr) -> Result<StepId, Error> {
        if expr.is_large() { self.large(expr) } else { self.small(expr) }
    }

    /// Lists an expression that is small enough to recurse on.
    #[inline(always)]
    pub(super) fn small(&mut self, expr: &'a Expr) -> Result<StepId, Error> {
        match expr {
            Expr::InvocationId { axis } => self.builtin(Builtin::GlobalId(*axis), expr.origin()),
            Expr::Name(name) => self.name(name),
            Expr::Count(count, origin) => {
                let step = Step::Constant(Constant { ty: Type::U32, bits: (*count).into() });
                Ok(self.push_fact(step, Fact { ty: Type::U32, flexible: Some(Flexible::Count) }, origin))
            }
            &Expr::Constant(ty, bits, ref origin) => {
                self.listing.types.insert(ty);
                Ok(self.push_value(Step::Constant(Constant { ty, bits }), ty, origin))
            }
            Expr::Builtin(builtin, origin) => self.builtin(*builtin, origin),
            Expr::Term(term) if term.operands.len() == 2 => self.binary(term),
            Expr::Term(term) => self.other_term(term),
        }
    }

    fn binary(&mut self, term: &'a Term) -> Result<StepId, Error> {
        let (&Head::Apply(op), [left, right]) = (&term.head, &term.operands) else {
            return self.other_term(term);
        };
        if matches!(op, Op::LazyAnd | Op::LazyOr) {
            return self.other_term(term);
        }
        let operands = [self.small(left)?, self.small(right)?, StepId::default()];
        self.apply(op, operands, &term.origin)
    }

    /// Any but a plain operation on two values, which is the commonest.
    #[inline(never)]
    fn other_term(&mut self, term: &'a Term) -> Result<StepId, Error> {
        let mut values = [StepId::default(); 3];
        if let (&Head::Apply(op @ (Op::LazyAnd | Op::LazyOr)), [left, right]) = (&term.head, &term.operands) {
            values[0] = self.expression(left)?;
            self.open_lazy(op, values[0], &term.origin);
            values[1] = self.expression(right)?;
            self.push(Step::End);
        } else {
            for (value, operand) in values.iter_mut().zip(&term.operands) {
                *value = self.small(operand)?;
            }
        }
        self.finish_term(term, values)
    }

    pub(super) fn open_lazy(&mut self, op: Op, condition: StepId, origin: &'a Origin) {
        self.push_value(Step::Lazy { condition, when: op == Op::LazyAnd }, Type::BOOL, origin);
    }

    /// Lists an expression whose operands are listed already.
    #[inline(always)]
    pub(super) fn finish_term(&mut self, term: &'a Term, operands: [StepId; 3]) -> Result<StepId, Error> {
        let origin = &term.origin;
        let (step, ty) = match &term.head {
            Head::Literal(literal) => return Ok(self.literal(literal, origin)),
            Head::Name(name) => return self.name(name),
            Head::Builtin(builtin) => return self.builtin(*builtin, origin),
            Head::Len(name) => (Step::Len(self.array(name)?.0), Type::U32),
            Head::Apply(op) => return self.apply(*op, operands, origin),
            Head::Construct(to) => return Err(packed_value(self.here(origin), *to)),
            Head::Load(name) => {
                let (array, ty) = self.element(name, operands[0])?;
                (Step::Load { array, index: operands[0] }, ty)
            }
            Head::UniformLoad(name) => self.uniform_load(name, operands[0])?,
            Head::Atomic(op, name) => self.atomic(*op, name, operands)?,
            _ => todo!(),
        };
        Ok(self.push_value(step, ty, origin))
    }

    #[inline(always)]
    fn name(&mut self, name: &'a Ident) -> Result<StepId, Error> {
        match self.meaning(name, Wanted::Value)? {
            Meaning::Constant(value) if self.trace.is_none() => Ok(value),
            meaning => self.read(name, meaning),
        }
    }

    #[inline(never)]
    fn read(&mut self, name: &'a Ident, meaning: Meaning) -> Result<StepId, Error> {
        let origin = &name.origin;
        let (step, ty) = match meaning {
            Meaning::Constant(value) => {
                self.trace.iter_mut().for_each(|trace| trace.constants.push((origin, value)));
                return Ok(value);
            }
            Meaning::Param(param) => (Step::Param(param), self.listing.signature.params[param as usize].1),
            Meaning::Variable(variable) => (Step::Read(variable), self.listing.variables[variable].1),
            Meaning::Array(_) => {
                let error =
                    self.name_error(ErrorKind::Name, name, format!("`{name}` is an array, not a value"));
                return Err(error.with_help(format!("take an element, as in `{name}[0]`, or `len({name})`")));
            }
        };
        Ok(self.push_value(step, ty, origin))
    }

    #[inline(always)]
    fn builtin(&mut self, builtin: Builtin, origin: &'a Origin) -> Result<StepId, Error> {
        match builtin {
            Builtin::GlobalId(..3) => {}
            _ => self.check_builtin(builtin, origin)?,
        }
        Ok(self.push_value(Step::Builtin(builtin), Type::U32, origin))
    }

    #[inline(never)]
    fn check_builtin(&mut self, builtin: Builtin, origin: &Origin) -> Result<(), Error> {
        let (name, axis) = builtin.parts();
        self.listing.uses_subgroups |= axis.is_none();
        let Some(axis @ 3..) = axis else { return Ok(()) };
        let message = format!("`{name}` has no axis {axis}: the axes are 0, 1 and 2");
        Err(Error::new(ErrorKind::Name, self.here(origin), message))
    }

    /// Checks `name[index]`, and gives the array with the type that it loads as.
    #[inline(always)]
    pub(super) fn element(&mut self, name: &Ident, index: StepId) -> Result<(ArrayId, Type), Error> {
        let (id, array) = self.array(name)?;
        let ty = array.element.value_type();
        self.require(index, Type::U32, "an index")?;
        Ok((id, ty))
    }

    fn uniform_load(&mut self, name: &Ident, index: StepId) -> Result<(Step, Type), Error> {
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
    ) -> Result<(Step, Type), Error> {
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
        self.listing.arrays[array].is_atomic = true;
        Ok((Step::Atomic { op, array, index, operands: [a, b] }, ty))
    }
}
