//! Parses statements, with an explicit stack so that their depth is no danger.

use std::sync::Arc;

use super::call_statement::CALL_STATEMENTS;
use super::cursor::{Cursor, Shadowed};
use super::lexer::Token;
use super::recovery::Skipped;
use crate::error::{Error, ErrorKind};
use crate::expr::{Expr, Head};
use crate::ident::Ident;
use crate::limits::{MAX_RANK, too_many};
use crate::node::{Block, Kind, Node, Statement, Unroll};
use crate::scopes::Mark;

/// The words that a misspelt one at the start of a statement may be meant for.
const KEYWORDS: [&str; 14] = [
    "let", "const", "unroll", "var", "shared", "if", "else", "for", "in", "while", "break", "continue",
    "return", "region",
];

/// A statement's kind and operands.
type Parts = (Kind, Vec<Expr>);

/// A statement that is waiting for one of its blocks.
struct Open {
    node: Node,
    /// Which of its blocks is being read.
    block: usize,
    /// The block is an `else if`, so it has no braces and ends after one statement.
    is_bare: bool,
    /// The statements before this one, and the names that were shadowed and declared there.
    siblings: Vec<Node>,
    shadowed: Shadowed,
    scope: Mark,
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
        let mut nodes = body?;
        if let Some(context) = &mut self.context {
            nodes.splice(..0, context.tables.drain(..));
        }
        Ok(Block(Arc::new(nodes)))
    }

    fn blocks(&mut self, stack: &mut Vec<Open>, nodes: &mut Vec<Node>) -> Result<Vec<Node>, Error> {
        loop {
            let ends_bare = stack.last().is_some_and(|open| open.is_bare) && !nodes.is_empty();
            if !ends_bare && !self.eat("}") {
                let (start, shadowed, scope) = (self.position(), self.shadowed, self.scope());
                let read = if self.context.is_some() && self.sees(0, "const") && self.sees_name(1) {
                    let Some(table) = self.constant_statement().transpose() else { continue };
                    table
                } else {
                    self.whole_statement()
                };
                let node = read.or_else(|error| self.stand_in(start, error))?;
                if self.census.is_some() {
                    nodes.clear();
                    self.tally(|census| census.end_statement(&node))?;
                }
                if node.block(0).is_some() {
                    let siblings = std::mem::take(nodes);
                    stack.push(Open { node, block: 0, is_bare: false, siblings, shadowed, scope });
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
            self.close_scope(open.scope);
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
    fn stand_in(&mut self, start: usize, mut error: Error) -> Result<Node, Error> {
        let has_result = self.context.as_ref().is_some_and(|context| context.has_result);
        if has_result && error.kind() == ErrorKind::Syntax && self.is_tail_expression(start) {
            error = error.with_help("a function gives its value with `return`, and a `;`");
        }
        Ok(match self.skip_statement(start, error)? {
            Skipped::Head => Node::if_then(Expr::bool(true), Vec::new()),
            Skipped::Statement => Node::barrier(),
        })
    }

    /// A `const` with its `;`. Only a table is a statement.
    #[inline(never)]
    fn constant_statement(&mut self) -> Result<Option<Node>, Error> {
        let (start, place) = (self.position(), self.origin_of(self.lexeme(0)));
        self.tally(|census| census.begin_statement(place, false))?;
        let table = self
            .local_constant()?
            .map(|kind| Node::new(kind, Vec::new(), Vec::new(), self.origin_from(start)));
        self.expect(";").map(|()| table)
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
            Token::Word if self.sees(1, "(") && !self.sees_own_callee() && !self.sees_used_callee() => {
                return self.call(start);
            }
            Token::Word if self.sees(1, "(") && self.sees_unroll() => self.unrolled_loop()?,
            Token::Word | Token::Name if self.sees_call() => (Kind::Discard, vec![self.expression()?]),
            Token::Label => (Kind::Discard, vec![self.expression()?]),
            Token::Word | Token::Name
                if !matches!(self.peek(1), Token::Reserved | Token::Word | Token::String) =>
            {
                self.assignment().map_err(|error| self.suggest_keyword(error, start, KEYWORDS))?
            }
            _ => return self.rarer_statement(start),
        };
        Ok(self.node(kind, operands, start))
    }

    #[inline(always)]
    pub fn node(&self, kind: Kind, operands: Vec<Expr>, start: usize) -> Node {
        let blocks = (0..kind.blocks()).map(|_| Block::empty()).collect();
        Node::Statement(Statement { kind, operands, blocks, origin: self.origin_from(start) })
    }

    #[inline(never)]
    fn rarer_statement(&mut self, start: usize) -> Result<Node, Error> {
        let (kind, operands) = match self.peek(0) {
            Token::DoubleMark(b':')
                if self.sees(2, "(") && CALL_STATEMENTS.contains(&self.spelling(self.lexeme(1))) =>
            {
                self.advance(1);
                return self.call(start);
            }
            Token::DoubleMark(b':') => (Kind::Discard, vec![self.expression()?]),
            Token::Word if self.sees_unroll() => self.unrolled_loop()?,
            Token::Word if self.is_past_block() && !self.sees_test() || self.sees_local_item() => {
                let help = format!(
                    "`{}` stands outside kernels and functions; is a `}}` missing before it?",
                    self.word()
                );
                return Err(self.expected("a statement or `}`").with_help(help));
            }
            Token::Word | Token::Name if !self.sees_test() => {
                self.assignment().map_err(|error| self.suggest_keyword(error, start, KEYWORDS))?
            }
            _ => return Err(self.expected("a statement or `}`")),
        };
        Ok(self.node(kind, operands, start))
    }

    fn sees_local_item(&self) -> bool {
        self.sees(0, "type") && self.sees_name(1) || self.sees(0, "use") && self.peek(1) == Token::String
    }

    /// A function may be named `unroll`, so only the `for` tells.
    pub fn sees_unroll(&mut self) -> bool {
        if !self.sees(0, "unroll") {
            return false;
        }
        let (place, mut depth) = (self.place(), 0usize);
        self.advance(1);
        while (depth > 0 || self.sees(0, "(")) && !self.sees(0, ";") && !self.is_past_block() {
            depth = depth + usize::from(self.sees(0, "(")) - usize::from(self.sees(0, ")"));
            self.advance(1);
        }
        let is_loop = self.sees(0, "for") || self.sees(0, "while");
        self.return_to(place);
        is_loop
    }

    pub fn unrolled_loop(&mut self) -> Result<Parts, Error> {
        self.advance(1);
        let mut unroll = Unroll::Whole;
        if self.eat("(") {
            unroll = Unroll::By(self.count()?);
            self.close_call()?;
        }
        self.expect("for")?;
        self.counted_loop(Some(unroll))
    }

    /// What follows `for`.
    #[inline]
    fn counted_loop(&mut self, unroll: Option<Unroll>) -> Result<Parts, Error> {
        let name = self.name()?;
        self.expect("in")?;
        let from = self.expression()?;
        self.expect("..")?;
        let mut operands = vec![from, self.expression()?];
        if self.eat("step") {
            operands.push(self.expression()?);
        }
        self.declare(&name);
        Ok((Kind::For(name, unroll), operands))
    }

    pub fn bracketed_indices(&mut self, most: usize) -> Result<Vec<Expr>, Error> {
        let (start, mut indices) = (self.position(), Vec::new());
        while self.eat("[") {
            indices.push(self.expression()?);
            self.expect("]")?;
            if indices.len() > most {
                return Err(too_many(&self.origin_from(start), "dimensions", MAX_RANK));
            }
        }
        Ok(indices)
    }

    /// What stands in the index's place, for indices that were read from `start` on.
    pub fn index_of(&self, indices: Vec<Expr>, start: usize) -> Expr {
        match <[Expr; 1]>::try_from(indices) {
            Ok([only]) => only,
            Err(indices) => Expr::new(Head::Indices, indices, self.origin_from(start)),
        }
    }

    #[inline]
    fn keyword_statement(&mut self, keyword: &str) -> Result<Parts, Error> {
        self.advance(1);
        Ok(match keyword {
            "break" => (Kind::Break, Vec::new()),
            "continue" => (Kind::Continue, Vec::new()),
            "return" if matches!(self.peek(0), Token::Mark(b';' | b'}')) => (Kind::Return, Vec::new()),
            "return" => (Kind::Return, vec![self.expression()?]),
            "if" => (Kind::If, vec![self.expression()?]),
            "while" => (Kind::While, vec![self.expression()?]),
            "for" => self.counted_loop(None)?,
            _ => {
                let (name, mut shadowed) = (self.name()?, self.shadowed);
                shadowed.declare(&name);
                let local = self.context.is_some().then(|| name.clone());
                let parts = self.declaration(keyword, name);
                self.shadowed = shadowed;
                local.inspect(|name| self.declare(name));
                parts?
            }
        })
    }

    /// What follows `let NAME`, `var NAME` or `shared NAME`.
    #[inline]
    fn declaration(&mut self, keyword: &str, name: Ident) -> Result<Parts, Error> {
        let shared = keyword == "shared";
        let ty = if self.eat(":") { Some(self.data_type()?) } else { None };
        if let Some(element) = ty.filter(|_| keyword != "let" && self.sees(0, "[")) {
            let shape = self.dimensions()?;
            return Ok((
                Kind::Array { name, shared, element, count: shape[0], inner: shape[1..].into() },
                Vec::new(),
            ));
        }
        if shared {
            return Err(self.expected(&format!("an array's type, as in `shared {name}: u32[256];`")));
        }
        self.expect("=")?;
        Ok((Kind::Declare { name, mutable: keyword == "var", ty }, vec![self.expression()?]))
    }

    fn assignment(&mut self) -> Result<Parts, Error> {
        let name = self.name()?;
        let (start, mut index) = (self.position(), None);
        if self.eat("[") {
            self.check_variable(&name, "not an array")?;
            index = Some(self.expression()?);
            self.expect("]")?;
            if self.sees(0, "[") {
                let indices = index.into_iter().chain(self.bracketed_indices(MAX_RANK - 1)?).collect();
                index = Some(self.index_of(indices, start));
            }
        }
        let part = if self.sees(0, ".") { Some(self.part()?) } else { None };
        let op = if let Token::Assign(op) = self.peek(0) { Some(op) } else { None };
        match op {
            Some(_) => self.advance(1),
            None if name.as_str() == "store_tile" && self.sees(0, "<") => {
                return Err(self.expected("`(`").with_help("`store_tile` takes its sides from the tile"));
            }
            None => self.expect("=")?,
        }
        if index.is_none() {
            self.check_variable(&name, "which can't be assigned")?;
        }
        let value = self.expression()?;
        Ok(match index {
            Some(index) => (Kind::Store { array: name, op, part }, vec![index, value]),
            None => (Kind::Assign { name, op, part }, vec![value]),
        })
    }

    fn region(&mut self) -> Result<Node, Error> {
        self.advance(1);
        let generator = self.string()?;
        let source_region = if self.eat("in") { Some(self.string()?) } else { None };
        Ok(Node::Region { generator, source_region, body: Arc::default() })
    }
}
