//! Finds runs: accesses to neighbouring elements, which one wide access could stand for.
//!
//! Earlier passes drop, repeat and regroup the accesses of a `load4`, so its mark only says where to look. That
//! the elements are neighbours is proved from the indices.

use rustc_hash::FxHashMap;
use twinlane_ir::internal::{ArrayId, IndexVec, Op, Type, each};

use crate::module::{Function, Globals, Inst, Value};

/// An index with more terms counts as one term.
const MOST_TERMS: usize = 6;

/// Loads or stores, with nothing between them that has an effect.
pub(super) struct Run {
    pub array: ArrayId,
    /// By ascending position and element.
    pub accesses: Vec<Value>,
    pub guards: Guards,
}

/// When all the accesses of a run happen, if its first index is a multiple of their number.
#[derive(Clone, Copy)]
pub(super) enum Guards {
    /// They all have this guard, or none has any.
    Same(Option<Value>),
    /// Each is in bounds or does nothing, and `last` is that the last one is under `length`.
    Bounds { last: Value, length: Value },
    /// Only when each one's own holds.
    Various,
}

/// A `u32` as a constant and multiples of other values, all of which wrap.
#[derive(Clone, Default)]
struct Sum {
    /// By ascending value.
    terms: Vec<(Value, u32)>,
    constant: u32,
}

impl Sum {
    fn plus(mut self, other: &Self, factor: u32) -> Self {
        self.constant = self.constant.wrapping_add(other.constant.wrapping_mul(factor));
        for &(value, times) in &other.terms {
            match self.terms.binary_search_by_key(&value, |term| term.0) {
                Ok(at) => self.terms[at].1 = self.terms[at].1.wrapping_add(times.wrapping_mul(factor)),
                Err(at) => self.terms.insert(at, (value, times.wrapping_mul(factor))),
            }
        }
        self
    }

    /// By how much it is greater than `other`, if that is constant.
    fn past(&self, other: &Self) -> Option<u32> {
        (self.terms == other.terms).then(|| self.constant.wrapping_sub(other.constant))
    }
}

/// Each `u32` as a sum, in which the first of several equal values stands for them all.
fn sums(function: &Function) -> IndexVec<Value, Sum> {
    let (mut sums, mut firsts) = (IndexVec::<Value, Sum>::new(), IndexVec::<Value, Value>::new());
    let mut seen = FxHashMap::default();
    for (value, inst) in function.iter() {
        let key = (inst.opcode(), inst.ty, inst.applied_to().map(|it| firsts.get(it).copied()));
        let is_numbered = inst.can_move() && inst.ty == Type::U32;
        firsts.push(if is_numbered { *seen.entry(key).or_insert(value) } else { value });
        let sum = linear(inst, &sums).filter(|sum| sum.terms.len() <= MOST_TERMS);
        let terms = || (inst.ty == Type::U32).then_some((firsts[value], 1)).into_iter().collect();
        sums.push(sum.unwrap_or_else(|| Sum { terms: terms(), constant: 0 }));
    }
    sums
}

fn linear(inst: &Inst, sums: &IndexVec<Value, Sum>) -> Option<Sum> {
    if let Some(bits) = inst.constant() {
        return Some(Sum { terms: Vec::new(), constant: bits as u32 });
    }
    let (op, Type::U32, [a, b, _]) = inst.as_apply()? else { return None };
    let (a, b) = (&sums[a], &sums[b]);
    Some(match op {
        Op::Add => a.clone().plus(b, 1),
        Op::Sub => a.clone().plus(b, u32::MAX),
        Op::Mul if a.terms.is_empty() => Sum::default().plus(b, a.constant),
        Op::Mul if b.terms.is_empty() => Sum::default().plus(a, b.constant),
        Op::Shl if b.terms.is_empty() => Sum::default().plus(a, 1u32.wrapping_shl(b.constant)),
        _ => return None,
    })
}

/// Which lane of how many an instruction is, if it is an access of a `load4` or the like.
pub(super) fn lane_of(inst: &Inst, globals: &Globals<'_>) -> Option<(usize, usize)> {
    let marks = &globals.program.runs;
    let mark = marks.get(marks.partition_point(|mark| mark.end <= inst.step))?;
    let is_marked = mark.contains(&inst.step) && inst.access().is_some();
    is_marked.then(|| ((inst.step - mark.start).index(), (mark.end - mark.start).index()))
}

/// The runs that the program marked, in order.
pub(super) fn find(function: &Function, globals: &Globals<'_>) -> Vec<Run> {
    let (mut runs, mut accesses, mut known_sums) = (Vec::new(), Vec::<Value>::new(), None);
    for (value, inst) in function.iter().filter(|(_, inst)| !inst.can_move()) {
        let goes_on = accesses.last().is_some_and(|&last| function[last].step + 1 == inst.step);
        match lane_of(inst, globals) {
            Some((0, _)) => accesses = vec![value],
            Some((_, lanes)) if goes_on => {
                accesses.push(value);
                if accesses.len() == lanes {
                    let sums = known_sums.get_or_insert_with(|| sums(function));
                    runs.extend(as_run(function, sums, std::mem::take(&mut accesses)));
                }
            }
            _ => accesses.clear(),
        }
    }
    runs
}

/// `accesses` are all loads or all stores, on one array.
fn as_run(function: &Function, sums: &IndexVec<Value, Sum>, accesses: Vec<Value>) -> Option<Run> {
    let (first, last) = (&function[accesses[0]], &function[*accesses.last()?]);
    let offset = |inst: &Inst| inst.access().map_or(0, |access| u32::from(access.offset));
    let is_at = |inst: &Inst, index: Value, distance: u32| {
        sums[index].past(&sums[inst.operand(0)]) == Some(distance.wrapping_add(offset(inst)))
    };
    let mut insts = accesses.iter().map(|&access| &function[access]);
    let are_neighbours = (0u32..)
        .zip(insts.clone())
        .all(|(lane, it)| is_at(first, it.operand(0), lane.wrapping_sub(offset(it))));
    let waiting = waiting_for(function, &accesses);
    let is_free = |value: &Value| !waiting.contains(value) && !accesses.contains(value);
    if !are_neighbours || !insts.clone().flat_map(Inst::operands).all(is_free) {
        return None;
    }
    let length = |inst: &Inst| {
        let [index, length] = function[inst.guard()?].operands_of(Op::Lt)?;
        is_at(inst, index, 0).then_some(length)
    };
    let is_bounded = |inst: &Inst, by: Value| {
        inst.guard().is_none() || length(inst).is_some_and(|own| sums[own].past(&sums[by]) == Some(0))
    };
    let guards = match last.guard().zip(length(last)) {
        _ if insts.clone().all(|inst| inst.guard() == last.guard()) => Guards::Same(last.guard()),
        Some((last, length)) if insts.all(|inst| is_bounded(inst, length)) => Guards::Bounds { last, length },
        _ => Guards::Various,
    };
    Some(Run { array: first.access()?.array, accesses, guards })
}

/// The instructions between the accesses of a run that use their values, in order.
pub(super) fn waiting_for(function: &Function, accesses: &[Value]) -> Vec<Value> {
    let mut waiting = Vec::new();
    let between = each(accesses[0]..accesses[accesses.len() - 1]);
    for value in between.filter(|value| !accesses.contains(value)) {
        let is_late = |it: &Value| accesses.contains(it) || waiting.binary_search(it).is_ok();
        if function[value].operands().iter().any(is_late) {
            waiting.push(value);
        }
    }
    waiting
}
