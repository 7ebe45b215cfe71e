//! `twinlane fmt`.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use similar::TextDiff;
use twinlane::ir::format_lane;
use twinlane_cli_support::help::examples;
use twinlane_cli_support::input::{check_stdin_is_named_once, input_name, is_standard_stream, open};
use twinlane_cli_support::output::{Destination, replace};
use twinlane_cli_support::terminal::{note, print};
use twinlane_tables::is_utf16;
use walkdir::WalkDir;

use crate::fault::Fault;

/// After this long, a difference is shown in a form that may not be the shortest.
const PATIENCE: Duration = Duration::from_secs(2);

/// Lay out .lane files in one style, in place, and keep their comments
#[derive(clap::Args)]
#[command(after_help = examples(&[
    "twinlane fmt saxpy.lane",
    "twinlane fmt --check saxpy.lane",
    "cat saxpy.lane | twinlane fmt -",
]))]
pub struct Fmt {
    /// .lane files, folders to search for them, or - to go from standard input to standard output
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Write no file: show what would change, and fail if anything would
    #[arg(long)]
    check: bool,
}

impl Fmt {
    pub fn execute(self) -> Result<(), Fault> {
        check_stdin_is_named_once(&self.paths);
        let (mut failed, mut untidy) = (0, 0);
        for file in self.paths.iter().flat_map(|path| lane_files(path)) {
            match file.and_then(|file| self.format(&file)) {
                Ok(is_tidy) => untidy += usize::from(!is_tidy),
                Err(fault) => {
                    note(&format!("error: {fault}"));
                    failed += 1;
                }
            }
        }
        let files = |count| if count == 1 { "1 file".to_owned() } else { format!("{count} files") };
        match (failed, untidy) {
            (1.., _) => Err(format!("{} could not be formatted", files(failed)).into()),
            (0, 1..) if self.check => {
                Err(format!("{} would change; run `twinlane fmt` without --check", files(untidy)).into())
            }
            _ => Ok(()),
        }
    }

    /// Tells whether the file was in the style already.
    fn format(&self, path: &Path) -> Result<bool, Fault> {
        let (name, is_piped, mut bytes) = (input_name(path), is_standard_stream(path), Vec::new());
        if !is_piped && !self.check && path.metadata().is_ok_and(|file| !file.is_file()) {
            return Err(format!(
                "{name} is not a plain file; to format a stream, give it on standard input, as -"
            )
            .into());
        }
        open(path)?.read_to_end(&mut bytes).map_err(|error| format!("cannot read {name}: {error}"))?;
        let encoding = Encoding::of(&bytes);
        let old = encoding
            .decode(bytes)
            .ok_or_else(|| format!("{name} is not all UTF-8 or UTF-16; save it as UTF-8 text"))?;
        let new = format_lane(&name, &old)?;
        if self.check {
            let difference = TextDiff::configure().timeout(PATIENCE).diff_lines(&old, &new);
            print(&difference.unified_diff().header(&name, &name).to_string())?;
        } else if is_piped || new != old {
            replace(&[(&Destination::new(path, Path::new(""))?, encoding.encode(&new))])?;
        }
        Ok(new == old)
    }
}

/// The path itself, or the `.lane` files under a folder. Hidden entries and links within that are passed over.
fn lane_files(path: &Path) -> Vec<Result<PathBuf, Fault>> {
    if is_standard_stream(path) || !path.is_dir() {
        return vec![Ok(path.to_owned())];
    }
    let is_shown = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let is_lane = |entry: &walkdir::DirEntry| {
        entry.file_type().is_file()
            && entry.path().extension().is_some_and(|it| it.eq_ignore_ascii_case("lane"))
    };
    let entries = WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(is_shown);
    let files = entries.filter(|entry| entry.as_ref().map_or(true, is_lane));
    let files = Vec::from_iter(files.map(|entry| Ok(entry?.into_path())));
    if files.is_empty() {
        vec![Err(format!("{} holds no .lane files", path.display()).into())]
    } else {
        files
    }
}

/// A file is written back as it was encoded. Its byte-order mark is part of its text.
#[derive(Clone, Copy)]
enum Encoding {
    Utf8,
    Utf16 { is_big_endian: bool },
}

impl Encoding {
    fn of(bytes: &[u8]) -> Self {
        if is_utf16(bytes) { Self::Utf16 { is_big_endian: bytes[0] == 0xfe } } else { Self::Utf8 }
    }

    /// Other commands let a comment hold any bytes, but those could not be written back.
    fn decode(self, bytes: Vec<u8>) -> Option<String> {
        let Self::Utf16 { is_big_endian } = self else { return String::from_utf8(bytes).ok() };
        let unit = if is_big_endian { u16::from_be_bytes } else { u16::from_le_bytes };
        let units: Option<Vec<u16>> = bytes.chunks(2).map(|pair| pair.try_into().ok().map(unit)).collect();
        String::from_utf16(&units?).ok()
    }

    fn encode(self, text: &str) -> Vec<u8> {
        let Self::Utf16 { is_big_endian } = self else { return text.into() };
        text.encode_utf16()
            .flat_map(if is_big_endian { u16::to_be_bytes } else { u16::to_le_bytes })
            .collect()
    }
}
