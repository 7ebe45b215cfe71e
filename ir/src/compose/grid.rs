//! The `threads` of a composed program, which cover the default grids of both its parts.

use crate::argument::BufferDecl;
use crate::error::{Error, ErrorKind};
use crate::expr::{Expr, Head};
use crate::ident::Ident;
use crate::origin::Origin;
use crate::program::{Program, one_thread};
use crate::signature::{LaunchExpr, LaunchTerm, NoDefaultGrid};
use crate::types::DataType;
use crate::verified::Verified;

/// A buffer's length, as a launch expression.
pub(super) fn launch_length(buffer: &BufferDecl) -> Expr {
    let len = || Expr::new(Head::Len(buffer.name.clone()), Vec::new(), buffer.name.origin.clone());
    buffer.length.clone().unwrap_or_else(len)
}

/// The default grid of a part with no `threads`, spelt out. `length` and `param` give its arguments' values.
pub(super) fn spelt_out(
    part: &Program,
    verified: &Verified,
    length: impl Fn(&Ident) -> Expr,
    param: impl Fn(&Ident) -> Expr,
) -> Result<[Expr; 3], Error> {
    let refuse = |reason: &str| {
        let message = format!("the grid must cover `{}`, but {reason}", part.name);
        Error::new(ErrorKind::Header, &part.name.origin, message)
            .with_help("add `threads` to it; `threads(0)` leaves the grid to the other program")
    };
    let grid = match verified.default_grid() {
        Ok(grid) => grid,
        Err(NoDefaultGrid::NoResults) => return Ok([Expr::count(0), one_thread(), one_thread()]),
        Err(NoDefaultGrid::NoExtent { .. }) => {
            return Err(refuse("nothing tells how many invocations that needs"));
        }
    };
    let spell = |LaunchExpr(terms): &LaunchExpr| {
        let mut stack: Vec<Expr> = Vec::new();
        for &term in terms {
            let expr = match term {
                LaunchTerm::Constant(number) => Expr::count(number),
                LaunchTerm::Len(buffer) => length(&part.buffers[buffer].name),
                LaunchTerm::Param(at) if part.params[at].ty == DataType::U32 => param(&part.params[at].name),
                LaunchTerm::Param(at) => {
                    return Err(refuse(&format!("its bound `{}` is no `u32`", part.params[at].name)));
                }
                LaunchTerm::Apply(op) => {
                    Expr::new(Head::Apply(op), stack.split_off(stack.len() - 2), Origin::default())
                }
                LaunchTerm::Keep(_) | LaunchTerm::Kept(_) => unreachable!("only a header keeps values"),
            };
            stack.push(expr);
        }
        Ok(stack.remove(0))
    };
    Ok([spell(&grid.threads[0])?, spell(&grid.threads[1])?, spell(&grid.threads[2])?])
}

pub(super) fn greater(a: Expr, b: Expr) -> Expr {
    if a == Expr::count(0) {
        b
    } else if a == b || b == Expr::count(0) {
        a
    } else {
        Expr::max(a, b)
    }
}
