//! Counts steps, and names the loop in which they run out.

use super::Machine;
use super::warp::Warp;
use crate::error::{Error, ErrorKind, Result};
use crate::kernel::{Kernel, Operand};

pub(super) struct Budget {
    given: u64,
    pub left: u64,
    /// For each instruction, the steps used so far when it last branched backwards.
    repeated_at: Vec<u64>,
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

impl Machine<'_> {
    /// Charges for the `lanes` that branch backwards at `pc`.
    #[inline]
    pub(super) fn spend(&mut self, warp: &Warp, lanes: u32, pc: u32) -> Result<()> {
        let Some(budget) = &mut self.budget else { return Ok(()) };
        let Some(left) = budget.left.checked_sub(lanes.count_ones().into()) else {
            return Err(self.endless_loop(warp, lanes.trailing_zeros() as usize, pc));
        };
        budget.left = left;
        budget.repeated_at[pc as usize] = budget.given - left;
        Ok(())
    }

    /// The loops around an endless one stand still, and those within it keep ending. So it is the outermost
    /// around `pc` that went round in the second half of the budget.
    #[cold]
    fn endless_loop(&self, warp: &Warp, lane: usize, pc: u32) -> Error {
        let kernel = self.kernel;
        let is_recent =
            |foot: u32| self.budget.as_ref().is_some_and(|it| it.repeated_at[foot as usize] > it.given / 2);
        let is_around = |foot: u32| {
            let target = kernel.instructions[foot as usize].sources(kernel)[0];
            matches!(target, Operand::Immediate(head) if head <= pc.into())
        };
        let mut feet = pc..kernel.instructions.len() as u32;
        let foot = feet.rfind(|&foot| is_recent(foot) && is_around(foot)).unwrap_or(pc);

        let branch = &kernel.instructions[foot as usize];
        let label = kernel.loop_labels.iter().find(|(operand, _)| branch.operand_range().contains(operand));
        let label = label.map_or("", |(_, label)| label);
        // PTX has no regions, but its comments may say where one starts.
        let before: Vec<&str> = self.entry.source.lines().take(branch.line as usize).collect();
        let region = (before.into_iter().rev())
            .skip_while(|line| !line.contains(&format!("{label}:")))
            .map(str::trim)
            .take_while(|line| line.starts_with("//") || !line.contains(".entry"))
            .find_map(|line| line.strip_prefix("// region "));
        let region = region.map_or(String::new(), |region| format!(", after the start of region {region}"));
        let message = format!("{}label `{label}`{region}", Error::BUDGET_PREFIX);
        self.blame(Error::new(ErrorKind::StepBudget, message), warp, lane, foot)
    }
}
