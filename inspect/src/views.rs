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
use crate::passes::Generator;
use crate::sources::Sources;
use crate::{checks, definitions, listing, machine, passes, plan, products, regions};

/// The CPU's machine code would take long to make for a larger module, and the page could show little of it.
const MOST_CPU_INSTRUCTIONS: usize = listing::MOST_LINES;

/// Each row is for PTX, for WGSL, and if it has a third, for the CPU.
pub(crate) struct Views {
    pub lowered: [Html; 3],
    pub code: [Html; 3],
    pub machine: Html,
    pub checks: Html,
    pub products: Html,
    pub plan: [Html; 2],
    pub bindings: [Html; 2],
    pub passes: [Html; 3],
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
        let cpu = Generator::Cpu.lower(program, options);
        let for_each_module = |show: &dyn Fn(Generator, &Module<'_>) -> Html| {
            let [ptx, wgsl] = for_each_target(&|target, module, _| show(Generator::Text(target), module));
            [ptx, wgsl, cpu.as_ref().map_or_else(refusal, |module| show(Generator::Cpu, module))]
        };
        let size = cpu.iter().flat_map(|module| &module.functions).map(|function| function.insts().len());
        let cpu_code = if size.sum::<usize>() > MOST_CPU_INSTRUCTIONS {
            Html::prose("Skipped, since the kernel is long. `twinlane emit --target cpu` gives all of it.")
                .classed("p", "note")
        } else {
            twinlane_codegen_cpu::listing(program, options)
                .map_or_else(|error| refusal(&error), |(text, _)| emitted(&text, Language::Cpu))
        };
        Self {
            lowered: for_each_module(&|_, module| emitted(&module.to_string(), Language::Lowered)),
            code: [
                if_built(ptx, |_, code| emitted(code.text(), Language::Assembly)),
                if_built(wgsl, |_, code| emitted(code.text(), Language::Wgsl)),
                cpu_code,
            ],
            machine: if_built(ptx, |_, code| machine::show(&numbering.renumbered(code.text()), request.arch)),
            checks: checks::show(program, &builds, options.unchecked, numbering),
            products: products::show(&builds, numbering),
            plan: for_each_target(&|_, _, code| plan::show_launches(code.plan()) + plan::show_floats(code)),
            bindings: for_each_target(&|target, _, code| plan::show_bindings(code.plan(), target)),
            passes: for_each_module(&|generator, module| {
                passes::show(module, generator, options, numbering).unwrap_or_else(|error| refusal(&error))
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
