//! Which barriers can matter: those around a tile's access to a writable array, and before scratch is written.

use std::ops::Range;

use twinlane_ir::internal::{Effects, Space, StepId};

use crate::build::Builder;
use crate::module::{Function, Globals, Inst, Opcode, Value};

#[derive(Clone)]
pub(super) struct Barriers {
    /// From the first access that another invocation can notice to the last, with the loops around them.
    accesses: Range<Value>,
    /// Whether there may have been such an access since the last barrier.
    has_accessed: bool,
    /// The step of a tile's access that still lacks the barrier after it.
    due: Option<StepId>,
    /// Whether scratch may have been read since the last barrier, and whether it may have been at all.
    is_reading: bool,
    has_read: bool,
}

fn is_noticed(inst: &Inst, globals: &Globals<'_>) -> bool {
    inst.has(Effects::READS | Effects::WRITES)
        && globals
            .touched(inst)
            .any(|(array, _)| matches!(globals.space(array), Space::WriteBuffer | Space::Shared))
}

impl Barriers {
    pub fn new(function: &Function, globals: &Globals<'_>) -> Self {
        let (partners, mut outer, mut accesses) = (function.partners(), None, function.end()..Value::new(0));
        for (value, inst) in function.iter() {
            outer = outer.filter(|&(_, end)| end > value);
            if inst.has(Effects::LOOPS) {
                outer.get_or_insert((value, partners[value]));
            } else if is_noticed(inst, globals) {
                let (from, to) = outer.unwrap_or((value, value));
                accesses = accesses.start.min(from)..accesses.end.max(to + 1);
            }
        }
        Self { accesses, has_accessed: false, due: None, is_reading: false, has_read: false }
    }

    /// A barrier for scratch, which need not order buffers.
    pub fn emit(&mut self, builder: &Builder) {
        builder.emit(Opcode::Barrier, &[]);
        self.is_reading = false;
    }

    /// A barrier that orders all memory. A target knows it by the step of its tile's access.
    fn order(&mut self, builder: &Builder, access: StepId) {
        let current = builder.step.replace(access);
        self.emit(builder);
        builder.step.set(current);
        self.has_accessed = false;
    }

    /// Comes before each old instruction.
    pub fn follow(&mut self, builder: &Builder, globals: &Globals<'_>, value: Value, inst: &Inst) {
        self.has_read |= inst.has(Effects::LOOPS);
        match inst.opcode() {
            Opcode::LoadTile(_) | Opcode::StoreTile(_) => {}
            Opcode::Barrier => (self.has_accessed, self.due, self.is_reading) = (false, None, false),
            // No barrier may stand between the arguments of a call and the call.
            Opcode::Pass => self.settle(builder, value),
            _ if inst.has(Effects::OPENS | Effects::CLOSES | Effects::LEAVES_LOOP | Effects::STOPS) => {
                self.cross(builder, value);
            }
            _ if is_noticed(inst, globals) => {
                self.settle(builder, value);
                self.has_accessed = true;
            }
            _ => {}
        }
    }

    /// Comes where straight code ends, and other paths may join it.
    pub fn cross(&mut self, builder: &Builder, at: Value) {
        self.settle(builder, at);
        self.has_accessed |= at >= self.accesses.start;
        self.is_reading |= self.has_read;
    }

    fn settle(&mut self, builder: &Builder, at: Value) {
        if let Some(access) = self.due.take().filter(|_| at < self.accesses.end) {
            self.order(builder, access);
        }
    }

    /// Comes before a tile's access to a writable array, once its operands are ready.
    pub fn before_access(&mut self, builder: &Builder) {
        if self.has_accessed {
            self.order(builder, builder.step.get());
        }
        (self.has_accessed, self.due) = (true, Some(builder.step.get()));
    }

    /// Comes before scratch is written, in a loop of lowering's own if it `repeats`.
    pub fn before_writing(&mut self, builder: &Builder, repeats: bool) {
        if self.is_reading || repeats {
            self.emit(builder);
        }
    }

    /// Comes between that and the reads.
    pub fn before_reading(&mut self, builder: &Builder) {
        self.emit(builder);
        (self.is_reading, self.has_read) = (true, true);
    }
}
