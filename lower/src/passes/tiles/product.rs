//! A product in plain code. The factors go through shared memory in slices, and each invocation adds to a block
//! of sums from a few rows and a few columns of those. Each sum takes its terms in ascending order.

use twinlane_ir::DataType;
use twinlane_ir::internal::{Op, Type};

use super::exchange::Stage;
use super::fragment::{Fragment, Variable, apply, load};
use super::layout::{Bits, COLUMNS, Layout, Position, ROWS, highest, lowest, positions, shape_of};
use super::lowering::Lowering;
use super::spot::{Spot, Sum};
use crate::build::Term;
use crate::module::Inst;
use crate::options::FloatMode;

/// The shapes of both factors, for a sum of this shape, and these bits of the left one's columns.
pub(super) fn factor_shapes(sum: Position, depth: Position) -> [Position; 2] {
    [(sum & ROWS) | depth, depth.swap_bytes() | (sum & COLUMNS)]
}

/// The deepest slices of both factors that fit in so many elements, with padding if there is room for that.
/// Gives their bits of `depth`, and the padding.
pub(super) fn deepest_slice(sum: Position, mut depth: Position, room: u32, padding: u32) -> (Position, u32) {
    let size =
        |depth, padding| factor_shapes(sum, depth).iter().map(|&it| Stage::size(it, padding)).sum::<u32>();
    while depth != 0 && size(depth, 0) > room {
        depth -= highest(depth, 1);
    }
    (depth, if size(depth, padding) <= room { padding } else { 0 })
}

impl<'a> Lowering<'a, '_> {
    /// Room for a slice of each factor.
    pub fn stages(&mut self, element: DataType, shapes: [Position; 2], padding: u32) -> [Stage; 2] {
        let [left, right] = shapes.map(|shape| Stage::size(shape, padding));
        let array = self.scratch.array(self.globals, element, left + right);
        [Stage::new(array, 0, shapes[0], padding), Stage::new(array, left, shapes[1], padding)]
    }

    pub fn plain_product(&mut self, inst: &Inst, layout: Layout) -> Fragment<'a> {
        let ([left, right, addend], ty) = (inst.applied_to(), inst.ty.lane());
        let (left_type, factors) = (self.rewriter.old[left].ty, [left, right].map(|it| self.factor(it)));
        let addend = self.fragment(addend, layout);
        let sums = self.declare(layout, ty, |spot| addend.get(spot));

        let whole = shape_of(left_type) & COLUMNS;
        let (depth, padding) = deepest_slice(layout.shape, whole, self.scratch.words, self.run());
        let stages = self.stages(DataType::U32, factor_shapes(layout.shape, depth), padding);
        let encode = |element: Term<'a>| match left_type.lane() {
            narrow if narrow == ty => element.bits(),
            narrow => apply(Op::Convert(ty), narrow, &[element]).bits(),
        };
        self.each(whole - depth, |this, slice| {
            this.barriers.before_writing(this.builder, depth != whole);
            this.stage(&factors[0], stages[0], slice, &encode);
            this.stage(&factors[1], stages[1], &slice.transposed(), &encode);
            this.barriers.before_reading(this.builder);
            this.add_slice(&sums, stages, depth, ty);
        });
        sums.read()
    }

    /// The sums that are kept in registers at a time. An exact `fma` is long where the target's library has it, and
    /// a CPU has few registers.
    fn block(&self, registers: Position, ty: Type) -> Position {
        if self.style.is_straight {
            return registers;
        }
        let side =
            if self.globals.machine.is_cpu || (ty.is_float() && self.globals.floats == FloatMode::Exact) {
                1
            } else {
                3
            };
        lowest(registers & ROWS, side) | lowest(registers & COLUMNS, side)
    }

    fn add_slice(&mut self, sums: &Variable<'a>, [left, right]: [Stage; 2], depth: Position, ty: Type) {
        let (builder, own, registers) = (self.builder, self.own_spot(sums.layout), sums.layout.registers());
        let block = self.block(registers, ty);
        // So many steps at a time let one access read a run of a row of the left factor.
        let unrolled = lowest(depth, self.run().ilog2());
        self.each(registers - block, |this, corner| {
            let is_all = this.style.is_straight;
            let held = match is_all {
                true => sums.clone(),
                false => {
                    Variable::in_joins(Layout::new(block, Bits::default()), |at| sums.get(&corner.with(at)))
                }
            };
            let first = own.and(corner);
            let (row, column) = (left.index(&first.within(ROWS)), right.index(&first.within(COLUMNS)));
            this.each_in_loop(depth - unrolled, false, |_, step| {
                let (row, column) = (row + left.offset(step), column + right.offset(&step.transposed()));
                let read = |stage: Stage, first: Sum<'a>, at| {
                    let index = stage.offset(&Spot::at(builder, at)) + first;
                    load(stage.array, Type::U32, index.term()).bitcast(ty)
                };
                let [rows, columns] =
                    factor_shapes(block, unrolled).map(|it| Layout::new(it, Bits::default()));
                let rows = Fragment::from_fn(rows, |at| read(left, row, at));
                let columns = Fragment::from_fn(columns, |at| read(right, column, at));
                for at in positions(block) {
                    let spot = Spot::at(builder, at);
                    let sum = positions(unrolled).fold(held.get(&spot), |sum, step| {
                        let (a, b) =
                            (rows.at((at & ROWS) | step), columns.at(step.swap_bytes() | (at & COLUMNS)));
                        if ty.is_float() { a.fma(b, sum) } else { a * b + sum }
                    });
                    held.set(&spot, sum);
                }
            });
            for at in positions(block).filter(|_| !is_all) {
                sums.set(&corner.with(at), held.get(&Spot::at(builder, at)));
            }
        });
    }
}
