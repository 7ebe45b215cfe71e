//! The instruction for each operation.

use twinlane_ir::internal::{Op, Type};
use twinlane_lower::module::Inst;

use super::register::{Class, typed};
use super::subgroup;
use super::text::{Piece, piece};
use super::writer::{Source, Writer};

/// Gives the register with the result.
#[inline(always)]
pub(super) fn print(writer: &mut Writer<'_>, op: Op, ty: Type, inst: &Inst) -> Piece {
    let Some(opcode) = opcode(op, ty, writer.globals.options.fast_math) else {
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
fn opcode(op: Op, ty: Type, fast_math: bool) -> Option<[Piece; 2]> {
    let (is_float, is_approximate) = (ty.is_float(), fast_math && ty == Type::F32);
    // Naming the rounding is what keeps ptxas from fusing a product into a sum.
    let is_rounded = is_float && !fast_math;
    let on_bits = |name| Some([name, Class::of(ty).bits()]);
    let name = match op {
        Op::Add if is_rounded => piece!("add.rn"),
        Op::Add => piece!("add"),
        Op::Sub if is_rounded => piece!("sub.rn"),
        Op::Sub => piece!("sub"),
        Op::Mul if is_rounded => piece!("mul.rn"),
        Op::Mul if is_float => piece!("mul"),
        Op::Mul => piece!("mul.lo"),
        Op::MulHi => piece!("mul.hi"),
        Op::Div if is_approximate => piece!("div.full"),
        Op::Div if is_float => piece!("div.rn"),
        Op::Div => piece!("div"),
        Op::Rem => piece!("rem"),
        Op::Neg if ty != Type::F16 => piece!("neg"),
        Op::Abs if ty != Type::F16 => piece!("abs"),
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
        Op::Convert(to) => conversion(ty, to),
        Op::Eq => piece!("setp.eq"),
        Op::Ne if is_float => piece!("setp.neu"),
        Op::Ne => piece!("setp.ne"),
        Op::Lt => piece!("setp.lt"),
        Op::Le => piece!("setp.le"),
        Op::Gt => piece!("setp.gt"),
        Op::Ge => piece!("setp.ge"),
        Op::IsNan => return Some([piece!("testp"), piece!(".notanumber").then(typed(ty))]),
        Op::IsInf => piece!("testp.infinite"),
        Op::IsFinite => piece!("testp.finite"),
        Op::Floor => piece!("cvt.rmi").then(typed(ty)),
        Op::Ceil => piece!("cvt.rpi").then(typed(ty)),
        Op::Trunc => piece!("cvt.rzi").then(typed(ty)),
        Op::Round => piece!("cvt.rni").then(typed(ty)),
        Op::Fma => piece!("fma.rn"),
        Op::Sqrt if is_approximate => piece!("sqrt.approx"),
        Op::Sqrt => piece!("sqrt.rn"),
        Op::Rsqrt => piece!("rsqrt.approx"),
        Op::Exp2 => piece!("ex2.approx"),
        Op::Log2 => piece!("lg2.approx"),
        Op::Sin => piece!("sin.approx"),
        Op::Cos => piece!("cos.approx"),
        Op::Tanh => piece!("tanh.approx"),
        _ => return None,
    };
    Some([name, typed(ty)])
}

fn conversion(from: Type, to: Type) -> Piece {
    let name = match (from.is_float(), to.is_float()) {
        (true, false) => piece!("cvt.rzi"),
        (true, true) if to.width() > from.width() => piece!("cvt"),
        (false, false) => piece!("cvt"),
        (_, true) => piece!("cvt.rn"),
    };
    name.then(typed(to))
}

#[inline(never)]
fn irregular(writer: &mut Writer<'_>, op: Op, ty: Type, inst: &Inst) -> Piece {
    let ([a, b, c], typed, bits) = (inst.applied_to().map(Source::from), typed(ty), Class::of(ty).bits());
    let (opcode, sources): ([Piece; 2], &[Source]) = match op {
        Op::Neg => ([piece!("xor"), bits], &[a, piece!("32768").into()]),
        Op::Abs => ([piece!("and"), bits], &[a, piece!("32767").into()]),
        Op::Select => ([piece!("selp"), if ty == Type::F16 { bits } else { typed }], &[b, c, a]),
        Op::Rotl => ([piece!("shf.l.wrap"), bits], &[a, a, b]),
        Op::Rotr => ([piece!("shf.r.wrap"), bits], &[a, a, b]),
        _ => return subgroup::operation(writer, op, ty, inst),
    };
    writer.define(Class::of(inst.ty), opcode, sources)
}
