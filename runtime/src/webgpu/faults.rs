//! Turns each way in which wgpu reports a fault into an error. Left alone, most of them panic.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, OnceLock};

use twinlane_lower::CooperativeMatrices;
use wgpu::ErrorFilter;

use super::basics::{NAME, buffer};
use crate::host::lock;
use crate::{Error, Result};

/// What the device has reported outside every error scope. A user's device keeps its own callbacks, so
/// it is not watched.
#[derive(Default)]
struct Faults {
    lost: OnceLock<String>,
    uncaptured: Mutex<Option<String>>,
}

/// An open device, whose faults are caught.
#[derive(Clone)]
pub struct Gpu {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    /// Only an adapter tells of these, so a device that comes without one has none.
    pub matrices: Option<CooperativeMatrices>,
    faults: Arc<Faults>,
}

impl Gpu {
    pub fn new(device: wgpu::Device, queue: wgpu::Queue) -> Self {
        Self { device, queue, matrices: None, faults: Arc::default() }
    }

    /// Takes over the device's callbacks.
    pub fn watched(self) -> Self {
        let (on_loss, on_error) = (Arc::clone(&self.faults), Arc::clone(&self.faults));
        self.device.set_device_lost_callback(move |reason, message| {
            on_loss.lost.get_or_init(|| format!("{reason:?} {message}").trim().into());
        });
        self.device.on_uncaptured_error(Arc::new(move |error| {
            lock(&on_error.uncaptured).get_or_insert_with(|| describe(&error));
        }));
        self
    }

    /// Takes the device for lost from now on, although wgpu does not.
    pub fn lose(&self, message: &str) -> Error {
        Error::device_lost(NAME, self.faults.lost.get_or_init(|| message.into()))
    }

    /// Makes calls to wgpu, and gives the first fault that they raise. `doing` starts its message.
    pub fn guard<T>(&self, doing: &str, calls: impl FnOnce() -> Result<T, String>) -> Result<T> {
        let (device, Faults { lost, uncaptured }) = (&self.device, &*self.faults);
        let say = |message: &str| format!("{doing}: {message}");
        if let Some(message) = lost.get() {
            return Err(Error::device_lost(NAME, say(message)));
        }
        let (outcome, scoped) = scoped(device, calls);
        let is_out_of_memory = matches!(scoped, Some(wgpu::Error::OutOfMemory { .. }));
        let reported = (lost.get().cloned())
            .or_else(|| scoped.map(|error| describe(&error)))
            .or_else(|| lock(uncaptured).take());
        let message = match (reported, outcome) {
            (None, Ok(value)) => return Ok(value),
            (Some(message), Ok(_)) | (None, Err(message)) => message,
            (Some(reported), Err(message)) => format!("{message}\n{reported}"),
        };
        if lost.get().is_some() || (!is_out_of_memory && is_lost(device)) {
            lost.get_or_init(|| message.clone());
            return Err(Error::device_lost(NAME, say(&message)));
        }
        let error = if is_out_of_memory { Error::out_of_memory } else { Error::device };
        Err(error(NAME, say(&message)))
    }
}

/// What the calls give, and the gravest fault that they raise.
fn scoped<T>(
    device: &wgpu::Device,
    calls: impl FnOnce() -> Result<T, String>,
) -> (Result<T, String>, Option<wgpu::Error>) {
    // Scopes belong to a thread, so other threads' faults don't land here.
    let filters = [ErrorFilter::Validation, ErrorFilter::Internal, ErrorFilter::OutOfMemory];
    let scopes = filters.map(|filter| device.push_error_scope(filter));
    // wgpu has no way but a panic to say that the device was lost during a wait.
    let outcome = catch_unwind(AssertUnwindSafe(calls)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        Err(text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("wgpu panicked").into())
    });
    (outcome, scopes.into_iter().rev().map(|scope| pollster::block_on(scope.pop())).fold(None, Option::or))
}

/// Needs neither a callback nor memory: only a lost device finds no fault with a buffer that has no use.
fn is_lost(device: &wgpu::Device) -> bool {
    let (_, fault) = scoped(device, || Ok(buffer(device, 4, wgpu::BufferUsages::empty())));
    fault.is_none()
}

/// An error with its causes, which wgpu includes for some errors and not for others.
pub fn describe(error: &dyn std::error::Error) -> String {
    let mut text = error.to_string().trim().to_owned();
    for cause in std::iter::successors(error.source(), |cause| cause.source()) {
        let cause = cause.to_string();
        if !text.contains(cause.trim()) {
            text = format!("{text}: {}", cause.trim());
        }
    }
    text
}
