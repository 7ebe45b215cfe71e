//! Finds which control may differ within the workgroup, and so where some invocations may be sitting out.
//!
//! It may find more than the verifier did, and that costs only time: `predicate` leaves every barrier under
//! control that this analysis, and therefore a target's own, takes to be uniform.

use twinlane_ir::internal::{Builtin, Effects, IndexVec, Op, table};

use crate::module::{Function, Globals, Inst, JoinId, Opcode, Value, Verb};

/// After so many sweeps, everything that is still in doubt is taken to vary.
const MOST_SWEEPS: usize = 8;

/// What is known of one instruction.
#[derive(Clone, Copy, Default)]
pub(super) struct Fact {
    /// Of a value: it may differ between invocations. Of a block: so may whether, or how often, it runs.
    pub varies: bool,
    /// Some invocations may be sitting out here.
    pub is_masked: bool,
    /// Of a `Feed`: those must not do it. Of a jump: those that take it must sit out, and not really jump.
    pub is_partial: bool,
    /// Of a block: it holds something that all must reach.
    pub converges: bool,
    /// Of a block: a jump leaves it.
    pub is_left: bool,
}

/// What the callers of a routine may do.
#[derive(Clone, Default)]
pub(super) struct Entry {
    /// Call it while some invocations sit out.
    pub is_masked: bool,
    /// For each parameter, pass values that differ.
    pub varying: Vec<bool>,
}

pub(super) fn analyse(function: &Function, globals: &Globals<'_>, entry: &Entry) -> IndexVec<Value, Fact> {
    let joins = table(false, function.joins.len());
    let mut analysis = Analysis { function, globals, facts: structure(function), joins, has_changed: true };
    for sweep in 0.. {
        if !std::mem::take(&mut analysis.has_changed) {
            break;
        }
        if sweep == MOST_SWEEPS {
            analysis.joins.raw.fill(true);
            function
                .iter()
                .for_each(|(value, inst)| analysis.facts[value].varies |= inst.has(Effects::LOOPS));
        }
        analysis.sweep(entry);
    }
    analysis.facts
}

/// The facts that don't depend on any value.
fn structure(function: &Function) -> IndexVec<Value, Fact> {
    let mut facts = function.table(Fact::default());
    // Each open block, with the fewest blocks that stay open at a jump from it; and the depth of each open loop.
    let (mut open, mut loops) = (Vec::<(Value, usize)>::new(), Vec::new());
    for (value, inst) in function.iter() {
        facts[value].converges = inst.has(Effects::CONVERGES);
        let (inner, staying) = match inst.opcode() {
            Opcode::Return => (value, 0),
            _ if inst.has(Effects::LEAVES_LOOP) => (value, loops.last().copied().unwrap_or(0)),
            Opcode::End => open.pop().unwrap_or_default(),
            _ => (value, usize::MAX),
        };
        loops.pop_if(|depth| *depth > open.len());
        let depth = open.len();
        if let Some((outer, fewest)) = open.last_mut() {
            *fewest = staying.min(*fewest);
            facts[*outer].is_left |= staying < depth;
            facts[*outer].converges |= facts[inner].converges;
        }
        open.extend((inst.nesting() > 0).then_some((value, usize::MAX)));
        loops.extend(inst.has(Effects::LOOPS).then_some(open.len()));
    }
    facts
}

struct Analysis<'a> {
    function: &'a Function,
    globals: &'a Globals<'a>,
    facts: IndexVec<Value, Fact>,
    /// Whether each varies.
    joins: IndexVec<JoinId, bool>,
    /// Whether this sweep has learned something that it needed earlier.
    has_changed: bool,
}

impl Analysis<'_> {
    fn sweep(&mut self, entry: &Entry) {
        let function = self.function;
        // For each open block, the depth of the innermost one that varies; and each open loop, with its depth.
        let (mut open, mut loops) = (Vec::new(), Vec::<(Value, usize)>::new());
        let mut declared_at: IndexVec<JoinId, Option<usize>> = table(None, function.joins.len());
        let (mut have_some_left, mut parameters) = (entry.is_masked, entry.varying.iter());
        for (value, inst) in function.iter() {
            let varying_depth = open.last().copied().unwrap_or(0);
            let is_masked = have_some_left || varying_depth > 0;
            let takes_varying = inst.operands().iter().any(|&operand| self.facts[operand].varies);
            let (mut varies, mut is_partial) = (takes_varying, false);
            match inst.opcode() {
                Opcode::Phi(join) => varies = self.joins[join],
                Opcode::Feed(join) => {
                    is_partial = varying_depth > *declared_at[join].get_or_insert(open.len());
                    self.has_changed |= raise(&mut self.joins[join], is_partial || takes_varying);
                }
                Opcode::Parameter => varies = parameters.next().is_none_or(|&varies| varies),
                Opcode::Return => {
                    is_partial = varying_depth > 0 || function.routine.is_some();
                    have_some_left |= is_partial;
                    for &(block, _) in &loops {
                        self.has_changed |= raise(&mut self.facts[block].varies, is_partial);
                    }
                }
                _ if inst.has(Effects::LEAVES_LOOP) => {
                    let (block, depth) = loops[loops.len() - 1];
                    is_partial = takes_varying || varying_depth >= depth;
                    self.has_changed |= raise(&mut self.facts[block].varies, is_partial);
                }
                _ if inst.nesting() > 0 => {
                    // What holds nothing to meet at is skipped by those that sit out.
                    let Fact { converges, is_left, varies: is_known, .. } = self.facts[value];
                    varies |= is_known || (is_masked && !converges && (!is_left || inst.has(Effects::LOOPS)));
                    open.push(if varies { open.len() + 1 } else { varying_depth });
                    loops.extend(inst.has(Effects::LOOPS).then_some((value, open.len())));
                }
                Opcode::End => {
                    loops.pop_if(|(_, depth)| *depth == open.len());
                    open.pop();
                }
                _ => varies |= self.is_source(inst) || (is_masked && needs_mask(inst, self.globals)),
            }
            self.facts[value] = Fact { varies, is_masked, is_partial, ..self.facts[value] };
        }
    }

    /// Whether its value may vary although its operands don't.
    fn is_source(&self, inst: &Inst) -> bool {
        use Builtin::{GlobalId, LocalId, SubgroupId, SubgroupLane};
        match inst.opcode() {
            Opcode::Builtin(builtin) => {
                matches!(builtin, GlobalId(_) | LocalId(_) | SubgroupLane | SubgroupId)
            }
            Opcode::Apply(op, _) => op.is_subgroup() || op == Op::WorkgroupExclusiveAdd,
            Opcode::Access(verb, it) => {
                verb != Verb::UniformLoad && self.globals.space(it.array).is_writable()
            }
            opcode => opcode == Opcode::Receive,
        }
    }
}

/// Gives whether that changed the flag.
fn raise(flag: &mut bool, to: bool) -> bool {
    to && !std::mem::replace(flag, true)
}

/// Whether an access or an operation could do harm in an invocation that sits out, whose operands are junk.
pub(super) fn needs_mask(inst: &Inst, globals: &Globals<'_>) -> bool {
    match inst.opcode() {
        Opcode::Access(Verb::UniformLoad, _) => false,
        Opcode::Access(_, access) => globals.options.unchecked || globals.space(access.array).is_writable(),
        Opcode::Apply(_, ty) => globals.options.unchecked && inst.has(Effects::FAULTS) && ty.is_integer(),
        _ => false,
    }
}
