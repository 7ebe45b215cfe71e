//! Entry points whose grid is in device memory. CUDA has no indirect launch, so each block loops
//! over the workgroups of a folded grid.

use crate::writer::{Class, Guard, Operand, Register, Registers, Writer};

/// The last parameter: a pointer to the grid's three `u32`s.
pub(crate) const GRID_PARAMETER: &str = "grid$at";
const HEAD: u32 = 0;
/// Where a workgroup that returns goes.
pub(crate) const NEXT: u32 = 1;

#[derive(Clone, Copy)]
pub(crate) struct WorkgroupLoop {
    pub grid: [Register; 3],
    /// The workgroup that the block is running.
    pub number: Register,
    /// The workgroups left, this one included. Counting down can't overflow.
    remaining: Register,
    stride: Register,
    goes_on: Register,
}

impl WorkgroupLoop {
    /// Reads the grid in `prologue`, and starts the loop in `body`.
    pub fn open(registers: &mut Registers, prologue: &mut Writer, body: &mut Writer) -> Self {
        let [x, y, z, number, remaining, stride] = [(); 6].map(|()| registers.fresh(Class::Word));
        let (pointer, goes_on) = (registers.fresh(Class::Double), registers.fresh(Class::Predicate));
        let mut line = |opcode, operands: &[Operand<'_>]| prologue.line(None, &[opcode], operands);
        line("ld.param.u64", &[pointer.into(), Operand::Parameter(GRID_PARAMETER)]);
        line("cvta.to.global.u64", &[pointer.into(), pointer.into()]);
        for (size, offset) in [(x, 0), (y, 4), (z, 8)] {
            line("ld.global.u32", &[size.into(), Operand::Address(pointer, offset)]);
        }
        line("mov.u32", &[number.into(), Operand::Text("%ctaid.x")]);
        line("mov.u32", &[stride.into(), Operand::Text("%nctaid.x")]);
        line("mul.lo.u32", &[remaining.into(), x.into(), y.into()]);
        line("mul.lo.u32", &[remaining.into(), remaining.into(), z.into()]);
        line("setp.gt.u32", &[goes_on.into(), remaining.into(), number.into()]);
        line("sub.u32", &[remaining.into(), remaining.into(), number.into()]);
        prologue.line(Some(Guard(goes_on, false)), &["ret"], &[]);
        body.label(HEAD);
        Self { grid: [x, y, z], number, remaining, stride, goes_on }
    }

    pub fn close(self, body: &mut Writer, has_shared_memory: bool) {
        let Self { number, remaining, stride, goes_on, .. } = self;
        body.label(NEXT);
        // The next workgroup must not zero what this one is still reading.
        if has_shared_memory {
            body.line(None, &["bar.sync 0"], &[]);
        }
        body.line(None, &["setp.gt.u32"], &[goes_on.into(), remaining.into(), stride.into()]);
        body.line(None, &["sub.u32"], &[remaining.into(), remaining.into(), stride.into()]);
        body.line(None, &["add.u32"], &[number.into(), number.into(), stride.into()]);
        body.line(Some(Guard(goes_on, true)), &["bra"], &[Operand::Label(HEAD)]);
    }
}
