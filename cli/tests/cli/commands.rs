//! Each command: what it prints where, and how it exits.

use std::process::Stdio;

use twinlane::ir::Program;
use twinlane::{Dialect, Error, OptLevel, Options, Target};
use twinlane_cli_support::backends::acquire_backend;
use twinlane_tools::skip_unless_required;

use crate::support::{Folder, Run, SAXPY};

const INPUTS: &str = "--in x=1,2 --in y=10,20 --in a=2";
const RESULT: &str = "y = [12.0, 24.0]\n";

#[test]
fn check_takes_a_valid_file() {
    let run =
        Folder::with(&format!("{SAXPY} test \"t\" {{ x = []; y = []; a = 1; }}")).twinlane("check k.lane");
    assert_eq!((run.code, &*run.out, &*run.err), (0, "", "k.lane: ok, with 1 test\n"));
}

#[test]
fn check_refuses_bad_kernels_and_bad_tests() {
    let header = "kernel k(out: output u32[1]) workgroup(1) {\n";
    let rows = [
        ("let = 1; }", "k.lane:2:5"),
        ("out[0] = 1.5; }", "k.lane:2:10"),
        ("broadcast(out, 1); }", "root 0"),
        ("out[0] = x; } test \"t\" { expect error \"x\"; }", "k.lane:2:10"),
        ("} test \"t\" { expect out = [1, 2]; }", "k.lane:2:14"),
        ("} test \"t\" { a = 1; }\ntest \"u\" { b = 1; }", "k.lane:3:12"),
    ];
    for (rest, words) in rows {
        Folder::with(&format!("{header}{rest}")).twinlane("check k.lane").refused(1, words);
    }
}

#[test]
fn an_unreadable_kernel_is_refused_with_the_cause() {
    let folder = Folder::with("");
    folder.write("latin.lane", b"kernel caf\xe9");
    folder.write("wide.lane", SAXPY.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>());
    for command in ["check", "run", "emit --target ir"] {
        folder.twinlane(&format!("{command} absent.lane")).refused(1, "cannot read absent.lane");
        folder
            .twinlane(&format!("{command} latin.lane"))
            .refused(1, "latin.lane:1:11: this character is not UTF-8");
        folder.twinlane(&format!("{command} wide.lane")).refused(1, "UTF-16");
        folder.twinlane(&format!("{command} k.lane")).refused(1, "k.lane:1:1");
    }
}

#[test]
fn emit_prints_what_the_library_makes_under_the_same_options() {
    let text = "kernel k(a: read_write u64[], f: read_write f32[]) workgroup(64) {
        a[gid.x] /= a[gid.y + 1]; f[gid.x] = f[0] / f[1] + 1.0 * 2.0; }";
    let (folder, program) = (Folder::with(text), text.parse::<Program>().unwrap());
    let (ptx, wgsl) = (Target::Ptx(Default::default()), Target::Wgsl(Dialect::Standard));
    type Change = fn(&mut Options);
    let rows: [(&str, Target, Change); 8] = [
        ("ptx", ptx, |_| {}),
        ("ptx --arch sm_90", Target::Ptx("sm_90".parse().unwrap()), |_| {}),
        ("ptx -O 0", ptx, |options| options.opt_level = OptLevel::O0),
        ("ptx --unchecked", ptx, |options| options.unchecked = true),
        ("ptx --fast-math", ptx, |options| options.fast_math = true),
        ("wgsl", wgsl, |_| {}),
        ("wgsl --any-grid", wgsl, |options| options.any_grid = true),
        ("wgsl --dialect naga", Target::Wgsl(Dialect::Naga), |_| {}),
    ];
    let mut seen = std::collections::HashSet::new();
    for (arguments, target, change) in rows {
        let mut options = Options::default();
        change(&mut options);
        let printed = folder.twinlane(&format!("emit k.lane --target {arguments}")).ok();
        assert_eq!(printed, twinlane::compile(&program, target, &options).unwrap().text(), "{arguments}");
        assert!(seen.insert(printed), "{arguments} changes nothing");
    }
    Folder::echoing("f64").twinlane("emit k.lane --target wgsl").refused(1, "`f64`");
}

#[test]
fn emit_prints_the_compilers_own_forms() {
    let folder = Folder::with(SAXPY);
    let printed = folder.twinlane("emit k.lane --target ir").ok();
    assert_eq!(printed.parse::<Program>().unwrap(), SAXPY.parse().unwrap());
    assert_eq!(folder.twinlane("emit k.lane --target ir -o out.lane").ok(), "");
    assert_eq!(folder.read("out.lane"), printed.as_bytes());
    assert!(folder.twinlane("emit k.lane --target lowered").ok().to_lowercase().contains("fma"));
    folder.twinlane("emit k.lane --target ir -o ./k.lane").refused(1, "the kernel's own file");
}

