//! Parses statements, with an explicit stack so that their depth is no danger.

use std::sync::Arc;

use super::cursor::{Cursor, Shadowed};
use super::lexer::{RESERVED, Token};
use super::recovery::Skipped;
use crate::error::Error;
use crate::expr::Expr;
use crate::ident::Ident;
use crate::node::{AssignOp, Block, CollectiveOp, CommGroup, Kind, Node};
use crate::op::Op;

/// The statements that look like calls, but for atomics.
pub(super) const CALL_STATEMENTS: [&str; 7] =
    ["barrier", "grid_barrier", "assert", "all_gather", "reduce_scatter", "all_reduce", "broadcast"];

/// A statement that is waiting for one of its blocks.
struct Open {
    node: Node,
    /// Which of its blocks is being read.
    block: usize,
    /// The block is an `else if`, so it has no braces and ends after one statement.
    is_bare: bool,
    /// The statements before this one, and the names that were shadowed there.
    siblings: Vec<Node>,
    shadowed: Shadowed,
}

impl Cursor<'_> {
    pub fn body(&mut self) -> Result<Block, Error> {
        self.expect("{")?;
        let mut stack = Vec::new();
        let mut nodes = Vec::new();
        let body = self.blocks(&mut stack, &mut nodes);
        // On an error, what was read may be deep: hand it to something that drops it safely.
        let unfinished = stack.into_iter().flat_map(|open| open.siblings.into_iter().chain([open.node]));
        drop(Block(Arc::new(unfinished.chain(nodes).collect())));
        body.map(|nodes| Block(Arc::new(nodes)))
    }

    fn blocks(&mut self, stack: &mut Vec<Open>, nodes: &mut Vec<Node>) -> Result<Vec<Node>, Error> {
        loop {
            let ends_bare = stack.last().is_some_and(|open| open.is_bare) && !nodes.is_empty();
            if !ends_bare && !self.eat("}") {
                let (start, shadowed) = (self.position(), self.shadowed);
                let whole = self.statement().and_then(|node| {
                    self.expect(if node.block(0).is_some() { "{" } else { ";" }).map(|()| node)
                });
                let node = whole.or_else(|error| self.stand_in(start, error))?;
                if node.block(0).is_some() {
                    stack.push(Open {
                        node,
                        block: 0,
                        is_bare: false,
                        siblings: std::mem::take(nodes),
                        shadowed,
                    });
                } else {
                    nodes.push(node);
                }
                continue;
            }
            let Some(open) = stack.last_mut() else { return Ok(std::mem::take(nodes)) };
            open.node.set_block(open.block, std::mem::take(nodes));
            self.shadowed = open.shadowed;
            if open.node.block(open.block + 1).is_some() && self.eat("else") {
                open.block = 1;
                open.is_bare = self.sees(0, "if");
                if !open.is_bare
                    && let Err(error) = self.expect("{")
                    && self.skip_statement(self.previous.start, error)? == Skipped::Statement
                {
                    open.is_bare = true;
                    nodes.push(Node::barrier());
                }
            } else if let Some(open) = stack.pop() {
                *nodes = open.siblings;
                nodes.push(open.node);
            }
        }
    }

    /// Passes over a faulty statement, and gives one of the same shape.
    fn stand_in(&mut self, start: usize, error: Error) -> Result<Node, Error> {
        Ok(match self.skip_statement(start, error)? {
            Skipped::Head => Node::if_then(Expr::bool(true), Vec::new()),
            Skipped::Statement => Node::barrier(),
        })
    }

    /// A statement up to its `;`, or up to the `{` of its first block, which is left empty.
    fn statement(&mut self) -> Result<Node, Error> {
        let start = self.position();
        let mut operands = Vec::new();
        let is_call = self.sees(1, "(");
        let kind = match self.peek(0) {
            Token::Symbol(keyword)
                if keyword.starts_with(char::is_alphabetic) && !matches!(keyword, "else" | "in") =>
            {
                self.advance(1);
                self.keyword_statement(keyword, &mut operands)?
            }
            Token::Word("region") if matches!(self.peek(1), Token::String(_)) => return self.region(),
            Token::Word(name @ ("all_gather" | "reduce_scatter" | "all_reduce" | "broadcast")) if is_call => {
                return self.collective(name);
            }
            Token::Word(name @ ("barrier" | "grid_barrier")) if is_call => {
                self.advance(2);
                self.expect(")")?;
                if name == "barrier" { Kind::Barrier } else { Kind::GridBarrier }
            }
            Token::Word("assert") if is_call => {
                self.advance(2);
                operands.push(self.expression()?);
                let text = self.next_argument(Self::string)?;
                self.close_call()?;
                Kind::Assert(text)
            }
            Token::Word(_) if is_call => {
                operands.push(self.expression()?);
                Kind::Discard
            }
            Token::Word(_) | Token::Name(_) if !self.sees_test() => {
                let keywords = RESERVED.into_iter().chain(["region"]);
                self.assignment(&mut operands)
                    .map_err(|error| self.suggest_keyword(error, start, keywords))?
            }
            _ => return Err(self.expected("a statement or `}`")),
        };
        let blocks = match kind {
            Kind::If => 2,
            Kind::For(_) | Kind::While => 1,
            _ => 0,
        };
        Ok(Node::new(kind, operands, vec![Vec::new(); blocks], self.origin_from(start)))
    }

    fn keyword_statement(&mut self, keyword: &str, operands: &mut Vec<Expr>) -> Result<Kind, Error> {
        Ok(match keyword {
            "break" => Kind::Break,
            "continue" => Kind::Continue,
            "return" => Kind::Return,
            "if" | "while" => {
                operands.push(self.expression()?);
                if keyword == "if" { Kind::If } else { Kind::While }
            }
            "for" => {
                let name = self.name()?;
                self.expect("in")?;
                operands.push(self.expression()?);
                self.expect("..")?;
                operands.push(self.expression()?);
                if self.eat("step") {
                    operands.push(self.expression()?);
                }
                self.shadowed.declare(&name);
                Kind::For(name)
            }
            _ => {
                let name = self.name()?;
                let kind = self.declaration(keyword, name.clone(), operands);
                self.shadowed.declare(&name);
                kind?
            }
        })
    }

    /// What follows `let NAME`, `var NAME` or `shared NAME`.
    fn declaration(&mut self, keyword: &str, name: Ident, operands: &mut Vec<Expr>) -> Result<Kind, Error> {
        let shared = keyword == "shared";
        let ty = if self.eat(":") { Some(self.data_type()?) } else { None };
        if let Some(element) = ty.filter(|_| keyword != "let" && self.eat("[")) {
            let count = self.count()?;
            self.expect("]")?;
            return Ok(Kind::Array { name, shared, element, count });
        }
        if shared {
            return Err(self.expected(&format!("an array's type, as in `shared {name}: u32[256];`")));
        }
        self.expect("=")?;
        operands.push(self.expression()?);
        Ok(Kind::Declare { name, mutable: keyword == "var", ty })
    }

    fn assignment(&mut self, operands: &mut Vec<Expr>) -> Result<Kind, Error> {
        let name = self.name()?;
        let is_store = self.eat("[");
        if is_store {
            operands.push(self.expression()?);
            self.expect("]")?;
        }
        let symbol = if let Token::Symbol(symbol) = self.peek(0) { symbol.strip_suffix('=') } else { None };
        let op: Option<Op> = AssignOp::OPS.into_iter().find(|op| Some(op.info().name) == symbol);
        match op {
            Some(_) => self.advance(1),
            None => self.expect("=")?,
        }
        operands.push(self.expression()?);
        Ok(if is_store { Kind::Store { array: name, op } } else { Kind::Assign { name, op } })
    }

    fn region(&mut self) -> Result<Node, Error> {
        self.advance(1);
        let generator = self.string()?;
        let source_region = if self.eat("in") { Some(self.string()?) } else { None };
        Ok(Node::Region { generator, source_region, body: Arc::default() })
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
