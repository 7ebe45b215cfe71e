//! The instructions of tensor cores, and the copies that feed them.

use twinlane_lower::module::{Factor, MatrixOp, Value};

use super::register::Class;
use super::text::{Line, Piece, piece};
use super::vector::{self, Parts};
use super::writer::Writer;

/// Gives the first register of the result, if there is one.
#[cold]
pub(super) fn print(writer: &mut Writer<'_>, value: Value, op: MatrixOp) -> Piece {
    let inst = &writer.function[value];
    let result = match op {
        MatrixOp::Multiply(factor) => multiply(writer, value, factor),
        MatrixOp::LoadBlocks { offset, is_transposed, .. } => {
            let (blocks, address) = (Parts::fresh(writer, inst.ty), writer.values[inst.operand(0)]);
            let line = writer.body.start(None, [piece!("ldmatrix.sync"), piece!(".aligned.m8n8.x")]);
            let line = line.piece(Piece::number(inst.ty.lanes() as u32));
            let line = line.literal(if is_transposed { ".trans" } else { "" }).literal(".shared.b16 ");
            place(in_braces(line, &blocks).literal(", "), address, offset).finish();
            blocks
        }
        MatrixOp::LoadChunk(_) => {
            let words = Parts::new(Class::Word, 4, |_| writer.copy(Class::Word, piece!("0").into()));
            let (address, guard) = (writer.values[inst.operand(0)], writer.guard(inst.operand(1), true));
            let line = writer.body.start(Some(guard), [piece!("ld.global.nc"), piece!(".v4.u32 ")]);
            place(words.after(line).literal(", "), address, 0).finish();
            words
        }
        MatrixOp::StartCopy(_, offset) => {
            // It fills with zeros what it does not read. ptxas makes a predicate of this choice again.
            let sizes = [piece!("16").into(), piece!("0").into(), inst.operand(2).into()];
            let size = writer.define(Class::Word, [piece!("selp.u32")], &sizes);
            let line = writer.body.start(None, [piece!("cp.async.cg"), piece!(".shared.global ")]);
            let line = place(line, writer.values[inst.operand(0)], offset).literal(", ");
            place(line, writer.values[inst.operand(1)], 0).literal(", 16").next(size).finish();
            return Piece::EMPTY;
        }
        MatrixOp::EndBatch => {
            writer.body.instruction(None, [piece!("cp.async"), piece!(".commit_group")], &[]);
            return Piece::EMPTY;
        }
        MatrixOp::AwaitBatches(left) => {
            let opcode = [piece!("cp.async"), piece!(".wait_group")];
            writer.body.instruction(None, opcode, &[Piece::number(left.into())]);
            return Piece::EMPTY;
        }
        MatrixOp::PickBytes(digits) => {
            let sources =
                [inst.operand(0).into(), inst.operand(1).into(), Piece::number(digits.into()).into()];
            return writer.define(Class::Word, [piece!("prmt.b32")], &sources);
        }
    };
    result.stand_for(writer, value)
}

/// The shape follows from the numbers of registers.
fn multiply(writer: &mut Writer<'_>, value: Value, factor: Factor) -> Parts {
    let inst = &writer.function[value];
    let operands = inst.applied_to().map(|operand| vector::parts(writer, operand));
    let (types, depth) = match factor {
        Factor::F16 => (".f32.f16.f16.f32 ", 8),
        Factor::Bf16 => (".f32.bf16.bf16.f32 ", 8),
        Factor::I8 => (".s32.s8.s8.s32 ", 16),
        Factor::U8 => (".s32.u8.u8.s32 ", 16),
    };
    let [m, k] =
        [4 * inst.ty.lanes(), depth * operands[1].registers().len()].map(|it| Piece::number(it as u32));
    let sum = Parts::fresh(writer, inst.ty);
    let opcode = [piece!("mma.sync"), piece!(".aligned.m"), m, piece!("n8k"), k, piece!(".row.col")];
    let line = in_braces(writer.body.start(None, opcode).literal(types), &sum);
    operands.iter().fold(line, |line, operand| in_braces(line.literal(", "), operand)).finish();
    sum
}

/// These instructions take even one register as a vector.
fn in_braces<'a>(line: Line<'a>, parts: &Parts) -> Line<'a> {
    match parts.registers() {
        [only] => line.literal("{").piece(*only).literal("}"),
        _ => parts.after(line),
    }
}

fn place(line: Line<'_>, address: Piece, words: u16) -> Line<'_> {
    let line = line.literal("[").piece(address);
    if words == 0 { line } else { line.literal("+").piece(Piece::number(4 * u32::from(words))) }.literal("]")
}
