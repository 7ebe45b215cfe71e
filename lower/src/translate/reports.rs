//! `assert` and `print`, as atomics and stores on the status buffer.

use twinlane_ir::internal::{AtomicOp, Builtin, Message, Type};

use super::steps::Translator;
use crate::build::Term;
use crate::module::{Inst, Value, Verb};
use crate::plan::Status;

impl<'a> Translator<'a> {
    /// The first invocation to fail claims the status buffer, and leaves its `gid` and its values there.
    pub fn assert(&mut self, condition: Term<'a>, assertion: u32) {
        let (builder, status, fails) = (self.builder, self.program.arrays.next_idx(), !condition);
        let [zero, code] = [0, assertion + 1].map(|number| builder.u32(number).value);
        let claim = Inst::access_to(Verb::Atomic(AtomicOp::Cas), status, Type::U32, zero, &[zero, code]);
        let is_first = fails & builder.add(claim.guarded_by(Some(fails.value))).eq(0);
        for axis in 0..3 {
            let id = builder.builtin(Builtin::GlobalId(axis));
            builder.store(status, builder.u32(1 + u32::from(axis)), id, Some(is_first));
        }
        let first = self.globals.plan.status.as_ref().map_or(0, Status::values_at);
        for (word, value) in (first..).zip(self.shown.drain(..)) {
            builder.store(status, builder.u32(word), value, Some(is_first));
        }
    }

    pub fn show(&mut self, value: Term<'a>) {
        let bits = match value.ty {
            Type::BOOL => value,
            Type::F16 => value.convert(Type::F32).bits(),
            _ => value.bits(),
        };
        self.shown.push(bits.convert(Type::U32));
        self.shown.extend((bits.ty == Type::U64).then(|| (bits >> 32).convert(Type::U32)));
    }

    /// A line is counted, and takes the next record of the log if there is one. See [`Status`].
    pub fn print(&mut self, position: u32) {
        let (builder, status) = (self.builder, self.program.arrays.next_idx());
        let counter = |verb, word, operands: &[Value], guard: Option<Term<'_>>| {
            let access = Inst::access_to(verb, status, Type::U32, builder.u32(word).value, operands);
            builder.add(access.guarded_by(guard.map(|guard| guard.value)))
        };
        let (add, one) = (Verb::Atomic(AtomicOp::Add), [builder.u32(1).value]);
        let line = counter(add, Status::LINES, &one, None);
        counter(add, Status::CARRIES, &one, Some((line & 0x7fff_ffff).eq(0x7fff_ffff)));
        let is_kept =
            line.lt(i128::from(Message::MAX_LINES)) & counter(Verb::Load, Status::CARRIES, &[], None).eq(0);
        let start = line * i128::from(self.globals.plan.status.as_ref().map_or(0, |it| it.record_words));
        let gid = [0, 1, 2].map(|axis| builder.builtin(Builtin::GlobalId(axis)));
        let record = [builder.u32(position)].into_iter().chain(gid).chain(self.shown.drain(..));
        for (offset, word) in (Status::RECORDS..).zip(record) {
            builder.store(status, start + i128::from(offset), word, Some(is_kept));
        }
    }
}
