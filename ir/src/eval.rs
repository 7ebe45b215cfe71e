//! What each operation computes. The reference and the constant folder both run this.

use crate::math;
use crate::op::{AtomicOp, Op};
use crate::types::Type;

impl Op {
    /// The result's bits when `T` is `ty`. Operands past the arity are ignored.
    ///
    /// A subgroup operation is evaluated for a subgroup of one lane; see [`Op::evaluate_lanes`].
    #[inline(always)]
    pub fn evaluate(self, ty: Type, operands: [u64; 3]) -> u64 {
        // Most of what the reference runs is on `u32`, so it gets a copy in which the type is a constant.
        match ty {
            Type::U32 => self.at_type(Type::U32, operands),
            _ => self.at_any_type(ty, operands),
        }
    }

    #[inline(never)]
    fn at_any_type(self, ty: Type, operands: [u64; 3]) -> u64 {
        self.at_type(ty, operands)
    }

    #[inline(always)]
    fn at_type(self, ty: Type, [a, b, c]: [u64; 3]) -> u64 {
        match self {
            Op::Select if a != 0 => b,
            Op::Select => c,
            Op::Bitcast(_) => a,
            Op::Convert(to) => convert(ty, to, a),
            Op::Clamp => clamp(ty, a, b, c),
            Op::Dot4I8 | Op::Dot4U8 => dot4(self == Op::Dot4I8, a, b, c),
            _ if ty.is_float() => float(self, ty, a, b, c),
            _ => integer(self, ty, a, b),
        }
    }

    /// Each lane's result of a group operation, from the operands of the lanes that exist. The lanes of a
    /// workgroup are its invocations, with x running fastest.
    pub fn evaluate_lanes(self, ty: Type, size: u32, lanes: &[[u64; 2]]) -> Vec<u64> {
        let values = lanes.iter().map(|operands| operands[0]);
        let from = |source: fn(u64, u64) -> Option<u64>| {
            let pick = |(lane, [_, n]): (u64, &[u64; 2])| Some(lanes.get(source(lane, *n)? as usize)?[0]);
            (0..).zip(lanes).map(|lane| pick(lane).unwrap_or(0)).collect()
        };
        let result = match self {
            Op::SubgroupShuffleXor => return from(|lane, n| Some(lane ^ n)),
            Op::SubgroupShuffleUp => return from(u64::checked_sub),
            Op::SubgroupShuffleDown => return from(u64::checked_add),
            Op::SubgroupInclusiveAdd => return scan(Op::Add, ty, values.collect()),
            Op::WorkgroupAdd | Op::WorkgroupMin | Op::WorkgroupMax => {
                self.combiner().and_then(|op| tree(op, ty, values.collect()).pop()?.pop())
            }
            Op::WorkgroupExclusiveAdd => {
                let levels = tree(Op::Add, ty, values.collect());
                let before = |lane: usize| {
                    let blocks = levels.iter().enumerate().rev().filter(|(level, _)| lane >> level & 1 == 1);
                    let sums = blocks.map(|(level, sums)| sums[(lane >> level) - 1]);
                    sums.reduce(|sum, next| Op::Add.evaluate(ty, [sum, next, 0])).unwrap_or(0)
                };
                return (0..lanes.len()).map(before).collect();
            }
            Op::SubgroupShuffle => {
                let pick =
                    |source: u64| lanes.get((source % u64::from(size)) as usize).map_or(0, |lane| lane[0]);
                return lanes.iter().map(|operands| pick(operands[1])).collect();
            }
            Op::SubgroupExclusiveAdd => {
                return [0]
                    .into_iter()
                    .chain(scan(Op::Add, ty, values.collect()))
                    .take(lanes.len())
                    .collect();
            }
            Op::SubgroupBallot => Some(values.enumerate().map(|(lane, vote)| vote << lane).sum()),
            _ => self.combiner().and_then(|op| scan(op, ty, values.collect()).pop()),
        };
        vec![result.unwrap_or(0); lanes.len()]
    }

    /// The operation with which a reduction combines two lanes.
    pub fn combiner(self) -> Option<Op> {
        match self {
            Op::SubgroupAdd | Op::WorkgroupAdd => Some(Op::Add),
            Op::SubgroupMin | Op::WorkgroupMin => Some(Op::Min),
            Op::SubgroupMax | Op::WorkgroupMax => Some(Op::Max),
            Op::SubgroupAnd | Op::SubgroupAll => Some(Op::And),
            Op::SubgroupOr | Op::SubgroupAny => Some(Op::Or),
            Op::SubgroupXor => Some(Op::Xor),
            _ => None,
        }
    }
}

