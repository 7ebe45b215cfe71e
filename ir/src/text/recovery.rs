//! Goes on after a syntax error, from where the next statement is likely to start.

use super::cursor::Cursor;
use super::lexer::Token;
use crate::error::Error;

/// What was last passed over.
#[derive(PartialEq)]
pub(super) enum Skipped {
    Statement,
    /// A statement's head, with the `{` that opens its block.
    Head,
}

impl Cursor<'_> {
    /// Keeps an error, and fails if there is no use in reading on.
    fn report(&mut self, error: Error) -> Result<(), Error> {
        if self.census.as_ref().is_some_and(|census| census.excess.is_some()) {
            return Err(error);
        }
        let is_lost = self.is_past_block() || self.is_near_stray_quote();
        // A block that never ends is most likely the work of an earlier fault.
        if !self.is_past_block() || self.faults.is_empty() {
            self.faults.push(error.clone());
        }
        if is_lost || self.faults.is_full() { Err(error) } else { Ok(()) }
    }

    /// Gives what `read` gives, or else all the errors that it met.
    pub fn gathering<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        let result = read(self);
        self.faults.take().and(result)
    }

    /// Reports a fault in a header, and goes on to its `{`.
    pub fn skip_header(&mut self, error: Error) -> Result<(), Error> {
        self.report(error.clone())?;
        // The names that the rest of the header declares are lost.
        self.context.iter_mut().for_each(|context| context.skims = true);
        while !self.sees(0, "{") {
            if self.is_past_block() {
                return Err(error);
            }
            self.advance(1);
        }
        Ok(())
    }

    /// Whether the statement at `start` is only an expression before a `}`, as a function ends in Rust.
    pub fn is_tail_expression(&mut self, start: usize) -> bool {
        let place = self.place();
        self.go_to(start);
        while !self.is_past_block()
            && !matches!(
                self.peek(0),
                Token::Mark(b';' | b'{' | b'}' | b'=') | Token::Assign(_) | Token::Reserved
            )
            && (self.position() == start || !self.starts_line(0))
        {
            self.advance(1);
        }
        let is_tail = self.sees(0, "}");
        self.return_to(place);
        is_tail
    }

    /// Reports a fault in the statement that began at `start`, and passes over the rest of it.
    pub fn skip_statement(&mut self, start: usize, error: Error) -> Result<Skipped, Error> {
        self.report(error)?;
        let fault = self.position();
        self.go_to(start);
        let has_block = ["if", "else", "for", "while", "region"].iter().any(|word| self.sees(0, word))
            || self.sees_unroll();
        // Within one line, a `;` or a `}` between brackets ends nothing: `for (;;)`, `= if a { b };`.
        let (mut brackets, mut braces) = (0usize, 0isize);
        while !self.is_past_block() {
            let is_after_fault = self.position() >= fault;
            if is_after_fault && self.sees(0, "}") && braces == 0 && self.position() > start {
                break;
            }
            // The line before lacks only its `;` or its `{`.
            if self.position() == fault && fault > start && self.starts_line(0) && brackets == 0 {
                return Ok(if has_block { Skipped::Head } else { Skipped::Statement });
            }
            let symbol = self.word();
            let ends_line = self.starts_line(1);
            self.advance(1);
            match symbol {
                "{" if has_block || ends_line => return Ok(Skipped::Head),
                ";" if is_after_fault && (ends_line || brackets == 0 && braces == 0) => break,
                "(" | "[" => brackets += 1,
                ")" | "]" => brackets = brackets.max(1) - 1,
                "{" => braces += 1,
                "}" => braces -= 1,
                _ => {}
            }
            if symbol == "}" && ends_line {
                break;
            }
        }
        Ok(Skipped::Statement)
    }
}
