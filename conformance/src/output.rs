//! Output files, which are replaced whole or not at all.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::input::is_standard_stream;
use crate::terminal::unless_closed;

/// A file that was found to be writable, or standard output, which is named `-`.
#[derive(Debug, PartialEq)]
pub struct Destination {
    /// With links followed, so that a link stays one.
    path: PathBuf,
}

impl Destination {
    /// Checks that `path` can be written and is not the kernel's own file, and leaves no trace.
    pub fn new(path: &Path, kernel_file: &Path) -> Result<Self, String> {
        let destination = Self::try_new(path).map_err(|error| cannot_write(path, &error))?;
        if kernel_file.canonicalize().is_ok_and(|kernel_file| kernel_file == destination.path) {
            return Err(format!("cannot write {}: it is the kernel's own file", path.display()));
        }
        Ok(destination)
    }

    fn try_new(path: &Path) -> io::Result<Self> {
        if is_standard_stream(path) {
            return Ok(Self { path: path.to_owned() });
        }
        let absolute = std::path::absolute(path)?;
        let names_folder = path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator);
        let (folder, name) = absolute
            .parent()
            .zip(absolute.file_name())
            .filter(|_| !names_folder)
            .ok_or(io::ErrorKind::IsADirectory)?;
        let destination = Self {
            path: path.canonicalize().or_else(|_| folder.canonicalize().map(|folder| folder.join(name)))?,
        };
        destination.stage(&[])?;
        Ok(destination)
    }

    /// Writes `contents` beside the file. A device or a pipe can't be replaced, so it has no such copy.
    fn stage(&self, contents: &[u8]) -> io::Result<Option<NamedTempFile>> {
        let permissions = match fs::metadata(&self.path) {
            _ if is_standard_stream(&self.path) => return Ok(None),
            Ok(old) if !old.is_file() => return Ok(None),
            Ok(old) if old.permissions().readonly() => return Err(io::ErrorKind::PermissionDenied.into()),
            Ok(old) => Some(old.permissions()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };
        let folder = self.path.parent().ok_or(io::ErrorKind::IsADirectory)?;
        // `create_new` gives the permissions of any new file, where a temporary one would be private.
        let mut copy = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
        permissions.map_or(Ok(()), |permissions| copy.as_file().set_permissions(permissions))?;
        copy.write_all(contents)?;
        copy.as_file().sync_all()?;
        Ok(Some(copy))
    }
}

/// Replaces the files, but none until all the contents are safely on disk.
pub fn replace(files: &[(&Destination, Vec<u8>)]) -> Result<(), String> {
    let mut copies = Vec::new();
    for (destination, contents) in files {
        copies.push(destination.stage(contents).map_err(|error| cannot_write(&destination.path, &error))?);
    }
    for ((Destination { path }, contents), copy) in files.iter().zip(copies) {
        let written = match copy {
            Some(copy) => copy.persist(path).map(drop).map_err(io::Error::from),
            None if is_standard_stream(path) => {
                unless_closed(io::stdout().write_all(contents).and_then(|()| io::stdout().flush()))
            }
            None => unless_closed(fs::write(path, contents)),
        };
        written.map_err(|error| cannot_write(path, &error))?;
    }
    Ok(())
}

/// Replaces one file, and makes the folders that it needs.
pub(crate) fn save(path: &Path, text: &str) -> Result<(), String> {
    let destination =
        path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| Destination::try_new(path));
    replace(&[(&destination.map_err(|error| cannot_write(path, &error))?, text.into())])
}

fn cannot_write(path: &Path, error: &io::Error) -> String {
    if is_standard_stream(path) {
        return format!("cannot write the results: {error}");
    }
    format!("cannot write {}: {error}", path.display())
}
