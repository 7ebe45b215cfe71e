//! The generator's choices, all drawn from one seed.

use std::cell::RefCell;

use twinlane_tools::SplitMix64;

pub(super) struct Dice(RefCell<SplitMix64>);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(RefCell::new(SplitMix64::new(seed)))
    }

    pub fn draw(&self) -> u64 {
        self.0.borrow_mut().draw()
    }

    pub fn below(&self, count: u32) -> u32 {
        (self.draw() % u64::from(count)) as u32
    }

    /// Both ends are included.
    pub fn between(&self, low: u32, high: u32) -> u32 {
        low + self.below(high - low + 1)
    }

    pub fn one_in(&self, count: u32) -> bool {
        self.below(count) == 0
    }

    pub fn pick<T: Clone>(&self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u32) as usize].clone()
    }

    pub fn among<T>(&self, choices: impl IntoIterator<Item = T>) -> Option<T> {
        let mut choices: Vec<T> = choices.into_iter().collect();
        (!choices.is_empty()).then(|| choices.swap_remove(self.below(choices.len() as u32) as usize))
    }

    /// Favours the last few, so that a value tends to be used where something is known of it.
    pub fn among_latest<T>(&self, choices: impl DoubleEndedIterator<Item = T>) -> Option<T> {
        self.among(choices.rev().take(self.pick(&[2, 4, usize::MAX])))
    }
}
