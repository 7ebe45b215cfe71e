//! Integer instructions in NVRTC's PTX, against Rust's arithmetic.

use crate::support::{check, random, triples};

fn inputs<T: Copy>(bits: u32, cast: fn(u64) -> T) -> Vec<[T; 3]> {
    let (top, width) = (1u64 << (bits - 1), u64::from(bits));
    let edges = [0, 1, 2, 7, width - 1, width, width + 1, 255, top - 1, top, top + 1, !1, !0].map(cast);
    triples(&edges, random(1).map(|x| cast(x >> (x % 61))))
}

/// The manual's definition of `bfe`, bit by bit.
fn field(value: u64, position: u64, length: u64, bits: u64, signed: bool) -> u64 {
    let (position, length) = (position & 255, length & 255);
    let sign = if signed && length > 0 { value >> (position + length - 1).min(bits - 1) & 1 } else { 0 };
    (0..bits)
        .map(|i| (if i < length && position + i < bits { value >> (position + i) & 1 } else { sign }) << i)
        .sum()
}

fn dot(a: u32, b: u32, sum: u32, left: fn(u8) -> i32, right: fn(u8) -> i32) -> u32 {
    let products = a.to_le_bytes().into_iter().zip(b.to_le_bytes()).map(|(a, b)| left(a) * right(b));
    sum.wrapping_add_signed(products.sum())
}

#[test]
fn unsigned_words() {
    let both = |a: u32, b: u32| u64::from(b) << 32 | u64::from(a);
    check! { inputs(32, |x| x as u32), |a, b, c: u32|
        u32, "a * b + c", "mad.lo.s32" => a.wrapping_mul(b).wrapping_add(c);
        u32, "(a - b) ^ (~c & (a | b))", "sub.s32 xor.b32 not.b32 or.b32 and.b32" => a.wrapping_sub(b) ^ (!c & (a | b));
        u32, "__umulhi(a, b)", "mul.hi.u32" => ((u64::from(a) * u64::from(b)) >> 32) as u32;
        u64, "(u64)a * b", "mul.wide.u32" => u64::from(a) * u64::from(b);
        u32, "b ? a / b : c", "div.u32" => a.checked_div(b).unwrap_or(c);
        u32, "b ? a % b : c", "rem.u32" => a.checked_rem(b).unwrap_or(c);
        u32, "min(max(a, b), c)", "min.u32 max.u32" => a.max(b).min(c);
        u32, "__usad(a, b, c)", "sad.u32" => a.abs_diff(b).wrapping_add(c);
        u32, "__popc(a) + 64 * __clz(b)", "popc.b32 clz.b32" => a.count_ones() + 64 * b.leading_zeros();
        u32, "__dp4a(a, b, c)", "dp4a.u32.u32" => dot(a, b, c, |x| x.into(), |x| x.into());
        u32, "__dp4a((i32)a, (i32)b, (i32)c)", "dp4a.s32.s32" => dot(a, b, c, |x| (x as i8).into(), |x| (x as i8).into());
        u32, r#"PTX(u32, "r", "dp4a.u32.s32 %0, %1, %2, %3;", "r"(a), "r"(b), "r"(c))"#, "dp4a" => dot(a, b, c, |x| x.into(), |x| (x as i8).into());
        u32, "__ffs(a)", "brev.b32 bfind.shiftamt.u32" => (a.trailing_zeros() + 1) % 33;
        u32, "__funnelshift_l(a, b, c)", "shf.l.wrap" => (both(a, b) << (c % 32) >> 32) as u32;
        u32, "__funnelshift_lc(a, b, c)", "shf.l.clamp" => if c >= 32 { a } else { (both(a, b) << c >> 32) as u32 };
        u32, "__funnelshift_r(a, a, c)", "shf.r.wrap" => a.rotate_right(c);
        u32, "__funnelshift_rc(a, b, c)", "shf.r.clamp" => if c >= 32 { b } else { (both(a, b) >> c) as u32 };
        u32, "__byte_perm(a, b, 0x4123)", "prmt.b32" => a.swap_bytes() & 0xff_ffff | b << 24;
        u32, r#"PTX(u32, "r", "prmt.b32 %0, %1, 0, 0x8880;", "r"(a))"#, "prmt" => a as i8 as u32;
        u32, r#"PTX(u32, "r", "shl.b32 %0, %1, %2;", "r"(a), "r"(b))"#, "shl" => a.unbounded_shl(b);
        u32, r#"PTX(u32, "r", "shr.u32 %0, %1, %2;", "r"(a), "r"(b))"#, "shr" => a.unbounded_shr(b);
        u32, r#"PTX(u32, "r", "lop3.b32 %0, %1, %2, %3, 0xca;", "r"(a), "r"(b), "r"(c))"#, "lop3" => a & b | !a & c;
        u32, r#"PTX(u32, "r", "bfe.u32 %0, %1, %2, %3;", "r"(a), "r"(b), "r"(c))"#, "bfe" => field(a.into(), b.into(), c.into(), 32, false) as u32;
        u32, r#"PTX(u32, "r", "bfi.b32 %0, %1, %2, 28, 8;", "r"(a), "r"(b))"#, "bfi" => a << 28 | b & 0x0fff_ffff;
        u32, r#"PTX(u32, "r", "bfi.b32 %0, %1, %2, 4, 8;", "r"(a), "r"(b))"#, "bfi" => (a & 255) << 4 | b & !0xff0;
        u32, r#"PTX(u32, "r", "set.lo.u32.u32 %0, %1, %2;", "r"(a), "r"(b))"#, "set" => if a < b { !0 } else { 0 };
        u32, r#"PTX(u32, "r", "{ .reg .pred p, q; setp.eq.u32 p, %3, 0; setp.hs.and.u32 p|q, %1, %2, !p; selp.u32 %0, 1, 0, p; @q mov.u32 %0, 2; }", "r"(a), "r"(b), "r"(c))"#,
            "setp.hs.and" => if c == 0 { 0 } else if a >= b { 1 } else { 2 };
        u32, r#"PTX(u32, "r", "{ .reg .b8 w, x, y, z; mov.b32 {w, x, y, z}, %1; mov.b32 %0, {z, y, x, w}; }", "r"(a))"#, "mov.b32" => a.swap_bytes();
    }
}

