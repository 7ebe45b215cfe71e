//! What the parser of expressions has begun and not finished.

use crate::expr::{Expr, Head};
use crate::op::Op;

/// Something that waits for the operand that is being read. Its text starts at `start`.
///
/// There may be millions, so what is larger than a word stands on the other stacks.
#[derive(Clone, Copy)]
pub(super) enum Pending {
    Prefix {
        op: Op,
        start: usize,
    },
    /// Its left side is among the operands.
    Infix {
        op: Op,
        precedence: u8,
        start: usize,
    },
    /// A run of `(` with nothing between them.
    Parentheses {
        count: u32,
        start: usize,
    },
    /// `#1(`, whose label has so many bytes.
    Label {
        length: u32,
        start: usize,
    },
    /// A call, with the last head and the last `count` operands.
    Arguments {
        count: u8,
        start: usize,
    },
    /// An index of the last head's array, after the last `count` operands, which are the indices before it.
    /// Only the last index of `load2` and `load4` is not `in_brackets`.
    Index {
        count: u8,
        in_brackets: bool,
        start: usize,
    },
    /// An `if`, whose earlier parts are among the operands.
    If {
        awaits: IfPart,
        start: usize,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum IfPart {
    Condition,
    Then,
    Else,
    /// Another `if`, with no braces around it.
    ElseIf,
}

/// One set serves all the expressions of a text, which saves allocating them.
#[derive(Default)]
pub(super) struct Stacks {
    pub pending: Vec<Pending>,
    pub operands: Vec<Expr>,
    pub heads: Vec<Head>,
    /// Whether the expression is a tile's side, which a `>` ends.
    pub is_between_angles: bool,
}

impl Stacks {
    #[inline(always)]
    pub fn pop(&mut self) -> Expr {
        self.operands.pop().expect("an operand was read before")
    }
}
