//! The forms that a gang's value takes, and the ways between them.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::{self, Endianness, InstBuilder, InstructionData, MemFlags, types};
use smallvec::{SmallVec, smallvec};
use twinlane_ir::internal::Type;

use super::memory::Spot;
use super::values::Key;
use super::{Emitter, Register};
use crate::frame::{ROW_BYTES, ROWS};
use crate::schedule::Shape;

/// Vectors of 128 bits, the low lanes first. A `bool` is a word of ones or of zeros.
pub(super) type Parts = SmallVec<[Register; 4]>;

/// A value in each lane. In a gang of one, it is always a line.
#[derive(Clone, Debug)]
pub(super) enum Lanes {
    /// `first + stride * lane`. A `bool` is a byte of 0 or 1, and an `f16` a word with its bits.
    Line {
        first: Register,
        stride: u32,
        is_aligned: bool,
    },
    Parts(Parts),
    /// A `bool`, as a word with a bit for each lane.
    Bits(Register),
}

impl Lanes {
    pub fn uniform(first: Register) -> Self {
        Self::Line { first, stride: 0, is_aligned: false }
    }

    pub fn as_uniform(&self) -> Option<Register> {
        if let Self::Line { first, stride: 0, .. } = *self { Some(first) } else { None }
    }

    /// The value of a line's first lane.
    pub fn first(&self) -> Register {
        let Self::Line { first, .. } = *self else { unreachable!("its shape is that of a line") };
        first
    }
}

pub(super) fn scalar_type(ty: Type) -> ir::Type {
    match (ty, ty.width()) {
        (Type::BOOL, _) => types::I8,
        (Type::F32, _) => types::F32,
        (Type::F64, _) => types::F64,
        (_, 64) => types::I64,
        _ => types::I32,
    }
}

pub(super) fn part_type(ty: Type) -> ir::Type {
    let lane = if ty == Type::BOOL { types::I32 } else { scalar_type(ty) };
    lane.by(128 / lane.bits()).unwrap_or(lane)
}

impl Emitter<'_, '_> {
    pub(super) fn line(&self, first: Register, shape: Shape) -> Lanes {
        let stride = if self.width == 1 { 0 } else { shape.stride };
        Lanes::Line { first, stride, is_aligned: shape.is_aligned(self.width) }
    }

    pub(super) fn part_count(&self, ty: Type) -> u32 {
        self.width / part_type(ty).lane_count()
    }

    /// A scalar with these bits, or a vector with them in each lane.
    pub(super) fn constant(&mut self, ty: ir::Type, bits: u64) -> Register {
        match ty {
            types::F32 => self.ins().f32const(Ieee32::with_bits(bits as u32)),
            types::F64 => self.ins().f64const(Ieee64::with_bits(bits)),
            _ if ty.is_vector() => self.vector_of(ty, |_| bits),
            _ => self.ins().iconst(ty, (bits & (u64::MAX >> (64 - ty.bits()))) as i64),
        }
    }

    pub(super) fn like(&mut self, other: Register, bits: u64) -> Register {
        self.constant(self.type_of(other), bits)
    }

    fn vector_of(&mut self, ty: ir::Type, lane: impl Fn(u32) -> u64) -> Register {
        let bytes = |at| lane(at).to_le_bytes().into_iter().take(ty.lane_bits() as usize / 8);
        let handle = self.builder.func.dfg.constants.insert((0..ty.lane_count()).flat_map(bytes).collect());
        self.ins().vconst(ty, handle)
    }

    /// The bits of a scalar that is a constant.
    pub(super) fn constant_of(&self, register: Register) -> Option<u64> {
        let graph = &self.builder.func.dfg;
        match graph.insts[graph.value_def(register).inst()?] {
            InstructionData::UnaryImm { imm, .. } => Some(imm.bits() as u64),
            InstructionData::UnaryIeee32 { imm, .. } => Some(imm.bits().into()),
            InstructionData::UnaryIeee64 { imm, .. } => Some(imm.bits()),
            _ => None,
        }
    }

    /// The same bits with another type.
    pub(super) fn cast(&mut self, register: Register, ty: ir::Type) -> Register {
        let flags = MemFlags::new().with_endianness(Endianness::Little);
        if self.type_of(register) == ty { register } else { self.ins().bitcast(ty, flags, register) }
    }

