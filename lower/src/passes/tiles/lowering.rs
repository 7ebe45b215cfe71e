//! The walk over a function, and what has become of each tile.

use std::ops::Range;
use std::rc::Rc;

use twinlane_ir::internal::{Array, ArrayId, Builtin, IndexVec, Op, Space, Type};

use super::barriers::Barriers;
use super::classes::{self, Preference};
use super::cooperative::{Matrices, Setup};
use super::exchange::Scratch;
use super::fragment::{Fragment, Variable, kept_type};
use super::layout::{Bits, Layout, Position, count, positions};
use super::spot::Spot;
use super::units::{self, Units};
use super::uses::Uses;
use crate::build::{Builder, Rewriter, Term};
use crate::module::{Globals, Inst, Opcode, Value};
use crate::options::FloatMode;
use crate::plan::{ArgumentSource, TileProduct};
use crate::target::{Target, TileStyle};

/// The most operations within each other that are done in one loop.
const MOST_FUSED: u32 = 8;

pub(super) struct Lowering<'a, 'g> {
    pub rewriter: Rewriter<'a>,
    pub builder: &'a Builder,
    pub globals: &'a mut Globals<'g>,
    pub style: TileStyle,
    pub invocations: u32,
    pub uses: Uses,
    pub units: Units,
    pub matrices: Option<Matrices<'a>>,
    pub barriers: Barriers,
    pub scratch: Scratch,
    pub private_arrays: Vec<Rc<ArrayId>>,
    layouts: IndexVec<Value, Layout>,
    fragments: IndexVec<Value, Option<Fragment<'a>>>,
    /// Each join, at its first `Feed`.
    variables: IndexVec<Value, Option<Variable<'a>>>,
}

fn run_of(style: TileStyle) -> u32 {
    if style.is_straight { 4 } else { 1 }
}

