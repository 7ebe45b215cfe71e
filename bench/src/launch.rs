//! Our kernel and its baseline as two launches over the same data, and the check that they agree.

use twinlane::{Arch, Options, Target, compile};
use twinlane_lower::Action;
use twinlane_ptx_sim::{Memory, Module};

use crate::Result;
use crate::kernels::{Kernel, Workload};

/// An entry point that takes a pointer to each of a workload's buffers, and then `scalars`.
pub struct Launch {
    pub ptx: String,
    pub entry: String,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub scalars: Vec<u32>,
}

/// Ours, and then the baseline.
pub fn pair(kernel: &Kernel, arch: Arch, baseline_ptx: String, workload: &Workload) -> Result<[Launch; 2]> {
    let compiled = compile(&kernel.lane.parse()?, Target::Ptx(arch), &Options::default())?;
    let plan = compiled.plan();
    let block = plan.signature.workgroup_size;
    let grid = [workload.threads[0].div_ceil(block[0]), workload.threads[1].div_ceil(block[1]), 1];
    let is_plain = plan.actions == [Action::Launch(0)]
        && plan.status.is_none()
        && plan.grid.serves(grid)
        && plan.arguments.iter().all(|argument| argument.size == 4);
    if !is_plain {
        return Err(format!("{}: its plan is not one launch with 32-bit arguments", kernel.name).into());
    }
    let params: Vec<u64> = workload.params.iter().map(|&bits| bits.into()).collect();
    let lengths: Vec<u32> = workload.buffers.iter().map(|buffer| buffer.len() as u32).collect();
    let arguments = plan.pack_arguments(&params, &lengths, grid);
    let ours = Launch {
        ptx: compiled.text().into(),
        entry: plan.entry_points[0].name.clone(),
        grid: plan.physical_grid(grid)?,
        block,
        scalars: arguments.chunks(4).map(bytemuck::pod_read_unaligned).collect(),
    };
    let scalars = [&workload.params[..], &workload.lengths].concat();
    Ok([ours, Launch { ptx: baseline_ptx, entry: kernel.name.into(), grid, block, scalars }])
}

/// Runs both launches on the simulator, and compares what they leave.
pub fn check_on_simulator(kernel: &Kernel, arch: Arch, baseline_ptx: &str) -> Result<()> {
    // Not a whole number of workgroups, so that the guards matter.
    let workload = kernel.workload(5000);
    let [ours, baseline] = pair(kernel, arch, baseline_ptx.into(), &workload)?;
    compare(kernel, &workload, [simulate(&ours, &workload)?, simulate(&baseline, &workload)?])
}

fn simulate(launch: &Launch, workload: &Workload) -> Result<Vec<Vec<u32>>> {
    let (mut memory, mut addresses) = (Memory::new(), Vec::new());
    for buffer in &workload.buffers {
        let address = memory.allocate(size_of_val(&buffer[..]))?;
        memory.write(address, bytemuck::cast_slice(buffer))?;
        addresses.push(address);
    }
    let pointers = addresses.iter().map(bytemuck::bytes_of);
    let params: Vec<&[u8]> = pointers.chain(launch.scalars.iter().map(bytemuck::bytes_of)).collect();
    Module::parse(&launch.ptx)?.entry(&launch.entry)?.launch(
        &mut memory,
        launch.grid,
        launch.block,
        &params,
    )?;
    let mut results = workload.buffers.clone();
    for (result, &address) in results.iter_mut().zip(&addresses) {
        memory.read(address, bytemuck::cast_slice_mut(result))?;
    }
    Ok(results)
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
    use crate::gpu::BASELINE_ARCH;
    use crate::kernels::KERNELS;

    fn check(nvrtc: &Nvrtc, kernel: &Kernel, cuda: &str) -> Result<()> {
        check_on_simulator(kernel, Arch::default(), &nvrtc.compile(cuda, BASELINE_ARCH)?)
    }

    #[test]
    fn every_baseline_agrees_with_our_kernel() {
        let Some(nvrtc) = available(Nvrtc::find()) else { return };
        KERNELS.iter().for_each(|kernel| check(&nvrtc, kernel, kernel.cuda).unwrap());
    }

    #[test]
    fn a_baseline_that_misses_the_last_element_is_refused() {
        let Some(nvrtc) = available(Nvrtc::find()) else { return };
        let short = r#"extern "C" __global__ void add_one(unsigned* input, unsigned* out, unsigned n) {
            unsigned i = blockIdx.x * 256 + threadIdx.x;
            if (i + 1 < n) out[i] = input[i] + 1;
        }"#;
        let message = check(&nvrtc, &KERNELS[0], short).unwrap_err().to_string();
        assert!(message.starts_with("add_one: element 4999 of buffer 1 "), "{message}");
    }
}
