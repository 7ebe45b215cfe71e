//! Finds, for each phase, the earlier steps that work out again what it uses from before.

use super::Verifier;
use super::dependence::Graph;
use crate::error::{Error, ErrorKind};
use crate::limits::{INSTEAD_OF_A_REPLAY as HELP, MAX_STEPS, STEPS_WITH_REPLAYS};
use crate::verified::{Space, Step, StepId};

impl Verifier<'_> {
    pub(super) fn plan_replays(&mut self, graph: &Graph) -> Result<(), Error> {
        if self.listing.phases.len() == 1 {
            return Ok(());
        }
        self.check_arrays_stay_in_one_phase()?;
        let markers = self.block_markers();
        // The last phase whose search reached each node.
        let mut seen_by = vec![0; graph.node_count()];
        let mut operations = self.listing.steps.len();
        for phase in 1..self.listing.phases.len() {
            let steps = self.listing.phases[phase].steps.clone();
            let mut replay = Vec::new();
            let mut pending = Vec::new();
            for user in steps.clone() {
                pending.extend(graph.dependences(user));
                while let Some(node) = pending.pop() {
                    if steps.contains(&node) || std::mem::replace(&mut seen_by[node as usize], phase) == phase
                    {
                        continue;
                    }
                    if node < steps.start {
                        self.check_replayable(node, user)?;
                        replay.extend(std::iter::successors(Some(node), |&at| markers[at as usize]));
                    }
                    pending.extend(graph.dependences(node));
                }
                if operations + replay.len() > MAX_STEPS {
                    let message = format!("too many {STEPS_WITH_REPLAYS}: the limit is {MAX_STEPS}");
                    return Err(Error::new(ErrorKind::Limit, self.location_of(user), message).with_help(HELP));
                }
            }
            operations += replay.len();
            replay.sort_unstable();
            self.listing.phases[phase].replay = replay;
        }
        Ok(())
    }

    /// For a step that opens a block, and for an `Else`, the next marker of that block.
    fn block_markers(&self) -> Vec<Option<StepId>> {
        let mut markers = vec![None; self.listing.steps.len()];
        let mut open = Vec::new();
        for (id, step) in (0..).zip(&self.listing.steps) {
            if let Some(before) = open.pop_if(|_| matches!(step, Step::Else | Step::End)) {
                markers[before as usize] = Some(id);
            }
            if step.opens_block() || *step == Step::Else {
                open.push(id);
            }
        }
        markers
    }

    fn check_replayable(&self, step: StepId, user: StepId) -> Result<(), Error> {
        let source = match self.listing.steps[step as usize] {
            Step::Load { array, .. } | Step::UniformLoad { array, .. } | Step::Atomic { array, .. } => {
                let array = &self.listing.arrays[array as usize];
                if array.space == Space::ReadBuffer {
                    return Ok(());
                }
                format!("`{}`, which can change", array.name)
            }
            Step::Apply { op, .. } if op.is_subgroup() => "other invocations".to_owned(),
            _ => return Ok(()),
        };
        let message =
            "this uses a value from before a grid-wide point that can't be worked out again after it";
        let error = Error::new(ErrorKind::GridWide, self.location_of(user), message);
        Err(error.with_note(self.location_of(step), format!("the value comes from {source}")).with_help(HELP))
    }

    fn check_arrays_stay_in_one_phase(&self) -> Result<(), Error> {
        let mut first_use = vec![None; self.listing.arrays.len()];
        for phase in &self.listing.phases {
            for id in phase.steps.clone() {
                let Some((array, ..)) = self.listing.steps[id as usize].access() else { continue };
                let first = *first_use[array as usize].get_or_insert(id);
                let array = &self.listing.arrays[array as usize];
                if first < phase.steps.start && !array.space.is_buffer() {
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
