//! Output files. A regular file is replaced whole or not at all, and all else is written in place.

use std::fs::{self, File};
use std::io::{self, Write};
#[cfg(unix)]
use std::os::fd::RawFd;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;
use twinlane::ir::UsedFile;

use crate::input::is_standard_stream;
use crate::terminal::unless_closed;

/// Somewhere that was found to be writable. Standard output is named `-`.
#[derive(Debug)]
pub struct Destination {
    /// With links followed, so that a link stays one.
    path: PathBuf,
    kind: Kind,
}

#[derive(Debug)]
enum Kind {
    /// A regular file, or a name that is free.
    File,
    StandardOutput,
    /// One of this process's descriptors.
    #[cfg(unix)]
    Descriptor(RawFd),
    /// A device, a pipe, or another process's descriptor. It is opened last, since a pipe waits for a reader.
    Stream,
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

    /// Refuses it if it is one of the files that the kernel uses.
    pub fn apart_from(self, used_files: &[UsedFile]) -> Result<Self, String> {
        let is_this = |path: &PathBuf| path.canonicalize().is_ok_and(|path| path == self.path);
        match used_files.iter().find(|file| file.path.as_ref().is_some_and(is_this)) {
            Some(file) => Err(format!("cannot write {}: the kernel uses that file", file.name)),
            None => Ok(self),
        }
    }

    /// Whether both are one place, other than the device that takes anything and keeps nothing.
    pub fn collides_with(&self, other: &Self) -> bool {
        self.path == other.path && self.path != Path::new("/dev/null")
    }

    fn try_new(path: &Path) -> io::Result<Self> {
        if is_standard_stream(path) {
            return Ok(Self { path: path.to_owned(), kind: Kind::StandardOutput });
        }
        if path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator) {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        let path = follow_links(path)?;
        let kind = match fs::metadata(&path) {
            _ if is_descriptor(&path) => of_descriptor(&path)?,
            Ok(old) if !old.is_file() => Kind::Stream,
            _ => Kind::File,
        };
        let destination = Self { path, kind };
        destination.stage(&[])?;
        Ok(destination)
    }

    /// Writes `contents` beside the file. What is written in place has no such copy.
    fn stage(&self, contents: &[u8]) -> io::Result<Option<NamedTempFile>> {
        let Kind::File = self.kind else { return Ok(None) };
        let permissions = match fs::metadata(&self.path) {
            Ok(old) if old.permissions().readonly() => return Err(io::ErrorKind::PermissionDenied.into()),
            Ok(old) => Some(old.permissions()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };
        let folder = self.path.parent().ok_or(io::ErrorKind::IsADirectory)?;
        // `create_new` gives the permissions of any new file, where a temporary one would be private.
        let mut copy = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        permissions.map_or(Ok(()), |permissions| copy.as_file().set_permissions(permissions))?;
        copy.write_all(contents)?;
        copy.as_file().sync_all()?;
        Ok(Some(copy))
    }

    fn write_in_place(&self, contents: &[u8]) -> io::Result<()> {
        unless_closed(match &self.kind {
            Kind::File => Ok(()),
            Kind::StandardOutput => io::stdout().write_all(contents).and_then(|()| io::stdout().flush()),
            #[cfg(unix)]
            Kind::Descriptor(number) => duplicate(*number).and_then(|mut copy| copy.write_all(contents)),
            Kind::Stream => {
                let opened = File::options().write(true).append(self.path.is_file()).open(&self.path);
                opened.and_then(|mut stream| stream.write_all(contents))
            }
        })
    }
}

/// Follows links, also to a file that is not there yet. It stops at a descriptor, since the file behind
/// that is not what the user named.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    const MOST_LINKS: usize = 40;
    let mut path = std::path::absolute(path)?;
    for _ in 0..MOST_LINKS {
        let (folder, name) = path.parent().zip(path.file_name()).ok_or(io::ErrorKind::IsADirectory)?;
        let folder = folder.canonicalize()?;
        path = folder.join(name);
        if is_descriptor(&path) {
            return Ok(path);
        }
        if !path.is_symlink() {
            // On a disk that ignores case, this gives the one true spelling.
            return Ok(path.canonicalize().unwrap_or(path));
        }
        path = folder.join(path.read_link()?);
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

/// Whether this is in a folder of descriptors, as Linux or the BSDs have them.
fn is_descriptor(path: &Path) -> bool {
    let folder = path.parent().unwrap_or(path);
    folder == Path::new("/dev/fd") || (folder.starts_with("/proc") && folder.ends_with("fd"))
}

#[cfg(unix)]
fn of_descriptor(path: &Path) -> io::Result<Kind> {
    let number = path.file_name().and_then(|name| name.to_str()?.parse::<RawFd>().ok());
    let number = number.filter(|&number| number >= 0 && path.symlink_metadata().is_ok());
    let number = number.ok_or_else(|| io::Error::other("no such descriptor is open"))?;
    if path.starts_with("/proc") && !path.starts_with(fs::canonicalize("/proc/self")?) {
        return Ok(Kind::Stream);
    }
    // This fails if it is open only for reading.
    unless_closed(duplicate(number)?.write(&[]).map(drop))?;
    Ok(Kind::Descriptor(number))
}

/// A copy shares the offset. If its path were opened anew, what the shell writes next would overwrite ours.
#[cfg(unix)]
fn duplicate(number: RawFd) -> io::Result<impl Write> {
    filedescriptor::FileDescriptor::dup(&number).map_err(io::Error::other)
}

#[cfg(not(unix))]
fn of_descriptor(_: &Path) -> io::Result<Kind> {
    Ok(Kind::Stream)
}

/// Writes the outputs. No file is replaced until all else is written, and all contents are safely on disk.
pub fn replace(files: &[(&Destination, Vec<u8>)]) -> Result<(), String> {
    let mut copies = Vec::new();
    for (destination, contents) in files {
        let copy = destination.stage(contents).map_err(|error| cannot_write(&destination.path, &error))?;
        copies.extend(copy.map(|copy| (copy, &destination.path)));
    }
    for (destination, contents) in files {
        destination.write_in_place(contents).map_err(|error| cannot_write(&destination.path, &error))?;
    }
    for (copy, path) in copies {
        copy.persist(path).map_err(|error| cannot_write(path, &error.into()))?;
    }
    Ok(())
}

/// Replaces one file, and makes the folders that it needs.
pub fn save(path: &Path, text: &str) -> Result<(), String> {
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
