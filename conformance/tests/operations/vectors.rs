//! The rows for vectors, and for products of packed bytes.

use crate::row::{Allowed, Arithmetic, Row, padded};
use crate::types::Ty;
use crate::{floats, integers};

const LANES: [Ty; 4] = [Ty::U32, Ty::I32, Ty::F32, Ty::F16];

pub fn rows() -> Vec<Row> {
    let has_vectors = |row: &Row| {
        let types = || row.operands.iter().chain([&row.result]);
        types().all(|ty| LANES.contains(ty) || *ty == Ty::Bool) && !["A && B", "A || B"].contains(&&*row.text)
    };
    let scalar = integers::rows().into_iter().chain(floats::rows()).filter(has_vectors);
    // An operation's rows are far apart, so each operation meets both widths. The library gets one part at a time.
    let widths = [4, 2, 4, 4, 2].into_iter().cycle();
    let mut rows: Vec<Row> = scalar
        .zip(widths)
        .map(|(row, lanes)| Row { lanes: if row.is_library { 2 } else { lanes }, ..row })
        .collect();
    byte_products(&mut rows);
    LANES.into_iter().for_each(|ty| dots(&mut rows, ty));
    regroupings(&mut rows);
    rows
}

fn byte_products(rows: &mut Vec<Row>) {
    let mut row = |text: &str, ty: Ty, widen: fn(u8) -> i64| {
        rows.push(Row::exact(text, [Ty::U32, Ty::U32, ty], ty, move |[a, b, sum]| {
            let [a, b] = [a, b].map(|word| (word as u32).to_le_bytes().map(widen));
            sum.wrapping_add_signed(a.into_iter().zip(b).map(|(a, b)| a * b).sum())
        }));
    };
    row("dot4_i8(A, B, C)", Ty::I32, |byte| (byte as i8).into());
    row("dot4_u8(A, B, C)", Ty::U32, i64::from);
}

fn dots(rows: &mut Vec<Row>, ty: Ty) {
    let shapes: [(String, &[[usize; 2]]); 2] = [
        (format!("dot({ty}x2(A, B), {ty}x2(C, A))"), &[[0, 2], [1, 0]]),
        (format!("dot({ty}x4(A, B, C, A), {ty}x4(B, C, C, A))"), &[[0, 1], [1, 2], [2, 2], [0, 0]]),
    ];
    for (text, pairs) in shapes {
        rows.push(Row::new(&text, [ty; 3], ty, move |operands, arithmetic| {
            if !ty.is_float() {
                let products = pairs.iter().map(|&[a, b]| operands[a].wrapping_mul(operands[b]));
                return Allowed::Bits(ty.wrap(products.fold(0, u64::wrapping_add)));
            }
            // An `f64` has more than twice the digits, so rounding each step twice changes nothing.
            let (values, rounded) =
                (padded(operands).map(|bits| ty.float(bits)), |x| ty.float(ty.nearest(x)));
            let products = pairs.iter().map(|&[a, b]| rounded(values[a] * values[b]));
            let sum = products.reduce(|sum, product| rounded(sum + product)).unwrap();
            match arithmetic {
                Arithmetic::Exact => Allowed::Bits(ty.nearest(sum)),
                // On these, every order and rounding agree.
                _ if values.iter().all(|x| x.abs() <= 3.0 && (x * 2.0).fract() == 0.0) => {
                    Allowed::Near(sum, 0.0)
                }
                _ => Allowed::Anything,
            }
        }));
    }
}

/// Bitcasts that change the number of lanes. The low lane comes first.
fn regroupings(rows: &mut Vec<Row>) {
    rows.extend([
        Row::exact("bitcast<u64>(u32x2(A, B))", [Ty::U32; 3], Ty::U64, |[a, b, _]| a | b << 32),
        Row::exact("bitcast<i32x2>(A).y", [Ty::I64; 3], Ty::I32, |[a, ..]| a >> 32),
        Row::exact("bitcast<f16x2>(A).y", [Ty::U32; 3], Ty::F16, |[a, ..]| a >> 16),
        Row::exact("bitcast<f16x4>(u32x2(A, B)).z", [Ty::U32; 3], Ty::F16, |[_, b, _]| b),
    ]);
    let mut halves = |text: &str, result: Ty, answer: fn([u64; 3]) -> u64| {
        rows.push(Row::new(text, [Ty::F16; 3], result, move |operands, _| {
            match operands.iter().any(|&bits| Ty::F16.float(bits).is_nan()) {
                true => Allowed::Anything,
                false => Allowed::Bits(answer(padded(operands))),
            }
        }));
    };
    halves("bitcast<u32>(f16x2(A, B))", Ty::U32, |[a, b, _]| a | b << 16);
    halves("bitcast<u64>(f16x4(A, B, C, A))", Ty::U64, |[a, b, c]| a | b << 16 | c << 32 | a << 48);
}
