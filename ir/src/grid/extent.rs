//! How far a kernel's effects need one axis of the grid to go.

use rustc_hash::{FxHashMap, FxHashSet};

use super::evidence::{Evidence, Grounds};
use super::guards::Guards;
use super::size::Size;
use super::values::{Values, either};
use crate::dependence::Graph;
use crate::effects::Effects;
use crate::index::{ArrayId, StepId, each};
use crate::op::{Builtin, Op};
use crate::signature::NoDefaultGrid;
use crate::step::Step;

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
    /// The least grid, which has an invocation for each element that it could reach.
    Least,
    /// Part of a workgroup, as with `if gid.x < 2`. That says nothing of the other invocations.
    Few,
    /// This extent, which the longest writable buffer covers.
    Covered(Size),
    Extent(Size),
    /// As far as any input goes. It rests on too many loads to tell them apart.
    AllInputs,
    /// This extent, unless another effect of its phase knows better. A buffer with one element for each
    /// workgroup is often longer than it need be, and an `assert` may fail on the zeros past an input's end.
    Guess(Size),
    /// Every further position would do something new, or might if it passes a test.
    Unknown {
        is_tested: bool,
    },
}

impl Need {
    fn tells(&self) -> bool {
        matches!(self, Self::Covered(_) | Self::Extent(_) | Self::AllInputs)
    }
}

impl Extent {
    pub fn of(values: &Values<'_>, graph: &Graph, axis: u8) -> Result<Self, NoDefaultGrid> {
        let listing = values.listing;
        let has = |builtin| listing.steps.contains(&Step::Builtin(builtin));
        let has_ticket = axis == 0 && values.ticket.is_some();
        let has_position = has(Builtin::GlobalId(axis)) || has(Builtin::WorkgroupId(axis)) || has_ticket;
        if values.flat[axis as usize] || !has_position {
            return Ok(Self { beyond: Vec::new(), whole: Some(Vec::new()) });
        }
        let guards = Guards::new(values, axis);
        let evidence = Evidence::new(values, graph, &guards, axis);
        let mut finder = Needs { values, graph, guards, evidence, hints: FxHashMap::default(), axis };
        let phases = listing.phases.iter().map(|phase| {
            each(phase.steps.clone()).filter_map(|id| Some((id, finder.need(id)?))).collect::<Vec<_>>()
        });
        let phases: Vec<Vec<(StepId, Need)>> = phases.collect();

        let has_any = |needs: &[(StepId, Need)], test: fn(&Need) -> bool| needs.iter().any(|it| test(&it.1));
        let is_hinted = |need: &Need| need.tells() || matches!(need, Need::Guess(_));
        let is_hinted_anywhere = phases.iter().any(|needs| has_any(needs, is_hinted));
        let (mut beyond, mut covered, mut is_whole) = (Vec::new(), Vec::new(), true);
        let mut seen = FxHashSet::default();
        for needs in phases {
            // A phase that clears a buffer tells nothing of a bound that a later one tests.
            let (is_told, is_hinted) = (has_any(&needs, Need::tells), has_any(&needs, is_hinted));
            for (step, need) in needs {
                match need {
                    Need::Unknown { is_tested } if !is_hinted && (is_tested || !is_hinted_anywhere) => {
                        return Err(NoDefaultGrid::NoExtent { axis, step });
                    }
                    Need::Guess(_) if is_told => is_whole = false,
                    Need::Least | Need::Unknown { .. } => is_whole = false,
                    Need::Nothing => {}
                    _ if !seen.insert(need.clone()) => {}
                    Need::Few => covered.push(1.into()),
                    Need::Covered(size) => covered.push(size),
                    Need::Extent(size) | Need::Guess(size) => beyond.push(size),
                    Need::AllInputs => beyond.extend(finder.evidence.furthest(Grounds::ANY_HINT)),
                }
            }
        }
        let whole = is_whole.then(|| [covered, beyond.clone()].concat());
        // Every grid has a workgroup, or else no element to write.
        let width = listing.signature.workgroup_size[axis as usize];
        beyond.retain(|size| size.number().is_none_or(|number| number > width));
        Ok(Self { beyond, whole })
    }
}

struct Needs<'a> {
    values: &'a Values<'a>,
    graph: &'a Graph,
    guards: Guards,
    evidence: Evidence,
    hints: FxHashMap<Grounds, Option<Size>>,
    axis: u8,
}

