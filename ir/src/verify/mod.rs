//! The verifier. A program that passes has these properties:
//!
//! - Every name is declared, and used as what it is. Arguments have distinct names and bindings.
//! - Every operation has operands of the types that it takes, and every literal fits its place.
//! - Only variables are assigned, and only writable arrays are written.
//! - Output lengths and `threads` are launch expressions.
//! - `break` and `continue` are in loops; shared arrays and grid-wide points are in no `if` or loop.
//! - All of a workgroup reaches each barrier and subgroup operation together.
//! - What is used across a grid-wide point can be worked out again after it.
//! - It is within the [limits](crate::limits).

mod collective;
pub(crate) mod dependence;
mod expression;
mod header;
mod phases;
mod positions;
mod recovery;
mod scope;
mod statement;
mod typing;
mod uniformity;

use std::ops::Range;
use std::sync::OnceLock;

use crate::error::{Error, ErrorKind, Faults};
use crate::index::{IndexVec, StepId};
use crate::limits::MAX_STATEMENTS;
use crate::literal::Literal;
use crate::location::Location;
use crate::node::Node;
use crate::origin::{Origin, UNKNOWN};
use crate::program::Program;
use crate::text::first_line;
use crate::types::Type;
use crate::verified::{Listing, Phase, Step, TypeSet, Verified};
pub use positions::{line_starts, verify_with_positions};
use scope::Scopes;

impl Program {
    /// Checks names, types, access, bindings, uniformity and the rules of grid-wide points.
    ///
    /// Compiling and dispatching do this too.
    ///
    /// # Errors
    /// The rules that the program breaks: the first in each statement, but for what follows from another.
    pub fn verify(&self) -> Result<(), Error> {
        verify(self).map(drop)
    }
}

/// Verifies a program, and gives it with its names resolved and its types known.
///
/// # Errors
/// The rules that the program breaks.
pub fn verify(program: &Program) -> Result<Verified, Error> {
    // Only an error needs a trace, so a program that is refused is gone through twice.
    let mut verifier = Verifier::new(program, None)?;
    if verifier.check(program).is_err() {
        drop(verifier);
        return traced(program).map(|verifier| Verified(verifier.listing.into()));
    }
    Ok(Verified(verifier.listing.into()))
}

fn traced(program: &Program) -> Result<Verifier<'_>, Error> {
    let mut verifier = Verifier::new(program, Some(Trace::default()))?;
    verifier.check(program)?;
    Ok(verifier)
}

/// The type of each expression in the body, in the order of the text but each after its operands.
pub(crate) fn expression_types(program: &Program) -> Result<Vec<Type>, Error> {
    let Verifier { trace, facts, .. } = traced(program)?;
    Ok(trace.iter().flat_map(|trace| &trace.values).map(|&value| facts[value].ty).collect())
}

/// Where these steps of a verified program were written, each with its statement.
///
/// It lists the program again, so that a [`Verified`] need not carry what only a report uses.
///
/// # Errors
/// If the program is invalid.
pub fn locate(program: &Program, _: &Verified, steps: &[StepId]) -> Result<Vec<Location>, Error> {
    let mut verifier = Verifier::new(program, Some(Trace::default()))?;
    verifier.body(&program.body.0)?;
    let locate = |&step: &StepId| {
        let (node, _) = verifier.statements[verifier.place_of(step).0 as usize];
        Location { statement: Some(first_line(node)), ..verifier.location_of(step) }
    };
    Ok(steps.iter().map(locate).collect())
}

struct Verifier<'a> {
    listing: Listing,
    /// What is known of each step, beside it.
    facts: IndexVec<StepId, typing::Fact>,
    /// Each statement so far, with the region statement around it.
    statements: Vec<(&'a Node, Option<u32>)>,
    /// The innermost open region, as a position in `statements`.
    region: Option<u32>,
    scopes: Scopes<'a>,
    private_bytes: u64,
    needs_uniformity: bool,
    has_return: bool,
    /// In order, the steps that only join the conditions of a long `else if` chain.
    chain_links: Vec<StepId>,
    /// The flexible literals that are too large to keep in their steps.
    literals: Vec<&'a Literal>,
    /// The working stacks of `expression` and `settle`, kept to save allocating them at each call.
    unfinished: Vec<expression::Unfinished<'a>>,
    unsettled: Vec<StepId>,
    faults: Faults,
    trace: Option<Trace<'a>>,
}

