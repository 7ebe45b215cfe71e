//! Divides by multiplying, where the divisor is a constant or is known to the host.
//!
//! A GPU has no integer division: it takes about twenty instructions, even by a constant.

use twinlane_ir::internal::{Effects, Few, LaunchExpr, LaunchTerm, Op, Type};

use super::greatest::greatest;
use crate::build::{Term, replace_each};
use crate::module::{Function, Globals, Inst, Opcode, Value};
use crate::plan::ArgumentSource;

const MOST_DIVISORS: usize = 16;
/// How many operations deep a divisor may be.
const DEPTH: u32 = 3;
/// With more arguments than this, the added ones could pass a target's limit on their size.
const MOST_ARGUMENTS: usize = 256;

pub(crate) fn run_on_constants(function: &mut Function, globals: &mut Globals<'_>) {
    let find = |function: &Function, inst: &Inst| {
        let (op, divisor) = division(inst)?;
        Some((op, inst.ty.to_i128(function.constant(divisor)?)))
            .filter(|(_, number)| number.unsigned_abs() > 1)
    };
    if function.may_have(Effects::FAULTS) {
        replace_each(function, find, |rewriter, inst, (op, number)| {
            let x = rewriter.term(inst.operand(0));
            let small = (x.ty == Type::U32)
                .then(|| by_one_product(op, x, number, greatest(rewriter.old, globals, inst.operand(0))));
            small.flatten().unwrap_or_else(|| by_constant(op, x, number))
        });
    }
}

/// The plan gets the divisors whose reciprocal the host is to pass.
pub(crate) fn run_on_arguments(function: &mut Function, globals: &mut Globals<'_>) {
    let signature = &globals.program.signature;
    if !function.may_have(Effects::FAULTS)
        || signature.buffers.len() + signature.params.len() > MOST_ARGUMENTS
    {
        return;
    }
    let find = |function: &Function, inst: &Inst| {
        let (op, divisor) = division(inst).filter(|&(_, divisor)| function.constant(divisor).is_none())?;
        Some((op, position(function, divisor, &mut globals.plan.divisors)?))
    };
    replace_each(function, find, |rewriter, inst, (op, position)| {
        by_reciprocal(op, rewriter.operands(inst), position)
    });
}

/// The operation and the divisor of an integer division.
fn division(inst: &Inst) -> Option<(Op, Value)> {
    let (op @ (Op::Div | Op::Rem), ty, [_, divisor, _]) = inst.as_apply()? else { return None };
    ty.is_integer().then_some((op, divisor))
}

/// Where `divisor` is among those of the plan, if the host can work it out.
fn position(function: &Function, divisor: Value, divisors: &mut Vec<LaunchExpr>) -> Option<u32> {
    let expression = launch_expression(function, divisor)?;
    let position = divisors.iter().position(|known| *known == expression).or_else(|| {
        (divisors.len() < MOST_DIVISORS).then(|| divisors.push(expression)).map(|()| divisors.len() - 1)
    });
    position.map(|position| position as u32)
}

/// A value as the host can work it out, if it can.
pub(super) fn launch_expression(function: &Function, value: Value) -> Option<LaunchExpr> {
    let mut expression = LaunchExpr(Few::new());
    push_terms(function, value, DEPTH, &mut expression.0).map(|()| expression)
}

fn push_terms(function: &Function, value: Value, depth: u32, terms: &mut Few<LaunchTerm, 3>) -> Option<()> {
    let inst = &function[value];
    let term = match inst.opcode() {
        _ if inst.ty != Type::U32 => return None,
        Opcode::Argument(ArgumentSource::Param(param)) => LaunchTerm::Param(param as usize),
        Opcode::Argument(ArgumentSource::Length(buffer)) => LaunchTerm::Len(buffer as usize),
        Opcode::Apply(op, _) if depth > 0 && LaunchExpr::OPS.contains(&op) => {
            inst.operands()
                .iter()
                .try_for_each(|&operand| push_terms(function, operand, depth - 1, terms))?;
            LaunchTerm::Apply(op)
        }
        _ => LaunchTerm::Constant(inst.constant()? as u32),
    };
    terms.push(term);
    Some(())
}

/// The reciprocal is short of `2^32 / y` by at most one, so the estimate is the quotient or one less.
fn by_reciprocal<'a>(op: Op, [x, y]: [Term<'a>; 2], position: u32) -> Term<'a> {
    let reciprocal = x.builder.argument(ArgumentSource::Reciprocal(position));
    let estimate = x.binary(Op::MulHi, reciprocal);
    let rest = x - estimate * y;
    // Where the rest is under `y` already, the difference wraps to more than it.
    if op == Op::Rem { rest.min(rest - y) } else { rest.ge(y).select(estimate + 1, estimate) }
}

/// For a `u32` up to `greatest`, if that is so small that the high half of a product is the quotient.
fn by_one_product(op: Op, x: Term<'_>, divisor: i128, greatest: u64) -> Option<Term<'_>> {
    let multiplier = (1 << 32) / divisor + 1;
    let is_exact =
        divisor.count_ones() > 1 && (multiplier * divisor - (1 << 32)) * i128::from(greatest) < 1 << 32;
    let quotient = is_exact.then(|| x.binary(Op::MulHi, multiplier))?;
    Some(if op == Op::Div { quotient } else { x - quotient * divisor })
}

/// For a divisor that is not 0, 1 or -1.
pub(super) fn by_constant(op: Op, x: Term<'_>, divisor: i128) -> Term<'_> {
    let size = divisor.unsigned_abs();
    let quotient = if x.ty.is_signed() {
        let unsigned = quotient(x.unary(Op::Abs).bits(), size, 1 << (x.ty.width() - 1)).bitcast(x.ty);
        if divisor < 0 { x.gt(0) } else { x.lt(0) }.select(-unsigned, unsigned)
    } else if op == Op::Rem && size.is_power_of_two() {
        return x & (divisor - 1);
    } else {
        quotient(x, size, x.ty.mask().into())
    };
    if op == Op::Div { quotient } else { x - quotient * divisor }
}

/// `x / divisor` for an unsigned `x` up to `greatest`, by Granlund and Montgomery's method.
fn quotient(x: Term<'_>, divisor: u128, greatest: u128) -> Term<'_> {
    let (width, shift) = (x.ty.width(), divisor.ilog2());
    if divisor.is_power_of_two() {
        return x >> i128::from(shift);
    }
    let scale = 1u128 << (width + shift);
    let multiplier = scale.div_ceil(divisor);
    if (multiplier * divisor - scale) * greatest < scale {
        return x.binary(Op::MulHi, multiplier as i128) >> i128::from(shift);
    }
    // An exact multiplier needs one more bit, which stands for adding `x` itself.
    let low_bits = (((2 << shift) - divisor) << width) / divisor + 1;
    let high = x.binary(Op::MulHi, low_bits as i128);
    (high + ((x - high) >> 1)) >> i128::from(shift)
}
