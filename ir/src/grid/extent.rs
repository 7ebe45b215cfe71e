//! How far a kernel's effects need one axis of the grid to go.

use rustc_hash::{FxHashMap, FxHashSet};

use super::NoDefaultGrid;
use super::evidence::{Evidence, Grounds};
use super::guards::Guards;
use super::size::Size;
use super::values::{Values, either};
use crate::op::{Builtin, Op};
use crate::verified::{ArrayId, Step, StepId};
use crate::verify::dependence::Graph;

#[derive(Default)]
pub(super) struct Extent {
    /// The extents that may lie past the least grid.
    pub beyond: Vec<Size>,
    /// All of the extents, if no effect has a use for positions past them.
    pub whole: Option<Vec<Size>>,
}

/// What one store, atomic or `assert` asks for.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Need {
    /// Any grid will do: it is the same in every workgroup, or suits itself to the grid.
    Nothing,
    /// This extent, which the longest writable buffer covers.
    Covered(Size),
    Extent(Size),
    /// This extent, unless another effect knows better. A buffer with one element for each workgroup is often
    /// longer than it need be, and an `assert` may fail on the zeros past an input's end.
    Guess(Size),
    /// Every further position would do something new.
    Unknown,
}

impl Extent {
    pub fn of(values: &Values<'_>, graph: &Graph, axis: u8) -> Result<Self, NoDefaultGrid> {
        let listing = values.listing;
        let has = |builtin| listing.steps.contains(&Step::Builtin(builtin));
        let has_ticket = axis == 0 && values.ticket.is_some();
        let has_position = has(Builtin::GlobalId(axis)) || has(Builtin::WorkgroupId(axis)) || has_ticket;
        if values.flat[axis as usize] || !has_position {
            return Ok(Self::default());
        }
        let guards = Guards::new(values, axis);
        let evidence = Evidence::new(values, graph, &guards, axis);
        let mut effects = Effects { values, graph, guards, evidence, hints: FxHashMap::default(), axis };
        let mut seen = FxHashSet::default();
        let needs: Vec<(StepId, Need)> = (0..listing.steps.len() as StepId)
            .filter_map(|id| Some((id, effects.need(id)?)))
            .filter(|(_, need)| seen.insert(need.clone()))
            .collect();

        // `if gid.x == 0` picks one invocation, and says nothing of the others.
        let is_told = needs.iter().any(|(_, need)| match need {
            Need::Covered(size) | Need::Extent(size) => size.number().is_none_or(|number| number > 1),
            Need::Nothing | Need::Guess(_) | Need::Unknown => false,
        });
        let has_guess = needs.iter().any(|(_, need)| matches!(need, Need::Guess(_)));
        let (mut beyond, mut covered, mut is_whole) =
            (Vec::new(), Vec::new(), !has(Builtin::NumWorkgroups(axis)));
        for (step, need) in needs {
            match need {
                Need::Unknown if !is_told && !has_guess => {
                    return Err(NoDefaultGrid::NoExtent { axis, step });
                }
                Need::Covered(size) => covered.push(size),
                Need::Extent(size) => beyond.push(size),
                Need::Guess(size) if !is_told => beyond.push(size),
                Need::Nothing | Need::Guess(_) | Need::Unknown => is_whole = false,
            }
        }
        let whole = is_whole.then(|| [covered, beyond.clone()].concat());
        // Every grid has a workgroup, or else no element to write.
        let width = listing.signature.workgroup_size[axis as usize];
        beyond.retain(|size| size.number().is_none_or(|number| number > width));
        Ok(Self { beyond, whole })
    }
}

struct Effects<'a> {
    values: &'a Values<'a>,
    graph: &'a Graph,
    guards: Guards,
    evidence: Evidence,
    hints: FxHashMap<Grounds, Option<Size>>,
    axis: u8,
}

