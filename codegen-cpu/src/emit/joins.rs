//! A join is some of Cranelift's variables. One that crosses stages is in the frame, except within a loop of a stage.

use cranelift_codegen::ir;
use cranelift_frontend::Variable;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use twinlane_ir::internal::{IndexVec, Type, each, table};
use twinlane_lower::module::{Function, JoinId, Opcode, Value};

use super::Emitter;
use super::lanes::{Lanes, part_type, scalar_type};
use crate::frame::Place;
use crate::schedule::{Schedule, Shape};

/// Variables that hold a value of this type and shape.
#[derive(Clone)]
pub(super) struct Holder {
    variables: SmallVec<[Variable; 4]>,
    ty: Type,
    shape: Shape,
    held: ir::Type,
}

pub(super) struct Joins {
    holders: IndexVec<JoinId, Option<Holder>>,
    /// The joins that are yet to end, the next one last.
    ends: Vec<(Value, JoinId)>,
    /// Cranelift's memory grows with the variables times the blocks, so they are used again.
    spare: FxHashMap<ir::Type, Vec<Variable>>,
}

impl Joins {
    pub fn new(function: &Function, schedule: &Schedule) -> Self {
        let mut ends =
            Vec::from_iter(schedule.homes.join_ends.iter_enumerated().map(|(join, &end)| (end, join)));
        ends.sort_unstable_by(|a, b| b.cmp(a));
        Self { holders: table(None, function.joins.len()), ends, spare: FxHashMap::default() }
    }

    pub fn release(&mut self, holder: Holder) {
        self.spare.entry(holder.held).or_default().extend(holder.variables);
    }

    pub fn release_up_to(&mut self, value: Value) {
        while let Some((_, join)) = self.ends.pop_if(|it| it.0 <= value) {
            self.holders[join].take().into_iter().for_each(|it| self.release(it));
        }
    }
}

impl Emitter<'_, '_> {
    pub(super) fn holder(&mut self, ty: Type, shape: Shape) -> Holder {
        let is_line = shape.is_line(self.width);
        let (held, count) = if is_line { (scalar_type(ty), 1) } else { (part_type(ty), self.part_count(ty)) };
        let spare = self.joins.spare.entry(held).or_default();
        let variables =
            (0..count).map(|_| spare.pop().unwrap_or_else(|| self.builder.declare_var(held))).collect();
        Holder { variables, ty, shape, held }
    }

    pub(super) fn read(&mut self, holder: &Holder) -> Lanes {
        let parts: SmallVec<_> = holder.variables.iter().map(|&it| self.builder.use_var(it)).collect();
        if holder.held.is_vector() { Lanes::Parts(parts) } else { self.line(parts[0], holder.shape) }
    }

    pub(super) fn hold(&mut self, holder: &Holder, lanes: &Lanes) {
        let parts =
            if holder.held.is_vector() { self.parts(lanes, holder.ty) } else { smallvec![lanes.first()] };
        holder.variables.iter().zip(parts).for_each(|(&variable, part)| self.builder.def_var(variable, part));
    }

    fn place_of(&self, join: JoinId) -> Option<Place> {
        self.frame.kept[self.version.function].joins.get(&join).copied()
    }

    pub(super) fn phi(&mut self, join: JoinId, ty: Type) -> Lanes {
        match (self.joins.holders[join].clone(), self.place_of(join)) {
            (Some(holder), _) => self.read(&holder),
            (None, Some(place)) => self.fetch(place, self.schedule.facts.joins[join], ty),
            (None, None) => unreachable!("a join is fed first"),
        }
    }

    pub(super) fn feed(&mut self, value: Value, join: JoinId) {
        let (inst, facts) = (&self.function[value], &self.schedule.facts);
        let mut lanes = self.get(inst.operand(0));
        if let Some(mask) = self.mask.filter(|_| !facts.controls[value].is_line(self.width)) {
            let old = self.phi(join, inst.ty);
            lanes = self.select(&Lanes::Bits(mask), &lanes, &old, inst.ty);
        }
        let holder = match (self.joins.holders[join].take(), self.place_of(join)) {
            (Some(holder), _) => holder,
            (None, Some(place)) => return self.keep(place, &lanes, inst.ty),
            (None, None) => self.holder(inst.ty, facts.joins[join]),
        };
        self.hold(&holder, &lanes);
        self.joins.holders[join] = Some(holder);
    }

    /// Brings what a loop needs from the frame into registers. Gives those joins, each with whether the loop feeds it.
    pub(super) fn borrow_for(&mut self, opener: Value) -> Vec<(JoinId, bool)> {
        let (function, schedule, mut borrowed) =
            (self.function, self.schedule, std::collections::BTreeMap::new());
        for inst in each(opener..schedule.stages.partners[opener]).map(|it| &function[it]) {
            let outside = inst.operands().iter().filter(|&&it| it < opener && schedule.homes.crosses[it]);
            outside.filter(|&&it| function[it].ty != Type::BOOL).for_each(|&it| _ = self.get(it));
            if let Some(join) = inst.join().filter(|&it| self.place_of(it).is_some()) {
                *borrowed.entry(join).or_default() |= inst.opcode() == Opcode::Feed(join);
            }
        }
        for &join in borrowed.keys() {
            let ty = function.joins[join].ty;
            let (lanes, holder) = (self.phi(join, ty), self.holder(ty, schedule.facts.joins[join]));
            self.hold(&holder, &lanes);
            self.joins.holders[join] = Some(holder);
        }
        borrowed.into_iter().collect()
    }

    pub(super) fn give_back(&mut self, borrowed: &[(JoinId, bool)]) {
        for &(join, is_fed) in borrowed {
            let Some((holder, place)) = self.joins.holders[join].take().zip(self.place_of(join)) else {
                continue;
            };
            if is_fed {
                let lanes = self.read(&holder);
                self.keep(place, &lanes, holder.ty);
            }
            self.joins.release(holder);
        }
    }
}
