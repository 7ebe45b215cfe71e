//! Counts the operations of an expression.

use super::{Census, Excess, Outcome};
use crate::limits::MAX_STEPS;
use crate::text::lexer::Token;

impl Census<'_> {
    /// Counts up to the first token that can't be part of it, taking a range for one. It stops early, with
    /// `false`, at an operand before which there are over `most` steps, which is where the verifier looks too.
    pub(super) fn expression(&mut self, most: usize) -> Result<bool, Box<Excess>> {
        let (mut depth, mut wants_operand) = (0u32, true);
        while !self.is_over() {
            let token = self.tokens.peek(0);
            if wants_operand && self.steps > most && token != Token::Symbol(")") {
                return Ok(false);
            }
            let is_value = matches!(token, Token::Word(_) | Token::Name(_));
            if wants_operand && (is_value || self.tokens.sees_literal()) {
                wants_operand = self.operand(&mut depth);
                continue;
            }
            match token {
                Token::Symbol(";" | "{" | "}") => break,
                Token::Symbol(")" | "]" | ",") if depth == 0 => break,
                Token::Symbol("(" | "[") => {
                    depth += 1;
                    self.check_depth(depth)?;
                }
                Token::Symbol(")" | "]") => {
                    self.end_lazy(depth, true);
                    depth -= 1;
                }
                Token::Symbol("," | "..") => self.end_lazy(depth, true),
                Token::Symbol(symbol @ ("&&" | "||")) => {
                    self.end_lazy(depth, symbol == "||");
                    self.lazy.push((depth, symbol == "||"));
                    self.steps += 2;
                }
                Token::Symbol("::") => {}
                Token::Symbol(symbol) if !symbol.starts_with(char::is_alphabetic) => self.steps += 1,
                _ => break,
            }
            wants_operand = !matches!(token, Token::Symbol(")" | "]"));
            self.tokens.advance(1);
        }
        self.end_lazy(0, true);
        Ok(true)
    }

    /// Parentheses are no operations, so only a text can have too many.
    fn check_depth(&self, depth: u32) -> Outcome {
        if depth as usize > MAX_STEPS {
            self.too_many("brackets within each other", MAX_STEPS)
        } else {
            Ok(())
        }
    }

    /// Passes a leaf, or else the start of a call or a load, and then gives `true`.
    #[inline]
    fn operand(&mut self, depth: &mut u32) -> bool {
        let (first, tokens) = (self.tokens.peek(0), &mut self.tokens);
        self.steps += 1;
        let (passed, opened) = match (first, tokens.peek(1)) {
            (Token::Symbol(_), _) => (2, 0),
            (Token::Literal(_), _) => (1, 0),
            (Token::Word("len"), Token::Symbol("(")) => (3, 1),
            // The element of an atomic is not loaded.
            (Token::Word(name), Token::Symbol("("))
                if name.starts_with("atomic_") || name == "uniform_load" =>
            {
                (4, 2)
            }
            (_, Token::Symbol("(" | "[")) => (2, 1),
            (_, Token::Symbol(".")) => (3, 0),
            _ if tokens.sees_bitcast() => (5, 1),
            _ => {
                let is_builtin = matches!(tokens.previous.token, Token::Symbol("::"));
                if let Some(meaning) = self.names.meaning(first).filter(|_| !is_builtin) {
                    self.steps -= usize::from(meaning.is_constant);
                    meaning.value.inspect(|&value| self.replays.note_use(value));
                }
                (1, 0)
            }
        };
        tokens.advance(passed);
        *depth += opened;
        opened > 0
    }

    /// Ends the `&&`s at this depth, and perhaps the `||`s. Each takes one more step.
    #[inline]
    fn end_lazy(&mut self, depth: u32, ends_or: bool) {
        while self.lazy.pop_if(|&mut (at, is_or)| at >= depth && (ends_or || !is_or)).is_some() {
            self.steps += 1;
        }
    }
}
