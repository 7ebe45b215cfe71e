//! What a nest does. Each piece aims at some passes.

use twinlane::ir::DataType;
use twinlane::ir::internal::Type;

use super::{Input, Nest, Surplus};
use crate::fuzz::Feature;

impl Nest {
    pub(super) fn piece(&mut self) {
        let depth = self.dice.pick(&[0, 1, 1, 2]);
        match self.dice.below(13) {
            0..=2 if self.is_uniform && self.may(Feature::Shared) => self.stage(),
            3 | 4 if self.may(Feature::PrivateArrays) => self.nested(depth / 2, false, &mut Self::keep),
            5 | 6 => self.update(depth),
            7 if self.is_uniform && self.may(Feature::Subgroups) => {
                self.nested(depth / 2, true, &mut Self::reduce)
            }
            9 => self.halo(),
            8 => self.nested(depth / 2, false, &mut Self::unpack),
            _ => self.nested(depth, false, &mut Self::gather),
        }
    }

    fn gather(&mut self) {
        for _ in 0..self.dice.pick(&[1, 1, 2]) {
            let (input, run) = (self.input(None), self.run_length());
            let start = self.start_in(input, run);
            self.read_run(&self.inputs[input].name.clone(), self.inputs[input].element, start, run);
        }
    }

    /// Neighbours in a row, under a test of the column alone.
    fn halo(&mut self) {
        let (input, row, column) = (self.input(None), self.term(), self.term());
        let (columns, radius) = (column.greatest + self.dice.between(1, 2), self.dice.between(1, 2));
        let (width, x) = (self.number(columns, 2), self.name("x"));
        let Input { name, element, reach } = &mut self.inputs[input];
        *reach = (*reach).max((row.greatest + 1) * columns);
        let (ty, element) = (element.value_type(), format!("{name}[{} * {width} + u32({x})]", row.text));
        let below = if self.is_flawed() { "<=" } else { "<" };
        let (range, place, test) = if self.dice.one_in(2) {
            let test = format!("{x} >= 0 && {x} {below} i32({width})");
            (format!("-{radius}i32..{}", radius + 1), format!("i32({})", column.text), test)
        } else {
            (
                format!("0..{}", 2 * radius + 1),
                format!("{} - {radius}", column.text),
                format!("{x} {below} {width}"),
            )
        };
        self.ranged(&range, column, 1, |this, step| {
            this.line(format!("let {x} = {place} + {step};"));
            if this.may(Feature::LoopExits) && this.dice.one_in(3) {
                this.line(format!("if !({test}) {{ continue; }}"));
                this.observe(ty, &element);
            } else {
                this.block(&format!("if {test}"), |this| this.observe(ty, &element));
            }
        });
    }

    fn update(&mut self, depth: u32) {
        let (name, element, layout) = (self.name("both"), self.element(Feature::Packed), self.layout(false));
        self.given(&name, "read_write", element, layout.length());
        self.nested(depth.min(1), false, &mut |this| this.update_run(&name, element, &layout));
    }

    /// A shared array that is filled, and then read by others, perhaps round after round.
    fn stage(&mut self) {
        let (name, element, layout) =
            (self.name("tile"), self.element(Feature::PackedArrays), self.layout(true));
        let length = layout.length() + u32::from(self.is_flawed());
        self.shared += &format!("    shared {name}: {element}[{length}];\n");
        let ([width, height], ty) = (self.size, element.value_type());
        let first = if height == 1 { "lid.x".into() } else { format!("lid.y * {width} + lid.x") };
        let sweep = [first, length.to_string(), (width * height).to_string()];
        self.nested(self.dice.below(2), true, &mut |this| {
            let is_swept = this.dice.one_in(4);
            if is_swept {
                this.sweep(&name, ty, sweep.each_ref().map(String::as_str));
            } else {
                this.cover(&name, element, &layout, true);
                if this.dice.one_in(5) {
                    this.update_run(&name, element, &layout);
                }
            }
            this.line("barrier();");
            match this.dice.below(4) {
                choice if choice == 0 || layout.has_holes && !is_swept && this.is_sound => {
                    let start = layout.start(&format!("{} % {}", this.term().text, layout.slots));
                    let start = start.replace("lid.x", &format!("({} - lid.x)", width - 1));
                    this.read_run(&name, element, start, layout.run);
                }
                1 => {
                    let ([first, _, stride], at) = (&sweep, this.name("i"));
                    this.block(&format!("for {at} in {first}..{length} step {stride}"), |this| {
                        this.observe(ty, &format!("{name}[{} - {at}]", length - 1));
                    });
                }
                _ => this.nested(this.dice.below(2), false, &mut |this| {
                    let run = this.run_length().min(length);
                    let start = this.start_within(length, run);
                    this.read_run(&name, element, start, run);
                }),
            }
            if this.depth > 1 {
                this.line("barrier();");
            }
        });
    }

