//! Integer and bit operations that take more than a line.

use super::{Args, Class, Mode, Type};
use crate::bits::{junk, low_bits};

pub(super) fn product(m: &Mode, x: &Args) -> u64 {
    m.ty.extend(x.a).wrapping_mul(m.ty.extend(x.b))
}

pub(super) fn high_product(m: &Mode, x: &Args) -> u64 {
    m.ty.extend((m.integer(x.a).wrapping_mul(m.integer(x.b)) >> m.ty.bits) as u64)
}

/// `dp4a`. The first type is that of `a`'s bytes, and the last that of `b`'s.
pub(super) fn dot_of_bytes(m: &Mode, x: &Args) -> u64 {
    let byte = |ty: Type, word: u64, index: u32| Type { bits: 8, ..ty }.extend(word >> (8 * index));
    (0..4).map(|at| byte(m.ty, x.a, at).wrapping_mul(byte(m.source, x.b, at))).fold(x.c, u64::wrapping_add)
}

/// The quotient and remainder, which are junk where the quotient does not exist or does not fit.
pub(super) fn divide(m: &Mode, x: &Args) -> (u64, u64) {
    let (a, b) = (m.integer(x.a), m.integer(x.b));
    match a.checked_div(b).filter(|quotient| *quotient <= m.ty.range().1) {
        Some(quotient) => (quotient as u64, (a - quotient * b) as u64),
        None => (junk(x.a) >> 1 | 1, junk(!x.a)),
    }
}

pub(super) fn min(m: &Mode, x: &Args) -> u64 {
    if m.integer(x.a) < m.integer(x.b) { x.a } else { x.b }
}

pub(super) fn max(m: &Mode, x: &Args) -> u64 {
    if m.integer(x.a) > m.integer(x.b) { x.a } else { x.b }
}

/// The sum of two operands and a carry, with the carry out above the type's bits.
fn wide_sum(m: &Mode, a: u64, b: u64, carry: u64) -> u128 {
    let mask = low_bits(m.ty.width());
    u128::from(a & mask) + u128::from(b & mask) + u128::from(carry)
}

pub(super) fn sum(m: &Mode, a: u64, b: u64, carry: u64) -> u64 {
    wide_sum(m, a, b, carry) as u64
}

pub(super) fn carry(m: &Mode, a: u64, b: u64, carry: u64) -> u64 {
    (wide_sum(m, a, b, carry) >> m.ty.bits) as u64
}

pub(super) fn shift_left(_: &Mode, x: &Args) -> u64 {
    if x.b < 64 { x.a << x.b } else { 0 }
}

pub(super) fn shift_right(m: &Mode, x: &Args) -> u64 {
    (m.integer(x.a) >> x.b.min(64)) as u64
}

/// The position of the highest bit that differs from the sign.
pub(super) fn find_bit(m: &Mode, x: &Args) -> Option<u64> {
    let value = m.integer(x.a);
    (if value < 0 { !value } else { value }).checked_ilog2().map(u64::from)
}

pub(super) fn extract_field(m: &Mode, x: &Args) -> u64 {
    let (position, length) = (x.b as u8, u32::from(x.c as u8).min(64));
    // Past the top, the shift supplies the sign or zeros, as the field needs.
    let field = (m.integer(x.a) >> position.min(64)) as u64 & low_bits(length);
    let negative = m.ty.class == Class::Signed && length > 0 && field >> (length - 1) == 1;
    if negative { field | !low_bits(length) } else { field }
}

pub(super) fn insert_field(_: &Mode, x: &Args) -> u64 {
    let place = |value: u64| value.checked_shl(u32::from(x.c as u8)).unwrap_or(0);
    let mask = place(low_bits(u32::from(x.d as u8)));
    (x.b & !mask) | (place(x.a) & mask)
}

pub(super) fn permute(_: &Mode, x: &Args) -> u64 {
    let bytes = (x.b << 32 | x.a).to_le_bytes();
    let pick = |index: u64| {
        let selector = (x.c >> (4 * index)) as usize;
        let byte = bytes[selector & 7];
        if selector & 8 == 0 { byte } else { (byte as i8 >> 7) as u8 }
    };
    u32::from_le_bytes([0, 1, 2, 3].map(pick)).into()
}

/// `lop3`: bit `4a + 2b + c` of the table is the result for those bits.
pub(super) fn look_up(_: &Mode, x: &Args) -> u64 {
    let term = |index: u64| {
        let literal = |value: u64, bit: u64| if index & bit == 0 { !value } else { value };
        literal(x.a, 4) & literal(x.b, 2) & literal(x.c, 1)
    };
    (0..8).filter(|index| x.d >> index & 1 == 1).fold(0, |result, index| result | term(index))
}
