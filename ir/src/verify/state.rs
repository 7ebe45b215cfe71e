//! What the verifier keeps as it goes. The other files give it its methods, each for one part of the work.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::returns::Exit;
use super::routines::Instance;
use super::sharing::Sharing;
use super::statement::Context;
use crate::error::{Error, Faults};
use crate::function::Function;
use crate::ident::Ident;
use crate::index::{ArrayId, IndexVec, RegionId, RoutineId, StepId, VariableId};
use crate::limits::{MAX_STATEMENTS, too_many};
use crate::literal::Literal;
use crate::location::{self, Location};
use crate::node::Node;
use crate::origin::{Origin, UNKNOWN};
use crate::program::Program;
use crate::scopes::Scopes;
use crate::signature::Signature;
use crate::step::Step;
use crate::table::Table;
use crate::text::first_line;
use crate::types::{DataType, Type};
use crate::verified::{Listing, Phase, Verified};

pub(super) struct Verifier<'a> {
    pub program: &'a Program,
    pub listing: Listing,
    /// What is known of each step, beside it.
    pub facts: IndexVec<StepId, Fact>,
    /// The statement at hand, and how many there have been.
    pub site: Site<'a>,
    pub statements: usize,
    pub context: Context,
    pub frame: Frame<'a>,
    /// The region around each region.
    pub outer_regions: IndexVec<RegionId, Option<RegionId>>,
    pub scopes: Scopes<&'a Ident, Meaning>,
    pub private_bytes: u64,
    pub needs_uniformity: bool,
    pub has_return: bool,
    pub has_indices: bool,
    /// A large function is written out too, in the kernel's own steps, while they stay fewer than this.
    pub steps_to_inline: usize,
    rare: Option<Box<Rare<'a>>>,
    /// The flexible literals that are too large to keep in their steps.
    pub literals: Vec<&'a Literal>,
    /// Made at a body's first large expression.
    pub sharing: Option<Box<Sharing>>,
    /// Whether an expression that clones share may be listed just once, and whether there is any such.
    pub may_share: bool,
    pub has_repeats: bool,
    pub faults: Faults,
    pub trace: Option<Box<Trace<'a>>>,
}

/// The body at hand: the kernel's, or a function's for one call.
#[derive(Default)]
pub(super) struct Frame<'a> {
    pub function: Option<&'a Function>,
    /// What its type parameters stand for.
    pub types: Vec<DataType>,
    pub result: Option<Type>,
    pub exit: Exit,
    /// Its first step.
    pub start: StepId,
}

/// What most kernels have no need of.
#[derive(Default)]
pub(super) struct Rare<'a> {
    pub tables: FxHashMap<&'a Table, ArrayId>,
    pub table_bytes: u64,
    pub has_function_arrays: bool,
    /// The functions that are routines.
    pub large: FxHashSet<*const ()>,
    pub routines: FxHashMap<Instance, RoutineId>,
    /// The routines whose bodies are still to come, each with its first call.
    pub unlisted: VecDeque<(RoutineId, Call<'a>, Instance)>,
}

crate::index_types! {
    pub(super) struct CallId;
}

#[derive(Clone, Copy)]
pub(super) struct Call<'a> {
    pub function: &'a Function,
    pub site: Site<'a>,
    pub origin: &'a Origin,
    pub is_routine: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Fact {
    /// The type of the step's value, if it has one. For a flexible step, its default type.
    pub ty: Type,
    pub flexible: Option<Flexible>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Flexible {
    /// A literal that fits in `u32`, and is listed as one.
    Count,
    /// Any other literal. Its step's bits are its position in `literals`.
    Literal,
    Operation,
}

/// What a name stands for.
#[derive(Clone, Copy)]
pub(super) enum Meaning {
    Constant(StepId),
    Param(u32),
    Variable(VariableId),
    Array(ArrayId),
    /// An array, as a `read` parameter.
    View(ArrayId),
}

/// A statement, the innermost region around it, and with a trace, the call that led to it.
#[derive(Clone, Copy, Default)]
pub(super) struct Site<'a> {
    pub node: Option<&'a Node>,
    pub region: Option<RegionId>,
    pub call: Option<CallId>,
}

/// What leads back from the steps to the program, and what only the reporting of errors needs.
#[derive(Default)]
pub(super) struct Trace<'a> {
    /// Each statement so far.
    pub sites: Vec<Site<'a>>,
    /// Each step's statement and origin.
    pub places: IndexVec<StepId, (u32, &'a Origin)>,
    pub calls: IndexVec<CallId, Call<'a>>,
    /// Each expression that need not have a step of its own, with its value and the call that it is in.
    pub values: Vec<(&'a Origin, StepId, Site<'a>)>,
    /// In order, the steps that only join the conditions of a long `else if` chain.
    pub chain_links: Vec<StepId>,
    /// The names that are unknown for a reason that has been reported.
    pub excused: RefCell<FxHashSet<Ident>>,
    /// Whether the fault at hand is the use of such a name.
    pub is_echo: Cell<bool>,
    pub recoveries: u32,
    /// Whether the faults have been given up, as one error that is on its way out.
    pub is_over: bool,
}

