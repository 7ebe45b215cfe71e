//! Finds the accesses whose addresses follow from an earlier one's, or from their own in the round before.

use std::cell::OnceCell;

use twinlane_ir::internal::{ArrayId, Effects, Few, Space, Type};

use super::sum::{Factors, Sum, greatest_sum};
use crate::module::{Function, Globals, Inst, Opcode, Value};
use crate::passes::invariant::is_fixed_before;

/// In a buffer with fewer elements, the distance between any two is an `i32`, even if one is `2 * NEAR` past its end.
pub(super) const LONG_BUFFER: u32 = (1 << 31) - 2 * NEAR;
const NEAR: u32 = 1 << 16;
/// How many of the latest leaders an access is compared with.
const LEADERS_TRIED: usize = 24;
/// Each stepped address holds two registers through its loop.
const MOST_STEPPED: usize = 8;
/// How many times over an access counts for being in a loop.
const LOOP_WEIGHT: u32 = 8;

/// Where an access's address comes from.
pub(super) enum Link {
    /// That of an earlier access, and so many elements more: a constant, and perhaps a multiple of a value.
    After { leader: Value, elements: i32, stride: Option<(Factors, u32)> },
    /// Its own in the round before, of the loop with this counter.
    Stepped { counter: Value, index: Box<Sum> },
}

#[derive(Default)]
pub(super) struct Links {
    /// By ascending access.
    pub links: Vec<(Value, Link)>,
    /// The shortcuts that must also test that no buffer is long, in order.
    pub testing: Few<Value, 2>,
    /// How many addresses need that test outside all shortcuts, with those in loops weighted.
    pub untested_gain: u32,
}

/// An access that later ones may follow.
struct Leader {
    access: Value,
    array: ArrayId,
    index: OnceCell<Sum>,
    depth: usize,
}

#[derive(Clone, Copy, Default)]
struct Place {
    /// What opens the innermost block.
    opener: Value,
    /// The outermost shortcut whose hot arm this is in.
    shortcut: Option<Value>,
    is_cold: bool,
    is_in_loop: bool,
}

struct Search<'a> {
    function: &'a Function,
    globals: &'a Globals<'a>,
    /// Whether all of the function may take it that no buffer is long.
    is_tested: bool,
    open: Few<Place>,
    leaders: Few<Leader, 6>,
    found: Links,
}

pub(super) fn find(function: &Function, globals: &Globals<'_>, is_tested: bool) -> Links {
    let (open, leaders, found) = (Few::new(), Few::new(), Links::default());
    let mut search = Search { function, globals, is_tested, open, leaders, found };
    let matters = Effects::READS | Effects::WRITES | Effects::OPENS | Effects::CLOSES | Effects::JUMPS;
    for (value, inst) in function.iter().filter(|(_, inst)| inst.has(matters)) {
        search.take(value, inst);
    }
    search.found
}

