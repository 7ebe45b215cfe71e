//! The loops over workgroups and over gangs, and the walk over a function's instructions.

use std::mem::offset_of;
use std::ops::Range;

use cranelift_codegen::ir::{Block, InstBuilder, SourceLoc, types};
use twinlane_ir::internal::{Builtin, Effects, Op, Type, each};
use twinlane_lower::module::{Opcode, Value};

use super::lanes::Lanes;
use super::memory::Spot;
use super::values::Source;
use super::{Emitter, Register};
use crate::native::Call;
use crate::schedule::{Home, Stage};

/// How deep code that is written twice may stand within more of it.
const MOST_DOUBLINGS: u32 = 2;

impl Emitter<'_, '_> {
    /// `words` are the function's parameters after the call and the frame.
    pub(super) fn body(&mut self, words: &[Register]) {
        match (words, self.schedule.stages.list.first()) {
            (&[_, x, y, z, mask], Some(stage)) => {
                self.prelude(stage);
                (self.width, self.lid) = (self.version.width, [x, y, z]);
                self.mask = (self.width > 1).then_some(mask);
                self.gang(stage, None);
            }
            ([], _) => {
                let bounds = [offset_of!(Call, first), offset_of!(Call, end)];
                let bounds = bounds.map(|offset| self.passed(Source::Call(offset), types::I32));
                self.start_tallies();
                self.count(bounds, 1, |this, workgroup| {
                    this.workgroup = workgroup;
                    this.function.zeroed.iter().for_each(|&array| this.clear(array));
                    this.joint_code();
                });
                self.merge_tallies();
            }
            _ => self.joint_code(),
        }
        self.ins().return_(&[]);
    }

    fn joint_code(&mut self) {
        let (stages, end, mut value) = (&self.schedule.stages, self.block(), Value::new(0));
        self.control.begin(end, None);
        if let Some(place) = self.frame.absences[self.version.function] {
            self.zero(self.frame.offset(place), 4 * self.globals.workgroup_size().iter().product::<u32>());
        }
        while value < self.function.end() {
            match stages.of[value].map(|it| it as usize) {
                Some(stage) => {
                    self.stage(&stages.list[stage], self.schedule.widths[stage]);
                    value = stages.list[stage].range.end;
                }
                None => {
                    self.instruction(value);
                    self.known.forget_since(0);
                    value += 1;
                }
            }
            self.joins.release_up_to(value - 1);
        }
        self.fall_into(end);
    }

    fn prelude(&mut self, stage: &Stage) {
        let once = each(stage.range.clone()).filter(|&it| self.schedule.homes.of[it] == Home::Once);
        once.for_each(|value| self.instruction(value));
        self.known.forget_since(0);
    }

    fn stage(&mut self, stage: &Stage, width: u32) {
        self.prelude(stage);
        if !self.schedule.homes.has_work(stage) {
            return;
        }
        let ([columns, rows, layers], first) = (self.globals.workgroup_size(), self.lid);
        let last_test = self.last_test(stage);
        self.width = width;
        self.builder.set_srcloc(SourceLoc::default());
        self.count_to(layers, 1, |this, z| {
            this.count_to(rows, 1, |this, y| {
                let row_end = this.block();
                this.count_to(columns, width, |this, x| {
                    this.lid = [x, y, z];
                    this.gang(stage, last_test.map(|it| (it, row_end)));
                });
                this.fall_into(row_end);
            });
        });
        (self.width, self.lid, self.mask) = (1, first, None);
    }

    fn gang(&mut self, stage: &Stage, last_test: Option<(Value, Block)>) {
        let (end, left) = (self.block(), self.mask_holder());
        let none = self.word(0);
        self.hold(&left, &Lanes::uniform(none));
        let outer = self.control.begin(end, Some((left, last_test)));
        if let Some(spot) = self.absences().filter(|_| stage.may_lack_some) {
            let is_absent = self.load_lanes_at(spot);
            let is_present = self.apply(Op::Not, Type::BOOL, &[is_absent]);
            let present = self.bits(&is_present);
            self.unless(present, end);
            self.mask = (self.width > 1).then_some(present);
        }
        self.walk(stage.range.clone(), MOST_DOUBLINGS, true);
        self.builder.set_srcloc(SourceLoc::default());
        self.fall_into(end);
        self.control.resume(outer).into_iter().for_each(|left| self.joins.release(left));
    }

