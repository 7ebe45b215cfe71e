//! What an instruction does, and what it is given.

use super::Mode;
use super::matrix::Shape;

/// One lane's source operands, in order. For an atomic, `a` is the value in memory.
#[derive(Clone, Copy)]
pub(crate) struct Args {
    pub a: u64,
    pub b: u64,
    pub c: u64,
    pub d: u64,
}

/// One lane's result. It is cut to the width of the register that receives it.
pub(crate) type Eval = fn(&Mode, &Args) -> u64;

#[derive(Clone, Copy)]
pub(crate) enum Op {
    Compute(Eval),
    /// Two results from the same sources.
    Pair(Eval, Eval),
    /// `mov` from a vector.
    Pack,
    /// `mov` to a vector.
    Unpack,
    ActiveMask,
    Load,
    Store,
    /// Gives the value to leave in memory.
    Atomic(Eval),
    Collective(Collective),
    Copy(Copying),
    Barrier,
    Branch,
    Call,
    Return,
    Exit,
    Trap,
    /// Orders memory, which is always in order here.
    Fence,
}

/// An operation for which the lanes of a member mask, its last source, wait for each other.
#[derive(Clone, Copy)]
pub(crate) enum Collective {
    Meet,
    /// Gives the lane to read, or `None` when out of range, from the own lane, operand `b`, the segment mask
    /// and the bounding lane.
    Shuffle(fn(u32, u32, u32, u32) -> Option<u32>),
    /// Gives the result from the ballot and the mask of the lanes that voted.
    Vote(fn(u32, u32) -> u32),
    Reduce(Eval),
    /// It names no mask: the whole warp must come to this very instruction.
    Matrix(Matrix),
}

#[derive(Clone, Copy)]
pub(crate) enum Matrix {
    Multiply(Shape),
    Load,
    Store,
    Transpose,
}

/// The instructions of `cp.async`.
#[derive(Clone, Copy)]
pub(crate) enum Copying {
    Start,
    Commit,
    Wait,
    WaitAll,
}
