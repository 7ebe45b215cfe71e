//! The types of values, each with its edge values and literals. A value is its bits in a `u64`.

use std::fmt;

use half::f16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ty {
    Bool,
    U32,
    I32,
    U64,
    I64,
    F16,
    F32,
    F64,
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl Ty {
    pub const INTEGERS: [Self; 4] = [Self::U32, Self::I32, Self::U64, Self::I64];
    pub const FLOATS: [Self; 3] = [Self::F16, Self::F32, Self::F64];

    pub fn bytes(self) -> usize {
        match self {
            Self::F16 => 2,
            Self::U64 | Self::I64 | Self::F64 => 8,
            _ => 4,
        }
    }

    pub fn buffer(self, values: &[u64]) -> Vec<u8> {
        values.iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(self.bytes())).collect()
    }

    pub fn elements(self, buffer: &[u8]) -> Vec<u64> {
        let element = |bytes: &[u8]| bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        buffer.chunks(self.bytes()).map(element).collect()
    }

    pub fn is_float(self) -> bool {
        Self::FLOATS.contains(&self)
    }

    pub fn wrap(self, bits: u64) -> u64 {
        if self == Self::Bool { bits & 1 } else { bits & (u64::MAX >> (64 - 8 * self.bytes())) }
    }

    pub fn integer(self, bits: u64) -> i128 {
        match self {
            Self::I32 => (bits as i32).into(),
            Self::I64 => (bits as i64).into(),
            _ => bits.into(),
        }
    }

    pub fn float(self, bits: u64) -> f64 {
        match self {
            Self::F16 => f16::from_bits(bits as u16).to_f64(),
            Self::F32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    /// The bits of the nearest float of this type.
    pub fn nearest(self, x: f64) -> u64 {
        let single = x as f32;
        match self {
            // An odd last bit records that the first rounding was inexact, so the second can't tie.
            Self::F16 if single.is_finite() && f64::from(single) != x && single.to_bits() & 1 == 0 => {
                let odd = if f64::from(single) < x { single.next_up() } else { single.next_down() };
                f16::from_f32(odd).to_bits().into()
            }
            Self::F16 => f16::from_f32(single).to_bits().into(),
            Self::F32 => single.to_bits().into(),
            _ => x.to_bits(),
        }
    }

    /// The least normal float, the greatest finite one, and the gap above 1.
    pub fn float_limits(self) -> (f64, f64, f64) {
        match self {
            Self::F16 => (f16::MIN_POSITIVE.to_f64(), f16::MAX.to_f64(), f16::EPSILON.to_f64()),
            Self::F32 => (f32::MIN_POSITIVE.into(), f32::MAX.into(), f32::EPSILON.into()),
            _ => (f64::MIN_POSITIVE, f64::MAX, f64::EPSILON),
        }
    }

    /// The gap between the floats around `x`.
    pub fn ulp(self, x: f64) -> f64 {
        let (least_normal, _, epsilon) = self.float_limits();
        f64::from_bits(x.abs().max(least_normal).to_bits() & (0x7ff << 52)) * epsilon
    }

    /// Most telling first, since operations of three operands take only the first few.
    pub fn edges(self) -> Vec<u64> {
        let mut edges = Vec::new();
        let all = if self.is_float() { self.float_edges() } else { self.integer_edges() };
        for bits in all.into_iter().map(|bits| self.wrap(bits)) {
            if !edges.contains(&bits) {
                edges.push(bits);
            }
        }
        edges
    }

    fn integer_edges(self) -> Vec<u64> {
        let top = 1 << (8 * self.bytes() - 1);
        let mut edges = vec![0, 1, !0, top, top - 1, 2, !1, top + 1, top - 2, 3, 7, !6, 768, !767];
        edges.extend([
            31,
            32,
            33,
            63,
            64,
            65,
            0xffff,
            1 << 16,
            (1 << 24) + 1,
            top >> 1,
            0x9e37_79b9_7f4a_7c15,
        ]);
        edges.extend([
            1 << 31,
            (1 << 32) - 1,
            1 << 32,
            (1 << 32) + 1,
            (1 << 53) + 1,
            (1 << 60) + (1 << 36) + 1,
        ]);
        edges
    }

    fn float_edges(self) -> Vec<u64> {
        let (least_normal, greatest, epsilon) = self.float_limits();
        let mut magnitudes = vec![0.0, 1.0, f64::INFINITY, f64::NAN, greatest, least_normal * epsilon, 2.5];
        magnitudes.extend([
            0.5,
            1.5,
            2.0,
            3.0,
            0.1,
            100.0,
            least_normal,
            1.0 / epsilon - 0.5,
            1.0 / epsilon + 1.0,
        ]);
        magnitudes.extend([31, 32, 63, 64].map(|power| 2f64.powi(power)));
        let exact = magnitudes
            .into_iter()
            .flat_map(|x| [x, if x.is_nan() { x } else { -x }])
            .map(|x| self.nearest(x));
        // The floats just under where integers, the normal range and rounding change.
        let just_under = [least_normal, 0.5, 1.0, 2f64.powi(31), 2f64.powi(32), 2f64.powi(63), 2f64.powi(64)];
        exact.chain(just_under.map(|x| self.nearest(x) - 1)).chain([self.nearest(1.0) + 1]).collect()
    }

    pub fn literal(self, bits: u64) -> String {
        match (self, self.float(bits)) {
            (Self::Bool, _) => (bits != 0).to_string(),
            _ if !self.is_float() => format!("{}{self}", self.integer(bits)),
            (_, x) if x.is_nan() => format!("nan_{self}"),
            (_, x) => format!("{x:?}_{self}"),
        }
    }
}
