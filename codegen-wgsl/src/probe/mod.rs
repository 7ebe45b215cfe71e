//! The shaders that find out which of a device's float operations are IEEE 754.
//!
//! They call the library's `device_` functions, which are what the fast forms call, and hold those against its
//! `soft_` ones, which are integer arithmetic.

use std::sync::OnceLock;

use twinlane_ir::internal::Type;
use twinlane_lower::Probe;

use crate::dialect::Dialect;
use crate::library::{Library, fill_in, named_in};

/// A probe's text. That for `f32` is valid in every dialect.
#[doc(hidden)]
pub fn probe(probe: Probe) -> &'static str {
    static TEXTS: [OnceLock<String>; 2] = [OnceLock::new(), OnceLock::new()];
    let (ty, dialect, own) = match probe {
        Probe::F32 => (Type::F32, Dialect::Standard, include_str!("f32.wgsl")),
        Probe::F64 => (Type::F64, Dialect::Naga, include_str!("f64.wgsl")),
    };
    TEXTS[probe as usize].get_or_init(|| {
        let parts = [
            own,
            include_str!("cases.wgsl"),
            include_str!("conversions.wgsl"),
            include_str!("algebra.wgsl"),
            include_str!("main.wgsl"),
        ];
        let mut text = fill_in(&parts.join("\n"), &[ty]);
        let mut library = Library::new(dialect);
        named_in(&text, dialect).for_each(|item| library.include(&item.name));
        let end = text.len();
        library.print(&mut text, end);
        compact(&text)
    })
}

/// With no comments, and little white space, since a manifest carries it.
fn compact(text: &str) -> String {
    let code = text.lines().map(|line| line.split_once("//").map_or(line, |(code, _)| code));
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let is_operator = |c: char| "+-*/<>=&|!".contains(c);
    code.flat_map(str::split_whitespace).fold(String::new(), |all, next| {
        let would_join = |kind: &dyn Fn(char) -> bool| all.ends_with(kind) && next.starts_with(kind);
        let gap = if would_join(&is_word) || would_join(&is_operator) { " " } else { "" };
        all + gap + next
    })
}
