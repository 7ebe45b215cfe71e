//! Takes a function's instructions in order, and keeps what is left after folding, value numbering and range analysis.
//!
//! They work together since each feeds the others. A check that can't fail folds to `true` like any
//! other comparison, and its guard is dropped; a branch that can't be taken is left out.

mod calls;
mod control;
mod facts;
mod falling;
mod fold;
mod interval;
mod join_ranges;
mod memory;
mod numbering;
mod tables;
pub(super) mod unrolling;
mod values;
mod variables;
mod vectors;

use twinlane_ir::internal::{IndexVec, Op};

use self::calls::Calls;
use self::control::Blocks;
use self::falling::Falling;
pub(super) use self::interval::Interval;
use self::memory::Memory;
pub(super) use self::unrolling::Wishes;
use self::values::Values;
pub(super) use self::variables::{Arrays, MOST_CHOSEN_AMONG, bit_of};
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

/// All that one walk over a function knows.
struct Simplifier<'a, 'w> {
    values: Values,
    blocks: Blocks,
    memory: Memory<'a>,
    calls: &'w mut Calls,
}

impl<'a, 'w> Simplifier<'a, 'w> {
    #[inline(always)]
    fn new(out: Function, length: usize, globals: &'a Globals<'a>, calls: &'w mut Calls) -> Self {
        Self {
            values: Values::new(out, length),
            blocks: Blocks::default(),
            memory: Memory::new(globals),
            calls,
        }
    }

    /// Takes any instruction but a `Phi`, and gives what stands for it.
    #[inline(always)]
    fn instruction(&mut self, old: &Inst, moved: &IndexVec<Value, Value>) -> Value {
        let Self { values, blocks, memory, calls } = self;
        match old.opcode() {
            Opcode::Constant(Bits(bits)) => values.constant(old.ty, bits),
            Opcode::Builtin(builtin) => {
                values.input(old.opcode(), old.ty, builtin, || Interval::of_builtin(builtin, memory.globals))
            }
            Opcode::Argument(source) => memory.argument(values, source, old.ty),
            Opcode::Apply(op, ty) if !(ty.is_vector() | old.ty.is_vector()) => {
                values.operation(op, ty, old.applied_to().map(|operand| moved[operand]))
            }
            opcode => {
                let mut inst = *old;
                inst.map_operands(|operand| values.sharpened(moved[operand]));
                match opcode {
                    Opcode::Access(verb, _) if verb != Verb::UniformLoad => memory.access(values, &mut inst),
                    Opcode::Apply(..) | Opcode::Compose | Opcode::Extract(_) => {
                        vectors::simplified(values, &inst)
                    }
                    Opcode::Parameter | Opcode::Pass | Opcode::CallRoutine(..) | Opcode::Receive => {
                        calls.add(values, inst)
                    }
                    // Each belongs to one `If`, and stays even if it is true.
                    Opcode::Shortcut if values.out.constant(inst.operand(0)) == Some(0) => inst.operand(0),
                    Opcode::Shortcut => values.push(inst, Interval::whole(inst.ty)),
                    _ if inst.can_move() => values.any_pure(&inst, Interval::whole(inst.ty)),
                    _ => blocks.add(values, inst),
                }
            }
        }
    }

    #[inline(always)]
    fn name(&mut self, old: &Inst, value: Value) {
        if let Some(name) = old.name.filter(|_| self.blocks.is_reached()) {
            self.values.out.insts_mut()[value].name.get_or_insert(name);
        }
    }
}

fn simplify(
    function: &mut Function,
    globals: &Globals<'_>,
    calls: &mut Calls,
    mut kept_checks: Option<&mut Vec<KeptCheck>>,
) {
    let (mut falling, kept) = (Falling::default(), kept_checks.as_ref().map_or(0, |it| it.len()));
    loop {
        let simplified = walk(function, globals, calls, kept_checks.as_deref_mut(), &mut falling);
        match falling.proved(&simplified) {
            Some(proved) => falling = proved,
            None => return function.set_body(simplified),
        }
        kept_checks.iter_mut().for_each(|checks| checks.truncate(kept));
    }
}

#[inline(always)]
fn walk(
    function: &mut Function,
    globals: &Globals<'_>,
    calls: &mut Calls,
    mut kept_checks: Option<&mut Vec<KeptCheck>>,
    falling: &mut Falling,
) -> Function {
    let (length, join_ranges) = (function.insts().len(), join_ranges::run(function, globals));
    calls.enter(function.routine);
    let mut simplifier = Simplifier::new(function.next_body(length), length, globals, calls);
    // What stands for each old value. In code that is not reached, that means nothing.
    let mut moved: IndexVec<Value, Value> = IndexVec::with_capacity(length);
    for (position, old) in function.iter() {
        let Simplifier { values, blocks, .. } = &mut simplifier;
        if blocks.skips(old) {
            moved.push(Value::default());
            continue;
        }
        values.step = old.step;
        let value = match old.opcode() {
            Opcode::Phi(join) => blocks.only_fed(&values.out, join).unwrap_or_else(|| {
                let phi = values.push(*old, join_ranges[join]);
                falling.read(values, join, phi);
                phi
            }),
            opcode => {
                if let Opcode::Feed(_) = opcode {
                    falling.feed(values, (position, old), moved[old.operand(0)]);
                }
                simplifier.instruction(old, &moved)
            }
        };
        moved.push(value);
        simplifier.name(old, value);
        if let Some(kept_checks) = &mut kept_checks
            && is_own_check(function, globals, &moved, position)
        {
            kept_checks.extend(memory::kept_check(
                &simplifier.values,
                old.step,
                [0, 1].map(|at| moved[old.operand(at)]),
                value,
            ));
        }
    }
    simplifier.values.out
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