#[test]
fn signed_words() {
    check! { inputs(32, |x| x as i32), |a, b, c: i32|
        i32, "a / b", "div.s32" => match a.checked_div(b) { Some(q) => q, None => continue };
        i32, "a % b", "rem.s32" => match a.checked_rem(b) { Some(r) => r, None => continue };
        i32, "__mulhi(a, b)", "mul.hi.s32" => ((i64::from(a) * i64::from(b)) >> 32) as i32;
        i64, "(i64)a * b", "mul.wide.s32" => i64::from(a) * i64::from(b);
        i32, "min(max(abs(a), -b), c)", "abs.s32 neg.s32 min.s32 max.s32" => a.wrapping_abs().max(b.wrapping_neg()).min(c);
        i32, "a < b ? 5 : c", "setp.lt.s32 selp" => if a < b { 5 } else { c };
        i64, "(i64)(a + b)", "cvt.s64.s32" => a.wrapping_add(b).into();
        i32, r#"PTX(i32, "r", "shr.s32 %0, %1, %2;", "r"(a), "r"(b))"#, "shr" => a.unbounded_shr(b as u32);
        i32, r#"PTX(i32, "r", "add.sat.s32 %0, %1, %2;", "r"(a), "r"(b))"#, "add.sat" => a.saturating_add(b);
        i32, r#"PTX(i32, "r", "sub.sat.s32 %0, %1, %2;", "r"(a), "r"(b))"#, "sub.sat" => a.saturating_sub(b);
        i32, r#"PTX(i32, "r", "mad.hi.sat.s32 %0, %1, %2, %3;", "r"(a), "r"(b), "r"(c))"#, "mad.hi.sat" => (((i64::from(a) * i64::from(b)) >> 32) as i32).saturating_add(c);
        i64, r#"PTX(i64, "l", "mad.wide.s32 %0, %1, %2, -5;", "r"(a), "r"(b))"#, "mad.wide" => i64::from(a) * i64::from(b) - 5;
        i32, r#"PTX(i32, "r", "bfe.s32 %0, %1, %2, %3;", "r"(a), "r"(b), "r"(c))"#, "bfe" => field(a as u64, b as u64, c as u64, 32, true) as i32;
        i32, r#"PTX(i32, "r", "bfind.s32 %0, %1;", "r"(a))"#, "bfind" => 31 - a.leading_zeros().max(a.leading_ones()) as i32;
        i32, r#"PTX(i32, "r", "cvt.sat.s8.s32 %0, %1;", "r"(a))"#, "cvt.sat" => a.clamp(-128, 127);
        i32, r#"PTX(i32, "r", "cvt.sat.u16.s32 %0, %1;", "r"(a))"#, "cvt.sat" => a.clamp(0, 65_535);
        i32, r#"PTX(i32, "r", "cvt.s16.u32 %0, %1;", "r"(a))"#, "cvt.s16" => (a as i16).into();
    }
}

