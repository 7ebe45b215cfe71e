//! What one target makes of a kernel.

use twinlane::Target;
use twinlane_ir::internal::Verified;
use twinlane_lower::module::Module;
use twinlane_lower::{CompileError, Compiled, Options, compile, lower};

pub(crate) struct Build<'a> {
    pub target: Target,
    /// The optimised module and the code, or why the target refused.
    pub outcome: Result<(Module<'a>, Compiled), CompileError>,
}

impl<'a> Build<'a> {
    pub fn new(target: Target, program: &'a Verified, options: &'a Options) -> Self {
        target.with_generator(|generator| {
            let code = compile(program, generator, options);
            let outcome = code.and_then(|code| Ok((lower(program, generator, options)?, code)));
            Self { target, outcome }
        })
    }
}
