//! Indices: free sums for reading, and numbers in a mixed radix, which no two invocations share, for writing.

use super::{Nest, Surplus};

/// No input needs more elements than about this.
const LONGEST: u32 = 1500;

#[derive(Clone)]
pub(super) struct Term {
    pub text: String,
    pub greatest: u32,
    pub is_uniform: bool,
}

impl Term {
    pub fn new(text: &str, greatest: u32, is_uniform: bool) -> Self {
        Self { text: text.into(), greatest, is_uniform }
    }
}

/// A value below `extent`, which a launch expression spells.
#[derive(Clone)]
pub(super) struct Digit {
    pub text: String,
    pub extent: u32,
    pub spelt: String,
}

impl Digit {
    pub fn new(text: &str, extent: u32, spelt: String) -> Self {
        Self { text: text.into(), extent, spelt }
    }
}

/// Gives each invocation some slots of an array, each a run of elements.
#[derive(Clone)]
pub(super) struct Layout {
    /// The one with no text is the slot's.
    pub digits: Vec<Digit>,
    pub slots: u32,
    pub run: u32,
    /// The elements from one run to the next.
    pitch: u32,
    is_nested: bool,
    /// What is added to every index.
    shift: String,
    pub has_holes: bool,
}

impl Layout {
    pub fn length(&self) -> u32 {
        self.digits.iter().map(|digit| digit.extent).product::<u32>() * self.pitch
    }

    pub fn spelt_length(&self) -> String {
        weight(&self.digits) + &self.pitch.to_string()
    }

    /// The first element of a slot.
    pub fn start(&self, slot: &str) -> String {
        let text = |digit: &Digit| format!("({})", if digit.text.is_empty() { slot } else { &digit.text });
        let (digits, pitch) = (&self.digits, self.pitch);
        let sum = if self.is_nested {
            let append = |sum, digit: &Digit| format!("({sum} * {} + {})", digit.spelt, text(digit));
            format!("{} * {pitch}", digits[1..].iter().fold(text(&digits[0]), append))
        } else {
            let product = |(at, digit)| format!("{} * {}{pitch}", text(digit), weight(&digits[at + 1..]));
            digits.iter().enumerate().map(product).collect::<Vec<_>>().join(" + ")
        };
        sum + &self.shift
    }
}

/// The extents of these digits, each followed by a `*`.
fn weight(digits: &[Digit]) -> String {
    digits.iter().map(|digit| format!("{} * ", digit.spelt)).collect()
}

impl Nest {
    pub(super) fn run_length(&self) -> u32 {
        self.dice.pick(if self.is_small { &[1, 2, 4, 4] } else { &[1, 2, 2, 3, 4, 4, 4, 4, 5, 8, 8, 16] })
    }

    /// One for a buffer, or for a shared array, whose extents are all constant.
    pub(super) fn layout(&mut self, is_local: bool) -> Layout {
        let (mut digits, run) = (self.owners(is_local), self.run_length());
        let slots = if run * self.rounds > 8 { 1 } else { self.dice.pick(&[1, 1, 2, 3]) };
        if self.dice.one_in(4) {
            digits.reverse();
        }
        if slots > 1 {
            // Unguarded invocations are past the end only while their digit is the first.
            let first = u32::from(self.surplus == Surplus::Unguarded);
            let spelt = if is_local { slots.to_string() } else { self.number(slots, 4) };
            digits
                .insert(self.dice.between(first, digits.len() as u32) as usize, Digit::new("", slots, spelt));
        }
        let pitch = run + if self.dice.one_in(8) { self.dice.pick(&[1, run]) } else { 0 };
        let shift = if self.is_flawed() && self.dice.one_in(2) { self.miss(run) } else { String::new() };
        Layout { digits, slots, run, pitch, is_nested: self.dice.one_in(2), shift, has_holes: pitch > run }
    }

    /// What takes a sum a little past one end of its array, or so far that its offset in bytes wraps.
    fn miss(&mut self, run: u32) -> String {
        let distance = self.dice.pick(&[1, 1, run, run, 2]);
        match self.dice.below(8) {
            0 | 1 => format!(" - {}", self.number(distance, 3)),
            2 | 3 => format!(" + {}", self.number(distance.wrapping_neg(), 2)),
            4 => format!(" + {}", self.number(1 << self.dice.between(29, 31), 2)),
            _ => format!(" + {}", self.number(distance, 3)),
        }
    }

