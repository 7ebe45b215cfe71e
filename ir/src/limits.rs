//! The limits of the language. The verifier enforces them, and the parser those that a long text shows.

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
pub const MAX_BINDING: u32 = 65_535;

/// How many `else if`s may nest, in all, on the way to a statement. The verifier lists later arms as `if`s
/// in a row, since WGSL limits nesting. It does that so that uniformity is judged on the same
/// shape that a browser will judge.
pub const NESTED_ARMS: u32 = 8;

/// What errors call the steps of a kernel whose later phases replay some.
pub const STEPS_WITH_REPLAYS: &str =
    "operations, with those that are worked out again after grid-wide points";
pub const INSTEAD_OF_A_REPLAY: &str = "pass it through a buffer";
