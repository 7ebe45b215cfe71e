//! Which of the passes that lengthen the text pay on a kernel.
//!
//! A driver unrolls short loops and keeps their arrays in registers by itself, so most kernels stay as they were
//! written. So do those with exact floats or tiles, whose copies would cost the driver's compiler too much.

use twinlane_ir::internal::{Effects, Few};
use twinlane_lower::module::{Function, Inst, Module, Opcode};
use twinlane_lower::{FloatMode, OptLevel, Pass, PassSet};

/// Mesa unrolls no longer loop.
const MOST_ROUNDS_OF_A_DRIVER: u64 = 32;
/// The checks that loops of constant length must come to, to pay for a second body.
const LEAST_CHECKS: u64 = 16;

/// `widens_reads` is [`Wgsl::widens_reads`](crate::Wgsl::widens_reads).
pub(crate) fn passes(Module { functions, globals }: &Module<'_>, widens_reads: bool) -> PassSet {
    let is_exact = globals.has_floats() && globals.floats == FloatMode::Exact;
    if globals.options.opt_level < OptLevel::O2 || is_exact || globals.program.uses_tiles {
        return PassSet::default();
    }
    let (mut has_long_loop, mut waits_in_loop, mut checks) = (false, false, 0u64);
    for function in functions.iter().filter(|function| function.may_have(Effects::LOOPS)) {
        // For each open block, how often constant loops repeat it, and whether it is in any loop.
        let mut open: Few<(u64, bool)> = Few::new();
        for inst in function.insts().iter().filter(|inst| !inst.can_move()) {
            let (copies, is_in_loop) = open.last().copied().unwrap_or((1, false));
            waits_in_loop |= is_in_loop && inst.has(Effects::SYNCHRONISES);
            if copies > 1 && inst.guard().is_some() {
                checks = checks.saturating_add(copies);
            }
            if inst.nesting() > 0 {
                let rounds = constant_rounds(function, inst).unwrap_or(1);
                has_long_loop |= rounds > MOST_ROUNDS_OF_A_DRIVER;
                open.push((copies.saturating_mul(rounds), is_in_loop || inst.has(Effects::LOOPS)));
            } else if inst.nesting() < 0 {
                open.pop();
            }
        }
    }
    // A loop that waits mostly works on what it has staged, and then a second body costs more than its checks.
    let shares = checks >= LEAST_CHECKS && !waits_in_loop;
    // Only lavapipe is known to gain. Others' text stays readable, and SwiftShader is slow to compile long code.
    let unrolls = widens_reads && (has_long_loop || shares);
    let choices = [
        (Pass::ShareChecks, shares),
        (Pass::AutoUnroll, unrolls),
        (Pass::Registers, unrolls),
        (Pass::FindRuns, unrolls),
    ];
    choices.into_iter().filter_map(|(pass, pays)| pays.then_some(pass)).collect()
}

fn constant_rounds(function: &Function, opener: &Inst) -> Option<u64> {
    let Opcode::For { is_minor: false } = opener.opcode() else { return None };
    let [start, end, step] = [0, 1, 2].map(|at| function.constant(opener.operand(at)));
    Some((end?.wrapping_sub(start?) & opener.ty.mask()).div_ceil(step?.max(1)))
}
