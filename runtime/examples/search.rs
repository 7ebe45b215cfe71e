//! Searches a graph breadth first, by dispatching the kernel `queue_delta` once for each wave.
//! `twinlane::graph` does the same with no help from the host.
//!
//! ```text
//! cargo run -p twinlane-runtime --example search -- graph/tests/data/sqlite-vdbe.edges --source 0
//! ```

use std::error::Error;
use std::fs::File;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use twinlane::graph::{Graph, GraphFile, Settings};
use twinlane::prelude::*;

const KERNEL: &str = twinlane_kernels::queue_delta::LANE;

/// Finds the nodes that a source reaches in a directed graph
#[derive(Parser)]
struct Arguments {
    /// One edge a line, as `source target [kind]`. `#` starts a comment, and `# Nodes: N` gives the count
    file: PathBuf,
    /// The node to start from
    #[arg(long)]
    source: u32,
    /// Follow an edge if its kind, by default 1, has one of these bits [default: every edge]
    #[arg(long)]
    mask: Option<u32>,
    /// reference, cpu, wgpu, cuda, ptx-sim or auto
    #[arg(long, default_value = "auto")]
    backend: String,
}

/// The nodes at each distance from `source`, in no set order. The first wave is the source alone.
pub(crate) fn search(
    backend: &dyn Backend,
    config: &DispatchConfig,
    graph: &Graph,
    source: u32,
    mask: u32,
) -> Result<Vec<Vec<u32>>, Box<dyn Error>> {
    let nodes = graph.node_count() as usize;
    if source as usize >= nodes {
        return Err(format!("there is no node {source}: the graph has {nodes}, numbered from 0").into());
    }
    let config = config.clone().with_param("allow", mask);
    let pipeline = backend.compile_native(&KERNEL.parse()?, &config)?;

    let mut seen = vec![0u32; nodes.div_ceil(32)];
    seen[source as usize / 32] = 1 << (source % 32);
    let (mut waves, mut queue, room) = (Vec::new(), vec![source], vec![0; nodes]);
    while !queue.is_empty() {
        let (offsets, targets, kinds) = (graph.offsets(), graph.targets(), graph.kinds());
        let inputs: [&[u32]; 8] =
            [&queue, &[queue.len() as u32], offsets, targets, kinds, &seen, &room, &[0]];
        let results = pipeline.dispatch(&inputs.map(bytes), &config)?;
        let [now_seen, next, next_len] = [0, 1, 2].map(|result| words(&results[result]));
        seen = now_seen;
        waves.push(std::mem::replace(&mut queue, next[..next_len[0] as usize].to_vec()));
    }
    Ok(waves)
}

pub(crate) fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

pub(crate) fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

pub(crate) fn acquire_backend(name: &str) -> Result<Box<dyn Backend>, twinlane::Error> {
    Ok(match name {
        "auto" => best_backend(),
        "reference" => Box::new(ReferenceBackend::acquire()?),
        "cpu" => Box::new(CpuBackend::acquire()?),
        "wgpu" => Box::new(WgpuBackend::acquire()?),
        "cuda" => Box::new(CudaBackend::acquire()?),
        "ptx-sim" => Box::new(twinlane_sim_backend::SimBackend::acquire()?),
        _ => {
            return Err(twinlane::Error::unavailable(
                name,
                "the backends are reference, wgpu, cuda and ptx-sim",
            ));
        }
    })
}

fn run(Arguments { file, source, mask, backend }: Arguments) -> Result<(), Box<dyn Error>> {
    let bytes = File::open(&file).map_err(|error| format!("{}: {error}", file.display()))?;
    let graph = GraphFile::read(bytes).map_err(|error| format!("{}: {error}", file.display()))?.into_graph();
    let graph = graph.counted(&mask.into_iter().fold(Settings::default(), Settings::with_mask))?;
    let backend = acquire_backend(&backend)?;
    let waves = search(&*backend, &DispatchConfig::default(), &graph, source, u32::MAX)?;
    let reached = waves.concat();
    let sum: u64 = reached.iter().copied().map(u64::from).sum();
    println!("{}: reached {}, sum of ids {sum}, depth {}", backend.name(), reached.len(), waves.len() - 1);
    Ok(())
}

fn main() -> ExitCode {
    let outcome = run(Arguments::parse()).inspect_err(|error| eprintln!("error: {error}"));
    outcome.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
