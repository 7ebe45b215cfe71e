//! Our kernel and its baseline as two launches over the same data, and the check that they agree.

use twinlane::{Arch, OptLevel, Options, Target, compile};
use twinlane_ptx_sim::{Control, Memory, Module, Traffic};

use crate::error::Result;
use crate::kernels::{Kernel, Setup, Workload};

/// What the parts that need no GPU compile for, in our words and in NVRTC's.
pub const ARCH: &str = "sm_90";
pub const NVRTC_ARCH: &str = "compute_90";

pub fn options(level: OptLevel, unchecked: bool) -> Options {
    let mut options = Options::default();
    (options.opt_level, options.unchecked) = (level, unchecked);
    options
}

/// An entry point that takes pointers to some of a workload's buffers, and then `scalars`.
#[derive(Clone, Default)]
pub struct Launch {
    pub ptx: String,
    pub entry: String,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// The positions of those buffers, ascending.
    pub buffers: Vec<usize>,
    /// The little-endian bytes of each.
    pub scalars: Vec<Vec<u8>>,
    /// The buffers that its host zeroes first.
    pub zeroed: Vec<usize>,
}

impl Launch {
    pub fn ours(lane: &str, arch: Arch, options: &Options, workload: &Workload) -> Result<Self> {
        let compiled = compile(&lane.parse()?, Target::Ptx(arch), options)?;
        let (plan, Setup { blocks, zeroed, arguments, .. }) = (compiled.plan(), workload.setup(&compiled)?);
        let scalars =
            plan.arguments.iter().map(|it| arguments[it.offset as usize..][..it.size as usize].into());
        Ok(Self {
            ptx: compiled.text().into(),
            entry: plan.entry_points[0].name.clone(),
            grid: blocks,
            block: plan.program.signature.workgroup_size,
            buffers: (0..workload.buffers.len()).collect(),
            scalars: scalars.collect(),
            zeroed,
        })
    }
}

/// Ours, and then the baseline.
pub fn pair(
    kernel: &Kernel,
    arch: Arch,
    options: &Options,
    baseline_ptx: &str,
    workload: &Workload,
) -> Result<[Launch; 2]> {
    let source = kernel.unchecked_lane.filter(|_| options.unchecked).unwrap_or(kernel.lane);
    let ours = Launch::ours(source, arch, options, workload)?;
    let words = workload.params.iter().chain(&workload.lengths);
    let baseline = Launch {
        ptx: baseline_ptx.into(),
        entry: kernel.name.into(),
        grid: workload.grid(ours.block),
        scalars: words.map(|word| word.to_le_bytes().into()).collect(),
        ..ours.clone()
    };
    Ok([ours, baseline])
}

/// Runs both launches on the simulator, and compares what they leave. Gives our PTX.
pub fn check_on_simulator(
    kernel: &Kernel,
    arch: Arch,
    options: &Options,
    baseline_ptx: &str,
) -> Result<String> {
    // If it may be, not a whole number of workgroups, so that the guards matter.
    let workload =
        kernel.workload(if options.unchecked && kernel.needs_whole_workgroups { 5120 } else { 5000 });
    let [ours, baseline] = pair(kernel, arch, options, baseline_ptx, &workload)?;
    compare(kernel, &workload, [simulate(&ours, &workload)?.0, simulate(&baseline, &workload)?.0])?;
    Ok(ours.ptx)
}

/// What a launch leaves in every buffer, and what it asks of global memory.
pub fn simulate(launch: &Launch, workload: &Workload) -> Result<(Vec<Vec<u32>>, Traffic)> {
    let (mut memory, mut addresses) = (Memory::new(), Vec::new());
    for buffer in &workload.buffers {
        let address = memory.allocate(size_of_val(&buffer[..]))?;
        memory.write(address, bytemuck::cast_slice(buffer))?;
        addresses.push(address);
    }
    for &buffer in &launch.zeroed {
        memory.write(addresses[buffer], &vec![0; size_of_val(&workload.buffers[buffer][..])])?;
    }
    let pointers = launch.buffers.iter().map(|&buffer| bytemuck::bytes_of(&addresses[buffer]));
    let params: Vec<&[u8]> = pointers.chain(launch.scalars.iter().map(Vec::as_slice)).collect();
    let mut control = Control::default();
    control.traffic = Some(Traffic::default());
    (Module::parse(&launch.ptx)?.entry(&launch.entry)?)
        .launch_with(&mut memory, launch.grid, launch.block, &params, &mut control)
        .map_err(|error| format!("{}: {error}", launch.entry))?;
    let mut results = workload.buffers.clone();
    for (result, &address) in results.iter_mut().zip(&addresses) {
        memory.read(address, bytemuck::cast_slice_mut(result))?;
    }
    Ok((results, control.traffic.ok_or("the simulator counted no traffic")?))
}

/// Checks that ours and the baseline left the same bits in every buffer, and that they did something.
pub fn compare(kernel: &Kernel, workload: &Workload, mut results: [Vec<Vec<u32>>; 2]) -> Result<()> {
    let name = kernel.name;
    if results[0] == workload.buffers {
        return Err(format!("{name}: our kernel changed no buffer").into());
    }
    if let Some(buffer) = workload.unordered {
        results.iter_mut().for_each(|buffers| buffers[buffer].sort_unstable());
    }
    for (buffer, (ours, theirs)) in results[0].iter().zip(&results[1]).enumerate() {
        if let Some((index, (ours, theirs))) = ours.iter().zip(theirs).enumerate().find(|(_, (a, b))| a != b)
        {
            let place = format!("element {index} of buffer {buffer}");
            return Err(format!("{name}: {place} is {ours:#x}, but the baseline's is {theirs:#x}").into());
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use twinlane_tools::{Nvrtc, available};

    use super::*;
    use crate::kernels::{KERNELS, all};

    const BASELINE_ARCH: &str = "compute_75";

    fn check(kernel: &Kernel, options: &Options, baseline: &str) -> Result<String> {
        check_on_simulator(kernel, Arch::default(), options, baseline)
    }

    #[test]
    fn every_baseline_agrees_with_our_kernel() {
        let Some(nvrtc) = available(Nvrtc::find()) else { return };
        for kernel in all() {
            let baseline = nvrtc.compile(kernel.cuda, BASELINE_ARCH).unwrap();
            for options in [Options::default(), options(OptLevel::O1, true)] {
                check(kernel, &options, &baseline).unwrap();
            }
        }
    }

    #[test]
    fn a_baseline_that_misses_the_last_element_is_refused() {
        let Some(nvrtc) = available(Nvrtc::find()) else { return };
        let short = r#"extern "C" __global__ void add_one(unsigned* input, unsigned* out, unsigned n) {
            unsigned i = blockIdx.x * 256 + threadIdx.x;
            if (i + 1 < n) out[i] = input[i] + 1;
        }"#;
        let short = nvrtc.compile(short, BASELINE_ARCH).unwrap();
        let message = check(&KERNELS[0], &Options::default(), &short).unwrap_err().to_string();
        assert!(message.starts_with("add_one: element 4999 of buffer 1 "), "{message}");
    }
}
