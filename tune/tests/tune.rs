//! Timing and tuning. No test rests on how long anything takes.

use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use twinlane_ir::Program;
use twinlane_runtime::{
    Backend, Buffer, Capabilities, CpuBackend, DispatchConfig, Error as RunError, Prepared, ReferenceBackend,
    Sequence,
};
use twinlane_tune::{Error, Settings, Tuned, Tuner, measure};

/// The reference under another name, with a count of the programs that it is given.
struct Named {
    device: &'static str,
    reference: ReferenceBackend,
    dispatches: Mutex<u32>,
}

fn named(device: &'static str) -> Named {
    Named { device, reference: ReferenceBackend::default(), dispatches: Mutex::new(0) }
}

impl Backend for Named {
    fn name(&self) -> &str {
        "named"
    }

    fn capabilities(&self) -> Capabilities {
        let mut capabilities = self.reference.capabilities();
        capabilities.device = self.device.into();
        capabilities
    }

    fn dispatch(
        &self,
        it: &Program,
        inputs: &[Vec<u8>],
        config: &DispatchConfig,
    ) -> Result<Vec<Vec<u8>>, RunError> {
        *self.dispatches.lock().unwrap() += 1;
        self.reference.dispatch(it, inputs, config)
    }

    fn allocate(&self, bytes: usize) -> Result<Buffer, RunError> {
        self.reference.allocate(bytes)
    }

    fn run(&self, sequence: &Sequence<'_>) -> Result<twinlane_runtime::Outcome, RunError> {
        self.reference.run(sequence)
    }

    fn prepare(&self, sequence: &Sequence<'_>) -> Result<Prepared, RunError> {
        self.reference.prepare(sequence)
    }
}

fn tuner() -> Tuner<'static> {
    Tuner::new().with_time(Duration::ZERO).with_folder(None)
}

fn tune(tuner: Tuner<'_>, backend: &dyn Backend, text: &str, input: &[f32]) -> Result<Tuned, Error> {
    let build = |settings: &Settings| settings.reader().parse("k.lane", text)?.only_kernel().cloned();
    tuner.tune(backend, build, &[bytemuck::cast_slice(input)], &DispatchConfig::default())
}

const DOUBLE: &str = "const SIZE = 1; const SPARE = 0;
    kernel double(x: read_write f32[]) workgroup(SIZE) { assert(SPARE < 9, \"too many\"); x[gid.x] *= 2; }";

#[test]
fn every_run_starts_from_the_inputs_and_the_bytes_are_those_of_the_buffers() {
    let program: Program = r#"kernel k(a: read u8[], x: read_write u32[], y: output u32[3]) workgroup(1) {
        assert(x[gid.x] == 0 && y[gid.x] == 0, "a run saw the one before");
        x[gid.x] = 1;
        y[gid.x] += 1;
        print("ran");
    }"#
    .parse()
    .unwrap();
    for backend in [&ReferenceBackend::default() as &dyn Backend, &CpuBackend::acquire().unwrap()] {
        let timing =
            measure(backend, &program, &[&[0; 5], &[0; 8]], &DispatchConfig::default(), Duration::ZERO);
        let timing = timing.unwrap();
        assert_eq!((timing.runs(), timing.bytes()), (3, 5 + 2 * 8 + 12));
        assert!([0, 10, 50, 90, 100, 255].map(|percent| timing.percentile(percent)).is_sorted());
        assert_eq!(backend.take_printed().unwrap().lines.len(), 0);
    }
}

#[test]
fn each_combination_is_tried_and_those_that_cannot_run_come_last() {
    let mut seen = Vec::new();
    let tuner = Tuner::new().with_time(Duration::ZERO).with_folder(None);
    let tuner = tuner.trying("SIZE", [4096, 2, 4]).trying("SPARE", [9, 0]).with_progress(|trial, total| {
        seen.push(format!("{} {} of {total}", trial.settings, trial.outcome.is_ok()));
    });
    let tuned = tune(tuner, &named("a"), DOUBLE, &[1.0; 7]).unwrap();
    let expected = [
        "SIZE=4096 SPARE=9 false of 6",
        "SIZE=4096 SPARE=0 false of 6",
        "SIZE=2 SPARE=9 false of 6",
        "SIZE=2 SPARE=0 true of 6",
        "SIZE=4 SPARE=9 false of 6",
        "SIZE=4 SPARE=0 true of 6",
    ];
    assert_eq!(seen, expected);
    let times = Vec::from_iter(tuned.trials.iter().map_while(|it| Some(it.outcome.as_ref().ok()?.median())));
    assert!(times.len() == 2 && times.is_sorted(), "{times:?}");
    assert_eq!(tuned.settings, tuned.trials[0].settings);
    assert_eq!(tuned.settings.get("SIZE").unwrap(), tuned.program.workgroup_size[0].to_string());
}

#[test]
fn results_must_agree_but_for_rounding() {
    let outcome = |ty: &str, values: [&str; 2], tuner: Tuner<'_>| {
        let text = format!(
            "const V: {ty} = 0; kernel k(x: read f32[], y: output {ty}[3]) workgroup(1) {{ y[0] = 100; y[2] = V; }}"
        );
        tune(tuner.trying("V", values), &named("a"), &text, &[]).map(drop).map_err(|it| it.to_string())
    };
    for values in [["1000", "1000.05"], ["0", "0.001"], ["nan", "-nan"], ["0.0", "-0.0"]] {
        assert_eq!(outcome("f32", values, tuner()), Ok(()), "{values:?}");
    }
    for values in [["1000", "1000.5"], ["0", "0.01"], ["1", "nan"], ["inf", "1"], ["inf", "-inf"]] {
        assert!(outcome("f32", values, tuner()).unwrap_err().contains("y[2] is"), "{values:?}");
    }
    assert_eq!(outcome("f32", ["1000", "1000.5"], tuner().with_tolerance(1e-3)), Ok(()));
    assert!(outcome("f32", ["1000", "1000.05"], tuner().with_tolerance(0.0)).is_err());
    assert_eq!(
        outcome("u32", ["1000000", "1000001"], tuner().with_tolerance(1.0)).unwrap_err(),
        "V=1000001 does not agree with V=1000000: y[2] is 1000001, not 1000000"
    );
}

