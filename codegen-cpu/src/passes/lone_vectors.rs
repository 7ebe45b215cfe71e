//! SIMD lanes are for invocations, so the language's vectors must not outlive the instruction that needs them.
//!
//! After this pass, a vector is given only by an access or a cast, with an `Extract` of each part right after
//! it, and is taken only by one, with a `Compose` right before it.

use twinlane_ir::internal::{IndexVec, table};
use twinlane_lower::build::{Term, rewrite};
use twinlane_lower::module::{Function, Globals, Join, JoinId, Opcode, Verb};

pub(crate) fn run(function: &mut Function, _: &mut Globals<'_>) {
    if !function.insts().iter().any(|inst| inst.ty.is_vector()) {
        return;
    }
    rewrite(function, |mut rewriter| {
        let (old, builder) = (rewriter.old, rewriter.builder);
        let mut parts = old.table(Vec::<Term<'_>>::new());
        let mut joins: IndexVec<JoinId, Vec<JoinId>> = table(Vec::new(), old.joins.len());
        for (value, inst) in old.iter() {
            rewriter.stand_for(value);
            let (ty, lanes) = (inst.ty.lane(), inst.ty.lanes());
            match inst.opcode() {
                Opcode::Compose => {
                    parts[value] = inst.operands().iter().map(|&it| rewriter.term(it)).collect()
                }
                Opcode::Extract(lane) => rewriter.replace(value, parts[inst.operand(0)][usize::from(lane)]),
                Opcode::Phi(join) if lanes > 1 => {
                    parts[value] = joins[join].iter().map(|&it| builder.phi(it, ty)).collect();
                }
                Opcode::Feed(join) if lanes > 1 => {
                    joins[join].resize_with(lanes, || builder.new_join(Join { ty, ..old.joins[join] }));
                    joins[join]
                        .iter()
                        .zip(&parts[inst.operand(0)])
                        .for_each(|(&it, &part)| builder.feed(it, part));
                }
                opcode => {
                    let taken = inst.operands().iter().position(|&it| old[it].ty.is_vector()).map(|at| {
                        let parts = &parts[inst.operand(at)];
                        (at, builder.compose(parts.len(), |lane| parts[lane]).value)
                    });
                    rewriter.copy_with(value, |inst| {
                        taken.into_iter().for_each(|(at, it)| inst.set_operand(at, it))
                    });
                    if lanes > 1 && !matches!(opcode, Opcode::Access(Verb::Store, _)) {
                        parts[value] = (0..lanes).map(|lane| rewriter.term(value).lane(lane)).collect();
                    }
                }
            }
        }
    });
}
