//! The runtime through its public API. What all backends must agree on is in the suite `backends`.

mod builder;
#[cfg(feature = "cuda")]
mod cuda;
mod functions;
mod groups;
#[cfg(feature = "wgpu")]
mod imitations;
mod inputs;
mod limits;
#[cfg(feature = "wgpu")]
mod matrices;
mod outsider;
mod pipelines;
#[cfg(feature = "wgpu")]
mod probes;
mod races;
mod reference;
mod shapes;
mod tiles;
mod watching;
#[cfg(feature = "wgpu")]
mod wgpu;

use twinlane_ir::Program;
use twinlane_runtime::{BackendExt, DispatchConfig, Error, ReferenceBackend};

const ADD_ONE: &str = "kernel add_one(input: read u32[], out: output u32[len(input)]) workgroup(128) {
    out[gid.x] = input[gid.x] + 1;
}";

struct Random(u64);

impl Random {
    fn below(&mut self, count: u32) -> u32 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (((self.0 >> 32) * u64::from(count)) >> 32) as u32
    }

    fn words(&mut self, count: usize, limit: u32) -> Vec<u32> {
        (0..count).map(|_| self.below(limit)).collect()
    }
}

fn parse(text: &str) -> Program {
    text.parse().unwrap()
}

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn plain() -> DispatchConfig {
    DispatchConfig::default()
}

/// The result `out` of a kernel with no inputs.
fn out(backend: &ReferenceBackend, text: &str) -> Result<Vec<u32>, Error> {
    let program = Program::parse("k.lane", text).unwrap_or_else(|error| panic!("{error}"));
    backend.dispatch_typed(&program, &[], &plain())?.get("out")
}

/// The reference as it is, and under the race detector with several schedules.
fn in_every_order() -> impl Iterator<Item = ReferenceBackend> {
    [reference()]
        .into_iter()
        .chain((0..4).map(|seed| reference().with_race_detection(true).with_schedule(seed)))
}

/// It makes a function too large to be written out.
const BULK: &str = "var bulk: u32[256];";

fn reference() -> ReferenceBackend {
    ReferenceBackend::acquire().unwrap()
}
