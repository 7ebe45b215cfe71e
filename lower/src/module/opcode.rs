//! Every kind of instruction, and the one table of their typing and effects.

use twinlane_ir::internal::{ArrayId, AtomicOp, Builtin, Effects, Op, RegionId, RoutineId, Slot, Type};

use super::matrix::MatrixOp;
use crate::plan::ArgumentSource;

twinlane_ir::index_types! {
    /// A place in a function at which the paths of a variable meet.
    pub struct JoinId;
    /// A function of the target's library that the module calls.
    pub struct CalleeId;
}

/// What an instruction does. Its operands are kept apart, and are listed here in brackets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)] // A tag of its own is quicker to match on than one hidden in a field.
pub enum Opcode {
    /// A literal.
    Constant(Bits),
    /// A literal that the target's compiler must not take for one.
    Opaque(Bits),
    /// As the device gives it, so of the folded grid if the grid is folded.
    Builtin(Builtin),
    /// A scalar that the host passes.
    Argument(ArgumentSource),
    /// An operation of the language, with its `T`.
    Apply(Op, Type),
    /// The same, which is exact although the function around it is not: the math library's, written out.
    Exact(Op, Type),
    /// A call into the target's library, with the callee's effects.
    Call(Effects, CalleeId),
    /// \[each lane\] A vector.
    Compose,
    /// \[vector\] One of its lanes.
    Extract(u8),
    /// What the join was last fed.
    Phi(JoinId),
    /// \[value\] A join's first `Feed` comes before all its other uses, in a block around them.
    Feed(JoinId),

    /// \[scalar, or tile whose sides are each the same or 1\] A tile. The pass `tiles` takes away all tiles.
    Repeat,
    /// \[tile\]
    Transpose,
    /// \[tile\] Folds each row in half with `Add`, `Min` or `Max`, until it has one column.
    ReduceRows(Op),
    /// A tile with one row or one column, whose elements count from 0.
    Index,
    /// \[left, right, sum\]
    Mma,
    /// \[start, stride, rows, columns\] Where a tile lies: the index of its first element, and how many rows and
    /// columns the matrix has from there on. Only the two below use it.
    Window,
    /// \[window\] It stands for the test of the array's length too, and for the barriers around a writable one.
    LoadTile(ArrayId),
    /// \[window, tile\] Likewise.
    StoreTile(ArrayId),
    /// Works on a matrix that a subgroup holds. That has a tile's type, and only these and joins take it.
    Cooperative(Cooperative),

    /// The next parameter of a routine. These stand at its start.
    Parameter,
    /// \[value\] The next argument of the `CallRoutine` that follows, or the next result for a `Return`.
    /// Only instructions with no effect stand within such a row, or one of `Parameter`s or `Receive`s.
    Pass,
    /// Runs a routine, and has its effects.
    CallRoutine(Effects, RoutineId),
    /// The next result of the `CallRoutine` before it.
    Receive,

    /// \[condition\] That condition, for the `If` that follows, whose two blocks do the same where it holds.
    /// So a pass may strengthen it by anything uniform. The first block is the usual one.
    Shortcut,
    /// Whether a buffer's address is a multiple of 16.
    IsAligned(ArrayId),
    /// \[count, perhaps an address, perhaps a constant\] The address so many elements into the array; or as an `i32`,
    /// past that one; or so many times the constant past it.
    Address(ArrayId),
    /// \[index or address, the verb's own operands, perhaps a guard\] With a vector type and scalar
    /// elements, it takes neighbouring ones, which are aligned to its size. So does one or a pair of `u64`s,
    /// as the raw bits of elements that are narrower than a word.
    Access(Verb, Access),
    /// Declares a private array, and zeroes it.
    Clear(ArrayId),
    /// Waits for the workgroup, and orders its accesses.
    Barrier,
    /// Orders accesses to buffers, on a target whose barrier orders only shared memory.
    Fence,
    /// An instruction of the matrix units, or a copy that feeds them.
    Matrix(MatrixOp),

    /// \[condition\]
    If,
    /// Ends an `If`'s first block, and starts its second.
    Else,
    /// \[start, end, step, perhaps a ceiling\] Its value is the counter `i`, which goes on to
    /// `min(i, ceiling) + step` while under `end`. With no ceiling, `i + step` can't overflow.
    For {
        /// It does what another version of the code leaves over, and is not worth unrolling.
        is_minor: bool,
    },
    /// Repeats its block until something leaves it.
    Loop,
    /// \[condition\] Leaves the `Loop` directly around it if that is false.
    While,
    /// Ends the innermost block.
    End,
    /// Leaves the innermost loop.
    Break,
    /// Starts that loop's next round.
    Continue,
    /// Leaves a routine, or in an entry point, ends the invocation.
    Return,
    /// A region starts here.
    Label(RegionId),
}

