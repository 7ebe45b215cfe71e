//! Mesa drops the mask from the count of a 64-bit shift. If it then finds the count to be -32, as it may by unrolling
//! a loop, lavapipe does not shift at all. So the masked count gets an `^` with a zero that the driver can't see.

use twinlane_ir::internal::{Op, Type};
use twinlane_lower::build::replace_each;
use twinlane_lower::module::{Function, Globals, Inst};

use super::hidden;

pub(crate) fn run(function: &mut Function, globals: &mut Globals<'_>) {
    if ![Type::U64, Type::I64].into_iter().any(|ty| globals.program.types.contains(ty)) {
        return;
    }
    let find = |function: &Function, inst: &Inst| {
        let (op @ (Op::Shl | Op::Shr), Type::U64 | Type::I64, [_, count, _]) = inst.as_apply()? else {
            return None;
        };
        function[count].operands_of(Op::And).map(|_| op)
    };
    replace_each(function, find, |rewriter, inst, op| {
        let [value, count] = rewriter.operands(inst);
        value.binary(op, hidden(count))
    });
}
