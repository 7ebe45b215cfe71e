//! Decides which loops to unroll and how far, and which private arrays can then live in registers.
//!
//! It estimates, by working out each value for one sample round. Nothing rests on that being right: the walk
//! that unrolls knows the true values, and leaves a loop or refuses an array where they differ.

use twinlane_ir::Unroll;
use twinlane_ir::internal::{Array, Effects, IndexVec, Op, Space, table};

use crate::module::{Function, Globals, Inst, JoinId, Opcode, Value};
use crate::pass::Pass;
use crate::passes::simplify::{Arrays, MOST_CHOSEN_AMONG, Wishes, bit_of};
use crate::passes::{counts, link_math};

/// A thread has no more registers than this.
const MOST_WORDS: usize = 256;
/// The machine instructions that a loop may come to: where that keeps an array in registers, and otherwise.
const HEAVIEST_NEEDED: u64 = 8192;
const HEAVIEST: u64 = 1024;
/// The most rounds that are written out unasked: of a whole loop, and for each round of a longer one.
const MOST_ROUNDS: u64 = 64;
const MOST_AT_ONCE: u64 = 32;
/// A CPU runs ahead into later rounds by itself.
const MOST_AT_ONCE_ON_CPU: u64 = 4;
/// About what a function of the math library comes to.
const FUNCTION_WEIGHT: u64 = 32;

#[derive(Default)]
pub(super) struct Plan {
    pub wishes: Wishes,
    /// Loops that need more than the walk does, with their `End`s. In order, and none is within another.
    pub copied: Vec<(Value, Value, Unroll)>,
    /// Whether there is such a loop whose bounds are yet to become constants.
    pub has_waiting: bool,
    /// The cold loops that the driver should leave rolled too, so that they take no more registers than hot ones.
    pub minor: Vec<Value>,
}

#[derive(Clone, Copy, Default)]
struct Loop {
    opener: Value,
    end: Value,
    /// The position of the loop around it.
    outer: Option<usize>,
    count: Option<u64>,
    is_cold: bool,
    has_jumps: bool,
    has_checks: bool,
    /// On a CPU, each copy of a barrier would end a loop over the invocations.
    has_costly_barriers: bool,
    /// The private arrays that it declares, and those whose indices follow its rounds.
    declares: Arrays,
    serves: Arrays,
    /// The instructions that a round is likely to leave, without those of inner loops.
    weight: u64,
}

#[derive(Clone, Copy, Default)]
struct Sample {
    /// The value in some round, if it is a constant once the loops are unrolled.
    bits: Option<u64>,
    /// Those loops, with a bit for each depth.
    loops: u64,
}

pub(super) struct Survey {
    /// In the order in which they open.
    loops: Vec<Loop>,
    /// The arrays that are declared here, and that nothing is known to keep in memory.
    arrays: Arrays,
}

/// Whether a function may have anything to gain. Short loops that keep to registers and shared memory are not
/// reason enough, where a driver unrolls those as well.
pub(super) fn is_promising(function: &Function, globals: &Globals<'_>) -> bool {
    let passes = globals.machine.passes;
    if (!globals.program.unrolls.is_empty() && function.insts().iter().any(|it| asked(it, globals).is_some()))
        || (passes.contains(Pass::Registers)
            && globals.has_space(Space::Private)
            && function.any(|it| matches!(it, Opcode::Clear(_))))
    {
        return true;
    }
    let loops = function
        .iter()
        .take_while(|_| passes.contains(Pass::AutoUnroll) && function.may_have(Effects::LOOPS));
    loops.filter(|(_, inst)| inst.has(Effects::LOOPS)).any(|(opener, inst)| {
        if matches!(inst.opcode(), Opcode::Loop) {
            return counts::tested_by(function, opener).is_some();
        }
        likely_count(function, inst, |it| function.constant(it)).is_some_and(|count| {
            let mut depth = 0;
            let mut body = function.insts()[opener + 1..].iter().take_while(|inst| {
                depth += inst.nesting();
                depth >= 0
            });
            let is_far =
                |inst: &Inst| inst.access().is_some_and(|it| globals.space(it.array) != Space::Shared);
            count > MOST_AT_ONCE
                || globals.machine.is_cpu
                || body.any(|inst| inst.has(Effects::LOOPS) || is_far(inst))
        })
    })
}

