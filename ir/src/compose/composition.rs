//! A guest, and how its arguments are mapped.

use crate::expr::Expr;
use crate::ident::Ident;
use crate::program::Program;

/// A guest program, and what its arguments stand for in a host: see [`Program::compose`].
///
/// An argument that is not mapped is added to the host's. For each argument, the last call counts.
#[derive(Clone, Debug)]
#[must_use]
pub struct Composition {
    pub(super) guest: Program,
    pub(super) buffers: Vec<(Ident, Ident)>,
    pub(super) params: Vec<(Ident, Expr)>,
    pub(super) renamed: Vec<(Ident, Ident)>,
    pub(super) waits: bool,
}

impl Composition {
    /// A guest with none of its arguments mapped.
    pub fn of(guest: &Program) -> Self {
        Self {
            guest: guest.clone(),
            buffers: Vec::new(),
            params: Vec::new(),
            renamed: Vec::new(),
            waits: false,
        }
    }

    /// Maps a buffer of the guest onto one of the host, which is not zeroed again.
    #[track_caller]
    pub fn with_buffer(mut self, name: impl Into<Ident>, onto: impl Into<Ident>) -> Self {
        let name = self.forget(Ident::here(name));
        self.buffers.push((name, Ident::here(onto)));
        self
    }

    /// Gives a parameter of the guest a value. That is worked out once, as the region starts, and may use
    /// any name that is in scope at the end of the host. If it needs what the host works out only after a
    /// `return`, it is zero for the invocations that took that.
    #[track_caller]
    pub fn with_param(mut self, name: impl Into<Ident>, value: Expr) -> Self {
        let name = self.forget(Ident::here(name));
        self.params.push((name, value));
        self
    }

    /// Adds a buffer or a parameter of the guest to the host under another name.
    #[track_caller]
    pub fn with_renamed(mut self, name: impl Into<Ident>, new: impl Into<Ident>) -> Self {
        let name = self.forget(Ident::here(name));
        self.renamed.push((name, Ident::here(new)));
        self
    }

    /// Puts a `grid_barrier()` before the region, so that it sees what other invocations wrote.
    pub fn with_grid_barrier(mut self) -> Self {
        self.waits = true;
        self
    }

    fn forget(&mut self, name: Ident) -> Ident {
        self.buffers.retain(|(other, _)| *other != name);
        self.params.retain(|(other, _)| *other != name);
        self.renamed.retain(|(other, _)| *other != name);
        name
    }

    /// The name under which an argument is added to the host, unless it is mapped.
    pub(super) fn added_as<'a>(&'a self, name: &'a Ident) -> Option<&'a Ident> {
        let is_mapped = look_up(&self.buffers, name).is_some() || look_up(&self.params, name).is_some();
        (!is_mapped).then(|| look_up(&self.renamed, name).unwrap_or(name))
    }

    /// The host's name for an argument, unless that is given a value.
    pub(super) fn name_in_host<'a>(&'a self, name: &'a Ident) -> Option<&'a Ident> {
        look_up(&self.buffers, name).or_else(|| self.added_as(name))
    }
}

pub(super) fn look_up<'a, T>(pairs: &'a [(Ident, T)], name: &Ident) -> Option<&'a T> {
    pairs.iter().find(|(other, _)| other == name).map(|(_, value)| value)
}