impl Effects<'_> {
    /// `None` for a step that leaves nothing behind.
    fn need(&mut self, id: StepId) -> Option<Need> {
        let listing = self.values.listing;
        match listing.steps[id as usize] {
            Step::Store { array, index, .. } | Step::Atomic { array, index, .. } => {
                listing.arrays[array as usize].space.is_buffer().then(|| self.need_of_write(id, array, index))
            }
            Step::Assert { .. } => Some(match self.guards.of(id).bound.clone() {
                Some(bound) => Need::Extent(bound),
                None if self.evidence.of(id).has(Grounds::STRIDE) => Need::Nothing,
                None => self.hint(self.evidence.of(id)).map_or(Need::Nothing, Need::Guess),
            }),
            _ => None,
        }
    }

    fn need_of_write(&mut self, id: StepId, array: ArrayId, index: StepId) -> Need {
        let Self { values, axis, .. } = *self;
        let (guard, grounds) = (self.guards.of(id), self.evidence.of(id));
        let width = values.listing.signature.workgroup_size[axis as usize];
        let line = values.line(index, axis).filter(|line| !line.is_first_value);
        let line = line.filter(|line| axis == 0 || !line.has_unknown_factor);
        // Past this, it is out of bounds.
        let room = line.as_ref().map(|line| line.until(Size::length(array as usize)));
        let period = line.as_ref().zip(room.as_ref()).and_then(|(line, room)| line.period(room, width));
        let is_covered = axis == 0 && line.as_ref().is_some_and(|line| line.keeps_up());
        let told = if is_covered { Need::Covered } else { Need::Extent };
        if grounds.has(Grounds::STRIDE) {
            return Need::Nothing;
        }
        let own_period = period.map(|period| period.size);
        let row = guard.period.clone().filter(|_| guard.is_of_rows);
        if let Some(bound) = guard.bound.clone().or(own_period).or(row) {
            return either(Some(bound), room).map_or(Need::Nothing, told);
        }
        if let Some(room) = room.clone().filter(|_| line.is_some_and(|line| !line.is_coarse())) {
            return told(room);
        }

        let control = self.evidence.of(self.graph.control[id as usize]);
        let (choice, is_store) = (control.and(self.evidence.of(index)), self.is_store(id));
        let is_chosen_by_data =
            control.has(Grounds::POSITION) || choice.has(Grounds::ANY_HINT.and(Grounds::TICKET));
        // Further workgroups would store to the same elements, or to ones that the least grid has room for.
        let is_served = room.is_none() && !is_chosen_by_data && (axis == 0 || !choice.has(Grounds::POSITION));
        if is_store && is_served && !self.is_quotient(index) {
            return Need::Nothing;
        }
        match (self.hint(grounds), room) {
            (Some(hint), room) => either(room, Some(hint)).map_or(Need::Nothing, Need::Extent),
            (None, _) if grounds.has(Grounds::GRID) => Need::Nothing,
            (None, Some(room)) => Need::Guess(room),
            (None, None) if !is_store && grounds.has(Grounds::POSITION) => Need::Unknown,
            (None, None) if is_store && self.may_store_more(control, index) => Need::Unknown,
            (None, None) => Need::Nothing,
        }
    }

    fn hint(&mut self, grounds: Grounds) -> Option<Size> {
        self.hints.entry(grounds).or_insert_with(|| self.evidence.furthest(grounds)).clone()
    }

    fn is_store(&self, id: StepId) -> bool {
        matches!(self.values.listing.steps[id as usize], Step::Store { .. })
    }

    /// Whether many positions share an element, although the host can't tell how many.
    fn is_quotient(&self, index: StepId) -> bool {
        matches!(self.values.source(index), Step::Apply { op: Op::Div | Op::Shr, .. })
            && self.values.makeup(index).follows.has(self.axis)
    }

    /// On x, the least grid has an invocation for each element that a scattering store could reach.
    fn may_store_more(&self, control: Grounds, index: StepId) -> bool {
        let is_scattered = self.evidence.of(index).has(Grounds::POSITION) && !self.is_fixed(index);
        if is_scattered { self.axis != 0 || self.is_quotient(index) } else { control.has(Grounds::POSITION) }
    }

    fn is_fixed(&self, index: StepId) -> bool {
        self.values.refuel();
        self.values.size(index).is_some()
    }
}
