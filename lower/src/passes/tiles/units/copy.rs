//! Copies a tile from a buffer to its stage. Neighbouring invocations take neighbouring chunks.

use twinlane_ir::internal::{ArrayId, Type};

use super::shape::{per_chunk, per_word};
use super::stage::{Addresses, CHUNK_WORDS, Stage};
use crate::build::{Builder, Term};
use crate::module::{Factor, MatrixOp, Opcode, Value};
use crate::passes::tiles::access::Window;
use crate::passes::tiles::layout::{Bits, COLUMNS, Position, ROWS, count, positions};
use crate::passes::tiles::lowering::Lowering;
use crate::passes::tiles::spot::Spot;

/// A tile, and whether it is needed. Otherwise zeros stand for it, and nothing is read.
pub(super) type Wanted<'a> = (Window<'a>, Term<'a>);

/// One invocation's share of a stage: the same chunk of several rows.
pub(super) struct Share<'a> {
    array: ArrayId,
    stage: Stage,
    own: Spot<'a>,
    rows: Position,
    /// Whether it has any, unless all do.
    has_any: Option<Term<'a>>,
}

/// Fills a stage where its `LoadTile` stands.
pub(super) fn at_once(lowering: &mut Lowering<'_, '_>, load: Value, stage: Stage) {
    let (builder, share) = (lowering.builder, Share::new(lowering, stage));
    let window = lowering.window(load).expect("a staged tile is deferred");
    let shape = [ROWS, COLUMNS].map(|side| i128::from(count(window.shape & side)));
    let part = Window { rows: window.rows.min(shape[0]), columns: window.columns.min(shape[1]), ..window };
    lowering.barrier();
    builder.emit(Opcode::If, &[is_in_chunks(lowering, part, stage.factor).value]);
    share.start(lowering, (window, builder.constant(Type::BOOL, 1)), None);
    if lowering.units.is_ampere() {
        emit(builder, MatrixOp::EndBatch);
        emit(builder, MatrixOp::AwaitBatches(0));
    }
    builder.emit(Opcode::Else, &[]);
    share.by_elements(lowering, window);
    builder.emit(Opcode::End, &[]);
    lowering.barrier();
}

pub(super) fn emit(builder: &Builder, op: MatrixOp) {
    builder.emit(Opcode::Matrix(op), &[]);
}

/// Whether a matrix is made of aligned chunks, and all of it is in its buffer with no index that wraps.
pub(super) fn is_in_chunks<'a>(lowering: &Lowering<'a, '_>, matrix: Window<'a>, factor: Factor) -> Term<'a> {
    let Window { array, start, stride, rows, columns, .. } = matrix;
    let builder = lowering.builder;
    let is_aligned = builder.define(Opcode::IsAligned(array), Type::BOOL, &[])
        & is_multiple(start | stride | columns, factor);
    let [start, stride, last_row, columns, length] =
        [start, stride, rows.minus_or_zero(1), columns, builder.length(lowering.globals.program, array)]
            .map(|it| it.convert(Type::U64));
    is_aligned & length.ge(start + last_row * stride + columns)
}

/// Whether so many elements are whole chunks.
pub(super) fn is_multiple(elements: Term<'_>, factor: Factor) -> Term<'_> {
    (elements & i128::from(per_chunk(factor) - 1)).eq(0)
}

/// A word of the elements that `element` gives, as tiles keep them.
pub(super) fn packed<'a>(factor: Factor, mut element: impl FnMut(Position) -> Term<'a>) -> Term<'a> {
    let pick = |digits, low: Term<'a>, high: Term<'a>| {
        let words = [low, high].map(|it| it.bitcast(Type::U32).value);
        low.builder.define(Opcode::Matrix(MatrixOp::PickBytes(digits)), Type::U32, &words)
    };
    let first @ [low, high] = [0, 1].map(&mut element);
    match factor {
        Factor::F16 => low.builder.compose(2, |lane| first[lane]).bitcast(Type::U32),
        Factor::Bf16 => pick(0x5410, low, high),
        Factor::I8 | Factor::U8 => pick(0x5410, pick(0x40, low, high), pick(0x40, element(2), element(3))),
    }
}