/// A literal's bits. It is aligned as a word is, to keep instructions small.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(C, packed(4))]
pub struct Bits(pub u64);

/// What is done with a cooperative matrix. Those in an array are by rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cooperative {
    /// A sum of zeros.
    Zero,
    /// \[index, stride\]
    Load(Role, ArrayId),
    /// \[index, stride, sum\]
    Store(ArrayId),
    /// \[left, right, sum\]
    Product,
}

/// A cooperative matrix's place in a product.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Role {
    Left,
    Right,
    Sum,
}

/// What an access does with its element.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Verb {
    /// Reads it.
    Load,
    /// Reads it between two barriers. It has no guard.
    UniformLoad,
    /// \[value\]
    Store,
    /// \[value, or for `Cas` the expected and the new one\] It gives the old value.
    Atomic(AtomicOp),
}

/// Where an access goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// The array.
    pub array: ArrayId,
    /// How many elements past the first operand it is; the sum does not wrap. Only passes that a target asks for set it.
    pub offset: u16,
    /// What the last operand says, if there is a guard.
    pub guarding: Option<Guarding>,
    /// Whether the first operand is an [`Opcode::Address`] or a join of those, and not an index.
    pub is_addressed: bool,
}

/// How a guard keeps an access from happening, which then gives zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Guarding {
    /// It is a condition.
    If,
    /// It is a condition, and where that fails, the access may go to element 0 if it changes nothing.
    Masked,
    /// It is a bound for the index, and is otherwise like `Masked`.
    Below,
}

/// The type that an operand must have. `T` is the instruction's own.
#[derive(Clone, Copy, Debug)]
pub(super) enum Takes {
    /// As in the language's table of operations.
    Slot(Slot),
    LaneOfT,
    VectorOfT,
    /// A `u32`, or a vector of them.
    Words,
    /// This type, whatever the lanes of `T`.
    Scalar(Type),
    /// An index or a stride, or an address if the access says so.
    Place,
    /// What the verifier judges by the opcode: a tile of another type, or a scalar to repeat.
    Related,
    /// The operands of the operation or the callee.
    Declared,
}

/// One row of the table.
pub(super) struct Row {
    pub name: &'static str,
    /// An access's guard comes after these.
    pub operands: &'static [Takes],
    /// How many of those may be left out at the end.
    pub optional: usize,
    pub result: Option<Slot>,
    pub effects: Effects,
}

macro_rules! table {
    ($($opcode:pat => $name:expr, $operands:expr, $optional:literal, $result:expr, $($effect:ident)|* $(+ $own:expr)?;)*) => {
        impl Opcode {
            #[inline(always)]
            pub(super) fn row(self) -> Row {
                use {Opcode::*, Takes::{Declared, LaneOfT, Place, Related, VectorOfT}};
                const T: Takes = Takes::Slot(Slot::T);
                const BOOL: Takes = Takes::Slot(Slot::Fixed(Type::BOOL));
                const U32: Takes = Takes::Slot(Slot::Fixed(Type::U32));
                const HALVES: Takes = Takes::Slot(Slot::Fixed(Type::F16));
                const GIVES_T: Option<Slot> = Some(Slot::T);
                match self {
                    $($opcode => Row {
                        name: $name,
                        operands: &$operands,
                        optional: $optional,
                        result: $result,
                        effects: Effects::empty() $(| Effects::$effect)* $(| $own)?,
                    },)*
                    Matrix(op) => op.row(),
                }
            }
        }
    };
}

