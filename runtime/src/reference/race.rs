//! Finds races, with one word of history for each element.
//!
//! Two accesses to an element race when they differ both in who makes them and in their effect, where all
//! loads have one effect and so have all stores of one value. "Who" is the invocation within one barrier
//! interval, and the workgroup within one phase, so a history has a [`Summary`] for each of the two.
//!
//! A history tells that an access races, but not with which. The dispatch is then run again, in the same
//! order, up to the first access that [`Event::races_with`] it.

use twinlane_ir::internal::{ArrayId, IndexVec, Space, Verified};

use super::event::{Event, SLOTS};
use super::memory::{Memory, NAME};
use crate::Result;
use crate::host::host_zeros;

/// Accesses among which there is no race. So they have one effect, or else one party made them all.
#[derive(Clone, Copy, Default, PartialEq)]
struct Summary(u64);

impl Summary {
    const BITS: u32 = 3;
    const LOADS: u64 = 1;
    /// Alone, it means that all stored what the element now holds.
    const STORES: u64 = 2;
    const MIXED: u64 = Self::LOADS | Self::STORES;
    const SEVERAL_PARTIES: u64 = 4;

    /// With one more access, unless that races. `is_new_party` compares it with the latest.
    #[inline]
    fn with(self, effect: u64, changes: bool, is_new_party: bool) -> Option<Self> {
        if self == Self::default() {
            return Some(Self(effect));
        }
        let effects = if changes { Self::MIXED } else { effect };
        let bits = self.0 | effects | if is_new_party { Self::SEVERAL_PARTIES } else { 0 };
        (bits != Self::MIXED | Self::SEVERAL_PARTIES).then_some(Self(bits))
    }
}

/// What has happened to one element. All zeros is nothing.
struct History {
    /// When the latest access was.
    interval: u64,
    /// Who made it.
    slot: u64,
    invocation: u64,
    in_interval: Summary,
    in_phase: Summary,
}

impl History {
    /// A workgroup here has at most 1,024 invocations. That leaves 45 bits for intervals, or weeks of them.
    const INVOCATION_BITS: u32 = 10;
    const SLOT_BITS: u32 = SLOTS.next_power_of_two().ilog2();

    #[inline]
    fn unpack(mut word: u64) -> Self {
        let mut take = |bits: u32| {
            let field = word & ((1 << bits) - 1);
            word >>= bits;
            field
        };
        let (in_phase, in_interval) = (Summary(take(Summary::BITS)), Summary(take(Summary::BITS)));
        let (invocation, slot) = (take(Self::INVOCATION_BITS), take(Self::SLOT_BITS));
        Self { interval: word, slot, invocation, in_interval, in_phase }
    }

    #[inline]
    fn pack(self) -> u64 {
        let latest =
            (self.interval << Self::SLOT_BITS | self.slot) << Self::INVOCATION_BITS | self.invocation;
        (latest << Summary::BITS | self.in_interval.0) << Summary::BITS | self.in_phase.0
    }
}

pub struct Detector {
    /// For each array, its histories, and how far apart those of two slots are: 0 for a buffer, which all
    /// workgroups share. An array that can't race has none.
    arrays: IndexVec<ArrayId, (Vec<u64>, usize)>,
}

impl Detector {
    pub fn new(program: &Verified, memory: &Memory<'_>) -> Result<Self> {
        let arrays = program.arrays.iter_enumerated().map(|(id, array)| {
            let can_race = matches!(array.space, Space::WriteBuffer | Space::Shared) && !array.is_atomic;
            let length = if can_race { memory.length(id) as usize } else { 0 };
            let (copies, stride) = if array.space.is_buffer() { (1, 0) } else { (memory.slots(), length) };
            Ok((host_zeros(NAME, length * copies)?, stride))
        });
        Ok(Self { arrays: arrays.collect::<Result<_>>()? })
    }

    /// Records an access, or gives `None` if it races. `changes` says that it stored a new value.
    #[inline]
    pub fn record(&mut self, event: &Event, changes: bool) -> Option<()> {
        let (clock, (histories, stride)) = (event.clock, &mut self.arrays[event.place.array]);
        let at = clock.slot * *stride + event.place.index as usize;
        let Some(word) = histories.get_mut(at) else { return Some(()) };
        let (old, slot, invocation) =
            (History::unpack(*word), clock.slot as u64, event.place.invocation as u64);
        let effect = if event.stored.is_some() { Summary::STORES } else { Summary::LOADS };
        let kept = |is_current: bool, summary| if is_current { summary } else { Summary::default() };

        // If another workgroup came between, this forgets an interval. But any new effect then races in the phase.
        let in_interval = kept(old.interval == clock.interval, old.in_interval);
        let in_interval = in_interval.with(effect, changes, old.invocation != invocation)?;
        let in_phase =
            kept(old.interval >= if *stride == 0 { clock.phase } else { clock.workgroup }, old.in_phase);
        let in_phase = in_phase.with(effect, changes, old.slot != slot || old.interval < clock.workgroup)?;
        *word = History { interval: clock.interval, slot, invocation, in_interval, in_phase }.pack();
        Some(())
    }
}
