//! The steps that a launch may take, and where they went.

use crate::kernel::Kernel;

pub(super) struct Budget {
    pub given: u64,
    pub left: u64,
    /// For each instruction, the steps used so far when it last called or branched backwards.
    pub repeated_at: Vec<u64>,
}

impl Budget {
    pub fn new(steps: u64, kernel: &Kernel) -> Budget {
        Budget { given: steps, left: steps, repeated_at: vec![0; kernel.instructions.len()] }
    }

    /// Whether an eighth of it is gone.
    pub fn is_much_spent(&self) -> bool {
        self.given - self.left > self.given / 8
    }
}
