//! `mma`, and the fragments in which a warp holds a matrix.
//!
//! One register of every lane makes a block of 8 lines of 16 bytes, of which four lanes in a row hold one line.

use super::float::{encode, value};
use super::rounding::{Rounding, format};
use super::{Mode, Type};

/// One register of each lane.
pub(crate) type Fragment = [u32; 32];

/// The greatest `k` of any shape.
const DEEPEST: usize = 32;
/// How many bits a float sum keeps below the leading bit of its largest term.
const KEPT_BITS: i32 = 25;

/// The `m` and `k` of an `mma`, whose `n` is 8.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub rows: u8,
    pub depth: u8,
}

impl Shape {
    /// How many registers hold the left factor, the right factor, and the sums.
    pub fn registers(self, factor: Type) -> [u8; 3] {
        let blocks = self.depth / (128 / factor.bits);
        [self.rows / 8 * blocks, blocks, self.rows / 4]
    }

    /// Adds the product of `left` and `right` to `sums`.
    pub fn multiply(self, mode: &Mode, left: &[Fragment], right: &[Fragment], sums: &mut [Fragment]) {
        let (halves, depth) = (usize::from(self.rows / 8), usize::from(self.depth));
        let line = |blocks: &[Fragment], step: usize, line: usize, ty: Type| {
            let words = blocks.iter().step_by(step).flat_map(|block| &block[4 * line..][..4]);
            let elements = words.flat_map(|word| (0..32).step_by(ty.bits.into()).map(move |at| word >> at));
            let mut terms = [Term::default(); DEEPEST];
            terms.iter_mut().zip(elements).for_each(|(term, bits)| *term = Term::new(ty, bits));
            terms
        };
        let columns: [_; 8] = std::array::from_fn(|column| line(right, 1, column, mode.factors[1]));
        for row in 0..usize::from(self.rows) {
            let a = line(&left[row / 8..], halves, row % 8, mode.factors[0]);
            for (column, b) in columns.iter().enumerate() {
                let sum = &mut sums[row / 8 * 2 + column % 2][row % 8 * 4 + column / 2];
                *sum = dot(mode, &a[..depth], &b[..depth], *sum);
            }
        }
    }
}

/// An element, and the exponent that its bits state. A zero has one below all others.
#[derive(Clone, Copy, Default)]
struct Term {
    value: f64,
    exponent: i32,
}

impl Term {
    fn new(ty: Type, bits: u32) -> Term {
        if !ty.is_float() {
            return Term { value: ty.integer(bits.into()) as f64, exponent: 0 };
        }
        let (value, (fraction_bits, least)) = (value(ty, bits.into()), format(ty));
        let exponent = ((value.to_bits() >> 52) as i32 & 0x7ff) - 1023;
        let exponent = if value == 0.0 { -400 } else { exponent.max(least + fraction_bits as i32) };
        Term { value, exponent }
    }
}

/// The manual leaves the rounding of floats open. Here the products are exact, each term is cut off below the
/// bits kept of the largest, and the total is rounded towards zero.
fn dot(mode: &Mode, a: &[Term], b: &[Term], sum: u32) -> u32 {
    let first = Term::new(mode.ty, sum);
    let (mut total, mut largest) = (first.value, first.exponent);
    for k in 0..a.len() {
        total += a[k].value * b[k].value;
        largest = largest.max(a[k].exponent + b[k].exponent);
    }
    if !mode.ty.is_float() {
        return if mode.saturate { total as i32 as u32 } else { total as i64 as u32 };
    }
    if total.is_finite() {
        let scale = 2f64.powi(KEPT_BITS - largest);
        let mut units = (first.value * scale) as i64;
        for k in 0..a.len() {
            units += (a[k].value * b[k].value * scale) as i64;
        }
        total = units as f64 / scale;
    }
    let overflows = total.abs() >= 2f64.powi(128);
    encode(Type::F32, total, if overflows { Rounding::Nearest } else { Rounding::Zero }) as u32
}

/// The transpose of a block of 8 by 8 elements of 16 bits.
pub(crate) fn transposed(block: &Fragment) -> Fragment {
    let element = |row: usize, column: usize| block[4 * row + column / 2] >> (16 * (column % 2)) & 0xffff;
    std::array::from_fn(|lane| element(lane % 4 * 2, lane / 4) | element(lane % 4 * 2 + 1, lane / 4) << 16)
}
