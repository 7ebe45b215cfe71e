//! Each contender is a process of its own, with its own threads, allocator and settings.
//!
//! A message is a length and that many bytes. A contender takes the kernel's name and text, the invocations and the
//! workgroup's size on two axes, the scalars, the buffers' roles, and each buffer. It gives the time from the text to
//! the end of a first run, and each buffer that it wrote. After that, it takes a span of time, runs again and again
//! for so long, and gives the least time. Times are in milliseconds. `serve.rs` and `c/serve.h` are the other side.

use std::io::{Read, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::{env, fs};

use bytemuck::{Pod, cast_slice};
use tempfile::TempDir;

use super::job::Job;
use crate::error::Result;
use crate::threads;

/// The flags of the plain C. No product is fused unless it says `fmaf`, and `sqrtf` may be vectorised.
pub const C_FLAGS: &str = "-O3 -march=native -fopenmp -ffp-contract=off -fno-math-errno";
const NARROW_C_FLAGS: &str = "-mprefer-vector-width=128 -mno-avx512f";
const THREAD_COUNTS: [&str; 4] =
    ["RAYON_NUM_THREADS", "LP_NUM_THREADS", "POCL_CPU_MAX_CU_COUNT", "OMP_NUM_THREADS"];
const C_FILES: [(&str, &str); 3] = [
    ("serve.h", include_str!("c/serve.h")),
    ("plain.c", include_str!("c/plain.c")),
    ("opencl.c", include_str!("c/opencl.c")),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Engine {
    Ours,
    Lavapipe,
    Pocl,
    C,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Contender {
    pub engine: Engine,
    /// Whether it is held to vectors of 128 bits.
    pub is_narrow: bool,
    /// With `None`, it has all cores.
    pub threads: Option<u16>,
    /// Whether it must do without a cache of compiled code.
    pub is_cold: bool,
}

impl Contender {
    pub const fn of(engine: Engine) -> Self {
        Self { engine, is_narrow: false, threads: None, is_cold: false }
    }

    pub fn title(self) -> String {
        let name = match self.engine {
            Engine::Ours => "ours",
            Engine::Lavapipe => "lavapipe",
            Engine::Pocl => "PoCL",
            Engine::C => "C",
        };
        format!("{name}{}", if self.is_narrow { "-128" } else { "" })
    }

    /// Hands it the job. Also gives the milliseconds to its first result, and what it wrote.
    pub fn start(self, workshop: &Workshop, job: &Job) -> Result<(Process, f64, Vec<Vec<u32>>)> {
        let mut process =
            Process(self.command(workshop)?.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?);
        let workload = &job.workload;
        let text = match self.engine {
            Engine::Pocl => opencl(job.cuda),
            Engine::Ours | Engine::Lavapipe | Engine::C => job.lane.into(),
        };
        let ([x, y, _], [width, height, _]) = (workload.grid(job.block), job.block);
        process.send(job.name.as_bytes())?;
        process.send(text.as_bytes())?;
        process.send(&[x * width, y * height, width, height].map(|count| count as usize))?;
        process.send(&[&workload.params[..], &workload.lengths].concat())?;
        process.send(&Vec::from_iter(job.roles.iter().map(|&role| role as u32)))?;
        workload.buffers.iter().try_for_each(|words| process.send(words))?;
        let first = process.receive()?[0];
        let results = job.roles.iter().map(|_| process.receive()).collect::<Result<_>>()?;
        threads::wait_until_asleep(process.0.id())?;
        Ok((process, first, results))
    }

    fn command(self, workshop: &Workshop) -> Result<Command> {
        let mut command = Command::new(match self.engine {
            Engine::Ours | Engine::Lavapipe => env::current_exe()?,
            Engine::Pocl => {
                let pocl = pocl().ok_or("TWINLANE_POCL is not set")?;
                let [include, lib] = ["include", "lib"].map(|it| pocl.join(it).display().to_string());
                let flags =
                    ["-O2", "-I", &include, "-L", &lib, "-Xlinker", "-rpath", "-Xlinker", &lib, "-lOpenCL"];
                workshop.build("opencl", "opencl.c", &flags)?
            }
            Engine::C => {
                let flags = format!("{C_FLAGS} -lm {}", if self.is_narrow { NARROW_C_FLAGS } else { "" });
                workshop.build(&self.title(), "plain.c", &Vec::from_iter(flags.split_whitespace()))?
            }
        });
        match self.engine {
            Engine::Ours => command.args(["--serve", "cpu"]),
            Engine::Lavapipe => command.args(["--serve", "wgpu"]),
            // Its cache does not tell the widths apart.
            Engine::Pocl => command.env("POCL_CACHE_DIR", workshop.0.path().join(self.title())),
            Engine::C => &mut command,
        };
        if self.is_narrow {
            command.envs([("LP_NATIVE_VECTOR_WIDTH", "128"), ("POCL_VECTORIZER_PREFER_VECTOR_WIDTH", "128")]);
        }
        if let Some(threads) = self.threads {
            command.envs(THREAD_COUNTS.map(|name| (name, threads.to_string())));
        }
        // OpenMP's threads spin while they wait for each other, so two on one core take milliseconds.
        if self.threads != Some(1) {
            command.env("OMP_PROC_BIND", "true");
        }
        if self.is_cold {
            command.envs([("MESA_SHADER_CACHE_DISABLE", "true"), ("POCL_KERNEL_CACHE", "0")]);
        }
        Ok(command)
    }
}

/// Where conda has put PoCL.
pub fn pocl() -> Option<PathBuf> {
    env::var_os("TWINLANE_POCL").map(PathBuf::from)
}

/// A baseline in CUDA C as OpenCL C. Macros do the rest.
fn opencl(cuda: &str) -> String {
    let changes = [
        ("extern \"C\"", ""),
        ("* __restrict__", " __global* restrict"),
        // OpenCL has these built in, and PoCL runs them faster.
        ("blockIdx.x * 256 + threadIdx.x", "get_global_id(0)"),
        ("blockIdx.x * 32 + threadIdx.x", "get_global_id(0)"),
        ("blockIdx.y * 8 + threadIdx.y", "get_global_id(1)"),
        ("#pragma unroll\n    for (int apart = 16; apart; apart /= 2) ", ""),
        ("+= __shfl_xor_sync", "= SUM_OF_WARP"),
    ];
    let text = changes.iter().fold(cuda.to_owned(), |text, (from, to)| text.replace(from, to));
    format!("{}{text}", include_str!("c/cuda.cl"))
}

/// A temporary folder, in which each C program is built when it is first needed.
pub struct Workshop(TempDir);

impl Workshop {
    pub fn new() -> Result<Self> {
        let folder = TempDir::new()?;
        C_FILES.iter().try_for_each(|(name, text)| fs::write(folder.path().join(name), text))?;
        Ok(Self(folder))
    }

    fn build(&self, name: &str, source: &str, flags: &[&str]) -> Result<PathBuf> {
        let (mut gcc, program) = (Command::new("gcc"), self.0.path().join(name));
        gcc.current_dir(self.0.path()).args([source, "-o", name]).args(flags);
        if !program.exists() && !gcc.status()?.success() {
            return Err(format!("gcc could not build {source}").into());
        }
        Ok(program)
    }
}

/// A contender that has its job, and waits for its turn.
pub struct Process(Child);

impl Process {
    /// The least time of the runs in a span. On return, none of its threads still spins.
    pub fn take_turn(&mut self, span: f64) -> Result<f64> {
        self.send(&[span])?;
        let least = self.receive()?[0];
        threads::wait_until_asleep(self.0.id())?;
        Ok(least)
    }

    fn send<T: Pod>(&mut self, message: &[T]) -> Result<()> {
        send(self.0.stdin.as_mut().ok_or("it has no input")?, message)
    }

    fn receive<T: Pod>(&mut self) -> Result<Vec<T>> {
        let message = receive(self.0.stdout.as_mut().ok_or("it has no output")?)?;
        Ok(message.ok_or("its process ended early")?)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // It fails only if the process has ended already.
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

pub fn send<T: Pod>(to: &mut impl Write, message: &[T]) -> Result<()> {
    to.write_all(&size_of_val(message).to_ne_bytes())?;
    to.write_all(cast_slice(message))?;
    Ok(to.flush()?)
}

/// `None` once the other side has ended.
pub fn receive<T: Pod>(from: &mut impl Read) -> Result<Option<Vec<T>>> {
    let mut size = [0; size_of::<usize>()];
    if from.read_exact(&mut size).is_err() {
        return Ok(None);
    }
    let mut message = vec![T::zeroed(); usize::from_ne_bytes(size) / size_of::<T>()];
    from.read_exact(bytemuck::cast_slice_mut(&mut message))?;
    Ok(Some(message))
}
