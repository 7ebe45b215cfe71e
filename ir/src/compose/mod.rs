//! Puts one program, the guest, into another, the host, as a region.

mod composition;
mod fit;
mod grid;
mod host;
mod names;
mod returns;

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::argument::{BufferDecl, ParamDecl};
use crate::error::Error;
use crate::expr::{Expr, Head};
use crate::floats::Floats;
use crate::ident::Ident;
use crate::node::{Kind, Node};
use crate::program::Program;
use crate::verified::Verified;
use crate::verify::verify;
use crate::view::NodeKind;
pub use composition::Composition;
use composition::look_up;
use grid::{greater, launch_length, spelt_out};
use host::Given;
use names::{Taken, rename};

impl Program {
    /// This program with another at its end, as `region "guest" in "host"` after the kernels' names.
    ///
    /// Names are changed where they would clash, the guest's shared arrays move out to the kernel's body,
    /// and each program's `return`s leave only that program. The default grid grows to cover both programs' own.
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
    /// if an added argument's name is taken, if the guest needs its own size of workgroup or subgroup, or if one
    /// program has `threads` and the other no default grid that can be spelt out beside those.
    #[track_caller]
    pub fn compose(&self, composition: Composition) -> Result<Self, Error> {
        let guest = &composition.guest;
        let parts = [verify(self)?, verify(guest)?];
        fit::check(self, &composition, &parts)?;
        let added = || guest.argument_names().filter_map(|name| composition.added_as(name));
        let arguments: FxHashSet<&Ident> = self.argument_names().chain(added()).collect();
        let mut taken = Taken::default();
        taken.extend(arguments.iter().copied().chain(self.walk().filter_map(Node::declares)));

        let given = composition.params.iter().filter_map(|(param, value)| {
            let ty = guest.params.iter().find(|declared| declared.name == *param)?.ty;
            Some(Given { param: param.clone(), ty, value: value.clone() })
        });
        let mut values: Vec<Given> = given.collect();
        let mut body = host::make_way(self, &mut values, &arguments, &mut taken);
        let (shared, region) = region_body(&composition, &values, &mut taken);
        body.extend(shared);
        if composition.waits {
            body.push(Node::grid_barrier());
        }
        let (generator, source_region) = (guest.name.clone(), Some(self.name.clone()));
        body.push(Node::Region { generator, source_region, body: Arc::new(region) });

        let header = |parts| self.with_header_of(&composition, &values, parts);
        let finish = |header: Self| {
            let composed = header.with_body(body.clone());
            composed.verify().map(|()| composed)
        };
        if self.threads.is_some() || guest.threads.is_some() {
            return header(Some(&parts)).and_then(finish);
        }
        // What tells a part's extent may be hidden in the whole, so it is spelt out wherever `threads` can say it.
        let is_inferred = parts.iter().any(|part| part.default_grid().is_ok_and(|grid| grid.is_inferred));
        let spelt = is_inferred.then(|| header(Some(&parts)).and_then(finish).ok()).flatten();
        spelt.map_or_else(|| header(None).and_then(finish), Ok)
    }

    /// This program with the guest's unmapped arguments, and with `threads` for these parts, if any are given.
    fn with_header_of(
        &self,
        composition: &Composition,
        values: &[Given],
        parts: Option<&[Verified; 2]>,
    ) -> Result<Self, Error> {
        let (guest, mut composed) = (&composition.guest, self.clone());
        composed.subgroup_size = self.subgroup_size.or(guest.subgroup_size);
        // Exact results are among those that native allows.
        composed.floats = if self.floats == guest.floats { self.floats } else { Floats::Exact };
        let in_host = |launch: &Expr| {
            launch.rewrite(|expr| {
                let replacement = match &*expr.head() {
                    Head::Name(param) => {
                        values.iter().find(|it| it.param == *param).map(|it| it.value.clone())
                    }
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
        if let Some([outer, inner]) = parts {
            let length = |name: Option<&Ident>| {
                let buffer = composed.buffers.iter().find(|buffer| Some(&buffer.name) == name);
                buffer.map_or(Expr::count(0), launch_length)
            };
            let param = |name: &Ident| Expr::Name(name.clone());
            let inner = match &guest.threads {
                Some(threads) => threads.each_ref().map(in_host),
                None => spelt_out(
                    guest,
                    inner,
                    |it| length(composition.name_in_host(it)),
                    |it| in_host(&param(it)),
                )?,
            };
            let outer = self
                .threads
                .clone()
                .map_or_else(|| spelt_out(self, outer, |it| length(Some(it)), param), Ok)?;
            composed.threads = Some([0, 1, 2].map(|axis| greater(outer[axis].clone(), inner[axis].clone())));
        }
        Ok(composed)
    }
}

/// The guest's shared arrays, and the rest of its statements, with names that the host does not have.
fn region_body(composition: &Composition, values: &[Given], taken: &mut Taken) -> (Vec<Node>, Vec<Node>) {
    let guest = &composition.guest;
    let in_host = |name: &Ident| Some((name.clone(), composition.name_in_host(name)?.clone()));
    let mut arguments: FxHashMap<Ident, Ident> = guest.argument_names().filter_map(in_host).collect();
    let mut region = Vec::new();
    for Given { param, ty, value } in values {
        let name = taken.claim(param);
        arguments.insert(param.clone(), name.clone());
        let kind = Kind::Declare { name, mutable: false, ty: Some(*ty) };
        region.push(Node::new(kind, vec![value.clone()], Vec::new(), param.origin.clone()));
    }
    let renamed = rename(guest, arguments, |name| taken.claim(name));
    let is_shared = |node: &Node| matches!(node.kind(), NodeKind::SharedArray { .. });
    let (shared, rest) = renamed.body().iter().cloned().partition(is_shared);
    region.extend(returns::without_returns(&renamed.with_body(rest), taken.claim(&"returned".into())));
    (shared, region)
}
