//! Gives each thread four invocations, so that it has more bytes in flight and can move them as vectors.
//!
//! A warp takes a *chunk*: four warps' worth of consecutive `gid.x`. If all of the chunk is in the
//! grid and under each bound that the kernel compares `gid.x` with, the thread loads its elements, runs
//! four copies of the body with no such comparison, and stores. Otherwise the warp runs the kernel as
//! written, once for each quarter of the chunk. Only invocations that never meet can be shared out so,
//! and for them any order is right.
//!
//! Where every access that varies is at `gid.x`, a thread's invocations are neighbours. With any
//! other, neighbours stay in neighbouring lanes, so that no access touches more sectors than it did.

use twinlane_ir::internal::{ArrayId, Builtin, Effects, IndexVec, Op, Space, StepId, Type, table};

use super::divisors::by_constant;
use super::{dead_code, link_math, simplify};
use crate::build::{Builder, Rewriter, Term, rewrite};
use crate::module::{Bits, Function, Globals, Inst, NO_STEP, Opcode, Value, Verb};
use crate::pass::Pass;
use crate::plan::{ArgumentSource, COARSENING};

const WARP: u32 = 32;
const CHUNK: u32 = WARP * COARSENING;
/// A longer kernel, with its loops counted out, has enough work for each element already.
const MOST_INSTRUCTIONS: u64 = 160;
/// About what a function of the math library adds to that.
const FUNCTION_INSTRUCTIONS: u64 = 24;

/// A buffer that every invocation surely accesses at its own `gid.x`.
#[derive(Clone, Copy, Default)]
struct Stream {
    /// The steps of its last load and its last store.
    load: Option<StepId>,
    store: Option<StepId>,
    /// Some other access could see the difference if these moved.
    is_pinned: bool,
}

/// The kernel as it is for a whole chunk.
struct Bulk {
    function: Function,
    /// The bounds that `gid.x` must be under.
    bounds: Vec<Opcode>,
    streams: IndexVec<ArrayId, Stream>,
    /// For each instruction, whether it is an access that moves to the start or the end.
    is_streamed: IndexVec<Value, bool>,
    has_vectors: bool,
    /// Whether anything but those accesses needs to know the invocation.
    reads_place: bool,
}

pub(crate) fn run(function: &mut Function, globals: &mut Globals<'_>) {
    // One launch grid serves all the functions, and the pass builds on `simplify`.
    let passes = &mut globals.machine.passes;
    if globals.options.any_grid || globals.plan.actions.len() > 1 || !passes.contains(Pass::Simplify) {
        *passes = passes.without(Pass::Coarsen);
        return;
    }
    let width = globals.workgroup_size()[0];
    if function.routine.is_some() || !width.is_multiple_of(WARP) || !is_light(function, globals) {
        return;
    }
    let Some(bulk) = Bulk::of(function, globals) else { return };
    globals.plan.is_coarsened = true;
    rewrite(function, |mut written| {
        let builder = written.builder;
        let thread = builder.builtin(Builtin::GlobalId(0));
        let (chunk, lane) = (thread >> i128::from(WARP.ilog2()), thread & i128::from(WARP - 1));
        let warps = builder.argument(ArgumentSource::Grid(0)) * i128::from(width / WARP);
        let bounds = bulk
            .bounds
            .iter()
            .map(|&bound| builder.define(bound, Type::U32, &[]) >> i128::from(CHUNK.ilog2()));
        let mut is_whole = chunk.lt(bounds.fold(warps >> i128::from(COARSENING.ilog2()), Term::min));
        for (array, _) in bulk.streams().filter(|_| bulk.has_vectors) {
            is_whole = is_whole & builder.define(Opcode::IsAligned(array), Type::BOOL, &[]);
        }
        builder.emit(Opcode::If, &[is_whole.value]);
        if bulk.has_vectors {
            bulk.write(builder, globals, thread * i128::from(COARSENING), 1);
        } else {
            bulk.write(builder, globals, chunk * i128::from(CHUNK) + lane, WARP);
        }
        builder.step.set(NO_STEP);
        builder.emit(Opcode::Else, &[]);
        let first = chunk * i128::from(COARSENING);
        let warp = builder.open_for([first, (first + i128::from(COARSENING)).min(warps)], 1, true);
        let gid = warp * i128::from(WARP) + lane;
        written.old.iter().for_each(|(value, _)| copy_for(&mut written, value, gid, width));
        builder.step.set(NO_STEP);
        builder.emit(Opcode::End, &[]);
        builder.emit(Opcode::End, &[]);
    });
}

