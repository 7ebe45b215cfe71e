//! The kernel's arguments, and the test that goes with them.

use twinlane::ir::internal::{Constant, Space, Type, verify};
use twinlane::ir::{DataType, Floats, Program};

use super::array::Array;
use super::launch::{FOLDED_STRIDE, Sizing};
use super::local::{Kind, Local, Traits};
use super::state::Generator;
use crate::fuzz::Feature;

fn axes<T: ToString>(values: [T; 3]) -> String {
    let values = values.map(|value| value.to_string());
    values[..values.iter().rposition(|value| value != "1").unwrap_or(0) + 1].join(", ")
}

impl Generator {
    pub(super) fn arguments(&mut self) {
        for _ in 0..self.dice.below(3) {
            self.parameter();
        }
        for _ in 0..self.dice.between(1, 3) {
            self.input("read", Space::ReadBuffer);
        }
        for _ in 0..self.dice.between(1, 2) {
            match self.dice.below(3) {
                0 => self.input("read_write", Space::WriteBuffer),
                _ => {
                    let (element, length) =
                        (self.some_element(Feature::Packed), self.some_length(Space::WriteBuffer));
                    self.output(element, length, self.launch_expression(length));
                }
            }
        }
    }

    fn parameter(&mut self) {
        let (name, ty) = (self.fresh_name("p"), self.dice.pick(&[Type::U32, self.some_scalar_type()]));
        let is_length = ty == Type::U32 && self.dice.one_in(2);
        let bits = if is_length { self.some_length(Space::ReadBuffer).into() } else { self.edge_bits(ty) };
        self.header.parameters += 1;
        self.header.arguments.push(format!("{name}: {ty}"));
        self.header.test_lines.push(format!("{name} = {};", Constant { ty, bits }));
        if ty == Type::U32 && bits < 1000 {
            self.header.known.push((name.clone(), bits as u32));
        }
        self.locals.push(Local { name, ty, traits: Traits::ALL, kind: Kind::Constant });
    }

    /// It may be packed if `packing` is on.
    pub(super) fn some_element(&self, packing: Feature) -> DataType {
        use DataType::*;
        let vector = self.dice.among(self.types.iter().copied().filter(|ty| ty.is_vector()));
        let ty = vector.filter(|_| self.dice.one_in(5)).unwrap_or_else(|| self.some_type());
        let packed = [U8, I8, U16, I16, BF16].into_iter().filter(|element| element.value_type() == ty);
        self.dice
            .among(packed.filter(|_| self.has(packing)))
            .filter(|_| !self.dice.one_in(3))
            .unwrap_or(ty.into())
    }

    fn some_length(&self, space: Space) -> u32 {
        let (dice, invocations) = (&self.dice, self.launch.invocations());
        let length = match dice.below(12) {
            0 if dice.one_in(2) => 0,
            1..=8 if self.has(Feature::Light) => {
                let whole_chunks = 128 * dice.between(1, invocations / 128 + 1);
                dice.pick(&[whole_chunks - 1, whole_chunks, whole_chunks + 1, invocations + dice.below(99)])
            }
            10 if space == Space::WriteBuffer => {
                let known = dice.among(&self.header.known).map_or(invocations, |known| known.1);
                dice.pick(&[known, known.saturating_sub(1), known / 2 + 1])
            }
            1 | 2 => dice.pick(&[1, 4, 8, 16, 32]),
            3 | 4 => dice.among(&self.arrays).map_or(invocations, |array| array.length),
            5..=9 if space == Space::ReadBuffer => dice.between(1, 40),
            5..=7 if self.has(Feature::Runs) => (invocations * 4 + 1).saturating_sub(dice.below(4)),
            5 => invocations * 2 + 1,
            _ => (invocations + 2).saturating_sub(dice.below(5)),
        };
        let least = if space == Space::WriteBuffer || self.has(Feature::Light) { invocations } else { 1 };
        let length = if self.has(Feature::InBounds) { length.max(least) } else { length };
        let sets_grid = space == Space::WriteBuffer && self.launch.sizing == Sizing::LongestBuffer;
        if sets_grid { length.min(self.launch.size[0] * self.launch.grid[0]) } else { length }
    }

    fn declare_buffer(&mut self, name: &str, access: &str, element: DataType, length: &str) {
        let position = self.header.buffers;
        let binding =
            if self.has(Feature::Bindings) { format!(" @{}", 40 - 3 * position) } else { String::new() };
        self.header.buffers += 1;
        self.header.arguments.push(format!("{name}: {access} {element}[{length}]{binding}"));
    }

    fn input(&mut self, access: &str, space: Space) {
        let (name, element, length) =
            (self.fresh_name("in"), self.some_element(Feature::Packed), self.some_length(space));
        let fixed = if length > 0 && self.dice.one_in(3) { length.to_string() } else { String::new() };
        self.declare_buffer(&name, access, element, &fixed);
        self.header.test_lines.push(format!("{name} = {};", self.data(element, length)));
        self.header.known.push((format!("len({name})"), length));
        self.header.lengths.push(format!("len({name})"));
        self.arrays.push(Array::new(name, space, element, length));
    }

    fn output(&mut self, element: DataType, length: u32, spelt: String) {
        let name = self.fresh_name("out");
        self.declare_buffer(&name, "output", element, &spelt);
        self.header.lengths.push(spelt);
        let is_tally = element == DataType::F32 && self.has(Feature::Atomics) && self.dice.one_in(2);
        self.arrays.push(Array { is_tally, ..Array::new(name, Space::WriteBuffer, element, length) });
    }

