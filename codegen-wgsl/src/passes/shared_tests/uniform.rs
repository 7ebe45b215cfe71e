//! Finds the values that must stay uniform, since a barrier or a subgroup operation depends on them.
//!
//! Tint takes all that a shared test can change for non-uniform, so these keep tests of their own.

use twinlane_ir::internal::{Effects, IndexVec, RoutineId, table};
use twinlane_lower::module::{Function, JoinId, Opcode, Value, Verb};

/// `routines` says whose results are needed. Callers come first, and add to it.
pub(super) fn needed(function: &Function, routines: &mut IndexVec<RoutineId, bool>) -> IndexVec<Value, bool> {
    let mut is_needed = function.table(false);
    let returns_uniform = function.routine.is_some_and(|routine| routines[routine]);
    if !returns_uniform && !function.may_have(Effects::CONVERGES) {
        return is_needed;
    }
    // Besides its operands, an instruction needs the block around it, and one more. That chains the feeds of a
    // join, the exits of a loop, and the parts of a call.
    let (mut around, mut chained) = (function.table(None), function.table(None));
    let mut last_feeds: IndexVec<JoinId, Option<Value>> = table(None, function.joins.len());
    let (mut blocks, mut loops, mut row, mut call) = (Vec::new(), Vec::<Value>::new(), None, None);
    // The returns that no barrier is known to follow yet.
    let (mut work, mut returns, mut has_converged) = (Vec::new(), Vec::new(), false);
    for (value, inst) in function.iter() {
        around[value] = blocks.last().copied();
        chained[value] = match (inst.opcode(), loops.last()) {
            (Opcode::Feed(join), _) => last_feeds[join].replace(value),
            (Opcode::Pass, _) => row.replace(value),
            (Opcode::CallRoutine(..), _) => {
                call = Some(value);
                row.take()
            }
            (Opcode::Receive, _) => call,
            (Opcode::Return, _) => {
                returns.push(value);
                row.take()
            }
            (_, Some(&innermost)) if inst.has(Effects::LEAVES_LOOP) => chained[innermost].replace(value),
            _ => None,
        };
        if inst.has(Effects::CONVERGES) {
            has_converged = true;
            work.extend(around[value].into_iter().chain(chained[value]));
            // The index of a uniform load, and the distance of a shuffle.
            let is_load = matches!(inst.opcode(), Opcode::Access(Verb::UniformLoad, _));
            work.extend(inst.operands().iter().skip(usize::from(!is_load)));
        }
        match inst.nesting() {
            1 => blocks.push(value),
            -1 => _ = blocks.pop().map(|start| loops.pop_if(|innermost| *innermost == start)),
            _ => {}
        }
        loops.extend(inst.has(Effects::LOOPS).then_some(value));
        // In a loop, a barrier also follows the returns that stand after it.
        if returns_uniform || has_converged {
            work.append(&mut returns);
            has_converged &= !loops.is_empty();
        }
    }
    while let Some(value) = work.pop() {
        if std::mem::replace(&mut is_needed[value], true) {
            continue;
        }
        let inst = &function[value];
        work.extend(inst.operands().iter().chain(&around[value]).chain(&chained[value]));
        match inst.opcode() {
            Opcode::Phi(join) => work.extend(last_feeds[join]),
            Opcode::CallRoutine(_, routine) => routines[routine] = true,
            _ => {}
        }
    }
    is_needed
}
