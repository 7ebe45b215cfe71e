//! What each name stands for, in blocks that nest.
//!
//! It is the usual symbol table: a stack of declarations, with a chain through those of each hash, latest
//! first. So a declaration shadows with no more ado, and closing a block only pops.

use std::borrow::Borrow;

use crate::ident::Ident;

/// `N` is an [`Ident`], or a reference to one.
pub(crate) struct Scopes<N, T> {
    declared: Vec<Declaration<N, T>>,
    /// For each hash, the position of its latest declaration.
    chains: Vec<u32>,
    /// How often a name has lost its meaning to another, or got it back.
    pub shadowings: usize,
}

struct Declaration<N, T> {
    name: N,
    meaning: Option<T>,
    shadows: bool,
    before: u32,
}

const NONE: u32 = u32::MAX;

/// Where a block's declarations start.
#[derive(Clone, Copy, Default)]
pub(crate) struct Mark(usize);

impl<N: Borrow<Ident>, T> Default for Scopes<N, T> {
    fn default() -> Self {
        Self::with_capacity(0)
    }
}

impl<N: Borrow<Ident>, T> Scopes<N, T> {
    pub fn with_capacity(names: usize) -> Self {
        Self { declared: Vec::with_capacity(names), chains: vec![NONE; 2 * names + 1], shadowings: 0 }
    }

    #[inline(always)]
    fn chain_of(&self, name: &Ident) -> usize {
        (((name.scattered() >> 32) * self.chains.len() as u64) >> 32) as usize
    }

    #[inline(always)]
    pub fn get(&self, name: &Ident) -> Option<&T> {
        let mut declaration = self.declared.get(self.chains[self.chain_of(name)] as usize)?;
        while declaration.name.borrow() != name {
            declaration = self.declared.get(declaration.before as usize)?;
        }
        declaration.meaning.as_ref()
    }

    /// The names in scope. One that shadows another comes twice.
    pub fn visible(&self) -> impl Iterator<Item = (&Ident, &T)> {
        self.declared.iter().map(|it| it.name.borrow()).filter_map(|name| Some((name, self.get(name)?)))
    }

    /// With no meaning, the name is unknown for the rest of the block.
    #[inline(always)]
    pub fn declare(&mut self, name: N, meaning: Option<T>) {
        if self.declared.len() >= self.chains.len() {
            self.grow();
        }
        let (chain, shadows) = (self.chain_of(name.borrow()), self.get(name.borrow()).is_some());
        let before = std::mem::replace(&mut self.chains[chain], self.declared.len() as u32);
        self.shadowings += usize::from(shadows);
        self.declared.push(Declaration { name, meaning, shadows, before });
    }

    #[cold]
    fn grow(&mut self) {
        self.chains = vec![NONE; 4 * self.chains.len()];
        for position in 0..self.declared.len() {
            let chain = self.chain_of(self.declared[position].name.borrow());
            self.declared[position].before = std::mem::replace(&mut self.chains[chain], position as u32);
        }
    }

    pub fn mark(&self) -> Mark {
        Mark(self.declared.len())
    }

    /// Forgets all that was declared since `mark`, and tells whether that was anything.
    #[inline]
    pub fn close(&mut self, mark: Mark) -> bool {
        let has_any = self.declared.len() > mark.0;
        while self.declared.len() > mark.0
            && let Some(Declaration { name, shadows, before, .. }) = self.declared.pop()
        {
            let chain = self.chain_of(name.borrow());
            self.chains[chain] = before;
            self.shadowings += usize::from(shadows);
        }
        has_any
    }
}
