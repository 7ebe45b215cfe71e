//! Proves that all of a workgroup reaches each barrier and subgroup operation together.

use super::state::Verifier;
use crate::dependence::{Graph, NodeId};
use crate::effects::Effects;
use crate::error::{Error, ErrorKind, Faults};
use crate::index::{IndexSlice, IndexVec, StepId, table};
use crate::step::Step;

const EXITS: Effects = Effects::JUMPS.union(Effects::LEAVES_LOOP);
const UNSEEN: NodeId = NodeId::NONE;

impl Verifier<'_> {
    /// A quick proof that serves most kernels, with no graph. It takes every variable to differ between
    /// invocations, and gives up at an exit that may.
    pub(super) fn is_plainly_uniform(&self) -> bool {
        let mut varies: IndexVec<StepId, bool> = IndexVec::with_capacity(self.facts.len());
        // How many of the open blocks only some invocations may enter.
        let mut divergent = 0u32;
        for &step in &self.listing.steps {
            let effects = self.listing.effects(step);
            let takes_varying = step.operands().any(|operand| varies[operand]);
            if divergent > 0 && effects.intersects(Effects::CONVERGES | EXITS)
                || takes_varying && effects.intersects(Effects::SYNCHRONISES | EXITS)
            {
                return false;
            }
            divergent += u32::from(step.opens_block() && (takes_varying || divergent > 0));
            divergent = divergent.saturating_sub(matches!(step, Step::End).into());
            varies.push(takes_varying || effects.intersects(Effects::VARIES | Effects::READS_JOIN));
        }
        true
    }

    pub(super) fn check_uniformity(&self, graph: &Graph) -> Result<(), Error> {
        // The node through which each was first reached. What one search has cleared, the next skips.
        // It also skips what led to a fault, so each cause is blamed once.
        let mut faults = Faults::default();
        let mut reached_from = table(UNSEEN, graph.node_count());
        for (id, step) in self.listing.steps.iter_enumerated() {
            if !step.effects().intersects(Effects::CONVERGES) {
                continue;
            }
            let (name, index) = (step.name(), step.access().map(|(_, index, _)| index));
            if let Some(path) = self.path_to_divergence(graph, graph.control[id], &mut reached_from) {
                let message = format!(
                    "`{name}` must be reached by all of the workgroup together, in uniform control flow"
                );
                faults.push(self.blame(id, message, &path));
            } else if let Some(path) =
                index.and_then(|index| self.path_to_divergence(graph, index.into(), &mut reached_from))
            {
                let message = format!("the index of `{name}` must be uniform");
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
        let step = self.listing.steps[step];
        self.listing.effects(step).intersects(Effects::VARIES).then(|| match step {
            Step::Builtin(builtin) => format!("`{builtin}`"),
            Step::Load { array, .. } => {
                format!("a load from the writable `{}`", self.listing.arrays[array].name)
            }
            _ => format!("`{}`", step.name()),
        })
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
        let is_link = |id: StepId| {
            self.trace.as_ref().is_some_and(|trace| trace.chain_links.binary_search(&id).is_ok())
        };
        let is_control = |id: &&StepId| {
            is_link(**id) || kind(**id).opens_block() || kind(**id).effects().intersects(EXITS)
        };
        let control: Vec<StepId> = path.iter().take_while(is_control).copied().collect();
        if let Some(&id) = control.iter().find(|&&id| kind(id).effects().intersects(Effects::JUMPS)) {
            let keyword = kind(id).name();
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
