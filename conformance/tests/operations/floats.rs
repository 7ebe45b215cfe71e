//! The rows for floats.

use twinlane::ir::internal::{Op, Type, math};

use crate::native::{FUNCTIONS, on_wgsl, remainder_on_wgsl};
use crate::row::{Allowed, Arithmetic, Row, padded};
use crate::types::Ty;

/// With one NaN, the other operand; `-0.0` is below `0.0`.
pub fn min(a: f64, b: f64) -> f64 {
    if a == 0.0 && b == 0.0 && (a.is_sign_negative() || b.is_sign_negative()) { -0.0 } else { a.min(b) }
}

pub fn max(a: f64, b: f64) -> f64 {
    -min(-a, -b)
}

pub fn rows() -> Vec<Row> {
    let mut rows = Vec::new();
    for ty in Ty::FLOATS {
        exact_rows(&mut rows, ty);
        arithmetic_rows(&mut rows, ty);
        conversion_rows(&mut rows, ty);
        library_rows(&mut rows, ty);
    }
    rows
}

/// The reference defines these, and `accuracy` holds it to the true values.
fn library_rows(rows: &mut Vec<Row>, ty: Ty) {
    let Some(at) = Type::SCALARS.into_iter().find(|scalar| scalar.name() == ty.to_string()) else { return };
    let is_defined = |op: Op| math::file(op, if ty == Ty::F16 { Type::F32 } else { at }).is_some();
    for op in Op::ALL.iter().copied().filter(|&op| op != Op::Rem && is_defined(op)) {
        let own = FUNCTIONS.iter().find(|function| function.op == op && (ty != Ty::F64 || op == Op::Rsqrt));
        let text = format!("{}({})", op.info().name, ["A", "B"][..op.arity()].join(", "));
        let row = Row::new(&text, [ty; 3], ty, move |operands, arithmetic| {
            let [x, y, _] = padded(operands).map(|bits| ty.float(bits));
            match own.filter(|_| arithmetic != Arithmetic::Exact) {
                Some(function) => function.allowed(ty, x, y, arithmetic),
                None => Allowed::Bits(op.evaluate(at, padded(operands))),
            }
        });
        rows.push(Row { is_library: true, ..row });
    }
    let remainder = Row::new("A % B", [ty; 3], ty, move |operands, arithmetic| {
        let values @ [a, b, _] = padded(operands).map(|bits| ty.float(bits));
        match arithmetic {
            Arithmetic::NativeWgsl if ty != Ty::F64 => {
                on_wgsl(ty, ty, values, |values| remainder_on_wgsl(ty, values))
            }
            _ => Allowed::Bits(ty.nearest(a % b)),
        }
    });
    rows.push(Row { is_library: true, ..remainder });
}

fn exact_rows(rows: &mut Vec<Row>, ty: Ty) {
    let mut test = |text: &str, answer: fn(f64, f64) -> bool| {
        let is_by_bits = text.starts_with("is_");
        rows.push(Row::new(text, [ty; 3], Ty::Bool, move |operands, arithmetic| {
            let [a, b, _] = padded(operands).map(|bits| ty.float(bits));
            let is_plain = |x: f64| x == 0.0 || x.is_finite() && x.abs() >= ty.float_limits().0;
            match arithmetic {
                Arithmetic::NativeWgsl if !(is_by_bits || is_plain(a) && is_plain(b)) => Allowed::Anything,
                _ => Allowed::Bits(answer(a, b).into()),
            }
        }));
    };
    test("A == B", |a, b| a == b);
    test("A != B", |a, b| a != b);
    test("A < B", |a, b| a < b);
    test("A <= B", |a, b| a <= b);
    test("A > B", |a, b| a > b);
    test("A >= B", |a, b| a >= b);
    test("is_nan(A)", |a, _| a.is_nan());
    test("is_inf(A)", |a, _| a.is_infinite());
    test("is_finite(A)", |a, _| a.is_finite());
    test("bool(A)", |a, _| a != 0.0);

    let mut pick = |text: &str, answer: fn([f64; 3]) -> f64| {
        let is_sign = text.starts_with("sign");
        rows.push(Row::new(text, [ty; 3], ty, move |operands, arithmetic| {
            let values = padded(operands).map(|bits| ty.float(bits));
            match arithmetic {
                // WGSL's `clamp` may take the median, where its limits are the wrong way round.
                Arithmetic::NativeWgsl if operands.len() == 3 && values[1] > values[2] => Allowed::Anything,
                // `sign` keeps what the device takes for a zero.
                Arithmetic::NativeWgsl if is_sign && values[0].abs() < ty.float_limits().0 => {
                    Allowed::AnyOf(vec![
                        Allowed::Bits(ty.nearest(answer(values))),
                        Allowed::Near(0.0, values[0].abs()),
                    ])
                }
                Arithmetic::NativeWgsl => on_wgsl(ty, ty, values, |values| Some((answer(values), 0.0))),
                _ => Allowed::Bits(ty.nearest(answer(values))),
            }
        }));
    };
    pick("min(A, B)", |[a, b, _]| min(a, b));
    pick("max(A, B)", |[a, b, _]| max(a, b));
    pick("clamp(A, B, C)", |[a, b, c]| min(max(a, b), c));
    pick("round(A)", |[a, ..]| a.round_ties_even());
    pick("sign(A)", |[a, ..]| if a == 0.0 { a } else { a.signum() });

    // A NaN's sign is open.
    rows.push(Row::exact("copysign(A, max(B, -inf))", [ty; 3], ty, move |[a, b, _]| {
        ty.nearest(ty.float(a).copysign(max(ty.float(b), f64::NEG_INFINITY)))
    }));
}

