//! Has the host work out what depends on parameters, lengths and the grid alone.
//!
//! An argument is an operand that costs no instruction and no register. That also takes the guard out of a
//! division by a parameter.

use twinlane_ir::internal::{Builtin, Op, Type};

use super::dead_code;
use crate::formula::{DIV, Formula, Leaf, MAX, MIN, REM, WRAPPING_ADD, WRAPPING_MUL, WRAPPING_SUB};
use crate::module::{Function, Globals, Inst, Opcode, Value};
use crate::pass::Pass;
use crate::plan::{ArgumentSource, Plan};

/// In terms. A longer formula is not built on.
const LONGEST: usize = 24;

pub(crate) fn run(function: &mut Function, globals: &mut Globals<'_>) {
    // A kernel with no shared test and no divisor has too little to gain to be worth the search.
    let Plan { computed, divisors, is_coarsened, .. } = &globals.plan;
    if (computed.is_empty() && divisors.is_empty()) || *is_coarsened {
        return;
    }
    let mut has_chain = false;
    for value in function.insts().indices() {
        let inst = &function[value];
        let is_input =
            |it: &Inst| matches!(it.opcode(), Opcode::Argument(_) | Opcode::Constant(_) | Opcode::Builtin(_));
        let is_known = |it: &Inst| can_compute(it, |operand| function.constant(operand), globals);
        let Some((_, Type::U32, [a, b, _])) = inst.as_apply() else { continue };
        let operands = [&function[a], &function[b]];
        if !(operands.iter().all(|it| is_input(it) && is_known(it)) && is_known(inst)) {
            continue;
        }
        let formula = formula(inst, &|it| formula(&function[it], &|_| 0.into(), globals), globals);
        if formula.0.len() <= LONGEST
            && formula.as_constant().is_none()
            && globals.plan.has_room_for_arguments()
        {
            has_chain |= operands
                .iter()
                .any(|it| matches!(it.opcode(), Opcode::Argument(ArgumentSource::Computed(_))));
            let mut argument = Inst::new(Opcode::Argument(globals.plan.compute(formula)), Type::U32, &[]);
            (argument.name, argument.step) = (inst.name, inst.step);
            function.insts_mut()[value] = argument;
        }
    }
    // The host need not pass the steps on the way.
    if has_chain && globals.machine.passes.contains(Pass::DeadCode) {
        dead_code::run(function, globals);
    }
}

/// Whether the host can work an instruction out, if it can its operands.
pub(super) fn can_compute(
    inst: &Inst,
    constant: impl Fn(Value) -> Option<u64>,
    globals: &Globals<'_>,
) -> bool {
    match inst.opcode() {
        _ if inst.ty != Type::U32 => false,
        Opcode::Constant(_) | Opcode::Argument(ArgumentSource::Length(_) | ArgumentSource::Computed(_)) => {
            true
        }
        Opcode::Argument(ArgumentSource::Param(param)) => {
            globals.program.signature.params[param as usize].1 == Type::U32
        }
        // Otherwise the grid may be the device's choice.
        Opcode::Builtin(Builtin::NumWorkgroups(_)) => !globals.options.any_grid,
        Opcode::Apply(Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Rem | Op::Min | Op::Max, _) => true,
        Opcode::Apply(Op::Shl | Op::Shr, _) => constant(inst.operand(1)).is_some_and(|count| count < 32),
        Opcode::Apply(Op::And, _) => constant(inst.operand(1)).is_some_and(|mask| {
            let mask = mask as u32;
            mask.wrapping_add(1).is_power_of_two() || mask.wrapping_neg().is_power_of_two()
        }),
        _ => false,
    }
}

/// The formula of an instruction for which [`can_compute`] holds. It wraps, and never fails.
pub(super) fn formula(inst: &Inst, of_operand: &dyn Fn(Value) -> Formula, globals: &Globals<'_>) -> Formula {
    let op = match inst.opcode() {
        Opcode::Argument(ArgumentSource::Param(param)) => return Leaf::Param(param as usize).into(),
        Opcode::Argument(ArgumentSource::Length(buffer)) => return Leaf::Length(buffer as usize).into(),
        Opcode::Argument(ArgumentSource::Computed(at)) => return globals.plan.computed[at as usize].clone(),
        Opcode::Builtin(Builtin::NumWorkgroups(axis)) => return Leaf::Grid(axis.into()).into(),
        Opcode::Apply(op, _) => op,
        _ => return (inst.constant().unwrap_or_default() as u32).into(),
    };
    let [left, right] = [0, 1].map(|at| of_operand(inst.operand(at)));
    let number = right.as_constant().unwrap_or(0);
    let divisor = |right: Formula| if number > 0 { right } else { right.then(MAX, 1) };
    match op {
        Op::Add => left.then(WRAPPING_ADD, right),
        Op::Sub => left.then(WRAPPING_SUB, right),
        Op::Mul => left.then(WRAPPING_MUL, right),
        Op::Div => left.then(DIV, divisor(right)),
        Op::Rem => left.then(REM, divisor(right)),
        Op::Min => left.then(MIN, right),
        Op::Max => left.then(MAX, right),
        Op::Shl => left.then(WRAPPING_MUL, 1 << number),
        Op::Shr => left.then(DIV, 1 << number),
        Op::And if number.wrapping_add(1).is_power_of_two() => left.then(REM, number + 1),
        Op::And => left.then(DIV, number.wrapping_neg()).then(WRAPPING_MUL, number.wrapping_neg()),
        _ => unreachable!("the host has no {op:?}"),
    }
}
