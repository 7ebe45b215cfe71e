//! Decides which values get a `let`, and which are written where they are used.

use twinlane_ir::internal::{Effects, Few, IndexVec, RoutineId, table};
use twinlane_lower::Pass;
use twinlane_lower::module::{Function, Globals, Guarding, Inst, JoinId, Opcode, Value};

use super::inputs::Inputs;
use super::names::Name;

/// Expressions nest no deeper, for readers and for compilers that recurse.
const MAX_DEPTH: u8 = 6;
const NEVER: Value = Value::from_raw_unchecked(u32::MAX);

/// How one instruction is written.
#[derive(Clone, Copy, Default)]
pub(super) struct Slot {
    /// It is written at its uses, and has no statement of its own.
    pub is_inlined: bool,
    /// The user's name for it, once it is declared.
    pub name: Option<Name>,
    /// How often it is written, up to 255. The walk backwards has seen all its uses by the time that it gets here.
    pub uses: u8,
    /// The last statement that evaluates it. A use in a loop that starts later counts at that loop's end.
    last: Value,
    /// How deep in that statement's expression it would stand.
    depth: u8,
    /// Some use is in a loop that starts later.
    repeats: bool,
}

/// How a function is written.
pub(super) struct Placement {
    pub slots: IndexVec<Value, Slot>,
    /// The arguments that a loop reads, last first. Not every driver takes their loads out of the loop.
    pub hoisted: Few<Value>,
    /// The built-in values that it uses, with those of the routines that it calls.
    pub inputs: Inputs,
}

impl Placement {
    pub fn new(
        function: &Function,
        globals: &Globals<'_>,
        partners: &IndexVec<Value, Value>,
        routine_inputs: &IndexVec<RoutineId, Inputs>,
    ) -> Self {
        let (mut slots, mut hoisted, mut inputs) =
            (function.table(Slot::default()), Few::new(), Inputs::default());
        let mut next_feeds: IndexVec<JoinId, Value> = table(NEVER, function.joins.len());
        // The next statement that may change memory, or that starts or ends a block.
        let mut next_effect = NEVER;
        // The starts of the loops around, outermost first.
        let mut loops: Few<Value> = Few::new();
        let keeps_unused_names = !globals.machine.passes.contains(Pass::DeadCode);
        for (value, inst) in function.iter().rev() {
            if matches!(inst.opcode(), Opcode::Constant(_)) {
                slots[value].is_inlined = true;
                continue;
            }
            let Slot { uses, mut last, depth, repeats, .. } = slots[value];
            let is_anonymous = inst.name.is_none();
            // Such as a guard that a function works out for itself.
            if uses == 0 && inst.is_pure() && (is_anonymous || !keeps_unused_names) {
                slots[value].is_inlined = true;
                continue;
            }
            let can_move = is_anonymous && uses == 1 && !repeats && depth < MAX_DEPTH && last <= next_effect;
            let is_inlined = match inst.opcode() {
                Opcode::Opaque(_) | Opcode::Parameter | Opcode::Receive => false,
                // It is written in the call or the `return` that comes next.
                Opcode::Pass => {
                    last = next_effect;
                    true
                }
                Opcode::Compose if is_anonymous && is_repeated_constant(function, inst) => true,
                Opcode::Builtin(builtin) => {
                    inputs.add(builtin);
                    is_anonymous || uses == 0
                }
                Opcode::CallRoutine(_, routine) => {
                    inputs.add_all(routine_inputs[routine]);
                    false
                }
                Opcode::Argument(_) => {
                    if uses > 0 && (!loops.is_empty() || (is_anonymous && repeats)) {
                        hoisted.push(value);
                    }
                    is_anonymous || uses == 0
                }
                // Where it could not move, its vector gets a name in its place.
                Opcode::Extract(_) if is_anonymous => {
                    let vector = &mut slots[inst.operand(0)];
                    vector.uses = vector.uses.saturating_add((!can_move).into());
                    true
                }
                Opcode::Phi(join) => is_anonymous && last <= next_feeds[join],
                Opcode::Access(_, access) => {
                    let is_short = match access.guarding {
                        None | Some(Guarding::Below) => true,
                        Some(Guarding::If) => false,
                        // The guard is written twice, and two `select`s are too long to stand inside an expression.
                        Some(Guarding::Masked) => {
                            let guard = &mut slots[inst.guard().unwrap_or(value)];
                            guard.uses = guard.uses.saturating_add((uses > 0 || inst.is_pure()).into());
                            depth == 0
                        }
                    };
                    can_move && is_short && inst.is_pure()
                }
                _ => can_move && inst.is_pure() && !inst.has(Effects::CONVERGES),
            };
            slots[value].is_inlined = is_inlined;
            if !inst.is_pure() && !is_inlined {
                next_effect = value;
                if loops.last() == Some(&value) {
                    loops.pop();
                }
                match inst.opcode() {
                    Opcode::Feed(join) => next_feeds[join] = value,
                    Opcode::End if function[partners[value]].has(Effects::LOOPS) => {
                        loops.push(partners[value])
                    }
                    _ => {}
                }
            }
            let (at, depth) = if is_inlined { (last, depth + 1) } else { (value, 0) };
            for (position, &operand) in distinct_operands(inst).iter().enumerate() {
                let repeats_until = if loops.last().is_some_and(|&innermost| innermost > operand) {
                    Some(partners[loops[loops.partition_point(|&start| start <= operand)]])
                } else {
                    // A `for` evaluates all but its start in each round.
                    (position > 0 && inst.has(Effects::LOOPS)).then(|| partners[value])
                };
                let slot = &mut slots[operand];
                (slot.uses, slot.depth) = (slot.uses.saturating_add(1), depth);
                slot.last = slot.last.max(repeats_until.unwrap_or(at));
                slot.repeats |= repeats_until.is_some();
            }
        }
        Self { slots, hoisted, inputs }
    }
}

/// The operands that are written. A vector of one value repeated names that once.
#[inline(always)]
pub(super) fn distinct_operands(inst: &Inst) -> &[Value] {
    let all = inst.operands();
    if matches!(inst.opcode(), Opcode::Compose) && all.iter().all(|&it| it == all[0]) {
        &all[..1]
    } else {
        all
    }
}

fn is_repeated_constant(function: &Function, vector: &Inst) -> bool {
    matches!(*distinct_operands(vector), [only] if function.constant(only).is_some())
}
