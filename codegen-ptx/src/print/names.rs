//! The names of a module's arrays, arguments and routines. Each has a `$` and a number, so no two are the same.

use std::collections::BTreeSet;

use twinlane_ir::internal::{ArrayId, RoutineId};
use twinlane_lower::module::{Globals, Module};
use twinlane_lower::{ArgumentSource, push_ascii_name, push_decimal};

use super::tables::Table;

/// The shared memory that a launch asks for.
pub(super) const DYNAMIC_SHARED: &str = "$shared";

pub(super) struct Names {
    text: String,
    /// Where each name ends: those of the arrays, the plan's arguments, and the routines.
    ends: Vec<usize>,
    arrays: usize,
    arguments: usize,
    /// Those that the code names, in order.
    tables: Vec<(ArrayId, Table)>,
}

impl Names {
    /// Routines are numbered from `first_routine`, since all of a text's are in one scope.
    pub fn new(globals: &Globals<'_>, tables: Vec<(ArrayId, Table)>, first_routine: u32) -> Self {
        let signature = &globals.plan.program.signature;
        let arrays = (0..).zip(globals.arrays.iter()).map(|(id, array)| (array.name.as_str(), "$", id));
        let arguments = globals.plan.arguments.iter().map(|argument| match argument.source {
            ArgumentSource::Param(param) => (signature.params[param as usize].0.as_str(), "$p", param),
            ArgumentSource::Length(buffer) => {
                (signature.buffers[buffer as usize].name.as_str(), "$len", buffer)
            }
            ArgumentSource::Computed(position) => ("host", "$computed", position),
            ArgumentSource::Zero => ("zero", "$zero", 0),
            ArgumentSource::Grid(axis) => ("grid", "$axis", axis.into()),
            ArgumentSource::Reciprocal(divisor) => ("divisor", "$reciprocal", divisor),
        });
        let routines = (first_routine..).zip(&globals.routines).map(|(id, it)| (it.name.as_str(), "$fn", id));
        let mut text = String::with_capacity(512);
        let mut ends = Vec::with_capacity(globals.arrays.len() + globals.plan.arguments.len());
        for (name, kind, number) in arrays.chain(arguments).chain(routines) {
            push_ascii_name(&mut text, name);
            text.push_str(kind);
            push_decimal(&mut text, number);
            ends.push(text.len());
        }
        Self { text, ends, arrays: globals.arrays.len(), arguments: globals.plan.arguments.len(), tables }
    }

    fn name(&self, position: usize) -> &str {
        &self.text[position.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[position]]
    }

    pub fn array(&self, id: ArrayId) -> &str {
        self.name(id.index())
    }

    /// By its position in the plan.
    pub fn argument(&self, position: usize) -> &str {
        self.name(self.arrays + position)
    }

    pub fn routine(&self, id: RoutineId) -> &str {
        self.name(self.arrays + self.arguments + id.index())
    }

    pub fn table(&self, id: ArrayId) -> &Table {
        &self.tables[self.tables.partition_point(|(other, _)| *other < id)].1
    }
}

/// Every other name in the text has a `$`, so these can clash only with each other, and with the few that
/// ptxas predefines. Each kernel's first entry point is named before any kernel's second.
pub(super) fn name_entry_points(modules: &mut [Module<'_>]) {
    let (mut taken, are_several) = (BTreeSet::new(), modules.len() > 1);
    let mut distinct = |mut name: String| {
        while matches!(name.as_str(), "A7" | "WARP_SZ" | "function_name" | "inlined_at")
            || (are_several && !taken.insert(name.clone()))
        {
            name.push('_');
        }
        name
    };
    for Module { globals, .. } in modules.iter_mut() {
        let mut name = String::with_capacity(32);
        push_ascii_name(&mut name, globals.program.signature.name.as_str());
        globals.plan.entry_points[0].name = distinct(name);
    }
    for (first, rest) in modules.iter_mut().filter_map(|it| it.globals.plan.entry_points.split_first_mut()) {
        for (number, entry) in (1..).zip(rest) {
            entry.name = distinct(format!("{}_{number}", first.name));
        }
    }
}
