//! The kernels' text, before the compilers that no backend here runs.

use std::path::Path;

use twinlane::ir::Reader;
use twinlane::{Arch, Dialect, Options, Target, compile_all};
use twinlane_tools::{Ptxas, Tint, available};

#[test]
fn tint_and_ptxas_accept_every_kernel() {
    let files: [(&str, &[(&str, &str)]); 5] = [
        (include_str!("../../src/compact.lane"), &[("WORDS", "3")]),
        (include_str!("../../src/histogram.lane"), &[("T", "u8")]),
        (include_str!("../../src/reduce.lane"), &[("T", "f32"), ("IS_MIN", "true")]),
        (include_str!("../../src/scan.lane"), &[("T", "u64")]),
        (include_str!("../../src/sort.lane"), &[("THREADS", "256"), ("ITEMS", "9"), ("VALUE_WORDS", "1")]),
    ];
    let (tint, ptxas) = (available(Tint::find()), available(Ptxas::find()));
    for (text, settings) in files {
        let reader = Reader::new().loader(|_: &Path| Ok(include_str!("../../src/tile.lane").to_owned()));
        let reader = settings.iter().fold(reader, |reader, &(name, value)| reader.set(name, value));
        let module = reader.parse("kernels.lane", text).unwrap();
        let [wgsl, ptx] = [Target::Wgsl(Dialect::Standard), Target::Ptx(Arch::default())]
            .map(|target| compile_all(module.kernels(), target, &Options::default()).unwrap().remove(0));
        if let Some(tint) = &tint {
            tint.validate(wgsl.text()).unwrap();
        }
        if let Some(ptxas) = &ptxas {
            assert_eq!(ptxas.assemble(ptx.text(), "sm_80").unwrap().spill_bytes(), 0);
        }
    }
}