// The opcode, its name, its operands, how many of them are optional, its result, and its effects.
table! {
    Constant(_) => "constant", [], 0, GIVES_T,;
    Opaque(_) => "opaque", [], 0, GIVES_T,;
    Builtin(builtin) => builtin.parts().0, [], 0, Some(Slot::Fixed(Type::U32)),;
    Argument(_) => "argument", [], 0, GIVES_T,;
    Apply(op, _) | Exact(op, _) => op.info().name, [Declared], 0, Some(op.info().result), + op.info().effects;
    Call(effects, _) => "call", [Declared], 0, GIVES_T, + effects;
    Compose => "compose", [LaneOfT; 4], 2, GIVES_T,;
    Extract(_) => "extract", [VectorOfT], 0, GIVES_T,;
    Phi(_) => "phi", [], 0, GIVES_T, READS_JOIN;
    Feed(_) => "feed", [T], 0, None, WRITES_JOIN;

    Repeat => "repeat", [Related], 0, GIVES_T,;
    Transpose => "transpose", [Related], 0, GIVES_T, CONVERGES;
    ReduceRows(_) => "reduce_rows", [Related], 0, GIVES_T, CONVERGES;
    Index => "index", [], 0, GIVES_T,;
    Mma => "mma", [Related, Related, T], 0, GIVES_T, CONVERGES;
    Window => "window", [U32; 4], 0, Some(Slot::Fixed(Type::U32)),;
    LoadTile(_) => "load_tile", [Related], 0, GIVES_T, READS | SYNCHRONISES | CONVERGES;
    StoreTile(_) => "store_tile", [Related, T], 0, None, WRITES | SYNCHRONISES | CONVERGES;
    Cooperative(self::Cooperative::Zero) => "matrix_of_zeros", [], 0, GIVES_T,;
    Cooperative(self::Cooperative::Load(..)) => "load_matrix", [Place; 2], 0, GIVES_T, READS | CONVERGES;
    Cooperative(self::Cooperative::Store(_)) => "store_matrix", [Place, Place, T], 0, None, WRITES | CONVERGES;
    Cooperative(self::Cooperative::Product) => "multiply_matrices", [HALVES, HALVES, T], 0, GIVES_T, CONVERGES;

    Parameter => "parameter", [], 0, GIVES_T, READS_JOIN;
    Pass => "pass", [T], 0, None, WRITES_JOIN;
    CallRoutine(effects, _) => "call", [], 0, None, READS_JOIN | WRITES_JOIN + effects;
    Receive => "receive", [], 0, GIVES_T, READS_JOIN;

    Shortcut => "shortcut", [BOOL], 0, Some(Slot::Fixed(Type::BOOL)),;
    IsAligned(_) => "is_aligned", [], 0, Some(Slot::Fixed(Type::BOOL)),;
    Address(_) => "address", [U32, T, U32], 2, GIVES_T,;
    Access(Verb::Load, _) => "load", [Place], 0, GIVES_T, READS;
    Access(Verb::UniformLoad, _) => "uniform_load", [Place], 0, GIVES_T, READS | SYNCHRONISES | CONVERGES;
    Access(Verb::Store, _) => "store", [Place, T], 0, None, WRITES;
    Access(Verb::Atomic(op @ AtomicOp::Cas), _) => op.name(), [Place, T, T], 0, GIVES_T, READS | WRITES;
    Access(Verb::Atomic(op), _) => op.name(), [Place, T], 0, GIVES_T, READS | WRITES;
    Clear(_) => "clear", [], 0, None, WRITES;
    Barrier => "barrier", [], 0, None, SYNCHRONISES | CONVERGES;
    Fence => "fence", [], 0, None, SYNCHRONISES | CONVERGES;

    If => "if", [BOOL], 0, None, OPENS;
    Else => "else", [], 0, None, CLOSES | OPENS;
    For { .. } => "for", [T; 4], 1, GIVES_T, OPENS | LOOPS;
    Loop => "loop", [], 0, None, OPENS | LOOPS | STOPS;
    While => "break unless", [BOOL], 0, None, LEAVES_LOOP;
    End => "end", [], 0, None, CLOSES;
    Break => "break", [], 0, None, LEAVES_LOOP | JUMPS;
    Continue => "continue", [], 0, None, LEAVES_LOOP | JUMPS;
    Return => "return", [], 0, None, STOPS | JUMPS;
    Label(_) => "region", [], 0, None, MARKS;
}

impl Opcode {
    /// As `==`, which is too large to be written out, with the common cases in line.
    #[inline(always)]
    pub(crate) fn is_same(self, other: Self) -> bool {
        match (self, other) {
            (Self::Apply(op, ty), Self::Apply(other_op, other_ty)) => op == other_op && ty == other_ty,
            (Self::Builtin(own), Self::Builtin(other)) => own == other,
            (Self::Argument(own), Self::Argument(other)) => own == other,
            _ => std::mem::discriminant(&self) == std::mem::discriminant(&other) && self == other,
        }
    }

    /// The array that it names. For those of a call, see [`Globals::touched`](super::Globals::touched).
    #[inline]
    pub fn array(self) -> Option<ArrayId> {
        match self {
            Self::Access(_, Access { array, .. })
            | Self::IsAligned(array)
            | Self::Address(array)
            | Self::LoadTile(array)
            | Self::StoreTile(array)
            | Self::Cooperative(Cooperative::Load(_, array) | Cooperative::Store(array))
            | Self::Clear(array) => Some(array),
            Self::Matrix(op) => op.array(),
            // The verifier checks that whatever else reads or writes is a call.
            _ => None,
        }
    }
}
