//! Counts a kernel's arguments, and the terms of its launch expressions.

use super::names::spelt;
use super::{Census, Outcome};
use crate::error::ErrorKind;
use crate::limits::{MAX_ARGUMENTS, MAX_BINDING, MAX_LAUNCH_TERMS};
use crate::text::lexer::Token;

impl Census<'_> {
    /// Reads from the kernel's name up to its `{`.
    pub(super) fn header(&mut self) -> Outcome {
        let kernel = *self.tokens.lexeme(0);
        let (mut argument, mut arguments) = (kernel, 0);
        while !self.is_over() && !self.tokens.sees(0, "{") {
            let (before, token) = (self.tokens.previous, self.tokens.peek(0));
            self.tokens.advance(1);
            match token {
                Token::Symbol(":") => {
                    (argument, arguments) = (before, arguments + 1);
                    if arguments > MAX_ARGUMENTS {
                        self.place = kernel.start..kernel.end;
                        return self.too_many("arguments", MAX_ARGUMENTS);
                    }
                }
                Token::Symbol("@") => {
                    if let Some(binding) = self.declared_number().filter(|&binding| binding > MAX_BINDING) {
                        self.place = argument.start..argument.end;
                        let name = spelt(argument.token).unwrap_or_default();
                        let message =
                            format!("`{name}` has binding {binding}, and the limit is {MAX_BINDING}");
                        return self.refuse(ErrorKind::Header, message);
                    }
                }
                Token::Symbol("[") => self.launch_expression(argument.token)?,
                Token::Word("threads") if before.token == Token::Symbol(")") && self.eat("(") => {
                    self.launch_expression(kernel.token)?;
                    while self.eat(",") {
                        self.launch_expression(kernel.token)?;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn launch_expression(&mut self, owner: Token<'_>) -> Outcome {
        self.place = self.span(0);
        if self.expression(MAX_LAUNCH_TERMS)? && self.steps <= MAX_LAUNCH_TERMS {
            return Ok(());
        }
        let owner = spelt(owner).unwrap_or_default();
        let message =
            format!("in a launch expression of `{owner}`: too many terms: the limit is {MAX_LAUNCH_TERMS}");
        self.refuse(ErrorKind::Header, message)
    }
}
