//! A function's values and those that a test adds: where each can be worked out, and by whom.

use twinlane_ir::internal::{Builtin, Effects, IndexVec, Op, Space, Type, table};

use super::polynomial::Polynomial;
use crate::build::{Rewriter, Term};
use crate::formula::Formula;
use crate::module::{Bits, Function, Globals, Inst, JoinId, Opcode, Value, Verb};
use crate::passes::host_values;
use crate::passes::simplify::Interval;

/// A value with more operations than this, written out, is not worked out again.
const LARGEST: u8 = 32;

/// Who has one and the same value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Extent {
    /// The whole launch, and the host has a formula for it.
    Host,
    Launch,
    Workgroup,
    Invocation,
}

#[derive(Clone, Copy)]
pub(super) struct Traits {
    pub extent: Extent,
    /// The first place at which it could stand.
    pub earliest: Value,
    /// Its operations, written out.
    pub size: u8,
    /// How many of its lowest bits are surely zero.
    pub zeros: u8,
    /// Whether it depends on memory or a variable, so that its range says little of its real values.
    pub is_data: bool,
    /// Whether it is made of constants, `lid`, and counters between such, so that unrolling shows its range.
    pub is_counted: bool,
    pub range: Interval,
}

pub(super) struct Values<'a> {
    pub function: &'a Function,
    pub globals: &'a Globals<'a>,
    /// They are numbered on from the function's own. The first are `wid` and then `lid`, on each axis.
    added: Vec<Inst>,
    pub traits: IndexVec<Value, Traits>,
    /// How many of the lowest bits are zero in all that a variable is fed.
    zeros: IndexVec<JoinId, u8>,
}

impl<'a> Values<'a> {
    pub fn new(function: &'a Function, globals: &'a Globals<'a>) -> Self {
        let traits = IndexVec::with_capacity(function.insts().len() + 32);
        let zeros = table(0, function.joins.len());
        let mut values = Self { function, globals, added: Vec::new(), traits, zeros };
        function.insts().iter().for_each(|inst| values.describe(inst));
        // The counter of a `while` may be a multiple too, which only its later steps show.
        if function.any(|opcode| opcode == Opcode::While) {
            values.zeros = values.zeros_of_variables();
            values.traits.clear();
            function.insts().iter().for_each(|inst| values.describe(inst));
        }
        for builtin in [Builtin::WorkgroupId, Builtin::LocalId].into_iter().flat_map(|it| [0, 1, 2].map(it)) {
            values.builtin(builtin);
        }
        values
    }

    fn zeros_of_variables(&self) -> IndexVec<JoinId, u8> {
        let (function, mut zeros) = (self.function, table(32, self.function.joins.len()));
        for inst in function.insts() {
            let Opcode::Feed(join) = inst.opcode() else { continue };
            let deciding = match function[inst.operand(0)].operands_of(Op::Add) {
                Some([old, step]) if function[old].opcode() == Opcode::Phi(join) => step,
                _ => inst.operand(0),
            };
            zeros[join] = self.traits[deciding].zeros.min(zeros[join]);
        }
        zeros
    }

