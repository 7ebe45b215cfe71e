//! What the parser knows so far.

use rustc_hash::FxHashMap;

use super::lexer::Lexer;
use super::scopes::Scopes;
use crate::isa::Form;
use crate::kernel::Kernel;
use crate::layout::Variable;

pub(super) struct Parser<'s> {
    pub source: &'s str,
    pub lexer: Lexer<'s>,
    pub scopes: Scopes<'s>,
    /// The opcodes met so far.
    pub forms: FxHashMap<&'s str, Form>,
    pub globals: Vec<Variable>,
    /// The variables of the other spaces.
    pub variables: Vec<Variable>,
    pub body: Body<'s>,
}

/// What is known of the entry being parsed.
#[derive(Default)]
pub(super) struct Body<'s> {
    pub kernel: Kernel,
    /// The addresses of the variables placed in its layouts.
    pub addresses: FxHashMap<u32, u64>,
    /// The number of each register in use, by its declaration and its index there.
    pub registers: FxHashMap<(u32, u32), u32>,
    pub jumps: Vec<Jump<'s>>,
    /// For each register, the instruction that last wrote it, and whether that is a product that may be fused.
    pub last_writes: FxHashMap<u32, (usize, bool)>,
    /// The instruction that the latest label stands before.
    pub last_label: usize,
}

/// A use of a label, which may be defined later.
pub(super) struct Jump<'s> {
    pub label: &'s str,
    pub scope: u32,
    pub operand: usize,
    pub line: u32,
}
