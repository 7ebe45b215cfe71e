//! Chooses the stretches of code that get a test, and the checks that each covers.
//!
//! Each check is tried at the outermost statement around it first. A stretch runs on from there, within its block,
//! to the last check that the same test can cover. What is left may get a stretch inside that one's hot arm.

use std::ops::Range;

use twinlane_ir::internal::{Effects, Few, IndexVec, each};

use super::expansion::Expansions;
use super::prover::prove;
use super::survey::{Check, Survey};
use super::test::Need;
use super::values::{Extent, Values};
use super::worth::{is_open_ended, long_loops, within};
use crate::module::{Opcode, Sharing, Value};

/// The instructions that second forms may add to a function.
const MOST_GROWTH: usize = 4096;
/// So much code with no check to share, once it is unrolled, ends a stretch rather than be copied.
const LONGEST_GAP: u64 = 2048;
/// A stretch takes in the rest of its block if that is no longer, and so hands no values on.
const LONGEST_TAIL: u64 = 48;
/// These bound the work, and the size of a test.
const MOST_PROOFS: u32 = 2048;
const MOST_NEEDS: usize = 24;
const MOST_SCOPES: usize = 24;
/// What a test and its branch cost, in checks; and each need that is more than a limit on the grid.
const TEST_COST: u64 = 4;
const NEED_COST: u64 = 1;

/// A stretch of one block that gets two forms.
pub(super) struct Scope {
    pub range: Range<Value>,
    pub needs: Vec<Need>,
}

/// What becomes of a check.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fate {
    /// With the first reason that was found.
    Stays(Option<Sharing>),
    /// It can't fail.
    Goes,
    /// The hot arm of the scope at this position has none.
    Shared(usize),
}

/// A check that a scope could cover.
struct Covered {
    check: usize,
    needs: Vec<Need>,
    weight: u64,
    /// The end of the scope's statement that holds it.
    end: Value,
}

pub(super) struct Chooser<'c, 'a> {
    values: &'c mut Values<'a>,
    survey: &'a Survey,
    /// For each place, how many instructions before it need invocations to meet.
    meetings: IndexVec<Value, u32>,
    /// Whether every test must be uniform, wherever it stands.
    stays_uniform: bool,
    long_loops: Vec<Value>,
    /// In the order of their starts. Of two, one is within the other or wholly after it.
    scopes: Vec<Scope>,
    fates: Vec<Fate>,
    growth: usize,
    proofs: u32,
}

pub(super) fn choose<'a>(
    values: &mut Values<'a>,
    survey: &'a Survey,
    stays_uniform: bool,
) -> (Vec<Scope>, Vec<Fate>) {
    let function = values.function;
    let counts = function.insts().iter().scan(0, |count, inst| {
        *count += u32::from(inst.has(Effects::CONVERGES));
        Some(*count)
    });
    let (meetings, fates) =
        ([0].into_iter().chain(counts).collect(), vec![Fate::Stays(None); survey.checks.len()]);
    let mut chooser = Chooser {
        values,
        survey,
        meetings,
        stays_uniform,
        long_loops: long_loops(function),
        scopes: Vec::new(),
        fates,
        growth: 0,
        proofs: 0,
    };
    let mut is_tried = function.table(false);
    for (position, check) in survey.checks.iter().enumerate() {
        let around: Few<Value> = survey.statements_around(function, check.user).collect();
        for &statement in around.iter().rev() {
            let is_open =
                matches!(chooser.fates[position], Fate::Stays(_)) && chooser.scopes.len() < MOST_SCOPES;
            if is_open && !std::mem::replace(&mut is_tried[statement], true) {
                chooser.start_with(statement);
            }
        }
    }
    (chooser.scopes, chooser.fates)
}

impl Chooser<'_, '_> {
    fn meets(&self, range: Range<Value>) -> bool {
        self.stays_uniform || self.meetings[range.start] != self.meetings[range.end]
    }

