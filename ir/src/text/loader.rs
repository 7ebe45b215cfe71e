//! Where the files that `use` names come from.

use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use crate::standard_library::FILES;
use crate::suggest::nearest;

pub(super) const NO_LOADER: &str =
    "this text is read with no loader of files; give a `Reader` one, such as `FileSystem`";
pub(super) const NOT_STANDARD: &str = "the standard library has no such file";

/// Gives a [`Reader`](crate::Reader) the files that a text names with `use`. A closure is one.
///
/// ```
/// use std::{io, path::Path};
/// use twinlane_ir::Reader;
///
/// let reader = Reader::new().loader(|path: &Path| match path.to_str() {
///     Some("sizes.lane") => Ok("const TILE = 16;".to_owned()),
///     _ => Err(io::ErrorKind::NotFound.into()),
/// });
/// let module = reader.parse("k.lane", r#"use "sizes.lane"; kernel k() workgroup(TILE) {}"#)?;
/// assert_eq!(module.only_kernel()?.workgroup_size, [16, 1, 1]);
/// # Ok::<(), twinlane_ir::Error>(())
/// ```
pub trait Loader: Send + Sync {
    /// The text of the file at a path that [`resolve`](Self::resolve) gave.
    ///
    /// # Errors
    /// If there is no such file, or it can't be read.
    fn load(&self, path: &Path) -> io::Result<String>;

    /// One spelling for all the paths of a file, so that it is loaded once. `path` is what the `use` says,
    /// joined to the folder of the file that says it. By default, `.` and `..` are worked out of it.
    ///
    /// # Errors
    /// If there is no such file.
    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        Ok(tidied(path))
    }
}

impl<F: Fn(&Path) -> io::Result<String> + Send + Sync> Loader for F {
    fn load(&self, path: &Path) -> io::Result<String> {
        self(path)
    }
}

/// The loader of UTF-8 files on disk. It follows links, and reads any file that the process may.
#[derive(Clone, Copy, Debug, Default)]
pub struct FileSystem;

impl Loader for FileSystem {
    fn load(&self, path: &Path) -> io::Result<String> {
        fs::read_to_string(path)
    }

    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        // A device or a pipe might never end.
        if path.metadata()?.is_file() {
            path.canonicalize()
        } else {
            Err(io::Error::other("it is not a plain file"))
        }
    }
}

/// A file that was read for a `use`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct UsedFile {
    /// What errors call it.
    pub name: String,
    /// Its resolved path. A file of the standard library has none.
    pub path: Option<PathBuf>,
    /// Its text, with no byte-order mark.
    pub text: String,
}

/// `std/NAME`, if the path is one of the standard library.
pub(super) fn standard_name(path: &str) -> Option<&str> {
    path.starts_with("std/").then(|| path.strip_suffix(".lane").unwrap_or(path))
}

/// The text of `std/NAME`, or else some help.
pub(super) fn standard_file(name: &str) -> Result<&'static str, String> {
    let (name, names) = (&name["std/".len()..], FILES.iter().map(|&(known, _)| known));
    let help = || match nearest(name, names.clone()) {
        Some(near) => format!("did you mean \"std/{near}\"?"),
        None => format!("it has {}", Vec::from_iter(names.clone()).join(", ")),
    };
    FILES.iter().find(|&&(known, _)| known == name).map(|&(_, text)| text).ok_or_else(help)
}

/// The path with no `.`, and with `..` only at its start.
pub(super) fn tidied(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in path.components() {
        match (part, tidy.components().next_back()) {
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => _ = tidy.pop(),
            _ => tidy.push(part),
        }
    }
    tidy
}
