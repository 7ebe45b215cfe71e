//! Run times on wgpu, beside the experts' WGSL. That has native floats, and so ours has them too.

use twinlane::ir::Floats;
use twinlane::{Backend, WgpuBackend, wgpu};
use twinlane_bench_figures::{print_header, print_means, print_row, print_target};
use twinlane_lower::FloatFacts;
use twinlane_runtime::internal::ShaderSettings;

use super::rig::{Rig, Shader, Side};
use super::{Ours, RUNS, backend_with_timestamps, take_turns, writable};
use crate::devices::{Scope, is_on_the_cpu};
use crate::error::Result;
use crate::pairs::{self, Pair, Problem, Size};

/// The bytes that a large problem may take in one buffer.
const LARGEST_BUFFER: u64 = 1 << 28;

pub fn run(names: &[String], scope: &Scope) -> Result<()> {
    let pairs = pairs::groups(names).into_iter().flat_map(|(_, pairs)| pairs);
    let pairs = Vec::from_iter(pairs.filter(|pair| pair.wgsl.is_some()));
    if pairs.is_empty() {
        return Ok(());
    }
    let Some(backend) = backend_with_timestamps("Run time on wgpu, beside expert WGSL", scope)? else {
        return Ok(());
    };
    if !has_subgroups(&backend) {
        println!("skipped: the experts use subgroups, and the device has none\n");
        return Ok(());
    }
    let size = match (
        scope.quick,
        is_on_the_cpu(&backend) || backend.capabilities().max_buffer_bytes < LARGEST_BUFFER,
    ) {
        (true, _) => Size::Small,
        (false, true) => Size::Medium,
        (false, false) => Size::Large,
    };
    println!("All sides have native floats. Our times include any zeroing of outputs.\n");
    print_header(
        "Kernel",
        &["Expert, µs", "Ours, µs", "Ours ÷ expert", "Vectors ÷ expert", "Expert ÷ itself"],
    );
    let mut ratios = Vec::new();
    for pair in pairs {
        let (rig, sides) = prepare(&backend, pair, size)?;
        let times = take_turns(&rig, &sides, scope.runs(RUNS))?;
        let row = [1, 2, 3].map(|side| Some(times[side] / times[0]));
        print_row(
            pair.name,
            &[&[(Some(times[0]), 0), (Some(times[1]), 0)], &row.map(|it| (it, 2))[..]].concat(),
        );
        ratios.push(row);
    }
    let means = print_means(&ratios, 2, 5);
    print_target("at most 1.0 times the experts' time", [("the mean", means[0].map(|mean| mean <= 1.0))]);
    println!();
    Ok(())
}

fn has_subgroups(backend: &WgpuBackend) -> bool {
    backend.device().features().contains(wgpu::Features::SUBGROUP)
}

/// The expert's, ours, ours with vectors, and the expert's again, once their outputs are seen to agree.
fn prepare<'a>(backend: &'a WgpuBackend, pair: &'static Pair, size: Size) -> Result<(Rig<'a>, [Side; 4])> {
    let (vectors, wgsl) = pair.vectors.zip(pair.wgsl).ok_or("the pair has no WGSL")?;
    let (problem, facts) = (Problem::new(pair, size)?, backend.float_facts().unwrap_or_default());
    let ours = |lane| Ours::new(backend, lane, Floats::Native, facts, ShaderSettings::of);
    let (scalar, vectors, workload) = (ours(pair.lane)?, ours(vectors)?, &problem.workload);
    let (plan, rig) = (scalar.compiled.plan(), scalar.rig(backend, workload));
    let ((scalar, grid), (vectors, _)) = (scalar.side(&rig, workload)?, vectors.side(&rig, workload)?);

    // An expert pays for none of wgpu's checks, and writes shared memory before reading it.
    let settings = ShaderSettings { checks: wgpu::ShaderRuntimeChecks::unchecked(), zeroes_shared: false };
    let [expert, again] = [(); 2].map(|()| {
        let shader = Shader::new(backend, wgsl, &writable(plan), settings, FloatFacts::NONE);
        rig.side(&shader, bytemuck::cast_slice(&workload.params), grid, Vec::new())
    });
    let expected = rig.results(&expert)?;
    [&scalar, &vectors].into_iter().try_for_each(|side| problem.compare(&rig.results(side)?, &expected))?;
    Ok((rig, [expert, scalar, vectors, again]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_expert_agrees_with_each_form_of_ours() {
        let Some(backend) = super::super::tests::backend().filter(has_subgroups) else { return };
        for pair in pairs::all().filter(|pair| pair.wgsl.is_some()) {
            prepare(&backend, pair, Size::Small).unwrap();
        }
    }
}
