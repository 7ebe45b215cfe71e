//! The instruction for each operation on a float, in each mode.

use std::f32::consts::LOG2_E;

use twinlane_ir::internal::{Op, Type};
use twinlane_lower::FloatMode;
use twinlane_lower::module::{Inst, Opcode, Value};

use super::register::{Class, typed};
use super::subgroup;
use super::text::{Piece, piece};
use super::writer::{Source, Writer};

/// Gives the register with the result.
pub(super) fn print(writer: &mut Writer<'_>, op: Op, ty: Type, inst: &Inst, floats: FloatMode) -> Piece {
    let ([a, b, c], bits) = (inst.applied_to().map(Source::from), Class::of(ty).bits());
    let is_fast = floats == FloatMode::Fast && ty == Type::F32;
    let flush = if is_fast { piece!(".ftz") } else { Piece::EMPTY };
    let (flushing, constant) = (flush.then(typed(ty)), |at| writer.function.constant(inst.operand(at)));
    // Naming the rounding is what keeps ptxas from fusing a product into a sum.
    let fusing = if floats == FloatMode::Exact { piece!(".rn").then(typed(ty)) } else { flushing };
    let accuracy =
        |name: Piece| [name.then(if is_fast { piece!(".approx") } else { piece!(".rn") }), flushing];
    let (opcode, sources): ([Piece; 2], &[Source]) = match op {
        Op::Add => ([piece!("add"), fusing], &[a, b]),
        Op::Sub => ([piece!("sub"), fusing], &[a, b]),
        Op::Mul => ([piece!("mul"), fusing], &[a, b]),
        Op::Fma => ([piece!("fma.rn"), flushing], &[a, b, c]),
        // These give the same bits as a division, and ptxas does not find them.
        Op::Div => match constant(1).and_then(|divisor| exact_reciprocal(ty, divisor)) {
            Some(reciprocal) => ([piece!("mul"), fusing], &[a, Source::Constant(ty, reciprocal)]),
            None if constant(0) == Some(ty.round(1.0)) => (accuracy(piece!("rcp")), &[b]),
            None => (accuracy(piece!("div")), &[a, b]),
        },
        Op::Sqrt => (accuracy(piece!("sqrt")), &[a]),
        Op::Neg if ty == Type::F16 => ([piece!("xor"), bits], &[a, piece!("32768").into()]),
        Op::Abs if ty == Type::F16 => ([piece!("and"), bits], &[a, piece!("32767").into()]),
        Op::Neg => ([piece!("neg"), flushing], &[a]),
        Op::Abs => ([piece!("abs"), flushing], &[a]),
        Op::Copysign => ([piece!("copysign"), typed(ty)], &[b, a]),
        Op::Min => ([piece!("min"), flushing], &[a, b]),
        Op::Max => ([piece!("max"), flushing], &[a, b]),
        Op::Select => (
            [piece!("selp"), if ty == Type::F16 { bits } else { typed(ty) }],
            &[b, c, subgroup::told_by_shuffle(writer, inst.operand(0)).map_or(a, Source::from)],
        ),
        Op::Eq => ([piece!("setp.eq"), flushing], &[a, b]),
        Op::Ne => ([piece!("setp.neu"), flushing], &[a, b]),
        Op::Lt => ([piece!("setp.lt"), flushing], &[a, b]),
        Op::Le => ([piece!("setp.le"), flushing], &[a, b]),
        Op::Gt => ([piece!("setp.gt"), flushing], &[a, b]),
        Op::Ge => ([piece!("setp.ge"), flushing], &[a, b]),
        Op::IsNan => ([piece!("testp"), piece!(".notanumber").then(typed(ty))], &[a]),
        Op::IsInf => ([piece!("testp.infinite"), typed(ty)], &[a]),
        Op::IsFinite => ([piece!("testp.finite"), typed(ty)], &[a]),
        Op::Floor => ([piece!("cvt.rmi"), flushing.then(typed(ty))], &[a]),
        Op::Ceil => ([piece!("cvt.rpi"), flushing.then(typed(ty))], &[a]),
        Op::Trunc => ([piece!("cvt.rzi"), flushing.then(typed(ty))], &[a]),
        Op::Round => ([piece!("cvt.rni"), flushing.then(typed(ty))], &[a]),
        Op::Bitcast(_) => ([piece!("mov"), bits], &[a]),
        Op::Convert(to) => {
            let name = match to.is_float() {
                false => piece!("cvt.rzi"),
                true if to.width() > ty.width() => piece!("cvt"),
                true => piece!("cvt.rn"),
            };
            let flush = if floats == FloatMode::Fast && to == Type::F32 { piece!(".ftz") } else { flush };
            ([name.then(flush), typed(to).then(typed(ty))], &[a])
        }
        Op::Rsqrt => ([piece!("rsqrt.approx"), flushing], &[a]),
        Op::Exp => return exp(writer, a),
        Op::Exp2 => ([piece!("ex2.approx"), flushing], &[a]),
        Op::Log2 => ([piece!("lg2.approx"), flushing], &[a]),
        Op::Sin => ([piece!("sin.approx"), flushing], &[a]),
        Op::Cos => ([piece!("cos.approx"), flushing], &[a]),
        Op::Tanh => ([piece!("tanh.approx"), typed(ty)], &[a]),
        _ => unreachable!("lowering spells out {op:?} on `{ty}`"),
    };
    writer.define(Class::of(inst.ty), opcode, sources)
}

