//! Where cases come from: files, folders, and those built in.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

const BUILT_IN: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/built_in.rs"));

/// The text of one `.lane` file.
#[derive(Clone, Debug)]
pub struct Source {
    pub(crate) name: String,
    /// Its path from the folder that was searched, which is also that of its snapshots.
    pub(crate) relative_path: PathBuf,
    /// Or why it could not be read.
    pub(crate) text: Result<String, String>,
}

impl Source {
    /// Text that reports call `name`.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        let name = name.into();
        Self { relative_path: file_name(Path::new(&name)), name, text: Ok(text.into()) }
    }

    /// The cases that come with the harness.
    pub fn built_in() -> Vec<Self> {
        let source = |&(name, bytes): &(&str, &[u8])| Self {
            name: name.to_owned(),
            relative_path: name.into(),
            text: decode(name, bytes.to_vec()),
        };
        BUILT_IN.iter().map(source).collect()
    }

    /// A file, or every `.lane` file under a folder. What can't be read fails when it is run.
    pub fn under(path: &Path) -> Vec<Self> {
        let source = |found: &Path, text| {
            let inner = found.strip_prefix(path).ok().filter(|inner| inner.file_name().is_some());
            let relative_path = inner.map_or_else(|| file_name(found), Path::to_owned);
            Self { name: found.display().to_string(), relative_path, text }
        };
        let file = |found: &Path| source(found, read_text(found));
        let fault = |reason: String| source(path, Err(reason));
        if !path.is_dir() {
            return vec![file(path)];
        }
        let mut sources = Vec::new();
        for entry in WalkDir::new(path).follow_links(true).sort_by_file_name() {
            match entry {
                Ok(entry) if entry.file_type().is_dir() => {}
                Ok(entry) if entry.path().extension().is_none_or(|extension| extension != "lane") => {}
                Ok(entry) => sources.push(file(entry.path())),
                Err(error) => sources.push(fault(error.to_string())),
            }
        }
        if sources.is_empty() {
            sources.push(fault(format!("{} holds no .lane files", path.display())));
        }
        sources
    }
}

fn file_name(path: &Path) -> PathBuf {
    path.file_name().unwrap_or("kernel".as_ref()).into()
}

/// Reads a UTF-8 file.
///
/// # Errors
/// Names the file, and says why it is unreadable or not UTF-8.
pub fn read_text(path: &Path) -> Result<String, String> {
    let name = path.display().to_string();
    decode(&name, std::fs::read(path).map_err(|error| format!("cannot read {name}: {error}"))?)
}

fn decode(name: &str, bytes: Vec<u8>) -> Result<String, String> {
    if let [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [1..=127, 0, 1..=127, 0, ..] | [0, 1..=127, 0, 1..=127, ..] =
        bytes[..]
    {
        return Err(format!("{name}:1:1: the file looks like UTF-16; save it as UTF-8"));
    }
    String::from_utf8(bytes).map_err(|error| {
        let (before, rest) = error.as_bytes().split_at(error.utf8_error().valid_up_to());
        let (line, column) = end_of(&String::from_utf8_lossy(before));
        format!("{name}:{line}:{column}: the byte {:#04x} is not UTF-8; save the file as UTF-8 text", rest[0])
    })
}

/// The line and column, both from 1, of what follows `text`.
fn end_of(text: &str) -> (usize, usize) {
    let last_line = text.trim_start_matches('\u{feff}').rsplit('\n').next().unwrap_or_default();
    (text.matches('\n').count() + 1, last_line.chars().count() + 1)
}
