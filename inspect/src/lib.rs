//! Shows what the compiler makes of a kernel: as one HTML page, or as its lowered form after a pass.
//!
//! This crate serves the `twinlane` command. Its API is internal, and changes without notice.

mod build;
mod checks;
mod definitions;
mod diff;
mod highlight;
mod html;
mod listing;
mod machine;
mod page;
mod passes;
mod plan;
mod products;
mod regions;
mod sources;
mod views;

#[doc(hidden)]
pub use {
    page::{Request, page},
    passes::{Generator, Point, lowered_at},
};
