//! Branches and jumps.
//!
//! Where all lanes go one way, so does the code. Otherwise both arms run in turn, each under a mask, and an arm
//! that no lane takes is skipped. So some lane is always running, and what is uniform is safe to work out.

use cranelift_codegen::ir::{Block, InstBuilder};
use twinlane_ir::internal::Type;
use twinlane_lower::module::{Opcode, Value};

use super::joins::Holder;
use super::lanes::Lanes;
use super::loops::Loop;
use super::{Emitter, Register};
use crate::schedule::{Shape, is_shortcut};

/// The blocks that are open, in a gang's code or in joint code.
pub(super) struct Control {
    branches: Vec<Branch>,
    pub loops: Vec<Loop>,
    /// Where to go once no lane is running: the end of the innermost block that has a mask of its own.
    pub skip: Block,
    /// How many jumps have taken lanes out of a mask so far, and how many of those were returns.
    pub jumps: u32,
    pub exits: u32,
    /// In a gang: the lanes that have returned.
    pub left: Option<Holder>,
    /// An `if`, and where to go if no lane takes it.
    last_test: Option<(Value, Block)>,
}

struct Branch {
    /// Where the second arm starts, until it does.
    otherwise: Option<Block>,
    end: Block,
    /// What holds around it.
    mask: Option<Register>,
    skip: Block,
    known: usize,
    jumps: u32,
    /// If its arms have masks, the lanes of the first.
    taken: Option<Register>,
    /// The mask that the current arm began with, and whether an earlier arm has lost lanes.
    arm_mask: Option<Register>,
    has_lost: bool,
}

impl Control {
    pub fn new(skip: Block) -> Self {
        Self {
            branches: Vec::new(),
            loops: Vec::new(),
            skip,
            jumps: 0,
            exits: 0,
            left: None,
            last_test: None,
        }
    }

    /// Starts afresh, for code that ends at `end`. Gives what to [`resume`](Self::resume) after it.
    pub fn begin(&mut self, end: Block, gang: Option<(Holder, Option<(Value, Block)>)>) -> Self {
        let (left, last_test) = gang.unzip();
        std::mem::replace(self, Self { left, last_test: last_test.flatten(), ..Self::new(end) })
    }

    pub fn resume(&mut self, outer: Self) -> Option<Holder> {
        std::mem::replace(self, outer).left
    }
}

impl Emitter<'_, '_> {
    pub(super) fn mask_holder(&mut self) -> Holder {
        self.holder(Type::U32, Shape::UNIFORM)
    }

    /// Adds these lanes to a set.
    pub(super) fn add_lanes(&mut self, set: &Holder, lanes: Register) {
        let old = self.read(set).first();
        let new = self.ins().bor(old, lanes);
        self.hold(set, &Lanes::uniform(new));
    }

    pub(super) fn without(&mut self, lanes: Register, set: Option<Holder>) -> Register {
        set.map_or(lanes, |set| {
            let gone = self.read(&set).first();
            self.ins().band_not(lanes, gone)
        })
    }

    /// Takes the lanes that have jumped out of the mask.
    pub(super) fn narrow(&mut self) {
        let left = self.control.left.clone().filter(|_| self.control.exits > 0);
        let skipping = self.control.loops.last().and_then(|it| Some(it.masks.as_ref()?.skipping.clone()));
        let running = self.running();
        let mask = [left, skipping].into_iter().fold(running, |mask, set| self.without(mask, set));
        self.unless(mask, self.control.skip);
        self.mask = Some(mask);
    }

    pub(super) fn open_if(&mut self, value: Value) {
        let (condition, mask, skip) = (self.function[value].operand(0), self.mask, self.control.skip);
        let [otherwise, end] = [(); 2].map(|()| self.block());
        let target = self.control.last_test.filter(|it| it.0 == value).map_or(otherwise, |it| it.1);
        let (mut known, mut taken) = (self.known.mark(), None);
        if is_shortcut(self.function, value) {
            // The hot arm then needs no mask.
            self.unless_all_run(otherwise);
            self.unless_all(condition, otherwise);
            self.mask = None;
        } else if self.schedule.facts.controls[value].is_line(self.width) {
            let holds = self.get(condition).first();
            known = self.known.mark();
            self.unless(holds, target);
        } else {
            let holds = match self.schedule.regular.doubled.contains_key(&value) && self.is_plain(condition) {
                true => self.usually_all(
                    |this, target| this.unless_all(condition, target),
                    |this| this.get(condition),
                ),
                false => self.get(condition),
            };
            let lanes = self.running_where(&holds);
            (known, taken) = (self.known.mark(), Some(lanes));
            self.unless(lanes, target);
            (self.mask, self.control.skip) = (taken, otherwise);
        }
        let (otherwise, jumps, arm_mask) = (Some(otherwise), self.control.jumps, self.mask);
        let branch = Branch { otherwise, end, mask, skip, known, jumps, taken, arm_mask, has_lost: false };
        self.control.branches.push(branch);
    }

    fn end_arm(&mut self) -> Branch {
        let Some(mut branch) = self.control.branches.pop() else { unreachable!("an `If` is open") };
        branch.has_lost |= std::mem::replace(&mut self.mask, branch.mask) != branch.arm_mask;
        self.known.forget_since(branch.known);
        if let Some(otherwise) = branch.otherwise.take() {
            self.ins().jump(if branch.taken.is_some() { otherwise } else { branch.end }, &[]);
            self.enter(otherwise);
        }
        branch
    }

    pub(super) fn otherwise(&mut self) {
        let mut branch = self.end_arm();
        if let Some(taken) = branch.taken {
            let running = self.running();
            let rest = self.ins().bxor(running, taken);
            self.unless(rest, branch.end);
            (self.mask, self.control.skip) = (Some(rest), branch.end);
        }
        branch.arm_mask = self.mask;
        self.control.branches.push(branch);
    }

    pub(super) fn close_if(&mut self) {
        let branch = self.end_arm();
        self.fall_into(branch.end);
        self.control.skip = branch.skip;
        if branch.has_lost || (branch.taken.is_some() && self.control.jumps != branch.jumps) {
            self.narrow();
        }
    }

    pub(super) fn jump(&mut self, opcode: Opcode) {
        let innermost = self.control.loops.last().filter(|_| opcode != Opcode::Return);
        let target = match innermost.map(|it| (it.masks.clone(), it.latch, it.exit)) {
            Some((None, latch, exit)) => {
                if opcode == Opcode::Break {
                    exit
                } else {
                    latch
                }
            }
            Some((Some(masks), ..)) => {
                let running = self.running();
                self.add_lanes(&masks.skipping, running);
                if opcode == Opcode::Break {
                    self.add_lanes(&masks.done, running);
                }
                self.control.jumps += 1;
                self.control.skip
            }
            None => {
                if let Some(left) = self.control.left.clone() {
                    let running = self.running();
                    self.add_lanes(&left, running);
                    self.note_absences();
                    (self.control.jumps, self.control.exits) =
                        (self.control.jumps + 1, self.control.exits + 1);
                }
                self.control.skip
            }
        };
        self.ins().jump(target, &[]);
        let unreached = self.block();
        self.enter(unreached);
    }
}
