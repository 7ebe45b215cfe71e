//! When an output is zeroed.

use crate::fill::{Factor, Fill, Need, Product};
use crate::formula::{DIV, DIV_CEIL, EQ, Formula, LE, Leaf, MAX, MIN, WRAPPING_MUL};

/// It is zero if the kernel overwrites the output, given that `launched` is not. No step of it can fail.
pub(super) fn unless_filled(fill: &Fill, launched: Formula) -> Formula {
    let factors = |product: Product| {
        let repeated = fill.factors.iter().zip(product.powers);
        repeated.flat_map(|(factor, power)| std::iter::repeat_n(factor, power.into())).map(|factor| {
            match factor {
                Factor::Grid(axis) => Leaf::Grid((*axis).into()).into(),
                Factor::Value(expression) => Formula::wrapping(expression),
            }
        })
    };
    let value = |product: Product| {
        let all = factors(product).chain((product.number != 1).then(|| product.number.into()));
        all.reduce(|all, factor| all.then(WRAPPING_MUL, factor)).unwrap_or_else(|| 1.into())
    };
    let needs = fill.needs.iter().map(|&Need { total, step, count, per }| {
        let steps = match step.as_number() {
            Some(size) => value(total).in_groups_of(size),
            None => value(total).then(DIV_CEIL, value(step).then(MAX, 1)),
        };
        steps.then(LE, if per == 1 { value(count) } else { value(count).then(DIV, per) })
    });
    // Dividing by each factor leaves something just if the product fits.
    let are_sound = fill.relied_on.iter().flat_map(|&product| {
        let room = Formula::from(u32::MAX / product.number.max(1));
        let fits = (product.number > 1 || product.degree() > 1)
            .then(|| factors(product).fold(room, |room, factor| room.then(DIV, factor.then(MAX, 1))));
        fits.into_iter().chain(factors(product))
    });
    let holds = needs.chain(are_sound).chain([launched]).reduce(|all, holds| all.then(MIN, holds));
    holds.unwrap_or_else(|| 0.into()).then(EQ, 0)
}
