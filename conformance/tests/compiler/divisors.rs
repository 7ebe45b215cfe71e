//! Division by multiplying, against Rust's arithmetic.

use twinlane::DispatchConfig;
use twinlane::ir::internal::Type;
use twinlane_conformance::internal::run_text;
use twinlane_tools::SplitMix64;

use crate::{INTERPRETERS, ptx};

/// Those that fit `ty`, of both signs: small ones, the neighbours of powers of two, and some of every width.
fn divisors(ty: Type) -> Vec<i128> {
    let mut random = SplitMix64::new(7);
    let near_powers = (0..=ty.width()).flat_map(|shift| [-1, 0, 1].map(|nudge| (1 << shift) + nudge));
    let drawn = (0..ty.width()).map(|shift| i128::from((random.draw() & ty.mask()) >> shift));
    let sizes = (0..=28).chain([100, 641, 1000, 6_700_417, 1_000_000_007]).chain(near_powers).chain(drawn);
    fitting(ty, sizes)
}

/// A multiplier that is a little off first shows beside the greatest multiples of the divisor.
fn dividends(ty: Type, divisor: i128) -> Vec<i128> {
    let ((least, greatest), size) = (ty.limits(), divisor.abs().max(1));
    let centres = [0, size, 2 * size, greatest / 2 / size * size, greatest / size * size, greatest, -least];
    fitting(ty, centres.into_iter().flat_map(|centre| [centre - 1, centre, centre + 1]))
}

fn fitting(ty: Type, sizes: impl Iterator<Item = i128>) -> Vec<i128> {
    let (least, greatest) = ty.limits();
    let mut numbers: Vec<i128> = sizes.flat_map(|size| [size, -size]).collect();
    numbers.retain(|number| (least..=greatest).contains(number));
    numbers.sort_unstable();
    numbers.dedup();
    numbers
}

/// The lines of a test that sets `x`, and expects its quotients and remainders.
fn expectations(ty: Type, divisor: i128) -> String {
    let x = dividends(ty, divisor);
    // Only `MIN / -1` is past the greatest, and it gives `MIN`.
    let quotient = |&x: &i128| x.checked_div(divisor).filter(|&it| it <= ty.limits().1).unwrap_or(x);
    let quotients: Vec<i128> = x.iter().map(quotient).collect();
    let remainders: Vec<i128> = x.iter().map(|x| x.checked_rem(divisor).unwrap_or(0)).collect();
    format!("x = {x:?}; expect q = {quotients:?}; expect r = {remainders:?};")
}

fn kernel(ty: Type, parameters: &str, divisor: &str) -> String {
    format!(
        "kernel k(x: read {ty}[], q: output {ty}[len(x)], r: output {ty}[len(x)], {parameters}) workgroup(8) {{
            q[gid.x] = x[gid.x] / ({divisor});
            r[gid.x] = x[gid.x] % ({divisor});
        }}"
    )
}

fn check(kernel: &str, tests: &str) {
    run_text(&format!("{kernel}\n{tests}"), &INTERPRETERS, &DispatchConfig::default()).assert_passed();
}

fn divides(kernel: &str) -> bool {
    ptx(kernel).split_whitespace().any(|word| word.starts_with("div.") || word.starts_with("rem."))
}

#[test]
fn constant_divisors_of_every_type_give_rusts_results() {
    for ty in [Type::U32, Type::I32, Type::U64, Type::I64] {
        for divisor in divisors(ty) {
            let kernel = kernel(ty, "", &divisor.to_string());
            assert!(divisor.abs() <= 1 || !divides(&kernel), "{kernel}");
            check(&kernel, &format!("test \"{ty} by {divisor}\" {{ {} }}", expectations(ty, divisor)));
        }
    }
}

#[test]
fn parameters_of_every_type_give_rusts_results() {
    for ty in [Type::U32, Type::I32, Type::U64, Type::I64] {
        let kernel = kernel(ty, &format!("d: {ty}"), "d");
        assert!(ty != Type::U32 || !divides(&kernel));
        let test = |d| format!("test \"{ty} by {d}\" {{ d = {d}; {} }}\n", expectations(ty, d));
        check(&kernel, &divisors(ty).into_iter().map(test).collect::<String>());
    }
}

#[test]
fn the_host_wraps_and_divides_by_zero_as_the_kernel_would() {
    type Meaning = fn(u32, u32) -> u32;
    let expressions: [(&str, Meaning); 6] = [
        ("a + b", u32::wrapping_add),
        ("a - b", u32::wrapping_sub),
        ("a * b", u32::wrapping_mul),
        ("a / b", |a, b| a.checked_div(b).unwrap_or(a)),
        ("a % b", |a, b| a.checked_rem(b).unwrap_or(0)),
        ("min(a, b) + 1", |a, b| a.min(b).wrapping_add(1)),
    ];
    let edges = [0, 1, 2, 7, 1 << 16, 1 << 31, u32::MAX];
    for (text, meaning) in expressions {
        let kernel = kernel(Type::U32, "a: u32, b: u32", text);
        assert!(!divides(&kernel), "{text}");
        let test = |(a, b)| {
            let lines = expectations(Type::U32, meaning(a, b).into());
            format!("test \"{text} at {a}, {b}\" {{ a = {a}; b = {b}; {lines} }}\n")
        };
        check(&kernel, &edges.iter().flat_map(|&a| edges.map(|b| test((a, b)))).collect::<String>());
    }
}

/// One product is enough only up to some dividend, which these masks lie on both sides of.
#[test]
fn small_dividends_are_divided_exactly() {
    for (bits, divisor) in
        [(8, 18), (16, 7), (16, 65_535), (17, 65_535), (24, 255), (30, 3), (31, 3), (31, 7)]
    {
        let (mask, last) = ((1u32 << bits) - 1, (1u32 << bits) / divisor * divisor);
        let x = [0, divisor - 1, divisor, last - 1, last, mask].map(|it| it & mask);
        let text = format!(
            "kernel k(x: read u32[], q: output u32[6], r: output u32[6]) workgroup(6) {{
                let v = x[lid.x] & {mask}; q[lid.x] = v / {divisor}; r[lid.x] = v % {divisor};
            }}
            test \"t\" {{ x = {x:?}; expect q = {:?}; expect r = {:?}; }}",
            x.map(|it| it / divisor),
            x.map(|it| it % divisor),
        );
        run_text(&text, &INTERPRETERS, &DispatchConfig::default()).assert_passed();
    }
}
