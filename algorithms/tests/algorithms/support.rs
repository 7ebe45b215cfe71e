//! Backends, lengths and data for the tests.

use std::fmt::Debug;

use bytemuck::Pod;
use twinlane_runtime::{
    Backend, BackendExt, Buffer, CpuBackend, CudaBackend, Error, ReferenceBackend, Sequence, Step,
    WgpuBackend,
};
use twinlane_sim_backend::SimBackend;
use twinlane_tools::{SplitMix64, is_chosen, skip_unless_required};

/// The tile of the scan, the reduction and compaction.
pub const TILE: usize = 1408;
pub const LENGTHS: [usize; 7] = [0, 1, 129, TILE - 1, TILE, TILE + 1, 3 * TILE + 5];
/// It takes three levels of tiles, and is past what an `f32` counts exactly.
pub const LONG: usize = (1 << 24) + 1;

fn acquire(name: &str) -> Result<Box<dyn Backend>, Error> {
    Ok(match name {
        "reference" => Box::new(ReferenceBackend::default().with_race_detection(true).with_schedule(1)),
        "cpu" => Box::new(CpuBackend::acquire()?),
        "wgpu" => Box::new(WgpuBackend::acquire()?),
        "ptx-sim" => Box::new(SimBackend::acquire()?),
        "cuda" => Box::new(CudaBackend::acquire()?),
        _ => panic!("no backend is named {name}"),
    })
}

/// Runs a case on each of these backends. The last line printed says which one failed.
pub fn on_backends(names: &[&str], mut case: impl FnMut(&dyn Backend)) {
    for name in names.iter().filter(|name| is_chosen(name)) {
        match acquire(name) {
            Ok(backend) => {
                println!("on {name}");
                case(&*backend);
            }
            Err(error) => skip_unless_required(name, &error.to_string()),
        }
    }
}

pub fn on_every_backend(case: impl FnMut(&dyn Backend)) {
    on_backends(&["reference", "cpu", "wgpu", "ptx-sim", "cuda"], case);
}

/// The interpreters would take far too long over [`LONG`] elements.
pub fn on_drivers(case: impl FnMut(&dyn Backend)) {
    on_backends(&["cpu", "wgpu", "cuda"], case);
}

/// Seed 0 runs workgroups one after another, so one that waited for another would use up the budget.
pub fn at_every_subgroup_size(mut case: impl FnMut(&dyn Backend)) {
    for size in [4, 8, 16, 64].into_iter().filter(|_| is_chosen("reference")) {
        println!("with subgroups of {size}");
        let backend = ReferenceBackend::default().with_subgroup_size(size).unwrap();
        case(&backend.with_schedule(0).with_step_budget(10_000_000));
    }
}

pub fn random<T>(length: usize, of_bits: impl Fn(u64) -> T) -> Vec<T> {
    let mut random = SplitMix64::new(length as u64);
    (0..length).map(|_| of_bits(random.draw())).collect()
}

/// A buffer that holds what no result should depend on.
pub fn soiled<T>(backend: &dyn Backend, length: usize) -> Buffer {
    backend.upload(&vec![0xa5u8; length * size_of::<T>()]).unwrap()
}

pub fn run<T: Pod>(
    backend: &dyn Backend,
    steps: Result<Vec<Step>, twinlane_algorithms::Error>,
    result: &Buffer,
) -> Vec<T> {
    let outcome = backend.run(&Sequence::new().steps(steps.unwrap()).read(result));
    outcome.unwrap_or_else(|error| panic!("{error}")).get(0).unwrap()
}

/// Compares bits, and shows only the first difference.
#[track_caller]
pub fn assert_same<T: Pod + Debug>(got: &[T], expected: &[T]) {
    assert_eq!(got.len(), expected.len());
    let differs = |&i: &usize| bytemuck::bytes_of(&got[i]) != bytemuck::bytes_of(&expected[i]);
    if let Some(i) = (0..got.len()).find(differs) {
        panic!("element {i} of {} is {:?}, and not {:?}", got.len(), got[i], expected[i]);
    }
}
