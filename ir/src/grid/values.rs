//! What a kernel's integers are made of: sizes, the invocation's position, the grid, and loop counters.

use std::cell::Cell;

use super::size::{Product, Size};
use super::ticket::Ticket;
use crate::dependence::Graph;
use crate::index::{IndexVec, StepId, VariableId, table};
use crate::op::{Builtin, Op};
use crate::step::Step;
use crate::verified::Listing;

/// The steps that one question may look at. That keeps the analysis linear, and its recursion shallow.
const FUEL: u32 = 96;
/// The terms of a size that is taken from the kernel.
const MAX_TERMS: usize = 128;
/// Beside the three axes, what a value may follow: the counter of a loop.
pub(super) const COUNTER: u8 = 3;

/// A set of axes, and perhaps [`COUNTER`].
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Axes(u8);

impl Axes {
    fn of(axis: u8) -> Self {
        Self(1 << axis)
    }

    pub fn has(self, axis: u8) -> bool {
        self.0 >> axis & 1 == 1
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Makeup {
    /// What it follows through sums, products and quotients. A hash, a remainder or a load follows nothing.
    pub follows: Axes,
    /// The axes whose `num_workgroups` it is worked out from.
    pub grid: Axes,
}

impl Makeup {
    fn and(self, other: Self) -> Self {
        Self { follows: Axes(self.follows.0 | other.follows.0), grid: Axes(self.grid.0 | other.grid.0) }
    }
}

/// A variable that is written more than once.
#[derive(Clone, Copy)]
pub(super) enum Change {
    /// It is only added to: by this value, at its first such write.
    Counts(StepId),
    Otherwise,
}

pub(super) struct Values<'a> {
    pub listing: &'a Listing,
    /// For each step, the one that computes its value: past conversions, and variables with one source.
    sources: IndexVec<StepId, StepId>,
    changes: IndexVec<VariableId, Option<Change>>,
    makeups: IndexVec<StepId, Makeup>,
    /// The axes that only continue x, as in `gid.y * width + gid.x`. x covers those alone.
    pub flat: [bool; 3],
    pub ticket: Option<Ticket>,
    fuel: Cell<u32>,
}

impl<'a> Values<'a> {
    pub fn new(listing: &'a Listing, graph: &Graph) -> Self {
        let mut values = Self {
            listing,
            sources: IndexVec::with_capacity(listing.steps.len()),
            changes: table(None, listing.variables.len()),
            makeups: table(Makeup::default(), listing.steps.len()),
            flat: [false; 3],
            ticket: None,
            fuel: Cell::new(0),
        };
        listing.steps.indices().for_each(|id| values.note_source(id, graph));
        values.ticket = Ticket::find(listing, |id| values.sources[id]);
        values.find_makeups();
        values.flat = [false, values.is_flat(1), values.is_flat(2)];
        values
    }

    fn note_source(&mut self, id: StepId, graph: &Graph) {
        let steps = &self.listing.steps;
        let origin = match steps[id] {
            Step::Apply { op: Op::Convert(to) | Op::Bitcast(to), ty, operands: [from, ..] } => {
                (to.is_integer() && ty.is_integer()).then_some(from)
            }
            Step::Part { vector, part, .. } => match steps[self.sources[vector]] {
                Step::Vector { parts, .. } => Some(parts[usize::from(part)]),
                _ => None,
            },
            Step::Read(read) => {
                graph.dependences(id.into()).find_map(|node| match steps[node.step(self.listing)?] {
                    Step::Write { variable, value } if variable == read => Some(value),
                    _ => None,
                })
            }
            Step::Write { variable, value } if self.listing.declarations[variable] != id => {
                let is_old = |operand: StepId| steps[operand] == Step::Read(variable);
                let amount = match steps[value] {
                    Step::Apply { op: Op::Add | Op::SatAdd, operands: [a, b, _], .. } => {
                        is_old(a).then_some(b).or(is_old(b).then_some(a))
                    }
                    _ => None,
                };
                let change = &mut self.changes[variable];
                *change = amount.map_or(Some(Change::Otherwise), |by| change.or(Some(Change::Counts(by))));
                None
            }
            _ => None,
        };
        self.sources.push(origin.map_or(id, |from| self.sources[from]));
    }

