//! The driver's result codes, and the two ways in which a call fails.

use std::ffi::CStr;

macro_rules! codes {
    ($($variant:ident = $number:literal $name:literal $meaning:literal,)*) => {
        /// A `CUresult`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(u32)]
        #[non_exhaustive]
        pub enum Code {
            $(#[doc = $meaning] $variant = $number,)*
        }

        /// The name and the meaning of a code.
        pub fn describe(number: u32) -> Option<[&'static CStr; 2]> {
            let texts = match number {
                $($number => [concat!("CUDA_", $name, "\0"), concat!($meaning, "\0")],)*
                _ => return None,
            };
            Some(texts.map(|text| CStr::from_bytes_with_nul(text.as_bytes()).expect("it has one NUL")))
        }
    };
}

codes! {
    Success = 0 "SUCCESS" "no error",
    InvalidValue = 1 "ERROR_INVALID_VALUE" "an argument is out of range",
    OutOfMemory = 2 "ERROR_OUT_OF_MEMORY" "out of memory",
    NotInitialized = 3 "ERROR_NOT_INITIALIZED" "cuInit has not been called",
    NoDevice = 100 "ERROR_NO_DEVICE" "no device is visible",
    InvalidDevice = 101 "ERROR_INVALID_DEVICE" "no device has this ordinal",
    InvalidContext = 201 "ERROR_INVALID_CONTEXT" "the context is missing or wrong",
    InvalidPtx = 218 "ERROR_INVALID_PTX" "the PTX did not compile",
    UnsupportedPtxVersion = 222 "ERROR_UNSUPPORTED_PTX_VERSION" "the PTX is newer than the driver",
    InvalidHandle = 400 "ERROR_INVALID_HANDLE" "the handle is not valid",
    IllegalState = 401 "ERROR_ILLEGAL_STATE" "the object is in the wrong state",
    NotFound = 500 "ERROR_NOT_FOUND" "no symbol has this name",
    NotReady = 600 "ERROR_NOT_READY" "the work has not ended",
    IllegalAddress = 700 "ERROR_ILLEGAL_ADDRESS" "the device used an illegal address",
    ContextIsDestroyed = 709 "ERROR_CONTEXT_IS_DESTROYED" "the context has been destroyed",
    LaunchFailed = 719 "ERROR_LAUNCH_FAILED" "a kernel failed",
    NotSupported = 801 "ERROR_NOT_SUPPORTED" "the simulator lacks this",
    CaptureUnsupported = 900 "ERROR_STREAM_CAPTURE_UNSUPPORTED" "this is not allowed during capture",
    CaptureInvalidated = 901 "ERROR_STREAM_CAPTURE_INVALIDATED" "an earlier error spoiled the capture",
    CaptureWrongThread = 908 "ERROR_STREAM_CAPTURE_WRONG_THREAD" "another thread began the capture",
    Unknown = 999 "ERROR_UNKNOWN" "an unknown error",
}

/// Why a call failed.
pub enum Failure {
    /// What a faultless caller can meet too, such as a lack of memory.
    Plain(Code),
    /// The caller broke a rule. It is reported whether or not the caller looks at the code.
    Violation(Code, String),
}

impl From<Code> for Failure {
    fn from(code: Code) -> Self {
        Self::Plain(code)
    }
}

pub type Result<T = ()> = std::result::Result<T, Failure>;

/// A [`Failure::Violation`] with a formatted message.
macro_rules! violation {
    ($code:ident, $($message:tt)*) => {
        $crate::code::Failure::Violation($crate::Code::$code, format!($($message)*))
    };
}
pub(crate) use violation;
