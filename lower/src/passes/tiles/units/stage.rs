//! A tile in shared memory, as chunks of 16 bytes.
//!
//! The banks hold eight chunks side by side. Copies write eight that follow each other, and loads read the same
//! chunk of eight rows. A *swizzle* keeps both clear of conflicts: it flips a chunk's place among the eight by its row.

use twinlane_ir::internal::{ArrayId, Type};

use super::shape::{per_chunk, per_word};
use crate::build::Term;
use crate::module::{Factor, Opcode, Value};
use crate::passes::tiles::layout::{Bits, COLUMNS, Position, ROWS, count, each_bit, shape_of};
use crate::passes::tiles::spot::Spot;

pub(super) const CHUNK_WORDS: u32 = 4;
/// The bits of a chunk's number that say which banks it is in.
const BANKS: u32 = 7;
/// The rows that a transposing load of bytes reads together, and the bit that leads to the rest of the block.
pub(super) const INTERLEAVED_ROWS: [Position; 4] = [0x100, 0x400, 0x800, 0x200];

#[derive(Clone, Copy)]
pub(super) struct Stage {
    pub factor: Factor,
    /// What a chunk's number says before the swizzle, of its position as it is in the buffer.
    pub order: Bits,
    /// Its first word. In a pipeline, that is of the first slot.
    pub first: u32,
    pub is_in_pipeline: bool,
    /// The last product that reads it.
    pub last_use: Value,
}

impl Stage {
    /// `None` if a row is shorter than a chunk. `is_along` says whether the product adds along rows.
    pub fn new(tile: Type, factor: Factor, is_along: bool) -> Option<Self> {
        let chunks = shape_of(tile) & !(per_chunk(factor) - 1);
        let first_rows = if per_word(factor) == 4 && !is_along { &INTERLEAVED_ROWS[..] } else { &[] };
        let other_rows = each_bit(chunks & ROWS).filter(|bit| !first_rows.contains(bit));
        let order = Bits::of(each_bit(chunks & COLUMNS).chain(first_rows.iter().copied()).chain(other_rows));
        let stage = Self { factor, order, first: 0, is_in_pipeline: false, last_use: Value::default() };
        (tile.columns() >= per_chunk(factor).into()).then_some(stage)
    }

    pub fn chunks(self) -> u32 {
        count(self.order.mask())
    }

    /// Whole rows of banks, so that the next stage starts in the first.
    pub fn words(self) -> u32 {
        self.chunks().next_multiple_of(BANKS + 1) * CHUNK_WORDS
    }

    /// A chunk's number is flipped by these of its bits, shifted down so far.
    fn swizzle(self) -> (u32, u32) {
        let in_row = count(self.order.mask() & COLUMNS);
        ((in_row - 1) & BANKS, in_row.max(BANKS + 1).ilog2())
    }

    /// The invocation's part of where a chunk is, in words.
    pub fn own_part<'a>(self, own: &Spot<'a>) -> Term<'a> {
        let (number, (mask, shift)) = (own.number(self.order).term(), self.swizzle());
        (number ^ ((number >> i128::from(shift)) & i128::from(mask))) * i128::from(CHUNK_WORDS)
    }

    /// The part of a position that is the same for all: what it flips of the invocation's part, and what it adds.
    pub fn common_part(self, position: Position) -> (u32, u16) {
        let (number, (mask, shift)) = (self.order.number(position), self.swizzle());
        let flips = (number ^ ((number >> shift) & mask)) & BANKS;
        (flips * CHUNK_WORDS, (self.first + (number & !BANKS) * CHUNK_WORDS) as u16)
    }
}

/// The addresses that an invocation needs of one stage. There are at most eight, and the rest is constant offsets.
pub(super) struct Addresses<'a> {
    array: ArrayId,
    stage: Stage,
    own: Term<'a>,
    /// How many bytes past the first the pipeline's slot is.
    slot: Option<Term<'a>>,
    known: [Option<Value>; BANKS as usize + 1],
}

impl<'a> Addresses<'a> {
    pub fn new(array: ArrayId, stage: Stage, own: &Spot<'a>, slot: Option<Term<'a>>) -> Self {
        Self { array, stage, own: stage.own_part(own), slot, known: Default::default() }
    }

    /// The address and the offset of the invocation's chunk that has these bits too.
    pub fn of(&mut self, position: Position) -> (Value, u16) {
        let (flips, offset) = self.stage.common_part(position);
        let known = self.known[(flips / CHUNK_WORDS) as usize].get_or_insert_with(|| {
            let index = self.own ^ i128::from(flips);
            let first = index.builder.define(Opcode::Address(self.array), Type::U32, &[index.value]);
            // A plain sum with a uniform value is free, as part of the instruction that takes the address.
            self.slot.map_or(first, |slot| first + slot).value
        });
        (*known, offset)
    }
}
