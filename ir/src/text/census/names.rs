//! What the names in scope stand for.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::replays::ValueId;
use crate::text::lexer::{Token, unescape};

#[derive(Clone, Copy, Default)]
pub(super) struct Meaning {
    /// Using a constant is no operation.
    pub is_constant: bool,
    /// What it holds, if that is followed.
    pub value: Option<ValueId>,
}

#[derive(Default)]
pub(super) struct Names<'a> {
    /// Each name's position in `meanings`.
    numbers: FxHashMap<Cow<'a, str>, u32>,
    meanings: Vec<Meaning>,
    /// The name of each declaration in the open blocks, with the meaning that it hides.
    hidden: Vec<(u32, Meaning)>,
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
    pub fn meaning(&mut self, name: Token<'_>) -> Option<&mut Meaning> {
        let number = *self.numbers.get(&*spelt(name)?)?;
        self.meanings.get_mut(number as usize)
    }

    pub fn declare(&mut self, name: Token<'a>, meaning: Meaning) {
        let Some(name) = spelt(name) else { return };
        let number = *self.numbers.entry(name).or_insert_with(|| {
            self.meanings.push(Meaning::default());
            self.meanings.len() as u32 - 1
        });
        self.hidden.push((number, std::mem::replace(&mut self.meanings[number as usize], meaning)));
    }

    pub fn mark(&self) -> usize {
        self.hidden.len()
    }

    /// Forgets what was declared since the mark.
    pub fn close(&mut self, mark: usize) {
        for (number, meaning) in self.hidden.drain(mark..).rev() {
            self.meanings[number as usize] = meaning;
        }
    }
}
