//! Which integers are multiples of 2, 4, 8 and 16: surely, or if some values that are fixed for a launch are.

use std::array::from_fn;

use twinlane_ir::internal::{ArrayId, IndexVec, Op, table};

use crate::module::{Function, Inst, Opcode, Value};
use crate::passes::sum::Terms;

/// After so many sweeps, nothing is taken to be known of any join. One that is halved loses a level in each.
const MOST_SWEEPS: usize = LEVELS + 2;
/// How many powers of two are told apart.
const LEVELS: usize = 4;
/// How many operations deep a value that is fixed for a launch may be.
const DEPTH: u32 = 3;

/// What must hold for a value to be a multiple: for each [`Fixed`], a bit for each power of two.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Needs(u64);

impl Needs {
    pub const NOTHING: Self = Self(0);
    /// No test ahead of the code shows it.
    pub const UNKNOWN: Self = Self(u64::MAX);
    /// Few enough that needing them all is not `UNKNOWN`.
    const MOST_FIXED: usize = 63 / LEVELS;

    pub fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// The one that asks for less. Of `row * width`, the second is the likelier to be even.
    fn or(self, other: Self) -> Self {
        if self.0.count_ones() < other.0.count_ones() { self } else { other }
    }

    pub fn of(holds: bool) -> Self {
        if holds { Self::NOTHING } else { Self::UNKNOWN }
    }
}

/// What is the same for all of a launch, and can be worked out anywhere.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fixed {
    Value(Value),
    Length(ArrayId),
}

/// For being a multiple of each power of two, from two on.
type Multiple = [Needs; LEVELS];

const UNKNOWN: Multiple = [Needs::UNKNOWN; LEVELS];

fn both(a: Multiple, b: Multiple) -> Multiple {
    from_fn(|level| a[level].and(b[level]))
}

fn product(a: Multiple, b: Multiple) -> Multiple {
    from_fn(|level| (0..level).fold(a[level].or(b[level]), |best, at| a[at].and(b[level - 1 - at]).or(best)))
}

/// Of a value times `2^zeros`.
fn scaled(a: Multiple, zeros: u32) -> Multiple {
    from_fn(|level| level.checked_sub(zeros as usize).map_or(Needs::NOTHING, |rest| a[rest]))
}

fn level_of(lanes: usize) -> usize {
    lanes.ilog2() as usize - 1
}

fn is_fixed(function: &Function, inst: &Inst, depth: u32) -> bool {
    let is_sound = |op| match op {
        Op::Div | Op::Rem => {
            !inst.ty.is_signed() && function.constant(inst.operand(1)).is_some_and(|it| it > 0)
        }
        _ => inst.can_move(),
    };
    match inst.opcode() {
        Opcode::Constant(_) | Opcode::Argument(_) => true,
        Opcode::Apply(op, _) if depth > 0 && is_sound(op) => {
            inst.operands().iter().all(|&it| is_fixed(function, &function[it], depth - 1))
        }
        _ => false,
    }
}

pub(super) struct Alignment {
    values: IndexVec<Value, Multiple>,
    fixed: Vec<Fixed>,
}

impl Alignment {
    pub fn of(function: &Function) -> Self {
        let mut alignment = Self { values: function.table(UNKNOWN), fixed: Vec::new() };
        let mut joins = table([Needs::NOTHING; LEVELS], function.joins.len());
        // Only what leads to an index or a guard is worth a place among the fixed values, or another sweep.
        let (mut matters, mut read) = (function.table(false), table(false, function.joins.len()));
        for (value, inst) in function.iter().rev() {
            if inst.access().is_some() {
                [inst.operand(0)].into_iter().chain(inst.guard()).for_each(|it| matters[it] = true);
            } else if !inst.ty.is_float() && (matters[value] || matches!(inst.opcode(), Opcode::Feed(_))) {
                inst.for_each_operand(|operand| matters[operand] = true);
                matters[value] = true;
            }
        }
        let counted = |(value, inst): &(Value, &Inst)| {
            matters[*value] && inst.ty.is_integer() && inst.ty.width() == 32 && !inst.ty.is_vector()
        };
        for sweep in 1.. {
            let mut is_settled = true;
            read.raw.fill(false);
            for (value, inst) in function.iter().filter(counted) {
                match inst.opcode() {
                    Opcode::Feed(join) => {
                        let fed = both(joins[join], alignment.values[inst.operand(0)]);
                        is_settled &= std::mem::replace(&mut joins[join], fed) == fed || !read[join];
                    }
                    Opcode::Phi(join) => (alignment.values[value], read[join]) = (joins[join], true),
                    _ => alignment.values[value] = alignment.instruction(function, value, inst),
                }
            }
            if is_settled {
                break;
            } else if sweep == MOST_SWEEPS {
                joins.raw.fill(UNKNOWN);
            }
        }
        alignment
    }

