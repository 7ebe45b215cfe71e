//! SwiftShader, a second Vulkan driver for the CPU. Chromium ships it.

use std::path::PathBuf;

use crate::ToolError;
use crate::program::configured_path;

/// What `VK_DRIVER_FILES` must be for a program's `wgpu` backend to run on SwiftShader.
pub fn swiftshader() -> Result<PathBuf, ToolError> {
    let (tool, variable) = ("swiftshader", "TWINLANE_SWIFTSHADER");
    configured_path(tool, variable)?.ok_or_else(|| ToolError::missing(tool, format!("{variable} is not set")))
}