impl AtomicOp {
    /// The operand with which it changes nothing, if there is one.
    pub fn identity(self, ty: Type) -> Option<u64> {
        match self {
            _ if !ty.is_integer() => None,
            Self::Add | Self::Sub | Self::Or | Self::Xor => Some(0),
            Self::And => Some(ty.wrap(-1)),
            Self::Min => Some(ty.wrap(ty.limits().1)),
            Self::Max => Some(ty.wrap(ty.limits().0)),
            Self::Exchange | Self::Cas => None,
        }
    }

    /// The element's new bits. `Cas` takes the expected value and then the new one.
    pub fn evaluate(self, ty: Type, old: u64, [first, second]: [u64; 2]) -> u64 {
        let op = match self {
            Self::Add => Op::Add,
            Self::Sub => Op::Sub,
            Self::Min => Op::Min,
            Self::Max => Op::Max,
            Self::And => Op::And,
            Self::Or => Op::Or,
            Self::Xor => Op::Xor,
            Self::Exchange => return first,
            Self::Cas => return if old == first { second } else { old },
        };
        op.evaluate(ty, [old, first, 0])
    }
}

/// An inclusive scan by doubling distances, which fixes the order in which floats are added.
fn scan(op: Op, ty: Type, mut values: Vec<u64>) -> Vec<u64> {
    for distance in (0..values.len().next_power_of_two().ilog2()).map(|round| 1 << round) {
        for lane in (distance..values.len()).rev() {
            values[lane] = op.evaluate(ty, [values[lane - distance], values[lane], 0]);
        }
    }
    values
}

/// The values, then neighbouring pairs of them combined, and so on up to one. An odd last one goes up as it is.
fn tree(op: Op, ty: Type, values: Vec<u64>) -> Vec<Vec<u64>> {
    let combine = |pair: &[u64]| pair.get(1).map_or(pair[0], |&right| op.evaluate(ty, [pair[0], right, 0]));
    std::iter::successors(Some(values), |level| {
        (level.len() > 1).then(|| level.chunks(2).map(combine).collect())
    })
    .collect()
}

#[inline(never)]
fn dot4(is_signed: bool, a: u64, b: u64, sum: u64) -> u64 {
    let byte = |word: u64, at: u32| match (word >> (8 * at)) as u8 {
        byte if is_signed => i32::from(byte as i8),
        byte => i32::from(byte),
    };
    (0..4).fold(sum as u32, |sum, at| sum.wrapping_add_signed(byte(a, at) * byte(b, at))).into()
}

#[inline(never)]
fn clamp(ty: Type, value: u64, low: u64, high: u64) -> u64 {
    Op::Min.evaluate(ty, [Op::Max.evaluate(ty, [value, low, 0]), high, 0])
}

fn convert(from: Type, to: Type, bits: u64) -> u64 {
    if from == to {
        return bits;
    }
    if from.is_float() {
        let number = from.to_f64(bits);
        return match to {
            Type::BOOL => (number != 0.0).into(),
            _ if to.is_float() => to.round(number),
            _ => saturate(to, number as i128),
        };
    }
    let number = from.to_i128(bits);
    match to {
        Type::BOOL => (number != 0).into(),
        // Going through `f64` would round a 64-bit integer twice.
        Type::F32 => (number as f32).to_bits().into(),
        _ if to.is_float() => to.round(number as f64),
        _ => to.wrap(number),
    }
}

fn saturate(ty: Type, number: i128) -> u64 {
    let (least, greatest) = ty.limits();
    ty.wrap(number.clamp(least, greatest))
}

