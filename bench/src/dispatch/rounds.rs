//! A round of `Repeat::until_clear`, beside the same step with the flag read back by the host.

use std::sync::LazyLock;

use twinlane::prelude::*;
use twinlane_bench_figures::{print_header, print_row};

use super::contest::{Contest, Side, print_verdict};
use crate::devices::Scope;
use crate::error::Result;

const WORDS: u32 = 256;
pub const ROUNDS: u32 = 500;
pub const TURNS: usize = 31;
const TARGET: f64 = 3.0;

static START: LazyLock<Vec<u32>> = LazyLock::new(|| (0..WORDS).collect());

/// How the kernel declares what it writes, and how it writes it. An `output` that is added to must
/// also be zeroed, in live rounds only.
type Access = (&'static str, &'static str);
pub const ACCESSES: [Access; 3] = [("read_write", "="), ("output", "="), ("output", "+=")];

/// Adds one to every word, and asks for another round until the first is [`ROUNDS`].
fn program((access, assignment): Access) -> Result<Program> {
    let text = format!(
        "kernel climb(current: read u32[], next: {access} u32[{WORDS}], again: read_write u32[1]) workgroup(256) {{
            let value = current[gid.x] + 1;
            next[gid.x] {assignment} value;
            if gid.x == 0 {{ again[0] = u32(value < {ROUNDS}); }}
        }}"
    );
    Ok(text.parse()?)
}

/// The host's loop, a repeat, and a prepared repeat. Each uploads the start and reads the end.
fn sides<'a>(backend: &'a dyn Backend, access: Access) -> Result<[Side<'a>; 3]> {
    let [a, b, again] = backend.upload_all([&*START, &*START, &[0u32]])?;
    let pipeline = backend.compile_native(&program(access)?, &DispatchConfig::default())?;
    let step = |from, to| pipeline.step([from, to, &again]);

    let repeat = Repeat::until_clear(&again, u32::MAX, [step(&a, &b)]).swap(&a, &b);
    let whole = Sequence::new().upload(&a, &START).repeat(repeat).read(&b);
    let mut prepared = backend.prepare(&whole)?;
    let turns = [(&a, &b), (&b, &a)]
        .map(|(from, to)| (Sequence::new().step(step(from, to)).read(&again), to.clone()));
    let host_loop = move |result: &mut Vec<u8>| {
        backend.write(&a, &START)?;
        let mut flag = vec![1u32];
        for (round, written) in turns.iter().cycle() {
            backend.run_into(round, &mut [&mut flag])?;
            if flag[0] == 0 {
                backend.read_into(written, result)?;
                break;
            }
        }
        Ok(())
    };
    Ok([
        Box::new(host_loop),
        Box::new(move |result| Ok(backend.run_into(&whole, &mut [result]).map(drop)?)),
        Box::new(move |result| Ok(prepared.run_into(&mut [result]).map(drop)?)),
    ])
}

pub fn contest<'a>(backends: &[&'a dyn Backend], access: Access) -> Result<Contest<'a>> {
    let each: Vec<_> = backends.iter().map(|&backend| sides(backend, access)).collect::<Result<_>>()?;
    Contest::new(each.into_iter().flatten().collect(), &Vec::from_iter(ROUNDS..ROUNDS + WORDS))
}

/// Checks every side's result, and times nothing.
pub fn check(backend: &dyn Backend) -> Result<()> {
    ACCESSES.into_iter().try_for_each(|access| contest(&[backend], access).map(drop))
}

/// The target is for `own`, whose device we created.
pub fn report(own: &dyn Backend, scope: &Scope, borrowed: Option<&dyn Backend>) -> Result<()> {
    let titles =
        ["With a readback, µs", "Round, µs", "Prepared, µs", "Readback ÷ round", "Readback ÷ prepared"];
    print_header("Device, and what the step writes", &titles);
    let backends = Vec::from_iter([own].into_iter().chain(borrowed));
    let mut ratios = Vec::new();
    for access in ACCESSES {
        let times = contest(&backends, access)?.measure(scope.runs(TURNS))?;
        ratios.push(times[0] / times[1]);
        for (device, times) in ["ours", "borrowed"].iter().zip(times.chunks(3)) {
            let each = times.iter().map(|time| (Some(time / f64::from(ROUNDS)), 1));
            let ratios = times[1..].iter().map(|time| (Some(times[0] / time), 2));
            print_row(
                &format!("{device}, `{}` by `{}`", access.0, access.1),
                &Vec::from_iter(each.chain(ratios)),
            );
        }
    }
    for ((access, assignment), ratio) in ACCESSES.into_iter().zip(ratios) {
        let target = format!(
            "a round at least {TARGET} times cheaper on a device of ours, with `{access}` by `{assignment}`"
        );
        print_verdict(&target, ratio >= TARGET);
    }
    Ok(())
}
