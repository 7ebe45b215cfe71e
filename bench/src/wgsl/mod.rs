//! Our WGSL beside the hand-written: its length, and its time on wgpu.

#[allow(unsafe_code)]
mod rig;
mod tokens;

use rig::{Rig, Shader, Side};
use twinlane::ir::BufferAccess;
use twinlane::{Compiled, Dialect, Options, Target, WgpuBackend, compile, wgpu};
use twinlane_bench_figures::{geometric_mean, print_header, print_means, print_row, print_target};
use twinlane_lower::Plan;
use twinlane_runtime::internal::ShaderSettings;

use crate::devices::Scope;
use crate::error::Result;
use crate::kernels::{Group, Kernel, Setup, Workload};
use crate::launch::compare;

/// A workload doubles until the baseline takes this many microseconds. That is long beside the cost of a
/// launch, and short enough that many runs have a core to themselves on a busy machine.
const LONG_ENOUGH: f64 = 1500.0;
/// Not whole workgroups, so that the guards matter.
const FEWEST_WORDS: u32 = 5000;
/// Within 65,535 workgroups of 256.
const MOST_WORDS: u32 = FEWEST_WORDS << 11;
const RUNS: usize = 60;

/// The settings for an entry point of ours, which the baseline gets too.
type Settings = fn(&Plan, usize) -> ShaderSettings;

pub fn run(groups: &[Group], scope: &Scope) -> Result<()> {
    println!("## Tokens of WGSL\n");
    groups.iter().try_for_each(print_tokens)?;

    let Some(backend) = scope.wgpu("Run time on wgpu")? else { return Ok(()) };
    if !backend.device().features().contains(wgpu::Features::TIMESTAMP_QUERY) {
        println!("skipped: the device has no timestamps\n");
        return Ok(());
    }
    for group in groups {
        println!("### {}, with wgpu's checks and zeroing as our runtime sets them\n", group.title);
        print_times(&backend, group, scope, ShaderSettings::of)?;
        println!("### {}, with all of wgpu's checks and zeroing\n", group.title);
        print_times(&backend, group, scope, |_, _| ShaderSettings::WGPU)?;
    }
    Ok(())
}

fn print_tokens(group: &Group) -> Result<()> {
    println!("### {}\n", group.title);
    print_header("Kernel", &["Ours, -O 1", "Baseline", "Ours ÷ baseline"]);
    let mut ratios = Vec::new();
    for kernel in &group.kernels {
        let [ours, theirs] = tokens::of(kernel)?.map(|count| count as f64);
        print_row(kernel.name, &[(Some(ours), 0), (Some(theirs), 0), (Some(ours / theirs), 2)]);
        ratios.push([Some(ours / theirs)]);
    }
    print_means(&ratios, 2, 3);
    print_limit(group, ratios.iter().map(|row| row[0]), 2.0);
    Ok(())
}

fn print_times(backend: &WgpuBackend, group: &Group, scope: &Scope, settings: Settings) -> Result<()> {
    print_header("Kernel", &["Words", "Ours, µs", "Baseline, µs", "Ours ÷ baseline", "Baseline ÷ itself"]);
    let mut ratios = Vec::new();
    for kernel in &group.kernels {
        let (words, [ours, theirs, again]) = Contest::new(backend, kernel, settings)?.measure(scope)?;
        let pair = [Some(ours / theirs), Some(again / theirs)];
        let cells = [(Some(words.into()), 0), (Some(ours), 0), (Some(theirs), 0), (pair[0], 2), (pair[1], 2)];
        print_row(kernel.name, &cells);
        ratios.push(pair);
    }
    let [mean, _] = print_means(&ratios, 3, 5);
    let noise = geometric_mean(ratios.iter().map(|pair| pair[1].map(|itself| itself.max(1.0 / itself))));
    let target = format!("at most 1.0, within the noise of {:.3}", noise.unwrap_or(1.0) - 1.0);
    print_target(&target, [("the mean", mean.zip(noise).map(|(mean, noise)| mean <= noise))]);
    print_limit(group, ratios.iter().map(|pair| pair[0]), 1.15);
    Ok(())
}

fn print_limit(group: &Group, ratios: impl Iterator<Item = Option<f64>>, limit: f64) {
    let verdicts = ratios.map(|ratio| ratio.map(|ratio| ratio <= limit));
    print_target(
        &format!("at most {limit} times"),
        group.kernels.iter().map(|kernel| kernel.name).zip(verdicts),
    );
    println!();
}

/// One kernel, compiled for each side.
struct Contest<'a> {
    backend: &'a WgpuBackend,
    kernel: &'a Kernel,
    compiled: Compiled,
    writable: Vec<bool>,
    /// Ours, the baseline, and the baseline compiled again.
    shaders: [Shader; 3],
}

