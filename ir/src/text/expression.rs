//! Parses expressions, with an explicit stack so that their depth is no danger.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::cursor::Cursor;
use super::lexer::Token;
use super::statement::CALL_STATEMENTS;
use crate::error::{Error, ErrorKind};
use crate::expr::{Expr, Head};
use crate::op::{AtomicOp, Builtin, COMPARISON, Op, Syntax};
use crate::types::DataType;

/// A call with more is refused without reading the rest.
const MOST_ARGUMENTS_COUNTED: usize = 100;

/// An expression with the position of its first token.
type Operand = (Expr, usize);

/// Something that waits for the operand that is being read.
enum Pending {
    Prefix {
        op: Op,
        start: usize,
    },
    Infix {
        op: Op,
        precedence: u8,
        left: Operand,
    },
    /// A run of `(`, of which there may be millions.
    Parentheses {
        starts: Vec<usize>,
    },
    /// A call or an index. With `in_brackets`, the operand is the index of `name[...]`.
    Arguments {
        head: Head,
        operands: Vec<Expr>,
        in_brackets: bool,
        start: usize,
    },
}

fn operator(symbol: &str, prefix: bool) -> Option<Op> {
    static OPERATORS: LazyLock<FxHashMap<(&str, bool), Op>> = LazyLock::new(|| {
        Op::ALL.iter().map(|&op| ((op.info().name, op.info().syntax == Syntax::Prefix), op)).collect()
    });
    OPERATORS.get(&(symbol, prefix)).copied()
}

