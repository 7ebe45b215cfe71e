//! Writes the one access that stands for a run.

use twinlane_ir::internal::{Effects, Few, Op, Type};

use super::alignment::Needs;
use super::runs::{MOST_LANES, Run};
use crate::build::{Rewriter, Term};
use crate::module::{Globals, Inst, Opcode, Value};
use crate::passes::expand::{join, split};
use crate::passes::invariant::before;
use crate::passes::sum::Sum;

/// What is known where a run is written.
#[derive(Clone, Copy)]
pub(super) struct Known {
    /// Whether all that it needs has been tested, as far as any test ahead of it can tell.
    pub is_tested: bool,
    /// Whether buffers are aligned enough even with no test.
    pub are_aligned: bool,
}

impl Known {
    fn holds(self, needs: Needs) -> bool {
        needs == Needs::NOTHING || (self.is_tested && needs != Needs::UNKNOWN)
    }
}

impl Run {
    fn is_placed(&self, known: Known, globals: &Globals<'_>) -> bool {
        known.is_tested || known.are_aligned || !globals.space(self.array).is_buffer()
    }

    /// Whether it needs no test of its own.
    pub fn is_sure(&self, known: Known, globals: &Globals<'_>) -> bool {
        self.is_placed(known, globals) && known.holds(self.index) && known.holds(self.guards)
    }

    /// Whether a test ahead of it would spare it one of its own.
    pub fn gains_by_tests(&self, known: Known, globals: &Globals<'_>) -> bool {
        let is_testable = |needs| needs != Needs::NOTHING && needs != Needs::UNKNOWN;
        !self.is_placed(known, globals) || is_testable(self.index) || is_testable(self.guards)
    }

    pub fn write(&self, rewriter: &mut Rewriter<'_>, known: Known, globals: &Globals<'_>) {
        let (builder, old, (lane, place)) = (rewriter.builder, rewriter.old, self.place);
        rewriter.stand_for(place);
        let mut wide = old[place];
        wide.map_operands(|operand| rewriter.term(operand).value);
        let (mut index, mut offset) =
            (rewriter.term(old[place].operand(0)), wide.access().map_or(0, |it| it.offset));
        match self.members[0] {
            (0, first) if first <= place => {
                (index, offset) =
                    (rewriter.term(old[first].operand(0)), old[first].access().map_or(0, |it| it.offset));
            }
            _ if usize::from(offset) >= lane => offset -= lane as u16,
            _ => (index, offset) = (plus(index, i128::from(offset) - lane as i128), 0),
        }
        wide.set_operand(0, index.value);
        wide.access_mut().into_iter().for_each(|access| access.offset = offset);

        let mut tests: Few<Term<'_>> = Few::new();
        if !self.is_placed(known, globals) {
            tests.push(builder.define(Opcode::IsAligned(self.array), Type::BOOL, &[]));
        }
        if !known.holds(self.index) {
            let mask = self.lanes as i128 - 1;
            tests.push((index & mask).eq(-i128::from(offset) & mask));
        }
        if !known.holds(self.guards) {
            wide.set_guard(None);
            tests.extend(self.deciding_guards(rewriter).map(|guard| before(rewriter, place, guard)));
        }
        let element = globals.arrays[self.array].element.into();
        let loaded = match tests.into_iter().reduce(|all, holds| all & holds) {
            None => self.access(rewriter, wide, element),
            Some(is_wide) => self.branch(rewriter, is_wide, wide, element),
        };
        for &(lane, load) in self.members.iter().filter(|_| wide.has(Effects::READS)) {
            rewriter.stand_for(load);
            rewriter.replace(load, lane_of(loaded, lane, element, wide.ty));
        }
    }

    /// Guards that hold just if all do. Of an aligned run that is checked against one length, the last does.
    fn deciding_guards<'r>(&'r self, rewriter: &Rewriter<'r>) -> impl Iterator<Item = Value> + use<'r> {
        let old = rewriter.old;
        let length = move |inst: &Inst| {
            let [index, length] = old[inst.guard()?].operands_of(Op::Lt)?;
            let offset = inst.access()?.offset.into();
            (Sum::of(old, index).past(&Sum::of(old, inst.operand(0))) == Some(offset)).then_some(length)
        };
        let (insts, last) = (self.members.iter().map(move |it| &old[it.1]), self.members.len() - 1);
        let shared = length(&old[self.members[last].1]);
        let deciding = insts
            .enumerate()
            .filter(move |&(at, inst)| at == last || shared.is_none() || length(inst) != shared);
        deciding.filter_map(|(_, inst)| inst.guard())
    }

