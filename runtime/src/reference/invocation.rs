//! Runs one invocation until it must wait for the others.

use super::code::{Counter, Instruction, Meeting, Target};
use super::memory::{Memory, Place};
use super::registers::Register;
use super::trail::Actor;
use super::vector::cut;
use super::watch::Machine;
use super::workgroup::{Invocation, Workgroup};
use crate::AccessKind;

/// Why an invocation stopped.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stop {
    /// It has ended.
    Returned,
    /// It has reached a barrier or a group operation.
    Waiting { meeting: Meeting, resume: Target },
    /// An assertion does not hold, and the log has it.
    Failed,
    /// The watch has ended its turn, or has found something.
    Paused { resume: Target },
}

impl Workgroup<'_> {
    /// Runs from `next` on. Unless it is `WATCHED`, the watch costs nothing.
    #[inline]
    pub fn run<const WATCHED: bool>(
        &self,
        invocation: &Invocation,
        mut next: Target,
        registers: &mut [u64],
        machine: &mut Machine<'_>,
    ) -> Stop {
        let (instructions, Machine { memory, watch }) = (self.code.instructions.as_slice(), machine);
        loop {
            let (at, instruction) = (next, &instructions[next as usize]);
            next += 1;
            let get = |register: Register| registers[register as usize];
            let place = |array, index| Place { array, index: get(index), invocation: invocation.position };
            let number = |counter: Counter, register| counter.ty.to_i128(get(register));
            let mut must_stop = false;
            let actor = Actor { workgroup: self, invocation, registers, at };
            let mut see = |kind, place, old, memory: &Memory<'_>| {
                WATCHED && watch.access(actor, (kind, place, old), memory)
            };
            let (to, value) = match *instruction {
                Instruction::Constant { to, bits } => (to, bits),
                Instruction::Builtin { to, builtin } => (to, self.builtin(invocation, builtin).into()),
                Instruction::Param { to, position } => (to, self.params[position as usize]),
                Instruction::Len { to, array } => (to, memory.length(array).into()),
                Instruction::Copy { to, from } => (to, get(from)),
                Instruction::Apply { to, op, ty, operands: [a, b, c] } if WATCHED => {
                    let value;
                    (value, must_stop) = watch.apply(actor, (op, ty, [get(a), get(b), get(c)]));
                    (to, value)
                }
                Instruction::Apply { to, op, ty, operands: [a, b, c] } => {
                    (to, op.evaluate(ty, [get(a), get(b), get(c)]))
                }
                Instruction::Recut { to, ref from, into, lane } => {
                    (to, cut(from.join(registers), into, lane.into()))
                }
                Instruction::Nest { to, outer, inner, rows, columns } => {
                    let (row, column, columns) = (get(outer), get(inner), u64::from(columns));
                    let is_within = row < rows.into() && column < columns;
                    (to, if is_within { row * columns + column } else { u32::MAX.into() })
                }
                Instruction::Load { to, array, index } => {
                    must_stop = see(AccessKind::Load, place(array, index), 0, memory);
                    (to, memory.load(place(array, index)))
                }
                Instruction::LoadVector { ref to, array, index } => {
                    must_stop = see(AccessKind::Load, place(array, index), 0, memory);
                    to.set(memory.load_whole(place(array, index)), registers);
                    if must_stop {
                        return Stop::Paused { resume: next };
                    }
                    continue;
                }
                Instruction::Atomic { to, op, array, index, operands } => {
                    let old = memory.atomic(place(array, index), op, operands.map(get));
                    must_stop = see(AccessKind::Atomic, place(array, index), old.into(), memory);
                    (to, old)
                }
                Instruction::EnterFor { counter, start, exit } => {
                    if number(counter, counter.step) <= 0
                        || number(counter, start) >= number(counter, counter.end)
                    {
                        next = exit;
                    }
                    (counter.value, get(start))
                }
                Instruction::RepeatFor { counter, body } => {
                    // A sum that would overflow the type is past every end.
                    let sum = number(counter, counter.value) + number(counter, counter.step);
                    if sum < number(counter, counter.end) {
                        next = body;
                        must_stop = WATCHED && watch.repeat(actor);
                    }
                    (counter.value, counter.ty.wrap(sum))
                }
                Instruction::Store { array, index, value } => {
                    let old = if WATCHED { memory.load_whole(place(array, index)) } else { 0 };
                    memory.store(place(array, index), get(value));
                    if see(AccessKind::Store, place(array, index), old, memory) {
                        return Stop::Paused { resume: next };
                    }
                    continue;
                }
                Instruction::StoreVector { array, index, ref value } => {
                    let old = if WATCHED { memory.load_whole(place(array, index)) } else { 0 };
                    memory.store_whole(place(array, index), value.join(registers));
                    if see(AccessKind::Store, place(array, index), old, memory) {
                        return Stop::Paused { resume: next };
                    }
                    continue;
                }
                Instruction::Call { frame } => {
                    let frame = self.code.frames[frame as usize];
                    (next, must_stop) = (frame.entry, WATCHED && watch.repeat(actor));
                    (frame.link, at.into())
                }
                Instruction::Leave { link } => {
                    next = get(link) as Target + 1;
                    continue;
                }
                Instruction::Repeat { body } if WATCHED && watch.repeat(actor) => {
                    return Stop::Paused { resume: body };
                }
                Instruction::Clear(array) => {
                    memory.clear_private(array, invocation.position);
                    continue;
                }
                Instruction::JumpIf { condition, when, .. } if (get(condition) != 0) != when => continue,
                Instruction::Jump(target)
                | Instruction::JumpIf { target, .. }
                | Instruction::Repeat { body: target } => {
                    next = target;
                    continue;
                }
                Instruction::Assert { condition, .. } if get(condition) != 0 => {
                    memory.log.shown.clear();
                    continue;
                }
                Instruction::Assert { assertion, .. } => {
                    memory.log.fail(assertion, self.gid(invocation));
                    // Only lines and broken promises outlive a failed assertion.
                    if self.code.prints || memory.log.awaits_breaches {
                        continue;
                    }
                    return Stop::Failed;
                }
                Instruction::Show(value) => {
                    memory.log.shown.push(get(value));
                    continue;
                }
                Instruction::Print(print) => {
                    memory.log.print(print, self.gid(invocation));
                    continue;
                }
                Instruction::Meet(meeting) => return Stop::Waiting { meeting, resume: next },
                Instruction::Return => return Stop::Returned,
            };
            registers[to as usize] = value;
            if must_stop {
                return Stop::Paused { resume: next };
            }
        }
    }
}
