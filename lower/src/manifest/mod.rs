//! The manifest: a plan as JSON, for hosts that have none of our code.
//!
//! The format is kept for ever. docs/embedding.md defines it, and says how it may grow.

mod actions;
mod checksum;
mod json;

use twinlane_ir::internal::{Buffer, Message};

pub use self::checksum::FIRST_LINE;
use self::checksum::checksum;
use self::json::{Json, object};
use crate::host::{Formula, Leaf, Procedure, Term, default_grid};
use crate::options::Options;
use crate::pass::OptLevel;
use crate::plan::{Plan, Status};

const VERSION: u32 = 1;
/// A ballot has this many bits.
const LARGEST_SUBGROUP: u32 = 64;

/// What a generator has printed.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Language {
    Ptx { arch: &'static str, version: &'static str },
    Wgsl { dialect: &'static str },
}

pub(crate) fn write(
    text: &str,
    plan: &Plan,
    procedure: &Procedure,
    language: Language,
    options: &Options,
) -> String {
    let signature = &plan.program.signature;
    let (target, padding, needs) = match language {
        Language::Ptx { arch, version } => (
            object! { "language": "ptx", "arch": arch, "version": version },
            object! { "multiple": 1u32, "minimum": 0u32 },
            needs(&[], &[], object! {}, None),
        ),
        Language::Wgsl { dialect } => (
            object! { "language": "wgsl", "dialect": dialect },
            object! { "multiple": 4u32, "minimum": 8u32 },
            webgpu_needs(text, plan),
        ),
    };
    // PTX takes its parameters in a row: the buffers, the status, the arguments.
    let is_wgsl = matches!(language, Language::Wgsl { .. });
    let binding = |binding: u32, position: usize| if is_wgsl { binding as usize } else { position };
    let after_buffers = signature.buffers.len();

    let params =
        signature.params.iter().map(|(name, ty)| object! { "name": name.as_str(), "type": ty.name() });
    let buffers = signature.buffers.iter().enumerate().map(|(at, it)| buffer(it, binding(it.binding, at)));
    let status = plan.status.as_ref().map(|status| {
        let fields = object! {
            "binding": binding(status.binding, after_buffers),
            "bytes": 4 * status.words(),
            "assertions": Json::list(status.assertions.iter().map(|it| it.text().as_str())),
        };
        if plan.program.prints.is_empty() { fields } else { fields.with("log", log(plan, status)) }
    });
    let arguments = (!plan.arguments.is_empty()).then(|| {
        object! {
            "binding": binding(plan.arguments_binding, after_buffers + usize::from(status.is_some())),
            "bytes": if is_wgsl { uniform_bytes(plan) } else { plan.argument_bytes() },
            "fields": Json::list(procedure.arguments.iter().map(actions::field)),
        }
    });
    let entry_points = (plan.entry_points.iter())
        .map(|entry| object! { "name": entry.name.as_str(), "shared_bytes": entry.shared_bytes });
    // A host's formulas have 32 bits, so it is given no default grid that a wider parameter bounds.
    let is_narrow = |axis: &Formula| !axis.0.iter().any(|term| matches!(term, Term::Leaf(Leaf::Nearest(..))));
    let grid = default_grid(&plan.program, signature.workgroup_size).ok();
    let manifest = object! {
        "format": "twinlane-manifest",
        "version": VERSION,
        "compiler": env!("CARGO_PKG_VERSION"),
        "kernel": signature.name.as_str(),
        "checksum": checksum(text),
        "target": target,
        "options": chosen(options),
        "needs": needs,
        "params": Json::list(params),
        "buffers": Json::list(buffers),
        "padding": padding,
        "status": status,
        "arguments": arguments,
        "workgroup_size": Json::list(signature.workgroup_size),
        "default_grid": grid.as_ref().filter(|axes| axes.iter().all(is_narrow)).map(Json::list),
        "entry_points": Json::list(entry_points),
        "actions": Json::list(procedure.actions.iter().map(actions::action)),
    };
    manifest.laid_out("\n") + "\n"
}

fn chosen(options: &Options) -> Json {
    let level: u32 = match options.opt_level {
        OptLevel::O0 => 0,
        OptLevel::O1 => 1,
        OptLevel::O2 => 2,
    };
    object! {
        "opt_level": level,
        "unchecked": options.unchecked,
        "fast_math": options.fast_math,
        "any_grid": options.any_grid,
        "line_info": options.line_info,
    }
}

fn buffer(buffer: &Buffer, binding: usize) -> Json {
    let access = match (buffer.access.is_input(), buffer.access.is_writable()) {
        (true, false) => "read",
        (true, true) => "read_write",
        (false, _) => "output",
    };
    object! {
        "name": buffer.name.as_str(),
        "binding": binding,
        "access": access,
        "type": buffer.element.to_string().as_str(),
        "element_bytes": buffer.element.size_bytes(),
        "length": buffer.length.as_ref().map(Formula::checked).as_ref(),
    }
}

fn log(plan: &Plan, status: &Status) -> Json {
    let print = |message: &Message| {
        object! {
            "texts": Json::list(message.pieces().iter().flatten().map(String::as_str)),
            "types": Json::list(message.types.iter().map(|ty| ty.name())),
        }
    };
    object! {
        "records": Message::MAX_LINES,
        "record_words": status.record_words,
        "prints": Json::list(plan.program.prints.iter().map(print)),
    }
}

fn uniform_bytes(plan: &Plan) -> u32 {
    plan.argument_bytes().next_multiple_of(16)
}

fn needs(features: &[&str], enables: &[&str], limits: Json, largest_subgroup: Option<u32>) -> Json {
    object! {
        "features": Json::list(features.iter().copied()),
        "enables": Json::list(enables.iter().copied()),
        "limits": limits,
        "max_subgroup_size": largest_subgroup,
    }
}

/// The names are WebGPU's, and for the features that it lacks, wgpu's.
fn webgpu_needs(text: &str, plan: &Plan) -> Json {
    let features = [
        ("memory-decoration-coherent", plan.features.coherent),
        ("shader-f16", plan.features.f16),
        ("shader-f64", plan.features.f64),
        ("shader-int64", plan.features.int64),
        ("subgroups", plan.features.subgroups),
    ];
    let features: Vec<&str> =
        features.iter().filter(|(_, is_used)| *is_used).map(|(name, _)| *name).collect();
    let enables: Vec<&str> =
        text.lines().filter_map(|line| line.strip_prefix("enable ")?.strip_suffix(';')).collect();

    let [x, y, z] = plan.program.signature.workgroup_size;
    let buffers = plan.program.signature.buffers.iter().map(|buffer| buffer.binding);
    let storage = buffers.chain(plan.status.as_ref().map(|status| status.binding));
    let bindings = storage.clone().chain((!plan.arguments.is_empty()).then_some(plan.arguments_binding));
    let limits = object! {
        "maxComputeWorkgroupSizeX": x,
        "maxComputeWorkgroupSizeY": y,
        "maxComputeWorkgroupSizeZ": z,
        "maxComputeInvocationsPerWorkgroup": x * y * z,
        "maxComputeWorkgroupStorageSize": plan.entry_points.iter().fold(0, |most, it| it.shared_bytes.max(most)),
        "maxStorageBuffersPerShaderStage": storage.count(),
        "maxBindingsPerBindGroup": bindings.max().map_or(0, |highest| u64::from(highest) + 1),
        "maxUniformBufferBindingSize": uniform_bytes(plan),
    };
    needs(&features, &enables, limits, plan.features.subgroups.then_some(LARGEST_SUBGROUP))
}
