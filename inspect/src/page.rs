//! Puts the page together.

use twinlane::Arch;
use twinlane::Dialect;
use twinlane_ir::{Error, Program, UsedFile};
use twinlane_lower::{OptLevel, Options, verify_for};

use crate::html::Html;
use crate::sources::Sources;
use crate::views::Views;

/// The page loads nothing, whatever is in it.
const HEAD: &str = r#"<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
"#;

/// What to show.
pub struct Request<'a> {
    /// The name of the file.
    pub name: &'a str,
    /// The text that the kernels were parsed from.
    pub text: &'a str,
    /// The files that it uses.
    pub used_files: &'a [UsedFile],
    /// What was replaced in it: each name and value.
    pub settings: &'a [(String, String)],
    /// The kernels.
    pub programs: &'a [Program],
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
/// If a kernel is invalid.
pub fn page(request: &Request<'_>) -> Result<String, Error> {
    let mut options = request.options.clone();
    options.line_info = true;
    let sources = Sources::new(request.name, request.text, request.used_files);
    let kernel =
        |program| Ok(Views::of(request, (program, &verify_for(program, &options)?), &options, &sources));
    let kernels: Vec<Views> = request.programs.iter().map(kernel).collect::<Result<_, Error>>()?;
    // Each view has a part for each kernel, and shows one at a time.
    let all = |part: &dyn Fn(&Views) -> &Html| -> Html {
        let parts = kernels.iter().enumerate().map(|(position, views)| {
            let class = if position == 0 { "kernel" } else { "kernel hidden" };
            part(views).clone().within("div", &[("class", &class), ("data-kernel", &position)])
        });
        parts.collect()
    };
    let for_each_target = |part: &dyn Fn(&Views) -> &[Html; 2]| {
        [("PTX", all(&|views| &part(views)[0])), ("WGSL", all(&|views| &part(views)[1]))]
    };
    let for_each_module = |part: &dyn Fn(&Views) -> &[Html; 3]| {
        [("PTX", 0), ("WGSL", 1), ("CPU", 2)].map(|(name, at)| (name, all(&|views| &part(views)[at])))
    };
    let panes = section("source", "Source", [("", sources.show())])
        + section("lowered", "Lowered for", for_each_module(&|it| &it.lowered))
        + section("ptx", "", [("PTX", all(&|it| &it.code[0])), ("Machine code", all(&|it| &it.machine))])
        + section("wgsl", "", [("WGSL", all(&|it| &it.code[1])), ("CPU", all(&|it| &it.code[2]))]);
    let cards = section("checks", "Bounds checks", [("", all(&|it| &it.checks))])
        + section("products", "Tile products", [("", all(&|it| &it.products))])
        + section("plan", "Launch plan for", for_each_target(&|it| &it.plan))
        + section("bindings", "Bindings for", for_each_target(&|it| &it.bindings))
        + section("passes", "What each pass changed for", for_each_module(&|it| &it.passes))
        + section("regions", "Regions", [("", all(&|it| &it.regions))])
        + section("functions", "Functions", [("", all(&|it| &it.functions))])
        + section("tables", "Tables", [("", all(&|it| &it.tables))]);

    let (title, tabs) = match request.programs {
        [program] => (Html::text(program.name()), Html::default()),
        programs => (Html::text(request.name), kernel_tabs(programs)),
    };
    let head = Html::markup(HEAD)
        + (title.clone() + " · twinlane").within("title", &[])
        + Html::markup(include_str!("page.css")).within("style", &[]);
    let header = title.within("h1", &[])
        + tabs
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

fn kernel_tabs(programs: &[Program]) -> Html {
    let tab = |(position, program): (usize, &Program)| {
        Html::text(program.name())
            .within("button", &[("data-kernel", &position), ("aria-pressed", &(position == 0))])
    };
    programs.iter().enumerate().map(tab).collect::<Html>().within("nav", &[])
}

fn flags(Request { options, arch, dialect, settings, .. }: &Request<'_>) -> String {
    let level = u8::from(options.opt_level >= OptLevel::O1) + u8::from(options.opt_level >= OptLevel::O2);
    let switches = [
        (*dialect != Dialect::Standard, " --dialect naga"),
        (options.unchecked, " --unchecked"),
        (options.floats == twinlane::Floats::Native, " --floats native"),
        (options.fast_math, " --fast-math"),
        (options.any_grid, " --any-grid"),
    ];
    let switches: String = switches.into_iter().filter_map(|(is_on, flag)| is_on.then_some(flag)).collect();
    let settings = String::from_iter(settings.iter().map(|(name, value)| format!(" --set {name}={value}")));
    format!("-O {level} --arch {arch}{switches}{settings}")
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
