//! The manifest's expressions: what a host works out for each dispatch, as terms in postfix order.

use twinlane_ir::internal::{LaunchExpr, LaunchTerm, Op, Signature, Type};

use super::json::{Json, object};

/// A `u32` that depends on the parameters, the lengths and the grid.
#[derive(Clone)]
pub(super) struct Formula(Vec<Json>);

impl Formula {
    pub fn length(buffer: usize) -> Self {
        Self(vec![object! { "length": buffer }])
    }

    pub fn grid(axis: usize) -> Self {
        Self(vec![object! { "grid": axis }])
    }

    /// One in which overflow and division by zero are errors.
    pub fn checked(expression: &LaunchExpr) -> Self {
        Self::translate(expression, false)
    }

    /// An axis of the default grid, where a negative `i32` counts as 0. No term gives a 64-bit parameter.
    pub fn of_threads(expression: &LaunchExpr, signature: &Signature) -> Option<Self> {
        let mut terms = Vec::new();
        for &term in &expression.0 {
            let plain = || Self::checked(&LaunchExpr(vec![term]));
            let ty = if let LaunchTerm::Param(param) = term { signature.params[param].1 } else { Type::U32 };
            terms.extend(match ty {
                Type::U32 => plain().0,
                Type::I32 => plain().then("mul", plain().then("le", i32::MAX as u32)).0,
                _ => return None,
            });
        }
        Some(Self(terms))
    }

    /// One that gives what a kernel would, and never fails.
    pub fn wrapping(expression: &LaunchExpr) -> Self {
        Self::translate(expression, true)
    }

    pub fn then(mut self, operator: &str, right: impl Into<Self>) -> Self {
        self.0.extend(right.into().0);
        self.0.push(operator.into());
        self
    }

    /// Divides, rounding up.
    pub fn in_groups_of(self, size: u32) -> Self {
        if size == 1 { self } else { self.then("div_ceil", size) }
    }

    fn translate(expression: &LaunchExpr, wraps: bool) -> Self {
        let mut terms: Vec<Json> = Vec::new();
        for &term in &expression.0 {
            // In a kernel, `x / 0` and `x % 0` are what dividing by one gives.
            if wraps && matches!(term, LaunchTerm::Apply(Op::Div | Op::Rem)) {
                terms.extend([1u32.into(), "max".into()]);
            }
            terms.push(match term {
                LaunchTerm::Constant(number) => number.into(),
                LaunchTerm::Param(param) => object! { "param": param },
                LaunchTerm::Len(buffer) => object! { "length": buffer },
                LaunchTerm::Apply(op) => operator(op, wraps).into(),
                LaunchTerm::Keep(number) => object! { "keep": number },
                LaunchTerm::Kept(number) => object! { "kept": number },
            });
        }
        Self(terms)
    }
}

fn operator(op: Op, wraps: bool) -> &'static str {
    match (op, wraps) {
        (Op::Add, false) => "add",
        (Op::Sub, false) => "sub",
        (Op::Mul, false) => "mul",
        (Op::Add, true) => "wrapping_add",
        (Op::Sub, true) => "wrapping_sub",
        (Op::Mul, true) => "wrapping_mul",
        (Op::Div, _) => "div",
        (Op::Rem, _) => "rem",
        (Op::Min, _) => "min",
        (Op::Max, _) => "max",
        _ => unreachable!("{op:?} is in no launch expression"),
    }
}

impl From<u32> for Formula {
    fn from(number: u32) -> Self {
        Self(vec![number.into()])
    }
}

impl From<Formula> for Json {
    fn from(formula: Formula) -> Self {
        Self::Row(formula.0)
    }
}
