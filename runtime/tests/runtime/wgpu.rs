//! What is particular to the wgpu backend.

use twinlane_lower::{Compiled, Language, Options};
use twinlane_runtime::internal::{Form, Queue, ShaderSettings, wgpu_device};
use twinlane_runtime::{Backend, Error, Telemetry, WgpuBackend};

use crate::{ADD_ONE, bytes, parse, plain};

pub fn wgpu() -> Option<WgpuBackend> {
    WgpuBackend::acquire()
        .map_err(|error| twinlane_tools::skip_unless_required("wgpu", &error.message()))
        .ok()
}

#[test]
fn telemetry_counts_what_add_one_does() {
    let Some(backend) = wgpu() else { return };
    assert_eq!(backend.telemetry_snapshot(), Telemetry::default());
    assert_eq!(backend.dispatch(&parse(ADD_ONE), &[bytes(&[6; 8])], &plain()).unwrap(), [bytes(&[7; 8])]);

    let mut expected = Telemetry::default();
    // The input, and the one length that both buffers have.
    (expected.host_upload_operations, expected.host_upload_bytes) = (2, 32 + 4);
    expected.param_upload_bytes = 4;
    // The input, the output, the uniform buffer, and the output's staging buffer.
    expected.transient_allocation_bytes_requested = 32 + 32 + 256 + 32;
    (expected.allocations, expected.submissions, expected.waits) = (4, 1, 1);
    (expected.downloads, expected.download_bytes) = (1, 32);
    (expected.launches, expected.compilations, expected.recordings) = (1, 1, 1);
    assert_eq!(backend.telemetry_snapshot(), expected);
    backend.reset_telemetry();
    assert_eq!(backend.telemetry_snapshot(), Telemetry::default());
}

#[test]
fn a_refused_shader_gives_the_compilers_message() {
    let Some(backend) = wgpu() else { return };
    let (device, program) = (wgpu_device(&backend), parse(ADD_ONE));
    let verified = twinlane_ir::internal::verify(&program).unwrap();
    let plan = device.generate(&verified, &Options::default(), Form::Plain).unwrap().plan().clone();
    let language = Language::Wgsl { dialect: "naga", probe: twinlane_codegen_wgsl::probe };
    let compiled = |text: &str| Compiled::new(text.into(), plan.clone(), language, &Options::default());
    let refusal = |text: &str| match device.load(&compiled(text), Form::Plain) {
        Err(error @ Error::DriverCompile { .. }) => error.message(),
        _ => panic!("{text} was not refused"),
    };
    let undefined = refusal("fn f() -> u32 { return nowhere; }");
    assert!(undefined.contains("no definition in scope for identifier: `nowhere`"), "{undefined}");
    let no_entry_point = refusal("fn f() {}");
    assert!(no_entry_point.contains("entry point"), "{no_entry_point}");
    assert_eq!(backend.dispatch(&program, &[bytes(&[1])], &plain()).unwrap(), [bytes(&[2])]);
}

#[test]
fn empty_and_odd_sized_buffers_come_back_whole() {
    let Some(backend) = wgpu() else { return };
    let program = parse(
        "kernel k(a: read_write u8[], none: read_write u64[], b: output u8[len(a)]) workgroup(4) {
            a[gid.x] += 1 + len(none);
            all_gather(a, b);
        }",
    );
    for length in [0, 1, 5] {
        let results = backend.dispatch(&program, &[vec![8; length], vec![]], &plain()).unwrap();
        assert_eq!(results, [vec![9; length], vec![], vec![9; length]]);
    }
}

#[test]
fn a_pipeline_keeps_code_for_a_folded_grid_too() {
    let Some(backend) = wgpu() else { return };
    let program = parse("kernel k(out: output u32[1]) workgroup(1) { atomic_max(out[0], wid.x); }");
    let pipeline = backend.compile_native(&program, &plain()).unwrap();
    for workgroups in [3, 70_000, 5, 65_536] {
        let results = pipeline.dispatch(&[], &plain().with_grid([workgroups, 1, 1])).unwrap();
        assert_eq!(results, [bytes(&[workgroups - 1])]);
    }
    assert_eq!(backend.telemetry_snapshot().compilations, 2);
}

