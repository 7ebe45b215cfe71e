//! Prints legalised modules.

mod atomic;
mod bf16;
mod bits;
mod control;
mod float;
mod frame;
mod indirect;
mod line_info;
mod matrix;
mod memory;
mod names;
mod operation;
mod register;
mod routine;
mod subgroup;
mod tables;
mod text;
mod uses;
mod vector;
mod writer;

pub(crate) use subgroup::WARP_SIZE;
use twinlane_ir::internal::Op;
use twinlane_lower::module::{Function, Module, Opcode};
use twinlane_lower::{FIRST_LINE, FloatMode, Language};
pub(crate) use vector::takes_vectors;

use self::names::{DYNAMIC_SHARED, Names};
use self::tables::Tables;
use self::writer::Writer;
use crate::arch::Arch;

pub(crate) fn text(modules: &mut [Module<'_>], arch: Arch, is_indirect: bool) -> (String, Language) {
    names::name_entry_points(modules);
    // `sm_75` has `tanh.approx` and `ldmatrix`, but the first version of PTX for it does not.
    let has_tanh = |function: &Function| function.any(|opcode| matches!(opcode, Opcode::Apply(Op::Tanh, _)));
    let has_matrix = |function: &Function| function.any(|opcode| matches!(opcode, Opcode::Matrix(_)));
    let version = arch.ptx_version(modules.iter().any(|Module { functions, globals }| {
        (globals.floats == FloatMode::Fast && functions.iter().any(has_tanh))
            || (globals.program.uses_tiles && functions.iter().any(has_matrix))
    }));

    let mut text = String::with_capacity(1000);
    text.extend([FIRST_LINE, ".version ", version, "\n.target ", arch.name(), "\n.address_size 64\n"]);
    if modules.iter().flat_map(|it| &it.globals.plan.entry_points).any(|it| it.dynamic_shared_bytes > 0) {
        text.extend(["\n.extern .shared .align 16 .b8 ", DYNAMIC_SHARED, "[];\n"]);
    }
    let (mut tables, mut files, mut routines, mut is_first) = (Tables::default(), 0, 0, true);
    for module in modules.iter() {
        let (globals, first_file) = (&module.globals, files);
        files += line_info::declare_files(globals, first_file, &mut text);
        let names = Names::new(globals, tables.declare(module, &mut text), routines);
        routines += globals.routines.len() as u32;
        let entries = module.entries().iter().zip(globals.plan.entry_points.iter().map(Some));
        for (function, entry_point) in module.routines().iter().map(|it| (it, None)).chain(entries) {
            let writer = Writer::new(globals, function, entry_point, &names, arch, is_indirect);
            frame::print(writer, first_file, std::mem::take(&mut is_first), &mut text);
        }
    }
    (text, Language::Ptx { arch: arch.name(), version })
}
