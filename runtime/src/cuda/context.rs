//! The context that everything lives in, and the ownership of the driver's objects.

use std::ptr;
use std::sync::Arc;

use cudarc::driver::CudaContext;
use cudarc::driver::sys::{self, CUresult};

use super::driver::{Fault, Gpu, call};

/// One of the driver's opaque pointers.
#[derive(Clone, Copy, PartialEq)]
pub struct Handle<T>(pub T);

// SAFETY: we never read through it, and the driver's calls may be made from any thread. The exception is a
// graph, which only the holder of its script's lock launches or changes.
unsafe impl<T> Send for Handle<T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Handle<T> {}

pub enum Context {
    /// A GPU's primary context, which the process's other users of CUDA share.
    Retained(Handle<sys::CUcontext>, sys::CUdevice),
    /// The user's.
    Borrowed(Arc<CudaContext>),
}

/// Proof that a context is current on this thread.
pub struct Current<'a>(&'a Arc<Context>, std::marker::PhantomData<*const ()>);

impl Context {
    pub fn retain(gpu: &Gpu) -> Result<Self, Fault> {
        let mut handle = ptr::null_mut();
        // SAFETY: the device came from the driver, and the pointer is to a live local.
        unsafe { call!(cuDevicePrimaryCtxRetain(&mut handle, gpu.handle())) }?;
        Ok(Self::Retained(Handle(handle), gpu.handle()))
    }

    pub fn handle(&self) -> sys::CUcontext {
        match self {
            Self::Retained(handle, _) => handle.0,
            Self::Borrowed(context) => context.cu_ctx(),
        }
    }

    /// Makes this context current, until the drop gives the thread back the one that it had.
    pub fn enter(self: &Arc<Self>) -> Result<Current<'_>, Fault> {
        // SAFETY: the context is alive for as long as `self` is.
        unsafe { call!(cuCtxPushCurrent_v2(self.handle())) }?;
        Ok(Current(self, std::marker::PhantomData))
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        if let Self::Retained(_, device) = *self {
            // SAFETY: this undoes our one retain, and every object of ours in the context is gone.
            unsafe { call!(cuDevicePrimaryCtxRelease_v2(device)) }.ok();
        }
    }
}

impl Drop for Current<'_> {
    fn drop(&mut self) {
        // SAFETY: this undoes the push of `enter`, on the same thread.
        unsafe { call!(cuCtxPopCurrent_v2(&mut ptr::null_mut())) }.ok();
    }
}

/// For a step of cleaning up that is harmless to repeat, and whose fault nobody can be told: tries twice.
pub fn insist<T>(step: impl Fn() -> Result<T, Fault>) -> Option<T> {
    step().or_else(|_| step()).ok()
}

/// One of the driver's objects. It keeps its context alive, and is freed once, on drop.
pub struct Owned<H: Copy> {
    pub context: Arc<Context>,
    handle: H,
    free: unsafe fn(H) -> CUresult,
}

// SAFETY: `H` is an address on the device, a handle (see `Handle`), or pinned memory that this owns.
unsafe impl<H: Copy> Send for Owned<H> {}
// SAFETY: as above.
unsafe impl<H: Copy> Sync for Owned<H> {}

impl<H: Copy> Owned<H> {
    /// # Safety
    /// `handle` is a new object of the current context, which `free` frees. The owner must not be dropped
    /// while the device is using the object, unless the driver allows that.
    pub unsafe fn new(current: &Current<'_>, handle: H, free: unsafe fn(H) -> CUresult) -> Self {
        Self { context: Arc::clone(current.0), handle, free }
    }

    pub fn get(&self) -> H {
        self.handle
    }
}

impl<H: Copy> Drop for Owned<H> {
    fn drop(&mut self) {
        if let Some(_current) = insist(|| self.context.enter()) {
            // SAFETY: the promise made to `new`. A fault here is that of earlier work, which the next call
            // reports too; a second try could free twice.
            let _ = unsafe { (self.free)(self.handle) };
        }
    }
}
