//! Finds, for each phase, the earlier steps that work out again what it uses from before.

use super::state::Verifier;
use crate::dependence::{Graph, NodeId};
use crate::effects::Effects;
use crate::error::{Error, ErrorKind};
use crate::index::{ArrayId, IndexVec, StepId, each, table};
use crate::limits::{INSTEAD_OF_A_REPLAY as HELP, MAX_STEPS, too_many_replays};
use crate::step::Step;
use crate::verified::Space;

impl Verifier<'_> {
    pub(super) fn plan_replays(&mut self, graph: &Graph) -> Result<(), Error> {
        if self.listing.phases.len() == 1 {
            return Ok(());
        }
        self.check_arrays_stay_in_one_phase()?;
        let markers = self.block_markers();
        // The last phase whose search reached each node.
        let mut seen_by: IndexVec<NodeId, _> = table(0, graph.node_count());
        let mut operations = self.listing.steps.len();
        for phase in 1..self.listing.phases.len() {
            let steps = self.listing.phases[phase].steps.clone();
            let mut replay = Vec::new();
            let mut pending = Vec::new();
            for user in each(steps.clone()) {
                pending.extend(graph.dependences(user.into()));
                while let Some(node) = pending.pop() {
                    let step = node.step(&self.listing);
                    if step.is_some_and(|step| steps.contains(&step))
                        || std::mem::replace(&mut seen_by[node], phase) == phase
                    {
                        continue;
                    }
                    if let Some(step) = step.filter(|&step| step < steps.start) {
                        self.check_replayable(step, user)?;
                        replay.extend(std::iter::successors(Some(step), |&at| markers[at]));
                    }
                    pending.extend(graph.dependences(node));
                }
                if operations + replay.len() > MAX_STEPS {
                    return Err(too_many_replays(self.location_of(user)));
                }
            }
            operations += replay.len();
            replay.sort_unstable();
            self.listing.phases[phase].replay = replay;
        }
        Ok(())
    }

    /// For a step that opens a block, and for an `Else`, the next marker of that block.
    fn block_markers(&self) -> IndexVec<StepId, Option<StepId>> {
        let mut markers = table(None, self.listing.steps.len());
        let mut open: Vec<StepId> = Vec::new();
        for (id, step) in self.listing.steps.iter_enumerated() {
            if let Some(before) = open.pop_if(|_| matches!(step, Step::Else | Step::End)) {
                markers[before] = Some(id);
            }
            if step.opens_block() || *step == Step::Else {
                open.push(id);
            }
        }
        markers
    }

    fn check_replayable(&self, step: StepId, user: StepId) -> Result<(), Error> {
        let effects = self.listing.effects(self.listing.steps[step]);
        let source = match self.listing.steps[step].access() {
            _ if self.listing.tile_of(self.listing.steps[step]).is_some() => "a tile".to_owned(),
            Some((array, ..)) if effects.intersects(Effects::READS) => {
                format!("`{}`, which can change", self.listing.arrays[array].name)
            }
            _ if effects.intersects(Effects::READS | Effects::REPORTS)
                && matches!(self.listing.steps[step], Step::Call(_)) =>
            {
                "a call that has an effect, or reads an array that can change".to_owned()
            }
            _ if effects.intersects(Effects::CONVERGES) => "other invocations".to_owned(),
            _ => return Ok(()),
        };
        let message =
            "this uses a value from before a grid-wide point that can't be worked out again after it";
        let error = Error::new(ErrorKind::GridWide, self.location_of(user), message);
        Err(error.with_note(self.location_of(step), format!("the value comes from {source}")).with_help(HELP))
    }

    fn check_arrays_stay_in_one_phase(&self) -> Result<(), Error> {
        let mut first_use: IndexVec<ArrayId, _> = table(None, self.listing.arrays.len());
        for phase in &self.listing.phases {
            let uses = each(phase.steps.clone())
                .flat_map(|id| self.listing.arrays_of(self.listing.steps[id]).map(move |array| (id, array)));
            for (id, array) in uses {
                let first = *first_use[array].get_or_insert(id);
                let array = &self.listing.arrays[array];
                if first < phase.steps.start && matches!(array.space, Space::Shared | Space::Private) {
                    let message =
                        format!("the array `{}` is used on both sides of a grid-wide point", array.name);
                    let error = Error::new(ErrorKind::GridWide, self.location_of(id), message);
                    return Err(error
                        .with_note(self.location_of(first), "it is first used here")
                        .with_help(HELP));
                }
            }
        }
        Ok(())
    }
}
