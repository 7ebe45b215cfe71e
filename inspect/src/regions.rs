//! The tree of regions.

use std::collections::BTreeSet;

use twinlane_ir::Program;
use twinlane_ir::internal::{RegionId, Step, Verified};

use crate::definitions::line_of;
use crate::html::Html;
use crate::listing::{MOST_LINES, left_out};
use crate::sources::Numbering;

/// Deeper regions are indented no further.
const DEEPEST: usize = 24;

struct Region {
    id: RegionId,
    depth: usize,
    lines: Option<[u32; 2]>,
}

pub(crate) fn show(source: &Program, program: &Verified, numbering: &Numbering<'_>) -> Html {
    let starts =
        BTreeSet::from_iter(source.functions().into_iter().filter_map(|it| line_of(it, numbering.sources)));
    let (mut regions, mut open): (Vec<Region>, Vec<usize>) = Default::default();
    let positions = program.positions.iter().flat_map(|positions| &positions.steps);
    for (step, position) in program.steps.iter().zip(positions) {
        let mut lines = position.map(|position| [numbering.of_position(position); 2]);
        match *step {
            Step::EnterRegion(id) => {
                regions.push(Region { id, depth: open.len(), lines: None });
                open.push(regions.len() - 1);
            }
            Step::LeaveRegion => lines = open.pop().and_then(|inner| regions[inner].lines),
            _ => {}
        }
        if let Some((&innermost, [first, last])) = open.last().zip(lines) {
            let known = regions[innermost].lines.get_or_insert([first, last]);
            // A function that is written out here has its lines before the region, or past the next function's start.
            if first >= known[0] && starts.range(known[0] + 1..).next().is_none_or(|&start| last < start) {
                known[1] = known[1].max(last);
            }
        }
    }
    let row = |region: &Region| {
        let (label, source) = &program.regions[region.id];
        let source = source.as_ref().map(|source| Html::text(" in ") + Html::code(source.as_str()));
        let lines = region.lines.map(|lines| {
            let [first, last] = lines.map(|line| numbering.sources.label(line));
            Html::text(format_args!("lines {first} to {last}")).classed("span", "change")
        });
        let indent = Html::text("│  ".repeat(region.depth.min(DEEPEST))).classed("span", "indent");
        (indent + Html::code(label.as_str()) + source.unwrap_or_default() + lines.unwrap_or_default())
            .for_lines("div", region.lines)
    };
    if regions.is_empty() {
        return Html::note("The kernel has none.");
    }
    regions.iter().take(MOST_LINES).map(row).collect::<Html>()
        + left_out(regions.len(), MOST_LINES, "regions")
}
