//! What lets the tests count command buffers, and abort one.

use std::cell::{Cell, RefCell};

use super::tally::Tally;

thread_local! {
    /// How many command buffers run before one is aborted.
    pub static SPARED: Cell<Option<u32>> = const { Cell::new(None) };
    static UNSUBMITTED: Cell<u32> = const { Cell::new(0) };
    /// The number of command buffers in each.
    pub static SUBMISSIONS: RefCell<Vec<u32>> = const { RefCell::new(Vec::new()) };
}

fn is_next_aborted() -> bool {
    SPARED.replace(SPARED.get().and_then(|spared| spared.checked_sub(1))) == Some(0)
}

/// Gives an aborted command buffer an encoder that is never submitted.
pub struct Aborts {
    device: wgpu::Device,
    pub current: Option<wgpu::CommandEncoder>,
}

impl Aborts {
    pub fn new(device: &wgpu::Device) -> Self {
        Self { device: device.clone(), current: None }
    }

    pub fn begin(&mut self, is_pass: bool) {
        UNSUBMITTED.set(UNSUBMITTED.get() + if is_pass { 2 } else { 1 });
        self.current = is_next_aborted().then(|| self.device.create_command_encoder(&Default::default()));
    }
}

/// The uploads are a command buffer too.
pub fn submitting(has_uploads: bool, tally: Option<&Tally>, queue: &wgpu::Queue) {
    SUBMISSIONS.with_borrow_mut(|all| all.push(UNSUBMITTED.take()));
    if has_uploads
        && is_next_aborted()
        && let Some(tally) = tally
    {
        tally.lose_mark_of_uploads(queue);
    }
}
