//! Lets guarded reads do without a branch.
//!
//! A branch around a read stops a driver from overlapping it with other reads, and costs a CPU driver
//! as much as the read. So where it is harmless, a read whose guard fails goes to element 0, which
//! every binding has, and its result is replaced by zero.

use twinlane_ir::internal::{Few, Op, Space, each};
use twinlane_lower::module::{Function, Globals, Guarding, Inst, Opcode, Value, Verb};

pub(crate) fn run(function: &mut Function, globals: &mut Globals<'_>) {
    // For each array, the last load that had a bound. It is empty until there is one.
    let mut last_bounded: Few<Option<(Value, Value)>> = Few::new();
    for value in each(Value::new(0)..function.end()) {
        let inst = &function[value];
        let (Opcode::Access(verb, access), Some(guard)) = (inst.opcode(), inst.guard()) else { continue };
        let (array, bound) = (&globals.arrays[access.array], bound(function, inst, guard));
        let is_element = inst.ty == array.element.into();
        let is_harmless = match verb {
            // Any other load of element 0 could race with a store.
            Verb::Load => {
                array.is_atomic || matches!(array.space, Space::ReadBuffer | Space::Private | Space::Table)
            }
            // Other guards may fail often, and all those invocations would then queue at element 0.
            Verb::Atomic(op) => bound.is_some() && op.identity(inst.ty).is_some(),
            Verb::Store | Verb::UniformLoad => false,
        };
        if is_harmless {
            function.insts_mut()[value].set_guard(Some((Guarding::Masked, guard)));
        }
        // A function of the index and its bound is shorter from the second call on.
        if let Some(bound) = bound.filter(|_| array.space == Space::ReadBuffer && is_element) {
            if last_bounded.is_empty() {
                last_bounded = Few::from_elem(None, globals.arrays.len());
            }
            if let Some(earlier) = last_bounded[access.array.index()].replace((value, bound)) {
                for (load, bound) in [earlier, (value, bound)] {
                    function.insts_mut()[load].set_guard(Some((Guarding::Below, bound)));
                }
            }
        }
    }
}

/// The bound, if the guard is no more than `index < bound`.
fn bound(function: &Function, access: &Inst, guard: Value) -> Option<Value> {
    function[guard]
        .operands_of(Op::Lt)
        .filter(|&[index, _]| index == access.operand(0))
        .map(|[_, bound]| bound)
}
