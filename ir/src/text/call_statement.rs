//! Parses the built-in statements that look like calls.

use super::cursor::Cursor;
use crate::collective::{CollectiveOp, CommGroup};
use crate::error::Error;
use crate::expr::Expr;
use crate::limits::MAX_RANK;
use crate::node::{Kind, Node};

/// The statements that look like calls, but for atomics.
pub(super) const CALL_STATEMENTS: [&str; 11] = [
    "barrier",
    "grid_barrier",
    "assert",
    "print",
    "store2",
    "store4",
    "store_tile",
    "all_gather",
    "reduce_scatter",
    "all_reduce",
    "broadcast",
];

impl Cursor<'_> {
    /// A statement that starts with a name and `(`, which the file does not define.
    pub fn call(&mut self, start: usize) -> Result<Node, Error> {
        let name = self.word();
        let (kind, operands) = match name {
            "all_gather" | "reduce_scatter" | "all_reduce" | "broadcast" => return self.collective(name),
            "unroll" if self.sees_unroll() => self.unrolled_loop()?,
            "barrier" | "grid_barrier" => {
                self.advance(2);
                self.expect(")")?;
                (if name == "barrier" { Kind::Barrier } else { Kind::GridBarrier }, Vec::new())
            }
            "assert" => {
                self.advance(2);
                let (condition, text) = (self.expression()?, self.next_argument(Self::string)?);
                (Kind::Assert(text), self.values(vec![condition])?)
            }
            "print" => {
                self.advance(2);
                (Kind::Print(self.string()?), self.values(Vec::new())?)
            }
            "store2" | "store4" => {
                self.advance(2);
                let (array, first) = (self.array_name()?, self.position());
                let mut indices = self.bracketed_indices(MAX_RANK - 1)?;
                indices.push(self.next_argument(Self::expression)?);
                let operands = vec![self.index_of(indices, first), self.next_argument(Self::expression)?];
                self.close_call()?;
                (Kind::StoreRun(array, if name == "store2" { 2 } else { 4 }), operands)
            }
            "store_tile" => {
                self.advance(2);
                let (array, first) = (self.tile_array(name)?, self.expression()?);
                (Kind::StoreTile(array), self.values(vec![first])?)
            }
            _ => (Kind::Discard, vec![self.expression()?]),
        };
        Ok(self.node(kind, operands, start))
    }

    /// Adds the arguments that are left to `operands`, and reads the `)`.
    fn values(&mut self, mut operands: Vec<Expr>) -> Result<Vec<Expr>, Error> {
        while !self.sees(1, ")") && self.eat(",") {
            operands.push(self.expression()?);
        }
        self.close_call().map(|()| operands)
    }

    fn collective(&mut self, name: &str) -> Result<Node, Error> {
        self.advance(2);
        let buffer = self.name()?;
        let node = match name {
            "all_gather" => Node::AllGather {
                input: buffer,
                output: self.next_argument(Self::name)?,
                group: self.group()?,
            },
            "reduce_scatter" => Node::ReduceScatter {
                input: buffer,
                output: self.next_argument(Self::name)?,
                op: self.next_argument(Self::collective_op)?,
                group: self.group()?,
            },
            "all_reduce" => {
                Node::AllReduce { buffer, op: self.next_argument(Self::collective_op)?, group: self.group()? }
            }
            _ => Node::Broadcast { buffer, root: self.next_argument(Self::count)?, group: self.group()? },
        };
        self.close_call()?;
        Ok(node)
    }

    fn next_argument<T>(&mut self, read: fn(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        self.expect(",")?;
        read(self)
    }

    fn collective_op(&mut self) -> Result<CollectiveOp, Error> {
        let op = CollectiveOp::ALL.into_iter().find(|op| self.eat(op.name()));
        op.ok_or_else(|| self.expected("`sum`, `min`, `max`, `and`, `or` or `xor`"))
    }

    fn group(&mut self) -> Result<CommGroup, Error> {
        if self.sees(1, ")") || !self.eat(",") {
            return Ok(CommGroup::WORLD);
        }
        self.expect("group")?;
        self.expect("(")?;
        let group = CommGroup(self.count()?);
        self.close_call()?;
        Ok(group)
    }
}
