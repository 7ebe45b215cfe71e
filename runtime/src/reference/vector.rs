//! Vectors. Each part has a register of its own, so operations see only scalars.

use twinlane_ir::internal::{Op, Step, StepId, Type, Verified};

use super::registers::Register;

/// The type of a step's value, if that is a vector.
pub fn vector_type(program: &Verified, id: StepId) -> Option<Type> {
    let ty = match program.steps[id] {
        Step::Read(variable) => program.variables[variable].1,
        Step::Apply { op, ty, .. } => match op {
            Op::Bitcast(into) => into,
            // Only the lanes count, and those are the operands'.
            _ => op.result(ty.lane()).vector(ty.lanes()),
        },
        Step::Load { array, .. } | Step::UniformLoad { array, .. } => {
            program.arrays[array].element.value_type()
        }
        Step::Vector { ty, .. } | Step::Receive { ty, .. } => ty,
        _ => return None,
    };
    ty.is_vector().then_some(ty)
}

/// The registers of one value. Those past its lanes are not used.
#[derive(Clone, Copy, Debug)]
pub struct Parts {
    pub ty: Type,
    pub registers: [Register; 4],
}

impl Parts {
    /// The value's whole bits, with its first part lowest.
    pub fn join(&self, registers: &[u64]) -> u128 {
        let parts = self.registers[..self.ty.lanes()].iter().map(|&part| registers[part as usize]);
        parts.rev().fold(0, |whole, part| whole << self.ty.width() | u128::from(part))
    }

    pub fn set(&self, whole: u128, registers: &mut [u64]) {
        for (lane, &part) in self.registers[..self.ty.lanes()].iter().enumerate() {
            registers[part as usize] = cut(whole, self.ty, lane);
        }
    }
}

/// One part of the whole bits of a value of type `ty`.
pub fn cut(whole: u128, ty: Type, lane: usize) -> u64 {
    (whole >> (lane as u32 * ty.width())) as u64 & ty.mask()
}
