//! Float instructions in NVRTC's PTX, against Rust's arithmetic.

use std::cmp::Ordering;

use half::{bf16, f16};

use crate::support::{check, random, triples};

fn singles() -> Vec<[f32; 3]> {
    let edges = [
        0.0,
        -0.0,
        1.0,
        -1.5,
        2.5,
        0.1,
        1e-40,
        -f32::MIN_POSITIVE,
        65_520.0,
        2147483648.0,
        f32::MAX,
        -f32::INFINITY,
        f32::NAN,
    ];
    let spread = |x: u64| if x & 1 == 0 { f32::from_bits((x >> 32) as u32) } else { (x as i32) as f32 / 3e6 };
    triples(&edges, random(2).map(spread))
}

fn doubles() -> Vec<[f64; 3]> {
    let edges = [0.0, -0.0, 1.0, -1.5, 2.5, 0.1, 1e-310, 1e-42, 1e19, f64::MAX, -f64::INFINITY, f64::NAN];
    triples(&edges, random(3).map(|x| if x & 1 == 0 { f64::from_bits(x) } else { x as i64 as f64 / 3e15 }))
}

/// Rounds down and up, given the nearest float and how the true value compares with it.
macro_rules! bracket {
    ($nearest:expr, $order:expr) => {
        match ($nearest, $order) {
            (x, Some(Ordering::Less)) => (x.next_down(), x),
            (x, Some(Ordering::Greater)) => (x, x.next_up()),
            (x, _) => (x, x),
        }
    };
}

fn narrow(exact: f64) -> (f32, f32) {
    bracket!(exact as f32, exact.partial_cmp(&f64::from(exact as f32)))
}

fn flush(x: f32) -> f32 {
    if x.is_subnormal() { 0f32.copysign(x) } else { x }
}

/// The nearest `f16`, found by search; `half` rounds an `f64` twice.
fn nearest_half(exact: f64) -> u16 {
    if exact.is_nan() {
        return 0x7fff;
    }
    let guess = f16::from_f64(exact.abs()).to_bits();
    let distance =
        |bits: u16| (f16::from_bits(bits).to_f64().min(65_536.0) - exact.abs().min(65_536.0)).abs();
    let near = guess.saturating_sub(1)..=(guess + 1).min(0x7c00);
    let best = near.min_by(|&x, &y| distance(x).total_cmp(&distance(y)).then((x & 1).cmp(&(y & 1)))).unwrap();
    best | u16::from(exact.is_sign_negative()) << 15
}

#[test]
fn single_arithmetic() {
    check! { singles(), |a, b, c: f32|
        f32, "a + b - c", "add.f32 sub.f32" => a + b - c;
        f32, "__fadd_rn(__fmul_rn(a, b), c)", "mul.rn.f32 add.rn.f32" => a * b + c;
        f32, "fmaf(a, b, c)", "fma.rn.f32" => a.mul_add(b, c);
        f32, "a / b", "div.rn.f32" => a / b;
        f32, "__frcp_rn(sqrtf(a))", "sqrt.rn.f32 rcp.rn.f32" => 1.0 / a.sqrt();
        f32, "-fabsf(a)", "abs.f32 neg.f32" => -a.abs();
        f32, "copysignf(a, b)", "copysign.f32" => a.copysign(b);
        f32, "fminf(a, b)", "min.f32" => if a == b { f32::from_bits(a.to_bits() | b.to_bits()) } else { a.min(b) };
        f32, "fmaxf(a, b)", "max.f32" => if a == b { f32::from_bits(a.to_bits() & b.to_bits()) } else { a.max(b) };
        f32, "__saturatef(a)", "cvt.sat.f32.f32" => if a > 0.0 { a.min(1.0) } else { 0.0 };
        f32, "__fmul_rd(a, b)", "mul.rm.f32" => narrow(f64::from(a) * f64::from(b)).0;
        f32, "__fdiv_ru(a, b)", "div.rp.f32" => narrow(f64::from(a) / f64::from(b)).1;
        f32, "__fsqrt_rz(a)", "sqrt.rz.f32" => narrow(f64::from(a).sqrt()).0;
        f32, "__fadd_rd(a, -a)", "add.rm.f32" => if a.is_finite() { -0.0 } else { f32::NAN };
        f32, r#"PTX(f32, "f", "mul.rn.ftz.f32 %0, %1, %2;", "f"(a), "f"(b))"#, "mul.rn.ftz" => flush(flush(a) * flush(b));
        u32, "(a < b) + 2 * (a != c) + 4 * !(b >= c) + 8 * (a == b)", "setp.lt.f32 setp.neu.f32 setp.ltu.f32"
            => u32::from(a < b) + 2 * u32::from(a != c) + 4 * u32::from(b.partial_cmp(&c).is_none_or(Ordering::is_lt)) + 8 * u32::from(a == b);
        u32, r#"PTX(u32, "r", "set.ne.u32.f32 %0, %1, %2;", "f"(a), "f"(b))"#, "set.ne" => if a.partial_cmp(&b).is_some_and(Ordering::is_ne) { !0 } else { 0 };
        u32, r#"PTX(u32, "r", "{ .reg .pred p; testp.normal.f32 p, %1; selp.u32 %0, 1, 0, p; }", "f"(a))"#, "testp" => (a.is_normal() || a == 0.0).into();
    }
}

