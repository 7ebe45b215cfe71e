//! Finds the code that has a mask, but in which all lanes usually run. It is written twice, once with no mask.
//!
//! That is so behind a test of the position against a bound, which at most one gang of a row straddles.

use rustc_hash::FxHashMap;
use twinlane_ir::internal::{IndexVec, Op, Type, each};
use twinlane_lower::module::{Function, Opcode, Value};

use super::facts::Facts;
use super::stages::Stages;

/// In longer code, the mask is a small part of the work.
const LONGEST: usize = 160;

pub(crate) struct Regular {
    /// Whether a value is a line, or a test of lines against each other, or a block has only such operands.
    pub is_such: IndexVec<Value, bool>,
    /// For an instruction that such code follows, where that ends.
    pub doubled: FxHashMap<Value, Value>,
}

impl Regular {
    pub(super) fn of(function: &Function, stages: &Stages, facts: &Facts) -> Self {
        let (mut is_such, mut doubled) = (function.table(false), FxHashMap::default());
        for (value, inst) in function.iter() {
            let takes_such = inst.operands().iter().all(|&it| is_such[it]);
            is_such[value] = match inst.opcode() {
                Opcode::If | Opcode::For { .. } => takes_such,
                Opcode::Apply(Op::Eq | Op::Ne, Type::U32) => facts.shapes[value].is_line(4),
                Opcode::Apply(..) if inst.ty == Type::BOOL => takes_such,
                _ => facts.shapes[value].is_line(4),
            };
            let Some(stage) = stages.of[value].map(|it| &stages.list[it as usize]) else { continue };
            let opener = if inst.opcode() == Opcode::End { stages.partners[value] } else { value };
            let is_masked = function[opener].nesting() > 0 && !facts.controls[opener].is_line(super::WIDEST);
            if !(is_masked && is_such[opener]) || function[opener].opcode() == Opcode::Loop {
                continue;
            }
            // A block's first arm; or after one that an invocation may return from, the rest of the stage.
            let mut depth = 0;
            let end = each(value + 1..stage.range.end + 1).take(LONGEST).find(|&it| {
                let Some(inst) = function.insts().get(it).filter(|_| it < stage.range.end) else {
                    return true;
                };
                depth += inst.nesting();
                depth < 0 || (depth == 0 && inst.opcode() == Opcode::Else)
            });
            doubled
                .extend(end.filter(|&end| opener == value || end == stage.range.end).map(|end| (value, end)));
        }
        Self { is_such, doubled }
    }
}
