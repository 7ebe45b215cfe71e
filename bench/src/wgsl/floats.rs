//! What exact floats cost on wgpu: each float kernel by default, beside itself with `floats(native)`.

use std::time::Instant;

use twinlane::ir::Floats;
use twinlane::{Backend, WgpuBackend};
use twinlane_bench_figures::{print_header, print_means, print_row, print_target};
use twinlane_lower::FloatFacts;
use twinlane_runtime::internal::ShaderSettings;

use super::rig::{Rig, Side};
use super::{FEWEST_WORDS, Ours, backend_with_timestamps, measure, take_turns};
use crate::devices::Scope;
use crate::error::Result;
use crate::kernels::{Example, FLOAT_KERNELS};

/// How far native results may be from exact ones, as a part of the greatest in their buffer.
const TOLERANCE: f32 = 1e-3;

pub fn run(names: &[String], scope: &Scope) -> Result<()> {
    let is_wanted = |kernel: &&Example| names.is_empty() || names.iter().any(|name| name == kernel.name);
    let kernels: Vec<_> = FLOAT_KERNELS.iter().filter(is_wanted).collect();
    if kernels.is_empty() {
        return Ok(());
    }
    let Some(backend) = backend_with_timestamps("Exact floats on wgpu", scope)? else { return Ok(()) };
    let facts = backend.float_facts().unwrap_or_default();
    println!(
        "The probe finds: {facts}. The time to the first result has the driver's compile, unless that is cached.\n"
    );
    let titles = ["Size", "Native, µs", "Exact, µs", "Exact ÷ native", "No probe ÷ native"];
    print_header("Kernel", &[&titles[..], &["First native result, ms", "First exact result, ms"]].concat());
    let mut ratios = Vec::new();
    for kernel in &kernels {
        let (native, native_wait) = first_result(&backend, kernel, Floats::Native, facts)?;
        let (exact, exact_wait) = first_result(&backend, kernel, Floats::Exact, facts)?;
        let (unprobed, _) = first_result(&backend, kernel, Floats::Exact, FloatFacts::NONE)?;
        let (size, [fast, slow]) = measure(scope, |size| prepare(&backend, kernel, size, [&native, &exact]))?;
        let (rig, sides) = prepare(&backend, kernel, size, [&native, &exact, &unprobed])?;
        check(kernel, &rig, &sides)?;
        let row = [slow, take_turns(&rig, &sides[2..], scope.runs(3))?[0]].map(|time| Some(time / fast));
        let whole = |figure| (Some(figure), 0);
        let times = [whole(size.into()), whole(fast), whole(slow), (row[0], 2), (row[1], 1)];
        print_row(kernel.name, &[&times[..], &[native_wait, exact_wait].map(whole)].concat());
        ratios.push(row);
    }
    let [mean, _] = print_means(&ratios, 3, 7);
    print_target("at most 1.5 times", [("the mean", mean.map(|mean| mean <= 1.5))]);
    let verdicts = ratios.iter().map(|row| row[0].map(|ratio| ratio <= 3.0));
    print_target("at most 3 times", kernels.iter().map(|kernel| kernel.name).zip(verdicts));
    println!();
    Ok(())
}

/// Also gives the milliseconds from the kernel's text to the end of a small launch.
fn first_result(
    backend: &WgpuBackend,
    kernel: &Example,
    floats: Floats,
    facts: FloatFacts,
) -> Result<(Ours, f64)> {
    let start = Instant::now();
    let ours = Ours::new(backend, kernel.lane, floats, facts, ShaderSettings::of)?;
    let (rig, [side]) = prepare(backend, kernel, FEWEST_WORDS, [&ours])?;
    rig.run(&side)?;
    Ok((ours, start.elapsed().as_secs_f64() * 1e3))
}

fn prepare<'a, const N: usize>(
    backend: &'a WgpuBackend,
    kernel: &Example,
    size: u32,
    ours: [&Ours; N],
) -> Result<(Rig<'a>, [Side; N])> {
    let workload = kernel.workload(size);
    let rig = ours[0].rig(backend, &workload);
    let sides = ours.iter().map(|it| Ok(it.side(&rig, &workload)?.0)).collect::<Result<Vec<_>>>()?;
    Ok((rig, std::array::from_fn(|side| sides[side].clone())))
}

/// Exact floats must leave the same bits with the probe and without, and native ones must come close.
fn check(kernel: &Example, rig: &Rig<'_>, [native, exact, unprobed]: &[Side; 3]) -> Result<()> {
    let (name, expected) = (kernel.name, rig.results(unprobed)?);
    if rig.results(exact)? != expected {
        return Err(format!("{name}: the device's arithmetic and the integer one disagree").into());
    }
    for (buffer, (found, expected)) in rig.results(native)?.iter().zip(&expected).enumerate() {
        let (found, expected): (&[f32], &[f32]) =
            (bytemuck::cast_slice(found), bytemuck::cast_slice(expected));
        let limit = TOLERANCE * expected.iter().fold(0.0, |greatest, it| it.abs().max(greatest));
        let is_close = |(a, b): (&f32, &f32)| a.to_bits() == b.to_bits() || (a - b).abs() <= limit;
        if !found.iter().zip(expected).all(is_close) {
            return Err(format!("{name}: in buffer {buffer}, native floats are far from exact ones").into());
        }
    }
    Ok(())
}
