//! Rounding to `bf16`, which lowering spells out on bits. From `sm_80` on, one instruction does it for a pair.

use twinlane_ir::internal::{Op, Type};
use twinlane_lower::module::{Function, Opcode, Value};

use super::register::Class;
use super::text::{Piece, piece};
use super::writer::{Source, Writer};
use crate::field::with_constant;

/// Gives the register with the result, if the instruction that is being printed ends a rounding or packs two.
#[inline(never)]
pub(super) fn round(writer: &mut Writer<'_>) -> Option<Piece> {
    let (function, value) = (writer.function, writer.values.next_idx());
    let half = |half| rounded(function, operand(function, half, Op::And, 0xffff).unwrap_or(half));
    let sources = match function[value].operands_of(Op::Or) {
        Some([low, high]) => [half(operand(function, high, Op::Shl, 16)?)?, half(low)?],
        None => [Source::Constant(Type::F32, 0), rounded(function, value)?],
    };
    Some(writer.define(Class::Word, [piece!("cvt.rn.bf16x2"), piece!(".f32")], &sources))
}

/// The bits of the `f32` that a value is the rounding of.
fn rounded(function: &Function, value: Value) -> Option<Source> {
    let (Op::Select, Type::U32, [is_nan, nan, number]) = function[value].as_apply()? else { return None };
    let bits = operand(function, operand(function, is_nan, Op::Gt, 0x7f80_0000)?, Op::And, 0x7fff_ffff)?;
    let sum = operand(function, operand(function, number, Op::Shr, 16)?, Op::Add, 0x7fff)?;
    let [whole, odd] = function[sum].operands_of(Op::Add)?;
    let lowest = operand(function, operand(function, odd, Op::And, 1)?, Op::Shr, 16)?;
    // A phi's register may have moved on since.
    let is_held = !matches!(function[bits].opcode(), Opcode::Phi(_));
    let is_such = function.constant(nan) == Some(0x7fff) && whole == bits && lowest == bits;
    (is_such && is_held).then_some(Source::Value(bits))
}

/// The other operand, if a value is `op` with this constant.
fn operand(function: &Function, value: Value, op: Op, constant: u32) -> Option<Value> {
    with_constant(function, value, op).filter(|it| it.1 == constant).map(|it| it.0)
}
