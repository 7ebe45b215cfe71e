//! Which invocation holds which element of a tile.
//!
//! Sides are powers of two, so each bit of an element's position comes from one bit of the invocation's
//! number, or from one bit of a register's.

use twinlane_ir::internal::Type;

/// An element's row in the high byte, and its column in the low one. Also a set of such bits.
pub(super) type Position = u16;

pub(super) const ROWS: Position = 0xff00;
pub(super) const COLUMNS: Position = 0x00ff;

pub(super) fn position(row: u32, column: u32) -> Position {
    (row << 8 | column) as Position
}

/// The bits that the positions in a tile of this type have.
pub(super) fn shape_of(ty: Type) -> Position {
    position(ty.rows() - 1, ty.columns() - 1)
}

/// How many positions have no bits but these.
pub(super) fn count(bits: Position) -> u32 {
    1 << bits.count_ones()
}

/// Each of those positions, ascending.
pub(super) fn positions(bits: Position) -> impl Iterator<Item = Position> + Clone {
    std::iter::successors(Some(0), move |&last: &Position| {
        (last != bits).then(|| last.wrapping_sub(bits) & bits)
    })
}

/// Each of these bits by itself, ascending.
pub(super) fn each_bit(bits: Position) -> impl DoubleEndedIterator<Item = Position> + Clone {
    (0..Position::BITS).map(|at| 1 << at).filter(move |bit| bits & bit != 0)
}

/// The lowest of these bits, up to so many.
pub(super) fn lowest(bits: Position, most: u32) -> Position {
    each_bit(bits).take(most as usize).sum()
}

/// The highest of these bits, up to so many.
pub(super) fn highest(bits: Position, most: u32) -> Position {
    each_bit(bits).rev().take(most as usize).sum()
}

/// For each bit of a number, the bit of a position that it stands for, or 0 if it stands for none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Bits(pub [Position; 16]);

impl Bits {
    pub fn of(bits: impl IntoIterator<Item = Position>) -> Self {
        let mut all = Self::default();
        all.0.iter_mut().zip(bits).for_each(|(slot, bit)| *slot = bit);
        all
    }

    /// Numbers the positions that have no bits but these, ascending.
    pub fn in_order(bits: Position) -> Self {
        Self::of(each_bit(bits))
    }

    pub fn mask(self) -> Position {
        self.0.iter().sum()
    }

    /// The position that a number stands for.
    pub fn place(self, number: u32) -> Position {
        self.0.iter().enumerate().filter(|(at, _)| number >> at & 1 != 0).map(|(_, bit)| bit).sum()
    }

    /// The number of a position, whose other bits don't count.
    pub fn number(self, position: Position) -> u32 {
        self.0.iter().enumerate().map(|(at, bit)| u32::from(position & bit != 0) << at).sum()
    }

    pub fn within(self, bits: Position) -> Self {
        Self(self.0.map(|bit| bit & bits))
    }

    pub fn transposed(self) -> Self {
        Self(self.0.map(Position::swap_bytes))
    }
}

/// How a workgroup holds a tile.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Layout {
    pub shape: Position,
    /// What an invocation's number says. Invocations that differ only in bits that say nothing hold copies.
    pub spread: Bits,
}

impl Layout {
    pub fn new(shape: Position, spread: Bits) -> Self {
        Self { shape, spread: spread.within(shape) }
    }

    /// Neighbouring invocations hold neighbouring runs of a row, of up to `run` elements each.
    pub fn by_rows(shape: Position, invocations: u32, run: u32) -> Self {
        let spare = shape.count_ones().saturating_sub(invocations.ilog2());
        let spread = shape - lowest(shape & COLUMNS, spare.min(run.ilog2()));
        Self { shape, spread: Bits::in_order(lowest(spread, invocations.ilog2())) }
    }

    /// Each of `holders` has about as many rows as columns, so that a product reads the fewest operands.
    pub fn by_blocks(shape: Position, holders: u32, run: u32) -> Self {
        let (rows, columns) = (shape & ROWS, shape & COLUMNS);
        let spare = shape.count_ones().saturating_sub(holders.ilog2());
        let own_rows = (spare / 2).max(spare.saturating_sub(columns.count_ones())).min(rows.count_ones());
        let run = lowest(columns, (spare - own_rows).min(run.ilog2()));
        let own_columns = run | highest(columns - run, spare - own_rows - run.count_ones());
        Self { shape, spread: Bits::in_order(shape - own_columns - highest(rows, own_rows)) }
    }

    /// The bits in which the elements of one invocation differ.
    pub fn registers(self) -> Position {
        self.shape - self.spread.mask()
    }

    /// The bits of an invocation's number that say nothing.
    pub fn copies(self, invocations: u32) -> u32 {
        (invocations - 1) & !self.spread.number(self.shape)
    }

    pub fn transposed(self) -> Self {
        Self { shape: self.shape.swap_bytes(), spread: self.spread.transposed() }
    }
}
