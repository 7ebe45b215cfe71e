//! What each name stands for.

use rustc_hash::FxHashSet;

use super::state::{Meaning, Verifier};
use crate::error::{Error, ErrorKind};
use crate::ident::Ident;
use crate::index::ArrayId;
use crate::op::Builtin;
use crate::verified::{Array, Space};

/// What a name's place takes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Wanted {
    Value,
    Array,
}

impl<'a> Verifier<'a> {
    pub(super) fn declare_arguments(&mut self) -> Result<(), Error> {
        let program = self.program;
        for (position, decl) in program.buffers.iter().enumerate() {
            let space = if decl.access.is_writable() { Space::WriteBuffer } else { Space::ReadBuffer };
            let count = self.listing.signature.buffers[position].count();
            let element = self.element_type(decl.element, &decl.name.origin)?;
            let id = self
                .add_array(Array { name: decl.name.bare(), space, element, count, is_atomic: false }, &[]);
            self.scopes.declare(&decl.name, Some(Meaning::Array(id)));
        }
        for (position, param) in program.params.iter().enumerate() {
            self.listing.types.insert(param.ty);
            self.scopes.declare(&param.name, Some(Meaning::Param(position as u32)));
        }
        if self.scopes.shadowings > 0 {
            let mut seen = FxHashSet::default();
            let name = program.argument_names().find(|&name| !seen.insert(name)).unwrap_or(&program.name);
            return Err(Error::new(
                ErrorKind::Name,
                &name.origin,
                format!("two arguments are named `{name}`"),
            ));
        }
        Ok(())
    }

    #[cold]
    pub(super) fn name_error(&self, kind: ErrorKind, name: &Ident, message: String) -> Error {
        Error::new(kind, self.here(&name.origin), message)
    }

    #[inline(always)]
    pub(super) fn meaning(&self, name: &Ident, wanted: Wanted) -> Result<Meaning, Error> {
        match self.scopes.get(name) {
            Some(&meaning) => Ok(meaning),
            None => Err(self.unknown(name, wanted)),
        }
    }

    #[cold]
    fn unknown(&self, name: &Ident, wanted: Wanted) -> Error {
        let error = self.name_error(ErrorKind::Name, name, format!("unknown name `{name}`")).with_help(
            match self.frame.function {
                Some(_) => {
                    "a function sees only its parameters and its own declarations, so pass it or declare it"
                }
                None => "declare it before this, in this block or one around it",
            },
        );
        if !self.is_news(name) {
            return error;
        }
        let fits = |meaning: &Meaning| {
            matches!(meaning, Meaning::Array(_) | Meaning::View(_)) == (wanted == Wanted::Array)
        };
        let declared = self.scopes.visible().filter(|(_, meaning)| fits(meaning));
        let builtins = (0..3).flat_map(Builtin::all).filter(|_| wanted == Wanted::Value);
        let builtins: Vec<String> =
            builtins.flat_map(|builtin| [builtin.to_string(), builtin.parts().0.into()]).collect();
        let names = declared.map(|(name, _)| name.as_str()).chain(builtins.iter().map(String::as_str));
        error.with_suggestion(name.as_str(), names)
    }

    #[inline(always)]
    pub(super) fn array(&self, name: &Ident) -> Result<(ArrayId, &Array), Error> {
        match self.meaning(name, Wanted::Array)? {
            Meaning::Array(id) | Meaning::View(id) => Ok((id, &self.listing.arrays[id])),
            _ => Err(self.no_array(name)),
        }
    }

    #[cold]
    fn no_array(&self, name: &Ident) -> Error {
        let is_tile = match self.scopes.get(name) {
            Some(&Meaning::Constant(step)) => self.facts[step].ty.is_tile(),
            Some(&Meaning::Variable(variable)) => self.listing.variables[variable].1.is_tile(),
            _ => false,
        };
        let what = if is_tile { "a tile" } else { "a single value" };
        let error = self.name_error(ErrorKind::Name, name, format!("`{name}` is {what}, not an array"));
        if is_tile { error.with_help("to reach its elements, store it to a shared array") } else { error }
    }

    pub(super) fn writable_array(&self, name: &Ident) -> Result<(ArrayId, &Array), Error> {
        let (id, array) = self.array(name)?;
        let (what, help) = match (self.scopes.get(name), array.space) {
            (Some(Meaning::View(_)), _) => ("a `read` parameter", "declare it `read_write`"),
            (_, Space::ReadBuffer) => ("a `read` buffer", "declare it `read_write` or `output`"),
            (_, Space::Table) => ("a table", "copy it into a `var` array"),
            (_, Space::WriteBuffer | Space::Shared | Space::Private) => return Ok((id, array)),
        };
        Err(self
            .name_error(ErrorKind::Access, name, format!("cannot write to `{name}`: it is {what}"))
            .with_help(help))
    }
}
