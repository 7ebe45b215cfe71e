//! A warm dispatch of `add_one`, beside a hand-written program that does the same.

use twinlane::{Backend, DispatchConfig};
use twinlane_bench_figures::{print_header, print_row};

use super::contest::{Contest, Side, print_verdict};
use crate::devices::Scope;
use crate::error::Result;

const ADD_ONE: &str = twinlane_kernels::add_one::LANE;
/// Words, and how many turns are timed.
pub const SIZES: [(u32, usize); 3] = [(256, 5001), (16 << 10, 2001), (1 << 20, 101)];
const TARGET: f64 = 1.1;

/// The hand-written side, the same when it zeroes its output first, a pipeline, and a program that
/// is found in the cache each time.
pub fn contest<'a>(
    backend: &'a dyn Backend,
    words: u32,
    by_hand: impl Fn(Vec<u32>, bool) -> Result<Side<'static>>,
) -> Result<Contest<'a>> {
    contest_beside(backend, words, |input| {
        Ok(vec![by_hand(input.into(), false)?, by_hand(input.into(), true)?])
    })
}

/// The sides that `others` makes for an input, and then our two.
pub fn contest_beside<'a>(
    backend: &'a dyn Backend,
    words: u32,
    others: impl Fn(&[u32]) -> Result<Vec<Side<'a>>>,
) -> Result<Contest<'a>> {
    let input: Vec<u32> = (0..words).map(|n| (!n).wrapping_mul(0x9e37_79b1)).collect();
    let expected: Vec<u32> = input.iter().map(|word| word.wrapping_add(1)).collect();
    let ours = |is_pipeline: bool| -> Result<Side<'a>> {
        let (program, config) = (ADD_ONE.parse()?, DispatchConfig::default());
        let (pipeline, input) = (backend.compile_native(&program, &config)?, input.clone());
        let mut outputs = vec![Vec::new()];
        Ok(Box::new(move |result| {
            let inputs = [bytemuck::cast_slice(&input)];
            std::mem::swap(result, &mut outputs[0]);
            if is_pipeline {
                pipeline.dispatch_into(&inputs, &config, &mut outputs)?;
            } else {
                backend.dispatch_into(&program, &inputs, &config, &mut outputs)?;
            }
            std::mem::swap(result, &mut outputs[0]);
            Ok(())
        }))
    };
    Contest::new(others(&input)?.into_iter().chain([ours(true)?, ours(false)?]).collect(), &expected)
}

pub fn report(
    backend: &dyn Backend,
    scope: &Scope,
    by_hand: impl Fn(Vec<u32>, bool) -> Result<Side<'static>>,
) -> Result<()> {
    print_header(
        "Words",
        &[
            "By hand, µs",
            "With zeroing, µs",
            "Pipeline, µs",
            "Program, µs",
            "Pipeline ÷ hand",
            "Program ÷ hand",
        ],
    );
    let mut worst: f64 = 0.0;
    for (words, turns) in SIZES {
        let times = contest(backend, words, &by_hand)?.measure(scope.runs(turns))?;
        let ratios = [times[2] / times[0], times[3] / times[0]];
        worst = ratios.into_iter().fold(worst, f64::max);
        let cells = times.iter().map(|&time| (Some(time), 1)).chain(ratios.map(|ratio| (Some(ratio), 2)));
        print_row(&words.to_string(), &Vec::from_iter(cells));
    }
    print_verdict(
        &format!("a warm dispatch in at most {TARGET} times the hand-written time"),
        worst <= TARGET,
    );
    Ok(())
}