#[test]
fn double_arithmetic() {
    check! { doubles(), |a, b, c: f64|
        f64, "(a - b) * c", "sub.f64 mul.f64" => (a - b) * c;
        f64, "fma(a, b, c)", "fma.rn.f64" => a.mul_add(b, c);
        f64, "sqrt(a) / b", "sqrt.rn.f64 div.rn.f64" => a.sqrt() / b;
        f64, "round(a)", "add.rz.f64" => a.round();
        f64, "floor(a) + rint(b)", "cvt.rmi.f64.f64 cvt.rni.f64.f64" => a.floor() + b.round_ties_even();
    }
    // Away from overflow and underflow, a fused multiply-add gives the exact error of a result.
    let moderate =
        triples(&[1.0, -3.0, 0.1], random(4).map(|x| x as i64 as f64 / 2f64.powi((x % 120) as i32)));
    let sum_error = |a: f64, b: f64| if a.abs() > b.abs() { b - (a + b - a) } else { a - (a + b - b) };
    check! { moderate, |a, b, c: f64|
        f64, "__dadd_ru(a, b)", "add.rp.f64" => bracket!(a + b, sum_error(a, b).partial_cmp(&0.0)).1;
        f64, "__dmul_rd(a, b)", "mul.rm.f64" => bracket!(a * b, a.mul_add(b, -(a * b)).partial_cmp(&0.0)).0;
        f64, "__ddiv_ru(a, b)", "div.rp.f64" => bracket!(a / b, ((a / b).mul_add(-b, a) / b).partial_cmp(&0.0)).1;
        f64, "__dsqrt_rd(a)", "sqrt.rm.f64" => bracket!(a.sqrt(), a.sqrt().mul_add(-a.sqrt(), a).partial_cmp(&0.0)).0;
        f64, "__fma_ru(a, b, -__dmul_rn(a, b))", "fma.rp.f64" => a.mul_add(b, -(a * b));
    }
}

#[test]
fn conversions() {
    check! { singles(), |a, b, c: f32|
        i32, "__float2int_rz(a)", "cvt.rzi.s32.f32" => a as i32;
        u32, "__float2uint_ru(a)", "cvt.rpi.u32.f32" => a.ceil() as u32;
        i32, "__float2int_rn(a)", "cvt.rni.s32.f32" => a.round_ties_even() as i32;
        i64, "__float2ll_rd(a)", "cvt.rmi.s64.f32" => if a.is_nan() { i64::MIN } else { a.floor() as i64 };
        u64, "__float2ull_rz(a)", "cvt.rzi.u64.f32" => if a.is_nan() { 1 << 63 } else { a as u64 };
        f32, "truncf(a)", "cvt.rzi.f32.f32" => a.trunc();
        f64, "a", "cvt.f64.f32" => a.into();
        u16, r#"PTX(u16, "h", "cvt.rn.f16.f32 %0, %1;", "f"(a))"#, "cvt.rn.f16" => nearest_half(a.into());
        u16, r#"PTX(u16, "h", "cvt.rn.bf16.f32 %0, %1;", "f"(a))"#, "cvt.rn.bf16" => if a.is_nan() { 0x7fff } else { bf16::from_f32(a).to_bits() };
        u16, r#"PTX(u16, "h", "cvt.rz.bf16.f32 %0, %1;", "f"(a))"#, "cvt.rz.bf16" => if a.is_nan() { 0x7fff } else { (a.to_bits() >> 16) as u16 };
    }
    let just_above_a_tie = [1.0 + 2f64.powi(-11) + 2f64.powi(-40); 3];
    check! { [doubles(), vec![just_above_a_tie]].concat(), |a, b, c: f64|
        f32, "a", "cvt.rn.f32.f64" => a as f32;
        f32, "__double2float_ru(a)", "cvt.rp.f32.f64" => narrow(a).1;
        i32, "__double2int_rz(a)", "cvt.rzi.s32.f64" => if a.is_nan() { i32::MIN } else { a as i32 };
        u32, "__double2uint_rz(a)", "cvt.rzi.u32.f64" => if a.is_nan() { 1 << 31 } else { a as u32 };
        u16, r#"PTX(u16, "h", "cvt.rn.f16.f64 %0, %1;", "d"(a))"#, "cvt.rn.f16" => nearest_half(a);
    }
    check! { triples(&[0, 1, !0, 1 << 63, (1 << 24) + 1, 65_520], random(5).map(|x| x >> (x % 61))), |a, b, c: u64|
        f32, "a", "cvt.rn.f32.u64" => a as f32;
        f64, "(i64)a", "cvt.rn.f64.s64" => a as i64 as f64;
        f32, "__int2float_rd(a)", "cvt.rm.f32.s32" => narrow((a as i32).into()).0;
        u16, r#"PTX(u16, "h", "cvt.rn.f16.u32 %0, %1;", "r"((u32)a))"#, "cvt.rn.f16" => nearest_half((a as u32).into());
    }
}

