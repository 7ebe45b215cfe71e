//! What callers need to know of a function's body, which is worked out once.

use crate::expr::Expr;
use crate::function::{FnParam, Passing};
use crate::limits::MAX_STATEMENTS;
use crate::node::{Kind, Node};
use crate::raw::kind;
use crate::types::DataType;
use crate::walk::{ExprWalk, Visit, walk};

/// A function that costs more stays a function in the emitted text, so that text follows the size of the
/// source and not that of the call tree.
const MOST_INLINED: u32 = 400;

#[derive(Clone, Copy, Default)]
pub(crate) struct Summary {
    /// Its statements and terms, with those of the small functions that it calls.
    cost: u32,
    /// The same, with those of all that it calls.
    pub whole_cost: u32,
    /// The longest chain of calls from it, itself included.
    pub depth: u32,
    /// At least the blocks within each other that it has when it is written out.
    pub nesting: u32,
    /// Whether a call must run each time that it appears.
    pub has_effect: bool,
    pub declares_arrays: bool,
    /// Whether it has a tile, whatever its type parameters are.
    pub has_tiles: bool,
    pub always_returns: bool,
    /// Whether it has a `return` that is not its last statement.
    pub returns_early: bool,
    /// Whether it has anything but constants, tables and a last `return`.
    has_statements: bool,
}

impl Summary {
    pub fn of(params: &[FnParam], result: Option<DataType>, body: &[Node]) -> Self {
        let has_effect =
            params.iter().any(|param| matches!(param.passing, Passing::Var | Passing::ReadWrite));
        let mut summary =
            Self { depth: 1, has_effect, always_returns: always_returns(body), ..Self::default() };
        summary.has_tiles =
            params.iter().map(|param| param.ty).chain(result).any(|ty| matches!(ty, DataType::Tile(_)));
        let (mut exprs, mut open, mut early_returns) = (ExprWalk::default(), 0, 0);
        for visit in walk(body).take(MOST_VISITS) {
            let Visit::Enter(node) = visit else {
                open -= u32::from(matches!(visit, Visit::Leave(_)));
                continue;
            };
            open += u32::from(node.block(0).is_some());
            summary.add_cost(1, 1);
            summary.has_statements |= node.operands().iter().any(Expr::has_flow)
                || !matches!(
                    kind(node),
                    Some(Kind::Declare { mutable: false, .. } | Kind::Table(..) | Kind::Return)
                );
            match kind(node) {
                Some(Kind::Barrier | Kind::Assert(_) | Kind::Print(_) | Kind::StoreTile(_)) => {
                    summary.has_effect = true
                }
                Some(Kind::Declare { ty: Some(DataType::Tile(_)), .. }) => summary.has_tiles = true,
                Some(Kind::Return) => {
                    early_returns += u32::from(body.last().is_none_or(|last| !std::ptr::eq(last, node)))
                }
                // Each inlined call has private arrays of its own.
                Some(Kind::Array { count, inner, .. }) => {
                    summary.declares_arrays = true;
                    summary.add_cost(
                        inner.iter().fold(count.saturating_mul(2), |all, &size| all.saturating_mul(size)),
                        0,
                    );
                }
                _ => {}
            }
            // What follows an early `return` goes one block deeper, and so may an argument of `&&` or `if`.
            let mut deepest_call = 0;
            for root in node.operands() {
                summary.has_effect |= root.has_effect();
                for met in exprs.start(root) {
                    summary.add_term(met.expr);
                    deepest_call =
                        if met.expr.as_call().is_some() { deepest_call.max(met.depth) } else { deepest_call };
                }
            }
            summary.nesting = summary.nesting.max(open + early_returns + deepest_call as u32);
        }
        let takes_var = params.iter().any(|param| param.passing == Passing::Var);
        Self {
            returns_early: early_returns > 0,
            has_statements: summary.has_statements || takes_var || early_returns > 0,
            ..summary
        }
    }

    fn add_term(&mut self, expr: &Expr) {
        self.add_cost(1, 1);
        self.has_tiles |= expr.as_term().is_some_and(|(head, _)| head.makes_tile());
        if let Some(callee) = expr.as_call().map(|(function, _)| function.0.summary) {
            self.depth = self.depth.max(callee.depth.saturating_add(1));
            self.add_cost(if callee.is_small() { callee.cost } else { MOST_INLINED / 4 }, callee.whole_cost);
        }
    }

    fn add_cost(&mut self, cost: u32, whole_cost: u32) {
        (self.cost, self.whole_cost) =
            (self.cost.saturating_add(cost), self.whole_cost.saturating_add(whole_cost));
    }

    /// Whether it is always written out, and then gives no more than an expression would.
    pub fn is_formula(&self) -> bool {
        self.is_small() && !self.has_statements
    }

    pub fn is_small(&self) -> bool {
        self.cost <= MOST_INLINED
    }
}

/// Shared blocks can make a walk endless. The verifier refuses a body that has more.
const MOST_VISITS: usize = 3 * MAX_STATEMENTS + 3;

/// Whether control never comes out at the end of these statements, but by `break` or `continue`.
pub(crate) fn always_returns(nodes: &[Node]) -> bool {
    // For each open statement: whether the statements before it return, and whether its first arm does.
    let (mut open, mut returns) = (Vec::new(), false);
    // For each open loop, whether a `break` leaves it.
    let mut is_left = Vec::new();
    let mut visits = walk(nodes);
    for visit in visits.by_ref().take(MOST_VISITS) {
        match visit {
            Visit::Enter(node) if node.block(0).is_some() => {
                open.push((std::mem::take(&mut returns), None));
                is_left.extend(matches!(kind(node), Some(Kind::While | Kind::For(..))).then_some(false));
            }
            Visit::Enter(node) => match (kind(node), is_left.last_mut()) {
                (Some(Kind::Break), Some(is_left)) => *is_left = true,
                (kind, _) => returns |= kind == Some(&Kind::Return),
            },
            Visit::Else(..) => {
                open.last_mut().into_iter().for_each(|open| open.1 = Some(std::mem::take(&mut returns)))
            }
            Visit::Leave(node) => {
                let (before, first_arm) = open.pop().unwrap_or_default();
                let own = match kind(node) {
                    Some(Kind::If) => returns && first_arm == Some(true),
                    Some(kind) => {
                        is_left.pop() == Some(false)
                            && *kind == Kind::While
                            && node.operands()[0] == Expr::bool(true)
                    }
                    None => returns,
                };
                returns = before || own;
            }
        }
    }
    returns || visits.next().is_some()
}