/// `exp2` on `f32`. Where its value only goes to `f16`, a subnormal one is zero anyway, and three instructions in
/// four are there to keep those.
#[cold]
pub(super) fn exp2(writer: &mut Writer<'_>, value: Value) -> Piece {
    let (function, floats) = (writer.function, writer.globals.floats_in(writer.function));
    if writer.is_used_whole.is_empty() {
        writer.is_used_whole = function.table(false);
        let halves = |inst: &&Inst| inst.opcode() == Opcode::Apply(Op::Convert(Type::F16), Type::F32);
        for inst in function.insts().iter().filter(|inst| !halves(inst)) {
            inst.for_each_operand(|operand| writer.is_used_whole[operand] = true);
        }
    }
    let floats = if writer.is_used_whole[value] { floats } else { FloatMode::Fast };
    print(writer, Op::Exp2, Type::F32, &function[value], floats)
}

/// That of a power of two, if both are normal.
fn exact_reciprocal(ty: Type, bits: u64) -> Option<u64> {
    let (exponent, reciprocal) = (ty.round(f64::INFINITY), ty.round(ty.to_f64(bits).recip()));
    let is_power = |bits: u64| bits & !ty.sign_bit() == bits & exponent && bits & exponent != 0;
    (is_power(bits) && is_power(reciprocal)).then_some(reciprocal)
}

/// `2^k * ex2(x * log2(e) - k)`. The whole `k` takes out the rounding error of the product, and lets the
/// approximation flush.
fn exp(writer: &mut Writer<'_>, x: Source) -> Piece {
    /// A sum with this is rounded to a whole number, whose last bits are an exponent field.
    const SHIFTER: f32 = (3 << 22 | 127) as f32;
    const LOG2_E_REST: f32 = (std::f64::consts::LOG2_E - LOG2_E as f64) as f32;
    let number = |number: f32| Source::Constant(Type::F32, number.to_bits().into());
    let mut define = |name, sources: &[Source]| Source::from(writer.define(Class::Word, [name], sources));
    let clamped = define(piece!("max.f32"), &[x, number(-87.0)]);
    let clamped = define(piece!("min.f32"), &[clamped, number(88.0)]);
    let shifted = define(piece!("fma.rn.f32"), &[clamped, number(LOG2_E), number(SHIFTER)]);
    let minus_k = define(piece!("sub.rn.f32"), &[number(SHIFTER), shifted]);
    let rest = define(piece!("fma.rn.f32"), &[x, number(LOG2_E), minus_k]);
    let rest = define(piece!("fma.rn.f32"), &[x, number(LOG2_E_REST), rest]);
    let scale = define(piece!("shl.b32"), &[shifted, piece!("23").into()]);
    let power = writer.define(Class::Word, [piece!("ex2.approx"), piece!(".ftz.f32")], &[rest]);
    writer.define(Class::Word, [piece!("mul.rn.f32")], &[power.into(), scale])
}
