//! Which `u32`s are multiples of two and of four: surely, or if some of the kernel's arguments are.

use twinlane_ir::internal::{IndexVec, Op, Type, table};

use crate::module::{Function, Inst, Opcode, Value};
use crate::plan::ArgumentSource;

/// After so many sweeps, nothing is taken to be known of any join.
const MOST_SWEEPS: usize = 4;

/// What must hold for a value to be a multiple: for each argument, a bit for two and a bit for four.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Needs(u64);

impl Needs {
    pub const NOTHING: Self = Self(0);
    /// No test of arguments shows it.
    pub const UNKNOWN: Self = Self(u64::MAX);
    /// Few enough that needing them all is not `UNKNOWN`.
    const ARGUMENTS: usize = 31;

    pub fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// The one that asks for less.
    fn or(self, other: Self) -> Self {
        if self.0.count_ones() <= other.0.count_ones() { self } else { other }
    }

    fn of(holds: bool) -> Self {
        if holds { Self::NOTHING } else { Self::UNKNOWN }
    }
}

/// For being a multiple of two, and of four.
type Multiple = [Needs; 2];

const UNKNOWN: Multiple = [Needs::UNKNOWN; 2];

fn both(a: Multiple, b: Multiple) -> Multiple {
    [a[0].and(b[0]), a[1].and(b[1])]
}

fn product(a: Multiple, b: Multiple) -> Multiple {
    [a[0].or(b[0]), a[1].or(b[1]).or(a[0].and(b[0]))]
}

fn constant(number: u64) -> Multiple {
    [2, 4].map(|by| Needs::of(number.is_multiple_of(by)))
}

pub(super) struct Alignment {
    values: IndexVec<Value, Multiple>,
    arguments: Vec<ArgumentSource>,
}

impl Alignment {
    pub fn of(function: &Function) -> Self {
        let mut alignment = Self { values: function.table(UNKNOWN), arguments: Vec::new() };
        let mut joins = table([Needs::NOTHING; 2], function.joins.len());
        for sweep in 1.. {
            let before = joins.clone();
            for (value, inst) in function.iter().filter(|(_, inst)| inst.ty == Type::U32) {
                match inst.opcode() {
                    Opcode::Feed(join) => joins[join] = both(joins[join], alignment.values[inst.operand(0)]),
                    Opcode::Phi(join) => alignment.values[value] = joins[join],
                    _ => alignment.values[value] = alignment.instruction(function, inst),
                }
            }
            if joins == before {
                break;
            } else if sweep == MOST_SWEEPS {
                joins.raw.fill(UNKNOWN);
            }
        }
        alignment
    }

    fn instruction(&mut self, function: &Function, inst: &Inst) -> Multiple {
        let [a, b, c] = inst.applied_to().map(|operand| self.values[operand]);
        match inst.opcode() {
            Opcode::Constant(bits) => constant(bits.0),
            Opcode::Argument(source) => self.argument(source),
            Opcode::For { .. } => both(a, c),
            Opcode::Apply(op, Type::U32) => match op {
                Op::Add | Op::Sub | Op::Or | Op::Xor | Op::Min | Op::Max | Op::Rem => both(a, b),
                Op::Select => both(b, c),
                Op::And => [a[0].or(b[0]), a[1].or(b[1])],
                Op::Mul => product(a, b),
                Op::Shl => {
                    function.constant(inst.operand(1)).map_or(a, |by| product(a, constant(1 << by.min(2))))
                }
                _ => UNKNOWN,
            },
            _ => UNKNOWN,
        }
    }

    fn argument(&mut self, source: ArgumentSource) -> Multiple {
        if !self.arguments.contains(&source) && self.arguments.len() < Needs::ARGUMENTS {
            self.arguments.push(source);
        }
        let position = self.arguments.iter().position(|&it| it == source);
        position.map_or(UNKNOWN, |at| [0, 1].map(|level| Needs(1 << (2 * at + level))))
    }

    /// What makes `value + offset` a multiple of `lanes`, which is two or four.
    pub fn needs(&self, value: Value, offset: u16, lanes: usize) -> Needs {
        self.values[value][lanes / 4].and(Needs::of(usize::from(offset).is_multiple_of(lanes)))
    }

    /// Each argument that must be a multiple, and of what.
    pub fn tests(&self, needs: Needs) -> impl Iterator<Item = (ArgumentSource, u32)> {
        let levels = self.arguments.iter().enumerate().map(move |(at, &it)| (it, needs.0 >> (2 * at) & 3));
        levels.filter(|&(_, bits)| bits != 0).map(|(source, bits)| (source, 2 << bits.ilog2()))
    }
}
