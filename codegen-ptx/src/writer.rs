//! Registers, operands, and lines of PTX.

use twinlane_ir::internal::Scalar;
use twinlane_lower::{push_decimal, push_hexadecimal};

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

    pub fn of(ty: Scalar) -> Self {
        match ty {
            Scalar::Bool => Self::Predicate,
            Scalar::F16 => Self::Half,
            Scalar::U32 | Scalar::I32 | Scalar::F32 => Self::Word,
            Scalar::U64 | Scalar::I64 | Scalar::F64 => Self::Double,
        }
    }

    /// Slicing one text shows the compiler that all have one length.
    #[inline(always)]
    fn prefix(self) -> &'static str {
        &"%p%h%r%d"[2 * self as usize..2 * self as usize + 2]
    }

    /// The type suffix for an instruction that only moves or combines bits.
    pub fn bits(self) -> &'static str {
        [".pred", ".b16", ".b32", ".b64"][self as usize]
    }
}

/// The type suffix for an instruction that cares what the bits mean.
pub(crate) fn typed(ty: Scalar) -> &'static str {
    match ty {
        Scalar::Bool => ".pred",
        Scalar::U32 => ".u32",
        Scalar::I32 => ".s32",
        Scalar::U64 => ".u64",
        Scalar::I64 => ".s64",
        Scalar::F16 => ".f16",
        Scalar::F32 => ".f32",
        Scalar::F64 => ".f64",
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Register(Class, u32);

#[derive(Clone, Copy)]
#[repr(u8)]
pub(crate) enum Operand<'a> {
    Register(Register),
    Immediate(Scalar, u64),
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
        Self::Immediate(Scalar::U32, number.into())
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
            out.push(' ');
            out.push_str(class.prefix());
            out.push('<');
            push_decimal(out, count.into());
            out.push_str(">;\n");
        }
    }
}

pub(crate) struct Writer(pub String);

impl Writer {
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
        self.0.push_str("    ");
        if let Some(guard) = guard {
            self.guard(guard);
        }
        opcode.iter().filter(|part| !part.is_empty()).for_each(|part| self.0.push_str(part));
    }

    fn guard(&mut self, Guard(predicate, when): Guard) {
        self.0.push_str(if when { "@" } else { "@!" });
        self.register(predicate);
        self.0.push(' ');
    }

    fn finish_definition(&mut self, result: Register, sources: &[Operand<'_>]) {
        self.0.push(' ');
        self.register(result);
        self.rest(sources);
    }

    fn finish(&mut self, operands: &[Operand<'_>]) {
        if let Some(first) = operands.first() {
            self.0.push(' ');
            self.operand(first);
        }
        self.rest(operands.get(1..).unwrap_or_default());
    }

    #[inline(always)]
    fn rest(&mut self, operands: &[Operand<'_>]) {
        for operand in operands {
            self.0.push_str(", ");
            match *operand {
                Operand::Register(register) => self.register(register),
                Operand::Immediate(Scalar::U32, number) => push_decimal(&mut self.0, number.into()),
                _ => self.operand(operand),
            }
        }
        self.0.push_str(";\n");
    }

    pub fn label(&mut self, label: u32) {
        self.operand(&Operand::Label(label));
        self.0.push_str(":\n");
    }

    #[inline(always)]
    fn register(&mut self, Register(class, number): Register) {
        self.0.push_str(class.prefix());
        push_decimal(&mut self.0, number.into());
    }

    fn operand(&mut self, operand: &Operand<'_>) {
        let out = &mut self.0;
        match *operand {
            Operand::Register(register) => self.register(register),
            Operand::Immediate(ty, bits) if ty.is_float() => {
                out.push_str(match ty {
                    Scalar::F16 => "0x",
                    Scalar::F32 => "0f",
                    _ => "0d",
                });
                push_hexadecimal(out, bits, ty.width() / 4);
            }
            Operand::Immediate(ty, bits) => {
                push_decimal(out, if ty.is_signed() { ty.to_i128(bits) } else { bits.into() })
            }
            Operand::Address(base, offset) => {
                out.push('[');
                self.register(base);
                if offset > 0 {
                    self.0.push('+');
                    push_decimal(&mut self.0, offset.into());
                }
                self.0.push(']');
            }
            Operand::Vector(registers) => {
                for (position, &register) in registers.iter().enumerate() {
                    self.0.push_str(if position == 0 { "{" } else { ", " });
                    self.register(register);
                }
                self.0.push('}');
            }
            Operand::Label(label) => {
                out.push_str("$L");
                push_decimal(out, label.into());
            }
            Operand::Text(text) => out.push_str(text),
            Operand::Parameter(name) => {
                out.push('[');
                out.push_str(name);
                out.push(']');
            }
        }
    }
}
