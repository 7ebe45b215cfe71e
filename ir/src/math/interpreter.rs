//! Runs a function of the math library, for the reference and for constant folding.

use crate::index::{IndexVec, StepId, VariableId, table};
use crate::op::Op;
use crate::step::Step;
use crate::verified::Verified;

pub(super) struct Interpreter {
    kernel: Verified,
    /// For a step that opens a block, the one that closes it. For `End`, the opener; for `While` and the
    /// jumps, their loop.
    partners: IndexVec<StepId, StepId>,
}

impl Interpreter {
    pub fn new(kernel: Verified) -> Self {
        let mut partners: IndexVec<StepId, StepId> = kernel.steps.indices().collect();
        let mut open: Vec<StepId> = Vec::new();
        for (id, step) in kernel.steps.iter_enumerated() {
            let is_loop = |opener: &&StepId| matches!(kernel.steps[**opener], Step::For { .. } | Step::Loop);
            match step {
                Step::While { .. } | Step::Break | Step::Continue => {
                    partners[id] = *open.iter().rfind(is_loop).unwrap_or(&id);
                }
                Step::Else | Step::End => {
                    partners[id] = open.pop().unwrap_or(id);
                    let opener = partners[id];
                    partners[opener] = id;
                }
                _ => {}
            }
            open.extend((step.opens_block() || *step == Step::Else).then_some(id));
        }
        Self { kernel, partners }
    }

    pub fn kernel(&self) -> &Verified {
        &self.kernel
    }

    pub fn run(&self, operands: [u64; 2]) -> u64 {
        let Self { kernel, partners } = self;
        let mut values: IndexVec<StepId, u64> = table(0, kernel.steps.len());
        let mut variables: IndexVec<VariableId, u64> = table(0, kernel.variables.len());
        let (mut passed, mut received, mut callers) = (Vec::new(), Vec::new(), Vec::new());
        let mut next = StepId::new(0);
        loop {
            let id = next;
            next += 1;
            match kernel.steps[id] {
                Step::Constant(constant) => values[id] = constant.bits,
                Step::Param(position) => values[id] = operands[position as usize],
                Step::Apply { op, ty, operands } => {
                    values[id] = op.evaluate(ty, operands.map(|it| values[it]))
                }
                Step::Read(variable) => values[id] = variables[variable],
                Step::Write { variable, value } => variables[variable] = values[value],
                Step::Store { value, .. } => return values[value],
                Step::If { condition } if values[condition] == 0 => next = partners[id] + 1,
                Step::Else => next = partners[id] + 1,
                Step::While { condition } if values[condition] == 0 => next = partners[partners[id]] + 1,
                Step::Break => next = partners[partners[id]] + 1,
                Step::Continue => next = partners[partners[id]],
                Step::For { start, .. } => next = self.round(id, values[start], &mut values),
                Step::End => match (partners[id], kernel.steps[partners[id]]) {
                    (opener, Step::Loop) => next = opener,
                    (opener, Step::For { ty, step, .. }) => {
                        let counter = Op::SatAdd.evaluate(ty, [values[opener], values[step], 0]);
                        next = self.round(opener, counter, &mut values);
                    }
                    _ => {}
                },
                Step::Pass(value) => passed.push(values[value]),
                Step::Receive { position, .. } => values[id] = received[position as usize],
                Step::Call(routine) => {
                    callers.push(std::mem::replace(&mut next, kernel.routines[routine].steps.start));
                    received = std::mem::take(&mut passed);
                }
                Step::Return => {
                    (next, received) = (callers.pop().unwrap_or(next), std::mem::take(&mut passed))
                }
                // Nothing has an effect, so a `Lazy` block may as well run.
                Step::If { .. } | Step::While { .. } | Step::Loop | Step::Lazy { .. } => {}
                step => unreachable!("the math library is pure scalar code, and has {step:?}"),
            }
        }
    }

    /// Gives a `for` this counter, and says where to go on.
    fn round(&self, opener: StepId, counter: u64, values: &mut IndexVec<StepId, u64>) -> StepId {
        values[opener] = counter;
        match self.kernel.steps[opener] {
            Step::For { ty, end, .. } if Op::Lt.evaluate(ty, [counter, values[end], 0]) != 0 => opener + 1,
            _ => self.partners[opener] + 1,
        }
    }
}
