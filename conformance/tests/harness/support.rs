//! Mock backends, and short ways to run text.

use twinlane::ir::Program;
use twinlane::{Backend, Capabilities, DispatchConfig, Error, ReferenceBackend};
use twinlane_conformance::internal::{Column, FailureKind, Outcome, Report, Row, run_text};

pub type Answer = Result<Vec<Vec<u8>>, Error>;

/// The reference, with its answer passed through a function.
pub struct Mock<F>(pub F);

impl<F: Fn(Answer) -> Answer + Send + Sync> Backend for Mock<F> {
    fn name(&self) -> &str {
        "mock"
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities::default()
    }

    fn dispatch(&self, program: &Program, inputs: &[Vec<u8>], config: &DispatchConfig) -> Answer {
        self.0(ReferenceBackend::default().dispatch(program, inputs, config))
    }
}

pub fn mock(answer: impl Fn(Answer) -> Answer + Send + Sync + 'static) -> Column {
    Column::of(Mock(answer))
}

/// Overwrites the first result from a byte on.
pub fn liar(offset: usize, bytes: &[u8]) -> Column {
    let bytes = bytes.to_vec();
    mock(move |outcome| {
        let mut results = outcome?;
        results[0][offset..][..bytes.len()].copy_from_slice(&bytes);
        Ok(results)
    })
}

pub fn reference() -> Column {
    Column::of(ReferenceBackend::default())
}

/// How each row failed, or `None` where it passed.
pub fn kinds(rows: &[Row]) -> Vec<Option<FailureKind>> {
    assert!(rows.iter().all(|row| row.failure().is_some() || row.outcome == Outcome::Passed), "{rows:?}");
    rows.iter().map(|row| row.failure().map(|(kind, _)| kind)).collect()
}

pub fn on(column: Column, text: &str) -> Report {
    run_text(text, &[column], &DispatchConfig::default())
}

/// A kernel that copies `a` to `out`, and a test whose lines start at 3:1.
pub fn copy(ty: &str, lines: &str) -> String {
    format!(
        "kernel copy(a: read {ty}[], out: output {ty}[len(a)]) workgroup(4) {{ out[gid.x] = a[gid.x]; }}\n\
         test \"it\" {{\n{lines}\n}}"
    )
}

#[track_caller]
pub fn passes(column: Column, text: &str) {
    let report = on(column, text);
    report.assert_passed();
    assert_eq!((report.passed(), report.skips().len()), (1, 0), "{text}");
}

/// Gives the one failure.
#[track_caller]
pub fn fails(column: Column, text: &str, words: &[&str]) -> String {
    let report = on(column, text);
    let mut failures = report.failures();
    assert_eq!((report.passed(), failures.len()), (0, 1), "{text}\n{failures:?}");
    for word in words {
        assert!(failures[0].contains(word), "no `{word}` in: {}", failures[0]);
    }
    failures.remove(0)
}
