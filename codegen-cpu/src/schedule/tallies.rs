//! Finds the small buffers that a launch only counts into.
//!
//! Cores that all add to one element spend their time handing its cache line round. If nothing in the launch can
//! see the element, each call counts in a copy of its own, and adds that to the buffer at its end.

use std::collections::BTreeMap;

use twinlane_ir::internal::{ArrayId, AtomicOp, Type};
use twinlane_lower::module::{Function, Globals, Opcode, Verb};

use super::homes::Homes;

/// Each call fills its copy and reads it back.
const MOST_ELEMENTS: u32 = 1024;

/// Each of them, with the operation that merges a copy into it.
pub(super) fn find(function: &Function, globals: &Globals<'_>, homes: &Homes) -> BTreeMap<ArrayId, AtomicOp> {
    let mut uses = BTreeMap::new();
    for (value, inst) in function.iter().filter(|_| function.routine.is_none()) {
        let merge = match inst.opcode() {
            _ if homes.ends[value] != value => None,
            Opcode::Access(Verb::Atomic(AtomicOp::Exchange | AtomicOp::Cas), _) => None,
            Opcode::Access(Verb::Atomic(AtomicOp::Sub), _) => Some(AtomicOp::Add),
            Opcode::Access(Verb::Atomic(op), _) => Some(op),
            _ => None,
        };
        for (array, _) in globals.touched(inst) {
            uses.entry(array).and_modify(|all| *all = merge.filter(|_| *all == merge)).or_insert(merge);
        }
    }
    let suits = |id: ArrayId| {
        let array = &globals.arrays[id];
        let is_small = array.count.is_some_and(|count| (1..=MOST_ELEMENTS).contains(&count));
        array.space.is_buffer() && is_small && Type::from(array.element).is_integer()
    };
    uses.into_iter().filter(|it| suits(it.0)).filter_map(|(array, merge)| Some((array, merge?))).collect()
}