    /// A vector of pieces of two others, in which those of `b` count on from those of `a`.
    pub(super) fn shuffle(
        &mut self,
        [a, b]: [Register; 2],
        bytes: usize,
        pieces: &[u8],
        ty: ir::Type,
    ) -> Register {
        let order = (0..16).map(|at| pieces[at / bytes % pieces.len()] * bytes as u8 + (at % bytes) as u8);
        let order = self.builder.func.dfg.immediates.push(order.collect());
        let [a, b] = [a, b].map(|it| self.cast(it, types::I8X16));
        let shuffled = self.ins().shuffle(a, b, order);
        self.cast(shuffled, ty)
    }

    /// The low words of pairs of double words.
    pub(super) fn narrowed(&mut self, parts: &[Register]) -> Parts {
        parts.chunks(2).map(|pair| self.shuffle([pair[0], pair[1]], 4, &[0, 2, 4, 6], types::I32X4)).collect()
    }

    /// A condition, with lanes as wide as those of `ty`.
    pub(super) fn condition_for(&mut self, condition: &Lanes, ty: Type) -> Parts {
        let parts = self.parts(condition, Type::BOOL);
        if ty.width() < 64 {
            return parts;
        }
        let halves = parts.iter().flat_map(|&it| [(it, [0, 0, 1, 1]), (it, [2, 2, 3, 3])]);
        halves.map(|(it, order)| self.shuffle([it; 2], 4, &order, types::I64X2)).collect()
    }

    pub(super) fn parts(&mut self, lanes: &Lanes, ty: Type) -> Parts {
        let (part, count) = (part_type(ty), self.part_count(ty));
        let key = match *lanes {
            Lanes::Parts(ref parts) => return parts.clone(),
            Lanes::Line { first, stride, .. } => match self.constant_of(first) {
                Some(bits) => {
                    let bits = if ty == Type::BOOL { bits.wrapping_neg() } else { bits };
                    if stride == 0 {
                        return smallvec![self.constant(part, bits); count as usize];
                    }
                    let lane = |at: u32, lane: u32| bits.wrapping_add(u64::from(stride * (4 * at + lane)));
                    return (0..count).map(|at| self.vector_of(part, |it| lane(at, it))).collect();
                }
                None => Key::Spread(first, stride),
            },
            Lanes::Bits(bits) => Key::Words(bits),
        };
        let spread = self.remembered(key, |this| {
            Lanes::Parts(match *lanes {
                Lanes::Line { first, stride, .. } => this.spread(first, stride, ty),
                _ => this.words_of_bits(lanes),
            })
        });
        self.parts(&spread, ty)
    }

    fn spread(&mut self, first: Register, stride: u32, ty: Type) -> Parts {
        let first = if ty == Type::BOOL { self.ins().bmask(types::I32, first) } else { first };
        let (repeated, count) = (self.ins().splat(part_type(ty), first), self.part_count(ty));
        if stride == 0 {
            return smallvec![repeated; count as usize];
        }
        let part = |at: u32| {
            let steps = self.vector_of(types::I32X4, |lane| (stride * (4 * at + lane)).into());
            self.ins().iadd(repeated, steps)
        };
        (0..count).map(part).collect()
    }

    fn words_of_bits(&mut self, condition: &Lanes) -> Parts {
        let bits = self.bits(condition);
        let (repeated, count) = (self.ins().splat(types::I32X4, bits), self.width / 4);
        let part = |at: u32| {
            let own = self.vector_of(types::I32X4, |lane| 1 << (4 * at + lane));
            let kept = self.ins().band(repeated, own);
            self.ins().icmp(IntCC::Equal, kept, own)
        };
        (0..count).map(part).collect()
    }

    /// One lane of a number.
    pub(super) fn lane_of(&mut self, lanes: &Lanes, lane: u32) -> Register {
        match *lanes {
            Lanes::Line { first, stride, .. } if stride * lane == 0 => first,
            Lanes::Line { first, stride, .. } => self.ins().iadd_imm(first, i64::from(stride * lane)),
            Lanes::Parts(ref parts) => {
                let each = self.type_of(parts[0]).lane_count();
                self.ins().extractlane(parts[(lane / each) as usize], (lane % each) as u8)
            }
            Lanes::Bits(_) => unreachable!("it is a number"),
        }
    }

