//! A `for` whose step may not be positive starts at its end if so. That choice would hide that the counters of
//! neighbours are neighbours too, as in a grid-stride loop, so here the end gives way instead.

use twinlane_ir::internal::Op;
use twinlane_lower::build::rewrite;
use twinlane_lower::module::{Function, Globals, Inst, Opcode, Value};

/// The condition under which such a loop runs, and its start then.
fn chosen_start(function: &Function, inst: &Inst) -> Option<[Value; 2]> {
    let Opcode::For { .. } = inst.opcode() else { return None };
    let (op, _, [runs, start, otherwise]) = function[inst.operand(0)].as_apply()?;
    (op == Op::Select && otherwise == inst.operand(1)).then_some([runs, start])
}

pub(crate) fn run(function: &mut Function, _: &mut Globals<'_>) {
    if !function.insts().iter().any(|inst| chosen_start(function, inst).is_some()) {
        return;
    }
    rewrite(function, |mut rewriter| {
        for (value, inst) in rewriter.old.iter() {
            let Some([runs, start]) =
                chosen_start(rewriter.old, inst).map(|it| it.map(|it| rewriter.term(it)))
            else {
                rewriter.copy(value);
                continue;
            };
            rewriter.stand_for(value);
            let end = runs.select(rewriter.term(inst.operand(1)), inst.ty.limits().0);
            rewriter.copy_with(value, |inst| {
                [start, end].iter().enumerate().for_each(|(at, it)| inst.set_operand(at, it.value))
            });
        }
    });
}
