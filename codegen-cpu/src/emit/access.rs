//! Chooses how a gang reaches an array.
//!
//! Where the index is a line, one scalar test mostly shows that all lanes are in bounds, and neighbours then move
//! as vectors. Behind every such test is a cold loop over the lanes that are running and pass their guard.

use std::mem::offset_of;

use cranelift_codegen::ir::{Block, InstBuilder, types};
use twinlane_ir::internal::{ArrayId, Op, Space, Type};
use twinlane_lower::ArgumentSource;
use twinlane_lower::module::{Access, Value, Verb};

use super::lanes::{Lanes, Parts, scalar_type};
use super::memory::Spot;
use super::values::Source;
use super::{Emitter, Register};
use crate::native::Call;

/// An access, with its operands at hand.
pub(super) struct Reach {
    pub value: Value,
    pub verb: Verb,
    pub array: ArrayId,
    /// The element that index zero means, and how far into the array that is.
    pub start: Spot,
    pub offset: u32,
    pub index: Lanes,
    pub guard: Option<Value>,
    /// The type of each of the scalars that it moves, and their number.
    pub ty: Type,
    pub count: usize,
    /// The verb's own operands, as scalars.
    pub operands: Vec<Lanes>,
}

impl Reach {
    /// Whether neighbouring lanes have neighbouring scalars.
    pub fn is_row(&self) -> bool {
        matches!(self.index, Lanes::Line { stride: 1, .. }) && self.count == 1
    }

    /// The elements after its first that a lane takes.
    pub fn run(&self) -> u32 {
        (self.count / self.start.ty.lanes()) as u32 - 1
    }
}

impl<'e, 'a> Emitter<'e, 'a> {
    /// The first element; for a private array, the first lane's copy of it.
    pub(super) fn start_of(&mut self, id: ArrayId) -> Spot {
        let (array, place) = (&self.globals.arrays[id], self.frame.arrays[id]);
        let base = match array.space {
            Space::ReadBuffer | Space::WriteBuffer => {
                let position = id.index().min(self.globals.program.signature.buffers.len());
                self.passed(Source::Behind(offset_of!(Call, launch.buffers), 8 * position as u32), types::I64)
            }
            Space::Table => self.passed(Source::Call(offset_of!(Call, tables)), types::I64),
            Space::Shared => self.frame_start,
            Space::Private => self.column(place, array.element.size_bytes() as u32),
        };
        Spot { base, offset: self.frame.offset(place), ty: array.element.into() }
    }

    /// Of a private array, in elements of all its columns.
    fn length_of(&mut self, id: ArrayId) -> Register {
        let array = &self.globals.arrays[id];
        match array.count {
            Some(count) if array.space == Space::Private => self.word(count * self.frame.columns),
            Some(count) => self.word(count),
            None => self.argument(ArgumentSource::Length(id.raw()), Type::U32),
        }
    }

    pub(super) fn access(&mut self, value: Value, verb: Verb, access: Access) {
        let (inst, array) = (&self.function[value], access.array);
        let own = &inst.operands()[1..inst.operands().len() - usize::from(access.guarding.is_some())];
        let operands = own.iter().flat_map(|&it| self.get_parts(it)).collect();
        let (mut index, mut offset) = (self.get(inst.operand(0)), u32::from(access.offset));
        if self.globals.space(array) == Space::Private {
            (index, offset) = (self.private_index(index), offset * self.frame.columns);
        }
        let start = self.tally(array).unwrap_or_else(|| self.start_of(array)).after(offset);
        let (ty, count) = (inst.ty.lane(), inst.ty.lanes());
        let reach =
            Reach { value, verb, array, start, offset, index, guard: inst.guard(), ty, count, operands };

        let is_uniform = reach.guard.is_none_or(|it| self.schedule.facts.shapes[it].is_uniform(self.width))
            && std::iter::once(&reach.index).chain(&reach.operands).all(|it| it.as_uniform().is_some());
        let parts = match (verb, &reach.index) {
            _ if self.width == 1 => self.for_one(&reach),
            (Verb::Atomic(_), _) if self.is_in_frame(array) && !self.is_used(&reach) => {
                self.update_lanes(&reach)
            }
            (Verb::Atomic(_), _) => self.lane_by_lane(&reach),
            _ if is_uniform => self.for_one(&reach),
            (Verb::Store, _) => self.store_lanes(&reach),
            (_, Lanes::Line { stride: 1.., .. }) => self.load_line(&reach),
            _ => self.load_scattered(&reach),
        };
        self.set_parts(value, parts);
    }

    /// Each element is a row, with a column for each lane.
    fn private_index(&mut self, index: Lanes) -> Lanes {
        let (columns, stride) = (self.frame.columns, u32::from(self.width > 1));
        if let Some(index) = index.as_uniform() {
            let first = match self.constant_of(index) {
                Some(index) => self.word((index as u32).wrapping_mul(columns)),
                None => self.times(index, columns),
            };
            return Lanes::Line { first, stride, is_aligned: false };
        }
        let (count, first) = (Lanes::uniform(self.word(columns.ilog2())), self.word(0));
        let row = self.apply(Op::Shl, Type::U32, &[index, count]);
        self.apply(Op::Add, Type::U32, &[row, Lanes::Line { first, stride, is_aligned: true }])
    }

