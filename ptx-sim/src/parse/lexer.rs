//! Splits PTX text into tokens, one at a time.

use crate::error::{Result, fail};

/// A number as written.
#[derive(Clone, Copy)]
pub(super) enum Literal {
    Integer(u64),
    /// The bits after `0f`.
    Single(u32),
    Double(f64),
}

impl Literal {
    pub fn bits(self) -> u64 {
        match self {
            Literal::Integer(bits) => bits,
            Literal::Single(bits) => bits.into(),
            Literal::Double(value) => value.to_bits(),
        }
    }
}

/// A token is a word, a directive with its dot, a number, a string with its quotes, or one other character.
/// The empty token ends the text.
#[derive(Clone)]
pub(super) struct Lexer<'s> {
    rest: &'s str,
    /// The token that comes next.
    pub next: &'s str,
    /// The line of that token.
    pub next_line: u32,
    /// The line of the token last taken.
    pub line: u32,
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$'
}

impl<'s> Lexer<'s> {
    pub fn new(source: &'s str) -> Self {
        let mut lexer = Lexer { rest: source, next: "", next_line: 1, line: 1 };
        lexer.take();
        lexer
    }

    fn skip_space(&mut self) {
        loop {
            let length = match self.rest.as_bytes() {
                [b' ' | b'\t' | b'\r', ..] => 1,
                [b'\n', ..] => {
                    self.next_line += 1;
                    1
                }
                [b'/', b'/', ..] => self.rest.find('\n').unwrap_or(self.rest.len()),
                [b'/', b'*', ..] => {
                    let Some(end) = self.rest[2..].find("*/") else { return };
                    self.next_line += self.rest[..end + 2].matches('\n').count() as u32;
                    end + 4
                }
                _ => return,
            };
            self.rest = &self.rest[length..];
        }
    }

    pub fn take(&mut self) -> &'s str {
        self.line = self.next_line;
        self.skip_space();
        let bytes = self.rest.as_bytes();
        let mut length = bytes.len().min(1);
        match bytes.first() {
            Some(b'"') => {
                length += self.rest[1..]
                    .find(['"', '\n'])
                    .map_or(0, |end| end + usize::from(bytes[end + 1] == b'"'))
            }
            Some(&first) if is_word(first) || first == b'.' || first == b'%' => loop {
                length += match bytes[length..] {
                    [byte, ..] if is_word(byte) => 1,
                    [b'.', ..] if first != b'.' => 1,
                    [b':', b':', ..] => 2,
                    [b'+' | b'-', ..]
                        if self.rest[..length].ends_with(['e', 'E']) && is_decimal(&bytes[..length - 1]) =>
                    {
                        1
                    }
                    _ => break,
                };
            },
            _ => {}
        }
        let token;
        (token, self.rest) = self.rest.split_at(length);
        std::mem::replace(&mut self.next, token)
    }

    #[inline]
    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.next == token;
        if found {
            self.take();
        }
        found
    }

    /// Refuses the next token, and blames its line.
    pub fn unexpected<T>(&mut self, wanted: &str) -> Result<T> {
        match self.take() {
            "" => fail!(Syntax, "expected {wanted}, but the text ends"),
            found => fail!(Syntax, "expected {wanted}, found `{found}`"),
        }
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { self.unexpected(&format!("`{token}`")) }
    }

    /// Drops what is left of the line of the token last taken.
    pub fn skip_line(&mut self) {
        while self.next_line == self.line && !self.next.is_empty() {
            self.take();
        }
    }

    pub fn at_name(&self) -> bool {
        matches!(self.next.as_bytes(), [b'a'..=b'z' | b'A'..=b'Z', ..] | [b'_' | b'$' | b'%', _, ..])
    }

    /// A name being declared.
    pub fn identifier(&mut self) -> Result<&'s str> {
        if self.at_name() && !self.next.contains(['.', ':']) && self.next != "WARP_SZ" {
            Ok(self.take())
        } else {
            self.unexpected("a name")
        }
    }

    pub fn literal(&mut self) -> Result<Literal> {
        let negative = self.eat("-");
        let Some(literal) = parse_literal(self.next) else { return self.unexpected("a number") };
        self.take();
        Ok(match literal {
            Literal::Integer(value) if negative => Literal::Integer(value.wrapping_neg()),
            Literal::Double(value) if negative => Literal::Double(-value),
            Literal::Single(_) if negative => {
                fail!(Syntax, "a `0f` constant cannot be negated: set its top bit")
            }
            _ => literal,
        })
    }

    pub fn integer(&mut self) -> Result<u64> {
        match self.literal()? {
            Literal::Integer(value) => Ok(value),
            _ => fail!(Syntax, "expected an integer"),
        }
    }

    pub fn count(&mut self) -> Result<u32> {
        match u32::try_from(self.integer()?) {
            Ok(count) => Ok(count),
            Err(_) => fail!(Syntax, "expected a count below 2^32"),
        }
    }
}

fn is_decimal(bytes: &[u8]) -> bool {
    !bytes.is_empty() && bytes.iter().all(|byte| byte.is_ascii_digit() || *byte == b'.')
}

fn parse_literal(text: &str) -> Option<Literal> {
    let integer = |digits: &str, radix| {
        u64::from_str_radix(digits.strip_suffix('U').unwrap_or(digits), radix).ok().map(Literal::Integer)
    };
    match text.as_bytes() {
        b"WARP_SZ" => Some(Literal::Integer(32)),
        [b'0', b'x' | b'X', ..] => integer(&text[2..], 16),
        [b'0', b'b' | b'B', ..] => integer(&text[2..], 2),
        [b'0', b'f' | b'F', ..] if text.len() == 10 => {
            u32::from_str_radix(&text[2..], 16).ok().map(Literal::Single)
        }
        [b'0', b'd' | b'D', ..] if text.len() == 18 => {
            u64::from_str_radix(&text[2..], 16).ok().map(|bits| Literal::Double(f64::from_bits(bits)))
        }
        [b'0'..=b'9' | b'.', ..] if text.contains(['.', 'e', 'E']) => text.parse().ok().map(Literal::Double),
        [b'0', ..] => integer(text, 8),
        _ => integer(text, 10),
    }
}
