//! One entry point or routine: its parameters and declarations, and the walk over its instructions.

use twinlane_ir::internal::{Effects, Op, Space, Type};
use twinlane_lower::module::{Bits, Inst, Opcode, Value, Verb};
use twinlane_lower::{FloatMode, push_decimal, region_comment};

use super::control::Control;
use super::indirect::GRID_PARAMETER;
use super::line_info::Marker;
use super::register::Class;
use super::text::{Piece, piece};
use super::writer::{Writer, immediate, size_in_bytes};
use super::{atomic, float, matrix, memory, operation, routine, vector};

/// So many threads fit a multiprocessor's 65,536 registers with the most that a thread can have.
const ALWAYS_LAUNCHED: u32 = 256;

pub(super) fn print(mut writer: Writer<'_>, earlier_files: u32, is_first: bool, out: &mut String) {
    let (globals, mut control) = (writer.globals, Control::new(writer.function));
    let has_files = globals.program.positions.as_ref().is_some_and(|positions| !positions.files.is_empty());
    let mut markers = has_files.then(|| [(); 2].map(|()| Marker::new(earlier_files)));
    let mut mark = |writer: &mut Writer<'_>, inst: Option<&Inst>| {
        if let Some([prologue, body]) = &mut markers {
            let position = inst.and_then(|inst| globals.position(inst));
            prologue.mark(&mut writer.prologue, position);
            body.mark(&mut writer.body, position);
        }
    };
    if let Some(id) = writer.function.routine {
        routine::load_parameters(&mut writer, id);
    }
    mark(&mut writer, None);
    for (value, inst) in writer.function.iter() {
        let result = instruction(&mut writer, &mut control, value, inst);
        writer.values.push(result);
        if has_files {
            mark(&mut writer, Some(inst));
        }
    }
    if let (Some(workgroups), Some(entry_point)) = (&writer.workgroup_loop, writer.entry_point) {
        workgroups.close(&mut writer.body, entry_point.shared_bytes > 0);
    }
    writer.body.instruction(None, [piece!("ret")], &[]);
    mark(&mut writer, None);

    let start = out.len();
    match (writer.function.routine, writer.entry_point) {
        (Some(id), _) => routine::header(&writer, id, out),
        (None, Some(entry_point)) => header(&writer, &entry_point.name, out),
        (None, None) => unreachable!("the plan has each entry point"),
    }
    writer.registers.declare(out);
    declare_arrays(&writer, out);
    out.push('\n');
    writer.body.push("}\n");
    // The first body, which is mostly the only one, keeps its place in memory.
    let start = if is_first { 0 } else { start };
    writer.body.insert(0, [&out.as_bytes()[start..], writer.prologue.as_bytes()]);
    out.truncate(start);
    if is_first { *out = writer.body.into_string() } else { out.push_str(&writer.body.into_string()) }
}

