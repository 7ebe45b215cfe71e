//! Choices about the backend.

use twinlane_lower::{FloatFact, FloatFacts};

/// Set to `1`, it does what [`WgpuSettings::allow_stopped_loops`] does.
pub const ALLOW_STOPPED_LOOPS: &str = "TWINLANE_ALLOW_STOPPED_LOOPS";

/// Choices about the wgpu backend. Start from `WgpuSettings::default()`, and set the fields that matter.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct WgpuSettings {
    /// Uses the adapter's 64-bit integers, if it has them. Otherwise they are pairs of words, as in a
    /// browser. On by default.
    pub native_int64: bool,
    /// Puts `mma` on the adapter's cooperative matrices, if it has them. On by default;
    /// `TWINLANE_COOPERATIVE_MATRICES=0` in the environment switches it off.
    pub cooperative_matrices: bool,
    /// Accepts a driver that silently stops long loops, and so gives wrong results for them, as lavapipe
    /// from Mesa 22.3 does. `TWINLANE_ALLOW_STOPPED_LOOPS=1` in the environment does the same.
    pub allow_stopped_loops: bool,
    /// Lets a test switch fast forms off: only these facts may hold, and with none no probe runs. The
    /// comma-separated `TWINLANE_FLOAT_FACTS` narrows them too. It is not part of the API.
    #[doc(hidden)]
    pub allowed_facts: FloatFacts,
}

impl Default for WgpuSettings {
    fn default() -> Self {
        Self {
            native_int64: true,
            cooperative_matrices: true,
            allow_stopped_loops: false,
            allowed_facts: FloatFacts::ALL,
        }
    }
}

impl WgpuSettings {
    pub(super) fn with_environment(&self) -> Self {
        let insists = std::env::var_os(ALLOW_STOPPED_LOOPS).is_some_and(|value| value == "1");
        let named = std::env::var("TWINLANE_FLOAT_FACTS")
            .map_or(FloatFacts::ALL, |names| names.split(',').filter_map(FloatFact::named).collect());
        let wants_plain = std::env::var_os("TWINLANE_COOPERATIVE_MATRICES").is_some_and(|value| value == "0");
        Self {
            cooperative_matrices: self.cooperative_matrices && !wants_plain,
            allow_stopped_loops: self.allow_stopped_loops || insists,
            allowed_facts: self.allowed_facts.within(named),
            ..self.clone()
        }
    }
}
