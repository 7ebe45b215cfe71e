//! How the command behaves in a shell.
#![cfg(target_os = "linux")]

use twinlane_manners::Manners;

const WRITERS: &[&str] = &["conformance reduce failing.lane --backends reference -o "];
const COLOURED: &[&str] = &["reduce absent.lane"];

twinlane_manners::tests!(Manners::new(crate::EXECUTABLE, WRITERS, COLOURED));
