//! Counts the steps that are worked out again after grid-wide points.
//!
//! It follows each name back to where it was last given a value. What comes by way of a condition or of a
//! jump is left to the verifier.

use std::ops::Range;

pub(super) type ValueId = u32;

/// Nested `if`s join each name at each level, so past this, only one arm is followed.
const MOST_VALUES: usize = 1 << 22;

/// What a declaration or an assignment gives to a name.
struct Value {
    steps: u32,
    uses: Range<u32>,
    /// The latest phase that has it.
    phase: u32,
}

#[derive(Default)]
pub(super) struct Replays {
    pub steps: usize,
    phase: u32,
    values: Vec<Value>,
    /// The values that each value is made from, and then those that the statement at hand has used.
    uses: Vec<ValueId>,
    pending: Vec<ValueId>,
    /// The first value that may not outlive the outermost `if` or loop at hand.
    first_unsure: usize,
    /// Whether that has had a jump, after which code may be out of reach.
    has_jumped: bool,
}

impl Replays {
    pub fn end_phase(&mut self) {
        self.phase += 1;
    }

    pub fn begin_statement(&mut self, is_outermost: bool) {
        self.uses.truncate(self.first_use() as usize);
        if is_outermost {
            (self.first_unsure, self.has_jumped) = (self.values.len(), false);
        }
    }

    /// After a jump, the latest values need not reach what comes next in the text.
    pub fn jump(&mut self) {
        for value in &mut self.values[self.first_unsure..] {
            (value.steps, value.uses.start) = (0, value.uses.end);
        }
        self.first_unsure = self.values.len();
        self.has_jumped = true;
    }

    /// A value that is one of two.
    pub fn join(&mut self, one: Option<ValueId>, other: Option<ValueId>) -> Option<ValueId> {
        if self.has_jumped {
            return None;
        }
        let Some(both) = one.zip(other).filter(|_| self.values.len() < MOST_VALUES) else {
            return other.or(one);
        };
        let first = self.first_use();
        self.uses.truncate(first as usize);
        self.uses.extend(<[ValueId; 2]>::from(both));
        self.values.push(Value { steps: 0, uses: first..first + 2, phase: self.phase });
        Some(self.values.len() as ValueId - 1)
    }

    fn first_use(&self) -> u32 {
        self.values.last().map_or(0, |value| value.uses.end)
    }

    #[inline]
    pub fn note_use(&mut self, used: ValueId) {
        if self.uses[self.first_use() as usize..].last() != Some(&used) {
            self.uses.push(used);
        }
        let mut next = Some(used);
        while let Some(id) = next {
            let Value { steps, uses, phase } = &mut self.values[id as usize];
            if std::mem::replace(phase, self.phase) != self.phase {
                self.steps += *steps as usize;
                self.pending.extend(&self.uses[uses.start as usize..uses.end as usize]);
            }
            next = self.pending.pop();
        }
    }

    /// The value of the statement at hand, which took so many steps.
    pub fn define(&mut self, steps: usize) -> Option<ValueId> {
        if self.has_jumped {
            return None;
        }
        let uses = self.first_use()..self.uses.len() as u32;
        // Another name for a constant. A chain of those would take time to follow, and never reach the limit.
        if steps == 0 {
            return self.uses.get(uses.start as usize).copied();
        }
        self.values.push(Value { steps: steps as u32, uses, phase: self.phase });
        Some(self.values.len() as ValueId - 1)
    }
}
