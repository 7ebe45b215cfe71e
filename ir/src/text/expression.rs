//! Parses expressions, with an explicit stack so that their depth is no danger.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::cursor::{Cursor, Shadowed};
use super::lexer::{Lexeme, Token, plain_count};
use super::pending::{Pending, Stacks};
use super::statement::CALL_STATEMENTS;
use crate::error::{Error, ErrorKind};
use crate::expr::{Expr, Head};
use crate::ident::Ident;
use crate::op::{AtomicOp, Builtin, COMPARISON, Op, Syntax};
use crate::types::DataType;

/// A call with more is refused without reading the rest.
const MOST_ARGUMENTS_COUNTED: u8 = 100;

/// What stands for each expression while a kernel is only counted.
const COUNTED: Expr = Expr::InvocationId { axis: 0 };

impl Cursor<'_> {
    pub fn expression(&mut self) -> Result<Expr, Error> {
        self.operators().map(|()| self.stacks.pop()).inspect_err(|_| self.stacks = Stacks::default())
    }

    /// Leaves an expression on the stack of operands. `start` is where the text of the last one there starts.
    fn operators(&mut self) -> Result<(), Error> {
        loop {
            let mut start = self.operand()?;
            loop {
                let infix = self.peek_infix();
                start = self.reduce(start, infix.map_or(0, |(_, precedence)| precedence))?;
                if let Some((op, precedence)) = infix {
                    self.tally(|census| census.term(&Head::Apply(op)))?;
                    self.advance(1);
                    self.stacks.pending.push(Pending::Infix { op, precedence, start });
                    break;
                }
                let Some(group) = self.stacks.pending.pop() else { return Ok(()) };
                match self.close(group)? {
                    Some(closed) => start = closed,
                    None => break,
                }
            }
        }
    }

    #[inline]
    fn peek_infix(&self) -> Option<(Op, u8)> {
        let Token::Operator(op) = self.peek(0) else { return None };
        if let Syntax::Infix(precedence) = op.info().syntax { Some((op, precedence)) } else { None }
    }

    /// Puts a term, whose text has been read from `start` on, in place of the last `N` operands.
    #[inline(always)]
    fn finish<const N: usize>(&mut self, head: Head, start: usize) -> usize {
        let origin = self.origin_of(Lexeme { start, ..self.previous });
        let mut operands = [(); N].map(|()| self.stacks.pop());
        operands.reverse();
        self.stacks.operands.push(if self.census.is_some() {
            COUNTED
        } else {
            Expr::of(head, operands, origin)
        });
        start
    }

    /// Applies the waiting operators that bind at least as tightly as `next`.
    #[inline(always)]
    fn reduce(&mut self, mut start: usize, next: u8) -> Result<usize, Error> {
        loop {
            start = match self.stacks.pending.last() {
                Some(&Pending::Prefix { op, start }) => self.finish::<1>(Head::Apply(op), start),
                Some(Pending::Infix { precedence: COMPARISON, .. }) if next == COMPARISON => {
                    let error = self.error_from(self.position(), "comparisons don't chain");
                    return Err(error.with_help("join them with `&&`, or add parentheses"));
                }
                Some(&Pending::Infix { op, precedence, start }) if precedence >= next => {
                    self.finish::<2>(Head::Apply(op), start)
                }
                _ => return Ok(start),
            };
            self.stacks.pending.pop();
        }
    }

    /// Gives the last operand to a group. The group is either finished, or back on the stack for more.
    #[inline(always)]
    fn close(&mut self, group: Pending) -> Result<Option<usize>, Error> {
        self.tally(|census| census.brackets(-1))?;
        match group {
            Pending::Parentheses { count, start } => {
                if count > 1 {
                    self.stacks.pending.push(Pending::Parentheses { count: count - 1, start });
                }
                self.expect(")").map(|()| Some(start + count as usize - 1))
            }
            Pending::Label { length, start } => {
                let label = &self.text[start..][..length as usize];
                self.labels.extend(self.stacks.operands.last().map(|last| (label, last.clone())));
                self.expect(")").map(|()| Some(start))
            }
            Pending::Arguments { count, in_brackets, start } => {
                if in_brackets {
                    self.expect("]")?;
                }
                match self.stacks.heads.pop().expect("a call waits with its head") {
                    head @ Head::Load(_) => Ok(Some(self.finish::<1>(head, start))),
                    head => self.close_argument(head, count + 1, start),
                }
            }
            Pending::Prefix { .. } | Pending::Infix { .. } => unreachable!("operators are reduced first"),
        }
    }

    /// The call has `count` arguments so far.
    #[inline(never)]
    fn close_argument(&mut self, head: Head, count: u8, start: usize) -> Result<Option<usize>, Error> {
        let (name, arity) = match &head {
            Head::Apply(op) => (op.info().name, op.arity()),
            Head::Atomic(op, _) => (op.name(), 1 + op.arity()),
            Head::Construct(to) => (to.name(), 1),
            Head::UniformLoad(_) => ("uniform_load", 1),
            Head::Literal(_) | Head::Name(_) | Head::Builtin(_) | Head::Len(_) | Head::Load(_) => {
                unreachable!("these have no list of arguments")
            }
            _ => todo!(),
        };
        let has_comma = self.eat(",");
        let is_closed = self.eat(")");
        if !is_closed && count < MOST_ARGUMENTS_COUNTED {
            if !has_comma {
                return Err(self.expected("`,` or `)`"));
            }
            self.stacks.heads.push(head);
            return self.open(Pending::Arguments { count, in_brackets: false, start }).map(|()| None);
        }
        if usize::from(count) != arity {
            let noun = if arity == 1 { "argument" } else { "arguments" };
            let more = if is_closed { "" } else { " or more" };
            return Err(self.error_from(start, format!("`{name}` takes {arity} {noun}, not {count}{more}")));
        }
        Ok(Some(match arity {
            1 => self.finish::<1>(head, start),
            2 => self.finish::<2>(head, start),
            _ => self.finish::<3>(head, start),
        }))
    }

    #[inline(always)]
    fn open(&mut self, group: Pending) -> Result<(), Error> {
        self.stacks.pending.push(group);
        self.tally(|census| census.brackets(1))
    }

    #[inline(always)]
    fn open_call(&mut self, head: Head, in_brackets: bool, start: usize) -> Result<(), Error> {
        self.tally(|census| census.term(&head))?;
        self.stacks.heads.push(head);
        self.open(Pending::Arguments { count: 0, in_brackets, start })
    }

    /// Reads up to the next leaf, and gives its position. It and all that opens before it go on the stacks.
    #[inline(always)]
    fn operand(&mut self) -> Result<usize, Error> {
        loop {
            let start = self.position();
            let leaf = match self.peek(0) {
                Token::Literal => self.literal_term()?,
                Token::Operator(Op::Sub) if self.sees_literal() => self.literal_term()?,

                Token::Word if self.sees(1, "(") && self.sees(0, "len") => {
                    self.advance(2);
                    let array = self.name()?;
                    self.close_call()?;
                    Expr::leaf(Head::Len(array), self.origin_from(start))
                }
                Token::Word if self.sees(1, "(") || self.sees_bitcast() => {
                    let head = self.function()?;
                    let takes_element = matches!(head, Head::Atomic(..) | Head::UniformLoad(_));
                    self.open_call(head, takes_element, start)?;
                    continue;
                }
                Token::Word if !self.sees(1, "[") && self.shadowed.leaves(self.bytes(self.lexeme(0))) => {
                    Expr::Builtin(self.builtin()?, self.origin_from(start))
                }
                Token::Word | Token::Name => {
                    let name = self.name()?;
                    if self.eat("[") {
                        self.open_call(Head::Load(name), true, start)?;
                        continue;
                    }
                    if self.sees(0, ".") {
                        return Err(self.no_builtin(&name, start));
                    }
                    Expr::Name(name)
                }
                Token::Mark(b'(') => {
                    let is_run = |group: &mut Pending| matches!(*group, Pending::Parentheses { count, start: first } if first + count as usize == start);
                    let run = match self.stacks.pending.pop_if(is_run) {
                        Some(Pending::Parentheses { count, start }) => {
                            Pending::Parentheses { count: count + 1, start }
                        }
                        _ => Pending::Parentheses { count: 1, start },
                    };
                    self.open(run)?;
                    self.advance(1);
                    continue;
                }
                Token::Operator(op @ (Op::Sub | Op::Not)) => {
                    let op = if op == Op::Sub { Op::Neg } else { op };
                    self.tally(|census| census.term(&Head::Apply(op)))?;
                    self.stacks.pending.push(Pending::Prefix { op, start });
                    self.advance(1);
                    continue;
                }
                Token::DoubleMark(b':') => {
                    self.advance(1);
                    Expr::Builtin(self.builtin()?, self.origin_from(start))
                }
                Token::Label if self.sees(1, "(") => {
                    self.open(Pending::Label { length: self.word().len() as u32, start })?;
                    self.advance(2);
                    continue;
                }
                Token::Label => return self.labelled().map(|()| start),
                _ => return Err(self.expected("an expression")),
            };
            self.stacks.operands.push(leaf);
            if self.census.is_some() {
                self.count_leaf()?;
            }
            return Ok(start);
        }
    }

    #[inline(always)]
    fn literal_term(&mut self) -> Result<Expr, Error> {
        let first = self.lexeme(0);
        // Most literals are plain counts.
        if let Some(count) = plain_count(self.bytes(first)) {
            self.advance(1);
            return Ok(Expr::Count(count, self.origin_of(first)));
        }
        Ok(Expr::leaf(Head::Literal(self.literal()?), self.origin_from(first.start)))
    }

    #[inline(never)]
    fn count_leaf(&mut self) -> Result<(), Error> {
        let leaf = self.stacks.pop();
        self.stacks.operands.push(COUNTED);
        self.tally(|census| census.term(&leaf.head()))
    }

    fn labelled(&mut self) -> Result<(), Error> {
        let label = self.word();
        let expr = self.labels.get(label).cloned().ok_or_else(|| {
            let error = self
                .error_from(self.position(), format!("no expression before this has the label `{label}`"));
            error.with_help(format!("give one that label, as in `{label}(a + b)`"))
        })?;
        self.stacks.operands.push(expr);
        self.advance(1);
        Ok(())
    }

    /// Why `name` can't have an axis after it.
    #[cold]
    fn no_builtin(&self, name: &Ident, start: usize) -> Error {
        if Shadowed::ALL.hides(name.as_str()) {
            let help = format!("launch expressions have no built-in values; elsewhere, write `::{name}`");
            return self
                .error_from(start, format!("`{name}` is not the built-in value here"))
                .with_help(help);
        }
        Error::new(ErrorKind::Name, &name.origin, format!("unknown built-in value `{name}`"))
            .with_suggestion(name.as_str(), Builtin::all(0).map(|builtin| builtin.parts().0))
    }

    /// Reads a call as far as its first operand.
    #[inline(never)]
    fn function(&mut self) -> Result<Head, Error> {
        static FUNCTIONS: LazyLock<FxHashMap<&str, Head>> = LazyLock::new(|| {
            let conversions = DataType::ALL.iter().map(|&to| (to.name(), Head::convert(to)));
            Op::ALL.iter().map(|&op| (op.info().name, Head::Apply(op))).chain(conversions).collect()
        });
        let name = self.word();
        if self.sees_bitcast() {
            self.advance(2);
            let to = self.data_type()?;
            self.expect(">")?;
            self.expect("(")?;
            return Ok(Head::bitcast(to));
        }
        if let Some(head) = FUNCTIONS.get(name) {
            self.advance(2);
            return Ok(head.clone());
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
        let Some(index) = self.one_of(Builtin::all(0).iter().map(|builtin| builtin.parts().0)) else {
            return Err(self.expected("a built-in value"));
        };
        let mut axis = 0;
        if Builtin::all(0)[index].parts().1.is_some() {
            let named = self.eat(".").then(|| self.one_of(["x", "y", "z"].into_iter())).flatten();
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
