//! lavapipe keeps a variable in a float's register, whatever its type. Its compiler then takes a test that all bits
//! but the highest are zero for a float's comparison with zero, which is true of a subnormal there. Such a test
//! has many spellings, and each gets an `^` with a zero that the driver can't see.

use twinlane_ir::internal::{Op, Type};
use twinlane_lower::ArgumentSource;
use twinlane_lower::build::{Term, replace_each};
use twinlane_lower::module::{Function, Globals, Inst, Opcode, Value};

pub(crate) fn run(function: &mut Function, _: &mut Globals<'_>) {
    replace_each(function, find, |rewriter, inst, op| {
        let [a, b] = rewriter.operands(inst);
        if matches!(op, Op::And | Op::Rem) { hidden(a.binary(op, b)) } else { hidden(a).binary(op, b) }
    });
}

fn hidden(value: Term<'_>) -> Term<'_> {
    let (builder, lane) = (value.builder, value.ty.lane());
    let zero = builder.argument(ArgumentSource::Zero).convert(lane.unsigned()).bitcast(lane);
    value ^ builder.compose(value.ty.lanes(), |_| zero)
}

#[inline(always)]
fn find(function: &Function, inst: &Inst) -> Option<Op> {
    use Op::*;
    let Opcode::Apply(op @ (And | Rem | Eq | Ne | Lt | Le | Gt | Ge), ty) = inst.opcode() else {
        return None;
    };
    let (a, b) = (inst.operand(0), inst.operand(1));
    let is_found = |a, b| match op {
        And => is(function, b, |bits| bits == ty.sign_bit() - 1),
        Rem => is(function, b, |bits| bits == ty.sign_bit()),
        Eq | Ne if is(function, b, |bits| bits == ty.sign_bit()) || changes_only_sign(function, a, b, ty) => {
            true
        }
        _ => is(function, b, |bits| bits <= 1) && drops_highest_bit(function, a, ty),
    };
    (ty.is_integer() && (is_found(a, b) || is_found(b, a))).then_some(op)
}

/// Whether a value is such a constant, or has one in some lane.
#[inline(always)]
fn is(function: &Function, value: Value, is_such: impl Fn(u64) -> bool) -> bool {
    match function[value].opcode() {
        Opcode::Constant(bits) => is_such(bits.0),
        Opcode::Compose => {
            function[value].operands().iter().filter_map(|&it| function.constant(it)).any(is_such)
        }
        _ => false,
    }
}

/// Whether `changed` is `-value`, or its sign alone. They are equal just where the other bits are zero.
fn changes_only_sign(function: &Function, changed: Value, value: Value, ty: Type) -> bool {
    let Some((op, _, [a, b, _])) = function[changed].as_apply() else { return false };
    let is_with =
        |bits| [(a, b), (b, a)].iter().any(|&(a, b)| a == value && is(function, b, |it| it == bits));
    (op == Op::Neg && a == value)
        || (op == Op::Sub && is_with(0))
        || (op == Op::And && is_with(ty.sign_bit()))
}

/// Whether a value depends on the second highest bit of its operand, and not on the highest.
fn drops_highest_bit(function: &Function, value: Value, ty: Type) -> bool {
    let Some((op, _, [a, b, _])) = function[value].as_apply() else { return false };
    let is_with = |is_such: &dyn Fn(u64) -> bool| is(function, a, is_such) || is(function, b, is_such);
    match op {
        Op::And => is_with(&|mask| mask >> (ty.width() - 2) == 1 && mask != ty.sign_bit() - 1),
        Op::Shl => is(function, b, |count| count == 1),
        Op::Mul => is_with(&|factor| factor.trailing_zeros() == 1),
        Op::Add => a == b,
        _ => false,
    }
}
