//! Operations that become calls of our library.

use twinlane_ir::internal::{Effects, Op, Type};
use twinlane_lower::build::{Builder, Term, replace_each};
use twinlane_lower::module::{Callee, CalleeId, Function, Globals, Inst, Opcode};
use twinlane_lower::{ArgumentSource, FloatMode};

use crate::dialect::Dialect;
use crate::library::{self, Item};

/// WGSL lets a device round either way, flush, fuse, reorder, and assume that there is no infinity or NaN. So exact
/// code leaves it no float operation. Native code leaves it those that it has, but for a few that drivers get wrong.
pub(crate) fn exact_floats(function: &mut Function, globals: &mut Globals<'_>, dialect: Dialect) {
    if !globals.has_floats() {
        return;
    }
    let is_exact = globals.floats_in(function) == FloatMode::Exact;
    let find = |_: &Function, inst: &Inst| {
        let (op, ty, _) = inst.as_apply().filter(|(_, ty, _)| ty.is_float() || inst.ty.is_float())?;
        let is_called = match op {
            Op::Select => false,
            Op::Bitcast(to) => is_exact && to.lanes() != ty.lanes(),
            _ if is_exact => true,
            Op::IsNan | Op::IsInf | Op::IsFinite | Op::Copysign => true,
            // Drivers saturate short of the true limits, and lavapipe rounds ordinary `f64`s wrongly.
            Op::Convert(to) => to.is_integer() || dialect.is_pair(ty),
            _ => matches!(op, Op::Round | Op::Trunc) && ty == Type::F64,
        };
        is_called.then_some((op, ty))
    };
    let mut known: Vec<((Op, Type), &Item)> = Vec::new();
    replace_each(function, find, |rewriter, inst, key @ (op, ty)| {
        let position = known.iter().position(|(it, _)| *it == key).unwrap_or_else(|| {
            known.push((key, float_function(op, ty, is_exact, dialect)));
            known.len() - 1
        });
        let operands = &rewriter.operands::<3>(inst)[..op.arity()];
        call(rewriter.builder, globals, known[position].1, operands, inst.ty)
    });
}

fn float_function(op: Op, ty: Type, is_exact: bool, dialect: Dialect) -> &'static Item {
    // These must not make native code need a probe.
    let soft = if is_exact { "" } else { "soft_" };
    let (owner, operation) = match op {
        Op::Bitcast(to) => (Type::F16, ["", if to.is_float() { "pair" } else { "word" }, ""]),
        Op::Convert(to) if ty.is_integer() => (to, [soft, "from_", ty.name()]),
        Op::Convert(to) => (ty, [soft, "to_", to.name()]),
        Op::Round | Op::Trunc => (ty, [soft, operation_name(op), ""]),
        _ => (ty, ["", operation_name(op), ""]),
    };
    library::function(owner, &operation.concat(), dialect)
}

/// A call of a function of the library. It is given the uniform zero too, if it takes that.
pub(super) fn call<'a>(
    builder: &'a Builder,
    globals: &mut Globals<'_>,
    function: &'static Item,
    operands: &[Term<'a>],
    result: Type,
) -> Term<'a> {
    let zero = function.takes_zero.then(|| builder.argument(ArgumentSource::Zero));
    let (mut types, mut values) = ([result; 4], [Default::default(); 4]);
    for (at, term) in operands.iter().chain(&zero).enumerate() {
        (types[at], values[at]) = (term.ty, term.value);
    }
    let count = operands.len() + usize::from(function.takes_zero);
    let callee = declare(globals, &function.name, &types[..count], result);
    builder.define(Opcode::Call(Effects::empty(), callee), result, &values[..count])
}

/// What WGSL has no function for, and arithmetic on 64-bit integers where those are pairs of words.
pub(crate) fn missing_operations(function: &mut Function, globals: &mut Globals<'_>, dialect: Dialect) {
    let mut calls: Vec<(Opcode, Opcode)> = Vec::new();
    for inst in function.insts_mut() {
        let opcode @ Opcode::Apply(op, ty) = inst.opcode() else { continue };
        let is_called = match op {
            Op::MulHi | Op::SubgroupBallot => true,
            Op::Select | Op::Not | Op::And | Op::Or | Op::Xor | Op::Bitcast(_) => false,
            Op::Convert(to) => dialect.is_pair(ty) || dialect.is_pair(to),
            _ => dialect.is_pair(ty),
        };
        if !is_called {
            continue;
        }
        let position = calls.iter().position(|(known, _)| *known == opcode).unwrap_or_else(|| {
            let parameters: Vec<Type> = op.info().operands.iter().map(|slot| slot.resolve(ty)).collect();
            let callee = declare(globals, &integer_function(op, ty, dialect).name, &parameters, inst.ty);
            calls.push((opcode, Opcode::Call(inst.effects(), callee)));
            calls.len() - 1
        });
        inst.set_opcode(calls[position].1);
    }
}

fn integer_function(op: Op, ty: Type, dialect: Dialect) -> &'static Item {
    match op {
        Op::Convert(to) if dialect.is_pair(ty) => {
            library::function(ty, &["to_", to.name()].concat(), dialect)
        }
        Op::Convert(to) => library::function(to, &["from_", ty.name()].concat(), dialect),
        _ => library::function(ty, operation_name(op), dialect),
    }
}

/// The callee of this name, which is declared if it is new.
fn declare(globals: &mut Globals<'_>, name: &'static str, parameters: &[Type], result: Type) -> CalleeId {
    let known =
        globals.callees.position(|it| (it.name, &it.parameters[..], it.result) == (name, parameters, result));
    known.unwrap_or_else(|| globals.callees.push(Callee { name, parameters: parameters.to_vec(), result }))
}

pub(super) fn operation_name(op: Op) -> &'static str {
    match op {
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
    }
}
