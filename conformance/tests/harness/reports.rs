//! The forms of report.

use serde_json::{Value, json};
use twinlane::{CompileError, DispatchConfig};
use twinlane_conformance::internal::{Column, Report, Settings, Source, run, run_text};

use crate::screening::RACY;
use crate::support::{copy, liar, mock, reference};

const NAME: &str = "<a b=\"c\">&amp;]]>\n\t\u{1b}[0m\0é\u{ffff}";

/// One pass, one failure and two skips.
fn mixed() -> Report {
    let text = copy("f64", &format!("a = [1.0]; }} test {NAME:?} {{ a = [1.0]; expect out = [2.0];"));
    let lacking = mock(|_| Err(CompileError::unsupported("<&>", "the mock").into()));
    run(&[Source::new("a&b.lane", text)], &[reference(), lacking], &Settings::default())
}

#[test]
fn text_ends_with_the_totals_and_holds_no_control_characters_of_a_name() {
    let text = mixed().to_text();
    assert!(text.ends_with("\n1 passed, 1 failed, 2 skipped\n"), "{text}");
    assert!(text.contains("FAIL a&b.lane") && !text.contains(['\u{1b}', '\0']), "{text}");
}

#[test]
fn json_keeps_a_name_whole() {
    let report: Value = serde_json::from_str(&mixed().to_json()).unwrap();
    assert_eq!([&report["passed"], &report["failed"], &report["skipped"]], [1, 1, 2]);
    let passed = json!({"file": "a&b.lane", "test": "it", "backend": "reference", "status": "passed", "kind": null, "message": null});
    assert_eq!(report["results"][0], passed);
    assert_eq!([&report["results"][2]["test"], &report["results"][2]["status"]], [NAME, "failed"]);
}

#[test]
fn junit_is_well_formed_whatever_the_names() {
    let xml = mixed().to_junit();
    let document = roxmltree::Document::parse(&xml).unwrap();
    let totals =
        ["tests", "failures", "skipped"].map(|name| document.root_element().attribute(name).unwrap());
    assert_eq!(totals, ["4", "1", "2"]);
    let failure = document.descendants().find(|node| node.has_tag_name("failure")).unwrap();
    assert!(failure.text().unwrap().contains("-[0] 2.0 (0x4000000000000000)\n+[0] 1.0"));
    assert_eq!(failure.attribute("type"), Some("mismatch"));
    assert_eq!(failure.attribute("message"), failure.text().unwrap().lines().next());
    let skip = document.descendants().find(|node| node.has_tag_name("skipped")).unwrap();
    assert!(skip.attribute("message").unwrap().contains("<&>"), "{xml}");
    let case = failure.parent().unwrap();
    assert_eq!(case.attribute("classname"), Some("a&b.lane"));
    assert_eq!(
        case.attribute("name"),
        Some("<a b=\"c\">&amp;]]>\\u{a}\\u{9}\\u{1b}[0m\\u{0}é\\u{ffff} [reference]")
    );
}

#[test]
fn every_form_names_the_device_and_the_driver() {
    let (report, driver) = (mixed(), concat!("twinlane ", env!("CARGO_PKG_VERSION")));
    for text in [report.to_text(), report.to_table()] {
        assert!(text.contains(&format!("the reference interpreter ({driver})")), "{text}");
    }
    let json: Value = serde_json::from_str(&report.to_json()).unwrap();
    let backend = json!({"name": "reference", "device": "the reference interpreter", "driver": driver});
    assert_eq!((&json["backends"][0], &json["results"][2]["kind"]), (&backend, &json!("mismatch")));
    let xml = report.to_junit();
    let document = roxmltree::Document::parse(&xml).unwrap();
    let property = document.descendants().find(|node| node.attribute("name") == Some("reference.driver"));
    assert_eq!(property.unwrap().attribute("value"), Some(driver));
}

#[test]
fn the_table_has_a_line_for_each_case_and_a_cell_for_each_column() {
    let sources = [
        Source::new("copy.lane", copy("u32", "a = [9]; } test \"it\" { a = [1];")),
        Source::new("racy.lane", format!("{RACY} test \"it\" {{}}")),
    ];
    let mut columns = vec![reference(), liar(0, &[9])];
    columns.extend(Column::available(&["naga"]));
    let table = run(&sources, &columns, &Settings::default()).to_table();
    let expected = [
        "reference  mock      naga  case",
        "ok         ok        -     copy.lane \"it\"",
        "ok         MISMATCH  -     copy.lane \"it\"",
        "-          -         ok    copy.lane",
        "-          -         -     racy.lane \"it\": RACE",
        "-          -         ok    racy.lane",
        "",
    ];
    assert_eq!(table.lines().take(7).collect::<Vec<_>>(), expected);
}

#[test]
fn rows_keep_the_order_of_the_file() {
    let tests: String =
        (0..40).map(|n| format!("}} test \"{n}\" {{ a = range({});", (40 - n) * 100)).collect();
    let report =
        run_text(&copy("u32", &format!("a = []; {tests}")), &[reference()], &DispatchConfig::default());
    let report: Value = serde_json::from_str(&report.to_json()).unwrap();
    assert!((0..40).all(|n| report["results"][n + 1]["test"].as_str() == Some(&n.to_string())));
}
