//! Cooperative matrices, as wgpu spells them.

use twinlane_ir::internal::ArrayId;
use twinlane_lower::module::{Cooperative, Inst, Role};

use super::body::Body;
use super::expression::Element;
use super::forms::Level;

/// A user's name would hide these, so they are claimed first in a text that has matrices.
pub(super) const WORDS: [&str; 8] =
    ["A", "B", "C", "coop_mat8x8", "coop_mat16x16", "coopLoadT", "coopStoreT", "coopMultiplyAdd"];

impl Body<'_, '_> {
    pub fn cooperative(&mut self, op: Cooperative, inst: &Inst) {
        match op {
            Cooperative::Zero => {
                self.matrix_type(inst, Role::Sum);
                self.text("()");
            }
            Cooperative::Load(role, array) => {
                self.text("coopLoadT<");
                self.matrix_type(inst, role);
                self.text(">(");
                self.rows_in(array, inst);
            }
            Cooperative::Store(array) => {
                self.text("coopStoreT(");
                self.operand(inst.operand(2), Level::Any);
                self.text(", ");
                self.rows_in(array, inst);
            }
            Cooperative::Product => self.call("coopMultiplyAdd", inst.operands()),
        }
    }

    fn matrix_type(&mut self, inst: &Inst, role: Role) {
        let role = match role {
            Role::Left => "A",
            Role::Right => "B",
            Role::Sum => "C",
        };
        let name = if inst.ty.rows() == 8 { "coop_mat8x8<" } else { "coop_mat16x16<" };
        put!(self.out, name, inst.ty.name(), ", ", role, ">");
    }

    /// The last arguments of a load or a store.
    fn rows_in(&mut self, array: ArrayId, inst: &Inst) {
        self.text("&");
        self.place(Element(array, inst.operand(0), None));
        self.text(", ");
        self.operand(inst.operand(1), Level::Any);
        self.text(")");
    }
}
