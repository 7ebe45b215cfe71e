//! The instruction set: which opcodes exist, and what each computes in one lane.

mod approx;
mod convert;
mod float;
mod integer;
mod mode;
mod rounding;
mod table;
mod types;

pub(crate) use mode::Mode;
pub(crate) use types::{Class, Type, low_bits};

use crate::error::{Result, fail};

/// One lane's source operands, in order. For an atomic, `a` is the value in memory.
#[derive(Clone, Copy)]
pub(crate) struct Args {
    pub a: u64,
    pub b: u64,
    pub c: u64,
    pub d: u64,
}

/// One lane's result. It is cut to the width of the register that receives it.
pub(crate) type Eval = fn(&Mode, &Args) -> u64;

#[derive(Clone, Copy)]
pub(crate) enum Op {
    Compute(Eval),
    /// Two results from the same sources.
    Pair(Eval, Eval),
    /// `mov` from a vector.
    Pack,
    /// `mov` to a vector.
    Unpack,
    ActiveMask,
    Load,
    Store,
    /// Gives the value to leave in memory.
    Atomic(Eval),
    Collective(Collective),
    Barrier,
    Branch,
    Exit,
    Trap,
    /// Orders memory, which is always in order here.
    Fence,
}

/// An operation for which the lanes of a member mask, its last source, wait for each other.
#[derive(Clone, Copy)]
pub(crate) enum Collective {
    Meet,
    /// Gives the lane to read, or `None` when out of range, from the own lane, operand `b`, the segment mask
    /// and the bounding lane.
    Shuffle(fn(u32, u32, u32, u32) -> Option<u32>),
    /// Gives the result from the ballot and the mask of the lanes that voted.
    Vote(fn(u32, u32) -> u32),
    Reduce(Eval),
}

/// A decoded opcode.
#[derive(Clone, Copy)]
pub(crate) struct Form {
    pub op: Op,
    pub mode: Mode,
    /// Its row in the table.
    pub row: u16,
}

/// A family of opcodes.
struct Row {
    /// The name, then groups of modifiers. An opcode has one of each group, or at most one if it ends in `?`.
    pattern: &'static str,
    /// The choices for each type that the opcode names.
    types: &'static [&'static str],
    /// A letter for each result, `=`, and a letter for each source:
    ///
    /// | Letter | Operand |
    /// |---|---|
    /// | `t`, `s` | of the first type, of the last type |
    /// | `T`, `S` | the same, but the register may be wider; an `S` made an integer may be a special register |
    /// | `w` | twice as wide as `t` |
    /// | `u`, `p` | a `.u32`, a predicate |
    /// | `n` | a predicate that may be negated |
    /// | `q` | an optional predicate after a `\|` |
    /// | `c` | the carry flag, which is not written in the text |
    /// | `m` | as `t`, or a special register, or a variable's address |
    /// | `v` | as `T`, or a vector of them when the opcode says so |
    /// | `a`, `l` | an address, a label |
    /// | `k`, `i` | a barrier's number, an 8-bit immediate |
    signature: &'static str,
    op: Op,
}

impl Row {
    fn matches(&self, name: &str, modifiers: &[&str], types: &[&str]) -> bool {
        let offers = |choices: &str, word: &str| choices.trim_end_matches('?').split('|').any(|c| c == word);
        let mut groups = self.pattern.split_whitespace();
        if !groups.next().is_some_and(|names| offers(names, name))
            || types.len() != self.types.len()
            || !self.types.iter().zip(types).all(|(choices, ty)| offers(choices, ty))
        {
            return false;
        }
        let mut unused: Vec<&str> = groups.collect();
        modifiers.iter().all(|modifier| {
            unused
                .iter()
                .position(|group| offers(group, modifier))
                .map(|found| unused.remove(found))
                .is_some()
        }) && unused.iter().all(|group| group.ends_with('?'))
    }
}

impl Form {
    pub fn decode(opcode: &str) -> Result<Form> {
        let mut words = opcode.split('.');
        let name = words.next().unwrap_or_default();
        let (types, modifiers): (Vec<&str>, Vec<&str>) = words.partition(|word| Type::named(word).is_some());
        let Some(row) = table::ROWS.iter().position(|row| row.matches(name, &modifiers, &types)) else {
            fail!(UnknownInstruction, "`{opcode}` is not a supported instruction");
        };
        let mode = Mode::new(&modifiers, &types);
        if let Some(reason) = mode.objection(name, &modifiers) {
            fail!(UnknownInstruction, "`{opcode}` is not an instruction: {reason}");
        }
        Ok(Form { op: table::ROWS[row].op, mode, row: row as u16 })
    }

    /// Whether it works on floats and leaves their rounding to the assembler.
    pub fn is_fusible(&self) -> bool {
        self.mode.ty.is_float() && self.mode.rounding.is_none() && !self.mode.saturate
    }

    /// This sum as a fused multiply-add, with either term negated.
    pub fn fused(self, negate_product: bool, negate_addend: bool) -> Form {
        let eval: Eval = match (negate_product, negate_addend) {
            (true, _) => |m, x| float::fma(m, &Args { a: x.a ^ rounding::sign_bit(m.ty), ..*x }),
            (_, true) => |m, x| float::fma(m, &Args { c: x.c ^ rounding::sign_bit(m.ty), ..*x }),
            _ => float::fma,
        };
        Form { op: Op::Compute(eval), ..self }
    }

    /// The letters of the results and of the sources; see [`Row::signature`].
    pub fn signature(&self) -> (&'static str, &'static str) {
        let signature = table::ROWS[usize::from(self.row)].signature;
        signature.split_once('=').unwrap_or(("", signature))
    }
}
