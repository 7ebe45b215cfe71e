//! A kernel that never asks for its position may draw one from a counter.

use crate::effects::Effects;
use crate::index::{ArrayId, StepId};
use crate::op::{AtomicOp, Builtin};
use crate::step::Step;
use crate::verified::{Listing, Space};

/// The result of adding a constant to a fixed element of a buffer, outside any loop.
#[derive(Clone, Copy)]
pub(super) struct Ticket {
    draw: StepId,
    /// The constant that is added.
    pub amount: StepId,
    /// If one invocation draws for its workgroup: the shared array through which the others learn of it.
    pub board: Option<ArrayId>,
}

impl Ticket {
    /// The kernel's first. `source` gives the step that computes a value.
    pub fn find(listing: &Listing, source: impl Fn(StepId) -> StepId) -> Option<Self> {
        let steps = &listing.steps;
        if steps
            .iter()
            .any(|step| matches!(step, Step::Builtin(Builtin::GlobalId(_) | Builtin::WorkgroupId(_))))
        {
            return None;
        }
        let is_constant = |id: StepId| matches!(steps[id], Step::Constant(it) if it.ty.is_integer());
        let space = |array: ArrayId| listing.arrays[array].space;
        // For each open block, whether it is in a loop.
        let mut in_loop: Vec<bool> = Vec::new();
        let mut conditional = None;
        for (id, &step) in steps.iter_enumerated() {
            match (step, in_loop.last().copied()) {
                (Step::End, _) => in_loop.truncate(in_loop.len() - 1),
                (_, outer) if step.opens_block() => {
                    in_loop.push(outer == Some(true) || step.effects().intersects(Effects::LOOPS));
                }
                (
                    Step::Atomic { op: AtomicOp::Add, array, index, operands: [amount, _] },
                    None | Some(false),
                ) if space(array).is_buffer() && is_constant(index) && is_constant(amount) => {
                    let ticket = Self { draw: id, amount, board: None };
                    if in_loop.is_empty() {
                        return Some(ticket);
                    }
                    conditional = Some(ticket);
                }
                (Step::Store { array, value, .. }, _) if space(array) == Space::Shared => {
                    if let Some(ticket) = conditional.filter(|ticket| ticket.draw == source(value)) {
                        return Some(Self { board: Some(array), ..ticket });
                    }
                }
                _ => {}
            }
        }
        None
    }

    /// Whether this step gives the ticket.
    pub fn is_from(self, id: StepId, step: Step) -> bool {
        match step {
            Step::Load { array, .. } | Step::UniformLoad { array, .. } => self.board == Some(array),
            _ => self.board.is_none() && self.draw == id,
        }
    }
}
