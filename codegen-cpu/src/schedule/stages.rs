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
    /// Some invocations may have returned in an earlier stage.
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
        // `depth` counts the blocks that are open within the stage.
        let (mut depth, mut have_some_left, mut is_cold, mut joint) = (0, false, false, Vec::new());
        for (value, inst) in function.iter() {
            let is_control = inst.has(Effects::CLOSES | Effects::JUMPS | Effects::LEAVES_LOOP);
            if depth == 0 && !self.is_nested && (meets(inst) || is_control || is_joint[value]) {
                match inst.opcode() {
                    Opcode::Else => is_cold |= joint.last().is_some_and(|&(it, _)| is_shortcut(function, it)),
                    Opcode::End => is_cold = joint.pop().unwrap_or_default().1,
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
            have_some_left |= inst.opcode() == Opcode::Return;
        }
    }
}

/// Whether a block is an `if` whose arms do the same.
pub(crate) fn is_shortcut(function: &Function, opener: Value) -> bool {
    function[opener].opcode() == Opcode::If
        && function[function[opener].operand(0)].opcode() == Opcode::Shortcut
}

/// Marks the blocks that hold a barrier, a `return` that a barrier may follow, or an exit from a loop with either.
/// All take such a jump or none does, since the rest would otherwise reach a barrier without them.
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

    // From the end: whether a barrier may follow; and each open block, with that for its `End` and for its later arm.
    let (mut will_meet, mut open, mut loops) = (false, Vec::<(Value, bool, bool)>::new(), Vec::new());
    for (value, inst) in function.iter().rev() {
        let binds = match inst.opcode() {
            Opcode::End => {
                let opener = partners[value];
                open.push((opener, will_meet, will_meet));
                if function[opener].has(Effects::LOOPS) {
                    will_meet |= is_joint[opener];
                    is_joint[opener] |= returns[opener] && will_meet;
                    loops.push(is_joint[opener]);
                }
                false
            }
            Opcode::Else => {
                open.last_mut()
                    .into_iter()
                    .for_each(|(_, after, arm)| (*arm, will_meet) = (will_meet, *after));
                false
            }
            _ if inst.nesting() > 0 => {
                will_meet |= open.pop().unwrap_or_default().2;
                loops.truncate(loops.len() - usize::from(inst.has(Effects::LOOPS)));
                is_joint[value]
            }
            Opcode::Return => will_meet,
            _ if inst.has(Effects::LEAVES_LOOP) => loops.last() == Some(&true),
            _ => {
                will_meet |= meets(inst);
                false
            }
        };
        open.last().into_iter().for_each(|&(outer, ..)| is_joint[outer] |= binds);
    }
    is_joint
}
