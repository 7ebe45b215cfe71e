//! Which products the units take, and how each is shared among subgroups and lanes.

use twinlane_ir::internal::Type;

use crate::module::{Factor, Function, Globals, Value};
use crate::options::FloatMode;
use crate::passes::tiles::layout::{Bits, COLUMNS, Position, ROWS, each_bit, shape_of};
use crate::plan::Plainly;
use crate::target::MatrixUnits;

/// How many bits of an invocation's number are its lane.
pub(super) const LANE_BITS: usize = 5;
/// The first 16 rows and columns, which stay within a subgroup.
const WITHIN_SUBGROUP: Position = 0x0f0f;

#[derive(Clone, Copy)]
pub(super) struct Product {
    pub factor: Factor,
    /// The sum's.
    pub spread: Bits,
    pub sides: [Side; 2],
    /// Of the left factor's positions, the bits that say which of its blocks in one instruction it is, or 0.
    pub taller: Position,
    pub deeper: Position,
}

/// A factor. The right one is transposed, so that for both, columns are the depth that the product adds over.
#[derive(Clone, Copy)]
pub(super) struct Side {
    pub shape: Position,
    /// The `LoadTile` of its stage, and whether the depth runs along the rows of that.
    pub staged: Option<(Value, bool)>,
    /// Whether a block has every other row. Loading transposes pairs of bytes, and so leaves two rows in a lane.
    pub is_interleaved: bool,
    /// The rows that each bit of a subgroup's number stands for.
    pub subgroups: Bits,
}

/// How many elements a word holds.
pub(super) fn per_word(factor: Factor) -> Position {
    match factor {
        Factor::F16 | Factor::Bf16 => 2,
        Factor::I8 | Factor::U8 => 4,
    }
}

/// How many a chunk holds, which is the depth of a block.
pub(super) fn per_chunk(factor: Factor) -> Position {
    4 * per_word(factor)
}

/// The elements of a product, if the units take it. Rows and columns that an instruction has to spare hold copies.
pub(super) fn factor(
    function: &Function,
    globals: &Globals<'_>,
    machine: MatrixUnits,
    mma: Value,
) -> Result<Factor, Plainly> {
    let left = function[function[mma].operand(0)].ty;
    let factor = match left.lane() {
        Type::F16 => Factor::F16,
        Type::BF16 if machine.is_ampere => Factor::Bf16,
        Type::I8 => Factor::I8,
        Type::U8 => Factor::U8,
        _ => return Err(Plainly::Element),
    };
    let invocations: u32 = globals.workgroup_size().iter().product();
    if function[mma].ty.lane().is_float() && globals.floats == FloatMode::Exact {
        Err(Plainly::ExactFloats)
    } else if invocations < 1 << LANE_BITS || left.columns() < per_chunk(factor).into() {
        Err(Plainly::Shape)
    } else {
        Ok(factor)
    }
}

impl Product {
    /// `staged` has the `LoadTile` of each factor with a stage, and whether the factor is its transpose.
    pub fn new(
        function: &Function,
        globals: &Globals<'_>,
        machine: MatrixUnits,
        mma: Value,
        factor: Factor,
        staged: [Option<(Value, bool)>; 2],
        keeps_rows: bool,
    ) -> Self {
        let (inst, has_bytes) = (&function[mma], per_word(factor) == 4);
        let subgroup_bits = globals.workgroup_size().iter().product::<u32>().ilog2() as usize - LANE_BITS;
        let subgroups = subgroups(shape_of(inst.ty), subgroup_bits, keeps_rows);
        let sides @ [left, right] = [0, 1].map(|side| {
            let turned = |bits: Position| if side == 0 { bits } else { bits.swap_bytes() };
            let staged = staged[side].map(|(load, is_transposed)| (load, is_transposed == (side == 1)));
            Side {
                shape: turned(shape_of(function[inst.operand(side)].ty)),
                staged,
                is_interleaved: has_bytes && staged.is_some_and(|(_, is_along)| !is_along),
                subgroups: Bits(subgroups.0.map(turned)).within(ROWS),
            }
        });
        let columns = right.block_rows().map(Position::swap_bytes);
        let lanes = columns[1..].iter().copied().chain(left.block_rows());
        Self {
            factor,
            spread: Bits::of(lanes.chain(subgroups.0)),
            sides,
            taller: if has_bytes && !machine.is_ampere { 0 } else { left.next_block() },
            deeper: if machine.is_ampere { per_chunk(factor) & left.shape } else { 0 },
        }
    }
}

/// What the bits of a subgroup's number stand for. The squarer a subgroup's part, the fewer blocks it loads; and the
/// lower the bits, the fewer of a swizzle's addresses it needs.
fn subgroups(sum: Position, bits: usize, keeps_rows: bool) -> Bits {
    let mut free = sum & !WITHIN_SUBGROUP;
    Bits::of((0..bits).map(|_| {
        let (rows, columns) = (free & ROWS, free & COLUMNS);
        let takes_rows = rows != 0 && (keeps_rows || rows.count_ones() >= columns.count_ones());
        let bit = each_bit(if takes_rows { rows } else { columns }).next().unwrap_or(0);
        free -= bit;
        bit
    }))
}

impl Side {
    /// The bits in which the rows of a block differ.
    pub fn block_rows(self) -> [Position; 3] {
        [0x100, 0x200, 0x400].map(|bit| bit << u32::from(self.is_interleaved))
    }

    /// The bit that leads to the other block of the same 16 rows.
    pub fn next_block(self) -> Position {
        if self.is_interleaved { 0x100 } else { 0x800 }
    }

    /// The bits in which the blocks of one subgroup differ.
    pub fn blocks(self, factor: Factor) -> Position {
        self.shape
            & !(self.block_rows().iter().sum::<Position>() | self.subgroups.mask() | (per_chunk(factor) - 1))
    }

    /// Where the units want its elements.
    pub fn spread(self, factor: Factor) -> Bits {
        let words = [per_word(factor), 2 * per_word(factor)];
        Bits::of(words.into_iter().chain(self.block_rows()).chain(self.subgroups.0))
    }
}
