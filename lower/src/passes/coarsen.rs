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

use twinlane_ir::internal::{ArrayId, Builtin, Op, Space, StepId, Type};

use super::divisors::by_constant;
use super::rewriter::{Rewriter, rewrite};
use super::{Context, dead_code};
use crate::builder::{Builder, Term};
use crate::plan::{ArgumentSource, COARSENING};
use crate::ssa::{Element, Inst, Kernel, NO_STEP, Value};

const WARP: u32 = 32;
const CHUNK: u32 = WARP * COARSENING;
/// A longer kernel, with its loops counted out, has enough work for each element already.
const MOST_INSTRUCTIONS: u64 = 160;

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
    kernel: Kernel,
    /// The bounds that `gid.x` must be under.
    bounds: Vec<Inst>,
    /// For each array.
    streams: Vec<Stream>,
    /// For each instruction, whether it is an access that moves to the start or the end.
    is_streamed: Vec<bool>,
    has_vectors: bool,
    /// Whether anything but those accesses needs to know the invocation.
    reads_place: bool,
}

pub(super) fn run(kernel: &mut Kernel, context: &Context<'_>) -> bool {
    let width = context.signature.workgroup_size[0];
    let Some(bulk) = (width.is_multiple_of(WARP) && is_light(kernel, context))
        .then(|| Bulk::of(kernel, context))
        .flatten()
    else {
        return false;
    };
    rewrite(kernel, context.target, |mut written| {
        let builder = written.builder;
        let thread = builder.builtin(Builtin::GlobalId(0));
        let (chunk, lane) = (thread >> i128::from(WARP.ilog2()), thread & i128::from(WARP - 1));
        let warps = grid(builder) * i128::from(width / WARP);
        let bounds =
            bulk.bounds.iter().map(|&bound| builder.define(bound, Type::U32) >> i128::from(CHUNK.ilog2()));
        let mut is_whole = chunk.lt(bounds.fold(warps >> i128::from(COARSENING.ilog2()), Term::min));
        for (array, _) in bulk.streams().filter(|_| bulk.has_vectors) {
            is_whole = is_whole & builder.define(Inst::IsAligned(array), Type::BOOL);
        }
        builder.emit(Inst::If(is_whole.value));
        if bulk.has_vectors {
            bulk.write(builder, context, thread * i128::from(COARSENING), 1);
        } else {
            bulk.write(builder, context, chunk * i128::from(CHUNK) + lane, WARP);
        }
        builder.step.set(NO_STEP);
        builder.emit(Inst::Else);
        let first = chunk * i128::from(COARSENING);
        let (end, step) = ((first + i128::from(COARSENING)).min(warps).value, builder.u32(1).value);
        let warp = builder
            .define(Inst::For { start: first.value, end, step, ceiling: None, is_minor: true }, Type::U32);
        let gid = warp * i128::from(WARP) + lane;
        written.old.iter().for_each(|(value, _)| copy_for(&mut written, value, gid, width));
        builder.step.set(NO_STEP);
        builder.emit(Inst::End);
        builder.emit(Inst::End);
    });
    true
}

fn grid<'a>(builder: &'a Builder<'a>) -> Term<'a> {
    builder.define(Inst::Argument(ArgumentSource::Grid(0)), Type::U32)
}

/// Copies an instruction for the invocation `gid`.
fn copy_for<'a>(rewriter: &mut Rewriter<'_, 'a>, value: Value, gid: Term<'a>, width: u32) {
    rewriter.stand_for(value);
    match rewriter.old[value].inst {
        Inst::Builtin(Builtin::GlobalId(0)) => rewriter.replace(value, gid),
        Inst::Builtin(Builtin::LocalId(0)) => {
            rewriter.replace(value, by_constant(Op::Rem, gid, width.into()))
        }
        Inst::Builtin(Builtin::WorkgroupId(0)) => {
            rewriter.replace(value, by_constant(Op::Div, gid, width.into()))
        }
        Inst::Builtin(Builtin::NumWorkgroups(0)) => rewriter.replace(value, grid(gid.builder)),
        Inst::Return => rewriter.builder.emit(Inst::Continue),
        _ => rewriter.copy(value),
    }
}

