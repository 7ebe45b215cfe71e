//! What the names in scope stand for.

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};

use super::replays::{Replays, ValueId};
use crate::text::lexer::{Token, unescape};

#[derive(Clone, Copy, Default)]
pub(super) struct Meaning {
    /// Using a constant is no operation.
    pub is_constant: bool,
    /// What it holds, if that is followed.
    pub value: Option<ValueId>,
    /// Its declaration's position in `Names::hidden`.
    declared: u32,
}

/// Where a block starts in each of the lists of [`Names`].
#[derive(Clone, Copy, Default)]
pub(super) struct Mark {
    hidden: usize,
    assigned: usize,
    outcomes: usize,
}

#[derive(Default)]
pub(super) struct Names<'a> {
    /// Each name's position in `meanings`.
    numbers: FxHashMap<Cow<'a, str>, u32>,
    meanings: Vec<Meaning>,
    /// The name of each declaration in the open blocks, with the meaning that it hides.
    hidden: Vec<(u32, Meaning)>,
    /// The name of each assignment in the open blocks, with the meaning that it had before.
    assigned: Vec<(u32, Meaning)>,
    /// What names held at the ends of the earlier arms of the open `if`s.
    outcomes: Vec<(u32, Option<ValueId>)>,
}

/// The name that a token spells, if it is one.
pub(super) fn spelt(token: Token<'_>) -> Option<Cow<'_, str>> {
    match token {
        Token::Word(name) => Some(name.into()),
        Token::Name(name) => unescape(name).ok(),
        _ => None,
    }
}

impl<'a> Names<'a> {
    /// Nothing for an argument.
    #[inline]
    pub fn meaning(&self, name: Token<'_>) -> Option<&Meaning> {
        let number = *self.numbers.get(&*spelt(name)?)?;
        self.meanings.get(number as usize)
    }

    pub fn declare(&mut self, name: Token<'a>, is_constant: bool, value: Option<ValueId>) {
        let Some(name) = spelt(name) else { return };
        let number = *self.numbers.entry(name).or_insert_with(|| {
            self.meanings.push(Meaning::default());
            self.meanings.len() as u32 - 1
        });
        let meaning = Meaning { is_constant, value, declared: self.hidden.len() as u32 };
        self.hidden.push((number, std::mem::replace(&mut self.meanings[number as usize], meaning)));
    }

    pub fn assign(&mut self, name: Token<'_>, value: Option<ValueId>) {
        if let Some(&number) = spelt(name).and_then(|name| self.numbers.get(&*name)) {
            self.set(number, value);
        }
    }

    fn set(&mut self, number: u32, value: Option<ValueId>) {
        self.assigned.push((number, self.meanings[number as usize]));
        self.meanings[number as usize].value = value;
    }

    pub fn mark(&self) -> Mark {
        Mark { hidden: self.hidden.len(), assigned: self.assigned.len(), outcomes: self.outcomes.len() }
    }

    /// Forgets what was declared since the mark.
    pub fn close(&mut self, mark: Mark) {
        for (number, meaning) in self.hidden.drain(mark.hidden..).rev() {
            self.meanings[number as usize] = meaning;
        }
    }

    /// At an `else`: sets aside what the closed arm assigned, which the next does not see.
    pub fn leave_arm(&mut self, mark: Mark) {
        let mut seen = FxHashSet::default();
        for (number, before) in self.assigned.drain(mark.assigned..) {
            if (before.declared as usize) < mark.hidden && seen.insert(number) {
                let value = std::mem::replace(&mut self.meanings[number as usize].value, before.value);
                self.outcomes.push((number, value));
            }
        }
    }

    /// At the end of an `if`: each name may hold what any arm left in it.
    pub fn join_arms(&mut self, mark: Mark, replays: &mut Replays) {
        for (number, outcome) in self.outcomes.split_off(mark.outcomes) {
            self.set(number, replays.join(self.meanings[number as usize].value, outcome));
        }
    }
}
