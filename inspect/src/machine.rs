//! What ptxas makes of the PTX, where NVIDIA's tools are installed.

use std::time::Duration;

use twinlane::Arch;
use twinlane_tools::{Nvdisasm, Ptxas, ToolError};

use crate::highlight::Language;
use crate::html::Html;
use crate::listing::{self, Line};

/// ptxas takes minutes over a longer text.
const MOST_BYTES: usize = 1 << 20;
/// Its time grows faster than the text, by how much depends on the kernel's shape.
const PATIENCE: Duration = Duration::from_secs(10);

/// Registers, spills and machine code, or as much of that as the tools at hand give.
pub(crate) fn show(ptx: &str, arch: Arch) -> Html {
    let explain = |error| match error {
        ToolError::Missing { tool, reason, .. } => {
            Html::note(format_args!("Skipped, since {tool} is missing: {reason}."))
        }
        error => Html::note(error),
    };
    if ptx.len() > MOST_BYTES {
        return Html::note("Skipped: the PTX is so long that ptxas would take minutes.");
    }
    let cubin = match Ptxas::find()
        .and_then(|ptxas| ptxas.with_time_limit(PATIENCE).assemble(ptx, &arch.to_string()))
    {
        Ok(cubin) => cubin,
        Err(error) => return explain(error),
    };
    let usage = format!("{}: {} registers, {} bytes of spills", arch, cubin.registers(), cubin.spill_bytes());
    let code = match Nvdisasm::find().and_then(|nvdisasm| nvdisasm.list(&cubin)) {
        Ok(code) => code,
        Err(error) => return Html::note(usage) + explain(error),
    };
    let (mut labels, mut texts) = (code.labels().iter().peekable(), Vec::new());
    for (position, (instruction, &source)) in code.instructions().iter().zip(code.source_lines()).enumerate()
    {
        while let Some((label, _)) = labels.next_if(|(_, before)| *before == position) {
            texts.extend((!label.starts_with(".text.")).then(|| (format!("{label}:"), None)));
        }
        texts.push((format!("    {instruction}"), source));
    }
    let lines: Vec<Line<'_>> = texts.iter().map(|(text, source)| Line { text, source: *source }).collect();
    Html::note(format_args!("{usage}, {} instructions", code.instructions().len()))
        + listing::show(&lines, Language::Assembly)
}
