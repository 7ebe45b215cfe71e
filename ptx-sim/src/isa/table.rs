//! Every supported opcode. The first row that matches is taken; [`Row`] explains the columns.

use std::cmp::Ordering::{Greater, Less};

use super::Collective::{Meet, Reduce, Shuffle, Vote};
use super::Op::{self, Atomic, Collective, Compute, Pair};
use super::float::{self, compare, is_subnormal};
use super::halves::{self, each};
use super::integer::{self, carry, high_product, product, sum};
use super::matrix::Shape;
use super::rounding::sign_bit;
use super::row::Row;
use super::{Copying, Eval, Level, Matrix, Type, approx, convert};
use crate::layout::WINDOW;

const NONE: &[&str] = &[];
const PRED: &[&str] = &["pred"];
const B32: &[&str] = &["b32"];
const S32: &[&str] = &["s32"];
const U32: &[&str] = &["u32"];
const U64: &[&str] = &["u64"];
const F16: &[&str] = &["f16"];
const F16X2: &[&str] = &["f16x2"];
const F32: &[&str] = &["f32"];
const F64: &[&str] = &["f64"];
const BF16: &[&str] = &["bf16"];
const HALVES: &[&str] = &["f16|bf16"];
const SHORT_FLOATS: &[&str] = &["f16|f32"];
const FLOATS: &[&str] = &["f32|f64"];
const BITS: &[&str] = &["b16|b32|b64"];
const LONG_BITS: &[&str] = &["b32|b64"];
const LOGIC: &[&str] = &["pred|b16|b32|b64"];
const SIGNED: &[&str] = &["s16|s32|s64"];
const INTS: &[&str] = &["u16|u32|u64|s16|s32|s64"];
const INTS_32: &[&str] = &["u32|s32"];
const SHORT_INTS: &[&str] = &["u16|u32|s16|s32"];
const LONG_INTS: &[&str] = &["u32|u64|s32|s64"];
const SHIFTABLE: &[&str] = &["b16|b32|b64|u16|u32|u64|s16|s32|s64"];
const VALUE: &str = "b16|b32|b64|u16|u32|u64|s16|s32|s64|f32|f64";
const COMPARABLE: &[&str] = &["b16|b32|b64|u16|u32|u64|s16|s32|s64|f16|f32|f64"];
const STORABLE: &[&str] = &["b8|b16|b32|b64|u8|u16|u32|u64|s8|s16|s32|s64|f32|f64"];
const MMA_F16: &[&str] = &["f32", "f16", "f16", "f32"];
const MMA_BF16: &[&str] = &["f32", "bf16", "bf16", "f32"];
const MMA_BYTES: &[&str] = &["s32", "s8|u8", "s8|u8", "s32"];
const NUMBER: &str = "u8|u16|u32|u64|s8|s16|s32|s64|bf16|f16|f32|f64";

const fn row(pattern: &'static str, types: &'static [&'static str], signature: &'static str, op: Op) -> Row {
    Row { pattern, types, signature, op, needs: Level::new(0, 0, 0) }
}

const fn pure(
    pattern: &'static str,
    types: &'static [&'static str],
    signature: &'static str,
    eval: Eval,
) -> Row {
    row(pattern, types, signature, Compute(eval))
}

const fn whole_warp(pattern: &'static str, signature: &'static str, matrix: Matrix) -> Row {
    row(pattern, &["b16"], signature, Collective(super::Collective::Matrix(matrix)))
}

