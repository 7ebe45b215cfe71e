//! Text to tokens.

use std::borrow::Cow;
use std::cell::Cell;

use crate::op::Op;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Token {
    /// A name, or a keyword by its position.
    Word,
    /// A word that is never a name unless it stands between backticks.
    Reserved,
    /// Text between backticks.
    Name,
    Literal,
    /// Text between double quotes.
    String,
    /// `#` and a number.
    Label,
    /// Punctuation of one character.
    Mark(u8),
    /// `..` or `::`.
    DoubleMark(u8),
    /// A `-` is a `Sub`, wherever it stands.
    Operator(Op),
    /// `+=` and the like.
    Assign(Op),
    /// A character with no meaning. Like the next two, it is reported only if the parser gets this far.
    Stray,
    UnclosedComment,
    /// The start of a text that never ends, so that what follows it can't be trusted.
    Unclosed,
    End,
}

/// A token, and the bytes that it covers.
#[derive(Clone, Copy)]
pub(super) struct Lexeme {
    pub token: Token,
    pub start: usize,
    pub end: usize,
}

#[inline(always)]
pub(super) fn is_mark(byte: u8) -> bool {
    matches!(byte, b'(' | b')' | b'[' | b']' | b'{' | b'}' | b',' | b';' | b':' | b'.' | b'@' | b'=')
}

pub(super) fn is_plain_name(text: &str) -> bool {
    text.starts_with(starts_word) && word(text, 0) == (Token::Word, text.len())
}

fn starts_word(c: char) -> bool {
    c == '_' || unicode_ident::is_xid_start(c)
}

/// Makes tokens as they are asked for, so that a text costs no memory for what is never reached.
pub(super) struct Lexer<'a> {
    text: &'a str,
    /// The text as far as the end of its last token, or of a comment after it.
    bytes: &'a [u8],
    /// From where on no double quote is closed, and no backtick. Searching again would take quadratic time.
    unclosed: [Cell<usize>; 2],
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, bytes: text.trim_end().as_bytes(), unclosed: [usize::MAX; 2].map(Cell::new) }
    }

    /// The first token from this byte on.
    #[inline(always)]
    pub fn token_from(&self, mut start: usize) -> Lexeme {
        let bytes = self.bytes;
        while let Some(&first) = bytes.get(start) {
            if first == b' ' {
                start += 1;
                continue;
            }
            let after = |count: usize| bytes.get(start + count).copied().unwrap_or(0);
            let operator = |op, length| match after(length) {
                b'=' => (Token::Assign(op), start + length + 1),
                _ => (Token::Operator(op), start + length),
            };
            let comparison = |plain, with_equals| match after(1) {
                b'=' => (Token::Operator(with_equals), start + 2),
                _ => (plain, start + 1),
            };
            let (token, end) = match first {
                b'\t'..=b'\r' => {
                    start += 1;
                    continue;
                }
                b'(' | b')' | b'[' | b']' | b'{' | b'}' | b',' | b';' | b'@' => {
                    (Token::Mark(first), start + 1)
                }
                b'.' | b':' if after(1) == first => (Token::DoubleMark(first), start + 2),
                b'.' | b':' => (Token::Mark(first), start + 1),
                b'a'..=b'z' | b'A'..=b'Z' | b'_' => word(self.text, start),
                b'0'..=b'9' => (Token::Literal, number_end(bytes, start)),
                b'+' => operator(Op::Add, 1),
                b'-' => operator(Op::Sub, 1),
                b'*' => operator(Op::Mul, 1),
                b'%' => operator(Op::Rem, 1),
                b'^' => operator(Op::Xor, 1),
                b'/' if !matches!(after(1), b'/' | b'*') => operator(Op::Div, 1),
                b'&' if after(1) == b'&' => (Token::Operator(Op::LazyAnd), start + 2),
                b'&' => operator(Op::And, 1),
                b'|' if after(1) == b'|' => (Token::Operator(Op::LazyOr), start + 2),
                b'|' => operator(Op::Or, 1),
                b'<' if after(1) == b'<' => operator(Op::Shl, 2),
                b'<' => comparison(Token::Operator(Op::Lt), Op::Le),
                b'>' if after(1) == b'>' => operator(Op::Shr, 2),
                b'>' => comparison(Token::Operator(Op::Gt), Op::Ge),
                b'!' => comparison(Token::Operator(Op::Not), Op::Ne),
                b'=' => comparison(Token::Mark(b'='), Op::Eq),
                _ => match self.rarer_token(start) {
                    (Some(token), end) => (token, end),
                    (None, end) => {
                        start = end;
                        continue;
                    }
                },
            };
            return Lexeme { token, start, end };
        }
        Lexeme { token: Token::End, start: bytes.len(), end: bytes.len() }
    }

    /// What stands at `start`, and its end. A comment or a space is no token.
    #[inline(never)]
    fn rarer_token(&self, start: usize) -> (Option<Token>, usize) {
        let rest = &self.text[start..];
        let (token, length) = match rest.as_bytes() {
            [b'/', b'/', after @ ..] => {
                (None, 2 + after.iter().take_while(|byte| !matches!(byte, b'\n' | b'\r')).count())
            }
            [b'/', b'*', ..] => match rest[2..].find("*/") {
                Some(length) => (None, length + 4),
                None => (Some(Token::UnclosedComment), rest.len()),
            },
            [b'"', ..] => self.quoted(start, b'"', Token::String),
            [b'`', ..] => self.quoted(start, b'`', Token::Name),
            [b'#', digits @ ..] if digits.first().is_some_and(u8::is_ascii_digit) => {
                (Some(Token::Label), 1 + digits.iter().take_while(|byte| byte.is_ascii_digit()).count())
            }
            _ => match rest.chars().next().unwrap_or_default() {
                c if c.is_whitespace() => (None, c.len_utf8()),
                c if starts_word(c) => (Some(Token::Word), word(rest, 0).1),
                c => (Some(Token::Stray), c.len_utf8()),
            },
        };
        (token, start + length)
    }

    fn quoted(&self, start: usize, quote: u8, token: Token) -> (Option<Token>, usize) {
        let (unclosed, mut at) = (&self.unclosed[usize::from(quote == b'`')], start + 1);
        while let Some(&byte) = self.text.as_bytes().get(at).filter(|_| start < unclosed.get()) {
            if byte == quote {
                return (Some(token), at + 1 - start);
            }
            at += if byte == b'\\' { 2 } else { 1 };
        }
        unclosed.set(start.min(unclosed.get()));
        (Some(Token::Unclosed), 1)
    }
}

