//! Turns each way in which wgpu reports a fault into an error. Left alone, most of them panic.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, OnceLock};

use wgpu::ErrorFilter;

use super::NAME;
use crate::Error;
use crate::engine::lock;

/// What the device has reported outside every error scope.
#[derive(Default)]
pub struct Faults {
    lost: OnceLock<String>,
    uncaptured: Mutex<Option<String>>,
}

impl Faults {
    pub fn watch(device: &wgpu::Device) -> Arc<Self> {
        let faults = Arc::new(Self::default());
        let (on_loss, on_error) = (Arc::clone(&faults), Arc::clone(&faults));
        device.set_device_lost_callback(move |reason, message| {
            on_loss.lost.get_or_init(|| format!("the device was lost ({reason:?}): {message}"));
        });
        device.on_uncaptured_error(Arc::new(move |error| {
            lock(&on_error.uncaptured).get_or_insert_with(|| describe(&error));
        }));
        faults
    }

    /// Makes calls to wgpu, and gives the first fault that they raise. `doing` starts its message.
    pub fn guard<T>(
        &self,
        device: &wgpu::Device,
        doing: &str,
        calls: impl FnOnce() -> Result<T, String>,
    ) -> Result<T, Error> {
        let fail = |message: &str| Error::device(NAME, format!("{doing}: {message}"));
        if let Some(message) = self.lost.get() {
            return Err(fail(message));
        }
        // Scopes belong to a thread, so other threads' faults don't land here.
        let filters = [ErrorFilter::Validation, ErrorFilter::Internal, ErrorFilter::OutOfMemory];
        let scopes = filters.map(|filter| device.push_error_scope(filter));
        // wgpu has no way but a panic to say that the device was lost during a wait.
        let outcome = catch_unwind(AssertUnwindSafe(calls)).unwrap_or_else(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            Err(text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("wgpu panicked").into())
        });
        let scoped =
            scopes.into_iter().rev().map(|scope| pollster::block_on(scope.pop())).fold(None, Option::or);
        let reported = (self.lost.get().cloned())
            .or_else(|| scoped.map(|error| describe(&error)))
            .or_else(|| lock(&self.uncaptured).take());
        match (reported, outcome) {
            (None, Ok(value)) => Ok(value),
            (Some(message), Ok(_)) | (None, Err(message)) => Err(fail(&message)),
            (Some(reported), Err(message)) => Err(fail(&format!("{message}\n{reported}"))),
        }
    }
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
