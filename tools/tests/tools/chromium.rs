use std::fs;

use serde_json::json;
use twinlane_tools::{Chromium, available};

use crate::assert_refused;

const PAGE: &str = r#"<!doctype html><meta charset="utf-8"><script type="module" src="count.js"></script>
<div style="height: 3000px"></div><button id="add">add</button>
<button id="broken" onclick="nobody()">broken</button><button id="hidden" hidden>hidden</button>"#;
const SCRIPT: &str = "window.clicks = 0; document.querySelector('#add').onclick = () => window.clicks++;";

#[test]
fn a_page_is_driven_and_its_errors_surface() {
    let Some(chromium) = available(Chromium::find()) else { return };
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("a page.html");
    fs::write(&file, PAGE).unwrap();
    assert_refused(chromium.open(&file), "count.js");

    fs::write(folder.path().join("count.js"), SCRIPT).unwrap();
    let mut page = chromium.open(&file).unwrap();
    assert_eq!(page.requests().len(), 2);
    page.click("#add").unwrap();
    assert_eq!(page.evaluate("Promise.resolve({ Δ: [clicks] })"), Ok(json!({ "Δ": [1] })));

    assert_refused(page.click("#broken"), "nobody is not defined");
    assert_refused(page.click("#hidden"), "hidden or covered");
    assert_refused(page.click("#absent"), "no element matches");
    assert_refused(page.evaluate("console.error('odd', 7)"), "odd 7");
    assert_refused(page.evaluate("Promise.reject(new Error('no'))"), "Error: no");

    let picture = page.screenshot(300, 200).unwrap();
    assert_eq!(picture[16..24], [300u32.to_be_bytes(), 200u32.to_be_bytes()].concat());
    assert!(picture.starts_with(b"\x89PNG") && picture.ends_with(b"IEND\xae\x42\x60\x82"));
}
