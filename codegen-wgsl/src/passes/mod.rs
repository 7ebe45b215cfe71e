//! A pass for each thing that WGSL lacks, or that one of its compilers or drivers gets wrong.

pub(crate) mod coherence;
pub(crate) mod constant_expressions;
pub(crate) mod driver_nesting;
pub(crate) mod grid_arguments;
pub(crate) mod library_calls;
pub(crate) mod line_workgroups;
pub(crate) mod magnitudes;
pub(crate) mod masked_reads;
pub(crate) mod shared_tests;
pub(crate) mod storage_barriers;
pub(crate) mod subgroup_lane;
pub(crate) mod subgroup_width;
pub(crate) mod wide_shifts;

use twinlane_ir::internal::{Effects, Step};
use twinlane_lower::ArgumentSource;
use twinlane_lower::build::Term;
use twinlane_lower::module::{Function, Globals, Inst, Opcode, Value};

/// Whether an instruction orders the user's accesses. The barriers of a group operation order only its scratch.
fn orders_memory(inst: &Inst, globals: &Globals<'_>) -> bool {
    inst.has(Effects::SYNCHRONISES)
        && matches!(
            globals.program.steps.get(inst.step),
            Some(
                Step::Barrier
                    | Step::UniformLoad { .. }
                    | Step::Call(_)
                    | Step::LoadTile { .. }
                    | Step::StoreTile { .. }
            )
        )
}

/// The same integer, of which a driver can then assume nothing.
fn hidden(value: Term<'_>) -> Term<'_> {
    let (builder, lane) = (value.builder, value.ty.lane());
    let zero = builder.argument(ArgumentSource::Zero).convert(lane.unsigned()).bitcast(lane);
    value ^ builder.compose(value.ty.lanes(), |_| zero)
}

/// The lanes of a value, if all are constants.
#[inline(always)]
fn constants<'a>(function: &'a Function, value: &'a Value) -> Option<&'a [Value]> {
    let inst = &function[*value];
    match inst.opcode() {
        Opcode::Constant(_) => Some(std::slice::from_ref(value)),
        Opcode::Compose => {
            Some(inst.operands()).filter(|all| all.iter().all(|&it| function.constant(it).is_some()))
        }
        _ => None,
    }
}
