//! libFuzzer on the reader that `READER` names.

#![no_main]

use std::sync::LazyLock;

static READER: LazyLock<fn(&[u8])> = LazyLock::new(|| match std::env::var("READER").as_deref() {
    Ok("lane") => twinlane_byte_fuzz::lane,
    Ok("data") => twinlane_byte_fuzz::data,
    Ok("graph") => twinlane_byte_fuzz::graph,
    _ => panic!("set READER to lane, data or graph"),
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| READER(bytes));
