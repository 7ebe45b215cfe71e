//! An instruction's operands, checked against its signature.

use super::lexer::Literal;
use super::scopes::Symbol;
use super::state::{Jump, Parser};
use crate::bits::low_bits;
use crate::error::{Result, fail};
use crate::isa::{Class, Collective, Form, Level, Matrix, Mode, Op, Type};
use crate::kernel::{Instruction, Operand, Special};
use crate::layout::{Space, WINDOW};

/// The bits of a literal that stands where a `ty` is due.
pub(super) fn immediate(literal: Literal, ty: Type) -> Result<u64> {
    Ok(match (literal, ty.class, ty.bits) {
        (Literal::Integer(value), Class::Predicate, _) => (value != 0).into(),
        (Literal::Integer(value), ..) if !ty.is_float() => value & low_bits(ty.width()),
        (Literal::Single(bits), Class::Float | Class::Bits, 32) => bits.into(),
        (Literal::Double(value), Class::Float, 32) => (value as f32).to_bits().into(),
        (Literal::Double(value), Class::Float | Class::Bits, 64) => value.to_bits(),
        _ => fail!(Operand, "this kind of constant cannot stand for a {ty}"),
    })
}

/// The type that a letter of a signature asks for, and whether a wider register will do.
fn wanted(letter: u8, mode: &Mode) -> (Type, bool) {
    let ty = match letter {
        b's' | b'S' => mode.source,
        b'w' => Type { bits: mode.ty.bits * 2, ..mode.ty },
        b'b' => Type::B32,
        b'u' => Type::U32,
        b'p' | b'q' => Type::PRED,
        _ => mode.ty,
    };
    (ty, matches!(letter, b'T' | b'S' | b'v'))
}

impl<'s> Parser<'s> {
    pub(super) fn form(&mut self, opcode: &'s str) -> Result<Form> {
        Ok(match self.forms.get(opcode) {
            Some(&form) => form,
            None => *self.forms.entry(opcode).or_insert(Form::decode(opcode, self.level)?),
        })
    }

    /// What follows an opcode, to the semicolon.
    pub(super) fn instruction(&mut self, opcode: &'s str, guard: Option<Operand>) -> Result<()> {
        let line = self.lexer.line;
        let mut form = self.form(opcode)?;
        if matches!(form.op, Op::Call) {
            return self.call(form, guard);
        }
        let (results, sources) = form.signature();
        let first = self.body.kernel.operands.len();
        let (mut counts, mut is_first) = ([0; 2], true);
        for (side, letters) in [results, sources].into_iter().enumerate() {
            let start = self.body.kernel.operands.len();
            for letter in letters.bytes() {
                if !std::mem::take(&mut is_first) && !matches!(letter, b'c' | b'q') && !self.lexer.eat(",") {
                    fail!(
                        Operand,
                        "`{opcode}` needs a comma and another operand before `{}`",
                        self.lexer.next
                    );
                }
                self.operand(letter, side == 0, opcode, &mut form)?;
            }
            counts[side] = (self.body.kernel.operands.len() - start) as u8;
        }
        if self.lexer.next == "," {
            fail!(Operand, "`{opcode}` has too many operands");
        }
        self.lexer.expect(";")?;
        if matches!(form.op, Op::Return) {
            return self.leave(form, guard);
        }
        if let Some(place) = self.body.accessed.take() {
            let registers = self.body.kernel.operands.split_off(first);
            return self.access_parameter(form, place, &registers, guard);
        }
        if let Some(fused) = self.body.fuse(opcode, form) {
            (form, counts[1]) = (fused, 3);
        }
        let (kernel, [results, sources]) = (&mut self.body.kernel, counts);
        kernel.operands.extend(guard);
        kernel.reads_non_coherently |= form.mode.non_coherent;
        kernel.copies_asynchronously |= matches!(form.op, Op::Copy(_));
        let (first, guarded) = (first as u32, guard.is_some());
        kernel.instructions.push(Instruction { form, line, first, results, sources, guarded });
        self.body.note_writes(opcode);
        Ok(())
    }