    /// A loop may use a variable above the line that changes it, so one walk is not always enough.
    fn find_makeups(&mut self) {
        const WALKS: usize = 4;
        let mut variables: IndexVec<VariableId, _> = table(Makeup::default(), self.listing.variables.len());
        for (variable, change) in variables.iter_mut().zip(&self.changes) {
            if let Some(Change::Counts(_)) = change {
                variable.follows = Axes::of(COUNTER);
            }
        }
        for _ in 0..WALKS {
            let before = variables.clone();
            for (id, &step) in self.listing.steps.iter_enumerated() {
                self.makeups[id] = match step {
                    _ if self.sources[id] != id => self.makeup(self.sources[id]),
                    Step::Read(variable) => variables[variable],
                    _ if self.ticket.is_some_and(|ticket| ticket.is_from(id, step)) => {
                        Makeup { follows: Axes::of(0), ..Makeup::default() }
                    }
                    _ => self.makeup_of(step),
                };
                if let Step::Write { variable, value } = step {
                    variables[variable] = variables[variable].and(self.makeup(value));
                }
            }
            if variables == before {
                break;
            }
        }
    }

    fn makeup_of(&self, step: Step) -> Makeup {
        let none = Makeup::default();
        let all = || step.operands().fold(none, |all, operand| all.and(self.makeup(operand)));
        match step {
            Step::Builtin(Builtin::GlobalId(axis) | Builtin::WorkgroupId(axis)) => {
                Makeup { follows: Axes::of(axis), ..none }
            }
            Step::Builtin(Builtin::NumWorkgroups(axis)) => Makeup { grid: Axes::of(axis), ..none },
            Step::For { start, step, .. } => {
                self.makeup(start).and(Makeup { follows: Axes::of(COUNTER), ..self.makeup(step) })
            }
            // A position as a share of the grid does not move on when the grid is short.
            Step::Apply { op: Op::Div, operands: [_, by, _], .. }
                if self.makeup(by).grid != Axes::default() =>
            {
                Makeup { follows: Axes::default(), ..all() }
            }
            Step::Apply { op, ty, .. } if ty.is_integer() && is_linear(op) => {
                let Makeup { follows, grid } = all();
                let position = follows.0 & !Axes::of(COUNTER).0;
                // In `gid.y * num_workgroups.x` it is y that suits itself to the grid, and not x.
                let is_folding = op == Op::Mul && grid.0 != 0 && position != 0 && grid.0 & position == 0;
                Makeup { follows, grid: if is_folding { Axes(position) } else { grid } }
            }
            Step::Apply { .. } => Makeup { follows: Axes::default(), ..all() },
            _ => none,
        }
    }

    pub fn makeup(&self, id: StepId) -> Makeup {
        self.makeups[id]
    }

    /// Whether the value moves along `axis` in steps that the grid sets, so that any grid does all the work.
    pub fn strides(&self, id: StepId, axis: u8) -> bool {
        self.makeup(id).follows.has(axis) && self.makeup(id).grid.has(axis)
    }

    /// The step that computes a value.
    pub fn source(&self, id: StepId) -> Step {
        self.listing.steps[self.sources[id]]
    }

    /// A variable's first value, and what becomes of it.
    pub fn history(&self, variable: VariableId) -> Option<(StepId, Change)> {
        let declaration = self.listing.steps[self.listing.declarations[variable]];
        Some((declaration.operands().next()?, self.changes[variable]?))
    }

    /// Starts a new question.
    pub fn refuel(&self) {
        self.fuel.set(FUEL);
    }

    /// As [`source`](Self::source), unless the question has gone on too long.
    pub fn look(&self, id: StepId) -> Option<Step> {
        self.fuel.set(self.fuel.get().checked_sub(1)?);
        Some(self.source(id))
    }

    pub fn number(&self, id: StepId) -> Option<i128> {
        match self.source(id) {
            Step::Constant(constant) if constant.ty.is_integer() => Some(constant.ty.to_i128(constant.bits)),
            _ => None,
        }
    }

    /// The value, if the host can work it out.
    pub fn size(&self, id: StepId) -> Option<Size> {
        if self.makeup(id) != Makeup::default() {
            return None;
        }
        let signature = &self.listing.signature;
        match self.look(id)? {
            Step::Constant(_) => Some((self.number(id)?.clamp(0, u32::MAX.into()) as u32).into()),
            Step::Param(at) => signature.params[at as usize].1.is_integer().then(|| Size::param(at)),
            Step::Len(array) => Some(match self.listing.arrays[array].count {
                Some(count) => count.into(),
                None => Size::length(array.index()),
            }),
            Step::Builtin(Builtin::SubgroupSize) => signature.subgroup_size.map(Size::from),
            Step::Builtin(Builtin::WorkgroupSize(axis)) => {
                Some(signature.workgroup_size[axis as usize].into())
            }
            Step::Apply { op, ty, operands: [a, b, _] } if ty.is_integer() && op.arity() == 2 => {
                self.apply(op, self.size(a)?, b)
            }
            _ => None,
        }
    }

