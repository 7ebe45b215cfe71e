//! Seeded random programs, heavy in control flow, variables and indices near the bounds.

use twinlane::prelude::*;
use twinlane_conformance::internal::{Column, SplitMix64, run_text};

use crate::{INTERPRETERS, LEVELS};

struct Generator {
    random: SplitMix64,
    /// The `u32`s in scope, each with whether it can be assigned.
    names: Vec<(String, bool)>,
    /// Whether barriers may stand anywhere, for the verifier to accept or refuse.
    has_barriers: bool,
    /// Whether to keep to what can be worked out again after a grid-wide point.
    is_replayable: bool,
    budget: i32,
}

impl Generator {
    fn below(&mut self, count: usize) -> usize {
        (self.random.draw() % count as u64) as usize
    }

    fn pick(&mut self, choices: &[&str]) -> String {
        choices[self.below(choices.len())].to_owned()
    }

    fn number(&mut self, depth: u32) -> String {
        let deeper = depth.saturating_sub(1);
        match if depth == 0 { self.below(5) } else { self.below(14) } {
            0 => self.pick(&["0", "1", "2", "3", "7", "8", "31", "32", "2147483648", "4294967295"]),
            1 => self.pick(&["gid.x", "lid.x", "wid.x", "n", "len(a)", "len(b)"]),
            2..=4 => {
                let latest = self.below(self.names.len().min(4));
                self.names[self.names.len() - 1 - latest].0.clone()
            }
            5..=8 => {
                let op = self.pick(&["+", "+", "-", "-", "*", "/", "%", "&", "|", "^", "<<", ">>"]);
                format!("({} {op} {})", self.number(deeper), self.number(deeper))
            }
            9 => format!(
                "{}({}, {})",
                self.pick(&["min", "max", "sat_sub", "abs_diff"]),
                self.number(deeper),
                self.number(deeper)
            ),
            10 => format!(
                "select({}, {}, {})",
                self.condition(deeper),
                self.number(deeper),
                self.number(deeper)
            ),
            11 => {
                let (ty, op) = (self.pick(&["i32", "i64", "u64"]), self.pick(&["-", "*", "/", "%", "&"]));
                format!("u32(-{ty}({}) {op} {ty}(i32({})) >> 1)", self.number(deeper), self.number(deeper))
            }
            _ => format!(
                "{}[{}]",
                self.pick(&["a", "b", "own"][..3 - usize::from(self.is_replayable)]),
                self.number(deeper)
            ),
        }
    }

    fn condition(&mut self, depth: u32) -> String {
        let comparison = self.pick(&["<", "<", "<=", ">", ">=", "==", "!="]);
        match if depth == 0 { 4 } else { self.below(9) } {
            0 | 1 => format!(
                "({} {} {})",
                self.condition(depth - 1),
                self.pick(&["&&", "||"]),
                self.condition(depth - 1)
            ),
            2 => format!("!({})", self.condition(depth - 1)),
            3 => format!("i32({}) {comparison} i32({})", self.number(1), self.number(1)),
            4..=6 => format!("{} {comparison} {}", self.number(0), self.number(0)),
            7 if !self.is_replayable => {
                let element = self.pick(&["calls[gid.x]", "tally[lid.x]"]);
                format!("atomic_add({element}, 1) {comparison} {}", self.number(0))
            }
            _ => format!("{} {comparison} {}", self.number(depth), self.number(0)),
        }
    }

    fn declare(&mut self, is_variable: bool) -> String {
        self.names.push((format!("v{}", self.names.len()), is_variable));
        format!("v{}", self.names.len() - 1)
    }

    fn block(&mut self, depth: u32, in_loop: bool) -> String {
        let scope = self.names.len();
        let text: String = (0..1 + self.below(4)).map(|_| self.statement(depth, in_loop)).collect();
        self.names.truncate(scope);
        format!("{{\n{text}}}")
    }

