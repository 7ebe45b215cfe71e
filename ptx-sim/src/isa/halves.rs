//! `.f16x2`: two halves in a word, the first in its low bits.

use super::{Args, Class, Eval, Mode, Type, convert, float};

/// Does to half number `half` of each source what `eval` does to an `.f16`. A predicate in `c` stays whole.
fn on_half(m: &Mode, x: &Args, half: u32, eval: Eval) -> u64 {
    let part = |word: u64| word >> (16 * half) & 0xffff;
    let c = if m.holds == 0 { part(x.c) } else { x.c };
    eval(&Mode { ty: Type::F16, source: Type::F16, ..*m }, &Args { a: part(x.a), b: part(x.b), c, d: 0 })
}

/// Applies `eval` to both halves of a pair, or to a plain float.
pub(super) fn each(m: &Mode, x: &Args, eval: Eval) -> u64 {
    if m.ty.class != Class::HalfPair {
        return eval(m, x);
    }
    on_half(m, x, 0, eval) & 0xffff | on_half(m, x, 1, eval) << 16
}

/// `setp` gives a predicate for each half.
pub(super) fn compare(m: &Mode, x: &Args, half: u32) -> u64 {
    on_half(m, x, half, |m, x| float::compare(m, x, true))
}

/// `cvt` from two singles, of which the first becomes the high half.
pub(super) fn pack(m: &Mode, x: &Args, ty: Type) -> u64 {
    let narrow = |a| convert::convert(&Mode { ty, ..*m }, &Args { a, ..*x });
    narrow(x.a) << 16 | narrow(x.b)
}
