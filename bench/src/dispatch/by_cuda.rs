//! `add_one` as one would write it by hand for the CUDA driver, keeping all that can be kept.

use std::ffi::{CString, c_void};
use std::sync::Arc;

use cudarc::driver::result::{self, module, stream};
use cudarc::driver::{CudaContext, sys};

use super::contest::Side;
use crate::error::Result;

const PTX: &str = include_str!("add_one.ptx");

/// What the driver has given so far; the rest is null.
struct Held {
    context: Arc<CudaContext>,
    stream: sys::CUstream,
    module: sys::CUmodule,
    buffers: [sys::CUdeviceptr; 2],
    pinned: *mut c_void,
}

impl Drop for Held {
    fn drop(&mut self) {
        self.context.bind_to_thread().ok();
        // SAFETY: each handle is live, is released once, and is idle after the wait.
        unsafe {
            if !self.stream.is_null() {
                stream::synchronize(self.stream).and(stream::destroy(self.stream)).ok();
            }
            if !self.module.is_null() {
                module::unload(self.module).ok();
            }
            for buffer in self.buffers.into_iter().filter(|&buffer| buffer != 0) {
                result::free_sync(buffer).ok();
            }
            if !self.pinned.is_null() {
                result::free_host(self.pinned).ok();
            }
        }
    }
}

pub fn add_one(context: &Arc<CudaContext>, words: Vec<u32>, zeroes: bool) -> Result<Side<'static>> {
    let (bytes, ptx) = (size_of_val(&words[..]), CString::new(PTX)?);
    let mut held = Held {
        context: Arc::clone(context),
        stream: std::ptr::null_mut(),
        module: std::ptr::null_mut(),
        buffers: [0; 2],
        pinned: std::ptr::null_mut(),
    };
    context.bind_to_thread()?;
    held.stream = stream::create(stream::StreamKind::NonBlocking)?;
    // SAFETY: the context is current, the text ends in a zero, and no memory is read before it is written.
    let function = unsafe {
        held.module = module::load_data(ptx.as_ptr().cast())?;
        held.buffers[0] = result::malloc_sync(bytes)?;
        held.buffers[1] = result::malloc_sync(bytes)?;
        held.pinned = result::malloc_host(bytes, 0)?;
        module::get_function(held.module, c"add_one".into())?
    };
    Ok(Box::new(move |result| {
        held.context.bind_to_thread()?;
        let ([mut input, mut out], mut count) = (held.buffers, words.len() as u32);
        let grid = (count.div_ceil(256), 1, 1);
        let mut arguments = [(&raw mut input).cast(), (&raw mut out).cast(), (&raw mut count).cast()];
        // SAFETY: every buffer has `count` words, the arguments are the kernel's, and the host touches the
        // pinned memory only while the stream is idle.
        unsafe {
            held.pinned.cast::<u32>().copy_from_nonoverlapping(words.as_ptr(), words.len());
            sys::cuMemcpyHtoDAsync_v2(input, held.pinned, bytes, held.stream).result()?;
            if zeroes {
                result::memset_d8_async(out, 0, bytes, held.stream)?;
            }
            result::launch_kernel(function, grid, (256, 1, 1), 0, held.stream, &mut arguments)?;
            sys::cuMemcpyDtoHAsync_v2(held.pinned, out, bytes, held.stream).result()?;
            stream::synchronize(held.stream)?;
            result.clear();
            result.extend_from_slice(std::slice::from_raw_parts(held.pinned.cast(), bytes));
        }
        Ok(())
    }))
}
