//! The target and the version that a module states, and that an instruction needs.

use crate::error::{Result, fail};

#[derive(Clone, Copy, Default)]
pub(crate) struct Level {
    /// The number after `sm_`.
    pub target: u32,
    pub version: (u32, u32),
}

impl Level {
    pub const fn new(target: u32, major: u32, minor: u32) -> Level {
        Level { target, version: (major, minor) }
    }

    /// Refuses `what` unless this module has reached the level that it needs.
    pub fn require(self, what: &str, Level { target, version }: Level) -> Result<()> {
        if self.target < target {
            fail!(UnknownInstruction, "`{what}` needs `.target sm_{target}` or later");
        }
        if self.version < version {
            fail!(UnknownInstruction, "`{what}` needs `.version {}.{}` or later", version.0, version.1);
        }
        Ok(())
    }
}
