//! Chooses how a gang reaches an array.
//!
//! Where the index is a line, one scalar test mostly shows that all lanes are in bounds, and neighbours then move
//! as vectors. Behind every such test is a cold loop over the lanes that are running and pass their guard.

use std::mem::offset_of;

use cranelift_codegen::ir::{Block, InstBuilder, types};
use twinlane_ir::internal::{ArrayId, Op, Space, Type};
use twinlane_lower::ArgumentSource;
use twinlane_lower::module::{Access, Opcode, Value, Verb};

use super::lanes::{Lanes, Parts, scalar_type};
use super::memory::Spot;
use super::values::Source;
use super::{Emitter, Register};
use crate::native::Call;
use crate::schedule::Home;

/// An access, with its operands at hand.
struct Reach {
    value: Value,
    verb: Verb,
    array: ArrayId,
    /// The element that index zero means, and how far into the array that is.
    start: Spot,
    offset: u32,
    index: Lanes,
    guard: Option<Value>,
    /// The type of each of the scalars that it moves, and their number.
    ty: Type,
    count: usize,
    /// The verb's own operands, as scalars.
    operands: Vec<Lanes>,
}

impl Reach {
    /// Whether neighbouring lanes have neighbouring scalars.
    fn is_row(&self) -> bool {
        matches!(self.index, Lanes::Line { stride: 1, .. }) && self.count == 1
    }

