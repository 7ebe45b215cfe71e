//! Cuts neighbours into runs, each of which one aligned access can stand for, and says what that needs.

use twinlane_ir::internal::{ArrayId, Few, Op, Space};

use super::alignment::{Alignment, Needs};
use super::neighbours::{self, Neighbours};
use crate::module::{Function, Globals, Inst, Value};
use crate::pass::Pass;
use crate::passes::invariant::is_fixed_before;
use crate::passes::sum::Sum;
use crate::target::Target;

const MOST_BYTES: usize = 16;
/// A vector has no more. Longer runs are moved as raw words.
pub(super) const MOST_LANES: usize = 4;
/// How many conditions deep two guards are compared.
const GUARD_DEPTH: u32 = 3;

pub(super) struct Run {
    pub array: ArrayId,
    pub lanes: usize,
    /// Each access with its lane, by ascending lane. Loads may leave some out.
    pub members: Few<(usize, Value), 4>,
    /// The member that the wide access takes the place of: the first load, or the last store.
    pub place: (usize, Value),
    /// What makes the first lane's index a multiple of the lanes.
    pub index: Needs,
    /// What then makes each lane happen just if the one at `place` does.
    pub guards: Needs,
    /// Whether it is worth a test of its own, with the single accesses for where that fails.
    pub may_branch: bool,
    /// Whether it is a `load4` or the like.
    pub is_marked: bool,
    pub shortcut: Option<Value>,
    pub is_in_loop: bool,
}

/// What there is to merge in a function.
pub(super) struct Found {
    pub runs: Vec<Run>,
    /// The loads that give what an earlier one did, each with that.
    pub repeats: Vec<(Value, Value)>,
    pub alignment: Alignment,
}

pub(super) fn find(
    function: &Function,
    globals: &Globals<'_>,
    target: &dyn Target,
    is_cold: bool,
) -> Option<Found> {
    let groups = Some(neighbours::find(function, globals, is_cold)).filter(|groups| !groups.is_empty())?;
    let found = Found { runs: Vec::new(), repeats: Vec::new(), alignment: Alignment::of(function) };
    let mut cutter = Cutter { function, globals, target, found };
    groups.iter().for_each(|group| cutter.cut(group));
    Some(cutter.found)
}

struct Cutter<'a> {
    function: &'a Function,
    globals: &'a Globals<'a>,
    target: &'a dyn Target,
    found: Found,
}

/// Accesses with their constants, by ascending constant.
type Members = [(u32, Value)];

