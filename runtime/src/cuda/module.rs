//! PTX that the driver has compiled.

use std::ffi::{CStr, CString, c_void};
use std::ptr;

use cudarc::driver::sys::{self, CUfunction_attribute, CUjit_option};

use super::context::{Current, Handle, Owned};
use super::driver::{Fault, api, call, text_before_nul};

pub struct Module {
    _module: Owned<sys::CUmodule>,
    /// One for each entry point.
    pub functions: Vec<Handle<sys::CUfunction>>,
}

impl Module {
    /// An entry point is a name, and its bytes of dynamic shared memory. A fault carries the compiler's log.
    pub fn load(current: &Current<'_>, ptx: &CStr, entry_points: &[(CString, u32)]) -> Result<Self, Fault> {
        let mut log = vec![0u8; 16 << 10];
        let mut options =
            [CUjit_option::CU_JIT_ERROR_LOG_BUFFER, CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        // A number is passed as the pointer itself.
        let mut values: [*mut c_void; 2] = [log.as_mut_ptr().cast(), ptr::without_provenance_mut(log.len())];
        let (mut handle, image) = (ptr::null_mut(), ptx.as_ptr().cast());
        // SAFETY: the text ends in a NUL, both arrays have two items, and the log outlives the call. The
        // executor keeps a module until the batches that use it have ended.
        let module = unsafe {
            call!(cuModuleLoadDataEx(&mut handle, image, 2, options.as_mut_ptr(), values.as_mut_ptr()))
                .map_err(|fault| fault.with_detail(text_before_nul(&log)))?;
            Owned::new(current, handle, api::cuModuleUnload)
        };
        let find = |(name, shared_bytes): &(CString, u32)| {
            let mut function = ptr::null_mut();
            // SAFETY: the module is loaded, and the name ends in a NUL.
            unsafe { call!(cuModuleGetFunction(&mut function, handle, name.as_ptr())) }?;
            if *shared_bytes > 0 {
                let most = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
                // SAFETY: the function is one of the loaded module's.
                unsafe { call!(cuFuncSetAttribute(function, most, shared_bytes.cast_signed())) }?;
            }
            Ok(Handle(function))
        };
        Ok(Self { functions: entry_points.iter().map(find).collect::<Result<_, Fault>>()?, _module: module })
    }
}
