//! One forward walk that rebuilds a kernel with folding, value numbering and range analysis.
//!
//! They work together since each feeds the others. A check that can't fail folds to `true` like any
//! other comparison, and its guard is dropped; a branch that can't be taken is left out.

use rustc_hash::FxHashMap;
use twinlane_ir::DataType;
use twinlane_ir::internal::{Builtin, Op, Scalar, Space};

use super::Context;
use super::facts::Facts;
use super::fold::{Folded, fold};
use super::interval::Interval;
use crate::ssa::{Element, Inst, Item, Kernel, Value};

pub(super) fn run(kernel: &Kernel, context: &Context<'_>) -> Kernel {
    let length = kernel.items.len();
    let mut pass = Simplifier {
        context,
        out: Kernel { items: Vec::with_capacity(length), joins: kernel.joins.clone() },
        facts: Facts::with_capacity(length),
        numbers: FxHashMap::with_capacity_and_hasher(length, Default::default()),
        numbered: Vec::with_capacity(length),
        open: Vec::new(),
        is_reached: true,
    };
    let mut moved = vec![Value(0); length];
    // How many blocks have opened in code that is not reached.
    let mut skipped_depth = 0;
    for (old, &(mut item)) in kernel.iter() {
        if !pass.is_reached && (skipped_depth > 0 || !matches!(item.inst, Inst::Else | Inst::End)) {
            skipped_depth =
                skipped_depth + u32::from(item.inst.opens_block()) - u32::from(item.inst == Inst::End);
            continue;
        }
        item.inst.for_each_operand_mut(|operand| *operand = pass.sharpened(moved[operand.index()]));
        if let Some(new) = pass.instruction(item) {
            moved[old.index()] = new;
            let name = &mut pass.out.items[new.index()].name;
            *name = name.or(item.name);
        }
    }
    pass.out
}

struct Simplifier<'a> {
    context: &'a Context<'a>,
    out: Kernel,
    facts: Facts,
    /// The value that each pure instruction already has, in the open blocks.
    numbers: FxHashMap<(Inst, Scalar), Value>,
    numbered: Vec<(Inst, Scalar)>,
    open: Vec<Block>,
    is_reached: bool,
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

