//! Gives a variable its fallback ahead of a search, in place of a flag that says whether the search has set it.
//!
//! A function that returns from within a loop is written out with such a flag:
//!
//! ```text
//! for ... { if ... { result = i; returned = true; break; } }      result = n;
//! if !returned { result = n; }                                    for ... { if ... { result = i; break; } }
//! ```
//!
//! The flag itself is left to `dead_code`.

use std::ops::Range;

use twinlane_ir::internal::{Effects, IndexVec, Op, Type, each};

use super::invariant::{before, is_fixed_before};
use crate::build::rewrite;
use crate::module::{Function, Globals, Inst, JoinId, Opcode, Value};

/// These bound the work for one `if`: the fallbacks that it may give, and how far back the flag's value is sought.
const MOST_FALLBACKS: usize = 8;
const FEEDS_SOUGHT: usize = 512;

/// Between two of these, code runs whole or not at all.
const BRANCHES: Effects =
    Effects::OPENS.union(Effects::CLOSES).union(Effects::LEAVES_LOOP).union(Effects::JUMPS);

pub(crate) fn run(function: &mut Function, _: &mut Globals<'_>) {
    if !function.joins.iter().any(|join| join.ty == Type::BOOL) {
        return;
    }
    let partners = function.partners();
    let found = function.iter().filter_map(|(value, _)| fallbacks(function, &partners, value));
    // Each `Feed` that moves, after the block that it is to stand before.
    let mut moves: Vec<(Value, Value)> =
        found.flat_map(|(search, feeds)| feeds.into_iter().map(move |feed| (search, feed))).collect();
    if moves.is_empty() {
        return;
    }
    moves.sort_unstable();
    let mut is_dropped = function.table(false);
    for &(search, feed) in &moves {
        is_dropped[feed] = true;
        // What the variable was given just before is overwritten.
        let mut in_block = each(Value::new(0)..search).rev().take_while(|&it| !function[it].has(BRANCHES));
        let earlier = in_block.find(|&it| function[it].join() == function[feed].join());
        if let Some(earlier) = earlier.filter(|&it| function[it].has(Effects::WRITES_JOIN)) {
            is_dropped[earlier] = true;
        }
    }
    rewrite(function, |mut rewriter| {
        let mut moves = moves.iter().peekable();
        for (value, _) in rewriter.old.iter() {
            while let Some(&(_, feed)) = moves.next_if(|(search, _)| *search == value) {
                rewriter.stand_for(feed);
                let fallback = before(&rewriter, value, rewriter.old[feed].operand(0));
                rewriter.copy_with(feed, |inst| inst.set_operand(0, fallback.value));
            }
            if !is_dropped[value] {
                rewriter.copy(value);
            }
        }
    });
}

/// The flag, if `inst` is `if !flag`.
fn tested_flag(function: &Function, inst: &Inst) -> Option<(JoinId, Value)> {
    let condition = (inst.opcode() == Opcode::If).then(|| inst.operand(0))?;
    let (Op::Not, _, [phi, ..]) = function[condition].as_apply()? else { return None };
    Some((function[phi].join()?, phi))
}

/// If `test` gives fallbacks after a search: the block that searches, and the `Feed`s that can go before it.
fn fallbacks(
    function: &Function,
    partners: &IndexVec<Value, Value>,
    test: Value,
) -> Option<(Value, Vec<Value>)> {
    let (flag, phi) = tested_flag(function, &function[test])?;
    let end = each(Value::new(0)..test).rev().find(|&it| it != phi && !function[it].can_move())?;
    let search = (function[end].opcode() == Opcode::End && end < phi).then(|| partners[end])?;
    let mut feeds = Vec::new();
    for value in each(test + 1..partners[test]).filter(|&it| !function[it].can_move()) {
        match function[value].opcode() {
            Opcode::Feed(join) if join == flag => {}
            Opcode::Feed(_)
                if feeds.len() < MOST_FALLBACKS
                    && is_fixed_before(function, search, function[value].operand(0)) =>
            {
                feeds.push(value)
            }
            _ => return None,
        }
    }
    let is_sound = is_false_before(function, partners, flag, search)
        && !jumps_out(function, partners, search)
        && tells_of(function, flag, &feeds, search..end + 1);
    is_sound.then_some((search, feeds))
}

/// Follows all paths back from the search.
fn is_false_before(
    function: &Function,
    partners: &IndexVec<Value, Value>,
    flag: JoinId,
    search: Value,
) -> bool {
    // How many blocks that may have been passed by are open, and where it was read for an `if !flag` around the search.
    let (mut value, mut depth, mut tested) = (search, 0, None);
    for _ in 0..FEEDS_SOUGHT {
        let Some(earlier) = value.index().checked_sub(1) else { break };
        value = Value::new(earlier);
        let inst = &function[value];
        match inst.opcode() {
            Opcode::Feed(join) if join == flag => {
                return depth == 0 && function.constant(inst.operand(0)) == Some(0);
            }
            _ if tested == Some(value) => return true,
            _ if depth > 0 || inst.opcode() == Opcode::End => depth -= inst.nesting(),
            _ if inst.has(Effects::LOOPS) => break,
            Opcode::Else => value = partners[partners[value]],
            _ => tested = tested_flag(function, inst).filter(|it| it.0 == flag).map(|it| it.1).or(tested),
        }
    }
    false
}

/// Whether a `break` or a `continue` in a block belongs to a loop around it, and so passes the test by.
fn jumps_out(function: &Function, partners: &IndexVec<Value, Value>, block: Value) -> bool {
    let mut in_loop_until = block;
    each(block..partners[block]).any(|value| {
        if function[value].has(Effects::LOOPS) {
            in_loop_until = in_loop_until.max(partners[value]);
        }
        value > in_loop_until && function[value].has(Effects::LEAVES_LOOP)
    })
}

/// Whether the search sets the flag just where it sets all of those variables, and reads none of them.
fn tells_of(function: &Function, flag: JoinId, feeds: &[Value], search: Range<Value>) -> bool {
    let joins: Vec<Option<JoinId>> =
        feeds.iter().map(|&feed| function[feed].join()).chain([Some(flag)]).collect();
    let (all, mut fed) = ((1u32 << joins.len()) - 1, 0);
    function.insts()[search].iter().all(|inst| {
        if inst.has(BRANCHES) {
            return [0, all].contains(&std::mem::take(&mut fed));
        }
        let Some(position) = joins.iter().position(|&join| join == inst.join()) else { return true };
        let is_flag = inst.join() == Some(flag);
        if inst.has(Effects::READS_JOIN) {
            return is_flag;
        }
        fed |= 1 << position;
        !is_flag || function.constant(inst.operand(0)) == Some(1)
    })
}
