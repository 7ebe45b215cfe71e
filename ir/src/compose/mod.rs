//! Puts one program, the guest, into another, the host, as a region.

mod fit;
mod names;
mod returns;

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::argument::{BufferDecl, ParamDecl};
use crate::error::Error;
use crate::expr::{Expr, Head};
use crate::ident::Ident;
use crate::node::{Kind, Node};
use crate::program::{Program, one_thread};
use crate::view::NodeKind;
use names::{Taken, rename};

/// A guest program, and what its arguments stand for in a host: see [`Program::compose`].
///
/// An argument that is not mapped is added to the host's. For each argument, the last call counts.
#[derive(Clone, Debug)]
#[must_use]
pub struct Composition {
    guest: Program,
    buffers: Vec<(Ident, Ident)>,
    params: Vec<(Ident, Expr)>,
    renamed: Vec<(Ident, Ident)>,
    waits: bool,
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
    /// any name that is in scope at the end of the host.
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
    fn added_as<'a>(&'a self, name: &'a Ident) -> Option<&'a Ident> {
        let is_mapped = look_up(&self.buffers, name).is_some() || look_up(&self.params, name).is_some();
        (!is_mapped).then(|| look_up(&self.renamed, name).unwrap_or(name))
    }

    /// The host's name for an argument, unless that is given a value.
    fn name_in_host<'a>(&'a self, name: &'a Ident) -> Option<&'a Ident> {
        look_up(&self.buffers, name).or_else(|| self.added_as(name))
    }
}

fn look_up<'a, T>(pairs: &'a [(Ident, T)], name: &Ident) -> Option<&'a T> {
    pairs.iter().find(|(other, _)| other == name).map(|(_, value)| value)
}

impl Program {
    /// This program with another at its end, as `region "guest" in "host"` after the kernels' names.
    ///
    /// Names are changed where they would clash, the guest's shared arrays move out to the kernel's body,
    /// and its `return`s leave only the region. The default grid grows to cover both programs' own.
    ///
    /// ```
    /// use twinlane_ir::{Composition, Expr, Program};
    ///
    /// let scale: Program = "kernel scale(v: read_write f32[], by: f32) workgroup(64) { v[gid.x] *= by; }".parse()?;
    /// let host: Program = "kernel k(y: read_write f32[]) workgroup(64) { y[gid.x] += 1.0; }".parse()?;
    /// let both = host.compose(Composition::of(&scale).with_buffer("v", "y").with_param("by", Expr::f32(0.5)))?;
    /// assert_eq!(both.body()[1].to_string(), r#"region "scale" in "k" {
    ///     let by: f32 = 0.5f32;
    ///     y[gid.x] *= by;
    /// }
    /// "#);
    /// # Ok::<(), twinlane_ir::Error>(())
    /// ```
    ///
    /// # Errors
    /// If either program or the result is invalid, if a buffer does not fit the one that it is mapped onto,
    /// if an added argument's name is taken, or if the guest needs its own workgroup size.
    #[track_caller]
    pub fn compose(&self, composition: Composition) -> Result<Self, Error> {
        fit::check(self, &composition)?;
        let guest = &composition.guest;
        let added = || guest.argument_names().filter_map(|name| composition.added_as(name));
        let arguments: FxHashSet<&Ident> = self.argument_names().chain(added()).collect();
        let mut taken = Taken::default();
        taken.extend(arguments.iter().copied().chain(self.walk().filter_map(Node::declares)));

        // The host's locals give way to the arguments. The parameters' values go along, to follow suit.
        let values = composition.params.iter().map(|(_, value)| Node::atomic(value.clone()));
        let with_values = self.clone().with_body(self.body().iter().cloned().chain(values).collect());
        // A name that the host does not know must stay unknown, whatever is declared below.
        for expr in composition.params.iter().flat_map(|(_, value)| value.walk()) {
            taken.extend(expr.head().into_owned().name_mut().map(|name| &*name));
        }
        let give_way = |name: &Ident| if arguments.contains(name) { taken.claim(name) } else { name.clone() };
        let mut body = rename(&with_values, FxHashMap::default(), give_way).body().to_vec();
        let values = body.split_off(self.body().len());
        let values: Vec<(Ident, Expr)> = (composition.params.iter().zip(values))
            .map(|((name, _), node)| (name.clone(), node.operands()[0].clone()))
            .collect();

        let (shared, region) = region_body(&composition, &values, &mut taken);
        body.extend(shared);
        if composition.waits {
            body.push(Node::grid_barrier());
        }
        let (generator, source_region) = (guest.name.clone(), Some(self.name.clone()));
        body.push(Node::Region { generator, source_region, body: Arc::new(region) });

        let composed = self.with_header_of(&composition, &values).with_body(body);
        composed.verify().map(|()| composed)
    }

