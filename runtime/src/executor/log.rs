//! Reads the log in a status buffer.

use twinlane_ir::internal::{Message, Type};
use twinlane_lower::{Plan, Status};

use super::context::Context;
use super::queue::Queue;
use crate::host::lock;
use crate::printed::Record;
use crate::{Error, Result};

impl<Q: Queue> Context<Q> {
    /// Keeps the lines of one launch, from the bytes that its status buffer starts.
    pub fn read_log(&self, plan: &Plan, bytes: &[u8]) -> Result<()> {
        let Some(status) = plan.status.as_ref().filter(|it| it.record_words > 0) else { return Ok(()) };
        let word = |at: u32| u32::from_le_bytes(bytes.as_chunks().0[at as usize]);
        let total = u64::from(word(Status::CARRIES)) << 31 | u64::from(word(Status::LINES) & 0x7fff_ffff);
        let record = |line: u32| {
            let mut words = (Status::RECORDS + line * status.record_words..).map(word);
            let [print, gid @ ..] = [(); 4].map(|()| words.next().unwrap_or(0));
            let mut next = || u64::from(words.next().unwrap_or(0));
            let values = plan.program.prints.get(print as usize)?.types.iter().map(|&ty| match ty {
                Type::F16 => ty.round(Type::F32.to_f64(next())),
                _ if ty.width() == 64 => next() | next() << 32,
                _ => next(),
            });
            Some(Record { print: print as usize, gid, values: values.collect() })
        };
        let records = (0..total.min(Message::MAX_LINES.into()) as u32).map(record).collect::<Option<_>>();
        let records = records
            .ok_or_else(|| Error::device(self.queue.name(), "the kernel logged an unknown `print`"))?;
        lock(&self.printed).add_launch(&plan.program, records, total);
        Ok(())
    }
}
