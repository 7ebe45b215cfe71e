//! Joins that a pass makes for itself.

use twinlane_ir::internal::Type;

use super::builder::{Builder, Term};
use crate::module::{Join, JoinId, Opcode};

impl Builder {
    /// A join that lasts to the end of this block, and holds `first` until it is fed again.
    pub fn declare(&self, first: Term<'_>) -> JoinId {
        let join = self.new_join(Join::of(first.ty));
        self.feed(join, first);
        join
    }

    /// Has a join hold `value`.
    pub fn feed(&self, join: JoinId, value: Term<'_>) {
        self.define(Opcode::Feed(join), value.ty, &[value.value]);
    }

    /// What a join holds.
    pub fn phi(&self, join: JoinId, ty: Type) -> Term<'_> {
        self.define(Opcode::Phi(join), ty, &[])
    }
}
