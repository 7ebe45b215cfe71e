//! `emit --manifest`.

use twinlane::{Dialect, Options, Target};

use crate::support::{Folder, SAXPY};

#[test]
fn the_manifest_is_the_librarys_for_the_same_options() {
    let folder = Folder::with(SAXPY);
    let mut options = Options::default();
    options.any_grid = true;
    let targets = [
        ("ptx --arch sm_90", Target::Ptx("sm_90".parse().unwrap())),
        ("wgsl", Target::Wgsl(Dialect::Standard)),
    ];
    for (flags, target) in targets {
        let expected = twinlane::compile(&SAXPY.parse().unwrap(), target, &options).unwrap().manifest();
        let command = format!("emit k.lane --target {flags} --any-grid --manifest");
        assert_eq!(folder.twinlane(&command).ok(), expected);
        assert_eq!(folder.twinlane(&format!("{command} -o k.json")).ok(), "");
        assert_eq!(folder.read("k.json"), expected.as_bytes());
    }
    folder.twinlane("emit k.lane --target ir --manifest").refused(2, "--target ptx or wgsl");
}
