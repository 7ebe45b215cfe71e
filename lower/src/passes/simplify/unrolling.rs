//! Simplifies a loop's body once for each round, so that what folds away in a copy is never written.

use twinlane_ir::Unroll;
use twinlane_ir::internal::{Effects, IndexVec, Op, Type};

use super::Simplifier;
use super::calls::Calls;
use super::interval::Interval;
use super::values::Values;
use super::variables::{Arrays, Variables};
use crate::module::{Function, Globals, Inst, Opcode, Value};
use crate::passes::counts;
use crate::passes::sum::Sum;

/// What the walk is to do.
#[derive(Default)]
pub(crate) struct Wishes {
    /// In order. None has a `break` or a `continue`. One whose count turns out to be unknown stays as it is, as
    /// does one whose count the factor does not divide.
    pub loops: Vec<(Value, Unroll)>,
    /// The private arrays to keep in registers.
    pub arrays: Arrays,
    /// About how many more instructions will be walked over than there are.
    pub growth: usize,
}

/// An old block that is open.
enum Open {
    /// A branch of which one arm is left.
    Decided,
    /// It is a block in the new function too. The number is the variables' mark.
    Block(usize),
    Rounds(Rounds),
}

struct Rounds {
    opener: Value,
    /// The round at hand, and how many are written.
    round: u64,
    count: u64,
    /// For a `for`, the first round's counter and the step.
    counter: Option<(Value, i128)>,
    /// The end, if only some starts leave room for the last round.
    uneven_end: Option<Value>,
    /// Whether a block has been opened that ends with the last round.
    is_enclosed: bool,
}

struct Walk<'a, 'w> {
    simplifier: Simplifier<'a, 'w>,
    variables: Variables<'a>,
    old: &'w Function,
    ends: IndexVec<Value, Value>,
    moved: IndexVec<Value, Value>,
    open: Vec<Open>,
    wishes: &'w Wishes,
    room: u64,
}

/// `room` is how many more instructions may be walked over than the function has.
///
/// # Errors
/// The arrays with an index that did not become a constant. The function is then as it was.
pub(crate) fn run(
    function: &mut Function,
    globals: &Globals<'_>,
    wishes: &Wishes,
    room: &mut u64,
) -> Result<(), Arrays> {
    let (expected, mut calls) = (function.insts().len() + wishes.growth / 2 + 256, Calls::new(globals));
    let mut walk = Walk {
        simplifier: Simplifier::new(function.next_body(expected), expected, globals, &mut calls),
        variables: Variables::new(function, globals, wishes.arrays),
        old: function,
        ends: function.partners(),
        moved: function.table(Value::default()),
        open: Vec::new(),
        wishes,
        room: *room,
    };
    let mut position = Value::new(0);
    while position < walk.old.end() {
        position = walk.instruction(position) + 1;
    }
    if walk.variables.refused != 0 {
        return Err(walk.variables.refused);
    }
    let mut body = walk.simplifier.values.out;
    (*room, function.joins) = (walk.room, std::mem::take(&mut body.joins));
    function.set_body(body);
    Ok(())
}

const STRUCTURE: Effects =
    Effects::OPENS.union(Effects::CLOSES).union(Effects::LEAVES_LOOP).union(Effects::JUMPS);

impl Walk<'_, '_> {
    /// Gives the position after which the walk goes on.
    #[inline(always)]
    fn instruction(&mut self, position: Value) -> Value {
        let (old, Simplifier { values, blocks, .. }) = (&self.old[position], &mut self.simplifier);
        if blocks.skips(old) {
            return position;
        }
        values.step = old.step;
        let value = match old.opcode() {
            _ if old.has(STRUCTURE) => return self.control(position),
            Opcode::Phi(join) => self.variables.read(values, join.index()),
            Opcode::Feed(join) => {
                self.variables.feed(join, position, values.sharpened(self.moved[old.operand(0)]));
                return position;
            }
            Opcode::Apply(op, Type::U32) if op.arity() == 2 => {
                regrouped(values, op, [0, 1].map(|at| self.moved[old.operand(at)]))
                    .unwrap_or_else(|| self.simplifier.instruction(old, &self.moved))
            }
            opcode => match opcode.array().filter(|&it| self.variables.elements(it).is_some()) {
                Some(array) => {
                    let mut inst = *old;
                    inst.map_operands(|operand| values.sharpened(self.moved[operand]));
                    if inst.guard().is_some_and(|guard| values.out.constant(guard) == Some(1)) {
                        inst.set_guard(None);
                    }
                    self.variables.access(values, array, &inst)
                }
                None => self.simplifier.instruction(old, &self.moved),
            },
        };
        self.define(position, value);
        position
    }