#[test]
fn double_words() {
    let wide = |low: u64, high: u64| u128::from(high) << 64 | u128::from(low);
    check! { inputs(64, |x| x), |a, b, c: u64|
        u64, "a * b - c", "mul.lo.s64 sub.s64" => a.wrapping_mul(b).wrapping_sub(c);
        u64, "__umul64hi(a, b)", "mul.hi.u64" => ((u128::from(a) * u128::from(b)) >> 64) as u64;
        i64, "__mul64hi(a, b)", "mul.hi.s64" => ((i128::from(a as i64) * i128::from(b as i64)) >> 64) as i64;
        u64, "b ? a / b : c", "div.u64" => a.checked_div(b).unwrap_or(c);
        i64, "(i64)a % (i64)b", "rem.s64" => match (a as i64).checked_rem(b as i64) { Some(r) => r, None => continue };
        u64, "(a << (b & 63)) ^ ((i64)c >> (b & 63))", "shl.b64 shr.s64" => a << (b & 63) ^ (c as i64 >> (b & 63)) as u64;
        u64, "a << 7 | a >> 57", "shr.b64" => a.rotate_left(7);
        u64, "__brevll(a) + __popcll(b) * __clzll(c)", "brev.b64 popc.b64 clz.b64" => a.reverse_bits().wrapping_add((b.count_ones() * c.leading_zeros()).into());
        i64, "min((i64)max(a, b), (i64)c)", "max.u64 min.s64" => (a.max(b) as i64).min(c as i64);
        u64, r#"PTX(u64, "l", "bfe.s64 %0, %1, %2, %3;", "l"(a), "r"((u32)b), "r"((u32)c))"#, "bfe" => field(a, b, c, 64, true);
        u64, r#"PTX(u64, "l", "{ .reg .u64 t; add.cc.u64 t, %1, %2; addc.cc.u64 t, %2, %3; addc.u64 %0, 0, 0; }", "l"(a), "l"(b), "l"(c))"#,
            "add.cc addc.cc" => wide(a, b).overflowing_add(wide(b, c)).1.into();
        u64, r#"PTX(u64, "l", "{ .reg .u64 t; sub.cc.u64 t, %1, %2; subc.cc.u64 t, %2, %3; subc.u64 %0, t, 0; }", "l"(a), "l"(b), "l"(c))"#,
            "sub.cc subc.cc" => { let (d, borrow) = wide(a, b).overflowing_sub(wide(b, c)); ((d >> 64) as u64).wrapping_sub(borrow.into()) };
        u64, r#"PTX(u64, "l", "{ .reg .u64 t; mad.lo.cc.u64 t, %1, %2, %3; madc.hi.u64 %0, %1, %2, 0; }", "l"(a), "l"(b), "l"(c))"#,
            "mad.lo.cc madc.hi" => ((u128::from(a) * u128::from(b) + u128::from(c)) >> 64) as u64;
    }
}

#[test]
fn bytes_and_halves() {
    check! { inputs(8, |x| x as i8), |a, b, c: i8|
        i32, "a * b + c", "ld.global.s8" => i32::from(a) * i32::from(b) + i32::from(c);
        u8, "a + b", "ld.global.u8 st.global.u8" => a.wrapping_add(b) as u8;
    }
    check! { inputs(16, |x| x as i16), |a, b, c: i16|
        i64, "a", "ld.global.s16" => a.into();
        u32, "(u16)a", "ld.global.u16" => (a as u16).into();
        i16, "a * b - c", "mul.lo.s16 st.global.u16" => a.wrapping_mul(b).wrapping_sub(c);
        i16, "a < b ? a >> 3 : c", "setp.lt.s16 shr.s16" => if a < b { a >> 3 } else { c };
    }
}
