//! The runtime through its public API. What all backends must agree on is tested in `conformance`.

mod builder;
#[cfg(feature = "cuda")]
mod cuda;
mod inputs;
mod limits;
mod outsider;
mod pipelines;
mod reference;
#[cfg(feature = "wgpu")]
mod wgpu;

use twinlane_ir::Program;
use twinlane_runtime::{DispatchConfig, ReferenceBackend};

const ADD_ONE: &str = "kernel add_one(input: read u32[], out: output u32[len(input)]) workgroup(128) {
    out[gid.x] = input[gid.x] + 1;
}";

fn parse(text: &str) -> Program {
    text.parse().unwrap()
}

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn plain() -> DispatchConfig {
    DispatchConfig::default()
}

fn reference() -> ReferenceBackend {
    ReferenceBackend::acquire().unwrap()
}
