//! A text as its tokens and comments, with what stood between them.

use super::roles::Role;
use crate::origin::line_starts;
use crate::text::lexer::{Lexer, Token};

pub(super) struct Piece<'a> {
    pub text: &'a str,
    /// A comment has none.
    pub token: Option<Token>,
    pub role: Role,
    /// The line breaks before it, up to two.
    pub breaks: u8,
    /// Whether nothing stands between it and the piece before.
    pub touches: bool,
    /// For a `{`, whether there is a line break before its `}`.
    pub is_tall: bool,
}

impl Piece<'_> {
    pub fn is_line_comment(&self) -> bool {
        self.token.is_none() && self.text.starts_with("//")
    }

    pub fn is_name(&self) -> bool {
        matches!(self.token, Some(Token::Word | Token::Name))
    }

    pub fn has_break(&self) -> bool {
        self.text.contains(['\n', '\r'])
    }
}

/// The text has no fault of syntax.
pub(super) fn of(text: &str) -> Vec<Piece<'_>> {
    let (lexer, mut pieces, mut at) = (Lexer::new(text), Vec::new(), 0);
    let mut next = lexer.token_from(0);
    loop {
        let rest = text[at..].trim_start();
        let start = text.len() - rest.len();
        let (token, length) = if rest.is_empty() {
            return pieces;
        } else if start == next.start {
            let lexeme = next;
            next = lexer.token_from(lexeme.end);
            (Some(lexeme.token), lexeme.end - start)
        } else if rest.starts_with("//") {
            (None, rest[..rest.find(['\n', '\r']).unwrap_or(rest.len())].trim_end().len())
        } else {
            (None, rest[2..].find("*/").map_or(rest.len(), |inner| inner + 4))
        };
        let breaks = line_starts(&text[at..start]).skip(1).take(2).count() as u8;
        let (role, touches) = (Role::Other, at == start);
        pieces.push(Piece { text: &rest[..length], token, role, breaks, touches, is_tall: false });
        at = start + length;
    }
}
