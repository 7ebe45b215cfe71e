//! Driver calls through cudarc's bindings, which are generated from NVIDIA's header and so check ours.

use std::ffi::CString;

use cudarc::driver::sys::{self, CUresult};

pub const STORE: &str = ".version 6.3
.target sm_75
.address_size 64
.visible .entry store(.param .u64 to, .param .u32 value) {
    .reg .b64 %to;
    .reg .b32 %value;
    ld.param.u64 %to, [to];
    ld.param.u32 %value, [value];
    st.global.u32 [%to], %value;
}";

/// Gives a call's code.
macro_rules! code {
    ($name:ident($($argument:expr),*)) => {{
        #[allow(unsafe_code, unused_unsafe, clippy::macro_metavars_in_unsafe)]
        // SAFETY: the stand-in checks every handle and device address, and host pointers are to live data.
        let code = unsafe { cudarc::driver::sys::$name($($argument),*) };
        code
    }};
}

/// Makes a call that must succeed.
macro_rules! ok {
    ($($call:tt)*) => {
        assert_eq!($crate::raw::code!($($call)*), cudarc::driver::sys::CUresult::CUDA_SUCCESS)
    };
}

/// Makes a call that must succeed, and gives what it puts in its first argument.
macro_rules! make {
    ($name:ident($($argument:expr),*)) => {{
        let mut out = Default::default();
        $crate::raw::ok!($name(&mut out $(, $argument)*));
        out
    }};
}
pub(crate) use {code, make, ok};

/// A current context, with one of everything in it.
pub struct Rig {
    device: i32,
    pub stream: sys::CUstream,
    pub event: sys::CUevent,
    pub module: sys::CUmodule,
    function: sys::CUfunction,
    /// One word on the device.
    pub word: u64,
    /// One word of pinned memory.
    pub pinned: *mut std::ffi::c_void,
}

impl Rig {
    pub fn new(device: i32) -> Self {
        ok!(cuInit(0));
        let context = make!(cuDevicePrimaryCtxRetain(device));
        ok!(cuCtxPushCurrent_v2(context));
        let module = load(STORE);
        Self {
            device,
            stream: make!(cuStreamCreate(1)),
            event: make!(cuEventCreate(0)),
            module,
            function: make!(cuModuleGetFunction(module, c"store".as_ptr())),
            word: make!(cuMemAlloc_v2(4)),
            pinned: make!(cuMemHostAlloc(4, 0)),
        }
    }

    pub fn store(&self, mut to: u64, mut value: u32) -> CUresult {
        let mut list = [(&raw mut to).cast(), (&raw mut value).cast()];
        let extra = std::ptr::null_mut();
        code!(cuLaunchKernel(self.function, 1, 1, 1, 1, 1, 1, 0, self.stream, list.as_mut_ptr(), extra))
    }

    /// Queues a store to the device's word, and a copy of it to the pinned one.
    pub fn store_and_fetch(&self, value: u32) {
        assert_eq!(self.store(self.word, value), CUresult::CUDA_SUCCESS);
        ok!(cuMemcpyDtoHAsync_v2(self.pinned, self.word, 4, self.stream));
    }

    pub fn peek(&self) -> u32 {
        // SAFETY: the word is allocated, and only calls on this thread write it.
        unsafe { self.pinned.cast::<u32>().read_unaligned() }
    }

    pub fn poke(&self, value: u32) {
        // SAFETY: as above.
        unsafe { self.pinned.cast::<u32>().write_unaligned(value) }
    }
}

pub fn load(ptx: &str) -> sys::CUmodule {
    let text = CString::new(ptx).unwrap();
    make!(cuModuleLoadData(text.as_ptr().cast()))
}

impl Drop for Rig {
    fn drop(&mut self) {
        // After a fault these all give its code.
        let _ = [
            code!(cuStreamDestroy_v2(self.stream)),
            code!(cuEventDestroy_v2(self.event)),
            code!(cuModuleUnload(self.module)),
            code!(cuMemFree_v2(self.word)),
            code!(cuMemFreeHost(self.pinned)),
            code!(cuCtxPopCurrent_v2(std::ptr::null_mut())),
            code!(cuDevicePrimaryCtxRelease_v2(self.device)),
        ];
    }
}
