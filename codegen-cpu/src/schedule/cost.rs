//! Chooses the width of each stage, by an estimate of its time.
//!
//! Wide gangs share the work on lines and on control. They lose where lanes go different ways or to scattered
//! addresses, since 128-bit vectors have no gather, and where their values outnumber the registers.

use std::sync::LazyLock;

use twinlane_ir::internal::{ArrayId, Effects, IndexVec, Op, RoutineId, Space, Type, each};
use twinlane_lower::module::{Function, Globals, Inst, Opcode, Value, Verb};

use super::homes::Home;
use super::stages::{Stage, is_shortcut};
use super::{Schedule, WIDEST};

const WIDTHS: [u32; 4] = [1, 4, 8, WIDEST];
/// The vector registers that are not needed for the operands of one instruction.
const REGISTERS: f64 = 13.0;
/// The rounds that a loop is taken to have, if they are not known.
const USUAL_ROUNDS: f64 = 12.0;
/// What a branch that the data decides costs, on average, in instructions.
const MISPREDICTION: f64 = 25.0;
/// Compiling takes some microseconds for each instruction. A stage is this long at most, at each width.
const LONGEST: [f64; 4] = [f64::INFINITY, 60_000.0, 3_000.0, 2_000.0];
/// About so many instructions run in a cycle.
const ISSUED: f64 = 3.0;

/// Lets tests and tuning choose the width of every stage that can have it.
static FORCED: LazyLock<Option<u32>> =
    LazyLock::new(|| std::env::var("TWINLANE_CPU_LANES").ok()?.parse().ok());

/// What a stage, or a routine, takes at each width.
#[derive(Clone, Copy, Default)]
pub(super) struct Estimate {
    /// The instructions that a gang runs. For a routine with barriers, those of the workgroup.
    run: [f64; 4],
    /// The instructions that are written.
    written: [f64; 4],
    has_open_loop: bool,
}

/// Whether an operation has no vector form, and is done for one lane after another.
pub(crate) fn is_by_lanes(op: Op, ty: Type) -> bool {
    match op {
        Op::Div | Op::Rem => ty.is_integer(),
        Op::Clz | Op::Ctz | Op::ReverseBits => true,
        Op::MulHi => ty.width() == 64,
        Op::Convert(to) if ty.is_float() => to.is_integer() && ty.width().max(to.width()) == 64,
        Op::Convert(to) => to.is_float() && ty.width() == 64,
        _ => false,
    }
}

pub(super) fn choose_widths(
    function: &Function,
    globals: &Globals<'_>,
    schedule: &mut Schedule,
    routines: &IndexVec<RoutineId, Estimate>,
) -> Estimate {
    let (size, mut whole) = (globals.workgroup_size(), Estimate::default());
    let model = Model { function, globals, schedule, routines };
    if schedule.stages.is_nested {
        return schedule.stages.list.first().map_or(whole, |stage| model.stage(stage));
    }
    let (mut widths, mut weights) = (Vec::new(), vec![1.0]);
    for (value, inst) in function.iter() {
        let weight = weights[weights.len() - 1];
        match (schedule.stages.of[value].map(|it| &schedule.stages.list[it as usize]), inst.opcode()) {
            (Some(stage), _) if stage.range.start == value => {
                let estimate = model.stage(stage);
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
            (None, _) if inst.nesting() > 0 => weights.push(weight * model.rounds(inst, &mut whole)),
            (None, _) => {}
        }
    }
    schedule.widths = widths;
    schedule.cycles = (!whole.has_open_loop).then_some((whole.run[0] / ISSUED) as u64 + 1);
    whole
}

/// Its position in `WIDTHS`. A gang stays within one row, and is always full.
fn best_width(estimate: &Estimate, row: u32, is_cold: bool) -> usize {
    let possible = (0..WIDTHS.len()).filter(|&at| row.is_multiple_of(WIDTHS[at]));
    let each = |at: &usize| estimate.run[*at] / f64::from(WIDTHS[*at]);
    let best = match *FORCED {
        Some(forced) => possible.filter(|&at| WIDTHS[at] <= forced).next_back(),
        None => (possible.filter(|&at| estimate.written[at] <= LONGEST[at] && (at < 2 || !is_cold)))
            .min_by(|a, b| each(a).total_cmp(&each(b))),
    };
    best.unwrap_or(0)
}

struct Model<'a> {
    function: &'a Function,
    globals: &'a Globals<'a>,
    schedule: &'a Schedule,
    routines: &'a IndexVec<RoutineId, Estimate>,
}