    /// The access of one invocation. `scalars` are its index and then its operands.
    pub(super) fn perform(&mut self, reach: &Reach, scalars: &[Register]) -> Vec<Register> {
        let (spot, operands) = (self.element(reach.start, scalars[0]), &scalars[1..]);
        match reach.verb {
            Verb::Load | Verb::UniformLoad => {
                (0..reach.count).map(|at| self.load_scalar(spot.part(at))).collect()
            }
            Verb::Store => {
                operands.iter().enumerate().for_each(|(at, &it)| self.store_scalar(spot.part(at), it));
                Vec::new()
            }
            Verb::Atomic(op) => vec![self.atomic(op, self.is_in_frame(reach.array), spot, operands)],
        }
    }

    fn is_used(&self, reach: &Reach) -> bool {
        self.schedule.homes.ends[reach.value] != reach.value
    }

    fn is_in_frame(&self, array: ArrayId) -> bool {
        !self.globals.space(array).is_buffer() || self.tally(array).is_some()
    }

    fn results(reach: &Reach) -> Vec<Type> {
        vec![reach.ty; if reach.verb == Verb::Store { 0 } else { reach.count }]
    }

    /// Where all lanes would do the same.
    fn for_one(&mut self, reach: &Reach) -> Vec<Lanes> {
        let scalars = Vec::from_iter(std::iter::once(&reach.index).chain(&reach.operands).map(Lanes::first));
        let results = match reach.guard {
            None => self.perform(reach, &scalars),
            Some(guard) => self.or_else(
                |this, otherwise| {
                    this.unless_each(guard, otherwise);
                    this.perform(reach, &scalars)
                },
                |this| Self::results(reach).into_iter().map(|ty| this.constant(scalar_type(ty), 0)).collect(),
            ),
        };
        results.into_iter().map(Lanes::uniform).collect()
    }

    /// Goes to `target` just if a uniform guard fails.
    fn unless_each(&mut self, guard: Value, target: Block) {
        if self.width == 1 {
            return self.unless_all(guard, target);
        }
        let holds = self.get(guard).first();
        self.unless(holds, target);
    }

    /// The lanes that are running and pass the guard, unless all surely do.
    pub(super) fn taking_part(&mut self, reach: &Reach) -> Option<Register> {
        let Some(guard) = reach.guard else { return self.mask };
        let guard = self.get(guard);
        Some(self.running_where(&guard))
    }

    pub(super) fn lane_by_lane(&mut self, reach: &Reach) -> Vec<Lanes> {
        let chosen = self.taking_part(reach).unwrap_or_else(|| self.all_lanes());
        let operands = reach.operands.iter().map(|it| (it.clone(), reach.ty));
        let inputs = Vec::from_iter([(reach.index.clone(), Type::U32)].into_iter().chain(operands));
        let is_used = self.is_used(reach);
        let results = if is_used { Self::results(reach) } else { Vec::new() };
        self.each_lane(chosen, &inputs, &results, |this, scalars| this.perform(reach, scalars))
    }

    /// Runs `usual`, which may go to its block for the lanes to be taken one by one.
    pub(super) fn or_lane_by_lane(
        &mut self,
        reach: &Reach,
        usual: impl FnOnce(&mut Self, Block) -> Vec<Parts>,
    ) -> Vec<Lanes> {
        let rare = |this: &mut Self| {
            this.lane_by_lane(reach).iter().flat_map(|it| this.parts(it, reach.ty)).collect()
        };
        let is_used = self.is_used(reach);
        let usual =
            |this: &mut Self, block| usual(this, block).into_iter().flatten().filter(|_| is_used).collect();
        let registers = self.or_else(usual, rare);
        registers.chunks(self.part_count(reach.ty) as usize).map(|it| Lanes::Parts(it.into())).collect()
    }

    /// What gives the element of each lane.
    pub(super) fn spots(
        &mut self,
        reach: &Reach,
        index: &Lanes,
    ) -> impl FnMut(&mut Self, u32) -> Spot + use<'e, 'a> {
        // Only in an array of nearly 2^32 elements can lanes that are in bounds have wrapped.
        let may_wrap = self.globals.arrays[reach.array].count.is_none_or(|it| it > 1 << 31);
        let (start, index) = (reach.start, index.clone());
        let first = match index {
            Lanes::Line { first, stride, .. } if stride <= 1 || !may_wrap => {
                Some((self.element(start, first), stride))
            }
            _ => None,
        };
        move |this: &mut Self, lane| match first {
            Some((first, stride)) => first.after(stride * lane),
            None => {
                let index = this.lane_of(&index, lane);
                this.element(start, index)
            }
        }
    }

    /// Goes on if the array has the elements of all lanes, whether they are running or not.
    pub(super) fn unless_inside(&mut self, reach: &Reach, target: Block) {
        let length = self.length_of(reach.array);
        let are_inside = self.are_all_below(&reach.index, reach.offset + reach.run(), length);
        self.unless(are_inside, target);
    }

    /// Where a row of the frame with no guard starts. Some lane is running and so in bounds, which puts the others
    /// in the frame's slack at worst, if the first may be negative.
    pub(super) fn row_in_frame(&mut self, reach: &Reach) -> Option<Spot> {
        let space = self.globals.space(reach.array);
        (reach.is_row() && reach.guard.is_none() && self.mask.is_some() && space == Space::Shared).then(
            || {
                let first = self.ins().sextend(types::I64, reach.index.first());
                let distance = self.times(first, reach.start.bytes());
                Spot { base: self.ins().iadd(reach.start.base, distance), ..reach.start }
            },
        )
    }
}
