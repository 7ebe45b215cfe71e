//! Every operation, at every type that it takes, on every combination of edge values.
//!
//! Operands come from buffers, from one literal, and from literals alone; optimised and at `-O 0`.
//! Expected bits come from Rust's arithmetic, and for the math library from the reference. Native floats are
//! judged by their target's bounds.

mod accuracy;
mod floats;
mod groups;
mod integers;
mod kernel;
mod native;
mod near_subnormals;
mod rounding;
mod row;
mod types;
mod vectors;

use std::process::Command;

use kernel::{Kernel, Layout};
use row::{Arithmetic, Row};
use twinlane::prelude::*;
use twinlane::{CompileError, CpuBackend, Dialect, OptLevel, Options, Target};
use twinlane_conformance::{SimBackend, acquire_backend};
use twinlane_tools::{Ptxas, Tint, available, skip_unless_required};
use types::Ty;

const LEVELS: [OptLevel; 2] = [OptLevel::O0, OptLevel::O2];

/// With `TWINLANE_SHARD=I/N`, every Nth row from the Ith on, counted from 0. A driver compiles thousands of
/// kernels here, one at a time, so the GPU bundle shares the rows among processes.
fn shard(rows: &[Row]) -> impl Iterator<Item = &Row> {
    let shard = std::env::var("TWINLANE_SHARD").unwrap_or("0/1".into());
    let numbers = shard.split_once('/').and_then(|(first, step)| first.parse().ok().zip(step.parse().ok()));
    let (first, step): (usize, usize) =
        numbers.filter(|(first, step)| first < step).expect("TWINLANE_SHARD is I/N, with I under N");
    rows.iter().skip(first).step_by(step)
}

fn table() -> Vec<Row> {
    integers::rows().into_iter().chain(floats::rows()).chain(vectors::rows()).collect()
}

/// Runs `check` on each row at each level. It prints each fault as it is found, and fails at the end.
fn check_rows(rows: &[Row], check: impl Fn(&Row, OptLevel) -> Vec<String>) {
    let (count, mut faults) = (shard(rows).count(), 0);
    for (done, row) in (1..).zip(shard(rows)) {
        // The scalar rows show what a vector is split into at `-O 0`.
        for &level in &LEVELS[usize::from(row.lanes > 1)..] {
            for fault in check(row, level).into_iter().take(3) {
                println!("{row} at {level:?}: {fault}");
                faults += 1;
            }
        }
        if done % 25 == 0 || done == count {
            println!("{done} of {count} rows, with {faults} faults");
        }
    }
    assert!(count > 0 && faults == 0, "{faults} faults in {count} rows");
}

fn numbers() -> impl Iterator<Item = Ty> {
    Ty::INTEGERS.into_iter().chain(Ty::FLOATS)
}

fn whole_table_on(backend: &dyn Backend) {
    groups::check_on(backend, numbers());
    check_rows(&table(), |row, level| {
        Kernel::all_forms(row)
            .iter()
            .flat_map(|kernel| kernel.faults(backend, level, Arithmetic::Exact))
            .collect()
    });
}

/// The scalar rows that have floats, on operands from buffers, and optimised.
fn floats_on(backend: &dyn Backend, mut rows: Vec<Row>, arithmetic: Arithmetic) {
    rows.retain(|row| row.has_floats() && row.lanes == 1);
    check_rows(&rows, |row, level| match level {
        OptLevel::O0 => Vec::new(),
        _ => Kernel::from_buffers(row).faults(backend, level, arithmetic),
    });
}

/// A backend, and the rows and types that its device has.
type Equipped = (Box<dyn Backend>, Vec<Row>, Vec<Ty>);

fn wgpu(name: &str) -> Option<Equipped> {
    let backend =
        acquire_backend(name).map_err(|error| skip_unless_required("wgpu", &error.message())).ok()?;
    let capabilities = backend.capabilities();
    let (mut rows, mut types) = (table(), Vec::from_iter(numbers()));
    for (ty, is_present) in [(Ty::F16, capabilities.f16), (Ty::F64, capabilities.f64)] {
        if !is_present && name == "wgpu" {
            skip_unless_required("wgpu", &format!("the adapter has no {ty}"));
        }
        rows.retain(|row| is_present || !row.has(ty));
        types.retain(|&other| is_present || other != ty);
    }
    Some((backend, rows, types))
}

/// A driver compiles too slowly for every literal, so it gets a sample of those forms.
fn sample_on_wgpu(name: &str, takes: impl Fn(Ty) -> bool) {
    let Some((backend, mut rows, types)) = wgpu(name) else { return };
    rows.retain(|row| row.operands.iter().chain([&row.result]).any(|&ty| takes(ty)));
    groups::check_on(&*backend, types.into_iter().filter(|&ty| takes(ty)));
    check_rows(&rows, |row, level| match level {
        // The library's text is the same at each level.
        OptLevel::O0 if row.is_library => Vec::new(),
        _ => Kernel::sample(row).faults(&*backend, level, Arithmetic::Exact),
    });
}