#[inline(always)]
fn integer(op: Op, ty: Type, a: u64, b: u64) -> u64 {
    let (x, y) = (ty.to_i128(a), ty.to_i128(b));
    let width = ty.width();
    let count = b as u32 & (width - 1);
    let rotate_left = |count: u32| (a << count | a >> ((width - count) & (width - 1))) & ty.mask();
    match op {
        Op::Neg => ty.wrap(-x),
        Op::Not => ty.wrap(!x),
        Op::Add => ty.wrap(x + y),
        Op::Sub => ty.wrap(x - y),
        Op::Mul => a.wrapping_mul(b) & ty.mask(),
        Op::Div => x.checked_div(y).map_or(a, |quotient| ty.wrap(quotient)),
        Op::Rem => x.checked_rem(y).map_or(0, |remainder| ty.wrap(remainder)),
        Op::Shl => (a << count) & ty.mask(),
        Op::Shr => ty.wrap(x >> count),
        Op::And | Op::LazyAnd => a & b,
        Op::Or | Op::LazyOr => a | b,
        Op::Xor => a ^ b,
        Op::Eq => (x == y).into(),
        Op::Ne => (x != y).into(),
        Op::Lt => (x < y).into(),
        Op::Le => (x <= y).into(),
        Op::Gt => (x > y).into(),
        Op::Ge => (x >= y).into(),
        Op::Min => ty.wrap(x.min(y)),
        Op::Max => ty.wrap(x.max(y)),
        Op::Abs => ty.wrap(x.abs()),
        Op::AbsDiff => x.abs_diff(y) as u64,
        Op::SatAdd => saturate(ty, x + y),
        Op::SatSub => saturate(ty, x - y),
        Op::MulHi => ty.wrap(x.wrapping_mul(y) >> width),
        Op::Popcount => a.count_ones().into(),
        Op::Clz => (a.leading_zeros() - (64 - width)).into(),
        Op::Ctz => a.trailing_zeros().min(width).into(),
        Op::ReverseBits => a.reverse_bits() >> (64 - width),
        Op::Rotl => rotate_left(count),
        Op::Rotr => rotate_left((width - count) & (width - 1)),
        _ => one_lane(op, a),
    }
}

/// Works in `f64`, which is wide enough that rounding again to a shorter type changes nothing.
///
/// It asks the host only for what IEEE 754 fixes exactly. The rest is our own library's.
fn float(op: Op, ty: Type, a: u64, b: u64, c: u64) -> u64 {
    let [x, y, z] = [a, b, c].map(|bits| ty.to_f64(bits));
    let number = match op {
        Op::Neg => return a ^ ty.sign_bit(),
        Op::Abs => return a & !ty.sign_bit(),
        Op::Copysign => return a & !ty.sign_bit() | b & ty.sign_bit(),
        Op::Eq => return (x == y).into(),
        Op::Ne => return (x != y).into(),
        Op::Lt => return (x < y).into(),
        Op::Le => return (x <= y).into(),
        Op::Gt => return (x > y).into(),
        Op::Ge => return (x >= y).into(),
        Op::IsNan => return x.is_nan().into(),
        Op::IsInf => return x.is_infinite().into(),
        Op::IsFinite => return x.is_finite().into(),
        Op::Min | Op::Max if x.is_nan() => return b,
        Op::Min | Op::Max if y.is_nan() => return a,
        Op::Min | Op::Max => return if x.total_cmp(&y).is_le() == (op == Op::Min) { a } else { b },
        Op::Sign if x == 0.0 || x.is_nan() => return a,
        Op::Sign => x.signum(),
        Op::Add => x + y,
        Op::Sub => x - y,
        Op::Mul => x * y,
        Op::Div => x / y,
        Op::Rem => x % y,
        // The one case in which rounding twice would show.
        Op::Fma if ty == Type::F32 => fma_f32(x as f32, y as f32, z as f32).into(),
        Op::Fma => x.mul_add(y, z),
        Op::Floor => x.floor(),
        Op::Ceil => x.ceil(),
        Op::Trunc => x.trunc(),
        Op::Round => x.round_ties_even(),
        Op::Sqrt => x.sqrt(),
        _ => return math::evaluate(op, ty, [a, b]).unwrap_or_else(|| one_lane(op, a)),
    };
    ty.round(number)
}

fn one_lane(op: Op, value: u64) -> u64 {
    debug_assert!(op.is_group(), "{op:?} has no evaluation at this type");
    if matches!(op, Op::SubgroupExclusiveAdd | Op::WorkgroupExclusiveAdd) { 0 } else { value }
}

/// Rust's `f32::mul_add` rounds a subnormal result twice on a CPU with no such instruction.
pub fn fma_f32(a: f32, b: f32, c: f32) -> f32 {
    let (product, term) = (f64::from(a) * f64::from(b), f64::from(c));
    let sum = product + term;
    let share = sum - product;
    let lost = (product - (sum - share)) + (term - share);
    if lost == 0.0 || !sum.is_finite() {
        return sum as f32;
    }
    // Of the two doubles around the exact sum, the odd one is no tie between floats.
    let truncated = sum.to_bits() - u64::from((lost < 0.0) != (sum < 0.0));
    f64::from_bits(truncated | 1) as f32
}
