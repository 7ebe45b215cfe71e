//! What shows only in several steps together, in the header, or in the test.

use twinlane::ir::internal::test_block::{Line, Test};
use twinlane::ir::internal::{Routine, Space, Step, Verified};
use twinlane::ir::{Floats, Unroll};

type Detector = fn(&Verified, &Test) -> bool;

pub(super) const FEATURES: &[(&str, Detector)] = &[
    ("threads", |program, _| program.signature.threads.is_some()),
    ("floats(native)", |program, _| program.signature.floats == Floats::Native),
    ("two dimensions", |program, _| program.signature.workgroup_size[1] > 1),
    ("three dimensions", |program, _| program.signature.workgroup_size[2] > 1),
    ("rows of 16 or a multiple", |program, test| width(program, test).is_multiple_of(16)),
    ("rows of another multiple of 4", |program, test| matches!(width(program, test) % 16, 4 | 8 | 12)),
    ("rows of no multiple of 4", |program, test| !width(program, test).is_multiple_of(4)),
    ("fixed length", |program, _| program.signature.buffers.iter().any(|buffer| buffer.count().is_some())),
    ("computed length", |program, _| {
        program.signature.buffers.iter().any(|buffer| buffer.length.is_some() && buffer.count().is_none())
    }),
    ("chosen binding", |program, _| {
        (0..).zip(&program.signature.buffers).any(|(position, buffer)| buffer.binding != position)
    }),
    ("replayed value", |program, _| program.phases.iter().any(|phase| !phase.replay.is_empty())),
    ("replayed block", |program, _| {
        program.phases.iter().flat_map(|phase| &phase.replay).any(|&at| program.steps[at].opens_block())
    }),
    ("effect behind && or ||", |program, _| {
        is_inside(
            program,
            |step| matches!(step, Step::Lazy { .. }),
            |step| matches!(step, Step::Atomic { .. }),
        )
    }),
    ("barrier in a loop", |program, _| {
        is_inside(
            program,
            |step| matches!(step, Step::For { .. } | Step::Loop),
            |step| *step == Step::Barrier,
        )
    }),
    ("overridden grid", |_, test| test.grid.is_some()),
    ("folded grid", |_, test| test.grid.iter().flatten().any(|&workgroups| workgroups > 65_535)),
    ("overridden workgroup size", |_, test| test.workgroup.is_some()),
    ("failing assert", |_, test| test.lines.iter().any(|line| matches!(line.item, Line::ExpectError(_)))),
    ("assert with values", |program, _| {
        program.assertions.iter().any(|it| it.text().as_str().contains("{}"))
    }),
    ("unroll", |program, _| program.unrolls.iter().any(|it| it.1 == Unroll::Whole)),
    ("unroll(N)", |program, _| program.unrolls.iter().any(|it| it.1 != Unroll::Whole)),
    ("subgroup(N)", |program, _| program.signature.subgroup_size.is_some() && program.uses_subgroups),
    ("control that is uniform in the subgroup only", |program, _| program.has_divergent_subgroups),
    ("such control under subgroup(N)", |program, _| {
        program.has_divergent_subgroups && program.signature.subgroup_size.is_some()
    }),
    ("shared array of several dimensions", |program, _| has_shape(program, Space::Shared)),
    ("private array of several dimensions", |program, _| has_shape(program, Space::Private)),
    ("table of several dimensions", |program, _| has_shape(program, Space::Table)),
    ("array of three dimensions", |program, _| program.shapes.iter().any(|it| it.1.len() == 3)),
    ("replayed call", |program, _| {
        program
            .phases
            .iter()
            .flat_map(|phase| &phase.replay)
            .any(|&at| matches!(program.steps[at], Step::Call(_)))
    }),
    ("routine that calls another", |program, _| in_routine(program, |step| matches!(step, Step::Call(_)))),
    ("barrier in a routine", |program, _| in_routine(program, |step| *step == Step::Barrier)),
    ("subgroup operation in a routine", |program, _| {
        in_routine(program, |step| matches!(step, Step::Apply { op, .. } if op.is_subgroup()))
    }),
    ("workgroup operation in a routine", |program, _| {
        in_routine(program, |step| matches!(step, Step::Apply { op, .. } if op.is_workgroup()))
    }),
    ("print in a routine", |program, _| in_routine(program, |step| matches!(step, Step::Print(_)))),
    ("assert in a routine", |program, _| in_routine(program, |step| matches!(step, Step::Assert { .. }))),
    ("vector passed to a routine", |program, _| {
        program.routines.iter().flat_map(|routine| &routine.parameters).any(|it| it.1.is_vector())
    }),
    ("read buffer in a routine", |program, _| is_lent(program, Space::ReadBuffer)),
    ("writable buffer in a routine", |program, _| is_lent(program, Space::WriteBuffer)),
    ("shared array in a routine", |program, _| is_lent(program, Space::Shared)),
    ("caller's private array in a routine", |program, _| is_lent(program, Space::Private)),
    ("load_tile", |program, _| has(program, |step| matches!(step, Step::LoadTile { .. }))),
    ("store_tile", |program, _| has(program, |step| matches!(step, Step::StoreTile { .. }))),
    ("transpose", |program, _| has(program, |step| matches!(step, Step::Transpose { .. }))),
    ("reduction of rows", |program, _| has(program, |step| matches!(step, Step::ReduceRows { .. }))),
    ("index of a tile", |program, _| has(program, |step| matches!(step, Step::Index(_)))),
    ("mma", |program, _| has(program, |step| matches!(step, Step::Mma { .. }))),
    ("native mma in a loop", |program, _| {
        let is_of_floats = |step: &Step| matches!(step, Step::Mma { ty, .. } if ty.is_float());
        program.signature.floats == Floats::Native
            && is_inside(program, |step| matches!(step, Step::For { .. }), is_of_floats)
    }),
    ("table in a routine", |program, _| is_lent(program, Space::Table)),
];

/// The workgroup's size on x, which decides how many invocations the CPU runs in SIMD lanes.
fn width(program: &Verified, test: &Test) -> u32 {
    test.workgroup.unwrap_or(program.signature.workgroup_size)[0]
}

fn is_inside(program: &Verified, outer: fn(&Step) -> bool, inner: fn(&Step) -> bool) -> bool {
    let mut open = Vec::new();
    program.steps.iter().any(|step| {
        open.pop_if(|_| *step == Step::End);
        open.extend(step.opens_block().then(|| outer(step)));
        inner(step) && open.contains(&true)
    })
}

fn has(program: &Verified, is_it: fn(&Step) -> bool) -> bool {
    program.uses_tiles && program.steps.iter().any(is_it)
}

fn has_shape(program: &Verified, space: Space) -> bool {
    program.shapes.iter().any(|&(array, _)| program.arrays[array].space == space)
}

fn in_routine(program: &Verified, is_it: fn(&Step) -> bool) -> bool {
    program.routines.iter().any(|routine| program.steps[routine.steps.clone()].iter().any(is_it))
}

/// Whether a routine touches such an array that is not its own.
fn is_lent(program: &Verified, space: Space) -> bool {
    let touched = |routine: &Routine| {
        let mut accesses = program.steps[routine.steps.clone()].iter().filter_map(|step| step.access());
        accesses.any(|(array, ..)| {
            let is_outer = space != Space::Private || routine.arrays.iter().any(|it| it.0 == array);
            is_outer && program.arrays[array].space == space
        })
    };
    program.routines.iter().any(touched)
}
