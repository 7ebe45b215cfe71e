//! The inside of a worker process.

use std::process::{self, ExitCode};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;
use std::{io, thread};

use twinlane::ir::Program;
use twinlane_cli_support::backends::acquire_backend;
use twinlane_cli_support::terminal::note;

use super::wire::{Frame, Request};
use super::{Direct, Host};
use crate::fault::Fault;
use crate::parallel::roomy_thread;
use crate::reply::Reply;

/// How long a worker whose harness has gone may take to end by itself.
const GRACE: Duration = Duration::from_secs(1);

/// Answers dispatches from standard input on the backend of this name, until that input ends.
pub fn serve(backend: &str) -> ExitCode {
    let (sender, requests) = mpsc::channel();
    // This thread sees the harness go even while the driver hangs, so no worker outlives it.
    thread::spawn(move || {
        let mut input = io::stdin().lock();
        let _ = std::iter::from_fn(|| Frame::read(&mut input)).try_for_each(|frame| sender.send(frame));
        drop(sender);
        thread::sleep(GRACE);
        // `exit` would run the driver's handlers, which may wait for the work that hangs.
        process::abort();
    });
    let served = thread::scope(|scope| {
        let thread = roomy_thread().spawn_scoped(scope, move || answer_all(backend, &requests))?;
        thread.join().unwrap_or_else(|_| Err(io::Error::other("it panicked")))
    });
    served.map_or_else(
        |error| {
            note(&format!("error: the worker for {backend} stopped: {error}"));
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn answer_all(name: &str, requests: &Receiver<Frame>) -> io::Result<()> {
    let backend = acquire_backend(name).map(Direct::new);
    let device = backend.as_ref().map(|backend| (backend.name(), backend.capabilities()));
    Frame::of_greeting(device).write(&mut io::stdout().lock())?;
    let Ok(backend) = backend else { return Ok(()) };
    for frame in requests {
        let request = frame.into_request().ok_or_else(|| io::Error::other("a request is malformed"))?;
        Frame::of_reply(reply(&backend, &request)).write(&mut io::stdout().lock())?;
    }
    Ok(())
}

fn reply(backend: &Direct, request: &Request) -> Reply {
    match request.text.parse::<Program>() {
        Ok(program) => backend.dispatch(&program, &request.inputs, &request.config, request.staging),
        Err(error) => Fault::from(twinlane::Error::from(error)).into(),
    }
}