impl<'a> Contest<'a> {
    fn new(backend: &'a WgpuBackend, kernel: &'a Kernel, settings: Settings) -> Result<Self> {
        let compiled =
            compile(&kernel.lane.parse()?, Target::Wgsl(Dialect::NagaWithoutInt64), &Options::default())?;
        let declared = &compiled.plan().program.signature.buffers;
        let writable: Vec<bool> = declared.iter().map(|buffer| buffer.access.is_writable()).collect();
        let shaders = [compiled.text(), kernel.wgsl, kernel.wgsl]
            .map(|text| Shader::new(backend, text, &writable, settings(compiled.plan(), 0)));
        Ok(Self { backend, kernel, compiled, writable, shaders })
    }

    /// The sides over `workload`, once ours and the baseline are seen to leave the same results.
    fn prepare(&self, workload: &Workload) -> Result<(Rig<'a>, [Side; 3])> {
        let plan = self.compiled.plan();
        let declared = &plan.program.signature.buffers;
        let outputs: Vec<usize> =
            (0..declared.len()).filter(|&buffer| declared[buffer].access == BufferAccess::Output).collect();
        let rig = Rig::new(self.backend, workload, &self.writable, &outputs);
        let Some(Setup { grid, blocks, zeroed, arguments }) = workload.setup(&self.compiled) else {
            return Err(format!("{}: its plan is not one plain launch", self.kernel.name).into());
        };
        let ours = rig.side(&self.shaders[0], &arguments, blocks, zeroed);

        // The baseline pays for zeroing only the outputs that come out wrong without it.
        let baseline =
            |shader, zeroed| rig.side(shader, bytemuck::cast_slice(&workload.params), grid, zeroed);
        let expected = rig.results(&baseline(&self.shaders[1], outputs.clone()))?;
        let unzeroed = rig.results(&baseline(&self.shaders[1], Vec::new()))?;
        let zeroed: Vec<usize> =
            outputs.into_iter().filter(|&buffer| unzeroed[buffer] != expected[buffer]).collect();
        let sides = [ours, baseline(&self.shaders[1], zeroed.clone()), baseline(&self.shaders[2], zeroed)];
        compare(self.kernel, workload, [rig.results(&sides[0])?, expected])?;
        Ok((rig, sides))
    }

    /// The size of the workload, and the microseconds of each side.
    fn measure(&self, scope: &Scope) -> Result<(u32, [f64; 3])> {
        let mut words = FEWEST_WORDS;
        loop {
            let (rig, sides) = self.prepare(&self.kernel.workload(words))?;
            if scope.quick || words == MOST_WORDS || take_turns(&rig, &sides[1..2], 3)?[0] >= LONG_ENOUGH {
                let times = take_turns(&rig, &sides, scope.runs(RUNS))?;
                return Ok((words, [times[0], times[1], times[2]]));
            }
            words *= 2;
        }
    }
}

/// The time of each side that a tenth of its runs beat. Other work on the machine only ever adds time.
fn take_turns(rig: &Rig<'_>, sides: &[Side], runs: usize) -> Result<Vec<f64>> {
    let mut samples = vec![Vec::new(); sides.len()];
    for run in 0..runs {
        for side in (0..sides.len()).map(|turn| (run + turn) % sides.len()) {
            samples[side].push(rig.run(&sides[side])?);
        }
    }
    samples.iter_mut().for_each(|samples| samples.sort_by(f64::total_cmp));
    Ok(samples.iter().map(|samples| samples[runs / 10]).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernels::{KERNELS, all};

    fn backend() -> Option<WgpuBackend> {
        let backend = WgpuBackend::acquire()
            .map_err(|error| twinlane_tools::skip_unless_required("wgpu", &error.message()))
            .ok()?;
        if backend.device().features().contains(wgpu::Features::TIMESTAMP_QUERY) {
            return Some(backend);
        }
        twinlane_tools::skip_unless_required("wgpu", "the device has no timestamps");
        None
    }

    #[test]
    fn every_baseline_agrees_with_our_kernel() {
        let Some(backend) = backend() else { return };
        for kernel in all() {
            let contest = Contest::new(&backend, kernel, ShaderSettings::of).unwrap();
            contest.prepare(&kernel.workload(FEWEST_WORDS)).unwrap();
        }
    }

    #[test]
    fn a_baseline_is_zeroed_only_where_it_needs_it() {
        let Some(backend) = backend() else { return };
        let zeroed = |name| {
            let kernel = KERNELS.iter().find(|kernel| kernel.name == name).unwrap();
            let contest = Contest::new(&backend, kernel, ShaderSettings::of).unwrap();
            let (_, [_, baseline, _]) = contest.prepare(&kernel.workload(FEWEST_WORDS)).unwrap();
            baseline.zeroed
        };
        assert_eq!(["add_one", "matmul", "stencil", "histogram"].map(zeroed), [&[][..], &[], &[1], &[1]]);
    }
}