impl<'a> Verifier<'a> {
    #[inline(always)]
    pub fn new(
        program: &'a Program,
        signature: Arc<Signature>,
        faults: Faults,
        trace: Option<Box<Trace<'a>>>,
    ) -> Self {
        // A guess, from the outermost statements. Room that stays unused is never touched.
        let statements = program.body().len().min(MAX_STATEMENTS);
        let steps = (statements * 12).max(64);
        Self {
            program,
            listing: Listing::with_capacity(signature, statements, steps),
            facts: IndexVec::with_capacity(steps.max(256)),
            site: Site::default(),
            statements: 0,
            outer_regions: IndexVec::new(),
            scopes: Scopes::with_capacity(statements + program.buffers.len() + program.params.len() + 8),
            private_bytes: 0,
            needs_uniformity: false,
            has_return: false,
            literals: Vec::new(),
            sharing: None,
            may_share: true,
            has_repeats: false,
            context: Context::default(),
            frame: Frame::default(),
            has_indices: false,
            steps_to_inline: 0,
            rare: None,
            faults,
            trace,
        }
    }

    #[inline(always)]
    pub fn finish(mut self) -> Verified {
        if !self.listing.names.is_sorted_by_key(|(step, _)| *step) {
            self.listing.names.sort_by_key(|(step, _)| *step);
        }
        if self.has_repeats || !self.listing.routines.is_empty() {
            self.listing.program = Some(Box::new(self.program.clone()));
        }
        Verified(Arc::new(self.listing))
    }

    #[inline(always)]
    pub fn push_fact(&mut self, step: Step, fact: Fact, origin: &'a Origin) -> StepId {
        if let Some(trace) = &mut self.trace {
            trace.note(origin);
        }
        self.listing.steps.push(step);
        self.facts.push(fact)
    }

    #[inline(always)]
    pub fn push_value(&mut self, step: Step, ty: Type, origin: &'a Origin) -> StepId {
        self.push_fact(step, Fact { ty, flexible: None }, origin)
    }

    pub fn push(&mut self, step: Step) -> StepId {
        self.push_value(step, Type::BOOL, &UNKNOWN)
    }

    /// Whether the steps are only for the default grid, so that the limits of devices don't matter.
    pub fn is_for_analysis(&self) -> bool {
        self.steps_to_inline > 0
    }

    pub fn rare(&mut self) -> &mut Rare<'a> {
        self.rare.get_or_insert_default()
    }

    /// Gives the site that was at hand before.
    #[inline(always)]
    pub fn enter_site(&mut self, site: Site<'a>) -> Site<'a> {
        if let Some(trace) = &mut self.trace {
            trace.sites.push(site);
        }
        std::mem::replace(&mut self.site, site)
    }

    /// Notes that `value` is that of the expression at `origin`.
    pub fn note_value(&mut self, origin: &'a Origin, value: StepId) -> StepId {
        self.trace.iter_mut().for_each(|trace| trace.values.push((origin, value, self.site)));
        value
    }

    /// The steps since the last grid-wide point.
    pub fn open_phase(&self) -> Range<StepId> {
        let start = self.listing.phases.last().map_or(StepId::new(0), |phase| phase.steps.end);
        start..self.listing.steps.next_idx()
    }

    pub fn end_phase(&mut self) {
        self.listing.phases.push(Phase { steps: self.open_phase(), replay: Vec::new() });
    }

    /// The calls that led to a site, innermost first.
    pub fn calls_to(&self, site: Site<'a>) -> impl Iterator<Item = Call<'a>> {
        let call_of = |site: Site<'a>| Some(self.trace.as_ref()?.calls[site.call?]);
        std::iter::successors(call_of(site), move |call| call_of(call.site))
            .filter(|call| call.site.node.is_some())
    }

    fn locate(&self, site: Site<'a>, origin: &Origin) -> Location {
        let locate = |call: Call<'a>| location::Call {
            function: call.function.0.name.bare(),
            location: self.locate_alone(Site { region: None, ..call.site }, call.origin),
        };
        Location { calls: self.calls_to(site).map(locate).collect(), ..self.locate_alone(site, origin) }
    }

    fn locate_alone(&self, site: Site<'_>, origin: &Origin) -> Location {
        let origin = origin.or(site.node.map_or(&UNKNOWN, Node::origin)).clone();
        let around = std::iter::successors(site.region, |&region| self.outer_regions[region]);
        let mut regions = Vec::from_iter(around.map(|region| self.listing.regions[region].0.clone()));
        regions.reverse();
        Location {
            statement: site.node.filter(|_| origin.span().is_none()).map(first_line),
            origin,
            regions,
            calls: Vec::new(),
        }
    }

    /// The place of `origin` in the current statement, or else of that statement.
    pub fn here(&self, origin: &Origin) -> Location {
        self.locate(self.site, origin)
    }

    /// A step's statement and origin. With no trace the error is not kept, so any place will do.
    pub fn place_of(&self, step: StepId) -> (Site<'a>, &'a Origin) {
        let Some(trace) = &self.trace else { return (self.site, &UNKNOWN) };
        let (statement, origin) = trace.places[step];
        (trace.sites[statement as usize], origin)
    }

    pub fn location_of(&self, step: StepId) -> Location {
        let (site, origin) = self.place_of(step);
        self.locate(site, origin)
    }

    #[cold]
    pub fn past_limit(&self, what: &str, limit: impl std::fmt::Display) -> Error {
        too_many(self.here(&UNKNOWN), what, limit)
    }
}

impl<'a> Trace<'a> {
    #[cold]
    fn note(&mut self, origin: &'a Origin) {
        self.places.push((self.sites.len() as u32 - 1, origin));
    }
}