fn is_own(kernel: &Kernel, index: Value) -> bool {
    matches!(kernel[index].inst, Inst::Builtin(Builtin::GlobalId(0)))
}

/// Whether the kernel is short, keeps to buffers, and leaves each invocation to itself.
fn is_light(kernel: &Kernel, context: &Context<'_>) -> bool {
    // How often the code of each open block runs.
    let (mut open, mut work, mut has_own) = (Vec::new(), 0, false);
    for item in &kernel.items {
        let (times, is_in_loop): (u64, bool) = open.last().copied().unwrap_or((1, false));
        work += times;
        match item.inst {
            _ if work > MOST_INSTRUCTIONS || item.inst.is_meeting() => return false,
            Inst::Loop | Inst::Clear(_) | Inst::Builtin(Builtin::SubgroupLane) => return false,
            Inst::Return if is_in_loop => return false,
            Inst::For { start, end, .. } => {
                let Some((start, end)) = kernel.constant(start).zip(kernel.constant(end)) else {
                    return false;
                };
                open.push((times * end.wrapping_sub(start).clamp(1, MOST_INSTRUCTIONS), true));
            }
            Inst::If(_) => open.push((times, is_in_loop)),
            Inst::End => _ = open.pop(),
            inst => {
                let Some(element) = inst.element() else { continue };
                let array = &context.arrays[element.array.index()];
                if array.is_atomic || !array.space.is_buffer() {
                    return false;
                }
                has_own |= is_own(kernel, element.index);
            }
        }
    }
    has_own
}

impl Bulk {
    fn of(written: &Kernel, context: &Context<'_>) -> Option<Self> {
        let (builder, mut bounds) = (Builder::simplifying(context, written.items.len()), Vec::new());
        let mut rewriter = Rewriter::new(written, &builder);
        for (value, _) in written.iter() {
            let Some((bound, truth)) = comparison_with_bound(written, value) else {
                rewriter.copy(value);
                continue;
            };
            rewriter.replace(value, builder.constant(Type::BOOL, truth.into()));
            bounds.extend(Some(bound).filter(|bound| !bounds.contains(bound)));
        }
        let mut kernel = builder.finish();
        dead_code::run(&mut kernel, context);
        if kernel.items.iter().any(|item| matches!(item.inst, Inst::Return)) {
            return None;
        }
        let mut bulk = Self {
            streams: vec![Stream::default(); context.arrays.len()],
            is_streamed: vec![false; kernel.items.len()],
            has_vectors: true,
            reads_place: false,
            kernel,
            bounds,
        };
        bulk.find_streams(context);
        bulk.is_streamed.contains(&true).then_some(bulk)
    }

    fn find_streams(&mut self, context: &Context<'_>) {
        let (kernel, mut depth) = (&self.kernel, 0);
        for (value, item) in kernel.iter() {
            depth += i32::from(item.inst.opens_block()) - i32::from(matches!(item.inst, Inst::End));
            let Some(Element { array, index, guard, offset, .. }) = item.inst.element() else { continue };
            let (stream, is_load) = (&mut self.streams[array.index()], matches!(item.inst, Inst::Load(_)));
            if depth == 0 && guard.is_none() && offset == 0 && is_own(kernel, index) {
                self.is_streamed[value.index()] = true;
                stream.is_pinned |= is_load && stream.store.is_some();
                *if is_load { &mut stream.load } else { &mut stream.store } = Some(item.step);
            } else {
                stream.is_pinned |= context.arrays[array.index()].space == Space::WriteBuffer;
            }
        }
        let mut varies = vec![false; kernel.items.len()];
        for (value, item) in kernel.iter() {
            use Builtin::{GlobalId, LocalId, WorkgroupId};
            let mut any =
                matches!(item.inst, Inst::Phi(_) | Inst::Builtin(GlobalId(0) | LocalId(0) | WorkgroupId(0)));
            let mut reads_own = false;
            item.inst.for_each_operand(|operand| {
                any |= varies[operand.index()];
                reads_own |= is_own(kernel, operand);
            });
            varies[value.index()] = any;
            if let Some(Element { array, index, .. }) = item.inst.element() {
                self.is_streamed[value.index()] &= !self.streams[array.index()].is_pinned;
                // Four elements of 8 bytes are too many for one access.
                let fits = context.arrays[array.index()].element.size_bytes() <= 4;
                self.has_vectors &= (self.is_streamed[value.index()] && fits) || !varies[index.index()];
            }
            self.reads_place |= match (item.inst, self.is_streamed[value.index()]) {
                (Inst::Store(_, stored), true) => is_own(kernel, stored),
                (Inst::Builtin(LocalId(0) | WorkgroupId(0)), _) => true,
                (_, is_streamed) => !is_streamed && reads_own,
            };
        }
    }

