//! The default grid: how many invocations a dispatch gets when it gives no grid.
//!
//! That is `threads`, if the kernel has it. Otherwise it starts from the longest writable buffer, and grows
//! to wherever a further invocation would still do work. docs/language.md has the rules, as users see them.
//!
//! | File | Answers |
//! |---|---|
//! | `size` | what the host can work out before a launch |
//! | `values` | which of the kernel's values are such sizes, and which follow the invocation's position |
//! | `ticket` | what stands in for the position in a kernel that never asks for it |
//! | `line` | at which position such a value passes a bound |
//! | `guards` | up to which position each step is reached |
//! | `evidence` | which guards and loads each value rests on |
//! | `extent` | how far each store and atomic needs the grid to go |
//!
//! Compiling needs none of this. It is worked out when a dispatch or a manifest first asks.

mod evidence;
mod extent;
mod guards;
mod line;
mod size;
mod ticket;
mod values;

use crate::dependence::Graph;
use crate::effects::Effects;
use crate::op::Builtin;
use crate::signature::{DefaultGrid, NoDefaultGrid};
use crate::step::Step;
use crate::verified::Listing;
use crate::verify::written_out;
use extent::Extent;
use size::Size;
use values::Values;

impl Listing {
    /// What a dispatch with no grid covers. It is worked out at the first call.
    ///
    /// # Errors
    /// If the kernel does not tell.
    pub fn default_grid(&self) -> Result<&DefaultGrid, NoDefaultGrid> {
        let grid = self.default_grid.get_or_init(|| Box::new(DefaultGrid::of(self)));
        grid.as_ref().as_ref().map_err(|&reason| reason)
    }
}

impl DefaultGrid {
    fn of(listing: &Listing) -> Result<Self, NoDefaultGrid> {
        let signature = &listing.signature;
        if let Some(threads) = &signature.threads {
            return Ok(Self { threads: threads.clone(), is_inferred: false });
        }
        let writable = signature.buffers.iter().enumerate().filter(|(_, buffer)| buffer.access.is_writable());
        let longest = Size::greatest(writable.map(|(at, _)| Size::length(at)));
        let lines = (!listing.prints.is_empty()).then(|| 1.into());
        let least = [longest.or(lines).ok_or(NoDefaultGrid::NoResults)?, 1.into(), 1.into()];
        if is_elementwise(listing) {
            return Ok(Self { threads: least.map(Size::into_launch), is_inferred: false });
        }

        let Some(call) = listing.steps.position(|step| matches!(step, Step::Call(_))) else {
            return Self::analysed(listing, least);
        };
        // The analysis does not see into routines, so they are written out. Its faults are then the first call's.
        let written_out = listing.program.as_deref().and_then(written_out);
        let listing = written_out.as_deref().unwrap_or(listing);
        let axis = match Self::analysed(listing, least) {
            Err(NoDefaultGrid::NoExtent { axis, .. }) => axis,
            grid if !routines_bear_on_the_grid(listing) => return grid,
            _ => 0,
        };
        Err(NoDefaultGrid::NoExtent { axis, step: call })
    }

    fn analysed(listing: &Listing, least: [Size; 3]) -> Result<Self, NoDefaultGrid> {
        let graph = Graph::of(listing);
        let values = Values::new(listing, &graph);
        let on = |axis| Extent::of(&values, &graph, axis);
        let [x, y, z] = [on(0)?, on(1)?, on(2)?];
        // An image's buffer is far longer than its rows, so covering it once for each row would square the cost.
        // And a tile has many elements for each invocation.
        let is_wide = !(y.beyond.is_empty() && z.beyond.is_empty()) || listing.uses_tiles;
        let mut threads = least.clone();
        match x.whole.filter(|_| is_wide) {
            Some(widths) => threads[0] = Size::greatest(widths).unwrap_or(least[0].clone().min(&1.into())),
            None => x.beyond.iter().for_each(|size| threads[0].raise_to(size)),
        }
        y.beyond.iter().for_each(|size| threads[1].raise_to(size));
        z.beyond.iter().for_each(|size| threads[2].raise_to(size));
        Ok(Self { is_inferred: threads != least, threads: threads.map(Size::into_launch) })
    }
}

/// The commonest kernels write only at `gid.x`, which needs no analysis.
fn is_elementwise(listing: &Listing) -> bool {
    listing.steps.iter().all(|step| match (step.access(), step) {
        (Some((array, index, true)), _) => {
            !listing.arrays[array].space.is_buffer()
                || listing.steps[index] == Step::Builtin(Builtin::GlobalId(0))
        }
        (_, Step::Builtin(Builtin::GlobalId(1..) | Builtin::WorkgroupId(1..))) => false,
        _ => !step.effects().intersects(Effects::REPORTS),
    })
}

/// Whether a routine asks for the position, touches a buffer, or tells the host anything.
fn routines_bear_on_the_grid(listing: &Listing) -> bool {
    let mut steps = listing.routines.iter().flat_map(|routine| &listing.steps[routine.steps.clone()]);
    steps.any(|step| match (step.access(), step) {
        (Some((array, ..)), _) => listing.arrays[array].space.is_buffer(),
        (_, Step::Builtin(Builtin::GlobalId(_) | Builtin::WorkgroupId(_))) => true,
        _ => step.effects().intersects(Effects::REPORTS),
    })
}
