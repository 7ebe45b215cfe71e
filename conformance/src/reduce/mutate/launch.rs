//! Edits of the grid, the workgroup and the inputs.

use std::rc::Rc;

use twinlane::ir::internal::Constant;

use super::values::simpler;
use crate::reduce::search::Search;
use crate::reduce::subject::{Argument, Subject};

/// Elements are simplified one by one only where no more than this many are not zero.
const FEW: usize = 16;

/// Shrinks the grid and the workgroup on each axis, and drops `subgroup(N)`.
pub(super) fn shrink_grid(search: &mut Search<'_>) {
    search.attempt(|subject| {
        subject.outline.workgroup_size = subject.workgroup.take().unwrap_or(subject.outline.workgroup_size);
    });
    search.attempt(|subject| subject.outline.subgroup_size = None);
    type Shape = fn(&mut Subject) -> Option<&mut [u32; 3]>;
    let shapes: [Shape; 3] = [
        |subject| subject.grid.as_mut(),
        |subject| subject.workgroup.as_mut(),
        |subject| Some(&mut subject.outline.workgroup_size),
    ];
    for shape in shapes {
        for axis in (0..3).rev() {
            let size = shape(&mut search.best).map_or(0, |sizes| sizes[axis]);
            search.lessen(size.saturating_sub(1) as usize, |subject, less| {
                shape(subject).into_iter().for_each(|sizes| sizes[axis] -= less as u32);
            });
        }
    }
}

/// Takes elements off the inputs' ends and then off their starts: off all at once, which keeps them
/// in step, and then off each.
pub(super) fn shorten_inputs(search: &mut Search<'_>) {
    let count = search.best.arguments.len();
    for chosen in std::iter::once(0..count).chain((0..count).map(|one| one..one + 1)) {
        let longest = |subject: &Subject| {
            let inputs = subject.arguments[chosen.clone()].iter().filter(|argument| !argument.is_param);
            inputs.map(Argument::length).max().unwrap_or(0)
        };
        let edit = |subject: &mut Subject, edit: &dyn Fn(&mut Argument)| {
            subject.arguments[chosen.clone()].iter_mut().filter(|argument| !argument.is_param).for_each(edit);
        };
        search.lessen(longest(&search.best).saturating_sub(1), |subject, less| {
            let length = longest(subject) - less;
            edit(subject, &|input| Rc::make_mut(&mut input.values).truncate(length * input.lanes));
        });
        search.lessen(longest(&search.best).saturating_sub(1), |subject, less| {
            edit(subject, &|input| {
                let lanes = less.min(input.length().saturating_sub(1)) * input.lanes;
                input.values_mut().drain(..lanes);
            });
        });
    }
}

/// Zeroes runs of elements, and makes the few that are left simpler. Parameters too.
pub(super) fn simplify_elements(search: &mut Search<'_>) {
    for position in 0..search.best.arguments.len() {
        let not_zero = |search: &Search<'_>| {
            let values = &search.best.arguments[position].values;
            (0..values.len()).filter(|&index| values[index] != 0).collect::<Vec<usize>>()
        };
        let indices = not_zero(search);
        search.halving(indices.len(), |subject, run| {
            let values = subject.arguments[position].values_mut();
            indices[run].iter().for_each(|&index| values[index] = 0);
        });
        for index in Some(not_zero(search)).filter(|indices| indices.len() <= FEW).unwrap_or_default() {
            while simplify_element(search, position, index) {}
        }
    }
}

fn simplify_element(search: &mut Search<'_>, position: usize, index: usize) -> bool {
    let Argument { element, ref values, .. } = search.best.arguments[position];
    simpler(Constant { ty: element.value_type(), bits: values[index] }).into_iter().any(|simpler| {
        search.attempt(|subject| subject.arguments[position].values_mut()[index] = simpler.bits)
    })
}
