//! PTX has no uniform load, so it is a plain load between two barriers.

use twinlane_ir::internal::Effects;
use twinlane_lower::build::replace_each;
use twinlane_lower::module::{Function, Globals, Inst, Opcode, Verb};

pub(crate) fn run(function: &mut Function, _: &mut Globals<'_>) {
    if !function.may_have(Effects::SYNCHRONISES) {
        return;
    }
    let find = |_: &Function, inst: &Inst| inst.access().filter(|_| inst.has(Effects::SYNCHRONISES));
    replace_each(function, find, |rewriter, inst, access| {
        let ([index], builder) = (rewriter.operands(inst), rewriter.builder);
        builder.emit(Opcode::Barrier, &[]);
        let loaded = builder.define(Opcode::Access(Verb::Load, access), inst.ty, &[index.value]);
        builder.emit(Opcode::Barrier, &[]);
        loaded
    });
}
