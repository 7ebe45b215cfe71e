//! The compiler as a whole: what it emits, what it proves, and its limits.

mod addresses;
mod calls;
mod coarsening;
mod composing;
mod cpu;
mod default_grid;
mod divisors;
mod emitted;
mod float_modes;
mod graph_kernels;
mod groups;
mod hosts;
mod limits;
mod matrix_units;
mod optimiser;
mod options;
mod passes_off;
mod ptx_modules;
mod registers;
mod shared_checks;
mod sharing;
mod subgroups;
mod tile_code;
mod wgsl;
mod zeroing;

use std::sync::LazyLock;

use twinlane::{Arch, Compiled, Dialect, OptLevel, Options, Target};
use twinlane_conformance::internal::Column;

const LEVELS: [OptLevel; 2] = [OptLevel::O0, OptLevel::O2];

static INTERPRETERS: LazyLock<Vec<Column>> = LazyLock::new(|| Column::available(&["reference", "ptx-sim"]));
static EVERYTHING: LazyLock<Vec<Column>> = LazyLock::new(|| {
    Column::available(&["reference", "cpu", "ptx-sim", "wgpu", "cuda", "naga", "tint", "ptxas"])
});

fn options(change: impl FnOnce(&mut Options)) -> Options {
    let mut options = Options::default();
    change(&mut options);
    options
}

fn compile(text: &str, target: Target, options: &Options) -> Compiled {
    twinlane::compile(&text.parse().unwrap(), target, options).unwrap()
}

fn ptx(text: &str) -> String {
    compile(text, Target::Ptx(Arch::default()), &Options::default()).text().to_owned()
}

fn wgsl(text: &str) -> String {
    compile(text, Target::Wgsl(Dialect::Standard), &Options::default()).text().to_owned()
}
