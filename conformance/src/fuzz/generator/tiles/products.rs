//! Aims at matrix units and at pipelined loops: the shapes of a product of matrices and of attention, and near misses.

use twinlane::ir::internal::Type;

use super::Writer;
use super::arrays::converted;
use crate::fuzz::Feature;

impl Writer {
    /// A load from a new input, at `[row, column]` of a matrix of `[rows, columns]`, which may be kept transposed.
    fn factor(&mut self, ty: Type, at: [&str; 2], sides: [u32; 2]) -> String {
        let [first, second] = if self.dice.one_in(3) { [1, 0] } else { [0, 1] };
        let (matrix, shape) = (self.matrix(sides[first], sides[second]), [ty.rows(), ty.columns()]);
        let (name, extent) = (self.input(ty.lane(), matrix.end(), true).0, self.extent(matrix, None));
        let tile = format!(
            "load_tile<{}, {}>({name}, {}, {}, {extent})",
            shape[first], shape[second], at[first], at[second]
        );
        if first == 0 { tile } else { format!("transpose({tile})") }
    }

    /// It must be the first statement, so that it has room for its inputs.
    pub(super) fn product(&mut self) {
        let factors: &[Type] = match (self.may(Feature::Packed), self.is_native) {
            (true, true) => &[Type::F16, Type::F16, Type::F16, Type::BF16, Type::I8],
            (true, false) => &[Type::I8, Type::I8, Type::U8, Type::F16],
            (false, _) => &[Type::F16],
        };
        let factor = self.dice.pick(factors);
        let element = if factor.is_float() { Type::F32 } else { factor.widened() };
        let sides: &[u32] = if self.is_small { &[8, 16, 16, 32] } else { &[8, 16, 16, 32, 32, 64] };
        let [m, n] = [(); 2].map(|()| self.dice.pick(sides));
        let k = self.dice.pick(if factor.width() == 8 { &[16, 32, 32, 64] } else { &[8, 16, 16, 32] });
        let (rows, columns) = (self.near(m * self.grid[1]), self.near(n * self.grid[0]));
        let inner = self.near(k * self.dice.between(1, (if m * n > 1024 { 64 } else { 160 } / k).min(5)));
        let (ty, row, column) = (element.tile(m, n), format!("wid.y * {m}"), format!("wid.x * {n}"));

        let sum = self.fresh_name("sum");
        self.line(format!("var {sum}: {ty} = {};", self.dice.pick(&[0, 0, 3])));
        let left = if self.dice.one_in(3) {
            let depth = if factor.width() == 8 { 32 } else { 16 };
            let queries = self.factor(factor.tile(m, depth), [&row, "0"], [rows, depth]);
            self.line(format!("let queries = {queries};"));
            let keys = self.factor(factor.tile(depth, k), ["0", "base"], [depth, inner]);
            Err(format!("mma(queries, {keys}, 0)"))
        } else {
            Ok(self.factor(factor.tile(m, k), [&row, "base"], [rows, inner]))
        };
        let right = self.factor(factor.tile(k, n), ["base", &column], [inner, columns]);
        let (head, first) = self.loop_over(inner, k);
        self.nest(head, Some("base".into()), |writer| {
            first.inspect(|line| writer.line(line));
            let left = left.unwrap_or_else(|scores| {
                writer.line(format!("let scores = {scores};"));
                let shifted = writer.dice.pick(&["scores", "scores - row_max(scores) + 2"]);
                let small = if factor.is_float() {
                    format!("clamp({shifted}, -2, 2)")
                } else {
                    format!("({shifted}) >> 7")
                };
                if writer.dice.one_in(2) {
                    writer.line(format!("{sum} -= row_add({small});"));
                }
                format!("{factor}({small})")
            });
            writer.maybe_leave_loop();
            let line = match writer.dice.below(8) {
                0 => format!("{sum} += mma({left}, {right}, 0);"),
                1 => format!("if {} {{ {sum} = mma({left}, {right}, {sum}); }}", writer.condition()),
                2 => format!("let a = {left}; let b = {right}; {sum} = mma(a, b, mma(a, b, {sum}));"),
                _ => format!("{sum} = mma({left}, {right}, {sum});"),
            };
            writer.line(line);
        });

        // Native floats leave the sign of a zero open, and the rounding of what `f16` can't hold.
        let result = if element.is_float() { format!("clamp({sum}, -999, 999) + 0.5") } else { sum.clone() };
        let (matrix, wanted) = (
            self.matrix(rows, columns),
            if element.is_float() { self.dice.pick(&[Type::F32, Type::F16]) } else { element },
        );
        let (output, kept, start) = self.region(wanted, matrix.end());
        let extent = self.extent(matrix, (start > 0).then(|| start.to_string()));
        self.line(format!(
            "store_tile({output}, {row}, {column}, {extent}, {});",
            converted(result, element, kept)
        ));
        if m * n <= 512 && self.dice.one_in(2) {
            self.declare(Type::I32.tile(m, n), &format!("i32({sum})"), false);
        }
    }

    /// The head of a loop in which `base` goes up in steps, and perhaps a first line that it needs.
    fn loop_over(&mut self, end: u32, step: u32) -> (String, Option<String>) {
        let (unroll, first) = (self.unroll(), self.dice.pick(&[0, 0, 0, 0, step, 1]));
        match self.dice.below(5) {
            _ if !self.may(Feature::ForLoops) => ("region \"once\"".into(), Some("let base = 0;".into())),
            0 => (
                format!("{unroll}for round in 0..{}", self.number(end.div_ceil(step))),
                Some(format!("let base = round * {step};")),
            ),
            1 => (
                format!(
                    "{unroll}for base in {first}..min({}, (wid.y + 1) * {}) step {step}",
                    self.number(end),
                    2 * step
                ),
                None,
            ),
            _ => (format!("{unroll}for base in {first}..{} step {step}", self.number(end)), None),
        }
    }
}
