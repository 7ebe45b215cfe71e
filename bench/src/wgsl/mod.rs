//! Our WGSL beside the hand-written: its length, and its time on wgpu. That has native floats, so the targets
//! are for ours with those too. The default, exact floats, stands beside it.

pub mod experts;
pub mod floats;
#[allow(unsafe_code)]
mod rig;
mod tokens;

use rig::{Rig, Shader, Side};
use twinlane::ir::internal::verify;
use twinlane::ir::{BufferAccess, Floats, Program};
use twinlane::{Backend, Compiled, Options, WgpuBackend, wgpu};
use twinlane_bench_figures::{geometric_mean, print_header, print_means, print_row, print_target, ratio};
use twinlane_lower::{FloatFacts, Plan};
use twinlane_runtime::internal::{Form, Queue, ShaderSettings, wgpu_device};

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

    let Some(backend) = backend_with_timestamps("Run time on wgpu", scope)? else { return Ok(()) };
    for group in groups {
        println!("### {}, with wgpu's checks and zeroing as our runtime sets them\n", group.title);
        print_times(&backend, group, scope, ShaderSettings::of)?;
        println!("### {}, with all of wgpu's checks and zeroing\n", group.title);
        print_times(&backend, group, scope, |_, _| ShaderSettings::WGPU)?;
    }
    Ok(())
}

fn backend_with_timestamps(heading: &str, scope: &Scope) -> Result<Option<WgpuBackend>> {
    let mut backend = scope.wgpu(heading)?;
    if backend.take_if(|it| !it.device().features().contains(wgpu::Features::TIMESTAMP_QUERY)).is_some() {
        println!("skipped: the device has no timestamps\n");
    }
    Ok(backend)
}

fn print_tokens(group: &Group) -> Result<()> {
    println!("### {}\n", group.title);
    print_header(
        "Kernel",
        &["Exact, -O 1", "Native, -O 1", "Baseline", "Exact ÷ baseline", "Native ÷ baseline"],
    );
    let mut ratios = Vec::new();
    for kernel in &group.kernels {
        let [exact, native, theirs] = tokens::of(kernel)?.map(|count| Some(count as f64));
        let row = [ratio(exact, theirs), ratio(native, theirs)];
        print_row(kernel.name, &[(exact, 0), (native, 0), (theirs, 0), (row[0], 2), (row[1], 2)]);
        ratios.push(row);
    }
    print_means(&ratios, 3, 5);
    print_limit(group, ratios.iter().map(|row| row[1]), 2.0);
    Ok(())
}

fn print_times(backend: &WgpuBackend, group: &Group, scope: &Scope, settings: Settings) -> Result<()> {
    let titles = ["Words", "Exact, µs", "Native, µs", "Baseline, µs"];
    print_header(
        "Kernel",
        &[&titles[..], &["Exact ÷ baseline", "Native ÷ baseline", "Baseline ÷ itself"]].concat(),
    );
    let mut ratios = Vec::new();
    for kernel in &group.kernels {
        let contest = Contest::new(backend, kernel, settings)?;
        let (words, [theirs, again, native, exact]) =
            measure(scope, |words| contest.prepare(&kernel.workload(words)))?;
        let row = [exact, native, again].map(|time| Some(time / theirs));
        let figures = [words.into(), exact, native, theirs].map(|figure| (Some(figure), 0));
        print_row(kernel.name, &[&figures[..], &row.map(|ratio| (ratio, 2))].concat());
        ratios.push(row);
    }
    let [_, mean, _] = print_means(&ratios, 4, 7);
    let noise = geometric_mean(ratios.iter().map(|row| row[2].map(|itself| itself.max(1.0 / itself))));
    let target =
        format!("with native floats at most 1.0, within the noise of {:.3}", noise.unwrap_or(1.0) - 1.0);
    print_target(&target, [("the mean", mean.zip(noise).map(|(mean, noise)| mean <= noise))]);
    print_limit(group, ratios.iter().map(|row| row[1]), 1.15);
    Ok(())
}

fn print_limit(group: &Group, ratios: impl Iterator<Item = Option<f64>>, limit: f64) {
    let verdicts = ratios.map(|ratio| ratio.map(|ratio| ratio <= limit));
    print_target(
        &format!("with native floats at most {limit} times"),
        group.kernels.iter().map(|kernel| kernel.name).zip(verdicts),
    );
    println!();
}

/// One of our kernels, ready to launch.
struct Ours {
    compiled: Compiled,
    shader: Shader,
}

