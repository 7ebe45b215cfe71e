//! The whole time from a built `Program` to its first result, in a new process with no shader cache.

use std::env;
use std::process::{Command, Stdio};
use std::time::Instant;

use twinlane::ir::internal::{Signature, Type};
use twinlane::ir::{BufferAccess, DataType, Program};
use twinlane::{
    Backend, CudaBackend, Dialect, DispatchConfig, Options, ReferenceBackend, Target, WgpuBackend, compile,
};
use twinlane_bench_figures::{geometric_mean, median, print_header, print_row};

use crate::devices::{Device, Scope, is_simulator};
use crate::error::Result;
use crate::kernels::{Group, Kernel, Workload};

/// What turns off the caches on disk of Mesa, of CUDA, and of NVIDIA's Vulkan driver.
const NO_CACHES: [(&str, &str); 3] =
    [("MESA_SHADER_CACHE_DISABLE", "true"), ("CUDA_CACHE_DISABLE", "1"), ("__GL_SHADER_DISK_CACHE", "0")];
const WORDS: u32 = 4096;
const PROCESSES: usize = 5;
/// Drivers may fuse float operations or not. The data lies from -1 to 1.
const FLOAT_TOLERANCE: f32 = 1e-4;

/// The milliseconds of getting the device, of our compile, of loading, and of two dispatches.
type Sample = [f64; 5];

pub fn run(groups: &[Group], scope: &Scope) -> Result<()> {
    let on_wgpu = on_wgpu(groups, scope);
    on_cuda(groups, scope).and(on_wgpu)
}

fn on_wgpu(groups: &[Group], scope: &Scope) -> Result<()> {
    if scope.wgpu("The first result on wgpu")?.is_none() {
        return Ok(());
    }
    groups.iter().try_for_each(|group| print_table(group, "wgpu", scope))
}

fn on_cuda(groups: &[Group], scope: &Scope) -> Result<()> {
    let acquired = scope.cuda("The first result on cuda")?;
    // The backend ends here, so that it keeps no context warm for the processes.
    match acquired.map(|backend| is_simulator(&backend)) {
        None => Ok(()),
        Some(false) => groups.iter().try_for_each(|group| print_table(group, "cuda", scope)),
        Some(true) => {
            for kernel in groups.iter().flat_map(|group| &group.kernels) {
                sample_in_new_process(kernel, "cuda")?;
            }
            println!("Every result is right. The times are skipped: the device is a simulator.\n");
            Ok(())
        }
    }
}

fn print_table(group: &Group, device: &str, scope: &Scope) -> Result<()> {
    println!("### {}, in ms\n", group.title);
    let titles = [
        "Whole",
        "Our compile",
        "The driver, at loading",
        "at the first launch",
        "The rest",
        "Before it: a device",
    ];
    print_header("Kernel", &titles);
    let print = |name, figures: [Option<f64>; 6]| {
        print_row(name, &figures.into_iter().zip([1, 2, 1, 1, 2, 1]).collect::<Vec<_>>());
    };
    let mut rows = Vec::new();
    for kernel in &group.kernels {
        let split = |[device, ours, load, first, second]: Sample| {
            [ours + load + first, ours, load, first - second, second, device]
        };
        let samples = (0..scope.runs(PROCESSES)).map(|_| sample_in_new_process(kernel, device).map(split));
        let samples = samples.collect::<Result<Vec<_>>>()?;
        let row =
            std::array::from_fn(|column| Some(median(samples.iter().map(|each| each[column]).collect())));
        print(kernel.name, row);
        rows.push(row);
    }
    let mean = |column: usize| geometric_mean(rows.iter().map(|row| row[column].filter(|&time| time > 0.0)));
    print("geometric mean", std::array::from_fn(mean));
    println!();
    Ok(())
}

fn sample_in_new_process(kernel: &Kernel, device: &str) -> Result<Sample> {
    let mut command = Command::new(env::current_exe()?);
    command.args(["--sample-first-result", device, "--kernels", kernel.name]).envs(NO_CACHES);
    let output = command.stderr(Stdio::inherit()).output()?;
    let text = String::from_utf8_lossy(&output.stdout);
    let figures: Vec<f64> = text.lines().last().unwrap_or_default().split(' ').flat_map(str::parse).collect();
    let sample = Sample::try_from(figures).ok().filter(|_| output.status.success());
    Ok(sample.ok_or_else(|| {
        format!("{} on {device}: the process gave no times ({})", kernel.name, output.status)
    })?)
}