    /// An id or a counter, or a part of one.
    pub(super) fn term(&self) -> Term {
        let term = self.dice.among_latest(self.terms.iter()).expect("there are always ids").clone();
        let (text, by) = (&term.text, self.dice.pick(&[2, 2, 4, 4, 3]));
        let (text, greatest) = match self.dice.below(22) {
            0 => (format!("({text} / {by})"), term.greatest / by),
            1 => (format!("({text} % {by})"), term.greatest.min(by - 1)),
            2 => (format!("({text} & 3)"), term.greatest.min(3)),
            3 => (format!("({text} >> 1)"), term.greatest >> 1),
            4 => (format!("({} - {text})", term.greatest), term.greatest),
            5 => (format!("min({text}, {by})"), term.greatest.min(by)),
            6 => (format!("max({text}, 1)"), term.greatest.max(1)),
            7 => (format!("({text} {} 1)", self.dice.pick(&["^", "|"])), term.greatest | 1),
            8 => (format!("u32(i32({text}) - 2 + i32({by}))"), term.greatest + by - 2),
            _ => return term,
        };
        Term { text, greatest, ..term }
    }

    /// A sum of up to three products, mostly a multiple of `run`, and its greatest value, which is within `most`.
    fn sum(&mut self, run: u32, most: u32) -> (String, u32) {
        let (mut parts, mut greatest) = (Vec::new(), 0);
        for _ in 0..self.dice.between(1, 3) {
            let term = self.term();
            let above = (greatest + run).next_multiple_of(run);
            let scale = self.dice.pick(&[run, run, above, above, above, 4 * run, above + 1, 1]);
            if greatest + term.greatest * scale <= most {
                greatest += term.greatest * scale;
                parts.push(match self.dice.below(8) {
                    _ if scale == 1 => term.text,
                    0 if scale.is_power_of_two() => format!("({} << {})", term.text, scale.ilog2()),
                    1 if scale.is_multiple_of(run) => {
                        format!("{} * {} * {run}", term.text, self.parameter(scale / run))
                    }
                    _ => format!("{} * {}", term.text, self.number(scale, 5)),
                });
            }
        }
        if self.dice.one_in(2) {
            parts.reverse();
        }
        (if parts.is_empty() { "u32(0)".into() } else { parts.join(" + ") }, greatest)
    }

    /// Sometimes with a flaw, and sometimes with a detour past 2^32 that comes back.
    fn strayed(&mut self, sum: String, run: u32) -> String {
        match self.dice.below(12) {
            0 | 1 if self.is_flawed() => {
                {
                    // The product wraps back to about where it started.
                    let scale = self.dice.pick(&[1 << 31, 1 << 30, u32::MAX, u32::MAX / 3 + 1]);
                    format!("{sum} + {} * {}", self.term().text, self.number(scale, 2))
                }
            }
            2..=5 if self.is_flawed() => sum + &self.miss(run),
            6 => format!("{} + {sum} + {}", self.parameter((2 * run).wrapping_neg()), 2 * run),
            _ => sum,
        }
    }

    /// The start of a run in an input, which grows to hold it.
    pub(super) fn start_in(&mut self, input: usize, run: u32) -> String {
        let (mut sum, mut greatest) = self.sum(run, LONGEST);
        if self.dice.one_in(4) {
            let offset = self.dice.pick(&[1, 2, run, 4 * run]);
            (sum, greatest) = (format!("{sum} + {}", self.number(offset, 2)), greatest + offset);
        }
        let input = &mut self.inputs[input];
        input.reach = input.reach.max(greatest + run);
        if self.dice.one_in(16) {
            sum = format!("len({}) - {run} - ({sum})", input.name);
        }
        self.strayed(sum, run)
    }

    /// The start of a run in an array of this length, which for some invocation often ends it.
    pub(super) fn start_within(&mut self, length: u32, run: u32) -> String {
        let (sum, greatest) = self.sum(run, length - run);
        let sum = match self.dice.below(6) {
            0 => format!("({sum} + {}) % {} * {run}", self.term().text, length / run),
            1..=3 => format!("{sum} + {}", length - run - greatest),
            _ => sum,
        };
        self.strayed(sum, run)
    }
}
