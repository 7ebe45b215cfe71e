//! Finds the outputs that a kernel overwrites whole, which the host then need not zero.
//!
//! Those are buffers that nothing reads. This file gathers their stores, each with all that decides whether it
//! runs. `form.rs` takes an index apart into digits, and `cover.rs` says when those reach every element.

mod cover;
mod form;

use twinlane_ir::internal::{ArrayId, Effects, Few, LaunchTerm, Op, Space};

use super::paths::{Block, are_same, is_covered_by};
use crate::fill::Fill;
use crate::module::{Function, Globals, Inst, Opcode, Value};
use crate::plan::ArgumentSource;

/// Later stores are not looked at.
const MOST_STORES: usize = 256;

/// A store, and the blocks that an invocation must enter, or arms that it must take, to come to it.
struct Store {
    array: ArrayId,
    value: Value,
    way: Few<Block, 6>,
}

pub(crate) fn run(function: &mut Function, globals: &mut Globals<'_>) {
    let buffers = &globals.program.signature.buffers;
    let is_output = |array: ArrayId| {
        buffers.get(array.index()).is_some_and(|it| !it.access.is_input()) && !globals.arrays[array].is_atomic
    };
    if globals.plan.actions.len() > 1
        || function.routine.is_some()
        || !(0..buffers.len()).any(|at| is_output(at.into()))
    {
        return;
    }
    // Each open block with what opens it; and what those who have not returned have passed.
    let (mut open, mut passed) = (Few::<(Block, Value)>::new(), Few::<Block, 6>::new());
    let (mut stores, mut read) = (Few::<Store, 2>::new(), Few::<ArrayId>::new());
    for (value, inst) in function.iter().filter(|(_, inst)| !inst.can_move()) {
        if inst.has(Effects::READS) {
            let reads = globals.touched(inst).filter(|(_, effects)| effects.contains(Effects::READS));
            read.extend(reads.map(|it| it.0).filter(|&array| globals.space(array) == Space::WriteBuffer));
        }
        if inst.is_pure() {
            continue;
        }
        let closed = inst.has(Effects::CLOSES).then(|| open.pop()).flatten().map(|it| it.0);
        if let Some(Block::If(condition, false)) = closed {
            join_arms(function, &mut stores, condition);
        }
        if inst.has(Effects::OPENS) {
            open.push((Block::opened_by(value, inst, closed), value));
        } else if inst.has(Effects::JUMPS) {
            // A jump out of a loop may pass by any store in it, in this round or a later one.
            let mut loops = open.iter_mut().filter(|(_, opener)| function[*opener].has(Effects::LOOPS));
            let is_return = inst.opcode() == Opcode::Return;
            let left = if is_return { loops.next() } else { loops.next_back() };
            let way_on = match left {
                Some((block, opener)) => {
                    stores.retain(|store| store.value < *opener);
                    *block = Block::Unknown;
                    Block::Unknown
                }
                None => match open.last() {
                    Some(&(Block::If(condition, truth), _)) => Block::If(condition, !truth),
                    _ => Block::Unknown,
                },
            };
            passed.extend(Some(way_on).filter(|_| is_return && passed.last() != Some(&Block::Unknown)));
        } else if let Some(array) = inst.opcode().array().filter(|&it| is_output(it))
            && stores.len() < MOST_STORES
            && passed.len() < MOST_STORES
        {
            let way = passed.iter().copied().chain(open.iter().map(|it| it.0)).collect();
            stores.push(Store { array, value, way });
        }
    }
    stores.retain(|store| !read.contains(&store.array) && !store.way.contains(&Block::Unknown));
    // This is the commonest case, which is not worth taking apart.
    for Store { array, value, way } in &stores {
        let store = &function[*value];
        let is_plain = |block: &Block| matches!(*block, Block::If(test, truth) if is_under_length(function, globals, store, test, truth));
        if function.is_at_own_element(store)
            && way.iter().all(is_plain)
            && store.guard().is_none_or(|it| is_plain(&Block::If(it, true)))
        {
            globals.plan.fills[array.index()] = Some(Fill::AtOwnElements);
        }
    }
    stores.retain(|store| globals.plan.fills[store.array.index()].is_none());
    if !stores.is_empty() {
        cover::run(function, globals, &stores);
    }
}

/// Whether `test` has `truth` just where the index of `store` is under its buffer's length.
fn is_under_length(
    function: &Function,
    globals: &Globals<'_>,
    store: &Inst,
    test: Value,
    truth: bool,
) -> bool {
    let comparison = function[test].operands_of(if truth { Op::Lt } else { Op::Ge });
    let Some(([index, bound], access)) = comparison.zip(store.access()) else { return false };
    let signature = &globals.program.signature;
    let owner = signature.length_owner(access.array.index());
    let declared = signature.buffers[owner].length.as_ref().map(|length| &length.0[..]);
    let is_length = match function[bound].opcode() {
        Opcode::Argument(ArgumentSource::Length(buffer)) => buffer as usize == owner,
        Opcode::Argument(ArgumentSource::Param(param)) => {
            declared == Some(&[LaunchTerm::Param(param as usize)])
        }
        _ => function.constant(bound).is_some_and(|it| Some(it as u32) == globals.arrays[owner].count),
    };
    is_length && are_same(function, index, store.operand(0))
}

/// Where both arms of an `if` store to one element, it does not matter which ran.
fn join_arms(function: &Function, stores: &mut [Store], condition: Value) {
    let way_to = |store: &Store, truth| store.way.last() == Some(&Block::If(condition, truth));
    for at in 0..stores.len() {
        let [first, later @ ..] = &mut stores[at..] else { break };
        let is_twin = |second: &Store| {
            way_to(second, false)
                && second.way[..second.way.len() - 1] == first.way[..first.way.len() - 1]
                && function[first.value].access().is_some()
                && is_covered_by(function, &function[first.value], &function[second.value])
        };
        if way_to(first, true) && later.iter().any(is_twin) {
            first.way.pop();
        }
    }
}
