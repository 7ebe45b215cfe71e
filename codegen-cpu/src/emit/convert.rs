//! Conversions. An `f16` is a word with its bits, and is converted by integer arithmetic.

use std::slice::from_ref;

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{InstBuilder, types};
use twinlane_ir::internal::{Op, Type};

use super::lanes::{Lanes, Parts, part_type, scalar_type};
use super::{Emitter, Register};

/// What the exponent's field of an `f32` has more than that of an `f16`, in its place.
const REBIAS: u64 = (127 - 15) << 23;

impl Emitter<'_, '_> {
    /// Of a scalar, or of a vector whose lanes keep their width.
    pub(super) fn convert(&mut self, x: Register, from: Type, to: Type) -> Register {
        let ty = if self.type_of(x).is_vector() { part_type(to) } else { scalar_type(to) };
        match (from, to) {
            _ if from == to => x,
            (Type::F16, _) => {
                let single = self.widen_half(x);
                self.convert(single, Type::F32, to)
            }
            (Type::F64, Type::F16) => {
                let odd = self.round_to_odd(&Lanes::uniform(x)).first();
                self.round_to_half(odd)
            }
            // An integer that an `f32` must round is infinite as an `f16`.
            (_, Type::F16) => {
                let single = self.convert(x, from, Type::F32);
                self.round_to_half(single)
            }
            (Type::F32, Type::F64) => self.ins().fpromote(ty, x),
            (Type::F64, Type::F32) => self.ins().fdemote(ty, x),
            _ if from.is_float() && to.is_signed() => self.ins().fcvt_to_sint_sat(ty, x),
            _ if from.is_float() => self.ins().fcvt_to_uint_sat(ty, x),
            _ if to.is_float() && from.is_signed() => self.ins().fcvt_from_sint(ty, x),
            _ if to.is_float() => self.ins().fcvt_from_uint(ty, x),
            _ if from.width() == to.width() => x,
            _ if from.width() > to.width() => self.ins().ireduce(ty, x),
            _ if from.is_signed() => self.ins().sextend(ty, x),
            _ => self.ins().uextend(ty, x),
        }
    }

    pub(super) fn convert_lanes(&mut self, lanes: &Lanes, from: Type, to: Type) -> Parts {
        let parts = self.parts(lanes, from);
        let halves = || parts.iter().flat_map(|&it| [(it, false), (it, true)]);
        let through = |this: &mut Self, single: Lanes| this.convert_lanes(&single, Type::F32, to);
        match (from, to) {
            _ if (from.width() == 64) == (to.width() == 64) => {
                parts.iter().map(|&it| self.convert(it, from, to)).collect()
            }
            (Type::F16, _) => {
                let single = self.convert_lanes(lanes, from, Type::F32);
                through(self, Lanes::Parts(single))
            }
            (_, Type::F16) => {
                let odd = self.round_to_odd(lanes);
                through(self, odd)
            }
            (Type::F64, _) => {
                let low: Parts = parts.iter().map(|&it| self.ins().fvdemote(it)).collect();
                low.chunks(2).map(|it| self.shuffle([it[0], it[1]], 8, &[0, 2], types::F32X4)).collect()
            }
            (_, Type::F64) => Parts::from_iter(halves().map(|(part, is_high)| {
                let ty = part_type(from);
                let low = if is_high { self.shuffle([part; 2], 4, &[2, 3], ty) } else { part };
                if from.is_float() {
                    return self.ins().fvpromote_low(low);
                }
                let wide = self.widen(low, from.is_signed(), false);
                self.convert(wide, from, to)
            })),
            _ if from.width() == 64 => self.narrowed(&parts),
            _ => halves().map(|(part, is_high)| self.widen(part, from.is_signed(), is_high)).collect(),
        }
    }

    /// The `f32` towards zero from an `f64`, with its last bit set if it is inexact. It rounds to the same `f16`.
    fn round_to_odd(&mut self, x: &Lanes) -> Lanes {
        use {Op::*, Type as T};
        let nearest = self.apply(Convert(T::F32), T::F64, from_ref(x));
        let back = self.apply(Convert(T::F64), T::F32, from_ref(&nearest));
        let sizes = [&back, x].map(|it| self.apply(Abs, T::F64, from_ref(it)));
        let [is_over, is_inexact] = [Gt, Ne].map(|op| self.apply(op, T::F64, &sizes));
        let one = Lanes::uniform(self.word(1));
        let bits = self.apply(Bitcast(T::U32), T::F32, &[nearest]);
        let odd = [(Sub, is_over), (Or, is_inexact)].into_iter().fold(bits, |bits, (op, condition)| {
            let changed = self.apply(op, T::U32, &[bits.clone(), one.clone()]);
            self.apply(Select, T::U32, &[condition, changed, bits])
        });
        self.apply(Bitcast(T::F32), T::U32, &[odd])
    }

