//! A gang's loads. It may read in lanes that take no part, as long as that stays within the array.

use cranelift_codegen::ir::InstBuilder;
use twinlane_ir::internal::{Op, Space, Type};
use twinlane_lower::ArgumentSource;
use twinlane_lower::module::{Opcode, Value};

use super::Emitter;
use super::access::Reach;
use super::lanes::{Lanes, Parts};

impl Emitter<'_, '_> {
    /// Loads in all lanes.
    fn load_all(&mut self, reach: &Reach, index: &Lanes) -> Vec<Parts> {
        let mut spots = self.spots(reach, index);
        if reach.is_row() {
            let first = spots(self, 0);
            return vec![self.load_row(first)];
        }
        self.gather(spots, reach.count, reach.ty)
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

    pub(super) fn load_line(&mut self, reach: &Reach) -> Vec<Lanes> {
        if let Some(first) = self.row_in_frame(reach) {
            return vec![Lanes::Parts(self.load_row(first))];
        }
        // A private array's index is uniform, so it is sound in all lanes if it is in one.
        let is_sound = self.mask.is_none() || self.globals.space(reach.array) == Space::Private;
        if is_sound && reach.guard.is_none() {
            return self.load_all(reach, &reach.index).into_iter().map(Lanes::Parts).collect();
        }
        let plain = reach.guard.filter(|&it| self.is_plain(it));
        let other = reach.guard.filter(|_| plain.is_none()).map(|it| self.get(it));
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
    pub(super) fn load_scattered(&mut self, reach: &Reach) -> Vec<Lanes> {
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
}
