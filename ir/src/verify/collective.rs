//! Checks where grid-wide points stand, and the buffers of collectives.

use super::state::Verifier;
use crate::collective::{Collective, CollectiveKind, CollectiveOp, CommGroup};
use crate::error::{Error, ErrorKind};
use crate::ident::Ident;
use crate::index::each;
use crate::node::Node;
use crate::origin::UNKNOWN;
use crate::step::Step;
use crate::verified::GridPoint;

impl Verifier<'_> {
    /// `node` is a collective or a `grid_barrier()`.
    pub(super) fn grid_point(&mut self, node: &Node) -> Result<(), Error> {
        let parts = node.collective();
        let name = parts.map_or("grid_barrier", |(kind, ..)| kind.name());
        let location = self.here(&UNKNOWN);
        if self.frame.function.is_some() {
            let message =
                format!("`{name}` is grid-wide, so it must stand in a kernel, and not in a function");
            return Err(Error::new(ErrorKind::GridWide, location, message));
        }
        if self.context.nesting > 0 {
            let message = format!("`{name}` is grid-wide, so it must stand outside any `if` or loop");
            return Err(Error::new(ErrorKind::GridWide, location, message));
        }
        if let Some(exit) = each(self.open_phase()).find(|&step| self.listing.steps[step] == Step::Return) {
            let message = format!("`{name}` is grid-wide, so no `return` may come before it");
            let error = Error::new(ErrorKind::GridWide, location, message);
            return Err(error
                .with_note(self.location_of(exit), "it returns here")
                .with_help("use an `if` instead"));
        }
        let collective =
            parts.map(|(kind, input, output, group)| self.collective(kind, input, output, group));
        self.listing.grid_points.push(GridPoint { collective: collective.transpose()?, location });
        self.end_phase();
        Ok(())
    }

    fn collective(
        &self,
        kind: CollectiveKind,
        input: &Ident,
        output: &Ident,
        group: CommGroup,
    ) -> Result<Collective, Error> {
        let name = kind.name();
        let ((from, source), (to, target)) = (self.array(input)?, self.writable_array(output)?);
        let is_copy = matches!(kind, CollectiveKind::AllGather | CollectiveKind::ReduceScatter(_));
        let bitwise = match kind {
            CollectiveKind::ReduceScatter(op) | CollectiveKind::AllReduce(op) => {
                matches!(op, CollectiveOp::BitAnd | CollectiveOp::BitOr | CollectiveOp::BitXor)
                    .then(|| op.name())
            }
            _ => None,
        };
        let message = if let Some(local) = [source, target].iter().find(|array| !array.space.is_buffer()) {
            format!("`{name}` takes buffers, and `{}` is not one", local.name)
        } else if is_copy && from == to {
            format!("`{name}` takes two distinct buffers, and both are `{input}`")
        } else if source.element != target.element {
            let (a, b) = (source.element, target.element);
            format!(
                "`{name}` takes buffers of one element type, but `{input}` holds `{a}` and `{output}` holds `{b}`"
            )
        } else if let Some(op) = bitwise.filter(|_| !source.element.value_type().is_integer()) {
            format!("`{op}` is for integers, and `{input}` holds `{}`", source.element)
        } else {
            return Ok(Collective { kind, input: from.index(), output: to.index(), group });
        };
        Err(Error::new(ErrorKind::GridWide, self.here(&UNKNOWN), message))
    }
}
