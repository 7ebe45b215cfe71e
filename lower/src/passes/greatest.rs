//! A bound on a `u32` from how it is worked out, for the passes that come after range analysis.

use twinlane_ir::internal::{Builtin, Op, Type};

use crate::module::{Function, Globals, Opcode, Value};

const DEPTH: u32 = 6;

/// The greatest value, and how many of its lowest bits are zeros. Those stay so if it wraps.
pub(super) type Bound = (u64, u32);

/// A number that a `u32` is never over.
pub fn greatest(function: &Function, globals: &Globals<'_>, value: Value) -> u64 {
    bound(function, globals, value).0
}

/// What is known of a number once it has wrapped.
pub(super) fn aligned(most: u64, zeros: u32) -> Bound {
    let zeros = zeros.min(32);
    (most.min(u32::MAX.into()) >> zeros << zeros, zeros)
}

pub(super) fn bound(function: &Function, globals: &Globals<'_>, value: Value) -> Bound {
    within(function, globals, value, DEPTH)
}

fn within(function: &Function, globals: &Globals<'_>, value: Value, depth: u32) -> Bound {
    const ANY: Bound = (u32::MAX as u64, 0);
    let inst = &function[value];
    let operand = |at: usize| within(function, globals, inst.operand(at), depth - 1);
    let size = |axis: u8| u64::from(globals.workgroup_size()[usize::from(axis)]);
    let workgroups = |axis: u8| u64::from(globals.machine.grid_limit[usize::from(axis)]);
    let (most, zeros) = match inst.opcode() {
        Opcode::Constant(bits) => (bits.0, bits.0.trailing_zeros()),
        Opcode::Builtin(Builtin::LocalId(axis)) => (size(axis) - 1, 0),
        Opcode::Builtin(Builtin::WorkgroupId(axis)) => (workgroups(axis).min((1 << 32) / size(axis)) - 1, 0),
        Opcode::Builtin(Builtin::GlobalId(axis)) => (workgroups(axis) * size(axis) - 1, 0),
        Opcode::Builtin(Builtin::SubgroupLane) => (63, 0),
        _ if depth == 0 || inst.ty != Type::U32 => ANY,
        Opcode::For { .. } => (operand(1).0.saturating_sub(1), operand(0).1.min(operand(2).1)),
        Opcode::Apply(op, Type::U32) if op.arity() == 2 => {
            let number = function.constant(inst.operand(1));
            let both = |combine: fn(Bound, Bound) -> Bound| combine(operand(0), operand(1));
            match (op, number) {
                (Op::Add, _) => both(|a, b| (a.0 + b.0, a.1.min(b.1))),
                (Op::Mul, _) => both(|a, b| (a.0 * b.0, a.1 + b.1)),
                (Op::And, _) => both(|a, b| (a.0.min(b.0), a.1.max(b.1))),
                (Op::Min, _) => both(|a, b| (a.0.min(b.0), 0)),
                (Op::Shl, Some(..32)) => both(|a, b| (a.0 << b.0, a.1 + b.0 as u32)),
                (Op::Shr, Some(count @ ..32)) => (operand(0).0 >> count, 0),
                (Op::Div, Some(by @ 1..)) => (operand(0).0 / by, 0),
                (Op::Rem, Some(by @ 1..)) => (by - 1, 0),
                _ => ANY,
            }
        }
        _ => ANY,
    };
    aligned(most, zeros)
}