#[test]
fn what_cannot_be_tuned_says_why() {
    let refusal = |tuner, text| tune(tuner, &named("a"), text, &[1.0]).unwrap_err().to_string();
    let typed = "type T = f32; const N = 1; kernel k(x: read T[], y: output u32[N]) workgroup(1) {}";
    for (tuner, text, words) in [
        (tuner().trying("SIZE", [0u8; 0]), DOUBLE, "no values"),
        (tuner().trying("SIZE", [1]).trying("SIZE", [2]), DOUBLE, "tried twice"),
        (tuner().trying("SIZE", 1..).trying("SPARE", 0..), DOUBLE, "more than 10000 combinations"),
        (tuner().trying("SIZ", [1, 2]), DOUBLE, "did you mean `SIZE`"),
        (tuner().trying("T", ["f32", "u32"]), typed, "`x` of `u32` in place of `x` of `f32`"),
        (tuner().trying("N", [1, 2]), typed, "y has 2 numbers, not 1"),
    ] {
        let message = refusal(tuner, text);
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn a_winner_is_kept_for_its_device_and_its_problem() {
    let folder = tempfile::tempdir().unwrap();
    let keeping = |folder: &Path| tuner().trying("SIZE", [1, 12]).with_folder(Some(folder.into()));
    let runs = |tuner, device, text: &str, input: &[f32]| {
        let backend = named(device);
        let tuned = tune(tuner, &backend, text, input).unwrap();
        (backend.dispatches.into_inner().unwrap(), tuned)
    };
    let here = || keeping(folder.path());
    let (count, first) = runs(here(), "../a", DOUBLE, &[1.0]);
    let (again, second) = runs(here(), "../a", DOUBLE, &[5.0]);
    assert_eq!((count, again, &second.settings, &second.program), (2, 0, &first.settings, &first.program));
    let file = first.kept.unwrap().unwrap();
    assert_eq!(file.parent().unwrap(), folder.path().join("named-a"));

    assert_eq!(runs(here(), "b", DOUBLE, &[1.0]).0, 2);
    assert_eq!(runs(here(), "../a", DOUBLE, &[1.0, 2.0]).0, 2);
    assert_eq!(runs(here(), "../a", &DOUBLE.replace("*= 2", "*= 3"), &[1.0]).0, 2);
    assert_eq!(runs(here().again(true), "../a", DOUBLE, &[1.0]).0, 2);
    std::fs::write(&file, "SIZE=1").unwrap();
    assert_eq!(runs(here(), "../a", DOUBLE, &[1.0]).0, 2, "a file that was cut short");
    assert!(runs(keeping(&file), "a", DOUBLE, &[1.0]).1.kept.unwrap().is_err());
}