    /// This program with the guest's unmapped arguments, and a grid for both.
    fn with_header_of(&self, composition: &Composition, values: &[(Ident, Expr)]) -> Self {
        let (guest, mut composed) = (&composition.guest, self.clone());
        let in_host = |launch: &Expr| {
            launch.rewrite(|expr| {
                let replacement = match &*expr.head() {
                    Head::Name(param) => look_up(values, param).cloned(),
                    Head::Len(input) => look_up(&composition.buffers, input)
                        .and_then(|onto| self.buffers.iter().find(|buffer| buffer.name == *onto))
                        .map(launch_length),
                    _ => None,
                };
                replacement
                    .unwrap_or_else(|| expr.map_names(|name| composition.added_as(&name.into()).cloned()))
            })
        };
        let mut binding = self.buffers.iter().map(|buffer| buffer.binding + 1).max().unwrap_or(0);
        for buffer in &guest.buffers {
            if let Some(name) = composition.added_as(&buffer.name).cloned() {
                let length = buffer.length.as_ref().map(in_host);
                composed.buffers.push(BufferDecl { name, binding, length, ..*buffer });
                binding += 1;
            }
        }
        for param in &guest.params {
            composed.params.extend(
                composition.added_as(&param.name).map(|name| ParamDecl { name: name.clone(), ty: param.ty }),
            );
        }
        // With no `threads` at all, the default grid covers every writable buffer anyway.
        if self.threads.is_some() || guest.threads.is_some() {
            let is_guests = |buffer: &&BufferDecl| {
                let mut written = guest.buffers.iter().filter(|own| own.access.is_writable());
                written.any(|own| composition.name_in_host(&own.name) == Some(&buffer.name))
            };
            let inner = match &guest.threads {
                Some(threads) => threads.each_ref().map(in_host),
                None => covering(composed.buffers.iter().filter(is_guests)),
            };
            let writable = self.buffers.iter().filter(|buffer| buffer.access.is_writable());
            let outer = self.threads.clone().unwrap_or_else(|| covering(writable));
            composed.threads = Some([0, 1, 2].map(|axis| greater(outer[axis].clone(), inner[axis].clone())));
        }
        composed
    }
}

/// The guest's shared arrays, and the rest of its statements, with names that the host does not have.
fn region_body(
    composition: &Composition,
    values: &[(Ident, Expr)],
    taken: &mut Taken,
) -> (Vec<Node>, Vec<Node>) {
    let guest = &composition.guest;
    let in_host = |name: &Ident| Some((name.clone(), composition.name_in_host(name)?.clone()));
    let mut arguments: FxHashMap<Ident, Ident> = guest.argument_names().filter_map(in_host).collect();
    let mut region = Vec::new();
    for (param, value) in values {
        let ty = guest.params.iter().find(|declared| declared.name == *param).map(|declared| declared.ty);
        let name = taken.claim(param);
        arguments.insert(param.clone(), name.clone());
        let kind = Kind::Declare { name, mutable: false, ty };
        region.push(Node::new(kind, vec![value.clone()], Vec::new(), param.origin.clone()));
    }
    let renamed = rename(guest, arguments, |name| taken.claim(name));
    let is_shared = |node: &Node| matches!(node.kind(), NodeKind::SharedArray { .. });
    let (shared, rest) = renamed.body().iter().cloned().partition(is_shared);
    region.extend(returns::without_returns(&renamed.with_body(rest), taken.claim(&"returned".into())));
    (shared, region)
}

/// A buffer's length, as a launch expression.
fn launch_length(buffer: &BufferDecl) -> Expr {
    let len = || Expr::new(Head::Len(buffer.name.clone()), Vec::new(), buffer.name.origin.clone());
    buffer.length.clone().unwrap_or_else(len)
}

/// The `threads` that cover the longest of these buffers.
fn covering<'a>(buffers: impl Iterator<Item = &'a BufferDecl>) -> [Expr; 3] {
    [buffers.map(launch_length).fold(Expr::count(0), greater), one_thread(), one_thread()]
}

fn greater(a: Expr, b: Expr) -> Expr {
    if a == Expr::count(0) {
        b
    } else if a == b || b == Expr::count(0) {
        a
    } else {
        Expr::max(a, b)
    }
}
