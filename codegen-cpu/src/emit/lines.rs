//! Compares lines in scalar code. Mostly one comparison of the last lane shows that all lanes pass.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{Block, InstBuilder, types};
use twinlane_ir::internal::{Op, Type};
use twinlane_lower::module::{Opcode, Value};

use super::lanes::Lanes;
use super::{Emitter, Register};
use crate::schedule::Home;

impl Emitter<'_, '_> {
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

    /// Goes on if a condition holds in every lane, and otherwise to `target`. It may also go there needlessly, if the
    /// lanes of a line wrap.
    pub(super) fn unless_all(&mut self, condition: Value, target: Block) {
        let inst = &self.function[condition];
        let is_open = matches!(self.schedule.homes.of[condition], Home::Recomputed | Home::Deferred);
        let holds = match inst.opcode() {
            Opcode::Apply(Op::And, _) | Opcode::Shortcut if is_open => {
                return inst.operands().iter().for_each(|&it| self.unless_all(it, target));
            }
            Opcode::Apply(op @ (Op::Lt | Op::Le | Op::Gt | Op::Ge), Type::U32)
                if is_open && self.is_line_test(condition) =>
            {
                let [x, y] = [0, 1].map(|at| self.get(inst.operand(at)));
                let Some((op, line, bound)) = line_and_bound(op, &x, &y) else {
                    unreachable!("its shapes say so")
                };
                if matches!(op, Op::Lt | Op::Le) {
                    let [last, bound] = self.last_lane(line, 0, bound);
                    self.operate(op, Type::U32, &[last, bound])
                } else {
                    if !matches!(line, Lanes::Line { stride: 0, .. } | Lanes::Line { is_aligned: true, .. }) {
                        let greatest = self.word(u32::MAX);
                        let is_whole = self.are_all_below(line, 0, greatest);
                        self.unless(is_whole, target);
                    }
                    self.operate(op, Type::U32, &[line.first(), bound])
                }
            }
            _ => match self.get(condition) {
                Lanes::Line { first, .. } => first,
                lanes => {
                    let bits = self.bits(&lanes);
                    self.are_all(bits)
                }
            },
        };
        self.unless(holds, target);
    }

    /// Whether a comparison is of a line with a uniform value.
    pub(super) fn is_line_test(&self, condition: Value) -> bool {
        let [x, y] = [0, 1].map(|at| self.schedule.facts.shapes[self.function[condition].operand(at)]);
        [(x, y), (y, x)].iter().any(|(line, bound)| line.is_line(self.width) && bound.is_uniform(self.width))
    }

    /// Whether each lane of a line, with `extra` added, is under `bound` and has not wrapped.
    pub(super) fn are_all_below(&mut self, line: &Lanes, extra: u32, bound: Register) -> Register {
        let [last, bound] = self.last_lane(line, extra, bound);
        self.ins().icmp(IntCC::UnsignedLessThan, last, bound)
    }

    /// The last lane of a line with `extra` added, and `bound`, in a type so wide that neither wraps.
    fn last_lane(&mut self, line: &Lanes, extra: u32, bound: Register) -> [Register; 2] {
        let Lanes::Line { first, stride, is_aligned } = *line else { unreachable!("it is a line") };
        let reach = i64::from(stride * (self.width - 1) + extra);
        match reach {
            0 => [first, bound],
            _ if is_aligned && extra == 0 => [self.ins().iadd_imm(first, reach), bound],
            _ => {
                let [first, bound] = [first, bound].map(|it| self.widened(it));
                [self.ins().iadd_imm(first, reach), bound]
            }
        }
    }

    pub(super) fn widened(&mut self, word: Register) -> Register {
        match self.constant_of(word) {
            Some(bits) => self.constant(types::I64, u64::from(bits as u32)),
            None => self.ins().uextend(types::I64, word),
        }
    }

    /// A condition that holds in all lanes unless `test` goes to its block. Only then is it worked out.
    pub(super) fn usually_all(
        &mut self,
        test: impl FnOnce(&mut Self, Block),
        exactly: impl FnOnce(&mut Self) -> Lanes,
    ) -> Lanes {
        let usual = |this: &mut Self, otherwise| {
            test(this, otherwise);
            vec![this.all_lanes()]
        };
        let bits = self.or_else(usual, |this| {
            let holds = exactly(this);
            vec![this.bits(&holds)]
        });
        Lanes::Bits(bits[0])
    }

    /// A condition that surely holds where a line is under `bound`.
    pub(super) fn usually_below(
        &mut self,
        line: &Lanes,
        bound: Register,
        exactly: impl FnOnce(&mut Self) -> Lanes,
    ) -> Lanes {
        let test = |this: &mut Self, otherwise| {
            let are_below = this.are_all_below(line, 0, bound);
            this.unless(are_below, otherwise);
        };
        self.usually_all(test, exactly)
    }

    /// Compares consecutive numbers with a uniform one, in scalar code.
    pub(super) fn compare_line(&mut self, op: Op, x: &Lanes, y: &Lanes) -> Option<Register> {
        use Op::*;
        let (op, line, bound) = line_and_bound(op, x, y)?;
        let Lanes::Line { first, stride: 1, is_aligned } = *line else { return None };
        let (one, all) = (self.word(1), self.all_lanes());
        let bits = match op {
            Eq | Ne => {
                let lane = self.ins().isub(bound, first);
                let is_here =
                    self.builder.ins().icmp_imm(IntCC::UnsignedLessThan, lane, i64::from(self.width));
                let (bit, none) = (self.ins().ishl(one, lane), self.word(0));
                self.ins().select(is_here, bit, none)
            }
            _ if is_aligned => {
                let [first, bound] = [first, bound].map(|it| self.widened(it));
                let gap = self.ins().isub(bound, first);
                let gap = if matches!(op, Le | Gt) { self.ins().iadd_imm(gap, 1) } else { gap };
                let [none, most] = [0, self.width].map(|it| self.constant(types::I64, it.into()));
                let count = self.ins().smax(gap, none);
                let count = self.ins().smin(count, most);
                let next = self.ins().ishl(one, count);
                self.ins().iadd_imm(next, -1)
            }
            _ => {
                let operands = [(line.clone(), Type::U32), (Lanes::uniform(bound), Type::U32)];
                let below = self.usually_below(line, bound, |this| {
                    Lanes::Parts(this.by_parts(
                        if matches!(op, Le | Gt) { Le } else { Lt },
                        Type::U32,
                        &operands,
                    ))
                });
                self.bits(&below)
            }
        };
        Some(if matches!(op, Ne | Gt | Ge) { self.ins().bxor(bits, all) } else { bits })
    }
}

/// A comparison with a uniform value, turned so that this is on the right.
fn line_and_bound<'l>(op: Op, x: &'l Lanes, y: &'l Lanes) -> Option<(Op, &'l Lanes, Register)> {
    use Op::{Ge, Gt, Le, Lt};
    let mirrored =
        [(Lt, Gt), (Le, Ge), (Gt, Lt), (Ge, Le)].iter().find(|it| it.0 == op).map_or(op, |it| it.1);
    y.as_uniform().map(|bound| (op, x, bound)).or(x.as_uniform().map(|bound| (mirrored, y, bound)))
}