/// Copies an instruction for the invocation `gid`.
#[inline]
fn copy_for<'a>(rewriter: &mut Rewriter<'a>, value: Value, gid: Term<'a>, width: u32) {
    rewriter.stand_for(value);
    let term = match rewriter.old[value].opcode() {
        Opcode::Builtin(Builtin::GlobalId(0)) => gid,
        Opcode::Builtin(Builtin::LocalId(0)) => by_constant(Op::Rem, gid, width.into()),
        Opcode::Builtin(Builtin::WorkgroupId(0)) => by_constant(Op::Div, gid, width.into()),
        Opcode::Builtin(Builtin::NumWorkgroups(0)) => gid.builder.argument(ArgumentSource::Grid(0)),
        Opcode::Return => return rewriter.builder.emit(Opcode::Continue, &[]),
        _ => return rewriter.copy(value),
    };
    rewriter.replace(value, term);
}

/// Whether the function is short, keeps to buffers and tables, and leaves each invocation to itself.
fn is_light(function: &Function, globals: &Globals<'_>) -> bool {
    // How often the code of each open block runs.
    let (mut open, mut work, mut has_own) = (Vec::new(), 0, false);
    for inst in function.insts() {
        let (times, is_in_loop): (u64, bool) = open.last().copied().unwrap_or((1, false));
        work += times * if link_math::function_of(inst).is_some() { FUNCTION_INSTRUCTIONS } else { 1 };
        let array = inst.opcode().array().map(|array| &globals.arrays[array]);
        if work > MOST_INSTRUCTIONS
            || inst.has(Effects::CONVERGES | Effects::REPORTS)
            || (is_in_loop && inst.has(Effects::STOPS))
            || matches!(
                inst.opcode(),
                Opcode::Builtin(Builtin::SubgroupLane | Builtin::SubgroupId) | Opcode::CallRoutine(..)
            )
            || array
                .is_some_and(|array| array.is_atomic || matches!(array.space, Space::Shared | Space::Private))
        {
            return false;
        }
        if inst.has(Effects::LOOPS) {
            let bound = |at: usize| function.constant(*inst.operands().get(at)?);
            let Some((start, end)) = bound(0).zip(bound(1)) else { return false };
            open.push((times * end.wrapping_sub(start).clamp(1, MOST_INSTRUCTIONS), true));
        } else if inst.nesting() > 0 {
            open.push((times, is_in_loop));
        }
        open.pop_if(|_| inst.nesting() < 0);
        has_own |= inst.access().is_some() && function.is_own(inst.operand(0));
    }
    has_own
}

impl Bulk {
    fn of(written: &Function, globals: &mut Globals<'_>) -> Option<Self> {
        let (mut function, mut bounds) = (written.clone(), Vec::new());
        for inst in function.insts_mut() {
            let Some((bound, truth)) = comparison_with_bound(written, inst) else { continue };
            *inst = Inst::new(Opcode::Constant(Bits(truth.into())), Type::BOOL, &[]);
            bounds.extend(Some(bound).filter(|bound| !bounds.contains(bound)));
        }
        simplify::run_on(&mut function, globals);
        dead_code::run(&mut function, globals);
        if function.insts().iter().any(|inst| inst.has(Effects::STOPS)) {
            return None;
        }
        let (streams, is_streamed) = (table(Stream::default(), globals.arrays.len()), function.table(false));
        let mut bulk = Self { function, bounds, streams, is_streamed, has_vectors: true, reads_place: false };
        bulk.find_streams(globals);
        bulk.is_streamed.contains(&true).then_some(bulk)
    }