    /// The elements after its first that a lane takes.
    fn run(&self) -> u32 {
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
        let (start, ty, count) = (
            self.tally(array).unwrap_or_else(|| self.start_of(array)).after(offset),
            inst.ty.lane(),
            inst.ty.lanes(),
        );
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
    fn perform(&mut self, reach: &Reach, scalars: &[Register]) -> Vec<Register> {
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
    fn taking_part(&mut self, reach: &Reach) -> Option<Register> {
        let Some(guard) = reach.guard else { return self.mask };
        let guard = self.get(guard);
        Some(self.running_where(&guard))
    }

    fn lane_by_lane(&mut self, reach: &Reach) -> Vec<Lanes> {
        let chosen = self.taking_part(reach).unwrap_or_else(|| self.all_lanes());
        let operands = reach.operands.iter().map(|it| (it.clone(), reach.ty));
        let inputs = Vec::from_iter([(reach.index.clone(), Type::U32)].into_iter().chain(operands));
        let is_used = self.is_used(reach);
        let results = if is_used { Self::results(reach) } else { Vec::new() };
        self.each_lane(chosen, &inputs, &results, |this, scalars| this.perform(reach, scalars))
    }

    /// Runs `usual`, which may go to its block for the lanes to be taken one by one.
    fn or_lane_by_lane(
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
    fn spots(&mut self, reach: &Reach, index: &Lanes) -> impl FnMut(&mut Self, u32) -> Spot + use<'e, 'a> {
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

    /// Loads in all lanes.
    fn load_all(&mut self, reach: &Reach, index: &Lanes) -> Vec<Parts> {
        let mut spots = self.spots(reach, index);
        if reach.is_row() {
            let first = spots(self, 0);
            return vec![self.load_row(first)];
        }
        self.gather(spots, reach.count, reach.ty)
    }

    /// Goes on if the array has the elements of all lanes, whether they are running or not.
    fn unless_inside(&mut self, reach: &Reach, target: Block) {
        let length = self.length_of(reach.array);
        let are_inside = self.are_all_below(&reach.index, reach.offset + reach.run(), length);
        self.unless(are_inside, target);
    }

    /// Whether a guard is made of tests that take a gang one comparison each.
    pub(super) fn is_plain(&self, guard: Value) -> bool {
        let is_open = matches!(self.schedule.homes.of[guard], Home::Recomputed | Home::Deferred);
        match self.function[guard].opcode() {
            Opcode::Apply(Op::And, _) if is_open => {
                self.function[guard].operands().iter().all(|&it| self.is_plain(it))
            }
            Opcode::Apply(Op::Lt | Op::Le | Op::Gt | Op::Ge, Type::U32) if is_open => {
                self.is_line_test(guard)
            }
            _ => self.schedule.facts.shapes[guard].is_uniform(self.width),
        }
    }

    /// Whether the guard is just the test of the index against the array's length.
    fn is_bound(&self, reach: &Reach, guard: Value) -> bool {
        let (function, program) = (self.function, self.globals.program);
        let Some([index, bound]) = function[guard].operands_of(Op::Lt) else { return false };
        let is_length = match function[bound].opcode() {
            Opcode::Argument(ArgumentSource::Length(owner))
                if self.globals.space(reach.array).is_buffer() =>
            {
                reach.array.index() < program.signature.buffers.len()
                    && program.signature.length_owner(reach.array.index()) == owner as usize
            }
            _ => function
                .constant(bound)
                .zip(self.globals.arrays[reach.array].count)
                .is_some_and(|it| it.0 <= it.1.into()),
        };
        is_length && index == function[reach.value].operand(0) && reach.offset + reach.run() == 0
    }

    /// Where a row of the frame with no guard starts. Some lane is running and so in bounds, which puts the others
    /// in the frame's slack at worst, if the first may be negative.
    fn row_in_frame(&mut self, reach: &Reach) -> Option<Spot> {
        let space = self.globals.space(reach.array);
        (reach.is_row() && reach.guard.is_none() && self.mask.is_some() && space == Space::Shared).then(
            || {
                let first = self.ins().sextend(types::I64, reach.index.first());
                let distance = self.times(first, reach.start.bytes());
                Spot { base: self.ins().iadd(reach.start.base, distance), ..reach.start }
            },
        )
    }

    fn load_line(&mut self, reach: &Reach) -> Vec<Lanes> {
        if let Some(first) = self.row_in_frame(reach) {
            return vec![Lanes::Parts(self.load_row(first))];
        }
        // A private array's index is uniform, so it is sound in all lanes if it is in one.
        let is_sound = self.mask.is_none() || self.globals.space(reach.array) == Space::Private;
        if is_sound && reach.guard.is_none() {
            return self.load_all(reach, &reach.index).into_iter().map(Lanes::Parts).collect();
        }
        let (plain, other) = reach
            .guard
            .map_or((None, None), |it| if self.is_plain(it) { (Some(it), None) } else { (None, Some(it)) });
        let other = other.map(|it| self.get(it));
        self.or_lane_by_lane(reach, |this, otherwise| {
            if plain.is_none_or(|it| !is_sound && !this.is_bound(reach, it)) {
                this.unless_inside(reach, otherwise);
            }
            plain.into_iter().for_each(|it| this.unless_all(it, otherwise));
            let loaded = this.load_all(reach, &reach.index);
            this.zero_unless(other, loaded, reach.ty)
        })
    }

    fn zero_unless(&mut self, guard: Option<Lanes>, mut loaded: Vec<Parts>, ty: Type) -> Vec<Parts> {
        let Some(passes) = guard.map(|it| self.condition_for(&it, ty)) else { return loaded };
        for (part, &passes) in loaded.iter_mut().flat_map(|it| it.iter_mut().zip(&passes)) {
            let passes = self.cast(passes, self.type_of(*part));
            *part = self.ins().band(*part, passes);
        }
        loaded
    }

    /// Lanes that take no part read the array's first element, which even an empty buffer has room for.
    fn load_scattered(&mut self, reach: &Reach) -> Vec<Lanes> {
        if reach.run() > 0 && (self.mask.is_some() || reach.guard.is_some()) {
            return self.lane_by_lane(reach);
        }
        let (guard, mut index) = (reach.guard.map(|it| self.get(it)), reach.index.clone());
        let mut from = Reach { index: index.clone(), operands: Vec::new(), ..*reach };
        if reach.offset > 0 && (self.mask.is_some() || guard.is_some()) {
            let offset = Lanes::uniform(self.word(reach.offset));
            (index, from.start) =
                (self.apply(Op::Add, Type::U32, &[index, offset]), self.start_of(reach.array));
        }
        let mut parts = vec![self.parts(&index, Type::U32)];
        for condition in [self.mask.map(Lanes::Bits), guard.clone()] {
            parts = self.zero_unless(condition, parts, Type::U32);
        }
        let loaded = self.load_all(&from, &Lanes::Parts(parts.remove(0)));
        self.zero_unless(guard, loaded, reach.ty).into_iter().map(Lanes::Parts).collect()
    }

    /// Stores in all lanes.
    fn store_all(&mut self, reach: &Reach) {
        let stored = Vec::from_iter(reach.operands.iter().map(|it| self.parts(it, reach.ty)));
        let mut spots = self.spots(reach, &reach.index);
        if reach.is_row() {
            let first = spots(self, 0);
            return self.store_row(first, &stored[0]);
        }
        self.scatter(spots, &stored);
    }

    /// Has `all` do an access with no result, unless some lane takes no part.
    fn where_all_do(&mut self, reach: &Reach, all: fn(&mut Self, &Reach)) {
        match (self.mask, reach.guard) {
            (None, None) => all(self, reach),
            (Some(_), _) if !matches!(reach.index, Lanes::Line { stride: 1.., .. }) => {
                _ = self.lane_by_lane(reach)
            }
            _ => {
                _ = self.or_lane_by_lane(reach, |this, otherwise| {
                    this.unless_all_run(otherwise);
                    reach.guard.into_iter().for_each(|it| this.unless_all(it, otherwise));
                    all(this, reach);
                    Vec::new()
                })
            }
        }
    }

    /// An atomic operation on the frame, whose result is not used.
    fn update_lanes(&mut self, reach: &Reach) -> Vec<Lanes> {
        self.where_all_do(reach, |this, reach| {
            for lane in 0..this.width {
                let operands = std::iter::once(&reach.index).chain(&reach.operands);
                let scalars = Vec::from_iter(operands.map(|it| this.lane_of(it, lane)));
                this.perform(reach, &scalars);
            }
        });
        Vec::new()
    }

    fn store_lanes(&mut self, reach: &Reach) -> Vec<Lanes> {
        let space = self.globals.space(reach.array);
        // No other thread can see the frame, so a row there can be read, blended and written whole.
        let blend = |this: &mut Self| {
            let (first, mask) = (this.element(reach.start, reach.index.first()), this.taking_part(reach));
            this.store_running(first, &reach.operands[0], mask);
        };
        if let Some(first) = self.row_in_frame(reach) {
            self.store_running(first, &reach.operands[0], self.mask);
            return Vec::new();
        }
        let has_holes = self.mask.is_some() || reach.guard.is_some_and(|it| !self.is_plain(it));
        match reach.guard {
            _ if !(has_holes && reach.is_row()) || space.is_buffer() => {
                self.where_all_do(reach, Self::store_all)
            }
            None if space == Space::Private => blend(self),
            _ => {
                _ = self.or_lane_by_lane(reach, |this, otherwise| {
                    this.unless_inside(reach, otherwise);
                    blend(this);
                    Vec::new()
                })
            }
        }
        Vec::new()
    }
}
