//! Several ways to one answer, checked against each other and then timed.

use std::time::Instant;

use twinlane::Backend;
use twinlane_bench_figures::median;

use crate::devices::Scope;
use crate::error::Result;

/// A race takes about so long, within the bounds on its turns.
const SECONDS: f64 = 3.0;
const TURNS: (usize, usize) = (3, 101);

/// An answer on the host, and its rounds if the device worked it out.
pub type Answer = (Vec<u32>, Option<u32>);

/// One way to an answer, and its name.
pub type Runner<'a> = (&'static str, Box<dyn FnMut() -> Result<Answer> + 'a>);

/// A runner's medians.
#[derive(Clone, Copy)]
pub struct Lap {
    pub name: &'static str,
    pub seconds: f64,
    pub rounds: Option<f64>,
    pub waits: Option<f64>,
}

/// The answer that all the runners give. This also warms them up.
pub fn check(runners: &mut [Runner<'_>]) -> Result<Vec<u32>> {
    let ((first_name, first), others) = runners.split_first_mut().ok_or("a race has no runner")?;
    let (expected, _) = first()?;
    for (name, run) in others {
        if run()?.0 != expected {
            return Err(format!("the answers of {first_name} and {name} differ").into());
        }
    }
    Ok(expected)
}

/// The runners take turns.
pub fn measure(backend: &dyn Backend, scope: &Scope, runners: &mut [Runner<'_>]) -> Result<Vec<Lap>> {
    let (start, sides) = (Instant::now(), runners.len());
    let mut laps = vec![Vec::new(); sides];
    for turn in 0..scope.runs(TURNS.1) {
        if turn >= TURNS.0 && turn % 2 == 1 && start.elapsed().as_secs_f64() > SECONDS {
            break;
        }
        for side in (0..sides).map(|place| (place + turn) % sides) {
            let (name, run) = &mut runners[side];
            backend.reset_telemetry();
            let start = Instant::now();
            let (_answer, rounds) = run()?;
            let seconds = start.elapsed().as_secs_f64();
            let waits = rounds.map(|_| backend.telemetry_snapshot().waits as f64);
            laps[side].push(Lap { name, seconds, rounds: rounds.map(f64::from), waits });
        }
    }
    Ok(laps.iter().map(|laps| Lap::summary(laps, median)).collect())
}

impl Lap {
    /// One runner's laps as one, figure by figure.
    pub fn summary(laps: &[Self], average: fn(Vec<f64>) -> f64) -> Self {
        let of =
            |figure: fn(&Self) -> Option<f64>| laps.iter().map(figure).collect::<Option<_>>().map(average);
        let seconds = average(laps.iter().map(|lap| lap.seconds).collect());
        Self { name: laps[0].name, seconds, rounds: of(|lap| lap.rounds), waits: of(|lap| lap.waits) }
    }
}
