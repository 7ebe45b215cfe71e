//! Local memory starts with anything in it, so a private array is zeroed by stores where it is declared.

use twinlane_ir::internal::{Space, Type};
use twinlane_lower::build::replace_each;
use twinlane_lower::module::{Function, Globals, Inst, Opcode};

/// Longer arrays are zeroed by a loop. Shorter ones may then live in registers.
const UNROLLED: u32 = 32;

pub(crate) fn run(function: &mut Function, globals: &mut Globals<'_>) {
    if !globals.has_space(Space::Private) {
        return;
    }
    let find =
        |_: &Function, inst: &Inst| if let Opcode::Clear(array) = inst.opcode() { Some(array) } else { None };
    replace_each(function, find, |rewriter, _, id| {
        let (builder, array) = (rewriter.builder, &globals.arrays[id]);
        let (count, zero) = (array.count.unwrap_or(0), builder.constant(array.element.value_type(), 0));
        if count <= UNROLLED {
            (0..count).for_each(|index| builder.store(id, builder.u32(index), zero, None));
            return zero;
        }
        builder.store(id, builder.open_for([builder.u32(0), builder.u32(count)], 1, false), zero, None);
        builder.define(Opcode::End, Type::BOOL, &[])
    });
}
