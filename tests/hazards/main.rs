//! What each of a target's own passes does to a module. That results stay the same is for the conformance cases to show.
//!
//! Each pass has a file of its name: a kernel, and then a comment with the module before and after that pass.
//! `TWINLANE_BLESS=1` writes the comments anew.

use std::path::Path;
use std::{env, fs};

use twinlane::{Dialect, Options};
use twinlane_codegen_ptx::Ptx;
use twinlane_codegen_wgsl::Wgsl;
use twinlane_ir::internal::verify;
use twinlane_lower::module::Module;
use twinlane_lower::{Runner, Target, lower};

/// The module as lowering leaves it and after each pass, with the name of the pass.
fn stages(source: &str, target: &dyn Target) -> Vec<(String, String)> {
    let (program, options) = (verify(&source.parse().unwrap()).unwrap(), Options::default());
    let (mut module, mut stages) = (lower(&program, target, &options).unwrap(), Vec::new());
    let mut watch = |pass: &str, module: &Module<'_>| stages.push((pass.to_owned(), module.to_string()));
    target.legalise(&mut Runner::new(&mut module, Some(&mut watch)));
    stages
}

fn check(folder: &str, target: &dyn Target) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/hazards").join(folder);
    let plain = stages("kernel k(out: output u32[1]) workgroup(1) { out[0] = 1; }", target);
    for (position, (pass, form)) in plain.iter().enumerate().skip(1) {
        assert_eq!(*form, plain[0].1, "{pass} changes a kernel that has no hazard");
        let path = folder.join(format!("{pass}.lane"));
        let text =
            fs::read_to_string(&path).unwrap_or_else(|_| panic!("{pass} needs a kernel that it changes"));
        let text = text.replace("\r\n", "\n");
        let source = text.split("\n/* before").next().unwrap();
        let stages = stages(source, target);
        let (before, after) = (&stages[position - 1].1, &stages[position].1);
        assert_ne!(before, after, "{pass} does not change its kernel");
        let expected = format!("{source}\n/* before\n\n{before}\nafter\n\n{after}*/\n");
        if env::var_os("TWINLANE_BLESS").is_some() {
            fs::write(&path, expected).unwrap();
        } else {
            assert!(text == expected, "{} would now be:\n{expected}", path.display());
        }
    }
}

#[test]
fn each_pass_for_ptx_changes_the_module_as_its_file_says() {
    check("ptx", &Ptx::default());
}

#[test]
fn each_pass_for_wgsl_changes_the_module_as_its_file_says() {
    check("wgsl", &Wgsl { most_lanes: Some(64), ..Dialect::NagaWithoutInt64.into() });
}

#[cfg(feature = "cpu")]
#[test]
fn each_pass_for_the_cpu_changes_the_module_as_its_file_says() {
    check("cpu", &twinlane_codegen_cpu::Cpu);
}
