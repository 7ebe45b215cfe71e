//! The extra symbols through which tests steer the stand-in, and the safe way to call them.

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use libloading::Library;

use crate::gate::{self, EXPECTING};
use crate::{Code, Counts, Objects, Settings};

/// Defines each symbol, and `Loaded`, which finds them in the loaded library. A test's own copy of this
/// crate has a state of its own, which no driver call reaches.
macro_rules! symbols {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty $body:block)*) => {
        $(#[unsafe(no_mangle)] extern "C" fn $name($($argument: $type),*) -> $result $body)*

        struct Loaded {
            $($name: extern "C" fn($($type),*) -> $result,)*
        }

        impl Loaded {
            fn find() -> Option<Self> {
                // SAFETY: this is the library that cudarc loads too. Only the stand-in has these symbols,
                // and their types are those above. It is never unloaded.
                unsafe {
                    let library = Box::leak(Box::new(Library::new("libcuda.so").ok()?));
                    Some(Self { $($name: *library.get(stringify!($name).as_bytes()).ok()?,)* })
                }
            }
        }
    };
}

symbols! {
    fn twinlane_sim_configure(settings: Settings) -> () {
        gate::lock().driver.settings = settings;
    }
    fn twinlane_sim_counts() -> Counts {
        gate::lock().driver.counts
    }
    fn twinlane_sim_objects() -> Objects {
        gate::lock().driver.objects()
    }
    fn twinlane_sim_fail_call(nth: u64, code: Code) -> () {
        gate::lock().planned_failure = Some((nth, code));
    }
    fn twinlane_sim_stop_failing(name: &mut [u8; 64]) -> usize {
        let mut gate = gate::lock();
        gate.planned_failure = None;
        let failed = gate.failed_call.take().unwrap_or_default();
        name[..failed.len()].copy_from_slice(failed.as_bytes());
        failed.len()
    }
    fn twinlane_sim_fault_next_kernel(on: bool) -> () {
        gate::lock().driver.fault_next_kernel = on;
    }
    fn twinlane_sim_forget_fault() -> () {
        gate::lock().driver.sticky = None;
    }
    fn twinlane_sim_expect_violations(on: bool) -> () {
        EXPECTING.set(on);
    }
}

/// Control of the stand-in that this process has loaded.
///
/// There is one at a time, and dropping it restores the defaults and clears a sticky fault, as a new
/// process would. The stand-in is one for the whole process, so in a program that steers it, every test
/// that uses the driver must hold this.
pub struct Simulator {
    loaded: &'static Loaded,
    _turn: MutexGuard<'static, ()>,
}

impl Simulator {
    /// Waits for its turn. Gives `None` outside `scripts/with-cuda-sim`.
    pub fn take() -> Option<Self> {
        static LOADED: LazyLock<Option<Loaded>> = LazyLock::new(Loaded::find);
        static TURN: Mutex<()> = Mutex::new(());
        Some(Self { loaded: LOADED.as_ref()?, _turn: TURN.lock().unwrap_or_else(PoisonError::into_inner) })
    }

    /// Changes the machine.
    pub fn configure(&self, settings: Settings) {
        (self.loaded.twinlane_sim_configure)(settings);
    }

    /// What has been done so far.
    pub fn counts(&self) -> Counts {
        (self.loaded.twinlane_sim_counts)()
    }

    /// What is alive now.
    pub fn objects(&self) -> Objects {
        (self.loaded.twinlane_sim_objects)()
    }

    /// Runs `action`, and fails its `nth` call, from 0, with `code`. Also gives the name of that call, if
    /// there were so many. A call that frees or undoes something takes effect although it fails.
    pub fn failing_call<T>(&self, nth: u64, code: Code, action: impl FnOnce() -> T) -> (T, Option<String>) {
        (self.loaded.twinlane_sim_fail_call)(nth, code);
        (action(), self.stop_failing())
    }

    fn stop_failing(&self) -> Option<String> {
        let mut name = [0; 64];
        let length = (self.loaded.twinlane_sim_stop_failing)(&mut name);
        (length > 0).then(|| String::from_utf8_lossy(&name[..length]).into())
    }

    /// Makes the next kernel that runs fault. All CUDA work then fails, until this is dropped.
    pub fn fault_next_kernel(&self) {
        (self.loaded.twinlane_sim_fault_next_kernel)(true);
    }

    /// Runs `action`, which must break exactly one rule on this thread. Any other violation fails
    /// `scripts/with-cuda-sim`.
    ///
    /// # Panics
    /// If it breaks none, or several.
    #[track_caller]
    pub fn expect_violation<T>(&self, action: impl FnOnce() -> T) -> T {
        let before = self.counts().violations;
        (self.loaded.twinlane_sim_expect_violations)(true);
        let outcome = action();
        (self.loaded.twinlane_sim_expect_violations)(false);
        assert_eq!(self.counts().violations - before, 1, "the number of violations");
        outcome
    }
}

impl Drop for Simulator {
    fn drop(&mut self) {
        self.stop_failing();
        self.configure(Settings::default());
        (self.loaded.twinlane_sim_fault_next_kernel)(false);
        (self.loaded.twinlane_sim_forget_fault)();
        (self.loaded.twinlane_sim_expect_violations)(false);
    }
}
