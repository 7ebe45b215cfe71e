//! The reducer, on backends with known faults.

use std::process::Command;

use twinlane::ir::Floats;
use twinlane::ir::internal::{Head, Kind, Op, Type};
use twinlane::{CompileError, DispatchConfig, OptLevel, Pass, ReferenceBackend};
use twinlane_conformance::internal::FailureKind::{Budget, Crashed, Mismatch, Race, Refused};
use twinlane_conformance::internal::{Column, Part, Profile, Settings, generate, judge_text};
use twinlane_conformance::internal::{Limits, ReduceError, reduce, reduce_with};

use crate::reduce_mocks::*;

const LONG: &str = r#"
kernel histogram(keys: read u32[], weights: read i32[40], unused: read f32[], counts: output u32[16],
                 sums: output i32[len(keys)], scale: i32, rounds: u32) workgroup(8) {
    shared tile: u32[8];
    let key = keys[gid.x];
    tile[lid.x] = key ^ 0x55;
    barrier();
    var total: i32 = weights[gid.x] * scale;
    var history: u32[4];
    region "mixing" {
        for round in 0..rounds step 2 {
            history[round % 4] += tile[(lid.x + round) % 8];
            if round == 4 && key % 3 == 0 {
                continue;
            } else if key > 1000 {
                var left = popcount(key);
                while left > 0 {
                    left -= 1;
                    total += i32(history[left % 4] >> (left + 1)) % 7;
                }
            } else {
                total = max(total, -3);
            }
        }
    }
    if gid.x >= len(keys) {
        return;
    }
    atomic_add(counts[key % 16], 1);
    sums[gid.x] = total - weights[39 - gid.x];
}

test "forty keys" {
    keys = random(40, seed 1);
    weights = random(40, seed 2);
    unused = [1.5, 2.5];
    scale = -3;
    rounds = 9;
}"#;

fn reference() -> ReferenceBackend {
    ReferenceBackend::default()
}

#[test]
fn a_long_program_shrinks_to_its_wrong_shift() {
    let column = rotating("mock", simulator());
    let case = reduced(LONG, &[&column], Mismatch);
    assert_eq!(statements(&case.text), 1, "{}", case.text);
    for words in ["(out: output i32[1]) workgroup(1) {", "1 >> 1", "expect out = [0];", "--backends mock\n"] {
        assert!(case.text.contains(words), "no `{words}` in:\n{}", case.text);
    }
    assert!(case.text.starts_with("// Failure: mismatch on mock: "), "{}", case.text);
    assert!(case.trials < 300, "{} trials", case.trials);
    assert_eq!(try_reduce(LONG, &[&column]).unwrap().text, case.text);
}

#[test]
fn a_crash_and_a_refusal_each_stay_what_they_are() {
    // Each of these backends also fails in the other way, on a smaller program.
    let column = |panics_at_loops: bool| {
        faulty("mock", simulator(), move |outline, _| {
            let has = |is_it: fn(&Part) -> bool| outline.entries.iter().any(|entry| is_it(&entry.part));
            let has_loop = has(|part| matches!(part, Part::Statement(Kind::While)));
            assert!(has_loop != panics_at_loops, "out of registers");
            Err(twinlane::Error::unsupported("mock", "this kernel"))
        })
    };
    for (column, kind) in [(column(true), Crashed), (column(false), Refused)] {
        let case = reduced(LONG, &[&column], kind);
        assert!(statements(&case.text) == 1 && case.text.contains("while false {"), "{}", case.text);
    }
}

#[test]
fn a_race_and_an_endless_loop_shrink_on_the_reference() {
    let column = Column::of(reference());
    let settings = Settings { step_budget: 20_000, ..Settings::default() };
    for (fault, mended, kind) in [("", "barrier();", Race), ("left |= 1;", "left -= 1;", Budget)] {
        let text = LONG.replace(mended, fault);
        let case = reduce_with("case.lane", &text, &[&column], &settings, Limits::default()).unwrap();
        assert!(statements(&case.text) <= 3, "{}", case.text);
        assert_eq!((failures(&case.text, &column), &*case.blame), (vec![kind], "the kernel itself"));
    }
}

#[test]
fn the_first_pass_with_which_it_fails_is_named() {
    for &pass in Pass::ALL {
        let is_on = move |config: &DispatchConfig| config.options().runs(pass);
        let column = mistaking("mock", simulator(), [Op::Shr, Op::Rotr], is_on);
        let case = reduced(LONG, &[&column], Mismatch);
        assert_eq!(case.blame, format!("it first fails with the pass `{}`", pass.name()));
        assert!(case.text.contains(&case.blame));
    }
}