    fn describe(&mut self, inst: &Inst) {
        let operand = |at: usize| &self.traits[inst.operand(at)];
        let operands = || inst.operands().iter().map(|&it| &self.traits[it]);
        let size = operands().fold(1, |size: u8, it| size.saturating_add(it.size));
        let is_word = |ty| matches!(ty, Type::U32 | Type::I32);
        let (mut range, mut zeros, mut can_move) = (Interval::whole(inst.ty), 0, inst.can_move());
        match inst.opcode() {
            Opcode::Constant(constant) if is_word(inst.ty) => {
                let bits = constant.0;
                (range, zeros) = (Interval::exactly(inst.ty.to_i128(bits)), bits.trailing_zeros() as u8)
            }
            Opcode::Builtin(builtin) => range = Interval::of_builtin(builtin, self.globals),
            Opcode::Phi(join) if is_word(inst.ty) => zeros = self.zeros[join],
            Opcode::For { .. } if is_word(inst.ty) => {
                let (start, step) = (self.traits[self.bounds(inst)[0]], operand(2));
                let low = start.range.low;
                range = Interval::new(low, low.max(operand(1).range.high - 1));
                zeros = start.zeros.min(step.zeros);
            }
            Opcode::Apply(op, ty) if is_word(ty) && is_word(inst.ty) => {
                range = Interval::of_operation(op, ty, |at| operand(at).range);
                can_move |= matches!(op, Op::Div | Op::Rem) && operand(1).range.low > 0;
                zeros = match op {
                    Op::Add | Op::Sub | Op::Or | Op::Min | Op::Max => operand(0).zeros.min(operand(1).zeros),
                    Op::Mul => operand(0).zeros + operand(1).zeros,
                    Op::Shl => operand(0).zeros + operand(1).range.single().map_or(0, |by| by as u8 % 32),
                    Op::And => operand(0).zeros.max(operand(1).zeros),
                    _ => 0,
                };
            }
            _ => {}
        }
        let own = match inst.opcode() {
            _ if size <= LARGEST && host_values::can_compute(inst, |it| self.constant(it), self.globals) => {
                Extent::Host
            }
            Opcode::Builtin(Builtin::WorkgroupId(_)) | Opcode::For { .. } => Extent::Workgroup,
            Opcode::Builtin(Builtin::NumWorkgroups(_)) => Extent::Launch,
            Opcode::Builtin(_) => Extent::Invocation,
            Opcode::Access(Verb::UniformLoad, _) => Extent::Workgroup,
            Opcode::Access(Verb::Load, access) if self.globals.space(access.array) == Space::ReadBuffer => {
                Extent::Workgroup
            }
            Opcode::Constant(_) | Opcode::Argument(_) | Opcode::Apply(..) if !inst.has(!Effects::FAULTS) => {
                Extent::Launch
            }
            _ => Extent::Invocation,
        };
        let earliest = operands().map(|it| it.earliest).max().unwrap_or_default();
        let traits = Traits {
            extent: operands().map(|it| it.extent).fold(own, Extent::max),
            earliest: if can_move { earliest } else { self.traits.next_idx() + 1 },
            size: if can_move || own == Extent::Host { size } else { 1 },
            zeros: zeros.min(32),
            is_data: inst.has(Effects::READS | Effects::READS_JOIN) || operands().any(|it| it.is_data),
            is_counted: matches!(
                inst.opcode(),
                Opcode::Constant(_)
                    | Opcode::Builtin(Builtin::LocalId(_))
                    | Opcode::Apply(..)
                    | Opcode::For { .. }
            ) && operands().all(|it| it.is_counted),
            range,
        };
        self.traits.push(traits);
    }

    pub fn inst(&self, value: Value) -> &Inst {
        self.function.insts().get(value).unwrap_or_else(|| &self.added[(value - self.function.end()).index()])
    }

    /// A `for`'s start, end and step, where it has a round. It starts at its end if its step is not positive.
    pub fn bounds(&self, counter: &Inst) -> [Value; 3] {
        let [start, end, step] = counter.applied_to();
        match self.function[start].as_apply() {
            Some((Op::Select, _, [_, start, otherwise])) if otherwise == end => [start, end, step],
            _ => [start, end, step],
        }
    }

    /// The same, for its counter.
    pub fn bounds_of(&self, counter: Value) -> [Value; 3] {
        self.bounds(&self.function[counter])
    }

    pub fn constant(&self, value: Value) -> Option<u64> {
        self.inst(value).constant()
    }

    pub fn is_host(&self, value: Value) -> bool {
        self.traits[value].extent == Extent::Host
    }

    /// Whether it is one of the function's own, or a built-in value.
    pub fn is_given(&self, value: Value) -> bool {
        value < self.function.end() + 6
    }

    pub fn wid(&self, axis: u8) -> Value {
        self.function.end() + usize::from(axis)
    }

    pub fn lid(&self, axis: u8) -> Value {
        self.wid(axis + 3)
    }