#[test]
fn threads_may_start_drop_and_await_dispatches_in_any_order() {
    let Some(backend) = wgpu() else { return };
    let pipeline = &backend.compile_native(&parse(ADD_ONE), &plain()).unwrap();
    std::thread::scope(|scope| {
        for thread in 0..4 {
            scope.spawn(move || {
                let start =
                    |number| (number, pipeline.dispatch_async(&[bytes(&[number])], &plain()).unwrap());
                let started: Vec<_> = (thread * 100..thread * 100 + 50).map(start).collect();
                for (number, pending) in started.into_iter().rev().step_by(2) {
                    assert_eq!(pending.await_result().unwrap(), [bytes(&[number + 1])]);
                }
            });
        }
    });
}

fn settings(body: &str) -> ShaderSettings {
    let program = parse(&format!("kernel k(a: read_write u32[]) workgroup(64) {{ {body} }}"));
    let verified = twinlane_ir::internal::verify(&program).unwrap();
    let compiled = twinlane_lower::compile(
        &verified,
        &twinlane_codegen_wgsl::Wgsl::from(twinlane_codegen_wgsl::Dialect::Standard),
        &Options::default(),
    );
    ShaderSettings::of(compiled.unwrap().plan(), 0)
}

#[test]
fn only_a_loop_that_might_not_end_keeps_wgpus_bound() {
    let is_bounded = |body| settings(body).checks.force_loop_bounding;
    assert!(is_bounded("var i = a[0]; while i != 1 { i += 2; } a[1] = i;"));
    assert!(is_bounded("for i in 0..a[0] { while a[i] != 1 { a[i] += 2; } }"));
    assert!(!is_bounded("for i in 0..a[0] step a[1] { a[i] += 1; }"));
}

#[test]
fn wgpu_zeroes_shared_memory_only_if_it_may_be_read_unwritten() {
    let zeroes =
        |store| settings(&format!("shared s: u32[64]; {store} barrier(); a[lid.x] = s[63 - lid.x];"));
    assert!(zeroes("if a[0] == 1 { s[lid.x] = 1; }").zeroes_shared);
    assert!(!zeroes("s[lid.x] = a[0];").zeroes_shared);
}

#[test]
fn what_is_too_deep_for_the_driver_is_refused_and_never_wrong() {
    let Some(backend) = wgpu() else { return };
    let link = |at: u32| {
        let call = format!("if x < 9 {{ if x < 8 {{ if x < 7 {{ sum = f{}(x) + 1; }} }} }}", at + 1);
        format!("fn f{at}(x: u32) -> u32 {{ var padding: u8[200]; var sum = 0; {call} return sum; }}")
    };
    let chain = String::from_iter((0..30).map(link))
        + "fn f30(x: u32) -> u32 { var r = 70; if x == 1 { r = 0; } return r; }";
    let exits = String::from_iter((2..102).map(|at| format!("if x == {at} {{ r = {at}; break; }}")));
    let one_round = format!(
        "fn f0(x: u32) -> u32 {{ var r = 0; while true {{ {exits} r = 100 - 70 * x; break; }} return r; }}"
    );
    for functions in [chain, one_round] {
        let program = parse(&format!(
            "{functions} kernel k(out: output u32[2]) workgroup(2) {{ out[gid.x] = f0(gid.x); }}"
        ));
        match backend.dispatch(&program, &[], &plain()) {
            Ok(results) => assert_eq!(results, [bytes(&[100, 30])]),
            Err(error) => {
                assert!(error.to_string().contains("within each other, through all calls"), "{error}")
            }
        }
    }
}