impl Simplifier<'_> {
    fn instruction(&mut self, item: Item) -> Option<Value> {
        match item.inst {
            Inst::Constant(bits) => return Some(self.constant(item.ty, bits)),
            Inst::Builtin(builtin) => {
                return Some(self.pure(item.inst, item.ty, self.builtin_interval(builtin)));
            }
            Inst::Argument(_) => return Some(self.pure(item.inst, item.ty, Interval::whole(item.ty))),
            Inst::Apply { op, ty, operands } => return Some(self.apply(op, ty, operands)),
            Inst::Load(_) | Inst::Store(..) | Inst::Atomic(..) => return Some(self.access(item)),
            Inst::Phi(_) | Inst::UniformLoad(_) => {
                return Some(self.push(item.inst, item.ty, Interval::whole(item.ty)));
            }
            Inst::For { start, end, step, ceiling } => {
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

    fn push(&mut self, inst: Inst, ty: Scalar, interval: Interval) -> Value {
        self.facts.push(interval);
        self.out.push(Item { inst, ty, name: None })
    }

    fn emit(&mut self, inst: Inst) {
        self.push(inst, Scalar::Bool, Interval::whole(Scalar::Bool));
        self.is_reached &= !inst.is_jump();
    }

    fn constant(&mut self, ty: Scalar, bits: u64) -> Value {
        let interval = if ty.is_float() { Interval::whole(ty) } else { Interval::exactly(ty.to_i128(bits)) };
        self.numbered(Inst::Constant(bits), ty, interval)
    }

    fn numbered(&mut self, inst: Inst, ty: Scalar, interval: Interval) -> Value {
        let next = Value(self.out.items.len() as u32);
        let value = *self.numbers.entry((inst, ty)).or_insert(next);
        if value == next {
            self.numbered.push((inst, ty));
            self.push(inst, ty, interval);
        } else {
            self.facts.narrow(value, interval);
        }
        value
    }

    fn pure(&mut self, inst: Inst, ty: Scalar, interval: Interval) -> Value {
        match interval.single() {
            Some(number) => self.constant(ty, ty.wrap(number)),
            None => self.numbered(inst, ty, interval),
        }
    }

    /// A constant in place of a value that is known here.
    fn sharpened(&mut self, value: Value) -> Value {
        let Item { inst, ty, .. } = self.out[value];
        match self.facts.interval(value).single() {
            Some(number) if !matches!(inst, Inst::Constant(_)) => self.constant(ty, ty.wrap(number)),
            _ => value,
        }
    }

    fn apply(&mut self, mut op: Op, mut ty: Scalar, mut operands: [Value; 3]) -> Value {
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
        let interval = match op {
            _ if ty.is_float() => Interval::whole(op.result(ty)),
            _ => Interval::of_operation(op, ty, operands.map(|operand| self.facts.interval(operand))),
        };
        self.pure(Inst::Apply { op, ty, operands }, op.result(ty), interval)
    }

    fn builtin_interval(&self, builtin: Builtin) -> Interval {
        let size = |axis: u8| u64::from(self.context.workgroup_size[axis as usize]);
        // No axis has more than 2^32 invocations.
        let groups = |axis: u8| u64::from(self.context.grid_limit[axis as usize]).min((1 << 32) / size(axis));
        match builtin {
            Builtin::GlobalId(axis) => Interval::new(0, groups(axis) * size(axis) - 1),
            Builtin::LocalId(axis) => Interval::new(0, size(axis) - 1),
            Builtin::WorkgroupId(axis) => Interval::new(0, groups(axis) - 1),
            Builtin::NumWorkgroups(axis) => Interval::new(1, groups(axis)),
            Builtin::WorkgroupSize(axis) => Interval::exactly(size(axis).into()),
            Builtin::SubgroupLane => Interval::new(0, 63),
            Builtin::SubgroupSize => Interval::new(4, 64),
        }
    }

    fn access(&mut self, Item { mut inst, ty, .. }: Item) -> Value {
        let (Inst::Load(element) | Inst::Store(element, _) | Inst::Atomic(_, element, _)) = &mut inst else {
            unreachable!("only these have guards")
        };
        match element.guard.and_then(|guard| self.out.constant(guard)) {
            Some(0) => return self.constant(ty, 0),
            Some(_) => element.guard = None,
            None => {}
        }
        let Element { array, .. } = *element;
        let array = &self.context.arrays[array as usize];
        let interval = match array.element {
            DataType::U8 => Interval::new(u8::MIN, u8::MAX),
            DataType::I8 => Interval::new(i8::MIN, i8::MAX),
            DataType::U16 => Interval::new(u16::MIN, u16::MAX),
            DataType::I16 => Interval::new(i16::MIN, i16::MAX),
            _ => Interval::whole(ty),
        };
        if array.space == Space::ReadBuffer {
            self.pure(inst, ty, interval)
        } else {
            self.push(inst, ty, interval)
        }
    }

    fn scope(&self) -> Scope {
        Scope { facts: self.facts.mark(), numbered: self.numbered.len() }
    }

    /// Ends an arm or a body, and says whether its end was reached.
    fn leave(&mut self, scope: Scope, marker: Inst) -> bool {
        self.facts.forget(scope.facts);
        for key in self.numbered.drain(scope.numbered..) {
            self.numbers.remove(&key);
        }
        self.emit(marker);
        std::mem::replace(&mut self.is_reached, true)
    }

    fn open_for(
        &mut self,
        ty: Scalar,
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
        let counter = self.push(Inst::For { start, end, step, ceiling }, ty, range);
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
