//! Parses statements, with an explicit stack so that their depth is no danger.

use std::sync::Arc;

use super::cursor::{Cursor, Shadowed};
use super::lexer::Token;
use super::recovery::Skipped;
use crate::collective::{CollectiveOp, CommGroup};
use crate::error::Error;
use crate::expr::Expr;
use crate::ident::Ident;
use crate::node::{Block, Kind, Node, Statement};

/// The statements that look like calls, but for atomics.
pub(super) const CALL_STATEMENTS: [&str; 8] =
    ["barrier", "grid_barrier", "assert", "print", "all_gather", "reduce_scatter", "all_reduce", "broadcast"];

/// The words that a misspelt one at the start of a statement may be meant for.
const KEYWORDS: [&str; 12] =
    ["let", "var", "shared", "if", "else", "for", "in", "while", "break", "continue", "return", "region"];

/// A statement's kind and operands.
type Parts = (Kind, Vec<Expr>);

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
                let node = self.whole_statement().or_else(|error| self.stand_in(start, error))?;
                if self.census.is_some() {
                    nodes.clear();
                    self.tally(|census| census.end_statement(&node))?;
                }
                if node.block(0).is_some() {
                    let siblings = std::mem::take(nodes);
                    stack.push(Open { node, block: 0, is_bare: false, siblings, shadowed });
                } else {
                    nodes.push(node);
                }
                continue;
            }
            let Some(open) = stack.last_mut() else { return Ok(std::mem::take(nodes)) };
            let block = std::mem::take(nodes);
            if !block.is_empty() && self.census.is_none() {
                open.node.set_block(open.block, block);
            }
            self.shadowed = open.shadowed;
            if open.node.block(open.block + 1).is_some() && self.eat("else") {
                self.census.iter_mut().for_each(|census| census.otherwise());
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
                self.census.iter_mut().for_each(|census| census.leave());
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

    /// A statement with its `;`, or with the `{` of its first block, which is left empty.
    #[inline]
    fn whole_statement(&mut self) -> Result<Node, Error> {
        let is_region = self.peek(1) == Token::String && self.sees(0, "region");
        if self.census.is_some() && !self.is_past_block() {
            let (place, is_if) = (self.origin_of(self.lexeme(is_region.into())), self.sees(0, "if"));
            self.tally(|census| census.begin_statement(place, is_if))?;
        }
        let node = if is_region { self.region() } else { self.statement() }?;
        if node.block(0).is_some() { self.expect("{") } else { self.expect(";") }?;
        Ok(node)
    }

    #[inline]
    fn statement(&mut self) -> Result<Node, Error> {
        let (start, word) = (self.position(), self.word());
        let (kind, operands) = match self.peek(0) {
            Token::Reserved if !matches!(word, "else" | "in") => self.keyword_statement(word)?,
            Token::Word if self.sees(1, "(") => match word {
                "all_gather" | "reduce_scatter" | "all_reduce" | "broadcast" => return self.collective(word),
                _ => self.call(word)?,
            },
            Token::Label => (Kind::Discard, vec![self.expression()?]),
            Token::Word | Token::Name if !self.sees_test() => {
                self.assignment().map_err(|error| self.suggest_keyword(error, start, KEYWORDS))?
            }
            _ => return Err(self.expected("a statement or `}`")),
        };
        let blocks = (0..kind.blocks()).map(|_| Block::empty()).collect();
        Ok(Node::Statement(Statement { kind, operands, blocks, origin: self.origin_from(start) }))
    }

    fn call(&mut self, name: &str) -> Result<Parts, Error> {
        Ok(match name {
            "barrier" | "grid_barrier" => {
                self.advance(2);
                self.expect(")")?;
                (if name == "barrier" { Kind::Barrier } else { Kind::GridBarrier }, Vec::new())
            }
            "assert" => {
                self.advance(2);
                let (condition, text) = (self.expression()?, self.next_argument(Self::string)?);
                self.close_call()?;
                (Kind::Assert(text), vec![condition])
            }
            "print" => {
                self.advance(2);
                let (text, mut values) = (self.string()?, Vec::new());
                while !self.sees(1, ")") && self.eat(",") {
                    values.push(self.expression()?);
                }
                self.close_call()?;
                (Kind::Print(text), values)
            }
            _ => (Kind::Discard, vec![self.expression()?]),
        })
    }

    #[inline]
    fn keyword_statement(&mut self, keyword: &str) -> Result<Parts, Error> {
        self.advance(1);
        Ok(match keyword {
            "break" => (Kind::Break, Vec::new()),
            "continue" => (Kind::Continue, Vec::new()),
            "return" => (Kind::Return, Vec::new()),
            "if" => (Kind::If, vec![self.expression()?]),
            "while" => (Kind::While, vec![self.expression()?]),
            "for" => {
                let name = self.name()?;
                self.expect("in")?;
                let from = self.expression()?;
                self.expect("..")?;
                let mut operands = vec![from, self.expression()?];
                if self.eat("step") {
                    operands.push(self.expression()?);
                }
                self.shadowed.declare(&name);
                (Kind::For(name, None), operands)
            }
            _ => {
                let (name, mut shadowed) = (self.name()?, self.shadowed);
                shadowed.declare(&name);
                let parts = self.declaration(keyword, name);
                self.shadowed = shadowed;
                parts?
            }
        })
    }

    /// What follows `let NAME`, `var NAME` or `shared NAME`.
    #[inline]
    fn declaration(&mut self, keyword: &str, name: Ident) -> Result<Parts, Error> {
        let shared = keyword == "shared";
        let ty = if self.eat(":") { Some(self.data_type()?) } else { None };
        if let Some(element) = ty.filter(|_| keyword != "let" && self.eat("[")) {
            let count = self.count()?;
            self.expect("]")?;
            return Ok((Kind::Array { name, shared, element, count, inner: Box::default() }, Vec::new()));
        }
        if shared {
            return Err(self.expected(&format!("an array's type, as in `shared {name}: u32[256];`")));
        }
        self.expect("=")?;
        Ok((Kind::Declare { name, mutable: keyword == "var", ty }, vec![self.expression()?]))
    }

    fn assignment(&mut self) -> Result<Parts, Error> {
        let name = self.name()?;
        let index = if self.eat("[") { Some(self.expression()?) } else { None };
        if index.is_some() {
            self.expect("]")?;
        }
        let op = if let Token::Assign(op) = self.peek(0) { Some(op) } else { None };
        match op {
            Some(_) => self.advance(1),
            None => self.expect("=")?,
        }
        let value = self.expression()?;
        Ok(match index {
            Some(index) => (Kind::Store { array: name, op, part: None }, vec![index, value]),
            None => (Kind::Assign { name, op, part: None }, vec![value]),
        })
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