const fn mma(pattern: &'static str, types: &'static [&'static str], rows: u8, depth: u8) -> Row {
    Row { types, ..whole_warp(pattern, "C=ABC", Matrix::Multiply(Shape { rows, depth })) }
}

/// Adds to a pattern the groups that a family of instructions shares.
#[rustfmt::skip]
macro_rules! with {
    (comparison $p:literal) => { concat!($p, " eq|ne|lt|le|gt|ge|lo|ls|hi|hs|equ|neu|ltu|leu|gtu|geu|num|nan ftz?") };
    (scope $p:literal) => { concat!($p, " cta|cluster|gpu|sys global|shared|shared::cta? v2|v4?") };
    (eviction $p:literal) => { concat!($p, "|L1::evict_normal|L1::evict_unchanged|L1::evict_first|L1::evict_last|L1::no_allocate? v2|v4?") };
    (atom $p:literal) => { concat!("atom ", $p, " relaxed|acquire|release|acq_rel? cta|cluster|gpu|sys? global|shared|shared::cta?") };
    (red $p:literal) => { concat!("red ", $p, " relaxed|release? cta|cluster|gpu|sys? global|shared|shared::cta?") };
}

const ADD: Eval = |_, x| x.a.wrapping_add(x.b);
const AND: Eval = |_, x| x.a & x.b;
const OR: Eval = |_, x| x.a | x.b;
const XOR: Eval = |_, x| x.a ^ x.b;
const INCREMENT: Eval = |_, x| if x.a >= x.b { 0 } else { x.a + 1 };
const DECREMENT: Eval = |_, x| if x.a == 0 || x.a > x.b { x.b } else { x.a - 1 };
const SETP: Op = Pair(|m, x| compare(m, x, true), |m, x| compare(m, x, false));
const SETP_OF_PAIRS: Op = Pair(|m, x| halves::compare(m, x, 0), |m, x| halves::compare(m, x, 1));

#[rustfmt::skip]
pub(super) static ROWS: &[Row] = &[
    // Integer arithmetic.
    pure("add", INTS, "t=tt", ADD),
    pure("sub", INTS, "t=tt", |_, x| x.a.wrapping_sub(x.b)),
    pure("add sat", S32, "t=tt", |m, x| m.ty.saturate(m.integer(x.a) + m.integer(x.b))),
    pure("sub sat", S32, "t=tt", |m, x| m.ty.saturate(m.integer(x.a) - m.integer(x.b))),
    pure("mul lo", INTS, "t=tt", |_, x| x.a.wrapping_mul(x.b)),
    pure("mul hi", INTS, "t=tt", high_product),
    pure("mul wide", SHORT_INTS, "w=tt", product),
    pure("mad lo", INTS, "t=ttt", |_, x| x.a.wrapping_mul(x.b).wrapping_add(x.c)),
    pure("mad hi", INTS, "t=ttt", |m, x| high_product(m, x).wrapping_add(x.c)),
    pure("mad hi sat", S32, "t=ttt", |m, x| m.ty.saturate(m.integer(high_product(m, x)) + m.integer(x.c))),
    pure("mad wide", SHORT_INTS, "w=ttw", |m, x| product(m, x).wrapping_add(x.c)),
    pure("sad", INTS, "t=ttt", |m, x| (m.integer(x.a).abs_diff(m.integer(x.b)) as u64).wrapping_add(x.c)),
    pure("div", INTS, "t=tt", |m, x| integer::divide(m, x).0),
    pure("rem", INTS, "t=tt", |m, x| integer::divide(m, x).1),
    pure("abs", SIGNED, "t=t", |m, x| m.integer(x.a).unsigned_abs() as u64),
    pure("neg", SIGNED, "t=t", |_, x| x.a.wrapping_neg()),
    pure("min", INTS, "t=tt", integer::min),
    pure("max", INTS, "t=tt", integer::max),
    pure("dp4a", &["u32|s32", "u32|s32"], "u=tsu", integer::dot_of_bytes),

    // Arithmetic with a carry. An absent source reads as zero.
    row("add cc", LONG_INTS, "tc=tt", Pair(ADD, |m, x| carry(m, x.a, x.b, 0))),
    pure("addc", LONG_INTS, "t=ttc", |m, x| sum(m, x.a, x.b, x.c)),
    row("addc cc", LONG_INTS, "tc=ttc", Pair(|m, x| sum(m, x.a, x.b, x.c), |m, x| carry(m, x.a, x.b, x.c))),
    row("sub cc", LONG_INTS, "tc=tt", Pair(|m, x| sum(m, x.a, !x.b, 1), |_, x| u64::from(x.a < x.b))),
    pure("subc", LONG_INTS, "t=ttc", |m, x| sum(m, x.a, !x.b, 1 - x.c)),
    row("subc cc", LONG_INTS, "tc=ttc", Pair(|m, x| sum(m, x.a, !x.b, 1 - x.c), |m, x| 1 - carry(m, x.a, !x.b, 1 - x.c))),
    row("mad lo cc", LONG_INTS, "tc=ttt", MAD_LOW),
    row("mad hi cc", LONG_INTS, "tc=ttt", MAD_HIGH),
    row("madc lo", LONG_INTS, "t=tttc", MAD_LOW),
    row("madc hi", LONG_INTS, "t=tttc", MAD_HIGH),
    row("madc lo cc", LONG_INTS, "tc=tttc", MAD_LOW),
    row("madc hi cc", LONG_INTS, "tc=tttc", MAD_HIGH),

    // Bits.
    pure("and", LOGIC, "t=tt", AND),
    pure("or", LOGIC, "t=tt", OR),
    pure("xor", LOGIC, "t=tt", XOR),
    pure("not", LOGIC, "t=t", |_, x| !x.a),
    pure("cnot", BITS, "t=t", |_, x| u64::from(x.a == 0)),
    pure("lop3", B32, "t=ttti", integer::look_up),
    pure("shl", BITS, "t=tu", integer::shift_left),
    pure("shr", SHIFTABLE, "t=tu", integer::shift_right),
    pure("shf l wrap", B32, "t=ttu", |_, x| (x.b << 32 | x.a) << (x.c & 31) >> 32),
    pure("shf l clamp", B32, "t=ttu", |_, x| (x.b << 32 | x.a) << x.c.min(32) >> 32),
    pure("shf r wrap", B32, "t=ttu", |_, x| (x.b << 32 | x.a) >> (x.c & 31)),
    pure("shf r clamp", B32, "t=ttu", |_, x| (x.b << 32 | x.a) >> x.c.min(32)),
    pure("popc", LONG_BITS, "u=t", |_, x| x.a.count_ones().into()),
    pure("clz", LONG_BITS, "u=t", |m, x| (x.a.leading_zeros() + m.ty.width() - 64).into()),
    pure("brev", LONG_BITS, "t=t", |m, x| x.a.reverse_bits() >> (64 - m.ty.width())),
    pure("bfind", LONG_INTS, "u=t", |m, x| integer::find_bit(m, x).unwrap_or(u64::MAX)),
    pure("bfind shiftamt", LONG_INTS, "u=t", |m, x| integer::find_bit(m, x).map_or(u64::MAX, |bit| u64::from(m.ty.bits) - 1 - bit)),
    pure("bfe", LONG_INTS, "t=tuu", integer::extract_field),
    pure("bfi", LONG_BITS, "t=ttuu", integer::insert_field),
    pure("prmt", B32, "t=ttt", integer::permute),

    // Float arithmetic.
    pure("add rn|rz|rm|rp? ftz? sat?", F32, "t=tt", float::add),
    pure("add rn|rz|rm|rp?", F64, "t=tt", float::add),
    pure("add rn? ftz? sat?", F16, "t=tt", float::add),
    pure("add rn?", BF16, "t=tt", float::add),
    pure("sub rn|rz|rm|rp? ftz? sat?", F32, "t=tt", float::sub),
    pure("sub rn|rz|rm|rp?", F64, "t=tt", float::sub),
    pure("sub rn? ftz? sat?", F16, "t=tt", float::sub),
    pure("sub rn?", BF16, "t=tt", float::sub),
    pure("mul rn|rz|rm|rp? ftz? sat?", F32, "t=tt", float::mul),
    pure("mul rn|rz|rm|rp?", F64, "t=tt", float::mul),
    pure("mul rn? ftz? sat?", F16, "t=tt", float::mul),
    pure("mul rn?", BF16, "t=tt", float::mul),
    pure("fma rn|rz|rm|rp ftz? sat?", F32, "t=ttt", float::fma),
    pure("mad rn|rz|rm|rp ftz? sat?", F32, "t=ttt", float::fma),
    pure("fma rn|rz|rm|rp", F64, "t=ttt", float::fma),
    pure("mad rn|rz|rm|rp", F64, "t=ttt", float::fma),
    pure("fma rn ftz? sat?", F16, "t=ttt", float::fma),
    pure("fma rn", BF16, "t=ttt", float::fma),
    pure("div rn|rz|rm|rp ftz?", F32, "t=tt", |m, x| float::quotient(m, m.float(x.a), m.float(x.b))),
    pure("div rn|rz|rm|rp", F64, "t=tt", |m, x| float::quotient(m, m.float(x.a), m.float(x.b))),
    pure("rcp rn|rz|rm|rp ftz?", F32, "t=t", |m, x| float::quotient(m, 1.0, m.float(x.a))),
    pure("rcp rn|rz|rm|rp", F64, "t=t", |m, x| float::quotient(m, 1.0, m.float(x.a))),
    pure("sqrt rn|rz|rm|rp ftz?", F32, "t=t", float::sqrt),
    pure("sqrt rn|rz|rm|rp", F64, "t=t", float::sqrt),
    pure("abs ftz?", SHORT_FLOATS, "t=t", |m, x| float::with_sign(m, x, f64::abs)),
    pure("abs", &["bf16|f64"], "t=t", |m, x| float::with_sign(m, x, f64::abs)),
    pure("neg ftz?", SHORT_FLOATS, "t=t", |m, x| float::with_sign(m, x, |a| -a)),
    pure("neg", &["bf16|f64"], "t=t", |m, x| float::with_sign(m, x, |a| -a)),
    pure("min ftz?", SHORT_FLOATS, "t=tt", |m, x| float::extreme(m, x, Less)),
    pure("min", &["bf16|f64"], "t=tt", |m, x| float::extreme(m, x, Less)),
    pure("min NaN ftz?", SHORT_FLOATS, "t=tt", |m, x| float::extreme_or_nan(m, x, Less)),
    pure("max ftz?", SHORT_FLOATS, "t=tt", |m, x| float::extreme(m, x, Greater)),
    pure("max", &["bf16|f64"], "t=tt", |m, x| float::extreme(m, x, Greater)),
    pure("max NaN ftz?", SHORT_FLOATS, "t=tt", |m, x| float::extreme_or_nan(m, x, Greater)),
    pure("copysign", FLOATS, "t=tt", |m, x| (x.a & sign_bit(m.ty)) | (x.b & !sign_bit(m.ty))),
    pure("testp finite", FLOATS, "p=t", |m, x| m.float(x.a).is_finite().into()),
    pure("testp infinite", FLOATS, "p=t", |m, x| m.float(x.a).is_infinite().into()),
    pure("testp number", FLOATS, "p=t", |m, x| (!m.float(x.a).is_nan()).into()),
    pure("testp notanumber", FLOATS, "p=t", |m, x| m.float(x.a).is_nan().into()),
    pure("testp normal", FLOATS, "p=t", |m, x| (m.float(x.a).is_finite() && !is_subnormal(m.ty, x.a)).into()),
    pure("testp subnormal", FLOATS, "p=t", |m, x| is_subnormal(m.ty, x.a).into()),

    // Pairs of halves.
    pure("add rn? ftz? sat?", F16X2, "t=tt", |m, x| each(m, x, float::add)),
    pure("sub rn? ftz? sat?", F16X2, "t=tt", |m, x| each(m, x, float::sub)),
    pure("mul rn? ftz? sat?", F16X2, "t=tt", |m, x| each(m, x, float::mul)),
    pure("fma rn ftz? sat?", F16X2, "t=ttt", |m, x| each(m, x, float::fma)),
    pure("abs ftz?", F16X2, "t=t", |m, x| each(m, x, |m, x| float::with_sign(m, x, f64::abs))),
    pure("neg ftz?", F16X2, "t=t", |m, x| each(m, x, |m, x| float::with_sign(m, x, |a| -a))),
    pure("min ftz?", F16X2, "t=tt", |m, x| each(m, x, |m, x| float::extreme(m, x, Less))),
    pure("max ftz?", F16X2, "t=tt", |m, x| each(m, x, |m, x| float::extreme(m, x, Greater))),
    row(with!(comparison "setp"), F16X2, "pq=tt", SETP_OF_PAIRS),
    row(with!(comparison "setp and|or|xor"), F16X2, "pq=ttn", SETP_OF_PAIRS),
    pure("cvt rn|rz", &["f16x2", "f32"], "t=ss", |m, x| halves::pack(m, x, Type::F16)).since(80, 7, 0),
    pure("cvt rn|rz bf16x2", F32, "b=tt", |m, x| halves::pack(m, x, Type::BF16)).since(80, 7, 0),

    // Approximations.
    pure("div approx ftz?", F32, "t=tt", approx::div),
    pure("div full ftz?", F32, "t=tt", approx::div_full),
    pure("rcp approx ftz?", F32, "t=t", approx::rcp),
    pure("rcp approx ftz", F64, "t=t", |m, x| approx::gross(m, x, f64::recip)),
    pure("sqrt approx ftz?", F32, "t=t", approx::sqrt),
    pure("rsqrt approx", FLOATS, "t=t", approx::rsqrt),
    pure("rsqrt approx ftz", F32, "t=t", approx::rsqrt),
    pure("rsqrt approx ftz", F64, "t=t", |m, x| approx::gross(m, x, |a| a.sqrt().recip())),
    pure("sin approx ftz?", F32, "t=t", |m, x| approx::wave(m, x, f64::sin)),
    pure("cos approx ftz?", F32, "t=t", |m, x| approx::wave(m, x, f64::cos)),
    pure("lg2 approx ftz?", F32, "t=t", approx::lg2),
    pure("ex2 approx ftz?", F32, "t=t", approx::ex2),
    pure("ex2 approx", F16, "t=t", approx::ex2),
    pure("tanh approx", SHORT_FLOATS, "t=t", approx::tanh),

    // Comparison, selection and conversion.
    row(with!(comparison "setp"), COMPARABLE, "pq=tt", SETP),
    row(with!(comparison "setp and|or|xor"), COMPARABLE, "pq=ttn", SETP),
    pure(with!(comparison "set"), &["u32|s32|f32", VALUE], "t=ss", float::set),
    pure(with!(comparison "set and|or|xor"), &["u32|s32|f32", VALUE], "t=ssn", float::set),
    pure("selp", &[VALUE], "t=ttp", |_, x| if x.c != 0 { x.a } else { x.b }),
    pure("mov", &[VALUE], "t=m", |_, x| x.a),
    pure("mov", PRED, "t=t", |_, x| x.a),
    pure("cvt rn|rz|rm|rp|rni|rzi|rmi|rpi? ftz? sat?", &[NUMBER, NUMBER], "T=S", convert::convert),
    pure("cvta global", U64, "t=m", |_, x| x.a),
    pure("cvta to global", U64, "t=t", |_, x| x.a),
    pure("cvta shared|shared::cta|local|const|param", U64, "t=m", |_, x| (x.a & 0xffff_ffff) + WINDOW),
    pure("cvta to shared|shared::cta|local|const|param", U64, "t=t", |_, x| x.a.wrapping_sub(WINDOW)),

    // Memory.
    row(with!(eviction "ld weak? global|shared|shared::cta|local|const|param? L2::64B|L2::128B|L2::256B? ca|cg|cs|lu|cv"), STORABLE, "v=a", Op::Load),
    row(with!(eviction "ld global nc L2::64B|L2::128B|L2::256B? ca|cg|cs"), STORABLE, "v=a", Op::Load),
    row("ld volatile global|shared|shared::cta? v2|v4?", STORABLE, "v=a", Op::Load),
    row(with!(scope "ld relaxed|acquire"), STORABLE, "v=a", Op::Load),
    row(with!(eviction "st weak? global|shared|shared::cta|local|param? wb|cg|cs|wt"), STORABLE, "av", Op::Store),
    row("st volatile global|shared|shared::cta? v2|v4?", STORABLE, "av", Op::Store),
    row(with!(scope "st relaxed|release"), STORABLE, "av", Op::Store),
    row("membar cta|gl|sys", NONE, "", Op::Fence),
    row("fence sc|acq_rel|acquire|release? cta|cluster|gpu|sys", NONE, "", Op::Fence),

    // Atomics.
    row(with!(atom "add"), &["u32|s32|u64"], "t=at", Atomic(ADD)),
    row(with!(atom "add"), FLOATS, "t=at", Atomic(float::atomic_add)),
    row(with!(atom "add noftz"), HALVES, "t=at", Atomic(float::add)),
    row(with!(atom "min"), LONG_INTS, "t=at", Atomic(integer::min)),
    row(with!(atom "max"), LONG_INTS, "t=at", Atomic(integer::max)),
    row(with!(atom "and"), LONG_BITS, "t=at", Atomic(AND)),
    row(with!(atom "or"), LONG_BITS, "t=at", Atomic(OR)),
    row(with!(atom "xor"), LONG_BITS, "t=at", Atomic(XOR)),
    row(with!(atom "inc"), U32, "t=at", Atomic(INCREMENT)),
    row(with!(atom "dec"), U32, "t=at", Atomic(DECREMENT)),
    row(with!(atom "exch"), LONG_BITS, "t=at", Atomic(|_, x| x.b)),
    row(with!(atom "cas"), BITS, "t=att", Atomic(|_, x| if x.a == x.b { x.c } else { x.a })),
    row(with!(red "add"), &["u32|s32|u64"], "at", Atomic(ADD)),
    row(with!(red "add"), FLOATS, "at", Atomic(float::atomic_add)),
    row(with!(red "add noftz"), HALVES, "at", Atomic(float::add)),
    row(with!(red "min"), LONG_INTS, "at", Atomic(integer::min)),
    row(with!(red "max"), LONG_INTS, "at", Atomic(integer::max)),
    row(with!(red "and"), LONG_BITS, "at", Atomic(AND)),
    row(with!(red "or"), LONG_BITS, "at", Atomic(OR)),
    row(with!(red "xor"), LONG_BITS, "at", Atomic(XOR)),
    row(with!(red "inc"), U32, "at", Atomic(INCREMENT)),
    row(with!(red "dec"), U32, "at", Atomic(DECREMENT)),

    // The lanes of a warp.
    row("activemask", B32, "t=", Op::ActiveMask),
    row("bar warp sync", NONE, "u", Collective(Meet)),
    row("shfl sync up", B32, "tq=tttu", Collective(Shuffle(|lane, b, _, bound| lane.checked_sub(b).filter(|&j| j >= bound)))),
    row("shfl sync down", B32, "tq=tttu", Collective(Shuffle(|lane, b, _, bound| Some(lane + b).filter(|&j| j <= bound)))),
    row("shfl sync bfly", B32, "tq=tttu", Collective(Shuffle(|lane, b, _, bound| Some(lane ^ b).filter(|&j| j <= bound)))),
    row("shfl sync idx", B32, "tq=tttu", Collective(Shuffle(|lane, b, segment, bound| Some((lane & segment) | (b & !segment)).filter(|&j| j <= bound)))),
    row("vote sync all", PRED, "p=nu", Collective(Vote(|ballot, voters| (ballot == voters).into()))),
    row("vote sync any", PRED, "p=nu", Collective(Vote(|ballot, _| (ballot != 0).into()))),
    row("vote sync uni", PRED, "p=nu", Collective(Vote(|ballot, voters| (ballot == 0 || ballot == voters).into()))),
    row("vote sync ballot", B32, "t=nu", Collective(Vote(|ballot, _| ballot))),
    row("redux sync add", INTS_32, "t=tu", Collective(Reduce(ADD))),
    row("redux sync min", INTS_32, "t=tu", Collective(Reduce(integer::min))),
    row("redux sync max", INTS_32, "t=tu", Collective(Reduce(integer::max))),
    row("redux sync and", B32, "t=tu", Collective(Reduce(AND))),
    row("redux sync or", B32, "t=tu", Collective(Reduce(OR))),
    row("redux sync xor", B32, "t=tu", Collective(Reduce(XOR))),

    // Matrices.
    mma("mma sync aligned m16n8k8 row col", MMA_F16, 16, 8).since(75, 6, 5),
    mma("mma sync aligned m16n8k16 row col", MMA_F16, 16, 16).since(80, 7, 0),
    mma("mma sync aligned m16n8k8 row col", MMA_BF16, 16, 8).since(80, 7, 0),
    mma("mma sync aligned m16n8k16 row col", MMA_BF16, 16, 16).since(80, 7, 0),
    mma("mma sync aligned m8n8k16 row col satfinite?", MMA_BYTES, 8, 16).since(75, 6, 5),
    mma("mma sync aligned m16n8k16 row col satfinite?", MMA_BYTES, 16, 16).since(80, 7, 0),
    mma("mma sync aligned m16n8k32 row col satfinite?", MMA_BYTES, 16, 32).since(80, 7, 0),
    whole_warp("ldmatrix sync aligned m8n8 x1|x2|x4 trans? shared|shared::cta?", "M=a", Matrix::Load).since(75, 6, 5),
    whole_warp("stmatrix sync aligned m8n8 x1|x2|x4 trans? shared|shared::cta?", "aM", Matrix::Store).since(90, 7, 8),
    whole_warp("movmatrix sync aligned m8n8 trans", "b=b", Matrix::Transpose).since(75, 7, 8),

    // Asynchronous copies.
    row("cp async ca|cg shared|shared::cta global L2::64B|L2::128B|L2::256B?", NONE, "haz", Op::Copy(Copying::Start)).since(80, 7, 0),
    row("cp async commit_group", NONE, "", Op::Copy(Copying::Commit)).since(80, 7, 0),
    row("cp async wait_group", NONE, "i", Op::Copy(Copying::Wait)).since(80, 7, 0),
    row("cp async wait_all", NONE, "", Op::Copy(Copying::WaitAll)).since(80, 7, 0),

    // Control.
    row("bar cta? sync", NONE, "k", Op::Barrier),
    row("barrier cta? sync aligned?", NONE, "k", Op::Barrier),
    row("bra uni?", NONE, "l", Op::Branch),
    row("call uni?", NONE, "", Op::Call),
    row("ret uni?", NONE, "", Op::Return),
    row("exit", NONE, "", Op::Exit),
    row("trap", NONE, "", Op::Trap),
];

const MAD_LOW: Op = Pair(|m, x| sum(m, product(m, x), x.c, x.d), |m, x| carry(m, product(m, x), x.c, x.d));
const MAD_HIGH: Op =
    Pair(|m, x| sum(m, high_product(m, x), x.c, x.d), |m, x| carry(m, high_product(m, x), x.c, x.d));