#[test]
fn with_no_pass_to_blame_the_other_target_decides() {
    let ptx = rotating("ptx-sim", simulator());
    let blame = |other: Column| reduced(LONG, &[&ptx, &other], Mismatch).blame;
    assert!(
        blame(sound("wgpu", reference()))
            .ends_with("passes on wgpu, so suspect lowering for PTX, its printer or ptx-sim")
    );
    assert!(blame(rotating("wgpu", reference())).ends_with("on wgpu too, so suspect lowering"));
    let lacking =
        faulty("wgpu", reference(), |_, _| Err(CompileError::unsupported("f64", "the mock").into()));
    assert!(blame(lacking).contains("no other target gives a verdict"));
    let wgsl = reduced(LONG, &[&rotating("wgpu", reference())], Mismatch);
    assert!(
        wgsl.blame.ends_with("passes on ptx-sim, so suspect lowering for WGSL, its printer or wgpu"),
        "{}",
        wgsl.blame
    );
}

/// As native floats allow, products round toward zero, and a NaN has another payload.
fn legal_floats(op: Op, ty: Type, operands: [u64; 3]) -> u64 {
    let (result, [x, y, _]) = (op.evaluate(ty, operands), operands.map(|bits| ty.to_f64(bits)));
    match op {
        Op::Mul if ty == Type::F32 && ty.to_f64(result).abs() > (x * y).abs() => result - 1,
        Op::Bitcast(_) if ty.is_float() && x.is_nan() => result | 0x1234,
        _ => result,
    }
}

#[test]
fn a_fault_is_not_traded_for_a_legal_difference() {
    let legal = || reference().with_evaluator(legal_floats).with_schedule(3);
    // In each, the faulty operation hides a legal difference in its first operand.
    let rows = [
        ("f32", "out[gid.x] = max(a[gid.x] * 0.1, 100.0);", [Op::Max, Op::Min], "max("),
        ("u32", "out[gid.x] = bitcast<u32>(max(a[4], 2.0));", [Op::Max, Op::Add], "max("),
        ("u32", "shared s: u32[1]; out[gid.x] = atomic_add(s[0], 1) >> 8;", [Op::Shr, Op::Rotr], ">>"),
    ];
    for (ty, body, mistake, spelling) in rows {
        let floats = if ty == "f32" { "floats(native)" } else { "" };
        let text = format!(
            "kernel k(a: read f32[], out: output {ty}[4]) workgroup(4) {floats} {{ {body} }}
             test \"it\" {{ a = [3.0, 7.0, 9.0, 13.0, nan]; }}"
        );
        let case = reduced(&text, &[&mistaking("wgpu", legal(), mistake, |_| true)], Mismatch);
        assert!(case.text.contains(spelling), "{}", case.text);
        assert_eq!(failures(&case.text, &sound("wgpu", legal())), [], "{}", case.text);
    }
}

#[test]
fn a_legal_difference_is_no_case() {
    let text = "kernel k(a: read f32[], out: output f32[4]) workgroup(4) { out[gid.x] = a[gid.x] * 0.1; }
                test \"it\" { a = [3.0, 7.0, 9.0, 13.0]; }";
    let column = sound("wgpu", reference().with_evaluator(legal_floats));
    let in_header = text.replace("workgroup(4)", "workgroup(4) floats(native)");
    assert!(matches!(try_reduce(&in_header, &[&column]), Err(ReduceError::NotFixed(_))));
    let native = DispatchConfig::default().with_floats(Floats::Native);
    assert!(matches!(
        reduce("k", text, &[&column], &native, Limits::default()),
        Err(ReduceError::NotFixed(_))
    ));
    // Exact floats must round to nearest, whatever the test's tolerance.
    let case =
        reduced(&text.replace("13.0];", "13.0]; expect out = reference within 9 ulp;"), &[&column], Mismatch);
    assert!(case.text.contains(" * "), "{}", case.text);
}

#[test]
fn a_fault_of_native_floats_keeps_its_mode() {
    let native = DispatchConfig::default().with_floats(Floats::Native);
    let column = mistaking("mock", simulator(), [Op::Shr, Op::Rotr], |config| {
        config.options().floats == Floats::Native
    });
    let case = reduce("k", LONG, &[&column], &native, Limits::default()).unwrap();
    assert!(case.text.contains("--backends mock --floats native\n"), "{}", case.text);

    let text = LONG.replace("workgroup(8)", "workgroup(8) floats(native)");
    assert!(reduced(&text, &[&rotating("mock", simulator())], Mismatch).text.contains("floats(native)"));
}

