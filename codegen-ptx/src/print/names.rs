//! The names of a module's arrays and arguments. Each has a `$` and a number, so no two are the same.

use twinlane_ir::internal::ArrayId;
use twinlane_lower::module::Globals;
use twinlane_lower::{ArgumentSource, Plan, push_ascii_name, push_decimal};

pub(super) struct Names {
    text: String,
    /// Where each name ends: those of the arrays, then those of the plan's arguments.
    ends: Vec<usize>,
    arrays: usize,
}

impl Names {
    pub fn new(globals: &Globals<'_>) -> Self {
        let signature = &globals.plan.program.signature;
        let arrays = (0..).zip(globals.arrays.iter()).map(|(id, array)| (array.name.as_str(), "$", id));
        let arguments = globals.plan.arguments.iter().map(|argument| match argument.source {
            ArgumentSource::Param(param) => (signature.params[param as usize].0.as_str(), "$p", param),
            ArgumentSource::Length(buffer) => {
                (signature.buffers[buffer as usize].name.as_str(), "$len", buffer)
            }
            ArgumentSource::Grid(axis) => ("grid", "$axis", axis.into()),
            ArgumentSource::Reciprocal(divisor) => ("divisor", "$reciprocal", divisor),
        });
        let mut text = String::with_capacity(512);
        let mut ends = Vec::with_capacity(globals.arrays.len() + globals.plan.arguments.len());
        for (name, kind, number) in arrays.chain(arguments) {
            push_ascii_name(&mut text, name);
            text.push_str(kind);
            push_decimal(&mut text, number);
            ends.push(text.len());
        }
        Self { text, ends, arrays: globals.arrays.len() }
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
}

/// Every other name in the text has a `$`, so these can clash only with the few that ptxas predefines.
pub(super) fn name_entry_points(plan: &mut Plan) {
    let mut name = String::with_capacity(32);
    push_ascii_name(&mut name, plan.program.signature.name.as_str());
    if matches!(name.as_str(), "A7" | "WARP_SZ" | "function_name" | "inlined_at") {
        name.push('_');
    }
    for (number, entry) in plan.entry_points.iter_mut().enumerate().skip(1) {
        entry.name = format!("{name}_{number}");
    }
    plan.entry_points[0].name = name;
}
