//! What every call passes through: the lock, the checks of its class, injected failures and reports.

use std::cell::Cell;
use std::fs::OpenOptions;
use std::io::Write;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use crate::code::{Code, Failure, Result, violation};
use crate::driver::Driver;

/// The variable that names the file to which violations are appended.
const LOG: &str = "TWINLANE_CUDA_SIM_LOG";

#[derive(Default)]
pub struct Gate {
    pub driver: Driver,
    /// How many calls are to pass before one fails, and with what.
    pub planned_failure: Option<(u64, Code)>,
    /// The call that was made to fail.
    pub failed_call: Option<&'static str>,
}

pub fn lock() -> MutexGuard<'static, Gate> {
    static GATE: LazyLock<Mutex<Gate>> = LazyLock::new(Mutex::default);
    GATE.lock().unwrap_or_else(PoisonError::into_inner)
}

thread_local! {
    /// Whether a test has asked for this thread's violations, which are then only counted.
    pub static EXPECTING: Cell<bool> = const { Cell::new(false) };
}

/// What a call needs, and how it fails.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    /// May come before `cuInit`.
    First,
    /// Needs no context.
    Global,
    /// Needs a current context, in a process whose work has not faulted.
    Ordinary,
    /// As `Ordinary`, and "potentially unsafe" during capture.
    Blocking,
    /// Undoes something outside a context. It takes effect even when it gives an error, as a call does
    /// that reports an earlier fault; else no caller could avoid a leak.
    GlobalUndo,
    /// Undoes something in the current context, in the same way.
    Undo,
    /// As `Undo`, and "potentially unsafe" during capture.
    BlockingUndo,
}

/// Makes a call. `body` is given the current context's device, if the class needs one.
pub fn call(name: &'static str, class: Class, body: impl FnOnce(&mut Driver, usize) -> Result) -> Code {
    let gate = &mut *lock();
    let injected = gate.planned_failure.take_if(|(left, _)| *left == 0).map(|(_, code)| code);
    if let Some((left, _)) = &mut gate.planned_failure {
        *left -= 1;
    }
    if injected.is_some() {
        gate.failed_call = Some(name);
    }
    let driver = &mut gate.driver;
    let code = match admit(driver, class, injected, body) {
        Ok(()) => Code::Success,
        Err(Failure::Plain(code)) => code,
        Err(Failure::Violation(code, message)) => {
            driver.violations.push(message);
            code
        }
    };
    for message in driver.violations.drain(..) {
        driver.counts.violations += 1;
        if !EXPECTING.get() {
            report(name, &message);
        }
    }
    code
}

fn admit(
    driver: &mut Driver,
    class: Class,
    injected: Option<Code>,
    body: impl FnOnce(&mut Driver, usize) -> Result,
) -> Result {
    use Class::{Blocking, BlockingUndo, First, Global, GlobalUndo, Undo};
    if class != First && !driver.initialised {
        return Err(violation!(NotInitialized, "cuInit has not been called"));
    }
    let device =
        (!matches!(class, First | Global | GlobalUndo)).then(|| driver.current_device()).transpose()?;
    if matches!(class, Blocking | BlockingUndo) {
        driver.refuse_during_capture()?;
    }
    let error = injected.or(device.and(driver.sticky));
    if error.is_none() || matches!(class, GlobalUndo | Undo | BlockingUndo) {
        body(driver, device.unwrap_or_default())?;
    }
    error.map_or(Ok(()), |code| Err(code.into()))
}

fn report(call: &str, message: &str) {
    let line = format!("cuda-sim: violation in {call}: {message}\n");
    std::io::stderr().write_all(line.as_bytes()).ok();
    let append = |path| OpenOptions::new().append(true).open(path)?.write_all(line.as_bytes());
    // With no log to tell the tale, only the exit status can.
    if std::env::var_os(LOG).is_none_or(|path| append(path).is_err()) {
        std::process::abort();
    }
}
