//! The values to try in place of another.

use twinlane::ir::internal::{Constant, Type};

/// Values that are simpler than `value`, the simplest first.
pub(super) fn simpler(value: Constant) -> Vec<Constant> {
    let Constant { ty, bits } = value;
    let mut candidates = plain_values(ty).map(|plain| plain.bits).to_vec();
    if ty.is_float() {
        let number = ty.to_f64(bits);
        let halved = (number.abs() >= 2.0).then(|| [number.signum(), (number / 2.0).trunc()]);
        // A fault near a threshold needs the exponent, and seldom all of the fraction.
        let fraction_bits = ty.float_format().fraction_bits;
        let shortened =
            [1, 2, 4, 8].map(|part| fraction_bits / part).map(|low| ty.to_f64(bits >> low << low));
        let numbers = [number.trunc()].into_iter().chain(halved.into_iter().flatten()).chain(shortened);
        candidates.extend(numbers.filter(|number| number.is_finite()).map(|number| ty.round(number)));
    } else if let Some(top) = ty.to_i128(bits).unsigned_abs().checked_ilog2() {
        let (number, sign) = (ty.to_i128(bits), ty.to_i128(bits).signum());
        let near = (top < 4).then_some(number - sign);
        let numbers =
            [sign, sign << top, number / (1 << top.div_ceil(2)), number / 2].into_iter().chain(near);
        candidates.extend(numbers.map(|number| ty.wrap(number)));
    }
    let most = candidates[..2].iter().position(|&plain| plain == bits).unwrap_or(usize::MAX);
    candidates
        .into_iter()
        .take(most)
        .filter(|&other| other != bits)
        .map(|bits| Constant { ty, bits })
        .collect()
}

/// Zero and one.
pub(super) fn plain_values(ty: Type) -> [Constant; 2] {
    [0, if ty.is_float() { ty.round(1.0) } else { 1 }].map(|bits| Constant { ty, bits })
}