/// IEEE 754, but within a number of ULP as native floats on WGSL.
fn arithmetic_rows(rows: &mut Vec<Row>, ty: Ty) {
    macro_rules! row {
        ($text:literal, |$a:pat_param, $b:pat_param, $c:pat_param| $answer:expr, $error:expr) => {
            rows.push(Row::new($text, [ty; 3], ty, move |operands, arithmetic| {
                let single = |[$a, $b, $c]: [f32; 3]| $answer;
                let double = |[$a, $b, $c]: [f64; 3]| $answer;
                let values = padded(operands).map(|bits| ty.float(bits));
                let error: fn(Ty, [f64; 3], f64) -> Option<f64> = $error;
                match (arithmetic, ty) {
                    (Arithmetic::Exact | Arithmetic::NativePtx, Ty::F32) => {
                        Allowed::Bits(single(values.map(|x| x as f32)).to_bits().into())
                    }
                    (Arithmetic::Exact | Arithmetic::NativePtx, _) => {
                        Allowed::Bits(ty.nearest(double(values)))
                    }
                    (Arithmetic::NativeWgsl, _) => on_wgsl(ty, ty, values, |values| {
                        let exact = double(values);
                        Some((exact, error(ty, values, exact)?))
                    }),
                }
            }))
        };
    }
    row!("-(A)", |a, _, _| -a, |_, _, _| Some(0.0));
    row!("abs(A)", |a, _, _| a.abs(), |_, _, _| Some(0.0));
    row!("floor(A)", |a, _, _| a.floor(), |_, _, _| Some(0.0));
    row!("ceil(A)", |a, _, _| a.ceil(), |_, _, _| Some(0.0));
    row!("trunc(A)", |a, _, _| a.trunc(), |_, _, _| Some(0.0));
    row!("A + B", |a, b, _| a + b, |ty, _, exact| Some(ty.ulp(exact)));
    row!("A - B", |a, b, _| a - b, |ty, _, exact| Some(ty.ulp(exact)));
    row!("A * B", |a, b, _| a * b, |ty, _, exact| Some(ty.ulp(exact)));
    row!("A / B", |a, b, _| a / b, |ty, [_, b, _], exact| {
        let least_normal = ty.float_limits().0;
        (least_normal..=least_normal.recip()).contains(&b.abs()).then(|| 2.5 * ty.ulp(exact))
    });
    row!("sqrt(A)", |a, _, _| a.sqrt(), |ty, _, exact| Some(6.5 * ty.ulp(exact)));
    row!("fma(A, B, C)", |a, b, c| a.mul_add(b, c), |ty, [a, b, _], exact| {
        let (least_normal, greatest, _) = ty.float_limits();
        let of_product = if (a * b).abs() < least_normal { least_normal } else { ty.ulp(a * b) };
        ((a * b).abs() <= greatest).then(|| of_product + ty.ulp(exact))
    });
}

fn conversion_rows(rows: &mut Vec<Row>, ty: Ty) {
    let mut truncate = |to: Ty, answer: fn(f64) -> u64| {
        rows.push(Row::exact(&format!("{to}(A)"), [ty; 3], to, move |[a, ..]| answer(ty.float(a))));
    };
    truncate(Ty::U32, |x| (x as u32).into());
    truncate(Ty::I32, |x| x as i32 as u64);
    truncate(Ty::U64, |x| x as u64);
    truncate(Ty::I64, |x| x as i64 as u64);

    for from in [Ty::Bool].into_iter().chain(Ty::INTEGERS).chain(Ty::FLOATS) {
        rows.push(Row::new(&format!("{ty}(A)"), [from; 3], ty, move |operands, arithmetic| {
            let (integer, float) = (from.integer(operands[0]), from.float(operands[0]));
            let nearest = match ty {
                _ if from.is_float() => ty.nearest(float),
                Ty::F32 => (integer as f32).to_bits().into(),
                _ => ty.nearest(integer as f64),
            };
            let rounded = ty.float(nearest);
            // Which way the other neighbour lies, in magnitude.
            let side = if from.is_float() {
                float.abs().partial_cmp(&rounded.abs())
            } else {
                Some(integer.abs().cmp(&(rounded.abs() as i128)))
            };
            let other = nearest.wrapping_add_signed(side.map_or(0, |side| side as i64));
            let is_tiny = |ty: Ty, x: f64| x.abs() < ty.float_limits().0;
            match arithmetic {
                Arithmetic::Exact | Arithmetic::NativePtx => Allowed::Bits(nearest),
                Arithmetic::NativeWgsl if !rounded.is_finite() => Allowed::Anything,
                Arithmetic::NativeWgsl if from.is_float() && (is_tiny(from, float) || is_tiny(ty, float)) => {
                    Allowed::AnyOf(vec![
                        Allowed::Bits(nearest),
                        Allowed::Bits(other),
                        Allowed::Near(0.0, 0.0),
                    ])
                }
                Arithmetic::NativeWgsl => Allowed::AnyOf(vec![Allowed::Bits(nearest), Allowed::Bits(other)]),
            }
        }));
    }
}
