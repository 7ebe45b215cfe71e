//! Backends in worker processes, which these tests start and then stop or kill.
#![cfg(target_os = "linux")]

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::num::NonZeroUsize;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::json;
use tempfile::TempDir;
use twinlane::DispatchConfig;
use twinlane_conformance::internal::{
    Campaign, Column, FailureKind, Profile, Row, Size, WORKER, WorkerCommand, judge_text,
};

use crate::screening::BY_TWOS;
use crate::support::{copy, fails, kinds};

const BINARY: &str = env!("CARGO_BIN_EXE_conformance");
const AMPLE: Duration = Duration::from_secs(60);

/// Workers that note their process ids, and print as a talkative driver would.
struct Workers(TempDir);

impl Workers {
    fn of(backend: &str, timeout: Duration) -> (Self, Column) {
        let workers = Self(TempDir::new().unwrap());
        let script =
            r#"echo $$ >>"$0/ids"; printf chatter; echo "driver: uneasy" >&2; ulimit -c 0; exec "$@""#;
        let arguments = ["-c", script, workers.0.path().to_str().unwrap(), BINARY, WORKER].map(Into::into);
        let command = WorkerCommand { program: "sh".into(), arguments: arguments.into() };
        (workers, Column::in_workers(backend, &command, timeout))
    }

    fn ids(&self) -> Vec<String> {
        fs::read_to_string(self.0.path().join("ids")).unwrap().lines().map(str::to_owned).collect()
    }

    fn signal_the_latest(&self, signal: &str) {
        let script = format!("kill -{signal} {}", self.ids().last().unwrap());
        assert!(Command::new("sh").args(["-c", &script]).status().unwrap().success());
    }

    fn living(&self) -> usize {
        self.ids().iter().filter(|id| Path::new("/proc").join(id).exists()).count()
    }
}

fn judge(text: &str, column: &Column) -> Vec<Row> {
    judge_text("k.lane", text, &[column], &DispatchConfig::default())
}

fn two_tests() -> String {
    copy("u32", "a = [1]; } test \"next\" { a = range(100000);")
}

#[test]
fn a_dead_worker_fails_one_case_and_is_replaced() {
    let (workers, column) = Workers::of("ptx-sim", AMPLE);
    for signal in ["ABRT", "KILL"] {
        workers.signal_the_latest(signal);
        let rows = judge(&two_tests(), &column);
        assert_eq!(kinds(&rows), [Some(FailureKind::Crashed), None]);
        let detail = rows[0].failure().unwrap().1;
        assert!(detail.contains(&format!("SIG{signal}")) && detail.contains("driver: uneasy"), "{detail}");
    }
    assert_eq!((workers.ids().len(), workers.living()), (3, 1));
    drop(column);
    assert_eq!(workers.living(), 0);
}

#[test]
fn a_hung_worker_is_killed_and_replaced() {
    let (workers, column) = Workers::of("ptx-sim", Duration::from_secs(3));
    workers.signal_the_latest("STOP");
    // The first input is more than a pipe holds, so that even sending it hangs.
    let rows = judge(&copy("u32", "a = range(100000); } test \"next\" { a = [1];"), &column);
    assert_eq!(kinds(&rows), [Some(FailureKind::Hung), None]);
    assert_eq!((workers.ids().len(), workers.living()), (2, 1));
}

#[test]
fn machine_code_that_faults_fails_its_seed_and_the_fuzzer_goes_on() {
    let (workers, column) = Workers::of("cpu", AMPLE);
    workers.signal_the_latest("ILL");
    let columns = [column];
    let mut campaign = Campaign::new(&columns, Profile { size: Size::Small, ..Profile::default() });
    (campaign.settings.jobs, campaign.reduction) = (Some(NonZeroUsize::MIN), None);
    let summary = campaign.run(5..=6, |_| {});
    let [finding] = &summary.findings[..] else { panic!("{:?}", summary.findings) };
    let (kind, detail) = finding.row.failure().unwrap();
    assert!(finding.seed == 5 && kind == FailureKind::Crashed && detail.contains("SIGILL"), "{finding:?}");
    assert_eq!(summary.passed["cpu"], 2);
}

#[test]
fn a_worker_in_an_endless_loop_ends_when_its_harness_goes() {
    let mut worker = Command::new("sh")
        .args(["-c", "ulimit -c 0; exec \"$@\"", "sh", BINARY, WORKER, "reference"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let request = json!({
        "program": BY_TWOS, "params": [["n", "u32", [1, 0, 0, 0]]],
        "level": 2, "floats": "exact", "fast_math": false, "unchecked": false, "disabled_passes": 0,
    });
    let mut output = BufReader::new(worker.stdout.take().unwrap()).lines();
    assert!(output.next().unwrap().unwrap().contains("reference"));
    writeln!(worker.stdin.take().unwrap(), "\0twinlane {}", json!([request, []])).unwrap();
    assert!(output.next().is_none());
    // A signal: it did not get to the end of its work.
    assert_eq!(worker.wait().unwrap().code(), None);
}

#[test]
fn a_worker_gets_the_whole_dispatch_and_gives_back_its_errors() {
    let (workers, column) = Workers::of("ptx-sim", AMPLE);
    let text = "kernel k(out: output f64[4], `a b`: f64, n: i32) workgroup(1) {
            assert(n < 0, \"not negative\");
            out[lid.x + 2 * wid.x] = `a b` + f64(n);
        }
        test \"results\" grid(1) { `a b` = 0.5; n = -2; expect out = [-1.5, -1.5, 0.0, 0.0]; }
        test \"assertion\" { `a b` = 0.5; n = 2; expect error \"not negative\"; }
        test \"argument\" { n = 2; expect error \"`a b`\"; }";
    let config = DispatchConfig::default().with_workgroup_size([2, 1, 1]);
    assert_eq!(kinds(&judge_text("k.lane", text, &[&column], &config)), [None; 3]);
    assert_eq!(workers.ids().len(), 1);

    let large =
        "kernel k(out: output u32[1]) workgroup(1) { shared s: u32[80000]; s[lid.x] = 1; out[0] = s[0]; }";
    let report = crate::support::on(column, &format!("{large} test \"it\" {{}}"));
    assert!(report.skips()[0].contains("bytes of shared memory"), "{}", report.to_text());
}

#[test]
fn a_worker_that_cannot_start_fails_the_run_and_one_with_no_device_is_skipped() {
    let command = |program: &str, arguments: &[&str]| WorkerCommand {
        program: program.into(),
        arguments: arguments.iter().map(Into::into).collect(),
    };
    let dying = command("sh", &["-c", "echo no luck >&2; exit 3"]);
    fails(Column::in_workers("wgpu", &dying, AMPLE), &two_tests(), &["exit status: 3", "no luck"]);
    fails(Column::in_workers("wgpu", &command("/nonexistent", &[]), AMPLE), &two_tests(), &["cannot start"]);
    let unknown = Column::in_workers("opencl", &command(BINARY, &[WORKER]), AMPLE);
    assert!(unknown.missing().unwrap().contains("the backends are"));
}
