//! The state of a launch, and the errors that name a thread of it.

use std::collections::BTreeSet;

use super::budget::Budget;
use super::copies::Copies;
use super::order::{Order, Turn};
use super::warp::{Storage, Warp};
use crate::cells::Cells;
use crate::entry::Entry;
use crate::error::{Error, ErrorKind, Result};
use crate::isa::Op;
use crate::kernel::{Kernel, Operand};
use crate::layout::Layout;
use crate::memory::Memory;
use crate::traffic::Traffic;

/// What the warps of the running block have in common.
pub(super) struct Machine<'a> {
    pub entry: &'a Entry,
    pub kernel: &'a Kernel,
    pub memory: &'a mut Memory,
    /// The addresses of the module's `.global` variables.
    pub globals: Vec<u64>,
    pub grid_size: [u32; 3],
    pub block_size: [u32; 3],
    pub block: [u32; 3],
    /// The kernel's layout of shared memory, with what the launch adds.
    pub shared: Layout,
    /// The contents of the small spaces, but for local memory, which a warp holds.
    pub cells: [Cells; 4],
    pub copies: Copies,
    /// The sources of the current instruction, for each lane.
    pub inputs: [[u64; 32]; 6],
    /// What finished warps have left for others to use.
    pub spare: Vec<Storage>,
    pub order: Option<Order>,
    /// What is left of the running warp's turn.
    pub turn: Turn,
    pub budget: Option<Budget>,
    pub traffic: Option<Traffic>,
    /// The lines that have been reached, if they are asked for.
    pub lines: Option<&'a mut BTreeSet<u32>>,
}

impl Machine<'_> {
    /// Charges for the `lanes` that call or branch backwards at `pc`.
    #[inline]
    pub fn spend(&mut self, warp: &Warp, lanes: u32, pc: u32) -> Result<()> {
        let Some(budget) = &mut self.budget else { return Ok(()) };
        let Some(left) = budget.left.checked_sub(lanes.count_ones().into()) else {
            return Err(self.endless_loop(warp, lanes.trailing_zeros() as usize, pc));
        };
        budget.left = left;
        budget.repeated_at[pc as usize] = budget.given - left;
        Ok(())
    }

    /// The loops around an endless one stand still, and those within it keep ending. So it is the outermost
    /// around `pc`, or around a call that led there, that went round in the second half of the budget.
    #[cold]
    fn endless_loop(&self, warp: &Warp, lane: usize, pc: u32) -> Error {
        let kernel = self.kernel;
        let is_recent =
            |foot: u32| self.budget.as_ref().is_some_and(|it| it.repeated_at[foot as usize] > it.given / 2);
        let is_around = |foot: u32, pc: u32| {
            let branch = &kernel.instructions[foot as usize];
            matches!(branch.form.op, Op::Branch)
                && matches!(branch.sources(kernel)[0], Operand::Immediate(head) if head <= pc.into())
        };
        let end = kernel.instructions.len() as u32;
        let outermost = |&pc: &u32| (pc..end).rfind(|&foot| is_recent(foot) && is_around(foot, pc));
        let foot = warp.calls[lane].iter().chain([&pc]).find_map(outermost).unwrap_or(pc);

        let branch = &kernel.instructions[foot as usize];
        let label = kernel.loop_labels.iter().find(|(operand, _)| branch.operand_range().contains(operand));
        let Some((_, label)) = label else {
            let message = format!("{}a call", Error::BUDGET_PREFIX);
            return self.blame(Error::new(ErrorKind::StepBudget, message), warp, lane, pc);
        };
        // PTX has no regions, but its comments may say where one starts.
        let before: Vec<&str> = self.entry.source.lines().take(branch.line as usize).collect();
        let region = (before.into_iter().rev())
            .skip_while(|line| !line.contains(&format!("{label}:")))
            .map(str::trim)
            .take_while(|line| line.starts_with("//") || !(line.contains(".entry") || line.contains(".func")))
            .find_map(|line| line.strip_prefix("// region "));
        let region = region.map_or(String::new(), |region| format!(", after the start of region {region}"));
        let message = format!("{}label `{label}`{region}", Error::BUDGET_PREFIX);
        self.blame(Error::new(ErrorKind::StepBudget, message), warp, lane, foot)
    }

    pub fn blame(&self, error: Error, warp: &Warp, lane: usize, pc: u32) -> Error {
        let line = self.kernel.instructions[pc as usize].line;
        error.at_line(&self.entry.source, line).in_thread(self.block, warp.threads[lane])
    }
}
