//! When an output is zeroed.

use crate::fill::{Conditions, Factor, Fill, Need, Product};
use crate::formula::{DIV, DIV_CEIL, EQ, Formula, LE, Leaf, MAX, MIN, WRAPPING_MUL};
use crate::plan::Plan;

/// It is zero if the kernel overwrites an output, and none if it never does. No step of it can fail.
pub(super) fn is_needed(plan: &Plan, buffer: usize, launched: Formula) -> Option<Formula> {
    let holds = match plan.fills[buffer].as_ref()? {
        Fill::AtOwnElements => {
            let width = plan.program.signature.workgroup_size[0];
            Formula::from(Leaf::Length(buffer)).in_groups_of(width).then(LE, Leaf::Grid(0))
        }
        Fill::Where(conditions) => all_hold(conditions),
    };
    Some(holds.then(MIN, launched).then(EQ, 0))
}

fn all_hold(fill: &Conditions) -> Formula {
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
    needs.chain(are_sound).reduce(|all, holds| all.then(MIN, holds)).unwrap_or_else(|| 1.into())
}
