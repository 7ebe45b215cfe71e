//! Pairs of operations on bits that are one instruction, which ptxas does not find. It drops the unused first one.

use twinlane_ir::internal::{Op, Type};
use twinlane_lower::module::{Inst, Opcode, Value};

use super::register::Class;
use super::text::{Piece, piece};
use super::writer::{Source, Writer};
use crate::field::{Field, uncast, with_constant};

/// Gives the register with the result, if the instruction that is being printed ends such a pair.
#[inline(never)]
pub(super) fn pair(writer: &mut Writer<'_>, op: Op, inst: &Inst) -> Option<Piece> {
    let (function, value) = (writer.function, writer.values.next_idx());
    // A phi's register may have moved on since the first of the pair.
    let held = |word| (!matches!(function[word].opcode(), Opcode::Phi(_))).then_some(Source::Value(word));
    let number = |number: u32| Source::Piece(Piece::number(number));
    match op {
        Op::Xor => {
            const MASKED_FLIP: u32 = 0xf0 & 0xcc ^ 0xaa;
            let (masked, bits) = with_constant(function, value, op)?;
            let (word, mask) = with_constant(function, masked, Op::And)?;
            let sources = [held(word)?, number(mask), number(bits), number(MASKED_FLIP)];
            Some(writer.define(Class::Word, [piece!("lop3.b32")], &sources))
        }
        // Four bytes that are put together from the lowest on, as a merged store does.
        Op::Or => {
            let byte = |masked| held(with_constant(function, masked, Op::And).filter(|it| it.1 == 0xff)?.0);
            let top = |word: Value, place: u32| {
                let [rest, shifted] = function[word].operands_of(Op::Or)?;
                let (masked, _) = with_constant(function, shifted, Op::Shl).filter(|it| it.1 == place)?;
                Some((rest, byte(masked)?))
            };
            let (three, fourth) = top(value, 24)?;
            let (two, third) = top(three, 16)?;
            let (one, second) = top(two, 8)?;
            let first = byte(one)?;
            let mut pick = |low, high, picks| {
                writer.define(Class::Word, [piece!("prmt.b32")], &[low, high, number(picks)])
            };
            let [low, high] = [pick(first, second, 0x40), pick(third, fourth, 0x40)].map(Source::Piece);
            Some(pick(low, high, 0x5410))
        }
        Op::Shl => {
            let (lowered, count) = with_constant(function, value, op)?;
            let (word, _) = with_constant(function, lowered, Op::Shr).filter(|it| it.1 == count)?;
            Some(writer.define(
                Class::Word,
                [piece!("and.b32")],
                &[held(word)?, number(u32::MAX.checked_shl(count)?)],
            ))
        }
        // This conversion has a quarter of the speed, but a unit of its own, and gets only the lowest field.
        Op::Convert(Type::F32) => {
            let is_signed = function[inst.operand(0)].ty.is_signed();
            let field = Field::of(function, uncast(function, inst.operand(0)))
                .filter(|it| it.is_whole() && it.lowest == 0 && it.is_signed == is_signed)?;
            let from = if is_signed { piece!(".s") } else { piece!(".u") }.then(Piece::number(field.width));
            Some(writer.define(Class::Word, [piece!("cvt.rn.f32"), from], &[held(field.word)?]))
        }
        _ => {
            let is_one_step = |it: &Field| it.lowest + it.width == 32 || (it.lowest == 0 && !it.is_signed);
            let field = Field::of(function, value).filter(|it| it.is_whole() && !is_one_step(it))?;
            // Each digit picks a byte: one of the field's, the sign of its last, or one of the zero.
            let (first, count) = (field.lowest / 8, field.width / 8);
            let rest = if field.is_signed { 8 + first + count - 1 } else { 4 };
            let picks = (0..4).map(|at| if at < count { first + at } else { rest } << (4 * at)).sum();
            Some(writer.define(
                Class::Word,
                [piece!("prmt.b32")],
                &[held(field.word)?, number(0), number(picks)],
            ))
        }
    }
}