#[test]
fn tolerances_and_the_test_s_head_are_kept() {
    let text = "kernel k(a: read f32[], out: output f32[8], id: output u32[8]) workgroup(1) {
                    out[gid.x] = sin(a[gid.x]);
                    id[gid.x] = lid.x;
                }
                test \"it\" grid(2) workgroup(4) { a = range(8); expect out = reference within 0.01 abs; }";
    let case = reduced(text, &[&mistaking("wgpu", simulator(), [Op::Sin, Op::Cos], |_| true)], Mismatch);
    assert!(case.text.contains("expect out = [0.0] within 0.01 abs;"), "{}", case.text);

    let only_overridden = |config: &DispatchConfig| config.workgroup_size().is_some_and(|size| size[0] > 2);
    let case =
        reduced(text, &[&mistaking("wgpu", simulator(), [Op::Sin, Op::Cos], only_overridden)], Mismatch);
    assert!(case.text.contains("test \"it\" workgroup(3) {"), "{}", case.text);
}

#[test]
fn an_input_that_matters_is_written_out() {
    let text = "kernel k(a: read u32[], out: output u32[len(a)]) workgroup(64) { out[gid.x] = u32(a[gid.x] == 700); }
                test \"it\" { a = range(1000); }";
    // Wrong only when it compares a load, so the input must stay.
    let column = faulty("mock", simulator(), |outline, _| {
        for at in 1..outline.entries.len() {
            if matches!(outline.entries[at].part, Part::Term(Head::Load(_)))
                && applies(&outline.entries[at - 1].part, Op::Eq)
            {
                outline.entries[at - 1].part = Part::Term(Head::Apply(Op::Gt));
            }
        }
        Ok(())
    });
    let case = reduced(text, &[&column], Mismatch);
    assert!(case.text.contains("a[0] == 0") && case.text.contains("    a = [0];\n"), "{}", case.text);
}

#[test]
fn a_missed_assertion_shrinks_too() {
    let deaf = faulty("mock", simulator(), |outline, _| {
        while let Some(at) =
            outline.entries.iter().position(|at| matches!(at.part, Part::Statement(Kind::Assert(_))))
        {
            outline.replace(at, &[]);
        }
        Ok(())
    });
    let text = LONG.replace("barrier();", "barrier(); assert(key % 2 == 0, \"odd key\");");
    let text = text.replace("rounds = 9;", "rounds = 9; expect error \"odd key\";");
    let case = reduced(&text, &[&deaf], failures(&text, &deaf)[0]);
    assert!(statements(&case.text) == 1 && case.text.contains("assert(false, "), "{}", case.text);
}

#[test]
fn what_cannot_be_reduced_says_why() {
    let column = rotating("mock", simulator());
    let shift = |lines: &str| {
        let kernel = "kernel k(out: output u32[1], n: u32) workgroup(1) { out[0] = n >> 1; }";
        try_reduce(&format!("{kernel} test \"it\" {{ {lines} }}"), &[&column])
    };
    assert!(shift("n = 7; expect out = [3];").unwrap().text.contains("expect out = [0];"));
    assert!(matches!(shift("n = 7; expect out = [4];"), Err(ReduceError::NoOracle(_))));
    assert!(matches!(shift("n = 8;"), Err(ReduceError::NothingFails)));
    assert!(matches!(shift("m = 7;"), Err(ReduceError::Malformed(_))));
    assert!(matches!(shift("n = ;"), Err(ReduceError::Malformed(_))));
    let loose = DispatchConfig::default().with_fast_math(true);
    assert!(matches!(
        reduce("k", LONG, &[&column], &loose, Limits::default()),
        Err(ReduceError::LooseOptions)
    ));
}

#[test]
fn a_limit_leaves_a_case_that_still_fails() {
    let (column, config) =
        (rotating("mock", simulator()), DispatchConfig::default().with_opt_level(OptLevel::O0));
    for trials in [0, 12] {
        let case = reduce("k", LONG, &[&column], &config, Limits { trials, ..Limits::default() }).unwrap();
        assert_eq!((case.is_complete, case.trials), (false, trials.max(1)));
        assert!(case.text.contains("--backends mock -O 0\n"));
        assert!(judge_text("k", &case.text, &[&column], &config)[0].failure().is_some());
    }
}

#[test]
fn a_deep_program_shrinks_on_a_small_stack() {
    let sum = format!("{}(n >> 1){}", "(n + ".repeat(10_000), ")".repeat(10_000));
    let body = format!("{}out[0] = {sum};{}", "region \"r\" {".repeat(3), "}".repeat(3));
    let text =
        format!("kernel k(out: output u32[1], n: u32) workgroup(1) {{ {body} }} test \"it\" {{ n = 1; }}");
    let work = move || reduced(&text, &[&rotating("reference", reference())], Mismatch);
    let case = std::thread::Builder::new().stack_size(512 << 10).spawn(work).unwrap().join().unwrap();
    assert!(case.text.contains("    out[0] = 1 >> 1;\n") && case.trials < 200, "{case:?}");
}

