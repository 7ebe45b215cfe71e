//! The standard library, which `use "std/NAME"` reads.

/// Each name with its text.
pub const FILES: &[(&str, &str)] = &[
    ("hash", include_str!("hash.lane")),
    ("integer", include_str!("integer.lane")),
    ("pack", include_str!("pack.lane")),
    ("random", include_str!("random.lane")),
    ("search", include_str!("search.lane")),
];
