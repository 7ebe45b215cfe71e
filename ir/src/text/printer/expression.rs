//! Prints expressions, with an explicit stack so that their depth is no danger.

use std::fmt::{self, Write};

use super::{Printer, backticked, quoted};
use crate::expr::{Expr, Head};
use crate::op::{COMPARISON, Op, Syntax};
use crate::text::cursor::Shadowed;
use crate::text::expression::PARTS;

const PREFIX: u8 = 10;
const LEAF: u8 = 11;

pub(super) enum Piece<'a> {
    Text(&'static str),
    /// An expression, in parentheses if it binds less tightly than this.
    Expr(&'a Expr, u8),
}

fn precedence(head: &Head) -> u8 {
    match head {
        Head::Apply(op) => match op.info().syntax {
            Syntax::Infix(precedence) => precedence,
            Syntax::Prefix => PREFIX,
            Syntax::Call => LEAF,
        },
        Head::Literal(_) => PREFIX,
        Head::Name(_) | Head::Builtin(_) | Head::Len(_) | Head::Construct(_) | Head::Reinterpret(_) => LEAF,
        Head::Load(_) | Head::LoadRun(..) | Head::UniformLoad(_) | Head::Atomic(..) => LEAF,
        Head::Part(_) | Head::Call(..) | Head::Indices | Head::Tile(_) | Head::LoadTile(..) => LEAF,
        Head::If => 0,
    }
}

/// The indices that stand in an index's place, outermost first.
pub(super) fn indices(index: &Expr) -> &[Expr] {
    let is_several = !index.operands().is_empty() && *index.head() == Head::Indices;
    if is_several { index.operands() } else { std::slice::from_ref(index) }
}

pub(super) fn bracketed(indices: &[Expr]) -> impl Iterator<Item = Piece<'_>> {
    indices.iter().flat_map(|index| [Piece::Text("["), Piece::Expr(index, 0), Piece::Text("]")])
}

/// `[y], x`, as `load4` and `store4` take their indices.
pub(super) fn run_indices(index: &Expr) -> impl Iterator<Item = Piece<'_>> {
    let (outer, last) = indices(index).split_at(indices(index).len() - 1);
    bracketed(outer).chain(after_commas(last))
}

pub(super) fn after_commas(operands: &[Expr]) -> impl Iterator<Item = Piece<'_>> {
    operands.iter().flat_map(|operand| [Piece::Text(", "), Piece::Expr(operand, 0)])
}

/// No vector has a part past the fourth.
pub(super) fn part_name(part: u8) -> &'static str {
    PARTS.get(usize::from(part)).unwrap_or(&"?")
}

impl<W: Write> Printer<W> {
    pub(super) fn expr(&mut self, root: &Expr) -> fmt::Result {
        self.pieces([Piece::Expr(root, 0)])
    }

