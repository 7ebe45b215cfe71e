//! A warm dispatch and a round on `cpu`, and whether they wake a thread.

use twinlane_bench_figures::{print_header, print_row, print_target};

use super::contest::Contest;
use super::{rounds, warm};
use crate::devices::Scope;
use crate::error::Result;
use crate::threads;

/// In microseconds.
const TARGET: f64 = 5.0;

pub fn on_cpu(scope: &Scope) -> Result<()> {
    let Some(backend) = scope.cpu("Dispatch on cpu")? else { return Ok(()) };
    print_header("Work", &["Pipeline, or round, µs", "Program, or prepared, µs", "Other threads' sleeps"]);
    let mut verdicts = Vec::new();
    let mut report = |name: String, contest: Contest<'_>, turns, each: u32, has_target: bool| -> Result<()> {
        let before = threads::sleeps().ok();
        let times = contest.measure(scope.runs(turns))?;
        let sleeps = before.zip(threads::sleeps().ok()).map(|(before, after)| after - before);
        let [first, second] = [2, 1].map(|back| times[times.len() - back] / f64::from(each));
        print_row(&name, &[(Some(first), 2), (Some(second), 2), (sleeps.map(|count| count as f64), 0)]);
        if has_target {
            verdicts.push((name, sleeps.map(|count| count == 0 && first.max(second) < TARGET)));
        }
        Ok(())
    };
    // The largest comes first. It starts the threads, and shows that their sleeps are counted.
    for (words, turns) in warm::SIZES.into_iter().rev() {
        let contest = warm::contest_beside(&backend, words, |_| Ok(Vec::new()))?;
        report(format!("a dispatch of {words} words"), contest, turns, 1, words == warm::SIZES[0].0)?;
    }
    for access in rounds::ACCESSES {
        let name = format!("a round of `{}` by `{}`", access.0, access.1);
        report(name, rounds::contest(&[&backend], access)?, rounds::TURNS, rounds::ROUNDS, true)?;
    }
    println!();
    let verdicts = verdicts.iter().map(|(name, is_met)| (name.as_str(), *is_met));
    print_target(&format!("under {TARGET} µs, with no thread woken"), verdicts);
    println!();
    Ok(())
}
