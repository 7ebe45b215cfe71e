//! Products on WGSL's cooperative matrices: squares that a subgroup holds, in a layout that no code can see.
//!
//! A sum is cut into such blocks, which the subgroups share out as invocations do elements. It stays in them
//! from one product to the next, through joins too, and goes through shared memory for any other use.

use twinlane_ir::DataType;
use twinlane_ir::internal::{Builtin, IndexVec, Type};

use super::exchange::{LEAST_WORDS, Stage, bytes_taken};
use super::fragment::{Fragment, Variable};
use super::layout::{Bits, COLUMNS, Layout, Position, count, lowest, position, positions, shape_of};
use super::lowering::Lowering;
use super::product::{deepest_slice, factor_shapes};
use super::spot::{Spot, Sum};
use super::uses::Uses;
use crate::build::Term;
use crate::module::{Cooperative, Function, Globals, Inst, Opcode, Role, Value};
use crate::options::{CooperativeMatrices, FloatMode};
use crate::plan::Plainly;

/// The sums that pass through shared memory at a time, unless one block for each subgroup is more.
const STAGED_SUMS: u32 = 2048;
/// Rows are kept out of each other's banks by the least that leaves them aligned.
const PADDING_BYTES: u32 = 16;

/// How a workgroup uses a device's matrices.
#[derive(Clone, Copy)]
pub(super) struct Setup {
    device: CooperativeMatrices,
    invocations: u32,
    /// Whether neighbouring invocations take different rows of a sum, which suits code that reduces rows.
    splits_rows: bool,
    /// The shared memory that is left to plain code, and the elements that the factors may have.
    pub plain_bytes: u32,
    factor_room: u32,
}

impl Setup {
    pub fn new(function: &Function, globals: &Globals<'_>, device: CooperativeMatrices) -> Self {
        let (invocations, taken) = (globals.workgroup_size().iter().product(), bytes_taken(globals));
        let splits_rows = function.any(|opcode| matches!(opcode, Opcode::ReduceRows(_)));
        let mut setup = Self { device, invocations, splits_rows, plain_bytes: 0, factor_room: 0 };
        let free = u64::from(device.shared_bytes).saturating_sub(taken) as u32;
        let plain = (free / 4).max(4 * LEAST_WORDS);
        setup.plain_bytes = device.shared_bytes - free + plain;
        let sums = setup.staged_sums() / device.side * (device.side + setup.sum_padding());
        setup.factor_room = free.saturating_sub(plain + 4 * sums) / 2;
        setup
    }

    fn staged_sums(self) -> u32 {
        STAGED_SUMS.max(self.subgroups() * count(self.block()))
    }

    fn sum_padding(self) -> u32 {
        if self.splits_rows { PADDING_BYTES / 4 } else { 0 }
    }

    fn subgroups(self) -> u32 {
        self.invocations / self.device.subgroup_size
    }

    /// The bits of a position within one matrix.
    fn block(self) -> Position {
        position(self.device.side - 1, self.device.side - 1)
    }

    /// Which subgroup holds which blocks of a sum.
    fn layout(self, shape: Position) -> Layout {
        Layout::by_blocks(shape - self.block(), self.subgroups(), 1)
    }

    /// The spread that suits a product's sum outside the matrices, or why it can't be on them.
    pub fn spread(self, function: &Function, globals: &Globals<'_>, mma: &Inst) -> Result<Bits, Plainly> {
        let (left, sum, block) = (function[mma.operand(0)].ty, shape_of(mma.ty), self.block());
        let least_room =
            factor_shapes(sum, block & COLUMNS).iter().map(|&it| Stage::size(it, 0)).sum::<u32>();
        let lanes = self.device.subgroup_size;
        let refusals = [
            (left.lane() != Type::F16, Plainly::Element),
            (globals.floats == FloatMode::Exact, Plainly::ExactFloats),
            (shape_of(left) & sum & block != block || self.subgroups() == 0, Plainly::Shape),
            (
                globals.program.signature.subgroup_size.is_some()
                    && globals.machine.subgroup_size != Some(lanes),
                Plainly::Subgroups,
            ),
            (self.factor_room < least_room, Plainly::Memory),
        ];
        let within = Bits::in_order(lowest(block, lanes.ilog2()));
        let within = if self.splits_rows { within.transposed() } else { within };
        match refusals.into_iter().find(|it| it.0) {
            Some((_, reason)) => Err(reason),
            None => Ok(Bits::of(
                within.0.into_iter().take(lanes.ilog2() as usize).chain(self.layout(sum).spread.0),
            )),
        }
    }
}

/// The sums of a function that are in matrices.
pub(super) struct Matrices<'a> {
    setup: Setup,
    /// It is set for products, and for all the uses of a join that both takes a product and gives one its sum.
    is_in_matrices: IndexVec<Value, bool>,
    /// Whether something wants the elements of such a sum.
    is_opened: IndexVec<Value, bool>,
    /// Whether something wants its matrices.
    is_carried: IndexVec<Value, bool>,
    /// Each has a matrix in place of an element.
    sums: IndexVec<Value, Option<Fragment<'a>>>,
    joins: IndexVec<Value, Option<Variable<'a>>>,
}

