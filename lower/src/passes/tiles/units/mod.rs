//! Products on NVIDIA's matrix units.
//!
//! A factor that comes straight from a `read` buffer is copied to a *stage* in shared memory, from which subgroups
//! load its blocks. Any other is held in the layout that the units take. `pipeline` starts a loop's copies early.

mod copy;
mod multiply;
mod pipeline;
mod rounds;
mod shape;
mod stage;

use std::collections::BTreeMap;

use twinlane_ir::DataType;
use twinlane_ir::internal::{ArrayId, Effects, Op};

use self::pipeline::{Pipeline, Writing};
use self::shape::Product;
use self::stage::Stage;
use super::exchange::{LEAST_WORDS, bytes_taken};
use super::layout::Bits;
use super::lowering::Lowering;
use super::uses::Uses;
use crate::module::{Function, Globals, Opcode, Value};
use crate::plan::Plainly;
use crate::target::{MatrixUnits, Target};

#[derive(Default)]
pub(super) struct Units {
    machine: Option<MatrixUnits>,
    /// By their `Mma`s.
    products: BTreeMap<Value, Result<Product, Plainly>>,
    /// By their `LoadTile`s.
    stages: BTreeMap<Value, Stage>,
    /// By their `For`s.
    pipelines: BTreeMap<Value, Pipeline>,
    /// The one shared array that has all stages.
    array: Option<ArrayId>,
    /// The shared memory that the stages leave for all else.
    pub spare_bytes: Option<u32>,
    writing: Writing,
    /// Copies that are yet to be started: their pipeline, and the counter and the slot of their round.
    due: Option<[Value; 3]>,
}

impl Units {
    pub fn plan(function: &Function, globals: &mut Globals<'_>, target: &dyn Target, uses: &Uses) -> Self {
        let Some(machine) = target.matrix_units() else { return Self::default() };
        let mut units = Self { machine: Some(machine), ..Self::default() };
        let sources = |mma: Value| [0, 1].map(|side| source(function, uses, function[mma].operand(side)));
        let factors = Vec::from_iter(
            (function.iter().filter(|(_, inst)| inst.opcode() == Opcode::Mma))
                .map(|(mma, _)| (mma, shape::factor(function, globals, machine, mma))),
        );
        let on_units = || factors.iter().filter_map(|&(mma, factor)| Some((mma, factor.ok()?)));
        for (mma, factor) in on_units() {
            for (side, source) in sources(mma).into_iter().enumerate() {
                let Some((load, is_transposed)) = source else { continue };
                let stage = Stage::new(function[load].ty, factor, is_transposed == (side == 1));
                if let Some(stage) = stage {
                    units.stages.entry(load).or_insert(stage).last_use = mma;
                }
            }
        }

        let words = (u64::from(machine.shared_bytes).saturating_sub(bytes_taken(globals)) / 4) as u32;
        let taken = units.share_out(function, globals, machine, words.saturating_sub(LEAST_WORDS));
        units.array = (taken > 0).then(|| globals.add_shared("stages", DataType::U32, taken));
        units.spare_bytes = Some(machine.shared_bytes - 4 * taken);

        // A subgroup that has whole rows can reduce them, and use them as a left factor, with no exchange.
        let keeps_rows = function.any(|opcode| matches!(opcode, Opcode::ReduceRows(_)))
            || on_units().any(|(mma, _)| sources(mma)[0].is_none());
        for &(mma, factor) in &factors {
            let staged =
                sources(mma).map(|source| source.filter(|(load, _)| units.stages.contains_key(load)));
            let product =
                factor.map(|it| Product::new(function, globals, machine, mma, it, staged, keeps_rows));
            units.products.insert(mma, product);
        }
        units
    }

    /// The spread of a product's sum, or why it is left to plain code.
    pub fn spread(&self, mma: Value) -> Result<Bits, Plainly> {
        self.products.get(&mma).map_or(Err(Plainly::NoUnits), |product| product.map(|it| it.spread))
    }

    /// Each left factor that passes through registers, with the spread in which it need not move.
    pub fn held_factors<'u>(&'u self, function: &'u Function) -> impl Iterator<Item = (Value, Bits)> + 'u {
        self.products.iter().filter_map(|(&mma, product)| {
            let Product { factor, sides: [left, _], .. } = product.ok()?;
            left.staged.is_none().then(|| (function[mma].operand(0), left.spread(factor)))
        })
    }

