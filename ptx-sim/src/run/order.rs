//! The seeded choices of a schedule.

use super::lanes::Lanes;

/// The part of a warp that runs next, and for how long.
pub(super) struct Turn {
    pub lanes: u32,
    /// The accesses to shared and global memory after which it steps aside.
    pub accesses: u64,
    /// The lane that each access serves first.
    pub first_lane: u32,
}

impl Turn {
    pub const WHOLE: Turn = Turn { lanes: u32::MAX, accesses: u64::MAX, first_lane: 0 };
}

/// A permuted congruential generator.
pub(super) struct Order(u64);

impl Order {
    pub fn new(seed: u64) -> Order {
        let mut order = Order(seed);
        order.word();
        order
    }

    fn word(&mut self) -> u32 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (((self.0 >> 18 ^ self.0) >> 27) as u32).rotate_right((self.0 >> 59) as u32)
    }

    pub fn below(&mut self, bound: u64) -> u64 {
        (u64::from(self.word()) << 32 | u64::from(self.word())) % bound
    }

    /// A first block and a stride that visit each of `count` blocks once, modulo `count`.
    pub fn walk(&mut self, count: u64) -> (u64, u64) {
        let is_coprime = |stride: &u64| {
            let (mut a, mut b) = (count, *stride);
            while b != 0 {
                (a, b) = (b, a % b);
            }
            a == 1
        };
        (self.below(count), (self.below(count)..count).find(is_coprime).unwrap_or(1))
    }

    /// Half of all turns take all of `ready`, since lanes that run together cost less.
    pub fn turn(&mut self, ready: u32) -> Turn {
        let one =
            Lanes(ready).nth(self.below(ready.count_ones().into()) as usize).map_or(0, |lane| 1 << lane);
        let lanes = match self.word() % 4 {
            0 => one,
            1 => one | self.word(),
            _ => ready,
        };
        Turn { lanes, accesses: 1 << self.word().trailing_zeros(), first_lane: self.word() % 32 }
    }
}
