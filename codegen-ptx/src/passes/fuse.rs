//! With native floats, ptxas fuses a product into a sum only if no branch lies between them, and each division,
//! root and function has one. So a product with no other use is fused here, as nvcc does.

use twinlane_ir::internal::{Op, Type};
use twinlane_lower::FloatMode;
use twinlane_lower::build::rewrite;
use twinlane_lower::module::{Function, Globals, Inst, Opcode, Value};

pub(crate) fn run(function: &mut Function, globals: &mut Globals<'_>) {
    if globals.floats_in(function) == FloatMode::Exact || !globals.has_floats() {
        return;
    }
    let mut uses = function.table(0u32);
    function.insts().iter().for_each(|inst| inst.for_each_operand(|operand| uses[operand] += 1));
    // Which operand of a sum is such a product. A half's sign costs an instruction to change.
    let fused_side = |function: &Function, inst: &Inst| {
        let (Op::Add | Op::Sub, ty @ (Type::F32 | Type::F64), _) = inst.as_apply()? else { return None };
        let is_product = |&it: &Value| function[it].opcode() == Opcode::Apply(Op::Mul, ty) && uses[it] == 1;
        inst.operands().iter().position(is_product)
    };
    let mut is_fused = function.table(false);
    for inst in function.insts() {
        fused_side(function, inst).into_iter().for_each(|side| is_fused[inst.operand(side)] = true);
    }
    if !is_fused.contains(&true) {
        return;
    }
    rewrite(function, |mut rewriter| {
        let old = rewriter.old;
        for (value, inst) in old.iter().filter(|&(value, _)| !is_fused[value]) {
            let Some(side) = fused_side(old, inst) else {
                rewriter.copy(value);
                continue;
            };
            rewriter.stand_for(value);
            let ([a, b], addend) =
                (rewriter.operands(&old[inst.operand(side)]), rewriter.term(inst.operand(1 - side)));
            let sum = match (inst.opcode() == Opcode::Apply(Op::Sub, inst.ty), side) {
                (false, _) => a.fma(b, addend),
                (true, 0) => a.fma(b, -addend),
                (true, _) => (-a).fma(b, addend),
            };
            rewriter.replace(value, sum);
        }
    });
}
