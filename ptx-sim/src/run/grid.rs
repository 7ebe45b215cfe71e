//! Runs a grid: block after block, and within a block, warp after warp between barriers. With a seed,
//! several blocks are under way at once, and their warps take turns as it says.

use std::collections::BTreeSet;

use super::budget::Budget;
use super::copies::Copies;
use super::lanes::Lanes;
use super::machine::Machine;
use super::order::{Order, Turn};
use super::warp::Warp;
use crate::cells::Cells;
use crate::control::Control;
use crate::entry::Entry;
use crate::error::{Error, ErrorKind, Result};
use crate::layout::Space;
use crate::memory::Memory;

/// The most blocks that are under way at once, under a schedule.
const RESIDENT_BLOCKS: usize = 4;

/// A block that is under way.
struct Block {
    id: [u32; 3],
    warps: Vec<Warp>,
    shared: Cells,
    copies: Copies,
}

pub(crate) fn run_grid(
    entry: &Entry,
    memory: &mut Memory,
    grid_size: [u32; 3],
    block_size: [u32; 3],
    params: &[&[u8]],
    control: &mut Control,
    lines: Option<&mut BTreeSet<u32>>,
) -> Result<()> {
    let kernel = &entry.kernel;
    let mut cells: [Cells; 4] = Default::default();
    for space in [Space::Const, Space::Param] {
        let (layout, cells) = (&kernel.layouts[space as usize], &mut cells[space as usize]);
        *cells = Cells::new(layout.storage_size)?;
        for (index, placed) in layout.placed.iter().enumerate() {
            match space {
                Space::Param => cells.write(placed.offset, params[index]),
                Space::Const => placed.variable.initialise(cells, placed.offset),
                _ => {}
            }
        }
    }
    let globals = memory.globals(&entry.globals)?;
    let (block, inputs, spare) = ([0; 3], [[0; 32]; 6], Vec::new());
    let mut machine = Machine {
        entry,
        kernel,
        memory,
        globals,
        grid_size,
        block_size,
        block,
        shared: kernel.layouts[Space::Shared as usize].with_dynamic(control.dynamic_shared_bytes.into()),
        cells,
        copies: Copies::default(),
        inputs,
        spare,
        order: control.schedule.map(Order::new),
        turn: Turn::WHOLE,
        budget: control.steps.map(|steps| Budget::new(steps, kernel)),
        traffic: control.traffic,
        lines,
    };
    let [width, height, depth] = grid_size.map(u64::from);
    let blocks = width * height * depth;
    let (mut number, stride) = machine.order.as_mut().map_or((0, 1), |order| order.walk(blocks));
    let outcome = machine.run_blocks((0..blocks).map(|_| {
        let id = [number % width, number / width % height, number / width / height].map(|at| at as u32);
        number = (number + stride) % blocks;
        id
    }));
    control.steps = machine.budget.map(|budget| budget.left);
    control.traffic = machine.traffic;
    outcome
}

impl Machine<'_> {
    fn run_blocks(&mut self, mut ids: impl Iterator<Item = [u32; 3]>) -> Result<()> {
        let (mut running, mut finished) = (Vec::new(), None);
        loop {
            // Blocks that spin spend steps on each other's turns, and that must not use up the budget.
            let is_serial = self.order.is_none() || self.budget.as_ref().is_some_and(Budget::is_much_spent);
            while running.len() < if is_serial { 1 } else { RESIDENT_BLOCKS }
                && let Some(id) = ids.next()
            {
                running.push(self.start_block(id, finished.take())?);
            }
            let chosen = match (running.len(), &mut self.order) {
                (0, _) => return Ok(()),
                (count, Some(order)) => order.below(count as u64) as usize,
                (_, None) => 0,
            };
            let Block { id, warps, shared, copies } = &mut running[chosen];
            self.block = *id;
            std::mem::swap(shared, &mut self.cells[Space::Shared as usize]);
            std::mem::swap(copies, &mut self.copies);
            let goes_on = self.take_turns(warps)?;
            std::mem::swap(copies, &mut self.copies);
            std::mem::swap(shared, &mut self.cells[Space::Shared as usize]);
            if !goes_on {
                finished = Some(running.swap_remove(chosen));
            }
        }
    }

    fn start_block(&self, id: [u32; 3], finished: Option<Block>) -> Result<Block> {
        let mut block = match finished {
            Some(block) => Block { id, ..block },
            None => {
                let firsts = (0..self.block_size.iter().product()).step_by(32);
                let warps = firsts.map(|first| Warp::new(first, self.block_size)).collect();
                Block { id, warps, shared: Cells::new(self.shared.storage_size)?, copies: Copies::default() }
            }
        };
        block.shared.forget();
        if self.kernel.copies_asynchronously {
            block.copies = Copies::new(self.shared.storage_size, block.warps.len());
        }
        let start = self.kernel.frames.last().map_or(0, |entry| entry.start);
        block.warps.iter_mut().for_each(|warp| warp.restart(start));
        Ok(block)
    }

    /// Runs each of a block's warps, or one that the seed picks. Gives false once they have all exited.
    fn take_turns(&mut self, warps: &mut [Warp]) -> Result<bool> {
        let ready = warps.iter().filter(|warp| warp.ready() != 0).count();
        let (skipped, taken) = match &mut self.order {
            Some(order) => (order.below(ready.max(1) as u64) as usize, 1),
            None => (0, ready),
        };
        for warp in warps.iter_mut().filter(|warp| warp.ready() != 0).skip(skipped).take(taken) {
            self.turn = self.order.as_mut().map_or(Turn::WHOLE, |order| order.turn(warp.ready()));
            warp.take_turn(self)?;
        }
        Ok(warps.iter().any(|warp| warp.ready() != 0) || self.pass_barrier(warps)?)
    }

    /// With no thread able to run, lets them all through the barrier. Gives false if they have all exited.
    fn pass_barrier(&mut self, warps: &mut [Warp]) -> Result<bool> {
        let Some((first, lane)) = warps.iter().find_map(|warp| Some((warp, Lanes(warp.live).next()?))) else {
            return Ok(false);
        };
        let barrier = first.pcs[lane];
        for warp in warps.iter() {
            for other in Lanes(warp.existing) {
                let fate = if warp.live >> other & 1 == 0 {
                    "has exited".to_string()
                } else if warp.pcs[other] != barrier {
                    format!("waits at line {}", self.kernel.instructions[warp.pcs[other] as usize].line)
                } else if !warp.calls[other].iter().eq(&first.calls[lane]) {
                    "came here by other calls".to_string()
                } else {
                    continue;
                };
                let message =
                    format!("thread {:?} never reaches this barrier: it {fate}", warp.threads[other]);
                return Err(self.blame(
                    Error::new(ErrorKind::DivergentBarrier, message),
                    first,
                    lane,
                    barrier,
                ));
            }
        }
        self.copies.pass_barrier();
        for warp in warps {
            warp.at_barrier = 0;
            warp.pcs = [barrier + 1; 32];
        }
        Ok(true)
    }
}
