//! Runs twinlane programs on CUDA, wgpu and a reference interpreter.
