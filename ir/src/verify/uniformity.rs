//! Proves that all of a workgroup reaches each barrier together, and all of a subgroup each subgroup operation.
//!
//! A value is uniform if no path in the graph of dependences leads from it to one that differs between
//! invocations. A routine is summed up by the parameters that such paths end at, so each call is judged by itself.

use std::collections::VecDeque;
use std::ops::Range;

use rustc_hash::FxHashSet;

use super::state::Verifier;
use crate::dependence::{Graph, NodeId};
use crate::effects::Effects;
use crate::error::{Error, Faults};
use crate::index::{IndexVec, RoutineId, StepId, each, table};
use crate::op::{Builtin, Op};
use crate::step::Step;
use crate::verified::Listing;

pub(super) const EXITS: Effects = Effects::JUMPS.union(Effects::LEAVES_LOOP);
const UNSEEN: NodeId = NodeId::NONE;

/// The invocations among which a value is to be the same.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scope {
    Workgroup,
    Subgroup,
}

/// What must be uniform for the sake of the step `cause`.
#[derive(Clone, Copy)]
pub(super) struct Demand {
    pub at: StepId,
    pub cause: StepId,
    pub on: Demanded,
}

#[derive(Clone, Copy)]
pub(super) enum Demanded {
    Control,
    /// An index, or a scalar that is repeated to a tile.
    Operand(StepId),
    /// The position of a routine's parameter, and the call's `Pass` for it.
    Argument(usize, StepId),
}

/// What some values of a routine rest on.
#[derive(Clone, Copy, Default)]
struct Grounds {
    /// A bit for each parameter.
    parameters: u64,
    /// A step within that differs between invocations.
    source: Option<StepId>,
}

#[derive(Clone, Default)]
struct Summary {
    results: Vec<Grounds>,
    /// A step within that must be reached together, and the parameters that decide whether such steps are.
    demand: Option<(StepId, u64)>,
}

fn positions(bits: u64) -> impl Iterator<Item = usize> {
    (0..64).filter(move |position| bits >> position & 1 == 1)
}

struct Judge<'a> {
    listing: &'a Listing,
    graph: &'a Graph,
    scope: Scope,
    /// Whether it judges subgroup operations, or else all the other steps that need company.
    of_subgroups: bool,
    summaries: IndexVec<RoutineId, Summary>,
    /// The node through which each was first reached. What one search has cleared, the next skips.
    /// It also skips what led to a fault, so each cause is blamed once.
    reached_from: IndexVec<NodeId, NodeId>,
}

impl Verifier<'_> {
    /// A quick proof that serves most kernels, with no graph. It takes every variable to differ between
    /// invocations, and gives up at an exit that may.
    pub(super) fn is_plainly_uniform(&self) -> bool {
        let mut varies: IndexVec<StepId, bool> = IndexVec::with_capacity(self.facts.len());
        // How many of the open blocks only some invocations may enter.
        let mut divergent = 0u32;
        for &step in &self.listing.steps {
            let effects = self.listing.effects(step);
            let takes_varying = step.operands().any(|operand| varies[operand]);
            if divergent > 0 && effects.intersects(Effects::CONVERGES | EXITS)
                || takes_varying
                    && (effects.intersects(Effects::SYNCHRONISES | EXITS)
                        || matches!(step, Step::Repeat { .. }))
            {
                return false;
            }
            divergent += u32::from(step.opens_block() && (takes_varying || divergent > 0));
            divergent = divergent.saturating_sub(matches!(step, Step::End).into());
            varies.push(takes_varying || effects.intersects(Effects::VARIES | Effects::READS_JOIN));
        }
        self.listing.routines.is_empty()
    }

    pub(super) fn check_uniformity(&mut self, graph: &Graph) -> Result<(), Error> {
        let mut faults = Faults::default();
        let mut report = |scope, of_subgroups| {
            let mut judge = Judge::new(&self.listing, graph, scope, of_subgroups);
            for (demand, path) in judge.breaches() {
                faults.push(self.blame(demand, scope, &path));
                if faults.is_full() {
                    break;
                }
            }
        };
        report(Scope::Workgroup, false);
        let is_divergent = self.listing.uses_subgroups
            && Judge::new(&self.listing, graph, Scope::Workgroup, true).breaches().next().is_some();
        if is_divergent {
            report(Scope::Subgroup, true);
        }
        self.listing.has_divergent_subgroups = is_divergent;
        faults.take()
    }
}