    /// Adds an output that is like one of the buffers, and gives both their names.
    pub(super) fn twin(&mut self) -> Option<(String, String)> {
        let longest = self.launch.size[0] * self.launch.grid[0];
        let fits =
            |&at: &usize| self.launch.sizing != Sizing::LongestBuffer || self.arrays[at].length <= longest;
        let at = self.dice.among((0..self.arrays.len()).filter(fits))?;
        let Array { name, element, length, .. } = self.arrays[at].clone();
        self.output(element, length, self.header.lengths[at].clone());
        let twin = self.arrays.last_mut()?;
        twin.is_tally = false;
        Some((name, twin.name.clone()))
    }

    /// Adds the output for a trace, which nothing else touches.
    pub(super) fn trace_buffer(&mut self) -> String {
        let name = self.fresh_name("trace");
        let length = match self.launch.sizing {
            _ if self.has(Feature::InBounds) => self.launch.invocations(),
            Sizing::LongestBuffer => self.launch.threads(0, &self.dice),
            _ => (self.launch.invocations() + 2).saturating_sub(self.dice.below(4)),
        };
        self.declare_buffer(&name, "output", DataType::U32, &self.launch_expression(length));
        name
    }

    /// A length or a parameter, or a number that is about the grid's width.
    pub(super) fn launch_bound(&self) -> String {
        match self.dice.among(&self.header.known) {
            Some((text, 128..)) if !self.dice.one_in(3) => text.clone(),
            _ if self.dice.one_in(2) => self.some_len(),
            _ => self.some_length(Space::ReadBuffer).to_string(),
        }
    }

    fn launch_expression(&self, wanted: u32) -> String {
        let exact = self.header.known.iter().find(|known| known.1 == wanted);
        let (base, value) = match (self.dice.below(4), exact, self.dice.among(&self.header.known)) {
            (1.., Some((text, _)), _) => return text.clone(),
            (2.., _, Some((text, value))) => (text, *value),
            _ => return wanted.to_string(),
        };
        let (operand, amount) = match self.dice.among(&self.header.known) {
            Some((text, amount @ 1..)) if self.dice.one_in(3) => (text.clone(), *amount),
            _ => {
                let amount = self.dice.between(1, 9);
                (amount.to_string(), amount)
            }
        };
        let (text, value) = match self.dice.below(6) {
            0 => (format!("{base} * {operand}"), value * amount),
            1 => (format!("{base} / {operand}"), value / amount),
            2 => (format!("{base} % {operand}"), value % amount),
            3 => (format!("min({base}, {operand})"), value.min(amount)),
            4 => (format!("max({base}, {operand})"), value.max(amount)),
            _ => (base.clone(), value),
        };
        if value == wanted {
            return text;
        }
        format!("{text} {} {}", if value > wanted { "-" } else { "+" }, value.abs_diff(wanted))
    }

    /// The whole file, around the body that has been written.
    pub(super) fn finish(mut self, seed: u64) -> String {
        let name = if self.has(Feature::AwkwardNames) { self.fresh_name("fuzz") } else { "fuzz".to_owned() };
        let Self { launch, dice, .. } = &self;
        let (mut size, mut shape, mut overrides) = (launch.size, String::new(), String::new());
        if launch.sizing == Sizing::Threads || launch.sizing == Sizing::Test && dice.one_in(3) {
            let surplus = if launch.sizing == Sizing::Test { dice.below(50) } else { 0 };
            let threads = [0, 1, 2].map(|axis| self.launch_expression(launch.threads(axis, dice) + surplus));
            shape = format!(" threads({})", axes(threads));
        }
        if launch.sizing == Sizing::Test {
            let mut grid = launch.grid;
            if let Some(axis) = launch.folded_axis {
                grid[axis] = 2 * FOLDED_STRIDE + dice.between(1, 9);
            }
            overrides = format!(" grid({})", axes(grid));
        }
        // With whole subgroups, what is uniform rests on the size in the header.
        if dice.one_in(6) && !launch.has_whole_subgroups() {
            overrides += &format!(" workgroup({})", axes(size));
            size = dice.pick(&[[1, 1, 1], [4, 1, 1], [64, 1, 1], [2, 2, 2]]);
        }
        let subgroup = launch.subgroup.map(|size| format!(" subgroup({size})")).unwrap_or_default();
        let floats = if self.floats == Floats::Native { " floats(native)" } else { "" };
        let kernel = |shape: &str| {
            let arguments = self.header.arguments.join(",\n    ");
            format!(
                "{}kernel {name}(\n    {arguments},\n) workgroup({}){subgroup}{floats}{shape} {{\n{}}}\n",
                self.items,
                axes(size),
                self.body
            )
        };
        // The body is free of races in this grid only, so its guards must not bring about another.
        if launch.sizing == Sizing::LongestBuffer && !follows_its_buffers(&kernel(""), launch.size) {
            shape = format!(" threads({})", launch.size[0] * launch.grid[0]);
        }
        let allowance =
            (self.has(Feature::Subgroups) && subgroup.is_empty()).then(|| "allow subgroup_size;".to_owned());
        let lines: Vec<String> = self.header.test_lines.iter().cloned().chain(allowance).collect();
        format!("{}\ntest \"seed {seed}\"{overrides} {{\n    {}\n}}\n", kernel(&shape), lines.join("\n    "))
    }
}

/// Whether the kernel's default grid is that of its longest writable buffer, in workgroups of this size.
fn follows_its_buffers(kernel: &str, workgroup_size: [u32; 3]) -> bool {
    let verified = kernel.parse().and_then(|mut program: Program| {
        program.workgroup_size = workgroup_size;
        verify(&program)
    });
    verified.is_ok_and(|verified| verified.default_grid().is_ok_and(|grid| !grid.is_inferred))
}