    fn find_streams(&mut self, globals: &Globals<'_>) {
        let (function, mut depth) = (&self.function, 0);
        for (value, inst) in function.iter() {
            depth += inst.nesting();
            let Some(array) = inst.opcode().array() else { continue };
            let (stream, is_load) = (&mut self.streams[array], inst.has(Effects::READS));
            if depth == 0
                && globals.space(array).is_buffer()
                && inst.guard().is_none()
                && function.is_at_own_element(inst)
            {
                self.is_streamed[value] = true;
                stream.is_pinned |= is_load && stream.store.is_some();
                *if is_load { &mut stream.load } else { &mut stream.store } = Some(inst.step);
            } else {
                stream.is_pinned |= globals.space(array) == Space::WriteBuffer;
            }
        }
        let mut varies = function.table(false);
        for (value, inst) in function.iter() {
            let is_part_of_place =
                matches!(inst.opcode(), Opcode::Builtin(Builtin::LocalId(0) | Builtin::WorkgroupId(0)));
            varies[value] = is_part_of_place
                || function.is_own(value)
                || inst.has(Effects::READS_JOIN)
                || inst.operands().iter().any(|&operand| varies[operand]);
            if let Some(access) = inst.access() {
                self.is_streamed[value] &= !self.streams[access.array].is_pinned;
                // Four elements of 8 bytes are too many for one access.
                let fits = globals.arrays[access.array].element.size_bytes() <= 4 && !inst.ty.is_vector();
                self.has_vectors &= (self.is_streamed[value] && fits) || !varies[inst.operand(0)];
            }
            let kept = &inst.operands()[usize::from(self.is_streamed[value])..];
            self.reads_place |= is_part_of_place || kept.iter().any(|&operand| function.is_own(operand));
        }
    }

    fn streams(&self) -> impl Iterator<Item = (ArrayId, &Stream)> {
        self.streams.iter_enumerated().filter(|(_, it)| !it.is_pinned && it.load.or(it.store).is_some())
    }

    /// The invocations `first`, `first + stride` and so on.
    fn write<'a>(&'a self, builder: &'a Builder, globals: &Globals<'_>, first: Term<'a>, stride: u32) {
        const TURNS: usize = COARSENING as usize;
        let access = |verb, array, ty, turn: usize, values: &[Value]| {
            let mut inst = Inst::access_to(verb, array, ty, first.value, values);
            inst.access_mut().into_iter().for_each(|access| access.offset = turn as u16 * stride as u16);
            builder.add(inst).value
        };
        // What each stream's elements hold, for each turn.
        let mut held: IndexVec<ArrayId, _> = table([first.value; TURNS], self.streams.len());
        for (array, step) in self.streams().filter_map(|(array, stream)| Some((array, stream.load?))) {
            builder.step.set(step);
            let ty = globals.arrays[array].element.value_type();
            let vector = self.has_vectors.then(|| access(Verb::Load, array, ty.vector(TURNS), 0, &[]));
            held[array] = std::array::from_fn(|turn| match vector {
                Some(vector) => builder.define(Opcode::Extract(turn as u8), ty, &[vector]).value,
                None => access(Verb::Load, array, ty, turn, &[]),
            });
        }
        let mut rewriter = Rewriter::new(&self.function, builder);
        for (turn, distance) in (0..COARSENING).map(|turn| turn * stride).enumerate() {
            builder.step.set(NO_STEP);
            let gid = if turn == 0 || !self.reads_place { first } else { first + i128::from(distance) };
            for (value, inst) in self.function.iter() {
                match inst.access().filter(|_| self.is_streamed[value]).map(|it| &mut held[it.array][turn]) {
                    Some(held) if inst.has(Effects::WRITES) => *held = rewriter.term(inst.operand(1)).value,
                    Some(held) => rewriter.replace(value, Term { builder, value: *held, ty: inst.ty }),
                    None => copy_for(&mut rewriter, value, gid, globals.workgroup_size()[0]),
                }
            }
        }
        for (array, step) in self.streams().filter_map(|(array, stream)| Some((array, stream.store?))) {
            builder.step.set(step);
            let ty = globals.arrays[array].element.value_type();
            if self.has_vectors {
                let vector = builder.define(Opcode::Compose, ty.vector(TURNS), &held[array]);
                access(Verb::Store, array, vector.ty, 0, &[vector.value]);
            } else {
                (0..TURNS).for_each(|turn| _ = access(Verb::Store, array, ty, turn, &[held[array][turn]]));
            }
        }
    }
}

/// If `inst` compares `gid.x` with a bound of the launch: the bound, and the result under it.
fn comparison_with_bound(function: &Function, inst: &Inst) -> Option<(Opcode, bool)> {
    let (op, _, operands) = inst.as_apply()?;
    let side = match op {
        Op::Lt | Op::Ge => 0,
        Op::Gt | Op::Le => 1,
        _ => return None,
    };
    match function[operands[1 - side]].opcode() {
        _ if !function.is_own(operands[side]) => None,
        Opcode::Constant(bits) if { bits.0 } < u64::from(CHUNK) => None,
        bound @ (Opcode::Constant(_) | Opcode::Argument(_)) => Some((bound, matches!(op, Op::Lt | Op::Gt))),
        _ => None,
    }
}
