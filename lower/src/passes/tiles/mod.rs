//! Turns tiles into ordinary instructions.
//!
//! Each invocation holds a *fragment* of a tile, and a *layout* says which elements those are. `classes` gives
//! one layout to the tiles that meet element by element, and where two layouts still differ, `exchange` moves
//! the tile through shared memory. So a poor choice costs time, and never changes a result.
//!
//! A product goes to PTX's matrix units (`units`), to WGSL's cooperative matrices (`cooperative`), or to plain
//! code (`product`).

mod access;
mod barriers;
mod classes;
mod cooperative;
mod exchange;
mod fragment;
mod layout;
mod lowering;
mod product;
mod reduce;
mod spot;
mod units;
mod uses;

use twinlane_ir::internal::{ArrayId, Type};

use self::lowering::Lowering;
use crate::build::rewrite;
use crate::error::CompileError;
use crate::module::{Function, Globals, Inst, Module, Opcode, Value};
use crate::target::Target;

/// Straight code takes a few instructions for each of these, so this keeps it near the limit on other programs.
const MOST_ELEMENTS: u64 = 1 << 20;

/// Refuses a module whose tiles would be written out to too much code.
pub(crate) fn check_size(module: &Module<'_>, target: &dyn Target) -> Result<(), CompileError> {
    let invocations: u32 = module.globals.workgroup_size().iter().product();
    let share = |ty: Type| u64::from((ty.rows() * ty.columns()).div_ceil(invocations));
    let elements = |function: &Function, inst: &Inst| match inst.opcode() {
        Opcode::Mma => share(inst.ty) * u64::from(function[inst.operand(0)].ty.columns().div_ceil(4)),
        _ => u64::from(inst.ty.is_tile()) * share(inst.ty),
    };
    let written_out = module.functions.iter().filter(|_| target.tile_style().is_straight);
    let all: u64 = written_out.flat_map(|it| it.insts().iter().map(|inst| elements(it, inst))).sum();
    CompileError::check_limit(
        "elements that one invocation has in all operations on tiles",
        all,
        MOST_ELEMENTS,
    )
}

pub(crate) fn run(function: &mut Function, globals: &mut Globals<'_>, target: &dyn Target) {
    if !function.insts().iter().any(|inst| inst.ty.is_tile()) {
        return;
    }
    let mut arrays: Vec<ArrayId> = Vec::new();
    rewrite(function, |rewriter| {
        let all = Value::new(0)..rewriter.old.end();
        let mut lowering = Lowering::new(rewriter, globals, target);
        lowering.range(all);
        arrays.extend(lowering.private_arrays.iter().map(|it| **it));
    });
    if !arrays.is_empty() {
        rewrite(function, |mut rewriter| {
            arrays.into_iter().for_each(|array| rewriter.builder.emit(Opcode::Clear(array), &[]));
            rewriter.copy_body();
        });
    }
}