impl Search<'_> {
    fn place(&self) -> Place {
        self.open.last().copied().unwrap_or_default()
    }

    fn take(&mut self, value: Value, inst: &Inst) {
        let (function, inner) = (self.function, self.place());
        if inst.has(Effects::CLOSES) {
            self.open.pop();
            self.leaders.truncate(self.leaders.partition_point(|leader| leader.depth <= self.open.len()));
        }
        let mut place = self.place();
        let shortcut =
            |opener: &Inst| Some(opener.operand(0)).filter(|&it| function[it].opcode() == Opcode::Shortcut);
        match inst.opcode() {
            Opcode::If => place.shortcut = place.shortcut.or(shortcut(inst)),
            Opcode::Else => place.is_cold |= shortcut(&function[inner.opener]).is_some(),
            Opcode::Access(_, access) if !(place.is_cold || access.is_addressed) => {
                if function.constant(inst.operand(0)).is_none() {
                    self.access(value, access.array);
                }
            }
            opcode => {
                place.is_cold |= opcode == Opcode::For { is_minor: true };
                place.is_in_loop |= inst.has(Effects::LOOPS);
            }
        }
        if inst.has(Effects::OPENS) {
            self.open.push(Place { opener: value, ..place });
        }
    }

    fn access(&mut self, access: Value, array: ArrayId) {
        let (function, own) = (self.function, self.function[access].operand(0));
        let new = Leader { access, array, index: OnceCell::new(), depth: self.open.len() };
        let index = || new.index.get_or_init(|| Sum::of(function, own));
        let leaders = || self.leaders.iter().rev().take(LEADERS_TRIED).filter(|leader| leader.array == array);
        // An address that follows from the index alone is found again by the target.
        if let Some(leader) = leaders().find(|leader| function[leader.access].operand(0) == own) {
            let link = Link::After { leader: leader.access, elements: 0, stride: None };
            let is_linked = self.found.links.binary_search_by_key(&leader.access, |it| it.0).is_ok();
            return self.found.links.extend(is_linked.then_some((access, link)));
        }
        let may_rely = self.may_rely(array);
        // Narrow addresses take a product for nothing, so ptxas does the rest as well itself.
        let may_stride = may_rely && self.globals.space(array).is_buffer();
        let (mut strided, mut near) = (None, None);
        for leader in leaders() {
            let first = &function[leader.access];
            let (sum, is_in_bounds) =
                (leader.index.get_or_init(|| Sum::of(function, first.operand(0))), first.guard().is_none());
            if sum.terms != index().terms {
                let may_stride = is_in_bounds && may_stride;
                strided =
                    strided.or_else(|| self.strided(leader.access, &may_stride.then(|| index().minus(sum))?));
                continue;
            }
            let elements = index().constant.wrapping_sub(sum.constant) as i32;
            let lower = if elements < 0 { index() } else { sum };
            let never_wraps =
                greatest_sum(function, self.globals, lower) + u64::from(elements.unsigned_abs()) < 1 << 32;
            // A leader that is far out of bounds may itself have got a wrong address from another.
            let is_near = is_in_bounds || elements > -(NEAR as i32);
            if (never_wraps && is_near) || (is_in_bounds && may_rely) {
                near = Some((Link::After { leader: leader.access, elements, stride: None }, never_wraps));
                break;
            }
        }
        if let Some((link, never_wraps)) = near {
            return self.link(access, link, (!never_wraps).then_some(array));
        }
        if let Some(link) = strided.or_else(|| may_stride.then(|| self.stepped(access, index))?) {
            self.link(access, link, Some(array));
        }
        self.leaders.push(new);
    }

    fn strided(&self, leader: Value, distance: &Sum) -> Option<Link> {
        let [stride @ ((value, None), _)] = distance.terms[..] else { return None };
        let is_fixed = matches!(self.function[value].opcode(), Opcode::Argument(_))
            || value < self.function[leader].operand(0);
        let elements = distance.constant as i32;
        (is_fixed && elements.unsigned_abs() < NEAR).then_some(Link::After {
            leader,
            elements,
            stride: Some(stride),
        })
    }

    /// For an access that happens in every round of the innermost loop.
    fn stepped<'s>(&self, access: Value, index: impl Fn() -> &'s Sum) -> Option<Link> {
        let (function, counter, inst) = (self.function, self.open.last()?.opener, &self.function[access]);
        let is_counted =
            matches!(function[counter].opcode(), Opcode::For { .. }) && function[counter].ty == Type::U32;
        if !is_counted || inst.guard().is_some() || inst.operand(0) <= counter {
            return None;
        }
        let is_fixed = |value| is_fixed_before(function, counter, value);
        let is_linear = |&((a, b), _): &(Factors, u32)| match b {
            Some(b) if b == counter => is_fixed(a),
            _ => (a == counter || is_fixed(a)) && b.is_none_or(is_fixed),
        };
        let of_loop = self
            .found
            .links
            .iter()
            .rev()
            .take_while(|link| link.0 > counter)
            .take(LEADERS_TRIED * MOST_STEPPED);
        let has_room = of_loop.filter(|link| matches!(link.1, Link::Stepped { .. })).count() < MOST_STEPPED;
        let moves = |&((a, b), _): &(Factors, u32)| a == counter || b == Some(counter);
        (has_room
            && index().terms.iter().any(moves)
            && index().terms.iter().all(is_linear)
            && !goes_on_early(function, counter))
        .then(|| Link::Stepped { counter, index: index().clone().into() })
    }

    fn is_short(&self, array: ArrayId) -> bool {
        self.globals.arrays[array].count.is_some_and(|count| count < LONG_BUFFER)
    }

    /// Whether two indices that are in bounds may be taken to differ by what they do as `i32`s.
    fn may_rely(&self, array: ArrayId) -> bool {
        self.globals.space(array) != Space::Private
            && (self.is_short(array)
                || ((self.is_tested || self.place().shortcut.is_some())
                    && self.globals.plan.has_room_for_arguments()))
    }

    fn link(&mut self, access: Value, link: Link, relies_on: Option<ArrayId>) {
        let place = self.place();
        match place.shortcut {
            _ if relies_on.is_none_or(|array| self.is_short(array)) => {}
            Some(shortcut) if self.found.testing.last() == Some(&shortcut) => {}
            Some(shortcut) => self.found.testing.push(shortcut),
            None => self.found.untested_gain += if place.is_in_loop { LOOP_WEIGHT } else { 1 },
        }
        self.found.links.push((access, link));
    }
}

/// Whether a loop has a `continue` of its own.
fn goes_on_early(function: &Function, counter: Value) -> bool {
    let (mut depth, mut inner_loop) = (0, None);
    function.insts()[counter + 1..].iter().filter(|inst| !inst.is_pure()).find_map(|inst| {
        depth += inst.nesting();
        inner_loop = inner_loop.filter(|&inner| depth >= inner).or(inst.has(Effects::LOOPS).then_some(depth));
        let is_early = inst.opcode() == Opcode::Continue && inner_loop.is_none();
        (is_early || depth < 0).then_some(is_early)
    }) == Some(true)
}