impl Ours {
    /// As the backend compiles it, but it relies on no more than `facts`.
    fn new(
        backend: &WgpuBackend,
        lane: &str,
        floats: Floats,
        facts: FloatFacts,
        settings: Settings,
    ) -> Result<Self> {
        let program = lane.parse::<Program>()?.with_floats(floats);
        let compiled = wgpu_device(backend).generate(&verify(&program)?, &Options::default(), Form::Plain)?;
        let (plan, text) = (compiled.plan(), compiled.text());
        let shader =
            Shader::new(backend, text, &writable(plan), settings(plan, 0), facts.within(plan.overrides));
        Ok(Self { compiled, shader })
    }

    fn outputs(&self) -> Vec<usize> {
        let declared = &self.compiled.plan().program.signature.buffers;
        (0..declared.len()).filter(|&buffer| declared[buffer].access == BufferAccess::Output).collect()
    }

    fn rig<'a>(&self, backend: &'a WgpuBackend, workload: &Workload) -> Rig<'a> {
        Rig::new(backend, workload, &writable(self.compiled.plan()), &self.outputs())
    }

    /// Also gives the workgroups that cover the workload.
    fn side(&self, rig: &Rig<'_>, workload: &Workload) -> Result<(Side, [u32; 3])> {
        let Setup { grid, blocks, zeroed, arguments } = workload.setup(&self.compiled)?;
        Ok((rig.side(&self.shader, &arguments, blocks, zeroed), grid))
    }
}

fn writable(plan: &Plan) -> Vec<bool> {
    plan.program.signature.buffers.iter().map(|buffer| buffer.access.is_writable()).collect()
}

/// One kernel, compiled for each side.
struct Contest<'a> {
    backend: &'a WgpuBackend,
    kernel: &'a Kernel,
    /// The second is the first, compiled again.
    baselines: [Shader; 2],
    native: Ours,
    exact: Ours,
}

impl<'a> Contest<'a> {
    fn new(backend: &'a WgpuBackend, kernel: &'a Kernel, settings: Settings) -> Result<Self> {
        let facts = backend.float_facts().unwrap_or_default();
        let ours = |floats| Ours::new(backend, kernel.lane, floats, facts, settings);
        let (native, exact) = (ours(Floats::Native)?, ours(Floats::Exact)?);
        let plan = native.compiled.plan();
        let baseline =
            |()| Shader::new(backend, kernel.wgsl, &writable(plan), settings(plan, 0), FloatFacts::NONE);
        Ok(Self { backend, kernel, baselines: [(); 2].map(baseline), native, exact })
    }

    /// The sides over `workload`, once the baseline and native floats are seen to leave the same results.
    fn prepare(&self, workload: &Workload) -> Result<(Rig<'a>, [Side; 4])> {
        let (rig, outputs) = (self.native.rig(self.backend, workload), self.native.outputs());
        let ((native, grid), (exact, _)) =
            (self.native.side(&rig, workload)?, self.exact.side(&rig, workload)?);

        // The baseline pays for zeroing only the outputs that come out wrong without it.
        let baseline = |copy: usize, zeroed| {
            rig.side(&self.baselines[copy], bytemuck::cast_slice(&workload.params), grid, zeroed)
        };
        let expected = rig.results(&baseline(0, outputs.clone()))?;
        let unzeroed = rig.results(&baseline(0, Vec::new()))?;
        let zeroed: Vec<usize> =
            outputs.into_iter().filter(|&buffer| unzeroed[buffer] != expected[buffer]).collect();
        compare(self.kernel, workload, [rig.results(&native)?, expected])?;
        let sides = [baseline(0, zeroed.clone()), baseline(1, zeroed), native, exact];
        Ok((rig, sides))
    }
}

/// The size of a workload that keeps the first side busy long enough, and the microseconds of each side on it.
fn measure<'a, const N: usize>(
    scope: &Scope,
    prepare: impl Fn(u32) -> Result<(Rig<'a>, [Side; N])>,
) -> Result<(u32, [f64; N])> {
    let mut words = FEWEST_WORDS;
    loop {
        let (rig, sides) = prepare(words)?;
        if scope.quick || words == MOST_WORDS || take_turns(&rig, &sides[..1], 3)?[0] >= LONG_ENOUGH {
            let times = take_turns(&rig, &sides, scope.runs(RUNS))?;
            return Ok((words, std::array::from_fn(|side| times[side])));
        }
        words *= 2;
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

    pub(super) fn backend() -> Option<WgpuBackend> {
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
            let (_, [baseline, ..]) = contest.prepare(&kernel.workload(FEWEST_WORDS)).unwrap();
            baseline.zeroed
        };
        assert_eq!(["add_one", "matmul", "stencil", "histogram"].map(zeroed), [&[][..], &[], &[1], &[1]]);
    }
}
