//! Counts statements, their depth, and the steps that they add to their expressions'.

use super::names::Mark;
use super::{Census, Outcome};
use crate::limits::{
    MAX_NESTING, MAX_PRIVATE_BYTES, MAX_REGION_NESTING, MAX_STATEMENTS, MAX_STEPS, NESTED_ARMS,
};
use crate::text::lexer::Token;
use crate::types::DataType;

const NESTED_BLOCKS: &str = "`if`s and loops within each other";

/// A block that is open.
#[derive(Clone, Copy, Default)]
pub(super) struct Block<'a> {
    /// A region's.
    pub label: Option<&'a str>,
    /// Where its names start.
    scope: Mark,
    /// The `if`s and loops around its statements, the regions, and the `else if`s that nest.
    nesting: u32,
    regions: u32,
    nested_arms: u32,
    /// Whether its `if` is an arm that the verifier puts beside the earlier ones.
    is_beside: bool,
    /// Set for an `else` block: how many statements had begun before it.
    otherwise: Option<usize>,
    /// The most nesting within it.
    deepest: u32,
    /// Whether it is an `else` block whose one statement so far is an `if`, which is taken for an arm.
    has_lone_if: bool,
    /// The steps that come with its end.
    closing: usize,
}

impl<'a> Census<'a> {
    pub(super) fn body(&mut self) -> Outcome {
        // The `if` whose `else` came just before.
        let mut earlier_arm = None;
        while !self.is_over() {
            if !self.eat("}") {
                self.statement(earlier_arm.take())?;
                self.check_replays()?;
                continue;
            }
            let Some(block) = self.blocks.pop() else { break };
            self.names.close(block.scope);
            if let Some(outer) = self.blocks.last_mut() {
                outer.deepest = outer.deepest.max(block.deepest).max(block.nesting);
            }
            if !self.eat("else") {
                self.steps += block.closing;
                self.names.join_arms(block.scope, &mut self.replays);
                continue;
            }
            self.names.leave_arm(block.scope);
            let block = Block { deepest: 0, has_lone_if: false, ..block };
            if !self.eat("{") {
                earlier_arm = Some(block);
            } else {
                let (listed, closing) = self.else_steps(block);
                self.steps += listed;
                self.blocks.push(Block { label: None, otherwise: Some(self.statements), closing, ..block });
            }
        }
        Ok(())
    }

    /// The steps at the start of an `else` block, and at the end of its `if`.
    fn else_steps(&self, block: Block<'_>) -> (usize, usize) {
        // An `if` may turn out to be all of the block, and so an arm, which counts for itself.
        let listed = match self.tokens.peek(0) {
            Token::Symbol("}") => 0,
            Token::Symbol("if") => 1,
            _ if block.is_beside => 3,
            _ => 1,
        };
        let may_end_early = self.tokens.sees(0, "if") && block.nested_arms == NESTED_ARMS;
        (listed, block.closing.saturating_sub(may_end_early.into()))
    }

    fn statement(&mut self, earlier_arm: Option<Block<'a>>) -> Outcome {
        let [first, second] = [0, 1].map(|ahead| self.tokens.peek(ahead));
        let label = match (first, second) {
            (Token::Word("region"), Token::String(label)) => Some(label),
            _ => None,
        };
        self.place = self.span(label.is_some().into());
        self.statements += 1;
        if self.statements > MAX_STATEMENTS {
            return self.too_many("statements", MAX_STATEMENTS);
        }
        if let Some(outer) = self.blocks.last_mut().filter(|_| earlier_arm.is_none()) {
            // An `if` that has a statement after it was no arm, and so all within it is one level deeper.
            outer.deepest += u32::from(outer.has_lone_if);
            outer.has_lone_if = first == Token::Symbol("if") && outer.otherwise == Some(self.statements - 1);
            if outer.deepest > MAX_NESTING {
                return self.too_many(NESTED_BLOCKS, MAX_NESTING);
            }
        }
        let outer = self.blocks.last().copied().unwrap_or_default();
        let Block { nesting, regions, nested_arms, .. } = outer;
        self.replays.begin_statement(nesting == 0 && earlier_arm.is_none());
        let inner =
            Block { scope: self.names.mark(), nesting, regions, nested_arms, closing: 1, ..Block::default() };
        match (first, second) {
            _ if label.is_some() => {
                if regions == MAX_REGION_NESTING {
                    return self.too_many("regions within each other", MAX_REGION_NESTING);
                }
                while !self.is_over() && !self.eat("{") && !self.tokens.sees(0, ";") {
                    self.tokens.advance(1);
                }
                self.open(Block { label, regions: regions + 1, ..inner }, 1);
                Ok(())
            }
            (Token::Symbol("if"), _) if earlier_arm.is_some() => self.arm(earlier_arm.unwrap_or_default()),
            (Token::Symbol(keyword @ ("if" | "while" | "for")), _) => {
                let nesting = nesting + u32::from(!outer.has_lone_if);
                if nesting > MAX_NESTING {
                    return self.too_many(NESTED_BLOCKS, MAX_NESTING);
                }
                self.control(keyword, Block { nesting, ..inner })
            }
            (Token::Symbol(keyword @ ("let" | "var" | "shared")), name) => self.declaration(keyword, name),
            (Token::Symbol("break" | "continue" | "return"), _) => {
                self.replays.jump();
                self.pass_statement(1)
            }
            (Token::Word("barrier"), Token::Symbol("(")) => self.pass_statement(1),
            (
                Token::Word("grid_barrier" | "all_gather" | "reduce_scatter" | "all_reduce" | "broadcast"),
                Token::Symbol("("),
            ) => {
                self.replays.end_phase();
                self.pass_statement(0)
            }
            (Token::Word("assert"), Token::Symbol("(")) => {
                self.tokens.advance(2);
                self.operands()?;
                self.pass_statement(1)
            }
            (Token::Word(_), Token::Symbol("(")) => self.operands().and_then(|()| self.pass_statement(0)),
            (Token::Word(_) | Token::Name(_), _) => self.assignment(),
            _ => self.pass_statement(0),
        }
    }