impl Matrices<'_> {
    pub fn new(function: &Function, uses: &Uses, setup: Setup, products: &[Value]) -> Self {
        let declaration = |inst: &Inst| uses.declarations[inst.join()?];
        let [mut is_in_matrices, mut gives_sum, mut is_opened, mut is_carried] =
            [(); 4].map(|()| function.table(false));
        for &product in products {
            is_in_matrices[product] = true;
            declaration(&function[function[product].operand(2)])
                .into_iter()
                .for_each(|it| gives_sum[it] = true);
        }
        for inst in function.insts().iter().filter(|inst| matches!(inst.opcode(), Opcode::Feed(_))) {
            let takes_product = products.binary_search(&inst.operand(0)).is_ok();
            declaration(inst).into_iter().for_each(|it| is_in_matrices[it] |= takes_product && gives_sum[it]);
        }
        for (value, inst) in function.iter() {
            is_in_matrices[value] |= declaration(inst).is_some_and(|it| is_in_matrices[it]);
            let opened = inst.operands().len().saturating_sub(is_in_matrices[value].into());
            inst.operands()[..opened].iter().for_each(|&operand| is_opened[operand] = true);
            inst.operands()[opened..].iter().for_each(|&operand| is_carried[operand] = true);
        }
        Self {
            setup,
            is_in_matrices,
            is_opened,
            is_carried,
            sums: function.table(None),
            joins: function.table(None),
        }
    }
}

fn is_zeros(function: &Function, tile: Value) -> bool {
    function[tile].opcode() == Opcode::Repeat && function.constant(function[tile].operand(0)) == Some(0)
}

