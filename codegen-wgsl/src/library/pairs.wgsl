// 64-bit integers as pairs of words: `x` is the low word, and `y` the high one. Where the sign
// makes no difference, `i64` uses the `u64` function.

fn u64_from_u32(a: u32) -> vec2u { return vec2u(a, 0u); }

fn u64_from_i32(a: i32) -> vec2u { return vec2u(u32(a), u32(a >> 31u)); }

fn u64_to_u32(a: vec2u) -> u32 { return a.x; }

fn u64_to_i32(a: vec2u) -> i32 { return i32(a.x); }

fn u64_add(a: vec2u, b: vec2u) -> vec2u {
    let low = a.x + b.x;
    return vec2u(low, a.y + b.y + u32(low < a.x));
}

fn u64_sub(a: vec2u, b: vec2u) -> vec2u { return vec2u(a.x - b.x, a.y - b.y - u32(a.x < b.x)); }

fn u64_neg(a: vec2u) -> vec2u { return u64_sub(vec2u(), a); }

fn u64_mul(a: vec2u, b: vec2u) -> vec2u {
    return vec2u(a.x * b.x, u32_mul_hi(a.x, b.x) + a.x * b.y + a.y * b.x);
}

fn u64_eq(a: vec2u, b: vec2u) -> bool { return all(a == b); }

fn u64_ne(a: vec2u, b: vec2u) -> bool { return any(a != b); }

fn u64_lt(a: vec2u, b: vec2u) -> bool { return a.y < b.y || (a.y == b.y && a.x < b.x); }

fn i64_lt(a: vec2u, b: vec2u) -> bool { return i32(a.y) < i32(b.y) || (a.y == b.y && a.x < b.x); }

fn INTEGER_gt(a: vec2u, b: vec2u) -> bool { return INTEGER_lt(b, a); }

fn INTEGER_le(a: vec2u, b: vec2u) -> bool { return !INTEGER_lt(b, a); }

fn INTEGER_ge(a: vec2u, b: vec2u) -> bool { return !INTEGER_lt(a, b); }

fn INTEGER_min(a: vec2u, b: vec2u) -> vec2u { return select(b, a, INTEGER_lt(a, b)); }

fn INTEGER_max(a: vec2u, b: vec2u) -> vec2u { return select(a, b, INTEGER_lt(a, b)); }

fn i64_is_negative(a: vec2u) -> bool { return i32(a.y) < 0; }

fn i64_abs(a: vec2u) -> vec2u { return select(a, u64_neg(a), i64_is_negative(a)); }

// The count is under 64. Bits cross between the words in two steps, since a shift by 32 would wrap.
fn u64_shl(a: vec2u, count: u32) -> vec2u {
    let n = count & 31u;
    return select(vec2u(a.x << n, (a.y << n) | ((a.x >> 1u) >> (31u - n))), vec2u(0u, a.x << n), count > 31u);
}

fn u64_shr(a: vec2u, count: u32) -> vec2u {
    let n = count & 31u;
    return select(vec2u((a.x >> n) | ((a.y << 1u) << (31u - n)), a.y >> n), vec2u(a.y >> n, 0u), count > 31u);
}

fn i64_shr(a: vec2u, count: u32) -> vec2u {
    let fill = vec2u(u32(i32(a.y) >> 31u));
    return u64_shr(a ^ fill, count) ^ fill;
}

fn u64_clz(a: vec2u) -> u32 { return select(countLeadingZeros(a.y), 32u + countLeadingZeros(a.x), a.y == 0u); }

// The quotient in `xy` and the remainder in `zw`, one bit of the quotient at a time.
fn u64_divide(a: vec2u, b: vec2u) -> vec4u {
    var quotient = vec2u();
    var rest = a;
    for (var bit = i32(min(u64_clz(b), 63u)) - i32(u64_clz(a)); bit >= 0; bit--) {
        let part = u64_shl(b, u32(bit));
        let fits = !u64_lt(rest, part);
        rest = select(rest, u64_sub(rest, part), fits);
        quotient = u64_shl(quotient, 1u) | vec2u(u32(fits), 0u);
    }
    return vec4u(quotient, rest);
}

fn u64_div(a: vec2u, b: vec2u) -> vec2u { return u64_divide(a, b).xy; }

fn u64_rem(a: vec2u, b: vec2u) -> vec2u { return u64_divide(a, b).zw; }

fn i64_div(a: vec2u, b: vec2u) -> vec2u {
    let size = u64_div(i64_abs(a), i64_abs(b));
    return select(size, u64_neg(size), i64_is_negative(a ^ b));
}

fn bool_ballot(vote: bool) -> vec2u { return subgroupBallot(vote).xy; }
