//! The files that a command reads. `-` is standard input.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::terminal::wrong_usage;

/// Whether this is `-`, which stands for standard input or output.
pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// What messages call the file.
pub fn input_name(path: &Path) -> String {
    if is_standard_stream(path) { "<stdin>".to_owned() } else { path.display().to_string() }
}

/// Ends the process if standard input or a pipe is among the paths twice, under any names, since the second
/// would read as empty.
pub fn check_stdin_is_named_once(paths: impl IntoIterator<Item = impl AsRef<Path>>) {
    let paths = Vec::from_iter(paths);
    let is_stdin =
        |path: &Path| ["-", "/dev/stdin", "/dev/fd/0"].iter().any(|name| path.as_os_str() == *name);
    for (at, path) in paths.iter().map(AsRef::as_ref).enumerate() {
        let is_same = |other: &&Path| (is_stdin(path) && is_stdin(other)) || is_one_pipe(path, other);
        if let Some(earlier) = paths[..at].iter().map(AsRef::as_ref).find(is_same) {
            let (earlier, path) = (earlier.display(), path.display());
            wrong_usage(&format!(
                "`{earlier}` and `{path}` are one stream, which can be read only once; put one in a file"
            ));
        }
    }
}

#[cfg(unix)]
fn is_one_pipe(one: &Path, other: &Path) -> bool {
    use std::os::unix::fs::{FileTypeExt, MetadataExt};
    let identity = |path: &Path| {
        let file = if is_standard_stream(path) { Path::new("/dev/stdin") } else { path }.metadata().ok()?;
        (file.file_type().is_fifo() || file.file_type().is_socket()).then(|| (file.dev(), file.ino()))
    };
    identity(one).is_some_and(|one| Some(one) == identity(other))
}

#[cfg(not(unix))]
fn is_one_pipe(_: &Path, _: &Path) -> bool {
    false
}

/// Opens a file, to read it as a stream.
///
/// # Errors
/// Names the file, and says why it is unreadable.
pub fn open(path: &Path) -> Result<Box<dyn Read>, String> {
    if is_standard_stream(path) {
        return Ok(Box::new(io::stdin()));
    }
    Ok(Box::new(File::open(path).map_err(|error| cannot_read(path, &error))?))
}

pub(crate) fn cannot_read(path: &Path, error: &io::Error) -> String {
    format!("cannot read {}: {error}", input_name(path))
}
