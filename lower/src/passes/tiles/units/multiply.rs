//! Writes a product, an instruction for each few blocks.

use twinlane_ir::internal::{ArrayId, Op, Type};

use super::copy::packed;
use super::pipeline::start_due_copies;
use super::shape::{LANE_BITS, Product, Side, per_chunk};
use super::source;
use super::stage::{Addresses, INTERLEAVED_ROWS};
use crate::build::{Builder, Term};
use crate::module::{Factor, MatrixOp, Opcode, Value};
use crate::options::FloatMode;
use crate::passes::tiles::fragment::Fragment;
use crate::passes::tiles::layout::{Bits, COLUMNS, Layout, Position, ROWS, count, each_bit, positions};
use crate::passes::tiles::lowering::Lowering;
use crate::passes::tiles::spot::Spot;

/// A factor's blocks, each of which is fetched when it is first needed.
struct Blocks<'a> {
    builder: &'a Builder,
    factor: Factor,
    side: Side,
    from: Source<'a>,
    /// Numbers the blocks of a subgroup.
    order: Bits,
    words: Vec<Option<Term<'a>>>,
}

enum Source<'a> {
    Registers(Fragment<'a>),
    Stage {
        array: ArrayId,
        addresses: Addresses<'a>,
        is_along: bool,
        /// The bits in which the blocks of one load differ.
        together: Bits,
    },
}

pub(super) fn write(lowering: &mut Lowering<'_, '_>, mma: Value, product: Product) {
    let Product { factor, spread, sides, taller, deeper } = product;
    let (builder, inst) = (lowering.builder, &lowering.rewriter.old[mma]);
    let [mut left, mut right] = [0, 1].map(|side| Blocks::new(lowering, product, side, inst.operand(side)));
    let layout = Layout::new((sides[0].shape & ROWS) | (sides[1].shape >> 8), spread);
    let addend = lowering.fragment(inst.operand(2), layout);

    // One instruction's sums differ in `within`.
    let within = Bits::of([sides[1].block_rows()[0].swap_bytes(), taller]);
    let (corners, lanes) = (layout.registers() & !within.mask(), if taller == 0 { 2 } else { 4 });
    let mut sums = Vec::from_iter(
        positions(corners)
            .map(|corner| builder.compose(lanes, |lane| addend.at(corner | within.place(lane as u32)))),
    );
    for depth in positions(sides[0].blocks(factor) & COLUMNS & !deeper) {
        for (corner, sum) in positions(corners).zip(&mut sums) {
            let a = left.vector((corner & ROWS) | depth, &[taller, deeper]);
            let b = right.vector((corner << 8) | depth, &[deeper]);
            let opcode = Opcode::Matrix(MatrixOp::Multiply(factor));
            *sum = builder.define(opcode, sum.ty, &[a.value, b.value, sum.value]);
        }
        start_due_copies(lowering);
    }
    let order = Bits::in_order(corners);
    let element = |at| sums[order.number(at) as usize].lane(within.number(at) as usize);
    lowering.define(mma, Fragment::from_fn(layout, element));
}

/// Writes `row_add(f32(halves))` as a product with ones, if the halves lie as a left factor does. That spares
/// converting and adding each, and all shuffles.
pub(super) fn add_rows(lowering: &mut Lowering<'_, '_>, value: Value) -> Option<()> {
    let (builder, old) = (lowering.builder, lowering.rewriter.old);
    let (Op::Convert(_), ty, [halves, ..]) = old[old[value].operand(0)].as_apply()? else { return None };
    let (layout, machine) = (lowering.layout_of(halves), lowering.units.machine?);
    let (lanes, subgroups) = layout.spread.0.split_at(LANE_BITS);
    let is_factor =
        lanes == [2, 4, 0x100, 0x200, 0x400] && subgroups.iter().all(|bit| bit & (COLUMNS | 0x800) == 0);
    let is_free = lowering.globals.floats != FloatMode::Exact && old[value].ty.lane() == Type::F32;
    if !(is_factor && is_free && ty.lane() == Type::F16) {
        return None;
    }
    let (tile, deeper) =
        (lowering.fragment(halves, layout), if machine.is_ampere { layout.shape & 8 } else { 0 });
    let blocks = count(deeper) as usize;
    // Each half of the word is 1.0.
    let ones = builder.constant(Type::U32.vector(blocks), 0x3c00_3c00);
    let (within, corners) = (Bits::of([0x800, deeper]), layout.registers() & ROWS & !0x800);
    let sums = Vec::from_iter(positions(corners).map(|corner| {
        let depths = positions(layout.registers() & COLUMNS & !(deeper | 1));
        depths.fold(builder.constant(Type::F32.vector(4), 0), |sum, depth| {
            let word =
                |at| packed(Factor::F16, |half| tile.at(corner | depth | within.place(at as u32) | half));
            let operands = [builder.compose(2 * blocks, word), ones, sum].map(|it| it.value);
            builder.define(Opcode::Matrix(MatrixOp::Multiply(Factor::F16)), sum.ty, &operands)
        })
    }));
    let element =
        |at| sums[Bits::in_order(corners).number(at) as usize].lane(2 * usize::from(at & 0x800 != 0));
    lowering.define(value, Fragment::from_fn(Layout::new(layout.shape & ROWS, layout.spread), element));
    Some(())
}

