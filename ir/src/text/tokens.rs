//! A place in a text, with the tokens around it.

use super::lexer::{Lexeme, Lexer, Token, is_mark};
use crate::op::Op;

pub(super) struct Tokens<'a> {
    pub text: &'a str,
    lexer: Lexer<'a>,
    /// The token that was last passed.
    pub previous: Lexeme,
    /// The next two. The few that are needed from further on are made each time.
    ahead: [Lexeme; 2],
    /// Where the next item starts, if that is known.
    pub item_end: usize,
}

/// A place to come back to, with the token before it.
#[derive(Clone, Copy)]
pub(super) struct Place(Lexeme, [Lexeme; 2]);

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Self {
        let previous = Lexeme { token: Token::End, start: 0, end: 0 };
        let mut tokens =
            Self { text, lexer: Lexer::new(text), previous, ahead: [previous; 2], item_end: usize::MAX };
        tokens.go_to(0);
        tokens
    }

    /// Goes on from an earlier or later [`position`](Self::position).
    pub fn go_to(&mut self, position: usize) {
        self.ahead.fill(Lexeme { token: Token::End, start: position, end: position });
        self.advance(2);
    }

    pub fn place(&self) -> Place {
        Place(self.previous, self.ahead)
    }

    pub fn return_to(&mut self, Place(previous, ahead): Place) {
        (self.previous, self.ahead) = (previous, ahead);
    }

    #[inline(always)]
    pub fn advance(&mut self, count: usize) {
        (0..count).for_each(|_| self.step());
    }

    #[inline(never)]
    fn step(&mut self) {
        (self.previous, self.ahead[0]) = (self.ahead[0], self.ahead[1]);
        self.ahead[1] = self.lexer.token_from(self.ahead[1].end);
    }

    #[inline(always)]
    pub fn lexeme(&self, ahead: usize) -> Lexeme {
        self.ahead.get(ahead).copied().unwrap_or_else(|| self.far_lexeme(ahead))
    }

    #[cold]
    fn far_lexeme(&self, ahead: usize) -> Lexeme {
        (1..ahead).fold(self.ahead[1], |before, _| self.lexer.token_from(before.end))
    }

    /// The byte at which the next token starts.
    #[inline]
    pub fn position(&self) -> usize {
        self.lexeme(0).start
    }

    #[inline(always)]
    pub fn peek(&self, ahead: usize) -> Token {
        self.lexeme(ahead).token
    }

    #[inline(always)]
    pub fn spelling(&self, Lexeme { start, end, .. }: Lexeme) -> &'a str {
        &self.text[start..end]
    }

    #[inline(always)]
    pub fn bytes(&self, Lexeme { start, end, .. }: Lexeme) -> &'a [u8] {
        &self.text.as_bytes()[start..end]
    }

    /// The text of the next token.
    #[inline(always)]
    pub fn word(&self) -> &'a str {
        self.spelling(self.lexeme(0))
    }

    /// Whether the token `ahead` is this symbol or word. For a constant mark, that compiles to one test.
    #[inline(always)]
    pub fn sees(&self, ahead: usize, text: &str) -> bool {
        match *text.as_bytes() {
            [mark] if is_mark(mark) => matches!(self.peek(ahead), Token::Mark(seen) if seen == mark),
            _ => self.bytes(self.lexeme(ahead)) == text.as_bytes(),
        }
    }

    #[inline(always)]
    pub fn sees_name(&self, ahead: usize) -> bool {
        matches!(self.peek(ahead), Token::Word | Token::Name)
    }

    /// Whether a literal is next, perhaps with a `-` that touches it.
    #[inline]
    pub fn sees_literal(&self) -> bool {
        let [first, second] = self.ahead;
        match (first.token, second.token) {
            (Token::Operator(Op::Sub), Token::Literal) => {
                first.end == second.start && !self.sees(1, "true") && !self.sees(1, "false")
            }
            (first, _) => first == Token::Literal,
        }
    }

    /// Read as comparisons, `bitcast < T > (x)` would chain, so this takes nothing from users' names.
    #[inline]
    pub fn sees_bitcast(&self) -> bool {
        matches!(self.peek(1), Token::Operator(Op::Lt))
            && self.sees(0, "bitcast")
            && (self.sees(3, ">") || self.sees(2, "::") && self.sees(4, ">"))
    }

    #[inline]
    pub fn sees_test(&self) -> bool {
        self.peek(1) == Token::String && self.sees(0, "test")
    }

    /// Whether the block that was being read can't go on.
    #[inline]
    pub fn is_past_block(&self) -> bool {
        matches!(self.peek(0), Token::End) || self.sees_test() || self.position() >= self.item_end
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
        let before = ahead.checked_sub(1).map_or(self.previous, |before| self.lexeme(before));
        self.text.get(before.end..self.lexeme(ahead).start).is_some_and(|gap| gap.contains(['\n', '\r']))
    }

    /// Whether this token or the last may come of a quote that is missing, which swaps text and code.
    pub fn is_near_stray_quote(&self) -> bool {
        [self.previous, self.lexeme(0)].into_iter().any(|lexeme| match lexeme.token {
            Token::String | Token::Name => self.spelling(lexeme).contains(['\n', '\r']),
            token => token == Token::Unclosed,
        })
    }
}
