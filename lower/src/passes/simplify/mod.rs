//! Takes a kernel's instructions in order, and keeps what is left after folding, value numbering and range analysis.
//!
//! They work together since each feeds the others. A check that can't fail folds to `true` like any
//! other comparison, and its guard is dropped; a branch that can't be taken is left out.

mod memory;

use twinlane_ir::internal::{Op, StepId, Type};

use self::memory::Content;
use super::Context;
use super::facts::Facts;
use super::fold::{Folded, fold};
use super::interval::Interval;
use super::numbering::Numbering;
use crate::ssa::{Inst, Item, Kernel, NO_STEP, Value};

pub(crate) struct Simplifier<'a> {
    context: &'a Context<'a>,
    pub out: Kernel,
    facts: Facts,
    numbering: Numbering,
    /// For each array, what its latest access left or found there.
    contents: Vec<Option<Content>>,
    /// The latest instruction that other code may have run before, or that lets others' stores be seen.
    straight_since: Value,
    open: Vec<Block>,
    pub is_reached: bool,
    /// How many blocks have opened in code that is not reached.
    skipped_depth: u32,
    /// That of the instruction that is being added.
    step: StepId,
}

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

#[derive(Clone, Copy)]
struct Scope {
    facts: usize,
    numbered: usize,
}

impl<'a> Simplifier<'a> {
    pub fn new(context: &'a Context<'a>, capacity: usize) -> Self {
        Self {
            context,
            out: Kernel::with_capacity(capacity),
            facts: Facts::with_capacity(capacity),
            numbering: Numbering::with_capacity(capacity),
            contents: Vec::new(),
            straight_since: Value(0),
            open: Vec::with_capacity(8),
            is_reached: true,
            skipped_depth: 0,
            step: NO_STEP,
        }
    }

    /// Gives what stands for the instruction's value. In code that is not reached, that means nothing.
    ///
    /// Most instructions are constants and operations. Inlined, this takes those straight to their place.
    #[inline(always)]
    pub fn add(&mut self, item: Item) -> Value {
        self.step = item.step;
        match item.inst {
            Inst::Constant(bits) if self.is_reached => self.constant(item.ty, bits),
            Inst::Apply { op, ty, operands } if self.is_reached => self.apply(op, ty, operands),
            _ => self.add_other(item),
        }
    }

    fn add_other(&mut self, mut item: Item) -> Value {
        let inst = &mut item.inst;
        if !self.is_reached && (self.skipped_depth > 0 || !matches!(inst, Inst::Else | Inst::End)) {
            self.skipped_depth += u32::from(inst.opens_block());
            self.skipped_depth -= u32::from(matches!(inst, Inst::End));
            return Value(0);
        }
        inst.for_each_operand_mut(|operand| self.sharpen(operand));
        self.instruction(item).unwrap_or_default()
    }

    /// Like `add`, and its value takes the item's name unless it has one.
    pub fn add_named(&mut self, item: Item) -> Value {
        let value = self.add(item);
        if self.is_reached && item.name.is_some() {
            let name = &mut self.out.items[value.index()].name;
            *name = name.or(item.name);
        }
        value
    }

    #[inline(always)]
    fn instruction(&mut self, item: Item) -> Option<Value> {
        match item.inst {
            Inst::Builtin(builtin) => {
                return Some(self.pure(item.inst, item.ty, self.context.interval(builtin)));
            }
            Inst::Argument(source) => return Some(self.argument(source, item.ty)),
            Inst::Load(_) | Inst::Store(..) | Inst::Atomic(..) => return Some(self.access(item)),
            Inst::Phi(join) => {
                let interval = self.context.variable_ranges[self.out.joins[join as usize].index()]
                    .unwrap_or(Interval::whole(item.ty));
                return Some(self.push(item.inst, item.ty, interval));
            }
            Inst::UniformLoad(_) => return Some(self.boundary(item.inst, item.ty, Interval::whole(item.ty))),
            Inst::For { start, end, step, ceiling, .. } => {
                return self.open_for(item.ty, start, end, step, ceiling);
            }
            Inst::If(condition) => self.open_if(condition),
            Inst::Else => self.otherwise(),
            Inst::End => self.close(),
            Inst::Loop => {
                self.emit(Inst::Loop);
                self.open.push(Block::Loop(self.scope()));
            }
            Inst::While(condition) => match self.out.constant(condition) {
                Some(0) => self.emit(Inst::Break),
                Some(_) => {}
                None => {
                    self.emit(item.inst);
                    self.facts.assume(&self.out, condition, true);
                }
            },
            inst => self.emit(inst),
        }
        None
    }

    #[inline(always)]
    fn push(&mut self, inst: Inst, ty: Type, interval: Interval) -> Value {
        self.facts.push(interval);
        self.out.push(Item { inst, ty, name: None, step: self.step })
    }

    /// Pushes an instruction past which the contents of memory are not known.
    fn boundary(&mut self, inst: Inst, ty: Type, interval: Interval) -> Value {
        self.straight_since = self.push(inst, ty, interval);
        self.straight_since
    }

    fn emit(&mut self, inst: Inst) {
        let interval = Interval::whole(Type::BOOL);
        match inst {
            Inst::Feed { .. } | Inst::If(_) | Inst::Label(_) => self.push(inst, Type::BOOL, interval),
            _ => self.boundary(inst, Type::BOOL, interval),
        };
        self.is_reached &= !inst.is_jump();
    }

    fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.numbering.find_or_add(&self.out, Inst::Constant(bits), ty).unwrap_or_else(|| {
            let interval =
                if ty.is_float() { Interval::whole(ty) } else { Interval::exactly(ty.to_i128(bits)) };
            self.push(Inst::Constant(bits), ty, interval)
        })
    }

    #[inline(always)]
    fn numbered(&mut self, inst: Inst, ty: Type, interval: Interval) -> Value {
        match self.numbering.find_or_add(&self.out, inst, ty) {
            Some(value) => {
                self.facts.narrow(value, interval);
                value
            }
            None => self.push(inst, ty, interval),
        }
    }

    #[inline(always)]
    fn pure(&mut self, inst: Inst, ty: Type, interval: Interval) -> Value {
        match interval.single() {
            Some(number) => self.constant(ty, ty.wrap(number)),
            None => self.numbered(inst, ty, interval),
        }
    }

    /// Puts a constant in place of a value that is known here.
    #[inline(always)]
    fn sharpen(&mut self, value: &mut Value) {
        if let Some(number) = self.facts.interval(*value).single()
            && self.out.constant(*value).is_none()
        {
            *value = self.constant(self.out[*value].ty, self.out[*value].ty.wrap(number));
        }
    }

    fn apply(&mut self, mut op: Op, mut ty: Type, mut operands: [Value; 3]) -> Value {
        operands.iter_mut().take(op.arity()).for_each(|operand| self.sharpen(operand));
        loop {
            match fold(&self.out, &self.facts, op, ty, operands) {
                Some(Folded::Constant(bits)) => return self.constant(op.result(ty), bits),
                Some(Folded::Same(value)) => return value,
                Some(Folded::Apply(new_op, new_ty, new_operands)) => {
                    (op, ty, operands) = (new_op, new_ty, new_operands)
                }
                None => break,
            }
        }
        let of = |at: usize| self.facts.interval(operands[at]);
        let interval = match op {
            _ if ty.is_float() => Interval::whole(op.result(ty)),
            _ => Interval::of_operation(op, ty, [of(0), of(1), of(2)]),
        };
        let value = self.pure(Inst::Apply { op, ty, operands }, op.result(ty), interval);
        if op == Op::Sub && matches!(ty, Type::U32 | Type::U64) {
            self.facts.bound_difference(&self.out, value, operands[0], operands[1]);
        }
        value
    }

    fn scope(&self) -> Scope {
        Scope { facts: self.facts.mark(), numbered: self.numbering.mark() }
    }

    /// Ends an arm or a body, and says whether its end was reached.
    fn leave(&mut self, scope: Scope, marker: Inst) -> bool {
        self.facts.forget(scope.facts);
        self.numbering.forget(scope.numbered);
        self.emit(marker);
        std::mem::replace(&mut self.is_reached, true)
    }

    fn open_for(
        &mut self,
        ty: Type,
        start: Value,
        end: Value,
        step: Value,
        ceiling: Option<Value>,
    ) -> Option<Value> {
        if self.facts.compare(&self.out, Op::Lt, start, end) == Some(false) {
            self.open.push(Block::Dropped);
            self.is_reached = false;
            return None;
        }
        let range = Interval::new(self.facts.interval(start).low, self.facts.interval(end).high - 1);
        let ceiling = ceiling.filter(|&ceiling| range.high > self.facts.interval(ceiling).low);
        let counter = self.boundary(Inst::For { start, end, step, ceiling, is_minor: false }, ty, range);
        self.open.push(Block::Loop(self.scope()));
        self.facts.assume_below(counter, end, true);
        self.facts.assume_below(start, counter, false);
        Some(counter)
    }

    fn open_if(&mut self, condition: Value) {
        if let Some(bits) = self.out.constant(condition) {
            self.is_reached = bits != 0;
            self.open.push(Block::Decided { truth: bits != 0, in_else: false, goes_on: true });
        } else {
            self.emit(Inst::If(condition));
            self.open.push(Block::If { scope: self.scope(), condition, then_goes_on: None });
            self.facts.assume(&self.out, condition, true);
        }
    }

    fn otherwise(&mut self) {
        let block = match self.open.pop() {
            Some(Block::Decided { truth, .. }) => Block::Decided {
                truth,
                in_else: true,
                goes_on: std::mem::replace(&mut self.is_reached, !truth),
            },
            Some(Block::If { scope, condition, .. }) => {
                let then_goes_on = Some(self.leave(scope, Inst::Else));
                self.facts.assume(&self.out, condition, false);
                Block::If { scope, condition, then_goes_on }
            }
            _ => unreachable!("an `Else` is in an `If`"),
        };
        self.open.push(block);
    }

    fn close(&mut self) {
        match self.open.pop() {
            Some(Block::Decided { truth, in_else, goes_on }) => {
                // If the arm that ends here is the one that is taken, nothing changes.
                if truth == in_else {
                    self.is_reached = goes_on;
                }
            }
            Some(Block::Loop(scope)) => _ = self.leave(scope, Inst::End),
            Some(Block::If { scope, condition, then_goes_on }) => {
                let last_goes_on = self.leave(scope, Inst::End);
                match then_goes_on.map_or((last_goes_on, true), |then| (then, last_goes_on)) {
                    (true, true) => {}
                    (false, false) => self.is_reached = false,
                    (truth, _) => self.facts.assume(&self.out, condition, truth),
                }
            }
            Some(Block::Dropped) | None => self.is_reached = true,
        }
    }
}