    /// Takes the operand for one letter of a signature.
    fn operand(&mut self, letter: u8, is_result: bool, opcode: &str, form: &mut Form) -> Result<()> {
        let mode = form.mode;
        let (ty, wider) = wanted(letter, &mode);
        let braced = self.lexer.next == "{";
        let may_discard = opcode.starts_with("setp.") || opcode.starts_with("atom.");
        let operand = match letter {
            b'a' => return self.address(mode.space),
            b'h' => return self.address(Space::Shared),
            b'z' => return self.copy_sizes(opcode),
            b'A' | b'B' | b'C' | b'M' => return self.fragments(letter, is_result, opcode, form),
            b'v' if braced || mode.vector > 1 => {
                if self.vector(ty, wider, is_result)? != mode.vector {
                    fail!(Operand, "`{opcode}` moves {} elements", mode.vector);
                }
                return Ok(());
            }
            _ if braced && opcode.starts_with("mov.b") && matches!(form.op, Op::Compute(_)) => {
                form.op = if is_result { Op::Unpack } else { Op::Pack };
                return self.parts(ty, is_result);
            }
            // No declaration has the number 0.
            b'c' => Operand::Register { slot: self.number((0, 0)), bits: 1 },
            b'q' if !self.lexer.eat("|") => Operand::Sink,
            b'n' => self.predicate()?,
            b'l' => self.jump()?,
            b'k' | b'i' => match (self.lexer.integer()?, if letter == b'k' { 15 } else { 255 }) {
                (value, most) if value <= most => Operand::Immediate(value),
                (_, most) => fail!(Operand, "`{opcode}` needs a constant from 0 to {most}"),
            },
            b'S' if mode.ty.is_float() => self.value(ty, wider)?,
            b'm' | b'S' if self.lexer.at_name() => self.named_source(ty, wider, mode.space)?,
            _ if is_result && may_discard && self.lexer.eat("_") => Operand::Sink,
            _ if is_result => self.register(ty, wider)?,
            _ => self.value(ty, wider)?,
        };
        self.body.kernel.operands.push(operand);
        Ok(())
    }

    /// The registers that hold a lane's part of a matrix.
    fn fragments(&mut self, letter: u8, is_result: bool, opcode: &str, form: &Form) -> Result<()> {
        let count = match form.op {
            Op::Collective(Collective::Matrix(Matrix::Multiply(shape))) => {
                shape.registers(form.mode.factors[0])[usize::from(letter - b'A')]
            }
            _ => form.mode.vector,
        };
        if self.vector(if letter == b'C' { form.mode.ty } else { Type::B32 }, false, is_result)? != count {
            fail!(Operand, "`{opcode}` needs {count} registers here");
        }
        Ok(())
    }

    /// Gives a copy two operands: its size, and how much of that it reads or whether it reads nothing.
    fn copy_sizes(&mut self, opcode: &str) -> Result<()> {
        let size = self.lexer.integer()?;
        if size != 16 && (opcode.contains(".cg") || !matches!(size, 4 | 8)) {
            fail!(Operand, "`{opcode}` cannot copy {size} bytes");
        }
        let read = if !self.lexer.eat(",") {
            Operand::Immediate(size)
        } else if self.lexer.next == "!"
            || matches!(self.scopes.find(self.lexer.next), Some((_, Symbol::Register { ty: Type::PRED, .. })))
        {
            self.level.require(opcode, Level::new(80, 7, 5))?;
            self.predicate()?
        } else {
            self.value(Type::U32, false)?
        };
        self.body.kernel.operands.extend([Operand::Immediate(size), read]);
        Ok(())
    }

    /// Numbers the registers in the order of their first use, so that unused ones cost nothing.
    pub(super) fn number(&mut self, register: (u32, u32)) -> u32 {
        let next = self.body.registers.len() as u32;
        *self.body.registers.entry(register).or_insert(next)
    }

    fn register(&mut self, wanted: Type, wider: bool) -> Result<Operand> {
        let is_name = self.lexer.at_name();
        let name = self.lexer.take();
        let symbol = self.scopes.symbol(name);
        match symbol {
            Ok(Symbol::Register { ty, id, index }) if wanted.accepts(ty, wider) => {
                Ok(Operand::Register { slot: self.number((id, index)), bits: ty.bits })
            }
            Ok(Symbol::Register { ty, .. }) => fail!(Operand, "`{name}` is a {ty}, where a {wanted} is due"),
            Err(error) if is_name && Special::named(name).is_none() => Err(error),
            _ => fail!(Operand, "expected a {wanted} register, found `{name}`"),
        }
    }

    /// A register or a constant.
    fn value(&mut self, ty: Type, wider: bool) -> Result<Operand> {
        if ty == Type::PRED && self.lexer.next == "!" {
            self.predicate()
        } else if self.lexer.at_name() && self.lexer.next != "WARP_SZ" {
            self.register(ty, wider)
        } else {
            immediate(self.lexer.literal()?, ty).map(Operand::Immediate)
        }
    }

    /// A predicate that may be negated.
    pub(super) fn predicate(&mut self) -> Result<Operand> {
        if !self.lexer.eat("!") {
            return self.value(Type::PRED, false);
        }
        Ok(match self.register(Type::PRED, false)? {
            Operand::Register { slot, .. } => Operand::Not { slot },
            other => other,
        })
    }

