//! Routines, which are `.func`s, and the calls to them.
//!
//! A `.func` sees neither the kernel's parameters nor its callers' arrays. So after its own parameters it takes
//! the address of each array that it needs, but for tables, which are the module's. Its results are one array
//! of bytes, since PTX allows one result.

use std::collections::VecDeque;
use std::fmt::Write;

use twinlane_ir::internal::{ArrayId, RoutineId, Space, Type};
use twinlane_lower::module::{Globals, Value};

use super::register::Class;
use super::text::{Piece, piece};
use super::vector::{self, Parts, shape};
use super::writer::Writer;

/// The values that are on their way to or from a routine.
#[derive(Default)]
pub(super) struct Transfers {
    /// What the `Pass`es since the last call or return have given.
    passed: Vec<Parts>,
    /// What the next `Parameter`s or `Receive`s stand for.
    arrived: VecDeque<Parts>,
}

/// The class in which a register is passed: ptxas takes nothing narrower than a word.
fn widened(class: Class) -> Class {
    if class == Class::Double { class } else { Class::Word }
}

fn classes(types: &[Type]) -> impl Iterator<Item = Class> {
    types.iter().map(|&ty| shape(ty)).flat_map(|(class, count)| std::iter::repeat_n(widened(class), count))
}

fn borrowed_arrays<'a>(globals: &'a Globals<'_>, routine: RoutineId) -> impl Iterator<Item = ArrayId> + 'a {
    let arrays = globals.routines[routine].arrays.iter().map(|&(array, _)| array);
    arrays.filter(|&array| globals.space(array) != Space::Table)
}

/// The place of each register of the results, and then their size.
fn result_offsets(types: &[Type]) -> (Vec<u32>, u32) {
    let mut end = 0u32;
    let offsets = classes(types).map(|class| {
        let size = if class == Class::Double { 8 } else { 4 };
        end = end.next_multiple_of(size) + size;
        end - size
    });
    (offsets.collect(), end.next_multiple_of(8))
}

pub(super) fn header(Writer { globals, names, .. }: &Writer<'_>, id: RoutineId, out: &mut String) {
    let routine = &globals.routines[id];
    out.push_str("\n.func ");
    if let (_, size @ 1..) = result_offsets(&routine.results) {
        let _ = write!(out, "(.param .align 8 .b8 $out[{size}]) ");
    }
    let values = classes(&routine.parameters).zip(0..).map(|(class, at)| (class, format!("$in{at}")));
    let arrays = borrowed_arrays(globals, id)
        .map(|array| (Class::of(globals.address_type(array)), names.array(array).to_owned()));
    let lines: Vec<String> =
        values.chain(arrays).map(|(class, name)| format!("\n    .param {} {name}", class.suffix())).collect();
    let _ = write!(out, "{}({}\n)\n{{\n", names.routine(id), lines.join(","));
}

/// Loads values of these types, each register from the next of the `places`. The loads come first, since
/// nothing may stand between a call and those of its result.
fn load(writer: &mut Writer<'_>, types: &[Type], places: impl Iterator<Item = String>) {
    let load_word = |(class, place): (Class, String)| {
        let word = writer.registers.fresh(class);
        writer.body.load_parameter(class.bits(), word, &place);
        word
    };
    let mut words = Vec::from_iter(classes(types).zip(places).map(load_word)).into_iter();
    for (class, count) in types.iter().map(|&ty| shape(ty)) {
        let parts = Parts::new(class, count, |_| match (class, words.next().unwrap_or_default()) {
            (Class::Predicate, word) => {
                writer.define(class, [piece!("setp.ne.u32")], &[word.into(), piece!("0").into()])
            }
            (Class::Half, word) => writer.define(class, [piece!("cvt.u16.u32")], &[word.into()]),
            (Class::Word | Class::Double, word) => word,
        });
        writer.transfers.arrived.push_back(parts);
    }
}

/// The registers that have been passed, each as wide as a parameter.
fn take_passed(writer: &mut Writer<'_>) -> Vec<(Class, Piece)> {
    let mut words = Vec::new();
    for parts in std::mem::take(&mut writer.transfers.passed) {
        for &register in parts.registers() {
            let word = match parts.class {
                Class::Predicate => {
                    let sources = [piece!("1"), piece!("0"), register].map(Into::into);
                    writer.define(Class::Word, [piece!("selp.u32")], &sources)
                }
                Class::Half => writer.define(Class::Word, [piece!("cvt.u32.u16")], &[register.into()]),
                Class::Word | Class::Double => register,
            };
            words.push((widened(parts.class), word));
        }
    }
    words
}

fn store(writer: &mut Writer<'_>, place: &str, (class, register): (Class, Piece)) {
    let line = writer.body.start(None, [piece!("st.param"), class.bits()]);
    line.literal(" [").literal(place).literal("]").next(register).finish();
}

/// Starts the body of a routine.
pub(super) fn load_parameters(writer: &mut Writer<'_>, routine: RoutineId) {
    load(writer, &writer.globals.routines[routine].parameters, (0..).map(|at| format!("$in{at}")));
}

/// A `Parameter` or a `Receive`.
pub(super) fn receive(writer: &mut Writer<'_>, value: Value) -> Piece {
    let Some(parts) = writer.transfers.arrived.pop_front() else { unreachable!("the module is verified") };
    parts.stand_for(writer, value)
}

pub(super) fn pass(writer: &mut Writer<'_>, value: Value) {
    let parts = vector::parts(writer, value);
    writer.transfers.passed.push(parts);
}

/// Comes before a `ret`.
pub(super) fn store_results(writer: &mut Writer<'_>) {
    let Some(routine) = writer.function.routine else { return };
    let (offsets, _) = result_offsets(&writer.globals.routines[routine].results);
    for (offset, word) in offsets.into_iter().zip(take_passed(writer)) {
        store(writer, &format!("$out+{offset}"), word);
    }
}

pub(super) fn call(writer: &mut Writer<'_>, id: RoutineId) {
    let (globals, mut arguments) = (writer.globals, take_passed(writer));
    let addresses =
        borrowed_arrays(globals, id).map(|it| (Class::of(globals.address_type(it)), writer.base(it)));
    arguments.extend(addresses);
    let names: Vec<String> = (0..arguments.len()).map(|at| format!("$argument{at}")).collect();

    writer.body.push("    {\n");
    for (name, argument) in names.iter().zip(arguments) {
        writer.body.push(&format!("    .param {} {name};\n", argument.0.suffix()));
        store(writer, name, argument);
    }
    let (results, callee) = (&globals.routines[id].results, writer.names.routine(id));
    let (offsets, size) = result_offsets(results);
    writer.body.push(&match size {
        0 => format!("    call.uni {callee}, ({});\n", names.join(", ")),
        _ => format!(
            "    .param .align 8 .b8 $result[{size}];\n    call.uni ($result), {callee}, ({});\n",
            names.join(", ")
        ),
    });
    load(writer, results, offsets.iter().map(|offset| format!("$result+{offset}")));
    writer.body.push("    }\n");
}
