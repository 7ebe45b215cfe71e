//! Copies the tiles of a loop's later rounds while it multiplies those of this one.
//!
//! One test ahead of the loop says that its matrices are whole chunks. Edges then cost each copy a comparison. Where
//! the test fails, a second form of the loop fills each stage at its load.

use std::collections::BTreeMap;

use twinlane_ir::internal::{Effects, Type, each};

use super::copy::{Share, Wanted, emit, is_in_chunks, is_multiple};
use super::rounds::{Changes, Matrix, foresee, recipe};
use super::stage::{CHUNK_WORDS, Stage};
use super::{Units, multiply};
use crate::build::Term;
use crate::module::{Function, MatrixOp, Opcode, Value};
use crate::passes::tiles::access::Window;
use crate::passes::tiles::layout::shape_of;
use crate::passes::tiles::lowering::Lowering;
use crate::target::MatrixUnits;

/// More would hide no more of the wait for memory, and leave room for fewer workgroups.
const MOST_SLOTS: u32 = 3;
/// The most words that an invocation holds for the next round.
const MOST_HELD: u32 = 32;

#[derive(Clone)]
pub(super) struct Pipeline {
    /// The `LoadTile`s, in order, and the matrix of each.
    pub loads: Vec<Value>,
    matrices: Vec<Matrix>,
    recipe: Vec<Value>,
    end: Value,
    ahead: Ahead,
}

/// Where the tiles of later rounds wait.
#[derive(Clone, Copy)]
enum Ahead {
    /// In a ring of so many slots of so many bytes. A slot has all the stages of one round.
    Slots(u32, u32),
    /// Those of the next round, in registers.
    Registers,
    /// There is no room for them.
    Nowhere,
}

/// The form of a pipeline's loop that is being written. No pipeline is in another.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Writing {
    #[default]
    Outside,
    /// With how many bytes past the first slot this round's is, if there are several.
    Hot(Option<Value>),
    Cold,
}

impl Units {
    /// The slot in which a pipeline has put this stage, if it has.
    pub(super) fn slot(&self, stage: Stage) -> Option<Option<Value>> {
        match self.writing {
            Writing::Hot(slot) if stage.is_in_pipeline => Some(slot),
            Writing::Hot(_) | Writing::Outside | Writing::Cold => None,
        }
    }
}

/// The innermost `For`s that fill stages in every round, from places that can be foreseen.
pub(super) fn find(function: &Function, stages: &BTreeMap<Value, Stage>) -> BTreeMap<Value, Pipeline> {
    let mut pipelines = BTreeMap::new();
    // Each open block, with the staged loads directly in it; and the last instruction that no pipeline may hold.
    let (mut open, mut obstacle): (Vec<(Value, Vec<Value>)>, _) = (Vec::new(), None);
    for (value, inst) in function.iter() {
        if inst.opcode() == Opcode::Return {
            obstacle = Some(value);
        } else if let Some((_, loads)) = open.last_mut().filter(|_| stages.contains_key(&value)) {
            loads.push(value);
        } else if let Some((start, loads)) = open.pop_if(|_| inst.has(Effects::CLOSES))
            && matches!(function[start].opcode(), Opcode::For { .. })
            && !loads.is_empty()
            && obstacle < Some(start)
        {
            let changes = Changes::of(function, start, value);
            let (loads, matrices): (Vec<_>, _) =
                loads.into_iter().filter_map(|load| Some((load, changes.matrix(function, load)?))).unzip();
            if !loads.is_empty() {
                let recipe = recipe(function, start, &loads);
                pipelines
                    .insert(start, Pipeline { loads, matrices, recipe, end: value, ahead: Ahead::Nowhere });
                obstacle = Some(value);
            }
        }
        open.extend(inst.has(Effects::OPENS).then(|| (value, Vec::new())));
    }
    pipelines
}

