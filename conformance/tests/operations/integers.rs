//! The rows for integers and `bool`.

use crate::row::Row;
use crate::types::Ty;

macro_rules! rows_at {
    ($rows:ident, $int:ty, $ty:expr, $unsigned:expr) => {{
        let ty = $ty;
        let mut row = |text: &str, result: Ty, answer: fn($int, $int, $int) -> i128| {
            $rows.push(Row::exact(text, [ty; 3], result, move |[a, b, c]| {
                answer(a as $int, b as $int, c as $int) as u64
            }));
        };
        row("-(A)", ty, |a, _, _| a.wrapping_neg().into());
        row("!A", ty, |a, _, _| (!a).into());
        row("A + B", ty, |a, b, _| a.wrapping_add(b).into());
        row("A - B", ty, |a, b, _| a.wrapping_sub(b).into());
        row("A * B", ty, |a, b, _| a.wrapping_mul(b).into());
        row("A / B", ty, |a, b, _| a.checked_div(b).unwrap_or(a).into());
        row("A % B", ty, |a, b, _| a.checked_rem(b).unwrap_or(0).into());
        row("A & B", ty, |a, b, _| (a & b).into());
        row("A | B", ty, |a, b, _| (a | b).into());
        row("A ^ B", ty, |a, b, _| (a ^ b).into());
        row("A == B", Ty::Bool, |a, b, _| (a == b).into());
        row("A != B", Ty::Bool, |a, b, _| (a != b).into());
        row("A < B", Ty::Bool, |a, b, _| (a < b).into());
        row("A <= B", Ty::Bool, |a, b, _| (a <= b).into());
        row("A > B", Ty::Bool, |a, b, _| (a > b).into());
        row("A >= B", Ty::Bool, |a, b, _| (a >= b).into());
        row("min(A, B)", ty, |a, b, _| a.min(b).into());
        row("max(A, B)", ty, |a, b, _| a.max(b).into());
        row("clamp(A, B, C)", ty, |a, b, c| a.max(b).min(c).into());
        row("abs(A)", ty, |a, _, _| a.abs_diff(0).into());
        row("abs_diff(A, B)", $unsigned, |a, b, _| a.abs_diff(b).into());
        row("sat_add(A, B)", ty, |a, b, _| a.saturating_add(b).into());
        row("sat_sub(A, B)", ty, |a, b, _| a.saturating_sub(b).into());
        row("mul_hi(A, B)", ty, |a, b, _| match i128::from(a).checked_mul(b.into()) {
            Some(product) => product >> <$int>::BITS,
            None => ((a as u128 * b as u128) >> 64) as i128,
        });
        row("popcount(A)", Ty::U32, |a, _, _| a.count_ones().into());
        row("clz(A)", Ty::U32, |a, _, _| a.leading_zeros().into());
        row("ctz(A)", Ty::U32, |a, _, _| a.trailing_zeros().into());
        row("reverse_bits(A)", ty, |a, _, _| a.reverse_bits().into());

        let shifts: [(&str, fn($int, u32) -> $int); 4] = [
            ("A << B", <$int>::wrapping_shl),
            ("A >> B", <$int>::wrapping_shr),
            ("rotl(A, B)", <$int>::rotate_left),
            ("rotr(A, B)", <$int>::rotate_right),
        ];
        for (text, shift) in shifts {
            $rows.push(Row::exact(text, [ty, Ty::U32, ty], ty, move |[a, b, _]| {
                i128::from(shift(a as $int, b as u32)) as u64
            }));
        }
    }};
}

pub fn rows() -> Vec<Row> {
    let mut rows = Vec::new();
    rows_at!(rows, u32, Ty::U32, Ty::U32);
    rows_at!(rows, i32, Ty::I32, Ty::U32);
    rows_at!(rows, u64, Ty::U64, Ty::U64);
    rows_at!(rows, i64, Ty::I64, Ty::U64);

    let mut logic = |text: &str, answer: fn(bool, bool) -> bool| {
        rows.push(Row::exact(text, [Ty::Bool; 3], Ty::Bool, move |[a, b, _]| answer(a != 0, b != 0).into()));
    };
    logic("!A", |a, _| !a);
    logic("A & B", |a, b| a & b);
    logic("A | B", |a, b| a | b);
    logic("A ^ B", |a, b| a ^ b);
    logic("A == B", |a, b| a == b);
    logic("A != B", |a, b| a != b);
    logic("A && B", |a, b| a && b);
    logic("A || B", |a, b| a || b);

    let all = || [Ty::Bool].into_iter().chain(Ty::INTEGERS).chain(Ty::FLOATS);
    for ty in all() {
        rows.push(Row::exact(
            "select(A, B, C)",
            [Ty::Bool, ty, ty],
            ty,
            |[a, b, c]| if a != 0 { b } else { c },
        ));
        for to in all() {
            if !ty.is_float() && !to.is_float() {
                let convert = move |[a, ..]: [u64; 3]| {
                    if to == Ty::Bool { (a != 0).into() } else { ty.integer(a) as u64 }
                };
                rows.push(Row::exact(&format!("{to}(A)"), [ty; 3], to, convert));
            }
            if ty.bytes() == to.bytes() && ty != Ty::Bool && to != Ty::Bool {
                rows.push(Row::exact(&format!("bitcast<{to}>(A)"), [ty; 3], to, |[a, ..]| a));
            }
        }
    }
    rows
}