impl Needs<'_> {
    /// `None` for a step that leaves nothing behind.
    fn need(&mut self, id: StepId) -> Option<Need> {
        let listing = self.values.listing;
        match listing.steps[id].access() {
            Some((array, window, true)) if matches!(listing.steps[id], Step::StoreTile { .. }) => {
                listing.arrays[array].space.is_buffer().then(|| self.need_of_tile(id, array, window))
            }
            Some((array, index, true)) => {
                listing.arrays[array].space.is_buffer().then(|| self.need_of_write(id, array, index))
            }
            _ if listing.steps[id].effects().intersects(Effects::REPORTS) => {
                Some(match self.guards.of(id).bound.clone() {
                    Some(bound) if self.is_few(&bound) => Need::Few,
                    Some(bound) => Need::Extent(bound),
                    None if self.evidence.of(id).has(Grounds::STRIDE) => Need::Nothing,
                    None if self.evidence.of(id).has(Grounds::LAST_HINT) => Need::AllInputs,
                    None => self.hint(self.evidence.of(id)).map_or(Need::Nothing, Need::Guess),
                })
            }
            _ => None,
        }
    }

    /// A tile is stored until its row or its column leaves the matrix, or the matrix's start leaves the array.
    fn need_of_tile(&self, id: StepId, array: ArrayId, window: StepId) -> Need {
        let Self { values, axis, .. } = *self;
        let operands = |id: StepId| Vec::from_iter(values.listing.steps[id].operands());
        let (window, grounds) = (operands(window), self.evidence.of(id));
        let until = |value: StepId, bound: Option<Size>| {
            let line =
                values.line(value, axis).filter(|line| !line.is_first_value && !line.has_unknown_factor)?;
            Some(line.until(bound?))
        };
        let size = |id| {
            values.refuel();
            values.size(id)
        };
        // What is left is `sat_sub(rows, row)`. The first index ends in the start, or with none, in the column.
        let [rows, columns] = [window[2], window[3]].map(operands).map(|left| until(left[1], size(left[0])));
        let start = until(operands(window[0])[1], Some(Size::length(array.index())));
        match [rows, columns, start, self.guards.of(id).bound.clone()].into_iter().fold(None, either) {
            _ if grounds.has(Grounds::STRIDE) => Need::Nothing,
            Some(extent) => Need::Extent(extent),
            None if grounds.has(Grounds::POSITION.and(Grounds::TICKET)) => Need::Unknown { is_tested: true },
            None => Need::Nothing,
        }
    }

    fn need_of_write(&mut self, id: StepId, array: ArrayId, index: StepId) -> Need {
        let Self { values, axis, .. } = *self;
        let (guard, grounds) = (self.guards.of(id), self.evidence.of(id));
        let width = values.listing.signature.workgroup_size[axis as usize];
        let line = values.line(index, axis).filter(|line| !line.is_first_value);
        let line = line.filter(|line| axis == 0 || !line.has_unknown_factor);
        // Past this, it is out of bounds.
        let room = line.as_ref().map(|line| line.until(Size::length(array.index())));
        let period = line.as_ref().zip(room.as_ref()).and_then(|(line, room)| line.period(room, width));
        let is_covered = axis == 0 && line.as_ref().is_some_and(|line| line.keeps_up());
        let told = if is_covered { Need::Covered } else { Need::Extent };
        if grounds.has(Grounds::STRIDE) {
            return Need::Nothing;
        }
        if guard.bound.as_ref().is_some_and(|bound| self.is_few(bound)) {
            return Need::Few;
        }
        let own_period = period.map(|period| period.size);
        let row = guard.period.clone().filter(|_| guard.is_of_rows);
        if let Some(bound) = guard.bound.clone().or(own_period).or(row) {
            return either(Some(bound), room).map_or(Need::Nothing, told);
        }
        if let Some(room) = room.clone().filter(|_| line.is_some_and(|line| !line.is_coarse())) {
            return told(room);
        }

        let control = self.evidence.of(self.graph.control[id]);
        let (choice, is_store) = (control.and(self.evidence.of(index)), self.is_store(id));
        let is_chosen_by_data =
            control.has(Grounds::POSITION) || choice.has(Grounds::ANY_HINT.and(Grounds::TICKET));
        // Further workgroups would store to the same elements, or to ones that the least grid has room for.
        let is_served = room.is_none() && !is_chosen_by_data && (axis == 0 || !choice.has(Grounds::POSITION));
        let is_scattered = self.evidence.of(index).has(Grounds::POSITION) && !self.is_fixed(index);
        let is_shared = is_scattered && self.is_shared_by_many(index);
        let served = if is_scattered { Need::Least } else { Need::Nothing };
        if is_store && is_served && !is_shared {
            return served;
        }
        if grounds.has(Grounds::LAST_HINT) {
            return Need::AllInputs;
        }
        let is_tested = control.has(Grounds::POSITION);
        let may_do_more = match (is_store, is_scattered) {
            // A workgroup that is one deep, and only mixes this position into a value, is meant for a line.
            (false, _) if axis != 0 && width == 1 => choice.has(Grounds::POSITION),
            (false, _) => grounds.has(Grounds::POSITION),
            (true, true) => axis != 0 || is_shared,
            (true, false) => is_tested,
        };
        match (self.hint(grounds), room) {
            (Some(hint), room) => either(room, Some(hint)).map_or(Need::Nothing, Need::Extent),
            (None, _) if grounds.has(Grounds::GRID) => Need::Nothing,
            (None, Some(room)) => Need::Guess(room),
            (None, None) if may_do_more => Need::Unknown { is_tested },
            (None, None) => served,
        }
    }

    fn is_few(&self, bound: &Size) -> bool {
        let width = self.values.listing.signature.workgroup_size[self.axis as usize];
        bound.number().is_some_and(|number| number < width.max(2))
    }

    fn hint(&mut self, grounds: Grounds) -> Option<Size> {
        self.hints.entry(grounds).or_insert_with(|| self.evidence.furthest(grounds)).clone()
    }

    fn is_store(&self, id: StepId) -> bool {
        matches!(self.values.listing.steps[id], Step::Store { .. })
    }

    /// Whether many positions share an element, although the host can't tell how many.
    fn is_shared_by_many(&self, index: StepId) -> bool {
        let values = self.values;
        let is_quotient = matches!(values.source(index), Step::Apply { op: Op::Div | Op::Shr, .. });
        let is_wide = values.listing.signature.workgroup_size[self.axis as usize] > 1;
        values.refuel();
        is_quotient && values.makeup(index).follows.has(self.axis)
            || is_wide && values.is_per_workgroup(index)
    }

    fn is_fixed(&self, index: StepId) -> bool {
        self.values.refuel();
        self.values.size(index).is_some()
    }
}
