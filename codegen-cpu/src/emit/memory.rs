//! Moves data between memory and registers, with no checks.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, MemFlags, types};
use twinlane_ir::internal::{ArrayId, Space, Type};

use super::lanes::{Lanes, Parts, part_type, scalar_type};
use super::{Emitter, Register};
use crate::frame::{FRAME_ALIGNMENT, kept_bytes};

pub(super) const SAFE: MemFlags = MemFlags::new().with_notrap();

/// An element in memory.
#[derive(Clone, Copy)]
pub(super) struct Spot {
    pub base: Register,
    pub offset: i32,
    /// As it is in memory, so it may be packed, or one of the language's vectors. A `bool` is a word of ones or zeros.
    pub ty: Type,
}

impl Spot {
    /// One of a value in the frame.
    pub fn kept(base: Register, offset: i32, ty: Type) -> Self {
        Self {
            base,
            offset,
            ty: if ty.width() < 8 * kept_bytes(ty) as u32 && ty != Type::BOOL { Type::U32 } else { ty },
        }
    }

    pub fn bytes(self) -> u32 {
        if self.ty == Type::BOOL { 4 } else { self.ty.width() / 8 * self.ty.lanes() as u32 }
    }

    pub fn after(self, elements: u32) -> Self {
        Self { offset: self.offset + (elements * self.bytes()) as i32, ..self }
    }

    /// One of the scalars from here on.
    pub fn part(self, at: usize) -> Self {
        Self { ty: self.ty.lane(), ..self }.after(at as u32)
    }
}

impl Emitter<'_, '_> {
    pub(super) fn element(&mut self, first: Spot, index: Register) -> Spot {
        if let Some(index) = self.constant_of(index).filter(|&it| it < 1 << 20) {
            return first.after(index as u32);
        }
        let index = self.ins().uextend(types::I64, index);
        let distance = self.times(index, first.bytes());
        Spot { base: self.ins().iadd(first.base, distance), ..first }
    }

    pub(super) fn load_scalar(&mut self, spot @ Spot { base, offset, ty }: Spot) -> Register {
        match (spot.bytes(), ty.is_signed()) {
            _ if ty == Type::BOOL => {
                let word = self.ins().load(types::I32, SAFE, base, offset);
                self.ins().icmp_imm(IntCC::NotEqual, word, 0)
            }
            (1, false) => self.ins().uload8(types::I32, SAFE, base, offset),
            (1, true) => self.ins().sload8(types::I32, SAFE, base, offset),
            (2, false) => self.ins().uload16(types::I32, SAFE, base, offset),
            (2, true) => self.ins().sload16(types::I32, SAFE, base, offset),
            _ => self.ins().load(scalar_type(ty), SAFE, base, offset),
        }
    }

    pub(super) fn store_scalar(&mut self, spot @ Spot { base, offset, ty }: Spot, scalar: Register) {
        let scalar = if ty == Type::BOOL { self.ins().bmask(types::I32, scalar) } else { scalar };
        match spot.bytes() {
            1 => self.ins().istore8(SAFE, scalar, base, offset),
            2 => self.ins().istore16(SAFE, scalar, base, offset),
            _ => self.ins().store(SAFE, scalar, base, offset),
        };
    }

    /// An element for each lane, from neighbours.
    pub(super) fn load_row(&mut self, first: Spot) -> Parts {
        let (ty, is_signed, count) = (part_type(first.ty), first.ty.is_signed(), self.part_count(first.ty));
        let part = |at: u32| {
            let Spot { base, offset, .. } = first.after(at * ty.lane_count());
            match first.bytes() {
                1 => {
                    let word = self.ins().load(types::I32, SAFE, base, offset);
                    let bytes = self.ins().scalar_to_vector(types::I32X4, word);
                    let bytes = self.cast(bytes, types::I8X16);
                    let halves = self.widen(bytes, is_signed, false);
                    self.widen(halves, is_signed, false)
                }
                2 if is_signed => self.ins().sload16x4(SAFE, base, offset),
                2 => self.ins().uload16x4(SAFE, base, offset),
                _ => self.ins().load(ty, SAFE, base, offset),
            }
        };
        (0..count).map(part).collect()
    }

    pub(super) fn store_row(&mut self, first: Spot, parts: &[Register]) {
        for (at, &part) in (0..).zip(parts) {
            let Spot { base, offset, .. } = first.after(at * part_type(first.ty).lane_count());
            let packed = match first.bytes() {
                1 => Some(self.shuffle([part; 2], 1, &[0, 4, 8, 12], types::I32X4)),
                2 => Some(self.shuffle([part; 2], 2, &[0, 2, 4, 6], types::I64X2)),
                _ => None,
            };
            let stored = packed.map_or(part, |it| self.ins().extractlane(it, 0));
            self.ins().store(SAFE, stored, base, offset);
        }
    }

    pub(super) fn load_lanes_at(&mut self, first: Spot) -> Lanes {
        if self.width == 1 {
            Lanes::uniform(self.load_scalar(first))
        } else {
            Lanes::Parts(self.load_row(first))
        }
    }

