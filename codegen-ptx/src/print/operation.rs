//! The instruction for each operation on integers and `bool`.

use twinlane_ir::internal::{Op, Type};
use twinlane_lower::module::Inst;

use super::register::{Class, typed};
use super::text::{Piece, piece};
use super::writer::{Source, Writer};
use super::{bf16, bits, subgroup};

/// Gives the register with the result.
#[inline(always)]
pub(super) fn print(writer: &mut Writer<'_>, op: Op, ty: Type, inst: &Inst) -> Piece {
    if matches!(op, Op::Xor | Op::Or | Op::And | Op::Shl | Op::Shr | Op::Convert(Type::F32))
        && writer.function[inst.operand(0)].as_apply().is_some()
        && let Some(result) = bits::pair(writer, op, inst)
    {
        return result;
    }
    if matches!((op, ty), (Op::Select | Op::Or, Type::U32))
        && writer.arch.has_bf16()
        && let Some(result) = bf16::round(writer)
    {
        return result;
    }
    let Some(opcode) = opcode(op, ty) else {
        return irregular(writer, op, ty, inst);
    };
    let result = writer.registers.fresh(Class::of(inst.ty));
    match *inst.operands() {
        [a, b] => writer.write(opcode, result, &[a.into(), b.into()]),
        [a] => writer.write(opcode, result, &[a.into()]),
        _ => writer.write(opcode, result, &[0, 1, 2].map(|at| inst.operand(at).into())),
    }
    result
}

/// For an operation that is one instruction, with the same operands in the same order.
#[inline(always)]
fn opcode(op: Op, ty: Type) -> Option<[Piece; 2]> {
    let on_bits = |name| Some([name, Class::of(ty).bits()]);
    let name = match op {
        Op::Add => piece!("add"),
        Op::Sub => piece!("sub"),
        Op::Mul => piece!("mul.lo"),
        Op::MulHi => piece!("mul.hi"),
        Op::Div => piece!("div"),
        Op::Rem => piece!("rem"),
        Op::Neg => piece!("neg"),
        Op::Abs => piece!("abs"),
        Op::Min => piece!("min"),
        Op::Max => piece!("max"),
        Op::Not => return on_bits(piece!("not")),
        Op::And => return on_bits(piece!("and")),
        Op::Or => return on_bits(piece!("or")),
        Op::Xor => return on_bits(piece!("xor")),
        Op::Shl => return on_bits(piece!("shl")),
        Op::Shr => piece!("shr"),
        Op::Popcount => return on_bits(piece!("popc")),
        Op::Clz => return on_bits(piece!("clz")),
        Op::ReverseBits => return on_bits(piece!("brev")),
        Op::Bitcast(_) => return on_bits(piece!("mov")),
        Op::Dot4I8 => return Some([piece!("dp4a"), piece!(".s32.s32")]),
        Op::Dot4U8 => return Some([piece!("dp4a"), piece!(".u32.u32")]),
        Op::Convert(to) if to.is_float() => piece!("cvt.rn").then(typed(to)),
        Op::Convert(to) => piece!("cvt").then(typed(to)),
        Op::Eq => piece!("setp.eq"),
        Op::Ne => piece!("setp.ne"),
        Op::Lt => piece!("setp.lt"),
        Op::Le => piece!("setp.le"),
        Op::Gt => piece!("setp.gt"),
        Op::Ge => piece!("setp.ge"),
        _ => return None,
    };
    Some([name, typed(ty)])
}

#[inline(never)]
fn irregular(writer: &mut Writer<'_>, op: Op, ty: Type, inst: &Inst) -> Piece {
    let ([a, b, c], typed, bits) = (inst.applied_to().map(Source::from), typed(ty), Class::of(ty).bits());
    let (opcode, sources): ([Piece; 2], &[Source]) = match op {
        Op::Select => (
            [piece!("selp"), typed],
            &[b, c, subgroup::told_by_shuffle(writer, inst.operand(0)).map_or(a, Source::from)],
        ),
        Op::Rotl => ([piece!("shf.l.wrap"), bits], &[a, a, b]),
        Op::Rotr => ([piece!("shf.r.wrap"), bits], &[a, a, b]),
        _ => return subgroup::operation(writer, op, ty, inst),
    };
    writer.define(Class::of(inst.ty), opcode, sources)
}