    /// All that a scope which starts with `statement` may take.
    fn window(&self, statement: Value) -> Range<Value> {
        let (function, survey) = (self.values.function, self.survey);
        let (mut floor, mut end) = (Value::new(0), function.end());
        end = survey.blocks[statement].map_or(end, |block| survey.closers[block]);
        for Scope { range, .. } in &self.scopes {
            (floor, end) = match range.contains(&statement) {
                true => (floor.max(range.start + 1), end.min(range.end)),
                false => (floor.max(range.end), end),
            };
        }
        // The hot arm is then spared the comparison too.
        let start = each(floor..statement).rev().take_while(|&it| function[it].can_move()).last();
        // A `While` must stay in its own block.
        let mut last = statement;
        while last < end && function[last].opcode() != Opcode::While {
            let next = survey.after(function, last);
            if self.growth + (next - start.unwrap_or(statement)).index() > MOST_GROWTH {
                break;
            }
            last = next;
        }
        start.unwrap_or(statement)..last
    }

    fn start_with(&mut self, statement: Value) {
        self.proofs += 1;
        if self.proofs >= MOST_PROOFS {
            return;
        }
        let (function, survey, window) = (self.values.function, self.survey, self.window(statement));
        let mut covered = self.coverable(statement, window.clone());
        // A test of a value that only one check has would only be that check, made early.
        let weight_of = |atom: Value| -> u64 {
            let has_it =
                |it: &&Covered| it.needs.iter().any(|need| need.margin.atoms().any(|own| own == atom));
            covered.iter().filter(has_it).map(|it| it.weight).sum()
        };
        let atoms = covered.iter().flat_map(|it| &it.needs).flat_map(|need| need.atoms(self.values));
        let lone: Vec<Value> =
            atoms.filter(|&it| self.values.traits[it].is_data && weight_of(it) < 2).collect();
        covered
            .retain(|it| !it.needs.iter().flat_map(|need| need.margin.atoms()).any(|it| lone.contains(&it)));
        // The guards of a loop's step go along, but are no reason to copy it.
        let mut ends = covered.iter().filter(|it| it.weight > 0).map(|it| it.end);
        let Some(first) = ends.next().filter(|&end| end <= survey.after(function, statement)) else { return };
        let mut end = ends.next_back().unwrap_or(first);
        covered.retain(|it| it.end <= end);
        // At an edge, deciding the program's own conditions would send long loops down the cold path.
        let has_loop = each(window.start..end).any(|it| is_open_ended(function, &function[it]));
        covered.retain(|it| !(has_loop && survey.checks[it.check].is_written));

        let mut needs: Vec<Need> = Vec::new();
        covered.retain(|it| {
            let fits = needs.len() + it.needs.len() <= MOST_NEEDS;
            for need in it.needs.iter().filter(|_| fits) {
                if !needs.iter().any(|other| other.implies(need)) {
                    needs.retain(|other| !need.implies(other));
                    needs.push(need.clone());
                }
            }
            fits
        });
        let dear = needs.iter().filter(|need| !need.is_limit_on_grid(self.values)).count() as u64;
        let pays = covered.iter().map(|it| it.weight).sum::<u64>() >= TEST_COST + NEED_COST * dear;
        let is_one_branch = function[statement].opcode() == Opcode::If
            && survey.closers[statement] + 1 == end
            && covered.iter().all(|it| survey.checks[it.check].user != statement);
        if !pays {
            covered.iter().for_each(|it| self.explain(it.check, Sharing::Few));
        }
        if !pays || is_one_branch {
            return;
        }
        let varies = needs.iter().any(|need| self.varies(need));
        if survey.sizes[window.end] - survey.sizes[end] <= LONGEST_TAIL
            && !(varies && self.meets(end..window.end))
            && window.end == survey.blocks[statement].map_or(function.end(), |block| survey.closers[block])
        {
            end = window.end;
        }
        covered.iter().for_each(|it| self.fates[it.check] = Fate::Shared(self.scopes.len()));
        self.growth += (end - window.start).index();
        self.scopes.push(Scope { range: window.start..end, needs });
    }