/// What leads back from the steps to the program.
#[derive(Default)]
struct Trace<'a> {
    /// Each step's statement and origin.
    places: IndexVec<StepId, (u32, &'a Origin)>,
    /// The value of each expression.
    values: Vec<StepId>,
    recovery: recovery::Recovery,
}

impl<'a> Verifier<'a> {
    fn new(program: &'a Program, trace: Option<Trace<'a>>) -> Result<Self, Error> {
        if let Some(misuse) = &program.misuse.0 {
            return Err(misuse.clone());
        }
        // A guess, from the outermost statements. Room that stays unused is never touched.
        let statements = program.body.0.len().min(MAX_STATEMENTS) + 12;
        let steps = statements * 12;
        let mut faults = Faults::default();
        let listing = Listing {
            signature: header::signature(program, &mut faults)?.into(),
            steps: IndexVec::with_capacity(steps),
            arrays: IndexVec::with_capacity(program.buffers.len() + 2),
            variables: IndexVec::new(),
            declarations: IndexVec::new(),
            regions: IndexVec::new(),
            assertions: Vec::new(),
            names: Vec::with_capacity(statements),
            phases: Vec::new(),
            grid_points: Vec::new(),
            types: TypeSet::default(),
            uses_subgroups: false,
            positions: None,
            default_grid: OnceLock::new(),
        };
        let mut verifier = Self {
            listing,
            facts: IndexVec::with_capacity(steps),
            statements: Vec::with_capacity(statements * 2),
            region: None,
            scopes: Scopes::with_capacity(statements + program.buffers.len()),
            private_bytes: 0,
            needs_uniformity: false,
            has_return: false,
            chain_links: Vec::new(),
            literals: Vec::new(),
            unfinished: Vec::with_capacity(16),
            unsettled: Vec::new(),
            faults,
            trace,
        };
        verifier.declare_arguments(program);
        Ok(verifier)
    }

    fn check(&mut self, program: &'a Program) -> Result<(), Error> {
        self.body(&program.body.0)?;
        self.end_phase();
        if !self.listing.names.is_sorted_by_key(|(step, _)| *step) {
            self.listing.names.sort_by_key(|(step, _)| *step);
        }
        if self.needs_uniformity || self.listing.phases.len() > 1 {
            let graph = dependence::Graph::of(&self.listing);
            self.check_uniformity(&graph)?;
            self.plan_replays(&graph)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn push_value(&mut self, step: Step, ty: Type, origin: &'a Origin) -> StepId {
        if let Some(trace) = &mut self.trace {
            trace.places.push((self.statements.len() as u32 - 1, origin));
        }
        self.listing.types.insert(ty);
        self.listing.steps.push(step);
        self.facts.push(typing::Fact { ty, flexible: None })
    }

    fn push(&mut self, step: Step) -> StepId {
        self.push_value(step, Type::BOOL, &UNKNOWN)
    }

    /// The steps since the last grid-wide point.
    fn open_phase(&self) -> Range<StepId> {
        let start = self.listing.phases.last().map_or(StepId::new(0), |phase| phase.steps.end);
        start..self.listing.steps.next_idx()
    }

    fn end_phase(&mut self) {
        self.listing.phases.push(Phase { steps: self.open_phase(), replay: Vec::new() });
    }

    fn locate(&self, statement: u32, origin: &Origin) -> Location {
        let (node, mut region) = self.statements[statement as usize];
        let origin = origin.or(node.origin()).clone();
        let mut regions = Vec::new();
        while let Some((Node::Region { generator, .. }, outer)) =
            region.map(|at| self.statements[at as usize])
        {
            regions.push(generator.clone());
            region = outer;
        }
        regions.reverse();
        Location { statement: origin.span().is_none().then(|| first_line(node)), origin, regions }
    }

    /// The place of `origin` in the current statement, or else of that statement.
    fn here(&self, origin: &Origin) -> Location {
        self.locate(self.statements.len() as u32 - 1, origin)
    }

    /// A step's statement and origin. With no trace the error is not kept, so any place will do.
    fn place_of(&self, step: StepId) -> (u32, &'a Origin) {
        self.trace.as_ref().map_or((0, &UNKNOWN), |trace| trace.places[step])
    }

    fn location_of(&self, step: StepId) -> Location {
        let (statement, origin) = self.place_of(step);
        self.locate(statement, origin)
    }

    #[cold]
    fn past_limit(&self, what: &str, limit: impl std::fmt::Display) -> Error {
        Error::new(ErrorKind::Limit, self.here(&UNKNOWN), format!("too many {what}: the limit is {limit}"))
    }
}
