//! `cvt`.

use super::float::{encode, flushed, value};
use super::rounding::{Exact, Rounding, sign_bit};
use super::{Args, Mode, Type};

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