impl Cutter<'_> {
    fn cut(&mut self, group: &Neighbours) {
        let (array, mut left) = (&self.globals.arrays[group.array], group.members.clone());
        if !self.globals.machine.passes.contains(Pass::FindRuns) {
            left.retain(|it| self.mark_of(it.1).is_some());
        }
        left.sort_unstable();
        left.dedup_by(|later, first| {
            let is_repeat =
                later.0 == first.0 && self.function[later.1].guard() == self.function[first.1].guard();
            self.found.repeats.extend(is_repeat.then_some((later.1, first.1)));
            later.0 == first.0
        });
        let widths = (1..=(MOST_BYTES / array.element.size_bytes()).ilog2()).rev().map(|level| 1 << level);
        for lanes in widths.filter(|&lanes| self.target.moves_run(array, lanes)) {
            let index = self.found.alignment.of_terms(&group.terms, lanes);
            let mut rest = &left[..];
            let mut kept = Few::new();
            while let Some(&(first, _)) = rest.first() {
                let lane = first as usize % lanes;
                let within = |it: &&(u32, Value)| ((it.0 - first) as usize) < lanes - lane;
                let aligned = &rest[..rest.iter().take_while(within).count()];
                let run = match index {
                    Needs::UNKNOWN => None,
                    _ => self.run(group, aligned, lane, lanes, index),
                };
                // Only a `load4` is likely enough to be aligned, where nothing shows that it is.
                let is_odd = index == Needs::NOTHING && lane != 0;
                let marked = rest.get(..lanes).filter(|it| !is_odd && self.is_one_mark(it));
                let run = run.or_else(|| self.run(group, marked?, 0, lanes, Needs::UNKNOWN));
                kept.extend(run.is_none().then_some(rest[0]));
                rest = &rest[run.as_ref().map_or(1, |run| run.members.len())..];
                self.found.runs.extend(run);
            }
            left = kept;
        }
    }

    /// Which lane of how many an access is, if it is one of a `load4` or the like.
    fn mark_of(&self, access: Value) -> Option<(usize, usize)> {
        let (marks, step) = (&self.globals.program.runs, self.function[access].step);
        let mark = marks.get(marks.partition_point(|mark| mark.end <= step))?;
        mark.contains(&step).then(|| ((step - mark.start).index(), (mark.end - mark.start).index()))
    }

    fn is_one_mark(&self, members: &Members) -> bool {
        members.iter().enumerate().all(|(lane, &(constant, access))| {
            (constant - members[0].0) as usize == lane && self.mark_of(access) == Some((lane, members.len()))
        })
    }

    /// The first of `members` is in the lane `first`.
    fn run(
        &mut self,
        group: &Neighbours,
        members: &Members,
        first: usize,
        lanes: usize,
        index: Needs,
    ) -> Option<Run> {
        let (function, array) = (self.function, &self.globals.arrays[group.array]);
        let is_whole = members.len() == lanes;
        let spans_halves =
            first < lanes / 2 && first + (members.last()?.0 - members[0].0) as usize >= lanes / 2;
        // Nothing writes a `read` buffer, so a load of more than is wanted can't race.
        if !(is_whole || (array.space == Space::ReadBuffer && spans_halves && 2 * members.len() >= lanes)) {
            return None;
        }
        let is_marked = members.iter().any(|it| self.mark_of(it.1).is_some());
        let members: Few<_, 4> =
            members.iter().map(|it| (first + (it.0 - members[0].0) as usize, it.1)).collect();
        let places = members.iter().copied();
        let place = if group.is_store { places.max_by_key(|it| it.1) } else { places.min_by_key(|it| it.1) }?;
        let mut guards = members.iter().fold(Needs::NOTHING, |all, &(lane, member)| {
            all.and(match (function[place.1].guard(), function[member].guard()) {
                (Some(own), Some(other)) => {
                    self.agreeing([(place.0, own), (lane, other)], lanes, GUARD_DEPTH)
                }
                (own, other) => Needs::of(own == other),
            })
        });
        // The lanes past the last that is wanted must be there. In an array of records, they are.
        if members.last()?.0 + 1 < lanes {
            let is_record = is_marked || (group.members.len() < lanes && !group.terms.is_empty());
            guards = guards.and(match array.count {
                Some(count) => Needs::of((count as usize).is_multiple_of(lanes)),
                None if is_record => self.found.alignment.of_length(group.array, lanes),
                None => Needs::UNKNOWN,
            });
        }
        let is_ready = |inst: &Inst| inst.operands().iter().all(|&it| is_fixed_before(function, place.1, it));
        let may_branch = is_whole
            && (is_marked || (lanes >= MOST_LANES && index != Needs::UNKNOWN))
            && (group.is_store || members.iter().all(|it| is_ready(&function[it.1])));
        let Neighbours { array, shortcut, is_in_loop, .. } = *group;
        // No test is for the sake of a cold arm.
        let is_possible = match group.is_cold {
            true => index.and(guards) == Needs::NOTHING,
            false => may_branch || index.and(guards) != Needs::UNKNOWN,
        };
        is_possible.then_some(Run {
            array,
            lanes,
            members,
            place,
            index,
            guards,
            may_branch,
            is_marked,
            shortcut,
            is_in_loop,
        })
    }

    /// What makes the conditions of two lanes equal. `i + lane < n` is, if `i` and `n` are multiples of the lanes.
    fn agreeing(
        &self,
        [(lane, own), (other_lane, other)]: [(usize, Value); 2],
        lanes: usize,
        depth: u32,
    ) -> Needs {
        if own == other || depth == 0 {
            return Needs::of(own == other);
        }
        let (function, [own, other]) = (self.function, [own, other].map(|it| &self.function[it]));
        let [[a, b, _], [c, d, _]] = [own, other].map(Inst::applied_to);
        let part = |own, other| self.agreeing([(lane, own), (other_lane, other)], lanes, depth - 1);
        match own.as_apply().filter(|_| own.opcode() == other.opcode()) {
            Some((Op::And | Op::Or, ..)) => part(a, c).and(part(b, d)),
            Some((Op::Lt | Op::Ge, ty, _)) if b == d && ty.is_integer() && ty.width() == 32 => {
                let [own, other] = [a, c].map(|it| Sum::of(function, it));
                let is_in_step = other.past(&own) == Some((other_lane as u32).wrapping_sub(lane as u32));
                Needs::of(is_in_step && own.constant as usize % lanes == lane)
                    .and(self.found.alignment.of_terms(&own.terms, lanes))
                    .and(self.found.alignment.of_value(b, lanes))
            }
            _ => Needs::UNKNOWN,
        }
    }
}