/// Gives what stands for its value, if it has one.
#[inline(always)]
fn instruction(writer: &mut Writer<'_>, control: &mut Control, value: Value, inst: &Inst) -> Piece {
    let class = || Class::of(inst.ty);
    match inst.opcode() {
        // Instructions on these types take no immediates.
        Opcode::Constant(bits) if matches!(inst.ty, Type::BOOL | Type::F16) => {
            return writer.copy(class(), immediate(inst.ty, bits.0).into());
        }
        Opcode::Constant(Bits(bits)) => return immediate(inst.ty, bits),
        Opcode::Builtin(builtin) => return writer.builtin(builtin),
        Opcode::Argument(source) => return writer.argument(source, class()),
        Opcode::Apply(op, ty) if ty.lanes() > 1 || inst.ty.lanes() > 1 => {
            return vector::apply(writer, value, op);
        }
        Opcode::Apply(Op::Exp2, Type::F32) => return float::exp2(writer, value),
        Opcode::Apply(op, ty) if ty.is_float() => {
            return float::print(writer, op, ty, inst, writer.globals.floats_in(writer.function));
        }
        Opcode::Exact(op, ty) => return float::print(writer, op, ty, inst, FloatMode::Exact),
        Opcode::Apply(op, ty) => return operation::print(writer, op, ty, inst),
        Opcode::Phi(_) if inst.ty.lanes() > 1 => return vector::phi(writer, value),
        Opcode::Feed(_) if inst.ty.lanes() > 1 => vector::feed(writer, inst),
        Opcode::Phi(join) => {
            let join = writer.join(join, class());
            return if writer.uses[value].outlives_join { writer.copy(class(), join.into()) } else { join };
        }
        Opcode::Feed(join) => {
            let join = writer.join(join, class());
            writer.write([piece!("mov"), class().bits()], join, &[inst.operand(0).into()]);
        }
        Opcode::Compose => {}
        Opcode::Extract(lane) => return vector::extract(writer, inst.operand(0), lane),
        Opcode::Shortcut => return writer.values[inst.operand(0)],
        Opcode::IsAligned(array) => return memory::is_aligned(writer, array),
        Opcode::Address(array) => return memory::address(writer, array, inst),
        Opcode::Access(Verb::Load, access) => return memory::load(writer, value, access),
        Opcode::Access(Verb::Store, access) => memory::store(writer, inst, access),
        Opcode::Access(Verb::Atomic(op), access) => return atomic::print(writer, value, op, access),
        Opcode::Access(Verb::UniformLoad, _) => {
            unreachable!("`uniform_loads` makes it a load between barriers")
        }
        Opcode::Matrix(op) => return matrix::print(writer, value, op),
        Opcode::Barrier => memory::barrier(writer),
        Opcode::If => control.open_if(writer, value),
        Opcode::Else => control.otherwise(writer),
        Opcode::For { is_minor } => return control.open_for(writer, value, is_minor),
        Opcode::Loop => control.open_loop(writer, value),
        Opcode::While => control.leave_loop(writer, Some(writer.guard(inst.operand(0), false))),
        Opcode::Break => control.leave_loop(writer, control.predicate),
        Opcode::Continue => control.next_round(writer),
        Opcode::Return => {
            routine::store_results(writer);
            Control::leave(writer, control.predicate);
        }
        Opcode::End => control.close(writer),
        Opcode::Label(region) => {
            ["    ", &region_comment(writer.globals.program, region), "\n"]
                .into_iter()
                .for_each(|it| writer.body.push(it));
        }
        Opcode::Parameter | Opcode::Receive => return routine::receive(writer, value),
        Opcode::Pass => routine::pass(writer, inst.operand(0)),
        Opcode::CallRoutine(_, id) => routine::call(writer, id),
        Opcode::Cooperative(_)
        | Opcode::Repeat
        | Opcode::Transpose
        | Opcode::ReduceRows(_)
        | Opcode::Index
        | Opcode::Mma
        | Opcode::Window
        | Opcode::LoadTile(_)
        | Opcode::StoreTile(_) => unreachable!("`tiles` writes them out"),
        Opcode::Clear(_) => unreachable!("`private_arrays` writes it out"),
        Opcode::Opaque(_) | Opcode::Call(..) | Opcode::Fence => unreachable!("no pass for PTX makes it"),
    }
    Piece::EMPTY
}

fn header(
    Writer { globals, function, names, workgroup_loop, .. }: &Writer<'_>,
    name: &str,
    out: &mut String,
) {
    out.extend(["\n.visible .entry ", name, "("]);
    let mut separator = "\n";
    let mut declare = |declaration: &str, name: &str| {
        out.extend([std::mem::replace(&mut separator, ",\n"), declaration, name]);
    };
    for (id, _) in globals.arrays.iter_enumerated().filter(|(_, array)| array.space.is_buffer()) {
        declare("    .param .u64 ", names.array(id));
    }
    for (position, argument) in globals.plan.arguments.iter().enumerate() {
        declare(
            if argument.size == 8 { "    .param .b64 " } else { "    .param .b32 " },
            names.argument(position),
        );
    }
    if workgroup_loop.is_some() {
        declare("    .param .u64 ", GRID_PARAMETER);
    }
    out.push_str("\n)");
    // Knowing the block's size, ptxas keeps to the registers that let it launch. But it then also spills to fit one
    // more block, which a checked form of a loop tempts it to. A small block launches with any number.
    let may_spill = globals.workgroup_size().iter().product::<u32>() <= ALWAYS_LAUNCHED
        && !(globals.program.uses_tiles || globals.options.unchecked)
        && function.may_have(Effects::LOOPS)
        && function.any(|opcode| opcode == Opcode::Shortcut);
    if !may_spill {
        for (before, size) in ["\n.reqntid ", ", ", ", "].into_iter().zip(globals.workgroup_size()) {
            out.push_str(before);
            push_decimal(out, size);
        }
    }
    // Otherwise it saves registers for more blocks than shared memory has room for, and works out addresses anew.
    if globals.program.uses_tiles && function.any(|opcode| matches!(opcode, Opcode::Matrix(_))) {
        out.push_str("\n.minnctapersm 1");
    }
    out.push_str("\n{\n");
}

/// Declares the shared and private arrays that are its own.
fn declare_arrays(writer @ Writer { globals, names, bases, .. }: &Writer<'_>, out: &mut String) {
    for (id, array) in globals.arrays.iter_enumerated().filter(|&(id, _)| bases[id] != Piece::EMPTY) {
        let space = match array.space {
            Space::ReadBuffer | Space::WriteBuffer | Space::Table => continue,
            _ if writer.is_borrowed(id) => continue,
            Space::Shared if writer.has_dynamic_shared_memory() => continue,
            Space::Shared => ".shared",
            Space::Private => ".local",
        };
        out.extend(["    ", space, " .align 16 .b8 ", names.array(id), "["]);
        push_decimal(out, size_in_bytes(array));
        out.push_str("];\n");
    }
}
