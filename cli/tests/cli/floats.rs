//! `--floats`, and what the commands say of floats.

use twinlane_tools::{available, swiftshader};

use crate::support::{Folder, Run, SAXPY};

#[test]
fn the_flag_does_what_the_header_does_and_the_manifest_and_the_page_say_so() {
    let folder = Folder::with(SAXPY);
    folder.write("native.lane", SAXPY.replace("workgroup(64)", "workgroup(64) floats(native)"));
    let emit = |arguments: &str| folder.twinlane(&format!("emit --target wgsl {arguments}")).ok();
    assert_eq!(emit("k.lane --floats exact"), emit("k.lane"));
    assert_ne!(emit("native.lane"), emit("k.lane"));
    for (arguments, mode) in [
        ("k.lane", "exact"),
        ("native.lane", "native"),
        ("k.lane --floats native", "native"),
        ("native.lane --floats exact", "native"),
    ] {
        assert_eq!(emit(arguments) == emit("native.lane"), mode == "native", "{arguments}");
        assert!(emit(&format!("{arguments} --manifest")).contains(&format!(r#""floats": "{mode}""#)));
    }
    folder.twinlane("inspect k.lane --floats native -o k.html").ok();
    assert!(String::from_utf8(folder.read("k.html")).unwrap().contains("Floats are native"));
    folder.twinlane("emit k.lane --floats loose").refused(2, "exact and native");
}

#[test]
fn devices_gives_the_facts_of_swiftshader_within_the_mask() {
    let Some(driver) = available(swiftshader()) else { return };
    let facts = |mask: Option<&str>| {
        let folder = Folder::with("");
        let mut command = folder.command("devices");
        command.env("VK_DRIVER_FILES", &driver).env_remove("TWINLANE_FLOAT_FACTS");
        let said = Run::of(command.envs(mask.map(|mask| ("TWINLANE_FLOAT_FACTS", mask)))).ok();
        said.lines().find_map(|line| line.trim().strip_prefix("float facts: ")).expect(&said).to_owned()
    };
    // It flushes subnormals, its `fma` rounds twice, and some of its conversions are off.
    assert_eq!(facts(None), "f32_rounds, f32_compares, f32_divides, f32_roots, f16_widens");
    assert_eq!(facts(Some("f32_rounds,f32_fuses,f32_roots")), "f32_rounds, f32_roots");
    assert_eq!(facts(Some("f32_roots")), "none");
}