impl Cursor<'_> {
    pub fn expression(&mut self) -> Result<Expr, Error> {
        let mut stack = Vec::new();
        loop {
            let mut operand = self.operand(&mut stack)?;
            loop {
                let infix = self.peek_infix();
                operand = self.reduce(&mut stack, operand, infix.map_or(0, |(_, precedence)| precedence))?;
                if let Some((op, precedence)) = infix {
                    self.advance(1);
                    stack.push(Pending::Infix { op, precedence, left: operand });
                    break;
                }
                let Some(group) = stack.pop() else { return Ok(operand.0) };
                match self.close(group, operand.0, &mut stack)? {
                    Some(closed) => operand = closed,
                    None => break,
                }
            }
        }
    }

    fn peek_infix(&self) -> Option<(Op, u8)> {
        let Token::Symbol(symbol) = self.peek(0) else { return None };
        if matches!(symbol, ";" | ")" | "]" | ",") {
            return None;
        }
        let op = operator(symbol, false)?;
        if let Syntax::Infix(precedence) = op.info().syntax { Some((op, precedence)) } else { None }
    }

    fn finish(&self, head: Head, operands: Vec<Expr>, start: usize) -> Operand {
        (Expr::new(head, operands, self.origin_from(start)), start)
    }

    /// Applies the waiting operators that bind at least as tightly as `next`.
    fn reduce(&self, stack: &mut Vec<Pending>, mut operand: Operand, next: u8) -> Result<Operand, Error> {
        loop {
            operand = match stack.pop() {
                Some(Pending::Prefix { op, start }) => self.finish(Head::Apply(op), vec![operand.0], start),
                Some(Pending::Infix { precedence: COMPARISON, .. }) if next == COMPARISON => {
                    let error = self.error_from(self.position(), "comparisons don't chain");
                    return Err(error.with_help("join them with `&&`, or add parentheses"));
                }
                Some(Pending::Infix { op, precedence, left }) if precedence >= next => {
                    self.finish(Head::Apply(op), vec![left.0, operand.0], left.1)
                }
                other => {
                    stack.extend(other);
                    return Ok(operand);
                }
            };
        }
    }

    /// Gives `last` to a group. The group is either finished, or back on the stack for more.
    fn close(
        &mut self,
        group: Pending,
        last: Expr,
        stack: &mut Vec<Pending>,
    ) -> Result<Option<Operand>, Error> {
        let (head, mut operands, in_brackets, start) = match group {
            Pending::Arguments { head, operands, in_brackets, start } => (head, operands, in_brackets, start),
            Pending::Parentheses { mut starts } => {
                let start = starts.pop();
                stack.extend((!starts.is_empty()).then_some(Pending::Parentheses { starts }));
                return self.expect(")").map(|()| start.map(|start| (last, start)));
            }
            Pending::Prefix { .. } | Pending::Infix { .. } => unreachable!("operators are reduced first"),
        };
        operands.push(last);
        if in_brackets {
            self.expect("]")?;
        }
        let (name, arity) = match &head {
            Head::Load(_) => return Ok(Some(self.finish(head, operands, start))),
            Head::Apply(op) => (op.info().name, op.arity()),
            Head::Atomic(op, _) => (op.name(), 1 + op.arity()),
            Head::ConvertToPacked(to) => (to.name(), 1),
            _ => ("uniform_load", 1),
        };
        let has_comma = self.eat(",");
        let is_closed = self.eat(")");
        if !is_closed && operands.len() < MOST_ARGUMENTS_COUNTED {
            if !has_comma {
                return Err(self.expected("`,` or `)`"));
            }
            stack.push(Pending::Arguments { head, operands, in_brackets: false, start });
            return Ok(None);
        }
        if operands.len() != arity {
            let noun = if arity == 1 { "argument" } else { "arguments" };
            let (count, more) = (operands.len(), if is_closed { "" } else { " or more" });
            return Err(self.error_from(start, format!("`{name}` takes {arity} {noun}, not {count}{more}")));
        }
        Ok(Some(self.finish(head, operands, start)))
    }

    /// Reads up to the next leaf, leaving on the stack all that opens before it.
    fn operand(&mut self, stack: &mut Vec<Pending>) -> Result<Operand, Error> {
        loop {
            let start = self.position();
            let open =
                |head, in_brackets| Pending::Arguments { head, operands: Vec::new(), in_brackets, start };
            let leaf = match self.peek(0) {
                _ if self.sees_literal() => Head::Literal(self.literal()?),
                Token::Symbol("::") => {
                    self.advance(1);
                    Head::Builtin(self.builtin()?)
                }
                Token::Symbol("(") => {
                    match stack.last_mut() {
                        Some(Pending::Parentheses { starts }) => starts.push(start),
                        _ => stack.push(Pending::Parentheses { starts: vec![start] }),
                    }
                    self.advance(1);
                    continue;
                }
                Token::Symbol(symbol) => {
                    let op = operator(symbol, true).ok_or_else(|| self.expected("an expression"))?;
                    stack.push(Pending::Prefix { op, start });
                    self.advance(1);
                    continue;
                }
                Token::Word("len") if self.sees(1, "(") => {
                    self.advance(2);
                    let array = self.name()?;
                    self.close_call()?;
                    Head::Len(array)
                }
                Token::Word(name) if self.sees(1, "(") || self.sees_bitcast() => {
                    let head = self.function(name)?;
                    let takes_element = matches!(head, Head::Atomic(..) | Head::UniformLoad(_));
                    stack.push(open(head, takes_element));
                    continue;
                }
                Token::Word(name) if is_builtin(name) && !self.shadowed.hides(name) && !self.sees(1, "[") => {
                    Head::Builtin(self.builtin()?)
                }
                Token::Word(_) | Token::Name(_) => {
                    let name = self.name()?;
                    if self.eat("[") {
                        stack.push(open(Head::Load(name), true));
                        continue;
                    }
                    if self.sees(0, ".") && is_builtin(name.as_str()) {
                        let help = format!(
                            "launch expressions have no built-in values; elsewhere, write `::{name}`"
                        );
                        let error =
                            self.error_from(start, format!("`{name}` is not the built-in value here"));
                        return Err(error.with_help(help));
                    }
                    if self.sees(0, ".") {
                        let error = Error::new(
                            ErrorKind::Name,
                            &name.origin,
                            format!("unknown built-in value `{name}`"),
                        );
                        return Err(error.with_suggestion(
                            name.as_str(),
                            Builtin::all(0).map(|builtin| builtin.parts().0),
                        ));
                    }
                    Head::Name(name)
                }
                _ => return Err(self.expected("an expression")),
            };
            return Ok(self.finish(leaf, Vec::new(), start));
        }
    }

    /// Reads a call as far as its first operand.
    fn function(&mut self, name: &str) -> Result<Head, Error> {
        if self.sees_bitcast() {
            self.advance(2);
            let to = self.data_type()?;
            self.expect(">")?;
            self.expect("(")?;
            return Ok(Head::to_type(to, Op::Bitcast));
        }
        let conversion = DataType::from_name(name).map(|to| Head::to_type(to, Op::Convert));
        if let Some(head) = conversion.or_else(|| operator(name, false).map(Head::Apply)) {
            self.advance(2);
            return Ok(head);
        }
        let atomic = AtomicOp::ALL.into_iter().find(|op| op.name() == name);
        if atomic.is_none() && name != "uniform_load" {
            let origin = self.origin_from(self.position());
            let error = Error::new(ErrorKind::Name, &origin, format!("unknown function `{name}`"));
            return Err(error.with_suggestion(name, callable_names()));
        }
        self.advance(2);
        let array = self.name()?;
        self.expect("[")
            .map_err(|error| error.with_help(format!("`{name}` takes an element, as in `{array}[0]`")))?;
        Ok(match atomic {
            Some(op) => Head::Atomic(op, array),
            None => Head::UniformLoad(array),
        })
    }

    fn builtin(&mut self) -> Result<Builtin, Error> {
        let Some(index) = Builtin::all(0).iter().position(|builtin| self.eat(builtin.parts().0)) else {
            return Err(self.expected("a built-in value"));
        };
        let mut axis = 0;
        if Builtin::all(0)[index].parts().1.is_some() {
            let named =
                self.eat(".").then(|| ["x", "y", "z"].iter().position(|name| self.eat(name))).flatten();
            axis = named.ok_or_else(|| self.expected("an axis: `.x`, `.y` or `.z`"))?;
        }
        Ok(Builtin::all(axis as u8)[index])
    }
}

/// Every word that a `(` may follow.
fn callable_names() -> impl Iterator<Item = &'static str> {
    let operations = Op::ALL.iter().map(|op| op.info().name).chain(AtomicOp::ALL.map(AtomicOp::name));
    operations.chain(DataType::names()).chain(CALL_STATEMENTS).chain(["len", "uniform_load", "if", "while"])
}

pub(super) fn is_builtin(name: &str) -> bool {
    Builtin::all(0).iter().any(|builtin| builtin.parts().0 == name)
}
