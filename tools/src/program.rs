//! Finding a tool's executable, and running it to its end.

use std::ffi::OsStr;
use std::path::{self, Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, io, thread};

use tempfile::{NamedTempFile, TempDir};

use crate::ToolError;

/// ptxas takes long over the largest kernels, but never this long.
const TIME_LIMIT: Duration = Duration::from_secs(600);

/// The path in an environment variable, made absolute. Unset and empty mean the same.
pub(crate) fn configured_path(tool: &'static str, variable: &str) -> Result<Option<PathBuf>, ToolError> {
    let Some(value) = env::var_os(variable).filter(|value| !value.is_empty()) else { return Ok(None) };
    match path::absolute(&value) {
        Ok(path) if path.exists() => Ok(Some(path)),
        _ => {
            Err(ToolError::missing(tool, format!("{variable} is {}, which does not exist", value.display())))
        }
    }
}

/// An executable, and the tool that its errors are charged to.
#[derive(Clone, Debug)]
pub(crate) struct Program {
    tool: &'static str,
    path: PathBuf,
    pub time_limit: Duration,
}

impl Program {
    /// The program that `variable` names, else `name` on `PATH`.
    pub(crate) fn find(tool: &'static str, variable: &str, name: &str) -> Result<Self, ToolError> {
        let path = configured_path(tool, variable)?.or_else(|| on_path(name));
        let lacking = || ToolError::missing(tool, format!("{variable} is not set and {name} is not on PATH"));
        Ok(Self { tool, path: path.ok_or_else(lacking)?, time_limit: TIME_LIMIT })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// A temporary folder that holds one file.
    pub(crate) fn stage(&self, name: &str, contents: &[u8]) -> Result<TempDir, ToolError> {
        TempDir::new()
            .and_then(|folder| fs::write(folder.path().join(name), contents).map(|()| folder))
            .map_err(|error| ToolError::failed(self.tool, format!("cannot write a temporary file: {error}")))
    }

    /// Runs in `folder`, so that messages name files without a random prefix.
    pub(crate) fn run(&self, folder: &Path, args: &[impl AsRef<OsStr>]) -> Result<Output, ToolError> {
        let output = output_in_time(Command::new(&self.path).args(args).current_dir(folder), self.time_limit)
            .map_err(|error| ToolError::failed(self.tool, format!("{}: {error}", self.path.display())))?;
        let said = || String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned();
        match output.status.code() {
            Some(0) => Ok(output),
            Some(_) => Err(ToolError::refused(self.tool, &said())),
            None => Err(ToolError::failed(self.tool, format!("{}\n{}", output.status, said()))),
        }
    }
}

/// As `Command::output`, but it kills a program that takes too long. Files can't fill up as pipes do.
fn output_in_time(command: &mut Command, limit: Duration) -> io::Result<Output> {
    let (stdout, stderr) = (NamedTempFile::new()?, NamedTempFile::new()?);
    let mut child = command.stdin(Stdio::null()).stdout(stdout.reopen()?).stderr(stderr.reopen()?).spawn()?;
    let start = Instant::now();
    while start.elapsed() < limit {
        if let Some(status) = child.try_wait()? {
            return Ok(Output { status, stdout: fs::read(stdout.path())?, stderr: fs::read(stderr.path())? });
        }
        thread::sleep((start.elapsed() / 16).clamp(Duration::from_millis(1), Duration::from_millis(100)));
    }
    child.kill().and_then(|()| child.wait())?;
    Err(io::Error::new(io::ErrorKind::TimedOut, format!("it gave no answer within {limit:?}")))
}

fn on_path(name: &str) -> Option<PathBuf> {
    let file = format!("{name}{}", env::consts::EXE_SUFFIX);
    let found = env::split_paths(&env::var_os("PATH")?).map(|dir| dir.join(&file)).find(|p| p.is_file())?;
    path::absolute(found).ok()
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_program_that_does_not_end_is_killed() {
        let error = output_in_time(Command::new("sleep").arg("1000"), Duration::from_millis(20)).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::TimedOut);
    }
}