    #[inline(always)]
    fn define(&mut self, position: Value, value: Value) {
        self.moved[position] = value;
        self.simplifier.name(&self.old[position], value);
    }

    #[inline(never)]
    fn control(&mut self, position: Value) -> Value {
        let mut inst = self.old[position];
        if self.simplifier.blocks.is_reached() {
            inst.map_operands(|operand| self.simplifier.values.sharpened(self.moved[operand]));
        }
        if inst.has(Effects::LOOPS) && self.unroll(position, inst).is_some() {
            return position;
        }
        match (inst.opcode(), self.open.last()) {
            (Opcode::End, Some(Open::Rounds(_))) => return self.next_round(position),
            (Opcode::While, Some(Open::Rounds(rounds))) if rounds.round < rounds.count => {}
            (Opcode::While, Some(&Open::Rounds(Rounds { opener, .. }))) => {
                self.open.pop();
                return self.ends[opener];
            }

            _ => {
                let value = self.add(position, inst);
                if matches!(inst.opcode(), Opcode::For { .. }) {
                    self.define(position, value);
                }
            }
        }
        position
    }

    /// Adds an instruction that opens, closes or leaves a block, for the old one at `position`.
    fn add(&mut self, position: Value, inst: Inst) -> Value {
        let (Simplifier { values, blocks, .. }, variables) = (&mut self.simplifier, &mut self.variables);
        match (inst.opcode(), self.open.last()) {
            (Opcode::If, _) if values.out.constant(inst.operand(0)).is_some() => {
                self.open.push(Open::Decided)
            }
            (Opcode::Else | Opcode::End, Some(&Open::Block(mark))) => {
                variables.settle(values, true);
                variables.forget(mark);
            }
            (Opcode::Else | Opcode::End, _) => {}
            (Opcode::Return, _) => variables.abandon(),
            _ => {
                variables.settle(values, inst.has(Effects::JUMPS));
                self.open.extend(inst.has(Effects::OPENS).then(|| Open::Block(variables.mark())));
                if inst.has(Effects::LOOPS) && !has_one_round(&values.out, &inst) {
                    variables.forget_written(&self.old.insts()[position..self.ends[position]].raw);
                }
            }
        }
        self.open.pop_if(|_| inst.nesting() < 0);
        blocks.add(values, inst)
    }

    /// Starts the first round of a loop, if that is wished and can be done.
    fn unroll(&mut self, opener: Value, inst: Inst) -> Option<()> {
        let (loops, end, values) = (&self.wishes.loops, self.ends[opener], &mut self.simplifier.values);
        let wish = loops[loops.binary_search_by_key(&opener, |it| it.0).ok()?].1;
        let mut rounds =
            Rounds { opener, round: 0, count: 0, counter: None, uneven_end: None, is_enclosed: false };
        let mut enclosing = None;
        if inst.opcode() == Opcode::Loop {
            let held = |join| values.out.constant(self.variables.held(join)?);
            rounds.count = counts::of_while(self.old, [opener, end], held)?;
        } else {
            let (ty, [start, last, _]) = (inst.ty, inst.applied_to());
            let [Interval { low, high }, ends, steps] = inst.applied_to().map(|it| values.facts.interval(it));
            let step = steps.single()?;
            let (least, most) =
                (counts::between([high, ends.low, step])?, counts::between([low, ends.high, step])?);
            (rounds.count, rounds.counter) = (most, Some((start, step)));
            if let Unroll::By(factor) = wish {
                // The last copy's counter is under the end, so only the step after it could overflow.
                let (stride, past) = (step * i128::from(factor), low + i128::from(most) * step);
                let is_even = low == high && least == most && most > 0 && most % u64::from(factor) == 0;
                (is_even && past.max(stride) <= ty.limits().1).then_some(())?;
                let [last, stride] = [past - stride + 1, stride].map(|it| values.constant(ty, ty.wrap(it)));
                (rounds.count, enclosing) =
                    (factor.into(), Some(Inst::new(inst.opcode(), ty, &[start, last, stride])));
            } else if least == most {
            } else if least > 0 && least + 1 == most && high + i128::from(least) * step <= ty.limits().1 {
                rounds.uneven_end = Some(last);
            } else {
                rounds.count = counts::of_span(&values.out, &inst)?;
                let runs = values.rare_operation(Op::Lt, ty, [start, last, Value::default()]);
                enclosing = Some(Inst::new(Opcode::If, Type::BOOL, &[runs]));
            }
        }
        let growth = rounds.count.checked_sub(1)?.saturating_mul((end - opener).index() as u64);
        self.room = self.room.checked_sub(growth)?;
        if let Some(enclosing) = enclosing {
            // What is left of the loop must not be taken to ask again.
            self.simplifier.values.step = self.old[end].step;
            let counter = self.add(opener, enclosing);

            rounds.is_enclosed = true;
            rounds.counter.iter_mut().filter(|_| wish != Unroll::Whole).for_each(|it| it.0 = counter);
        }
        rounds.counter.into_iter().for_each(|(first, _)| self.define(opener, first));
        self.open.push(Open::Rounds(rounds));
        Some(())
    }

