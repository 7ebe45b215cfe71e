//! Text to tokens.

use std::borrow::Cow;

/// Words that are never names unless they stand between backticks.
pub(super) const RESERVED: [&str; 11] =
    ["let", "var", "shared", "if", "else", "for", "in", "while", "break", "continue", "return"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Token<'a> {
    /// A name, or a keyword by its position.
    Word(&'a str),
    /// What stands between backticks, with its escapes as written.
    Name(&'a str),
    /// Punctuation, or a reserved word.
    Symbol(&'a str),
    Literal(&'a str),
    /// What stands between double quotes, with its escapes as written.
    String(&'a str),
    /// A character with no meaning. Like the next two, it is reported only if the parser gets this far.
    Stray(char),
    UnclosedComment,
    /// The start of a text that never ends, so that what follows it can't be trusted.
    Unclosed(char),
    End,
}

/// A token, and the bytes that it covers.
#[derive(Clone, Copy)]
pub(super) struct Lexeme<'a> {
    pub token: Token<'a>,
    pub start: usize,
    pub end: usize,
}

pub(super) fn is_plain_name(text: &str) -> bool {
    matches!(word(text), (Token::Word(_), length) if length == text.len()) && text.starts_with(starts_word)
}

fn starts_word(c: char) -> bool {
    c == '_' || unicode_ident::is_xid_start(c)
}

/// Makes tokens as they are asked for, so that a text costs no memory for what is never reached.
pub(super) struct Lexer<'a> {
    text: &'a str,
    /// Where the last token ends, or a comment after it.
    end: usize,
    /// From where on no double quote is closed, and no backtick. Searching again would take quadratic time.
    unclosed: [usize; 2],
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, end: text.trim_end().len(), unclosed: [usize::MAX; 2] }
    }

    /// The first token from this byte on.
    #[inline]
    pub fn token_from(&mut self, mut start: usize) -> Lexeme<'a> {
        let bytes = self.text.as_bytes();
        loop {
            if start >= self.end {
                return Lexeme { token: Token::End, start: self.end, end: self.end };
            }
            if matches!(bytes[start], b' ' | b'\t'..=b'\r') {
                start += 1;
                continue;
            }
            let rest = &self.text[start..];
            let symbol = |length: usize| (Token::Symbol(&rest[..length]), length);
            let (token, length) = match rest.as_bytes() {
                [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => word(rest),
                [b'0'..=b'9', ..] => number(rest),
                [b'/', b'/', after @ ..] => {
                    start += 2 + after.iter().take_while(|byte| !matches!(byte, b'\n' | b'\r')).count();
                    continue;
                }
                [b'/', b'*', ..] => match rest[2..].find("*/") {
                    Some(length) => {
                        start += length + 4;
                        continue;
                    }
                    None => (Token::UnclosedComment, rest.len()),
                },
                [b'<', b'<', b'=', ..] | [b'>', b'>', b'=', ..] => symbol(3),
                [first @ (b'<' | b'>' | b'&' | b'|' | b'.' | b':'), second, ..] if first == second => {
                    symbol(2)
                }
                [
                    b'<' | b'>' | b'=' | b'!' | b'+' | b'-' | b'*' | b'/' | b'%' | b'&' | b'|' | b'^',
                    after @ ..,
                ] => symbol(if after.first() == Some(&b'=') { 2 } else { 1 }),
                [b'(' | b')' | b'[' | b']' | b'{' | b'}' | b',' | b';' | b':' | b'.' | b'@', ..] => symbol(1),
                [b'"', ..] => self.quoted(start, b'"', Token::String),
                [b'`', ..] => self.quoted(start, b'`', Token::Name),
                _ => match rest.chars().next().unwrap_or_default() {
                    c if c.is_whitespace() => {
                        start += c.len_utf8();
                        continue;
                    }
                    c if starts_word(c) => word(rest),
                    c => (Token::Stray(c), c.len_utf8()),
                },
            };
            return Lexeme { token, start, end: start + length };
        }
    }

    fn quoted(&mut self, start: usize, quote: u8, token: fn(&'a str) -> Token<'a>) -> (Token<'a>, usize) {
        let (unclosed, mut at) = (&mut self.unclosed[usize::from(quote == b'`')], start + 1);
        while let Some(&byte) = self.text.as_bytes().get(at).filter(|_| start < *unclosed) {
            if byte == quote {
                return (token(&self.text[start + 1..at]), at + 1 - start);
            }
            at += if byte == b'\\' { 2 } else { 1 };
        }
        *unclosed = start.min(*unclosed);
        (Token::Unclosed(quote.into()), 1)
    }
}

#[inline]
fn word(text: &str) -> (Token<'_>, usize) {
    let mut length = text.bytes().take_while(|&byte| byte.is_ascii_alphanumeric() || byte == b'_').count();
    if text.as_bytes().get(length).is_some_and(|byte| !byte.is_ascii()) {
        length = text.find(|c| !unicode_ident::is_xid_continue(c)).unwrap_or(text.len());
    }
    let word = &text[..length];
    let token = match word {
        "true" | "false" | "inf" | "nan" | "inf_f16" | "inf_f32" | "inf_f64" | "nan_f16" | "nan_f32"
        | "nan_f64" => Token::Literal(word),
        _ if length > 1 && RESERVED.contains(&word) => Token::Symbol(word),
        _ => Token::Word(word),
    };
    (token, length)
}

/// Takes all that could belong to the number, and leaves judging it to `Literal::parse`.
fn number(text: &str) -> (Token<'_>, usize) {
    let bytes = text.as_bytes();
    let continues = |at: usize| match bytes[at] {
        b'.' => bytes.get(at + 1) != Some(&b'.'),
        b'+' | b'-' => matches!(bytes[at - 1], b'e' | b'E') && !text.starts_with("0x"),
        byte => byte.is_ascii_alphanumeric() || byte == b'_',
    };
    let length = (1..bytes.len()).find(|&at| !continues(at)).unwrap_or(bytes.len());
    (Token::Literal(&text[..length]), length)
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
