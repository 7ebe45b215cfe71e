//! A text's outline: its directives, and each kernel's arrays, arguments and functions.

use twinlane_ir::internal::{ArrayId, IndexVec, LaunchTerm, Space, Type, table};
use twinlane_lower::module::{Globals, Module};
use twinlane_lower::{ArgumentSource, FIRST_LINE, Features, FloatFact, FloatMode, push_decimal};

use super::accessors::Accessors;
use super::body::{Body, Shared};
use super::inputs::Inputs;
use super::layout::{self, Home};
use super::names::{Name, Namer, Scope};
use super::{cooperative, tables};
use crate::Wgsl;
use crate::dialect::Dialect;
use crate::library::Library;

/// Gives one text for the modules, whose plans all have its features, and names their entry points.
pub(crate) fn text(modules: &mut [Module<'_>], target: &Wgsl) -> String {
    let (mut declared, mut names, mut insts) = (0, 4, 0);
    for Module { functions, globals } in &*modules {
        declared += functions.len() + globals.arrays.len() + globals.plan.arguments.len();
        names += globals.program.names.len();
        insts += functions.iter().map(|function| function.insts().len()).sum::<usize>();
    }
    let mut out = String::with_capacity(256 + 64 * declared + 20 * insts);
    let (mut namer, mut library) = (Namer::with_capacity(declared + names), Library::new(target.dialect));
    if modules.iter().any(|module| module.globals.plan.features.cooperative_matrices) {
        cooperative::WORDS.split(' ').for_each(|word| _ = namer.claim(word));
    }
    for Module { globals, .. } in &mut *modules {
        for entry in &mut globals.plan.entry_points {
            let name = namer.claim(globals.program.signature.name.as_str());
            entry.name = namer[name].to_owned();
        }
    }
    directives(modules, target.dialect, &mut out);
    let (directives_end, is_alone) = (out.len(), modules.len() == 1);
    for (position, module) in modules.iter_mut().enumerate() {
        library.is_exact = module.globals.floats == FloatMode::Exact;
        let mut shared = Shared::new(module, (!is_alone).then_some(position), target, namer, library);
        shared.arrays(target.is_all_writable, &mut out);
        shared.arguments(&mut out);
        out = shared.functions(is_alone, out);
        out.push_str(&shared.accessors.text);
        Shared { namer, library, .. } = shared;
    }
    library.print(&mut out, directives_end);
    let overrides = library.overrides().filter_map(FloatFact::named).collect();
    modules.iter_mut().for_each(|module| module.globals.plan.overrides = overrides);
    for extension in library.extensions {
        out.insert_str(directives_end, &format!("requires {extension};\n"));
    }
    out
}

fn directives(modules: &[Module<'_>], dialect: Dialect, out: &mut String) {
    out.push_str(FIRST_LINE);
    let Some(first) = modules.first() else { return };
    let Features { f16, f64, subgroups, cooperative_matrices, .. } = first.globals.plan.features;
    // naga has the subgroup built-ins without the directive, and refuses it.
    let subgroups = subgroups && dialect == Dialect::Standard;
    // Tint may know of no uniformity but the workgroup's, and the verifier has proved that of the subgroup.
    let diverges = subgroups && modules.iter().any(|module| module.globals.program.has_divergent_subgroups);
    let [extension, rule] = cooperative::directives(dialect);
    let wanted = [
        (f16, "enable f16;\n"),
        (f64, "enable wgpu_f64;\n"),
        (cooperative_matrices, extension),
        (subgroups, "enable subgroups;\n"),
        (diverges, "diagnostic(off, subgroup_uniformity);\n"),
        (cooperative_matrices, rule),
    ];
    out.extend(wanted.into_iter().filter_map(|(is_wanted, directive)| is_wanted.then_some(directive)));
}

fn field_names(globals: &Globals<'_>, scope: Scope, namer: &mut Namer) -> Vec<Name> {
    let signature = &globals.program.signature;
    let name = |source| {
        let (prefix, wanted) = match source {
            ArgumentSource::Param(param) => ("", signature.params[param as usize].0.as_str()),
            ArgumentSource::Length(buffer) => ("len_", signature.buffers[buffer as usize].name.as_str()),
            ArgumentSource::Computed(_) => ("", "computed"),
            ArgumentSource::Zero => ("", "zero"),
            ArgumentSource::Grid(axis) => ("grid_", ["x", "y", "z"][usize::from(axis)]),
            ArgumentSource::Reciprocal(divisor) => match globals.plan.divisors[divisor as usize].0[0] {
                LaunchTerm::Param(param) => ("reciprocal_", signature.params[param].0.as_str()),
                _ => ("", "reciprocal"),
            },
        };
        namer.claim_in(scope, prefix, wanted)
    };
    globals.plan.arguments.iter().map(|argument| argument.source).map(name).collect()
}

fn push_binding(out: &mut String, binding: u32) {
    out.push_str("@group(0) @binding(");
    push_decimal(out, binding);
    out.push_str(") ");
}

impl<'m> Shared<'m> {
    /// Names all that a kernel declares. It has a `position` if the text has others.
    fn new(
        module: &'m mut Module<'_>,
        position: Option<usize>,
        target: &Wgsl,
        mut namer: Namer,
        library: Library,
    ) -> Self {
        let routines = module.globals.routines.iter().map(|it| namer.claim(it.name.as_str())).collect();
        let mut arrays = layout::declare(module, target, &mut namer);
        let [args, args_type] = match position {
            None => ["args", "Args"].map(|word| namer.own(word)),
            Some(_) => ["args_", "Args_"].map(|word| {
                namer.claim_in(Scope::MODULE, word, module.globals.program.signature.name.as_str())
            }),
        };
        let scope = Scope::fields(position.unwrap_or(0));
        let fields = field_names(&module.globals, scope, &mut namer);
        if !module.globals.program.tables.is_empty() {
            tables::place(module, target, (args, scope), &mut arrays, &mut namer);
        }
        let Module { functions, globals } = &*module;
        let (accessors, routine_inputs) = (Accessors::default(), IndexVec::new());
        Self {
            globals,
            functions,
            namer,
            library,
            arrays,
            args,
            args_type,
            fields,
            routines,
            routine_inputs,
            accessors,
        }
    }

    /// `array<T, N>`, or for a buffer `array<T>`.
    pub fn array_type(&mut self, id: ArrayId, out: &mut String) {
        let (array, layout) = (&self.globals.arrays[id], self.arrays[id].layout);
        put!(*out, "array<", layout.entry_type(array, &mut self.library));
        if !array.space.is_buffer() {
            out.push_str(", ");
            push_decimal(out, layout.entries(array));
        }
        out.push('>');
    }

    fn arrays(&mut self, is_all_writable: bool, out: &mut String) {
        let Globals { plan, arrays, .. } = self.globals;
        out.push('\n');
        let declared = plan.program.signature.buffers.iter().map(|buffer| buffer.binding);
        let mut bindings = declared.chain(plan.status.iter().map(|status| status.binding));
        for (id, array) in arrays.iter_enumerated() {
            let declared = self.arrays[id];
            let declaration = match array.space {
                _ if declared.home != Home::Module => continue,
                Space::ReadBuffer if !is_all_writable => "var<storage> ",
                Space::WriteBuffer if self.globals.coherent.binary_search(&id).is_ok() => {
                    "@coherent var<storage, read_write> "
                }
                Space::ReadBuffer | Space::WriteBuffer => "var<storage, read_write> ",
                Space::Shared => "var<workgroup> ",
                Space::Private => "var<private> ",
                Space::Table => "const ",
            };
            if let Some(binding) = array.space.is_buffer().then(|| bindings.next()).flatten() {
                push_binding(out, binding);
            }
            let is_table = array.space == Space::Table;
            put!(*out, declaration, &self.namer[declared.name], if is_table { " = " } else { ": " });
            self.array_type(id, out);
            if is_table {
                out.push('(');
                tables::push_entries(out, self.globals, id, declared.layout, &mut self.library);
                out.push(')');
            }
            out.push_str(";\n");
        }
    }

    fn arguments(&mut self, out: &mut String) {
        let (plan, ty) = (&self.globals.plan, &self.namer[self.args_type]);
        if !plan.has_block() {
            return;
        }
        push_binding(out, plan.arguments_binding);
        put!(*out, "var<uniform> ", &self.namer[self.args], ": ", ty, ";\n\nstruct ", ty, " {\n");
        for (argument, &field) in plan.arguments.iter().zip(&self.fields) {
            let ty = match argument.source {
                ArgumentSource::Param(param) => self.globals.program.signature.params[param as usize].1,
                _ => Type::U32,
            };
            let passed_as = if ty.width() < 32 { Type::U32 } else { ty };
            put!(*out, "    ", &self.namer[field], ": ", self.library.type_name(passed_as), ",\n");
        }
        for id in self.globals.arrays.indices() {
            if let Home::Arguments(field) = self.arrays[id].home {
                put!(*out, "    ", &self.namer[field], ": ");
                self.array_type(id, out);
                out.push_str(",\n");
            }
        }
        out.push_str("}\n");
    }

    /// The routines, callees first, and then the entry points.
    fn functions(&mut self, is_alone: bool, mut out: String) -> String {
        let globals = self.globals;
        let (entries, routines) = self.functions.split_at(globals.plan.entry_points.len());
        // The launches of one kernel keep their names distinct, so that a value can be followed across them.
        let reuses_names = !(is_alone && routines.is_empty());
        self.routine_inputs = table(Inputs::default(), globals.routines.len());
        let names = globals.plan.entry_points.iter().map(|entry| entry.name.as_str());
        for (function, name) in routines.iter().map(|it| (it, "")).chain(entries.iter().zip(names)) {
            self.namer.start_function(reuses_names);
            out = Body::print(self, function, name, out);
        }
        out
    }
}
