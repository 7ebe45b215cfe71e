//! The parser's place in the tokens, and the small things that every part of it reads.

use std::ops::Range;
use std::sync::Arc;

use super::lexer::{Token, tokenize};
use crate::error::{Error, ErrorKind, Faults};
use crate::ident::Ident;
use crate::literal::Literal;
use crate::op::Builtin;
use crate::origin::{Origin, Source};
use crate::types::{DataType, Scalar};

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

pub(super) struct Cursor<'a> {
    source: Arc<Source>,
    tokens: Vec<(Token<'a>, Range<usize>)>,
    pub position: usize,
    pub shadowed: Shadowed,
    pub faults: Faults,
    /// The latest position at which keywords were looked for in vain, and those keywords.
    missed: (usize, Vec<&'static str>),
}

impl<'a> Cursor<'a> {
    pub fn new(name: &str, text: &'a str) -> Self {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        // A carriage return alone ends a line too. As a line feed it moves nothing, and errors count it.
        let lines: Vec<String> = text.split("\r\n").map(|line| line.replace('\r', "\n")).collect();
        let source = Arc::new(Source { name: name.to_owned(), text: lines.join("\r\n") });
        let (shadowed, faults, missed) = Default::default();
        Self { source, tokens: tokenize(text), position: 0, shadowed, faults, missed }
    }

    fn entry(&self, position: usize) -> &(Token<'a>, Range<usize>) {
        &self.tokens[position.min(self.tokens.len() - 1)]
    }

    pub fn peek(&self, ahead: usize) -> &Token<'a> {
        &self.entry(self.position + ahead).0
    }

    /// Whether the token `ahead` is this symbol or word.
    pub fn sees(&self, ahead: usize, text: &str) -> bool {
        matches!(self.peek(ahead), Token::Symbol(seen) | Token::Word(seen) if *seen == text)
    }

    /// Whether a line break comes before the token `ahead`.
    pub fn starts_line(&self, ahead: usize) -> bool {
        let at = self.position + ahead;
        let gap = self.entry(at.saturating_sub(1)).1.end..self.entry(at).1.start;
        self.source.text.get(gap).is_some_and(|gap| gap.contains('\n'))
    }

    /// Whether this token or the last may come of a quote that is missing, which swaps text and code.
    pub fn is_near_stray_quote(&self) -> bool {
        [self.position.saturating_sub(1), self.position].into_iter().any(|at| match self.entry(at) {
            (Token::String(_) | Token::Name(_), range) => self.source.text[range.clone()].contains('\n'),
            (token, _) => matches!(token, Token::Unclosed(_)),
        })
    }

    pub fn eat(&mut self, text: &'static str) -> bool {
        let seen = self.sees(0, text);
        if !seen && text.as_bytes()[0].is_ascii_alphabetic() {
            self.miss(text);
        }
        self.position += usize::from(seen);
        seen
    }

    /// Notes a word that could have stood here, for an error to suggest.
    fn miss(&mut self, word: &'static str) {
        if std::mem::replace(&mut self.missed.0, self.position) != self.position {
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
        match self.entry(start).0 {
            Token::Word(word) if self.position == start + 1 => error.with_suggestion(word, keywords),
            _ => error,
        }
    }

    pub fn expect(&mut self, text: &'static str) -> Result<(), Error> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    /// From the token at `start` to the last one read.
    pub fn origin_from(&self, start: usize) -> Origin {
        let end = self.entry(self.position.saturating_sub(1).max(start)).1.end;
        Origin::new(&self.source, self.entry(start).1.start..end)
    }

    pub fn error_from(&self, start: usize, message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Syntax, &self.origin_from(start), message)
    }

    pub fn expected(&self, what: &str) -> Error {
        let (token, range) = self.entry(self.position);
        let message = match token {
            Token::Invalid(message) => message.clone(),
            Token::Unclosed(quote) => format!("this text never ends; close it with {quote}"),
            Token::End => format!("expected {what}, found the end of the file"),
            _ => format!("expected {what}, found `{}`", &self.source.text[range.clone()]),
        };
        let error = self.error_from(self.position, message);
        match token {
            Token::Word(word) if self.missed.0 == self.position => {
                // A message that names one word needs no help.
                let others = self.missed.1.iter().copied().filter(|missed| *missed != what.trim_matches('`'));
                error.with_suggestion(word, others)
            }
            _ => error,
        }
    }

    pub fn name(&mut self) -> Result<Ident, Error> {
        let origin = self.origin_from(self.position);
        let name = match self.peek(0) {
            Token::Word(text) => Ident::at(text, origin),
            Token::Name(text) => Ident::at(text, origin),
            Token::Symbol(word) | Token::Literal(word) if word.starts_with(char::is_alphabetic) => {
                let help = format!("`{word}` is reserved; to use it as a name, put it between backticks");
                return Err(self.expected("a name").with_help(help));
            }
            _ => return Err(self.expected("a name")),
        };
        self.position += 1;
        Ok(name)
    }

    pub fn string(&mut self) -> Result<Ident, Error> {
        let Token::String(text) = self.peek(0) else {
            return Err(self.expected("text between double quotes"));
        };
        let text = Ident::at(text, self.origin_from(self.position));
        self.position += 1;
        Ok(text)
    }

    pub fn data_type(&mut self) -> Result<DataType, Error> {
        let ty = if let Token::Word(name) = self.peek(0) { DataType::from_name(name) } else { None };
        let Some(ty) = ty else {
            DataType::names().for_each(|name| self.miss(name));
            return Err(self.expected("a type, such as `u32` or `f32`"));
        };
        self.position += 1;
        Ok(ty)
    }

    /// Whether a literal is next, perhaps with a `-` that touches it.
    pub fn sees_literal(&self) -> bool {
        let ((first, sign), (second, digits)) = (self.entry(self.position), self.entry(self.position + 1));
        match (first, second) {
            (Token::Symbol("-"), Token::Literal("true" | "false")) => false,
            (Token::Symbol("-"), Token::Literal(_)) => sign.end == digits.start,
            _ => matches!(first, Token::Literal(_)),
        }
    }

    pub fn literal(&mut self) -> Result<Literal, Error> {
        if !self.sees_literal() {
            return Err(self.expected("a literal"));
        }
        let start = self.position;
        self.position += if self.sees(0, "-") { 2 } else { 1 };
        let text = &self.source.text[self.entry(start).1.start..self.entry(self.position - 1).1.end];
        Literal::parse(text).map_err(|message| self.error_from(start, message))
    }

    /// A literal of type `ty`, as its bits.
    pub fn literal_of(&mut self, ty: Scalar) -> Result<u64, Error> {
        let start = self.position;
        self.literal()?
            .fit(ty)
            .map(|constant| constant.bits)
            .map_err(|message| self.error_from(start, message))
    }

    pub fn count(&mut self) -> Result<u32, Error> {
        if !self.sees_literal() {
            return Err(self.expected("an integer literal"));
        }
        self.literal_of(Scalar::U32).map(|bits| bits as u32)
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
        let start = self.position;
        self.expect("(")?;
        let items = self.list(")", item)?;
        if !(1..=3).contains(&items.len()) {
            return Err(self.error_from(start, format!("expected one to three sizes, found {}", items.len())));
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
            Token::Word("kernel") => Err(self.error_from(self.position, "a file holds one kernel only")),
            _ => Err(self.expected("`test` or the end of the file")),
        }
    }
}
