//! The float arithmetic of WGSL and of the CPU against Rust's, on many operands that are hard to round.
//!
//! `TWINLANE_OPERANDS=N` sets how many each operation gets.

use twinlane::prelude::*;
use twinlane_conformance::acquire_backend;
use twinlane_tools::{SplitMix64, skip_unless_required};

use crate::floats;
use crate::row::Arithmetic;
use crate::types::Ty;

const OPERANDS: usize = 1 << 12;

/// Random bits, or few ones, few zeros, or runs: those make ties and long carries.
fn pattern(random: &mut SplitMix64) -> u64 {
    let [a, b, kind] = [(); 3].map(|()| random.draw());
    let [first, second, third] = [0, 6, 12].map(|at| 1u64 << (b >> at & 63));
    match kind % 6 {
        0 => first | second | third,
        1 => !(first | second),
        2 => first.wrapping_sub(second) ^ third,
        3 => a & first.wrapping_neg(),
        _ => a,
    }
}

/// A float type, and its numbers.
struct Floats {
    ty: Ty,
    /// The bits of a significand.
    precision: u32,
    bias: u64,
    random: SplitMix64,
}

impl Floats {
    fn new(ty: Ty) -> Self {
        let precision = 1 - ty.float_limits().2.log2() as i32;
        let bias = ty.nearest(1.0) >> (precision - 1);
        Self { ty, precision: precision as u32, bias, random: SplitMix64::new(bias) }
    }

    /// `centre`, or up to `reach` to either side of it.
    fn near(&mut self, centre: u64, reach: u64) -> u64 {
        (centre + self.random.draw() % (2 * reach + 1)).wrapping_sub(reach)
    }

    /// With either sign. An exponent that is out of range wraps.
    fn with(&mut self, exponent: u64, significand: u64) -> u64 {
        let fraction = significand & ((1 << (self.precision - 1)) - 1);
        let sign = self.ty.nearest(-0.0) * (self.random.draw() & 1);
        self.ty.wrap(exponent << (self.precision - 1) | fraction) ^ sign
    }

    fn around(&mut self, exponent: u64, reach: u64) -> u64 {
        let (exponent, significand) = (self.near(exponent, reach), pattern(&mut self.random));
        self.with(exponent, significand)
    }

    fn any(&mut self) -> u64 {
        match self.random.draw() % 4 {
            0 => self.around(0, 1),
            1 => self.around(self.bias, 2 * u64::from(self.precision) + 48),
            2 => self.around(self.bias + 12, 16),
            _ => self.around(self.bias, self.bias + 1),
        }
    }

    /// A whole number of about so many bits, divided by a power of 4 that brings it near 1.
    fn scaled(&self, whole: u128, bits: u32) -> u64 {
        self.ty.nearest(whole as f64 / 4f64.powi(bits as i32 / 2))
    }

    /// An odd significand, and an odd number of `bits` bits that makes a product with it that ends in 00...01 or 11...11.
    fn near_multiple(&mut self, bits: u32) -> [u128; 2] {
        let odd = self.random.draw() >> (64 - self.precision) | 1 << (self.precision - 1) | 1;
        let inverse = (0..5).fold(odd, |x, _| x.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(x))));
        let [plus, minus] = [inverse, inverse.wrapping_neg()].map(|it| it & ((1 << bits) - 1));
        [odd.into(), plus.max(minus).into()]
    }

    /// The square, but for its last few bits, of a number that is halfway between two floats.
    fn near_square(&mut self) -> u64 {
        let (bits, rest) = (self.precision + 1, self.near(0, 64).wrapping_mul(8).wrapping_add(1));
        let lift = |x: u64, bit: u32| x + ((x.wrapping_mul(x).wrapping_sub(rest) >> bit & 1) << (bit - 1));
        let root = u128::from((3..=bits).fold(1, lift));
        self.scaled(root.max((1 << bits) - root).pow(2), 2 * bits)
    }

    fn operands(&mut self) -> [u64; 3] {
        let (ty, bias, precision) = (self.ty, self.bias, self.precision);
        let (a, reach) = (self.any(), u64::from(precision) + 3);
        let exponent = a >> (precision - 1) & (2 * bias + 1);
        let [a, b] = match self.random.draw() % 10 {
            // Sums that cancel, and that lose part of a term.
            0 => [a, ty.wrap(self.near(a >> 1, 2).wrapping_mul(2)) ^ ty.nearest(-0.0)],
            1 | 2 => [a, self.around(exponent, reach)],
            // Products and quotients at the ends of the range.
            3 => [a, self.around(3 * bias + 2 - exponent, reach)],
            4 => [a, self.around(exponent + bias, reach)],
            5 => self.near_multiple(precision).map(|it| self.scaled(it, precision)),
            6 => {
                let [divisor, midpoint] = self.near_multiple(precision + 1);
                [self.scaled(divisor * midpoint, 2 * precision), self.scaled(divisor, precision)]
            }
            7 => [self.near_square(), self.any()],
            _ => [a, self.any()],
        };
        let product = ty.nearest(-ty.float(a) * ty.float(b));
        let c = match self.random.draw() % 4 {
            0 => ty.wrap(product.wrapping_add(self.near(0, 2))),
            1 => self.any(),
            _ => self.around(product >> (precision - 1), 2 * reach),
        };
        [a, b, c]
    }
}