#[test]
fn run_gives_the_same_on_every_backend() {
    for name in ["reference", "cpu", "wgpu", "ptx-sim", "cuda"] {
        if let Err(Error::Unavailable { reason, .. }) = acquire_backend(name) {
            skip_unless_required(name, &format!("{name}: {reason}"));
            continue;
        }
        let run = Folder::with(SAXPY).twinlane(&format!("run k.lane --backend {name} {INPUTS}"));
        assert_eq!(run.ok(), RESULT);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn with_no_gpu_auto_still_runs() {
    let folder = Folder::with(SAXPY);
    let without_gpu = |arguments: &str| {
        Run::of(
            folder
                .command(arguments)
                .envs([("VK_DRIVER_FILES", "/nonexistent"), ("CUDA_VISIBLE_DEVICES", "")]),
        )
    };
    let run = without_gpu(&format!("run k.lane {INPUTS}"));
    assert!(run.err.contains("backend: cpu"), "{run:?}");
    assert_eq!(run.ok(), RESULT);
    without_gpu(&format!("run k.lane --backend wgpu {INPUTS}")).refused(1, "wgpu backend is not available");

    let devices = without_gpu("devices").ok();
    for start in
        ["cuda: not available: ", "wgpu: not available: ", "ptx-sim: a PTX simulator", "cpu: ", "auto: cpu"]
    {
        assert!(devices.lines().any(|line| line.starts_with(start)), "{devices}");
    }
}

#[test]
fn run_takes_a_grid_and_prints_stats_apart() {
    let folder = Folder::with("kernel k(out: output u32[1]) workgroup(1) { atomic_add(out[0], 1); }");
    let run = folder.run("--grid 2,3 --stats");
    assert!(run.err.contains("launches: 1\n"), "{run:?}");
    assert_eq!(run.ok(), "out = [6]\n");
    assert_eq!(folder.run("--grid 0 --unchecked").ok(), "out = [0]\n");
}

#[test]
fn any_name_can_be_set_and_stays_text() {
    let folder = Folder::with("kernel k(a: read_write u32[], `a=\"`: read_write bool[]) workgroup(1) {}");
    assert_eq!(folder.run("--in a=\"=1,0 --in a=").ok(), "a = []\n`a=\\\"` = [true, false]\n");
    assert_eq!(folder.run("--in a=\"=1,0 --in a= --json").ok(), "{\"a\": [], \"a=\\\"\": [1, 0]}\n");
}

#[test]
fn bad_data_exits_with_1() {
    let rows = [
        ("--in x=1 --in y=1", "`a` is not set"),
        ("--in x=1 --in a=1", "`y` is not set"),
        ("--in z=1", "no input or parameter is named `z`"),
        ("--in X=1", "did you mean `x`?"),
        ("--in x=- --in y=1 --in a=1", "put `@`"),
        ("--in x=1 --in x=2", "set twice"),
        ("--in x=1 --in y=1 --in a=1,2", "takes one value, not 2"),
        ("--in x=k.lane --in y=1 --in a=1", "put `@`"),
        ("--in x=@absent --in y=1 --in a=1", "cannot read absent"),
    ];
    for (arguments, words) in rows {
        Folder::with(SAXPY).run(arguments).refused(1, words);
    }
    Folder::with("kernel k(a: read_write u32[2]) workgroup(1) {}")
        .run("--in a=1")
        .refused(1, "must be 2 elements");
    Folder::with("kernel k(count: output u32[1], total: output u32[1]) workgroup(1) {}")
        .run("--out totla=a.txt")
        .refused(1, "did you mean `total`?");
}

#[test]
fn wrong_usage_exits_with_2() {
    let rows = [
        ("", "Usage"),
        ("check", "<FILE>"),
        ("emit k.lane", "--target"),
        ("emit k.lane --target ptx --arch sm_1", "sm_75"),
        ("emit k.lane --target wgsl --arch sm_90", "--arch is for"),
        ("emit k.lane --target ptx --dialect naga", "--dialect is for"),
        ("emit k.lane --target cpu --arch sm_90", "--arch is for"),
        ("emit k.lane --target cpu --manifest", "no other host can launch"),
        ("emit k.lane --target cpu --any-grid", "needs no --any-grid"),
        ("emit k.lane --target ptx --arch sm90", "a similar value exists: 'sm_90'"),
        ("run k.lane --backend ptxsim", "a similar value exists: 'ptx-sim'"),
        ("run k.lane -O 3", "0, 1 and 2"),
        ("run k.lane --backend opencl", "ptx-sim"),
        ("run k.lane --grid 1,2,3,4", "one to three"),
        ("run k.lane --in x", "`=`"),
    ];
    for (arguments, words) in rows {
        Folder::with(SAXPY).twinlane(arguments).refused(2, words);
    }
}

#[test]
fn a_closed_pipe_is_no_fault() {
    let folder = Folder::with("kernel k(out: output u32[100000]) workgroup(256) {}");
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = folder.command("run k.lane --backend reference --stats");
    command.stdout(Stdio::from(writer.try_clone().unwrap())).stderr(Stdio::from(writer));
    assert_eq!(command.status().unwrap().code(), Some(0));
}
