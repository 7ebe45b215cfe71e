//! The parser's place in the tokens, and the small things that every part of it reads.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::census::Census;
use super::context::Context;
use super::lexer::{Lexeme, Token, plain_count, unescape};
use super::pending::Stacks;
use super::tokens::Tokens;
use crate::error::{Error, ErrorKind, Faults};
use crate::expr::Expr;
use crate::ident::{Ident, RecentNames};
use crate::literal::Literal;
use crate::op::Builtin;
use crate::origin::{Origin, Source};
use crate::types::Type;

/// The built-in values whose names a user's names have taken.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Shadowed(u16);

impl Shadowed {
    pub const ALL: Self = Self(u16::MAX);

    #[inline]
    fn bit(name: &[u8]) -> u16 {
        Builtin::all(0)
            .iter()
            .position(|builtin| builtin.parts().0.as_bytes() == name)
            .map_or(0, |index| 1 << index)
    }

    pub fn declare(&mut self, name: &Ident) {
        self.0 |= Self::bit(name.as_str().as_bytes());
    }

    pub fn hides(self, name: &str) -> bool {
        self.0 & Self::bit(name.as_bytes()) != 0
    }

    /// Whether `name` is that of a built-in value which is not hidden.
    #[inline]
    pub fn leaves(self, name: &[u8]) -> bool {
        !self.0 & Self::bit(name) != 0
    }
}

/// It is also its [`Tokens`], whose positions are bytes of the text.
pub(super) struct Cursor<'a> {
    pub source: Arc<Source>,
    tokens: Tokens<'a>,
    pub shadowed: Shadowed,
    pub faults: Faults,
    /// Without this, a name can only be a variable's or a built-in one, and a constant only a literal.
    pub context: Option<Box<Context<'a>>>,
    /// Whether tests are only checked, which saves keeping their data.
    pub drops_tests: bool,
    /// While this is set, the kernel is only counted, and no tree is kept.
    pub census: Option<Box<Census>>,
    pub stacks: Stacks,
    /// The expression that has each label.
    pub labels: FxHashMap<&'a str, Expr>,
    names: RecentNames,
    /// The latest position at which keywords were looked for in vain, and those keywords.
    missed: (usize, Vec<&'static str>),
}

impl<'a> Deref for Cursor<'a> {
    type Target = Tokens<'a>;

    #[inline]
    fn deref(&self) -> &Tokens<'a> {
        &self.tokens
    }
}

impl DerefMut for Cursor<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.tokens
    }
}

impl<'a> Cursor<'a> {
    #[inline]
    pub fn new(source: Arc<Source>, text: &'a str) -> Self {
        let (tokens, context) = (Tokens::new(text), None);
        let (shadowed, faults, drops_tests, census, stacks, labels, names, missed) = Default::default();
        Self { source, tokens, shadowed, faults, context, drops_tests, census, stacks, labels, names, missed }
    }

    /// Tells the census, if there is one, of what is being read.
    #[inline(always)]
    pub fn tally(&mut self, note: impl FnOnce(&mut Census) -> Result<(), Error>) -> Result<(), Error> {
        let Some(census) = &mut self.census else { return Ok(()) };
        if census.is_idle {
            return Ok(());
        }
        note(census).inspect_err(|error| census.excess = Some(error.clone()))
    }

    #[inline(always)]
    pub fn eat(&mut self, text: &'static str) -> bool {
        let seen = self.sees(0, text);
        if seen {
            self.advance(1);
        } else if text.as_bytes()[0].is_ascii_alphabetic() {
            self.miss(text);
        }
        seen
    }

    /// Passes one of these words, and gives its position among them.
    #[inline(always)]
    pub fn one_of(&mut self, words: impl Iterator<Item = &'static str> + Clone) -> Option<usize> {
        let found = words.clone().position(|word| self.sees(0, word));
        match found {
            Some(_) => self.advance(1),
            None => words.for_each(|word| self.miss(word)),
        }
        found
    }

    /// Notes a word that could have stood here, for an error to suggest.
    fn miss(&mut self, word: &'static str) {
        let position = self.position();
        if std::mem::replace(&mut self.missed.0, position) != position {
            self.missed.1.clear();
        }
        self.missed.1.push(word);
    }

    /// The keywords that were looked for at the next token.
    pub fn missed_here(&self) -> &[&'static str] {
        if self.missed.0 == self.position() { &self.missed.1 } else { &[] }
    }

