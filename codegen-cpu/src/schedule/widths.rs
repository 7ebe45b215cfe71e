//! Chooses the width of each stage, by an estimate of its time.
//!
//! Wide gangs share the work on lines and on control. They lose where lanes go different ways or to scattered
//! addresses, since 128-bit vectors have no gather, and where their values outnumber the registers.

use std::sync::LazyLock;

use rustc_hash::FxHashSet;
use twinlane_ir::internal::{Effects, IndexVec, RoutineId, each};
use twinlane_lower::module::{Function, Globals, Inst, Opcode, Value};

use super::cost::{Model, Setting};
use super::homes::Home;
use super::stages::{Stage, is_shortcut};
use super::{Schedule, WIDEST};
use crate::locks::may_poll;

const WIDTHS: [u32; 4] = [1, 4, 8, WIDEST];
/// Compiling takes some microseconds for each instruction. A stage is this long at most, at each width.
const LONGEST: [f64; 4] = [f64::INFINITY, 60_000.0, 3_000.0, 2_000.0];
/// The vector registers that are not needed for the operands of one instruction.
const REGISTERS: f64 = 13.0;
/// The rounds that a loop is taken to have, if they are not known.
const USUAL_ROUNDS: f64 = 12.0;
/// How often the second arm of a shortcut is taken to run.
const COLD: f64 = 1.0 / 32.0;
/// About so many instructions run in a cycle.
const ISSUED: f64 = 3.0;

/// Lets tests and tuning choose the width of every stage that can have it.
static FORCED: LazyLock<Option<u32>> =
    LazyLock::new(|| std::env::var("TWINLANE_CPU_LANES").ok()?.parse().ok());

/// What a stage, or a routine, takes at each width.
#[derive(Clone, Copy, Default)]
pub(super) struct Estimate {
    /// The instructions that a gang runs. For a routine with barriers, the first is those of the workgroup.
    run: [f64; 4],
    /// The instructions that are written.
    written: [f64; 4],
    has_open_loop: bool,
    /// It may wait for a lock.
    may_wait: bool,
}

type Estimates = IndexVec<RoutineId, Estimate>;

pub(super) fn choose(
    function: &Function,
    globals: &Globals<'_>,
    schedule: &mut Schedule,
    routines: &Estimates,
) -> Estimate {
    let (size, mut whole) = (globals.workgroup_size(), Estimate::default());
    let model = Model { function, globals, schedule };
    if schedule.stages.is_nested {
        return schedule.stages.list.first().map_or(whole, |stage| estimate(&model, stage, routines));
    }
    // How often each open block runs.
    let (mut widths, mut weights) = (Vec::new(), vec![1.0]);
    for (value, inst) in function.iter() {
        let weight = weights[weights.len() - 1];
        match (schedule.stages.of[value].map(|it| &schedule.stages.list[it as usize]), inst.opcode()) {
            (Some(stage), _) if stage.range.start == value => {
                let estimate = estimate(&model, stage, routines);
                let best = best_width(&estimate, size[0], stage.is_cold);
                let gangs = f64::from(size.iter().product::<u32>() / WIDTHS[best]);
                whole.run[0] += if stage.is_cold { 0.0 } else { weight * gangs * estimate.run[best] };
                whole.has_open_loop |= estimate.has_open_loop;
                widths.push(WIDTHS[best]);
            }
            (Some(_), _) => {}
            (None, Opcode::CallRoutine(_, id)) => {
                whole.run[0] += weight * routines[id].run[0];
                whole.has_open_loop |= routines[id].has_open_loop;
            }
            (None, Opcode::End) => _ = weights.pop(),
            (None, _) => {
                weights.extend((inst.nesting() > 0).then(|| weight * rounds(function, inst, &mut whole)))
            }
        }
    }
    schedule.widths = widths;
    schedule.cycles = (!whole.has_open_loop).then_some(((whole.run[0] / ISSUED) as u64).max(1));
    whole
}

/// Its position in `WIDTHS`. A gang stays within one row, and is always full.
fn best_width(estimate: &Estimate, row: u32, is_cold: bool) -> usize {
    let possible = (0..WIDTHS.len()).filter(|&at| row.is_multiple_of(WIDTHS[at]) && !estimate.may_wait);
    let each = |at: &usize| estimate.run[*at] / f64::from(WIDTHS[*at]);
    let best = match *FORCED {
        Some(forced) => possible.take_while(|&at| WIDTHS[at] <= forced).last(),
        None => (possible.filter(|&at| estimate.written[at] <= LONGEST[at] && (at < 2 || !is_cold)))
            .min_by(|a, b| each(a).total_cmp(&each(b))),
    };
    best.unwrap_or(0)
}