    pub(super) fn all_lanes(&mut self) -> Register {
        self.word((1 << self.width) - 1)
    }

    pub(super) fn are_all(&mut self, bits: Register) -> Register {
        let all = self.all_lanes();
        self.ins().icmp(IntCC::Equal, bits, all)
    }

    pub(super) fn bits(&mut self, condition: &Lanes) -> Register {
        match *condition {
            Lanes::Bits(bits) => bits,
            Lanes::Line { first, .. } => {
                let (all, none) = (self.all_lanes(), self.word(0));
                self.ins().select(first, all, none)
            }
            Lanes::Parts(ref parts) => {
                let found = self.remembered(Key::Bits(parts.clone()), |this| {
                    let bits = this.high_bits(parts);
                    this.known.insert(Key::Words(bits), condition.clone());
                    Lanes::Bits(bits)
                });
                self.bits(&found)
            }
        }
    }

    fn high_bits(&mut self, parts: &[Register]) -> Register {
        let packed = match *parts {
            [a, b, c, d] => {
                let (low, high) = (self.ins().snarrow(a, b), self.ins().snarrow(c, d));
                self.ins().snarrow(low, high)
            }
            [a, b] => self.ins().snarrow(a, b),
            _ => parts[0],
        };
        self.ins().vhigh_bits(types::I32, packed)
    }

    /// The running lanes.
    pub(super) fn running(&mut self) -> Register {
        self.mask.unwrap_or_else(|| self.all_lanes())
    }

    /// Those of the running lanes in which a condition holds.
    pub(super) fn running_where(&mut self, condition: &Lanes) -> Register {
        let bits = self.bits(condition);
        self.mask.map_or(bits, |mask| self.ins().band(mask, bits))
    }

    /// Runs `body` on the scalars of each lane that `chosen` has, from the lowest. Other lanes give zero.
    pub(super) fn each_lane(
        &mut self,
        chosen: Register,
        inputs: &[(Lanes, Type)],
        outputs: &[Type],
        body: impl FnOnce(&mut Self, &[Register]) -> Vec<Register>,
    ) -> Vec<Lanes> {
        debug_assert!(inputs.len() + outputs.len() <= ROWS as usize);
        let frame_start = self.frame_start;
        let row = |at: usize, ty| Spot::kept(frame_start, (at as u32 * ROW_BYTES) as i32, ty);
        for (at, (lanes, ty)) in inputs.iter().enumerate().filter(|it| !matches!(it.1.0, Lanes::Line { .. }))
        {
            let parts = self.parts(lanes, *ty);
            self.store_row(row(at, *ty), &parts);
        }
        let results = Vec::from_iter((inputs.len()..).zip(outputs).map(|(at, &ty)| row(at, ty)));
        for (&spot, &ty) in results.iter().zip(outputs) {
            let zeros = self.constant(part_type(ty), 0);
            self.store_row(spot, &vec![zeros; self.part_count(ty) as usize]);
        }

        let [head, exit] = [(); 2].map(|()| self.block());
        let left = self.builder.append_block_param(head, types::I32);
        self.ins().brif(chosen, head, &[chosen.into()], exit, &[]);
        self.builder.switch_to_block(head);
        let lane = self.ins().ctz(left);
        let scalars = Vec::from_iter(inputs.iter().enumerate().map(|(at, (lanes, ty))| match *lanes {
            Lanes::Line { first, stride: 0, .. } => first,
            Lanes::Line { first, stride, .. } => {
                let distance = if stride == 1 { lane } else { self.ins().imul_imm(lane, i64::from(stride)) };
                self.ins().iadd(first, distance)
            }
            _ => {
                let spot = self.element(row(at, *ty), lane);
                self.load_scalar(spot)
            }
        }));
        for (&spot, result) in results.iter().zip(self.scoped(|this| body(this, &scalars))) {
            let spot = self.element(spot, lane);
            self.store_scalar(spot, result);
        }
        let below = self.ins().iadd_imm(left, -1);
        let rest = self.ins().band(left, below);
        self.ins().brif(rest, head, &[rest.into()], exit, &[]);
        self.builder.seal_block(head);
        self.enter(exit);
        results.into_iter().map(|spot| Lanes::Parts(self.load_row(spot))).collect()
    }
}
