//! Several ways to do one piece of work, checked and then timed in turns.

use std::time::Instant;

use twinlane_bench_figures::median;

use crate::error::Result;

/// One way to do a piece of work, which refills a vector with the result.
pub type Side<'a> = Box<dyn FnMut(&mut Vec<u8>) -> Result<()> + 'a>;

/// Ways to do the same work, all of which have been seen to give the right result.
pub struct Contest<'a>(Vec<Side<'a>>);

impl<'a> Contest<'a> {
    pub fn new(mut sides: Vec<Side<'a>>, expected: &[u32]) -> Result<Self> {
        for (number, side) in sides.iter_mut().enumerate() {
            // The second run is the warm one.
            for _ in 0..2 {
                let mut result = Vec::new();
                side(&mut result)?;
                if result != bytemuck::cast_slice::<u32, u8>(expected) {
                    return Err(
                        format!("side {number} gave a wrong result for {} words", expected.len()).into()
                    );
                }
            }
        }
        Ok(Self(sides))
    }

    /// Each side's median microseconds. They take turns, and a tenth as many turns warm them up.
    pub fn measure(mut self, turns: usize) -> Result<Vec<f64>> {
        let (sides, warm_up) = (self.0.len(), turns / 10);
        let (mut samples, mut results) = (vec![Vec::new(); sides], vec![Vec::new(); sides]);
        for turn in 0..warm_up + turns {
            for side in (0..sides).map(|place| (place + turn) % sides) {
                let start = Instant::now();
                self.0[side](&mut results[side])?;
                samples[side].push(start.elapsed().as_secs_f64() * 1e6);
            }
        }
        Ok(samples.into_iter().map(|mut samples| median(samples.split_off(warm_up))).collect())
    }
}

pub fn print_verdict(target: &str, is_met: bool) {
    println!("\nThe target, {target}, is {}.\n", if is_met { "met" } else { "missed" });
}
