//! Tint, the WGSL compiler of Chromium, kept running in a Node process.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use crate::ToolError;
use crate::program::{Program, configured_path};

const TOOL: &str = "tint";
const SCRIPT: &str = include_str!("tint.mjs");
const TIME_LIMIT: Duration = Duration::from_secs(120);

/// Validates WGSL as a browser does, with `shader-f16` and `subgroups` on offer.
///
/// Each value keeps one Node process, so share it: starting takes far longer than a shader does.
#[derive(Debug)]
pub struct Tint {
    node: Program,
    folder: PathBuf,
    server: Mutex<Option<Server>>,
}

impl Tint {
    /// Starts Node (`TWINLANE_NODE`, else on `PATH`) on the npm package `webgpu`, which it looks for
    /// from the folder `TWINLANE_TINT`, else from the current one.
    pub fn find() -> Result<Self, ToolError> {
        let folder = match configured_path(TOOL, "TWINLANE_TINT")? {
            Some(folder) => folder,
            None => std::env::current_dir().map_err(|error| ToolError::failed(TOOL, error))?,
        };
        let node = Program::find(TOOL, "TWINLANE_NODE", "node")?;
        let server = Mutex::new(Some(Server::start(&node, &folder)?));
        Ok(Self { node, folder, server })
    }

    /// Parses and checks a module. A refusal holds Tint's messages, each with its line and column.
    ///
    /// Warnings pass, and no pipeline is made, so device limits are not checked. A process that has
    /// died, or gives no answer in two minutes, is replaced.
    pub fn validate(&self, wgsl: &str) -> Result<(), ToolError> {
        let mut slot = self.server.lock().unwrap_or_else(PoisonError::into_inner);
        let running = slot.take().and_then(Server::if_running);
        let mut server = running.map_or_else(|| Server::start(&self.node, &self.folder), Ok)?;
        // If the process has gone, the lack of an answer says so.
        let _ = server.requests.send(format!("{}\n", serde_json::Value::from(wgsl)));
        let verdict = server.answer(TIME_LIMIT)?;
        *slot = Some(server);
        verdict.map_or(Ok(()), |message| Err(ToolError::refused(TOOL, &message)))
    }
}

/// A Node process that runs [`SCRIPT`]. Threads serve its pipes, so that the time limit covers both ways.
#[derive(Debug)]
struct Server {
    child: Child,
    requests: Sender<String>,
    answers: Receiver<String>,
    stderr: File,
}

impl Server {
    fn start(node: &Program, folder: &Path) -> Result<Self, ToolError> {
        let mut server = Self::spawn(node.path(), folder).map_err(|error| {
            ToolError::failed(TOOL, format!("{} in {}: {error}", node.path().display(), folder.display()))
        })?;
        server.answer(TIME_LIMIT)?.map_or(Ok(server), |reason| Err(ToolError::missing(TOOL, reason)))
    }

    fn spawn(node: &Path, folder: &Path) -> io::Result<Self> {
        let stderr = tempfile::tempfile()?;
        let mut child = Command::new(node)
            .args(["--input-type=module", "--eval", SCRIPT])
            .current_dir(folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(stderr.try_clone()?)
            .spawn()?;
        let (mut stdin, stdout) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        let (requests, to_write) = mpsc::channel::<String>();
        let (read, answers) = mpsc::channel();
        thread::spawn(move || to_write.iter().try_for_each(|line| stdin.write_all(line.as_bytes())));
        thread::spawn(move || answers_in(stdout).try_for_each(|answer| read.send(answer)));
        Ok(Self { child, requests, answers, stderr })
    }

    fn if_running(mut self) -> Option<Self> {
        matches!(self.child.try_wait(), Ok(None)).then_some(self)
    }

    /// The next answer: a complaint, or none. After an error the server is of no more use.
    fn answer(&mut self, limit: Duration) -> Result<Option<String>, ToolError> {
        let trouble = match self.answers.recv_timeout(limit) {
            Ok(line) => match serde_json::from_str(&line) {
                Ok(answer) => return Ok(answer),
                Err(_) => format!("node printed `{line}`"),
            },
            Err(RecvTimeoutError::Timeout) => format!("node gave no answer in {limit:?}"),
            Err(RecvTimeoutError::Disconnected) => "node ended".to_owned(),
        };
        let status = self.stop();
        let mut said = String::new();
        let _ = self.stderr.rewind().and_then(|()| self.stderr.read_to_string(&mut said));
        Err(ToolError::failed(TOOL, format!("{trouble} ({status})\n{said}").trim_end()))
    }

    /// Ends the process, and says how it ended.
    fn stop(&mut self) -> String {
        let _ = self.child.kill();
        self.child.wait().map_or_else(|error| error.to_string(), |status| status.to_string())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stop();
    }
}

/// What follows the NUL on each line that has one. The rest is Dawn's own printing.
fn answers_in(stdout: impl Read) -> impl Iterator<Item = String> {
    let lines = BufReader::new(stdout).split(b'\n').map_while(Result::ok);
    lines.filter_map(|line| Some(String::from_utf8_lossy(&line).split_once('\0')?.1.to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::available;

    #[test]
    fn a_dead_process_is_replaced() {
        let Some(tint) = available(Tint::find()) else { return };
        tint.server.lock().unwrap().as_mut().unwrap().stop();
        assert_eq!(tint.validate("fn f() {}"), Ok(()));
    }

    #[test]
    fn a_silent_process_is_ended() {
        let Some(tint) = available(Tint::find()) else { return };
        let mut server = tint.server.lock().unwrap().take().unwrap();
        // Nothing was asked, so no answer comes.
        let error = server.answer(Duration::from_millis(1)).unwrap_err();
        assert!(
            matches!(&error, ToolError::Failed { reason, .. } if reason.contains("no answer")),
            "{error}"
        );
        assert!(server.if_running().is_none());
    }
}
