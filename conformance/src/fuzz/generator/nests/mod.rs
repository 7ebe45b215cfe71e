//! Small kernels of the kind that people tune: nests of counted loops around runs of accesses.
//!
//! Every index is a sum whose greatest value is known, so each array can be just long enough. Half of the
//! programs are *sound*: they stay in bounds, take the fast paths, and keep the promise of `--unchecked`. The
//! others have flaws, each of which misses some bound by a little.

mod index;
mod loops;
mod pieces;
mod runs;

use twinlane::ir::{DataType, Floats};

use self::index::{Digit, Term};
use super::dice::Dice;
use crate::fuzz::{Feature, Features, Profile, Size};

/// What an invocation may do in all, in rounds of its innermost loops.
const MOST_ROUNDS: u32 = 24;

/// A `read` buffer, whose length is settled last.
struct Input {
    name: String,
    element: DataType,
    /// The length that keeps every sound access in bounds.
    reach: u32,
}

/// What keeps the invocations past `count` from working.
#[derive(Clone, Copy, PartialEq)]
enum Surplus {
    None,
    Returns,
    Skips,
    Unguarded,
}

pub(super) struct Nest {
    dice: Dice,
    without: Features,
    is_exact: bool,
    is_small: bool,
    is_sound: bool,
    size: [u32; 2],
    grid: [u32; 2],
    /// The threads on x.
    count: u32,
    surplus: Surplus,
    /// The ids and the counters that are in scope.
    terms: Vec<Term>,
    /// Whether all of the workgroup is here.
    is_uniform: bool,
    /// How often this place is reached.
    rounds: u32,
    uses_subgroups: bool,
    inputs: Vec<Input>,
    arguments: Vec<String>,
    test_lines: Vec<String>,
    names: u32,
    shared: String,
    body: String,
    depth: usize,
}

impl Nest {
    pub fn program(dice: Dice, profile: &Profile, features: Features, seed: u64) -> String {
        let mut nest = Self::new(dice, profile, features);
        nest.line("var mix = gid.x * 2654435761 + gid.y;");
        match nest.surplus {
            Surplus::Skips => nest.block("if gid.x < count", Self::work),
            Surplus::Returns => {
                nest.line("if gid.x >= count { return; }");
                nest.work();
            }
            Surplus::None | Surplus::Unguarded => nest.work(),
        }
        nest.finish(seed)
    }

    fn new(dice: Dice, profile: &Profile, features: Features) -> Self {
        let width = dice.pick(&[4, 6, 8, 8, 16, 32, 32, 64]);
        let height = if width <= 16 { dice.pick(&[1, 1, 2, 4]) } else { 1 };
        let grid = [dice.between(1, if width * height < 32 { 3 } else { 2 }), dice.between(1, height.min(2))];
        let is_sound = dice.one_in(2);
        let surplus = match dice.below(8) {
            _ if height > 1 => Surplus::None,
            0 => Surplus::Returns,
            1 => Surplus::Skips,
            2 if !is_sound => Surplus::Unguarded,
            _ => Surplus::None,
        };
        let count = width * grid[0] - if surplus == Surplus::None { 0 } else { dice.below(4) };
        let is_guarded = matches!(surplus, Surplus::Returns | Surplus::Skips);
        let mut terms = vec![
            Term::new("gid.x", if is_guarded { count } else { width * grid[0] } - 1, false),
            Term::new("lid.x", width - 1, false),
            Term::new("wid.x", grid[0] - 1, true),
        ];
        if height > 1 {
            terms.extend([Term::new("lid.y", height - 1, false), Term::new("wid.y", grid[1] - 1, true)]);
        }
        Self {
            without: profile.without,
            is_exact: profile.floats == Floats::Exact && !features.contains(Feature::NativeFloats),
            is_small: profile.size == Size::Small,
            is_sound,
            size: [width, height],
            grid,
            count,
            surplus,
            terms,
            is_uniform: !is_guarded,
            rounds: 1,
            uses_subgroups: false,
            inputs: Vec::new(),
            arguments: vec!["count: u32".into()],
            test_lines: vec![format!("count = {count};")],
            names: 0,
            shared: String::new(),
            body: String::new(),
            depth: 1,
            dice,
        }
    }

    fn work(&mut self) {
        for _ in 0..if self.is_small { 1 } else { self.dice.between(1, 2) } {
            self.piece();
        }
        self.overwrite();
    }

    fn may(&self, feature: Feature) -> bool {
        !self.without.contains(feature)
    }

    /// Whether to miss a bound here.
    fn is_flawed(&self) -> bool {
        !self.is_sound && self.dice.one_in(4)
    }

    fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    fn line(&mut self, text: impl AsRef<str>) {
        self.body.extend(std::iter::repeat_n("    ", self.depth).chain([text.as_ref(), "\n"]));
    }

    fn block(&mut self, head: &str, fill: impl FnOnce(&mut Self)) {
        self.line(format!("{head} {{"));
        self.depth += 1;
        fill(self);
        self.depth -= 1;
        self.line("}");
    }

    fn parameter(&mut self, value: u32) -> String {
        let name = self.name("p");
        self.arguments.push(format!("{name}: u32"));
        self.test_lines.push(format!("{name} = {value};"));
        name
    }

    /// A literal, or one time in so many a parameter.
    fn number(&mut self, value: u32, rarity: u32) -> String {
        if self.dice.one_in(rarity) { self.parameter(value) } else { value.to_string() }
    }

    fn element(&self, packing: Feature) -> DataType {
        use DataType::*;
        match self.dice.pick(&[U32, U32, U32, F32, F32, F32, I32, F16, U8, I8, U16, I16, BF16, U64, I64, F64])
        {
            element if element.is_packed() && !self.may(packing) => U32,
            F16 | F64 if !self.is_exact => F32,
            element => element,
        }
    }

    /// The position of an input, new or not, of this element if one is given.
    fn input(&mut self, wanted: Option<DataType>) -> usize {
        let fits = (0..self.inputs.len()).filter(|&at| wanted.is_none_or(|it| it == self.inputs[at].element));
        self.dice.among(fits).filter(|_| self.inputs.len() > 2 || self.dice.one_in(2)).unwrap_or_else(|| {
            let (name, element) = (self.name("in"), wanted.unwrap_or_else(|| self.element(Feature::Packed)));
            self.inputs.push(Input { name, element, reach: 0 });
            self.inputs.len() - 1
        })
    }

    /// Declares a buffer that the test fills: as long as it must be, or nearly.
    fn given(&mut self, name: &str, access: &str, element: DataType, needed: u32) {
        let length = match self.dice.below(8) {
            0 if self.is_flawed() => self.dice.below(needed + 1) * self.dice.below(2),
            _ if self.is_flawed() => needed.saturating_sub(self.dice.pick(&[1, 1, 1, 2, 4])),
            0 => needed + 1,
            1 => needed.next_multiple_of(16),
            _ => needed,
        };
        let fixed = if length > 0 && self.dice.one_in(5) { length.to_string() } else { String::new() };
        self.arguments.push(format!("{name}: {access} {element}[{fixed}]"));
        self.test_lines.push(format!("{name} = random({length}, seed {});", self.dice.below(1000)));
    }

    /// What tells an invocation from all others, or from those of its workgroup; the most significant first.
    fn owners(&self, is_local: bool) -> Vec<Digit> {
        let ([width, height], [columns, rows]) = (self.size, self.grid);
        let fixed = |text, extent: u32| Digit::new(text, extent, extent.to_string());
        let mut digits = Vec::new();
        if height > 1 {
            digits.push(if is_local { fixed("lid.y", height) } else { fixed("gid.y", height * rows) });
        }
        match self.dice.below(4) {
            0 if is_local => digits.extend([fixed("lid.x / 2", width / 2), fixed("lid.x % 2", 2)]),
            _ if is_local => digits.push(fixed("lid.x", width)),
            0 if self.surplus == Surplus::None => {
                digits.extend([
                    Digit::new("wid.x", columns, format!("(count / {width})")),
                    fixed("lid.x", width),
                ]);
            }
            _ => digits.push(Digit::new("gid.x", self.count, "count".into())),
        }
        digits
    }

    fn finish(mut self, seed: u64) -> String {
        for Input { name, element, reach } in std::mem::take(&mut self.inputs) {
            self.given(&name, "read", element, reach);
        }
        let [width, height] = self.size;
        let mut header = match height {
            1 => format!("workgroup({width})"),
            _ => format!("workgroup({width}, {height})"),
        };
        if self.uses_subgroups && self.may(Feature::FixedSubgroups) && !self.dice.one_in(3) {
            header += &format!(" subgroup({})", self.dice.pick(&[4, 8, 16, 32, 32, 64]));
        } else if self.uses_subgroups {
            self.test_lines.push("allow subgroup_size;".into());
        }
        let floats = if self.is_exact { "" } else { " floats(native)" };
        let rows = if height == 1 { String::new() } else { format!(", {}", height * self.grid[1]) };
        let Self { arguments, shared, body, test_lines, .. } = self;
        format!(
            "kernel nest(\n    {},\n) {header}{floats} threads(count{rows}) {{\n{shared}{body}}}\n\n\
             test \"seed {seed}\" {{\n    {}\n}}\n",
            arguments.join(",\n    "),
            test_lines.join("\n    ")
        )
    }
}
