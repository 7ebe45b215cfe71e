//! `bench` and `tune`.

use serde_json::Value;

use crate::support::{Folder, Run, SAXPY};

const SIZED: &str = "const SIZE = 1; const FACTOR = 2;
kernel scale(x: read_write u32[]) workgroup(SIZE) { x[gid.x] *= FACTOR; }";

fn tune(folder: &Folder, arguments: &str) -> Run {
    let mut command = folder.command(&format!("tune k.lane --backend reference --seconds 0 {arguments}"));
    Run::of(command.env("XDG_CACHE_HOME", folder.path("cache")).env("HOME", folder.path("home")))
}

#[test]
fn bench_takes_the_options_of_run_and_gives_time_spread_and_bandwidth() {
    let folder = Folder::with(SAXPY);
    let bench = "bench k.lane --backend ptx-sim --seconds 0 --in x=1,2 --in y=10,20 --in a=2";
    let text = folder.twinlane(&format!("{bench} --out y=y.txt --sanitize -O 1")).ok();
    let labels = Vec::from_iter(text.lines().map(|line| line.split(':').next().unwrap()));
    assert_eq!(labels, ["time", "spread", "bandwidth"]);
    assert_eq!(folder.read("y.txt"), b"12.0\n24.0\n");

    let figures: Value = serde_json::from_str(&folder.twinlane(&format!("{bench} --json")).ok()).unwrap();
    let number = |name: &str| figures[name].as_f64().unwrap();
    assert_eq!((number("runs"), number("bytes")), (3.0, 24.0));
    assert!(["least_seconds", "p10_seconds", "seconds", "p90_seconds"].map(number).is_sorted());
    assert!((number("bytes_per_second") * number("seconds") - 24.0).abs() < 1e-6);

    folder.twinlane(&format!("{bench} --out y=-")).refused(2, "both write to standard output");
    folder.twinlane("bench k.lane --seconds=-1").refused(2, "a number of seconds");
}

#[test]
fn tune_prints_flags_that_run_takes_and_another_process_finds_the_winner() {
    let folder = Folder::with(SIZED);
    let arguments = "--try SIZE=0,min(2,3),4096 --set FACTOR=3 --in x=1,2,3";
    let first = tune(&folder, arguments);
    assert_eq!(first.out, "--set 'SIZE=min(2,3)'\n", "{first:?}");
    assert!(
        first.err.contains("skipped: SIZE=0: ") && first.err.contains("skipped: SIZE=4096: "),
        "{first:?}"
    );
    let second = tune(&folder, arguments);
    assert!(second.out == first.out && second.err.contains("was kept in"), "{second:?}");
    for flag in ["--again", "--no-cache", "--cache other"] {
        assert!(tune(&folder, &format!("{arguments} {flag}")).err.contains("GB/s"), "{flag}");
    }

    let flags = tune(&folder, "--try SIZE=1,2 --try FACTOR=5 --in x=1,2,3").ok();
    assert_eq!(folder.run(&format!("{flags} --in x=1,2,3")).ok(), "x = [5, 10, 15]\n");
}

#[test]
fn the_cpu_is_timed_and_tuned_as_a_device_is() {
    let folder = Folder::with(SIZED);
    let run = folder.twinlane("bench k.lane --backend cpu --seconds 0 --in x=1,2,3 --out x=x.txt --json");
    assert_eq!(run.err, "");
    let figures: Value = serde_json::from_str(&run.ok()).unwrap();
    assert_eq!((&figures["backend"], &figures["runs"]), (&"cpu".into(), &3.into()));
    assert_eq!(folder.read("x.txt"), b"2\n4\n6\n");

    let tune = |choice: &str| {
        folder
            .twinlane(&format!("tune k.lane --backend cpu --seconds 0 --no-cache --in x=0,7 --try {choice}"))
    };
    assert_eq!(tune("SIZE=4096,64").ok(), "--set SIZE=64\n");
    tune("FACTOR=2,3").refused(1, "FACTOR=3 does not agree with FACTOR=2: x[1] is 21");
}

#[test]
fn tune_lists_each_trial_as_json() {
    let folder = Folder::with(SIZED);
    let all: Value = serde_json::from_str(&tune(&folder, "--try SIZE=4096,8 --in x=1 --json").ok()).unwrap();
    assert_eq!((&all["best"]["SIZE"], &all["trials"][0]["bytes"]), (&"8".into(), &8.into()));
    assert_eq!(all["trials"][1]["settings"]["SIZE"], "4096");
    assert!(all["trials"][1]["skipped"].as_str().unwrap().contains("4096"));
}

#[test]
fn tune_names_no_winner_if_results_differ_or_the_request_is_wrong() {
    let folder = Folder::with(SIZED);
    tune(&folder, "--try FACTOR=2,3 --in x=0,7")
        .refused(1, "FACTOR=3 does not agree with FACTOR=2: x[1] is 21");
    tune(&folder, "--try SIZ=1,2 --in x=1").refused(1, "did you mean `SIZE`");
    tune(&folder, "--try SIZE=1,,2 --in x=1").refused(2, "TILE=8,16,32");
    tune(&folder, "--try SIZE=1,2 --set SIZE=4 --in x=1").refused(2, "both --set and --try");
    tune(&folder, "--in x=1").refused(2, "--try");
    assert_eq!(folder.file_count(), 1);
}

#[test]
fn bench_says_when_a_product_is_not_on_the_matrix_units() {
    let folder = Folder::with(
        "kernel square(a: read f16[], c: output f32[256]) workgroup(32) threads(32) {
            let t = load_tile<16, 16>(a, 0, 0, 16, 16);
            store_tile(c, 0, 0, 16, 16, mma(t, t, tile<f32, 16, 16>(0)));
        }",
    );
    let notes =
        |flag| folder.twinlane(&format!("bench k.lane --backend ptx-sim --seconds 0 --in a=1 {flag}")).err;
    assert!(
        notes("").contains("not on matrix units") && notes("").contains("floats(native)"),
        "{}",
        notes("")
    );
    assert!(!notes("--floats native").contains("matrix units"), "{}", notes("--floats native"));
}