pub(super) fn fits_registers(array: &Array) -> bool {
    array.count.is_some_and(|count| count as usize * array.element.size_bytes().div_ceil(4) <= MOST_WORDS)
}

/// How far an instruction asks to be unrolled, if it is a `for` that does.
fn asked(inst: &Inst, globals: &Globals<'_>) -> Option<Unroll> {
    let unrolls = (inst.opcode() == Opcode::For { is_minor: false }).then_some(&globals.program.unrolls)?;
    Some(unrolls[unrolls.binary_search_by_key(&inst.step, |it| it.0).ok()?].1)
}

fn likely_count(function: &Function, opener: &Inst, known: impl Fn(Value) -> Option<u64>) -> Option<u64> {
    match opener.applied_to().map(&known) {
        [Some(_), Some(_), _] => counts::between(counts::bounds(opener, known)?),
        // As in `lid.x..1024 step 256`, where the start is under the step.
        [None, Some(end), Some(step @ 8..)] => Some(end.div_ceil(step)),
        [None, None, Some(_)] if function[opener.operand(1)].as_apply().is_some() => {
            counts::of_span(function, opener)
        }
        _ => None,
    }
}

/// The bits for the depths under this one. The deepest loops have none, and are taken to stay.
fn depths_under(depth: usize) -> u64 {
    !u64::MAX.unbounded_shl(depth as u32)
}

