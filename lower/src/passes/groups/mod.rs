//! Builds workgroup operations, and subgroups of the size that a kernel asks for, from what a target has.
//!
//! What is left are the subgroup operations that `expand` knows, and shuffles by a distance, which from here
//! on give junk where the lane does not exist. Floats are combined in the orders of `Op::evaluate_lanes`.

mod emulated;
mod native;
mod place;
pub(crate) mod predicate;
mod scratch;
mod workgroup;

use twinlane_ir::internal::{Builtin, Op, Type};

use self::place::Place;
use self::scratch::{Halves, Scratch};
use crate::build::{Rewriter, Term, rewrite};
use crate::module::{Function, Inst, Module, Opcode};
use crate::target::Target;

/// What the kernel asks for, and what the target gives.
struct Setting<'a> {
    /// The invocations of a workgroup on each axis, and in all.
    shape: [u32; 3],
    invocations: u32,
    /// The subgroup size that the kernel sees, if it is known.
    size: Option<u32>,
    /// Whether the kernel names that size, and so is promised the reference's bits.
    is_named: bool,
    is_emulated: bool,
    /// How many consecutive invocations a workgroup operation may combine by shuffles.
    shuffle_width: u32,
    proves_uniformity: bool,
    has: &'a dyn Fn(Op, Type) -> bool,
}

pub(crate) fn run(Module { functions, globals }: &mut Module<'_>, target: &dyn Target) {
    let (floats, shape, proves_uniformity) =
        (globals.floats, globals.workgroup_size(), target.proves_uniformity());
    let setting = Setting {
        shape,
        invocations: shape.iter().product(),
        size: globals.subgroup_size(),
        is_named: globals.program.signature.subgroup_size.is_some(),
        is_emulated: globals.emulates_subgroups(),
        shuffle_width: globals.machine.subgroup_size.filter(|_| !proves_uniformity).unwrap_or(1),
        proves_uniformity,
        has: &|op, ty| target.has(op, ty, floats),
    };
    globals.plan.features.subgroups &= !setting.is_emulated;
    let mut halves = Halves::default();
    for function in functions.iter_mut().filter(|it| it.any(|opcode| setting.replaces(opcode))) {
        replace_all(function, &setting, Scratch::new(&mut halves, globals));
    }
}

impl Setting<'_> {
    fn replaces(&self, opcode: Opcode) -> bool {
        match opcode {
            Opcode::Apply(op, ty) => {
                op.is_group() && (op.is_workgroup() || self.is_emulated || native::replaces(self, op, ty))
            }
            Opcode::Builtin(Builtin::SubgroupId | Builtin::NumSubgroups) => self.size.is_some(),
            Opcode::Builtin(Builtin::SubgroupLane) => self.is_emulated,
            _ => false,
        }
    }

    /// Whether an instruction becomes code that writes scratch and then has a barrier.
    fn takes_scratch(&self, inst: &Inst) -> bool {
        inst.as_apply().is_some_and(|(op, ..)| match op.is_workgroup() {
            true => self.proves_uniformity || self.invocations > self.shuffle_width,
            false => self.is_emulated && op.is_group(),
        })
    }
}

fn replace_all(function: &mut Function, setting: &Setting<'_>, mut scratch: Scratch<'_, '_>) {
    let is_routine = function.routine.is_some();
    rewrite(function, |mut rewriter| {
        for (value, inst) in rewriter.old.iter() {
            if !setting.replaces(inst.opcode()) {
                rewriter.copy(value);
                continue;
            }
            rewriter.stand_for(value);
            let result = replacement(&rewriter, inst, setting, &mut scratch);
            rewriter.replace(value, result);
            if setting.takes_scratch(inst) {
                let later = &rewriter.old.insts()[value + 1..].raw;
                scratch.finish(rewriter.builder, later, is_routine, |inst| setting.takes_scratch(inst));
            }
        }
    });
}

fn replacement<'a>(
    rewriter: &Rewriter<'a>,
    inst: &Inst,
    setting: &Setting<'_>,
    scratch: &mut Scratch<'_, '_>,
) -> Term<'a> {
    let place = |size: Option<u32>| Place::new(rewriter.builder, setting, size.unwrap_or(1));
    match inst.opcode() {
        Opcode::Builtin(Builtin::SubgroupLane) => place(setting.size).lane(),
        Opcode::Builtin(Builtin::SubgroupId) => place(setting.size).subgroup(),
        Opcode::Apply(op, _) => {
            let [x, y] = rewriter.operands(inst);
            match op.is_workgroup() {
                true => workgroup::write(op, x, place(Some(setting.shuffle_width)), setting, scratch),
                false if setting.is_emulated => emulated::write(op, x, y, place(setting.size), scratch),
                false => native::write(op, x, y, setting),
            }
        }
        _ => rewriter.builder.u32(setting.invocations.div_ceil(setting.size.unwrap_or(1))),
    }
}