impl<'a> Lowering<'a, '_> {
    /// Lowers an instruction if it works on matrices, and says whether it does.
    pub fn write_cooperative(&mut self, value: Value, inst: &Inst) -> bool {
        let Some(mut matrices) = self.matrices.take_if(|it| it.is_in_matrices[value]) else { return false };
        self.on_matrices(&mut matrices, value, inst);
        self.matrices = Some(matrices);
        true
    }

    fn on_matrices(&mut self, matrices: &mut Matrices<'a>, value: Value, inst: &Inst) {
        let declaration = inst.join().and_then(|join| self.uses.declarations[join]).unwrap_or(value);
        // A sum that would only pass through the matrices is added to the product afterwards.
        let passes_through = |&sum: &Value| {
            inst.opcode() == Opcode::Mma
                && !matrices.is_carried[value]
                && !matrices.is_in_matrices[sum]
                && !is_zeros(self.rewriter.old, sum)
        };
        let addend = inst.operands().last().copied().filter(passes_through);
        let given = inst.operands().last().map(|&sum| match addend {
            Some(_) => self.zeros(matrices.setup, inst.ty),
            None => self.in_matrices(matrices, sum),
        });
        let variable = match (given, matrices.joins[declaration].clone()) {
            (Some(given), None) => Variable::in_joins(given.layout, |at| given.at(at)),
            (Some(given), Some(join)) => {
                positions(given.layout.registers())
                    .for_each(|at| join.set(&Spot::at(self.builder, at), given.at(at)));
                join
            }
            (None, join) => join.expect("a join is fed before its other uses"),
        };
        if matches!(inst.opcode(), Opcode::Feed(_)) {
            matrices.joins[declaration] = Some(variable);
            return;
        } else if inst.opcode() == Opcode::Mma {
            self.multiply(matrices.setup, inst, &variable);
        }
        let sum = variable.read();
        if matrices.is_opened[value] {
            let layout = self.layout_of(value);
            let mut elements = self.out_of_matrices(matrices.setup, &sum, layout);
            if let Some(addend) = addend.map(|it| self.fragment(it, layout)) {
                elements = self.build(layout, Type::F32, |spot| addend.get(spot) + elements.get(spot));
            }
            self.define(value, elements);
        }
        matrices.sums[value] = Some(sum);
    }

    fn cooperative(&self, op: Cooperative, ty: Type, setup: Setup, operands: &[Term<'a>]) -> Term<'a> {
        let (side, operands) = (setup.device.side, Vec::from_iter(operands.iter().map(|it| it.value)));
        self.builder.define(Opcode::Cooperative(op), ty.tile(side, side), &operands)
    }

    fn load_matrix(&self, setup: Setup, role: Role, stage: Stage, index: Sum<'a>) -> Term<'a> {
        let ty = self.globals.arrays[stage.array].element.value_type();
        self.cooperative(
            Cooperative::Load(role, stage.array),
            ty,
            setup,
            &[index.term(), self.builder.u32(stage.pitch)],
        )
    }

    /// The position of the subgroup's first block.
    fn own_block(&self, layout: Layout) -> Spot<'a> {
        Spot::of(self.builder.builtin(Builtin::SubgroupId), layout.spread)
    }

    fn multiply(&mut self, setup: Setup, mma: &Inst, sums: &Variable<'a>) {
        let (builder, [left, right, _]) = (self.builder, mma.applied_to());
        let (shape, whole) = (shape_of(mma.ty), shape_of(self.rewriter.old[left].ty) & COLUMNS);
        let (depth, padding) = deepest_slice(shape, whole, setup.factor_room, PADDING_BYTES / 2);
        let [left, right] = [left, right].map(|it| self.factor(it));
        let stages = self.stages(DataType::F16, factor_shapes(shape, depth), padding);
        let (own, blocks) = (self.own_block(sums.layout), sums.layout.registers());
        let [own_rows, own_columns] = factor_shapes(Position::MAX, 0).map(|side| own.within(side));
        let firsts = [stages[0].index(&own_rows), stages[1].index(&own_columns)];
        self.each(whole - depth, |this, slice| {
            this.barriers.before_writing(builder, depth != whole);
            this.stage(&left, stages[0], slice, &|element| element);
            this.stage(&right, stages[1], &slice.transposed(), &|element| element);
            this.barriers.before_reading(builder);
            this.each(depth & !setup.block(), |this, step| {
                let [rows, columns] = [(0, Role::Left, step), (1, Role::Right, &step.transposed())].map(
                    |(side, role, step)| {
                        Fragment::from_fn(
                            Layout::new(factor_shapes(blocks, 0)[side], Bits::default()),
                            |at| {
                                this.load_matrix(
                                    setup,
                                    role,
                                    stages[side],
                                    firsts[side] + stages[side].offset(&step.with(at)),
                                )
                            },
                        )
                    },
                );
                for at in positions(blocks) {
                    let spot = Spot::at(builder, at);
                    let operands = [rows.at(at), columns.at(at), sums.get(&spot)];
                    sums.set(&spot, this.cooperative(Cooperative::Product, Type::F32, setup, &operands));
                }
            });
        });
    }

    /// Room for some blocks of each subgroup.
    fn stage_of_sums(&mut self, setup: Setup, layout: Layout) -> Stage {
        let least = setup.block() | layout.spread.mask();
        let shape = least | lowest(layout.registers(), (setup.staged_sums() / count(least)).ilog2());
        let array = self.scratch.array(self.globals, DataType::F32, Stage::size(shape, setup.sum_padding()));
        Stage::new(array, 0, shape, setup.sum_padding())
    }

    fn zeros(&self, setup: Setup, tile: Type) -> Fragment<'a> {
        let zero = self.cooperative(Cooperative::Zero, Type::F32, setup, &[]);
        Fragment::from_fn(setup.layout(shape_of(tile)), |_| zero)
    }

    fn in_matrices(&mut self, matrices: &Matrices<'a>, value: Value) -> Fragment<'a> {
        if let Some(sum) = &matrices.sums[value] {
            return sum.clone();
        }
        let (builder, old, setup) = (self.builder, self.rewriter.old, matrices.setup);
        let zeros = self.zeros(setup, old[value].ty);
        let layout = zeros.layout;
        if is_zeros(old, value) {
            return zeros;
        }
        let (plain, stage) = (self.layout_of(value), self.stage_of_sums(setup, layout));
        let (elements, sums) = (self.fragment(value, plain), Variable::in_joins(layout, |at| zeros.at(at)));
        let first = stage.index(&self.own_block(layout));
        for slice in positions(layout.registers() & !stage.shape) {
            self.barriers.before_writing(builder, false);
            self.publish(&elements, plain, stage, &Spot::at(builder, slice), &|element| element);
            self.barriers.before_reading(builder);
            for spot in positions(layout.registers() & stage.shape).map(|at| Spot::at(builder, at | slice)) {
                sums.set(&spot, self.load_matrix(setup, Role::Sum, stage, first + stage.offset(&spot)));
            }
        }
        sums.read()
    }

    fn out_of_matrices(&mut self, setup: Setup, sums: &Fragment<'a>, plain: Layout) -> Fragment<'a> {
        let (builder, layout) = (self.builder, sums.layout);
        let (stage, elements) = (self.stage_of_sums(setup, layout), self.blank(plain, Type::F32));
        let (first, copies) = (stage.index(&self.own_block(layout)), layout.copies(setup.subgroups()));
        let is_first =
            (copies != 0).then(|| (builder.builtin(Builtin::SubgroupId) & i128::from(copies)).eq(0));
        for slice in positions(layout.registers() & !stage.shape) {
            self.barriers.before_writing(builder, false);
            self.only_if(is_first, |this| {
                for at in positions(layout.registers() & stage.shape) {
                    let index = (first + stage.offset(&Spot::at(builder, at))).term();
                    let operands = [index, builder.u32(stage.pitch), sums.at(at | slice)];
                    this.cooperative(Cooperative::Store(stage.array), Type::F32, setup, &operands);
                }
            });
            self.barriers.before_reading(builder);
            self.collect(&elements, stage, &Spot::at(builder, slice), &|element| element);
        }
        elements.read()
    }
}
