//! Operations that become calls of our library.

use twinlane_ir::internal::{Op, Type};
use twinlane_lower::module::{Callee, CalleeId, Function, Globals, Opcode};

use crate::dialect::Dialect;
use crate::library::name_of;

/// Drivers saturate short of the true limits, and make what they like of NaN.
pub(crate) fn saturating_conversions(function: &mut Function, globals: &mut Globals<'_>, dialect: Dialect) {
    if has_floats(globals) {
        call_library(
            function,
            globals,
            dialect,
            |op, ty| matches!(op, Op::Convert(to) if ty.is_float() && to.is_integer()),
        );
    }
}

/// Drivers assume that there is no NaN, and lavapipe rounds ordinary `f64`s wrongly. The library looks at the bits.
pub(crate) fn exact_floats(function: &mut Function, globals: &mut Globals<'_>, dialect: Dialect) {
    use Op::*;
    let is_exact = !globals.options.fast_math;
    if has_floats(globals) {
        call_library(function, globals, dialect, |op, ty| match op {
            Round | Trunc if ty == Type::F64 => true,
            Eq | Ne | Lt | Le | Gt | Ge | Min | Max | Round => ty.is_float() && is_exact,
            _ => false,
        });
    }
}

/// What WGSL has no function for, and arithmetic on 64-bit integers where those are pairs of words.
pub(crate) fn missing_operations(function: &mut Function, globals: &mut Globals<'_>, dialect: Dialect) {
    call_library(function, globals, dialect, |op, ty| match op {
        Op::MulHi | Op::IsNan | Op::IsInf | Op::IsFinite | Op::SubgroupBallot => true,
        Op::Select | Op::Not | Op::And | Op::Or | Op::Xor | Op::Bitcast(_) => false,
        Op::Convert(to) => dialect.is_pair(ty) || dialect.is_pair(to),
        _ => dialect.is_pair(ty),
    });
}

pub(super) fn has_floats(globals: &Globals<'_>) -> bool {
    Type::SCALARS.into_iter().any(|ty| ty.is_float() && globals.program.types.contains(ty))
}

/// The callee of this name, which is declared if it is new.
pub(super) fn declare(
    globals: &mut Globals<'_>,
    name: &'static str,
    parameters: &[Type],
    result: Type,
) -> CalleeId {
    let known =
        globals.callees.position(|it| (it.name, &it.parameters[..], it.result) == (name, parameters, result));
    known.unwrap_or_else(|| globals.callees.push(Callee { name, parameters: parameters.to_vec(), result }))
}

#[inline(always)]
fn call_library(
    function: &mut Function,
    globals: &mut Globals<'_>,
    dialect: Dialect,
    is_called: impl Fn(Op, Type) -> bool,
) {
    let mut calls: Vec<(Opcode, Opcode)> = Vec::new();
    for inst in function.insts_mut() {
        let opcode @ Opcode::Apply(op, ty) = inst.opcode() else { continue };
        if !is_called(op, ty) {
            continue;
        }
        let position = calls.iter().position(|(known, _)| *known == opcode).unwrap_or_else(|| {
            let parameters: Vec<Type> = op.info().operands.iter().map(|slot| slot.resolve(ty)).collect();
            let callee = declare(globals, library_name(op, ty, dialect), &parameters, inst.ty);
            calls.push((opcode, Opcode::Call(inst.effects(), callee)));
            calls.len() - 1
        });
        inst.set_opcode(calls[position].1);
    }
}

fn library_name(op: Op, ty: Type, dialect: Dialect) -> &'static str {
    let operation = match op {
        Op::Convert(to) if ty.is_integer() && !dialect.is_pair(ty) => {
            return name_of(to, &["from_", ty.name()].concat(), dialect);
        }
        Op::Convert(to) => return name_of(ty, &["to_", to.name()].concat(), dialect),
        Op::SubgroupBallot => "ballot",
        Op::Neg => "neg",
        Op::Add => "add",
        Op::Sub => "sub",
        Op::Mul => "mul",
        Op::Div => "div",
        Op::Rem => "rem",
        Op::Shl => "shl",
        Op::Shr => "shr",
        Op::Eq => "eq",
        Op::Ne => "ne",
        Op::Lt => "lt",
        Op::Le => "le",
        Op::Gt => "gt",
        Op::Ge => "ge",
        // The rest are functions in the language, and have the same name.
        _ => op.info().name,
    };
    name_of(ty, operation, dialect)
}
