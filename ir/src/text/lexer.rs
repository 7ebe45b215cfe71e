//! Text to tokens.

use std::borrow::Cow;
use std::ops::Range;

/// Words that are never names unless they stand between backticks.
pub(super) const RESERVED: [&str; 11] =
    ["let", "var", "shared", "if", "else", "for", "in", "while", "break", "continue", "return"];
const LITERAL_WORDS: [&str; 10] =
    ["true", "false", "inf", "nan", "inf_f16", "inf_f32", "inf_f64", "nan_f16", "nan_f32", "nan_f64"];

/// Longer ones first, so that the first match is the longest.
const SYMBOLS: [&str; 43] = [
    "<<=", ">>=", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "+=", "-=", "*=", "/=", "%=", "&=", "|=",
    "^=", "..", "::", "(", ")", "[", "]", "{", "}", ",", ";", ":", ".", "@", "=", "<", ">", "+", "-", "*",
    "/", "%", "&", "|", "^", "!",
];

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token<'a> {
    /// A name, or a keyword by its position.
    Word(&'a str),
    /// A name between backticks.
    Name(Cow<'a, str>),
    /// Punctuation, or a reserved word.
    Symbol(&'a str),
    Literal(&'a str),
    String(Cow<'a, str>),
    /// Reported only if the parser gets this far.
    Invalid(String),
    /// The start of a text that never ends, so that what follows it can't be trusted.
    Unclosed(char),
    End,
}

pub(super) fn is_plain_name(text: &str) -> bool {
    matches!(word(text), (Token::Word(_), length) if length == text.len()) && text.starts_with(starts_word)
}

fn starts_word(c: char) -> bool {
    c == '_' || unicode_ident::is_xid_start(c)
}

pub(super) fn tokenize(text: &str) -> Vec<(Token<'_>, Range<usize>)> {
    let mut tokens = Vec::new();
    let mut rest = text;
    loop {
        rest = rest.trim_start();
        let start = text.len() - rest.len();
        let (token, length) = if rest.starts_with("//") {
            rest = rest.find(['\n', '\r']).map_or("", |end| &rest[end..]);
            continue;
        } else if let Some(comment) = rest.strip_prefix("/*") {
            if let Some((_, after)) = comment.split_once("*/") {
                rest = after;
                continue;
            }
            (Token::Invalid("this comment never ends; close it with `*/`".into()), rest.len())
        } else {
            next_token(rest)
        };
        if token == Token::End {
            let end = text.trim_end().len();
            tokens.push((token, end..end));
            return tokens;
        }
        tokens.push((token, start..start + length));
        rest = &rest[length..];
    }
}

fn next_token(text: &str) -> (Token<'_>, usize) {
    let first = text.bytes().next().unwrap_or(0);
    match text.chars().next() {
        None => (Token::End, 0),
        Some('"') => quoted(text, '"', Token::String),
        Some('`') => quoted(text, '`', Token::Name),
        Some('0'..='9') => number(text),
        Some(c) if starts_word(c) => word(text),
        Some(c) => {
            match SYMBOLS.iter().find(|symbol| symbol.as_bytes()[0] == first && text.starts_with(**symbol)) {
                Some(symbol) => (Token::Symbol(symbol), symbol.len()),
                None => (Token::Invalid(format!("the character {c:?} has no meaning here")), c.len_utf8()),
            }
        }
    }
}

fn word(text: &str) -> (Token<'_>, usize) {
    let word = &text[..text.find(|c| !unicode_ident::is_xid_continue(c)).unwrap_or(text.len())];
    let token = match word {
        _ if RESERVED.contains(&word) => Token::Symbol(word),
        _ if LITERAL_WORDS.contains(&word) => Token::Literal(word),
        _ => Token::Word(word),
    };
    (token, word.len())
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

fn quoted<'a>(text: &'a str, quote: char, token: fn(Cow<'a, str>) -> Token<'a>) -> (Token<'a>, usize) {
    let mut chars = text.char_indices().skip(1);
    while let Some((at, c)) = chars.next() {
        if c == quote {
            return (unescape(&text[1..at]).map_or_else(Token::Invalid, token), at + 1);
        } else if c == '\\' {
            chars.next();
        }
    }
    (Token::Unclosed(quote), 1)
}

fn unescape(text: &str) -> Result<Cow<'_, str>, String> {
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
