//! All that the page shows of one kernel.

use twinlane::Target;
use twinlane_ir::Program;
use twinlane_ir::internal::Verified;
use twinlane_lower::module::Module;
use twinlane_lower::{CompileError, Compiled, Options};

use crate::build::Build;
use crate::highlight::Language;
use crate::html::Html;
use crate::page::Request;
use crate::sources::Sources;
use crate::{checks, definitions, listing, machine, passes, plan, products, regions};

/// Each pair is for PTX, and then for WGSL.
pub(crate) struct Views {
    pub lowered: [Html; 2],
    pub code: [Html; 2],
    pub machine: Html,
    pub checks: Html,
    pub products: Html,
    pub plan: [Html; 2],
    pub bindings: [Html; 2],
    pub passes: [Html; 2],
    pub regions: Html,
    pub functions: Html,
    pub tables: Html,
}

impl Views {
    pub fn of(
        request: &Request<'_>,
        (source, program): (&Program, &Verified),
        options: &Options,
        sources: &Sources<'_>,
    ) -> Self {
        let builds = [Target::Ptx(request.arch), Target::Wgsl(request.dialect)]
            .map(|target| Build::new(target, program, options));
        let ([ptx, wgsl], numbering) = (&builds, &sources.numbering(program));
        let emitted = |text: &str, language| listing::show(&listing::of_emitted(text, numbering), language);
        let for_each_target = |show: &dyn Fn(Target, &Module<'_>, &Compiled) -> Html| {
            builds.each_ref().map(|build| if_built(build, |module, code| show(build.target, module, code)))
        };
        Self {
            lowered: for_each_target(&|_, module, _| emitted(&module.to_string(), Language::Lowered)),
            code: [(ptx, Language::Assembly), (wgsl, Language::Wgsl)]
                .map(|(build, language)| if_built(build, |_, code| emitted(code.text(), language))),
            machine: if_built(ptx, |_, code| machine::show(&numbering.renumbered(code.text()), request.arch)),
            checks: checks::show(program, &builds, options.unchecked, numbering),
            products: products::show(&builds, numbering),
            plan: for_each_target(&|_, _, code| plan::show_launches(code.plan()) + plan::show_floats(code)),
            bindings: for_each_target(&|target, _, code| plan::show_bindings(code.plan(), target)),
            passes: for_each_target(&|target, module, _| {
                passes::show(module, target, options, numbering).unwrap_or_else(|error| refusal(&error))
            }),
            regions: regions::show(source, program, numbering),
            functions: definitions::show_functions(source, sources),
            tables: definitions::show_tables(program),
        }
    }
}

fn if_built(build: &Build<'_>, show: impl FnOnce(&Module<'_>, &Compiled) -> Html) -> Html {
    build.outcome.as_ref().map_or_else(refusal, |(module, code)| show(module, code))
}

fn refusal(error: &CompileError) -> Html {
    Html::text(error).classed("p", "note refusal")
}
