//! Shared and private arrays, tables and constants.

use twinlane::ir::DataType;
use twinlane::ir::internal::{Slot, Space, Type};

use super::array::{Array, Role};
use super::literal::typed;
use super::local::{Kind, Local, Traits};
use super::state::{Generator, Ids};
use super::value::spell;
use super::vectors::from_parts;
use crate::fuzz::Feature;

/// An array gets further dimensions only within so many bytes, so that all fit WebGPU's default limits.
const ROOMY_BYTES: usize = 2048;

impl Generator {
    /// An array of some element type, with `length` on one of its axes.
    fn shaped(&mut self, stem: &str, space: Space, length: u32, most_bytes: usize) -> Array {
        let element = self.some_element(Feature::PackedArrays);
        let mut array = Array::new(self.fresh_name(stem), space, element, length);
        let ranks = if self.has(Feature::Dimensions) { self.dice.pick(&[1, 2, 2, 3]) } else { 1 };
        let mut others: Vec<u32> = (1..ranks).map(|_| self.dice.between(1, 4)).collect();
        while (others.iter().product::<u32>() * length) as usize * element.size_bytes() > most_bytes {
            let Some(_) = others.pop() else { break };
        }
        array.axis = self.dice.below(others.len() as u32 + 1) as usize;
        array.other_dimensions = others;
        array
    }

    fn array_type(&mut self, array: &Array) -> String {
        let dimensions: String = array.dimensions().iter().map(|size| format!("[{size}]")).collect();
        self.type_name(array.element) + &dimensions
    }

    /// The type's own name, or one that a `type` gives it.
    fn type_name(&mut self, ty: DataType) -> String {
        if !self.has(Feature::Constants) || self.dice.one_in(2) {
            return ty.to_string();
        }
        let name = self.plain_name("Type");
        self.items += &format!("type {name} = {ty};\n");
        name
    }

    pub(super) fn shared_array(&mut self) {
        let invocations = self.launch.workgroup_invocations();
        let lengths =
            [invocations, invocations, invocations + 1, invocations * 2, invocations.div_ceil(2), 4];
        let lengths = &lengths[..if self.has(Feature::InBounds) { 4 } else { 6 }];
        let mut array = self.shaped("common", Space::Shared, self.dice.pick(lengths), ROOMY_BYTES);
        array.is_tally = array.element == DataType::F32 && self.has(Feature::Atomics) && self.dice.one_in(2);
        let ty = self.array_type(&array);
        self.line(format!("shared {}: {ty};", array.name));
        if self.has(Feature::InBounds) {
            self.clear(&array);
        }
        self.arrays.push(array);
    }

    /// Stores zeros to all of a shared array, which unchecked code may not read before that.
    fn clear(&mut self, array: &Array) {
        let (mut head, mut element, dimensions) = (String::new(), array.name.clone(), array.dimensions());
        for (axis, size) in dimensions.iter().enumerate() {
            let (at, Ids { local, group_size, .. }) = (self.plain_name("at"), &self.ids);
            let range = if axis == array.axis {
                format!("{local}..{size} step {group_size}")
            } else {
                format!("0..{size}")
            };
            head += &format!("for {at} in {range} {{ ");
            element += &format!("[{at}]");
        }
        let ty = array.element.value_type();
        let zero = from_parts(ty, || typed(ty.lane(), 0));
        self.line(format!("{head}{element} = {zero};{}", " }".repeat(dimensions.len())));
        self.line("barrier();");
    }

    pub(super) fn private_array(&mut self) {
        let mut array = self.shaped("own", Space::Private, self.dice.between(1, 9), ROOMY_BYTES / 16);
        array.role = Role::Private;
        let ty = self.array_type(&array);
        self.line(format!("var {}: {ty};", array.name));
        self.arrays.push(array.clone());
        if self.flow.loops > 0 || self.frame.is_some() {
            // What the last iteration or call left must be gone.
            self.read(&array);
        }
        self.write(&array);
        if self.has(Feature::Functions) && self.dice.one_in(2) {
            self.procedure();
        }
    }

    /// A table of the file, or of this block.
    pub(super) fn table(&mut self) {
        let length = if self.dice.one_in(8) { self.dice.between(17, 70) } else { self.dice.between(1, 9) };
        let mut array = self.shaped("table", Space::Table, length, ROOMY_BYTES / 8);
        let (ty, dimensions) = (array.element.value_type(), array.dimensions());
        let mut lists: Vec<String> = (0..dimensions.iter().product())
            .map(|_: u32| from_parts(ty, || self.stored_literal(array.element.lane())))
            .collect();
        for &size in dimensions.iter().rev() {
            lists = lists.chunks(size as usize).map(|row| format!("[{}]", row.join(", "))).collect();
        }
        let ty = self.array_type(&array);
        let line = format!("const {}: {ty} = {};", array.name, lists.concat());
        array.is_of_the_file = self.dice.one_in(2);
        if array.is_of_the_file {
            self.items += &(line + "\n");
        } else {
            self.line(line);
        }
        self.arrays.push(array.clone());
        self.read(&array);
    }

    /// A `const` of the file, from literals and earlier ones.
    pub(super) fn constant(&mut self) {
        let ty = self.some_type();
        let operand = |ty: Type| {
            let earlier = self.dice.among(self.constants.iter().filter(|constant| constant.ty == ty));
            earlier.map_or_else(|| self.literal(ty), |constant| constant.name.clone())
        };
        let on_integers = self.operations_giving(ty).filter(|&(op, from)| {
            from == ty && ty.is_integer() && !op.is_group() && op.info().operands == [Slot::T; 2]
        });
        let value = match self.dice.among(on_integers) {
            Some((op, _)) => spell(op, &[operand(ty), self.literal(ty)]),
            None => operand(ty),
        };
        let (name, declared) = (self.fresh_name("K"), self.type_name(ty.into()));
        let declared = if self.dice.one_in(2) { format!(": {declared}") } else { String::new() };
        self.items += &format!("const {name}{declared} = {value};\n");
        let constant = Local { name, ty, traits: Traits::ALL, kind: Kind::Constant };
        self.constants.push(constant.clone());
        self.locals.push(constant);
    }
}
