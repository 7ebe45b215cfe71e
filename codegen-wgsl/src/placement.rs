//! Decides which values get a `let`, and which are written where they are used.

use twinlane_ir::internal::{Array, Op, Space};
use twinlane_lower::ssa::{Inst, Kernel, Value};

use crate::guards::{self, Guarding};
use crate::names::Name;

/// Expressions nest no deeper, for readers and for compilers that recurse.
const MAX_DEPTH: u8 = 6;

/// How one instruction is written.
#[derive(Clone, Copy, Default)]
pub(crate) struct Slot {
    /// It is written at its uses, and has no statement of its own.
    pub is_inlined: bool,
    pub guarding: Guarding,
    /// The `End` of a block or an `Else`, and the start of an `End`'s block.
    pub partner: Value,
    /// The user's name for it, once it is declared.
    pub name: Option<Name>,
    /// How often it is written. The walk backwards has seen all its uses by the time that it gets here.
    pub uses: u32,
    /// The last statement that evaluates it. A use in a loop that starts later counts at that loop's end.
    last: Value,
    /// How deep in that statement's expression it would stand.
    depth: u8,
    /// Some use can't take an expression: it repeats, or WGSL would evaluate it too early.
    needs_name: bool,
    /// It is a guard that a function works out for itself.
    is_absorbed: bool,
}

/// How a kernel is written.
pub(crate) struct Placement {
    pub slots: Vec<Slot>,
    /// The arguments that a loop reads, last first. Not every driver takes their loads out of the loop.
    pub hoisted: Vec<Value>,
    /// The first and the last access to a writable buffer.
    pub buffer_accesses: Option<(Value, Value)>,
}

impl Placement {
    pub fn new(kernel: &Kernel, arrays: &[Array]) -> Self {
        let slots = vec![Slot::default(); kernel.items.len()];
        let mut placement = Self { slots, hoisted: Vec::new(), buffer_accesses: None };
        let bounded_loads = placement.survey(kernel, arrays);
        placement.decide(kernel, arrays, &bounded_loads);
        placement
    }

    /// Pairs the blocks' ends, and counts each array's loads that have a bound. That is empty if none has.
    fn survey(&mut self, kernel: &Kernel, arrays: &[Array]) -> Vec<u8> {
        let mut bounded_loads = Vec::new();
        // Until it is closed, a block's partner is the block around it.
        let mut open = Value(0);
        for (value, item) in kernel.iter() {
            if item.inst.opens_block() || matches!(item.inst, Inst::Else) {
                self.slots[value.index()].partner = std::mem::replace(&mut open, value);
            } else if matches!(item.inst, Inst::End) {
                for _ in 0..1 + u8::from(matches!(kernel[open].inst, Inst::Else)) {
                    self.slots[value.index()].partner = open;
                    open = std::mem::replace(&mut self.slots[open.index()].partner, value);
                }
            } else if let Some(element) = item.inst.element() {
                let array = element.array.index();
                if arrays[array].space == Space::WriteBuffer {
                    self.buffer_accesses.get_or_insert((value, value)).1 = value;
                } else if guards::bound(kernel, element).is_some() {
                    bounded_loads.resize(arrays.len(), 0u8);
                    bounded_loads[array] = bounded_loads[array].saturating_add(1);
                }
            }
        }
        bounded_loads
    }

