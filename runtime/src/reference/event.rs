//! An access, and when it is made.

use twinlane_ir::internal::{Space, Verified};

use super::memory::Place;
use super::trail::{Actor, Trail};
use crate::{Access, AccessKind, Site};

/// The most workgroups that are under way at once. Half of them may be held.
pub const SLOTS: usize = 8;

/// Numbers the barrier intervals of a dispatch, from 1, in the order in which they start.
#[derive(Clone, Copy, Default)]
pub struct Clock {
    pub interval: u64,
    /// The first interval of the running workgroup.
    pub workgroup: u64,
    /// No interval of an earlier phase is this late.
    pub phase: u64,
    /// The workgroups of one slot run one after another.
    pub slot: usize,
}

/// One access.
#[derive(Clone, Copy)]
pub struct Event {
    pub kind: AccessKind,
    pub place: Place,
    /// What the element holds after it, unless it is a load.
    pub stored: Option<u128>,
    pub clock: Clock,
}

/// An access that is to be reported.
pub struct Sighting {
    pub event: Event,
    pub gid: [u32; 3],
    pub wid: [u32; 3],
    pub trail: Trail,
}

impl Sighting {
    #[cold]
    pub fn new(event: Event, actor: Actor<'_>) -> Self {
        Self { event, gid: actor.gid(), wid: actor.workgroup.id, trail: actor.trail_to(event.place) }
    }

    pub fn access(&self, program: &Verified, site: Site) -> Access {
        let Self { event: Event { kind, place, .. }, gid, wid, .. } = *self;
        let (array, indices) = (program.arrays[place.array].name.as_str().into(), self.trail.indices.clone());
        Access { kind, array, index: place.index as u32, indices, gid, wid, site }
    }
}

impl Event {
    /// The language's rule, for an array in `space` that no atomic names.
    pub fn races_with(&self, other: &Self, space: Space) -> bool {
        let is_unordered = if self.clock.workgroup == other.clock.workgroup {
            self.clock.interval == other.clock.interval && self.place.invocation != other.place.invocation
        } else {
            self.clock.phase == other.clock.phase && space.is_buffer()
        };
        (self.place.array, self.place.index) == (other.place.array, other.place.index)
            && self.stored != other.stored
            && is_unordered
    }
}
