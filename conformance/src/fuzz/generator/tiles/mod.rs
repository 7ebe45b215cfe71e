//! Programs of tiles. All their control is uniform, so they share little with the others.
//!
//! Each store has a region of an output to itself, so there is no race. With native floats, only `products` has
//! floats, and those are small whole numbers, which add to the same bits in any order.

mod arrays;
mod products;
mod statements;
mod values;

use twinlane::ir::Floats;
use twinlane::ir::internal::Type;

use super::dice::Dice;
use crate::fuzz::{Feature, Features, Profile, Size};

struct Writer {
    dice: Dice,
    without: Features,
    is_native: bool,
    is_small: bool,
    /// Whether it stays within its arrays, as `--unchecked` asks.
    is_tidy: bool,
    invocations: u32,
    grid: [u32; 2],
    /// The types of elements that it may have.
    elements: Vec<Type>,
    inputs: Vec<arrays::Array>,
    outputs: Vec<arrays::Array>,
    /// The value of each parameter.
    numbers: Vec<u32>,
    /// The tiles in scope, each with whether it is a `var`.
    tiles: Vec<(String, Type, bool)>,
    /// The uniform `u32`s in scope.
    counters: Vec<String>,
    names: u32,
    may_call_math: bool,
    depth: usize,
    items: String,
    body: String,
}

pub(super) fn generate(seed: u64, profile: &Profile) -> String {
    let (dice, without) = (Dice::new(seed), profile.without);
    let has_product = dice.one_in(2);
    let is_native = profile.floats == Floats::Native
        || has_product && !without.contains(Feature::NativeFloats) && !dice.one_in(3);
    let invocations =
        dice.pick(if has_product { &[32, 32, 64, 64, 128, 16] } else { &[1, 2, 4, 16, 32, 32, 64, 128] });
    let height = if dice.one_in(4) { dice.pick(&[2, 4]).min(invocations) } else { 1 };
    let all =
        [Type::F32, Type::F16, Type::BF16, Type::I32, Type::BOOL, Type::I8, Type::U8, Type::I16, Type::U16];
    let is_barred =
        |ty: &Type| is_native && ty.is_float() || ty.is_packed() && without.contains(Feature::Packed);
    let elements = all.into_iter().filter(|ty| !is_barred(ty) && dice.one_in(2)).chain([Type::U32]).collect();
    let mut writer = Writer {
        without,
        is_native,
        is_small: profile.size == Size::Small,
        is_tidy: dice.one_in(2),
        invocations,
        grid: dice.pick(&[[1, 1], [1, 1], [2, 1], [1, 2], [2, 2]]),
        elements,
        inputs: Vec::new(),
        outputs: Vec::new(),
        numbers: Vec::new(),
        tiles: Vec::new(),
        counters: vec!["group".into()],
        names: 0,
        may_call_math: !without.contains(Feature::MathFunctions) && dice.one_in(4),
        depth: 1,
        items: String::new(),
        body: String::new(),
        dice,
    };
    writer.line(format!("let group = wid.y * {} + wid.x;", writer.grid[0]));
    writer.line(format!("let own = lid.y * {} + lid.x;", invocations / height));
    let count = writer.dice.between(1, if writer.is_small { 2 } else { 5 });
    writer.block(|writer| {
        if has_product {
            writer.product();
        }
        (u32::from(has_product) * 2..count).for_each(|_| writer.statement());
    });
    writer.finish(seed, [invocations / height, height])
}

impl Writer {
    fn may(&self, feature: Feature) -> bool {
        !self.without.contains(feature)
    }

    fn line(&mut self, text: impl AsRef<str>) {
        self.body.extend(["    ".repeat(self.depth).as_str(), text.as_ref(), "\n"]);
    }

    fn fresh_name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    /// A literal, or a parameter that has this value.
    fn number(&mut self, value: u32) -> String {
        if self.numbers.len() == 24 || self.dice.one_in(3) {
            return format!("{value}u32");
        }
        self.numbers.push(value);
        format!("p{}", self.numbers.len() - 1)
    }

    fn finish(self, seed: u64, [width, height]: [u32; 2]) -> String {
        let (mut arguments, mut lines) = (Vec::new(), Vec::new());
        for input in &self.inputs {
            arguments.push(format!("{}: read {}[]", input.name, input.element));
            lines.push(format!("{} = {};", input.name, self.data(input)));
        }
        for output in &self.outputs {
            arguments.push(format!(
                "{}: output {}[{}]",
                output.name,
                output.element,
                self.trimmed(output.length)
            ));
        }
        for (position, value) in self.numbers.iter().enumerate() {
            arguments.push(format!("p{position}: u32"));
            lines.push(format!("p{position} = {value};"));
        }
        let is_fixed =
            self.may(Feature::Subgroups) && self.may(Feature::FixedSubgroups) && self.dice.one_in(8);
        let subgroup = if is_fixed { self.dice.pick(&[" subgroup(8)", " subgroup(32)"]) } else { "" };
        let (floats, [columns, rows]) = (if self.is_native { " floats(native)" } else { "" }, self.grid);
        let (arguments, lines, Self { items, body, .. }) =
            (arguments.join(",\n    "), lines.join("\n    "), self);
        format!(
            "{items}kernel fuzz(\n    {arguments},\n) workgroup({width}, {height}){subgroup}{floats} {{\n{body}}}\n\n\
            test \"seed {seed}\" grid({columns}, {rows}) {{\n    {lines}\n}}\n"
        )
    }
}