    fn apply(&self, op: Op, left: Size, right: StepId) -> Option<Size> {
        let size = match op {
            Op::Add | Op::SatAdd => left.plus(&self.size(right)?),
            Op::Sub | Op::SatSub if self.is_signed_param(right) => return None,
            Op::Sub | Op::SatSub => left.minus(&self.size(right)?),
            Op::Mul => left.times(&self.size(right)?),
            Op::Div => left.over(&self.size(right)?),
            Op::Rem => left.modulo(&self.size(right)?),
            Op::Min => left.min(&self.size(right)?),
            Op::Max => left.max(&self.size(right)?),
            Op::Shl => left.times(&self.size(right)?.power_of_two()?),
            Op::Shr => left.over(&self.size(right)?.power_of_two()?),
            _ => return None,
        };
        (size.terms() <= MAX_TERMS).then_some(size)
    }

    /// The host takes a negative one as zero.
    pub fn is_signed_param(&self, id: StepId) -> bool {
        matches!(self.source(id), Step::Param(at) if self.listing.signature.params[at as usize].1.is_signed())
    }

    /// Whether the value is worked out from `wid` and sizes alone, so that a whole workgroup shares it.
    pub fn is_per_workgroup(&self, id: StepId) -> bool {
        match self.look(id) {
            Some(step @ Step::Apply { .. }) => step.operands().all(|operand| self.is_per_workgroup(operand)),
            Some(Step::Builtin(builtin)) => {
                matches!(builtin, Builtin::WorkgroupId(_) | Builtin::WorkgroupSize(_))
            }
            step => matches!(step, Some(Step::Constant(_) | Step::Param(_) | Step::Len(_))),
        }
    }

    pub fn product(&self, id: StepId) -> Option<Product> {
        match self.look(id)? {
            Step::Apply { op: Op::Mul, operands: [a, b, _], .. } => {
                Some(self.product(a)?.times(&self.product(b)?))
            }
            _ => self.size(id).map(Product::from),
        }
    }

    /// The most that the value can be, as for `min(count[0], len(queue))`.
    pub fn most(&self, id: StepId) -> Option<Size> {
        self.size(id).or_else(|| match self.look(id)? {
            Step::For { end, .. } => Some(self.most(end)?.minus(&1.into())),
            Step::Apply { op: Op::Min, operands: [a, b, _], .. } => either(self.most(a), self.most(b)),
            Step::Apply { op: Op::Clamp, operands: [.., high], .. } => self.most(high),
            Step::Apply { op: Op::Select, operands: [_, a, b], .. } => both(self.most(a), self.most(b)),
            // As in `n & !3`, and `turn & 3`.
            Step::Apply { op: Op::And, operands: [a, b, _], .. } => {
                let mask = u32::try_from(self.number(b)?).ok()?;
                self.size(a).or((mask < 1 << 16).then(|| mask.into()))
            }
            Step::Apply { op: Op::Rem, operands: [_, b, _], .. } => Some(self.size(b)?.minus(&1.into())),
            Step::Apply { op, ty, operands: [a, b, _] } if ty.is_integer() && is_linear(op) => {
                self.apply(op, self.most(a)?, b)
            }
            _ => None,
        })
    }
}

/// The lesser of two bounds, of which one is enough.
pub(super) fn either(a: Option<Size>, b: Option<Size>) -> Option<Size> {
    match (a, b) {
        (Some(a), Some(b)) if a.terms() <= 4 * MAX_TERMS => Some(a.min(&b)),
        (a, b) => a.or(b),
    }
}

/// The greater of two bounds, which are both needed.
pub(super) fn both(a: Option<Size>, b: Option<Size>) -> Option<Size> {
    Some(a?.max(&b?))
}

/// `|` and `max` are at least their operands, and so count as sums here.
pub(super) fn is_linear(op: Op) -> bool {
    use Op::*;
    matches!(op, Add | SatAdd | Or | Max | Sub | SatSub | Mul | Shl | Div | Shr)
}
