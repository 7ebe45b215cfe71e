//! A module's outline: its directives, bindings, shared arrays and entry points.

use twinlane_ir::internal::{Builtin, LaunchTerm, Space, Type};
use twinlane_lower::ssa::{Inst, Kernel, Module};
use twinlane_lower::{ArgumentSource, FIRST_LINE, push_decimal};

use crate::dialect::Dialect;
use crate::library::Library;
use crate::memory::{Accessors, element_type};
use crate::names::{Name, Namer, Scope};
use crate::statement::Body;
use crate::types::type_name;

/// What all of a module's entry points share.
pub(crate) struct Globals<'a> {
    pub module: &'a Module<'a>,
    pub dialect: Dialect,
    pub fast_math: bool,
    pub namer: Namer,
    pub library: Library,
    pub arrays: Vec<Name>,
    /// Each argument's field in `args`, in the plan's order.
    pub fields: Vec<Name>,
    pub accessors: Accessors,
}

/// Gives the module's text, and names its entry points. The arrays in `coherent` get that attribute.
pub(crate) fn print(
    module: &mut Module<'_>,
    dialect: Dialect,
    coherent: &[usize],
    most_lanes: Option<u32>,
    fast_math: bool,
) -> String {
    let declared = module.kernels.len() + module.arrays.len() + module.plan.arguments.len();
    let mut namer = Namer::with_capacity(declared + module.program.names.len() + 4);
    for entry in &mut module.plan.entry_points {
        let name = namer.claim(module.plan.signature.name.as_str());
        entry.name = namer[name].to_owned();
    }
    let module = &*module;
    let arrays = module.arrays.iter().map(|array| namer.claim(array.name.as_str())).collect();
    let (library, fields) = (Library::new(dialect), field_names(module, &mut namer));
    let mut globals = Globals {
        module,
        dialect,
        fast_math,
        namer,
        library,
        arrays,
        fields,
        accessors: Accessors::default(),
    };

    let items: usize = module.kernels.iter().map(|kernel| kernel.items.len()).sum();
    let mut out = String::with_capacity(256 + 64 * declared + 16 * items);
    globals.directives(&mut out);
    globals.bindings(coherent, &mut out);
    for (kernel, entry) in module.kernels.iter().zip(&module.plan.entry_points) {
        globals.entry_header(kernel, &entry.name, most_lanes, &mut out);
        out = Body::new(&mut globals, kernel, out).print();
        out.push_str("}\n");
    }
    out.push_str(&globals.accessors.text);
    globals.library.print(&mut out);
    out
}

fn field_names(module: &Module<'_>, namer: &mut Namer) -> Vec<Name> {
    let signature = &module.plan.signature;
    let name = |source| {
        let (prefix, wanted) = match source {
            ArgumentSource::Param(param) => ("", signature.params[param as usize].0.as_str()),
            ArgumentSource::Length(buffer) => ("len_", signature.buffers[buffer as usize].name.as_str()),
            ArgumentSource::Grid(axis) => ("grid_", ["x", "y", "z"][axis as usize]),
            ArgumentSource::Reciprocal(divisor) => match module.plan.divisors[divisor as usize].0[0] {
                LaunchTerm::Param(param) => ("reciprocal_", signature.params[param].0.as_str()),
                _ => ("", "reciprocal"),
            },
        };
        namer.claim_in(Scope::Fields, prefix, wanted)
    };
    module.plan.arguments.iter().map(|argument| argument.source).map(name).collect()
}

fn push_binding(out: &mut String, binding: u32) {
    out.push_str("@group(0) @binding(");
    push_decimal(out, binding.into());
    out.push_str(") ");
}