    /// Whether a need may hold for only some of a workgroup.
    fn varies(&self, need: &Need) -> bool {
        need.margin.atoms().any(|atom| self.values.traits[atom].extent == Extent::Invocation)
    }

    fn explain(&mut self, check: usize, reason: Sharing) {
        if let Fate::Stays(first) = &mut self.fates[check] {
            first.get_or_insert(reason);
        }
    }

    /// The checks that a test at the start of `window` could cover.
    fn coverable(&mut self, statement: Value, window: Range<Value>) -> Vec<Covered> {
        let (function, survey) = (self.values.function, self.survey);
        let mut expansions = Expansions::new(survey, window.start);
        let (mut covered, mut varies) = (Vec::<Covered>::new(), false);
        let first = survey.checks.partition_point(|it| it.user < window.start);
        let checks = survey.checks.iter().enumerate().skip(first).take_while(|(_, it)| it.user < window.end);
        for (position, check) in checks {
            let around = survey.statements_around(function, check.user).take_while(|&it| it >= statement);
            let around: Few<Value> = around.collect();
            if around.iter().any(|it| self.long_loops.binary_search(it).is_ok()) {
                continue;
            }
            let (top, [copies, runs]) = around
                .into_iter()
                .fold((check.user, [1, 1]), |(_, times), it| (it, within(function, &function[it], times)));
            let end = survey.after(function, top);
            let meets = self.meets(window.start..end);
            let is_too_far = match covered.last() {
                Some(last) => survey.sizes[top].saturating_sub(survey.sizes[last.end]) > LONGEST_GAP,
                None => top > statement,
            };
            if is_too_far || (varies && meets) || self.proofs >= MOST_PROOFS {
                break;
            }
            if !matches!(self.fates[position], Fate::Stays(_))
                || (check.is_written && !self.is_edge(check, copies))
            {
                continue;
            }
            self.proofs += 1;
            let extent = if meets { Extent::Workgroup } else { Extent::Invocation };
            match prove(self.values, &mut expansions, check, extent) {
                Ok(needs) if needs.is_empty() => self.fates[position] = Fate::Goes,
                // Unrolling decides these.
                Ok(needs) if needs.iter().all(|it| self.is_counted(it)) => {}
                // What gains nothing by itself may cost nothing.
                Ok(needs)
                    if check.weight == 0 && !needs.iter().all(|it| it.is_limit_on_grid(self.values)) => {}
                // A limit on the grid holds as a rule, and so does one on the counter of a long loop.
                Ok(needs)
                    if check.is_written
                        && !needs.iter().all(|it| self.is_about_grid(it) || self.is_about_round(it)) => {}
                Ok(needs) => {
                    varies |= needs.iter().any(|need| self.varies(need));
                    let times = if check.follows_loops { runs.max(2 * copies - 1) } else { 1 };
                    covered.push(Covered { check: position, needs, weight: check.weight * times, end });
                }
                Err(reason) => self.explain(position, reason),
            }
        }
        covered
    }

    /// Whether a comparison of the program's looks like that of each element of a run with the end of its data.
    fn is_edge(&self, check: &Check, copies: u64) -> bool {
        copies > 1 && check.follows_loops && self.values.is_host(check.sides[1])
    }

    fn is_counted(&self, need: &Need) -> bool {
        need.margin.atoms().all(|atom| self.values.traits[atom].is_counted)
    }

    fn is_about_round(&self, need: &Need) -> bool {
        let is_counter = |atom: Value| {
            let inst = self.values.inst(atom);
            is_open_ended(self.values.function, inst) || matches!(inst.opcode(), Opcode::Phi(_))
        };
        need.unless.is_none() && need.margin.atoms().any(is_counter)
    }

    fn is_about_grid(&self, need: &Need) -> bool {
        need.unless.is_none()
            && need.is_limit_on_grid(self.values)
            && need.atoms(self.values).next().is_some()
    }
}
