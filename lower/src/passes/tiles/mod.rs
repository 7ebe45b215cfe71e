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

use twinlane_ir::internal::ArrayId;

use self::lowering::Lowering;
use crate::build::rewrite;
use crate::module::{Function, Globals, Opcode, Value};
use crate::target::Target;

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
