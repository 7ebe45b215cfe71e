//! Floats that are made from their bits, by a function.
//!
//! WGSL has no literal for infinity or NaN, and a compiler may lose a subnormal or the sign of a zero.
//! The shortest digits of the greatest float are above it, which Tint refuses.

use twinlane_ir::internal::Effects;
use twinlane_lower::build::replace_each;
use twinlane_lower::module::{Function, Globals, Inst, Opcode};

use super::library_calls::{declare, has_floats};
use crate::dialect::Dialect;
use crate::library::name_of;
use crate::print::is_plain_float;

pub(crate) fn run(function: &mut Function, globals: &mut Globals<'_>, dialect: Dialect) {
    if !has_floats(globals) {
        return;
    }
    let find = |_: &Function, inst: &Inst| {
        inst.constant().filter(|&bits| inst.ty.is_float() && !is_plain_float(inst.ty, bits))
    };
    replace_each(function, find, |rewriter, &Inst { ty, .. }, bits| {
        let callee = declare(globals, name_of(ty, "from_bits", dialect), &[ty.unsigned()], ty);
        let bits = rewriter.builder.constant(ty.unsigned(), bits);
        rewriter.builder.define(Opcode::Call(Effects::empty(), callee), ty, &[bits.value])
    });
}
