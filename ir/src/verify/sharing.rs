//! Tells when a large expression that clones share may take the value that it had where it was last listed.
//!
//! A program means what it would if it were written out. So that value must be in scope, and since then nothing
//! may have changed what the expression reads, or what its names stand for. This follows the steps only when it
//! is asked, so a program that shares nothing pays nothing.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::effects::Effects;
use crate::expr::{Address, Expr, Head};
use crate::index::{StepId, each};
use crate::op::Op;
use crate::verified::Listing;
use crate::walk::Repeats;

/// What an expression may do, each with what may then give it another value. A loop's later steps come round.
fn hazards() -> [(Effects, Effects); 3] {
    [
        (Effects::READS_JOIN, Effects::WRITES_JOIN | Effects::LOOPS),
        (Effects::READS, Effects::WRITES | Effects::SYNCHRONISES | Effects::LOOPS),
        (Effects::CONVERGES, Effects::JUMPS | Effects::LEAVES_LOOP),
    ]
}

/// Operands that have the same place get the same type. It is a number that no other place has.
pub(super) type Place = usize;

/// Counts the events that spoil all values: a name's change of meaning, a grid-wide point, and an error.
pub(super) type Era = usize;

struct Listed {
    value: StepId,
    era: Era,
    /// When it was finished, and which hazards it is open to.
    time: usize,
    is_open_to: [bool; 3],
    /// How many scopes were open, and when the innermost began.
    scope: (usize, Option<usize>),
    /// If it is made of flexible literals: the place that gives them their type.
    place: Option<Place>,
}

#[derive(Default)]
pub(super) struct Sharing {
    pub repeats: Repeats,
    listed: FxHashMap<Address, Listed>,
    places: Place,
    /// The steps that have been followed so far, and when each open scope began.
    followed: StepId,
    scopes: Vec<usize>,
    /// It ticks at each step that is followed, and at each question.
    clock: usize,
    /// For each hazard, when an expression was last open to it, and when it last struck.
    opened: [usize; 3],
    struck: [usize; 3],
    /// How many more terms [`may_be_eager`](Self::may_be_eager) may look at.
    fuel: usize,
}

impl Sharing {
    /// For a body whose steps begin at `start`.
    pub fn new(repeats: Repeats, start: StepId, fuel: usize) -> Self {
        Self { repeats, fuel, followed: start, ..Self::default() }
    }

    pub fn new_place(&mut self) -> Place {
        self.places += 1;
        self.places
    }

    /// Follows the steps that are new, and gives the time after them.
    pub fn now(&mut self, listing: &Listing) -> usize {
        for id in each(self.followed..listing.steps.next_idx()) {
            let effects = listing.effects(listing.steps[id]);
            self.clock += 1;
            for (hazard, (opens, strikes)) in hazards().into_iter().enumerate() {
                self.opened[hazard] =
                    if effects.intersects(opens) { self.clock } else { self.opened[hazard] };
                self.struck[hazard] =
                    if effects.intersects(strikes) { self.clock } else { self.struck[hazard] };
            }
            self.scopes.pop_if(|_| effects.intersects(Effects::CLOSES));
            self.scopes.extend(effects.intersects(Effects::OPENS).then_some(self.clock));
        }
        self.followed = listing.steps.next_idx();
        self.clock += 1;
        self.clock
    }

    /// Keeps the value of an expression that was begun at the time `start`, and has just been finished.
    pub fn keep(
        &mut self,
        listing: &Listing,
        address: Address,
        start: usize,
        (value, era, place): (StepId, Era, Option<Place>),
    ) {
        let time = self.now(listing);
        let (is_open_to, scope) =
            (self.opened.map(|at| at > start), (self.scopes.len(), self.scopes.last().copied()));
        self.listed.insert(address, Listed { value, era, time, is_open_to, scope, place });
    }

    /// The value that was kept, if listing the expression again here would give the same.
    pub fn reuse(
        &mut self,
        listing: &Listing,
        address: Address,
        era: Era,
        place: Place,
        is_flexible: impl Fn(StepId) -> bool,
    ) -> Option<StepId> {
        let now = self.now(listing);
        let listed = self.listed.get(&address)?;
        let (depth, began) = listed.scope;
        // In an inner scope, fewer invocations might take part in a subgroup operation.
        let [.., converges] = listed.is_open_to;
        let scopes = if converges { Some(&self.scopes[..]) } else { self.scopes.get(..depth) };
        let is_in_scope = scopes.is_some_and(|scopes| scopes.last().copied() == began);
        let open = || (0..self.struck.len()).filter(|&hazard| listed.is_open_to[hazard]);
        let is_spoilt = listed.era != era || open().any(|hazard| self.struck[hazard] > listed.time);
        // Once its literals have a type, what is made from it would seem to have that type in every place.
        let is_typed_alike = listed.place.is_none_or(|own| own == place && is_flexible(listed.value));
        if !is_in_scope || is_spoilt || !is_typed_alike {
            return None;
        }
        // What uses it is open to the same.
        open().for_each(|hazard| self.opened[hazard] = now);
        Some(listed.value)
    }

    /// Whether the large later operands of the `&&`s, `||`s and `if`s in `root` may as well always run, which keeps their
    /// values in scope. That is so if each load and each division there runs in any case, at another place.
    pub fn may_be_eager(&mut self, root: &Expr) -> bool {
        if root.has_effect() || root.has_call() || self.repeats.is_empty() {
            return false;
        }
        // All that is sure to run is met first.
        let (mut sure, mut unsure, mut seen) = (vec![root], Vec::new(), FxHashSet::default());
        // Printing and rewriting copy small expressions, so those are known by their terms.
        let mut small_and_sure = FxHashSet::default();
        while let Some((expr, is_sure)) =
            sure.pop().map(|it| (it, true)).or_else(|| Some((unsure.pop()?, false)))
        {
            let Some(fuel) = self.fuel.checked_sub(1) else { return false };
            self.fuel = fuel;
            if !seen.insert(expr.address()) {
                continue;
            }
            let head = expr.head();
            let effects = if let Head::Apply(op) = *head { op.info().effects } else { Effects::empty() };
            if matches!(*head, Head::Load(_) | Head::LoadRun(..)) || effects.contains(Effects::FAULTS) {
                if is_sure {
                    small_and_sure.extend((!expr.is_large()).then_some(expr));
                } else if expr.is_large() || !small_and_sure.contains(expr) {
                    return false;
                } else {
                    continue;
                }
            }
            match (&*head, expr.operands()) {
                _ if effects.contains(Effects::CONVERGES) => return false,
                (Head::Apply(Op::LazyAnd | Op::LazyOr) | Head::If, [left, rest @ ..]) => {
                    if is_sure { &mut sure } else { &mut unsure }.push(left);
                    // A small one stays under its own left side, which is enough where that is sure to run.
                    unsure.extend(rest.iter().filter(|right| right.is_large() || !is_sure));
                }
                (_, operands) => if is_sure { &mut sure } else { &mut unsure }.extend(operands),
            }
        }
        true
    }
}
