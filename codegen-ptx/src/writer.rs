//! Registers, operands, and lines of PTX.

use twinlane_ir::internal::{Type, TypeKind};
use twinlane_lower::{push_decimal, push_hexadecimal};

use crate::text::Text;

/// Registers are untyped, so there is one class for each width.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Class {
    Predicate,
    Half,
    Word,
    Double,
}

impl Class {
    const ALL: [Self; 4] = [Self::Predicate, Self::Half, Self::Word, Self::Double];

    pub fn of(ty: Type) -> Self {
        match ty.width() {
            ..=1 => Self::Predicate,
            2..=16 => Self::Half,
            17..=32 => Self::Word,
            33.. => Self::Double,
        }
    }

    /// What its registers' names have after the `%`.
    fn letter(self) -> u8 {
        b"phrd"[self as usize]
    }

    /// The type suffix for an instruction that only moves or combines bits.
    pub fn bits(self) -> &'static str {
        [".pred", ".b16", ".b32", ".b64"][self as usize]
    }
}

/// The type suffix for an instruction that cares what the bits mean.
pub(crate) fn typed(ty: Type) -> &'static str {
    let doublings_of = |narrowest: u32| (ty.width() / narrowest).ilog2() as usize;
    match ty.kind() {
        TypeKind::Bool => ".pred",
        TypeKind::Unsigned => [".u8", ".u16", ".u32", ".u64"][doublings_of(8)],
        TypeKind::Signed => [".s8", ".s16", ".s32", ".s64"][doublings_of(8)],
        TypeKind::Float if ty == Type::BF16 => ".bf16",
        TypeKind::Float => [".f16", ".f32", ".f64"][doublings_of(16)],
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Register(Class, u32);

#[derive(Clone, Copy)]
#[repr(u8)]
pub(crate) enum Operand<'a> {
    Register(Register),
    Immediate(Type, u64),
    /// A register and a number of bytes after it.
    Address(Register, u32),
    Vector(&'a [Register]),
    Label(u32),
    /// A special register or a variable.
    Text(&'a str),
    /// The address of the parameter of this name.
    Parameter(&'a str),
}

impl Operand<'_> {
    pub fn u32(number: u32) -> Self {
        Self::Immediate(Type::U32, number.into())
    }
}

impl From<Register> for Operand<'_> {
    fn from(register: Register) -> Self {
        Self::Register(register)
    }
}

/// A predicate, and the value that it must have for an instruction to run.
#[derive(Clone, Copy)]
pub(crate) struct Guard(pub Register, pub bool);

#[derive(Default)]
pub(crate) struct Registers([u32; 4]);

impl Registers {
    pub fn fresh(&mut self, class: Class) -> Register {
        self.0[class as usize] += 1;
        Register(class, self.0[class as usize] - 1)
    }

    pub fn declare(&self, out: &mut String) {
        for (class, count) in Class::ALL.into_iter().zip(self.0).filter(|(_, count)| *count > 0) {
            out.push_str("    .reg ");
            out.push_str(class.bits());
            out.push_str(" %");
            out.push(class.letter().into());
            out.push('<');
            push_decimal(out, count.into());
            out.push_str(">;\n");
        }
    }
}

pub(crate) struct Writer(pub Text);

impl Writer {
    pub fn with_capacity(bytes: usize) -> Self {
        Self(Text(Vec::with_capacity(bytes)))
    }

    /// One instruction; its opcode is the parts joined.
    #[inline(always)]
    pub fn line(&mut self, guard: Option<Guard>, opcode: &[&str], operands: &[Operand<'_>]) {
        self.start(guard, opcode);
        self.finish(operands);
    }

    /// An instruction with no guard, whose first operand is `result`.
    #[inline(always)]
    pub fn definition(&mut self, result: Register, opcode: &[&str], sources: &[Operand<'_>]) {
        self.start(None, opcode);
        self.finish_definition(result, sources);
    }

    /// Inlined, the parts that are literals take a move each.
    #[inline(always)]
    fn start(&mut self, guard: Option<Guard>, opcode: &[&str]) {
        self.0.push("    ");
        if let Some(guard) = guard {
            self.guard(guard);
        }
        for part in opcode {
            self.0.push(part);
        }
    }

    fn guard(&mut self, Guard(predicate, when): Guard) {
        self.0.push(if when { "@" } else { "@!" });
        self.register(predicate);
        self.0.push(" ");
    }

    fn finish_definition(&mut self, Register(class, number): Register, sources: &[Operand<'_>]) {
        self.0.numbered([b' ', b'%', class.letter()], number.into());
        self.rest(sources);
    }

    fn finish(&mut self, operands: &[Operand<'_>]) {
        if let Some(first) = operands.first() {
            self.0.push(" ");
            self.operand(first);
        }
        self.rest(operands.get(1..).unwrap_or_default());
    }

    #[inline(always)]
    fn rest(&mut self, operands: &[Operand<'_>]) {
        for operand in operands {
            match *operand {
                Operand::Register(Register(class, number)) => {
                    self.0.numbered([b',', b' ', b'%', class.letter()], number.into())
                }
                Operand::Immediate(Type::U32, number) => self.0.numbered(*b", ", number),
                _ => {
                    self.0.push(", ");
                    self.operand(operand);
                }
            }
        }
        self.0.push(";\n");
    }

    pub fn label(&mut self, label: u32) {
        self.operand(&Operand::Label(label));
        self.0.push(":\n");
    }

    #[inline(always)]
    fn register(&mut self, Register(class, number): Register) {
        self.0.numbered([b'%', class.letter()], number.into());
    }

    fn operand(&mut self, operand: &Operand<'_>) {
        match *operand {
            Operand::Register(register) => self.register(register),
            Operand::Immediate(ty, bits) if ty.is_float() => {
                let mut text = String::from(match ty {
                    Type::F16 => "0x",
                    Type::F32 => "0f",
                    _ => "0d",
                });
                push_hexadecimal(&mut text, bits, ty.width() / 4);
                self.0.push(&text);
            }
            Operand::Immediate(ty, bits) => match ty.to_i128(bits) {
                number @ ..0 => self.0.numbered(*b"-", number.unsigned_abs() as u64),
                _ => self.0.numbered([], bits),
            },
            Operand::Address(Register(class, number), offset) => {
                self.0.numbered([b'[', b'%', class.letter()], number.into());
                if offset > 0 {
                    self.0.numbered(*b"+", offset.into());
                }
                self.0.push("]");
            }
            Operand::Vector(registers) => {
                for (position, &register) in registers.iter().enumerate() {
                    self.0.push(if position == 0 { "{" } else { ", " });
                    self.register(register);
                }
                self.0.push("}");
            }
            Operand::Label(label) => self.0.numbered(*b"$L", label.into()),
            Operand::Text(text) => self.0.push(text),
            Operand::Parameter(name) => {
                self.0.push("[");
                self.0.push(name);
                self.0.push("]");
            }
        }
    }
}
