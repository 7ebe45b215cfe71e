//! A place in a text, with the few tokens around it.

use super::lexer::{Lexeme, Lexer, Token};

/// How many tokens can be seen at once. `bitcast<T>` needs four.
const SIGHT: usize = 4;

pub(super) struct Tokens<'a> {
    pub text: &'a str,
    lexer: Lexer<'a>,
    /// A ring, which starts at `first`.
    ahead: [Lexeme<'a>; SIGHT],
    first: usize,
    /// The token that was last passed.
    pub previous: Lexeme<'a>,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Self {
        let previous = Lexeme { token: Token::End, start: 0, end: 0 };
        let mut tokens = Self { text, lexer: Lexer::new(text), ahead: [previous; SIGHT], first: 0, previous };
        tokens.go_to(0);
        tokens
    }

    /// Goes on from an earlier or later [`position`](Self::position).
    pub fn go_to(&mut self, position: usize) {
        self.ahead.fill(Lexeme { token: Token::End, start: position, end: position });
        self.advance(SIGHT);
    }

    #[inline]
    pub fn advance(&mut self, count: usize) {
        (0..count).for_each(|_| self.step());
    }

    fn step(&mut self) {
        let next = self.lexer.token_from(self.lexeme(SIGHT - 1).end);
        self.previous = std::mem::replace(&mut self.ahead[self.first % SIGHT], next);
        self.first = self.first.wrapping_add(1);
    }

    #[inline]
    pub fn lexeme(&self, ahead: usize) -> &Lexeme<'a> {
        debug_assert!(ahead < SIGHT);
        &self.ahead[self.first.wrapping_add(ahead) % SIGHT]
    }

    /// The byte at which the next token starts.
    #[inline]
    pub fn position(&self) -> usize {
        self.lexeme(0).start
    }

    #[inline]
    pub fn peek(&self, ahead: usize) -> Token<'a> {
        self.lexeme(ahead).token
    }

    /// Whether the token `ahead` is this symbol or word.
    #[inline(always)]
    pub fn sees(&self, ahead: usize, text: &str) -> bool {
        matches!(self.peek(ahead), Token::Symbol(seen) | Token::Word(seen) if seen == text)
    }

    /// Whether a literal is next, perhaps with a `-` that touches it.
    #[inline]
    pub fn sees_literal(&self) -> bool {
        match (self.peek(0), self.peek(1)) {
            (Token::Symbol("-"), Token::Literal("true" | "false")) => false,
            (Token::Symbol("-"), Token::Literal(_)) => self.lexeme(0).end == self.lexeme(1).start,
            (first, _) => matches!(first, Token::Literal(_)),
        }
    }

    /// Read as comparisons, `bitcast < T > (x)` would chain, so this takes nothing from users' names.
    #[inline]
    pub fn sees_bitcast(&self) -> bool {
        self.sees(0, "bitcast") && self.sees(1, "<") && self.sees(3, ">")
    }

    #[inline]
    pub fn sees_test(&self) -> bool {
        self.sees(0, "test") && matches!(self.peek(1), Token::String(_))
    }

    /// Whether the block that was being read can't go on.
    #[inline]
    pub fn is_past_block(&self) -> bool {
        matches!(self.peek(0), Token::End) || self.sees_test()
    }

    pub fn skip_to_test(&mut self) {
        // Searching for the word is far quicker than making tokens.
        if !self.text[self.position()..].contains("test") {
            self.go_to(self.text.len());
        }
        while !self.is_past_block() {
            self.advance(1);
        }
    }

    /// Whether a line break comes before the token `ahead`.
    pub fn starts_line(&self, ahead: usize) -> bool {
        let before = ahead.checked_sub(1).map_or(&self.previous, |before| self.lexeme(before));
        self.text.get(before.end..self.lexeme(ahead).start).is_some_and(|gap| gap.contains(['\n', '\r']))
    }

    /// Whether this token or the last may come of a quote that is missing, which swaps text and code.
    pub fn is_near_stray_quote(&self) -> bool {
        [self.previous.token, self.peek(0)].into_iter().any(|token| match token {
            Token::String(text) | Token::Name(text) => text.contains(['\n', '\r']),
            _ => matches!(token, Token::Unclosed(_)),
        })
    }
}
