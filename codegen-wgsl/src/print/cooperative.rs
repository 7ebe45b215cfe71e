//! Cooperative matrices, as wgpu spells them, and as Tint does, which calls them subgroup matrices.

use twinlane_lower::module::{Cooperative, Inst, Role};

use super::body::Body;
use super::expression::Element;
use super::forms::Level;
use crate::Dialect;

/// A user's name would hide these, so they are claimed first in a text that has matrices.
pub(super) const WORDS: &str = "A B C coop_mat8x8 coop_mat16x16 coopLoadT coopStoreT coopMultiplyAdd row_major \
    subgroup_matrix_left subgroup_matrix_right subgroup_matrix_result \
    subgroupMatrixLoad subgroupMatrixStore subgroupMatrixMultiplyAccumulate";

/// The extension, and the rule of uniformity that is switched off. Tint knows of none but the workgroup's, and
/// naga takes no `var` for uniform, not even a loop's counter.
pub(super) fn directives(dialect: Dialect) -> [&'static str; 2] {
    match dialect == Dialect::Standard {
        true => [
            "enable chromium_experimental_subgroup_matrix;\n",
            "diagnostic(off, chromium.subgroup_matrix_uniformity);\n",
        ],
        false => ["enable wgpu_cooperative_matrix;\n", "diagnostic(off, derivative_uniformity);\n"],
    }
}

impl Body<'_, '_> {
    pub fn cooperative(&mut self, op: Cooperative, inst: &Inst) {
        let is_tint = self.shared.library.dialect == Dialect::Standard;
        let (element, side) = (inst.ty.name(), inst.ty.rows());
        let matrix = |role: Role| match is_tint {
            true => {
                let role = ["left", "right", "result"][role as usize];
                format!("subgroup_matrix_{role}<{element}, {side}, {side}>")
            }
            false => format!("coop_mat{side}x{side}<{element}, {}>", ["A", "B", "C"][role as usize]),
        };
        let (array, head) = match (op, is_tint) {
            (Cooperative::Zero, _) => return self.call(&matrix(Role::Sum), &[]),
            (Cooperative::Product, true) => {
                return self.call("subgroupMatrixMultiplyAccumulate", inst.operands());
            }
            (Cooperative::Product, false) => return self.call("coopMultiplyAdd", inst.operands()),
            (Cooperative::Load(role, array), true) => {
                (array, format!("subgroupMatrixLoad<{}, row_major>(", matrix(role)))
            }
            (Cooperative::Load(role, array), false) => (array, format!("coopLoadT<{}>(", matrix(role))),
            (Cooperative::Store(array), true) => (array, "subgroupMatrixStore<row_major>(".into()),
            (Cooperative::Store(array), false) => (array, "coopStoreT(".into()),
        };
        let &[index, stride, ref stored @ ..] = inst.operands() else { unreachable!("it is an access") };
        self.text(&head);
        let later = if is_tint {
            self.text("&");
            self.word(self.shared.arrays[array].name);
            [&[index], stored, &[stride]].concat()
        } else {
            for &stored in stored {
                self.operand(stored, Level::Any);
                self.text(", ");
            }
            self.text("&");
            self.place(Element(array, index, None));
            vec![stride]
        };
        for operand in later {
            self.text(", ");
            self.operand(operand, Level::Any);
        }
        self.text(")");
    }
}