    pub(super) fn pieces<'a>(&mut self, pieces: impl IntoIterator<Item = Piece<'a>>) -> fmt::Result {
        let mut pending = Vec::from_iter(pieces);
        pending.reverse();
        while let Some(piece) = pending.pop() {
            match piece {
                Piece::Text(text) => self.out.write_str(text)?,
                Piece::Expr(expr, least) => {
                    let (first, repeat) = (pending.len(), self.repeats.find(expr));
                    if let Some(address) = repeat {
                        let next = self.labels.len() + 1;
                        let label = *self.labels.entry(address).or_insert(next);
                        write!(self.out, "#{label}")?;
                        if label != next {
                            continue;
                        }
                    }
                    let needs_parentheses = repeat.is_some() || precedence(&expr.head()) < least;
                    self.out.write_str(if needs_parentheses { "(" } else { "" })?;
                    self.open(expr, &mut pending)?;
                    pending.extend(needs_parentheses.then_some(Piece::Text(")")));
                    pending[first..].reverse();
                }
            }
        }
        Ok(())
    }

    /// Prints what comes before the first operand, and lists the rest in order.
    fn open<'a>(&mut self, expr: &'a Expr, rest: &mut Vec<Piece<'a>>) -> fmt::Result {
        let (out, names, operands) = (&mut self.out, &self.names, expr.operands());
        let mut arguments = after_commas(operands).skip(1);
        match &*expr.head() {
            Head::Literal(literal) => return write!(out, "{literal}"),
            Head::Name(name) if Shadowed::ALL.hides(name.as_str()) || name.as_str() == "load_tile" => {
                return backticked(out, name.as_str());
            }
            Head::Name(name) => return write!(out, "{}", quoted(name)),
            Head::Builtin(builtin) if self.shadowed.hides(builtin.parts().0) => {
                return write!(out, "::{builtin}");
            }
            Head::Builtin(builtin) => return write!(out, "{builtin}"),
            Head::Len(array) => return write!(out, "len({})", quoted(array)),
            Head::Load(array) => {
                rest.extend(bracketed(indices(&operands[0])));
                return write!(out, "{}", quoted(array));
            }
            Head::LoadRun(array, lanes) => {
                rest.extend(run_indices(&operands[0]).chain([Piece::Text(")")]));
                return write!(out, "load{lanes}({}", quoted(array));
            }
            head @ (Head::UniformLoad(array) | Head::Atomic(_, array)) => {
                let name = if let Head::Atomic(op, _) = head { op.name() } else { "uniform_load" };
                rest.extend(bracketed(indices(&operands[0])));
                arguments.next();
                write!(out, "{name}({}", quoted(array))?;
            }
            Head::LoadTile(array, [rows, columns]) => {
                rest.extend(after_commas(operands).chain([Piece::Text(")")]));
                return write!(out, "load_tile<{rows}, {columns}>({}", quoted(array));
            }
            Head::Tile(op) => write!(out, "{}(", op.name())?,
            Head::Part(part) => {
                rest.extend([
                    Piece::Expr(&operands[0], LEAF),
                    Piece::Text("."),
                    Piece::Text(part_name(*part)),
                ]);
                return Ok(());
            }
            Head::If => {
                let is_chain = *operands[2].head() == Head::If && self.repeats.find(&operands[2]).is_none();
                let [open, close] = if is_chain { [" } else ", ""] } else { [" } else { ", " }"] };
                rest.extend([Piece::Expr(&operands[0], 1), Piece::Text(" { "), Piece::Expr(&operands[1], 0)]);
                rest.extend([Piece::Text(open), Piece::Expr(&operands[2], 0), Piece::Text(close)]);
                return out.write_str("if ");
            }
            // Anywhere but in an index's place, it is invalid.
            Head::Indices => out.write_str("(")?,
            Head::Call(function, types) => {
                write!(out, "{}", names.function(function))?;
                for (position, &ty) in types.iter().enumerate() {
                    write!(out, "{}{}", if position == 0 { "<" } else { ", " }, names.ty(ty))?;
                }
                out.write_str(if types.is_empty() { "(" } else { ">(" })?;
            }
            Head::Construct(to) => write!(out, "{}(", names.ty(*to))?,
            Head::Reinterpret(to) => write!(out, "bitcast<{}>(", names.ty(*to))?,
            Head::Apply(Op::Bitcast(to)) => write!(out, "bitcast<{to}>(")?,
            Head::Apply(op) => match op.info().syntax {
                Syntax::Call => write!(out, "{}(", op.info().name)?,
                Syntax::Prefix => {
                    // A `-` that touched a literal would become part of it.
                    rest.push(Piece::Expr(&operands[0], if *op == Op::Neg { LEAF } else { PREFIX }));
                    return out.write_str(op.info().name);
                }
                Syntax::Infix(level) => {
                    rest.push(Piece::Expr(&operands[0], level + u8::from(level == COMPARISON)));
                    rest.extend([" ", op.info().name, " "].map(Piece::Text));
                    let is_like_type = matches!(&operands[1], Expr::Name(name) if *op == Op::Lt && names.may_be_type_argument(name.as_str()));
                    rest.push(Piece::Expr(&operands[1], if is_like_type { LEAF + 1 } else { level + 1 }));
                    return Ok(());
                }
            },
        }
        rest.extend(arguments.chain([Piece::Text(")")]));
        Ok(())
    }
}
