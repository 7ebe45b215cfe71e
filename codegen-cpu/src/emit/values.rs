//! Finds each value where it lives.

use std::mem::offset_of;

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{self, InstBuilder, MemFlags, types};
use rustc_hash::FxHashMap;
use twinlane_ir::internal::{Builtin, Op, Type};
use twinlane_lower::module::{Inst, Opcode, Value};
use twinlane_lower::{ArgumentSource, greatest};

use super::lanes::{Lanes, Parts, scalar_type};
use super::memory::Spot;
use super::{Emitter, Register};
use crate::frame::Place;
use crate::native::Call;
use crate::schedule::{Home, Shape};

/// Something that the host passes: at this offset of the call, or of what such a pointer points to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Source {
    Call(usize),
    Behind(usize, u32),
}

/// What need not be worked out twice.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Key {
    Value(Value),
    /// The vectors of a line with this stride.
    Spread(Register, u32),
    /// The vectors of a condition's bits, and the reverse.
    Words(Register),
    Bits(Parts),
    /// The gang's first column, for places that last or not, and elements of this size.
    Column(bool, u32),
}

/// What has been worked out on every way to the current block.
#[derive(Default)]
pub(super) struct Known {
    found: FxHashMap<Key, Lanes>,
    order: Vec<Key>,
}

impl Known {
    pub fn insert(&mut self, key: Key, lanes: Lanes) {
        self.order.push(key.clone());
        self.found.insert(key, lanes);
    }

    pub fn mark(&self) -> usize {
        self.order.len()
    }

    pub fn forget_since(&mut self, mark: usize) {
        self.order.drain(mark.min(self.order.len())..).for_each(|key| _ = self.found.remove(&key));
    }
}

