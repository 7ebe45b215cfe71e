//! Types and literals.

use std::fmt::Write;

use twinlane_ir::internal::{Type, TypeKind};
use twinlane_lower::{push_decimal, push_hexadecimal};

use crate::dialect::Dialect;

pub(super) fn type_name(ty: Type, dialect: Dialect) -> &'static str {
    if ty.lanes() == 1 {
        return if dialect.is_pair(ty) { "vec2u" } else { ty.name() };
    }
    let names = match ty.kind() {
        TypeKind::Bool => ["vec2<bool>", "vec4<bool>"],
        TypeKind::Unsigned => ["vec2u", "vec4u"],
        TypeKind::Signed => ["vec2i", "vec4i"],
        TypeKind::Float if ty.width() == 16 => ["vec2h", "vec4h"],
        TypeKind::Float => ["vec2f", "vec4f"],
    };
    names[usize::from(ty.lanes() == 4)]
}

/// Whether every compiler takes a literal of this float as it is.
pub(crate) fn is_plain_float(ty: Type, bits: u64) -> bool {
    let format = ty.float_format();
    bits == 0 || (1 << format.fraction_bits..format.infinity() - 1).contains(&(bits & !ty.sign_bit()))
}

/// Of a vector, it writes only the zero.
#[inline]
pub(super) fn push_literal(out: &mut String, ty: Type, bits: u64, dialect: Dialect) {
    if ty == Type::U32 {
        push_unsigned(out, bits);
        out.push('u');
    } else {
        push_other_literal(out, ty, bits, dialect);
    }
}

fn push_unsigned(out: &mut String, bits: u64) {
    if bits > 0xffff {
        out.push_str("0x");
        push_hexadecimal(out, bits, bits.ilog2() / 4 + 1);
    } else {
        push_decimal(out, bits);
    }
}

fn push_other_literal(out: &mut String, ty: Type, bits: u64, dialect: Dialect) {
    if ty.lanes() > 1 {
        return put!(out, type_name(ty, dialect), "()");
    }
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
    if dialect.is_pair(ty) {
        for (before, word) in [("vec2u(", bits & 0xffff_ffff), ("u, ", bits >> 32)] {
            out.push_str(before);
            push_unsigned(out, word);
        }
        out.push_str("u)");
    } else if ty.is_float() {
        let number = ty.to_f64(bits);
        // Most are whole, and need no search for the shortest digits.
        if number.abs() < 1e6 && f64::from(number as i32) == number {
            push_decimal(out, number as i32);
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
