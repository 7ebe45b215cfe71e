//! NVIDIA's run-time CUDA compiler, loaded as a library.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_void};
use std::path::Path;
use std::ptr;

use libloading::Library;

use crate::ToolError;
use crate::program::configured_path;

const TOOL: &str = "nvrtc";
const LIBRARY_NAMES: &[&str] = if cfg!(windows) {
    &["nvrtc64_130_0.dll", "nvrtc64_120_0.dll"]
} else {
    &["libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so"]
};

// The types and values of nvrtc.h.
type Status = c_int;
type Handle = *mut c_void;
type Text = *const c_char;
type GetSize = unsafe extern "C" fn(Handle, *mut usize) -> Status;
type GetText = unsafe extern "C" fn(Handle, *mut c_char) -> Status;
const SUCCESS: Status = 0;
const INVALID_OPTION: Status = 5;
const COMPILATION: Status = 6;

/// Compiles CUDA C++ to PTX, in this process.
#[derive(Clone, Debug)]
pub struct Nvrtc {
    version: String,
    create: unsafe extern "C" fn(*mut Handle, Text, Text, c_int, *const Text, *const Text) -> Status,
    compile: unsafe extern "C" fn(Handle, c_int, *const Text) -> Status,
    destroy: unsafe extern "C" fn(*mut Handle) -> Status,
    describe: unsafe extern "C" fn(Status) -> Text,
    log: (GetSize, GetText),
    ptx: (GetSize, GetText),
}

impl Nvrtc {
    /// Loads the library that `TWINLANE_NVRTC` names, else one on the loader's path.
    pub fn find() -> Result<Self, ToolError> {
        let path = configured_path(TOOL, "TWINLANE_NVRTC")?;
        let library = match &path {
            Some(path) => load(path).map_err(|error| ToolError::failed(TOOL, error))?,
            None => LIBRARY_NAMES.iter().find_map(|name| load(name).ok()).ok_or_else(|| {
                ToolError::missing(TOOL, "TWINLANE_NVRTC is not set and libnvrtc is not on the loader's path")
            })?,
        };
        // SAFETY: the library is NVRTC, by its name or by the user's word.
        let nvrtc = unsafe { Self::bind(library) }.map_err(|error| ToolError::failed(TOOL, error))?;
        if let Some(folder) = path.as_deref().and_then(Path::parent) {
            // NVRTC opens its builtins by name, and not every build looks beside itself. A library that
            // is loaded already is found by name. Should this fail, the log of a compile says so.
            let _ = load(folder.join(format!("libnvrtc-builtins.so.{}", nvrtc.version)));
        }
        Ok(nvrtc)
    }

    /// The major and minor version, such as `13.0`.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// Compiles `source` to PTX for `arch`, such as `compute_90`. A refusal holds the compiler's log.
    pub fn compile(&self, source: &str, arch: &str) -> Result<String, ToolError> {
        self.compile_with(source, arch, &[])
    }

    /// The same with more options, such as `--use_fast_math`.
    pub fn compile_with(&self, source: &str, arch: &str, options: &[&str]) -> Result<String, ToolError> {
        let c_text =
            |text: &str| CString::new(text).map_err(|error| ToolError::refused(TOOL, &error.to_string()));
        let (source, arch) = (c_text(source)?, format!("--gpu-architecture={arch}"));
        let options =
            options.iter().copied().chain([arch.as_str()]).map(c_text).collect::<Result<Vec<_>, _>>()?;
        let pointers: Vec<Text> = options.iter().map(|option| option.as_ptr()).collect();
        let (mut program, name) = (ptr::null_mut(), c"input.cu");
        // SAFETY: the strings end in NUL and outlive the calls, each count matches its array, and the
        // handle is used only between its creation and its destruction.
        unsafe {
            self.succeed((self.create)(
                &mut program,
                source.as_ptr(),
                name.as_ptr(),
                0,
                ptr::null(),
                ptr::null(),
            ))?;
            let result = match (self.compile)(program, pointers.len() as c_int, pointers.as_ptr()) {
                SUCCESS => self.read(program, self.ptx),
                INVALID_OPTION | COMPILATION => {
                    self.read(program, self.log).and_then(|log| Err(ToolError::refused(TOOL, &log)))
                }
                status => Err(self.failure(status, &self.read(program, self.log).unwrap_or_default())),
            };
            (self.destroy)(&mut program);
            result
        }
    }

    /// # Safety
    /// `library` is NVRTC.
    unsafe fn bind(library: &'static Library) -> Result<Self, libloading::Error> {
        // SAFETY: each type is that of the symbol in nvrtc.h, and the library is never unloaded.
        unsafe {
            let version =
                library.get::<unsafe extern "C" fn(*mut c_int, *mut c_int) -> Status>(b"nvrtcVersion")?;
            let (mut major, mut minor) = (0, 0);
            version(&mut major, &mut minor);
            Ok(Self {
                version: format!("{major}.{minor}"),
                create: *library.get(b"nvrtcCreateProgram")?,
                compile: *library.get(b"nvrtcCompileProgram")?,
                destroy: *library.get(b"nvrtcDestroyProgram")?,
                describe: *library.get(b"nvrtcGetErrorString")?,
                log: (*library.get(b"nvrtcGetProgramLogSize")?, *library.get(b"nvrtcGetProgramLog")?),
                ptx: (*library.get(b"nvrtcGetPTXSize")?, *library.get(b"nvrtcGetPTX")?),
            })
        }
    }

    /// # Safety
    /// `program` is a live handle.
    unsafe fn read(
        &self,
        program: Handle,
        (get_size, get_text): (GetSize, GetText),
    ) -> Result<String, ToolError> {
        let mut size = 0;
        // SAFETY: the caller vouches for the handle.
        self.succeed(unsafe { get_size(program, &mut size) })?;
        let mut bytes = vec![0u8; size.max(1)];
        // SAFETY: the buffer has the size that NVRTC asked for, which counts the closing NUL.
        self.succeed(unsafe { get_text(program, bytes.as_mut_ptr().cast()) })?;
        Ok(String::from_utf8_lossy(&bytes).trim_end_matches('\0').to_owned())
    }

    fn succeed(&self, status: Status) -> Result<(), ToolError> {
        if status == SUCCESS { Ok(()) } else { Err(self.failure(status, "")) }
    }

    fn failure(&self, status: Status, log: &str) -> ToolError {
        // SAFETY: NVRTC gives a static string for any status, known or not.
        let name = unsafe { CStr::from_ptr((self.describe)(status)) };
        ToolError::failed(TOOL, format!("{}\n{log}", name.to_string_lossy()).trim_end())
    }
}

/// Loads a library for good, so that pointers to its functions stay valid.
fn load(name: impl AsRef<OsStr>) -> Result<&'static Library, libloading::Error> {
    // SAFETY: the initialisers of NVRTC's libraries ask nothing of the caller.
    Ok(Box::leak(Box::new(unsafe { Library::new(name) }?)))
}