    fn instruction(&mut self, function: &Function, value: Value, inst: &Inst) -> Multiple {
        let [a, b, c] = inst.applied_to().map(|operand| self.values[operand]);
        let constant = || function.constant(inst.operand(1));
        match inst.opcode() {
            Opcode::Constant(bits) => scaled(UNKNOWN, { bits.0 }.trailing_zeros()),
            Opcode::Argument(_) => self.multiple_of(Fixed::Value(value)),
            Opcode::For { .. } => both(a, c),
            Opcode::Apply(op, _) => match op {
                Op::Add | Op::Sub | Op::Or | Op::Xor | Op::Min | Op::Max | Op::Rem => both(a, b),
                Op::Select => both(b, c),
                Op::And => from_fn(|level| a[level].or(b[level])),
                Op::Mul => constant().map_or_else(|| product(a, b), |by| scaled(a, by.trailing_zeros())),
                Op::Shl => scaled(a, constant().map_or(0, |by| by as u32 % 32)),
                Op::Convert(_) | Op::Bitcast(_) | Op::Neg => a,
                Op::Div | Op::Shr if is_fixed(function, inst, DEPTH) => self.multiple_of(Fixed::Value(value)),
                Op::Div | Op::Shr => {
                    let exact = |by: u64| by.is_power_of_two().then_some(by.trailing_zeros().into());
                    let lost = if op == Op::Shr { constant() } else { constant().and_then(exact) };
                    from_fn(|level| {
                        lost.and_then(|it| a.get(level + it as usize)).map_or(Needs::UNKNOWN, |it| *it)
                    })
                }
                _ => UNKNOWN,
            },
            _ => UNKNOWN,
        }
    }

    fn multiple_of(&mut self, fixed: Fixed) -> Multiple {
        if !self.fixed.contains(&fixed) && self.fixed.len() < Needs::MOST_FIXED {
            self.fixed.push(fixed);
        }
        let position = self.fixed.iter().position(|&it| it == fixed);
        position.map_or(UNKNOWN, |at| from_fn(|level| Needs(1 << (LEVELS * at + level))))
    }

    /// What makes a value a multiple of `lanes`, which is a power of two from 2 to 16.
    pub fn of_value(&self, value: Value, lanes: usize) -> Needs {
        self.values[value][level_of(lanes)]
    }

    /// The same for a sum.
    pub fn of_terms(&self, terms: &Terms, lanes: usize) -> Needs {
        let each = terms.iter().map(|&(value, factor)| scaled(self.values[value], factor.trailing_zeros()));
        each.fold(Needs::NOTHING, |all, term| all.and(term[level_of(lanes)]))
    }

    /// The same for a buffer's length.
    pub fn of_length(&mut self, array: ArrayId, lanes: usize) -> Needs {
        self.multiple_of(Fixed::Length(array))[level_of(lanes)]
    }

    /// Each value that must be a multiple, and of what.
    pub fn tests(&self, needs: Needs) -> impl Iterator<Item = (Fixed, u32)> {
        let levels = self.fixed.iter().enumerate().map(move |(at, &it)| (it, needs.0 >> (LEVELS * at) & 15));
        levels.filter(|&(_, bits)| bits != 0).map(|(fixed, bits)| (fixed, 2 << bits.ilog2()))
    }
}
