//! Lists the evaluations of expressions.

use super::choices::is_choice;
use super::scope::Wanted;
use super::state::{Fact, Flexible, Meaning, Verifier};
use crate::error::{Error, ErrorKind};
use crate::expr::{Expr, Head, Term};
use crate::ident::Ident;
use crate::index::StepId;
use crate::literal::Constant;
use crate::op::{Builtin, Op};
use crate::origin::Origin;
use crate::step::Step;
use crate::types::Type;

impl<'a> Verifier<'a> {
    /// Lists an expression whose place needs `ty`.
    pub(super) fn expression_of(&mut self, expr: &'a Expr, ty: Type, place: &str) -> Result<StepId, Error> {
        let value = self.expression(expr)?;
        self.coerce(value, ty, place)
    }

    /// Lists an expression. Its value may be flexible still.
    #[inline]
    pub(super) fn expression(&mut self, expr: &'a Expr) -> Result<StepId, Error> {
        if expr.needs_stack() { self.large(expr) } else { self.small(expr) }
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
        let (operands, mut values) = (term.operands(), [StepId::default(); 3]);
        if operands.len() > values.len() {
            let values = operands.iter().map(|operand| self.small(operand)).collect::<Result<Vec<_>, _>>()?;
            return self.finish_term(term, &values);
        }
        for (position, operand) in operands.iter().enumerate() {
            let is_lazy = position > 0 && is_choice(term);
            if is_lazy {
                self.open_lazy(term, position, values[0])?;
            }
            values[position] = self.small(operand)?;
            if is_lazy {
                self.push(Step::End);
            }
        }
        self.finish_term(term, &values[..operands.len()])
    }

    /// Lists an expression whose operands are listed already.
    #[inline(always)]
    pub(super) fn finish_term(&mut self, term: &'a Term, values: &[StepId]) -> Result<StepId, Error> {
        let (origin, operands) =
            (&term.origin, std::array::from_fn(|at| values.get(at).copied().unwrap_or_default()));
        let (step, ty) = match &term.head {
            Head::Literal(literal) => return Ok(self.literal(literal, origin)),
            Head::Name(name) => return self.name(name),
            Head::Builtin(builtin) => return self.builtin(*builtin, origin),
            Head::Len(name) => (self.length(name)?, Type::U32),
            Head::Apply(op) => return self.apply(*op, operands, origin),
            Head::Load(name) => {
                let (array, ty) = self.element(name, operands[0])?;
                (Step::Load { array, index: operands[0] }, ty)
            }
            Head::UniformLoad(name) => self.uniform_load(name, operands[0])?,
            Head::Atomic(op, name) => self.atomic(*op, name, operands)?,
            _ => return self.rarer_term(term, values, operands).map(|value| self.note_value(origin, value)),
        };
        Ok(self.push_value(step, ty, origin))
    }

    #[inline(never)]
    fn rarer_term(
        &mut self,
        term: &'a Term,
        values: &[StepId],
        operands: [StepId; 3],
    ) -> Result<StepId, Error> {
        let origin = &term.origin;
        match &term.head {
            Head::Construct(to) => self.construct(*to, values, origin),
            Head::Reinterpret(to) => self.apply(Op::Bitcast(self.value_type(*to, origin)?), operands, origin),
            Head::Part(part) => {
                self.part(operands[0], *part, origin).map_err(|error| match &term.operands[0] {
                    Expr::Name(name) if Builtin::all(0).iter().any(|it| it.parts().0 == name.as_str()) => {
                        error.with_help(format!(
                            "`{name}` is not the built-in value here; for that, write `::{name}`"
                        ))
                    }
                    _ => error,
                })
            }
            Head::If => self.choose(term, operands),
            Head::Call(function, types) => self.call_value(term, (function, types), values),
            Head::Tile(op) => self.tile_operation(*op, operands, origin),
            Head::LoadTile(name, sides) => self.load_tile(name, *sides, values, origin),
            Head::Indices => self.indices(values, origin),
            Head::LoadRun(name, lanes) => self.load_run(name, operands[0], *lanes, origin),
            _ => unreachable!("`finish_term` takes the rest"),
        }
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
            Meaning::Constant(value) => return Ok(self.note_value(origin, value)),
            Meaning::Param(param) => (Step::Param(param), self.listing.signature.params[param as usize].1),
            Meaning::Variable(variable) => (Step::Read(variable), self.listing.variables[variable].1),
            Meaning::Array(_) | Meaning::View(_) => {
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
}