    /// `op` on words and a constant.
    fn with(&mut self, op: Op, words: Register, constant: u64) -> Register {
        let is_count = matches!(op, Op::Shl | Op::Shr);
        let constant = if is_count { self.word(constant as u32) } else { self.like(words, constant) };
        self.operate(op, Type::I32, &[words, constant])
    }

    fn widen_half(&mut self, half: Register) -> Register {
        let (words, size) = (self.type_of(half), self.with(Op::And, half, 0x7fff));
        let floats = if words.is_vector() { types::F32X4 } else { types::F32 };
        let moved = self.with(Op::Shl, size, 13);
        let (is_special, special) = (self.with(Op::Gt, size, 0x7bff), self.with(Op::Or, moved, 0x7f80_0000));
        let normal = self.with(Op::Add, moved, REBIAS);
        let large = self.pick(is_special, special, normal);
        // A subnormal is a count of the least one.
        let (count, least) =
            (self.ins().fcvt_from_sint(floats, size), self.constant(floats, (127 - 24) << 23));
        let small = self.ins().fmul(count, least);
        let (small, is_large) = (self.cast(small, words), self.with(Op::Gt, size, 0x3ff));
        let (unsigned, sign) = (self.pick(is_large, large, small), self.ins().bxor(half, size));
        let sign = self.with(Op::Shl, sign, 16);
        let bits = self.ins().bor(unsigned, sign);
        self.cast(bits, floats)
    }

    fn round_to_half(&mut self, x: Register) -> Register {
        let (words, magnitude) = (self.type_of(x).as_int(), self.ins().fabs(x));
        let [bits, size] = [x, magnitude].map(|it| self.cast(it, words));
        // Next to 0.5, an `f32`'s last place is that of a subnormal `f16`, so the sum does the rounding.
        let half = self.like(x, 0x3f00_0000);
        let sum = self.ins().fadd(magnitude, half);
        let sum = self.cast(sum, words);
        let small = self.with(Op::Sub, sum, 0x3f00_0000);
        let kept = self.with(Op::Shr, size, 13);
        let (odd, raised) = (self.with(Op::And, kept, 1), self.with(Op::Sub, size, REBIAS - 0xfff));
        let raised = self.ins().iadd(raised, odd);
        let normal = self.with(Op::Shr, raised, 13);
        let (normal, least) = (self.with(Op::Min, normal, 0x7c00), self.like(size, REBIAS + (1 << 23)));
        let is_small = self.ins().icmp(IntCC::SignedLessThan, size, least);
        let (number, nan) = (self.pick(is_small, small, normal), self.like(size, 0x7e00));
        let is_nan = self.ins().fcmp(FloatCC::Unordered, x, x);
        let (unsigned, high) = (self.pick(is_nan, nan, number), self.with(Op::Shr, bits, 16));
        let sign = self.with(Op::And, high, 0x8000);
        self.ins().bor(unsigned, sign)
    }

    /// An `f64` has so many more digits that rounding twice changes nothing.
    pub(super) fn fma_of_halves(&mut self, operands: &[Lanes]) -> Lanes {
        let widen = |it: &Lanes| self.apply(Op::Convert(Type::F64), Type::F16, from_ref(it));
        let wide = Vec::from_iter(operands.iter().map(widen));
        let result = self.apply(Op::Fma, Type::F64, &wide);
        self.apply(Op::Convert(Type::F16), Type::F64, &[result])
    }

    pub(super) fn halves_of(&mut self, word: &Lanes) -> [Lanes; 2] {
        [(Op::And, 0xffff), (Op::Shr, 16)].map(|(op, constant)| {
            let constant = Lanes::uniform(self.word(constant));
            self.apply(op, Type::U32, &[word.clone(), constant])
        })
    }

    pub(super) fn word_of(&mut self, halves: &[Lanes]) -> Lanes {
        let count = Lanes::uniform(self.word(16));
        let high = self.apply(Op::Shl, Type::U32, &[halves[1].clone(), count]);
        self.apply(Op::Or, Type::U32, &[halves[0].clone(), high])
    }
}
