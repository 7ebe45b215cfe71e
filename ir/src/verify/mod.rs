//! The verifier. A program that passes has these properties:
//!
//! - Every name is declared, and used as what it is. Arguments have distinct names and bindings.
//! - Every operation has operands of the types that it takes, and every literal fits its place.
//! - Only variables are assigned, and only writable arrays are written.
//! - Output lengths and `threads` are launch expressions.
//! - `break` and `continue` are in loops; shared arrays and grid-wide points are in no `if` or loop.
//! - Each call fits its function, which holds for that call's types and arrays, and returns a value if it has one.
//! - All of a workgroup reaches each barrier and each tile together, and all of a subgroup each subgroup operation.
//! - What is used across a grid-wide point can be worked out again after it.
//! - It is within the [limits](crate::limits).

mod arrays;
mod blame;
mod calls;
mod choices;
mod collective;
mod constant;
mod expression;
mod header;
mod large;
mod messages;
mod phases;
mod places;
mod positions;
mod recovery;
mod returns;
mod routines;
mod scope;
mod sharing;
mod state;
mod statement;
mod tiles;
mod typing;
mod uncalled;
mod uniformity;
mod vectors;

use rustc_hash::FxHashMap;

use crate::dependence::Graph;
use crate::error::{Error, Faults};
use crate::expr::Expr;
use crate::index::StepId;
use crate::location::Location;
use crate::origin::Origin;
use crate::program::Program;
use crate::text::first_line;
use crate::types::Type;
use crate::verified::Verified;
pub(crate) use constant::constant_value;
use state::{Trace, Verifier};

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
    checked(program, None, Verifier::finish)
        .or_else(|_| checked(program, Some(Box::default()), Verifier::finish))
}

/// Like [`verify`], and the result has its [`Positions`](crate::verified::Positions).
///
/// # Errors
/// If the program is invalid.
pub fn verify_with_positions(program: &Program) -> Result<Verified, Error> {
    checked(program, Some(Box::default()), |mut verifier| {
        verifier.listing.positions = Some(verifier.positions());
        verifier.finish()
    })
}

/// Gives the type of each expression in the body, and in the functions that it calls. One whose type differs
/// from call to call, or from statement to statement, has none.
///
/// # Errors
/// If the program is invalid.
pub fn expression_types(program: &Program) -> Result<impl Fn(&Expr) -> Option<Type> + use<'_>, Error> {
    let types = checked(program, Some(Box::default()), |verifier| {
        let Trace { places, sites, values, .. } = *verifier.trace.unwrap_or_default();
        let steps =
            places.iter_enumerated().map(|(value, &(site, origin))| (origin, value, sites[site as usize]));
        // An expression's own step is the last of those that it has.
        let by_site: FxHashMap<_, Type> = steps
            .chain(values)
            .map(|(origin, value, site)| {
                let site = (site.call, site.node.map(std::ptr::from_ref));
                ((std::ptr::from_ref(origin), site), verifier.facts[value].ty)
            })
            .collect();
        let mut types: FxHashMap<*const Origin, Option<Type>> = FxHashMap::default();
        for ((origin, _), ty) in by_site {
            types
                .entry(origin)
                .and_modify(|known| *known = known.filter(|&known| known == ty))
                .or_insert(Some(ty));
        }
        types
    })?;
    Ok(move |expr: &Expr| match expr {
        Expr::InvocationId { .. } => Some(Type::U32),
        _ => *types.get(&std::ptr::from_ref(expr.origin()))?,
    })
}

/// The program with its large functions written out too, as far as is quick.
pub(crate) fn written_out(program: &Program) -> Option<Verified> {
    const MOST_STEPS: usize = 50_000;
    let signature = header::signature(program, &mut Faults::default()).ok()?;
    let mut verifier = Verifier::new(program, signature, Faults::default(), None);
    verifier.steps_to_inline = MOST_STEPS;
    verifier.list().ok().map(|()| verifier.finish())
}

/// Where these steps were written, each with its statement. `verified` comes of a program equal to `program`.
///
/// It lists the program again, so that a [`Verified`] need not carry what only a report uses.
///
/// # Errors
/// If the program is invalid.
pub fn locate(program: &Program, verified: &Verified, steps: &[StepId]) -> Result<Vec<Location>, Error> {
    // Equal programs may share different parts, so it is listed just as it was the first time.
    let program = verified.program.as_deref().unwrap_or(program);
    let mut verifier =
        Verifier::new(program, verified.signature.clone(), Faults::default(), Some(Box::default()));
    verifier.may_share = verified.program.is_some();
    verifier.list()?;
    let locate = |&step: &StepId| {
        let (site, mut location) = (verifier.place_of(step).0, verifier.location_of(step));
        // Which call of a routine led here is known only at run time.
        location.calls.truncate(verifier.calls_to(site).take_while(|call| !call.is_routine).count());
        Location { statement: site.node.map(first_line), ..location }
    };
    Ok(steps.iter().map(locate).collect())
}

/// Checks all of a program, and gives what `then` makes of that.
#[inline(always)]
fn checked<'a, T>(
    program: &'a Program,
    trace: Option<Box<Trace<'a>>>,
    then: impl FnOnce(Verifier<'a>) -> T,
) -> Result<T, Error> {
    if let Some(misuse) = &program.misuse.0 {
        return Err(misuse.clone());
    }
    let mut faults = Faults::default();
    let signature = header::signature(program, &mut faults)?;
    let mut verifier = Verifier::new(program, signature, faults, trace);
    verifier.list()?;
    let needs_proof = verifier.needs_uniformity && !verifier.is_plainly_uniform();
    if needs_proof || verifier.listing.phases.len() > 1 {
        let graph = Graph::of(&verifier.listing);
        verifier.check_uniformity(&graph)?;
        verifier.plan_replays(&graph)?;
    }
    Ok(then(verifier))
}

impl Verifier<'_> {
    /// Checks names and types, and lists the steps.
    #[inline(always)]
    fn list(&mut self) -> Result<(), Error> {
        self.declare_arguments()?;
        self.statements(self.program.body())?;
        self.end_phase();
        if !self.listing.routines.is_empty() {
            self.list_routines(usize::MAX)?;
            self.faults.take()?;
            self.listing.sum_up_routines();
        }
        self.faults.take()?;
        self.check_indices_are_placed()
    }
}
