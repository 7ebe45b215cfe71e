//! The operators that an assignment may have.

use crate::op::Op;

/// The operator of a compound assignment such as `x += e`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AssignOp {
    /// `+=`
    Add,
    /// `-=`
    Sub,
    /// `*=`
    Mul,
    /// `/=`
    Div,
    /// `%=`
    Rem,
    /// `<<=`
    Shl,
    /// `>>=`
    Shr,
    /// `&=`
    BitAnd,
    /// `|=`
    BitOr,
    /// `^=`
    BitXor,
}

impl AssignOp {
    /// In the order of the variants.
    pub(crate) const OPS: [Op; 10] =
        [Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Rem, Op::Shl, Op::Shr, Op::And, Op::Or, Op::Xor];

    pub(crate) fn of(op: Op) -> Option<Self> {
        use AssignOp::*;
        [Add, Sub, Mul, Div, Rem, Shl, Shr, BitAnd, BitOr, BitXor]
            .into_iter()
            .find(|assign| assign.op() == op)
    }

    pub(crate) fn op(self) -> Op {
        Self::OPS[self as usize]
    }
}
