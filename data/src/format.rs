//! What a file's name says that it holds.

use std::path::Path;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Npy,
    Npz,
    Safetensors,
    Json,
    Raw,
    Table,
    Text,
}

const EXTENSIONS: [(&str, Format); 7] = [
    ("npy", Format::Npy),
    ("npz", Format::Npz),
    ("safetensors", Format::Safetensors),
    ("json", Format::Json),
    ("bin", Format::Raw),
    ("csv", Format::Table),
    ("tsv", Format::Table),
];

impl Format {
    /// The format, and whether `.gz` follows its extension.
    pub fn of(path: &Path) -> (Self, bool) {
        let has =
            |path: &Path, wanted| path.extension().is_some_and(|found| found.eq_ignore_ascii_case(wanted));
        let is_gzip = has(path, "gz");
        let inner = if is_gzip { path.with_extension("") } else { path.to_owned() };
        let known = EXTENSIONS.iter().find(|(extension, _)| has(&inner, extension));
        (known.map_or(Self::Text, |&(_, format)| format), is_gzip)
    }

    /// What messages call it, unless it is text.
    pub fn binary_name(self) -> Option<&'static str> {
        match self {
            Self::Npy => Some(".npy"),
            Self::Npz => Some(".npz"),
            Self::Safetensors => Some(".safetensors"),
            Self::Raw => Some("gzip"),
            Self::Json | Self::Table | Self::Text => None,
        }
    }
}

/// Whether a file of this name keeps results apart by their names.
pub fn holds_several(path: &Path) -> bool {
    matches!(Format::of(path).0, Format::Npz | Format::Safetensors | Format::Json)
}