/// Where the ASCII letters, digits and `_`s from this byte on end.
#[inline(always)]
fn word_end(bytes: &[u8], mut at: usize) -> usize {
    static IS_IN_WORD: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0u8);
        while byte.is_ascii() {
            table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
            byte += 1;
        }
        table
    };
    while bytes.get(at).is_some_and(|&byte| IS_IN_WORD[usize::from(byte)]) {
        at += 1;
    }
    at
}

#[cold]
fn wide_word_end(text: &str, from: usize) -> usize {
    text[from..].find(|c| !unicode_ident::is_xid_continue(c)).map_or(text.len(), |more| from + more)
}

#[inline(always)]
fn word(text: &str, start: usize) -> (Token, usize) {
    let (bytes, end) = (text.as_bytes(), word_end(text.as_bytes(), start));
    if bytes.get(end).is_some_and(|byte| !byte.is_ascii()) {
        let wider = wide_word_end(text, end);
        if wider > end {
            return (Token::Word, wider);
        }
    }
    let token = match &bytes[start..end] {
        b"true" | b"false" | b"inf" | b"nan" => Token::Literal,
        b"inf_f16" | b"inf_f32" | b"inf_f64" | b"nan_f16" | b"nan_f32" | b"nan_f64" => Token::Literal,
        b"let" | b"var" | b"shared" | b"if" | b"else" | b"for" | b"in" | b"while" => Token::Reserved,
        b"break" | b"continue" | b"return" => Token::Reserved,
        _ => Token::Word,
    };
    (token, end)
}

/// Takes all that could belong to the number, and leaves judging it to `Literal::parse`.
#[inline(always)]
fn number_end(bytes: &[u8], start: usize) -> usize {
    let mut end = start;
    loop {
        end = word_end(bytes, end + 1);
        match bytes.get(end) {
            Some(b'.') if bytes.get(end + 1) != Some(&b'.') => {}
            Some(b'+' | b'-')
                if matches!(bytes[end - 1], b'e' | b'E') && !bytes[start..].starts_with(b"0x") => {}
            _ => return end,
        }
    }
}

/// The value of a literal that is only digits, and fits in `u32`.
#[inline(always)]
pub(super) fn plain_count(literal: &[u8]) -> Option<u32> {
    let next = |count: u64, byte: &u8| byte.is_ascii_digit().then(|| count * 10 + u64::from(byte - b'0'));
    if literal.len() > 10 { None } else { literal.iter().try_fold(0, next)?.try_into().ok() }
}

pub(super) fn unescape(text: &str) -> Result<Cow<'_, str>, String> {
    if !text.contains(['\\', '\r']) {
        return Ok(text.into());
    }
    // As in Rust, a line break means the same whichever way the file was saved.
    let text = text.replace("\r\n", "\n");
    let mut plain = String::new();
    let mut rest = text.as_str();
    while let Some((before, escape)) = rest.split_once('\\') {
        plain.push_str(before);
        if escape.starts_with('\n') {
            rest = escape.trim_start();
            continue;
        }
        let (c, length) = escaped_char(escape).ok_or_else(|| {
            let shown: String = escape.chars().take(1).collect();
            format!("`\\{shown}` does not start a valid escape; they look like `\\n`, `\\\\`, `\\x41` or `\\u{{394}}`")
        })?;
        plain.push(c);
        rest = &escape[length..];
    }
    Ok((plain + rest).into())
}

/// The character that the text after a backslash stands for, and that text's length.
fn escaped_char(escape: &str) -> Option<(char, usize)> {
    let code = |digits: &str| {
        let number = u32::from_str_radix(&digits.replace('_', ""), 16).ok();
        char::from_u32(number.filter(|_| !digits.starts_with(['+', '_']))?)
    };
    match escape.chars().next()? {
        'n' => Some(('\n', 1)),
        'r' => Some(('\r', 1)),
        't' => Some(('\t', 1)),
        '0' => Some(('\0', 1)),
        c @ ('\\' | '\'' | '"' | '`') => Some((c, 1)),
        'x' => {
            Some((code(escape.get(1..3).filter(|digits| !digits.ends_with('_'))?).filter(char::is_ascii)?, 3))
        }
        'u' => {
            let (digits, _) = escape.strip_prefix("u{")?.split_once('}')?;
            Some((code(digits)?, digits.len() + 3))
        }
        _ => None,
    }
}