    fn statement(&mut self, depth: u32, in_loop: bool) -> String {
        self.budget -= 1;
        let text = match if depth == 0 || self.budget < 0 { self.below(9) } else { self.below(15) } {
            0 | 1 => {
                let (value, is_variable) = (self.number(2), self.below(2) == 0);
                format!(
                    "{} {} = {value};",
                    if is_variable { "var" } else { "let" },
                    self.declare(is_variable)
                )
            }
            2..=4 => {
                let at = self.below(self.names.len());
                let variable =
                    self.names[..=at].iter().rfind(|(_, is_variable)| *is_variable).unwrap().0.clone();
                format!("{variable} {} {};", self.pick(&["=", "=", "+="]), self.number(2))
            }
            5 if self.is_replayable => format!("calls[9 - gid.x] += {};", self.number(1)),
            5 => format!("own[{}] = {};", self.number(1), self.number(1)),
            6 | 7 if self.has_barriers && self.below(2) == 0 => {
                self.pick(&["barrier();", "v0 = uniform_load(flags[v1]);"])
            }
            6 | 7 => format!("out[gid.x] = out[gid.x] * 31 + {};", self.number(2)),
            8 if !self.is_replayable && self.below(4) == 0 => "return;".into(),
            8 if in_loop => self.pick(&["break;", "continue;"]),
            8 => "let kept = v0; v0 = v1; v1 = kept;".into(),
            9..=11 => {
                let arms = if self.below(30) == 0 { 11 } else { 1 + self.below(2) };
                let mut arms: Vec<String> = (0..arms)
                    .map(|_| format!("if {} {}", self.condition(2), self.block(depth - 1, in_loop)))
                    .collect();
                arms.extend((self.below(2) == 0).then(|| self.block(depth - 1, in_loop)));
                arms.join(" else ")
            }
            12 | 13 => {
                let (start, step) = (self.number(1), self.pick(&["", "", "step 3", "step n", "step lid.x"]));
                let range = match self.below(3) {
                    0 => format!("{start}..{}", self.pick(&["len(a)", "8", "n"])),
                    1 => format!("min({start}, 3)..min({}, 9)", self.number(1)),
                    _ => format!("4294967288 + lid.x..max({start}, 4294967294)"),
                };
                let text = format!(
                    "for {} in {} {step} {}",
                    self.declare(false),
                    range,
                    self.block(depth - 1, true)
                );
                self.names.pop();
                text
            }
            _ => format!(
                "var fuel = 4; while fuel > 0 && {} {{ fuel -= 1; region \"r\" {} }}",
                self.condition(1),
                self.block(depth - 1, true)
            ),
        };
        text + "\n"
    }
}

fn case(seed: u64, has_barriers: bool, budget: i32) -> String {
    let names = vec![("v0".into(), true), ("v1".into(), true)];
    let mut generator =
        Generator { random: SplitMix64::new(seed), names, has_barriers, is_replayable: true, budget };
    let mut body: String = (0..seed % 3)
        .map(|_| {
            generator.statement(2, false)
                + &generator.statement(2, false)
                + "grid_barrier();
"
        })
        .collect();
    generator.is_replayable = false;
    body.extend((0..5).map(|_| generator.statement(3, false)));
    format!(
        "kernel k(a: read u32[], b: read u32[8], out: output u32[12], calls: output u32[10], n: u32) workgroup(4) {{
        shared flags: u32[2]; shared tally: u32[4]; var own: u32[4]; var v0 = n; var v1 = {start};
        {body}
        out[gid.x] += v0 * 3 + v1 + own[1];
        }}
        test \"seed {seed}\" {{ a = [3, 0, 4294967295, 1, 7]; b = [1, 9, 2, 8, 0, 31, 5, 4]; n = 2; }}
        test \"seed {seed}, empty\" {{ a = []; b = random(8, seed {seed}); n = 0; }}",
        start = if has_barriers { "wid.x" } else { "gid.x" },
    )
}

fn check(cases: impl Iterator<Item = String>, columns: &[Column]) {
    for (text, level) in cases.flat_map(|text| LEVELS.map(|level| (text.clone(), level))) {
        let failures = run_text(&text, columns, &DispatchConfig::default().with_opt_level(level)).failures();
        assert!(failures.is_empty(), "at {level:?}: {}\n{text}", failures.join("\n"));
    }
}

#[test]
fn the_simulator_agrees_with_the_reference() {
    check((0..4000).map(|seed| case(seed, false, 40)), &INTERPRETERS);
}

#[test]
fn wgpu_agrees_with_the_reference() {
    check((0..150).map(|seed| case(seed, false, 10)), &Column::available(&["reference", "wgpu"]));
}

#[test]
fn the_barriers_that_the_verifier_accepts_are_uniform() {
    let has_barrier = |text: &String| text.contains("barrier") || text.contains("uniform_load");
    let is_accepted = |text: &String| text.parse::<Program>().unwrap().verify().is_ok();
    let accepted: Vec<String> =
        (0..6000).map(|seed| case(seed, true, 20)).filter(has_barrier).filter(is_accepted).collect();
    assert!(accepted.len() > 500, "only {} were accepted", accepted.len());
    check(accepted.into_iter(), &Column::available(&["reference", "ptx-sim", "naga", "tint"]));
}
