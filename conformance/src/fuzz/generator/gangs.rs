//! Kernels for a backend that runs neighbouring invocations in SIMD lanes.
//!
//! Their indices, tests and loop bounds are mostly *lines*, which rise evenly with the position, or values that are
//! nearly that. Those meet masks, early exits, barriers and the ends of arrays.

use super::dice::Dice;
use crate::fuzz::{Feature, Features, Profile, Size};

/// What the kernel needs throughout.
pub(super) const NEEDS: [Feature; 8] = [
    Feature::Atomics,
    Feature::Branches,
    Feature::ForLoops,
    Feature::LoopExits,
    Feature::PrivateArrays,
    Feature::Returns,
    Feature::Shared,
    Feature::WhileLoops,
];

/// Where a statement stands.
#[derive(Clone, Copy)]
struct Place {
    depth: u32,
    /// All of the workgroup is here, as far as the blocks around it go.
    is_uniform: bool,
    loops: u32,
    /// Whether the innermost loop may have barriers, and whether any may. Only all invocations may leave those.
    innermost_meets: bool,
    any_meets: bool,
}

struct Gang {
    dice: Dice,
    without: Features,
    /// The names in scope: of lines, and of values that are uniform in the workgroup.
    lines: Vec<String>,
    steady: Vec<String>,
    /// Some invocations may have returned.
    have_some_left: bool,
    names: u32,
    statements: u32,
    body: String,
}

pub(super) fn generate(dice: Dice, profile: &Profile, seed: u64) -> String {
    let width = dice.pick(&[4, 8, 12, 16, 16, 32, 32, 48, 64]);
    let (height, workgroups) = (if width <= 32 { dice.pick(&[1, 1, 2, 3]) } else { 1 }, dice.between(1, 2));
    let (local, total) = (width * height, width * height * workgroups);
    let mut gang = Gang {
        without: profile.without,
        lines: ["gid.x", "lid.x", "t", "walk"].map(String::from).into(),
        steady: ["n", "wid.x"].map(String::from).into(),
        have_some_left: false,
        names: 0,
        statements: dice.between(4, if profile.size == Size::Small { 10 } else { 24 }),
        body: String::new(),
        dice,
    };
    let top = Place { depth: 1, is_uniform: true, loops: 0, innermost_meets: false, any_meets: false };
    while gang.statements > 0 {
        gang.statement(top);
    }
    let Gang { dice, body, .. } = &gang;
    let short = |length: u32| length - dice.pick(&[0, 0, 1, 3]);
    let bytes = if gang.may(Feature::Packed) { dice.pick(&["u8", "u16"]) } else { "u32" };
    format!(
        "kernel gang(\n    words: read u32[],\n    small: read {bytes}[],\n    rows: output u32[{}],\n    \
         columns: output u32[{}],\n    last: output u32[{total}],\n    sums: output u32[6],\n    \
         least: read_write i32[2],\n    n: u32,\n    stride: u32,\n) workgroup({width}, {height}) threads({}, {height}) {{\n    \
         shared common: u32[{local}];\n    var own: u32[4];\n    let t = lid.y * {width} + lid.x;\n    \
         let me = wid.x * {local} + t;\n    let total = {total};\n    var mix = me * 2654435761;\n    \
         var walk = gid.x;\n{body}    last[me] = mix ^ walk ^ own[me % 4];\n}}\n\n\
         test \"seed {seed}\" {{\n    words = random({}, seed {});\n    small = random({}, seed 1);\n    \
         least = [7, 2147483647];\n    n = {};\n    stride = {};\n}}\n",
        short(2 * total),
        short(4 * total),
        width * workgroups,
        dice.pick(&[0, 1, 3, width - 1, total, total + 17, 5 * total]),
        dice.below(1000),
        dice.below(2 * total),
        dice.pick(&[0, 5, 16, width - 1, width, width + 1, 2 * width - 3, 3 * width]),
        dice.pick(&[0, width, width * workgroups, 17, u32::MAX - 7]),
    )
}

