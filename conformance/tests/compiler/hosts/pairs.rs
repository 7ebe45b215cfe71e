//! A manifest with its own text and with another, for every host.

use serde_json::Value;
use twinlane::{Options, Target};

use super::Job;
use crate::{compile, options};

const KERNEL: &str = "kernel k(y: read_write u32[], a: u32, b: u32) workgroup(4) { y[gid.x] += a - b; }";

/// `host` gives the results, or the message of its refusal.
pub fn check(target: Target, mut host: impl FnMut(&Job<'_>) -> Result<Vec<Vec<u8>>, String>) {
    let [y, a, b, sum] = [10u32, 5, 3, 12].map(u32::to_le_bytes);
    let mut run = |text: &str, manifest: &str| {
        host(&Job { text, manifest, inputs: vec![&y], params: vec![&a, &b], grid: None })
    };
    let own = compile(KERNEL, target, &Options::default());
    let (text, manifest) = (own.text(), own.manifest());

    let crlf = |text: &str| text.replace('\n', "\r\n");
    let as_saved = [
        text.to_owned(),
        crlf(text),
        format!("\u{feff}{text}"),
        format!("\u{feff}{}", crlf(text)),
        text.trim_end().to_owned(),
        text.replace("    ", "\t").replace('\n', " \n") + "\n",
    ];
    for text in as_saved {
        assert_eq!(run(&text, &crlf(&manifest)), Ok(vec![sum.to_vec()]), "{text:?}");
    }

    // Each of these has the same entry point and bindings, so no driver would object.
    let swapped = compile(&KERNEL.replace("a: u32, b: u32", "b: u32, a: u32"), target, &Options::default());
    let wider = compile(&KERNEL.replace("workgroup(4)", "workgroup(8)"), target, &Options::default());
    let folded = compile(KERNEL, target, &options(|it| it.any_grid = true));
    let mut older: Value = serde_json::from_str(&manifest).unwrap();
    older.as_object_mut().unwrap().remove("checksum").unwrap();
    let mismatches = [swapped.text(), wider.text(), folded.text(), &text[..text.len() / 2], ""]
        .map(|other| (other, manifest.clone()));
    for (text, manifest) in mismatches.into_iter().chain([(text, older.to_string())]) {
        let message = run(text, &manifest).expect_err(text);
        assert!(message.contains("not the text that came with the manifest of \"k\""), "{message}");
    }
}
