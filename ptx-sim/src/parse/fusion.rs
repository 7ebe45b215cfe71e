//! Fuses a float `mul` into the `add` or `sub` that takes its result, when neither names a rounding.
//!
//! The manual lets the assembler do so, and code that needs each step rounded must say `.rn`.

use super::state::Body;
use crate::isa::Form;
use crate::kernel::Operand;

impl Body<'_> {
    /// Tries to fuse the instruction being parsed, whose result and two sources end the operands.
    /// Gives its new form, having made the sources two factors and an addend.
    pub(super) fn fuse(&mut self, opcode: &str, form: Form) -> Option<Form> {
        let subtracts = opcode.starts_with("sub.");
        if !form.is_fusible() || !(subtracts || opcode.starts_with("add.")) {
            return None;
        }
        let start = self.kernel.operands.len() - 2;
        let (side, [a, b]) = (0..2).find_map(|side| Some((side, self.factors(start + side, form)?)))?;
        let addend = self.kernel.operands[start + 1 - side];
        self.kernel.operands.splice(start.., [a, b, addend]);
        Some(form.fused(subtracts && side == 1, subtracts && side == 0))
    }

    /// The factors of the product that an operand holds, if they still have the values that went into it.
    fn factors(&self, operand: usize, sum: Form) -> Option<[Operand; 2]> {
        let last_write = |operand: Operand| match operand {
            Operand::Register { slot, .. } => self.last_writes.get(&slot).copied(),
            _ => None,
        };
        let (index, is_product) = last_write(self.kernel.operands[operand])?;
        let product = &self.kernel.instructions[index];
        let &[a, b] = product.sources(&self.kernel) else { return None };
        let unchanged = |factor| last_write(factor).is_none_or(|(written, _)| written < index);
        let fits = is_product && index >= self.last_label && product.form.mode == sum.mode;
        (fits && unchanged(a) && unchanged(b)).then_some([a, b])
    }

    /// Notes the results of the instruction that was just added.
    pub(super) fn note_writes(&mut self, opcode: &str) {
        let index = self.kernel.instructions.len() - 1;
        let instruction = &self.kernel.instructions[index];
        let is_product = instruction.form.is_fusible() && !instruction.guarded && opcode.starts_with("mul.");
        for result in instruction.results(&self.kernel) {
            if let Operand::Register { slot, .. } = *result {
                self.last_writes.insert(slot, (index, is_product));
            }
        }
    }
}
