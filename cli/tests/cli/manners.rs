//! How the command behaves in a shell.
#![cfg(target_os = "linux")]

use twinlane_manners::Manners;

const WRITERS: &[&str] = &[
    "twinlane run saxpy.lane --backend reference --in x=1 --in y=1 --in a=2 --out y=",
    "twinlane emit saxpy.lane --target ptx -o ",
    "twinlane inspect saxpy.lane -o ",
];
const COLOURED: &[&str] = &["check x.csv", "diff saxpy.lane edited.lane --target ptx"];

twinlane_manners::tests!(Manners::new(crate::EXECUTABLE, WRITERS, COLOURED));
