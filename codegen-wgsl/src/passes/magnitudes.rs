//! lavapipe keeps a variable in a float's register. Its compiler then takes `bits & 0x7fffffff == 0` for a float's
//! comparison with zero, which is true of a subnormal there. It does not know a magnitude as the lesser of two signs.

use twinlane_ir::internal::{Op, Type};
use twinlane_lower::FloatMode;
use twinlane_lower::build::replace_each;
use twinlane_lower::module::{Function, Globals, Inst};

pub(crate) fn run(function: &mut Function, globals: &mut Globals<'_>) {
    if !globals.has_floats() || globals.floats_in(function) != FloatMode::Exact {
        return;
    }
    // The operation, and the bits that lose their sign in it.
    let find = |function: &Function, inst: &Inst| {
        let (op, ty @ (Type::U32 | Type::U64), [a, b, _]) = inst.as_apply()? else { return None };
        let is = |value, bits| function.constant(value) == Some(bits);
        match op {
            Op::And if is(b, ty.sign_bit() - 1) => Some((op, a)),
            Op::And if is(a, ty.sign_bit() - 1) => Some((op, b)),
            Op::Eq | Op::Ne if is(b, 0) => match function[a].as_apply()? {
                (Op::Shl, _, [bits, count, _]) if is(count, 1) => Some((op, bits)),
                _ => None,
            },
            _ => None,
        }
    };
    replace_each(function, find, |rewriter, _, (op, bits)| {
        let bits = rewriter.term(bits);
        let size = bits.min(bits ^ i128::from(bits.ty.sign_bit()));
        if op == Op::And { size } else { size.binary(op, 0) }
    });
}
