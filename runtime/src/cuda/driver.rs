//! Loads the driver, and asks it about its GPUs.
//!
//! We use cudarc's raw layer. Its safe one gives no compiler log, and leaves its context current on
//! the caller's thread.

use std::ffi::{CStr, c_char, c_int};
use std::{fmt, ptr};

use cudarc::driver::sys::{self, CUdevice, CUdevice_attribute, CUresult};

/// cudarc looks a symbol up at its first call, and panics if it is missing. So all calls go through
/// `api`, each of whose symbols [`Driver::load`] looks for first. CUDA 11.0 has them all.
macro_rules! symbols {
    ($($name:ident)*) => {
        pub mod api {
            pub use cudarc::driver::sys::{$($name),*};
        }
        const SYMBOLS: &[&str] = &[$(stringify!($name)),*];
    };
}

symbols! {
    cuInit cuDriverGetVersion cuGetErrorName cuGetErrorString
    cuDeviceGetCount cuDeviceGet cuDeviceGetName cuDeviceGetAttribute cuDeviceTotalMem_v2
    cuDevicePrimaryCtxRetain cuDevicePrimaryCtxRelease_v2 cuCtxPushCurrent_v2 cuCtxPopCurrent_v2
    cuModuleLoadDataEx cuModuleGetFunction cuModuleUnload cuLaunchKernel
    cuStreamCreate cuStreamSynchronize cuStreamDestroy_v2
    cuMemAlloc_v2 cuMemFree_v2 cuMemsetD8Async
    cuMemcpyHtoDAsync_v2 cuMemcpyDtoDAsync_v2 cuMemcpyDtoHAsync_v2
}

/// Makes one call to the driver, and gives a [`Fault`] that names it. The caller supplies `unsafe`.
macro_rules! call {
    ($name:ident($($argument:expr),* $(,)?)) => {
        $crate::cuda::driver::Fault::check(stringify!($name), $crate::cuda::driver::api::$name($($argument),*))
    };
}
pub(super) use call;

/// A call that failed. There can be one only once the driver is loaded.
pub struct Fault {
    call: &'static str,
    code: CUresult,
    /// What else is known, such as the compiler's log.
    detail: String,
}

impl Fault {
    pub fn check(call: &'static str, code: CUresult) -> Result<(), Self> {
        if code == CUresult::CUDA_SUCCESS { Ok(()) } else { Err(Self { call, code, detail: String::new() }) }
    }

    pub fn is(&self, code: CUresult) -> bool {
        self.code == code
    }

    pub fn with_detail(self, detail: String) -> Self {
        Self { detail, ..self }
    }

    fn lookup(&self, function: unsafe fn(CUresult, *mut *const c_char) -> CUresult) -> Option<String> {
        let mut text = ptr::null();
        // SAFETY: both look-ups take any code, and on success point `text` at a static C string.
        unsafe {
            let found = function(self.code, &mut text) == CUresult::CUDA_SUCCESS && !text.is_null();
            found.then(|| CStr::from_ptr(text).to_string_lossy().into_owned())
        }
    }
}

/// In the driver's words, since it may have codes that cudarc has no name for.
impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.lookup(api::cuGetErrorName).unwrap_or_else(|| format!("error {}", self.code as u32));
        write!(f, "{} gave {name}", self.call)?;
        if let Some(meaning) = self.lookup(api::cuGetErrorString) {
            write!(f, " ({meaning})")?;
        }
        if self.detail.is_empty() { Ok(()) } else { write!(f, ": {}", self.detail) }
    }
}

impl From<Fault> for String {
    fn from(fault: Fault) -> Self {
        fault.to_string()
    }
}

impl From<Fault> for crate::Error {
    fn from(fault: Fault) -> Self {
        Self::device(super::NAME, fault)
    }
}

/// Proof that the driver is loaded, has every symbol that we call, and is initialised.
pub struct Driver {
    /// The newest CUDA that it supports, as major and minor.
    pub version: (c_int, c_int),
}

/// One GPU, as the driver describes it.
pub struct Gpu {
    handle: CUdevice,
    pub name: String,
    /// The `N` of `sm_N`.
    pub architecture: c_int,
    pub memory_bytes: usize,
}

impl Gpu {
    pub fn handle(&self) -> CUdevice {
        self.handle
    }
}

impl Driver {
    pub fn load() -> Result<Self, String> {
        // SAFETY: this loads the system's CUDA driver, whose initialisers we must trust.
        if !unsafe { sys::is_culib_present() } {
            return Err("NVIDIA's driver library (libcuda.so.1, or nvcuda.dll) was not found".into());
        }
        // SAFETY: the library is there, and the addresses are not used.
        let is_missing = |name: &&&str| unsafe { sys::culib().get::<*const ()>(name.as_bytes()).is_err() };
        if let Some(name) = SYMBOLS.iter().find(is_missing) {
            return Err(format!(
                "NVIDIA's driver is too old, since it lacks `{name}`; install one for CUDA 11 or later"
            ));
        }
        let mut version = 0;
        // SAFETY: the flags must be zero, and the pointer is to a live integer.
        unsafe {
            call!(cuInit(0))?;
            call!(cuDriverGetVersion(&mut version))?;
        }
        Ok(Self { version: (version / 1000, version % 1000 / 10) })
    }

    pub fn gpu_count(&self) -> Result<c_int, Fault> {
        let mut count = 0;
        // SAFETY: the pointer is to a live integer.
        unsafe { call!(cuDeviceGetCount(&mut count)) }.map(|()| count)
    }

    pub fn gpu(&self, ordinal: c_int) -> Result<Gpu, Fault> {
        use CUdevice_attribute::{
            CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR as MAJOR,
            CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR as MINOR,
        };
        let (mut handle, mut major, mut minor, mut memory_bytes) = (0, 0, 0, 0);
        let mut name = [0u8; 256];
        // SAFETY: each pointer is to a live local of the right type, and the name's length is its own.
        unsafe {
            call!(cuDeviceGet(&mut handle, ordinal))?;
            call!(cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as c_int, handle))?;
            call!(cuDeviceGetAttribute(&mut major, MAJOR, handle))?;
            call!(cuDeviceGetAttribute(&mut minor, MINOR, handle))?;
            call!(cuDeviceTotalMem_v2(&mut memory_bytes, handle))?;
        }
        Ok(Gpu { handle, name: text_before_nul(&name), architecture: major * 10 + minor, memory_bytes })
    }
}

pub fn text_before_nul(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).trim().into()
}
