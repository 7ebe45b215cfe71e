//! What our code needs of the thread that runs it: room on the stack, and the default floats.

use super::NAME;
use crate::{Error, Result};

/// The stack that we take of a caller's thread, whose size nothing tells.
pub const CALLER_ROOM: usize = 32 << 10;
/// The stack that our own threads have beyond what was asked for.
pub const MARGIN: usize = 256 << 10;

/// Runs `work`, which takes `bytes` of stack: here if this thread has that `room`, and else on a new one.
pub fn with_stack<T: Send>(bytes: usize, room: usize, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let work = || {
        let _floats = DefaultFloats::set();
        work()
    };
    if bytes <= room {
        return work();
    }
    std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().name("twinlane-stack".into()).stack_size(bytes + MARGIN);
        let thread = builder.spawn_scoped(scope, work).map_err(|error| {
            Error::out_of_memory(NAME, format!("starting a thread with {bytes} bytes of stack: {error}"))
        })?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// Runs a part of the compiler, which may take more stack than a caller's thread has, and works out floats.
pub fn for_the_compiler<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    with_stack(16 << 20, 0, work)
}

/// While it lives, floats round to nearest, keep subnormals and never trap. It holds what was set before.
struct DefaultFloats(Option<control::Word>);

impl DefaultFloats {
    fn set() -> Self {
        let before = Some(control::get()).filter(|&word| word & !control::FLAGS != control::DEFAULT);
        Self(before.inspect(|_| control::set(control::DEFAULT)))
    }
}

impl Drop for DefaultFloats {
    fn drop(&mut self) {
        self.0.into_iter().for_each(control::set);
    }
}

#[cfg(target_arch = "x86_64")]
mod control {
    use std::arch::asm;

    pub type Word = u32;
    pub const DEFAULT: Word = 0x1f80;
    /// These only record what has happened.
    pub const FLAGS: Word = 0x3f;

    pub fn get() -> Word {
        let mut word = 0;
        // SAFETY: it writes MXCSR's four bytes to `word`.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut word, options(nostack, preserves_flags)) };
        word
    }

    pub fn set(word: Word) {
        // SAFETY: the word is the default, which Rust assumes, or the one that this thread had.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const word, options(nostack)) };
    }
}

#[cfg(target_arch = "aarch64")]
mod control {
    use std::arch::asm;

    pub type Word = u64;
    pub const DEFAULT: Word = 0;
    /// They are in another register.
    pub const FLAGS: Word = 0;

    pub fn get() -> Word {
        let word;
        // SAFETY: it only reads a register.
        unsafe { asm!("mrs {}, fpcr", out(reg) word, options(nostack, preserves_flags)) };
        word
    }

    pub fn set(word: Word) {
        // SAFETY: the word is the default, which Rust assumes, or the one that this thread had.
        unsafe { asm!("msr fpcr, {}", in(reg) word, options(nostack)) };
    }
}

/// No backend is made here.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod control {
    pub type Word = u8;
    pub const DEFAULT: Word = 0;
    pub const FLAGS: Word = 0;

    pub fn get() -> Word {
        DEFAULT
    }

    pub fn set(_: Word) {}
}
