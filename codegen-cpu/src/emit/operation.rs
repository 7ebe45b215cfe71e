//! Operations on a gang's values, in the cheapest form that their operands allow.

use cranelift_codegen::ir::InstBuilder;
use twinlane_ir::internal::{Op, Type};

use super::lanes::{Lanes, Parts};
use super::{Emitter, Register};
use crate::schedule::is_by_lanes;

impl Emitter<'_, '_> {
    pub(super) fn apply(&mut self, op: Op, ty: Type, operands: &[Lanes]) -> Lanes {
        use Op::*;
        if let Some(scalars) = operands.iter().map(Lanes::as_uniform).collect::<Option<Vec<_>>>() {
            return Lanes::uniform(self.operate(op, ty, &scalars));
        }
        let typed = operands.iter().zip(op.info().operands).map(|(it, slot)| (it.clone(), slot.resolve(ty)));
        let mut typed = Vec::from_iter(typed);
        match op {
            // Lanes that are not running may have a divisor of zero.
            _ if is_by_lanes(op, ty) => {
                let running = self.running();
                return self
                    .each_lane(running, &typed, &[op.result(ty)], |this, it| vec![this.operate(op, ty, it)])
                    .remove(0);
            }
            Select => return self.select(&operands[0], &operands[1], &operands[2], ty),
            Shl | Shr | Rotl | Rotr => return Lanes::Parts(self.shift(op, ty, &operands[0], &operands[1])),
            Convert(to) => return Lanes::Parts(self.convert_lanes(&operands[0], ty, to)),
            Fma if ty == Type::F16 => return self.fma_of_halves(operands),
            // The instruction overwrites its first factor, and a uniform one serves every vector.
            Fma if operands[0].as_uniform().is_some() => typed.swap(0, 1),
            _ if ty == Type::BOOL && prefers_bits(operands) => {
                return Lanes::Bits(self.on_bits(op, operands));
            }
            Lt | Le | Gt | Ge | Eq | Ne if ty == Type::U32 => {
                if let Some(bits) = self.compare_line(op, &operands[0], &operands[1]) {
                    return Lanes::Bits(bits);
                }
            }
            _ => {}
        }
        let parts = self.by_parts(op, ty, &typed);
        Lanes::Parts(if op.result(ty) == Type::BOOL && ty.width() == 64 {
            self.narrowed(&parts)
        } else {
            parts
        })
    }

    pub(super) fn by_parts(&mut self, op: Op, ty: Type, operands: &[(Lanes, Type)]) -> Parts {
        let operands = Vec::from_iter(operands.iter().map(|(lanes, ty)| self.parts(lanes, *ty)));
        let part = |at: usize| self.operate(op, ty, &Vec::from_iter(operands.iter().map(|it| it[at])));
        (0..operands[0].len()).map(part).collect()
    }

    pub(super) fn select(&mut self, condition: &Lanes, if_true: &Lanes, if_false: &Lanes, ty: Type) -> Lanes {
        let (conditions, [a, b]) =
            (self.condition_for(condition, ty), [if_true, if_false].map(|it| self.parts(it, ty)));
        Lanes::Parts((0..a.len()).map(|at| self.pick(conditions[at], a[at], b[at])).collect())
    }

    /// A vector shifts all its lanes alike, so counts that differ take a step for each of their bits.
    fn shift(&mut self, op: Op, ty: Type, shifted: &Lanes, count: &Lanes) -> Parts {
        let mut parts = self.parts(shifted, ty);
        if let Some(count) = count.as_uniform() {
            return parts.into_iter().map(|it| self.operate(op, ty, &[it, count])).collect();
        }
        let counts = self.parts(count, Type::U32);
        for bit in 0..ty.width().ilog2() {
            let mut has_bit = |count| {
                let at_top = self.ins().ishl_imm(count, i64::from(31 - bit));
                self.ins().sshr_imm(at_top, 31)
            };
            let has_bit = Lanes::Parts(counts.iter().map(|&it| has_bit(it)).collect());
            let (conditions, by) = (self.condition_for(&has_bit, ty), self.word(1 << bit));
            for (part, condition) in parts.iter_mut().zip(conditions) {
                let moved = self.operate(op, ty, &[*part, by]);
                *part = self.pick(condition, moved, *part);
            }
        }
        parts
    }

    fn on_bits(&mut self, op: Op, operands: &[Lanes]) -> Register {
        let (x, all) = (self.bits(&operands[0]), self.all_lanes());
        let y = operands.get(1).map_or(all, |it| self.bits(it));
        let result =
            self.operate(if matches!(op, Op::And | Op::Or) { op } else { Op::Xor }, Type::U32, &[x, y]);
        if op == Op::Eq { self.ins().bxor(result, all) } else { result }
    }
}

/// Bits are quicker to get from vectors than the reverse.
fn prefers_bits(operands: &[Lanes]) -> bool {
    operands.iter().any(|it| matches!(it, Lanes::Bits(_)))
}
