//! `cvt` saturates, but turns NaN into zero only where both types are at most 32 bits wide.

use twinlane_ir::internal::{Op, Type};
use twinlane_lower::build::replace_each;
use twinlane_lower::module::{Function, Globals, Inst, Opcode};

pub(crate) fn run(function: &mut Function, globals: &mut Globals<'_>) {
    let has_wide_type =
        [Type::F64, Type::U64, Type::I64].into_iter().any(|ty| globals.program.types.contains(ty));
    if !has_wide_type || globals.options.fast_math {
        return;
    }
    let find = |_: &Function, inst: &Inst| {
        let Opcode::Apply(Op::Convert(to), from) = inst.opcode() else { return None };
        (from.is_float() && to.is_integer() && from.width().max(to.width()) == 64).then_some(to)
    };
    replace_each(function, find, |rewriter, inst, to| {
        let [x] = rewriter.operands(inst);
        let converted = x.convert(to);
        x.unary(Op::IsNan).select(converted.like(0), converted)
    });
}