impl Survey {
    pub fn of(function: &Function, globals: &Globals<'_>, is_cold: bool) -> Self {
        let (ends, mut samples) = (function.partners(), function.table(Sample::default()));
        // What each join was last fed, and how many loops are around its declaration.
        let mut joins: IndexVec<JoinId, Option<(Option<u64>, usize)>> = table(None, function.joins.len());
        let (mut loops, mut open) = (Vec::<Loop>::new(), Vec::<usize>::new());
        // `rolled` has the open loops whose counts are unknown.
        let (mut declared, mut refused, mut rolled) = (0, 0, 0);
        let (mut shortcuts, mut cold_until) =
            (Vec::new(), if is_cold { function.end() } else { Value::new(0) });
        for (value, inst) in function.iter() {
            let mut sample = Sample::default();
            inst.for_each_operand(|operand| sample.loops |= samples[operand].loops);
            let known = |it: Value| samples[it].bits.filter(|_| samples[it].loops & rolled == 0);
            let (mut own, mut weight) = (Loop::default(), 1);
            match inst.opcode() {
                Opcode::Constant(bits) => (sample.bits, weight) = (Some(bits.0), 0),
                Opcode::Builtin(_) | Opcode::Argument(_) | Opcode::Compose | Opcode::Extract(_) => weight = 0,
                Opcode::Apply(..) if link_math::function_of(inst).is_some() => weight = FUNCTION_WEIGHT,
                Opcode::Apply(op, ty)
                    if !(ty.is_float() || ty.is_vector() || inst.ty.is_vector() || op.is_group()) =>
                {
                    let bits = [0, 1, 2].map(|at| inst.operands().get(at).map_or(Some(0), |&it| known(it)));
                    if let [Some(a), Some(b), Some(c)] = bits {
                        sample.bits = Some(op.evaluate(ty, [a, b, c]));
                    }
                    // A constant that is added mostly ends in an address.
                    weight =
                        u64::from(sample.bits.is_none() && (op != Op::Add || bits[0].or(bits[1]).is_none()));
                }
                Opcode::Feed(join) => {
                    let depth = joins[join].map_or(open.len(), |it| it.1);
                    let bits = known(inst.operand(0)).filter(|_| rolled & !depths_under(depth) == 0);
                    (joins[join], weight) = (Some((bits, depth)), 0);
                }
                Opcode::Phi(join) => {
                    let (bits, depth) = joins[join].unwrap_or_default();
                    (sample, weight) =
                        (Sample { bits, loops: depths_under(open.len()) & !depths_under(depth) }, 0);
                }
                Opcode::Clear(array) => {
                    refused |= if fits_registers(&globals.arrays[array]) { 0 } else { bit_of(array) };
                    (declared, own.declares) = (declared | bit_of(array), bit_of(array));
                }
                Opcode::Access(_, access) if globals.space(access.array) == Space::Private => {
                    let (index, bit) = (inst.operand(0), bit_of(access.array));
                    if known(index).is_some() {
                        let depths =
                            (0..).zip(&open).take(64).filter(|(at, _)| samples[index].loops >> at & 1 != 0);
                        depths.for_each(|(_, &at)| loops[at].serves |= bit);
                        weight = 0;
                    } else if globals.arrays[access.array].count > Some(MOST_CHOSEN_AMONG) {
                        refused |= bit;
                    }
                }
                Opcode::Access(_, access) => {
                    own.has_checks = access.guarding.is_some() && globals.space(access.array).is_buffer();
                }
                Opcode::CallRoutine(..) => {
                    let lent = globals.touched(inst).filter(|it| globals.space(it.0) == Space::Private);
                    (refused, weight) = (lent.fold(refused, |all, it| all | bit_of(it.0)), FUNCTION_WEIGHT);
                }
                Opcode::Break | Opcode::Continue => own.has_jumps = true,
                Opcode::If if function[inst.operand(0)].opcode() == Opcode::Shortcut => {
                    shortcuts.push(ends[value])
                }
                Opcode::Else if shortcuts.pop_if(|end| *end == ends[value]).is_some() => {
                    cold_until = cold_until.max(ends[value]);
                }
                Opcode::For { .. } | Opcode::Loop => {
                    let (end, bit) = (ends[value], 1u64.unbounded_shl(open.len() as u32));
                    let count = match inst.opcode() {
                        Opcode::Loop => counts::of_while(function, [value, end], |join| joins[join]?.0),
                        _ => likely_count(function, inst, known),
                    };
                    // The middle round stands for all, where an inner loop's count follows the counter.
                    if let Some((count, &step)) = count.zip(inst.operands().get(2)) {
                        let distance = (count / 2).wrapping_mul(known(step).unwrap_or(0));
                        sample.bits =
                            Some(known(inst.operand(0)).unwrap_or(0).wrapping_add(distance) & inst.ty.mask());
                    }
                    (sample.loops, rolled) =
                        (sample.loops | bit, if count.is_none() { rolled | bit } else { rolled });
                    if inst.opcode() == (Opcode::For { is_minor: true }) && count != Some(1) {
                        cold_until = cold_until.max(end);
                    }
                    let outer = open.last().copied();
                    open.push(loops.len());
                    loops.push(Loop { opener: value, end, outer, count, is_cold: value < cold_until, ..own });
                    weight = 0;
                }
                Opcode::End => {
                    shortcuts.pop_if(|end| *end == value);
                    open.pop_if(|at| loops[*at].end == value);
                    (rolled, weight) = (rolled & depths_under(open.len()), 0);
                }
                _ => {}
            }
            samples[value] = sample;
            own.has_costly_barriers = globals.machine.is_cpu && inst.has(Effects::SYNCHRONISES);
            if let Some(around) = open.last().map(|&at| &mut loops[at]) {
                around.weight += weight;
                around.declares |= own.declares;
                around.has_jumps |= own.has_jumps;
                around.has_checks |= own.has_checks;
                around.has_costly_barriers |= own.has_costly_barriers;
            }
        }
        let is_on = globals.machine.passes.contains(Pass::Registers);
        Self { loops, arrays: if is_on { declared & !refused } else { 0 } }
    }

    /// `room` is what the copies may add, for loops that ask and for the others.
    pub fn plan(&self, function: &Function, globals: &Globals<'_>, mut refused: Arrays, room: u64) -> Plan {
        loop {
            match self.plan_for(function, globals, self.arrays & !refused, room) {
                Ok(plan) => return plan,
                Err(arrays) => refused |= arrays,
            }
        }
    }

