//! What the printer needs to know of a value's uses before it meets them.

use twinlane_ir::internal::{Effects, IndexVec, table};
use twinlane_lower::module::{Function, Inst, JoinId, Opcode, Value};

#[derive(Clone, Copy, Default)]
pub(super) struct Use {
    pub is_used: bool,
    /// For a `Phi`: whether its join may be fed before some use, so that it needs a register of its own.
    pub outlives_join: bool,
}

/// Only atomics and phis may be looked up.
pub(super) fn uses(function: &Function, has_atomics: bool) -> IndexVec<Value, Use> {
    if !has_atomics && !function.may_have(Effects::READS_JOIN) {
        return IndexVec::new();
    }
    let matters = |inst: &Inst| {
        inst.has(Effects::READS_JOIN | Effects::LOOPS)
            || inst.effects().contains(Effects::READS | Effects::WRITES)
    };
    let mut uses = function.table(Use::default());
    let mut last_feeds: IndexVec<JoinId, Value> = table(Value::default(), function.joins.len());
    // The innermost loop outside each open block.
    let (mut open, mut innermost) = (Vec::new(), Value::default());
    for (value, inst) in function.iter().skip_while(|(_, inst)| !matters(inst)) {
        if inst.has(Effects::OPENS) && !inst.has(Effects::CLOSES) {
            open.push(innermost);
            innermost = if inst.has(Effects::LOOPS) { value } else { innermost };
        }
        inst.for_each_operand(|operand| {
            uses[operand].is_used = true;
            if let Opcode::Phi(join) = function[operand].opcode() {
                // A vector's lanes are read only where it is used, and a lane stands for the vector's register.
                uses[operand].outlives_join |= last_feeds[join].max(innermost) > operand
                    || matches!(inst.opcode(), Opcode::Compose | Opcode::Extract(_));
            }
        });
        match inst.opcode() {
            Opcode::Feed(join) => last_feeds[join] = value,
            Opcode::End => innermost = open.pop().unwrap_or_default(),
            _ => {}
        }
    }
    uses
}
