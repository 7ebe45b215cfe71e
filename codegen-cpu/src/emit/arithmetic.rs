//! An operation on scalars, or on vectors. A comparison of vectors gives ones or zeros, in lanes as wide as theirs.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{InstBuilder, types};
use twinlane_ir::internal::{Op, Type};

use super::lanes::{Lanes, part_type, scalar_type};
use super::{Emitter, Register};

impl Emitter<'_, '_> {
    /// A shift's count is a scalar in either case.
    pub(super) fn operate(&mut self, op: Op, ty: Type, operands: &[Register]) -> Register {
        let [x, y, z] = [0, 1, 2].map(|at| *operands.get(at).unwrap_or(&operands[0]));
        // Passes that come after `simplify` leave these to a driver.
        match [x, y, z].map(|it| self.constant_of(it).filter(|_| ty.is_integer())) {
            [Some(x), Some(y), Some(z)] => {
                return self.constant(scalar_type(op.result(ty)), op.evaluate(ty, [x, y, z]));
            }
            [_, Some(0), _] if op == Op::Add => return x,
            _ => {}
        }
        match op {
            Op::Select => self.pick(x, y, z),
            Op::Convert(to) => self.convert(x, ty, to),
            Op::Bitcast(to) => {
                self.cast(x, if self.type_of(x).is_vector() { part_type(to) } else { scalar_type(to) })
            }
            Op::Fma if ty == Type::F16 => self.fma_of_halves(&[x, y, z].map(Lanes::uniform)).first(),
            _ if ty.is_float() => self.on_floats(op, ty, [x, y, z]),
            _ => self.on_integers(op, ty, [x, y]),
        }
    }

    pub(super) fn pick(&mut self, condition: Register, if_true: Register, if_false: Register) -> Register {
        let ty = self.type_of(if_true);
        if !ty.is_vector() {
            return self.ins().select(condition, if_true, if_false);
        }
        let condition = self.cast(condition, ty);
        self.ins().bitselect(condition, if_true, if_false)
    }

    fn on_integers(&mut self, op: Op, ty: Type, [x, y]: [Register; 2]) -> Register {
        use IntCC::*;
        let (is_signed, is_vector) = (ty.is_signed(), self.type_of(x).is_vector());
        let mut compare = |it: IntCC| self.ins().icmp(if is_signed { it } else { it.unsigned() }, x, y);
        match op {
            Op::Eq => compare(Equal),
            Op::Ne => compare(NotEqual),
            Op::Lt => compare(SignedLessThan),
            Op::Le => compare(SignedLessThanOrEqual),
            Op::Gt => compare(SignedGreaterThan),
            Op::Ge => compare(SignedGreaterThanOrEqual),
            Op::Not if ty == Type::BOOL && !is_vector => self.ins().bxor_imm(x, 1),
            Op::Not => self.ins().bnot(x),
            Op::Neg => self.ins().ineg(x),
            Op::Abs => self.ins().iabs(x),
            Op::Add => self.ins().iadd(x, y),
            Op::Sub => self.ins().isub(x, y),
            Op::Mul => match self.constant_of(y).filter(|it| it.is_power_of_two()) {
                Some(factor) => self.ins().ishl_imm(x, i64::from(factor.ilog2())),
                None => self.ins().imul(x, y),
            },
            Op::Div if is_signed => self.ins().sdiv(x, y),
            Op::Div => self.ins().udiv(x, y),
            Op::Rem => self.ins().urem(x, y),
            Op::And => self.ins().band(x, y),
            Op::Or => self.ins().bor(x, y),
            Op::Xor => self.ins().bxor(x, y),
            Op::Shl => self.ins().ishl(x, y),
            Op::Shr if is_signed => self.ins().sshr(x, y),
            Op::Shr => self.ins().ushr(x, y),
            Op::Rotl | Op::Rotr if is_vector => {
                let rest = match self.constant_of(y) {
                    Some(count) => self.word((count as u32).wrapping_neg() % ty.width()),
                    None => self.ins().ineg(y),
                };
                let (left, right) = if op == Op::Rotl { (y, rest) } else { (rest, y) };
                let (high, low) = (self.ins().ishl(x, left), self.ins().ushr(x, right));
                self.ins().bor(high, low)
            }
            Op::Rotl => self.ins().rotl(x, y),
            Op::Rotr => self.ins().rotr(x, y),
            Op::Min | Op::Max if is_vector && ty.width() == 64 => {
                let is_first = self.on_integers(if op == Op::Min { Op::Lt } else { Op::Gt }, ty, [x, y]);
                self.pick(is_first, x, y)
            }
            Op::Min if is_signed => self.ins().smin(x, y),
            Op::Min => self.ins().umin(x, y),
            Op::Max if is_signed => self.ins().smax(x, y),
            Op::Max => self.ins().umax(x, y),
            Op::MulHi if is_vector => self.high_words(x, y, is_signed),
            Op::MulHi if is_signed => self.ins().smulhi(x, y),
            Op::MulHi => self.ins().umulhi(x, y),
            Op::Popcount if is_vector => {
                // A product adds the counts of the four bytes up in the highest.
                let bytes = self.cast(x, types::I8X16);
                let counts = self.ins().popcnt(bytes);
                let (counts, ones) = (self.cast(counts, types::I32X4), self.like(x, 0x0101_0101));
                let sums = self.ins().imul(counts, ones);
                self.ins().ushr_imm(sums, 24)
            }
            Op::Popcount => self.ins().popcnt(x),
            Op::Clz => self.ins().clz(x),
            Op::Ctz => self.ins().ctz(x),
            Op::ReverseBits => self.ins().bitrev(x),
            _ => unreachable!("lowering has expanded {op:?} of {ty}"),
        }
    }