/// Works out now the addresses that a product in a loop will need, so that its own are merged with these.
pub(super) fn prepare(lowering: &Lowering<'_, '_>, product: Product) {
    for (at, side) in product.sides.into_iter().enumerate() {
        if let Some(Source::Stage { mut addresses, is_along, together, .. }) =
            Source::staged(lowering, product, at)
        {
            for position in positions(side.blocks(product.factor) - together.mask()) {
                addresses.of(if is_along { position } else { position.swap_bytes() });
            }
        }
    }
}

impl<'a> Source<'a> {
    fn staged(lowering: &Lowering<'a, '_>, product: Product, at: usize) -> Option<Self> {
        let (units, side) = (&lowering.units, product.sides[at]);
        let ((load, is_along), blocks) = (side.staged?, side.blocks(product.factor));
        // An instruction's operand is in neighbouring registers, so one load should give it whole.
        let first = match at == 0 || side.is_interleaved {
            true => [side.next_block(), per_chunk(product.factor)],
            false => [per_chunk(product.factor), side.next_block()],
        };
        let rest = each_bit(blocks).filter(|bit| !first.contains(bit));
        let together = Bits::of(first.into_iter().filter(|bit| blocks & bit != 0).chain(rest).take(2));
        // Each lane gives the address of one row of the stage.
        let stored = |bits: Bits| if is_along { bits } else { bits.transposed() };
        let [second, third, ..] = stored(together).0;
        let [a, b, c, d] = if side.is_interleaved { INTERLEAVED_ROWS } else { [0x100, 0x200, 0x400, second] };
        let lanes = Bits::of([a, b, c, d, third].into_iter().chain(stored(side.subgroups).0));
        let (array, stage) = (units.array(), units.stages[&load]);
        let slot =
            units.slot(stage).flatten().map(|value| Term { builder: lowering.builder, value, ty: Type::U32 });
        let addresses = Addresses::new(array, stage, &Spot::of(lowering.invocation(), lanes), slot);
        Some(Self::Stage { array, addresses, is_along, together })
    }
}

impl<'a> Blocks<'a> {
    fn new(lowering: &mut Lowering<'a, '_>, product: Product, at: usize, tile: Value) -> Self {
        let (factor, side, old) = (product.factor, product.sides[at], lowering.rewriter.old);
        let from = Source::staged(lowering, product, at).unwrap_or_else(|| {
            let deferred = source(old, &lowering.uses, tile);
            let is_turned = (at == 1) != deferred.is_some_and(|(_, is_transposed)| is_transposed);
            let layout = Layout::new(side.shape, side.spread(factor));
            let layout = if is_turned { layout.transposed() } else { layout };
            let held = match deferred {
                Some((load, _)) => lowering.load(&old[load], layout),
                None => lowering.fragment(tile, layout),
            };
            Source::Registers(if is_turned { held.transposed() } else { held })
        });
        let blocks = side.blocks(factor);
        let words = vec![None; count(blocks) as usize];
        Self { builder: lowering.builder, factor, side, from, order: Bits::in_order(blocks), words }
    }

    /// The blocks from `first` on that differ in those of these bits that are not 0.
    fn vector(&mut self, first: Position, bits: &[Position]) -> Term<'a> {
        let bits = Bits::of(bits.iter().copied().filter(|&bit| bit != 0));
        self.builder.compose(count(bits.mask()) as usize, |lane| self.word(first | bits.place(lane as u32)))
    }

    fn word(&mut self, position: Position) -> Term<'a> {
        let number = self.order.number(position) as usize;
        if self.words[number].is_none() {
            self.fetch(position & self.order.mask());
        }
        self.words[number].expect("it is fetched")
    }

    fn fetch(&mut self, position: Position) {
        let mut keep = |position, word| self.words[self.order.number(position) as usize] = Some(word);
        let (array, addresses, is_along, together) = match &mut self.from {
            Source::Registers(held) => {
                return keep(position, packed(self.factor, |at| held.at(position | at)));
            }
            Source::Stage { array, addresses, is_along, together } => {
                (*array, addresses, *is_along, *together)
            }
        };
        let (first, lanes) = (position & !together.mask(), count(together.mask()) as usize);
        let (address, offset) = addresses.of(if is_along { first } else { first.swap_bytes() });
        let opcode = Opcode::Matrix(MatrixOp::LoadBlocks { array, offset, is_transposed: !is_along });
        let loaded = self.builder.define(opcode, Type::U32.vector(lanes), &[address]);
        for lane in 0..lanes {
            // Two such words have two rows of a factor between them, in their even and their odd bytes.
            let word = if self.side.is_interleaved {
                let pick = Opcode::Matrix(MatrixOp::PickBytes([0x6420, 0x7531][lane % 2]));
                self.builder.define(pick, Type::U32, &[lane & !1, lane | 1].map(|it| loaded.lane(it).value))
            } else {
                loaded.lane(lane)
            };
            keep(first | together.place(lane as u32), word);
        }
    }
}
