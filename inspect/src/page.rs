//! Puts the page together.

use twinlane::Arch;
use twinlane::Dialect;
use twinlane_ir::{Error, Program};
use twinlane_lower::module::Module;
use twinlane_lower::{CompileError, Compiled, OptLevel, Options, verify_for};

use crate::build::Build;
use crate::highlight::Language;
use crate::html::Html;
use crate::{checks, listing, machine, passes, plan, regions};
use twinlane::Target;

/// The page loads nothing, whatever is in it.
const HEAD: &str = r#"<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
"#;

/// What to show.
pub struct Request<'a> {
    /// The name of the file.
    pub name: &'a str,
    /// The text that `program` was parsed from.
    pub text: &'a str,
    /// The kernel.
    pub program: &'a Program,
    /// That of the PTX and the machine code.
    pub arch: Arch,
    /// That of the WGSL.
    pub dialect: Dialect,
    /// How to compile.
    pub options: &'a Options,
}

/// One self-contained HTML page. A target that refuses the kernel has its reason in its place.
///
/// # Errors
/// If the program is invalid.
pub fn page(request: &Request<'_>) -> Result<String, Error> {
    let mut options = request.options.clone();
    options.line_info = true;
    let program = verify_for(request.program, &options)?;
    let builds = [Target::Ptx(request.arch), Target::Wgsl(request.dialect)]
        .map(|target| Build::new(target, &program, &options));
    let [ptx, wgsl] = &builds;

    let emitted = |text: &str, language| listing::show(&listing::of_emitted(text), language);
    let for_each_target = |show: &dyn Fn(Target, &Module<'_>, &Compiled) -> Html| {
        builds
            .each_ref()
            .map(|build| (build.name, if_built(build, |module, code| show(build.target, module, code))))
    };
    let source = listing::show(&listing::of_source(request.text), Language::Lane);
    let lowered = for_each_target(&|_, module, _| emitted(&module.to_string(), Language::Lowered));
    let nvidia = [
        ("PTX", if_built(ptx, |_, code| emitted(code.text(), Language::Assembly))),
        ("Machine code", if_built(ptx, |_, code| machine::show(code.text(), request.arch))),
    ];
    let panes = section("source", "Source", [("", source)])
        + section("lowered", "Lowered for", lowered)
        + section("ptx", "", nvidia)
        + section("wgsl", "WGSL", [("", if_built(wgsl, |_, code| emitted(code.text(), Language::Wgsl)))]);

    let changes = for_each_target(&|target, module, _| {
        passes::show(module, target, &options).unwrap_or_else(|error| refusal(&error))
    });
    let cards =
        section("checks", "Bounds checks", [("", checks::show(&program, &builds, options.unchecked))])
            + section(
                "plan",
                "Launch plan for",
                for_each_target(&|_, _, code| plan::show_launches(code.plan())),
            )
            + section(
                "bindings",
                "Bindings for",
                for_each_target(&|target, _, code| plan::show_bindings(code.plan(), target)),
            )
            + section("passes", "What each pass changed for", changes)
            + section("regions", "Regions", [("", regions::show(&program))]);

    let title = Html::text(request.program.name());
    let head = Html::markup(HEAD)
        + (title.clone() + " · twinlane").within("title", &[])
        + Html::markup(include_str!("page.css")).within("style", &[]);
    let header = title.within("h1", &[])
        + Html::code(format_args!("{} {}", request.name, flags(request)))
        + Html::text("Select a line to see what it became. Shift extends; the arrow keys move.")
            .classed("span", "hint");
    let body = header.within("header", &[])
        + panes.classed("main", "panes")
        + cards.classed("div", "cards")
        + Html::markup(include_str!("page.js")).within("script", &[]);
    Ok(format!(
        "<!doctype html>\n{}\n",
        (head.within("head", &[]) + body.within("body", &[])).within("html", &[("lang", &"en")])
    ))
}

fn flags(Request { options, arch, dialect, .. }: &Request<'_>) -> String {
    let level = u8::from(options.opt_level >= OptLevel::O1) + u8::from(options.opt_level >= OptLevel::O2);
    let switches = [
        (*dialect != Dialect::Standard, " --dialect naga"),
        (options.unchecked, " --unchecked"),
        (options.fast_math, " --fast-math"),
        (options.any_grid, " --any-grid"),
    ];
    let switches: String = switches.into_iter().filter_map(|(is_on, flag)| is_on.then_some(flag)).collect();
    format!("-O {level} --arch {arch}{switches}")
}

fn if_built(build: &Build<'_>, show: impl FnOnce(&Module<'_>, &Compiled) -> Html) -> Html {
    build.outcome.as_ref().map_or_else(refusal, |(module, code)| show(module, code))
}

fn refusal(error: &CompileError) -> Html {
    Html::text(error).classed("p", "note refusal")
}

/// With several views, it has a tab for each, and shows the first.
fn section<const N: usize>(id: &'static str, title: &'static str, views: [(&'static str, Html); N]) -> Html {
    let tabs = views.iter().enumerate().filter(|_| N > 1).map(|(position, (name, _))| {
        Html::text(name).within("button", &[("data-view", name), ("aria-pressed", &(position == 0))])
    });
    let heading = (Html::text(title) + tabs.collect::<Html>()).within("h2", &[]);
    let views = views.into_iter().enumerate().map(|(position, (name, view))| {
        let class = if position == 0 { "view" } else { "view hidden" };
        view.within("div", &[("class", &class), ("data-view", &name)])
    });
    (heading + views.collect::<Html>()).within("section", &[("id", &id)])
}
