//! Copies of a loop's body, in which `break` and `continue` keep their meaning.

use twinlane_ir::internal::{Effects, Type, each};

use crate::build::{Builder, Rewriter, Term};
use crate::module::{Function, Inst, JoinId, Opcode, Value};

/// The body of a `for`. A `break` in a copy of it leaves the loop in which that copy is written.
pub(super) struct Rounds {
    pub counter: Value,
    pub end: Value,
    pub breaks: bool,
    /// The loop's own `Break`s, in order.
    exits: Vec<Value>,
    /// Whether each copy needs a block of its own: for `continue` to leave, or to declare an array in.
    is_enclosed: bool,
    /// Whether a `break` was taken, where that must be known after it.
    pub has_broken: Option<JoinId>,
}

impl Rounds {
    pub fn of(function: &Function, counter: Value, end: Value) -> Self {
        // For each open block, whether it is an inner loop or in one.
        let (mut open, mut exits, mut is_enclosed) = (Vec::new(), Vec::new(), false);
        for value in each(counter + 1..end) {
            let (inst, is_inner) = (&function[value], open.last() == Some(&true));
            match inst.opcode() {
                Opcode::Break if !is_inner => exits.push(value),
                Opcode::Continue => is_enclosed |= !is_inner,
                Opcode::Clear(_) => is_enclosed |= open.is_empty(),
                _ if inst.nesting() > 0 => open.push(is_inner || inst.has(Effects::LOOPS)),
                _ => _ = open.pop_if(|_| inst.nesting() < 0),
            }
        }
        Self { counter, end, breaks: !exits.is_empty(), exits, is_enclosed, has_broken: None }
    }

    /// In the only round, `break` and `continue` go to the same place, so one block serves both.
    pub fn have_only_one(&mut self) {
        self.is_enclosed |= std::mem::take(&mut self.breaks);
    }

    /// Sets [`has_broken`](Self::has_broken), if the body has a `break` and the copies or the caller need that.
    pub fn declare_flag(&mut self, builder: &Builder, is_wanted: bool) {
        let is_needed = self.breaks && (is_wanted || self.is_enclosed);
        self.has_broken = is_needed.then(|| builder.declare(builder.constant(Type::BOOL, 0)));
    }

    pub fn write<'a>(&self, rewriter: &mut Rewriter<'a>, counter: Term<'a>) {
        let builder = rewriter.builder;
        rewriter.replace(self.counter, counter);
        if self.is_enclosed {
            open_once(builder);
        }
        let mut next = self.counter + 1;
        for &exit in &self.exits {
            rewriter.copy_all(std::mem::replace(&mut next, exit)..exit);
            self.has_broken.into_iter().for_each(|flag| builder.feed(flag, builder.constant(Type::BOOL, 1)));
        }
        rewriter.copy_all(next..self.end + usize::from(self.is_enclosed));
        if let Some(flag) = self.has_broken.filter(|_| self.is_enclosed) {
            builder.emit(Opcode::If, &[builder.phi(flag, Type::BOOL).value]);
            builder.emit(Opcode::Break, &[]);
            builder.emit(Opcode::End, &[]);
        }
    }
}

/// Opens a loop of one round, which is a block that a jump can leave.
pub(super) fn open_once(builder: &Builder) {
    builder.open_for([builder.u32(0), builder.u32(1)], 1, true);
}

/// Whether a loop may have a second round.
pub(super) fn repeats(function: &Function, opener: &Inst) -> bool {
    let bound = |at: usize| function.constant(*opener.operands().get(at)?);
    opener.has(Effects::LOOPS) && [bound(0), bound(1)] != [Some(0), Some(1)]
}
