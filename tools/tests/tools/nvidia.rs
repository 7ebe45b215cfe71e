use twinlane_tools::{Nvdisasm, Nvrtc, Ptxas, available};

use crate::assert_refused;

/// A kernel with `body` on line 6.
fn module(directive: &str, body: &str) -> String {
    format!(
        ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry k(.param .u64 out) {directive} {{\n\
         .reg .b64 %p; .reg .b32 %r<64>; ld.param.u64 %p, [out];\n{body}\nret; }}\n"
    )
}

#[test]
fn nvrtc_compiles_for_the_given_architecture() {
    let Some(nvrtc) = available(Nvrtc::find()) else { return };
    let ptx = nvrtc.compile(r#"extern "C" __global__ void fill(int* p) { *p = 7; }"#, "compute_86").unwrap();
    assert!(ptx.contains(".target sm_86") && ptx.contains(".entry fill") && !ptx.contains('\0'), "{ptx}");
    assert!(ptx.contains(&format!("release {},", nvrtc.version())), "{ptx}");
}

#[test]
fn nvrtc_refuses_with_its_log() {
    let Some(nvrtc) = available(Nvrtc::find()) else { return };
    let undefined = nvrtc.compile("\n__global__ void k() { oops = 1; }", "compute_90");
    assert_refused(undefined, r#"(2): error: identifier "oops" is undefined"#);
    assert_refused(nvrtc.compile("", "compute_1"), "--gpu-architecture");
    assert_refused(nvrtc.compile("\0", "compute_90"), "nul byte");
}

#[test]
fn ptxas_accepts_good_text() {
    let Some(ptxas) = available(Ptxas::find()) else { return };
    let ptx = module("", "st.global.u32 [%p], 7;");
    assert_eq!(ptxas.check(&ptx, "sm_90"), Ok(()));
    assert!(ptxas.assemble(&ptx, "sm_90").unwrap().bytes().starts_with(b"\x7fELF"));
    assert_eq!(ptxas.version().split('.').map_while(|part| part.parse::<u32>().ok()).count(), 3);
}

#[test]
fn checking_and_assembling_refuse_the_same_text() {
    let Some(ptxas) = available(Ptxas::find()) else { return };
    for (body, words) in [
        ("mov.u32 %r0 1;", "line 6"),
        ("mov.u32 %r0, %nobody;", "%nobody"),
        ("bra nowhere;", "nowhere"),
        ("ld.global.u64 %r0, [%p];", "Arguments mismatch"),
        ("redux.sync.add.u32 %r0, %r1, -1;", "sm_80"),
    ] {
        assert_refused(ptxas.check(&module("", body), "sm_90"), words);
        assert_refused(ptxas.assemble(&module("", body), "sm_90"), words);
    }
}

#[test]
fn assembling_refuses_warnings_and_excess() {
    let Some(ptxas) = available(Ptxas::find()) else { return };
    // On its own, ptxas only warns that it raises this limit.
    assert_refused(ptxas.assemble(&module(".maxnreg 4", ""), "sm_90"), "register");
    let greedy =
        module("", ".shared .b32 s[100000]; ld.volatile.shared.u32 %r0, [s]; st.global.u32 [%p], %r0;");
    assert_refused(ptxas.assemble(&greedy, "sm_90"), "too much shared data");
}

#[test]
fn spills_are_counted() {
    let Some(ptxas) = available(Ptxas::find()) else { return };
    // Volatile accesses keep their order, so 64 values are live at once.
    let loads = (0..64).map(|i| format!("ld.volatile.global.u32 %r{i}, [%p+{}];", 4 * i));
    let stores = (0..64).map(|i| format!("st.volatile.global.u32 [%p], %r{i};"));
    let body: String = loads.chain(stores).collect();
    let roomy = ptxas.assemble(&module("", &body), "sm_90").unwrap();
    assert!(roomy.registers() >= 64);
    assert_eq!(roomy.spill_bytes(), 0);
    let tight = ptxas.assemble(&module(".maxnreg 32", &body), "sm_90").unwrap();
    assert!(tight.registers() <= 32);
    assert!(tight.spill_bytes() >= 32 * 4 * 2, "32 values or more are stored and loaded again");
}

#[test]
fn padding_is_not_listed() {
    let Some(ptxas) = available(Ptxas::find()) else { return };
    let Some(nvdisasm) = available(Nvdisasm::find()) else { return };
    for arch in ["sm_75", "sm_90", "sm_120"] {
        let cubin = ptxas.assemble(&module("", "st.global.u32 [%p], 7;"), arch).unwrap();
        let listing = nvdisasm.list(&cubin).unwrap();
        let listed = listing.instructions();
        assert!(listed.iter().any(|text| text.starts_with("STG")), "{listed:?}");
        assert_eq!(listed.last().unwrap(), "EXIT", "{listed:?}");
    }
}

/// The figures were counted apart from this crate, from the listings of the 13.0 tools.
#[test]
fn the_baselines_have_their_known_sizes() {
    let Some(nvrtc) = available(Nvrtc::find()) else { return };
    let Some(ptxas) = available(Ptxas::find()) else { return };
    let Some(nvdisasm) = available(Nvdisasm::find()) else { return };
    if nvrtc.version() != "13.0" || !ptxas.version().starts_with("13.0.") {
        return twinlane_tools::skip_unless_required("nvrtc", "the known sizes need NVRTC and ptxas 13.0");
    }
    for (name, instructions, registers) in [("add_one", 16, 10), ("reduce_sum", 70, 10), ("spmv", 341, 40)] {
        let path = format!("{}/../kernels/{name}.cu", env!("CARGO_MANIFEST_DIR"));
        let ptx = nvrtc.compile(&std::fs::read_to_string(path).unwrap(), "compute_90").unwrap();
        let cubin = ptxas.assemble(&ptx, "sm_90").unwrap();
        let counted = (nvdisasm.list(&cubin).unwrap().instructions().len(), cubin.registers());
        assert_eq!(counted, (instructions, registers), "{name}");
    }
}