    fn high_words(&mut self, x: Register, y: Register, is_signed: bool) -> Register {
        let products = [false, true].map(|is_high| {
            let [x, y] = [x, y].map(|it| self.widen(it, is_signed, is_high));
            self.ins().imul(x, y)
        });
        self.shuffle(products, 4, &[1, 3, 5, 7], types::I32X4)
    }

    /// Half of a vector's lanes, each twice as wide.
    pub(super) fn widen(&mut self, vector: Register, is_signed: bool, is_high: bool) -> Register {
        match (is_signed, is_high) {
            (false, false) => self.ins().uwiden_low(vector),
            (false, true) => self.ins().uwiden_high(vector),
            (true, false) => self.ins().swiden_low(vector),
            (true, true) => self.ins().swiden_high(vector),
        }
    }

    fn on_floats(&mut self, op: Op, ty: Type, [x, y, z]: [Register; 3]) -> Register {
        use FloatCC::*;
        let mut compare = |it: FloatCC| self.ins().fcmp(it, x, y);
        match op {
            Op::Eq => compare(Equal),
            Op::Ne => compare(NotEqual),
            Op::Lt => compare(LessThan),
            Op::Le => compare(LessThanOrEqual),
            Op::Gt => compare(GreaterThan),
            Op::Ge => compare(GreaterThanOrEqual),
            Op::IsNan => compare(Unordered),
            Op::IsInf | Op::IsFinite => {
                let (size, infinity) = (self.ins().fabs(x), self.like(x, ty.round(f64::INFINITY)));
                self.ins().fcmp(if op == Op::IsInf { Equal } else { LessThan }, size, infinity)
            }
            Op::Neg => self.ins().fneg(x),
            Op::Abs => self.ins().fabs(x),
            Op::Add => self.ins().fadd(x, y),
            Op::Sub => self.ins().fsub(x, y),
            Op::Mul => self.ins().fmul(x, y),
            Op::Div => self.ins().fdiv(x, y),
            Op::Fma => self.ins().fma(x, y, z),
            Op::Sqrt => self.ins().sqrt(x),
            Op::Rsqrt => {
                let (one, root) = (self.like(x, ty.round(1.0)), self.ins().sqrt(x));
                self.ins().fdiv(one, root)
            }
            Op::Floor => self.ins().floor(x),
            Op::Ceil => self.ins().ceil(x),
            Op::Trunc => self.ins().trunc(x),
            Op::Round => self.ins().nearest(x),
            Op::Min | Op::Max => self.extreme(op == Op::Min, x, y),
            _ => unreachable!("lowering has expanded {op:?} of {ty}"),
        }
    }

    /// Cranelift's own `fmin` gives the NaN, where the language gives the other operand.
    fn extreme(&mut self, is_least: bool, x: Register, y: Register) -> Register {
        let (ty, [low, high]) = (self.type_of(x), if is_least { [x, y] } else { [y, x] });
        // Each takes its last operand if they are equal or unordered.
        let [is_x, is_y] = [[low, high], [high, low]].map(|[a, b]| self.ins().fcmp(FloatCC::LessThan, a, b));
        let picked = [self.pick(is_x, x, y), self.pick(is_y, y, x)];
        let [a, b] = picked.map(|it| self.cast(it, ty.as_int()));
        let signed = if is_least { self.ins().bor(a, b) } else { self.ins().band(a, b) };
        let signed = self.cast(signed, ty);
        [(x, y), (y, x)].into_iter().fold(signed, |result, (one, other)| {
            let is_nan = self.ins().fcmp(FloatCC::Unordered, one, one);
            self.pick(is_nan, other, result)
        })
    }
}
