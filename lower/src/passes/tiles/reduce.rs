//! Reduces rows by folding away one bit of the column at a time: within an invocation, between the lanes of a
//! subgroup, or after the bit has been brought into an invocation through shared memory.

use twinlane_ir::internal::Op;

use super::fragment::{Fragment, kept_type};
use super::layout::{Bits, COLUMNS, Layout, Position, ROWS, count, each_bit, highest};
use super::lowering::Lowering;
use crate::module::Value;
use crate::options::FloatMode;

/// How many bits of the column one exchange brings in.
const GATHERED_BITS: u32 = 4;

impl<'a> Lowering<'a, '_> {
    pub fn reduce_rows(&mut self, op: Op, operand: Value, result: Layout) -> Fragment<'a> {
        let (mut layout, ty) = (self.layout_of(operand), kept_type(self.rewriter.old[operand].ty));
        let mut tile = self.fragment(operand, layout);
        // The language folds a row in half, which is from the highest bit down.
        let is_ordered = op == Op::Add && ty.is_float() && self.globals.floats == FloatMode::Exact;
        while layout.shape & COLUMNS != 0 {
            let next = if is_ordered { highest(layout.shape & COLUMNS, 1) } else { layout.shape & COLUMNS };
            let in_lanes = layout.spread.0[..self.shuffled_bits()].iter().sum::<Position>() & next;
            let in_registers = layout.registers() & next;
            let bit = highest(if in_registers == 0 { in_lanes } else { in_registers }, 1);
            if bit == 0 {
                layout.spread = gathered(layout);
                tile = self.convert(tile, ty, layout.spread);
                continue;
            }
            let distance = i128::from(layout.spread.number(bit));
            layout = Layout::new(layout.shape - bit, layout.spread);
            tile = self.build(layout, ty, |spot| {
                let own = tile.get(spot);
                own.binary(
                    op,
                    if distance == 0 {
                        tile.get(&spot.with(bit))
                    } else {
                        own.binary(Op::SubgroupShuffleXor, distance)
                    },
                )
            });
        }
        self.convert(tile, ty, result.spread)
    }

    /// How many low bits of an invocation's number are its lane, where shuffles are sure to be there.
    fn shuffled_bits(&self) -> usize {
        let has_shuffles = self.style.is_straight && !self.globals.emulates_subgroups();
        self.globals.subgroup_size().filter(|_| has_shuffles).map_or(0, |size| size.ilog2() as usize)
    }
}

/// A spread that leaves the highest bits of the column to registers. Rows take their place if there are many.
fn gathered(layout: Layout) -> Bits {
    let freed = highest(layout.shape & COLUMNS, GATHERED_BITS) & layout.spread.mask();
    let is_large = count(layout.registers() | freed) > 1 << GATHERED_BITS;
    let mut rows = each_bit(layout.registers() & ROWS).filter(|_| is_large);
    Bits(layout.spread.0.map(|bit| if bit & freed == 0 { bit } else { rows.next().unwrap_or(0) }))
}