    /// Writes what is there again in the lanes that `mask` lacks, so it is only for the frame.
    pub(super) fn store_running(&mut self, first: Spot, lanes: &Lanes, mask: Option<Register>) {
        if self.width == 1 {
            return self.store_scalar(first, lanes.first());
        }
        let ty = first.ty.widened();
        let lanes = mask.map_or_else(
            || lanes.clone(),
            |mask| {
                let old = self.load_lanes_at(first);
                self.select(&Lanes::Bits(mask), lanes, &old, ty)
            },
        );
        let parts = self.parts(&lanes, ty);
        self.store_row(first, &parts);
    }

    /// From a spot for each lane, gives each of the `count` scalars that start there.
    pub(super) fn gather(
        &mut self,
        mut spot: impl FnMut(&mut Self, u32) -> Spot,
        count: usize,
        ty: Type,
    ) -> Vec<Parts> {
        let (vector, mut gathered) = (part_type(ty), vec![Parts::new(); count]);
        let lanes = vector.lane_count();
        for first in (0..self.width).step_by(lanes as usize) {
            let spots = Vec::from_iter((first..first + lanes).map(|lane| spot(self, lane)));
            if count == 4 && spots[0].part(0).bytes() == 4 {
                let rows =
                    [0, 1, 2, 3].map(|at| self.ins().load(vector, SAFE, spots[at].base, spots[at].offset));
                gathered.iter_mut().zip(self.transposed(rows)).for_each(|(parts, column)| parts.push(column));
                continue;
            }
            for (at, parts) in gathered.iter_mut().enumerate() {
                let scalar = self.load_scalar(spots[0].part(at));
                let start = self.ins().scalar_to_vector(vector, scalar);
                parts.push((1..).zip(&spots[1..]).fold(start, |part, (lane, spot)| {
                    let scalar = self.load_scalar(spot.part(at));
                    self.ins().insertlane(part, scalar, lane)
                }));
            }
        }
        gathered
    }

    /// The reverse, from the lowest lane.
    pub(super) fn scatter(&mut self, mut spot: impl FnMut(&mut Self, u32) -> Spot, stored: &[Parts]) {
        let lanes = self.type_of(stored[0][0]).lane_count();
        for (part, first) in (0..self.width).step_by(lanes as usize).enumerate() {
            let spots = Vec::from_iter((first..first + lanes).map(|lane| spot(self, lane)));
            if stored.len() == 4 && spots[0].part(0).bytes() == 4 {
                for (row, spot) in
                    self.transposed([0, 1, 2, 3].map(|at| stored[at][part])).into_iter().zip(spots)
                {
                    self.ins().store(SAFE, row, spot.base, spot.offset);
                }
                continue;
            }
            for (lane, spot) in (0..).zip(spots) {
                for (at, parts) in stored.iter().enumerate() {
                    let scalar = self.ins().extractlane(parts[part], lane);
                    self.store_scalar(spot.part(at), scalar);
                }
            }
        }
    }

    fn transposed(&mut self, [a, b, c, d]: [Register; 4]) -> [Register; 4] {
        let ty = self.type_of(a);
        let [low, high] = [[0, 4, 1, 5], [2, 6, 3, 7]]
            .map(|order| [[a, b], [c, d]].map(|it| self.shuffle(it, 4, &order, ty)));
        [(low, [0, 2]), (low, [1, 3]), (high, [0, 2]), (high, [1, 3])]
            .map(|(it, order)| self.shuffle(it, 8, &order, ty))
    }

    /// Zeroes some of the frame, up to the next multiple of its alignment.
    pub(super) fn zero(&mut self, offset: i32, bytes: u32) {
        let (step, zeros) = (FRAME_ALIGNMENT as u32, self.constant(types::I32X4, 0));
        let first = Spot { base: self.frame_start, offset, ty: Type::U8 };
        self.count_to(bytes.max(1).next_multiple_of(step), step, |this, at| {
            let spot = Spot { ty: Type::U32, ..this.element(first, at) };
            this.store_row(spot, &[zeros; FRAME_ALIGNMENT / 16]);
        });
    }

    /// Zeroes a shared array, or the gang's copies of a private one. Lanes that are not running have no use for theirs.
    pub(super) fn clear(&mut self, id: ArrayId) {
        let (array, place, columns) = (&self.globals.arrays[id], self.frame.arrays[id], self.frame.columns);
        let (count, bytes) = (array.count.unwrap_or(0), array.element.size_bytes() as u32);
        if array.space == Space::Shared {
            return self.zero(self.frame.offset(place), count * bytes);
        }
        // No other gang has anything there.
        if !place.is_lasting && self.width == columns {
            return self.zero(self.frame.offset(place), count * bytes * columns);
        }
        let (first, row) = (Spot { ty: Type::U8, ..self.start_of(id) }, self.width * bytes);
        let zeros = self.constant(
            types::Type::int_with_byte_size(row as u16).filter(|_| row < 16).unwrap_or(types::I32X4),
            0,
        );
        self.count_to(count.max(1) * bytes * columns, bytes * columns, |this, at| {
            let Spot { base, offset, .. } = this.element(first, at);
            (0..row as i32).step_by(16).for_each(|at| _ = this.ins().store(SAFE, zeros, base, offset + at));
        });
    }
}
