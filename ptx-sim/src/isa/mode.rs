//! What an opcode's modifiers and types select.

use super::rounding::Rounding;
use super::{Class, Type};
use crate::layout::Space;

// The outcomes of a comparison.
pub(super) const LESS: u8 = 1;
pub(super) const EQUAL: u8 = 2;
pub(super) const GREATER: u8 = 4;
pub(super) const UNORDERED: u8 = 8;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Mode {
    /// The first type named.
    pub ty: Type,
    /// The last type named.
    pub source: Type,
    /// The second and third types of an `mma`.
    pub factors: [Type; 2],
    pub space: Space,
    /// The number of elements or matrices moved.
    pub vector: u8,
    pub transposes: bool,
    pub non_coherent: bool,
    /// Whether a load is meant to see what other threads write meanwhile.
    pub polls: bool,
    pub(super) rounding: Option<Rounding>,
    /// Whether the rounding is to an integer.
    pub(super) integral: bool,
    pub(super) flush: bool,
    pub(super) saturate: bool,
    /// The outcomes for which the comparison holds.
    pub(super) holds: u8,
    /// The boolean operation after a comparison: bit `n` is its result when `n` of its inputs are true.
    pub(super) combine: u8,
}

impl Mode {
    pub(super) fn new(modifiers: &[&str], types: &[&str]) -> Mode {
        let named = |name: Option<&&str>| name.and_then(|name| Type::named(name)).unwrap_or_default();
        let (ty, source) = (named(types.first()), named(types.last()));
        let factors =
            if let [_, a, b, _] = types { [a, b].map(|name| named(Some(name))) } else { Default::default() };
        let mut mode = Mode { ty, source, factors, vector: 1, combine: 0b110, ..Mode::default() };
        for &modifier in modifiers {
            match modifier {
                "rn" | "rni" => mode.rounding = Some(Rounding::Nearest),
                "rz" | "rzi" => mode.rounding = Some(Rounding::Zero),
                "rm" | "rmi" => mode.rounding = Some(Rounding::Down),
                "rp" | "rpi" => mode.rounding = Some(Rounding::Up),
                "ftz" => mode.flush = true,
                "sat" | "satfinite" => mode.saturate = true,
                "trans" => mode.transposes = true,
                "v2" | "x2" => mode.vector = 2,
                "v4" | "x4" => mode.vector = 4,
                "nc" => mode.non_coherent = true,
                "volatile" | "relaxed" | "acquire" => mode.polls = true,
                "and" => mode.combine = 0b100,
                "xor" => mode.combine = 0b010,
                "eq" | "equ" => mode.holds = EQUAL,
                "ne" | "neu" => mode.holds = LESS | GREATER,
                "lt" | "ltu" | "lo" => mode.holds = LESS,
                "le" | "leu" | "ls" => mode.holds = LESS | EQUAL,
                "gt" | "gtu" | "hi" => mode.holds = GREATER,
                "ge" | "geu" | "hs" => mode.holds = GREATER | EQUAL,
                "num" => mode.holds = LESS | EQUAL | GREATER,
                _ => mode.space = Space::named(modifier).unwrap_or(mode.space),
            }
            mode.integral |= matches!(modifier, "rni" | "rzi" | "rmi" | "rpi");
            if matches!(modifier, "equ" | "neu" | "ltu" | "leu" | "gtu" | "geu" | "nan") {
                mode.holds |= UNORDERED;
            }
        }
        mode
    }

    /// Why modifiers that each fit the instruction `name` do not fit each other or its types.
    pub(super) fn objection(&self, name: &str, modifiers: &[&str]) -> Option<&'static str> {
        let has = |words: &[&str]| modifiers.iter().any(|modifier| words.contains(modifier));

        match name {
            "cp" => None,
            "cvt" if has(&["bf16x2"]) => None,
            "cvt" => conversion_objection(self),
            _ if self.ty.bytes() * u64::from(self.vector) > 16 => Some("a vector holds at most 16 bytes"),
            _ if Space::SMALL.contains(&self.space) && modifiers.iter().any(|m| m.starts_with('L')) => {
                Some("cache hints are for global memory")
            }
            "set" | "setp" if self.flush && (self.source == Type::F64 || !self.source.is_float()) => {
                Some(".ftz is for .f16 and .f32")
            }
            "set" | "setp" => {
                let relation = has(&["eq", "ne"]) || (self.source.class != Class::Bits && has(ORDERS));
                let fits = match has(&["lo", "ls", "hi", "hs"]) {
                    true => self.source.class == Class::Unsigned,
                    false => relation || self.source.is_float(),
                };
                (!fits).then_some("the type lacks this comparison")
            }
            _ => None,
        }
    }

    /// An operand of the last type named, as a number.
    #[inline]
    pub(super) fn integer(&self, bits: u64) -> i128 {
        self.source.integer(bits)
    }
}

const ORDERS: &[&str] = &["lt", "le", "gt", "ge"];

/// Why the modifiers of a `cvt` do not suit the two types.
fn conversion_objection(m: &Mode) -> Option<&'static str> {
    let (to, from) = (m.ty, m.source);
    let float_rounding = m.rounding.is_some() && !m.integral;
    let (fits, rule) = match (to.is_float(), from.is_float()) {
        (false, false) => (m.rounding.is_none(), "integers are not rounded"),
        (false, true) => (m.integral, "it needs .rni, .rzi, .rmi or .rpi"),
        _ if to == Type::F16X2 => (float_rounding, "it needs .rn or .rz"),
        (true, true) if to == from => (!float_rounding, "within one type, rounding is to an integer"),
        (true, true) if to.bits == from.bits => (!m.integral, "integer rounding keeps the type"),
        (true, true) if to.bits > from.bits => (m.rounding.is_none(), "widening is not rounded"),
        (true, _) => (float_rounding, "it needs .rn, .rz, .rm or .rp"),
    };
    let holds_every_value = || to.range().0 <= from.range().0 && from.range().1 <= to.range().1;
    let cannot_saturate = [to.class, from.class].contains(&Class::BrainFloat)
        || (!to.is_float() && !from.is_float() && holds_every_value());
    if !fits {
        Some(rule)
    } else if m.flush && to != Type::F32 && from != Type::F32 {
        Some(".ftz is for .f32")
    } else {
        (m.saturate && cannot_saturate).then_some("these types cannot saturate")
    }
}