    /// If the word at `start` is all that was read, it may be one of `keywords`, misspelt.
    pub fn suggest_keyword<'k>(
        &self,
        error: Error,
        start: usize,
        keywords: impl IntoIterator<Item = &'k str>,
    ) -> Error {
        match self.previous.token {
            Token::Word if self.previous.start == start => {
                error.with_suggestion(self.spelling(self.previous), keywords)
            }
            _ => error,
        }
    }

    #[inline(always)]
    pub fn expect(&mut self, text: &'static str) -> Result<(), Error> {
        if self.eat(text) { Ok(()) } else { Err(self.lacks(text)) }
    }

    #[cold]
    fn lacks(&self, text: &str) -> Error {
        self.expected(&format!("`{text}`"))
    }

    /// From the token at `start` to the last one read, or that token alone if it is still to be read.
    #[inline(always)]
    pub fn origin_from(&self, start: usize) -> Origin {
        let last = if self.position() > start { self.previous } else { self.lexeme(0) };
        Origin::new(&self.source, start..last.end)
    }

    #[inline(always)]
    pub fn origin_of(&self, lexeme: Lexeme) -> Origin {
        Origin::new(&self.source, lexeme.start..lexeme.end)
    }

    pub fn error_from(&self, start: usize, message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Syntax, &self.origin_from(start), message)
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Error {
        let (token, word) = (self.peek(0), self.word());
        let first = word.chars().next().unwrap_or_default();
        let message = match token {
            Token::Stray => format!("the character {first:?} has no meaning here"),
            Token::UnclosedComment => "this comment never ends; close it with `*/`".into(),
            Token::Unclosed => format!("this text never ends; close it with {first}"),
            Token::End => format!("expected {what}, found the end of the file"),
            _ => format!("expected {what}, found `{}`", &self.source.text[self.position()..][..word.len()]),
        };
        let error = self.error_from(self.position(), message);
        match token {
            Token::Word => {
                // A message that names one word needs no help.
                let others =
                    self.missed_here().iter().copied().filter(|missed| *missed != what.trim_matches('`'));
                error.with_suggestion(word, others)
            }
            _ => error,
        }
    }

    #[inline(always)]
    pub fn name(&mut self) -> Result<Ident, Error> {
        if matches!(self.peek(0), Token::Word) { Ok(self.take_as(self.word())) } else { self.other_name() }
    }

    fn other_name(&mut self) -> Result<Ident, Error> {
        let word = self.word();
        match self.peek(0) {
            Token::Name => self.unescaped(),
            Token::Reserved | Token::Literal if word.starts_with(char::is_alphabetic) => {
                let help = format!("`{word}` is reserved; to use it as a name, put it between backticks");
                Err(self.expected("a name").with_help(help))
            }
            _ => Err(self.expected("a name")),
        }
    }

    pub fn string(&mut self) -> Result<Ident, Error> {
        if self.peek(0) == Token::String {
            self.unescaped()
        } else {
            Err(self.expected("text between double quotes"))
        }
    }

    /// Reads what stands between quotes or backticks.
    fn unescaped(&mut self) -> Result<Ident, Error> {
        let plain = unescape(&self.word()[1..self.word().len() - 1]);
        let plain = plain.map_err(|message| self.error_from(self.position(), message))?;
        Ok(self.take_as(&plain))
    }

    /// Passes the token that spells `text`.
    #[inline(always)]
    fn take_as(&mut self, text: &str) -> Ident {
        let origin = self.origin_of(self.lexeme(0));
        self.advance(1);
        self.names.ident(text, origin)
    }

    pub fn literal(&mut self) -> Result<Literal, Error> {
        if !self.sees_literal() {
            return Err(self.expected("a literal"));
        }
        let start = self.position();
        if self.peek(0) != Token::Literal {
            self.advance(1);
        }
        self.advance(1);
        let text = &self.text[start..self.previous.end];
        if let Some(count) = plain_count(text.as_bytes()) {
            return Ok(Literal::count(count));
        }
        Literal::parse(text).map_err(|message| self.error_from(start, message))
    }

    /// A literal of type `ty`, as its bits.
    pub fn literal_of(&mut self, ty: Type) -> Result<u64, Error> {
        let start = self.position();
        self.literal()?
            .fit(ty)
            .map(|constant| constant.bits)
            .map_err(|message| self.error_from(start, message))
    }

    /// Items up to `close`, split by commas, with perhaps one after the last.
    pub fn list<T>(
        &mut self,
        close: &'static str,
        mut item: impl FnMut(&mut Self) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if !self.eat(",") && !self.sees(0, close) {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
        }
        Ok(items)
    }

    /// `(X[, Y[, Z]])`, with `missing` on the axes left out.
    pub fn axes<T: Clone>(
        &mut self,
        missing: T,
        item: impl Fn(&mut Self) -> Result<T, Error>,
    ) -> Result<[T; 3], Error> {
        let start = self.position();
        self.expect("(")?;
        let mut items = Vec::new();
        let count = self
            .list(")", |cursor| item(cursor).map(|it| items.extend((items.len() < 3).then_some(it))))?
            .len();
        if !(1..=3).contains(&count) {
            return Err(self.error_from(start, format!("expected one to three sizes, found {count}")));
        }
        Ok(std::array::from_fn(|axis| items.get(axis).unwrap_or(&missing).clone()))
    }

    /// The `)` of a call, which may follow a comma.
    pub fn close_call(&mut self) -> Result<(), Error> {
        self.eat(",");
        self.expect(")")
    }
}
