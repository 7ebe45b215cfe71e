//! Runs one invocation until it must wait for the others.

use super::code::{Counter, Instruction, Meeting, Target};
use super::memory::{Memory, Place};
use super::registers::Register;
use super::watch::Machine;
use super::workgroup::{Invocation, Workgroup};
use crate::AccessKind;

/// Why an invocation stopped.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stop {
    /// It has ended.
    Returned,
    /// It has reached a barrier or a subgroup operation.
    Waiting { meeting: Meeting, resume: Target },
    /// The assertion at this position does not hold.
    Failed { assertion: u32 },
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
            let mut see = |kind, place, old, memory: &Memory<'_>| {
                WATCHED && watch.access((self, invocation), at, (kind, place, old), memory)
            };
            let (to, value) = match *instruction {
                Instruction::Constant { to, bits } => (to, bits),
                Instruction::Builtin { to, builtin } => (to, self.builtin(invocation, builtin).into()),
                Instruction::Param { to, position } => (to, self.params[position as usize]),
                Instruction::Len { to, array } => (to, memory.length(array).into()),
                Instruction::Copy { to, from } => (to, get(from)),
                Instruction::Apply { to, op, ty, operands: [a, b, c] } if WATCHED => {
                    let value;
                    (value, must_stop) =
                        watch.apply((self, invocation), at, (op, ty, [get(a), get(b), get(c)]));
                    (to, value)
                }
                Instruction::Apply { to, op, ty, operands: [a, b, c] } => {
                    (to, op.evaluate(ty, [get(a), get(b), get(c)]))
                }
                Instruction::Load { to, array, index } => {
                    let value = memory.load(place(array, index));
                    must_stop = see(AccessKind::Load, place(array, index), value, memory);
                    (to, value)
                }
                Instruction::Atomic { to, op, array, index, operands } => {
                    let old = memory.atomic(place(array, index), op, operands.map(get));
                    must_stop = see(AccessKind::Atomic, place(array, index), old, memory);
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
                        must_stop = WATCHED && watch.repeat(self.code, at);
                    }
                    (counter.value, counter.ty.wrap(sum))
                }
                Instruction::Store { array, index, value } => {
                    let old = if WATCHED { memory.load(place(array, index)) } else { 0 };
                    memory.store(place(array, index), get(value));
                    if see(AccessKind::Store, place(array, index), old, memory) {
                        return Stop::Paused { resume: next };
                    }
                    continue;
                }
                Instruction::Repeat { body } if WATCHED && watch.repeat(self.code, at) => {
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
                Instruction::Assert { condition, .. } if get(condition) != 0 => continue,
                // Only lines outlive a failed assertion, so without them there is no need to go on.
                Instruction::Assert { assertion, .. } if self.code.prints => {
                    memory.log.failure.get_or_insert((assertion, self.gid(invocation)));
                    continue;
                }
                Instruction::Assert { assertion, .. } => return Stop::Failed { assertion },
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