#[test]
fn on_the_reference() {
    whole_table_on(&ReferenceBackend::acquire().unwrap());
}

#[test]
fn on_the_simulator() {
    whole_table_on(&SimBackend::acquire().unwrap());
}

/// The CPU would run many of these small kernels one invocation at a time. It reads the setting that prevents
/// that once, so `test`, which is the caller, gets a process of its own.
fn in_lanes(test: &str, check: impl FnOnce(&CpuBackend)) {
    const SETTING: &str = "TWINLANE_CPU_LANES";
    if std::env::var_os(SETTING).is_some() {
        return check(&CpuBackend::acquire().unwrap());
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    let output = command.args(["--exact", test]).env(SETTING, "16").output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && report.contains(" 1 passed"), "{}\n{report}", output.status);
}

/// Machine code takes too long to make for every literal, so it gets a sample of those forms.
#[test]
fn on_the_cpu() {
    in_lanes("on_the_cpu", |backend| {
        groups::check_on(backend, numbers());
        check_rows(&table(), |row, level| {
            let kernels = match level {
                // The library's code is the same at each level.
                OptLevel::O0 if row.is_library => Vec::new(),
                OptLevel::O0 => vec![Kernel::from_buffers(row)],
                _ => vec![
                    Kernel::sample(row),
                    Kernel::sample(row).in_layout(Layout::Single),
                    if row.lanes > 1 { Kernel::sample(row) } else { Kernel::from_buffers(row) }
                        .in_layout(Layout::UniformLast),
                ],
            };
            kernels.iter().flat_map(|kernel| kernel.faults(backend, level, Arithmetic::Exact)).collect()
        });
    });
}

#[test]
fn on_cuda() {
    match CudaBackend::acquire() {
        Ok(backend) => whole_table_on(&backend),
        Err(error) => skip_unless_required("cuda", &error.message()),
    }
}

#[test]
fn on_wgpu() {
    sample_on_wgpu("wgpu", |_| true);
}

#[test]
fn on_wgpu_with_pairs_of_words() {
    sample_on_wgpu("wgpu-no-int64", |ty| matches!(ty, Ty::U64 | Ty::I64));
}

#[test]
fn on_wgpu_with_floats_by_integer_arithmetic() {
    let Some((backend, mut rows, _)) = wgpu("wgpu-no-probe") else { return };
    // The library is made of the rest, and the built-in cases run it here.
    rows.retain(|row| !row.is_library);
    floats_on(&*backend, rows, Arithmetic::Exact);
}

#[test]
fn native_floats_on_wgpu() {
    let Some((backend, rows, _)) = wgpu("wgpu") else { return };
    floats_on(&*backend, rows, Arithmetic::NativeWgsl);
}

/// It keeps within the bounds of PTX, which are the tighter.
#[test]
fn native_floats_on_the_cpu() {
    in_lanes("native_floats_on_the_cpu", |backend| floats_on(backend, table(), Arithmetic::NativePtx));
}

#[test]
fn native_floats_on_the_simulator() {
    floats_on(&SimBackend::acquire().unwrap(), table(), Arithmetic::NativePtx);
}

/// The emitted text at `level`; `-O 0` goes without `--fast-math`, and `-O 2` both ways.
fn texts(row: &Row, level: OptLevel, target: Target) -> Result<Vec<String>, CompileError> {
    let program = Kernel::sample(row).program();
    let modes = if level == OptLevel::O2 && row.has_floats() { &[false, true][..] } else { &[false] };
    let emit = |&fast_math: &bool| {
        let mut options = Options::default();
        (options.opt_level, options.fast_math) = (level, fast_math);
        Ok(twinlane::compile(&program, target, &options)?.text().to_owned())
    };
    modes.iter().map(emit).collect()
}

#[test]
fn tint_accepts_the_standard_wgsl() {
    let Some(tint) = available(Tint::find()) else { return };
    check_rows(&table(), |row, level| match texts(row, level, Target::Wgsl(Dialect::Standard)) {
        Err(CompileError::Unsupported { feature, .. }) if feature == "f64" && row.has(Ty::F64) => Vec::new(),
        Err(error) => vec![error.to_string()],
        Ok(texts) => {
            texts.iter().filter_map(|text| tint.validate(text).err()).map(|error| error.to_string()).collect()
        }
    });
}

#[test]
fn ptxas_accepts_the_ptx() {
    let Some(ptxas) = available(Ptxas::find()) else { return };
    check_rows(&table(), |row, level| {
        let texts = texts(row, level, Target::Ptx("sm_75".parse().unwrap())).unwrap();
        texts
            .iter()
            .filter_map(|text| ptxas.assemble(text, "sm_75").err())
            .map(|error| error.to_string())
            .collect()
    });
}
