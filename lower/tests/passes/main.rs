//! What each pass does to the lowered form. That results stay the same is for the conformance cases to show.
//!
//! Each folder here is named after a pass. A file in it is a kernel, and then a comment with the form
//! before and after that pass. One whose name starts with `keeps_` is a kernel that it must not change.
//! `TWINLANE_BLESS=1` writes the comments anew.

use std::path::Path;
use std::{env, fs};

use twinlane_ir::internal::{Effects, Type, verify};
use twinlane_ir::{FileSystem, Program, Reader};
use twinlane_lower::module::{CalleeId, Inst, Opcode};
use twinlane_lower::{Neutral, Options, Pass, PassSet, drop_dead_code, lower};

fn lowered(program: &Program, passes: PassSet) -> String {
    lower(&verify(program).unwrap(), &Neutral(passes), &Options::default()).unwrap().to_string()
}

/// The file as it should be.
fn expected(path: &Path, source: &str, pass: Pass, is_kept: bool) -> String {
    let module = Reader::new().loader(FileSystem).parse(&path.to_string_lossy(), source).unwrap();
    let program = module.only_kernel().unwrap();
    // Without `dead_code`, what a pass made needless would hide what it did.
    let earlier: PassSet = Pass::ALL.iter().copied().take_while(|&earlier| earlier != pass).collect();
    let earlier = earlier.with(Pass::DeadCode).without(pass);
    let (before, after) = (lowered(program, earlier), lowered(program, earlier.with(pass)));
    assert_eq!(before == after, is_kept, "{source}\nbefore:\n{before}\nafter:\n{after}");
    if is_kept { source.into() } else { format!("{source}\n/* before\n\n{before}\nafter\n\n{after}*/\n") }
}

#[test]
fn each_pass_changes_the_form_as_its_files_say() {
    for &pass in Pass::ALL {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/passes").join(pass.name());
        let mut kinds = [false; 2];
        for path in fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()) {
            let text = fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
            let is_kept = path.file_name().unwrap().to_string_lossy().starts_with("keeps_");
            kinds[usize::from(is_kept)] = true;
            let expected = expected(&path, text.split("\n/* before").next().unwrap(), pass, is_kept);
            if env::var_os("TWINLANE_BLESS").is_some() {
                fs::write(&path, expected).unwrap();
            } else {
                assert!(text == expected, "{} would now be:\n{expected}", path.display());
            }
        }
        assert_eq!(kinds, [true; 2], "{} needs a kernel that it changes, and one that it keeps", pass.name());
    }
}

#[test]
fn an_unused_call_stays_if_it_has_an_effect() {
    let program = "kernel k(out: output u32[1]) workgroup(1) { let unused = gid.y; out[0] = 1; }";
    let (program, options) = (verify(&program.parse().unwrap()).unwrap(), Options::default());
    let kept = [Effects::WRITES, Effects::SYNCHRONISES, Effects::STOPS, Effects::REPORTS];
    for effects in kept.into_iter().chain([Effects::empty(), Effects::FAULTS]) {
        let mut module = lower(&program, &Neutral(PassSet::from_iter([])), &options).unwrap();
        let (function, call) = (&mut module.functions[0], Opcode::Call(effects, CalleeId::new(0)));
        function.insts_mut()[0] = Inst::new(call, Type::U32, &[]);
        drop_dead_code(function, &mut module.globals);
        assert_eq!(function.any(|it| it == call), kept.contains(&effects), "{effects:?}");
    }
}
