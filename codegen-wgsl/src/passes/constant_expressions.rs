//! WGSL works out constant expressions when it compiles, and refuses those that overflow, divide by zero
//! or index out of bounds, even where they never run. So such a constant is made opaque.

use twinlane_ir::internal::{Effects, Op, Space};
use twinlane_lower::module::{Function, Globals, Inst, Opcode, Value};

use super::constants;

/// A constant index into a buffer, whose length is not known, is kept under this.
const FAR_INDEX: u32 = 1 << 28;

pub(crate) fn run(function: &mut Function, globals: &mut Globals<'_>) {
    let mut all = Vec::new();
    for inst in function.insts() {
        if let Some(value) = refused(function, globals, inst) {
            all.push(value);
        }
        // One zero in a divisor is refused, whatever its other lanes are.
        if let (Opcode::Apply(Op::Div | Op::Rem, ty), [_, divisor]) = (inst.opcode(), inst.operands()) {
            let is_vector = function[*divisor].opcode() == Opcode::Compose;
            let lanes = if is_vector { function[*divisor].operands() } else { std::slice::from_ref(divisor) };
            let is_zero =
                |lane: &&Value| function.constant(**lane).is_some_and(|bits| bits & !ty.sign_bit() == 0);
            all.extend(lanes.iter().filter(is_zero));
        }
    }
    for value in all {
        if let Opcode::Constant(bits) = function[value].opcode() {
            function.insts_mut()[value].set_opcode(Opcode::Opaque(bits));
        }
    }
}

/// A constant that makes a constant expression of an operand of `user`, which must not be one.
#[inline(always)]
fn refused(function: &Function, globals: &Globals<'_>, user: &Inst) -> Option<Value> {
    match (user.opcode(), user.operands()) {
        // A part of a constant is refused too, so that no constant expression is deeper than a vector.
        (Opcode::Apply(..) | Opcode::Extract(_), [first, rest @ ..]) => {
            let lanes = constants(function, first)?;
            let is_constant = rest.iter().all(|operand| constants(function, operand).is_some());
            (is_constant && !user.has(Effects::CONVERGES)).then(|| lanes[0])
        }
        (Opcode::Access(_, access), &[index, ..]) => {
            let (constant, array) = (function.constant(index)?, &globals.arrays[access.array]);
            let length = array.count.filter(|_| !array.space.is_buffer()).unwrap_or(FAR_INDEX);
            // The element of a table is a constant itself.
            (constant >= length.into() || array.space == Space::Table).then_some(index)
        }
        _ => None,
    }
}