impl<'a> Share<'a> {
    pub fn new(lowering: &Lowering<'a, '_>, stage: Stage) -> Self {
        let (invocation, bits) = (lowering.invocation(), lowering.invocations.ilog2() as usize);
        let spread = Bits::of(stage.order.0.into_iter().take(bits));
        Self {
            array: lowering.units.array(),
            stage,
            own: Spot::of(invocation, spread),
            rows: stage.order.mask() - spread.mask(),
            has_any: (stage.chunks() < lowering.invocations)
                .then(|| invocation.lt(i128::from(stage.chunks()))),
        }
    }

    /// Works out now what copies in a loop will need, so that their own values are merged with these.
    pub fn prepare(&self) {
        let mut addresses = Addresses::new(self.array, self.stage, &self.own, None);
        positions(self.rows).for_each(|position| _ = addresses.of(position));
        _ = (self.own.row(), self.own.column());
    }

    /// Calls `visit` with each chunk's position, its address in the buffer, and whether it is in the matrix.
    /// [`is_in_chunks`] must hold of that.
    fn each_chunk(&self, (window, is_needed): Wanted<'a>, mut visit: impl FnMut(Position, [Value; 2])) {
        let (builder, row, column) = (window.start.builder, self.own.row(), self.own.column());
        let address =
            |operands: &[Value]| builder.define(Opcode::Address(window.array), Type::U64, operands).value;
        let rows = (is_needed & column.lt(window.columns)).select(window.rows.minus_or_zero(row), 0);
        // Each address is one step from the last, which takes one register for them all.
        let mut last = (0, address(&[(row * window.stride + column + window.start).value]));
        for position in positions(self.rows) {
            let down = i128::from(position >> 8);
            if down != 0 {
                let between = window.stride.like(down - last.0);
                last = (down, address(&[window.stride.value, last.1, between.value]));
            }
            visit(position, [last.1, rows.gt(down).value]);
        }
    }

    /// Starts the copy to a slot of a pipeline, or to the first. Where copies don't run in the background, it is done.
    pub fn start(&self, lowering: &mut Lowering<'a, '_>, wanted: Wanted<'a>, slot: Option<Term<'a>>) {
        if !lowering.units.is_ampere() {
            return self.store(lowering, &self.load(wanted));
        }
        lowering.only_if(self.has_any, |lowering| {
            let mut addresses = Addresses::new(self.array, self.stage, &self.own, slot);
            self.each_chunk(wanted, |position, [from, exists]| {
                let (to, offset) = addresses.of(position);
                lowering
                    .builder
                    .emit(Opcode::Matrix(MatrixOp::StartCopy(self.array, offset)), &[to, from, exists]);
            });
        });
    }

    /// The words of all its chunks.
    pub fn load(&self, wanted: Wanted<'a>) -> Vec<Term<'a>> {
        let (opcode, mut words) = (Opcode::Matrix(MatrixOp::LoadChunk(wanted.0.array)), Vec::new());
        self.each_chunk(wanted, |_, operands| {
            let chunk = wanted.0.start.builder.define(opcode, Type::U32.vector(4), &operands);
            words.extend((0..4).map(|lane| chunk.lane(lane)));
        });
        words
    }

    /// Writes those to the stage.
    pub fn store(&self, lowering: &mut Lowering<'a, '_>, words: &[Term<'a>]) {
        lowering.only_if(self.has_any, |Lowering { builder, .. }| {
            let own = self.stage.own_part(&self.own);
            for (position, words) in positions(self.rows).zip(words.chunks(CHUNK_WORDS as usize)) {
                let (flips, offset) = self.stage.common_part(position);
                let index = (own ^ i128::from(flips)) + i128::from(offset);
                builder.store(self.array, index, builder.compose(4, |lane| words[lane]), None);
            }
        });
    }

    /// The whole copy for any window, in a short loop.
    fn by_elements(&self, lowering: &mut Lowering<'a, '_>, window: Window<'a>) {
        let factor = self.stage.factor;
        lowering.only_if(self.has_any, |lowering| {
            lowering.each_in_loop(self.rows, false, |Lowering { builder, globals, .. }, rows| {
                let spot = self.own.and(rows);
                let (row, column) = (spot.row(), spot.column());
                let chunk = builder.compose(4, |word| {
                    let first = word as Position * per_word(factor);
                    packed(factor, |at| window.load(globals, row, column + i128::from(first + at)))
                });
                let index = self.stage.own_part(&spot) + i128::from(self.stage.first);
                builder.store(self.array, index, chunk, None);
            });
        });
    }
}
