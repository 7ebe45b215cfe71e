//! Types and literals.

use std::fmt::Write;

use twinlane_ir::internal::{Op, Type, TypeKind};
use twinlane_lower::{push_decimal, push_hexadecimal};

use crate::dialect::Dialect;
use crate::library::Library;

/// Whether values of this type are pairs of words, low word first.
pub(crate) fn is_pair(ty: Type, dialect: Dialect) -> bool {
    ty.width() == 64 && !dialect.has_64_bits()
}

pub(crate) fn type_name(ty: Type, dialect: Dialect) -> &'static str {
    if is_pair(ty, dialect) { "vec2u" } else { ty.name() }
}

#[inline]
pub(crate) fn push_literal(out: &mut String, ty: Type, bits: u64, dialect: Dialect, library: &mut Library) {
    if ty == Type::U32 {
        push_unsigned(out, bits);
        out.push('u');
    } else {
        push_other_literal(out, ty, bits, dialect, library);
    }
}

fn push_unsigned(out: &mut String, bits: u64) {
    if bits > 0xffff {
        out.push_str("0x");
        push_hexadecimal(out, bits, bits.ilog2() / 4 + 1);
    } else {
        push_decimal(out, bits.into());
    }
}

fn push_other_literal(out: &mut String, ty: Type, bits: u64, dialect: Dialect, library: &mut Library) {
    let suffix = match (ty.kind(), ty.width()) {
        (TypeKind::Bool, _) => return out.push_str(if bits == 0 { "false" } else { "true" }),
        (TypeKind::Unsigned, 32) => "u",
        (TypeKind::Signed, 32) => "i",
        (TypeKind::Unsigned, 64) => "lu",
        (TypeKind::Signed, 64) => "li",
        (TypeKind::Float, 16) => "h",
        (TypeKind::Float, 32) => "f",
        (TypeKind::Float, 64) => "lf",
        _ => unreachable!("WGSL has no literal of `{ty}`"),
    };
    let mut push_each = |before: &[&str], ty: Type, parts: &[u64], library: &mut Library| {
        out.extend(before.iter().copied());
        for (position, &part) in parts.iter().enumerate() {
            out.push_str(if position == 0 { "(" } else { ", " });
            push_literal(out, ty, part, dialect, library);
        }
        out.push(')');
    };
    if is_pair(ty, dialect) {
        push_each(&["vec2u"], Type::U32, &[bits & 0xffff_ffff, bits >> 32], library);
    } else if ty.is_float() && !is_plain_float(ty, bits) {
        let name = library.function(ty, "from_bits");
        push_each(&[name], ty.unsigned(), &[bits], library);
    } else if ty.is_float() {
        let number = ty.to_f64(bits);
        // Most are whole, and need no search for the shortest digits.
        if number.abs() < 1e6 && f64::from(number as i32) == number {
            push_decimal(out, (number as i32).into());
            return put!(out, ".0", suffix);
        }
        _ = if ty == Type::F64 {
            write!(out, "{number:?}{suffix}")
        } else {
            write!(out, "{:?}{suffix}", number as f32)
        };
    } else if ty.is_signed() && bits == ty.sign_bit() {
        // The digits of the least value don't fit before they are negated.
        out.extend(["(", "-"]);
        push_decimal(out, ty.limits().1);
        out.extend([suffix, " - 1", suffix, ")"]);
    } else if !ty.is_signed() {
        push_unsigned(out, bits);
        out.push_str(suffix);
    } else {
        push_decimal(out, ty.to_i128(bits));
        out.push_str(suffix);
    }
}

/// WGSL has no literal for infinity or NaN, and a compiler may lose a subnormal or the sign of a zero.
/// The shortest digits of the greatest float are above it, which Tint refuses.
fn is_plain_float(ty: Type, bits: u64) -> bool {
    let (format, magnitude) = (ty.float_format(), Op::Abs.evaluate(ty, [bits, 0, 0]));
    bits == 0 || (1 << format.fraction_bits..format.infinity() - 1).contains(&magnitude)
}
