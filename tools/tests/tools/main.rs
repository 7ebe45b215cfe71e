//! Each tool accepts good input, and refuses bad input in its own words.

mod chromium;
mod nvidia;
mod skipping;
mod tint;

use std::fmt::Debug;

use twinlane_tools::{Nvdisasm, Nvrtc, Ptxas, Tint, ToolError};

const _: () = {
    const fn shareable<T: Send + Sync>() {}
    shareable::<(Nvrtc, Ptxas, Nvdisasm, Tint, ToolError)>();
};

#[track_caller]
fn assert_refused<T: Debug>(result: Result<T, ToolError>, words: &str) {
    match result {
        Err(ToolError::Refused { message, .. }) => assert!(message.contains(words), "{message}"),
        other => panic!("expected a refusal with `{words}`, got {other:?}"),
    }
}
