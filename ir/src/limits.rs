//! The limits of the language. The verifier enforces them, and the census those that a long text shows.

use std::fmt::Display;

use crate::error::{Error, ErrorKind};
use crate::ident::Ident;
use crate::location::Location;

/// Statements, with a shared region counted each time it appears.
pub const MAX_STATEMENTS: usize = 1_000_000;
/// Operations and statements together, counted again wherever a later phase works them out again.
pub const MAX_STEPS: usize = 8_000_000;
/// `if`s and loops within each other. Browsers stop at 63, and lowering needs the rest.
pub const MAX_NESTING: u32 = 48;
pub const MAX_REGION_NESTING: u32 = 10_000;
/// All private arrays together.
pub const MAX_PRIVATE_BYTES: u64 = 8 << 10;
/// Buffers and parameters together.
pub const MAX_ARGUMENTS: usize = 4096;
/// All launch expressions together.
pub const MAX_LAUNCH_TERMS: usize = 1_000_000;
/// The parameters of one function.
pub const MAX_OPERANDS: usize = 64;
/// The longest chain of calls.
pub const MAX_CALL_DEPTH: u32 = 64;
/// The routines past the first of each function.
pub const MAX_COPIES: usize = 2048;
/// An array's dimensions.
pub const MAX_RANK: usize = 4;
/// All different tables together.
pub const MAX_TABLE_BYTES: u64 = 48 << 10;
pub const MAX_TILE_SIDE: u32 = 256;
/// The elements of one tile, for each invocation of the workgroup.
pub const MAX_TILE_SHARE: u32 = 256;
pub const MAX_BINDING: u32 = 65_535;

/// How many `else if`s may nest, in all, on the way to a statement. The verifier lists later arms as `if`s
/// in a row, since WGSL limits nesting. It does that so that uniformity is judged on the same
/// shape that a browser will judge.
pub const NESTED_ARMS: u32 = 8;

pub const NESTED_BLOCKS: &str = "`if`s and loops within each other";
pub const NESTED_REGIONS: &str = "regions within each other";
pub const INSTEAD_OF_A_REPLAY: &str = "pass it through a buffer";

pub fn too_many(location: impl Into<Location>, what: &str, limit: impl Display) -> Error {
    Error::new(ErrorKind::Limit, location, format!("too many {what}: the limit is {limit}"))
}

pub fn too_many_replays(location: Location) -> Error {
    let what = "operations, with those that are worked out again after grid-wide points";
    too_many(location, what, MAX_STEPS).with_help(INSTEAD_OF_A_REPLAY)
}

pub fn too_many_private_bytes(location: Location, bytes: u64) -> Error {
    too_many(location, &format!("bytes of private arrays ({bytes})"), MAX_PRIVATE_BYTES)
}

#[inline]
pub fn check_arguments(kernel: &Ident, count: usize) -> Result<(), Error> {
    if count > MAX_ARGUMENTS { Err(too_many(&kernel.origin, "arguments", MAX_ARGUMENTS)) } else { Ok(()) }
}

#[inline]
pub fn check_binding(buffer: &Ident, binding: u32) -> Result<(), Error> {
    let message = || format!("`{buffer}` has binding {binding}, and the limit is {MAX_BINDING}");
    if binding > MAX_BINDING { Err(Error::new(ErrorKind::Header, &buffer.origin, message())) } else { Ok(()) }
}
