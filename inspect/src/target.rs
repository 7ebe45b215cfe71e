//! The two code generators behind one face.

use twinlane_codegen_ptx::Arch;
use twinlane_codegen_wgsl::Dialect;
use twinlane_ir::internal::Verified;
use twinlane_lower::ssa::Module;
use twinlane_lower::{CompileError, Compiled, Options};

/// What to compile to.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub enum Target {
    Ptx(Arch),
    Wgsl(Dialect),
}

impl Target {
    pub(crate) fn name(self) -> &'static str {
        if matches!(self, Self::Ptx(_)) { "PTX" } else { "WGSL" }
    }

    pub(crate) fn lowered<'a>(
        self,
        program: &'a Verified,
        options: &Options,
    ) -> Result<Module<'a>, CompileError> {
        match self {
            Self::Ptx(arch) => twinlane_codegen_ptx::lowered(program, arch, options),
            Self::Wgsl(dialect) => twinlane_codegen_wgsl::lowered(program, dialect, options),
        }
    }

    pub(crate) fn build<'a>(self, program: &'a Verified, options: &Options) -> Build<'a> {
        let compiled = match self {
            Self::Ptx(arch) => twinlane_codegen_ptx::compile(program, arch, options),
            Self::Wgsl(dialect) => twinlane_codegen_wgsl::compile(program, dialect, options),
        };
        let outcome = compiled.and_then(|compiled| Ok((self.lowered(program, options)?, compiled)));
        Build { target: self, outcome }
    }
}

/// What one target made of the kernel, or why it refused.
pub(crate) struct Build<'a> {
    pub target: Target,
    pub outcome: Result<(Module<'a>, Compiled), CompileError>,
}
