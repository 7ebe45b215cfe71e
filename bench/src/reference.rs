//! How fast the reference interprets, with and without its checks.

use std::time::Instant;

use twinlane::prelude::*;
use twinlane_bench_figures::{median, print_header, print_row};

use crate::error::Result;

const ADD_ONE: &str = twinlane_kernels::add_one::LANE;
const INVOCATIONS: u32 = 1 << 22;
const RUNS: usize = 9;

pub fn run() -> Result<()> {
    println!("## The reference\n");
    println!(
        "`add_one` over {INVOCATIONS} elements on one thread: whole dispatches, the median of {RUNS}.\n"
    );
    let program: Program = ADD_ONE.parse()?;
    let input: Vec<u32> = (0..INVOCATIONS).collect();
    let expected: Vec<u32> = (1..=INVOCATIONS).collect();
    let detecting = ReferenceBackend::default().with_race_detection(true);
    let backends = [
        ("none (the target is 20)", ReferenceBackend::default()),
        ("race detector", detecting.clone()),
        ("race detector and a schedule", detecting.with_schedule(1)),
    ];
    print_header("checks", &["million invocations a second"]);
    for (name, backend) in backends {
        let mut rates = Vec::new();
        for _ in 0..RUNS {
            let start = Instant::now();
            let results = backend.dispatch_borrowed(
                &program,
                &[bytemuck::cast_slice(&input)],
                &DispatchConfig::default(),
            )?;
            rates.push(f64::from(INVOCATIONS) / start.elapsed().as_secs_f64() / 1e6);
            if results[0] != bytemuck::cast_slice::<u32, u8>(&expected) {
                return Err(format!("add_one gave a wrong result, with checks: {name}").into());
            }
        }
        print_row(name, &[(Some(median(rates)), 1)]);
    }
    println!();
    Ok(())
}
