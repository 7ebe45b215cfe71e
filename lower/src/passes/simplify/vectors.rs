//! Vectors. Only their lanes have ranges, so a vector is taken apart wherever it was seen being made.

use twinlane_ir::internal::{Op, Type};

use super::interval::Interval;
use super::values::Values;
use crate::module::{Function, Inst, Opcode, Value};

/// The value of a `Compose`, an `Extract`, or an operation that takes or gives a vector.
pub(super) fn simplified(values: &mut Values, inst: &Inst) -> Value {
    let (function, first) = (&values.out, &values.out[inst.operand(0)]);
    let known = match (inst.opcode(), first.opcode()) {
        (Opcode::Extract(lane), Opcode::Compose) => Some(first.operand(lane.into())),
        (Opcode::Compose, Opcode::Extract(0)) => {
            let whole = first.operand(0);
            let is_own_lane = |(lane, &part): (u8, &Value)| {
                function[part].opcode() == Opcode::Extract(lane) && function[part].operand(0) == whole
            };
            (function[whole].ty == inst.ty && (0..).zip(inst.operands()).all(is_own_lane)).then_some(whole)
        }
        (Opcode::Apply(Op::Bitcast(to), _), Opcode::Apply(Op::Bitcast(_), from)) if from == to => {
            Some(first.operand(0))
        }
        (Opcode::Apply(op, ty), _)
            if ty.lanes() == inst.ty.lanes()
                && inst.operands().iter().all(|&it| is_constant(function, it)) =>
        {
            Some(compose(values, inst.ty, |values, at| {
                let parts = std::array::from_fn(|operand| {
                    inst.operands().get(operand).map_or(Value::default(), |&vector| lane(values, vector, at))
                });
                values.rare_operation(on_lane(op), ty.lane(), parts)
            }))
        }
        _ => None,
    };
    known.unwrap_or_else(|| values.any_pure(inst, Interval::whole(inst.ty)))
}

fn is_constant(function: &Function, vector: Value) -> bool {
    let inst = &function[vector];
    inst.opcode() == Opcode::Compose && inst.operands().iter().all(|&lane| function.constant(lane).is_some())
}

fn on_lane(op: Op) -> Op {
    match op {
        Op::Convert(to) => Op::Convert(to.lane()),
        Op::Bitcast(to) => Op::Bitcast(to.lane()),
        _ => op,
    }
}

/// A value of any type, from its lanes.
pub(super) fn compose(
    values: &mut Values,
    ty: Type,
    mut lane: impl FnMut(&mut Values, usize) -> Value,
) -> Value {
    if ty.lanes() == 1 {
        return lane(values, 0);
    }
    let lanes: Vec<Value> = (0..ty.lanes()).map(|at| lane(values, at)).collect();
    simplified(values, &Inst::new(Opcode::Compose, ty, &lanes))
}

/// A lane of a value of any type.
pub(super) fn lane(values: &mut Values, value: Value, at: usize) -> Value {
    match values.out[value].ty {
        ty if ty.lanes() == 1 => value,
        ty => simplified(values, &Inst::new(Opcode::Extract(at as u8), ty.lane(), &[value])),
    }
}

/// What an access gives: `content` where its guard holds, and zero elsewhere. It goes lane by lane, since
/// the operations on vectors that a target lacks have been split already.
pub(super) fn or_zero(values: &mut Values, guard: Option<Value>, content: Value) -> Value {
    let (Some(guard), ty) = (guard, values.out[content].ty) else { return content };
    compose(values, ty, |values, at| {
        let (part, zero) = (lane(values, content, at), values.constant(ty.lane(), 0));
        values.rare_operation(Op::Select, ty.lane(), [guard, part, zero])
    })
}
