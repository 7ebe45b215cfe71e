//! Tiles. A workgroup meets at each of their steps, which is then worked out once, on whole matrices.

use twinlane_ir::DataType;
use twinlane_ir::internal::{ArrayId, Op, Step, StepId, Type, Verified};

use super::memory::Place;
use super::registers::Register;
use super::trail::Actor;
use super::watch::{Halt, Machine};
use super::workgroup::Invocation;
use crate::AccessKind;

/// A step of tiles. A tile has a register's number as any value does, but it is kept among the [`Tiles`].
pub struct TileStep {
    step: Step,
    /// The type of the tile that it gives, writes or stores.
    pub ty: Type,
    pub to: Register,
    /// Each with its type, if it is a tile. A window stands as its four numbers.
    operands: Vec<(Register, Option<Type>)>,
}

impl TileStep {
    pub fn new(
        program: &Verified,
        step: Step,
        ty: Type,
        to: Register,
        of: impl Fn(StepId) -> Register,
    ) -> Self {
        let spread = |id: StepId| {
            if let Step::Window(numbers) = program.steps[id] { numbers.to_vec() } else { vec![id] }
        };
        let operands =
            step.operands().flat_map(spread).map(|id| (of(id), program.tile_of(program.steps[id])));
        Self { step, ty, to, operands: operands.collect() }
    }

    /// Reads a variable.
    pub fn copy(step: Step, ty: Type, to: Register, from: Register) -> Self {
        Self { step, ty, to, operands: vec![(from, Some(ty))] }
    }
}

/// The tiles of one workgroup, by register, each row by row. A packed element is kept as what it loads as.
#[derive(Default)]
pub struct Tiles(Vec<Vec<u64>>);

impl Tiles {
    /// Scalar operands are uniform, so `actor` may be any of the `invocations`.
    pub fn run(
        &mut self,
        it: &TileStep,
        actor: Actor<'_>,
        invocations: &[Invocation],
        machine: &mut Machine<'_>,
    ) -> Result<(), Halt> {
        let (rows, columns) = (it.ty.rows() as usize, it.ty.columns() as usize);
        self.0.resize(self.0.len().max(actor.workgroup.code.registers), Vec::new());
        // An operand's element, with a side of 1 repeated. What an `if` has skipped may be missing.
        let get = |position: usize, row: usize, column: usize| match it.operands.get(position) {
            Some(&(register, Some(ty))) => {
                let (rows, columns) = (ty.rows() as usize, ty.columns() as usize);
                self.0[register as usize].get(row % rows * columns + column % columns).copied().unwrap_or(0)
            }
            Some(&(register, None)) => actor.registers[register as usize],
            None => 0,
        };
        let places = (0..rows).flat_map(|row| (0..columns).map(move |column| (row, column)));
        let first = it.operands.first().and_then(|operand| operand.1).unwrap_or(it.ty);
        let (is_watched, watch) = (machine.watch.sees_everything(), &mut machine.watch);
        let mut apply = |op: Op, ty: Type, operands| {
            if is_watched && watch.halt.is_none() {
                watch.apply(actor, (op, ty, operands)).0
            } else {
                op.evaluate(ty, operands)
            }
        };
        let tile: Vec<u64> = match it.step {
            Step::Read(_) | Step::Write { .. } | Step::Repeat { .. } => {
                places.map(|(r, c)| get(0, r, c)).collect()
            }
            Step::Transpose { .. } => places.map(|(r, c)| get(0, c, r)).collect(),
            Step::Index(_) => places.map(|(r, c)| (r + c) as u64).collect(),
            Step::Apply { op: Op::Convert(to), ty, .. } if to.is_packed() || ty.is_packed() => places
                .map(|(r, c)| if to.is_packed() { packed(to.into(), get(0, r, c)) } else { get(0, r, c) })
                .collect(),
            Step::Apply { op: Op::Bitcast(_), .. } => places.map(|(r, c)| get(0, r, c)).collect(),
            Step::Apply { op, ty, .. } => {
                places.map(|(r, c)| apply(op, ty.lane(), [0, 1, 2].map(|at| get(at, r, c)))).collect()
            }
            Step::ReduceRows { op, ty, .. } => {
                let reduce = |(r, _)| {
                    let mut row = Vec::from_iter((0..first.columns() as usize).map(|c| get(0, r, c)));
                    while let half @ 1.. = row.len() / 2 {
                        row = (0..half).map(|c| apply(op, ty.lane(), [row[c], row[c + half], 0])).collect();
                    }
                    row[0]
                };
                places.map(reduce).collect()
            }
            Step::Mma { ty, .. } => {
                let (element, depth) = (ty.lane(), first.columns() as usize);
                let [left, right] = [0, 1].map(|position| {
                    let widen =
                        |&bits: &u64| Op::Convert(element).evaluate(first.widened().lane(), [bits, 0, 0]);
                    Vec::from_iter(self.0[it.operands[position].0 as usize].iter().map(widen))
                });
                let sum = |(r, c): (usize, usize)| {
                    (0..depth).fold(get(2, r, c), |sum, k| {
                        match (left[r * depth + k], right[k * columns + c]) {
                            (a, b) if element.is_float() => apply(Op::Fma, element, [a, b, sum]),
                            (a, b) => a.wrapping_mul(b).wrapping_add(sum) & element.mask(),
                        }
                    })
                };
                places.map(sum).collect()
            }
            Step::LoadTile { array, .. } | Step::StoreTile { array, .. } => {
                let [start, stride, rows_left, columns_left] = [0, 1, 2, 3].map(|at| get(at, 0, 0) as usize);
                let element = |(r, c): (usize, usize)| {
                    let index = (start as u32)
                        .wrapping_add((r as u32).wrapping_mul(stride as u32))
                        .wrapping_add(c as u32);
                    let actor = Actor { invocation: &invocations[r % invocations.len()], ..actor };
                    let stored = it.operands.get(4).map(|_| get(4, r, c));
                    if r < rows_left && c < columns_left {
                        access(actor, (array, index, r), stored, machine)
                    } else {
                        Ok(0)
                    }
                };
                places.map(element).collect::<Result<_, _>>()?
            }
            _ => unreachable!("no other step has a tile"),
        };
        self.0[it.to as usize] = tile;
        machine.watch.halt.take().map_or(Ok(()), Err)
    }
}

/// What is loaded again after `value` is stored to such an element.
fn packed(element: DataType, value: u64) -> u64 {
    let bytes = &mut [0; 2][..element.size_bytes()];
    element.store(value, bytes);
    element.load(bytes)
}

/// Loads an element, or stores it. Each row counts as an invocation of its own, so that rows which overlap race.
fn access(
    actor: Actor<'_>,
    (array, index, row): (ArrayId, u32, usize),
    stored: Option<u64>,
    Machine { memory, watch }: &mut Machine<'_>,
) -> Result<u64, Halt> {
    let place = Place { array, index: index.into(), invocation: row };
    let (value, old) = (memory.load(place), memory.load_whole(place));
    stored.inspect(|&stored| memory.store(place, stored));
    if watch.is_on() {
        watch.turn = u64::MAX;
        watch.access(actor, (stored.map_or(AccessKind::Load, |_| AccessKind::Store), place, old), memory);
    }
    watch.halt.take().map_or(Ok(value), Err)
}
