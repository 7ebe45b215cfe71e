//! `cvt`.

use super::float::{encode, flushed, value};
use super::rounding::{Exact, Rounding, sign_bit};
use super::{Args, Class, Mode, Type};

/// Why the modifiers do not suit the two types.
pub(super) fn objection(m: &Mode) -> Option<&'static str> {
    let (to, from) = (m.ty, m.source);
    let float_rounding = m.rounding.is_some() && !m.integral;
    let (fits, rule) = match (to.is_float(), from.is_float()) {
        (false, false) => (m.rounding.is_none(), "integers are not rounded"),
        (false, true) => (m.integral, "it needs .rni, .rzi, .rmi or .rpi"),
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

pub(super) fn convert(m: &Mode, x: &Args) -> u64 {
    let (to, from, rounding) = (m.ty, m.source, m.rounding.unwrap_or_default());
    let finish = |bits| Mode { flush: m.flush && to == Type::F32, ..*m }.finish(bits);
    if !from.is_float() {
        return match to.is_float() {
            true => finish(Exact::integer(from.integer(x.a)).round(to, rounding)),
            false if m.saturate => to.saturate(from.integer(x.a)),
            false => to.extend(from.extend(x.a)),
        };
    }
    let a = value(from, if m.flush && from == Type::F32 { flushed(from, x.a) } else { x.a });
    let a = match rounding {
        _ if !m.integral => a,
        Rounding::Nearest => a.round_ties_even(),
        Rounding::Zero => a.trunc(),
        Rounding::Down => a.floor(),
        Rounding::Up => a.ceil(),
    };
    if to.is_float() {
        finish(encode(to, a, rounding))
    } else if a.is_nan() && (from.bits == 64 || to.bits == 64) {
        to.extend(sign_bit(to))
    } else {
        to.saturate(a as i128)
    }
}
