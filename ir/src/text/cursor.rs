//! The parser's place in the tokens, and the small things that every part of it reads.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use super::lexer::{Lexeme, Token, unescape};
use super::tokens::Tokens;
use crate::error::{Error, ErrorKind, Faults};
use crate::ident::Ident;
use crate::literal::Literal;
use crate::op::Builtin;
use crate::origin::{Origin, Source};
use crate::types::{DataType, Type};

/// The built-in values whose names a user's names have taken.
#[derive(Clone, Copy, Default)]
pub(super) struct Shadowed(u8);

impl Shadowed {
    pub const ALL: Self = Self(u8::MAX);

    fn bit(name: &str) -> u8 {
        Builtin::all(0).iter().position(|builtin| builtin.parts().0 == name).map_or(0, |index| 1 << index)
    }

    pub fn declare(&mut self, name: &Ident) {
        self.0 |= Self::bit(name.as_str());
    }

    pub fn hides(self, name: &str) -> bool {
        self.0 & Self::bit(name) != 0
    }
}

/// It is also its [`Tokens`], whose positions are bytes of the text.
pub(super) struct Cursor<'a> {
    source: Arc<Source>,
    tokens: Tokens<'a>,
    pub shadowed: Shadowed,
    pub faults: Faults,
    /// Whether tests are only checked, which saves keeping their data.
    pub drops_tests: bool,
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

/// The text as errors show it.
pub(super) fn source(name: &str, mut text: String) -> Arc<Source> {
    // A carriage return alone ends a line too. As a line feed it moves nothing, and errors count it.
    let mut from = 0;
    while let Some(at) = text[from..].find('\r').map(|offset| from + offset) {
        from = at + 1;
        if !text[from..].starts_with('\n') {
            text.replace_range(at..from, "\n");
        }
    }
    Arc::new(Source { name: name.to_owned(), text })
}

impl<'a> Cursor<'a> {
    pub fn new(name: &str, text: &'a str) -> Self {
        let (shadowed, faults, drops_tests, missed) = Default::default();
        Self {
            source: source(name, text.to_owned()),
            tokens: Tokens::new(text),
            shadowed,
            faults,
            drops_tests,
            missed,
        }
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

    /// Notes a word that could have stood here, for an error to suggest.
    fn miss(&mut self, word: &'static str) {
        let position = self.position();
        if std::mem::replace(&mut self.missed.0, position) != position {
            self.missed.1.clear();
        }
        self.missed.1.push(word);
    }

    /// If the word at `start` is all that was read, it may be one of `keywords`, misspelt.
    pub fn suggest_keyword<'k>(
        &self,
        error: Error,
        start: usize,
        keywords: impl IntoIterator<Item = &'k str>,
    ) -> Error {
        match self.previous.token {
            Token::Word(word) if self.previous.start == start => error.with_suggestion(word, keywords),
            _ => error,
        }
    }

    #[inline]
    pub fn expect(&mut self, text: &'static str) -> Result<(), Error> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    /// From the token at `start` to the last one read, or that token alone if it is still to be read.
    pub fn origin_from(&self, start: usize) -> Origin {
        let last = if self.position() > start { &self.previous } else { self.lexeme(0) };
        Origin::new(&self.source, start..last.end)
    }

    pub fn error_from(&self, start: usize, message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Syntax, &self.origin_from(start), message)
    }

    pub fn expected(&self, what: &str) -> Error {
        let Lexeme { token, start, end } = *self.lexeme(0);
        let message = match token {
            Token::Stray(c) => format!("the character {c:?} has no meaning here"),
            Token::UnclosedComment => "this comment never ends; close it with `*/`".into(),
            Token::Unclosed(quote) => format!("this text never ends; close it with {quote}"),
            Token::End => format!("expected {what}, found the end of the file"),
            _ => format!("expected {what}, found `{}`", &self.source.text[start..end]),
        };
        let error = self.error_from(self.position(), message);
        match token {
            Token::Word(word) if self.missed.0 == self.position() => {
                // A message that names one word needs no help.
                let others = self.missed.1.iter().copied().filter(|missed| *missed != what.trim_matches('`'));
                error.with_suggestion(word, others)
            }
            _ => error,
        }
    }

    pub fn name(&mut self) -> Result<Ident, Error> {
        let name = match self.peek(0) {
            Token::Word(text) => Ident::at(text, self.origin_from(self.position())),
            Token::Name(text) => self.unescaped(text)?,
            Token::Symbol(word) | Token::Literal(word) if word.starts_with(char::is_alphabetic) => {
                let help = format!("`{word}` is reserved; to use it as a name, put it between backticks");
                return Err(self.expected("a name").with_help(help));
            }
            _ => return Err(self.expected("a name")),
        };
        self.advance(1);
        Ok(name)
    }

    pub fn string(&mut self) -> Result<Ident, Error> {
        let Token::String(text) = self.peek(0) else {
            return Err(self.expected("text between double quotes"));
        };
        let text = self.unescaped(text)?;
        self.advance(1);
        Ok(text)
    }

    /// `text` is that of the next token.
    fn unescaped(&self, text: &str) -> Result<Ident, Error> {
        let plain = unescape(text).map_err(|message| self.error_from(self.position(), message))?;
        Ok(Ident::at(&plain, self.origin_from(self.position())))
    }

    pub fn data_type(&mut self) -> Result<DataType, Error> {
        let ty = if let Token::Word(name) = self.peek(0) { DataType::from_name(name) } else { None };
        let Some(ty) = ty else {
            DataType::names().for_each(|name| self.miss(name));
            return Err(self.expected("a type, such as `u32` or `f32`"));
        };
        self.advance(1);
        Ok(ty)
    }

    pub fn literal(&mut self) -> Result<Literal, Error> {
        if !self.sees_literal() {
            return Err(self.expected("a literal"));
        }
        let start = self.position();
        self.eat("-");
        self.advance(1);
        let text = &self.text[start..self.previous.end];
        // Most literals are plain counts.
        if let Ok(count) = text.parse() {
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

    pub fn count(&mut self) -> Result<u32, Error> {
        if !self.sees_literal() {
            return Err(self.expected("an integer literal"));
        }
        self.literal_of(Type::U32).map(|bits| bits as u32)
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
        item: fn(&mut Self) -> Result<T, Error>,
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

    pub fn end_of_file(&self) -> Result<(), Error> {
        match self.peek(0) {
            Token::End => Ok(()),
            Token::Word("kernel") => Err(self.error_from(self.position(), "a file holds one kernel only")),
            _ => Err(self.expected("`test` or the end of the file")),
        }
    }
}
