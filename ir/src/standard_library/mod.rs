//! The standard library, which `use "std/NAME"` reads.

/// Each name with its text.
pub const FILES: &[(&str, &str)] = &[];
