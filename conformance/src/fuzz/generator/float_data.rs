//! The floats that a program meets: ordinary ones, and those at which a fast form must give way to a careful one.

use twinlane::ir::Floats;
use twinlane::ir::internal::Type;

use super::dice::Dice;
use super::literal::typed;
use super::state::Generator;
use super::value::Place;

const FLOATS: [Type; 3] = [Type::F16, Type::F32, Type::F64];

/// What the floats of one program lean to.
pub(super) struct Climate {
    /// How many in eight are not ordinary.
    edges: u32,
    /// The threshold near which most of those lie, so that they meet their like.
    favourite: u32,
}

impl Climate {
    pub fn new(dice: &Dice, has_edges: bool) -> Self {
        Self { edges: if has_edges { dice.pick(&[1, 3, 5, 7]) } else { 0 }, favourite: dice.draw() as u32 }
    }
}

/// The powers of two at which something changes for `ty`.
fn thresholds(ty: Type) -> [i32; 18] {
    let (greatest, fraction) = (ty.float_format().bias(), ty.float_format().fraction_bits as i32);
    let least = 1 - greatest;
    [
        // Subnormals, and numbers whose difference is one.
        least - fraction,
        least - fraction / 2,
        least,
        least,
        least + fraction / 2,
        least + fraction + 1,
        // Two or more factors whose product is subnormal, or the error of that product.
        (least - fraction) / 2,
        least / 2 - fraction / 4,
        least / 2,
        least / 2 + fraction / 2,
        least / 2 + fraction,
        least / 3,
        least / 4,
        // Terms that only round a sum, numbers with no fraction, and overflow.
        -fraction - 1,
        fraction,
        greatest / 2,
        greatest - 1,
        greatest,
    ]
}

/// The bits of `2^exponent`, or of the nearest finite float above zero.
fn power_of_two(ty: Type, exponent: i32) -> u64 {
    let format = ty.float_format();
    match exponent.min(format.bias()) + format.bias() {
        field @ 1.. => (field as u64) << format.fraction_bits,
        field => 1 << format.fraction_bits.saturating_add_signed(field - 1),
    }
}

impl Generator {
    fn is_edge(&self) -> bool {
        self.floats == Floats::Exact && self.dice.below(8) < self.climate.edges
    }

    /// A power of two beside a threshold of `ty`, or of a type that it converts to.
    fn edge_exponent(&self, ty: Type) -> i32 {
        let (dice, own) = (&self.dice, thresholds(ty));
        let threshold = match dice.below(10) {
            0 => dice.pick(&thresholds(dice.pick(&FLOATS))),
            1 => dice.pick(&[31, 32, 63, 64, own[0] + dice.below(own[0].abs_diff(own[17])) as i32]),
            2 | 3 => dice.pick(&own),
            _ => own[self.climate.favourite as usize % own.len()],
        };
        threshold + dice.pick(&[-2, -1, -1, 0, 0, 1])
    }

    /// The bits of a literal or an input.
    pub(super) fn float_bits(&self, ty: Type) -> u64 {
        let (dice, format, is_edge) = (&self.dice, ty.float_format(), self.is_edge());
        let power =
            power_of_two(ty, if is_edge { self.edge_exponent(ty) } else { dice.below(12) as i32 - 6 });
        let fraction = dice.draw() % power.min(1 << format.fraction_bits);
        let nudge = dice.pick(&[-1, 0, 0, 1]);
        let magnitude = match (is_edge, dice.below(8)) {
            (false, 0..=2) => ty.round(f64::from(dice.below(24)) / 4.0),
            (true, 0 | 1) => dice.pick(&[0, 0, 1, format.infinity(), format.infinity() - 1, format.nan()]),
            (true, 2) | (false, 3) => power.saturating_add_signed(nudge),
            // Half way between two floats of fewer digits, or just beside that.
            (true, 3 | 4) => {
                let kept = dice.pick(&[0, 7, 10, 23, format.fraction_bits / 2]);
                let half = format.fraction_bits.saturating_sub(kept + 1);
                (power + ((fraction >> half | 1) << half)).saturating_add_signed(nudge)
            }
            _ => power + fraction,
        };
        let may_negate = magnitude != 0 || self.floats == Floats::Exact;
        if may_negate && dice.one_in(3) { magnitude ^ ty.sign_bit() } else { magnitude }
    }

    /// A float that differs between invocations.
    pub(super) fn float_noise(&self, ty: Type, place: Place) -> String {
        let (dice, is_edge) = (&self.dice, self.is_edge() || self.is_edge());
        if !is_edge && dice.one_in(3) || self.floats == Floats::Native && ty == Type::F16 {
            // Whole numbers, of which a compiler may know that they are not subnormal. Native ones must not round.
            let may_round = ty != Type::F16 && self.floats == Floats::Exact;
            let shift = dice.pick(&[22, 28, if may_round { 0 } else { 21 }]);
            return format!("{ty}({} >> {shift})", self.noise(Type::I32, place));
        }
        let wide = if ty == Type::F16 { Type::F32 } else { ty };
        let (fraction_bits, word) = (wide.float_format().fraction_bits, wide.unsigned());
        // Products and sums of few digits tie, and numbers that differ in the last ones cancel.
        let digits = (1 << (fraction_bits + 2)) - 1;
        let dropped =
            dice.pick(&[0, 0, fraction_bits - 3, fraction_bits - ty.float_format().fraction_bits / 2 - 1]);
        let varied = match dice.below(8) {
            0 if is_edge => word.mask(),
            1 => 7 << (fraction_bits - ty.float_format().fraction_bits),
            _ => digits >> dropped << dropped,
        };
        let power = |exponent: i32| typed(word, power_of_two(wide, exponent));
        let mut base = power(dice.below(6) as i32 - 4);
        if is_edge {
            // Each invocation draws its own, so that every kind of operand meets every other.
            let coin = || self.noise(Type::BOOL, place);
            let least = if ty == wide { typed(word, 0) } else { power(-ty.float_format().bias()) };
            base = format!(
                "select({}, {}, select({}, {least}, {base}))",
                coin(),
                power(self.edge_exponent(ty)),
                coin()
            );
        }
        let mask = varied | dice.pick(&[0, wide.sign_bit()]);
        let bits = format!("({} & {}) + {base}", self.noise(word, place), typed(word, mask));
        let number = if ty == wide {
            format!("bitcast<{ty}>({bits})")
        } else {
            format!("{ty}(bitcast<{wide}>({bits}))")
        };
        if is_edge && dice.one_in(2) { self.or_special(&number, ty, place) } else { number }
    }

    /// `value`, but for some invocations a zero, an infinity or a NaN, if the program has such.
    pub(super) fn or_special(&self, value: &str, ty: Type, place: Place) -> String {
        if self.climate.edges == 0 || self.floats == Floats::Native {
            return value.to_owned();
        }
        let special = ty.round(self.dice.pick(&[0.0, -0.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN]));
        format!("select({} < 1 << 29, {}, {value})", self.noise(Type::U32, place), typed(ty, special))
    }
}
