//! Where cases come from: files, folders, and those built in.

use std::io;
use std::path::{Path, PathBuf};

use twinlane_cli_support::cases::Suite;
use twinlane_cli_support::flags::SourceFlags;
use twinlane_cli_support::input::{input_name, is_standard_stream};
use twinlane_cli_support::lane_text::{SavedFiles, decode_text, read_text};
use twinlane_kernels::LANE_FILES;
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
    neighbours: Neighbours,
}

/// The files that a `use` may name, beside those of the standard library.
#[derive(Clone, Copy, Debug)]
enum Neighbours {
    None,
    BuiltIn,
    OnDisk,
}

impl Source {
    /// Text that reports call `name`. It may use only the standard library.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        let name = name.into();
        Self {
            relative_path: file_name(Path::new(&name)),
            name,
            text: Ok(text.into()),
            neighbours: Neighbours::None,
        }
    }

    /// The cases that come with the harness: those under `cases/`, and the example kernels.
    pub fn built_in() -> Vec<Self> {
        let source = |(name, bytes): (String, &[u8])| Self {
            relative_path: (&name).into(),
            text: decode_text(&name, bytes),
            name,
            neighbours: Neighbours::BuiltIn,
        };
        let mut sources = Vec::from_iter(built_in_files().map(source));
        sources.sort_by(|one, other| one.relative_path.cmp(&other.relative_path));
        sources
    }

    /// What reports call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its kernels and their cases.
    ///
    /// # Errors
    /// If it or its tests can't be read.
    pub fn suite(&self, flags: &SourceFlags) -> Result<Suite, String> {
        let reader = match self.neighbours {
            Neighbours::None => flags.reader(),
            Neighbours::BuiltIn => flags.reader().loader(load_built_in),
            Neighbours::OnDisk => flags.reader().loader(SavedFiles),
        };
        Suite::read(&reader, &self.name, self.text.as_ref()?)
    }

    /// A file, or every `.lane` file under a folder. What can't be read fails when it is run.
    pub fn under(path: &Path) -> Vec<Self> {
        let source = |found: &Path, text| {
            let inner = found.strip_prefix(path).ok().filter(|inner| inner.file_name().is_some());
            let relative_path = inner.map_or_else(|| file_name(found), Path::to_owned);
            Self { name: input_name(found), relative_path, text, neighbours: Neighbours::OnDisk }
        };
        let file = |found: &Path| source(found, read_text(found));
        let fault = |reason: String| source(path, Err(reason));
        if is_standard_stream(path) || !path.is_dir() {
            return vec![file(path)];
        }
        let mut sources = Vec::new();
        for entry in WalkDir::new(path).follow_links(true).sort_by_file_name() {
            match entry {
                Ok(entry) if entry.file_type().is_dir() => {}
                Ok(entry)
                    if entry
                        .path()
                        .extension()
                        .is_none_or(|extension| !extension.eq_ignore_ascii_case("lane")) => {}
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

fn built_in_files() -> impl Iterator<Item = (String, &'static [u8])> {
    let cases = BUILT_IN.iter().map(|&(name, bytes)| (name.to_owned(), bytes));
    cases.chain(LANE_FILES.iter().map(|(name, text)| (format!("kernels/{name}"), text.as_bytes())))
}

fn load_built_in(path: &Path) -> io::Result<String> {
    let (name, bytes) =
        built_in_files().find(|(name, _)| Path::new(name) == path).ok_or(io::ErrorKind::NotFound)?;
    decode_text(&name, bytes).map_err(io::Error::other)
}

fn file_name(path: &Path) -> PathBuf {
    path.file_name().filter(|_| !is_standard_stream(path)).unwrap_or("kernel".as_ref()).into()
}
