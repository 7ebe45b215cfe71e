//! Reads a status buffer: its log, and the failure that it reports.

use std::sync::Mutex;

use twinlane_ir::internal::{Message, Type};
use twinlane_lower::{CompileError, Plan, Status};

use crate::host::lock;
use crate::printed::{Record, Template};
use crate::{Error, Printed, Result};

/// Keeps the lines of one launch, and gives its failure if any, from the bytes that its status buffer starts.
pub fn review(backend: &str, plan: &Plan, bytes: &[u8], printed: &Mutex<Printed>) -> Result<()> {
    read_log(backend, plan, bytes, printed)?;
    check(backend, plan, bytes)
}

fn read_log(backend: &str, plan: &Plan, bytes: &[u8], printed: &Mutex<Printed>) -> Result<()> {
    let Some(status) = plan.status.as_ref().filter(|it| it.record_words > 0) else { return Ok(()) };
    let word = |at| word(bytes, at);
    let total = u64::from(word(Status::CARRIES)) << 31 | u64::from(word(Status::LINES) & 0x7fff_ffff);
    let record = |line: u32| {
        let mut words = (Status::RECORDS + line * status.record_words..).map(word);
        let [print, gid @ ..] = [(); 4].map(|()| words.next().unwrap_or(0));
        let values = values(plan.program.prints.get(print as usize)?, words);
        Some(Record { print: print as usize, gid, values })
    };
    let records = (0..total.min(Message::MAX_LINES.into()) as u32).map(record).collect::<Option<_>>();
    let records = records.ok_or_else(|| Error::device(backend, "the kernel logged an unknown `print`"))?;
    lock(printed).add_launch(&plan.program, records, total);
    Ok(())
}

fn check(backend: &str, plan: &Plan, bytes: &[u8]) -> Result<()> {
    let [number, gid @ ..] = [0, 1, 2, 3].map(|at| word(bytes, at));
    if number == Status::TOO_WIDE {
        let target = format!("this device, with subgroups of {} lanes,", gid[0]);
        return Err(CompileError::unsupported("subgroups", target).into());
    }
    let Some((position, status)) = number.checked_sub(1).zip(plan.status.as_ref()) else { return Ok(()) };
    let Some(message) = status.assertions.get(position as usize) else {
        let fault = format!("the kernel reported an unknown assertion, number {number}");
        return Err(Error::device(backend, fault));
    };
    let values = values(message, (status.values_at()..).map(|at| word(bytes, at)));
    Err(Error::assertion(Template::new(message).fill(&values), gid))
}

fn word(bytes: &[u8], at: u32) -> u32 {
    u32::from_le_bytes(bytes.as_chunks().0[at as usize])
}

/// The bits of a message's values, from the words that the kernel wrote for them.
fn values(message: &Message, mut words: impl Iterator<Item = u32>) -> Vec<u64> {
    let mut next = || u64::from(words.next().unwrap_or(0));
    let bits = |&ty: &Type| match ty {
        Type::F16 => ty.round(Type::F32.to_f64(next())),
        _ if ty.width() == 64 => next() | next() << 32,
        _ => next(),
    };
    message.types.iter().map(bits).collect()
}
