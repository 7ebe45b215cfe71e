//! Decides which values get a `let`, and which are written where they are used.

use twinlane_ir::internal::{Array, Op, Space};
use twinlane_lower::ssa::{Inst, Kernel, Value};

/// Expressions nest no deeper, for readers and for compilers that recurse.
const MAX_DEPTH: u8 = 6;

/// A value's uses, which the walk backwards has all seen by the time that it reaches the value.
#[derive(Clone, Copy, Default)]
struct Uses {
    count: u32,
    /// The last statement that evaluates it. A use in a loop that starts later counts at that loop's end.
    last: Value,
    /// How deep in that statement's expression it would stand.
    depth: u8,
    /// Some use can't take an expression: it repeats, or WGSL would evaluate it too early.
    needs_name: bool,
}

/// For each instruction, whether it is written at its uses and has no statement of its own.
pub(crate) fn inlined(kernel: &Kernel, arrays: &[Array], ends: &[Value]) -> Vec<bool> {
    let length = kernel.items.len();
    let mut starts = vec![Value(0); length];
    for (value, _) in kernel.iter().filter(|(_, item)| item.inst.opens_block()) {
        starts[ends[value.index()].index()] = value;
    }
    let (mut uses, mut inlined) = (vec![Uses::default(); length], vec![false; length]);
    let mut next_feeds = vec![Value(u32::MAX); kernel.joins.len()];
    // The next statement that may change memory, or that starts or ends a block.
    let mut next_effect = Value(u32::MAX);
    let mut loops: Vec<Value> = Vec::new();
    for (value, item) in kernel.iter().rev() {
        let Uses { count, last, depth, needs_name } = uses[value.index()];
        let is_anonymous = item.name.is_none();
        let can_move = is_anonymous && count == 1 && !needs_name && depth < MAX_DEPTH && last <= next_effect;
        inlined[value.index()] = match item.inst {
            Inst::Constant(_) => !needs_name,
            Inst::Builtin(_) | Inst::Argument(_) => is_anonymous || count == 0,
            Inst::Phi(join) => is_anonymous && last <= next_feeds[join as usize],
            Inst::Apply { op, .. } => can_move && !op.is_subgroup(),
            Inst::Load(element) => can_move && element.guard.is_none(),
            _ => false,
        };
        loops.pop_if(|start| *start == value);
        let is_inlined = inlined[value.index()];
        item.inst.for_each_operand(|operand| {
            let mut at = if is_inlined { last } else { value };
            let mut repeats = false;
            if let Some(outermost) = loops.iter().find(|&&start| start > operand) {
                (at, repeats) = (ends[outermost.index()], true);
            } else if matches!(item.inst, Inst::For { end, step, ceiling, .. } if [Some(end), Some(step), ceiling].contains(&Some(operand))) {
                (at, repeats) = (ends[value.index()], true);
            }
            let entry = &mut uses[operand.index()];
            entry.count += 1;
            entry.last = entry.last.max(at);
            entry.depth = if is_inlined { depth + 1 } else { 0 };
            entry.needs_name |= match kernel.constant(operand) {
                Some(bits) => is_refused_as_constant(kernel, arrays, item.inst, operand, bits),
                None => repeats,
            };
        });
        match item.inst {
            Inst::Feed { join, .. } => next_feeds[join as usize] = value,
            Inst::End if kernel[starts[value.index()]].inst.is_loop() => loops.push(starts[value.index()]),
            _ => {}
        }
        if !item.inst.is_pure() {
            next_effect = value;
        }
    }
    inlined
}

/// WGSL works out constant expressions when it compiles, and refuses those that overflow, divide
/// by zero or index out of bounds, even where they never run. A variable hides a constant from that.
fn is_refused_as_constant(kernel: &Kernel, arrays: &[Array], user: Inst, operand: Value, bits: u64) -> bool {
    match (user, user.element()) {
        (Inst::Apply { op, ty, operands }, _) => {
            let is_zero_divisor =
                matches!(op, Op::Div | Op::Rem) && operands[1] == operand && bits << (65 - ty.width()) == 0;
            let is_all_constant =
                || operands[..op.arity()].iter().all(|&operand| kernel.constant(operand).is_some());
            is_zero_divisor || (operands[0] == operand && !op.is_subgroup() && is_all_constant())
        }
        (_, Some(element)) if element.index == operand => {
            let array = &arrays[element.array as usize];
            bits >= array
                .count
                .filter(|_| matches!(array.space, Space::Shared | Space::Private))
                .unwrap_or(1 << 28)
                .into()
        }
        _ => false,
    }
}