impl<'a> Judge<'a> {
    fn new(listing: &'a Listing, graph: &'a Graph, scope: Scope, of_subgroups: bool) -> Self {
        let (summaries, reached_from) =
            (table(Summary::default(), listing.routines.len()), table(UNSEEN, graph.node_count()));
        let mut judge = Self { listing, graph, scope, of_subgroups, summaries, reached_from };
        for routine in listing.callees_first() {
            judge.summaries[routine] = judge.sum_up(routine);
        }
        judge
    }

    /// Each demand that is not met, with a way from it to a value that differs.
    fn breaches(&mut self) -> impl Iterator<Item = (Demand, Vec<StepId>)> {
        let mut last = None;
        self.demands(StepId::new(0)..self.listing.steps.next_idx()).into_iter().filter_map(move |demand| {
            let path = (last != Some(demand.at)).then(|| self.path_to_divergence(self.node_of(demand)))??;
            last = Some(demand.at);
            Some((demand, path))
        })
    }

    fn demands(&self, steps: Range<StepId>) -> Vec<Demand> {
        let mut demands = Vec::new();
        for at in each(steps) {
            let step = self.listing.steps[at];
            let is_of_subgroup = || matches!(step, Step::Apply { op, .. } if op.is_subgroup());
            if let Step::Call(routine) = step {
                let Some((cause, parameters)) = self.summaries[routine].demand else { continue };
                let argument = |position| Demanded::Argument(position, self.argument(at, routine, position));
                let all = [Demanded::Control].into_iter().chain(positions(parameters).map(argument));
                demands.extend(all.map(|on| Demand { at, cause, on }));
            } else if self.listing.effects(step).intersects(Effects::CONVERGES)
                && is_of_subgroup() == self.of_subgroups
            {
                let repeated = if let Step::Repeat { value, .. } = step { Some(value) } else { None };
                let operand = step.access().map(|(_, index, _)| index).or(repeated);
                let all = [Demanded::Control].into_iter().chain(operand.map(Demanded::Operand));
                demands.extend(all.map(|on| Demand { at, cause: at, on }));
            }
        }
        demands
    }

    fn argument(&self, call: StepId, routine: RoutineId, position: usize) -> StepId {
        call - (self.listing.routines[routine].parameters.len() - position)
    }

    fn node_of(&self, demand: Demand) -> NodeId {
        match demand.on {
            Demanded::Control => self.graph.control[demand.at],
            Demanded::Operand(value) | Demanded::Argument(_, value) => value.into(),
        }
    }

    fn sum_up(&self, id: RoutineId) -> Summary {
        let (routine, demands) =
            (&self.listing.routines[id], self.demands(self.listing.routines[id].steps.clone()));
        let exits: Vec<StepId> =
            each(routine.steps.clone()).filter(|&at| self.listing.steps[at] == Step::Return).collect();
        let result = |back| self.grounds(exits.iter().map(|&exit| NodeId::from(exit - back)).collect());
        let parameters =
            self.grounds(demands.iter().map(|&demand| self.node_of(demand)).collect()).parameters;
        Summary {
            results: (1..=routine.results.len()).rev().map(result).collect(),
            demand: demands.first().map(|demand| (demand.cause, parameters)),
        }
    }

    fn grounds(&self, mut pending: Vec<NodeId>) -> Grounds {
        let (mut grounds, mut seen) = (Grounds::default(), FxHashSet::default());
        while let Some(node) = pending.pop() {
            if !seen.insert(node) {
                continue;
            }
            match node.step(self.listing).map(|at| (at, self.listing.steps[at], self.source(at))) {
                Some((.., source @ Some(_))) => grounds.source = grounds.source.or(source),
                Some((at, Step::Receive { position, .. }, _)) if self.listing.call_of(at).is_none() => {
                    grounds.parameters |= 1 << position;
                }
                _ => self.each_dependence(node, |next| pending.push(next)),
            }
        }
        grounds
    }

