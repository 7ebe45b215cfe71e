//! Counts what the language limits, from the tokens alone.
//!
//! A tree takes some 200 bytes for each operation, so a text must be refused before its tree is built. Of a valid
//! kernel, the counts are never over the verifier's. Of any other text they are rough, and the parser says what
//! else is wrong with it.

mod expression;
mod header;
mod names;
mod replays;
mod statement;

use std::ops::Range;

use super::cursor::source;
use super::lexer::{Token, unescape};
use super::tokens::Tokens;
use crate::error::{Error, ErrorKind};
use crate::ident::Ident;
use crate::limits::{INSTEAD_OF_A_REPLAY, MAX_STEPS, STEPS_WITH_REPLAYS};
use crate::literal::Literal;
use crate::location::Location;
use crate::origin::Origin;
use crate::types::Type;
use names::Names;
use replays::Replays;

/// A shorter text is left to the verifier, which tells of its other faults too. Its tree is under 100 MB.
const LONG_TEXT: usize = 1 << 18;

/// How much of the text after its place an error keeps, to show the rest of the line.
const BYTES_SHOWN: usize = 200;

/// A limit that a text is past.
pub(super) struct Excess {
    kind: ErrorKind,
    message: String,
    help: Option<&'static str>,
    place: Range<usize>,
    regions: Vec<Ident>,
    /// The positions of the word `kernel`, and of the token at which counting stopped.
    pub kernel: usize,
    pub found_at: usize,
    /// If so, a longer text might have other tokens there.
    pub saw_the_end: bool,
}

impl Excess {
    pub fn error(&self, name: &str, text: &str) -> Error {
        let end = (self.place.end + BYTES_SHOWN..text.len()).find(|&end| text.is_char_boundary(end));
        let (before, rest) = text[..end.unwrap_or(text.len())].split_at(self.place.start);
        // Earlier lines are only counted, which saves a copy of them.
        let (earlier, line) = before.split_at(before.rfind(['\n', '\r']).map_or(0, |end| end + 1));
        let breaks =
            earlier.matches('\n').count() + earlier.matches('\r').count() - earlier.matches("\r\n").count();
        let (start, shown) = (breaks + line.len(), [&"\n".repeat(breaks), line, rest].concat());
        let origin = Origin::new(&source(name, shown), start..start + self.place.len());
        let location = Location { regions: self.regions.clone(), ..(&origin).into() };
        self.help.into_iter().fold(Error::new(self.kind, location, &self.message), Error::with_help)
    }
}

type Outcome = Result<(), Box<Excess>>;

struct Census<'a> {
    tokens: Tokens<'a>,
    kernel: usize,
    /// The first token of the statement at hand, or its label.
    place: Range<usize>,
    statements: usize,
    /// As the verifier lists them. In the header, the terms of launch expressions.
    steps: usize,
    private_bytes: u64,
    blocks: Vec<statement::Block<'a>>,
    names: Names<'a>,
    replays: Replays,
    /// Each `&&` and `||` whose right side is being read: its depth in brackets, and whether it is `||`.
    lazy: Vec<(u32, bool)>,
}

pub(super) fn take(text: &str) -> Outcome {
    if text.len() < LONG_TEXT { Ok(()) } else { Census::new(text).kernel() }
}

impl<'a> Census<'a> {
    fn new(text: &'a str) -> Self {
        let (kernel, place, statements, steps, private_bytes, blocks, names, replays, lazy) =
            Default::default();
        Self {
            tokens: Tokens::new(text),
            kernel,
            place,
            statements,
            steps,
            private_bytes,
            blocks,
            names,
            replays,
            lazy,
        }
    }

    fn kernel(&mut self) -> Outcome {
        // Tests may come first. The parser reads no kernel after anything else.
        while self.tokens.sees_test() {
            self.tokens.advance(1);
            while !self.is_over() && !self.eat("}") {
                self.tokens.advance(1);
            }
        }
        self.kernel = self.tokens.position();
        if !self.eat("kernel") {
            return Ok(());
        }
        self.header()?;
        self.steps = 0;
        if self.eat("{") { self.body() } else { Ok(()) }
    }

    /// The value of the next token, if it is a `u32`.
    fn declared_number(&self) -> Option<u32> {
        let Token::Literal(text) = self.tokens.peek(0) else { return None };
        Some(Literal::parse(text).ok()?.fit(Type::U32).ok()?.bits as u32)
    }

    /// Whether the parser would read no more of the kernel.
    #[inline]
    fn is_over(&self) -> bool {
        self.tokens.is_past_block() || matches!(self.tokens.peek(0), Token::Unclosed(_))
    }

    #[inline(always)]
    fn eat(&mut self, text: &str) -> bool {
        let seen = self.tokens.sees(0, text);
        self.tokens.advance(seen.into());
        seen
    }

    fn span(&self, ahead: usize) -> Range<usize> {
        self.tokens.lexeme(ahead).start..self.tokens.lexeme(ahead).end
    }

    #[cold]
    fn refuse(&self, kind: ErrorKind, message: String) -> Outcome {
        let labels = self.blocks.iter().filter_map(|block| block.label);
        Err(Box::new(Excess {
            kind,
            message,
            help: None,
            place: self.place.clone(),
            regions: labels.map(|label| Ident::from(&*unescape(label).unwrap_or_default())).collect(),
            kernel: self.kernel,
            found_at: self.tokens.position(),
            saw_the_end: self.tokens.peek(3) == Token::End,
        }))
    }

    #[cold]
    fn too_many(&self, what: &str, limit: impl std::fmt::Display) -> Outcome {
        self.refuse(ErrorKind::Limit, format!("too many {what}: the limit is {limit}"))
    }

    fn check_replays(&self) -> Outcome {
        if self.replays.steps == 0 || self.steps + self.replays.steps <= MAX_STEPS {
            return Ok(());
        }
        self.too_many(STEPS_WITH_REPLAYS, MAX_STEPS)
            .map_err(|excess| Box::new(Excess { help: Some(INSTEAD_OF_A_REPLAY), ..*excess }))
    }
}

#[cfg(test)]
mod tests;