impl Emitter<'_, '_> {
    /// For code that does not always run.
    pub(super) fn scoped<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let (mark, result) = (self.known.mark(), write(self));
        self.known.forget_since(mark);
        result
    }

    pub(super) fn remembered(&mut self, key: Key, make: impl FnOnce(&mut Self) -> Lanes) -> Lanes {
        self.known.found.get(&key).cloned().unwrap_or_else(|| {
            let lanes = make(self);
            self.known.insert(key, lanes.clone());
            lanes
        })
    }

    /// It is loaded once, where the function starts.
    pub(super) fn passed(&mut self, source: Source, ty: ir::Type) -> Register {
        if let Some(&register) = self.sources.get(&source) {
            return register;
        }
        let (address, offset) = match source {
            Source::Call(offset) => (self.call, offset as i32),
            Source::Behind(pointer, offset) => {
                (self.passed(Source::Call(pointer), types::I64), offset as i32)
            }
        };
        let mut cursor = FuncCursor::new(self.builder.func).at_inst(self.prologue_end);
        let register = cursor.ins().load(ty, MemFlags::new().with_notrap(), address, offset);
        self.sources.insert(source, register);
        register
    }

    pub(super) fn argument(&mut self, source: ArgumentSource, ty: Type) -> Register {
        let offset = self.unit.argument_offset(source);
        self.passed(Source::Behind(offset_of!(Call, launch.arguments), offset), scalar_type(ty))
    }

    fn builtin(&mut self, builtin: Builtin) -> Register {
        let mut field =
            |offset, axis: u8| self.passed(Source::Call(offset + 4 * usize::from(axis)), types::I32);
        match builtin {
            Builtin::WorkgroupId(0) => self.workgroup,
            Builtin::WorkgroupId(axis) => field(offset_of!(Call, first), axis),
            Builtin::NumWorkgroups(axis) => field(offset_of!(Call, launch.grid), axis),
            Builtin::LocalId(axis) => self.lid[usize::from(axis)],
            Builtin::GlobalId(axis) => {
                let (workgroup, axis) = (self.builtin(Builtin::WorkgroupId(axis)), usize::from(axis));
                let size = self.globals.workgroup_size()[axis];
                let first = self.times(workgroup, size);
                self.operate(Op::Add, Type::U32, &[first, self.lid[axis]])
            }
            _ => unreachable!("lowering has replaced `{builtin}`"),
        }
    }

    pub(super) fn times(&mut self, number: Register, factor: u32) -> Register {
        match factor {
            1 => number,
            _ if factor.is_power_of_two() => self.ins().ishl_imm(number, i64::from(factor.ilog2())),
            _ => self.ins().imul_imm(number, i64::from(factor)),
        }
    }

    /// Where the gang's first lane is among those of the workgroup.
    pub(super) fn invocation(&mut self) -> Register {
        let (size, [x, y, z]) = (self.globals.workgroup_size(), self.lid);
        let rows = [(y, size[0], size[1]), (z, size[0] * size[1], size[2])].into_iter().filter(|it| it.2 > 1);
        rows.fold(x, |sum, (lid, stride, _)| {
            let before = self.times(lid, stride);
            self.operate(Op::Add, Type::U32, &[before, sum])
        })
    }

    /// The address of the first lane's copy of a place's first element, less the place's offset.
    pub(super) fn column(&mut self, place: Place, bytes: u32) -> Register {
        let column = self.remembered(Key::Column(place.is_lasting, bytes), |this| {
            let (columns, invocation, mut address) =
                (this.frame.columns, this.invocation(), this.frame_start);
            let mut add = |this: &mut Self, count, bytes| {
                let count = this.ins().uextend(types::I64, count);
                let distance = this.times(count, bytes);
                address = this.ins().iadd(address, distance);
            };
            if this.width < columns {
                let column = this.ins().band_imm(invocation, i64::from(columns - 1));
                add(this, column, bytes);
            }
            if place.is_lasting {
                let record = this.ins().ushr_imm(invocation, i64::from(columns.ilog2()));
                add(this, record, this.frame.record_bytes as u32);
            }
            Lanes::uniform(address)
        });
        column.first()
    }

    fn kept_spot(&mut self, place: Place, ty: Type) -> Spot {
        let spot = Spot::kept(self.frame_start, self.frame.offset(place), ty);
        Spot { base: self.column(place, spot.bytes()), ..spot }
    }

    pub(super) fn keep(&mut self, place: Place, lanes: &Lanes, ty: Type) {
        let spot = self.kept_spot(place, ty);
        if self.width == 1 {
            return self.store_scalar(spot, lanes.first());
        }
        let parts = self.parts(lanes, ty);
        self.store_row(spot, &parts);
    }

    /// The same in the running lanes alone.
    pub(super) fn keep_running(&mut self, place: Place, lanes: &Lanes, ty: Type) {
        let Some(mask) = self.mask else { return self.keep(place, lanes, ty) };
        let old = self.fetch(place, Shape::VARYING, ty);
        let blended = self.select(&Lanes::Bits(mask), lanes, &old, ty);
        self.keep(place, &blended, ty);
    }

    pub(super) fn fetch(&mut self, place: Place, shape: Shape, ty: Type) -> Lanes {
        let spot = self.kept_spot(place, ty);
        if !shape.is_line(self.width) {
            return Lanes::Parts(self.load_row(spot));
        }
        let Some(mask) = self.mask else {
            let first = self.load_scalar(spot);
            return self.line(first, shape);
        };
        // A lane that is not running may never have had the value.
        let lane = self.ins().ctz(mask);
        let spot = self.element(spot, lane);
        let mut first = self.load_scalar(spot);
        if shape.stride != 0 {
            let distance = self.times(lane, shape.stride);
            first = self.ins().isub(first, distance);
        }
        self.line(first, shape)
    }

    pub(super) fn get(&mut self, value: Value) -> Lanes {
        let inst = &self.function[value];
        if let Opcode::Constant(bits) | Opcode::Opaque(bits) = inst.opcode() {
            return Lanes::uniform(self.constant(scalar_type(inst.ty), bits.0));
        }
        let schedule = self.schedule;
        match schedule.homes.of[value] {
            Home::Once | Home::Local => self.values[value].clone().unwrap_or_else(|| self.compute(value)),
            Home::Recomputed | Home::Deferred => {
                self.remembered(Key::Value(value), |this| this.compute(value))
            }
            Home::Joined(join) => self.remembered(Key::Value(value), |this| this.phi(join, inst.ty)),
            Home::Kept => self.remembered(Key::Value(value), |this| {
                let place = this.frame.kept[this.version.function].values[&value];
                this.fetch(place, schedule.facts.shapes[value], inst.ty)
            }),
        }
    }

    pub(super) fn set(&mut self, value: Value, lanes: Lanes) {
        if self.schedule.homes.of[value] != Home::Kept {
            return self.values[value] = Some(lanes);
        }
        self.keep(self.frame.kept[self.version.function].values[&value], &lanes, self.function[value].ty);
        self.known.insert(Key::Value(value), lanes);
    }

    /// The parts of an operand that may be one of the language's vectors.
    pub(super) fn get_parts(&mut self, value: Value) -> Vec<Lanes> {
        let inst = &self.function[value];
        if inst.ty.is_vector() {
            inst.operands().iter().map(|&it| self.get(it)).collect()
        } else {
            vec![self.get(value)]
        }
    }

    pub(super) fn set_parts(&mut self, value: Value, mut parts: Vec<Lanes>) {
        match parts.len() {
            0 => {}
            1 => self.set(value, parts.remove(0)),
            _ => self.parts = parts,
        }
    }

    /// Writes an instruction that only gives a value, unless that can wait for a use.
    pub(super) fn define(&mut self, value: Value) {
        let inst = &self.function[value];
        match (self.schedule.homes.of[value], inst.opcode()) {
            (_, Opcode::Constant(_) | Opcode::Opaque(_) | Opcode::Compose) | (Home::Deferred, _) => {}
            (Home::Recomputed, _) if inst.ty == Type::BOOL => {}
            (Home::Recomputed, _) => _ = self.get(value),
            (_, Opcode::Apply(Op::Bitcast(to), _) | Opcode::Exact(Op::Bitcast(to), _)) if to.is_vector() => {
                let word = self.get(inst.operand(0));
                self.parts = self.halves_of(&word).into();
            }
            _ => {
                let lanes = self.compute(value);
                self.set(value, lanes);
            }
        }
    }

    /// Vectors compare and convert signed numbers in one instruction, and unsigned ones in up to eight.
    fn cheapest_type(&self, inst: &Inst, op: Op, ty: Type) -> Type {
        let is_small = |&it: &Value| greatest(self.function, self.globals, it) <= i32::MAX as u64;
        let are_lines = inst.operands().iter().all(|&it| self.schedule.facts.shapes[it].is_line(self.width));
        let gains = match op {
            Op::Convert(to) => to.is_float(),
            _ => matches!(op, Op::Lt | Op::Le | Op::Gt | Op::Ge) && !are_lines,
        };
        if ty == Type::U32 && gains && inst.operands().iter().all(is_small) { Type::I32 } else { ty }
    }

    fn compute(&mut self, value: Value) -> Lanes {
        let (inst, shape) = (&self.function[value], self.schedule.facts.shapes[value]);
        match inst.opcode() {
            Opcode::Builtin(builtin) => {
                let first = self.builtin(builtin);
                self.line(first, shape)
            }
            Opcode::Argument(source) => Lanes::uniform(self.argument(source, inst.ty)),
            Opcode::Shortcut => self.get(inst.operand(0)),
            Opcode::Extract(lane) => self.parts[usize::from(lane)].clone(),
            Opcode::Apply(_, ty) | Opcode::Exact(_, ty) if ty.is_vector() => {
                let halves = self.get_parts(inst.operand(0));
                self.word_of(&halves)
            }
            Opcode::Apply(op, ty) | Opcode::Exact(op, ty) => {
                let operands = Vec::from_iter(inst.operands().iter().map(|&it| self.get(it)));
                if !shape.is_line(self.width) {
                    return self.apply(op, self.cheapest_type(inst, op, ty), &operands);
                }
                let first = self.operate(op, ty, &Vec::from_iter(operands.iter().map(Lanes::first)));
                self.line(first, shape)
            }
            opcode => unreachable!("the CPU asks for no {opcode:?}"),
        }
    }
}
