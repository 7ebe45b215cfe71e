//! An invocation's place in the grid, also where the grid that was launched is a folded one.

use twinlane_ir::internal::{Builtin, Type};

use crate::builder::{Builder, Term};
use crate::plan::ArgumentSource;
use crate::ssa::Inst;

pub(crate) struct Grid<'a> {
    builder: &'a Builder<'a>,
    workgroup_size: [u32; 3],
    /// `wid` and `num_workgroups` on each axis, if they are not what the device gives.
    unfolded: Option<[[Term<'a>; 3]; 2]>,
}

impl<'a> Grid<'a> {
    /// For a folded grid, this starts the kernel: it unfolds `wid`, and ends the surplus workgroups.
    pub fn new(builder: &'a Builder<'a>, workgroup_size: [u32; 3], is_folded: bool) -> Self {
        let unfolded = is_folded.then(|| {
            let [x, y, z] = [0, 1, 2].map(|axis| builder.builtin(Builtin::WorkgroupId(axis)));
            let [width, height] = [0, 1].map(|axis| builder.builtin(Builtin::NumWorkgroups(axis)));
            let number = (z * height + y) * width + x;
            let size =
                [0, 1, 2].map(|axis| builder.define(Inst::Argument(ArgumentSource::Grid(axis)), Type::U32));
            let row = number / size[0];
            let layer = row / size[1];
            builder.emit(Inst::If(layer.ge(size[2]).value));
            builder.emit(Inst::Return);
            builder.emit(Inst::End);
            [[number - row * size[0], row - layer * size[1], layer], size]
        });
        Self { builder, workgroup_size, unfolded }
    }

    pub fn builtin(&self, builtin: Builtin) -> Term<'a> {
        match (builtin, self.unfolded) {
            (Builtin::WorkgroupSize(axis), _) => self.builder.u32(self.workgroup_size[axis as usize]),
            (Builtin::WorkgroupId(axis), Some([id, _])) => id[axis as usize],
            (Builtin::NumWorkgroups(axis), Some([_, size])) => size[axis as usize],
            (Builtin::GlobalId(axis), Some([id, _])) => {
                id[axis as usize] * self.builtin(Builtin::WorkgroupSize(axis))
                    + self.builtin(Builtin::LocalId(axis))
            }
            _ => self.builder.builtin(builtin),
        }
    }

    /// The invocation's number within its workgroup.
    pub fn local_index(&self) -> Term<'a> {
        let [x, y, z] = [0, 1, 2].map(|axis| self.builtin(Builtin::LocalId(axis)));
        let [width, height, _] = self.workgroup_size.map(i128::from);
        (z * height + y) * width + x
    }
}
