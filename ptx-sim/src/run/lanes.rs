//! The lanes of a warp, as a mask.

/// The lanes of a mask, ascending.
pub(super) struct Lanes(pub u32);

impl Iterator for Lanes {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        if self.0 == 0 {
            return None;
        }
        let lane = self.0.trailing_zeros();
        self.0 &= self.0.wrapping_sub(1);
        Some(lane as usize % 32)
    }
}
