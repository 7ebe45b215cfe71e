//! `setp` and `selp` don't take predicates, so comparing and selecting `bool`s become logic.

use twinlane_ir::internal::{Op, Type};
use twinlane_lower::build::replace_each;
use twinlane_lower::module::{Function, Globals, Inst, Opcode};

pub(crate) fn run(function: &mut Function, _: &mut Globals<'_>) {
    let find = |_: &Function, inst: &Inst| match inst.opcode() {
        Opcode::Apply(op @ (Op::Eq | Op::Ne | Op::Select), Type::BOOL) => Some(op),
        _ => None,
    };
    replace_each(function, find, |rewriter, inst, op| match (op, rewriter.operands(inst)) {
        (Op::Select, [condition, a, b]) => b ^ (condition & (a ^ b)),
        (Op::Ne, [a, b, _]) => a ^ b,
        (_, [a, b, _]) => !(a ^ b),
    });
}