    /// The type of the whole run, if each lane is a `ty`.
    fn whole_type(&self, ty: Type, element: Type) -> Type {
        match self.lanes {
            lanes @ ..=MOST_LANES => ty.vector(lanes),
            lanes => Type::U64.vector(lanes * element.width() as usize / 64),
        }
    }

    /// Writes `wide` with the type and the value of the whole run, and gives what it loads.
    fn access<'a>(&self, rewriter: &Rewriter<'a>, mut wide: Inst, element: Type) -> Term<'a> {
        (wide.ty, wide.name) = (self.whole_type(wide.ty, element), None);
        if wide.has(Effects::WRITES) {
            let stored: Few<_> =
                self.members.iter().map(|it| rewriter.term(rewriter.old[it.1].operand(1))).collect();
            wide.set_operand(1, whole_of(&stored, element).value);
        }
        rewriter.builder.add(wide)
    }

    /// The same where `is_wide` holds, and otherwise the single accesses.
    fn branch<'a>(&self, rewriter: &Rewriter<'a>, is_wide: Term<'a>, wide: Inst, element: Type) -> Term<'a> {
        let (builder, ty) = (rewriter.builder, self.whole_type(wide.ty, element));
        let join = wide.has(Effects::READS).then(|| builder.declare(builder.constant(ty, 0)));
        builder.emit(Opcode::If, &[is_wide.value]);
        let loaded = self.access(rewriter, wide, element);
        join.into_iter().for_each(|join| builder.feed(join, loaded));
        builder.emit(Opcode::Else, &[]);
        let single = |&(_, member): &(usize, Value)| {
            let mut single = rewriter.old[member];
            rewriter.stand_for(member);
            single.map_operands(|operand| before(rewriter, self.place.1, operand).value);
            builder.add(single)
        };
        let singles: Few<Term<'a>> = self.members.iter().map(single).collect();
        join.into_iter().for_each(|join| builder.feed(join, whole_of(&singles, element)));
        builder.emit(Opcode::End, &[]);
        join.map_or(is_wide, |join| builder.phi(join, ty))
    }
}

fn plus(index: Term<'_>, addend: i128) -> Term<'_> {
    index.as_constant().map_or_else(|| index + addend, |bits| index.like(i128::from(bits) + addend))
}

/// One element of what a wide load gave, as a `ty`.
fn lane_of(loaded: Term<'_>, lane: usize, element: Type, ty: Type) -> Term<'_> {
    if loaded.ty.lane() == ty {
        return loaded.lane(lane);
    }
    let width = element.width() as usize;
    let (word, low) = (split(loaded.lane(lane * width / 64))[lane * width / 32 % 2], lane * width % 32);
    let down = |word, by: usize| if by == 0 { word } else { std::ops::Shr::shr(word, by as i128) };
    match ty {
        Type::F16 => word.bitcast(ty.vector(2)).lane(lane % 2),
        _ if low + width == 32 => down(word.bitcast(ty), low),
        Type::U32 => down(word, low) & i128::from(element.mask()),
        _ => down(word.bitcast(ty) << (32 - low - width) as i128, 32 - width),
    }
}

/// What one access moves for these lanes.
fn whole_of<'a>(lanes: &[Term<'a>], element: Type) -> Term<'a> {
    if lanes.len() <= MOST_LANES {
        return vector_of(lanes);
    }
    let width = element.width() as usize;
    let word = |at: usize| {
        let parts = &lanes[at * 32 / width..][..32 / width];
        if element == Type::F16 {
            return vector_of(parts).bitcast(Type::U32);
        }
        let part = |at: usize| parts[at].bits() & i128::from(element.mask());
        (1..parts.len()).fold(part(0), |word, at| word | part(at) << (at * width) as i128)
    };
    lanes[0].builder.compose(lanes.len() * width / 64, |at| join([word(2 * at), word(2 * at + 1)]))
}

/// The vector of these lanes. It may be one that was taken apart.
pub(super) fn vector_of<'a>(lanes: &[Term<'a>]) -> Term<'a> {
    let source = |at: usize| lanes[at].as_lane().filter(|&(_, lane)| lane == at).map(|it| it.0);
    let is_whole = |vector: &Term<'_>| {
        vector.ty.lanes() == lanes.len()
            && (1..lanes.len()).all(|at| source(at).is_some_and(|it| it.value == vector.value))
    };
    source(0).filter(is_whole).unwrap_or_else(|| lanes[0].builder.compose(lanes.len(), |at| lanes[at]))
}