impl Model<'_> {
    fn rounds(&self, opener: &Inst, estimate: &mut Estimate) -> f64 {
        if !opener.has(Effects::LOOPS) {
            return 1.0;
        }
        let known = |at| Some(opener.ty.to_i128(self.function.constant(*opener.operands().get(at)?)?) as f64);
        let rounds = || Some(((known(1)? - known(0)?) / known(2)?).ceil().clamp(0.0, 1e9));
        let rounds = rounds().filter(|it| !it.is_nan());
        estimate.has_open_loop |= rounds.is_none();
        rounds.unwrap_or(USUAL_ROUNDS)
    }

    fn stage(&self, stage: &Stage) -> Estimate {
        let Schedule { facts, homes, .. } = self.schedule;
        let mut estimate = Estimate { run: [3.0; 4], ..Estimate::default() };
        // For each open block, how often it runs at each width. And how many vectors die at each instruction.
        let (mut weights, mut blocks) = (vec![[1.0; 4]], Vec::new());
        let (start, mut live, mut irregular) = (stage.range.start, 0.0f64, 0);
        let mut deaths = vec![0.0; (stage.range.end - start).index()];
        let mut declared = rustc_hash::FxHashSet::default();
        for (value, inst) in each(stage.range.clone()).map(|it| (it, &self.function[it])) {
            let mut weight = weights[weights.len() - 1];
            live -= deaths[(value - start).index()];
            let end = match inst.opcode() {
                Opcode::Feed(join) if !facts.joins[join].is_line(4) && declared.insert(join) => {
                    Some(homes.join_ends[join])
                }
                Opcode::Feed(_) | Opcode::Phi(_) => None,
                _ => (!facts.shapes[value].is_line(4) && homes.of[value] == Home::Local)
                    .then(|| homes.ends[value]),
            };
            if let Some(end) = end.filter(|&end| value < end && end < stage.range.end) {
                live += 1.0;
                deaths[(end - start).index()] += 1.0;
            }
            match inst.opcode() {
                Opcode::End => {
                    weights.pop();
                    irregular -= usize::from(blocks.pop().is_some_and(|it| self.is_irregular(it)));
                }
                Opcode::Else if blocks.last().is_some_and(|&it| is_shortcut(self.function, it)) => {
                    weights.last_mut().into_iter().flatten().for_each(|it| *it /= 32.0);
                }
                Opcode::CallRoutine(_, id) => estimate.has_open_loop |= self.routines[id].has_open_loop,
                _ if inst.nesting() > 0 => {
                    let rounds = self.rounds(inst, &mut estimate);
                    let inner = [0, 1, 2, 3].map(|at| weight[at] * rounds * self.share(value, WIDTHS[at]));
                    weight = if inst.has(Effects::LOOPS) { inner } else { weight };
                    weights.push(inner);
                    blocks.push(value);
                    irregular += usize::from(self.is_irregular(value));
                }
                _ => {}
            }
            for (at, width) in WIDTHS.into_iter().enumerate().filter(|_| homes.of[value] != Home::Once) {
                let (mut run, written) = self.instruction(value, at, irregular > 0);
                // One invocation comes back to a line of the cache only after all its rounds, if it is still there.
                if width == 1 && weight[0] > 2.0 && self.is_buffer_row(inst) {
                    run += 8.0;
                }
                if !facts.shapes[value].is_line(width) {
                    run *= 2.0 - (REGISTERS / (live.max(1.0) * f64::from(width / 4))).min(1.0);
                }
                estimate.run[at] += weight[at] * run;
                estimate.written[at] += written;
            }
        }
        estimate
    }

    /// Whether control that is not uniform follows from the position alone, and so is easy to predict.
    fn is_regular(&self, opener: &Inst) -> bool {
        let Schedule { regular, homes, .. } = self.schedule;
        let is_plain = |&it: &Value| regular.is_such[it] || homes.of[it] == Home::Recomputed;
        !opener.operands().is_empty() && opener.operands().iter().all(is_plain)
    }

    /// Whether a block runs under a mask that often lacks lanes.
    fn is_irregular(&self, block: Value) -> bool {
        !self.schedule.facts.controls[block].is_line(4) && !self.schedule.regular.doubled.contains_key(&block)
    }

    /// How often a gang runs a block, for each time that one invocation would.
    fn share(&self, block: Value, width: u32) -> f64 {
        let (inst, control) = (&self.function[block], self.schedule.facts.controls[block]);
        match inst.opcode() {
            _ if control.is_line(4) || self.is_regular(inst) => 1.0,
            Opcode::If if width == 1 => 0.5,
            // The longest of the lanes decides.
            Opcode::For { .. } => 1.0 + 0.3 * f64::from(width.ilog2()),
            _ => 1.0,
        }
    }

    /// The instructions that it runs, and that are written for it.
    fn instruction(&self, value: Value, at: usize, is_masked: bool) -> (f64, f64) {
        let (inst, facts, width) = (&self.function[value], &self.schedule.facts, WIDTHS[at]);
        let (lanes, parts) = (f64::from(width), f64::from((width * inst.ty.width().max(32)).div_ceil(128)));
        let diverges = !facts.controls[value].is_line(width);
        let both = |count: f64| (count, count);
        match inst.opcode() {
            Opcode::CallRoutine(_, id) => (self.routines[id].run[at] + 10.0, 8.0),
            Opcode::Access(verb, access) => self.access(inst, verb, access.array, width, is_masked),
            Opcode::If | Opcode::While if width == 1 => {
                let is_foreseen = facts.shapes[inst.operand(0)].is_line(4) || self.is_regular(inst);
                (
                    if is_foreseen {
                        1.0
                    } else if inst.opcode() == Opcode::If {
                        MISPREDICTION
                    } else {
                        4.0
                    },
                    2.0,
                )
            }
            _ if inst.nesting() > 0 => both(if diverges { 6.0 + 3.0 * lanes / 4.0 } else { 3.0 }),
            Opcode::Feed(_) => both(if diverges && is_masked { 3.0 * parts } else { 0.0 }),
            Opcode::Phi(_) | Opcode::Compose | Opcode::Extract(_) | Opcode::Label(_) | Opcode::End => {
                both(0.0)
            }
            Opcode::Apply(op, ty) | Opcode::Exact(op, ty) => {
                let own = match op {
                    Op::Div | Op::Rem | Op::Sqrt | Op::Rsqrt => 12.0,
                    Op::Min | Op::Max if ty.is_float() => 7.0,
                    Op::Convert(to) if to == Type::F16 || ty == Type::F16 => 12.0,
                    Op::Bitcast(_) => 0.0,
                    _ => 1.0,
                };
                let is_shift = matches!(op, Op::Shl | Op::Shr | Op::Rotl | Op::Rotr);
                match op {
                    _ if facts.shapes[value].is_line(width) => both(own),
                    _ if is_by_lanes(op, ty) => (lanes * (own + 7.0) + 15.0, 20.0),
                    _ if is_shift && !facts.shapes[inst.operand(1)].is_uniform(width) => both(25.0 * parts),
                    // A guard of a line is one test for the gang.
                    Op::Lt if inst.operands().iter().all(|&it| facts.shapes[it].is_line(width)) => both(3.0),
                    Op::And if ty == Type::BOOL => both(1.0),
                    Op::Rotl | Op::Rotr | Op::Select | Op::Popcount => both(3.0 * parts),
                    Op::Lt | Op::Le | Op::Gt | Op::Ge | Op::Convert(_) => both(own.max(2.0) * parts),
                    Op::MulHi => both(7.0 * parts),
                    _ => both(own * parts),
                }
            }
            _ => both(if facts.shapes[value].is_line(width) { 1.0 } else { parts }),
        }
    }

    fn is_buffer_row(&self, inst: &Inst) -> bool {
        let is_row = |it: super::Shape| it.is_line(4) && it.stride == 1;
        inst.access().is_some_and(|it| {
            self.globals.space(it.array).is_buffer() && is_row(self.schedule.facts.shapes[inst.operand(0)])
        })
    }

    fn access(&self, inst: &Inst, verb: Verb, array: ArrayId, width: u32, is_masked: bool) -> (f64, f64) {
        let space = if self.schedule.tallies.contains_key(&array) {
            Space::Shared
        } else {
            self.globals.space(array)
        };
        let (index, lanes) = (self.schedule.facts.shapes[inst.operand(0)], f64::from(width));
        let (each, guard) = (inst.ty.lanes() as f64, f64::from(u8::from(inst.guard().is_some())));
        let is_row = index.is_line(width) && index.stride == u32::from(space != Space::Private);
        let own = if space.is_buffer() && matches!(verb, Verb::Atomic(_)) { 20.0 } else { each };
        let run = match verb {
            _ if width == 1 => own + guard,
            Verb::Atomic(_) if !(space.is_buffer() || is_masked) => lanes * (2.5 + guard),
            Verb::Atomic(_) => lanes * (own + 8.0) + 15.0,
            _ if is_row && each == 1.0 => lanes / 4.0 + 2.0 * guard,
            _ if index.is_uniform(width) && space != Space::Private => 2.0 * each + guard,
            _ if index.is_line(width) => lanes * (1.0 + 0.6 * each) + 2.0 * guard,
            Verb::Store if is_masked => lanes * (7.5 + each),
            // All the lanes wait for memory at once.
            _ => lanes * (2.0 + each + 0.7 * guard) + 8.0,
        };
        (run, run.min(4.0 * lanes) + if width == 1 { 3.0 * guard } else { 35.0 * guard })
    }
}
