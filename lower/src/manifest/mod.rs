//! The manifest: a plan as JSON, for hosts that have none of our code.
//!
//! The format is kept for ever. docs/embedding.md defines it, and says how it may grow.

mod actions;
mod checksum;
mod json;

use twinlane_ir::Floats;
use twinlane_ir::internal::{Buffer, Message};

pub use self::checksum::FIRST_LINE;
use self::checksum::checksum;
pub(crate) use self::json::Json;
use self::json::object;
use crate::compiled::Compiled;
use crate::facts::{FloatFacts, Probe};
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
    Wgsl { dialect: &'static str, probe: fn(Probe) -> &'static str },
}

/// The manifest of a text that holds these kernels, as JSON. For one kernel, that is its own manifest.
/// `docs/embedding.md` defines the format.
pub fn module_manifest(kernels: &[Compiled]) -> String {
    let json = match kernels {
        [only] => only.manifest_json(),
        _ => object! {
            "format": "twinlane-module",
            "version": VERSION,
            "kernels": Json::list(kernels.iter().map(Compiled::manifest_json)),
        },
    };
    json.laid_out("\n") + "\n"
}

/// The manifest of one kernel.
pub(crate) fn of_kernel(
    text: &str,
    plan: &Plan,
    procedure: &Procedure,
    language: Language,
    options: &Options,
    floats: Option<Floats>,
) -> Json {
    let signature = &plan.program.signature;
    let (target, padding, needs) = match language {
        Language::Ptx { arch, version } => (
            object! { "language": "ptx", "arch": arch, "version": version },
            object! { "multiple": 1u32, "minimum": 0u32 },
            needs(&[], &[], object! {}, None),
        ),
        Language::Wgsl { dialect, .. } => (
            object! { "language": "wgsl", "dialect": dialect },
            match plan.has_vector_bindings {
                true => object! { "multiple": 16u32, "minimum": 16u32 },
                false => object! { "multiple": 4u32, "minimum": 8u32 },
            },
            webgpu_needs(text, plan, options, dialect),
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
        let fields = if status.value_words == 0 { fields } else { fields.with("values", values(status)) };
        if plan.program.prints.is_empty() { fields } else { fields.with("log", log(plan, status)) }
    });
    let arguments = plan.has_block().then(|| {
        object! {
            "binding": binding(plan.arguments_binding, after_buffers + usize::from(status.is_some())),
            "bytes": if is_wgsl { uniform_bytes(plan) } else { plan.argument_bytes() },
            "fields": Json::list(procedure.arguments.iter().map(actions::field).chain(actions::tables(plan))),
        }
    });
    let entry_points = plan.entry_points.iter().map(|entry| {
        let fields = object! { "name": entry.name.as_str(), "shared_bytes": entry.shared_bytes };
        if entry.dynamic_shared_bytes == 0 {
            fields
        } else {
            fields.with("dynamic_shared_bytes", entry.dynamic_shared_bytes)
        }
    });
    // A host's formulas have 32 bits, so it is given no default grid that a wider parameter bounds.
    let is_narrow = |axis: &Formula| !axis.0.iter().any(|term| matches!(term, Term::Leaf(Leaf::Nearest(..))));
    let grid = default_grid(&plan.program, signature.workgroup_size).ok();
    let fields = object! {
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
        "actions": Json::list(procedure.actions.iter().map(|action| actions::action(action, plan))),
    };
    let fields = floats.into_iter().fold(fields, |fields, floats| fields.with("floats", floats.name()));
    match language {
        Language::Wgsl { probe, .. } if plan.overrides != FloatFacts::NONE => {
            fields.with("probes", probes(plan.overrides, probe))
        }
        _ => fields,
    }
}

fn probes(overrides: FloatFacts, text_of: fn(Probe) -> &'static str) -> Json {
    Json::list(Probe::deciding(overrides).map(|probe| {
        let decided = probe.facts().within(overrides).iter();
        object! {
            "overrides": decided.fold(object! {}, |all, fact| all.with(fact.name(), fact.bits())),
            "workgroups": Probe::WORKGROUPS,
            "bytes": Probe::BYTES,
            "wgsl": text_of(probe),
        }
    }))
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

fn message(message: &Message) -> Json {
    object! {
        "texts": Json::list(message.pieces().iter().flatten().map(String::as_str)),
        "types": Json::list(message.types.iter().map(|ty| ty.name())),
    }
}

fn values(status: &Status) -> Json {
    object! { "word": status.values_at(), "assertions": Json::list(status.assertions.iter().map(message)) }
}

fn log(plan: &Plan, status: &Status) -> Json {
    object! {
        "records": Message::MAX_LINES,
        "record_words": status.record_words,
        "prints": Json::list(plan.program.prints.iter().map(message)),
    }
}

fn uniform_bytes(plan: &Plan) -> u32 {
    plan.tables_offset() + plan.tables.len() as u32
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
fn webgpu_needs(text: &str, plan: &Plan, options: &Options, dialect: &str) -> Json {
    let matrices = match dialect {
        "standard" => "chromium-experimental-subgroup-matrix",
        _ => "experimental-cooperative-matrix",
    };
    let features = [
        (matrices, plan.features.cooperative_matrices),
        ("memory-decoration-coherent", plan.features.coherent),
        ("shader-f16", plan.features.f16),
        ("shader-f64", plan.features.f64),
        ("shader-int64", plan.features.int64),
        ("shader-int64-atomic-all-ops", plan.features.atomic64),
        ("subgroups", plan.features.subgroups),
    ];
    // It is listed as a feature, so that a host which can't test it refuses the kernel.
    let promised = options
        .device_subgroup_size
        .filter(|&size| plan.features.subgroups && plan.program.signature.subgroup_size == Some(size));
    let matrices = options.cooperative_matrices.filter(|_| plan.features.cooperative_matrices);
    let promised =
        promised.or(matrices.map(|it| it.subgroup_size)).map(|size| format!("subgroup-size-{size}"));
    let shape = matrices.map(|it| format!("cooperative-matrix-{0}x{0}x{0}-f16-f32", it.side));
    let features = features.iter().filter(|(_, is_used)| *is_used).map(|(name, _)| *name);
    let features: Vec<&str> = features.chain(promised.as_deref()).chain(shape.as_deref()).collect();
    let [enables, requires] = ["enable ", "requires "].map(|keyword| {
        Vec::from_iter(text.lines().filter_map(|line| line.strip_prefix(keyword)?.strip_suffix(';')))
    });

    let [x, y, z] = plan.declared_workgroup_size();
    let buffers = plan.program.signature.buffers.iter().map(|buffer| buffer.binding);
    let storage = buffers.chain(plan.status.as_ref().map(|status| status.binding));
    let bindings = storage.clone().chain(plan.has_block().then_some(plan.arguments_binding));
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
    let needs = needs(&features, &enables, limits, plan.features.subgroups.then_some(LARGEST_SUBGROUP));
    if requires.is_empty() { needs } else { needs.with("requires", Json::list(requires)) }
}
