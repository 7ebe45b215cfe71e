//! How WGSL spells each operation.

use twinlane_ir::internal::{AtomicOp, Op, Type};

use crate::library::Library;

/// What may stand in a place without parentheses; each level admits those before it.
///
/// WGSL has no order among shifts, bitwise and logical operators, so they mix with nothing.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    /// A name, a call, or a literal with no sign.
    Unary,
    /// Also a prefix operator.
    Prefixed,
    Product,
    Sum,
    Comparison,
    Any,
}

/// How an operation is written.
pub(super) enum Form {
    /// As its operand.
    Same,
    Prefix(&'static str),
    /// The symbol, its own level, and the levels of its two sides.
    Infix(&'static str, Level, [Level; 2]),
    Call(&'static str),
    /// To the type of this name.
    Bitcast(&'static str),
    /// A call on the first two operands, plus the third.
    PackedDot(&'static str),
}

#[inline]
pub(super) fn form(op: Op, ty: Type, library: &mut Library) -> Form {
    use Level::*;
    let is_bool = ty.lane() == Type::BOOL;
    match op {
        Op::Neg => Form::Prefix("-"),
        Op::Not => Form::Prefix(if is_bool { "!" } else { "~" }),
        Op::Mul | Op::Div | Op::Rem => Form::Infix(op.info().name, Product, [Product, Prefixed]),
        Op::Add | Op::Sub => Form::Infix(op.info().name, Sum, [Sum, Product]),
        Op::Eq | Op::Ne | Op::Lt | Op::Le | Op::Gt | Op::Ge => {
            Form::Infix(op.info().name, Comparison, [Sum; 2])
        }
        Op::Xor if is_bool => Form::Infix("!=", Comparison, [Sum; 2]),
        Op::And if ty == Type::BOOL => Form::Infix("&&", Any, [Comparison; 2]),
        Op::Or if ty == Type::BOOL => Form::Infix("||", Any, [Comparison; 2]),
        Op::Shl | Op::Shr | Op::And | Op::Or | Op::Xor => Form::Infix(op.info().name, Any, [Prefixed; 2]),
        Op::Bitcast(_) if library.dialect.is_pair(ty) => Form::Call(""),
        Op::Bitcast(to) if library.is_exact && !ty.is_signed() && !to.is_signed() => Form::Same,
        Op::Bitcast(to) => Form::Bitcast(library.type_name(to)),
        Op::Convert(to) => Form::Call(library.type_name(to)),
        Op::Popcount => Form::Call("countOneBits"),
        Op::Clz => Form::Call("countLeadingZeros"),
        Op::Ctz => Form::Call("countTrailingZeros"),
        Op::ReverseBits => Form::Call("reverseBits"),
        Op::Rsqrt => Form::Call("inverseSqrt"),
        Op::SubgroupAdd => Form::Call("subgroupAdd"),
        Op::SubgroupMin => Form::Call("subgroupMin"),
        Op::SubgroupMax => Form::Call("subgroupMax"),
        Op::SubgroupAnd => Form::Call("subgroupAnd"),
        Op::SubgroupOr => Form::Call("subgroupOr"),
        Op::SubgroupXor => Form::Call("subgroupXor"),
        Op::SubgroupExclusiveAdd => Form::Call("subgroupExclusiveAdd"),
        Op::SubgroupAny => Form::Call("subgroupAny"),
        Op::SubgroupAll => Form::Call("subgroupAll"),
        Op::SubgroupShuffle => Form::Call("subgroupShuffle"),
        Op::SubgroupShuffleXor => Form::Call("subgroupShuffleXor"),
        Op::SubgroupShuffleUp => Form::Call("subgroupShuffleUp"),
        Op::SubgroupShuffleDown => Form::Call("subgroupShuffleDown"),
        Op::SubgroupInclusiveAdd => Form::Call("subgroupInclusiveAdd"),
        Op::Dot4I8 => Form::PackedDot("dot4I8Packed"),
        Op::Dot4U8 => Form::PackedDot("dot4U8Packed"),
        // The rest have the same name in both languages.
        _ => Form::Call(op.info().name),
    }
}

pub(super) fn atomic_function(op: AtomicOp) -> &'static str {
    match op {
        AtomicOp::Add => "atomicAdd(&",
        AtomicOp::Sub => "atomicSub(&",
        AtomicOp::Min => "atomicMin(&",
        AtomicOp::Max => "atomicMax(&",
        AtomicOp::And => "atomicAnd(&",
        AtomicOp::Or => "atomicOr(&",
        AtomicOp::Xor => "atomicXor(&",
        AtomicOp::Exchange | AtomicOp::Cas => "atomicExchange(&",
    }
}
