//! What each variable and each element of a private array holds, so that only where paths meet needs a join.
//!
//! A write is only noted. It becomes a `Feed` at the end of the straight code that it stands in.

use twinlane_ir::internal::{ArrayId, Effects, IndexVec, Op, Space, Type};

use super::interval::Interval;
use super::values::Values;
use super::vectors;
use crate::module::{Function, Globals, Inst, Join, JoinId, Opcode, Value};

/// An array of up to so many elements stays in registers at any index, by a choice among them all.
pub(crate) const MOST_CHOSEN_AMONG: u32 = 8;

/// A set of private arrays. Those that share a bit share their fate.
pub(crate) type Arrays = u64;

pub(crate) fn bit_of(array: ArrayId) -> Arrays {
    1 << (array.raw() % Arrays::BITS)
}

#[derive(Clone, Copy)]
struct Variable {
    held: Option<Value>,
    /// It has none until the first straight code in which it is declared ends.
    join: Option<JoinId>,
    /// Whether the join lacks what it holds.
    is_due: bool,
    declared: Join,
}

pub(super) struct Variables<'a> {
    globals: &'a Globals<'a>,
    /// The old joins, and then the elements.
    all: Vec<Variable>,
    first_elements: IndexVec<ArrayId, Option<usize>>,
    /// For each old join, the `Feed` that declares it, and its range.
    joins: IndexVec<JoinId, (Option<Value>, Interval)>,
    due: Vec<usize>,
    /// Those that were written or read from their joins in the open blocks.
    touched: Vec<usize>,
    /// The arrays that had to stay in memory after all.
    pub refused: Arrays,
}

impl<'a> Variables<'a> {
    pub fn new(function: &Function, globals: &'a Globals<'a>, arrays: Arrays) -> Self {
        let variable = |declared| Variable { held: None, join: None, is_due: false, declared };
        let mut all: Vec<_> = function.joins.iter().copied().map(variable).collect();
        let first_elements = globals.arrays.iter_enumerated().map(|(id, array)| {
            let count = array.count.filter(|_| array.space == Space::Private && arrays & bit_of(id) != 0)?;
            all.resize(all.len() + count as usize, variable(Join::of(array.element.value_type())));
            Some(all.len() - count as usize)
        });
        let first_elements = first_elements.collect();
        let joins =
            super::join_ranges::run(function, globals).into_iter().map(|range| (None, range)).collect();
        Self { globals, all, first_elements, joins, due: Vec::new(), touched: Vec::new(), refused: 0 }
    }

    /// The variables of an array that is kept in registers.
    pub fn elements(&self, array: ArrayId) -> Option<std::ops::Range<usize>> {
        let first = self.first_elements[array]?;
        Some(first..first + self.globals.arrays[array].count? as usize)
    }

    pub fn held(&self, join: JoinId) -> Option<Value> {
        self.all[join.index()].held
    }

    pub fn read(&mut self, values: &mut Values, variable: usize) -> Value {
        let Variable { held, join, declared: Join { ty, .. }, .. } = &mut self.all[variable];
        *held.get_or_insert_with(|| {
            self.touched.push(variable);
            let range = self.joins.raw.get(variable).map_or(Interval::whole(*ty), |join| join.1);
            match *join {
                Some(join) => values.push(Inst::new(Opcode::Phi(join), *ty, &[]), range),
                None => zero(values, *ty),
            }
        })
    }

    fn write(&mut self, variable: usize, value: Value) {
        self.all[variable].held = Some(value);
        if !std::mem::replace(&mut self.all[variable].is_due, true) {
            self.due.push(variable);
            self.touched.push(variable);
        }
    }

    /// Takes the old `Feed` at `position`. Each copy of a declaration starts a join of its own.
    pub fn feed(&mut self, join: JoinId, position: Value, value: Value) {
        if *self.joins[join].0.get_or_insert(position) == position {
            self.all[join.index()].join = None;
        }
        self.write(join.index(), value);
    }