impl Pipeline {
    /// Places its stages from the word `first` on. Gives how many words of `room` it takes, unless that is too little.
    pub fn place(
        &mut self,
        stages: &mut BTreeMap<Value, Stage>,
        mut first: u32,
        room: u32,
        machine: MatrixUnits,
        invocations: u32,
    ) -> Option<u32> {
        let words = self.loads.iter().fold(0u32, |words, load| words.saturating_add(stages[load].words()));
        let slots = (room / words).min(if machine.is_ampere { MOST_SLOTS } else { 1 });
        let held = self.loads.iter().map(|load| stages[load].chunks().div_ceil(invocations) * CHUNK_WORDS);
        self.ahead = match slots {
            0 => return None,
            1 if held.sum::<u32>() <= MOST_HELD => Ahead::Registers,
            1 => Ahead::Nowhere,
            _ => Ahead::Slots(slots, 4 * words),
        };
        for load in &self.loads {
            let stage = stages.get_mut(load)?;
            (stage.first, stage.is_in_pipeline) = (first, true);
            first += stage.words();
        }
        Some(slots * words)
    }

    /// Writes both forms of the `For` at `start`, and gives what follows it.
    pub fn write(&self, lowering: &mut Lowering<'_, '_>, start: Value) -> Value {
        let builder = lowering.builder;
        let is_hot = self.test(lowering, start);
        builder.emit(Opcode::If, &[is_hot.value]);
        lowering.units.writing = Writing::Hot(None);
        self.write_hot(lowering, start);
        builder.emit(Opcode::Else, &[]);
        lowering.units.writing = Writing::Cold;
        lowering.range(start..self.end + 1);
        builder.emit(Opcode::End, &[]);
        lowering.units.writing = Writing::Outside;
        self.end + 1
    }

    /// A column that changes evenly is whole chunks in all rounds if it is in two.
    fn test<'a>(&self, lowering: &Lowering<'a, '_>, start: Value) -> Term<'a> {
        let Lowering { rewriter, builder, units, .. } = lowering;
        let [first, _, step] = rewriter.operands(&rewriter.old[start]);
        let [now, next] =
            [first, first + step].map(|counter| foresee(rewriter, (start, &self.recipe), counter));
        let tests = self.loads.iter().zip(&self.matrices).map(|(load, matrix)| {
            let (factor, start) =
                (units.stages[load].factor, matrix.start.map_or_else(|| builder.u32(0), &now));
            let numbers = [start, now(matrix.stride), now(matrix.rows), now(matrix.columns)];
            is_in_chunks(lowering, window(rewriter.old, *load, numbers), factor)
                & is_multiple(now(matrix.column) | next(matrix.column), factor)
        });
        tests.reduce(|a, b| a & b).expect("it has a load")
    }

