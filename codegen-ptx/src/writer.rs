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
        match ty.width() {
            1 => Self::Predicate,
            16 => Self::Half,
            32 => Self::Word,
            _ => Self::Double,
        }
    }

    fn prefix(self) -> &'static str {
        ["%p", "%h", "%r", "%d"][self as usize]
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
pub(crate) enum Operand<'a> {
    Register(Register),
    Immediate(Scalar, u64),
    /// A register and a number of bytes after it.
    Address(Register, u32),
    /// This register and the next three.
    Vector(Register),
    Label(u32),
    /// A special register, a variable, or a parameter's address.
    Text(&'a str),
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
            out.extend(["    .reg ", class.bits(), " ", class.prefix(), "<"]);
            push_decimal(out, count.into());
            out.push_str(">;\n");
        }
    }
}

pub(crate) struct Writer(pub String);

impl Writer {
    /// One instruction; its opcode is the parts joined.
    pub fn line(&mut self, guard: Option<Guard>, opcode: &[&str], operands: &[Operand<'_>]) {
        self.0.push_str("    ");
        if let Some(Guard(predicate, when)) = guard {
            self.0.push_str(if when { "@" } else { "@!" });
            self.operand(predicate.into());
            self.0.push(' ');
        }
        opcode.iter().for_each(|part| self.0.push_str(part));
        for (position, &operand) in operands.iter().enumerate() {
            self.0.push_str(if position == 0 { " " } else { ", " });
            self.operand(operand);
        }
        self.0.push_str(";\n");
    }

    pub fn label(&mut self, label: u32) {
        self.operand(Operand::Label(label));
        self.0.push_str(":\n");
    }

    fn operand(&mut self, operand: Operand<'_>) {
        let out = &mut self.0;
        match operand {
            Operand::Register(Register(class, number)) => {
                out.push_str(class.prefix());
                push_decimal(out, number.into());
            }
            Operand::Immediate(ty, bits) if ty.is_float() => {
                out.push_str(match ty {
                    Scalar::F16 => "0x",
                    Scalar::F32 => "0f",
                    _ => "0d",
                });
                push_hexadecimal(out, bits, ty.width() / 4);
            }
            Operand::Immediate(ty, bits) => push_decimal(out, ty.to_i128(bits)),
            Operand::Address(base, offset) => {
                out.push('[');
                self.operand(base.into());
                if offset > 0 {
                    self.0.push('+');
                    push_decimal(&mut self.0, offset.into());
                }
                self.0.push(']');
            }
            Operand::Vector(Register(class, first)) => {
                for (number, before) in (first..).zip(["{", ", ", ", ", ", "]) {
                    self.0.push_str(before);
                    self.operand(Register(class, number).into());
                }
                self.0.push('}');
            }
            Operand::Label(label) => {
                out.push_str("$L");
                push_decimal(out, label.into());
            }
            Operand::Text(text) => out.push_str(text),
        }
    }
}
