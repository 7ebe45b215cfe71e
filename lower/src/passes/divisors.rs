//! Divides by multiplying, where the divisor is a constant or is known to the host.
//!
//! A GPU has no integer division: it takes about twenty instructions, even by a constant.

use twinlane_ir::internal::{LaunchExpr, LaunchTerm, Op, Type};

use super::Context;
use super::rewriter::rewrite;
use crate::builder::Term;
use crate::plan::ArgumentSource;
use crate::ssa::{Inst, Kernel, Value};

const MOST_DIVISORS: usize = 16;
/// How many operations deep a divisor may be.
const DEPTH: u32 = 3;
/// With more arguments than this, the added ones could pass a target's limit on their size.
const MOST_ARGUMENTS: usize = 256;

pub(super) fn run_on_constants(kernel: &mut Kernel, context: &Context<'_>) -> bool {
    replace(kernel, context, |kernel, divisor| {
        let number = kernel[divisor].ty.to_i128(kernel.constant(divisor)?);
        (number.unsigned_abs() > 1).then_some(Divisor::Constant(number))
    })
}

/// `divisors` gets those whose reciprocal the host is to pass.
pub(super) fn run_on_arguments(
    kernel: &mut Kernel,
    context: &Context<'_>,
    divisors: &mut Vec<LaunchExpr>,
) -> bool {
    context.signature.buffers.len() + context.signature.params.len() <= MOST_ARGUMENTS
        && replace(kernel, context, |kernel, divisor| match kernel.constant(divisor) {
            Some(_) => None,
            None => position(kernel, divisor, divisors).map(Divisor::OfHost),
        })
}

#[derive(Clone, Copy)]
enum Divisor {
    Constant(i128),
    /// A position in the plan.
    OfHost(u32),
}

fn replace(
    kernel: &mut Kernel,
    context: &Context<'_>,
    mut classify: impl FnMut(&Kernel, Value) -> Option<Divisor>,
) -> bool {
    let mut divisions = Vec::new();
    for (value, item) in kernel.iter() {
        if let Inst::Apply { op: op @ (Op::Div | Op::Rem), ty, operands: [x, y, _] } = item.inst
            && ty.is_integer()
        {
            divisions.extend(classify(kernel, y).map(|divisor| (value, op, [x, y], divisor)));
        }
    }
    if divisions.is_empty() {
        return false;
    }
    rewrite(kernel, context.target, |mut rewriter| {
        let mut next = 0;
        for (value, op, operands, divisor) in divisions {
            rewriter.copy_all(std::mem::replace(&mut next, value.0 + 1)..value.0);
            rewriter.stand_for(value);
            let [x, y] = operands.map(|operand| rewriter.term(operand));
            let result = match divisor {
                Divisor::Constant(number) => by_constant(op, x, number),
                Divisor::OfHost(position) => by_reciprocal(op, x, y, position),
            };
            rewriter.replace(value, result);
        }
        rewriter.copy_all(next..rewriter.old.items.len() as u32);
    });
    true
}

/// Where `divisor` is among those of the plan, if the host can work it out.
fn position(kernel: &Kernel, divisor: Value, divisors: &mut Vec<LaunchExpr>) -> Option<u32> {
    let mut expression = LaunchExpr(Vec::new());
    push_terms(kernel, divisor, DEPTH, &mut expression.0)?;
    let position = divisors.iter().position(|known| *known == expression).or_else(|| {
        (divisors.len() < MOST_DIVISORS).then(|| divisors.push(expression)).map(|()| divisors.len() - 1)
    });
    position.map(|position| position as u32)
}

fn push_terms(kernel: &Kernel, value: Value, depth: u32, terms: &mut Vec<LaunchTerm>) -> Option<()> {
    let term = match kernel[value].inst {
        _ if kernel[value].ty != Type::U32 => return None,
        Inst::Constant(bits) => LaunchTerm::Constant(bits as u32),
        Inst::Argument(ArgumentSource::Param(param)) => LaunchTerm::Param(param as usize),
        Inst::Argument(ArgumentSource::Length(buffer)) => LaunchTerm::Len(buffer as usize),
        Inst::Apply { op, operands: [a, b, _], .. } if depth > 0 && LaunchExpr::OPS.contains(&op) => {
            push_terms(kernel, a, depth - 1, terms)?;
            push_terms(kernel, b, depth - 1, terms)?;
            LaunchTerm::Apply(op)
        }
        _ => return None,
    };
    terms.push(term);
    Some(())
}

/// The reciprocal is short of `2^32 / y` by at most one, so the estimate is the quotient or one less.
fn by_reciprocal<'a>(op: Op, x: Term<'a>, y: Term<'a>, position: u32) -> Term<'a> {
    let reciprocal = x.builder.define(Inst::Argument(ArgumentSource::Reciprocal(position)), Type::U32);
    let estimate = x.binary(Op::MulHi, reciprocal);
    let rest = x - estimate * y;
    // Where the rest is under `y` already, the difference wraps to more than it.
    if op == Op::Rem { rest.min(rest - y) } else { rest.ge(y).select(estimate + 1, estimate) }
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
