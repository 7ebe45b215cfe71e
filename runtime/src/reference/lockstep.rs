//! Runs the start of a kernel for a whole workgroup at once, so that each instruction is decoded once.
//!
//! It ends before anything whose order could be seen, so results are those of each invocation in turn.

use super::code::{Instruction, Target};
use super::memory::{Memory, Place};
use super::registers::Register;
use super::workgroup::{Invocation, Workgroup};

/// The invocations of a workgroup, each with `stride` registers of its own.
pub struct Lanes<'a> {
    pub invocations: &'a [Invocation],
    pub registers: &'a mut [u64],
    pub stride: usize,
}

impl Lanes<'_> {
    #[inline(always)]
    fn set(&mut self, to: Register, value: impl Fn(&Invocation, &[u64]) -> u64) {
        for (invocation, own) in self.invocations.iter().zip(self.registers.chunks_exact_mut(self.stride)) {
            own[to as usize] = value(invocation, own);
        }
    }

    fn fill(&mut self, to: Register, bits: u64) {
        self.set(to, |_, _| bits);
    }

    /// The truth of a condition, if it is the same for all.
    fn agree_on(&self, condition: Register) -> Option<bool> {
        let mut truths = self.registers.chunks_exact(self.stride).map(|own| own[condition as usize] != 0);
        truths.next().filter(|&first| truths.all(|truth| truth == first))
    }

    /// Gives the instruction from which each invocation goes on alone.
    pub fn run(mut self, workgroup: &Workgroup<'_>, memory: &Memory<'_>) -> Target {
        let mut next = 0;
        loop {
            match workgroup.code.instructions[next as usize] {
                Instruction::Constant { to, bits } => self.fill(to, bits),
                Instruction::Param { to, position } => self.fill(to, workgroup.params[position as usize]),
                Instruction::Len { to, array } => self.fill(to, memory.length(array).into()),
                Instruction::Builtin { to, builtin } => {
                    self.set(to, |invocation, _| workgroup.builtin(invocation, builtin).into());
                }
                Instruction::Copy { to, from } => self.set(to, |_, own| own[from as usize]),
                Instruction::Apply { to, op, ty, operands: [a, b, c] } => {
                    self.set(to, |_, own| {
                        op.evaluate(ty, [own[a as usize], own[b as usize], own[c as usize]])
                    });
                }
                Instruction::Load { to, array, index } if memory.is_read_only(array) => {
                    self.set(to, |_, own| {
                        memory.load(Place { array, index: own[index as usize], invocation: 0 })
                    });
                }
                Instruction::JumpIf { condition, when, .. } if self.agree_on(condition) == Some(!when) => {}
                _ => return next,
            }
            next += 1;
        }
    }
}
