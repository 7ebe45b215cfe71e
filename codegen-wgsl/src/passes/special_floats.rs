//! Floats that are made from their bits, by a function.
//!
//! WGSL has no literal for infinity or NaN, and a compiler may lose a subnormal or the sign of a zero.
//! The shortest digits of the greatest float are above it, which Tint refuses.

use twinlane_ir::internal::{Effects, Type};
use twinlane_lower::build::replace_each;
use twinlane_lower::module::{Function, Globals, Inst, Opcode};

use super::library_calls::{declare, has_floats};
use crate::dialect::Dialect;
use crate::library::name_of;

pub(crate) fn run(function: &mut Function, globals: &mut Globals<'_>, dialect: Dialect) {
    if !has_floats(globals) {
        return;
    }
    let find = |_: &Function, inst: &Inst| {
        inst.constant().filter(|&bits| inst.ty.is_float() && !is_plain(inst.ty, bits))
    };
    replace_each(function, find, |rewriter, &Inst { ty, .. }, bits| {
        let callee = declare(globals, name_of(ty, "from_bits", dialect), &[ty.unsigned()], ty);
        let bits = rewriter.builder.constant(ty.unsigned(), bits);
        rewriter.builder.define(Opcode::Call(Effects::empty(), callee), ty, &[bits.value])
    });
}

fn is_plain(ty: Type, bits: u64) -> bool {
    let format = ty.float_format();
    bits == 0 || (1 << format.fraction_bits..format.infinity() - 1).contains(&(bits & !ty.sign_bit()))
}
