//! The buffers of a program of tiles, and where its tiles lie in them.

use twinlane::ir::internal::Type;

use super::Writer;

/// With the outputs, they stay within the eight buffers that WebGPU promises.
const MOST_INPUTS: usize = 5;
const MOST_OUTPUTS: usize = 3;

pub(super) struct Array {
    pub name: String,
    pub element: Type,
    pub length: u32,
}

/// A matrix whose rows don't overlap.
#[derive(Clone, Copy)]
pub(super) struct Matrix {
    pub rows: u32,
    pub columns: u32,
    stride: u32,
    start: u32,
}

impl Matrix {
    pub fn end(self) -> u32 {
        self.start + self.rows * self.stride
    }
}

impl Writer {
    /// Most are aligned wherever their columns are, as the quick forms of accesses need.
    pub(super) fn matrix(&self, rows: u32, columns: u32) -> Matrix {
        let [gap, start] = [(); 2].map(|()| self.dice.pick(&[0, 0, 0, 0, 0, 16, 16, 8, 1, 3]));
        Matrix { rows, columns, stride: columns + gap, start }
    }

    /// The arguments from `rows` on. `further` is added to the start.
    pub(super) fn extent(&mut self, matrix: Matrix, further: Option<String>) -> String {
        let has_start = further.is_some() || matrix.start > 0;
        let count = if has_start { 4 } else { 2 + usize::from(matrix.stride != matrix.columns) };
        let numbers = [matrix.rows, matrix.columns, matrix.stride, matrix.start].into_iter().take(count);
        let numbers = Vec::from_iter(numbers.map(|value| self.number(value))).join(", ");
        further.map_or(numbers.clone(), |further| format!("{numbers} + {further}"))
    }

    /// A length that is `side`, or on either side of it.
    pub(super) fn near(&self, side: u32) -> u32 {
        match self.dice.below(8) {
            0 => self.dice.between(0, side),
            1 => side - 1,
            2 => side + self.dice.pick(&[1, 2, 8]),
            3 if side > 8 => side - 8,
            _ => side,
        }
    }

    /// A matrix that a tile fits, more or less, with the row and the column at which that lies.
    pub(super) fn place(&mut self, ty: Type) -> (String, Matrix) {
        let [row, column] = [(); 2].map(|()| self.dice.pick(&[0, 0, 0, 1, 4, 8]));
        let matrix = self.matrix(row + self.near(ty.rows()), column + self.near(ty.columns()));
        (format!("{}, {}", self.number(row), self.number(column)), matrix)
    }

    /// An input of at least this length. It has these elements, unless there is no room for another.
    pub(super) fn input(&mut self, element: Type, length: u32, is_new: bool) -> (String, Type) {
        let known = self.inputs.iter().position(|input| input.element == element).filter(|_| !is_new);
        let is_usable = |input: &Array| !(self.is_native && input.element.is_float());
        let other = self.inputs.iter().rposition(is_usable).filter(|_| self.inputs.len() == MOST_INPUTS);
        let position = known.or(other).unwrap_or_else(|| {
            self.inputs.push(Array { name: format!("in{}", self.inputs.len()), element, length });
            self.inputs.len() - 1
        });
        let input = &mut self.inputs[position];
        input.length = input.length.max(length);
        (input.name.clone(), input.element)
    }

    /// So many elements of an output, that nothing else stores to. Gives its name, its type and their start.
    pub(super) fn region(&mut self, wanted: Type, length: u32) -> (String, Type, u32) {
        let has = |element| self.outputs.iter().position(|output| output.element == element);
        // Room is kept for the two types that can hold any other.
        let is_wide = |element| element == Type::F32 || element == Type::U32;
        let is_full = self.outputs.iter().filter(|it| !is_wide(it.element)).count() + 2 == MOST_OUTPUTS;
        let wide = if wanted.is_float() { Type::F32 } else { Type::U32 };
        let element = if has(wanted).is_none() && is_full { wide } else { wanted };
        let position = has(element).unwrap_or_else(|| {
            self.outputs.push(Array { name: format!("out{}", self.outputs.len()), element, length: 0 });
            self.outputs.len() - 1
        });
        let output = &mut self.outputs[position];
        let start = output.length.next_multiple_of(16);
        output.length = start + length;
        (output.name.clone(), element, start)
    }

    pub(super) fn load(&mut self, ty: Type) -> String {
        let (at, matrix) = self.place(ty);
        let step = self.dice.pick(&[0, 0, 1, 16]);
        let (name, element) = self.input(ty.lane(), matrix.end() + 3 * step, false);
        let further = match step {
            0 => (!self.is_tidy && self.dice.one_in(8))
                .then(|| format!("{}u32", u32::MAX - self.dice.below(20))),
            _ => Some(format!("{} % 4 * {step}", self.dice.pick(&self.counters))),
        };
        let tile = format!(
            "load_tile<{}, {}>({name}, {at}, {})",
            ty.rows(),
            ty.columns(),
            self.extent(matrix, further)
        );
        converted(tile, element, ty.lane())
    }

    /// Stores a tile, for each workgroup apart. Gives the arguments that load it again, and their type.
    pub(super) fn observe(&mut self, tile: &str, ty: Type) -> (String, Type) {
        let (at, matrix) = self.place(ty);
        let size = matrix.end().next_multiple_of(self.dice.pick(&[1, 16, 16]));
        let (name, element, start) = self.region(ty.lane(), size * self.grid[0] * self.grid[1]);
        let place =
            format!("{name}, {at}, {}", self.extent(matrix, Some(format!("{start} + group * {size}"))));
        self.line(format!("store_tile({place}, {});", converted(tile.into(), ty.lane(), element)));
        (place, element)
    }

    pub(super) fn trimmed(&self, length: u32) -> u32 {
        let cut = if self.is_tidy { 0 } else { self.dice.pick(&[0, 0, 0, 1, 9, length / 3]) };
        length.saturating_sub(cut).max(1)
    }

    pub(super) fn data(&self, input: &Array) -> String {
        let length = self.trimmed(input.length);
        if !(self.is_native && input.element.is_float()) {
            return format!("random({length}, seed {})", self.dice.below(1000));
        }
        format!(
            "[{}]",
            Vec::from_iter((0..length).map(|_| self.dice.pick(&["-2", "-1", "0", "1", "2"]))).join(", ")
        )
    }
}

pub(super) fn converted(tile: String, from: Type, to: Type) -> String {
    if from == to { tile } else { format!("{to}({tile})") }
}
