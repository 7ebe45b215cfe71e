//! Maps virtual registers to slots, so that a long kernel needs little memory and a warp starts quickly.
//!
//! A register is *temporary* if it is written, unguarded, before any other mention, and no branch lands
//! between there and its last mention. It can never be read unwritten, so temporaries share slots. Every
//! other register has a slot to itself, which starts as junk.

use crate::kernel::{Kernel, Operand};

#[derive(Clone, Copy)]
struct Usage {
    temporary: bool,
    bits: u8,
    /// How many branch targets come before its first mention.
    stretch: u32,
    /// The index of the last operand that names it.
    last: usize,
}

fn register(operand: &mut Operand) -> Option<(&mut u32, u8)> {
    match operand {
        Operand::Register { slot, bits } => Some((slot, *bits)),
        Operand::Not { slot } => Some((slot, 1)),
        _ => None,
    }
}

/// Replaces the numbers of the `count` registers in the kernel's operands by slots. Gives the widths of those
/// that start as junk, which come first.
pub(super) fn assign(kernel: &mut Kernel, count: usize, is_target: &[bool]) -> Vec<u8> {
    let usages = survey(kernel, count, is_target);
    let (mut slots, mut junk_widths) = (vec![None; count], Vec::new());
    for (slot, usage) in slots.iter_mut().zip(&usages) {
        if let Some(Usage { temporary: false, bits, .. }) = *usage {
            *slot = Some(junk_widths.len() as u32);
            junk_widths.push(bits);
        }
    }
    kernel.slots = junk_widths.len() as u32;
    let mut free = Vec::new();
    for instruction in &kernel.instructions {
        let mut freed = Vec::new();
        for index in instruction.operand_range() {
            let Some((number, _)) = register(&mut kernel.operands[index]) else { continue };
            let usage = usages[*number as usize];
            *number = *slots[*number as usize].get_or_insert_with(|| {
                free.pop().unwrap_or_else(|| {
                    kernel.slots += 1;
                    kernel.slots - 1
                })
            });
            if usage.is_some_and(|usage| usage.temporary && usage.last == index) {
                freed.push(*number);
            }
        }
        free.append(&mut freed);
    }
    junk_widths
}

fn survey(kernel: &mut Kernel, count: usize, is_target: &[bool]) -> Vec<Option<Usage>> {
    let mut usages: Vec<Option<Usage>> = vec![None; count];
    let mut stretch = 0;
    for (instruction, &is_target) in kernel.instructions.iter().zip(is_target) {
        stretch += u32::from(is_target);
        let first_source = instruction.first as usize + usize::from(instruction.results);
        // Backwards, since the sources are read before the results are written.
        for index in instruction.operand_range().rev() {
            let Some((number, bits)) = register(&mut kernel.operands[index]) else { continue };
            let temporary = index < first_source && !instruction.guarded;
            let usage =
                usages[*number as usize].get_or_insert(Usage { temporary, bits, stretch, last: index });
            usage.temporary &= usage.stretch == stretch;
            usage.last = usage.last.max(index);
        }
    }
    usages
}
