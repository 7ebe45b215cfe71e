//! Writer points whose grid is in device memory. CUDA has no indirect launch, so each block loops
//! over the workgroups of a folded grid.

use super::register::{Class, Counter, Registers};
use super::text::{Guard, Piece, Text, piece};

/// The last parameter: a pointer to the grid's three `u32`s.
pub(super) const GRID_PARAMETER: &str = "grid$at";
const HEAD: Piece = piece!("$L0");

#[derive(Clone, Copy)]
pub(super) struct WorkgroupLoop {
    pub grid: [Piece; 3],
    /// The workgroup that the block is running.
    pub number: Piece,
    /// Where a workgroup that returns goes.
    pub next: Piece,
    /// The workgroups left, this one included. Counting down can't overflow.
    remaining: Piece,
    stride: Piece,
    goes_on: Piece,
}

impl WorkgroupLoop {
    /// Reads the grid in `prologue`, and starts the loop in `body`.
    pub fn open(
        registers: &mut Registers,
        labels: &mut Counter,
        prologue: &mut Text,
        body: &mut Text,
    ) -> Self {
        let [x, y, z, number, remaining, stride] = [(); 6].map(|()| registers.fresh(Class::Word));
        let (pointer, goes_on) = (registers.fresh(Class::Double), registers.fresh(Class::Predicate));
        prologue.load_pointer(pointer, GRID_PARAMETER);
        for (size, offset) in [(x, "]"), (y, "+4]"), (z, "+8]")] {
            let line = prologue.start(None, [piece!("ld.global.u32 "), size]);
            line.literal(", [").piece(pointer).literal(offset).finish();
        }
        let mut line =
            |opcode, operands: &[Piece]| prologue.instruction(None, [Piece::new(opcode)], operands);
        line("mov.u32", &[number, piece!("%ctaid.x")]);
        line("mov.u32", &[stride, piece!("%nctaid.x")]);
        line("mul.lo.u32", &[remaining, x, y]);
        line("mul.lo.u32", &[remaining, remaining, z]);
        line("setp.gt.u32", &[goes_on, remaining, number]);
        line("sub.u32", &[remaining, remaining, number]);
        prologue.instruction(Some(Guard(goes_on, false)), [piece!("ret")], &[]);
        body.label(HEAD);
        Self { grid: [x, y, z], number, next: labels.fresh(), remaining, stride, goes_on }
    }

    pub fn close(&self, body: &mut Text, has_shared_memory: bool) {
        let Self { number, next, remaining, stride, goes_on, .. } = *self;
        body.label(next);
        let mut line = |opcode, operands: &[Piece]| body.instruction(None, [Piece::new(opcode)], operands);
        // The next workgroup must not zero what this one is still reading.
        if has_shared_memory {
            line("bar.sync 0", &[]);
        }
        line("setp.gt.u32", &[goes_on, remaining, stride]);
        line("sub.u32", &[remaining, remaining, stride]);
        line("add.u32", &[number, number, stride]);
        body.instruction(Some(Guard(goes_on, true)), [piece!("bra")], &[HEAD]);
    }
}
