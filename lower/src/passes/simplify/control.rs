//! Follows the blocks: what their conditions tell, and which of them are never reached.

use twinlane_ir::internal::{Effects, Few, Op, Type};

use super::interval::Interval;
use super::values::Values;
use crate::module::{Function, Inst, JoinId, Opcode, Value};

#[derive(Default)]
pub(super) struct Blocks {
    open: Few<Block, 6>,
    /// In code that is not reached, how many blocks have opened there.
    skipped: Option<i32>,
    /// Whether a branch has been left out, so that paths which met in a join may no longer.
    has_decided: bool,
}

/// How far back the one `Feed` that reaches a `Phi` is looked for.
const FEEDS_SOUGHT: usize = 64;

enum Block {
    /// An `if` whose condition is known: one arm takes its place. `goes_on` says if that arm's end is reached.
    Decided {
        truth: bool,
        in_else: bool,
        goes_on: bool,
    },
    /// A loop that never runs.
    Dropped,
    Loop(Scope),
    /// `then_goes_on` is set at the `Else`.
    If {
        scope: Scope,
        condition: Value,
        then_goes_on: Option<bool>,
    },
}

/// How much was known when a block began.
#[derive(Clone, Copy)]
struct Scope {
    facts: usize,
    numbered: usize,
}

impl Scope {
    fn of(values: &Values) -> Self {
        Self { facts: values.facts.mark(), numbered: values.numbering.mark() }
    }
}

impl Blocks {
    pub fn is_reached(&self) -> bool {
        self.skipped.is_none()
    }

    /// Gives whether the code before was reached.
    fn set_reached(&mut self, is_reached: bool) -> bool {
        std::mem::replace(&mut self.skipped, (!is_reached).then_some(0)).is_none()
    }

    /// Whether the next instruction is not reached.
    #[inline(always)]
    pub fn skips(&mut self, inst: &Inst) -> bool {
        let Some(depth) = self.skipped.as_mut().filter(|depth| **depth > 0 || !inst.has(Effects::CLOSES))
        else {
            return false;
        };
        *depth += inst.nesting();
        true
    }

    /// What a join holds, if only one path is left to here. A constant argument of a function often does that.
    #[inline]
    pub fn only_fed(&self, function: &Function, join: JoinId) -> Option<Value> {
        let latest = function.insts().iter().rev().take(if self.has_decided { FEEDS_SOUGHT } else { 0 });
        let mut on_one_path = latest.take_while(|inst| !inst.has(Effects::CLOSES | Effects::LOOPS));
        on_one_path.find(|inst| inst.opcode() == Opcode::Feed(join)).map(|feed| feed.operand(0))
    }

    /// Takes an instruction with an effect, but for a plain access.
    #[inline(always)]
    pub fn add(&mut self, values: &mut Values, inst: Inst) -> Value {
        match inst.opcode() {
            Opcode::For { .. } => return self.open_for(values, inst),
            Opcode::If => self.open_if(values, inst),
            Opcode::Else => self.otherwise(values, inst),
            Opcode::End => self.close(values, inst),
            Opcode::Loop => {
                self.emit(values, inst);
                self.open.push(Block::Loop(Scope::of(values)));
            }
            Opcode::While => match values.out.constant(inst.operand(0)) {
                Some(0) => _ = self.emit(values, Inst::new(Opcode::Break, Type::BOOL, &[])),
                Some(_) => {}
                None => {
                    self.emit(values, inst);
                    values.facts.assume(&values.out, inst.operand(0), true);
                }
            },
            _ => return self.emit(values, inst),
        }
        Value::default()
    }

    fn emit(&mut self, values: &mut Values, inst: Inst) -> Value {
        let value = values.push(inst, Interval::whole(inst.ty));
        if inst.has(!(Effects::WRITES_JOIN | Effects::OPENS | Effects::MARKS)) {
            values.straight_since = value;
        }
        if inst.has(Effects::JUMPS) {
            self.set_reached(false);
        }
        value
    }

    /// Ends an arm or a body, and says whether its end was reached.
    fn leave(&mut self, values: &mut Values, scope: Scope, marker: Inst) -> bool {
        values.facts.forget(scope.facts);
        values.numbering.forget(scope.numbered);
        self.emit(values, marker);
        self.set_reached(true)
    }

    fn open_for(&mut self, values: &mut Values, mut inst: Inst) -> Value {
        let (facts, start, end) = (&values.facts, inst.operand(0), inst.operand(1));
        if facts.compare(&values.out, Op::Lt, start, end) == Some(false) {
            self.open.push(Block::Dropped);
            self.set_reached(false);
            return Value::default();
        }
        let range = Interval::new(facts.interval(start).low, facts.interval(end).high - 1);
        if inst.operands().get(3).is_some_and(|&ceiling| range.high <= facts.interval(ceiling).low) {
            inst.pop_operand();
        }
        let counter = values.push(inst, range);
        values.straight_since = counter;
        self.open.push(Block::Loop(Scope::of(values)));
        values.facts.assume_below(counter, end, true);
        values.facts.assume_below(start, counter, false);
        counter
    }

    fn open_if(&mut self, values: &mut Values, inst: Inst) {
        let condition = inst.operand(0);
        if let Some(bits) = values.out.constant(condition) {
            self.set_reached(bits != 0);
            self.has_decided = true;
            self.open.push(Block::Decided { truth: bits != 0, in_else: false, goes_on: true });
        } else {
            self.emit(values, inst);
            self.open.push(Block::If { scope: Scope::of(values), condition, then_goes_on: None });
            values.facts.assume(&values.out, condition, true);
        }
    }

    fn otherwise(&mut self, values: &mut Values, marker: Inst) {
        let block = match self.open.pop() {
            Some(Block::Decided { truth, .. }) => {
                Block::Decided { truth, in_else: true, goes_on: self.set_reached(!truth) }
            }
            Some(Block::If { scope, condition, .. }) => {
                let then_goes_on = Some(self.leave(values, scope, marker));
                values.facts.assume(&values.out, condition, false);
                Block::If { scope, condition, then_goes_on }
            }
            _ => unreachable!("an `Else` is in an `If`"),
        };
        self.open.push(block);
    }

    fn close(&mut self, values: &mut Values, marker: Inst) {
        match self.open.pop() {
            // If the arm that ends here is the one that is taken, nothing changes.
            Some(Block::Decided { truth, in_else, .. }) if truth != in_else => {}
            Some(Block::Decided { goes_on, .. }) => _ = self.set_reached(goes_on),
            Some(Block::Loop(scope)) => _ = self.leave(values, scope, marker),
            Some(Block::If { scope, condition, then_goes_on }) => {
                let last_goes_on = self.leave(values, scope, marker);
                match then_goes_on.map_or((last_goes_on, true), |then| (then, last_goes_on)) {
                    (true, true) => {}
                    (false, false) => _ = self.set_reached(false),
                    (truth, _) => values.facts.assume(&values.out, condition, truth),
                }
            }
            Some(Block::Dropped) | None => _ = self.set_reached(true),
        }
    }
}
