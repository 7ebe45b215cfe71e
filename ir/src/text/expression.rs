//! Parses expressions, with an explicit stack so that their depth is no danger.

use super::cursor::{Cursor, Shadowed};
use super::lexer::{Lexeme, Token, plain_count};
use super::pending::{IfPart, Pending, Stacks};
use crate::error::Error;
use crate::expr::{Expr, Head};
use crate::limits::{MAX_OPERANDS, MAX_RANK, too_many};
use crate::op::{Builtin, COMPARISON, Op, Syntax};

/// The names of a vector's parts.
pub(super) const PARTS: [&str; 4] = ["x", "y", "z", "w"];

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
                if infix.is_none() && self.sees(0, ".") {
                    self.take_part(start)?;
                    continue;
                }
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
        if self.stacks.is_between_angles && self.sees_closing_angle() {
            return None;
        }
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

    /// The same for any number of operands.
    #[inline(never)]
    fn finish_list(&mut self, head: Head, count: u8, start: usize) -> usize {
        let origin = self.origin_of(Lexeme { start, ..self.previous });
        let operands = self.stacks.operands.drain(self.stacks.operands.len() - usize::from(count)..);
        let term = self.census.is_none().then(|| Expr::new(head, operands, origin));
        self.stacks.operands.push(term.unwrap_or(COUNTED));
        start
    }

    /// `.x`, after the last operand.
    #[inline(never)]
    fn take_part(&mut self, start: usize) -> Result<(), Error> {
        if let Some(Expr::Name(name)) = self.stacks.operands.last()
            && self.shadowed == Shadowed::ALL
            && self.shadowed.hides(name.as_str())
        {
            let error = self.error_from(start, format!("`{name}` is not the built-in value here"));
            return Err(error.with_help(format!(
                "launch expressions have no built-in values; elsewhere, write `::{name}`"
            )));
        }
        let head = Head::Part(self.part()?);
        self.tally(|census| census.term(&head))?;
        self.finish::<1>(head, start);
        Ok(())
    }

    /// A `.` and the name of a part.
    pub fn part(&mut self) -> Result<u8, Error> {
        self.advance(1);
        let part = self.one_of(PARTS.into_iter());
        part.map(|part| part as u8).ok_or_else(|| self.expected("a part: `.x`, `.y`, `.z` or `.w`"))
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
            Pending::Arguments { count, start } => {
                let head = self.stacks.heads.pop().expect("a call waits with its head");
                self.close_argument(head, count + 1, start)
            }
            Pending::Index { count, in_brackets, start } => {
                if in_brackets {
                    self.expect("]")?;
                }
                match self.stacks.heads.pop().expect("an index waits with its head") {
                    head @ Head::Load(_) if count == 0 && !self.sees(0, "[") => {
                        Ok(Some(self.finish::<1>(head, start)))
                    }
                    head => self.close_index(head, count + 1, in_brackets, start),
                }
            }
            Pending::If { awaits, start } => self.close_if(awaits, start),
            Pending::Prefix { .. } | Pending::Infix { .. } => unreachable!("operators are reduced first"),
        }
    }

    /// The array has `count` indices so far.
    #[inline(never)]
    fn close_index(
        &mut self,
        head: Head,
        count: u8,
        was_in_brackets: bool,
        start: usize,
    ) -> Result<Option<usize>, Error> {
        let in_brackets = was_in_brackets && self.eat("[");
        if in_brackets || was_in_brackets && matches!(head, Head::LoadRun(..)) {
            if usize::from(count) == MAX_RANK {
                return Err(too_many(&self.origin_from(start), "dimensions", MAX_RANK));
            }
            if !in_brackets {
                self.expect(",").map_err(|error| {
                    error.with_help("the last index is an argument, as in `load4(t[y], x)`")
                })?;
            }
            self.stacks.heads.push(head);
            return self.open(Pending::Index { count, in_brackets, start }).map(|()| None);
        }
        if count > 1 {
            self.tally(|census| census.term(&Head::Indices))?;
            self.finish_list(Head::Indices, count, start);
        }
        match head {
            Head::Load(_) => Ok(Some(self.finish::<1>(head, start))),
            Head::LoadRun(..) => self.close_call().map(|()| Some(self.finish::<1>(head, start))),
            _ => self.close_argument(head, 1, start),
        }
    }

    #[inline(never)]
    fn close_if(&mut self, finished: IfPart, mut start: usize) -> Result<Option<usize>, Error> {
        let one_value = |error: Error| {
            error.with_help("each arm of an `if` that gives a value is one expression, with no `;`")
        };
        let awaits = match finished {
            IfPart::Condition => self.expect("{").map(|()| IfPart::Then)?,
            IfPart::Then => {
                self.expect("}").map_err(one_value)?;
                if !self.eat("else") {
                    return Err(self.error_from(start, "an `if` that gives a value needs an `else`"));
                }
                if self.sees(0, "if") { IfPart::ElseIf } else { self.expect("{").map(|()| IfPart::Else)? }
            }
            IfPart::Else | IfPart::ElseIf => {
                self.expect("}").map_err(one_value)?;
                self.finish::<3>(Head::If, start);
                while let Some(&Pending::If { awaits: IfPart::ElseIf, start: outer }) =
                    self.stacks.pending.last()
                {
                    self.stacks.pending.pop();
                    self.tally(|census| census.brackets(-1))?;
                    start = self.finish::<3>(Head::If, outer);
                }
                return Ok(Some(start));
            }
        };
        self.open(Pending::If { awaits, start }).map(|()| None)
    }

    /// The call has `count` arguments so far.
    #[inline(never)]
    fn close_argument(&mut self, head: Head, count: u8, start: usize) -> Result<Option<usize>, Error> {
        let has_comma = self.eat(",");
        let is_closed = self.eat(")");
        if !is_closed && count < MOST_ARGUMENTS_COUNTED {
            if !has_comma {
                return Err(self.expected("`,` or `)`"));
            }
            self.stacks.heads.push(head);
            return self.open(Pending::Arguments { count, start }).map(|()| None);
        }
        let (name, arity) = match &head {
            Head::Apply(op) => (op.info().name, op.arity()),
            Head::Atomic(op, _) => (op.name(), 1 + op.arity()),
            Head::Construct(to) if to.is_packed() => (to.name(), 1),
            Head::Reinterpret(_) => ("bitcast", 1),
            Head::UniformLoad(_) => ("uniform_load", 1),
            Head::Tile(op) => (op.name(), op.arity()),
            // The verifier counts these, since a built program may have them wrong too.
            Head::Construct(_) | Head::Call(..) | Head::LoadTile(..)
                if usize::from(count) <= MAX_OPERANDS =>
            {
                return Ok(Some(self.finish_list(head, count, start)));
            }
            Head::Construct(_) | Head::Call(..) | Head::LoadTile(..) => {
                return Err(too_many(&self.origin_from(start), "arguments of one call", MAX_OPERANDS));
            }
            Head::Literal(_)
            | Head::Name(_)
            | Head::Builtin(_)
            | Head::Len(_)
            | Head::Load(_)
            | Head::LoadRun(..)
            | Head::Part(_)
            | Head::If
            | Head::Indices => {
                unreachable!("these have no list of arguments")
            }
        };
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
        let is_index = in_brackets || matches!(head, Head::LoadRun(..));
        self.stacks.heads.push(head);
        self.open(if is_index {
            Pending::Index { count: 0, in_brackets, start }
        } else {
            Pending::Arguments { count: 0, start }
        })
    }

    /// Reads a call as far as its first operand, or gives all of one that has none.
    #[inline(never)]
    fn begin_call(&mut self, may_be_defined: bool, start: usize) -> Result<Option<Expr>, Error> {
        let defined = if may_be_defined && self.context.is_some() { self.defined_callee()? } else { None };
        let (head, in_brackets) = defined.map_or_else(|| self.builtin_callee(), |head| Ok((head, false)))?;
        match head {
            Head::Len(_) => self.close_call()?,
            Head::Call(..) | Head::Construct(_) if self.eat(")") => {}
            _ => return self.open_call(head, in_brackets, start).map(|()| None),
        }
        Ok(Some(Expr::leaf(head, self.origin_from(start))))
    }

    /// Reads up to the next leaf, and gives its position. It and all that opens before it go on the stacks.
    #[inline(always)]
    fn operand(&mut self) -> Result<usize, Error> {
        loop {
            let start = self.position();
            let leaf = match self.peek(0) {
                Token::Literal => self.literal_term()?,
                Token::Operator(Op::Sub) if self.sees_literal() => self.literal_term()?,

                Token::Word | Token::Name if self.sees_call() => match self.begin_call(true, start)? {
                    Some(whole) => whole,
                    None => continue,
                },
                Token::Word if !self.sees(1, "[") && self.shadowed.leaves(self.bytes(self.lexeme(0))) => {
                    Expr::Builtin(self.builtin()?, self.origin_from(start))
                }
                Token::Word | Token::Name => {
                    let name = self.name()?;
                    if self.eat("[") {
                        self.check_variable(&name, "not an array")?;
                        self.open_call(Head::Load(name), true, start)?;
                        continue;
                    }
                    self.named_value(name)?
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
                    if self.peek(0) != Token::Word
                        || !(self.sees(1, "(") || self.sees_bitcast() || self.sees_tile_call())
                    {
                        Expr::Builtin(self.builtin()?, self.origin_from(start))
                    } else if let Some(whole) = self.begin_call(false, start)? {
                        whole
                    } else {
                        continue;
                    }
                }
                Token::Reserved if self.sees(0, "if") => {
                    self.tally(|census| census.term(&Head::If))?;
                    self.open(Pending::If { awaits: IfPart::Condition, start })?;
                    self.advance(1);
                    continue;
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
