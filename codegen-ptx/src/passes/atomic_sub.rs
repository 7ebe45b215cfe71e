//! PTX has no atomic subtraction, so the negative is added.

use twinlane_ir::internal::AtomicOp;
use twinlane_lower::build::replace_each;
use twinlane_lower::module::{Function, Globals, Inst, Opcode, Verb};

pub(crate) fn run(function: &mut Function, globals: &mut Globals<'_>) {
    if !globals.arrays.iter().any(|array| array.is_atomic) {
        return;
    }
    let find = |_: &Function, inst: &Inst| match inst.opcode() {
        Opcode::Access(Verb::Atomic(AtomicOp::Sub), access) => Some(access),
        _ => None,
    };
    replace_each(function, find, |rewriter, inst, access| {
        let ([_, amount], mut sum) = (rewriter.operands(inst), *inst);
        sum.map_operands(|operand| rewriter.term(operand).value);
        sum.set_opcode(Opcode::Access(Verb::Atomic(AtomicOp::Add), access));
        sum.set_operand(1, (amount.like(0) - amount).value);
        rewriter.builder.add(sum)
    });
}
