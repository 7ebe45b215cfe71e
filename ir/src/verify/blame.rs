//! Explains why something that must be uniform is not.

use super::state::Verifier;
use super::uniformity::{Demand, Demanded, EXITS, Scope};
use crate::effects::Effects;
use crate::error::{Error, ErrorKind};
use crate::index::StepId;
use crate::step::Step;

impl Verifier<'_> {
    /// `path` leads from what is demanded to a value that differs between invocations.
    pub(super) fn blame(&self, Demand { at, cause, on }: Demand, scope: Scope, path: &[StepId]) -> Error {
        let kind = |id: StepId| self.listing.steps[id];
        let (name, group) =
            (kind(cause).name(), if scope == Scope::Subgroup { "subgroup" } else { "workgroup" });
        let routine =
            if let Step::Call(routine) = kind(at) { Some(&self.listing.routines[routine]) } else { None };
        let is_of_tiles = self.listing.tile_of(kind(cause)).is_some();
        let message = match (on, routine) {
            (Demanded::Control, _) if is_of_tiles => {
                "a tile must be reached by all of the workgroup together, in uniform control flow".into()
            }
            _ if matches!(kind(cause), Step::Repeat { .. }) => {
                "a scalar that meets a tile must be uniform".into()
            }
            _ if is_of_tiles => format!("the arguments of `{name}` must be uniform"),
            (Demanded::Argument(position, _), Some(routine)) => {
                format!(
                    "the argument `{}` of `{}` must be uniform",
                    routine.parameters[position].0, routine.name
                )
            }
            (Demanded::Control, _) => {
                let name = routine.map_or(name, |routine| routine.name.as_str());
                format!("`{name}` must be reached by all of the {group} together, in uniform control flow")
            }
            _ => format!("the index of `{name}` must be uniform"),
        };
        let mut error = Error::new(ErrorKind::Uniformity, self.location_of(at), message);
        if routine.is_some() {
            error = error
                .with_note(self.location_of(cause), format!("all of the {group} must reach this `{name}`"));
        }
        let path = if matches!(on, Demanded::Control) { path } else { &path[path.len() - 1..] };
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
        let cause = match kind(source) {
            Step::Builtin(builtin) => format!("`{builtin}`"),
            Step::Load { array, .. } => {
                format!("a load from the writable `{}`", self.listing.arrays[array].name)
            }
            step => format!("`{}`", step.name()),
        };
        error = match control.last() {
            // A link is no condition that the user wrote, but the step after it is.
            Some(&id) => error.with_note(
                self.location_of(if is_link(id) { path[control.len()] } else { id }),
                format!("this condition is not uniform: it depends on {cause}"),
            ),
            None => error.with_note(self.location_of(source), format!("it depends on {cause}")),
        };
        error.with_help(match scope {
            _ if is_of_tiles && !matches!(on, Demanded::Control) => {
                "a tile is the whole workgroup's: place it by `wid`, and tell its elements apart by `row_index` and `column_index`"
            }
            Scope::Workgroup => {
                "move it out of that condition, or pass the value through a shared array and `uniform_load`"
            }
            Scope::Subgroup => {
                "move it out of that condition, or decide for the whole subgroup, by `subgroup_id` or `subgroup_any`"
            }
        })
    }
}
