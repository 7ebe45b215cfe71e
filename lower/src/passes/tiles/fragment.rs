//! The elements of a tile that one invocation holds: values and joins on a target that wants straight code,
//! and otherwise private arrays, with a loop over each.
//!
//! A `bf16` is kept as its bits, and any other packed element as what it loads as.

use std::rc::Rc;

use twinlane_ir::internal::{ArrayId, Op, Type};

use super::layout::{Bits, Layout, Position, positions};
use super::spot::Spot;
use crate::build::{Builder, Term};
use crate::module::{Inst, JoinId, Opcode, Verb};

/// The type in which an element of a tile is kept.
pub(super) fn kept_type(tile: Type) -> Type {
    if tile.lane() == Type::BF16 { Type::U32 } else { tile.widened().lane() }
}

/// A tile that never changes. It is the same along each bit that its layout's shape lacks, so repeating is free.
#[derive(Clone)]
pub(super) struct Fragment<'a> {
    pub layout: Layout,
    /// What the number of a register says.
    order: Bits,
    held: Held<'a>,
}

#[derive(Clone)]
enum Held<'a> {
    Values(Rc<[Term<'a>]>),
    /// The array is free for another tile once no fragment has it.
    Array(&'a Builder, Rc<ArrayId>, Type),
    Formula(Rc<Formula<'a>>),
}

/// An operation that is done on an element when that is asked for.
struct Formula<'a> {
    op: Op,
    /// The operation's `T`, for one element.
    ty: Type,
    operands: Vec<Fragment<'a>>,
    depth: u32,
}

impl<'a> Fragment<'a> {
    pub fn from_fn(layout: Layout, element: impl FnMut(Position) -> Term<'a>) -> Self {
        let held = Held::Values(positions(layout.registers()).map(element).collect());
        Self { layout, order: Bits::in_order(layout.registers()), held }
    }

    /// A scalar, for every element.
    pub fn repeating(scalar: Term<'a>) -> Self {
        Self::from_fn(Layout::default(), |_| scalar)
    }

    /// `op` on operands that all have this spread.
    pub fn formula(op: Op, ty: Type, operands: Vec<Self>, spread: Bits) -> Self {
        let layout = Layout::new(operands.iter().fold(0, |shape, it| shape | it.layout.shape), spread);
        let depth = 1 + operands.iter().map(Self::depth).max().unwrap_or(0);
        Self {
            layout,
            order: Bits::default(),
            held: Held::Formula(Rc::new(Formula { op, ty, operands, depth })),
        }
    }

    /// How deep [`get`](Self::get) recurses.
    pub fn depth(&self) -> u32 {
        if let Held::Formula(formula) = &self.held { formula.depth } else { 0 }
    }

    /// It must be no formula.
    pub fn transposed(&self) -> Self {
        Self { layout: self.layout.transposed(), order: self.order.transposed(), held: self.held.clone() }
    }

    /// The element at a position, of which only the registers' bits count.
    pub fn at(&self, position: Position) -> Term<'a> {
        self.get(&Spot::at(self.builder(), position))
    }

    pub fn get(&self, spot: &Spot<'a>) -> Term<'a> {
        match &self.held {
            Held::Values(values) => values[self.order.number(spot.fixed) as usize],
            Held::Array(_, array, ty) => load(**array, *ty, spot.number(self.order).term()),
            Held::Formula(formula) => {
                apply(formula.op, formula.ty, &Vec::from_iter(formula.operands.iter().map(|it| it.get(spot))))
            }
        }
    }

    fn builder(&self) -> &'a Builder {
        match &self.held {
            Held::Values(values) => values[0].builder,
            Held::Array(builder, ..) => builder,
            Held::Formula(formula) => formula.operands[0].builder(),
        }
    }
}

pub(super) fn load(array: ArrayId, ty: Type, index: Term<'_>) -> Term<'_> {
    index.builder.add(Inst::access_to(Verb::Load, array, ty, index.value, &[]))
}

/// An operation on elements as they are kept. Only conversions take or give packed ones.
pub(super) fn apply<'a>(op: Op, ty: Type, operands: &[Term<'a>]) -> Term<'a> {
    let x = operands[0];
    match op {
        Op::Convert(Type::BF16) => crate::translate::round_to_bf16(x),
        Op::Convert(_) if ty == Type::BF16 => (x << 16).bitcast(Type::F32),
        Op::Convert(_) if ty.is_packed() => x,
        Op::Convert(to) if to.is_packed() && to.is_signed() => {
            let spare = i128::from(32 - to.width());
            (x << spare) >> spare
        }
        Op::Convert(to) if to.is_packed() => x & i128::from(to.mask()),
        _ => {
            let operands = Vec::from_iter(operands.iter().map(|it| it.value));
            x.builder.define(Opcode::Apply(op, ty), op.result(ty), &operands)
        }
    }
}

/// A tile whose elements can be assigned.
#[derive(Clone)]
pub(super) struct Variable<'a> {
    pub layout: Layout,
    builder: &'a Builder,
    ty: Type,
    place: Place,
}

#[derive(Clone)]
enum Place {
    Joins(Rc<[JoinId]>),
    Array(Rc<ArrayId>),
}

impl<'a> Variable<'a> {
    pub fn in_joins(layout: Layout, mut first: impl FnMut(Position) -> Term<'a>) -> Self {
        let values = Vec::from_iter(positions(layout.registers()).map(&mut first));
        let Term { builder, ty, .. } = values[0];
        Self {
            layout,
            builder,
            ty,
            place: Place::Joins(values.iter().map(|&it| builder.declare(it)).collect()),
        }
    }

    pub fn in_array(builder: &'a Builder, layout: Layout, ty: Type, array: Rc<ArrayId>) -> Self {
        Self { layout, builder, ty, place: Place::Array(array) }
    }

    fn order(&self) -> Bits {
        Bits::in_order(self.layout.registers())
    }

    pub fn get(&self, spot: &Spot<'a>) -> Term<'a> {
        match &self.place {
            Place::Joins(joins) => self.builder.phi(joins[self.order().number(spot.fixed) as usize], self.ty),
            Place::Array(array) => load(**array, self.ty, spot.number(self.order()).term()),
        }
    }

    pub fn set(&self, spot: &Spot<'a>, element: Term<'a>) {
        match &self.place {
            Place::Joins(joins) => {
                self.builder.feed(joins[self.order().number(spot.fixed) as usize], element)
            }
            Place::Array(array) => {
                self.builder.store(**array, spot.number(self.order()).term(), element, None)
            }
        }
    }

    /// What it holds. An array is not copied, so that lasts only until the next assignment.
    pub fn read(&self) -> Fragment<'a> {
        match &self.place {
            Place::Joins(_) => Fragment::from_fn(self.layout, |at| self.get(&Spot::at(self.builder, at))),
            Place::Array(array) => {
                let held = Held::Array(self.builder, array.clone(), self.ty);
                Fragment { layout: self.layout, order: self.order(), held }
            }
        }
    }
}
