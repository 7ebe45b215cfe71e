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
mod expression;
mod header;
mod large;
mod phases;
mod positions;
mod recovery;
mod scope;
mod sharing;
mod state;
mod statement;
mod typing;
mod uniformity;

use rustc_hash::FxHashMap;

use crate::dependence::Graph;
use crate::error::{Error, Faults};
use crate::expr::Expr;
use crate::function::Function;
use crate::index::StepId;
use crate::location::Location;
use crate::origin::{Origin, UNKNOWN};
use crate::program::Program;
use crate::text::first_line;
use crate::types::{DataType, Type};
use crate::verified::Verified;
use sharing::Sharing;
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

/// Gives the type of each expression in the body, but for `Expr::InvocationId`.
///
/// # Errors
/// If the program is invalid.
pub fn expression_types(program: &Program) -> Result<impl Fn(&Expr) -> Option<Type>, Error> {
    let types: FxHashMap<*const Origin, Type> = checked(program, Some(Box::default()), |verifier| {
        let Trace { places, constants, .. } = *verifier.trace.unwrap_or_default();
        let values = places.iter_enumerated().map(|(value, &(_, origin))| (origin, value)).chain(constants);
        let values = values.filter(|&(origin, _)| !std::ptr::eq(origin, &UNKNOWN));
        values.map(|(origin, value)| (std::ptr::from_ref(origin), verifier.facts[value].ty)).collect()
    })?;
    Ok(move |expr: &Expr| types.get(&std::ptr::from_ref(expr.origin())).copied())
}

/// Where these steps were written, each with its statement. `verified` comes of a program equal to `program`.
///
/// It lists the program again, so that a [`Verified`] need not carry what only a report uses.
///
/// # Errors
/// If the program is invalid.
pub fn locate(program: &Program, verified: &Verified, steps: &[StepId]) -> Result<Vec<Location>, Error> {
    // Equal programs may share different parts, so it is listed just as it was the first time.
    let program = verified.with_repeats.as_deref().unwrap_or(program);
    let mut verifier =
        Verifier::new(program, verified.signature.clone(), Faults::default(), Some(Box::default()));
    verifier.sharing = verified.with_repeats.is_none().then(Box::<Sharing>::default);
    verifier.body()?;
    let locate = |&step: &StepId| Location {
        statement: verifier.place_of(step).0.node.map(first_line),
        ..verifier.location_of(step)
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
    verifier.body()?;
    verifier.end_phase();
    let needs_proof = verifier.needs_uniformity && !verifier.is_plainly_uniform();
    if needs_proof || verifier.listing.phases.len() > 1 {
        let graph = Graph::of(&verifier.listing);
        verifier.check_uniformity(&graph)?;
        verifier.plan_replays(&graph)?;
    }
    Ok(then(verifier))
}

/// The type and the lanes of an expression that is made of literals alone, worked out as at run time.
///
/// It has the type `place`, if that is given.
pub(crate) fn constant_value(expr: &Expr, place: Option<DataType>) -> Result<(Type, Vec<u64>), Error> {
    todo!("{expr:?} {place:?}")
}

impl Function {
    /// Checks it apart from any call. What depends on a type parameter is checked only at a call.
    ///
    /// # Errors
    /// As for [`Program::verify`].
    pub fn verify(&self) -> Result<(), Error> {
        todo!()
    }
}