    fn next_round(&mut self, end: Value) -> Value {
        let Some(Open::Rounds(rounds)) = self.open.last_mut() else { unreachable!("a round ends") };
        let Simplifier { values, blocks, .. } = &mut self.simplifier;
        rounds.round += 1;
        // A `while` ends at its test.
        if !blocks.is_reached() || (rounds.round == rounds.count && rounds.counter.is_some()) {
            let is_enclosed = rounds.is_enclosed;
            self.open.pop();
            if is_enclosed {
                self.add(end, self.old[end]);
            }
            return end;
        }
        let (opener, is_last) = (rounds.opener, rounds.round + 1 == rounds.count);
        if let Some((first, step)) = rounds.counter {
            let ty = self.old[opener].ty;
            let distance = values.constant(ty, ty.wrap(step * i128::from(rounds.round)));
            self.moved[opener] = values.rare_operation(Op::Add, ty, [first, distance, Value::default()]);
            if let Some(end) = rounds.uneven_end.filter(|_| is_last) {
                let runs = values.rare_operation(Op::Lt, ty, [self.moved[opener], end, Value::default()]);
                rounds.is_enclosed = true;
                self.add(opener, Inst::new(Opcode::If, Type::BOOL, &[runs]));
                // The new block is around the round.
                let innermost = self.open.len() - 1;
                self.open.swap(innermost - 1, innermost);
            }
        }
        opener
    }
}

/// Whether a loop is only a block that a jump can leave.
fn has_one_round(function: &Function, opener: &Inst) -> bool {
    counts::bounds(opener, |it| function.constant(it)).and_then(counts::between) == Some(1)
}

/// Brings a round's constant to the outside of an operation on `u32`s, so that the rounds share the rest, and
/// their indices are seen to be neighbours: `(4 * i + 1) % 32` is `4 * i % 32 + 1`.
#[inline(always)]
fn regrouped(values: &mut Values, op: Op, [a, b]: [Value; 2]) -> Option<Value> {
    let by = values.out.constant(b).filter(|_| values.out.constant(a).is_none())? as u32;
    let is_bitwise =
        matches!(op, Op::Shr | Op::And) || (matches!(op, Op::Div | Op::Rem) && by.is_power_of_two());
    let zeros = |values: &Values, value| Sum::of(&values.out, value).low_zeros();
    if op == Op::Or {
        return (by.checked_ilog2()? < zeros(values, a)).then(|| plus(values, a, by));
    }
    let [base, addend] = values.out[a].operands_of(Op::Add).filter(|_| is_bitwise || op == Op::Add)?;
    let addend = values.out.constant(addend)? as u32;
    if op == Op::Add {
        return Some(plus(values, base, addend.wrapping_add(by)));
    }
    // These bits of the addend meet none of the base's, so nothing carries.
    let low = Some(addend & !u32::MAX.unbounded_shl(zeros(values, base))).filter(|&low| low != 0)?;
    let rest = plus(values, base, addend - low);
    let rest = values.rare_operation(op, Type::U32, [rest, b, Value::default()]);
    Some(plus(values, rest, op.evaluate(Type::U32, [low.into(), by.into(), 0]) as u32))
}

fn plus(values: &mut Values, value: Value, addend: u32) -> Value {
    let addend = values.constant(Type::U32, addend.into());
    values.rare_operation(Op::Add, Type::U32, [value, addend, Value::default()])
}
