//! Opcodes, decoded by the table.

use super::halves::each;
use super::rounding::sign_bit;
use super::{Args, Eval, Level, Mode, Op, Type, float, table};
use crate::bits::low_bits;
use crate::error::{Result, fail};

/// A decoded opcode.
#[derive(Clone, Copy)]
pub(crate) struct Form {
    pub op: Op,
    pub mode: Mode,
    /// Its row in the table.
    pub row: u16,
}

impl Form {
    pub fn decode(opcode: &str, level: Level) -> Result<Form> {
        let mut words = opcode.split('.');
        let name = words.next().unwrap_or_default();
        let (types, modifiers): (Vec<&str>, Vec<&str>) = words.partition(|word| Type::named(word).is_some());
        let Some(row) = table::ROWS.iter().position(|row| row.matches(name, &modifiers, &types)) else {
            fail!(UnknownInstruction, "`{opcode}` is not a supported instruction");
        };
        level.require(opcode, table::ROWS[row].needs)?;
        for modifier in &modifiers {
            match *modifier {
                "shared::cta" => level.require(opcode, Level::new(0, 7, 8))?,
                "L2::64B" | "L2::128B" => level.require(opcode, Level::new(75, 7, 4))?,
                "L2::256B" => level.require(opcode, Level::new(80, 7, 4))?,
                _ => {}
            }
        }
        let mode = Mode::new(&modifiers, &types);
        if let Some(reason) = mode.objection(name, &modifiers) {
            fail!(UnknownInstruction, "`{opcode}` is not an instruction: {reason}");
        }
        Ok(Form { op: table::ROWS[row].op, mode, row: row as u16 })
    }

    /// Whether it works on floats and leaves their rounding to the assembler.
    pub fn is_fusible(&self) -> bool {
        self.mode.ty.is_float() && self.mode.rounding.is_none() && !self.mode.saturate
    }

    /// This sum as a fused multiply-add, with either term negated.
    pub fn fused(self, negate_product: bool, negate_addend: bool) -> Form {
        let eval: Eval = match (negate_product, negate_addend) {
            (true, _) => |m, x| each(m, x, |m, x| float::fma(m, &Args { a: x.a ^ sign_bit(m.ty), ..*x })),
            (_, true) => |m, x| each(m, x, |m, x| float::fma(m, &Args { c: x.c ^ sign_bit(m.ty), ..*x })),
            _ => |m, x| each(m, x, float::fma),
        };
        Form { op: Op::Compute(eval), ..self }
    }

    /// This load or store of one element, on a register that stands for eight bytes of memory. Its sources are
    /// that register, the position of the element's lowest bit, and what is stored.
    pub fn within_word(self) -> Form {
        let eval: Eval = match self.op {
            Op::Load => |m, x| m.ty.extend(x.a >> x.b),
            _ => |m, x| x.a ^ ((x.a >> x.b ^ x.c) & low_bits(m.ty.width())) << x.b,
        };
        Form { op: Op::Compute(eval), ..self }
    }

    /// The letters of the results and of the sources; see [`Row::signature`](super::row::Row::signature).
    pub fn signature(&self) -> (&'static str, &'static str) {
        let signature = table::ROWS[usize::from(self.row)].signature;
        signature.split_once('=').unwrap_or(("", signature))
    }
}