    /// The source of `mov`, `cvt` or `cvta`, which may also be a special register or a variable.
    fn named_source(&mut self, ty: Type, wider: bool, space: Space) -> Result<Operand> {
        let name = self.lexer.next;
        if let Some(special) = Special::named(name) {
            self.lexer.take();
            // The registers with an axis once had 16 bits, and may still be read so.
            if !ty.accepts(Type::U32, wider || name.contains('.')) {
                fail!(Operand, "`{name}` is a .u32, where a {ty} is due");
            }
            return Ok(Operand::Special(special));
        }
        let Some((home, address)) = self.variable_address()? else { return self.value(ty, wider) };
        let least_bits = if home == Space::Global { 64 } else { 32 };
        if wider || ty.is_float() || ty.bits < least_bits || (space != Space::Generic && space != home) {
            fail!(Operand, "the address of the {home:?} variable `{name}` does not suit this instruction");
        }
        Ok(address)
    }

    /// If a variable comes next, takes it and any offset, and gives its space and the address there.
    fn variable_address(&mut self) -> Result<Option<(Space, Operand)>> {
        Ok(match self.scopes.find(self.lexer.next) {
            Some((_, Symbol::Global(index))) => {
                self.lexer.take();
                Some((Space::Global, Operand::Global { index, offset: self.offset()? }))
            }
            Some((_, Symbol::Variable(index))) => {
                self.lexer.take();
                Some((
                    self.variables[index as usize].space,
                    Operand::Variable { index, offset: self.offset()? },
                ))
            }
            _ => None,
        })
    }

    fn offset(&mut self) -> Result<u64> {
        let offset = if self.lexer.eat("+") { self.lexer.integer()? } else { 0 };
        if i32::try_from(offset as i64).is_err() {
            fail!(Operand, "an address offset must fit in 32 signed bits");
        }
        Ok(offset)
    }

    fn address(&mut self, space: Space) -> Result<()> {
        self.lexer.expect("[")?;
        let name = self.lexer.next;
        if let (Space::Param, Some((_, Symbol::Parameter(parameter)))) = (space, self.scopes.find(name)) {
            self.lexer.take();
            self.body.accessed = Some((parameter, self.offset()?));
            return self.lexer.expect("]");
        }
        let (base, offset) = match self.variable_address()? {
            Some((home, base)) if home == space || (space, home) == (Space::Generic, Space::Global) => {
                (base, 0)
            }
            Some((Space::Shared | Space::Local, base)) if space == Space::Generic => (base, WINDOW),
            Some((home, _)) => fail!(Operand, "`{name}` is in {home:?} memory, not {space:?}"),
            None => {
                let narrow =
                    matches!(self.scopes.find(name), Some((_, Symbol::Register { ty, .. })) if ty.bits == 32);
                let ty = if narrow && Space::SMALL.contains(&space) { Type::U32 } else { Type::U64 };
                (self.register(ty, false)?, self.offset()?)
            }
        };
        self.body.kernel.operands.extend([base, Operand::Immediate(offset)]);
        self.lexer.expect("]")
    }

    /// Takes up to four elements in braces, and gives their number.
    fn vector(&mut self, ty: Type, wider: bool, is_result: bool) -> Result<u8> {
        if !self.lexer.eat("{") {
            fail!(Operand, "expected a vector in braces");
        }
        let mut width = None;
        for count in 1..=4 {
            let element = match is_result {
                true if self.lexer.eat("_") => Operand::Sink,
                true => self.register(ty, wider)?,
                false => self.value(ty, wider)?,
            };
            if let Operand::Register { bits, .. } = element
                && *width.get_or_insert(bits) != bits
            {
                fail!(Operand, "the registers of a vector must have one width");
            }
            self.body.kernel.operands.push(element);
            if !self.lexer.eat(",") {
                return self.lexer.expect("}").map(|()| count);
            }
        }
        fail!(Operand, "a vector has at most four elements")
    }

    /// The halves or quarters of a `whole` that `mov` packs or unpacks.
    fn parts(&mut self, whole: Type, is_result: bool) -> Result<()> {
        let mut ahead = self.lexer.clone();
        let tokens = std::iter::repeat_with(|| ahead.take()).take_while(|token| !matches!(*token, "}" | ""));
        let count = tokens.filter(|token| *token == ",").take(4).count() as u8 + 1;
        if !matches!(count, 2 | 4) || whole.bits / count < 8 {
            fail!(Operand, "a {whole} does not split into {count} parts");
        }
        self.vector(Type { bits: whole.bits / count, ..whole }, false, is_result).map(drop)
    }

    fn jump(&mut self) -> Result<Operand> {
        let label = self.lexer.identifier()?;
        let operand = self.body.kernel.operands.len();
        self.body.jumps.push(Jump { label, scope: self.scopes.current(), operand, line: self.lexer.line });
        Ok(Operand::Sink)
    }
}
