//! WGSL works out constant expressions when it compiles, and refuses those that overflow, divide by zero
//! or index out of bounds, even where they never run. So such a constant is made opaque.

use twinlane_ir::internal::{Effects, Op};
use twinlane_lower::module::{Function, Globals, Inst, Opcode, Value};

/// A constant index into a buffer, whose length is not known, is kept under this.
const FAR_INDEX: u32 = 1 << 28;

pub(crate) fn run(function: &mut Function, globals: &mut Globals<'_>) {
    let refused: Vec<Value> =
        function.insts().iter().filter_map(|inst| refused(function, globals, inst)).collect();
    for value in refused {
        if let Opcode::Constant(bits) = function[value].opcode() {
            function.insts_mut()[value].set_opcode(Opcode::Opaque(bits));
        }
    }
}

/// An operand of `user` that must not be a constant, and is one.
#[inline(always)]
fn refused(function: &Function, globals: &Globals<'_>, user: &Inst) -> Option<Value> {
    match (user.opcode(), user.operands()) {
        (Opcode::Apply(Op::Div | Op::Rem, ty), &[_, divisor])
            if function.constant(divisor).is_some_and(|bits| bits & !ty.sign_bit() == 0) =>
        {
            Some(divisor)
        }
        (Opcode::Apply(..), operands) => {
            let is_constant = operands.iter().all(|&operand| function.constant(operand).is_some());
            (is_constant && !user.has(Effects::CONVERGES)).then(|| operands[0])
        }
        (Opcode::Access(_, access), &[index, ..]) => {
            let array = &globals.arrays[access.array];
            let length = array.count.filter(|_| !array.space.is_buffer()).unwrap_or(FAR_INDEX);
            (function.constant(index)? >= length.into()).then_some(index)
        }
        _ => None,
    }
}
