//! IEEE 754 layouts, and rounding to the 16-bit ones.
//!
//! The `half` crate rounds an `f64` twice on its way down, so it can't define our results.

/// How a float type divides its bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FloatFormat {
    /// The width of the exponent.
    pub exponent_bits: u32,
    /// The width of the fraction, without the hidden bit.
    pub fraction_bits: u32,
}

pub(crate) const BF16: FloatFormat = FloatFormat { exponent_bits: 8, fraction_bits: 7 };

impl FloatFormat {
    /// The bits of positive infinity. A greater magnitude is a NaN.
    pub fn infinity(self) -> u64 {
        ((1 << self.exponent_bits) - 1) << self.fraction_bits
    }

    /// The bits of the NaN that a literal gives.
    pub fn nan(self) -> u64 {
        self.infinity() | 1 << (self.fraction_bits - 1)
    }

    /// The exponent field of 1.0.
    pub fn bias(self) -> i32 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    fn sign_bit(self) -> u64 {
        1 << (self.exponent_bits + self.fraction_bits)
    }

    /// The distance between neighbours whose exponent field is `field`.
    fn spacing(self, field: i32) -> f64 {
        let exponent = field.max(1) - self.bias() - self.fraction_bits as i32;
        f64::from_bits(((exponent + 1023) as u64) << 52)
    }

    /// The exact value of a 16-bit float.
    pub(crate) fn widen(self, bits: u64) -> f64 {
        let magnitude = bits & (self.sign_bit() - 1);
        let value = if magnitude > self.infinity() {
            f64::NAN
        } else if magnitude == self.infinity() {
            f64::INFINITY
        } else {
            let field = magnitude >> self.fraction_bits;
            let steps = magnitude - (field.saturating_sub(1) << self.fraction_bits);
            steps as f64 * self.spacing(field as i32)
        };
        if bits & self.sign_bit() == 0 { value } else { -value }
    }

    /// The nearest 16-bit float, ties to even.
    pub(crate) fn round(self, number: f64) -> u64 {
        if number.is_nan() {
            return self.nan();
        }
        let exponent = (number.abs().to_bits() >> 52) as i32 - 1023;
        let field = (exponent + self.bias()).max(1);
        let steps = (number.abs() / self.spacing(field)).round_ties_even() as u64;
        // A carry out of the fraction lands in the exponent, where it belongs.
        let magnitude = (((field - 1) as u64) << self.fraction_bits).saturating_add(steps);
        magnitude.min(self.infinity()) | if number.is_sign_negative() { self.sign_bit() } else { 0 }
    }
}