    /// Gives each stage its place among so many words, and each pipeline its depth; drops those with no room. Gives
    /// how many words they take. Room is freed as on a stack.
    fn share_out(
        &mut self,
        function: &Function,
        globals: &Globals<'_>,
        machine: MatrixUnits,
        words: u32,
    ) -> u32 {
        let mut pipelines = pipeline::find(function, &self.stages);
        let (ends, invocations) = (function.partners(), globals.workgroup_size().iter().product());
        let kept_until = self.lifetimes(function);
        // For each piece that is in use: the last instruction that needs it, and where it ends.
        let (mut in_use, mut most): (Vec<(Value, u32)>, _) = (Vec::new(), 0);
        for (value, _) in function.iter() {
            while in_use.pop_if(|it| it.0 < value).is_some() {}
            let first = in_use.last().map_or(0, |it| it.1);
            if let Some(mut pipeline) = pipelines.remove(&value) {
                let others =
                    self.stages.range(value..ends[value]).filter(|it| !pipeline.loads.contains(it.0));
                let room = (words - first).saturating_sub(others.map(|it| it.1.words()).sum());
                if let Some(taken) = pipeline.place(&mut self.stages, first, room, machine, invocations) {
                    in_use.push((ends[value], first + taken));
                    self.pipelines.insert(value, pipeline);
                }
            } else if let Some(stage) = self.stages.get_mut(&value).filter(|it| !it.is_in_pipeline) {
                if first + stage.words() <= words {
                    stage.first = first;
                    in_use.push((kept_until[&value], first + stage.words()));
                } else {
                    self.stages.remove(&value);
                }
            }
            most = in_use.last().map_or(most, |it| it.1.max(most));
        }
        most
    }

    /// For each stage, its last use, or the end of the outermost loop that repeats that without the load.
    fn lifetimes(&self, function: &Function) -> BTreeMap<Value, Value> {
        let mut due = Vec::from_iter(self.stages.iter().map(|(&load, stage)| (stage.last_use, load)));
        due.sort_unstable_by(|a, b| b.cmp(a));
        let (ends, mut loops, mut lifetimes) = (function.partners(), Vec::new(), BTreeMap::new());
        for (value, inst) in function.iter() {
            loops.pop_if(|start| ends[*start] == value);
            loops.extend(inst.has(Effects::LOOPS).then_some(value));
            while let Some((_, load)) = due.pop_if(|it| it.0 == value) {
                let outermost = loops.get(loops.partition_point(|&start| start < load));
                lifetimes.insert(load, outermost.map_or(value, |&start| ends[start]));
            }
        }
        lifetimes
    }

    fn array(&self) -> ArrayId {
        self.array.expect("there is a stage")
    }

    fn is_ampere(&self) -> bool {
        self.machine.is_some_and(|it| it.is_ampere)
    }
}

/// For a deferred tile: its `LoadTile`, and whether it is the transpose of that.
fn source(function: &Function, uses: &Uses, mut tile: Value) -> Option<(Value, bool)> {
    let mut is_transposed = false;
    uses.is_deferred[tile].then(|| {
        while function[tile].opcode() == Opcode::Transpose {
            (tile, is_transposed) = (function[tile].operand(0), !is_transposed);
        }
        (tile, is_transposed)
    })
}

/// Lowers the instructions from this one on, if the units take them, and gives the next.
pub(super) fn write(lowering: &mut Lowering<'_, '_>, value: Value) -> Option<Value> {
    let units = &lowering.units;
    match lowering.rewriter.old[value].opcode() {
        Opcode::For { .. } if units.writing == Writing::Outside => {
            return Some(units.pipelines.get(&value)?.clone().write(lowering, value));
        }
        Opcode::LoadTile(_) => {
            let stage = *units.stages.get(&value)?;
            if units.slot(stage).is_none() {
                copy::at_once(lowering, value, stage);
            }
        }
        Opcode::Mma => multiply::write(lowering, value, (*units.products.get(&value)?).ok()?),
        Opcode::ReduceRows(Op::Add) => multiply::add_rows(lowering, value)?,
        _ => return None,
    }
    Some(value + 1)
}
