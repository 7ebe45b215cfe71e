//! Cuts a function into stages.
//!
//! A barrier, and the control around one, is *joint*: it runs once for the workgroup. The verifier has proved
//! that all invocations would take it the same way. A stage is what stands between two joint instructions.

use std::ops::Range;

use twinlane_ir::internal::{Effects, IndexVec};
use twinlane_lower::module::{Function, Globals, Inst, Opcode, Value};

/// Instructions that each invocation can run with no regard for the others.
pub(crate) struct Stage {
    pub range: Range<Value>,
    /// Some invocations may have jumped out of an earlier stage, and past this one.
    pub may_lack_some: bool,
    /// It is in the second arm of a shortcut.
    pub is_cold: bool,
}

pub(crate) struct Stages {
    pub list: Vec<Stage>,
    /// The stage of each instruction that is not joint.
    pub of: IndexVec<Value, Option<u32>>,
    /// As [`Function::partners`] gives them.
    pub partners: IndexVec<Value, Value>,
    /// The function is a routine with no barrier, and so a part of its caller's stage.
    pub is_nested: bool,
}

/// Whether the workgroup must meet at an instruction.
pub(crate) fn meets(inst: &Inst) -> bool {
    inst.has(Effects::SYNCHRONISES)
}

impl Stages {
    pub(super) fn of(function: &Function, globals: &Globals<'_>) -> Self {
        let is_nested =
            function.routine.is_some_and(|id| !globals.routines[id].effects.contains(Effects::SYNCHRONISES));
        let mut stages =
            Self { list: Vec::new(), of: function.table(None), partners: function.partners(), is_nested };
        stages.cut(function, &joint_blocks(function, &stages.partners));
        stages
    }

    fn cut(&mut self, function: &Function, is_joint: &IndexVec<Value, bool>) {
        // The blocks and the loops that are open within the stage.
        let (mut depth, mut loops) = (0, 0);
        let (mut have_some_left, mut is_cold, mut joint) = (false, false, Vec::new());
        for (value, inst) in function.iter() {
            let is_control = inst.has(Effects::CLOSES | Effects::JUMPS | Effects::LEAVES_LOOP);
            if depth == 0 && !self.is_nested && (meets(inst) || is_control || is_joint[value]) {
                match inst.opcode() {
                    Opcode::Else => is_cold |= joint.last().is_some_and(|&(it, _)| is_shortcut(function, it)),
                    Opcode::End => {
                        let (opener, was_cold) = joint.pop().unwrap_or_default();
                        is_cold = was_cold;
                        have_some_left &= !function[opener].has(Effects::LOOPS);
                    }
                    _ => joint.extend(is_joint[value].then_some((value, is_cold))),
                }
                continue;
            }
            match self.list.last_mut().filter(|stage| stage.range.end == value) {
                Some(stage) => stage.range.end += 1,
                None => {
                    self.list.push(Stage { range: value..value + 1, may_lack_some: have_some_left, is_cold })
                }
            }
            self.of[value] = Some(self.list.len() as u32 - 1);
            depth += inst.nesting();
            loops += i32::from(inst.has(Effects::LOOPS));
            loops -=
                i32::from(inst.opcode() == Opcode::End && function[self.partners[value]].has(Effects::LOOPS));
            have_some_left |=
                inst.opcode() == Opcode::Return || (inst.has(Effects::LEAVES_LOOP) && loops == 0);
        }
    }
}

/// Whether a block is an `if` whose arms do the same.
pub(crate) fn is_shortcut(function: &Function, opener: Value) -> bool {
    function[opener].opcode() == Opcode::If
        && function[function[opener].operand(0)].opcode() == Opcode::Shortcut
}

/// What may follow an instruction.
#[derive(Clone, Copy, Default)]
struct Ahead {
    /// A barrier, before the function's end.
    meeting: bool,
    /// Something joint, before the end of the innermost loop's body.
    joint: bool,
}

/// Marks the blocks that hold a barrier, or a jump that passes over something joint. All take such a jump or
/// none does, since the rest would otherwise reach a barrier without them.
fn joint_blocks(function: &Function, partners: &IndexVec<Value, Value>) -> IndexVec<Value, bool> {
    let (mut is_joint, mut returns) = (function.table(false), function.table(false));
    if !function.may_have(Effects::SYNCHRONISES) {
        return is_joint;
    }
    let mut open = Vec::new();
    for (value, inst) in function.iter() {
        let inner = if inst.opcode() == Opcode::End { open.pop() } else { None };
        if let Some(&outer) = open.last() {
            is_joint[outer] |= inner.map_or(meets(inst), |it| is_joint[it]);
            returns[outer] |= inner.map_or(inst.opcode() == Opcode::Return, |it| returns[it]);
        }
        open.extend((inst.nesting() > 0).then_some(value));
    }

    // From the end: each open block, with what is ahead of its `End` and of the arms seen so far.
    let (mut ahead, mut open, mut loops) =
        (Ahead::default(), Vec::<(Value, Ahead, Ahead)>::new(), Vec::new());
    let either = |a: Ahead, b: Ahead| Ahead { meeting: a.meeting || b.meeting, joint: a.joint || b.joint };
    for (value, inst) in function.iter().rev() {
        let binds = match inst.opcode() {
            Opcode::End => {
                let opener = partners[value];
                open.push((opener, ahead, ahead));
                if function[opener].has(Effects::LOOPS) {
                    ahead = Ahead { meeting: ahead.meeting || is_joint[opener], joint: false };
                    is_joint[opener] |= returns[opener] && ahead.meeting;
                    loops.push(is_joint[opener]);
                }
                false
            }
            Opcode::Else => {
                open.last_mut().into_iter().for_each(|(_, after, arms)| (*arms, ahead) = (ahead, *after));
                false
            }
            _ if inst.nesting() > 0 => {
                ahead = either(ahead, open.pop().unwrap_or_default().2);
                loops.truncate(loops.len() - usize::from(inst.has(Effects::LOOPS)));
                is_joint[value]
            }
            Opcode::Return => ahead.meeting,
            Opcode::Continue => ahead.joint,
            _ if inst.has(Effects::LEAVES_LOOP) => loops.last() == Some(&true),
            _ => {
                ahead.meeting |= meets(inst);
                meets(inst)
            }
        };
        ahead.joint |= binds;
        open.last().into_iter().for_each(|&(outer, ..)| is_joint[outer] |= binds);
    }
    is_joint
}