impl Globals<'_> {
    fn directives(&self, out: &mut String) {
        let features = self.module.plan.features;
        out.push_str(FIRST_LINE);
        // naga has the subgroup built-ins without the directive, and refuses it.
        let wanted = [
            (features.f16, "enable f16;\n"),
            (features.f64, "enable wgpu_f64;\n"),
            (features.subgroups && self.dialect == Dialect::Standard, "enable subgroups;\n"),
        ];
        out.extend(wanted.into_iter().filter_map(|(is_wanted, directive)| is_wanted.then_some(directive)));
    }

    fn bindings(&self, coherent: &[usize], out: &mut String) {
        let plan = &self.module.plan;
        out.push('\n');
        let mut bindings = plan
            .signature
            .buffers
            .iter()
            .map(|buffer| buffer.binding)
            .chain(plan.status.iter().map(|status| status.binding));
        for (position, (array, &name)) in self.module.arrays.iter().zip(&self.arrays).enumerate() {
            let declaration = match array.space {
                Space::ReadBuffer => "var<storage> ",
                Space::WriteBuffer if coherent.binary_search(&position).is_ok() => {
                    "@coherent var<storage, read_write> "
                }
                Space::WriteBuffer => "var<storage, read_write> ",
                Space::Shared => "var<workgroup> ",
                Space::Private => continue,
            };
            if let Some(binding) = array.space.is_buffer().then(|| bindings.next()).flatten() {
                push_binding(out, binding);
            }
            put!(*out, declaration, &self.namer[name], ": array<", element_type(array, self.dialect));
            if let (Space::Shared, Some(count)) = (array.space, array.count) {
                out.push_str(", ");
                push_decimal(out, count.into());
            }
            out.push_str(">;\n");
        }
        if plan.arguments.is_empty() {
            return;
        }
        push_binding(out, plan.arguments_binding);
        out.push_str("var<uniform> args: Args;\n\nstruct Args {\n");
        for (argument, &field) in plan.arguments.iter().zip(&self.fields) {
            let ty = match argument.source {
                ArgumentSource::Param(param) => plan.signature.params[param as usize].1,
                _ => Type::U32,
            };
            let passed_as = if ty.width() < 32 { Type::U32 } else { ty };
            put!(*out, "    ", &self.namer[field], ": ", type_name(passed_as, self.dialect), ",\n");
        }
        out.push_str("}\n");
    }

    fn entry_header(&mut self, kernel: &Kernel, name: &str, most_lanes: Option<u32>, out: &mut String) {
        let size = self.module.plan.signature.workgroup_size;
        let axes = size.iter().rposition(|&size| size != 1).unwrap_or(0) + 1;
        for (before, size) in ["\n@compute @workgroup_size(", ", ", ", "].into_iter().zip(size).take(axes) {
            out.push_str(before);
            push_decimal(out, size.into());
        }
        // naga refuses `subgroup_invocation_id` unless the workgroup is a line.
        let counts_lanes = axes > 1 && self.dialect != Dialect::Standard;
        put!(*out, ")\nfn ", name, "(");
        let (mut declared, mut prologue, mut has_grid_in_arguments) = (0u8, "", false);
        let tested = most_lanes.map(|_| Inst::Builtin(Builtin::SubgroupSize));
        for inst in kernel.items.iter().map(|item| item.inst).chain(tested) {
            let Inst::Builtin(builtin) = inst else { continue };
            let (bit, input) = match builtin {
                Builtin::GlobalId(_) => (1, "@builtin(global_invocation_id) gid: vec3u"),
                Builtin::LocalId(_) => (2, "@builtin(local_invocation_id) lid: vec3u"),
                Builtin::WorkgroupId(_) => (4, "@builtin(workgroup_id) wid: vec3u"),
                Builtin::NumWorkgroups(_) if self.dialect != Dialect::Standard => {
                    has_grid_in_arguments = true;
                    continue;
                }
                Builtin::NumWorkgroups(_) => (8, "@builtin(num_workgroups) num_workgroups: vec3u"),
                Builtin::SubgroupSize => (16, "@builtin(subgroup_size) subgroup_size: u32"),
                Builtin::SubgroupLane if counts_lanes => {
                    prologue = "    let subgroup_lane = subgroupExclusiveAdd(1u);\n";
                    continue;
                }
                Builtin::SubgroupLane => (32, "@builtin(subgroup_invocation_id) subgroup_lane: u32"),
                Builtin::WorkgroupSize(_) => continue,
            };
            if declared & bit == 0 {
                put!(*out, if declared == 0 { "" } else { ", " }, input);
                declared |= bit;
            }
        }
        out.push_str(") {\n");
        if let Some(most) = most_lanes {
            self.test_lanes(most, out);
        }
        out.push_str(prologue);
        if has_grid_in_arguments {
            self.declare_num_workgroups(out);
        }
    }
}