/// The work of one such process.
pub fn print_sample(kernel: &Kernel, device: Device) -> Result<()> {
    let (program, workload): (Program, _) = (kernel.lane.parse()?, kernel.workload(WORDS));
    let (acquiring, (backend, target)) = timed(|| -> Result<(Box<dyn Backend>, _)> {
        Ok(match device {
            Device::Wgpu => (Box::new(WgpuBackend::acquire()?), Target::Wgsl(Dialect::Naga)),
            Device::Cuda => {
                let backend = CudaBackend::acquire()?;
                let arch = backend.arch();
                (Box::new(backend), Target::Ptx(arch))
            }
            Device::Cpu => return Err("the part cpu times the first result there".into()),
        })
    })?;
    // The backend compiles again, by then warm, so the whole is overstated by some microseconds.
    let (ours, compiled) = timed(|| Ok(compile(&program, target, &Options::default())?))?;
    let signature = &compiled.plan().program.signature;
    let (inputs, config) = arguments(signature, &workload);
    let (load, pipeline) = timed(|| Ok(backend.compile_native(&program, &config)?))?;
    let (first, results) = timed(|| Ok(pipeline.dispatch_borrowed(&inputs, &config)?))?;
    let (second, _) = timed(|| Ok(pipeline.dispatch_borrowed(&inputs, &config)?))?;

    let expected = ReferenceBackend::default().dispatch_borrowed(&program, &inputs, &config)?;
    check(signature, &workload, &results, &expected).map_err(|error| format!("{}: {error}", kernel.name))?;
    println!("{acquiring} {ours} {load} {first} {second}");
    Ok(())
}

fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(f64, T)> {
    let start = Instant::now();
    work().map(|result| (start.elapsed().as_secs_f64() * 1e3, result))
}

pub fn arguments<'w>(signature: &Signature, workload: &'w Workload) -> (Vec<&'w [u8]>, DispatchConfig) {
    let buffers = signature.buffers.iter().zip(&workload.buffers);
    let inputs = buffers.filter(|(declared, _)| declared.access != BufferAccess::Output);
    let mut config = DispatchConfig::default();
    for ((name, ty), &bits) in signature.params.iter().zip(&workload.params) {
        config = match *ty {
            Type::F32 => config.with_param(name.clone(), f32::from_bits(bits)),
            _ => config.with_param(name.clone(), bits),
        };
    }
    (inputs.map(|(_, words)| bytemuck::cast_slice(words)).collect(), config)
}

fn check(
    signature: &Signature,
    workload: &Workload,
    results: &[Vec<u8>],
    expected: &[Vec<u8>],
) -> Result<()> {
    let written = signature.buffers.iter().enumerate().filter(|(_, declared)| declared.access.is_writable());
    for (result, (buffer, declared)) in written.enumerate() {
        let [ours, theirs] = [results, expected].map(|side| {
            let mut words: Vec<u32> = side[result].chunks(4).map(bytemuck::pod_read_unaligned).collect();
            if workload.unordered == Some(buffer) {
                words.sort_unstable();
            }
            words
        });
        let agree = |(&a, &b): (&u32, &u32)| match declared.element {
            DataType::F32 => (f32::from_bits(a) - f32::from_bits(b)).abs() <= FLOAT_TOLERANCE,
            _ => a == b,
        };
        if ours.len() != theirs.len() || !ours.iter().zip(&theirs).all(agree) {
            return Err(format!("`{}` is not what the reference gives", declared.name).into());
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernels::KERNELS;

    #[test]
    fn a_result_must_be_the_reference_s_but_for_the_rounding_of_floats() {
        let accepts = |kernel: &Kernel, result: f32| {
            let target = Target::Ptx(Default::default());
            let compiled = compile(&kernel.lane.parse().unwrap(), target, &Options::default()).unwrap();
            let [result, expected] = [result, 1.0].map(|value| [value.to_le_bytes().to_vec()]);
            check(&compiled.plan().program.signature, &kernel.workload(WORDS), &result, &expected).is_ok()
        };
        let [add_one, saxpy, ..] = &KERNELS;
        assert!(accepts(add_one, 1.0) && !accepts(add_one, 1f32.next_up()));
        assert!(accepts(saxpy, 1f32.next_up()) && !accepts(saxpy, 1.01) && !accepts(saxpy, f32::NAN));
    }
}
