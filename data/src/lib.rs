//! Buffers as files: `.npy`, `.npz`, `.safetensors`, JSON, raw bytes, and tables or lists of numbers as text,
//! each also in gzip.
//!
//! This crate serves the `twinlane` command, whose tests cover it. Its API changes without notice.
//!
//! ```
//! use twinlane_data::{Choices, Request};
//! use twinlane_ir::DataType;
//!
//! let choices = Choices { columns: vec!["count"], ..Choices::default() };
//! let request = Request { name: "x", element: DataType::U8, choices };
//! let table = "name;count\npear;3\nplum;12\n";
//! assert_eq!(twinlane_data::read("fruit.csv".as_ref(), table.as_bytes(), &request).unwrap(), [3, 12]);
//! ```

mod array;
mod fault;
mod format;
mod json;
mod mark;
mod named;
mod npy;
mod npz;
mod number;
mod packed;
mod read;
mod request;
pub mod show;
mod stream;
mod tensors;
mod text;
mod write;

pub use fault::Fault;
pub use format::holds_several;
pub use mark::Mark;
pub use named::Named;
pub use read::{parse, read};
pub use request::{Choices, Division, Request};
pub use write::encode;