#[test]
fn half_arithmetic() {
    let edges = [0, 0x8000, 1, 0x3ff, 0x3c00, 0xbe00, 0x7bff, 0x7c00, 0x7e00];
    let v = |bits: u16| f16::from_bits(bits).to_f64();
    check! { triples(&edges, random(6).map(|x| x as u16)), |a, b, c: u16|
        u16, r#"PTX(u16, "h", "add.rn.f16 %0, %1, %2;", "h"(a), "h"(b))"#, "add.rn.f16" => nearest_half(v(a) + v(b));
        u16, r#"PTX(u16, "h", "mul.rn.f16 %0, %1, %2;", "h"(a), "h"(b))"#, "mul.rn.f16" => nearest_half(v(a) * v(b));
        u16, r#"PTX(u16, "h", "fma.rn.f16 %0, %1, %2, %3;", "h"(a), "h"(b), "h"(c))"#, "fma.rn.f16" => nearest_half(v(a).mul_add(v(b), v(c)));
        u16, r#"PTX(u16, "h", "neg.f16 %0, %1;", "h"(a))"#, "neg.f16" => nearest_half(-v(a));
        u16, r#"PTX(u16, "h", "cvt.rni.f16.f16 %0, %1;", "h"(a))"#, "cvt.rni" => nearest_half(v(a).round_ties_even());
        u32, r#"PTX(u32, "r", "{ .reg .pred p; setp.le.f16 p, %1, %2; selp.u32 %0, 1, 0, p; }", "h"(a), "h"(b))"#, "setp.le.f16" => (v(a) <= v(b)).into();
        i32, r#"PTX(i32, "r", "cvt.rzi.s32.f16 %0, %1;", "h"(a))"#, "cvt.rzi" => v(a) as i32;
        f32, r#"PTX(f32, "f", "cvt.f32.f16 %0, %1;", "h"(a))"#, "cvt.f32.f16" => v(a) as f32;
        f32, r#"PTX(f32, "f", "cvt.f32.bf16 %0, %1;", "h"(a))"#, "cvt.f32.bf16" => bf16::from_bits(a).to_f32();
    }
}

#[test]
fn pairs_of_halves() {
    let edges = [0, 0x8000_0001, 0x03ff_3c00, 0xbe00_7bff, 0x7c00_7e00, 0x7e00_8000];
    let half = |word: u32, at: u32| f16::from_bits((word >> (16 * at)) as u16).to_f64();
    let pair =
        |part: &dyn Fn(u32) -> f64| u32::from(nearest_half(part(1))) << 16 | u32::from(nearest_half(part(0)));
    check! { triples(&edges, random(7).take(900).map(|x| x as u32)), |a, b, c: u32|
        u32, r#"PTX(u32, "r", "add.rn.f16x2 %0, %1, %2;", "r"(a), "r"(b))"#, "add.rn.f16x2" => pair(&|i| half(a, i) + half(b, i));
        u32, r#"PTX(u32, "r", "sub.rn.f16x2 %0, %1, %2;", "r"(a), "r"(b))"#, "sub.rn.f16x2" => pair(&|i| half(a, i) - half(b, i));
        u32, r#"PTX(u32, "r", "mul.rn.f16x2 %0, %1, %2;", "r"(a), "r"(b))"#, "mul.rn.f16x2" => pair(&|i| half(a, i) * half(b, i));
        u32, r#"PTX(u32, "r", "fma.rn.f16x2 %0, %1, %2, %3;", "r"(a), "r"(b), "r"(c))"#, "fma.rn.f16x2" => pair(&|i| half(a, i).mul_add(half(b, i), half(c, i)));
        u32, r#"PTX(u32, "r", "{ .reg .f16x2 t; mul.f16x2 t, %1, %2; sub.f16x2 %0, %3, t; }", "r"(a), "r"(b), "r"(c))"#,
            "mul.f16x2" => pair(&|i| (-half(a, i)).mul_add(half(b, i), half(c, i)));
        u32, r#"PTX(u32, "r", "neg.f16x2 %0, %1;", "r"(a))"#, "neg.f16x2" => pair(&|i| -half(a, i));
        u32, r#"PTX(u32, "r", "{ .reg .pred p, q; setp.lt.f16x2 p|q, %1, %2; selp.u32 %0, 1, 0, p; @q add.u32 %0, %0, 2; }", "r"(a), "r"(b))"#,
            "setp.lt.f16x2" => u32::from(half(a, 0) < half(b, 0)) + 2 * u32::from(half(a, 1) < half(b, 1));
        u32, r#"PTX(u32, "r", "cvt.rn.f16x2.f32 %0, %1, %2;", "f"(__uint_as_float(a)), "f"(__uint_as_float(b)))"#,
            "cvt.rn.f16x2" => pair(&|i| f32::from_bits([b, a][i as usize]).into());
    }
}