    /// Writes a gang's instructions. `is_last` says that they will not be written again.
    fn walk(&mut self, Range { start: mut value, end }: Range<Value>, doublings: u32, is_last: bool) {
        while value < end {
            if self.schedule.homes.of[value] != Home::Once {
                self.instruction(value);
            }
            let doubled =
                self.schedule.regular.doubled.get(&value).filter(|_| doublings > 0 && self.mask.is_some());
            value += 1;
            if let Some(&end) = doubled {
                let (range, mask) = (std::mem::replace(&mut value, end)..end, self.mask);
                let write = |this: &mut Self, mask, doublings| {
                    this.mask = mask;
                    this.walk(range.clone(), doublings, false);
                    Vec::new()
                };
                let usual = |this: &mut Self, otherwise| {
                    this.unless_all_run(otherwise);
                    write(this, None, doublings - 1)
                };
                self.or_else(usual, |this| write(this, mask, 0));
            }
            if is_last {
                self.joins.release_up_to(value - 1);
            }
        }
    }

    /// The `if` that holds all of a stage's work, if no later gang of a row can pass it once one has not.
    fn last_test(&self, stage: &Stage) -> Option<Value> {
        let (function, homes, last) = (self.function, &self.schedule.homes, stage.range.end - 1);
        let opener = (function[last].opcode() == Opcode::End).then(|| self.schedule.stages.partners[last])?;
        let is_idle =
            |it: Value| homes.of[it] == Home::Once || (function[it].is_pure() && homes.of[it] != Home::Kept);
        let mut depths = function.insts()[opener..last].iter().scan(0, |depth, inst| {
            *depth += inst.nesting();
            Some(*depth == 1 && inst.opcode() == Opcode::Else)
        });
        if function[opener].opcode() != Opcode::If
            || !each(stage.range.start..opener).all(is_idle)
            || depths.any(|it| it)
        {
            return None;
        }
        let (op, _, [x, bound, _]) = function[function[opener].operand(0)].as_apply()?;
        let is_position =
            matches!(function[x].opcode(), Opcode::Builtin(Builtin::LocalId(0) | Builtin::GlobalId(0)));
        let falls = matches!(op, Op::Lt | Op::Le) || (op == Op::Eq && function.constant(bound) == Some(0));
        (is_position && falls && homes.of[bound] == Home::Once && !stage.may_lack_some).then_some(opener)
    }

    /// Where the gang notes which of its lanes have returned, if a later stage needs to know.
    fn absences(&mut self) -> Option<Spot> {
        let place = self.frame.absences[self.version.function]?;
        let (all, invocation) =
            (Spot::kept(self.frame_start, self.frame.offset(place), Type::BOOL), self.invocation());
        Some(self.element(all, invocation))
    }

    pub(super) fn note_absences(&mut self) {
        let Some(spot) = self.absences() else { return };
        let is_absent = Lanes::uniform(self.constant(types::I8, 1));
        self.store_running(spot, &is_absent, self.mask);
    }

    /// Goes on if every lane is running, and otherwise to `target`.
    pub(super) fn unless_all_run(&mut self, target: Block) {
        if let Some(mask) = self.mask {
            let are_all = self.are_all(mask);
            self.unless(are_all, target);
        }
    }

    fn instruction(&mut self, value: Value) {
        let inst = &self.function[value];
        if self.globals.options.line_info {
            self.builder.set_srcloc(SourceLoc::new(inst.step.raw()));
        }
        match inst.opcode() {
            Opcode::Phi(_) if matches!(self.schedule.homes.of[value], Home::Joined(_)) => {}
            Opcode::Phi(join) => {
                let lanes = self.phi(join, inst.ty);
                self.set(value, lanes);
            }
            Opcode::Feed(join) => self.feed(value, join),
            Opcode::Access(verb, access) => self.access(value, verb, access),
            Opcode::Clear(array) => self.clear(array),
            Opcode::Parameter | Opcode::Receive => self.receive(value),
            Opcode::Pass => self.pass(value),
            Opcode::CallRoutine(_, routine) => self.call_routine(routine),
            Opcode::If => self.open_if(value),
            Opcode::Else => self.otherwise(),
            Opcode::For { .. } | Opcode::Loop => self.open_loop(value),
            Opcode::End if self.function[self.schedule.stages.partners[value]].has(Effects::LOOPS) => {
                self.close_loop()
            }
            Opcode::End => self.close_if(),
            Opcode::While => self.leave_unless(inst.operand(0)),
            Opcode::Break | Opcode::Continue | Opcode::Return => self.jump(inst.opcode()),
            // One thread runs the workgroup, and the stages are in order.
            Opcode::Barrier | Opcode::Label(_) => {}
            _ => self.define(value),
        }
    }
}