#[test]
fn the_command_writes_a_case_or_says_why_not() {
    let folder = tempfile::tempdir().unwrap();
    let run = |arguments: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_conformance"));
        let output =
            command.current_dir(&folder).args(arguments).args(["--backends", "reference"]).output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        (output.status.code().unwrap(), out, err)
    };
    std::fs::write(folder.path().join("good.lane"), LONG).unwrap();
    std::fs::write(folder.path().join("racy.lane"), LONG.replace("barrier();", "")).unwrap();

    let (status, printed, _) = run(&["reduce", "racy.lane"]);
    assert!(status == 0 && printed.starts_with("// Failure: race on reference"), "{printed}");
    assert_eq!(run(&["reduce", "racy.lane", "--filter", "forty", "-o", "small.lane"]).0, 0);
    assert_eq!(std::fs::read_to_string(folder.path().join("small.lane")).unwrap(), printed);
    assert_eq!(run(&["small.lane"]).0, 1);

    for (arguments, words) in [
        (&["reduce", "good.lane"][..], "no test fails"),
        (&["reduce", "racy.lane", "--filter", "fifty"], "no test"),
        (&["reduce", "absent.lane"], "cannot read absent.lane"),
        (&["reduce", "racy.lane", "-o", "absent/small.lane"], "cannot write absent/small.lane"),
    ] {
        let (status, _, message) = run(arguments);
        assert!(status == 1 && message.contains(words), "{arguments:?}: {message}");
    }
}

#[test]
fn generated_programs_shrink_to_a_few_statements() {
    let column = rotating("mock", simulator());
    let programs = (0..200).map(|seed| generate(seed, &Profile::default()));
    let failing: Vec<String> =
        programs.filter(|text| failures(text, &column) == [Mismatch]).take(4).collect();
    assert_eq!(failing.len(), 4);
    for text in failing {
        let case = reduced(&text, &[&column], Mismatch);
        assert!(statements(&case.text) <= 6, "{text}\n{}", case.text);
    }
}

#[cfg(unix)]
#[test]
fn text_that_a_validator_refuses_shrinks_too() {
    let folder = tempfile::tempdir().unwrap();
    let script = "#!/bin/sh\n[ $1 = --version ] && echo 'mock, V1' && exit\n\
                  grep -q popc input.ptx && echo 'no popc here' && exit 1\n: > output.cubin\n";
    // A shell writes it, since a file that this process has open for writing can't be run by its children.
    let mut writer = Command::new("sh");
    writer.current_dir(&folder).args(["-c", "printf %s \"$0\" > ptxas && chmod +x ptxas", script]);
    assert!(writer.status().unwrap().success());
    std::fs::write(folder.path().join("long.lane"), LONG).unwrap();
    let run = |ptxas: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_conformance"));
        command.current_dir(&folder).env("TWINLANE_PTXAS", ptxas);
        command.args(["reduce", "long.lane", "--backends", "ptxas", "--require", "ptxas"]).output().unwrap()
    };
    let text = String::from_utf8(run("ptxas").stdout).unwrap();
    assert!(
        text.starts_with("// Failure: invalid on ptxas") && text.contains("PTX, its printer or ptxas"),
        "{text}"
    );
    assert!(statements(&text) <= 2 && text.contains("popcount("), "{text}");
    assert!(String::from_utf8(run("absent").stderr).unwrap().contains("ptxas: required, but missing"));
}

#[test]
fn the_command_keeps_the_kernel_and_writes_a_case_that_fails_as_it_says() {
    let folder = tempfile::tempdir().unwrap();
    let conformance = |line: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_conformance"));
        command.args(line.split(' ')).current_dir(folder.path()).output().unwrap()
    };
    let text = r#"kernel k(out: output u32[1], n: u32) workgroup(1) { for i in 0..n { out[0] += i; } }
        test "no invocation" workgroup(0) { n = 1; }
        test "long" { n = 5000; }"#;
    let file = folder.path().join("long.lane");
    std::fs::write(&file, text).unwrap();
    let reduce = "reduce long.lane --backends reference --step-budget 1000";

    assert_eq!(conformance(&format!("{reduce} -o long.lane")).status.code(), Some(1));
    assert_eq!(std::fs::read_to_string(&file).unwrap(), text);
    assert!(matches!(conformance(&format!("{reduce} --filter invocation")).status.code(), Some(0 | 1)));

    assert!(conformance(&format!("{reduce} --filter long -o FILE")).status.success());
    let case = std::fs::read_to_string(folder.path().join("FILE")).unwrap();
    let again = conformance(case.lines().find_map(|line| line.strip_prefix("// Run: conformance ")).unwrap());
    assert!(String::from_utf8_lossy(&again.stdout).contains("step budget of 1000"), "{case}");
}
