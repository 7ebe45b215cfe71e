//! Emitted text, held against the copy of it that was last approved.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::{fs, io};

use similar::TextDiff;
use twinlane::ir::Program;
use twinlane::{Arch, CompileError, Dialect, Options, Target};
use twinlane_cli_support::lane_text::decode_text;
use twinlane_cli_support::output::save;

use crate::outcome::{FailureKind, Outcome};
use crate::source::Source;

/// How many lines of a diff are shown.
const DIFF_LINES: usize = 80;

/// A folder of snapshots.
pub(crate) struct Snapshots {
    folder: PathBuf,
    /// Whether a snapshot that is missing or differs is written, and is no failure.
    updates: bool,
    /// The name of the file that each snapshot is of.
    owners: Mutex<HashMap<PathBuf, String>>,
}

impl Snapshots {
    pub fn new(folder: &Path, updates: bool) -> Self {
        Self { folder: folder.to_owned(), updates, owners: Mutex::default() }
    }

    pub fn describe(&self) -> String {
        let verb = if self.updates { "writes the emitted text to" } else { "compares the emitted text with" };
        format!("{verb} {}", self.folder.display())
    }

    /// `programs` are all of the file's kernels, which make one module.
    pub fn judge(&self, source: &Source, programs: &[Program], options: &Options) -> Outcome {
        let emit = |target| twinlane::compile_all(programs, target, options);
        // Standard WGSL has no `f64`.
        let wgsl = emit(Target::Wgsl(Dialect::Standard)).or_else(|_| emit(Target::Wgsl(Dialect::Naga)));
        let mut faults = Vec::new();
        // The last extension keeps a kernel's own PTX or WGSL from being overwritten.
        for (extension, emitted) in [("ptx.snap", emit(Target::Ptx(Arch::default()))), ("wgsl.snap", wgsl)] {
            // That a target turns the kernel down is worth keeping too.
            let refusal = |error: CompileError| format!("// refused: {error}\n");
            let text = emitted.map_or_else(refusal, |compiled| compiled[0].text().to_owned());
            let path = self.folder.join(source.relative_path.with_extension(extension));
            faults.extend(self.claim(&path, &source.name).and_then(|()| self.check(&path, &text)).err());
        }
        if faults.is_empty() {
            Outcome::Passed
        } else {
            Outcome::Failed(FailureKind::Snapshot, faults.join("\n"))
        }
    }

    fn claim(&self, path: &Path, file: &str) -> Result<(), String> {
        let mut owners = self.owners.lock().unwrap_or_else(PoisonError::into_inner);
        match owners.entry(path.to_owned()).or_insert_with(|| file.to_owned()) {
            owner if owner == file => Ok(()),
            owner => Err(format!(
                "{} is also the snapshot of {owner}; name a folder that holds both files",
                path.display()
            )),
        }
    }

    fn check(&self, path: &Path, text: &str) -> Result<(), String> {
        let name = path.display().to_string();
        let (state, kept) = match fs::read(path) {
            // A checkout on Windows may have changed the ends of lines. What is no text differs in full.
            Ok(bytes) => ("has changed", decode_text(&name, &bytes).unwrap_or_default()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => ("is missing", String::new()),
            Err(error) => return Err(format!("cannot read {name}: {error}")),
        };
        if kept == text {
            return Ok(());
        }
        if self.updates {
            return save(path, text);
        }
        let diff =
            TextDiff::from_lines(kept.as_str(), text).unified_diff().header(&name, "emitted").to_string();
        let mut lines: Vec<&str> = diff.lines().collect();
        let more = format!("... and {} more lines", lines.len().saturating_sub(DIFF_LINES));
        if lines.len() > DIFF_LINES {
            lines.splice(DIFF_LINES.., [more.as_str()]);
        }
        Err(format!("the snapshot {name} {state}; --update-snapshots writes it\n{}", lines.join("\n")))
    }
}
