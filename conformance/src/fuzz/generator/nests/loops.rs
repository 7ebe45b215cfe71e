//! The loops of a nest, each with a counter whose greatest value is known.

use super::index::Term;
use super::{MOST_ROUNDS, Nest};
use crate::fuzz::Feature;

impl Nest {
    /// `for` from 0 to a constant.
    pub(super) fn counted(&mut self, rounds: u32, fill: impl FnOnce(&mut Self, &str)) {
        self.ranged(&format!("0..{rounds}"), Term::new("", rounds - 1, true), rounds, fill);
    }

    /// `for` over `range`, in which the counter is like `term`.
    pub(super) fn ranged(
        &mut self,
        range: &str,
        term: Term,
        rounds: u32,
        fill: impl FnOnce(&mut Self, &str),
    ) {
        let unroll = self.may(Feature::Unrolls) && self.dice.one_in(8);
        let unroll =
            if unroll { self.dice.pick(&["unroll ", "unroll ", "unroll(2) ", "unroll(4) "]) } else { "" };
        let text = self.name("i");
        self.looped(&format!("{unroll}for {text} in {range}"), Term { text, ..term }, rounds, fill);
    }

    fn looped(&mut self, head: &str, term: Term, rounds: u32, fill: impl FnOnce(&mut Self, &str)) {
        let (outer, counter) = ((self.is_uniform, self.rounds), term.text.clone());
        (self.is_uniform, self.rounds) = (outer.0 && term.is_uniform, outer.1 * rounds.max(1));
        self.terms.push(term);
        self.block(head, |this| fill(this, &counter));
        self.terms.pop();
        (self.is_uniform, self.rounds) = outer;
    }

    /// Up to `depth` loops of any kind around `fill`, which keep the workgroup together if it `meets`.
    pub(super) fn nested(&mut self, depth: u32, meets: bool, fill: &mut dyn FnMut(&mut Self)) {
        let rounds = self.dice.between(2, 4);
        if depth == 0 || self.rounds * rounds > MOST_ROUNDS / 2 {
            return fill(self);
        }
        let mut inner = |this: &mut Self, _: &str| {
            this.nested(depth - 1, meets, fill);
            if !meets && this.may(Feature::LoopExits) && this.dice.one_in(12) {
                this.line("if mix % 5 == 0 { break; }");
            }
        };
        let (width, step) = (self.size[0], self.dice.pick(&[1, 1, 2, 3, 4, 8]));
        // The end is on a step, or one to either side.
        let end = |step: u32| (rounds * step + 1 - self.dice.pick(&[1, 1, 0, 2]), step);
        match self.dice.below(if meets { 10 } else { 15 }) {
            0..=2 => self.counted(rounds, inner),
            3..=5 => {
                let (end, step) = if self.dice.one_in(12) { (0, step) } else { end(step) };
                let range = format!("0..{} step {}", self.parameter(end), self.number(step, 4));
                self.ranged(&range, Term::new("", end.saturating_sub(1) / step * step, true), rounds, inner);
            }
            6 if self.may(Feature::WhileLoops) => {
                let counter = self.name("i");
                self.line(format!("var {counter} = 0;"));
                let head = format!("while {counter} < {}", self.number(rounds * step, 2));
                self.looped(
                    &head,
                    Term::new(&counter, (rounds - 1) * step, true),
                    rounds,
                    |this, counter| {
                        inner(this, counter);
                        this.line(format!("{counter} += {step};"));
                    },
                );
            }
            7 if self.may(Feature::WhileLoops) => {
                let counter = self.name("i");
                self.line(format!("var {counter} = {};", 1 << (rounds - 1)));
                let term = Term::new(&counter, 1 << (rounds - 1), true);
                self.looped(&format!("while {counter} > 0"), term, rounds, |this, counter| {
                    inner(this, counter);
                    this.line(format!("{counter} /= 2;"));
                });
            }
            6..=8 => {
                let (place, stride) = (self.name("at"), self.number(step, 2));
                self.line(format!("var {place} = 0;"));
                self.counted(rounds, |this, counter| {
                    this.terms.push(Term::new(&place, (rounds - 1) * step, true));
                    inner(this, counter);
                    this.terms.pop();
                    this.line(format!("{place} += {stride};"));
                });
            }
            9 => {
                let left = format!("{} - wid.x", self.parameter(rounds + self.dice.below(3)));
                self.ranged(
                    &format!("0..min({rounds}, {left})"),
                    Term::new("", rounds - 1, true),
                    rounds,
                    inner,
                );
            }
            10 | 11 => {
                let all = (width * self.grid[0], "gid.x", format!("num_workgroups.x * {width}"));
                let (step, first, stride) = self.dice.pick(&[(width, "lid.x", width.to_string()), all]);
                let (end, _) = end(step);
                let range = format!("{first}..{} step {stride}", self.number(end, 2));
                self.ranged(&range, Term::new("", end - 1, false), rounds, inner);
            }
            12 => {
                let Term { text, greatest, .. } = self.term();
                let range = format!("{text}..{text} + {rounds}");
                self.ranged(&range, Term::new("", greatest + rounds - 1, false), rounds, inner);
            }
            13 => self.ranged(
                &format!("0..mix % {}", rounds + 1),
                Term::new("", rounds - 1, false),
                rounds,
                inner,
            ),
            _ => {
                // The last step would overflow.
                let first = self.parameter((rounds * step).wrapping_neg());
                let counter = self.name("i");
                let term = Term::new(&format!("({counter} - {first})"), (rounds - 1) * step, false);
                self.looped(
                    &format!("for {counter} in {first}..0xffffffff step {step}"),
                    term,
                    rounds,
                    inner,
                );
            }
        }
    }
}
