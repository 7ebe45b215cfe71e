//! Seeded orders.

/// A seeded stream of choices.
pub struct Chooser(u64);

impl Chooser {
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    /// The generator is wyrand: a counter, and the folded product of two words made from it.
    fn draw(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0xa076_1d64_78bd_642f);
        let product = u128::from(self.0) * u128::from(self.0 ^ 0xe703_7ed1_a0b4_28db);
        (product >> 64) as u64 ^ product as u64
    }

    pub fn below(&mut self, bound: usize) -> usize {
        ((u128::from(self.draw()) * bound as u128) >> 64) as usize
    }

    /// A power of two, each half as likely as the one before: most turns are short, and some run far ahead.
    pub fn turn(&mut self) -> u64 {
        1 << self.draw().trailing_zeros().min(12)
    }

    pub fn shuffle(&mut self, length: u32) -> Shuffle {
        let bits = u64::from(length).next_power_of_two().trailing_zeros();
        Shuffle { length, bits, keys: [(); 3].map(|()| self.draw()) }
    }
}

/// A permutation of `0..length` that is worked out, not stored.
pub struct Shuffle {
    length: u32,
    bits: u32,
    keys: [u64; 3],
}

impl Shuffle {
    /// Each round permutes the numbers of so many bits. One past the length goes through again.
    pub fn at(&self, position: u32) -> u32 {
        let mut number = u64::from(position);
        loop {
            for key in self.keys {
                number = number.wrapping_mul(key | 1).wrapping_add(key >> 32) & ((1 << self.bits) - 1);
                number ^= number >> (self.bits / 2).max(1);
            }
            if number < self.length.into() {
                return number as u32;
            }
        }
    }
}
