//! What each name stands for.

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Verifier;
use crate::error::{Error, ErrorKind};
use crate::ident::Ident;
use crate::index::{ArrayId, StepId, VariableId};
use crate::op::Builtin;
use crate::program::Program;
use crate::verified::{Array, Space};

#[derive(Clone, Copy)]
pub(super) enum Meaning {
    Constant(StepId),
    Param(u32),
    Variable(VariableId),
    Array(ArrayId),
}

/// What a name's place takes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Wanted {
    Value,
    Array,
}

pub(super) struct Scopes<'a> {
    visible: FxHashMap<&'a Ident, Meaning>,
    /// Each declaration in the open blocks, with what it shadows.
    declared: Vec<(&'a Ident, Option<Meaning>)>,
}

impl<'a> Scopes<'a> {
    pub fn with_capacity(names: usize) -> Self {
        let visible = FxHashMap::with_capacity_and_hasher(names, FxBuildHasher);
        Self { visible, declared: Vec::with_capacity(names) }
    }

    pub fn declare(&mut self, name: &'a Ident, meaning: Meaning) {
        self.declared.push((name, self.visible.insert(name, meaning)));
    }

    /// Makes a name unknown for the rest of the block.
    pub fn hide(&mut self, name: &'a Ident) {
        self.declared.push((name, self.visible.remove(name)));
    }

    pub fn mark(&self) -> usize {
        self.declared.len()
    }

    /// Forgets all that was declared since `mark`.
    pub fn close(&mut self, mark: usize) {
        for (name, shadowed) in self.declared.drain(mark..).rev() {
            match shadowed {
                Some(meaning) => self.visible.insert(name, meaning),
                None => self.visible.remove(name),
            };
        }
    }
}

impl<'a> Verifier<'a> {
    pub(super) fn declare_arguments(&mut self, program: &'a Program) {
        for (position, decl) in program.buffers.iter().enumerate() {
            let space = if decl.access.is_writable() { Space::WriteBuffer } else { Space::ReadBuffer };
            let count = self.listing.signature.buffers[position].count();
            let array =
                Array { name: decl.name.bare(), space, element: decl.element, count, is_atomic: false };
            self.declare_array(&decl.name, array);
        }
        for (position, param) in program.params.iter().enumerate() {
            self.listing.types.insert(param.ty);
            self.scopes.declare(&param.name, Meaning::Param(position as u32));
        }
    }

    pub(super) fn declare_array(&mut self, name: &'a Ident, array: Array) -> ArrayId {
        self.listing.types.insert(array.element);
        let id = self.listing.arrays.push(array);
        self.scopes.declare(name, Meaning::Array(id));
        id
    }

    #[cold]
    pub(super) fn name_error(&self, kind: ErrorKind, name: &Ident, message: String) -> Error {
        Error::new(kind, self.here(&name.origin), message)
    }

    #[inline]
    pub(super) fn meaning(&self, name: &Ident, wanted: Wanted) -> Result<Meaning, Error> {
        self.scopes.visible.get(name).copied().ok_or_else(|| self.unknown(name, wanted))
    }

    #[cold]
    fn unknown(&self, name: &Ident, wanted: Wanted) -> Error {
        let error = self
            .name_error(ErrorKind::Name, name, format!("unknown name `{name}`"))
            .with_help("declare it before this, in this block or one around it");
        if !self.trace.as_ref().is_some_and(|trace| trace.recovery.is_news(name)) {
            return error;
        }
        let fits = |meaning: &Meaning| matches!(meaning, Meaning::Array(_)) == (wanted == Wanted::Array);
        let declared = self.scopes.visible.iter().filter(|(_, meaning)| fits(meaning));
        let builtins = (0..3).flat_map(Builtin::all).filter(|_| wanted == Wanted::Value);
        let builtins: Vec<String> = builtins.map(|builtin| builtin.to_string()).collect();
        let names = declared.map(|(name, _)| name.as_str()).chain(builtins.iter().map(String::as_str));
        error.with_suggestion(name.as_str(), names)
    }

    #[inline]
    pub(super) fn array(&self, name: &Ident) -> Result<(ArrayId, &Array), Error> {
        match self.meaning(name, Wanted::Array)? {
            Meaning::Array(id) => Ok((id, &self.listing.arrays[id])),
            _ => Err(self.name_error(
                ErrorKind::Name,
                name,
                format!("`{name}` is a single value, not an array"),
            )),
        }
    }

    pub(super) fn writable_array(&self, name: &Ident) -> Result<(ArrayId, &Array), Error> {
        let (id, array) = self.array(name)?;
        if array.space == Space::ReadBuffer {
            let message = format!("cannot write to `{name}`: it is a `read` buffer");
            return Err(self
                .name_error(ErrorKind::Access, name, message)
                .with_help("declare it `read_write` or `output`"));
        }
        Ok((id, array))
    }
}