    fn decide(&mut self, kernel: &Kernel, arrays: &[Array], bounded_loads: &[u8]) {
        let slots = &mut self.slots[..];
        let mut next_feeds = vec![Value(u32::MAX); kernel.joins.len()];
        // The next statement that may change memory, or that starts or ends a block.
        let mut next_effect = Value(u32::MAX);
        // The starts of the loops around, outermost first.
        let mut loops: Vec<Value> = Vec::new();
        for (value, item) in kernel.iter().rev() {
            let Slot { uses, last, depth, needs_name, is_absorbed, partner, .. } = slots[value.index()];
            let is_anonymous = item.name.is_none();
            let can_move =
                is_anonymous && uses == 1 && !needs_name && depth < MAX_DEPTH && last <= next_effect;
            // The instruction with the operands that are written.
            let mut written = item.inst;
            let is_inlined = match &mut written {
                Inst::Constant(_) => !needs_name,
                Inst::Builtin(_) => is_anonymous || uses == 0,
                Inst::Argument(_) => {
                    if uses > 0 && (!loops.is_empty() || (is_anonymous && needs_name)) {
                        self.hoisted.push(value);
                    }
                    is_anonymous || uses == 0
                }
                Inst::Phi(join) => is_anonymous && last <= next_feeds[*join as usize],
                Inst::Apply { .. } if is_absorbed && uses == 0 => {
                    slots[value.index()].is_inlined = true;
                    continue;
                }
                Inst::Apply { op, .. } => can_move && !op.is_subgroup(),
                Inst::Load(element) | Inst::Atomic(_, element, _) => match element.guard {
                    Some(guard) if uses > 0 => {
                        let array = element.array.index();
                        let is_common = bounded_loads.get(array).is_some_and(|&loads| loads > 1);
                        let guarding = guards::choose(kernel, item.inst, &arrays[array], is_common);
                        slots[value.index()].guarding = guarding;
                        slots[guard.index()].uses += u32::from(guarding == Guarding::Select);
                        if guarding == Guarding::Function {
                            slots[guard.index()].is_absorbed = true;
                            element.guard = guards::bound(kernel, *element);
                        }
                        // Two `select`s are too long to stand inside an expression.
                        let is_short =
                            guarding == Guarding::Function || (guarding == Guarding::Select && depth == 0);
                        can_move && is_short && item.inst.is_pure()
                    }
                    _ => can_move && item.inst.is_pure(),
                },
                Inst::Feed { join, .. } => {
                    next_feeds[*join as usize] = value;
                    false
                }
                Inst::For { .. } | Inst::Loop => {
                    loops.pop();
                    false
                }
                Inst::End if kernel[partner].inst.is_loop() => {
                    loops.push(partner);
                    false
                }
                _ => false,
            };
            slots[value.index()].is_inlined = is_inlined;
            if !item.inst.is_pure() {
                next_effect = value;
            }
            let (at, depth) = if is_inlined { (last, depth + 1) } else { (value, 0) };
            written.for_each_operand(|operand| {
                let repeats_until = if loops.last().is_some_and(|&innermost| innermost > operand) {
                    Some(slots[loops[loops.partition_point(|&start| start <= operand)].index()].partner)
                } else {
                    is_evaluated_each_round(&item.inst, operand).then_some(partner)
                };
                let slot = &mut slots[operand.index()];
                slot.uses += 1;
                slot.last = slot.last.max(repeats_until.unwrap_or(at));
                slot.depth = depth;
                slot.needs_name |= match kernel.constant(operand) {
                    Some(bits) => is_refused_as_constant(kernel, arrays, &item.inst, operand, bits),
                    None => repeats_until.is_some(),
                };
            });
        }
    }
}

fn is_evaluated_each_round(user: &Inst, operand: Value) -> bool {
    matches!(*user, Inst::For { end, step, ceiling, .. } if end == operand || step == operand || ceiling == Some(operand))
}

/// WGSL works out constant expressions when it compiles, and refuses those that overflow, divide
/// by zero or index out of bounds, even where they never run. A variable hides a constant from that.
fn is_refused_as_constant(kernel: &Kernel, arrays: &[Array], user: &Inst, operand: Value, bits: u64) -> bool {
    match (*user, user.element()) {
        (Inst::Apply { op, ty, operands }, _) => {
            let is_zero_divisor =
                matches!(op, Op::Div | Op::Rem) && operands[1] == operand && bits << (65 - ty.width()) == 0;
            let is_all_constant =
                || operands[..op.arity()].iter().all(|&operand| kernel.constant(operand).is_some());
            is_zero_divisor || (operands[0] == operand && !op.is_subgroup() && is_all_constant())
        }
        (_, Some(element)) if element.index == operand => {
            let array = &arrays[element.array.index()];
            bits >= array
                .count
                .filter(|_| matches!(array.space, Space::Shared | Space::Private))
                .unwrap_or(1 << 28)
                .into()
        }
        _ => false,
    }
}
