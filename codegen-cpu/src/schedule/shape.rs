//! How a value runs along the invocations of a gang.

use twinlane_ir::internal::{Op, Type};

use super::WIDEST;

/// With a longer stride, lanes are too far apart for their distance to matter.
const LONGEST_STRIDE: u32 = 1 << 16;

/// Within each aligned block of neighbours on x, those that have the value have `first + stride * lane`, which
/// wraps. It is then a *line*, and one scalar stands for it. With a stride of zero, it is *uniform*.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape {
    /// The size of those blocks, as a power of two.
    span: u8,
    /// How many of the low bits of `first` are zero.
    zeros: u8,
    /// It holds only for invocations that run in step, since it rests on memory that others may write.
    is_fleeting: bool,
    pub stride: u32,
}

impl Shape {
    pub const VARYING: Self = Self { span: 0, zeros: 0, is_fleeting: false, stride: 0 };
    pub const UNIFORM: Self = Self { span: WIDEST.ilog2() as u8, ..Self::VARYING };

    pub(super) fn constant(bits: u64) -> Self {
        Self { zeros: (bits as u32).trailing_zeros() as u8, ..Self::UNIFORM }
    }

    /// That of a value that is uniform in gangs of up to so many lanes.
    pub(super) fn uniform_in(width: u32) -> Self {
        Self::UNIFORM.within(width.ilog2() as u8)
    }

    /// That of `lid.x` and `gid.x` in a workgroup so wide.
    pub(super) fn position(size: u32) -> Self {
        let span = Self::UNIFORM.span.min(size.trailing_zeros() as u8);
        Self { span, zeros: span, is_fleeting: false, stride: 1 }.checked()
    }

    /// Whether it is a line in a gang of this width. For a condition, that means uniform.
    pub fn is_line(self, width: u32) -> bool {
        1 << self.span >= width
    }

    pub fn is_uniform(self, width: u32) -> bool {
        width == 1 || (self.is_line(width) && self.stride == 0)
    }

    /// Whether the lanes of such a gang count up from a multiple of its width, and so can't wrap.
    pub fn is_aligned(self, width: u32) -> bool {
        self.stride == 1 && self.is_line(width) && 1u64 << self.zeros >= width.into()
    }

    /// No gang has two lanes, so nothing is lost there.
    fn checked(self) -> Self {
        if self.span < 2 || self.stride > LONGEST_STRIDE { Self::VARYING } else { self }
    }

    fn within(self, span: u8) -> Self {
        let span = span.min(self.span);
        Self { span, zeros: self.zeros.min(span + self.stride.trailing_zeros() as u8), ..self }.checked()
    }

    /// What is left of it in blocks where `other` is uniform.
    pub(super) fn under(self, other: Self) -> Self {
        let span = if other.stride == 0 { other.span } else { 0 };
        Self { is_fleeting: self.is_fleeting || other.is_fleeting, ..self }.within(span)
    }

    pub(super) fn fleeting(self) -> Self {
        Self { is_fleeting: true, ..self }.checked()
    }

    /// What is left of it in another stage, whose gangs may differ.
    pub(super) fn lasting(self) -> Self {
        if self.is_fleeting { Self::VARYING } else { self }
    }

    pub(super) fn unaligned(self) -> Self {
        Self { zeros: 0, ..self }
    }

    /// That of a value which has one shape or the other.
    pub(super) fn meet(self, other: Self) -> Self {
        if self.stride == other.stride { self.with(other, self.stride, u8::min) } else { Self::VARYING }
    }

    pub(super) fn plus(self, other: Self) -> Self {
        self.with(other, self.stride + other.stride, u8::min)
    }

    fn with(self, other: Self, stride: u32, zeros: fn(u8, u8) -> u8) -> Self {
        let (a, b) = (self.within(other.span), other.within(self.span));
        let (zeros, is_fleeting) = (zeros(a.zeros, b.zeros).min(32), a.is_fleeting || b.is_fleeting);
        Self { span: a.span, zeros, is_fleeting, stride }.checked()
    }

    /// The bits that tell the lanes apart, if no carry leaves them in blocks so small that `most` bits hold them.
    fn lane_bits(self, most: u8) -> Option<(Self, u32)> {
        let low = Some(self.stride).filter(|it| it.is_power_of_two())?.ilog2() as u8;
        let narrow = self.within(self.zeros.min(most).checked_sub(low)?);
        (narrow.stride != 0).then(|| (narrow, ((1 << narrow.span) - 1) << low))
    }

    /// That of an operation's result. `constants` are those among its first two operands.
    pub(super) fn of(op: Op, ty: Type, operands: &[Self], constants: [Option<u32>; 2]) -> Self {
        if let (Op::Mul | Op::And, [Some(_), None]) = (op, constants) {
            return Self::of(op, ty, &[operands[1], operands[0]], [None, constants[0]]);
        }
        let plain = operands.iter().fold(Self::UNIFORM, |all, &it| all.under(it));
        if ty != Type::U32 && ty != Type::I32 {
            return plain;
        }
        let (x, y) = (operands[0], *operands.last().unwrap_or(&plain));
        // Of a line and a uniform value, in either order.
        let (line, other) = if x.stride == 0 { (y, x) } else { (x, y) };
        let apart = || line.lane_bits(other.zeros).filter(|_| other.stride == 0).map(|it| it.0);
        let flat = |line: Self| Self { stride: 0, zeros: 0, ..line }.under(other);
        let scaled = |by: u32| x.with(Self::constant(by.into()), x.stride.saturating_mul(by), |a, b| a + b);
        let found = match (op, constants[1]) {
            (Op::Bitcast(to) | Op::Convert(to), _) if to.is_integer() && to.width() == 32 => Some(x),
            (Op::Add, _) => Some(x.plus(y)),
            (Op::Sub, _) => x.stride.checked_sub(y.stride).map(|stride| x.with(y, stride, u8::min)),
            (Op::Mul, Some(factor)) => Some(scaled(factor)),
            (Op::Shl, Some(count @ ..32)) => Some(scaled(1 << count)),
            (Op::Select, _) => Some(operands[1].meet(y).under(x)),
            (Op::Mul, _) if line.stride == 0 => Some(x.with(y, 0, |a, b| a + b)),
            (Op::And, _) if line.stride == 0 => Some(x.with(y, 0, u8::max)),
            (Op::Or | Op::Xor | Op::Min | Op::Max, _) if line.stride == 0 => Some(x.with(y, 0, u8::min)),
            (Op::Or | Op::Xor, _) => apart().map(|it| it.plus(other)),
            (Op::Shr, Some(count @ ..32)) if x.stride == 0 => {
                Some(Self { zeros: x.zeros.saturating_sub(count as u8), ..x })
            }
            (Op::Shr, Some(count @ ..32)) => x.lane_bits(count as u8).map(|it| flat(it.0)),
            (Op::And, Some(mask)) => (2..=32).rev().find_map(|most| {
                let (narrow, bits) = x.lane_bits(most)?;
                let kept = (mask & bits == bits).then_some(narrow);
                kept.or((mask & bits == 0).then(|| Self { zeros: y.zeros, ..flat(narrow) }.checked()))
            }),
            // The bound falls between two blocks.
            (Op::Lt | Op::Ge, _) if x.stride != 0 => apart().map(flat),
            (Op::Gt | Op::Le, _) if x.stride == 0 => apart().map(flat),
            _ => None,
        };
        found.unwrap_or(plain)
    }
}