    /// Inner loops go first. It fails with the arrays whose loops are too long.
    fn plan_for(
        &self,
        function: &Function,
        globals: &Globals<'_>,
        arrays: Arrays,
        room: u64,
    ) -> Result<Plan, Arrays> {
        let (passes, mut plan, mut rooms) = (globals.machine.passes, Plan::default(), [room; 2]);
        plan.wishes.arrays = arrays;
        // What the inner loops add to each one's weight and length, and whether any of them stays.
        let mut inner = vec![(0u64, 0u64, false); self.loops.len()];
        for (at, this) in self.loops.iter().enumerate().rev() {
            let (opener, (weight, growth, has_rolled)) = (&function[this.opener], inner[at]);
            let (weight, length) =
                (weight + this.weight.max(1), growth + (this.end - this.opener).index() as u64);
            let asked = asked(opener, globals).filter(|_| !this.is_cold);
            let is_plain = !this.has_jumps && this.declares & !arrays == 0;
            let is_free = passes.contains(Pass::AutoUnroll)
                && is_plain
                && !(this.is_cold || has_rolled || this.has_costly_barriers);
            let fits = |times: u64, most| times.saturating_mul(weight) <= most;
            let wish = match (asked, this.count) {
                // A body that ends in a jump is no loop to speak of, and nothing may follow a jump.
                _ if function[this.end - 1].has(Effects::JUMPS) => None,
                (_, Some(..2)) | (Some(Unroll::Whole), None) if !is_plain => None,
                (Some(Unroll::Whole), count) => count.map(|_| Unroll::Whole),
                (Some(Unroll::By(factor)), Some(count)) if count <= factor.into() => Some(Unroll::Whole),
                (_, Some(count)) if this.serves & arrays != 0 => {
                    fits(count, HEAVIEST_NEEDED).then_some(Unroll::Whole)
                }
                (Some(asked), _) => Some(asked).filter(|&asked| asked != Unroll::By(1)),
                (None, Some(count)) if is_free && count <= MOST_ROUNDS && fits(count, HEAVIEST) => {
                    Some(Unroll::Whole)
                }
                // `split_loops` takes the checks out of a loop that is as it was written.
                (None, Some(count)) if is_free && !this.has_checks && opener.opcode() != Opcode::Loop => {
                    let most = if globals.machine.is_cpu { MOST_AT_ONCE_ON_CPU } else { MOST_AT_ONCE };
                    let factors = (2..=most).filter(|&it| count % it == 0 && fits(it, HEAVIEST));
                    factors.max_by_key(|it| (it.trailing_zeros(), *it)).map(|it| Unroll::By(it as u32))
                }
                (None, _) => None,
            };
            let copies = match wish {
                Some(Unroll::By(factor)) => factor.into(),
                Some(_) => this.count.unwrap_or(1),
                None => 1,
            };
            let room = &mut rooms[usize::from(asked.is_none())];
            let wish = wish.filter(|_| copies.saturating_mul(length) <= *room);
            if wish != Some(Unroll::Whole) && this.serves & arrays != 0 && this.count > Some(1) {
                return Err(this.serves & arrays);
            }
            let copies = if wish.is_some() { copies.max(1) } else { 1 };
            *room -= (copies - 1) * length;
            if let Some((weights, growths, has_rolled)) = this.outer.map(|outer| &mut inner[outer]) {
                (*weights, *growths) =
                    (*weights + copies * weight, *growths + growth + (copies - 1) * length);
                *has_rolled |= wish != Some(Unroll::Whole);
            }
            let Some(wish) = wish else {
                let is_nest = self.loops.get(at + 1).is_some_and(|next| next.outer == Some(at));
                let is_minor =
                    this.is_cold && opener.opcode() != Opcode::Loop && (is_nest || this.count.is_none());
                plan.minor.extend(is_minor.then_some(this.opener));
                continue;
            };
            let count = counts::bounds(opener, |it| function.constant(it)).and_then(counts::between);
            let is_even =
                asked.is_none() || wish == Unroll::Whole || count.is_some_and(|it| it % copies == 0);
            if is_plain && is_even {
                plan.wishes.loops.push((this.opener, wish));
            } else if wish == Unroll::Whole && count.is_none() {
                plan.has_waiting = true;
            } else if plan.copied.last().is_none_or(|inner| inner.0 > this.end) {
                plan.copied.push((this.opener, this.end, wish));
            }
        }
        plan.wishes.growth = (2 * room - rooms[0] - rooms[1]) as usize;
        plan.wishes.loops.reverse();
        plan.copied.reverse();
        Ok(plan)
    }
}