    fn streams(&self) -> impl Iterator<Item = (ArrayId, Stream)> {
        let moves = |stream: &Stream| !stream.is_pinned && stream.load.or(stream.store).is_some();
        (0..).map(ArrayId::new).zip(self.streams.iter().copied()).filter(move |(_, stream)| moves(stream))
    }

    /// The invocations `first`, `first + stride` and so on.
    fn write<'a>(&self, builder: &'a Builder<'a>, context: &Context<'_>, first: Term<'a>, stride: u32) {
        let element = |array, turn: usize| Element {
            offset: (turn as u32 * stride) as u16,
            is_aligned: self.has_vectors,
            ..Element::new(array, first.value, None)
        };
        // What each stream's elements hold, for each turn.
        let mut held = vec![[first; COARSENING as usize]; self.streams.len()];
        for (array, step) in self.streams().filter_map(|(array, stream)| Some((array, stream.load?))) {
            builder.step.set(step);
            let ty = context.arrays[array.index()].element.value_type();
            held[array.index()] =
                std::array::from_fn(|turn| builder.define(Inst::Load(element(array, turn)), ty));
        }
        let mut rewriter = Rewriter::new(&self.kernel, builder);
        for (turn, distance) in (0..COARSENING).map(|turn| turn * stride).enumerate() {
            builder.step.set(NO_STEP);
            let gid = if turn == 0 || !self.reads_place { first } else { first + i128::from(distance) };
            for (value, item) in self.kernel.iter() {
                match (item.inst, self.is_streamed[value.index()]) {
                    (Inst::Load(from), true) => rewriter.replace(value, held[from.array.index()][turn]),
                    (Inst::Store(to, stored), true) => held[to.array.index()][turn] = rewriter.term(stored),
                    _ => copy_for(&mut rewriter, value, gid, context.signature.workgroup_size[0]),
                }
            }
        }
        for (array, step) in self.streams().filter_map(|(array, stream)| Some((array, stream.store?))) {
            builder.step.set(step);
            for (turn, stored) in held[array.index()].iter().enumerate() {
                builder.emit(Inst::Store(element(array, turn), stored.value));
            }
        }
    }
}

/// If `value` compares `gid.x` with a bound of the launch: the bound, and the result under it.
fn comparison_with_bound(kernel: &Kernel, value: Value) -> Option<(Inst, bool)> {
    let Inst::Apply { op, operands, .. } = kernel[value].inst else { return None };
    let side = match op {
        Op::Lt | Op::Ge => 0,
        Op::Gt | Op::Le => 1,
        _ => return None,
    };
    match kernel[operands[1 - side]].inst {
        _ if !is_own(kernel, operands[side]) => None,
        Inst::Constant(bits) if bits < CHUNK.into() => None,
        bound @ (Inst::Constant(_) | Inst::Argument(_)) => Some((bound, matches!(op, Op::Lt | Op::Gt))),
        _ => None,
    }
}