    /// What the round with this counter loads.
    fn windows<'a>(
        &self,
        Lowering { rewriter, .. }: &Lowering<'a, '_>,
        start: Value,
        counter: Term<'a>,
    ) -> Vec<Wanted<'a>> {
        let (then, old) = (foresee(rewriter, (start, &self.recipe), counter), rewriter.old);
        let comes = counter.lt(rewriter.term(old[start].operand(1)));
        let windows = self.loads.iter().map(|&load| window(old, load, old.window(&old[load]).map(&then)));
        windows.map(|it| (it, comes)).collect()
    }

    /// Starts the copies for the round with this counter, as one batch.
    fn copy<'a>(
        &self,
        lowering: &mut Lowering<'a, '_>,
        start: Value,
        counter: Term<'a>,
        slot: Option<Term<'a>>,
    ) {
        for (load, window) in self.loads.iter().zip(self.windows(lowering, start, counter)) {
            Share::new(lowering, lowering.units.stages[load]).start(lowering, window, slot);
        }
        if lowering.units.is_ampere() {
            emit(lowering.builder, MatrixOp::EndBatch);
        }
    }

    fn write_hot<'a>(&self, lowering: &mut Lowering<'a, '_>, start: Value) {
        let (builder, old) = (lowering.builder, lowering.rewriter.old);
        let [first, _, step] = lowering.rewriter.operands(&old[start]);
        let shares =
            Vec::from_iter(self.loads.iter().map(|load| Share::new(lowering, lowering.units.stages[load])));
        shares.iter().for_each(Share::prepare);
        for product in lowering.units.products.range(start..self.end).filter_map(|it| it.1.ok()) {
            multiply::prepare(lowering, product);
        }
        let open = |lowering: &mut Lowering<'a, '_>| {
            lowering.range(start..start + 1);
            lowering.rewriter.term(start)
        };
        match self.ahead {
            Ahead::Slots(slots, bytes) => {
                let (zero, last) = (builder.u32(0), builder.u32((slots - 1) * bytes));
                let ahead = builder.declare(first);
                lowering.barrier();
                let (slot, counter) =
                    (builder.open_for([zero, last], bytes, true), builder.phi(ahead, first.ty));
                self.copy(lowering, start, counter, Some(slot));
                builder.feed(ahead, counter + step);
                builder.emit(Opcode::End, &[]);

                // A round fills the slot that the one before it read, so one barrier serves both.
                let (lead, joins) =
                    (step * i128::from(slots - 1), [zero, last].map(|it| builder.declare(it)));
                let counter = open(lowering);
                let [full, free] = joins.map(|join| builder.phi(join, Type::U32));
                emit(builder, MatrixOp::AwaitBatches(slots as u8 - 2));
                lowering.barrier();
                lowering.units.due = Some([start, (counter + lead).value, free.value]);
                let is_straight = |value: &Value| !old[*value].has(Effects::OPENS | Effects::LEAVES_LOOP);
                if !each(start + 1..self.end)
                    .take_while(is_straight)
                    .any(|it| lowering.units.spread(it).is_ok())
                {
                    start_due_copies(lowering);
                }
                builder.feed(joins[0], full.eq(last).select(zero, full + i128::from(bytes)));
                builder.feed(joins[1], full);
                lowering.units.writing = Writing::Hot(Some(full.value));
            }
            Ahead::Registers => {
                let load = |lowering: &Lowering<'a, '_>, counter| {
                    let windows = self.windows(lowering, start, counter);
                    Vec::from_iter(shares.iter().zip(windows).map(|(share, window)| share.load(window)))
                };
                let declare =
                    |words: Vec<Term<'a>>| Vec::from_iter(words.into_iter().map(|it| builder.declare(it)));
                let held = Vec::from_iter(load(lowering, first).into_iter().map(declare));
                let counter = open(lowering);
                lowering.barrier();
                for (share, joins) in shares.iter().zip(&held) {
                    share
                        .store(lowering, &Vec::from_iter(joins.iter().map(|&it| builder.phi(it, Type::U32))));
                }
                lowering.barrier();
                let next = load(lowering, counter + step);
                held.iter()
                    .flatten()
                    .zip(next.into_iter().flatten())
                    .for_each(|(&join, it)| builder.feed(join, it));
            }
            Ahead::Nowhere => {
                let counter = open(lowering);
                lowering.barrier();
                self.copy(lowering, start, counter, None);
                await_all(lowering);
                lowering.barrier();
            }
        }
        lowering.range(start + 1..self.end + 1);
        // The copies for rounds that never came are still on their way.
        await_all(lowering);
    }
}

/// Starts the copies that this round owes to a later one, unless that is done. If every round comes to a product,
/// that calls this once it has given the units some work, behind which the copies' instructions hide.
pub(super) fn start_due_copies(lowering: &mut Lowering<'_, '_>) {
    let Some([start, counter, slot]) = lowering.units.due.take() else { return };
    let (builder, ty) = (lowering.builder, lowering.rewriter.old[start].ty);
    let [counter, slot] = [(counter, ty), (slot, Type::U32)].map(|(value, ty)| Term { builder, value, ty });
    lowering.units.pipelines[&start].clone().copy(lowering, start, counter, Some(slot));
}

fn await_all(lowering: &Lowering<'_, '_>) {
    if lowering.units.is_ampere() {
        emit(lowering.builder, MatrixOp::AwaitBatches(0));
    }
}

fn window<'a>(function: &Function, load: Value, [start, stride, rows, columns]: [Term<'a>; 4]) -> Window<'a> {
    let (array, shape) =
        (function[load].opcode().array().expect("it is a load"), shape_of(function[load].ty));
    Window { array, start, stride, rows, columns, shape, is_transposed: false }
}
