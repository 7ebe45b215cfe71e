//! Prints a legalised module.

mod control;
mod entry;
mod frame;
mod indirect;
mod line_info;
mod memory;
mod names;
mod operation;
mod register;
mod text;
mod uses;

use twinlane_ir::internal::Op;
use twinlane_lower::module::{Function, Module, Opcode};
use twinlane_lower::{FIRST_LINE, Language};

use crate::arch::Arch;

pub(crate) fn module(
    Module { functions, globals }: &mut Module<'_>,
    arch: Arch,
    is_indirect: bool,
) -> (String, Language) {
    names::name_entry_points(&mut globals.plan);
    // `tanh.approx` came with PTX 7.0, later than `sm_75`, which has it.
    let has_tanh = |function: &Function| function.any(|opcode| matches!(opcode, Opcode::Apply(Op::Tanh, _)));
    let version = arch.ptx_version(globals.options.fast_math && functions.iter().any(has_tanh));

    let mut text = String::with_capacity(1000);
    text.extend([FIRST_LINE, ".version ", version, "\n.target ", arch.name(), "\n.address_size 64\n"]);
    line_info::declare_files(globals, &mut text);
    let names = names::Names::new(globals);
    for (number, (function, entry)) in functions.iter().zip(&globals.plan.entry_points).enumerate() {
        frame::print(
            entry::Entry::new(globals, function, &names, is_indirect),
            entry,
            number == 0,
            &mut text,
        );
    }
    (text, Language::Ptx { arch: arch.name(), version })
}