    /// Takes a `Clear`, a load or a store, of an array that has [`elements`](Self::elements).
    pub fn access(&mut self, values: &mut Values, array: ArrayId, inst: &Inst) -> Value {
        let (elements, element) =
            (self.elements(array).unwrap_or_default(), self.globals.arrays[array].element);
        if inst.access().is_none() {
            let zero = zero(values, element.value_type());
            for variable in elements {
                self.all[variable].join = None;
                self.write(variable, zero);
            }
            return zero;
        }
        let (index, guard) = (inst.operand(0), inst.guard());
        let stored = inst.has(Effects::WRITES).then(|| narrowed(values, inst.operand(1), element.into()));
        let (known, mut loaded) = (values.out.constant(index), None);
        let candidates = match known {
            Some(index) => index as usize..elements.len().min(index as usize + 1),
            None if elements.len() <= MOST_CHOSEN_AMONG as usize => 0..elements.len(),
            None => {
                self.refused |= bit_of(array);
                return values.push(*inst, Interval::whole(inst.ty));
            }
        };
        for at in candidates {
            let is_here = known.is_none().then(|| {
                let at = values.constant(Type::U32, at as u64);
                values.rare_operation(Op::Eq, Type::U32, [index, at, Value::default()])
            });
            let variable = elements.start + at;
            match stored {
                Some(stored) => {
                    let new = [is_here, guard].into_iter().flatten().fold(stored, |new, condition| {
                        let old = self.read(values, variable);
                        select(values, condition, new, old)
                    });
                    self.write(variable, new);
                }
                None => {
                    let own = self.read(values, variable);
                    loaded =
                        Some(is_here.zip(loaded).map_or(own, |(it, other)| select(values, it, own, other)));
                }
            }
        }
        stored.unwrap_or_else(|| match loaded {
            Some(loaded) => vectors::or_zero(values, guard, loaded),
            None => zero(values, inst.ty),
        })
    }

    /// Feeds what is due. Where the block is left for good, its own variables need no joins.
    pub fn settle(&mut self, values: &mut Values, is_leaving: bool) {
        for variable in self.due.drain(..) {
            let Variable { held, join, is_due, declared } = &mut self.all[variable];
            *is_due = false;
            if let Some(held) = held.filter(|_| join.is_some() || !is_leaving) {
                let join = *join.get_or_insert_with(|| values.out.joins.push(*declared));
                values.push(Inst::new(Opcode::Feed(join), declared.ty, &[held]), Interval::whole(Type::BOOL));
            }
        }
    }

    /// Drops what is due, where nothing can see it any more.
    pub fn abandon(&mut self) {
        self.due.drain(..).for_each(|variable| self.all[variable].is_due = false);
    }

    /// Forgets what this old body of a loop writes, since it may have run before.
    pub fn forget_written(&mut self, body: &[Inst]) {
        let mut last = None;
        for inst in body.iter().filter(|inst| inst.has(Effects::WRITES | Effects::WRITES_JOIN)) {
            let array = inst.opcode().array().filter(|&array| last.replace(array) != Some(array));
            let written = inst.join().map(|it| it.index()..it.index() + 1).or_else(|| self.elements(array?));
            self.all[written.unwrap_or_default()].iter_mut().for_each(|variable| variable.held = None);
        }
    }

    pub fn mark(&self) -> usize {
        self.touched.len()
    }

    /// Forgets what was learned since `mark`, when a block ends.
    pub fn forget(&mut self, mark: usize) {
        self.touched.drain(mark..).for_each(|variable| self.all[variable].held = None);
    }
}

fn zero(values: &mut Values, ty: Type) -> Value {
    vectors::compose(values, ty, |values, _| values.constant(ty.lane(), 0))
}

fn select(values: &mut Values, condition: Value, if_true: Value, if_false: Value) -> Value {
    let ty = values.out[if_true].ty;
    vectors::compose(values, ty, |values, at| {
        let [a, b] = [if_true, if_false].map(|it| vectors::lane(values, it, at));
        values.rare_operation(Op::Select, ty.lane(), [condition, a, b])
    })
}

/// What loads back from an element that may be narrower than the value.
fn narrowed(values: &mut Values, value: Value, element: Type) -> Value {
    let ty = values.out[value].ty;
    let mut apply = |op, value, bits| {
        let constant = values.constant(Type::U32, bits);
        values.rare_operation(op, ty, [value, constant, Value::default()])
    };
    match u64::from(ty.width() - element.width()) {
        0 => value,
        spare if ty.is_signed() => {
            let raised = apply(Op::Shl, value, spare);
            apply(Op::Shr, raised, spare)
        }
        _ => apply(Op::And, value, element.mask()),
    }
}
