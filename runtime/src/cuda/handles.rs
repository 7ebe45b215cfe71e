//! Owners of the driver's objects. Each keeps its context alive, and frees its object once.
//!
//! A fault in a `Drop` is ignored: it means that the context is broken, which the next call reports.

use std::ffi::{CString, c_void};
use std::ptr;
use std::sync::Arc;

use cudarc::driver::sys::{self, CUjit_option, CUresult};

use super::driver::{Fault, Gpu, call, text_before_nul};

/// One of the driver's opaque pointers.
struct Handle<T>(*mut T);

// SAFETY: we never read through it, and the driver's calls may be made from any thread at any time.
unsafe impl<T> Send for Handle<T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Handle<T> {}

/// A GPU's primary context, which the process's other users of CUDA share.
pub struct Context {
    handle: Handle<sys::CUctx_st>,
    device: sys::CUdevice,
}

impl Context {
    pub fn retain(gpu: &Gpu) -> Result<Arc<Self>, Fault> {
        let mut handle = ptr::null_mut();
        // SAFETY: the device came from the driver, and the pointer is to a live local.
        unsafe { call!(cuDevicePrimaryCtxRetain(&mut handle, gpu.handle())) }?;
        Ok(Arc::new(Self { handle: Handle(handle), device: gpu.handle() }))
    }

    /// Makes calls with this context current, and then gives the thread back the one that it had.
    fn enter<T>(&self, calls: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
        // SAFETY: the context is retained for as long as `self` lives.
        unsafe { call!(cuCtxPushCurrent_v2(self.handle.0)) }?;
        let outcome = calls();
        // SAFETY: this undoes the push above. If it fails, what `calls` made must still reach its owner.
        unsafe { call!(cuCtxPopCurrent_v2(&mut ptr::null_mut())) }.ok();
        outcome
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: this undoes our one retain, and every object of ours in the context is gone.
        unsafe { call!(cuDevicePrimaryCtxRelease_v2(self.device)) }.ok();
    }
}

/// Memory on the GPU.
pub struct Memory {
    context: Arc<Context>,
    address: sys::CUdeviceptr,
    bytes: usize,
}

impl Memory {
    /// The driver refuses a size of zero.
    pub fn allocate(context: &Arc<Context>, bytes: usize) -> Result<Self, Fault> {
        let mut address = 0;
        // SAFETY: the pointer is to a live local.
        context.enter(|| unsafe { call!(cuMemAlloc_v2(&mut address, bytes)) })?;
        Ok(Self { context: Arc::clone(context), address, bytes })
    }

    pub fn address(&self) -> u64 {
        self.address
    }

    /// The address of a range from the start, which must be within the allocation.
    pub fn start(&self, bytes: usize) -> Result<sys::CUdeviceptr, Fault> {
        let code =
            if bytes <= self.bytes { CUresult::CUDA_SUCCESS } else { CUresult::CUDA_ERROR_INVALID_VALUE };
        Fault::check("a range past the end of a buffer", code).map(|()| self.address)
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: the address is ours. The executor drops a stream, which waits, before the memory it uses.
        self.context.enter(|| unsafe { call!(cuMemFree_v2(self.address)) }).ok();
    }
}

/// PTX that the driver has compiled.
pub struct Module {
    context: Arc<Context>,
    handle: Handle<sys::CUmod_st>,
    functions: Vec<Handle<sys::CUfunc_st>>,
}

impl Module {
    /// A fault carries the compiler's log.
    pub fn load(context: &Arc<Context>, ptx: &CString, entry_points: &[CString]) -> Result<Self, Fault> {
        let mut log = vec![0u8; 16 << 10];
        let mut options =
            [CUjit_option::CU_JIT_ERROR_LOG_BUFFER, CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        // A number is passed as the pointer itself.
        let mut values: [*mut c_void; 2] = [log.as_mut_ptr().cast(), ptr::without_provenance_mut(log.len())];
        let (mut handle, image) = (ptr::null_mut(), ptx.as_ptr().cast());
        // SAFETY: the text ends in a NUL, both arrays have two items, and the log outlives the call.
        let loaded = context.enter(|| unsafe {
            call!(cuModuleLoadDataEx(&mut handle, image, 2, options.as_mut_ptr(), values.as_mut_ptr()))
        });
        loaded.map_err(|fault| fault.with_detail(text_before_nul(&log)))?;

        let mut module = Self { context: Arc::clone(context), handle: Handle(handle), functions: Vec::new() };
        for name in entry_points {
            let mut function = ptr::null_mut();
            // SAFETY: the module is loaded, and the name ends in a NUL.
            context.enter(|| unsafe { call!(cuModuleGetFunction(&mut function, handle, name.as_ptr())) })?;
            module.functions.push(Handle(function));
        }
        Ok(module)
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: the module is ours. The executor drops a stream, which waits, before the module it uses.
        self.context.enter(|| unsafe { call!(cuModuleUnload(self.handle.0)) }).ok();
    }
}

/// A queue of work, which waits for that work when it is dropped.
pub struct Stream {
    context: Arc<Context>,
    handle: Handle<sys::CUstream_st>,
}

impl Stream {
    pub fn new(context: &Arc<Context>) -> Result<Self, Fault> {
        let (mut handle, flags) = (ptr::null_mut(), sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32);
        // SAFETY: the pointer is to a live local.
        context.enter(|| unsafe { call!(cuStreamCreate(&mut handle, flags)) })?;
        Ok(Self { context: Arc::clone(context), handle: Handle(handle) })
    }

