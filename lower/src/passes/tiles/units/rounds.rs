//! Where a loop's tiles lie in any round, worked out before that round comes.

use twinlane_ir::internal::Op;

use crate::build::{Rewriter, Term};
use crate::module::{Function, Value};

/// How a value changes from round to round. Each includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Change {
    Never,
    /// By the same amount in each round, as far as its low bits go.
    Evenly,
    /// As some function of the counter.
    Foreseeably,
    Unknown,
}

/// How each value of a `For`'s body changes.
pub(super) struct Changes {
    start: Value,
    changes: Vec<Change>,
}

/// The numbers of a `load_tile` that takes each round's tile from the same matrix.
#[derive(Clone, Copy)]
pub(super) struct Matrix {
    pub start: Option<Value>,
    pub stride: Value,
    pub rows: Value,
    pub columns: Value,
    /// The tile's first, which changes evenly.
    pub column: Value,
}

impl Changes {
    pub fn of(function: &Function, start: Value, end: Value) -> Self {
        let mut all = Self { start, changes: vec![Change::Evenly] };
        for inst in &function.insts()[start + 1..end] {
            let most = inst.operands().iter().map(|&it| all.get(it)).max().unwrap_or(Change::Never);
            let has_fixed = |at: usize| all.get(inst.operand(at)) == Change::Never;
            let is_even = match inst.as_apply() {
                Some((_, ty, _)) if !ty.is_integer() || !inst.ty.is_integer() => false,
                Some((Op::Add | Op::Sub | Op::Convert(_) | Op::Bitcast(_), ..)) => true,
                Some((Op::Mul, ..)) => has_fixed(0) || has_fixed(1),
                Some((Op::Shl, ..)) => has_fixed(1),
                _ => false,
            };
            all.changes.push(match most {
                _ if !inst.can_move() || inst.ty.is_tile() => Change::Unknown,
                Change::Evenly if !is_even => Change::Foreseeably,
                Change::Never | Change::Evenly | Change::Foreseeably | Change::Unknown => most,
            });
        }
        all
    }

    fn get(&self, value: Value) -> Change {
        value.index().checked_sub(self.start.index()).map_or(Change::Never, |at| self.changes[at])
    }

    /// The matrix of a `LoadTile`, if it is the same in every round, and the tile's place can be foreseen.
    pub fn matrix(&self, function: &Function, load: Value) -> Option<Matrix> {
        let [first, stride, rows_left, columns_left] = function.window(&function[load]);
        let [rows, row] = function[rows_left].operands_of(Op::SatSub)?;
        let [columns, column] = function[columns_left].operands_of(Op::SatSub)?;
        let is_within = |index: Value| {
            function[index].operands_of(Op::Add).is_some_and(|[above, beside]| {
                beside == column && function[above].operands_of(Op::Mul) == Some([row, stride])
            })
        };
        let start = match is_within(first) {
            true => None,
            false => Some(function[first].operands_of(Op::Add).filter(|it| is_within(it[0]))?[1]),
        };
        let is_fixed =
            [stride, rows, columns].into_iter().chain(start).all(|it| self.get(it) == Change::Never);
        (is_fixed && self.get(column) <= Change::Evenly && self.get(row) <= Change::Foreseeably)
            .then_some(Matrix { start, stride, rows, columns, column })
    }
}

/// The instructions in the `For` at `start` that these `LoadTile`s' windows need, in order.
pub(super) fn recipe(function: &Function, start: Value, loads: &[Value]) -> Vec<Value> {
    let Some(&last) = loads.last() else { return Vec::new() };
    let mut is_needed = vec![false; last.index() - start.index()];
    let mut due = Vec::from_iter(loads.iter().flat_map(|&load| function.window(&function[load])));
    let mut recipe = Vec::new();
    while let Some(value) = due.pop() {
        if value > start && !std::mem::replace(&mut is_needed[value.index() - start.index()], true) {
            due.extend(function[value].operands());
            recipe.push(value);
        }
    }
    recipe.sort_unstable();
    recipe
}

/// Writes a recipe for the round whose counter is this. Gives what stands for an old value in that round.
pub(super) fn foresee<'a, 'r>(
    rewriter: &'r Rewriter<'a>,
    (start, recipe): (Value, &'r [Value]),
    counter: Term<'a>,
) -> impl Fn(Value) -> Term<'a> + 'r {
    let find = move |written: &[Term<'a>], old: Value| match recipe.binary_search(&old) {
        Ok(at) => written[at],
        Err(_) if old == start => counter,
        Err(_) => rewriter.term(old),
    };
    let mut written = Vec::with_capacity(recipe.len());
    for &old in recipe {
        let mut inst = rewriter.old[old];
        inst.map_operands(|operand| find(&written, operand).value);
        written.push(rewriter.builder.add(inst));
    }
    move |old| find(&written, old)
}
