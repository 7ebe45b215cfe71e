//! Writes a value as a polynomial that equals it modulo 2^32. So no sum or product on the way need be exact:
//! where the polynomial lies within a `u32`, it is the value.

use rustc_hash::FxHashMap;
use twinlane_ir::internal::{Builtin, Op, Type, each};

use super::polynomial::Polynomial;
use super::survey::Survey;
use super::values::Values;
use crate::module::{JoinId, Opcode, Value};

/// What lies deeper in an index is an atom.
const DEPTH: u32 = 24;

/// Expansions for a test at `start`. Two kinds of atom are no values of the function: `wid` and `lid` stand for
/// `gid`, and a loop's `End` for how many rounds it has had.
pub(super) struct Expansions<'a> {
    pub survey: &'a Survey,
    pub start: Value,
    known: FxHashMap<Value, Polynomial>,
}

impl<'a> Expansions<'a> {
    pub fn new(survey: &'a Survey, start: Value) -> Self {
        Self { survey, start, known: FxHashMap::default() }
    }

    pub fn of(&mut self, values: &Values<'_>, value: Value) -> Polynomial {
        self.within(values, value, DEPTH)
    }

    fn within(&mut self, values: &Values<'_>, value: Value, depth: u32) -> Polynomial {
        let value = values.plain(value);
        if let Some(bits) = values.constant(value) {
            return Polynomial::number((bits as i32).into());
        }
        // What the host knows costs nothing, however it wraps.
        if values.is_host(value) || value >= values.function.end() {
            return Polynomial::atom(value);
        }
        if let Some(known) = self.known.get(&value) {
            return known.clone();
        }
        let parts = depth.checked_sub(1).and_then(|depth| self.take_apart(values, value, depth));
        self.known.entry(value).insert_entry(parts.unwrap_or_else(|| Polynomial::atom(value))).get().clone()
    }

    fn take_apart(&mut self, values: &Values<'_>, value: Value, depth: u32) -> Option<Polynomial> {
        let (inst, zero) = (values.inst(value), Polynomial::default());
        let [a, b, c] = inst.applied_to();
        let stepping = match inst.opcode() {
            Opcode::For { .. } if values.traits[value].range.low < 0 => {
                Some([value, values.bounds(inst)[0], c])
            }
            Opcode::Phi(join) => self.induction(values, value, join),
            _ => None,
        };
        let (survey, start) = (self.survey, self.start);
        let mut of = |operand| self.within(values, operand, depth);
        if let Some([counter, first, step]) = stepping.filter(|it| it[0] >= start) {
            return of(first).plus_product(of(step).terms(), &Polynomial::atom(survey.partners[counter]));
        }
        let lies_under = |low: Value, high: Value| {
            let range = values.traits[low].range;
            range.low >= 0 && range.high >> values.traits[high].zeros == 0
        };
        match inst.opcode() {
            Opcode::Builtin(Builtin::GlobalId(axis)) => {
                let size = values.globals.workgroup_size()[usize::from(axis)];
                let within = if size == 1 { zero } else { Polynomial::atom(values.lid(axis)) };
                within.plus_times(size.into(), &Polynomial::atom(values.wid(axis)))
            }
            Opcode::Apply(op, Type::U32 | Type::I32) => match op {
                Op::Add => of(a).plus_times(1, &of(b)),
                Op::Or | Op::Xor if lies_under(a, b) || lies_under(b, a) => of(a).plus_times(1, &of(b)),
                Op::Sub => of(a).plus_times(-1, &of(b)),
                Op::Neg => Some(of(a).negated()),
                Op::Mul => zero.plus_product(of(a).terms(), &of(b)),
                Op::Shl => zero.plus_times(1 << (values.constant(b)? % 32), &of(a)),
                _ => None,
            },
            _ => None,
        }
    }

    /// If a variable goes up by one amount in each round of a `for`: the counter, the first value, and that amount.
    fn induction(&self, values: &Values<'_>, phi: Value, join: JoinId) -> Option<[Value; 3]> {
        let (function, Survey { blocks, joins, .. }) = (values.function, self.survey);
        let [first, next] = joins[join].0[..] else { return None };
        let counter = blocks[next].filter(|&it| matches!(function[it].opcode(), Opcode::For { .. }))?;
        let (Op::Add, _, [old, step, _]) = function[function[next].operand(0)].as_apply()? else {
            return None;
        };
        let is_read = |read: Value| (counter..next).contains(&read) && function[read].join() == Some(join);
        let is_steady = blocks[first] == blocks[counter]
            && matches!(function[counter].ty, Type::U32 | Type::I32)
            && values.traits[step].earliest <= counter
            && is_read(phi)
            && is_read(old)
            && each(counter..next).all(|it| function[it].opcode() != Opcode::Continue);
        is_steady.then(|| [counter, function[first].operand(0), step])
    }
}
