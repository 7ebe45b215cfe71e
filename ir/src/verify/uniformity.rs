//! Proves that all of a workgroup reaches each barrier and subgroup operation together.

use super::Verifier;
use super::dependence::{Graph, NodeId};
use crate::error::{Error, ErrorKind, Faults};
use crate::index::{IndexSlice, StepId, table};
use crate::op::Builtin;
use crate::verified::{Space, Step};

const UNSEEN: NodeId = NodeId::NONE;

impl Verifier<'_> {
    pub(super) fn check_uniformity(&self, graph: &Graph) -> Result<(), Error> {
        // The node through which each was first reached. What one search has cleared, the next skips.
        // It also skips what led to a fault, so each cause is blamed once.
        let mut faults = Faults::default();
        let mut reached_from = table(UNSEEN, graph.node_count());
        for (id, step) in self.listing.steps.iter_enumerated() {
            let (name, index) = match *step {
                Step::Barrier => ("barrier()", None),
                Step::UniformLoad { index, .. } => ("uniform_load", Some(index)),
                Step::Apply { op, .. } if op.is_subgroup() => (op.info().name, None),
                _ => continue,
            };
            if let Some(path) = self.path_to_divergence(graph, graph.control[id], &mut reached_from) {
                let message = format!(
                    "`{name}` must be reached by all of the workgroup together, in uniform control flow"
                );
                faults.push(self.blame(id, message, &path));
            } else if let Some(path) =
                index.and_then(|index| self.path_to_divergence(graph, index.into(), &mut reached_from))
            {
                let message = "the index of `uniform_load` must be uniform".into();
                faults.push(self.blame(id, message, &path[path.len() - 1..]));
            }
            if faults.is_full() {
                break;
            }
        }
        faults.take()
    }

    /// Why this step's value differs between invocations, if it does so by itself.
    fn divergence(&self, step: StepId) -> Option<String> {
        match self.listing.steps[step] {
            Step::Builtin(builtin @ (Builtin::GlobalId(_) | Builtin::LocalId(_) | Builtin::SubgroupLane)) => {
                Some(format!("`{builtin}`"))
            }
            Step::Load { array, .. } => {
                let array = &self.listing.arrays[array];
                (array.space != Space::ReadBuffer)
                    .then(|| format!("a load from the writable `{}`", array.name))
            }
            Step::Atomic { op, .. } => Some(format!("`{}`", op.name())),
            Step::Apply { op, .. } if op.is_subgroup() => Some(format!("`{}`", op.info().name)),
            _ => None,
        }
    }

    /// The steps on a shortest way from `start` to a value that differs between invocations.
    fn path_to_divergence(
        &self,
        graph: &Graph,
        start: NodeId,
        reached_from: &mut IndexSlice<NodeId, [NodeId]>,
    ) -> Option<Vec<StepId>> {
        if std::mem::replace(&mut reached_from[start], start) != UNSEEN {
            return None;
        }
        let mut queue = std::collections::VecDeque::from([start]);
        while let Some(node) = queue.pop_front() {
            if node.step(&self.listing).and_then(|step| self.divergence(step)).is_some() {
                let back = std::iter::successors(Some(node), |&at| (at != start).then(|| reached_from[at]));
                let mut path: Vec<StepId> = back.filter_map(|at| at.step(&self.listing)).collect();
                path.reverse();
                return Some(path);
            }
            for next in graph.dependences(node) {
                if reached_from[next] == UNSEEN {
                    reached_from[next] = node;
                    queue.push_back(next);
                }
            }
        }
        None
    }

    fn blame(&self, step: StepId, message: String, path: &[StepId]) -> Error {
        let mut error = Error::new(ErrorKind::Uniformity, self.location_of(step), message);
        let kind = |id: StepId| self.listing.steps[id];
        let is_link = |id: StepId| self.chain_links.binary_search(&id).is_ok();
        let is_control = |id: &&StepId| {
            is_link(**id)
                || kind(**id).opens_block()
                || matches!(kind(**id), Step::While { .. } | Step::Break | Step::Continue | Step::Return)
        };
        let control: Vec<StepId> = path.iter().take_while(is_control).copied().collect();
        let exit = control.iter().find_map(|&id| match kind(id) {
            Step::Break => Some((id, "break")),
            Step::Continue => Some((id, "continue")),
            Step::Return => Some((id, "return")),
            _ => None,
        });
        if let Some((id, keyword)) = exit {
            error = error
                .with_note(self.location_of(id), format!("only some invocations may take this `{keyword}`"));
        }
        let source = path[path.len() - 1];
        let cause = self.divergence(source).unwrap_or_default();
        error = match control.last() {
            // A link is no condition that the user wrote, but the step after it is.
            Some(&id) => error.with_note(
                self.location_of(if is_link(id) { path[control.len()] } else { id }),
                format!("this condition is not uniform: it depends on {cause}"),
            ),
            None => error.with_note(self.location_of(source), format!("it depends on {cause}")),
        };
        error.with_help(
            "move it out of that condition, or pass the value through a shared array and `uniform_load`",
        )
    }
}