    pub fn wait(&self) -> Result<(), Fault> {
        // SAFETY: the stream is live.
        self.context.enter(|| unsafe { call!(cuStreamSynchronize(self.handle.0)) })
    }

    /// Queues a copy to or from the host's memory, and waits for it. The driver promises neither that
    /// it has done with pageable memory when the call returns, nor that it has not.
    fn copy_and_wait(&self, copy: impl FnOnce() -> Result<(), Fault>) -> Result<(), Fault> {
        self.context.enter(|| {
            copy()?;
            // SAFETY: the stream is live.
            unsafe { call!(cuStreamSynchronize(self.handle.0)) }
        })
    }

    pub fn upload(&self, to: &Memory, bytes: &[u8]) -> Result<(), Fault> {
        let (to, from) = (to.start(bytes.len())?, bytes.as_ptr().cast());
        // SAFETY: both ranges are in bounds, and `bytes` is borrowed until the copy has ended.
        self.copy_and_wait(|| unsafe { call!(cuMemcpyHtoDAsync_v2(to, from, bytes.len(), self.handle.0)) })
    }

    /// `from` is the [`Memory::start`] of as many bytes, in memory that is still allocated.
    pub fn download(&self, from: sys::CUdeviceptr, bytes: &mut [u8]) -> Result<(), Fault> {
        let (to, length) = (bytes.as_mut_ptr().cast(), bytes.len());
        // SAFETY: the host's range is in bounds, and `bytes` is borrowed until the copy has ended.
        self.copy_and_wait(|| unsafe { call!(cuMemcpyDtoHAsync_v2(to, from, length, self.handle.0)) })
    }

    pub fn zero(&self, memory: &Memory, bytes: usize) -> Result<(), Fault> {
        let start = memory.start(bytes)?;
        // SAFETY: the range is in bounds.
        self.context.enter(|| unsafe { call!(cuMemsetD8Async(start, 0, bytes, self.handle.0)) })
    }

    pub fn copy(&self, from: &Memory, to: &Memory, bytes: usize) -> Result<(), Fault> {
        let (from, to) = (from.start(bytes)?, to.start(bytes)?);
        // SAFETY: both ranges are in bounds.
        self.context.enter(|| unsafe { call!(cuMemcpyDtoDAsync_v2(to, from, bytes, self.handle.0)) })
    }

    /// `parameters` are those of the module's plan.
    pub fn launch(
        &self,
        module: &Module,
        entry: usize,
        [[x, y, z], [width, height, depth]]: [[u32; 3]; 2],
        parameters: &mut [Vec<u8>],
    ) -> Result<(), Fault> {
        let mut pointers: Vec<*mut c_void> =
            parameters.iter_mut().map(|bytes| bytes.as_mut_ptr().cast()).collect();
        let list = if pointers.is_empty() { ptr::null_mut() } else { pointers.as_mut_ptr() };
        let (function, stream, extra) = (module.functions[entry].0, self.handle.0, ptr::null_mut());
        // SAFETY: the plan gives one value of the right size for each `.param`, and the driver copies them
        // before it returns. The code checks its accesses, unless the caller made the `unsafe` promise.
        self.context.enter(|| unsafe {
            call!(cuLaunchKernel(function, x, y, z, width, height, depth, 0, stream, list, extra))
        })
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.wait().ok();
        // SAFETY: the stream is ours, and is not used again.
        self.context.enter(|| unsafe { call!(cuStreamDestroy_v2(self.handle.0)) }).ok();
    }
}