fn inputs(ty: Ty, count: usize) -> Vec<[u64; 3]> {
    if ty.is_float() {
        let mut floats = Floats::new(ty);
        return (0..count).map(|_| floats.operands()).collect();
    }
    let mut random = SplitMix64::new(1);
    (0..count).map(|_| [ty.wrap((pattern(&mut random) as i64 >> (random.draw() & 63)) as u64); 3]).collect()
}

fn check_on(name: &str, takes: impl Fn(Ty) -> bool) {
    match acquire_backend(name) {
        Ok(backend) => check(&*backend, takes),
        Err(error) => skip_unless_required("wgpu", &error.message()),
    }
}

fn check(backend: &dyn Backend, takes: impl Fn(Ty) -> bool) {
    let count = std::env::var("TWINLANE_OPERANDS").map_or(OPERANDS, |it| it.parse().unwrap());
    let (mut rows, mut faults) = (floats::rows(), Vec::new());
    rows.retain(|row| !row.is_library && (takes(row.operands[0]) || takes(row.result)));
    rows.retain(|row| backend.capabilities().f64 || !row.has(Ty::F64));
    for ty in Ty::INTEGERS.into_iter().chain(Ty::FLOATS) {
        let inputs = inputs(ty, count);
        let buffers = [0, 1, 2].map(|at| ty.buffer(&Vec::from_iter(inputs.iter().map(|it| it[at]))));
        for row in rows.iter().filter(|row| row.operands[0] == ty) {
            let (result, text) =
                (row.result, row.text.replace('A', "a[i]").replace('B', "b[i]").replace('C', "c[i]"));
            let kernel = format!(
                "kernel k(a: read {ty}[], b: read {ty}[], c: read {ty}[], out: output {result}[len(a)])
                workgroup(256) threads(len(a)) {{ let i = gid.x; out[i] = {text}; }}"
            );
            let outputs =
                backend.dispatch(&kernel.parse().unwrap(), &buffers, &DispatchConfig::default()).unwrap();
            let results = result.elements(&outputs[0]);
            assert_eq!(results.len(), count);
            let is_wrong = |(operands, bits): &(&[u64; 3], u64)| {
                !(row.judge)(&operands[..row.operands.len()], Arithmetic::Exact).admits(result, *bits)
            };
            let wrong = inputs.iter().zip(results).filter(is_wrong).take(3);
            faults.extend(wrong.map(|(operands, bits)| format!("{row} of {operands:x?} gave {bits:x}")));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn on_the_cpu() {
    crate::in_lanes("rounding::on_the_cpu", |backend| check(backend, |_| true));
}

#[test]
fn on_wgpu() {
    check_on("wgpu", |_| true);
}

#[test]
fn on_wgpu_with_no_probe() {
    check_on("wgpu-no-probe", |_| true);
}

#[test]
fn on_wgpu_with_pairs_of_words() {
    check_on("wgpu-no-int64", |ty| matches!(ty, Ty::U64 | Ty::I64));
}
