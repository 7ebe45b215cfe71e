//! One worker process, from the outside.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use twinlane_cli_support::terminal::note;

use super::wire::Frame;
use crate::fault::{Cause, Fault};

/// How many of a dead worker's last lines are shown, and how much of each.
const LAST_LINES: usize = 10;
const LINE_CHARACTERS: usize = 400;
/// How long a worker that is ending may take to end, and its last words to arrive.
const GRACE: Duration = Duration::from_secs(2);

/// How to start a process that calls `serve`. The backend's name is its last argument.
#[derive(Clone, Debug)]
pub struct WorkerCommand {
    /// The executable.
    pub program: PathBuf,
    /// The arguments before the backend's name.
    pub arguments: Vec<OsString>,
}

/// Threads serve its pipes, so that a time limit covers both ways. Dropping it ends it.
pub(super) struct Process {
    child: Child,
    /// `None` closes the worker's input, which asks it to end.
    requests: Option<Sender<Frame>>,
    answers: Receiver<Frame>,
    last_words: Receiver<VecDeque<String>>,
}

impl Process {
    pub fn start(command: &WorkerCommand, backend: &str) -> io::Result<Self> {
        let child = Command::new(&command.program)
            .args(&command.arguments)
            .arg(backend)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        let (requests, to_write) = mpsc::channel::<Frame>();
        let (read, answers) = mpsc::channel();
        let (said, last_words) = mpsc::channel();
        let mut process = Self { child, requests: Some(requests), answers, last_words };
        let Child { stdin, stdout, stderr, .. } = &mut process.child;
        let ((mut stdin, stdout), stderr) =
            stdin.take().zip(stdout.take()).zip(stderr.take()).expect("all three are piped");
        let mut stdout = BufReader::new(stdout);
        thread::Builder::new()
            .spawn(move || to_write.iter().try_for_each(|frame| frame.write(&mut stdin)))?;
        thread::Builder::new()
            .spawn(move || std::iter::from_fn(|| Frame::read(&mut stdout)).all(|it| read.send(it).is_ok()))?;
        thread::Builder::new().spawn(move || said.send(relay(stderr)))?;
        Ok(process)
    }

    /// If the process has gone, the lack of an answer says so.
    pub fn send(&self, frame: Frame) {
        let _ = self.requests.as_ref().map(|requests| requests.send(frame));
    }

    /// The next frame, as `decode` reads it. After a fault the process has ended.
    pub fn receive<T>(
        &mut self,
        timeout: Duration,
        decode: impl FnOnce(Frame) -> Option<T>,
    ) -> Result<T, Fault> {
        let (cause, mut message) = match self.answers.recv_timeout(timeout).map(decode) {
            Ok(Some(decoded)) => return Ok(decoded),
            Err(RecvTimeoutError::Timeout) => {
                self.end(Duration::ZERO);
                (Cause::Hang, format!("hung: no answer in {timeout:?}, so its process was killed"))
            }
            Ok(None) => (Cause::Crash, format!("crashed: its answer made no sense ({})", self.end(GRACE))),
            Err(RecvTimeoutError::Disconnected) => {
                (Cause::Crash, format!("crashed: its process ended ({})", self.end(GRACE)))
            }
        };
        let lines = Vec::from(self.last_words.recv_timeout(GRACE).unwrap_or_default());
        if !lines.is_empty() {
            message += &format!("; its last words:\n{}", lines.join("\n"));
        }
        Err(Fault::new(cause, message))
    }

    /// Asks the process to end, kills it if it has not within `grace`, and says how it ended.
    fn end(&mut self, grace: Duration) -> String {
        self.requests = None;
        let start = Instant::now();
        while start.elapsed() < grace && matches!(self.child.try_wait(), Ok(None)) {
            thread::sleep(Duration::from_millis(2));
        }
        let _ = self.child.kill();
        self.child.wait().map_or_else(|error| error.to_string(), |status| status.to_string())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.end(GRACE);
        let _ = self.last_words.recv_timeout(GRACE);
    }
}

/// Passes on what a driver says, as if it were in this process, and gives the last of it.
fn relay(stderr: impl Read) -> VecDeque<String> {
    let mut last = VecDeque::new();
    for line in BufReader::new(stderr).split(b'\n').map_while(Result::ok) {
        let line = String::from_utf8_lossy(&line);
        note(&line);
        if last.len() == LAST_LINES {
            last.pop_front();
        }
        last.push_back(line.chars().filter(|c| !c.is_control()).take(LINE_CHARACTERS).collect());
    }
    last
}
