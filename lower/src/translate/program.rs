//! The module of a program: a function and a launch for each phase, and a function for each routine.

use std::borrow::Cow;

use twinlane_ir::DataType;
use twinlane_ir::internal::{Array, ArrayId, IndexSlice, IndexVec, Type, Verified};

use super::launch::Translation;
use super::routines;
use crate::module::{Globals, Machine, Module};
use crate::options::Options;
use crate::plan::{Action, Features, GridRule, Plan};

pub(crate) fn translate<'a>(program: &'a Verified, machine: Machine, options: &'a Options) -> Module<'a> {
    let signature = &program.signature;
    let mut actions = Vec::with_capacity(2 * program.phases.len());
    for phase in 0..program.phases.len() {
        actions.push(Action::Launch(phase));
        actions.extend(program.grid_points.get(phase).and_then(|it| it.collective).map(Action::Collective));
    }
    let plan = Plan {
        program: program.clone(),
        entry_points: Vec::new(),
        actions,
        fills: vec![None; signature.buffers.len()],
        arguments: Vec::new(),
        divisors: Vec::new(),
        computed: Vec::new(),
        is_coarsened: false,
        has_open_loop: false,
        tables: Vec::new(),
        is_line: false,
        tile_products: Vec::new(),
        has_vector_bindings: false,
        arguments_binding: signature.free_bindings().next().unwrap_or_default(),
        status: None,
        grid: GridRule::AtMost(machine.grid_limit),
        overrides: Default::default(),
        features: Features {
            f16: program.types.contains(Type::F16),
            f64: program.types.contains(Type::F64),
            subgroups: program.uses_subgroups,
            atomic64: program.arrays.iter().any(|it| it.is_atomic && it.element.size_bytes() == 8),
            ..Features::default()
        },
    };
    let (coherent, callees, kept_checks) = (Vec::new(), IndexVec::new(), Vec::new());
    let mut globals = Globals {
        program,
        options,
        floats: options.float_mode(signature.floats),
        machine,
        arrays: stored_arrays(program),
        coherent,
        callees,
        routines: IndexVec::new(),
        linked_names: Vec::new(),
        plan,
        kept_checks,
        sharings: Vec::new(),
    };
    if program.reports() {
        globals.status();
    }
    let routines = if program.routines.is_empty() { Vec::new() } else { routines::translate(&mut globals) };
    let mut translation = Translation::new(&globals);
    let functions = (0..program.phases.len()).map(|phase| translation.phase(phase)).chain(routines).collect();
    Module { functions, globals }
}

/// The type as which an element is kept in memory.
fn stored_type(element: DataType) -> DataType {
    match element {
        DataType::Bool => DataType::U32,
        DataType::BF16 => DataType::U16,
        other => other,
    }
}

fn stored_arrays(program: &Verified) -> Cow<'_, IndexSlice<ArrayId, [Array]>> {
    if program.arrays.iter().all(|array| stored_type(array.element) == array.element) {
        return Cow::Borrowed(&program.arrays);
    }
    let stored = |array: &Array| Array { element: stored_type(array.element), ..array.clone() };
    Cow::Owned(program.arrays.iter().map(stored).collect())
}
