//! Puts back the loads of a `load4` that earlier passes found needless, since one wide load costs less than
//! the two or three that are left. Nothing uses them, so they go again wherever they are not merged.

use twinlane_ir::internal::{Effects, Op};

use super::runs::lane_of;
use crate::build::{Rewriter, rewrite};
use crate::module::{Access, Function, Globals, Inst, Value, Verb};

const LANES: usize = 4;

/// What is left of one `load4`.
type Remains = [Option<Value>; LANES];

pub(super) fn run(function: &mut Function, globals: &Globals<'_>) {
    let found = find(function, globals);
    if found.is_empty() {
        return;
    }
    rewrite(function, |mut rewriter| {
        let mut next = Value::new(0);
        for remains in found {
            let Some((known, load)) = (0..).zip(remains).find_map(|(lane, load)| Some((lane, load?))) else {
                continue;
            };
            rewriter.copy_all(std::mem::replace(&mut next, load)..load);
            for (lane, own) in (0..).zip(remains) {
                match own {
                    Some(own) => rewriter.copy_all(std::mem::replace(&mut next, own + 1)..own + 1),
                    None => add_neighbour(&rewriter, &rewriter.old[load], lane - known, globals),
                }
            }
        }
        rewriter.copy_all(next..rewriter.old.end());
    });
}

fn find(function: &Function, globals: &Globals<'_>) -> Vec<Remains> {
    // Past the end of a row is another's element, whose load could race.
    let is_flat = |access: Access| globals.program.shape(access.array).is_none();
    let is_flat_load = |inst: &Inst| inst.has(Effects::READS) && inst.access().is_some_and(is_flat);
    let (mut found, mut last) = (Vec::<Remains>::new(), None);
    for (value, inst) in function.iter().filter(|(_, inst)| !inst.can_move()) {
        let lane = lane_of(inst, globals).filter(|&(_, lanes)| lanes == LANES && is_flat_load(inst));
        let here = lane.map(|(lane, _)| (inst.step - lane, lane));
        if let Some((mark, lane)) = here {
            if last.is_none_or(|(last_mark, last_lane)| last_mark != mark || last_lane >= lane) {
                found.push([None; LANES]);
            }
            found.last_mut().into_iter().for_each(|remains| remains[lane] = Some(value));
        }
        last = here;
    }
    found.retain(|remains| (2..LANES).contains(&remains.iter().flatten().count()));
    found
}

/// Adds a load of the element at this distance from that of `load`.
fn add_neighbour(rewriter: &Rewriter<'_>, load: &Inst, distance: isize, globals: &Globals<'_>) {
    let (builder, old, Some(access)) = (rewriter.builder, rewriter.old, load.access()) else { return };
    builder.step.set(load.step.index().wrapping_add_signed(distance).into());
    // With its constant taken off, an index may be seen to be aligned.
    let sum =
        old[load.operand(0)].operands_of(Op::Add).and_then(|[base, it]| Some((base, old.constant(it)?)));
    let (base, constant) = sum.unwrap_or((load.operand(0), 0));
    let addend = i128::from(constant) + i128::from(access.offset) + distance as i128;
    let index = if addend == 0 { rewriter.term(base) } else { rewriter.term(base) + addend };
    let guard = match globals.options.unchecked {
        true => load.guard().map(|guard| rewriter.term(guard)),
        false => Some(index.lt(builder.length(globals.program, access.array))),
    };
    let neighbour = Inst::access_to(Verb::Load, access.array, load.ty, index.value, &[]);
    builder.add(neighbour.guarded_by(guard.map(|guard| guard.value)));
}
