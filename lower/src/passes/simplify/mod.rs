//! Takes a function's instructions in order, and keeps what is left after folding, value numbering and range analysis.
//!
//! They work together since each feeds the others. A check that can't fail folds to `true` like any
//! other comparison, and its guard is dropped; a branch that can't be taken is left out.

mod calls;
mod control;
mod facts;
mod fold;
mod interval;
mod join_ranges;
mod memory;
mod numbering;
mod tables;
mod values;
mod vectors;

use twinlane_ir::internal::{IndexVec, Op};

use self::calls::Calls;
use self::control::Blocks;
use self::interval::Interval;
use self::memory::Memory;
use self::values::Values;
use crate::module::{Bits, Function, Globals, Inst, KeptCheck, Module, Opcode, Value, Verb, callees_first};

/// Callers go first, so that a routine knows what it is passed.
pub(crate) fn run(Module { functions, globals }: &mut Module<'_>) {
    let (mut kept_checks, mut calls) = (std::mem::take(&mut globals.kept_checks), Calls::new(globals));
    let are_several = functions.len() > 1;
    for function in callees_first(functions).rev() {
        simplify(
            function,
            globals,
            &mut calls,
            globals.program.positions.is_some().then_some(&mut kept_checks),
        );
        if are_several {
            function.drop_spare();
        }
    }
    globals.kept_checks = kept_checks;
}

/// For a pass that has changed one function. It assumes nothing of parameters, and keeps no evidence.
pub(super) fn run_on(function: &mut Function, globals: &Globals<'_>) {
    simplify(function, globals, &mut Calls::new(globals), None);
}

fn simplify(
    function: &mut Function,
    globals: &Globals<'_>,
    calls: &mut Calls,
    mut kept_checks: Option<&mut Vec<KeptCheck>>,
) {
    let (length, join_ranges) = (function.insts().len(), join_ranges::run(function, globals));
    let (mut values, mut blocks, mut memory) =
        (Values::new(function.next_body(length), length), Blocks::default(), Memory::new(globals));
    calls.enter(function.routine);
    // What stands for each old value. In code that is not reached, that means nothing.
    let mut moved: IndexVec<Value, Value> = IndexVec::with_capacity(length);
    for (position, old) in function.iter() {
        if blocks.skips(old) {
            moved.push(Value::default());
            continue;
        }
        values.step = old.step;
        let value = match old.opcode() {
            Opcode::Constant(Bits(bits)) => values.constant(old.ty, bits),
            Opcode::Builtin(builtin) => {
                values.input(old.opcode(), old.ty, builtin, || Interval::of_builtin(builtin, globals))
            }
            Opcode::Argument(source) => memory.argument(&mut values, source, old.ty),
            Opcode::Phi(join) => {
                blocks.only_fed(&values.out, join).unwrap_or_else(|| values.push(*old, join_ranges[join]))
            }
            Opcode::Apply(op, ty) if !(ty.is_vector() | old.ty.is_vector()) => {
                values.operation(op, ty, old.applied_to().map(|operand| moved[operand]))
            }
            opcode => {
                let mut inst = *old;
                inst.map_operands(|operand| values.sharpened(moved[operand]));
                match opcode {
                    Opcode::Access(verb, _) if verb != Verb::UniformLoad => {
                        memory.access(&mut values, &mut inst)
                    }
                    Opcode::Apply(..) | Opcode::Compose | Opcode::Extract(_) => {
                        vectors::simplified(&mut values, &inst)
                    }
                    Opcode::Parameter | Opcode::Pass | Opcode::CallRoutine(..) | Opcode::Receive => {
                        calls.add(&mut values, inst)
                    }
                    // Each belongs to one `If`, and stays even if it is true.
                    Opcode::Shortcut if values.out.constant(inst.operand(0)) == Some(0) => inst.operand(0),
                    Opcode::Shortcut => values.push(inst, Interval::whole(inst.ty)),
                    _ if inst.can_move() => values.any_pure(&inst, Interval::whole(inst.ty)),
                    _ => blocks.add(&mut values, inst),
                }
            }
        };
        moved.push(value);
        if let Some(name) = old.name.filter(|_| blocks.is_reached()) {
            values.out.insts_mut()[value].name.get_or_insert(name);
        }
        if let Some(kept_checks) = &mut kept_checks
            && is_own_check(function, globals, &moved, position)
        {
            kept_checks.extend(memory::kept_check(
                &values,
                old.step,
                [0, 1].map(|at| moved[old.operand(at)]),
                value,
            ));
        }
    }
    function.set_body(values.out);
}

/// Whether an old value is a bounds check, and not one that the user made, as in `i < len(a) && a[i] > 0`.
fn is_own_check(
    function: &Function,
    globals: &Globals<'_>,
    moved: &IndexVec<Value, Value>,
    check: Value,
) -> bool {
    let is_for_access =
        |inst: &Inst| globals.program.steps.get(inst.step).is_some_and(|it| it.access().is_some());
    let repeats = |next: &Inst| matches!(next.as_apply(), Some((Op::And, _, [runs, in_bounds, _])) if in_bounds == check && moved[runs] == moved[check]);
    function[check].operands_of(Op::Lt).is_some()
        && is_for_access(&function[check])
        && !repeats(&function[check + 1])
}
