//! Makes one kernel of an entry and the functions that it reaches.
//!
//! Nothing recurses, so a thread is in each function at most once, and its registers and local memory can have
//! fixed places.

use rustc_hash::FxHashMap;

use super::state::{Code, Function};
use crate::bits::low_bits;
use crate::error::{Result, fail};
use crate::isa::Op;
use crate::kernel::{Frame, Instruction, Kernel, Operand};
use crate::layout::{Space, Variable};

struct Linker<'a> {
    kernel: Kernel,
    variables: &'a [Variable],
    addresses: FxHashMap<u32, u64>,
    /// The position of each function's frame.
    frames: FxHashMap<usize, u64>,
}

pub(super) fn link(entry: &Code, functions: &[Function<'_>], variables: &[Variable]) -> Result<Kernel> {
    let reached = callees_first(entry, functions)?;
    let frames = reached.iter().map(|(index, _)| *index).zip(0..).collect();
    let codes: Vec<&Code> = reached.into_iter().map(|(_, code)| code).chain([entry]).collect();
    let mut linker = Linker { kernel: Kernel::default(), variables, addresses: Default::default(), frames };
    let passed = codes.iter().flat_map(|code| &code.kernel.operands).filter_map(|operand| match operand {
        Operand::Passed(position) => Some(position + 1),
        _ => None,
    });
    linker.kernel.slots = passed.max().unwrap_or(0);
    for code in codes {
        linker.append(code)?;
    }
    linker.settle_addresses()?;
    Ok(linker.kernel)
}

fn callees(code: &Code) -> impl Iterator<Item = usize> {
    code.kernel.instructions.iter().filter_map(|it| match (it.form.op, it.sources(&code.kernel)) {
        (Op::Call, &[Operand::Immediate(index)]) => Some(index as usize),
        _ => None,
    })
}

/// The lanes that are furthest behind run first, so in this order those in a call catch up with the others.
fn callees_first<'a>(entry: &'a Code, functions: &'a [Function<'_>]) -> Result<Vec<(usize, &'a Code)>> {
    let (mut order, mut is_done) = (Vec::new(), FxHashMap::default());
    let mut open = vec![(None, callees(entry))];
    while let Some((function, rest)) = open.last_mut() {
        let Some(index) = rest.next() else {
            is_done.extend(function.map(|(index, _)| (index, true)));
            order.extend(*function);
            open.pop();
            continue;
        };
        let Function { name, code, .. } = &functions[index];
        match (is_done.get(&index), code) {
            (Some(true), _) => {}
            (Some(false), _) => fail!(Syntax, "`{name}` calls itself, and recursion is not supported"),
            (None, None) => fail!(Undeclared, "`{name}` is called, but never defined"),
            (None, Some(code)) => {
                is_done.insert(index, false);
                open.push((Some((index, code)), callees(code)));
            }
        }
    }
    Ok(order)
}

impl Linker<'_> {
    fn append(&mut self, Code { kernel: code, junk_widths, declared }: &Code) -> Result<()> {
        let local_end = |linker: &Self| linker.kernel.layouts[Space::Local as usize].storage_size;
        let local_start = local_end(self);
        declared.iter().try_for_each(|&index| self.address_of(index).map(drop))?;
        let local = local_start..local_end(self);

        let kernel = &mut self.kernel;
        let (start, first_slot) = (kernel.instructions.len() as u32, kernel.slots);
        let first_operand = kernel.operands.len();
        kernel.operands.extend(code.operands.iter().map(|&operand| match operand {
            Operand::Register { slot, bits } => Operand::Register { slot: first_slot + slot, bits },
            Operand::Not { slot } => Operand::Not { slot: first_slot + slot },
            Operand::Passed(slot) => Operand::Register { slot, bits: 64 },
            other => other,
        }));
        for instruction in &code.instructions {
            let first = first_operand as u32 + instruction.first;
            match (instruction.form.op, kernel.operands.get_mut(first as usize)) {
                (Op::Branch, Some(Operand::Immediate(target))) => *target += u64::from(start),
                (Op::Call, Some(Operand::Immediate(callee))) => *callee = self.frames[&(*callee as usize)],
                _ => {}
            }
            kernel.instructions.push(Instruction { first, ..*instruction });
        }
        let labels = code.loop_labels.iter().map(|(operand, label)| (first_operand + operand, label.clone()));
        kernel.loop_labels.extend(labels);
        kernel.reads_non_coherently |= code.reads_non_coherently;
        kernel.copies_asynchronously |= code.copies_asynchronously;
        kernel.slots += code.slots;
        kernel.frames.push(Frame { start, first_slot, junk_widths: junk_widths.clone(), local });
        Ok(())
    }

    /// One of the module's variables takes room only in the kernels that use it.
    fn address_of(&mut self, index: u32) -> Result<u64> {
        if let Some(&address) = self.addresses.get(&index) {
            return Ok(address);
        }
        let variable = &self.variables[index as usize];
        let address = self.kernel.layouts[variable.space as usize].place(variable)?;
        self.addresses.insert(index, address);
        Ok(address)
    }

    fn settle_addresses(&mut self) -> Result<()> {
        let mut operands = std::mem::take(&mut self.kernel.operands);
        // The launch sizes the dynamic arrays, so they come after all the others.
        for is_dynamic in [false, true] {
            for operand in &mut operands {
                if let Operand::Variable { index, offset } = *operand
                    && self.variables[index as usize].is_dynamic() == is_dynamic
                {
                    *operand =
                        Operand::Immediate(self.address_of(index)?.wrapping_add(offset) & low_bits(32));
                }
            }
        }
        self.kernel.operands = operands;
        Ok(())
    }
}
