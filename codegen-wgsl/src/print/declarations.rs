//! A module's outline: its directives, bindings, shared arrays and entry points.

use twinlane_ir::internal::{Builtin, LaunchTerm, Space, Type};
use twinlane_lower::module::{Function, Globals, Module, Opcode};
use twinlane_lower::{ArgumentSource, FIRST_LINE, push_decimal};

use super::accessors::{Accessors, element_type};
use super::body::{Body, Shared};
use super::names::{Name, Namer, Scope};
use super::types::type_name;
use crate::dialect::Dialect;
use crate::library::Library;

/// Gives the module's text, and names its entry points.
pub(crate) fn module(module: &mut Module<'_>, dialect: Dialect, is_all_writable: bool) -> String {
    let Module { functions, globals } = module;
    let declared = functions.len() + globals.arrays.len() + globals.plan.arguments.len();
    let mut namer = Namer::with_capacity(declared + globals.program.names.len() + 4);
    for entry in &mut globals.plan.entry_points {
        let name = namer.claim(globals.program.signature.name.as_str());
        entry.name = namer[name].to_owned();
    }
    let arrays = globals.arrays.iter().map(|array| namer.claim(array.name.as_str())).collect();
    let (library, fields) = (Library::new(dialect), field_names(globals, &mut namer));
    let mut shared = Shared { globals, namer, library, arrays, fields, accessors: Accessors::default() };

    let insts: usize = functions.iter().map(|function| function.insts().len()).sum();
    let mut out = String::with_capacity(256 + 64 * declared + 16 * insts);
    shared.directives(&mut out);
    shared.bindings(is_all_writable, &mut out);
    for (function, entry) in functions.iter().zip(&globals.plan.entry_points) {
        entry_header(function, globals.workgroup_size(), &entry.name, &mut out);
        out = Body::new(&mut shared, function, out).print();
        out.push_str("}\n");
    }
    out.push_str(&shared.accessors.text);
    shared.library.print(&mut out);
    out
}

fn field_names(globals: &Globals<'_>, namer: &mut Namer) -> Vec<Name> {
    let signature = &globals.program.signature;
    let name = |source| {
        let (prefix, wanted) = match source {
            ArgumentSource::Param(param) => ("", signature.params[param as usize].0.as_str()),
            ArgumentSource::Length(buffer) => ("len_", signature.buffers[buffer as usize].name.as_str()),
            ArgumentSource::Grid(axis) => ("grid_", ["x", "y", "z"][usize::from(axis)]),
            ArgumentSource::Reciprocal(divisor) => match globals.plan.divisors[divisor as usize].0[0] {
                LaunchTerm::Param(param) => ("reciprocal_", signature.params[param].0.as_str()),
                _ => ("", "reciprocal"),
            },
        };
        namer.claim_in(Scope::Fields, prefix, wanted)
    };
    globals.plan.arguments.iter().map(|argument| argument.source).map(name).collect()
}

fn push_binding(out: &mut String, binding: u32) {
    out.push_str("@group(0) @binding(");
    push_decimal(out, binding);
    out.push_str(") ");
}

impl Shared<'_> {
    fn directives(&self, out: &mut String) {
        let features = self.globals.plan.features;
        out.push_str(FIRST_LINE);
        // naga has the subgroup built-ins without the directive, and refuses it.
        let wanted = [
            (features.f16, "enable f16;\n"),
            (features.f64, "enable wgpu_f64;\n"),
            (features.subgroups && self.library.dialect == Dialect::Standard, "enable subgroups;\n"),
        ];
        out.extend(wanted.into_iter().filter_map(|(is_wanted, directive)| is_wanted.then_some(directive)));
    }

    fn bindings(&self, is_all_writable: bool, out: &mut String) {
        let plan = &self.globals.plan;
        out.push('\n');
        let declared = plan.program.signature.buffers.iter().map(|buffer| buffer.binding);
        let mut bindings = declared.chain(plan.status.iter().map(|status| status.binding));
        for ((id, array), &name) in self.globals.arrays.iter_enumerated().zip(&self.arrays) {
            let declaration = match array.space {
                Space::ReadBuffer if !is_all_writable => "var<storage> ",
                Space::WriteBuffer if self.globals.coherent.binary_search(&id).is_ok() => {
                    "@coherent var<storage, read_write> "
                }
                Space::ReadBuffer | Space::WriteBuffer => "var<storage, read_write> ",
                Space::Shared => "var<workgroup> ",
                Space::Private => continue,
                twinlane_ir::internal::Space::Table => todo!(),
            };
            if let Some(binding) = array.space.is_buffer().then(|| bindings.next()).flatten() {
                push_binding(out, binding);
            }
            put!(*out, declaration, &self.namer[name], ": array<", element_type(array, self.library.dialect));
            if let (Space::Shared, Some(count)) = (array.space, array.count) {
                out.push_str(", ");
                push_decimal(out, count);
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
                ArgumentSource::Param(param) => self.globals.program.signature.params[param as usize].1,
                _ => Type::U32,
            };
            let passed_as = if ty.width() < 32 { Type::U32 } else { ty };
            put!(*out, "    ", &self.namer[field], ": ", type_name(passed_as, self.library.dialect), ",\n");
        }
        out.push_str("}\n");
    }
}

fn entry_header(function: &Function, size: [u32; 3], name: &str, out: &mut String) {
    let axes = size.iter().rposition(|&size| size != 1).unwrap_or(0) + 1;
    for (before, size) in ["\n@compute @workgroup_size(", ", ", ", "].into_iter().zip(size).take(axes) {
        out.push_str(before);
        push_decimal(out, size);
    }
    put!(*out, ")\nfn ", name, "(");
    let mut declared = 0u8;
    for inst in function.insts() {
        let Opcode::Builtin(builtin) = inst.opcode() else { continue };
        let (bit, input) = match builtin {
            Builtin::GlobalId(_) => (1, "@builtin(global_invocation_id) gid: vec3u"),
            Builtin::LocalId(_) => (2, "@builtin(local_invocation_id) lid: vec3u"),
            Builtin::WorkgroupId(_) => (4, "@builtin(workgroup_id) wid: vec3u"),
            Builtin::NumWorkgroups(_) => (8, "@builtin(num_workgroups) num_workgroups: vec3u"),
            Builtin::SubgroupSize => (16, "@builtin(subgroup_size) subgroup_size: u32"),
            Builtin::SubgroupLane => (32, "@builtin(subgroup_invocation_id) subgroup_lane: u32"),
            Builtin::WorkgroupSize(_) => unreachable!("it is a constant"),
            twinlane_ir::internal::Builtin::SubgroupId | twinlane_ir::internal::Builtin::NumSubgroups => {
                todo!()
            }
        };
        if declared & bit == 0 {
            put!(*out, if declared == 0 { "" } else { ", " }, input);
            declared |= bit;
        }
    }
    out.push_str(") {\n");
}
