//! A backend in worker processes: one for each thread that needs it, replaced when it fails.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use twinlane::ir::Program;
use twinlane::{Capabilities, DispatchConfig, Error};

use super::Host;
use super::process::{Process, WorkerCommand};
use super::wire::Frame;
use crate::fault::{Cause, Fault};
use crate::reply::Reply;
use crate::settings::TIMEOUT;
use crate::staging::Staging;

pub(crate) struct Pool {
    command: WorkerCommand,
    name: String,
    /// What a worker is asked for, which may be `auto`.
    asked_name: String,
    capabilities: Capabilities,
    timeout: Duration,
    idle: Mutex<Vec<Process>>,
}

impl Pool {
    /// Starts the first worker, so that even acquiring the device is out of this process.
    pub fn new(command: &WorkerCommand, backend: &str, timeout: Duration) -> Result<Self, Error> {
        let (process, name, capabilities) = start(command, backend, timeout)?;
        let (command, idle) = (command.clone(), Mutex::new(vec![process]));
        Ok(Self { command, name, asked_name: backend.to_owned(), capabilities, timeout, idle })
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Process>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn ask(&self, request: Frame) -> Result<Reply, Fault> {
        let mut process = self.take()?;
        process.send(request);
        let reply = process.receive(self.timeout, Frame::into_reply)?;
        // After a panic or a failed device, all that the process does may fail.
        if !reply.answer.as_ref().is_err_and(|fault| fault.cause == Cause::Crash) {
            self.idle().push(process);
        }
        Ok(reply)
    }

    fn take(&self) -> Result<Process, Fault> {
        if let Some(process) = self.idle().pop() {
            return Ok(process);
        }
        let problem = match start(&self.command, &self.asked_name, self.timeout) {
            Ok((process, _, capabilities)) if capabilities == self.capabilities => return Ok(process),
            Ok((_, _, other)) => format!("it got another device, {}", other.device),
            Err(error) => error.to_string(),
        };
        Err(Fault::new(Cause::Crash, format!("cannot start a new worker: {problem}")))
    }
}

fn start(
    command: &WorkerCommand,
    backend: &str,
    timeout: Duration,
) -> Result<(Process, String, Capabilities), Error> {
    let mut process = Process::start(command, backend).map_err(|error| {
        Error::device(backend, format!("cannot start {}: {error}", command.program.display()))
    })?;
    // A driver may take longer to wake than a short limit on dispatches allows.
    let greeting = process.receive(timeout.max(TIMEOUT), |frame| frame.into_greeting(backend));
    let (name, capabilities) = greeting.map_err(|fault| Error::device(backend, fault.detail))??;
    Ok((process, name, capabilities))
}

impl Host for Pool {
    fn name(&self) -> &str {
        &self.name
    }

    fn capabilities(&self) -> Capabilities {
        self.capabilities.clone()
    }

    fn dispatch(
        &self,
        program: &Program,
        inputs: &[Vec<u8>],
        config: &DispatchConfig,
        staging: Staging,
    ) -> Reply {
        self.ask(Frame::of_request(program, inputs, config, staging)).unwrap_or_else(Reply::from)
    }
}
