// Each operation on special, generated and hard operands.

const ADD = 0u; const SUB = 1u; const MUL = 2u; const FMA = 3u; const COMPARE = 4u; const DIV = 5u; const SQRT = 6u;
// The bits of a fraction, and the greatest number.
const LOW: BITS = (1 << FRACTION) - 1; const MOST: BITS = ((2 * BIAS + 1) << FRACTION) - 1;

var<private> seed: u32;

fn random() -> u32 {
    seed += 0x9e3779b9u;
    var x = (seed ^ (seed >> 15u)) * 0x2c1b3c6du;
    x = (x ^ (x >> 13u)) * 0x297a2d39u;
    return x ^ (x >> 16u);
}

// By the low 4 bits, with either sign: 0, 1, infinity, NaN, and the least and greatest subnormal and normal.
fn special(n: u32) -> BITS {
    return select(vec4(0, 1, LOW, NORMAL), vec4(ONE, MOST, INFINITY, NAN), (n & 4u) != 0u)[n & 3u] | (BITS(n & 8u) << (WIDTH - 4u));
}

// Its fraction is random, or all but a run of ones or zeros, which makes ties and long carries. Its exponent is
// near that of 1, near an end, or anywhere.
fn generated() -> BITS {
    let n = random();
    let noise = BITS(random()) ^ (BITS(n) << (WIDTH - 32u));
    let m = random();
    let ends = ((vec2(m, m >> 8u) & vec2(255u)) * (FRACTION + 1u)) >> vec2(8u);
    let run = ((LOW >> ends.x) ^ (LOW >> ends.y) ^ (0 - BITS(m >> 31u))) + BITS((m >> 16u) & 1u) - BITS((m >> 17u) & 1u);
    let spread = vec4(63u, 63u, 7u, 2047u)[(m >> 18u) & 3u];
    let exponent = select(BIAS + 0u, 0u, spread == 7u) + ((m >> 20u) & spread) - (spread + 1u) / 2u;
    return (noise & SIGN) | ((BITS(exponent) << FRACTION) & INFINITY) | (select(noise, run, (n & 1u) != 0u) & LOW);
}

// Operands whose exact result is a tie, or as near to one as can be. For a product, a quotient or a root, that
// takes an `m` for which `m * odd` or `m * m` ends in the bits of `rest`. It is found a bit at a time.
fn hard(op: u32, x: vec3<BITS>) -> vec3<BITS> {
    let n = random();
    let nudge = BITS(n & 1u) - BITS((n >> 1u) & 1u);
    if op <= SUB { return vec3(x.x, ((x.x & INFINITY) - BITS(FRACTION + 1u) * NORMAL + nudge) ^ (x.y & SIGN), 0); }
    if op == COMPARE { return vec3(x.x, x.x + nudge, 0); }
    let b = x.y | 1;
    let odd = (b & LOW) | NORMAL;
    let is_root = op == SQRT;
    let rest = select(select((NORMAL >> ((n >> 2u) & 1u)) + nudge, 1, op == DIV), BITS(n & 0x7f8u) - 1023, is_root);
    var m = BITS(is_root);
    for (var bit = 2u * u32(is_root); bit < FRACTION + 2u + zeros.y; bit++) {
        m += (((m * select(odd, m, is_root) - rest) >> (bit + u32(is_root))) & 1) << bit;
    }
    if op <= FMA {
        let a = (x.x & ~LOW) | (m & LOW);
        return vec3(a, b, select(x.z, mul(a, b) ^ SIGN, (n & 8u) != 0u));
    }
    // As a significand with one bit too many, `m` lies halfway between this result and the next.
    let result = (x.x & ~LOW) | ((select(0 - m, m, (m & (2 * NORMAL)) != 0) >> 1u) & LOW);
    return vec3(mul(result, select(b, result, is_root)) + BITS(((n & 4u) != 0u) | is_root), b, 0);
}

// The answers of comparisons, as a normal number.
fn packed(answers: vec4<bool>, is_equal: bool) -> BITS { return ONE + BITS(dot(vec4u(answers), vec4(2u, 4u, 8u, 16u)) + u32(is_equal)); }

fn by_device(op: u32, x: vec3<BITS>) -> BITS {
    let z = zeros.x;
    let answers = vec4(FLOAT_device_lt(x.x, x.y, z), FLOAT_device_le(x.x, x.y, z), !FLOAT_device_le(x.y, x.x, z), !FLOAT_device_lt(x.y, x.x, z));
    let order = packed(answers, FLOAT_device_eq(x.x, x.y, z));
    let first = vec4(add(x.x, x.y), sub(x.x, x.y), mul(x.x, x.y), fuse(x.x, x.y, x.z));
    return select(first, vec4(order, div(x.x, x.y), root(x.x), 0), op > FMA)[op & 3u];
}

// A sum and a product are `fma`s here, so that the driver has less to compile.
fn by_integers(op: u32, x: vec3<BITS>) -> BITS {
    if op == COMPARE {
        let answers = vec4(FLOAT_soft_lt(x.x, x.y), FLOAT_soft_le(x.x, x.y), !FLOAT_soft_le(x.y, x.x), !FLOAT_soft_lt(x.y, x.x));
        return packed(answers, FLOAT_soft_eq(x.x, x.y));
    }
    if op == DIV { return FLOAT_soft_div(x.x, x.y); }
    if op == SQRT { return FLOAT_soft_sqrt(x.x); }
    return FLOAT_soft_fma(x.x, select(x.y, ONE, op <= SUB), vec4(x.y, x.y ^ SIGN, SIGN, x.z)[op]);
}

// The facts that every 128th of an operation's cases break. The first cases are all mixes of special values.
fn broken_by_cases(op: u32, first: u32) -> u32 {
    var is_exact = true;
    var is_excused = true;
    for (var index = first; index < 8192u + zeros.y; index += 128u) {
        let is_special = index < select(256u, 4096u, op == FMA);
        var x = vec3<BITS>();
        for (var at = zeros.y; at < 12u; at += 4u) { x = vec3(select(generated(), special(index >> at), is_special), x.xy); }
        x = x.zyx;
        if !is_special & ((index & 128u) != 0u) { x = hard(op, x); }
        let got = by_device(op, x);
        // A device may read subnormal operands as zeros, and give a zero for a tiny result.
        var is_near = false;
        for (var turn = zeros.y; (turn < 2u) & !is_near; turn++) {
            let want = by_integers(op, x);
            is_exact &= off(got, want) == 0;
            is_near = (off(got, want) == 0) | ((got == (want & SIGN)) & (FLOAT_magnitude(want) <= NORMAL));
            x = select(x, x & vec3(SIGN), (x & vec3(INFINITY)) == vec3<BITS>());
        }
        is_excused &= is_near;
    }
    // The bits of the facts are in the order of the operations.
    return select(select(FUSES << (op - FMA), ROUNDS, op < FMA), select(0u, SUBNORMALS, !is_exact & (op <= COMPARE)), is_excused);
}
