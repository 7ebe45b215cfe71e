//! What each name means, under nested braces.

use rustc_hash::FxHashMap;

use super::state::Parameter;
use crate::error::{Result, fail};
use crate::isa::Type;

#[derive(Clone, Copy)]
pub(super) enum Symbol {
    /// `id` tells declarations apart, and `index` the registers of one like `%r<8>`.
    Register {
        ty: Type,
        id: u32,
        index: u32,
    },
    /// An index into the parser's globals.
    Global(u32),
    /// An index into the parser's other variables.
    Variable(u32),
    Parameter(Parameter),
    /// An index into the parser's functions.
    Function(usize),
    Entry,
}

/// A name, and whether it is the prefix of a family of registers.
type Key<'s> = (&'s str, bool);

struct Declaration {
    symbol: Symbol,
    depth: usize,
    /// The size of a family.
    count: u32,
}

pub(super) struct Scopes<'s> {
    /// The visible declarations of each name, the innermost last.
    names: FxHashMap<Key<'s>, Vec<Declaration>>,
    /// The open scopes: the number of each, and what it declared.
    open: Vec<(u32, Vec<Key<'s>>)>,
    /// For every scope so far, the one around it. Scope 0 is the module.
    parents: Vec<u32>,
    labels: FxHashMap<(u32, &'s str), u32>,
    register_declarations: u32,
}

impl<'s> Scopes<'s> {
    pub fn new() -> Self {
        let (names, labels) = Default::default();
        Scopes { names, labels, open: vec![(0, Vec::new())], parents: vec![0], register_declarations: 0 }
    }

    pub fn depth(&self) -> usize {
        self.open.len() - 1
    }

    pub fn current(&self) -> u32 {
        self.open[self.depth()].0
    }

    pub fn open(&mut self) {
        self.parents.push(self.current());
        self.open.push((self.parents.len() as u32 - 1, Vec::new()));
    }

    pub fn close(&mut self) {
        for key in self.open.pop().into_iter().flat_map(|(_, keys)| keys) {
            self.names.get_mut(&key).and_then(Vec::pop);
        }
    }

    pub fn declare(&mut self, name: &'s str, symbol: Symbol) -> Result<()> {
        self.insert((name, false), symbol, 1)
    }

    /// Declares a name of the module, whatever scopes are open.
    pub fn declare_outermost(&mut self, name: &'s str, symbol: Symbol) -> Result<()> {
        let declarations = self.names.entry((name, false)).or_default();
        if declarations.first().is_some_and(|outermost| outermost.depth == 0) {
            fail!(Syntax, "`{name}` is declared twice");
        }
        declarations.insert(0, Declaration { symbol, depth: 0, count: 1 });
        Ok(())
    }

    /// An `id` that no other declaration of registers has.
    pub fn new_id(&mut self) -> u32 {
        self.register_declarations += 1;
        self.register_declarations
    }

    /// Declares one register, or with a `count` the family `name0`, `name1` and so on. Gives their `id`.
    pub fn declare_registers(&mut self, name: &'s str, ty: Type, count: Option<u32>) -> Result<u32> {
        let id = self.new_id();
        self.insert((name, count.is_some()), Symbol::Register { ty, id, index: 0 }, count.unwrap_or(1))?;
        Ok(id)
    }

    fn insert(&mut self, key: Key<'s>, symbol: Symbol, count: u32) -> Result<()> {
        let depth = self.depth();
        let earlier = if key.1 {
            self.innermost(key).map(|found| found.depth)
        } else {
            self.find(key.0).map(|found| found.0)
        };
        if earlier == Some(depth) {
            fail!(Syntax, "`{}` is declared twice", key.0);
        }
        self.names.entry(key).or_default().push(Declaration { symbol, depth, count });
        self.open[depth].1.push(key);
        Ok(())
    }

    fn innermost(&self, key: Key<'s>) -> Option<&Declaration> {
        self.names.get(&key)?.last()
    }

    /// The innermost meaning of a name, and its depth.
    pub fn find(&self, name: &'s str) -> Option<(usize, Symbol)> {
        let single = self.innermost((name, false)).map(|found| (found.depth, found.symbol));
        let member = || {
            let (prefix, digits) = name.split_at(name.trim_end_matches(|c: char| c.is_ascii_digit()).len());
            let index = digits.parse().ok()?;
            let family = self.names.get(&(prefix, true))?.iter().rfind(|family| index < family.count)?;
            let Symbol::Register { ty, id, .. } = family.symbol else { return None };
            Some((family.depth, Symbol::Register { ty, id, index }))
        };
        match (single, member()) {
            (Some(single), Some(member)) => Some(if single.0 > member.0 { single } else { member }),
            (single, member) => single.or(member),
        }
    }

    pub fn symbol(&self, name: &'s str) -> Result<Symbol> {
        match self.find(name) {
            Some((_, symbol)) => Ok(symbol),
            None => fail!(Undeclared, "`{name}` is not declared"),
        }
    }

    pub fn define_label(&mut self, name: &'s str, instruction: u32) -> Result<()> {
        if self.labels.insert((self.current(), name), instruction).is_some() {
            fail!(Syntax, "the label `{name}` is defined twice");
        }
        Ok(())
    }

    /// The instruction that a label stands before, as seen from `scope`.
    pub fn label(&self, name: &'s str, mut scope: u32) -> Result<u32> {
        while scope != 0 {
            if let Some(&instruction) = self.labels.get(&(scope, name)) {
                return Ok(instruction);
            }
            scope = self.parents[scope as usize];
        }
        fail!(Undeclared, "the label `{name}` is not defined")
    }
}