    fn operands(&mut self) -> Outcome {
        if self.expression(MAX_STEPS)? { Ok(()) } else { self.too_many("operations", MAX_STEPS) }
    }

    fn open(&mut self, block: Block<'a>, steps: usize) {
        self.steps += steps;
        self.blocks.push(block);
    }

    /// Goes past the `;`. A faulty statement may have a block, or lack its end.
    fn pass_statement(&mut self, steps: usize) -> Outcome {
        self.steps += steps;
        while !self.is_over() && !self.eat(";") && !self.tokens.sees(0, "}") {
            if self.eat("{") {
                let outer = self.blocks.last().copied().unwrap_or_default();
                self.open(
                    Block {
                        label: None,
                        scope: self.names.mark(),
                        otherwise: None,
                        has_lone_if: false,
                        ..outer
                    },
                    0,
                );
                break;
            }
            self.tokens.advance(1);
        }
        Ok(())
    }

    /// An `else if`. The block of the arm before it has closed, but its `if` has not.
    fn arm(&mut self, earlier: Block<'a>) -> Outcome {
        let block = if earlier.nested_arms < NESTED_ARMS {
            self.steps += 1;
            Block { nested_arms: earlier.nested_arms + 1, closing: earlier.closing + 1, ..earlier }
        } else {
            // The earlier arm ends, and this one is tested only if none was taken.
            self.steps += 3;
            Block { is_beside: true, ..earlier }
        };
        self.control("if", Block { label: None, otherwise: None, ..block })?;
        self.steps += if block.is_beside { 3 } else { 0 };
        Ok(())
    }

    fn control(&mut self, keyword: &str, block: Block<'a>) -> Outcome {
        let counter = self.tokens.peek(1);
        self.tokens.advance(if keyword == "for" { 3 } else { 1 });
        self.steps += usize::from(keyword == "while");
        self.operands()?;
        if keyword == "for" {
            if self.eat("step") { self.operands()? } else { self.steps += 1 }
        }
        if !self.eat("{") {
            return self.pass_statement(0);
        }
        if keyword == "for" {
            self.names.declare(counter, true, None);
        }
        self.open(block, 1);
        Ok(())
    }

    fn declaration(&mut self, keyword: &str, name: Token<'a>) -> Outcome {
        self.tokens.advance(2);
        let (mut element, start) = (None, self.steps);
        if let (Token::Symbol(":"), Token::Word(ty)) = (self.tokens.peek(0), self.tokens.peek(1)) {
            element = DataType::from_name(ty).filter(|ty| !ty.is_packed());
            self.tokens.advance(2);
        }
        if self.eat("=") {
            self.operands()?;
        } else if self.eat("[") && keyword == "var" {
            let bytes = element
                .zip(self.declared_number())
                .map(|(ty, count)| u64::from(count) * ty.size_bytes() as u64);
            self.private_bytes += bytes.unwrap_or(0);
            if self.private_bytes > MAX_PRIVATE_BYTES {
                let what = format!("bytes of private arrays ({})", self.private_bytes);
                return self.too_many(&what, MAX_PRIVATE_BYTES);
            }
        }
        self.steps += usize::from(keyword == "var");
        let value = self.replays.define(self.steps - start);
        self.names.declare(name, keyword == "let", value);
        self.pass_statement(0)
    }

    fn assignment(&mut self) -> Outcome {
        let (name, start) = (self.tokens.peek(0), self.steps);
        self.tokens.advance(1);
        let is_store = self.eat("[");
        if is_store {
            self.operands()?;
            self.eat("]");
        }
        if !matches!(self.tokens.peek(0), Token::Symbol(symbol) if symbol.ends_with('=')) {
            return self.pass_statement(0);
        }
        // It reads the old value first, and applies its operator last.
        let is_compound = !self.tokens.sees(0, "=");
        self.tokens.advance(1);
        self.steps += usize::from(is_compound);
        self.operands()?;
        self.steps += 1 + usize::from(is_compound);
        if let Some(old) = self.names.meaning(name).filter(|_| !is_store).map(|meaning| meaning.value) {
            old.filter(|_| is_compound).inspect(|&old| self.replays.note_use(old));
            let value = self.replays.define(self.steps - start);
            self.names.assign(name, value);
        }
        self.pass_statement(0)
    }
}
