//! Makes an operation again from what its view shows.

use crate::error::{Error, ErrorKind};
use crate::expr::{Expr, Head};
use crate::ident::Ident;
use crate::op::{AtomicKind, AtomicOp, Op, OpKind};
use crate::origin::Origin;
use crate::tile::TileOp;

impl OpKind {
    /// How many operands it takes.
    pub fn arity(self) -> usize {
        Op::of(self).arity()
    }
}

impl Expr {
    /// The operation that [`ExprKind::Op`](crate::ExprKind::Op) shows as these.
    ///
    /// ```
    /// use twinlane_ir::{Expr, OpKind};
    ///
    /// assert_eq!(Expr::op(OpKind::Min, [Expr::var("a"), Expr::var("b")])?.to_string(), "min(a, b)");
    /// assert!(Expr::op(OpKind::Min, [Expr::var("a")]).is_err());
    /// # Ok::<(), twinlane_ir::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`ErrorKind::Type`], if there are too few operands or too many.
    #[track_caller]
    pub fn op(op: OpKind, operands: impl IntoIterator<Item = Self>) -> Result<Self, Error> {
        let op = Op::of(op);
        let operands = counted(op.info().name, "operand", op.arity(), operands)?;
        Ok(Self::new(Head::Apply(op), operands, Origin::caller()))
    }

    /// The operation that [`ExprKind::TileOp`](crate::ExprKind::TileOp) shows as these.
    ///
    /// # Errors
    /// [`ErrorKind::Type`], if there are too few operands or too many.
    #[track_caller]
    pub fn tile_op(op: TileOp, operands: impl IntoIterator<Item = Self>) -> Result<Self, Error> {
        let operands = counted(op.name(), "operand", op.arity(), operands)?;
        Ok(Self::new(Head::Tile(op), operands, Origin::caller()))
    }

    /// The atomic that [`ExprKind::Atomic`](crate::ExprKind::Atomic) shows as these.
    ///
    /// # Errors
    /// [`ErrorKind::Type`], if there are too few values or too many.
    #[track_caller]
    pub fn atomic(
        op: AtomicKind,
        array: impl Into<Ident>,
        index: Self,
        values: impl IntoIterator<Item = Self>,
    ) -> Result<Self, Error> {
        let op = AtomicOp::ALL[op as usize];
        let operands = [index].into_iter().chain(counted(op.name(), "value", op.arity(), values)?);
        Ok(Self::new(Head::Atomic(op, Ident::here(array)), operands, Origin::caller()))
    }
}

#[track_caller]
fn counted(
    name: &str,
    noun: &str,
    wanted: usize,
    given: impl IntoIterator<Item = Expr>,
) -> Result<Vec<Expr>, Error> {
    let given = Vec::from_iter(given);
    if given.len() == wanted {
        return Ok(given);
    }
    let plural = if wanted == 1 { "" } else { "s" };
    let message = format!("`{name}` takes {wanted} {noun}{plural}, but is given {}", given.len());
    Err(Error::new(ErrorKind::Type, &Origin::caller(), message))
}
