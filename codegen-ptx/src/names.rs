//! The names of a module's arrays and arguments. Each has a `$` and a number, so no two are the same.

use twinlane_lower::ssa::Module;
use twinlane_lower::{ArgumentSource, push_ascii_name, push_decimal};

pub(crate) struct Names {
    text: String,
    /// Where each name ends: those of the arrays, then those of the plan's arguments.
    ends: Vec<usize>,
    arrays: usize,
}

impl Names {
    pub fn new(module: &Module<'_>) -> Self {
        let signature = &module.plan.signature;
        let arrays = (0..).zip(module.arrays.iter()).map(|(id, array)| (array.name.as_str(), "$", id));
        let arguments = module.plan.arguments.iter().map(|argument| match argument.source {
            ArgumentSource::Param(param) => (signature.params[param as usize].0.as_str(), "$p", param),
            ArgumentSource::Length(buffer) => {
                (signature.buffers[buffer as usize].name.as_str(), "$len", buffer)
            }
            ArgumentSource::Grid(axis) => ("grid", "$axis", axis.into()),
            ArgumentSource::Reciprocal(divisor) => ("divisor", "$reciprocal", divisor),
        });
        let mut text = String::with_capacity(512);
        let mut ends = Vec::with_capacity(module.arrays.len() + module.plan.arguments.len());
        for (name, kind, number) in arrays.chain(arguments) {
            push_ascii_name(&mut text, name);
            text.push_str(kind);
            push_decimal(&mut text, number.into());
            ends.push(text.len());
        }
        Self { text, ends, arrays: module.arrays.len() }
    }

    pub fn array(&self, id: usize) -> &str {
        &self.text[id.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[id]]
    }

    /// By its position in the plan.
    pub fn argument(&self, position: usize) -> &str {
        self.array(self.arrays + position)
    }
}
