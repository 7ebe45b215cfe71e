//! What the parser knows so far.

use rustc_hash::FxHashMap;

use super::lexer::Lexer;
use super::scopes::Scopes;
use crate::isa::{Form, Level};
use crate::kernel::{Instruction, Kernel, Operand};
use crate::layout::Variable;

pub(super) struct Parser<'s> {
    pub source: &'s str,
    pub lexer: Lexer<'s>,
    pub level: Level,
    pub scopes: Scopes<'s>,
    /// The opcodes met so far.
    pub forms: FxHashMap<&'s str, Form>,
    pub globals: Vec<Variable>,
    /// The variables of the other spaces.
    pub variables: Vec<Variable>,
    pub functions: Vec<Function<'s>>,
    pub body: Body<'s>,
}

pub(super) struct Function<'s> {
    pub name: &'s str,
    /// The size of its result if it has one, and those of its parameters.
    pub sizes: [Vec<u64>; 2],
    /// A prototype has none.
    pub code: Option<Code>,
}

/// A finished body, which is not yet linked: a callee in it is the index of a [`Function`].
pub(super) struct Code {
    pub kernel: Kernel,
    /// The widths of its first slots: those that might be read before they are written.
    pub junk_widths: Vec<u8>,
    /// The variables that it declares.
    pub declared: Vec<u32>,
}

/// A `.param` variable that is not a kernel's.
#[derive(Clone, Copy)]
pub(super) struct Parameter {
    /// That of the registers which hold it.
    pub id: u32,
    pub size: u64,
    pub align: u64,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Input,
    Result,
    /// It is declared in a body, for a call.
    Local,
}

/// What is known of the entry or function being parsed.
#[derive(Default)]
pub(super) struct Body<'s> {
    pub kernel: Kernel,
    pub declared: Vec<u32>,
    /// In a function: the words of its result.
    pub results: Option<Vec<Operand>>,
    /// The parameter that the instruction being parsed loads or stores, and the offset there.
    pub accessed: Option<(Parameter, u64)>,
    /// The number of each register in use, by its declaration and its index there.
    pub registers: FxHashMap<(u32, u32), u32>,
    pub jumps: Vec<Jump<'s>>,
    /// For each register, the instruction that last wrote it, and whether that is a product that may be fused.
    pub last_writes: FxHashMap<u32, (usize, bool)>,
    /// The instruction that the latest label stands before.
    pub last_label: usize,
}

impl Body<'_> {
    /// Adds an instruction that is not written as such in the text.
    pub fn add(
        &mut self,
        form: Form,
        line: u32,
        results: &[Operand],
        sources: &[Operand],
        guard: Option<Operand>,
    ) {
        let first = self.kernel.operands.len() as u32;
        self.kernel.operands.extend(results.iter().chain(sources).chain(&guard));
        let (results, sources, guarded) = (results.len() as u8, sources.len() as u8, guard.is_some());
        self.kernel.instructions.push(Instruction { form, line, first, results, sources, guarded });
        self.note_writes("");
    }
}

/// A use of a label, which may be defined later.
pub(super) struct Jump<'s> {
    pub label: &'s str,
    pub scope: u32,
    pub operand: usize,
    pub line: u32,
}