impl<'a, 'g> Lowering<'a, 'g> {
    pub fn new(rewriter: Rewriter<'a>, globals: &'a mut Globals<'g>, target: &dyn Target) -> Self {
        let (old, style) = (rewriter.old, target.tile_style());
        let invocations = globals.workgroup_size().iter().product();
        let uses = Uses::of(old, globals);
        let units = Units::plan(old, globals, target, &uses);
        let device = globals.options.cooperative_matrices.filter(|_| style.has_cooperative_matrices);
        let setup = device.map(|device| Setup::new(old, globals, device));
        let spread = |globals: &Globals<'_>, mma: Value| match setup {
            Some(setup) => setup.spread(old, globals, &old[mma]),
            None => units.spread(mma),
        };
        let mut on_units = Vec::new();
        for (value, inst) in old.iter().filter(|(_, inst)| inst.opcode() == Opcode::Mma) {
            let (left, plainly) = (old[inst.operand(0)].ty, spread(globals, value).err());
            let (shape, position) =
                ([inst.ty.rows(), inst.ty.columns(), left.columns()], globals.position(inst));
            globals.plan.tile_products.push(TileProduct {
                shape,
                element: left.lane().into(),
                position,
                plainly,
            });
            on_units.extend(plainly.is_none().then_some(value));
        }
        let setup = setup.filter(|_| !on_units.is_empty());
        globals.plan.features.cooperative_matrices |= setup.is_some();
        globals.plan.features.subgroups |= setup.is_some();
        let scratch_bytes = style.scratch_bytes.min(units.spare_bytes.unwrap_or(u32::MAX));
        let preference = Preference { invocations, run: run_of(style) };
        Self {
            builder: rewriter.builder,
            rewriter,
            style,
            invocations,
            layouts: classes::layouts(
                old,
                &uses,
                preference,
                |mma| spread(globals, mma).ok(),
                units.held_factors(old),
            ),
            matrices: setup.map(|setup| Matrices::new(old, &uses, setup, &on_units)),
            uses,
            barriers: Barriers::new(old, globals),
            scratch: Scratch::new(globals, setup.map_or(scratch_bytes, |it| it.plain_bytes)),
            units,
            globals,
            private_arrays: Vec::new(),
            fragments: old.table(None),
            variables: old.table(None),
        }
    }

    /// Lowers these old instructions. In straight code, that may be done more than once.
    pub fn range(&mut self, Range { start: mut value, end }: Range<Value>) {
        self.barriers.cross(self.builder, value);
        while value < end {
            self.rewriter.stand_for(value);
            self.barriers.follow(self.builder, self.globals, value, &self.rewriter.old[value]);
            value = units::write(self, value).unwrap_or_else(|| {
                self.instruction(value, &self.rewriter.old[value]);
                value + 1
            });
            while let Some((_, ended)) = self.uses.ends.pop_if(|it| it.0 < value && !self.style.is_straight) {
                (self.fragments[ended], self.variables[ended]) = (None, None);
            }
        }
        self.barriers.cross(self.builder, end);
    }

    fn instruction(&mut self, value: Value, inst: &Inst) {
        let (layout, ty) = (self.layouts[value], inst.ty);
        let fragment = match inst.opcode() {
            Opcode::Window => return,
            _ if !ty.is_tile() => return self.rewriter.copy(value),
            _ if self.uses.is_deferred[value] || self.write_cooperative(value, inst) => return,
            Opcode::StoreTile(_) => return self.store(inst),
            Opcode::Feed(_) => return self.feed(value, inst),
            Opcode::LoadTile(_) => self.load(inst, layout),
            Opcode::Phi(_) => {
                let held = self.variable(inst).read();
                let is_safe = self.style.is_straight || self.uses.is_fused[value];
                if is_safe { held } else { self.worked_out(&held, kept_type(ty)) }
            }
            Opcode::Repeat if self.rewriter.old[inst.operand(0)].ty.is_tile() => {
                self.fragment(inst.operand(0), layout)
            }
            Opcode::Repeat => Fragment::repeating(self.rewriter.term(inst.operand(0))),
            Opcode::Transpose => self.fragment(inst.operand(0), layout.transposed()).transposed(),
            Opcode::Index => {
                let order = Bits::in_order(layout.shape);
                let own = self.own_spot(layout).number(order);
                self.build(layout, Type::U32, |spot| (own + spot.number(order)).term())
            }
            Opcode::Apply(op, ty) => self.apply(value, op, ty.lane(), inst),
            Opcode::ReduceRows(op) => self.reduce_rows(op, inst.operand(0), layout),
            Opcode::Mma => self.plain_product(inst, layout),
            opcode => unreachable!("{opcode:?} gives no tile"),
        };
        self.define(value, fragment);
    }

    fn apply(&mut self, value: Value, op: Op, ty: Type, inst: &Inst) -> Fragment<'a> {
        let layout = self.layouts[value];
        let operands = inst.operands().iter().map(|&operand| self.fragment(operand, layout)).collect();
        let formula = Fragment::formula(op, ty, operands, layout.spread);
        let varies = formula.layout.registers() == layout.registers();
        match !self.style.is_straight && self.uses.is_fused[value] && varies && formula.depth() < MOST_FUSED {
            true => formula,
            false => self.worked_out(&formula, kept_type(inst.ty)),
        }
    }

    fn variable(&self, inst: &Inst) -> Variable<'a> {
        let declaration = inst.join().and_then(|join| self.uses.declarations[join]);
        declaration.and_then(|it| self.variables[it].clone()).expect("a join is fed before its other uses")
    }

    fn feed(&mut self, value: Value, inst: &Inst) {
        let layout = self.layouts[value];
        let fed = self.fragment(inst.operand(0), layout);
        if inst.join().is_some_and(|join| self.uses.declarations[join] == Some(value)) {
            self.variables[value] = Some(self.declare(layout, kept_type(inst.ty), |spot| fed.get(spot)));
        } else {
            let variable = self.variable(inst);
            self.each(layout.registers(), |_, spot| variable.set(spot, fed.get(spot)));
        }
    }

    pub fn layout_of(&self, value: Value) -> Layout {
        self.layouts[value]
    }

    /// Lets a fragment, in any layout, stand for an old tile.
    pub fn define(&mut self, value: Value, fragment: Fragment<'a>) {
        self.fragments[value] = Some(fragment);
    }

    /// An old tile that is not deferred, with the spread of `layout`.
    pub fn fragment(&mut self, value: Value, layout: Layout) -> Fragment<'a> {
        let held = self.fragments[value].clone().expect("a tile is defined before its uses");
        self.convert(held, kept_type(self.rewriter.old[value].ty), layout.spread)
    }

    /// The invocation's number in the workgroup, with x running fastest.
    pub fn invocation(&self) -> Term<'a> {
        let builder = self.builder;
        let axes = (0..3u8).zip(self.globals.workgroup_size()).rev().filter(|&(_, extent)| extent > 1);
        let number = axes.fold(None, |outer: Option<Term<'a>>, (axis, extent)| {
            let own = builder.builtin(Builtin::LocalId(axis));
            Some(outer.map_or(own, |outer| outer * i128::from(extent) + own))
        });
        number.unwrap_or_else(|| builder.u32(0))
    }

    /// The position of the invocation's first element.
    pub fn own_spot(&self, layout: Layout) -> Spot<'a> {
        Spot::of(self.invocation(), layout.spread)
    }

    /// Whether the invocation is the first of those that hold the same elements, if there are several.
    pub fn is_first_copy(&self, layout: Layout) -> Option<Term<'a>> {
        let copies = layout.copies(self.invocations);
        (copies != 0).then(|| (self.invocation() & i128::from(copies)).eq(0))
    }

    /// How many neighbouring elements an invocation should hold, for one wide access.
    pub fn run(&self) -> u32 {
        run_of(self.style)
    }

    pub fn only_if(&mut self, condition: Option<Term<'a>>, body: impl FnOnce(&mut Self)) {
        let Some(condition) = condition else { return body(self) };
        self.builder.emit(Opcode::If, &[condition.value]);
        body(self);
        self.builder.emit(Opcode::End, &[]);
    }

    pub fn barrier(&mut self) {
        self.barriers.emit(self.builder);
    }

    /// Has `body` run for each position with no bits but these: one after the other, or in a loop.
    pub fn each(&mut self, bits: Position, mut body: impl FnMut(&mut Self, &Spot<'a>)) {
        let builder = self.builder;
        if self.style.is_straight || bits == 0 {
            return positions(bits).for_each(|at| body(self, &Spot::at(builder, at)));
        }
        let has_exact_floats = self.globals.has_floats() && self.globals.floats == FloatMode::Exact;
        self.each_in_loop(bits, self.style.hides_loops && has_exact_floats, body);
    }

    /// A driver can't see the length of a loop that `is_hidden`, and so keeps it a loop.
    pub fn each_in_loop(&mut self, bits: Position, is_hidden: bool, body: impl FnOnce(&mut Self, &Spot<'a>)) {
        let builder = self.builder;
        if bits == 0 {
            return body(self, &Spot::at(builder, 0));
        }
        let mut end = builder.u32(count(bits));
        if is_hidden {
            end = end + builder.argument(ArgumentSource::Zero);
        }
        let counter = builder.open_for([builder.u32(0), end], 1, true);
        body(self, &Spot::of(counter, Bits::in_order(bits)));
        builder.emit(Opcode::End, &[]);
    }

    /// A fragment of elements of type `ty`, each from the position of its register.
    pub fn build(
        &mut self,
        layout: Layout,
        ty: Type,
        element: impl Fn(&Spot<'a>) -> Term<'a>,
    ) -> Fragment<'a> {
        match self.style.is_straight || layout.registers() == 0 {
            true => Fragment::from_fn(layout, |at| element(&Spot::at(self.builder, at))),
            false => self.declare(layout, ty, element).read(),
        }
    }

    fn worked_out(&mut self, fragment: &Fragment<'a>, ty: Type) -> Fragment<'a> {
        self.build(fragment.layout, ty, |spot| fragment.get(spot))
    }

    pub fn declare(
        &mut self,
        layout: Layout,
        ty: Type,
        first: impl Fn(&Spot<'a>) -> Term<'a>,
    ) -> Variable<'a> {
        if self.style.is_straight || layout.registers() == 0 {
            return Variable::in_joins(layout, |at| first(&Spot::at(self.builder, at)));
        }
        let variable = self.blank(layout, ty);
        self.each(layout.registers(), |_, spot| variable.set(spot, first(spot)));
        variable
    }

    /// A variable that may hold anything.
    pub fn blank(&mut self, layout: Layout, ty: Type) -> Variable<'a> {
        if self.style.is_straight || layout.registers() == 0 {
            let zero = self.builder.constant(ty, 0);
            return Variable::in_joins(layout, |_| zero);
        }
        let (element, count, arrays) =
            (ty.into(), Some(count(layout.registers())), self.globals.arrays.to_mut());
        let is_free = |it: &&Rc<ArrayId>| {
            Rc::strong_count(it) == 1 && (arrays[***it].element, arrays[***it].count) == (element, count)
        };
        let array = self.private_arrays.iter().find(is_free).cloned().unwrap_or_else(|| {
            let array =
                Array { name: "fragment".into(), space: Space::Private, element, count, is_atomic: false };
            let array = Rc::new(arrays.push(array));
            self.private_arrays.push(array.clone());
            array
        });
        Variable::in_array(self.builder, layout, ty, array)
    }
}
