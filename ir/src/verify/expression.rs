//! Lists the evaluations of expressions.

use super::Verifier;
use super::header::packed_value;
use super::scope::{Meaning, Wanted};
use crate::error::{Error, ErrorKind};
use crate::expr::{Expr, Head, Term};
use crate::ident::Ident;
use crate::index::{ArrayId, StepId};
use crate::limits::MAX_STEPS;
use crate::op::{AtomicOp, Builtin, Op};
use crate::origin::Origin;
use crate::types::{DataType, Type};
use crate::verified::{Space, Step};

/// An expression that is under way.
pub(super) struct Unfinished<'a> {
    term: &'a Term,
    /// The values of its first `done` operands.
    operands: [StepId; 3],
    done: u32,
}

impl<'a> Verifier<'a> {
    /// Lists an expression whose place needs `ty`.
    pub(super) fn expression_of(&mut self, expr: &'a Expr, ty: Type, place: &str) -> Result<StepId, Error> {
        let value = self.expression(expr)?;
        self.require(value, ty, place)?;
        Ok(value)
    }

    /// Lists an expression. Its value may be flexible still.
    pub(super) fn expression(&mut self, root: &'a Expr) -> Result<StepId, Error> {
        let mut next = root;
        loop {
            if self.facts.len() + self.unfinished.len() > MAX_STEPS {
                return Err(self.past_limit("operations", MAX_STEPS));
            }
            let mut value = match next {
                Expr::InvocationId { axis } => self.builtin(Builtin::GlobalId(*axis), next.origin())?,
                Expr::Term(term) => match term.operands.first() {
                    None => self.leaf(term)?,
                    Some(first) => {
                        self.unfinished.push(Unfinished { term, operands: Default::default(), done: 0 });
                        next = first;
                        continue;
                    }
                },
            };
            // The value goes up, through each expression that it completes.
            next = loop {
                if let Some(trace) = &mut self.trace {
                    trace.values.push(value);
                }
                let Some(parent) = self.unfinished.last_mut() else { return Ok(value) };
                let (term, done) = (parent.term, parent.done as usize);
                if let Some(operand) = term.operands.get(done + 1) {
                    parent.operands[done] = value;
                    parent.done += 1;
                    if let Head::Apply(op @ (Op::LazyAnd | Op::LazyOr)) = term.head {
                        let lazy = Step::Lazy { condition: value, when: op == Op::LazyAnd };
                        self.push_value(lazy, Type::BOOL, &term.origin);
                    }
                    break operand;
                }
                let operands = std::array::from_fn(|at| if at == done { value } else { parent.operands[at] });
                self.unfinished.pop();
                value = self.finish(term, operands)?;
            };
        }
    }

    /// Lists an expression that has no operands.
    #[inline]
    fn leaf(&mut self, term: &'a Term) -> Result<StepId, Error> {
        let origin = &term.origin;
        let (step, ty) = match &term.head {
            Head::Literal(literal) => return Ok(self.literal(literal, origin)),
            Head::Name(name) => match self.meaning(name, Wanted::Value)? {
                Meaning::Constant(value) => return Ok(value),
                Meaning::Param(param) => {
                    (Step::Param(param), self.listing.signature.params[param as usize].1)
                }
                Meaning::Variable(variable) => (Step::Read(variable), self.listing.variables[variable].1),
                Meaning::Array(_) => {
                    let error =
                        self.name_error(ErrorKind::Name, name, format!("`{name}` is an array, not a value"));
                    return Err(
                        error.with_help(format!("take an element, as in `{name}[0]`, or `len({name})`"))
                    );
                }
            },
            Head::Builtin(builtin) => return self.builtin(*builtin, origin),
            Head::Len(name) => (Step::Len(self.array(name)?.0), Type::U32),
            _ => unreachable!("the others have operands"),
        };
        Ok(self.push_value(step, ty, origin))
    }

    /// Lists an expression whose operands are listed already.
    #[inline]
    fn finish(&mut self, term: &'a Term, operands: [StepId; 3]) -> Result<StepId, Error> {
        let origin = &term.origin;
        let (step, ty) = match &term.head {
            Head::Apply(op) => return self.apply(*op, operands, origin),
            Head::ConvertToPacked(to) => return Err(packed_value(self.here(origin), *to)),
            Head::Load(name) => {
                let (array, ty) = self.element(name, operands[0])?;
                (Step::Load { array, index: operands[0] }, ty)
            }
            Head::UniformLoad(name) => self.uniform_load(name, operands[0])?,
            Head::Atomic(op, name) => self.atomic(*op, name, operands)?,
            _ => unreachable!("the others have no operands"),
        };
        Ok(self.push_value(step, ty, origin))
    }

    #[inline(always)]
    fn builtin(&mut self, builtin: Builtin, origin: &'a Origin) -> Result<StepId, Error> {
        match builtin.parts() {
            (name, Some(axis @ 3..)) => {
                let message = format!("`{name}` has no axis {axis}: the axes are 0, 1 and 2");
                return Err(Error::new(ErrorKind::Name, self.here(origin), message));
            }
            (_, axis) => self.listing.uses_subgroups |= axis.is_none(),
        }
        Ok(self.push_value(Step::Builtin(builtin), Type::U32, origin))
    }

    /// Checks `name[index]`, and gives the array with the type that it loads as.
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