    /// A private array whose indices are constant once its loops are unrolled, or nearly all are.
    fn keep(&mut self) {
        let (name, element) = (self.name("own"), self.element(Feature::PackedArrays));
        let (rows, run, ty) =
            (self.dice.between(1, 3), self.dice.pick(&[1, 2, 3, 4, 4]), element.value_type());
        let length = (rows * run - u32::from(self.is_flawed())).max(1);
        let is_flat = !self.may(Feature::Dimensions) || !self.dice.one_in(4);
        let shape = if is_flat { format!("[{length}]") } else { format!("[{rows}][{run}]") };
        self.line(format!("var {name}: {element}{shape};"));
        let at = |row: &str, lane: &str| match is_flat {
            true => format!("{name}[{row} * {run} + {lane}]"),
            false => format!("{name}[{row}][{lane}]"),
        };
        let each = |this: &mut Self, visit: &dyn Fn(&mut Self, &str, &str)| {
            this.counted(rows, |this, row| this.lanes(run, &mut |this, lane| visit(this, row, lane)));
        };
        match self.dice.below(4) {
            0 => {}
            1 | 2 if is_flat => self.counted(rows, |this, row| {
                this.write_run(&name, element, format!("{row} * {run}"), run, true)
            }),
            _ => each(self, &|this, row, lane| {
                this.line(format!("{} = {};", at(row, lane), this.value(ty, lane)))
            }),
        }
        self.nested(self.dice.below(2), false, &mut |this| {
            each(this, &|this, row, lane| {
                let extra = u32::from(this.is_flawed());
                let other = match this.dice.below(16) {
                    0 => at(&format!("(mix % {})", rows + extra), lane),
                    1 => at(row, &format!("{} % {run}", this.term().text)),
                    _ => at(&format!("(({row} + 1) % {})", rows + extra), &format!("({lane} + 1) % {run}")),
                };
                let store = match ty.is_integer() {
                    true => format!("{} += {other} ^ {};", at(row, lane), this.value(ty, lane)),
                    false => format!("{} = max({other}, {});", at(row, lane), this.value(ty, lane)),
                };
                let is_conditional = this.dice.one_in(4);
                let condition = this.dice.pick(&["mix % 3 == 0".to_owned(), format!("{row} >= 1")]);
                this.line(if is_conditional { format!("if {condition} {{ {store} }}") } else { store });
            });
        });
        each(self, &|this, row, lane| this.observe(ty, &at(row, lane)));
    }

    fn reduce(&mut self) {
        self.gather();
        self.uses_subgroups = true;
        let ty = self.dice.pick(&[Type::U32, Type::I32, Type::U64, Type::F32, Type::F32]);
        // Sums of these floats round, so their order shows.
        let value = match ty {
            Type::F32 if self.is_exact => "f32(i32(mix)) * 0.37".into(),
            Type::F32 => "f32(mix % 251 + 1)".into(),
            _ => self.value(ty, "1"),
        };
        let operations = ["add", "add", "add", "min", "max", "exclusive_add", "and", "or", "xor"];
        let operation = self.dice.pick(&operations[..if ty.is_float() { 5 } else { 9 }]);
        self.observe(ty, &format!("subgroup_{operation}({value})"));
    }

    /// Fields of a word as floats, less a constant: about as wide and as high as a float's fraction holds.
    fn unpack(&mut self) {
        let input = self.input(Some(self.dice.pick(&[DataType::U32, DataType::U32, DataType::I32])));
        let (word, start) = (self.name("word"), self.start_in(input, 1));
        self.line(format!("let {word} = {}[{start}];", self.inputs[input].name));
        let bits =
            self.dice.pick(if self.is_exact { &[1, 2, 4, 4, 8, 8, 16, 22, 23, 24, 25] } else { &[1, 4, 8] });
        let mask = self.dice.pick(&[0, 0, 0, 1, 2]) ^ ((1 << bits) - 1);
        let ty = if self.is_exact && bits <= 8 && self.dice.one_in(8) { Type::F16 } else { Type::F32 };
        let offsets =
            ["8.0", "0.0", "128.0", "1.0", "-3.0", "7.5", "0.1", "-0.0", "8388608.0", "16777216.0", "1e-30"];
        let offset = self.dice.pick(&offsets[..if self.is_exact && ty == Type::F32 { 11 } else { 5 }]);
        let (form, first) = (self.dice.below(8), self.dice.pick(&[0, 0, 1, 7]));
        self.lanes((32 / bits).min(if self.is_small { 2 } else { 8 }), &mut |this, lane| {
            let field = format!("({word} >> {first} + {bits} * {lane}) & {mask}");
            let value = match form {
                0 => format!("{ty}({field})"),
                1 => format!("{ty}({field}) + {offset}"),
                2 => format!("{offset} - {ty}({field})"),
                3 => format!("{ty}(i32({field}) - 8)"),
                _ => format!("{ty}({field}) - {offset}"),
            };
            if this.is_exact {
                this.observe(ty, &value)
            } else {
                this.observe(Type::I32, &format!("i32({value})"))
            }
        });
    }

    /// The output, all of which is written, or nearly all.
    pub(super) fn overwrite(&mut self) {
        // A narrow element would hide most of `mix`.
        let element = if self.dice.one_in(2) { DataType::U32 } else { self.element(Feature::Packed) };
        let length = if self.size[1] == 1 && self.surplus == Surplus::None && self.dice.one_in(6) {
            let length = self.parameter(self.count * self.dice.between(1, 3) + self.dice.below(3));
            let stride = format!("num_workgroups.x * {}", self.size[0]);
            self.sweep("out", element.value_type(), ["gid.x", &length, &stride]);
            length
        } else {
            let layout = self.layout(false);
            self.cover("out", element, &layout, false);
            layout.spelt_length()
        };
        let spare = if self.is_flawed() { self.dice.pick(&[" + 1", " - 1"]) } else { "" };
        self.arguments.push(format!("out: output {element}[{length}{spare}]"));
    }
}
