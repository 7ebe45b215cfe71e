//! Lists `return`.
//!
//! A function that is written out can't jump to its end, since control flow stays nested. So what follows a
//! `return` goes into an `else` block where it can, and otherwise under a flag that the `return` sets.

use super::state::Verifier;
use crate::error::{Error, ErrorKind};
use crate::expr::Expr;
use crate::function::Function;
use crate::ident::Ident;
use crate::index::{StepId, VariableId};
use crate::op::Op;
use crate::origin::UNKNOWN;
use crate::step::Step;
use crate::types::Type;

/// What a `return` does.
#[derive(Default)]
pub(super) enum Exit {
    #[default]
    Kernel,
    /// It passes back its value and these variables.
    Routine(Vec<VariableId>),
    /// The function is written out, and has at most one, as its last statement. This is then its value.
    Last(Option<StepId>),
    /// The function is written out, and has had so many.
    Early { value: Option<VariableId>, done: VariableId, returns: u32 },
}

impl<'a> Verifier<'a> {
    pub(super) fn inlined_exit(&mut self, function: &Function) -> Result<Exit, Error> {
        if !function.0.summary.returns_early {
            return Ok(Exit::Last(None));
        }
        let mut declare = |name: &Ident, ty| {
            let zero = self.zero(ty);
            self.new_variable(name, zero)
        };
        let done = declare(&"returned".into(), Type::BOOL);
        let value = self.frame.result.map(|ty| {
            let zero = self.zero(ty);
            self.new_variable(&function.0.name, zero)
        });
        Ok(Exit::Early { value, done, returns: 0 })
    }

    pub(super) fn inlined_value(&mut self) -> Option<StepId> {
        let ty = self.frame.result?;
        Some(match self.frame.exit {
            Exit::Last(Some(value)) => value,
            Exit::Early { value: Some(variable), .. } => self.read_variable(variable),
            // Its `return` was faulty, or it never ends.
            _ => self.zero(ty),
        })
    }

    /// How many early returns the function that is being written out has had.
    #[inline]
    pub(super) fn early_returns(&self) -> u32 {
        if let Exit::Early { returns, .. } = self.frame.exit { returns } else { 0 }
    }

    pub(super) fn return_statement(&mut self, operand: Option<&'a Expr>) -> Result<(), Error> {
        let name = self.frame.function.map_or("a kernel".into(), |function| format!("`{}`", function.name()));
        let value = match (operand, self.frame.result) {
            (Some(expr), Some(ty)) => Some(self.expression_of(expr, ty, &format!("the value of {name}"))?),
            (None, None) => None,
            (Some(expr), None) => {
                return Err(Error::new(
                    ErrorKind::Type,
                    self.here(expr.origin()),
                    format!("{name} returns no value"),
                ));
            }
            (None, Some(ty)) => {
                return Err(Error::new(
                    ErrorKind::Type,
                    self.here(&UNKNOWN),
                    format!("{name} must return a `{ty}`"),
                ));
            }
        };
        self.leave_function(value);
        Ok(())
    }

    pub(super) fn leave_function(&mut self, value: Option<StepId>) {
        match &mut self.frame.exit {
            Exit::Kernel => {
                self.has_return = true;
                self.push(Step::Return);
            }
            Exit::Routine(variables) => {
                let changed: Vec<StepId> =
                    variables.clone().into_iter().map(|it| self.read_variable(it)).collect();
                value.into_iter().chain(changed).for_each(|result| _ = self.push(Step::Pass(result)));
                self.push(Step::Return);
            }
            Exit::Last(last) => *last = value,
            Exit::Early { value: result, done, returns } => {
                *returns += 1;
                let (write, variable) = (result.zip(value), *done);
                write.map(|(variable, value)| self.push(Step::Write { variable, value }));
                let value = self.push(Step::constant(Type::BOOL, 1));
                self.push(Step::Write { variable, value });
                if self.context.in_loop {
                    self.push(Step::Break);
                }
            }
        }
    }

    /// Keeps what follows from running once the function has returned.
    pub(super) fn skip_if_returned(&mut self) -> Result<(), Error> {
        let Exit::Early { done, .. } = self.frame.exit else { return Ok(()) };
        let done = self.read_variable(done);
        if self.context.in_loop {
            for step in [Step::If { condition: done }, Step::Break, Step::End] {
                self.push(step);
            }
        } else {
            let condition = self.apply(Op::Not, [done; 3], &UNKNOWN)?;
            self.push(Step::If { condition });
            self.context.extend(1);
        }
        Ok(())
    }
}
