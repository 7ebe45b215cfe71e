//! What a code generator gives.

use std::sync::{Arc, OnceLock};

use twinlane_ir::Floats;

use crate::host::Procedure;
use crate::manifest::{self, Language};
use crate::options::{FloatMode, Options};
use crate::plan::Plan;

/// Emitted text, with the plan that launches it.
#[derive(Clone, Debug)]
pub struct Compiled {
    /// Kernels that are compiled together share it.
    text: Arc<String>,
    plan: Plan,
    language: Language,
    options: Options,
    procedure: OnceLock<Procedure>,
}

impl Compiled {
    #[doc(hidden)]
    pub fn new(text: String, plan: Plan, language: Language, options: &Options) -> Self {
        Self::sharing(Arc::new(text), plan, language, options)
    }

    pub(crate) fn sharing(text: Arc<String>, plan: Plan, language: Language, options: &Options) -> Self {
        Self { text, plan, language, options: options.clone(), procedure: OnceLock::new() }
    }

    /// One module, which holds all of the program's entry points.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The names of the entry points in the text.
    pub fn entry_points(&self) -> impl Iterator<Item = &str> {
        self.plan.entry_points.iter().map(|entry| entry.name.as_str())
    }

    /// The launch plan as versioned JSON. With the text, it is all that a host of your own needs.
    /// `docs/embedding.md` defines the format.
    pub fn manifest(&self) -> String {
        manifest::module_manifest(std::slice::from_ref(self))
    }

    /// The mode that its header and the options come to, if it has floats.
    #[doc(hidden)]
    pub fn floats(&self) -> Option<Floats> {
        let program = &self.plan.program;
        let is_exact = self.options.float_mode(program.signature.floats) == FloatMode::Exact;
        program.types.has_floats().then_some(if is_exact { Floats::Exact } else { Floats::Native })
    }

    pub(crate) fn manifest_json(&self) -> manifest::Json {
        manifest::of_kernel(
            &self.text,
            &self.plan,
            self.procedure(),
            self.language,
            &self.options,
            self.floats(),
        )
    }

    #[doc(hidden)]
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// It is built on the first request, so that compiling does not pay for it.
    #[doc(hidden)]
    pub fn procedure(&self) -> &Procedure {
        self.procedure.get_or_init(|| Procedure::new(&self.plan))
    }
}