    /// Its axis, if it is `wid`.
    pub fn axis_of(&self, value: Value) -> Option<u8> {
        (0..3).find(|&axis| self.wid(axis) == value)
    }

    /// The one value that stands for all those with the same bits.
    pub fn plain(&self, mut value: Value) -> Value {
        loop {
            match self.inst(value).opcode() {
                Opcode::Builtin(Builtin::WorkgroupId(axis)) => return self.wid(axis),
                Opcode::Builtin(Builtin::LocalId(axis)) => return self.lid(axis),
                Opcode::Apply(Op::Convert(to) | Op::Bitcast(to), Type::U32 | Type::I32)
                    if matches!(to, Type::U32 | Type::I32) =>
                {
                    value = self.inst(value).operand(0)
                }
                _ => return value,
            }
        }
    }

    /// Whether it can be had just before `start`.
    pub fn is_ready(&self, value: Value, start: Value) -> bool {
        let Traits { earliest, size, .. } = self.traits[value];
        value < start || (earliest <= start && size <= LARGEST)
    }

    fn add(&mut self, inst: Inst) -> Value {
        let known = self.added.iter().position(|other| other.is_same(&inst));
        self.function.end()
            + known.unwrap_or_else(|| {
                self.describe(&inst);
                self.added.push(inst);
                self.added.len() - 1
            })
    }

    pub fn builtin(&mut self, builtin: Builtin) -> Value {
        self.add(Inst::new(Opcode::Builtin(builtin), Type::U32, &[]))
    }

    pub fn number(&mut self, number: u32) -> Value {
        self.add(Inst::new(Opcode::Constant(Bits(number.into())), Type::U32, &[]))
    }

    /// An operation on two `u32`s. Dividing by zero is dividing by one.
    pub fn apply(&mut self, op: Op, a: Value, mut b: Value) -> Value {
        if matches!(op, Op::Div | Op::Rem) && self.traits[b].range.low < 1 {
            let one = self.number(1);
            b = self.apply(Op::Max, b, one);
        }
        match (op, self.constant(a), self.constant(b)) {
            (_, Some(a), Some(b)) => self.number(op.evaluate(Type::U32, [a, b, 0]) as u32),
            (Op::Add, Some(0), _) | (Op::Mul, Some(1), _) => b,
            _ => self.add(Inst::applying(op, Type::U32, [a, b, Value::default()])),
        }
    }

    /// A polynomial's value, wrapped.
    pub fn evaluate(&mut self, polynomial: &Polynomial) -> Value {
        let zero = self.number(0);
        polynomial.terms().iter().fold(zero, |sum, term| {
            let number = self.number(term.number as u32);
            let product = term.atoms().iter().fold(number, |product, &atom| {
                let is_signed = self.inst(atom).ty != Type::U32;
                let bits = Inst::new(Opcode::Apply(Op::Bitcast(Type::U32), Type::I32), Type::U32, &[atom]);
                let factor = if is_signed { self.add(bits) } else { atom };
                self.apply(Op::Mul, product, factor)
            });
            self.apply(Op::Add, sum, product)
        })
    }

    /// For a value that the host knows.
    pub fn formula(&self, value: Value) -> Formula {
        host_values::formula(self.inst(value), &|operand| self.formula(operand), self.globals)
    }

    /// Visits what [`before`](Self::before) takes from the code ahead of `start`.
    pub fn inputs(&self, value: Value, start: Value, visit: &mut impl FnMut(Value)) {
        match value < start {
            true => visit(value),
            false => self.inst(value).for_each_operand(|operand| self.inputs(operand, start, visit)),
        }
    }

    /// Works out a value that is ready at `start`, which is about to be copied.
    pub fn before<'b>(&self, rewriter: &Rewriter<'b>, start: Value, value: Value) -> Term<'b> {
        if value < start {
            return rewriter.term(value);
        }
        let mut inst = *self.inst(value);
        inst.name = None;
        inst.map_operands(|operand| self.before(rewriter, start, operand).value);
        rewriter.builder.add(inst)
    }
}