impl Gang {
    fn may(&self, feature: Feature) -> bool {
        !self.without.contains(feature)
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names)
    }

    fn steady(&self) -> String {
        match self.dice.below(8) {
            0..3 => self.dice.pick(&self.steady),
            3 => format!("({} * {})", self.dice.pick(&self.steady), self.dice.pick(&[4, 8, 16])),
            4 => format!("{:#x}", self.dice.pick(&[u32::MAX, u32::MAX - 5, u32::MAX - 15, (1 << 31) - 6])),
            _ => self.dice.pick(&[0, 1, 2, 4, 5, 8, 12, 16, 17, 31, 32]).to_string(),
        }
    }

    fn line(&self) -> String {
        let (dice, operator) = (&self.dice, self.dice.below(20));
        let with = |symbol: &str, right: String| format!("({} {symbol} {right})", self.line());
        let one_of = |numbers: &[u32]| dice.pick(numbers).to_string();
        match operator {
            0 | 1 => with(dice.pick(&["+", "+", "-"]), self.steady()),
            2 => with(dice.pick(&["|", "^", "&", "*"]), self.steady()),
            3 => with("*", one_of(&[2, 3, 4, 16])),
            4 => with(dice.pick(&["<<", ">>", ">>"]), one_of(&[1, 2, 3, 4, 5])),
            5 => with(dice.pick(&["%", "/", "&"]), one_of(&[3, 4, 7, 8, 12, 15, 16, 28, 32])),
            6 if dice.one_in(2) => with(dice.pick(&["+", "-"]), self.line()),
            7 if dice.one_in(2) => format!("select(lid.y < 1, {}, {})", self.line(), self.line()),
            8 if dice.one_in(2) => dice.pick(&["lid.y", "(mix % 7)", "(words[lid.y] % 9)"]).into(),
            _ => dice.pick(&self.lines),
        }
    }

    fn condition(&self, is_uniform: bool) -> String {
        let order = self.dice.pick(&["<", "<", "<", "<=", ">", ">=", ">=", "==", "!="]);
        match self.dice.below(10) {
            _ if is_uniform => format!("{} {order} {}", self.dice.pick(&self.steady), self.steady()),
            0 | 1 => {
                format!(
                    "({} {} {})",
                    self.condition(false),
                    self.dice.pick(&["&&", "&&", "||"]),
                    self.condition(false)
                )
            }
            2 => format!("mix % 3 {order} 1"),
            3 => format!("{} {order} {}", self.steady(), self.line()),
            4 => format!("i32({}) {order} i32(u32({}))", self.line(), self.steady()),
            _ => format!("{} {order} {}", self.line(), self.steady()),
        }
    }

    fn value(&self) -> String {
        let index = self.line();
        match self.dice.below(10) {
            0 | 1 => format!("words[{index}]"),
            2 => format!("small[{index}]"),
            3 | 4 => format!("common[{index}]"),
            5 => format!("own[{}]", if self.dice.one_in(2) { index } else { self.steady() }),
            6 => format!("u32({} && words[{index}] % 2 == 1)", self.condition(false)),
            7 if [Feature::Vectors, Feature::Runs, Feature::Dots].into_iter().all(|it| self.may(it)) => {
                format!("dot(load4(words, {index} * {}), u32x4(1, 3, 5, 7))", self.dice.pick(&[1, 4]))
            }
            _ => index,
        }
    }

    fn write(&mut self, place: Place, text: impl AsRef<str>) {
        self.body.extend(std::iter::repeat_n("    ", place.depth as usize).chain([text.as_ref(), "\n"]));
    }

    /// Writes `head`, and some statements in a block that starts with `first`.
    fn block(&mut self, head: &str, first: &str, inner: Place) {
        let scope = (self.lines.len(), self.steady.len());
        self.write(inner, format!("{head} {{{first}"));
        for _ in 0..self.dice.between(1, 3) {
            self.statement(Place { depth: inner.depth + 1, ..inner });
        }
        self.write(inner, "}");
        self.lines.truncate(scope.0);
        self.steady.truncate(scope.1);
    }

    fn statement(&mut self, place: Place) {
        self.statements = self.statements.saturating_sub(1);
        let (may_meet, may_nest) =
            (place.is_uniform && !self.have_some_left, self.statements > 0 && place.depth < 5);
        let slot = self.dice.below(2);
        let text = match self.dice.below(24) {
            0..4 if may_nest => return self.branch(place),
            4..7 if may_nest && place.loops < 2 => return self.repeat(place),
            7..10 if may_meet => {
                format!("barrier(); if {} {{ common[t] = mix; }} barrier();", self.condition(false))
            }
            10 | 11 => return self.exit(place),
            12 => {
                let (name, line) = (self.name(), self.line());
                self.lines.push(name.clone());
                format!("let {name} = {line};")
            }
            13 if self.dice.one_in(2) => format!("walk += {};", self.steady()),
            13 => format!("walk = {};", self.line()),
            14 => format!("own[{}] += mix;", if self.dice.one_in(2) { self.line() } else { self.steady() }),
            15 => format!("rows[{slot} * total + me] += {};", self.value()),
            16 if self.dice.one_in(2) => format!("columns[me * 4 + {slot}] ^= mix;"),
            16 => "for e in 0..4 { columns[me * 4 + e] = mix + e; }".into(),
            17 => format!("{}(sums[{}], mix);", self.dice.pick(&["atomic_add", "atomic_sub"]), self.line()),
            18 if self.dice.one_in(2) => format!("atomic_min(least[{slot}], i32({}));", self.value()),
            _ => format!("mix = mix * 31 + {};", self.value()),
        };
        self.write(place, text);
    }

    fn branch(&mut self, place: Place) {
        let is_uniform = self.dice.one_in(3);
        let inner = Place { is_uniform: place.is_uniform && is_uniform, ..place };
        self.block(&format!("if {}", self.condition(is_uniform)), "", inner);
        if self.dice.one_in(3) {
            self.block("else", "", inner);
        }
    }

    fn repeat(&mut self, place: Place) {
        let (name, meets) = (self.name(), place.is_uniform && !self.have_some_left && self.dice.one_in(2));
        let any_meets = place.any_meets || meets;
        let inner =
            Place { is_uniform: meets, loops: place.loops + 1, innermost_meets: meets, any_meets, ..place };
        let range = match self.dice.below(6) {
            _ if meets => self.dice.pick(&["0..3", "0..n % 4", "wid.x..3"]).into(),
            0 | 1 => "gid.x..n step stride".into(),
            2 => format!("{}..min({}, 40) step {}", self.line(), self.steady(), self.dice.pick(&[7, 16, 32])),
            3 => format!("0xffffffc0 + lid.x..0xfffffffe step {}", self.dice.pick(&[16, 23])),
            4 => format!("0..{} % 4", self.value()),
            _ => {
                self.write(place, format!("var {name} = {} % 4;", self.value()));
                return self.block(&format!("while {name} > 0"), &format!(" {name} -= 1;"), inner);
            }
        };
        if meets { &mut self.steady } else { &mut self.lines }.push(name.clone());
        self.block(&format!("for {name} in {range}"), "", inner);
        if meets { &mut self.steady } else { &mut self.lines }.pop();
    }

    fn exit(&mut self, place: Place) {
        let jump = if place.loops > 0 { self.dice.pick(&["break", "continue", "return"]) } else { "return" };
        let must_agree = if jump == "return" { place.any_meets } else { place.innermost_meets };
        if must_agree && !place.is_uniform {
            return self.write(place, "mix += 1;");
        }
        let is_uniform = must_agree || self.dice.one_in(3);
        self.have_some_left |= jump == "return" && !(is_uniform && place.is_uniform);
        self.write(place, format!("if {} {{ last[me] = mix; {jump}; }}", self.condition(is_uniform)));
    }
}