    /// The step that makes this one's value differ, if that is itself, or is in the routine that it comes from.
    fn source(&self, at: StepId) -> Option<StepId> {
        match self.listing.steps[at] {
            Step::Receive { position, .. } => {
                self.summaries[self.listing.call_of(at)?.1].results[position as usize].source
            }
            step => (self.listing.effects(step).intersects(Effects::VARIES) && !self.is_levelled(step))
                .then_some(at),
        }
    }

    /// Whether its value is the same for all in the scope, whatever its first operand is.
    fn is_levelled(&self, step: Step) -> bool {
        let is_subgroup = self.scope == Scope::Subgroup;
        match step {
            Step::Apply { op, .. } if op.is_workgroup() => op.combiner().is_some(),
            _ if !is_subgroup => false,
            Step::Apply { op: Op::SubgroupBallot | Op::SubgroupShuffle, .. }
            | Step::Builtin(Builtin::SubgroupId) => true,
            Step::Apply {
                op: op @ (Op::Div | Op::Shr | Op::Lt | Op::Ge),
                operands: [position, by, _],
                ..
            } => {
                let divisor = match (op, self.listing.steps[by]) {
                    (Op::Div | Op::Lt | Op::Ge, Step::Builtin(Builtin::SubgroupSize)) => self.row_part(),
                    (Op::Div | Op::Lt | Op::Ge, Step::Constant(constant)) => Some(constant.bits),
                    (_, Step::Constant(constant)) => Some(1 << (constant.bits % 32)),
                    _ => None,
                };
                let is_on_x = matches!(
                    self.listing.steps[position],
                    Step::Builtin(Builtin::LocalId(0) | Builtin::GlobalId(0))
                );
                is_on_x
                    && divisor
                        .zip(self.row_part())
                        .is_some_and(|(divisor, size)| divisor > 0 && divisor % size == 0)
            }
            Step::Builtin(Builtin::LocalId(1..) | Builtin::GlobalId(1..)) => self.row_part().is_some(),
            Step::Apply { op, .. } => op.combiner().is_some(),
            _ => false,
        }
    }

    /// The size that `subgroup(N)` fixes, if each subgroup then lies within one row of the workgroup.
    fn row_part(&self) -> Option<u64> {
        let signature = &self.listing.signature;
        signature
            .subgroup_size
            .filter(|&size| signature.workgroup_size[0].is_multiple_of(size))
            .map(u64::from)
    }

    fn each_dependence(&self, node: NodeId, mut visit: impl FnMut(NodeId)) {
        let Some(at) = node.step(self.listing) else { return self.graph.dependences(node).for_each(visit) };
        let step = self.listing.steps[at];
        if let (Step::Receive { position, .. }, Some((call, routine))) = (step, self.listing.call_of(at)) {
            let parameters = positions(self.summaries[routine].results[position as usize].parameters);
            parameters.for_each(|position| visit(self.argument(call, routine, position).into()));
        } else if self.is_levelled(step) {
            step.operands().skip(1).for_each(|operand| visit(operand.into()));
        } else {
            return self.graph.dependences(node).for_each(visit);
        }
        visit(self.graph.control[at]);
    }

    /// The steps on a shortest way from `start` to a value that differs between invocations.
    fn path_to_divergence(&mut self, start: NodeId) -> Option<Vec<StepId>> {
        if self.reached_from[start] != UNSEEN {
            return None;
        }
        let (mut reached_from, mut queue, mut path) =
            (std::mem::take(&mut self.reached_from), VecDeque::from([start]), None);
        reached_from[start] = start;
        while let Some(node) = queue.pop_front() {
            if let Some(source) = node.step(self.listing).and_then(|step| self.source(step)) {
                let back = std::iter::successors(Some(node), |&at| (at != start).then(|| reached_from[at]));
                let mut steps: Vec<StepId> = back.filter_map(|at| at.step(self.listing)).collect();
                steps[0] = source;
                steps.reverse();
                path = Some(steps);
                break;
            }
            self.each_dependence(node, |next| {
                if reached_from[next] == UNSEEN {
                    reached_from[next] = node;
                    queue.push_back(next);
                }
            });
        }
        self.reached_from = reached_from;
        path
    }
}
