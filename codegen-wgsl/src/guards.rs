//! How an access keeps to its guard.
//!
//! A branch around a read stops a driver from overlapping it with other reads, and costs a CPU driver
//! as much as the read. So where it is harmless, a read whose guard fails goes to element 0, which
//! every binding has, and its result is replaced by zero.

use twinlane_ir::internal::{Array, AtomicOp, Op, Space, Type};
use twinlane_lower::ssa::{Element, Inst, Kernel, Value};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Guarding {
    /// An `if`, or no guard at all.
    #[default]
    Branch,
    /// A `select` of the index, and another of the result.
    Select,
    /// The same in a function of the index and its bound, which is shorter from the second call on.
    Function,
}

/// The bound, if the guard is no more than `index < bound`.
#[inline]
pub(crate) fn bound(kernel: &Kernel, element: Element) -> Option<Value> {
    match kernel[element.guard?].inst {
        Inst::Apply { op: Op::Lt, ty: Type::U32, operands: [index, bound, _] } if index == element.index => {
            Some(bound)
        }
        _ => None,
    }
}

/// The operand with which an atomic changes nothing.
pub(crate) fn identity(op: AtomicOp, ty: Type) -> Option<u64> {
    match op {
        _ if !ty.is_integer() => None,
        AtomicOp::Add | AtomicOp::Sub | AtomicOp::Or | AtomicOp::Xor => Some(0),
        AtomicOp::And => Some(ty.wrap(-1)),
        AtomicOp::Min => Some(ty.wrap(ty.limits().1)),
        AtomicOp::Max => Some(ty.wrap(ty.limits().0)),
        AtomicOp::Exchange | AtomicOp::Cas => None,
    }
}

/// The form for a guarded access to `array` whose result is used. `is_common` says that the kernel has
/// several loads from that array with a bound.
#[inline]
pub(crate) fn choose(kernel: &Kernel, inst: Inst, array: &Array, is_common: bool) -> Guarding {
    let has_bound = |element| bound(kernel, element).is_some();
    match inst {
        Inst::Load(element) if array.space == Space::ReadBuffer => {
            let is_called = is_common && !array.element.is_packed() && has_bound(element);
            if is_called { Guarding::Function } else { Guarding::Select }
        }
        // Any other load of element 0 could race with a store.
        Inst::Load(_) if array.is_atomic || array.space == Space::Private => Guarding::Select,
        // Other guards may fail often, and all those invocations would then queue at element 0.
        Inst::Atomic(op, element, _)
            if has_bound(element) && identity(op, array.element.value_type()).is_some() =>
        {
            Guarding::Select
        }
        _ => Guarding::Branch,
    }
}
