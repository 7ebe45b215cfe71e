//! The [`Module`]: a program in typed, structured SSA, on which all passes work.
//!
//! A [`Function`] is one flat list of instructions, and an instruction's position is the [`Value`]
//! that it defines. Each [`Inst`] is an [`Opcode`], a type and up to four operands. The table in
//! `opcode.rs` gives each opcode's typing and effects, and passes ask it rather than list opcodes.
//!
//! ```text
//! feed sum.0, 0
//! %2: u32 = param n
//! for %i.4 in 0..%2 step 1 {
//!     %5: u32 = phi sum.0
//!     %6: u32 = len(a)
//!     %7: bool = %i.4 < %6
//!     %8: u32 = load a[%i.4] if %7
//!     %9: u32 = %5 + %8
//!     feed sum.0, %9
//! }
//! ```
//!
//! Control flow stays nested, as WGSL needs it: `if`, `for` and `loop` open a block, and `end` closes it.
//! A value is used only later in the block that defines it.
//!
//! Phis are in upsilon form. Where paths meet there is a *join*: each path `feed`s it, and a `phi` takes
//! what was fed last. So no jump carries operands, and a join is a `var` in WGSL and a register in PTX.
//!
//! A large function of the program is a *routine*; `routine.rs` says how one is called.
//!
//! Nothing is implicit. An index is in bounds wherever its guard holds, a divisor is not zero, and a
//! shift count is under the width.

mod display;
mod evidence;
mod function;
mod globals;
mod inst;
mod matrix;
mod opcode;
mod routine;
mod verify;

pub use evidence::{KeptCheck, Sharing};
pub use function::{Function, Join};
pub use globals::{Callee, Globals, Machine, Module};
pub use inst::{Inst, NO_STEP, Name, Value};
pub use matrix::{Factor, MatrixOp};
pub use opcode::{Access, Bits, CalleeId, Cooperative, Guarding, JoinId, Opcode, Role, Verb};
pub(crate) use routine::entry_count;
pub use routine::{Routine, callees_first};
pub use verify::Fault;
