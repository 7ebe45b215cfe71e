//! `cvt` saturates, but turns NaN into zero only where both types are at most 32 bits wide.

use twinlane_ir::internal::Op;
use twinlane_lower::FloatMode;
use twinlane_lower::build::replace_each;
use twinlane_lower::module::{Function, Globals, Inst, Opcode};

pub(crate) fn run(function: &mut Function, globals: &mut Globals<'_>) {
    if !globals.has_floats() {
        return;
    }
    let is_fast = globals.floats_in(function) == FloatMode::Fast;
    let find = |_: &Function, inst: &Inst| {
        let (to, from) = match inst.opcode() {
            Opcode::Apply(Op::Convert(to), from) if !is_fast => (to, from),
            Opcode::Exact(Op::Convert(to), from) => (to, from),
            _ => return None,
        };
        (from.is_float() && to.is_integer() && from.width().max(to.width()) == 64).then_some(to)
    };
    replace_each(function, find, |rewriter, inst, to| {
        let [x] = rewriter.operands(inst);
        let converted = x.convert(to);
        x.unary(Op::IsNan).select(converted.like(0), converted)
    });
}
