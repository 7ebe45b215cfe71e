//! One Chromium process with one tab, driven by the DevTools protocol over a pair of pipes.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::ToolError;

pub(super) const TOOL: &str = "chromium";

const TIME_LIMIT: Duration = Duration::from_secs(300);

/// Chromium takes the protocol on descriptors 3 and 4, which a shell can set up with no `unsafe`.
/// It won't start as root with its sandbox, so that is turned off for root alone.
const LAUNCHER: &str = r#"[ "$(id -u)" != 0 ] || set -- --no-sandbox "$@"
exec "$0" "$@" 3<&0 4>&1 </dev/null >&2"#;

const FLAGS: [&str; 13] = [
    "--headless",
    "--remote-debugging-pipe",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--enable-unsafe-webgpu",
    "--use-webgpu-adapter=swiftshader",
    // A slow kernel on a busy machine is no hang.
    "--disable-gpu-watchdog",
];

#[derive(Debug)]
pub(super) struct Browser {
    child: Child,
    /// Closing it ends the browser.
    commands: Option<ChildStdin>,
    messages: Receiver<Value>,
    stderr: File,
    last_id: u64,
    /// The tab, once there is one.
    session: Option<Value>,
    has_loaded: bool,
    errors: Vec<String>,
    requests: Vec<String>,
    _profile: TempDir,
}

impl Browser {
    pub fn start(program: &Path) -> Result<Self, ToolError> {
        let mut browser = Self::spawn(program)
            .map_err(|error| ToolError::failed(TOOL, format!("{}: {error}", program.display())))?;
        let tab = browser.call("Target.createTarget", json!({ "url": "about:blank" }))?;
        let request = json!({ "targetId": tab["targetId"], "flatten": true });
        browser.session = Some(browser.call("Target.attachToTarget", request)?["sessionId"].take());
        for domain in ["Page", "Runtime", "Log", "Network", "Inspector"] {
            browser.call(&format!("{domain}.enable"), json!({}))?;
        }
        browser.resize(1280, 800)?;
        Ok(browser)
    }

    fn spawn(program: &Path) -> io::Result<Self> {
        let (profile, stderr) = (TempDir::new()?, tempfile::tempfile()?);
        let mut child = Command::new("sh")
            .args(["-c", LAUNCHER])
            .arg(program)
            .args(FLAGS)
            .arg(format!("--user-data-dir={}", profile.path().display()))
            // This names the driver for wgpu, and would hide Chromium's own.
            .env_remove("VK_DRIVER_FILES")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(stderr.try_clone()?)
            .spawn()?;
        let stdout = BufReader::new(child.stdout.take().expect("it is piped"));
        let (read, messages) = mpsc::channel();
        let parsed = stdout.split(0).map_while(|bytes| serde_json::from_slice(&bytes.ok()?).ok());
        thread::spawn(move || parsed.into_iter().try_for_each(|message| read.send(message)));
        Ok(Self {
            commands: child.stdin.take(),
            child,
            messages,
            stderr,
            last_id: 0,
            session: None,
            has_loaded: false,
            errors: Vec::new(),
            requests: Vec::new(),
            _profile: profile,
        })
    }

    pub fn resize(&mut self, width: u32, height: u32) -> Result<(), ToolError> {
        let metrics = json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        self.call("Emulation.setDeviceMetricsOverride", metrics).map(drop)
    }

    pub fn load(&mut self, address: &str) -> Result<(), ToolError> {
        if let Some(error) = self.call("Page.navigate", json!({ "url": address }))?["errorText"].as_str() {
            return Err(ToolError::failed(TOOL, format!("{address}: {error}")));
        }
        while !self.has_loaded {
            self.receive()?;
        }
        Ok(())
    }

    pub fn call(&mut self, method: &str, params: Value) -> Result<Value, ToolError> {
        self.last_id += 1;
        let mut command = json!({ "id": self.last_id, "method": method, "params": params });
        if let Some(session) = &self.session {
            command["sessionId"] = session.clone();
        }
        // If the process has gone, the lack of an answer says so.
        let _ = self.commands.as_mut().map(|pipe| pipe.write_all(format!("{command}\0").as_bytes()));
        loop {
            let mut message = self.receive()?;
            if message["id"] == self.last_id {
                return match message.get("error") {
                    Some(error) => Err(ToolError::failed(TOOL, format!("{method}: {}", error["message"]))),
                    None => Ok(message["result"].take()),
                };
            }
        }
    }

    pub fn take_errors(&mut self) -> Vec<String> {
        std::mem::take(&mut self.errors)
    }

    pub fn requests(&self) -> &[String] {
        &self.requests
    }

    /// The next message. If it is an event that matters, that is noted.
    fn receive(&mut self) -> Result<Value, ToolError> {
        let message = self.messages.recv_timeout(TIME_LIMIT).map_err(|error| match error {
            RecvTimeoutError::Timeout => self.failure(&format!("it gave no answer in {TIME_LIMIT:?}")),
            RecvTimeoutError::Disconnected => self.failure("it ended"),
        })?;
        let event = &message["params"];
        match message["method"].as_str().unwrap_or_default() {
            "Inspector.targetCrashed" => return Err(self.failure("its tab crashed")),
            // The blank page that the tab starts with has a load event too, but asks for nothing.
            "Page.loadEventFired" => self.has_loaded = !self.requests.is_empty(),
            "Network.requestWillBeSent" => {
                let address = text(&event["request"]["url"]);
                if !address.ends_with("/favicon.ico") {
                    self.requests.push(address);
                }
            }
            "Runtime.exceptionThrown" => self.errors.push(exception_text(&event["exceptionDetails"])),
            "Runtime.consoleAPICalled" if event["type"] == "error" || event["type"] == "assert" => {
                let parts: Vec<_> = event["args"].as_array().into_iter().flatten().map(object_text).collect();
                self.errors.push(parts.join(" "));
            }
            "Log.entryAdded" if event["entry"]["level"] == "error" => {
                self.errors.push(format!("{} ({})", text(&event["entry"]["text"]), event["entry"]["url"]));
            }
            _ => {}
        }
        Ok(message)
    }

    fn failure(&mut self, trouble: &str) -> ToolError {
        let mut said = String::new();
        let _ = self.stderr.rewind().and_then(|()| self.stderr.read_to_string(&mut said));
        ToolError::failed(TOOL, format!("{trouble}\n{said}").trim_end())
    }
}

impl Drop for Browser {
    /// Lets the browser end its own children and let go of its profile, before it is killed.
    fn drop(&mut self) {
        self.commands = None;
        while self.messages.recv_timeout(Duration::from_secs(10)).is_ok() {}
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn object_text(object: &Value) -> String {
    text(object.get("description").unwrap_or(&object["value"]))
}

pub(super) fn exception_text(details: &Value) -> String {
    details.get("exception").map_or_else(|| text(&details["text"]), object_text)
}

pub(super) fn from_base64(text: &str) -> Option<Vec<u8>> {
    const DIGITS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let mut bytes = Vec::new();
    for group in text.trim_end_matches('=').as_bytes().chunks(4) {
        let push = |bits: usize, digit: &u8| Some(bits << 6 | DIGITS.iter().position(|d| d == digit)?);
        let bits = (group.iter().try_fold(0, push)? << (6 * (4 - group.len()))) as u32;
        bytes.extend(&bits.to_be_bytes()[1..group.len()]);
    }
    Some(bytes)
}
