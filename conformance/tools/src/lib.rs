//! Finds and runs the outside judges of emitted code: ptxas, nvdisasm, NVRTC and Tint.
