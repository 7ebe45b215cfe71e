//! Types and literals.

use std::fmt::Write;

use twinlane_ir::internal::{Type, TypeKind};
use twinlane_lower::{push_decimal, push_hexadecimal};

use crate::library::Library;

impl Library {
    /// Whether values of this type are floats that are kept as their bits.
    #[inline]
    pub(super) fn is_bits(&self, ty: Type) -> bool {
        ty.is_float() && self.is_exact
    }

    /// The function that gives the `f16` in the low half of a word.
    pub(super) fn low_half(&mut self) -> &'static str {
        self.function(Type::F16, if self.is_exact { "low" } else { "from_bits" })
    }

    pub(super) fn type_name(&mut self, ty: Type) -> &'static str {
        let names = match (ty.kind(), ty.width()) {
            (TypeKind::Float, width) if self.is_exact => {
                let aliases = [["F16", "F16x2", "F16x4"], ["F32", "F32x2", "F32x4"], ["F64"; 3]];
                let alias = aliases[width as usize / 32][ty.lanes() / 2];
                self.include(alias);
                return alias;
            }
            _ if ty.lanes() == 1 => return if self.dialect.is_pair(ty) { "vec2u" } else { ty.name() },
            (TypeKind::Bool, _) => ["vec2<bool>", "vec4<bool>"],
            (TypeKind::Unsigned, _) => ["vec2u", "vec4u"],
            (TypeKind::Signed, _) => ["vec2i", "vec4i"],
            (TypeKind::Float, 16) => ["vec2h", "vec4h"],
            (TypeKind::Float, _) => ["vec2f", "vec4f"],
        };
        names[usize::from(ty.lanes() == 4)]
    }
}

/// Whether every compiler takes a literal of this float as it is. WGSL has none for infinity or NaN, and a compiler may
/// lose a subnormal or the sign of a zero. The shortest digits of the greatest float are above it, which Tint refuses.
pub(super) fn is_plain_float(ty: Type, bits: u64) -> bool {
    let format = ty.float_format();
    bits == 0 || (1 << format.fraction_bits..format.infinity() - 1).contains(&(bits & !ty.sign_bit()))
}

/// Of a vector, it writes only the zero.
#[inline]
pub(super) fn push_literal(out: &mut String, ty: Type, bits: u64, library: &mut Library) {
    if ty == Type::U32 {
        push_unsigned(out, bits);
        out.push('u');
    } else {
        push_other_literal(out, ty, bits, library);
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

fn push_bits(out: &mut String, ty: Type, bits: u64) {
    out.push_str("0x");
    push_hexadecimal(out, bits, bits.max(1).ilog2() / 4 + 1);
    out.push_str(if ty == Type::F64 { "lu" } else { "u" });
}

fn push_digits(out: &mut String, ty: Type, bits: u64) {
    let number = ty.to_f64(bits);
    // Most are whole, and need no search for the shortest digits.
    if number.abs() < 1e6 && f64::from(number as i32).to_bits() == number.to_bits() {
        push_decimal(out, number as i32);
        return out.push_str(".0");
    }
    _ = if ty == Type::F64 { write!(out, "{number:?}") } else { write!(out, "{:?}", number as f32) };
}

fn push_other_literal(out: &mut String, ty: Type, bits: u64, library: &mut Library) {
    if ty.lanes() > 1 {
        return put!(out, library.type_name(ty), "()");
    }
    if library.is_bits(ty) {
        // Even the digits of a plain float may be read as either of its neighbours.
        push_bits(out, ty, bits);
        out.push_str(" /* ");
        push_digits(out, ty, bits);
        return out.push_str(" */");
    }
    if ty.is_float() && !is_plain_float(ty, bits) {
        put!(out, library.function(ty, "from_bits"), "(");
        push_bits(out, ty, bits);
        return out.push(')');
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
    if library.dialect.is_pair(ty) {
        for (before, word) in [("vec2u(", bits & 0xffff_ffff), ("u, ", bits >> 32)] {
            out.push_str(before);
            push_unsigned(out, word);
        }
        out.push_str("u)");
    } else if ty.is_float() {
        push_digits(out, ty, bits);
        out.push_str(suffix);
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
