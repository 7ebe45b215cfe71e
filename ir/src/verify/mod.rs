//! The verifier. A program that passes has these properties:
//!
//! - Every name is declared, and used as what it is. Arguments have distinct names and bindings.
//! - Every operation has operands of the types that it takes, and every literal fits its place.
//! - Only variables are assigned, and only writable arrays are written.
//! - Output lengths and `threads` are launch expressions.
//! - `break` and `continue` are in loops; shared arrays and grid-wide points are in no `if` or loop.
//! - All of a workgroup reaches each barrier and subgroup operation together.
//! - What is used across a grid-wide point can be worked out again after it.
//! - It is within the limits below.

mod collective;
mod dependence;
mod expression;
mod header;
mod phases;
mod scope;
mod statement;
mod uniformity;

use crate::error::{Error, ErrorKind, Location};
use crate::node::Node;
use crate::origin::{Origin, UNKNOWN};
use crate::program::Program;
use crate::text::first_line;
use crate::types::Scalar;
use crate::verified::{Listing, Phase, Step, StepId, TypeSet, Verified};
use scope::Scopes;

/// Statements, with a shared region counted each time it appears.
const MAX_STATEMENTS: usize = 1_000_000;
/// Operations and statements together, counted again wherever a later phase works them out again.
const MAX_STEPS: usize = 8_000_000;
/// `if`s and loops within each other. Browsers stop at 63, and lowering needs the rest.
const MAX_NESTING: u32 = 48;
const MAX_REGION_NESTING: u32 = 10_000;
/// All private arrays together.
const MAX_PRIVATE_BYTES: u64 = 8 << 10;
/// Buffers and parameters together.
const MAX_ARGUMENTS: usize = 4096;
/// All launch expressions together.
const MAX_LAUNCH_TERMS: usize = 1_000_000;
const MAX_BINDING: u32 = 65_535;

impl Program {
    /// Checks names, types, access, bindings, uniformity and the rules of grid-wide points.
    ///
    /// Compiling and dispatching do this too.
    ///
    /// # Errors
    /// The first rule that the program breaks.
    pub fn verify(&self) -> Result<(), Error> {
        verify(self).map(drop)
    }
}

/// Verifies a program, and gives it with its names resolved and its types known.
///
/// # Errors
/// The first rule that the program breaks.
pub fn verify(program: &Program) -> Result<Verified, Error> {
    verify_recording(program, None).map(|verifier| Verified(verifier.listing))
}

/// The type of each expression in the body, in the order of the text but each after its operands.
pub(crate) fn expression_types(program: &Program) -> Result<Vec<Scalar>, Error> {
    let Verifier { recorded, facts, .. } = verify_recording(program, Some(Vec::new()))?;
    Ok(recorded.into_iter().flatten().map(|value| facts[value as usize].ty).collect())
}

fn verify_recording(program: &Program, recorded: Option<Vec<StepId>>) -> Result<Verifier<'_>, Error> {
    if let Some(misuse) = &program.misuse.0 {
        return Err(misuse.clone());
    }
    let mut verifier = Verifier::new(program)?;
    verifier.recorded = recorded;
    verifier.body(&program.body.0)?;
    verifier.end_phase();
    verifier.listing.names.sort_by_key(|(step, _)| *step);
    if verifier.needs_uniformity || verifier.listing.phases.len() > 1 {
        let graph = dependence::Graph::of(&verifier.listing);
        verifier.check_uniformity(&graph)?;
        verifier.plan_replays(&graph)?;
    }
    Ok(verifier)
}

/// Where these steps of a verified program were written, each with its statement.
///
/// It lists the program again, so that a [`Verified`] need not carry what only a report uses.
///
/// # Errors
/// If the program is invalid.
pub fn locate(program: &Program, steps: &[StepId]) -> Result<Vec<Location>, Error> {
    let mut verifier = Verifier::new(program)?;
    verifier.body(&program.body.0)?;
    let locate = |&step: &StepId| {
        let (node, _) = verifier.statements[verifier.facts[step as usize].statement as usize];
        Location { statement: Some(first_line(node)), ..verifier.location_of(step) }
    };
    Ok(steps.iter().map(locate).collect())
}

struct Verifier<'a> {
    listing: Listing,
    /// What is known of each step, beside it.
    facts: Vec<Fact<'a>>,
    /// Each statement so far, with the region statement around it.
    statements: Vec<(&'a Node, Option<u32>)>,
    /// The innermost open region, as a position in `statements`.
    region: Option<u32>,
    scopes: Scopes<'a>,
    private_bytes: u64,
    needs_uniformity: bool,
    /// In order, the steps that only join the conditions of a long `else if` chain.
    chain_links: Vec<StepId>,
    /// The working stacks of `expression`, kept to save allocating them for each statement.
    stacks: expression::Stacks<'a>,
    /// If they were asked for, the values of the expressions so far.
    recorded: Option<Vec<StepId>>,
}

#[derive(Clone, Copy)]
struct Fact<'a> {
    /// The type of the step's value, if it has one. For a flexible step, its default type.
    ty: Scalar,
    flexible: Option<expression::Flexible<'a>>,
    origin: &'a Origin,
    statement: u32,
}

impl<'a> Verifier<'a> {
    fn new(program: &'a Program) -> Result<Self, Error> {
        let listing = Listing {
            signature: header::signature(program)?,
            steps: Vec::with_capacity(64),
            arrays: Vec::new(),
            variables: Vec::new(),
            declarations: Vec::new(),
            regions: Vec::new(),
            assertions: Vec::new(),
            names: Vec::new(),
            phases: Vec::new(),
            grid_points: Vec::new(),
            types: TypeSet::default(),
            uses_subgroups: false,
        };
        let mut verifier = Self {
            listing,
            facts: Vec::with_capacity(64),
            statements: Vec::with_capacity(16),
            region: None,
            scopes: Scopes::default(),
            private_bytes: 0,
            needs_uniformity: false,
            chain_links: Vec::new(),
            stacks: expression::Stacks::default(),
            recorded: None,
        };
        verifier.declare_arguments(program);
        Ok(verifier)
    }

    fn push_value(&mut self, step: Step, ty: Scalar, origin: &'a Origin) -> StepId {
        let statement = self.statements.len() as u32 - 1;
        self.listing.types.insert(ty);
        self.listing.steps.push(step);
        self.facts.push(Fact { ty, flexible: None, origin, statement });
        self.facts.len() as StepId - 1
    }

    fn push(&mut self, step: Step) -> StepId {
        self.push_value(step, Scalar::Bool, &UNKNOWN)
    }

    fn end_phase(&mut self) {
        let start = self.listing.phases.last().map_or(0, |phase| phase.steps.end);
        self.listing.phases.push(Phase { steps: start..self.facts.len() as StepId, replay: Vec::new() });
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

    fn location_of(&self, step: StepId) -> Location {
        let fact = &self.facts[step as usize];
        self.locate(fact.statement, fact.origin)
    }

    fn past_limit(&self, what: &str, limit: impl std::fmt::Display) -> Error {
        Error::new(ErrorKind::Limit, self.here(&UNKNOWN), format!("too many {what}: the limit is {limit}"))
    }
}