/// How often one invocation runs a block.
fn rounds(function: &Function, opener: &Inst, estimate: &mut Estimate) -> f64 {
    if !opener.has(Effects::LOOPS) {
        return 1.0;
    }
    let known = |at| Some(opener.ty.to_i128(function.constant(*opener.operands().get(at)?)?) as f64);
    let rounds = || Some(((known(1)? - known(0)?) / known(2)?.max(1.0)).ceil().clamp(0.0, 1e5));
    estimate.has_open_loop |= rounds().is_none();
    rounds().unwrap_or(USUAL_ROUNDS)
}

/// An open block of a stage.
#[derive(Clone, Copy)]
struct Block {
    opener: Value,
    /// How often it runs at each width.
    weights: [f64; 4],
    is_masked: bool,
    is_in_while: bool,
}

impl Block {
    fn inner(self, model: &Model<'_>, opener: Value, rounds: f64) -> Self {
        let (inst, Schedule { facts, regular, .. }) = (&model.function[opener], model.schedule);
        let diverges = !facts.controls[opener].is_line(4);
        let share = |width: u32| match inst.opcode() {
            _ if !diverges || model.is_foreseen(inst) => 1.0,
            Opcode::If if width == 1 => 0.5,
            // The longest of the lanes decides.
            Opcode::For { .. } => 1.0 + 0.3 * f64::from(width.ilog2()),
            _ => 1.0,
        };
        Self {
            opener,
            weights: [0, 1, 2, 3].map(|at| self.weights[at] * rounds * share(WIDTHS[at])),
            is_masked: self.is_masked || (diverges && !regular.doubled.contains_key(&opener)),
            is_in_while: self.is_in_while || inst.opcode() == Opcode::Loop,
        }
    }
}

fn estimate(model: &Model<'_>, stage: &Stage, routines: &Estimates) -> Estimate {
    let Model { function, globals, schedule: Schedule { facts, homes, .. } } = model;
    let mut estimate = Estimate { run: [3.0; 4], ..Estimate::default() };
    let mut block =
        Block { opener: stage.range.start, weights: [1.0; 4], is_masked: false, is_in_while: false };
    let mut outer = Vec::new();
    for (value, live) in each(stage.range.clone()).zip(live_vectors(model, stage)) {
        let (inst, mut weights) = (&function[value], block.weights);
        match inst.opcode() {
            Opcode::End => block = outer.pop().unwrap_or(block),
            Opcode::Else if is_shortcut(function, block.opener) => {
                block.weights = weights.map(|it| it * COLD)
            }
            Opcode::CallRoutine(_, id) => {
                estimate.has_open_loop |= routines[id].has_open_loop;
                estimate.may_wait |= routines[id].may_wait;
                (0..4).for_each(|at| estimate.run[at] += weights[at] * (routines[id].run[at] + 10.0));
            }
            _ if inst.nesting() > 0 => {
                outer.push(block);
                block = block.inner(model, value, rounds(function, inst, &mut estimate));
                weights = if inst.has(Effects::LOOPS) { block.weights } else { weights };
            }
            _ => {}
        }
        estimate.may_wait |= block.is_in_while && may_poll(inst, globals);
        for (at, width) in WIDTHS.into_iter().enumerate().filter(|_| homes.of[value] != Home::Once) {
            let setting = Setting { width, is_masked: block.is_masked, is_in_loop: weights[0] > 2.0 };
            let (run, written) = model.instruction(value, setting);
            let in_registers = match facts.shapes[value].is_line(width) {
                true => 1.0,
                false => (REGISTERS / f64::from(live.max(1) * width / 4)).min(1.0),
            };
            estimate.run[at] += weights[at] * run * (2.0 - in_registers);
            estimate.written[at] += written;
        }
    }
    estimate
}

/// At each instruction of a stage, how many values and joins are in vectors.
fn live_vectors(model: &Model<'_>, stage: &Stage) -> impl Iterator<Item = u32> {
    let (Schedule { facts, homes, .. }, range) = (model.schedule, stage.range.clone());
    let (mut deaths, mut declared) = (vec![0; (range.end - range.start).index()], FxHashSet::default());
    each(range.clone()).scan(0, move |live, value| {
        *live -= deaths[(value - range.start).index()];
        let end = match model.function[value].opcode() {
            Opcode::Feed(join) => {
                (!facts.joins[join].is_line(4) && declared.insert(join)).then(|| homes.join_ends[join])
            }
            Opcode::Phi(_) => None,
            _ => {
                (!facts.shapes[value].is_line(4) && homes.of[value] == Home::Local).then(|| homes.ends[value])
            }
        };
        if let Some(end) = end.filter(|&end| value < end && end < range.end) {
            *live += 1;
            deaths[(end - range.start).index()] += 1;
        }
        Some(*live)
    })
}
