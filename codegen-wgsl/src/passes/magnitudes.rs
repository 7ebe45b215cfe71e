//! lavapipe keeps a variable in a float's register, whatever its type. Its compiler then takes a test that all bits
//! but the highest are zero for a float's comparison with zero, which is true of a subnormal there.
//!
//! That test has many spellings, and may be joined from several. So each comparison is tried on a few values, and
//! one that could be part of it gets an `^` with a zero that the driver can't see.

use twinlane_ir::internal::Op;
use twinlane_lower::build::replace_each;
use twinlane_lower::module::{Function, Globals, Inst, Opcode, Value};

use super::{constants, hidden};

/// How many operations back from a comparison to look for the variable.
const DEPTH: usize = 6;

pub(crate) fn run(function: &mut Function, _: &mut Globals<'_>) {
    replace_each(function, find, |rewriter, inst, op| match rewriter.operands(inst) {
        [a, b] if a.as_constant().is_some() => a.binary(op, hidden(b)),
        [a, b] => hidden(a).binary(op, b),
    });
}

#[inline(always)]
fn find(function: &Function, inst: &Inst) -> Option<Op> {
    use Op::*;
    let Opcode::Apply(op @ (Eq | Ne | Lt | Le | Gt | Ge | Min | Max), ty) = inst.opcode() else {
        return None;
    };
    let is_constant = |at| function.constant(inst.operand(at)).is_some();
    let may_be = matches!(op, Eq | Ne) || ty.is_vector() || is_constant(1) || is_constant(0);
    (may_be && ty.is_integer() && tells_negative_zero(function, inst)).then_some(op)
}

/// Whether, for some value that it comes from, it tells the highest bit by itself from all with the two highest.
#[inline(never)]
fn tells_negative_zero(function: &Function, test: &Inst) -> bool {
    let Some(first) = varying(function, test) else { return false };
    let sources = ancestry(function, first).take(DEPTH);
    if !may_single_out_highest(function, test)
        && !sources.clone().any(|it| may_single_out_highest(function, &function[it]))
    {
        return false;
    }
    sources.filter(|&it| function[it].ty.is_integer()).any(|source| {
        let ty = function[source].ty;
        let (highest, both) = (ty.sign_bit(), ty.sign_bit() | ty.sign_bit() >> 1);
        (0..test.ty.lanes()).any(|lane| {
            let at = |bits| Trial { function, source, bits }.result(test, lane, DEPTH);
            let answer = at(both);
            at(highest) != answer
                && [both + 1, both + 2, ty.mask()].into_iter().all(|bits| at(bits) == answer)
        })
    })
}

/// Whether an operation may treat an operand's highest bit unlike the next. It spares most comparisons a trial.
#[inline(always)]
fn may_single_out_highest(function: &Function, inst: &Inst) -> bool {
    use Op::*;
    let Some((op, ty, [a, b, _])) = inst.as_apply() else { return false };
    let constant = function.constant(b).or(function.constant(a));
    match op {
        _ if ty.is_vector() || constant.is_some_and(|bits| bits >= ty.sign_bit() >> 1) => true,
        Shl => constant == Some(1),
        Mul => constant.is_some_and(|factor| factor.trailing_zeros() == 1),
        Add => a == b,
        Rem => constant.is_none(),
        Eq | Ne | And | Or | Xor if constant.is_none() => {
            ancestry(function, a).take(3).any(|left| ancestry(function, b).take(3).any(|right| left == right))
        }
        Sub => constant == Some(0),
        Neg | Rotl | Rotr | ReverseBits | Ctz | Convert(_) => true,
        _ => false,
    }
}

/// A value, the first operand of it that varies, and so on.
fn ancestry(function: &Function, value: Value) -> impl Iterator<Item = Value> + Clone {
    std::iter::successors(Some(value), |&it| varying(function, &function[it]))
}

fn varying(function: &Function, inst: &Inst) -> Option<Value> {
    let is_worked_out = matches!(inst.opcode(), Opcode::Apply(..) | Opcode::Compose | Opcode::Extract(_));
    inst.operands().iter().copied().find(|it| is_worked_out && constants(function, it).is_none())
}

/// Works out integer operations for these bits in each lane of `source`.
struct Trial<'a> {
    function: &'a Function,
    source: Value,
    bits: u64,
}

impl Trial<'_> {
    /// Every other input, which matters only where it cancels.
    const ARBITRARY: u64 = 0x1234_5677;

    fn value(&self, value: Value, lane: usize, depth: usize) -> u64 {
        if value == self.source { self.bits } else { self.result(&self.function[value], lane, depth) }
    }

    fn result(&self, inst: &Inst, lane: usize, depth: usize) -> u64 {
        match (inst.opcode(), depth.checked_sub(1)) {
            (Opcode::Constant(bits), _) => bits.0,
            (Opcode::Compose, _) => self.value(inst.operand(lane), 0, depth),
            (Opcode::Extract(lane), Some(depth)) => self.value(inst.operand(0), lane.into(), depth),
            (Opcode::Apply(op, ty), Some(depth))
                if !(ty.is_float() || inst.ty.is_float() || op.is_group())
                    && ty.lanes() == inst.ty.lanes() =>
            {
                let operand = |at| inst.operands().get(at).map_or(0, |&it| self.value(it, lane, depth));
                let op = if let Op::Convert(to) = op { Op::Convert(to.lane()) } else { op };
                op.evaluate(ty.lane(), std::array::from_fn(operand))
            }
            _ => Self::ARBITRARY & inst.ty.mask(),
        }
    }
}
