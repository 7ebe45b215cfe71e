//! Builds operations out of simpler ones, so that all targets share one definition.
//!
//! Some recipes are always used. Others give way where the target has the operation itself. What a recipe
//! writes is expanded in turn. The vector operations that are left by now are the target's own.

mod float;
mod integer;
mod recipe;
mod subgroup;

use twinlane_ir::internal::{Op, Type};

use self::recipe::{Has, Of, Recipe};
pub(super) use self::recipe::{join, split};
pub(super) use self::subgroup::LARGEST_SUBGROUP;
use crate::build::replace_each;
use crate::module::{Function, Globals, Inst, Opcode};
use crate::options::FloatMode;
use crate::target::Target;

pub(crate) fn run(function: &mut Function, globals: &mut Globals<'_>, target: &dyn Target) {
    let (floats, subgroup_size) = (globals.floats, globals.machine.subgroup_size);
    let find = |function: &Function, inst: &Inst| match inst.opcode() {
        Opcode::Apply(op, ty) if !is_common(op, ty) && !ty.is_vector() => {
            Some((op, recipe_for(function, inst, floats, target)?))
        }
        _ => None,
    };
    while replace_each(function, find, |rewriter, inst, (op, recipe)| {
        let [x, y, z] = rewriter.operands(inst);
        recipe(Of { op, x, y, z, subgroup_size })
    }) {}
}

/// It is apart, so that the search for such an operation stays a short loop.
#[inline(never)]
fn recipe_for(function: &Function, inst: &Inst, floats: FloatMode, target: &dyn Target) -> Option<Recipe> {
    let (op, ty, _) = inst.as_apply()?;
    let has = &|op| target.has(op, ty, floats);
    float::approximation(function, inst, floats, has).or_else(|| recipe(op, ty, has))
}

/// The commonest operations, which no target lacks, so that they need not be looked for below.
#[inline(always)]
pub(super) fn is_common(op: Op, ty: Type) -> bool {
    use Op::*;
    ty != Type::F16
        && matches!(op, Add | Sub | Mul | Shl | Shr | And | Or | Xor | Eq | Ne | Lt | Le | Gt | Ge)
}

fn recipe(op: Op, ty: Type, has: Has<'_>) -> Option<Recipe> {
    Some(match op {
        Op::Select => return None,
        Op::Convert(Type::BOOL) => |Of { x, .. }| x.ne(0),
        Op::Convert(_) if ty == Type::BOOL => |Of { op, x, .. }| {
            let zero = x.builder.constant(op.result(x.ty), 0);
            x.select(zero.like(1), zero)
        },
        // naga extends by the sign of the result's type, so width and sign never change at once.
        Op::Convert(to) if ty.is_integer() && to.is_integer() && ty.is_signed() != to.is_signed() => {
            |Of { op, x, .. }| {
                let to = op.result(x.ty);
                x.convert(if x.ty.is_signed() { to.signed() } else { to.unsigned() }).bitcast(to)
            }
        }
        Op::Clamp => |Of { x, y, z, .. }| x.max(y).min(z),
        _ if op.is_subgroup() => return subgroup::recipe(op, ty, has),
        _ if ty.is_float() => return float::recipe(op, ty, has),
        _ => return integer::recipe(op, ty, has),
    })
}
